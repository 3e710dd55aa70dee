import pytest
from hypothesis import given
from hypothesis import strategies as st

import dse
from dse.spec.loader import Setting
from dse.spec.tree import Place
from dse.study.spec import load_spec
from tests.sampling import tries

# 100 SMs at 2 GHz make 200e9 unit-cycles a second, so 400 TFLOP/s is 1,000 MACs a cycle in each.
GPU = """\
chip:
  execution: waves
  process: 4 nm
  clock: 2 GHz
  levels:
    - {name: hbm, size: 80 GB, bandwidth: 3 TB/s}
    - {name: l2, size: 50 MiB, fanout: 100}
    - {name: smem, size: 228 KiB}
    - {name: registers, size: 256 KiB}
  compute: {fp32: 50 TFLOP/s, bf16: 400 TFLOP/s, int8: 800 TOPS}
  area: 600 mm2
"""
GEMM = {"layers": [{"op": "gemm", "m": 4096, "n": 4096, "k": 4096}]}


def chip(source, changes=None):
    return load_spec(source, set=changes).sections.chip


def peak(chip, precision="bf16"):
    return 2 * chip.compute[precision] * chip.units * chip.clock


@pytest.mark.parametrize(
    "rate",
    [
        "400 TFLOP/s",
        "400TFLOPS",
        "400 tflops",
        "400 TFLOPs",
        "400 teraFLOPS",
        "0.4 PFLOP/s",
        "400 TOPS",
        "200 TMAC/s",
        "'1000'",
    ],
)
def test_a_rate_is_the_same_however_it_is_spelt(rate, write):
    assert chip(write(GPU.replace("400 TFLOP/s", rate))).compute == {"fp32": 125, "bf16": 1000, "int8": 2000}


def test_a_data_sheet_gives_the_results_of_the_chip_written_out(write):
    counts = {"compute": {"fp32": 125, "bf16": 1000, "int8": 2000}, "vector": 125, "generation": "general_gpu"}
    full = dse.load(write(GPU), set={f"chip.{key}": value for key, value in counts.items()})
    assert chip("spec.yaml") == chip(full, {"chip.levels.smem.bandwidth": "64 B/cycle"})
    assert dse.map_layers("spec.yaml", workload=GEMM).metrics["time_s"] > 2 * 4096**3 / 400e12


def test_a_loop_nest_chip_takes_rates_too():
    """Eyeriss's 168 PEs at 200 MHz."""
    rated = chip("eyeriss", {"chip.compute.int16": "67.2 GOPS", "chip.vector": "134.4 GOP/s"})
    assert (rated.compute, rated.vector, rated.generation) == ({"int16": 1}, 2, None)


def test_an_inherited_rate_follows_the_sms_and_the_clock(write):
    write(GPU, "gpu.yaml")
    by_base = write("chip: {base: gpu.yaml, clock: 1 GHz, levels: [{name: l2, fanout: 150}]}")
    changes = {"chip.clock": "1 GHz", "chip.levels.l2.fanout": 150}
    in_steps = dse.load("gpu.yaml", set={"chip.clock": "1 GHz"})
    for changed in (chip(by_base), chip("gpu.yaml", changes), chip(in_steps, {"chip.levels.l2.fanout": 150})):
        assert peak(changed) == 300e12
        assert changed.area == pytest.approx(chip(by_base).area)
    assert chip(by_base).area > 600


def test_a_rate_written_beside_the_change_holds(write):
    changed = chip(write(GPU), {"chip.levels.l2.fanout": 200, "chip.compute.bf16": "400 TFLOP/s"})
    assert (peak(changed), peak(changed, "int8")) == (400e12, 1600e12)


def test_a_rate_in_a_fragment_waits_for_a_whole_chip(write):
    write("chip: {execution: waves, compute: {fp8: 1 PFLOP/s}}", "rates.yaml")
    assert peak(chip(write(GPU + "  base: rates.yaml")), "fp8") == 1e15


@tries(25)
@given(st.lists(st.tuples(st.integers(1, 300), st.integers(500, 3000), st.none() | st.integers(1, 5000)), max_size=4))
def test_after_any_changes_the_last_rate_written_sets_the_macs_a_cycle(steps):
    spec, expected = load_spec("h100_sxm", set={"chip.compute.bf16": 1000}), 1000
    for sms, megahertz, tflops in steps:
        changes = {"chip.levels.l2.fanout": sms, "chip.clock": f"{megahertz} MHz"}
        if tflops:
            changes["chip.compute.bf16"], expected = f"{tflops} TFLOPS", tflops * 1e6 / (2 * sms * megahertz)
        spec = spec.changed(Setting(path, value, Place("test")) for path, value in changes.items())
    assert spec.sections.chip.compute["bf16"] == pytest.approx(expected)
    assert chip(spec.to_dict()).compute == spec.sections.chip.compute


