"""Slips that would otherwise give a wrong answer in silence, and spellings that are none."""

from pathlib import Path

import pytest

import dse
from dse.exploration.checks.question import question_of
from dse.hardware.datasheet import counts_among_rates
from dse.spec.loader import shipped_by_kind
from dse.spec.writer import dump_yaml
from dse.study.spec import load_spec
from dse.study.validated import beyond_technology

GEMM = {"precision": "bf16", "layers": [{"op": "gemm", "m": 8, "n": 8, "k": 8}]}
MAPPED = {"chip": "h100_sxm", "workload": GEMM}
SERVED = {"chip": "h100_sxm", "workload": "gpt3_125m", "requests": {"prompt_tokens": 8, "output_tokens": 8}}
GPU = """chip:
  execution: waves
  process: 5 nm
  clock: 2.1 GHz
  levels:
    - {name: hbm, size: 64 GB, bandwidth: 2.4 TB/s}
    - {name: l2, size: 48 MB, fanout: 96}
    - {name: smem, size: 128 KB}
    - {name: registers, size: 256 KB}
  compute: {fp16: 413 TFLOPS, bf16: 413 TFLOPS}
"""


def limits(spec, metric, value):
    explore = {"minimize": metric, "require": {metric: {"max": value}}}
    return question_of(load_spec(spec | {"explore": explore})).limits()


def test_a_bare_cost_of_a_million_tokens_is_refused_with_both_spellings():
    assert limits(SERVED, "token_cost_usd", 9e-4) == [("token_cost_usd", "max", 9e-4)]
    with pytest.raises(dse.SpecError, match=r"token_cost_usd.max`: .*`0.1 USD/Mtok`.*`1e-07`"):
        limits(SERVED, "token_cost_usd", 0.1)


@pytest.mark.parametrize("metric", ["utilisation", "Utilization"])
def test_a_share_is_a_percentage_or_a_fraction(metric):
    for share in ("45%", "45.0 %", 0.45):
        assert limits(MAPPED, metric, share) == [("utilisation", "max", 0.45)]
    with pytest.raises(dse.SpecError, match=r"write `45%` or `0\.45`"):
        limits(MAPPED, metric, 45)
    with pytest.raises(dse.SpecError, match="never negative"):
        limits(MAPPED, metric, "-5%")


@pytest.mark.parametrize(
    ("right", "slip", "warning"),
    [
        ("bf16: 413 TFLOPS", "bf16: 413", "`chip.compute.bf16` has no unit"),
        ("2.4 TB/s", "2.4 GB/s", "`hbm` at 2.40 GB/s is far outside"),
        ("2.4 TB/s", "2400 TB/s", "`hbm` at 2.40 PB/s is far outside"),
    ],
)
def test_a_lost_or_wrong_unit_is_warned_of(write, right, slip, warning):
    clean = dse.map_layers(write(GPU), workload=GEMM).warnings
    added = set(dse.map_layers(write(GPU.replace(right, slip)), workload=GEMM).warnings) - set(clean)
    assert any(warning in each for each in added)


def test_shipped_and_derived_chips_draw_no_such_warning(write):
    for name in shipped_by_kind()["chips"]:
        spec = load_spec(name)
        assert not counts_among_rates(spec.tree["chip"]), name
        assert not [warning for warning in beyond_technology(spec) if "HBM" in warning], name
    for base in ("h100_sxm", write(GPU)):
        for change in ({"chip.compute.bf16": 2048}, {"chip.compute.bf16": "2 PFLOPS", "chip.clock": "2 GHz"}):
            assert not counts_among_rates(load_spec({"base": base}, set=change).tree["chip"])
    written_out = dse.load("h100_sxm", set=change).to_dict()
    assert not counts_among_rates(load_spec(written_out).tree["chip"])


def test_an_exports_name_is_not_made_a_folder(cli):
    status, _, error = cli("explore", "h100_cluster", "--out", "front.csv")
    assert (status, "use --export" in error) == (2, True)
    with pytest.raises(dse.SpecError, match=r"`dse\.export`"):
        dse.explore("h100_cluster", out="front.HTML")
    assert not list(Path().iterdir())


def test_a_runs_folder_in_place_of_a_spec_points_to_its_spec_and_front():
    folder = next(Path(__file__).parent.glob("released/format_1/**/resolved_spec.yaml")).parent
    with pytest.raises(dse.SpecError, match=r"a run's folder.*resolved_spec\.yaml.*`dse\.load_front`"):
        dse.explore(folder)


@pytest.mark.parametrize("rate", ["2,400 GB/s", "2,4 TB/s"])
def test_a_comma_inside_braces_is_named(write, rate):
    with pytest.raises(dse.SpecError, match=f"spec.yaml:6: `bandwidth`: a comma splits `{rate}`"):
        dse.load(write(GPU.replace("2.4 TB/s", rate)))


@pytest.mark.parametrize("item", ["nope", {"name": "nope"}, {"base": "nope"}, "h100_sxm"])
def test_an_unknown_item_is_blamed_on_workloads(item):
    with pytest.raises(dse.SpecError, match="`workloads`: "):
        dse.load({"chip": "h100_sxm", "workloads": [item]})


def test_either_spelling_gives_the_same_spec():
    def sections(minimize, maximize, optimizer, quantise):
        explore = {minimize: "price_usd", maximize: "mfu"}
        spec = {"base": "h100_cluster", "plan": {"offload": f"weights+{optimizer}"}, "explore": explore}
        changes = {f"workload.{optimizer}": "sgd", f"software.training.{optimizer}_passes": 3}
        loaded = load_spec(spec, set=changes | {f"software.kernels.{quantise}_efficiency": 0.5}).sections
        return loaded.explore, loaded.plan, loaded.workload, loaded.software

    assert sections("minimise", "Maximise", "optimiser", "quantize") == sections(
        "minimize", "maximize", "optimizer", "quantise"
    )


def test_a_bare_load_may_pass_1_but_is_no_percentage():
    arriving = SERVED | {"requests": {"per_second": 1}}
    assert [limits(arriving, "load", each)[0][2] for each in (1.2, "80%", "500%")] == [1.2, 0.8, 5]
    with pytest.raises(dse.SpecError, match=r"write `80%` or `0\.8`"):
        limits(arriving, "load", 80)


def test_only_a_fabric_that_was_chosen_is_said_to_have_no_effect(write):
    node = {"chip": "h100_sxm", "network": [{"name": "node", "topology": "switch", "size": 8, "bandwidth": "450 GB/s"}]}
    saved = write(dump_yaml(dse.load(node).to_dict()))
    assert dse.collective(saved, "all_reduce", 1024).warnings == ()
    assert (
        "`scale_out` has no effect" in dse.collective(saved, "all_reduce", 1024, set={"scale_out": "efa"}).warnings[0]
    )
