"""The real chips that ship, against their data sheets."""

from collections import Counter
from functools import cache
from pathlib import Path

import pytest

import dse
from dse.spec.catalogue import find_shipped
from dse.study.spec import load_spec

PAGE = Path(__file__).parents[2] / "docs" / "catalogue.md"
PRECISIONS = ("fp32", "tf32", "bf16", "fp16", "fp8", "int8")
V100 = 15.7, None, None, 125, None, 62.4
A100 = 19.5, 156, 312, 312, None, 624
H100 = 66.9, 494.7, 989.4, 989.4, 1978.9, 1978.9
# From each file's sources: dense TFLOP/s in the order of PRECISIONS, GB/s of memory, and watts.
SHEETS = {
    "v100": (V100, 900, 300),
    "v100_16gb": (V100, 900, 300),
    "v100_32gb": (V100, 900, 300),
    "v100_pcie": ((14, None, None, 112, None, 56), 900, 250),
    "a100_40gb": (A100, 1555, 400),
    "a100_80gb": (A100, 2039, 400),
    "a100_40gb_pcie": (A100, 1555, 250),
    "a100_80gb_pcie": (A100, 1935, 300),
    "rtx3090": ((35.6, 35.6, 71, 71, None, 284), 936, 350),
    "l40s": ((91.6, 183, 362.05, 362.05, 733, 733), 864, 350),
    "rtx4090": ((82.58, 82.58, 165.15, 165.15, 330.3, 660.6), 1008, 450),
    "h100_sxm": (H100, 3350, 700),
    "h100_pcie": ((51.2, 378, 756, 756, 1513, 1513), 2000, 350),
    "h100_96gb_500w": (H100, 2400, 500),
    "h200": (H100, 4800, 700),
    "b200": ((75, 1125, 2250, 2250, 4500, 4500), 7700, 1000),
    "mi300x": ((163.4, 653.7, 1307.4, 1307.4, 2614.9, 2614.9), 5300, 750),
    "tpu_v4": ((None, None, 275, None, None, 275), 1200, 192),
    "tpu_v5p": ((None, None, 459, None, 459, 918), 2765, None),
    "i9_10940x": ((2.957, None, None, None, None, None), 93.9, 165),
}
VARIANTS = {
    "v100": ("v100_16gb", "v100_32gb", "v100_pcie"),
    "a100_80gb": ("a100_40gb", "a100_40gb_pcie", "a100_80gb_pcie"),
    "h100_sxm": ("h100_pcie", "h100_96gb_500w", "h200"),
}


@cache
def silicon(name):
    return load_spec(name).silicon


def tflops(chip):
    return {name: 2 * macs * chip.units * chip.clock / 1e12 for name, macs in chip.compute.items()}


def gb_s(chip):
    return chip.levels[0].bytes_per_s(chip.clock) / 1e9


def cells(chip):
    def cell(figure):
        return "-" if not figure else f"{figure:.1f}" if figure < 100 and figure % 1 else f"{figure:,.0f}"

    peaks, gib = tflops(chip), (chip.levels[0].size or 0) / 2**30
    rates = peaks.get("fp32"), peaks.get("bf16", peaks.get("fp16")), peaks.get("fp8"), peaks.get("int8")
    figures = chip.clock / 1e6, *rates, gib, gb_s(chip), chip.power, chip.area
    return [chip.generation.name if chip.generation else "-", *map(cell, figures)]


def table():
    """The first table of the page: each chip's cells, by its name."""
    rows = next(part for part in PAGE.read_text().split("\n\n") if part.startswith("|")).splitlines()[2:]
    split = [[cell.strip(" `") for cell in row.split("|")[1:-1]] for row in rows]
    return {name: rest for name, *rest in split}


@pytest.mark.parametrize("name", SHEETS)
def test_a_chip_matches_its_data_sheet(name):
    chip, (peaks, bandwidth, watts) = silicon(name).chip, SHEETS[name]
    published = {precision: peak for precision, peak in zip(PRECISIONS, peaks, strict=True) if peak}
    published |= {"fp4": 9000} if name == "b200" else {}
    assert tflops(chip) == pytest.approx(published, rel=0.005)
    assert (gb_s(chip), chip.power) == (pytest.approx(bandwidth), watts)


@pytest.mark.parametrize("path", ["kernels/gpus.csv", "serving/devices.csv"])
def test_the_measured_devices_are_described_alike(path, measured):
    for row in measured(path):
        chip = silicon(row["gpu"]).chip
        peaks, (memory, cache, inner, *_) = tflops(chip), chip.levels
        ours = {
            **dict.fromkeys(("sms", "units"), cache.children),
            **dict.fromkeys(("l2_mib", "cache_mib"), cache.size / 2**20),
            **{f"tflops_{kind}": peaks.get(kind) for kind in ("fp32", "fp8")},
            "tflops_16": peaks.get("fp16"),
            "dram_gb_s": gb_s(chip),
            "dram_gib": (memory.size or 0) / 2**30,
            "smem_kib": inner.size / 2**10,
        }
        theirs = {key: float(row[key]) for key in ours if row.get(key)}
        assert {key: ours[key] for key in theirs} == pytest.approx(theirs, rel=0.005), row["gpu"]


@pytest.mark.parametrize(
    "path", ["kernels/kernels.csv", "training/runs.csv", "serving/serving.csv", "serving/networks.csv"]
)
def test_every_measured_device_ships(path, measured):
    names = {row["gpu"] for row in measured(path)}
    assert len({silicon(name).chip.name for name in names}) == len(names) > 1


def test_names_tell_the_chips_apart():
    assert len({silicon(name).chip.name for name in SHEETS}) == len(SHEETS)


@pytest.mark.parametrize(("base", "name"), [(base, name) for base, names in VARIANTS.items() for name in names])
def test_a_variant_is_the_same_die_with_the_same_kernels(base, name):
    def die(chip):
        return chip.generation, chip.process, chip.area, chip.compute, chip.levels[2:]

    assert die(silicon(name).chip) == die(silicon(base).chip)


@pytest.mark.parametrize("name", SHEETS)
def test_a_chip_that_was_built_can_be_built(name):
    assert not silicon(name).build_problems()


@pytest.mark.parametrize("name", SHEETS)
def test_a_large_product_comes_near_the_peak_and_no_further(name):
    chip = silicon(name).chip
    precision = next(kind for kind in ("bf16", "fp16", "fp32") if kind in chip.compute)
    layer = {"name": "product", "op": "gemm", "m": 8192, "n": 8192, "k": 8192}
    result = dse.map_layers(name, workload={"precision": precision, "layers": [layer]})
    reached = 2 * 8192**3 / result.metrics["time_s"] / 1e12
    assert 0.35 < reached / tflops(chip)[precision] <= 1


def test_the_page_states_what_the_files_do():
    assert {name: row[:-1] for name, row in table().items()} == {name: cells(silicon(name).chip) for name in SHEETS}


def test_the_page_counts_the_measured_kernels(measured):
    counts = Counter(find_shipped(row["gpu"]).stem for row in measured("kernels/kernels.csv"))
    assert {name: int(row[-1].replace(",", "")) for name, row in table().items() if row[-1] != "-"} == counts


def test_the_mi300x_study_trades_time_for_price():
    front = dse.explore("mi300x_cluster", set={"explore.vary": {"devices": [1024, 2048]}}, workers=1).rows()
    small, large = sorted(front, key=lambda row: row["price_usd"])
    assert small["time_to_train_s"] > 1.5 * large["time_to_train_s"]
