"""A data sheet's GPU, with one figure at a time written wrongly."""

import pytest

import dse
from dse.hardware.slips import slips
from dse.spec.loader import shipped_by_kind
from dse.study.spec import load_spec

GEMM = {"precision": "bf16", "layers": [{"op": "gemm", "m": 8, "n": 8, "k": 8}]}
L40S = """chip:
  execution: waves
  process: 4 nm
  clock: 2520 MHz
  levels:
    - {name: gddr6, size: 48 GB, bandwidth: 864 GB/s}
    - {name: l2, size: 96 MB, fanout: 142}
    - {name: smem, size: 100 KB}
    - {name: registers, size: 256 KB}
  compute: {fp32: 91.6 TFLOPS, bf16: 362 TFLOPS}
  area: 609 mm2
  power: 350 W
"""


def slips_of(source, **settings):
    spec = load_spec(source, set=settings)
    return list(slips(spec.silicon, spec.tree["chip"]))


@pytest.mark.parametrize(
    ("name", "kind"), [("hbm3", "hbm"), ("HBM3e", "hbm"), ("GDDR6X", "gddr"), ("lpddr5", "dram"), ("x", "gddr")]
)
def test_a_memorys_name_or_kind_says_what_it_is(write, name, kind):
    path = write(L40S.replace("gddr6", name + f", kind: {kind}" * (name == "x")))
    assert (load_spec(path).silicon.chip.levels[0].kind, slips_of(path)) == (kind, [])


@pytest.mark.parametrize(
    ("right", "slip", "warning"),
    [
        ("gddr6", "vram", "`vram` has no `kind`"),
        ("864 GB/s", "864 MB/s", "`gddr6` at 864 MB/s is far outside"),
        ("864 GB/s", "864 TB/s", "`gddr6` at 864 TB/s is far outside"),
        ("864 GB/s", "864 Gb/s", "counts bits, and is 108 GB/s"),
        ("864 GB/s", "864 Gbps", "counts bits"),
        ("362 TFLOPS", "362 GFLOPS", "`chip.compute.bf16` at 362 GOP/s"),
        ("362 TFLOPS", "362 PFLOPS", "`chip.compute.bf16` at 362 POP/s"),
        ("350 W", "350 kW", "`chip.power` of 350 kW"),
        ("area: 609 mm2", "", "static power alone exceeds its `power`"),
    ],
)
def test_each_slip_draws_its_warning(write, right, slip, warning):
    path = write(L40S.replace(right, slip))
    (found,) = slips_of(path)
    assert warning in found
    assert found in dse.map_layers(path, workload=GEMM).warnings


def test_shipped_chips_and_their_variants_draw_none():
    assert not [found for name in shipped_by_kind()["chips"] for found in slips_of(name)]
    assert not slips_of("t4", **{"chip.levels.l2.fanout": 48})


def test_a_whole_chips_rate_without_its_unit_draws_a_warning():
    (found,) = slips_of("eyeriss", **{"chip.compute.int16": 67.2e9})
    assert "6.72e+10 MACs a cycle in each innermost unit" in found
    assert not slips_of("eyeriss", **{"chip.compute.int16": "67.2 GOPS"})


def test_a_saved_chip_draws_what_its_source_does():
    assert slips_of(dse.load("t4").to_dict()) == slips_of("t4") == []
