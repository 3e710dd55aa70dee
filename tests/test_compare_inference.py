"""`dse compare` on served models, forward passes, and specs that mix tasks."""

import json
from itertools import product
from math import fsum, prod

import pytest

import dse
from tests.exploration.test_inference import BOTH, CLUSTER, MODEL, NET, SERVED, SHORT

LIMITED = SERVED | {"requests": {"max_tpot": "3 ms"}}
FIXED = {"chip.power": "700 W", "chip.area": "814 mm2"}  # or they follow a change, and the clock with them
SLOW = {"chip.levels.hbm.bandwidth": "1600 GB/s"}


def against(spec, second, shared=None):
    return dse.compare(spec, spec, set=FIXED | (shared or {}) | {f"2:{path}": each for path, each in second.items()})


def assert_only(entry, aspect):
    parts = entry.gap_parts_s
    assert parts[aspect] == pytest.approx(entry.metrics["gap_s"])
    assert parts[aspect] > 0
    assert [name for name, seconds in parts.items() if seconds] == [aspect]


def test_own_best_is_the_better_of_what_infer_finds_at_each_precision():
    result = against(LIMITED, SLOW)
    for entry, changes in zip(result.own_best, ({}, SLOW), strict=True):
        runs = [dse.infer(LIMITED, set=FIXED | changes | {"plan.precision": name}) for name in ("bf16", "fp8")]
        best = max(runs, key=lambda run: run.metrics["tokens_per_s"])
        assert entry.plan == best.plan.to_dict()
        assert entry.metrics["token_cost_usd"] == best.metrics["token_cost_usd"]
        assert entry.metrics["token_time_s"] == 1 / best.metrics["tokens_per_s"]
    assert fsum(entry.gap_parts_s.values()) == pytest.approx(entry.metrics["gap_s"])
    assert_only(result.identical[1], "memory")


def test_the_identical_plan_is_brute_forces_among_those_within_both_systems_limits():
    counts, rates = [1, 8, 32, 128, 512], {}
    for tp, count in product((1, 2), counts):
        pins = FIXED | {"plan.tp": tp, "plan.concurrency": count, "plan.precision": "bf16"}
        try:
            rates[tp, count] = prod(dse.infer(LIMITED, set=pins | own).metrics["tokens_per_s"] for own in ({}, SLOW))
        except dse.InfeasibleError:
            continue
    assert 1 < len(rates) < 10
    result = against(LIMITED, SLOW, {"plan.concurrency": counts, "plan.precision": "bf16"})
    assert {(each.plan["tp"], each.plan["concurrency"]) for each in result.identical} == {max(rates, key=rates.get)}


@pytest.mark.parametrize(
    ("change", "aspect"),
    [({"network.node.bandwidth": "20 GB/s"}, "communication"), ({"software.serving.kernel_gap": "9 us"}, "software")],
)
def test_one_change_shows_under_its_aspect_alone(change, aspect):
    assert_only(against(SERVED, change, {"plan.tp": 2}).identical[1], aspect)


def test_arrivals_are_compared_on_latency_and_an_overloaded_system_is_infeasible():
    spec = SERVED | {"requests": SHORT | {"per_second": 400}}
    result = against(spec, SLOW)
    assert result.time_metric == "e2e_s"
    assert_only(result.identical[1], "memory")
    plan = {"plan": result.identical[1].plan}
    assert result.identical[1].metrics["e2e_s"] == dse.infer(spec | plan, set=FIXED | SLOW).metrics["e2e_s"]
    first, second = against(spec, {"software.serving.sequence_time": "10 ms"}).own_best
    assert first.feasible
    assert second.reason.startswith("it is overloaded")


def test_all_serve_the_first_stated_requests_unless_one_side_is_set():
    result = dse.compare(SERVED, SERVED | {"requests": SHORT}, set={"requests.output_tokens": 30})
    assert result.equalised == ("system@1 takes the requests of system@2",)
    assert (result.equal["prompt_tokens"], result.equal["output_tokens"]) == (200, 30)
    assert result.own_best[1].metrics["gap_s"] == 0
    unfair = against(SERVED, {"requests.prompt_tokens": 64})
    assert unfair.unequal == ("`requests.prompt_tokens` differs: system@1 has 1024, system@2 has 64",)
    assert not unfair.identical


def test_forward_passes():
    spec = {"chip": "h100_sxm", "workload": NET, "task": "infer"}
    result = against(spec, SLOW, {"plan.precision": "bf16"})
    assert result.time_metric == "time_s"
    assert result.own_best[1].metrics["time_s"] == dse.infer(spec, set=FIXED | SLOW).metrics["time_s"]
    assert_only(result.identical[1], "memory")
    with pytest.raises(dse.SpecError, match="cannot be compared with a forward pass"):
        against(spec, {"workload": "llama3_8b"})


def test_workloads_are_compared_one_by_one():
    result = against(BOTH, SLOW, {"workloads.serve.requests.prompt_tokens": 99, "workloads.train.seq_len": 512})
    assert {name: each.task for name, each in result.workloads.items()} == {"train": "train", "serve": "infer"}
    alone = against(SERVED, SLOW, {"plan.tp": 1, "requests.prompt_tokens": 99})
    assert result.workloads["serve"].metrics == alone.metrics
    assert result.workloads["train"].equal["seq_len"] == 512
    assert result.metrics["system@2.own_best.serve.gap_s"] == alone.metrics["system@2.own_best.gap_s"]
    assert [row["workload"] for row in result.rows()] == ["train"] * 4 + ["serve"] * 4
    with pytest.raises(dse.SpecError, match="no workload is called `serv`; did you mean `serve`"):
        against(BOTH, {"workloads.serv.seq_len": 512})


def test_a_system_without_the_item_takes_it_and_keeps_its_software():
    listed = dse.load(BOTH, set={"workloads.serve.requests": SHORT})
    result = dse.compare(CLUSTER, listed, workload="serve", set={"plan.precision": "bf16", "plan.pp": 1})
    own = dse.infer(CLUSTER | {"workload": MODEL, "requests": SHORT, "plan": {"pp": 1}})
    assert result.own_best[0].metrics["tokens_per_s"] == own.metrics["tokens_per_s"]
    differing = {name for name, seconds in result.identical[1].gap_parts_s.items() if seconds}
    assert differing == {"software"}


def test_another_model_on_one_side_is_obeyed_and_called_unfair():
    result = dse.compare(BOTH, BOTH, workload="serve", set={"2:workloads.serve": MODEL | {"layers": 2}})
    assert result.unequal == ("`workload.layers` differs: system@1 has 4, system@2 has 2",)


def test_the_command(cli, tmp_path):
    (path := tmp_path / "both.json").write_text(json.dumps(BOTH))
    arguments = ("compare", str(path), str(path), "--set", "2:chip.levels.hbm.bandwidth=2TB/s")
    status, out, _ = cli(*arguments)
    assert status == 0
    for words in ("== serve (task infer) ==", "gap in step time", "gap in time per token served", "concurrency"):
        assert words in out
    assert list(json.loads(cli(*arguments, "--json")[1])["workloads"]) == ["train", "serve"]