def test_a_study_varies_the_rate_or_the_sms(write):
    vary = {"chip.compute.bf16": {"from": "200 TFLOP/s", "to": "0.3 PFLOP/s", "step": "100 TFLOP/s"}}
    question = {"vary": vary, "minimize": ["time_s", "area_mm2"]}
    front = dse.explore(write(GPU), workload=GEMM, set={"explore": question}, workers=1)
    by_rate = {each.row()["chip.compute.bf16"]: each.metrics for each in front.evaluated}
    assert by_rate[200e12]["time_s"] > by_rate[300e12]["time_s"] > by_rate[400e12]["time_s"]
    (halved,) = dse.Study("spec.yaml", workload=GEMM).evaluate([{"chip.levels.l2.fanout": 50}])
    assert halved.metrics["time_s"] > 2 * 4096**3 / 200e12


@pytest.mark.parametrize(("compute", "port"), [({"bf16": 1024}, 64), ({"bf16": 2048}, 64), ({"fp8": 8192}, 128)])
def test_the_default_port_is_that_of_a100_h100_and_b200(compute, port, write):
    gpu = chip(write(GPU), {"chip.compute": compute})
    assert (gpu.levels[2].bandwidth, gpu.vector) == ((port, True), None)


def test_what_is_given_wins_over_a_default(write):
    changes = {"chip.vector": "100 TFLOPS", "chip.levels.smem.bandwidth": "32 B/cycle", "chip.generation": "ampere"}
    gpu = chip(write(GPU), changes)
    assert (gpu.vector, gpu.levels[2].bandwidth.bytes, gpu.generation.name) == (250, 32, "ampere")


def test_a_setting_reaches_into_the_default_generation(write):
    generation = chip("h100_cluster", {"chip.generation.gemm.stages": 7, "chip": write(GPU)}).generation
    assert (generation.name, generation.gemm.stages) == ("general_gpu", 7)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("400 TFLOP/s", "400 TB/s", ":10: `chip.compute.bf16`: `400 TB/s` is the wrong kind .* like `989 TFLOP/s`"),
        ("400 TFLOP/s", "400 TFLOP", ":10: `chip.compute.bf16`: `400 TFLOP` is the wrong kind"),
        ("400 TFLOP/s", "400 TF", ":10: `chip.compute.bf16`: unknown unit `TF`; write it like `989 TFLOP/s`"),
        ("400 TFLOP/s", "0 TFLOPS", ":10: `chip.compute.bf16`: `0 TFLOPS` must be more than zero"),
        ("400 TFLOP/s", "800 TFLOPS*", ":10: `chip.compute.bf16`: .* sparse rate; give the dense one"),
        ("800 TOPS", "1,600 TOPS", ":10: `int8`: a comma splits `1,600 TOPS`"),
        ("800 TOPS", "1, 600 TOPS", ":10: `int8`: a comma splits `1, 600 TOPS`"),
        ("{fp32: 50 TFLOP/s, bf16: 400 TFLOP/s, int8: 800 TOPS}", "4 TOPS", ":10: `chip.compute`: name the precision"),
        ("bf16:", "bf61:", ":10: `chip.compute.bf61`: .* did you mean `bf16`"),
        ("3 TB/s", "3 TFLOP/s", ":6: `chip.levels.hbm.bandwidth`: `3 TFLOP/s` is the wrong kind"),
        (", fanout: 100", "", ":7: `chip.levels.l2.fanout`: missing; add the number of SMs"),
        ("fanout: 100", "fanout: 0", ":7: `chip.levels.l2.fanout.x`: should be greater than 0"),
        ("    - {name: smem, size: 228 KiB}\n", "", ":5: `chip.levels`: .* like hbm, l2, smem and registers"),
        ("  clock: 2 GHz\n", "", ":1: `chip.clock`: missing"),
    ],
)
def test_a_mistake_gets_one_error_at_its_line(old, new, message, write):
    with pytest.raises(dse.SpecError, match=f"^spec.yaml{message}") as error:
        load_spec(write(GPU.replace(old, new)))
    assert "\n" not in str(error.value)
