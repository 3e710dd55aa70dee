"""The plan for requests that arrive by themselves, and what serving says of a spec."""

from contextlib import suppress

import numpy as np
import pytest

import dse
from dse.inference.serving.scheduler import Scheduler, StepTimes
from dse.inference.serving.step import Step
from dse.study.comparison.evidence import unbacked_aspects
from dse.study.infer.arrivals import trials_of
from dse.study.infer.trials import quickest
from dse.study.spec import load_spec

NODE = {"base": "h100_cluster", "devices": 8, "software": "vllm", "workload": "llama3_8b"}
NODE_LAYOUTS = [(tp, pp) for tp in (1, 2, 4, 8) for pp in (1, 2) if tp * pp <= 8]
SHORT = {"prompt_tokens": 1000, "output_tokens": 40, "count": 150}
FEW_RUN = {"software.serving.max_running": 32}  # which makes a capacity quick to time


@pytest.mark.parametrize(
    ("workload", "requests"),
    [
        ("llama3_8b", {"per_second": 2}),
        ("llama3_8b", {"per_second": 130}),
        ("mixtral_8x7b", {"per_second": 20}),
        ("llama3_70b", {"per_second": 9, "max_tpot": "60 ms"}),
        ("llama3_70b", {"trace": np.repeat([0, 20, 25], 40)}),
    ],
)
def test_the_plan_is_the_quickest_of_all_the_pinned_layouts_that_serve(write, workload, requests):
    if "trace" in requests:
        rows = (f"{at},{100 + 37 * index},{5 + index % 50}" for index, at in enumerate(requests["trace"]))
        requests = {"trace": str(write("\n".join(["arrival_s,prompt_tokens,output_tokens", *rows]), "bursts.csv"))}
    spec, times_s = NODE | {"workload": workload, "requests": SHORT | requests}, []
    for tp, pp in NODE_LAYOUTS:
        with suppress(dse.InfeasibleError):
            pinned = dse.infer(spec, set=FEW_RUN | {"plan.tp": tp, "plan.pp": pp})
            times_s += [] if pinned.overloaded else [pinned.metrics["e2e_s"]]
    assert len(times_s) > 1
    assert dse.infer(spec, set=FEW_RUN | {"plan.pp": [1, 2]}).metrics["e2e_s"] == min(times_s)


@pytest.mark.parametrize(("per_second", "most"), [(2, 4), (1000, 5)])
def test_few_layouts_are_simulated_and_overload_takes_the_most_capacity(per_second, most):
    spec = load_spec(NODE | {"requests": SHORT | {"per_second": per_second}}, set={"software.serving.max_running": 8})
    trials = trials_of(spec, spec.workload)
    chosen = quickest(trials)
    assert sum("served" in vars(trial) for trial in trials) <= most < len(trials) / 2
    assert chosen.faults == min(trial.faults for trial in trials)


def test_requests_in_step_outrun_the_capacity_as_in_a_literal_pipeline_and_the_warning_says_so():
    requests = {"prompt_tokens": 2000, "output_tokens": 300, "per_second": 100, "count": 512}
    source = NODE | {"workload": "llama3_70b", "requests": requests, "plan": {"tp": 2, "pp": 4, "concurrency": 128}}
    result, spec = dse.infer(source), load_spec(source)
    served = result.metrics["requests_per_s"]
    assert served > 1.5 * 100 / result.metrics["load"]
    assert f"(it serves {served:.4g} here, as a backlog starts requests in step)" in result.warnings[0]

    (trial,) = trials_of(spec, spec.workload)
    replica, free_s, ready_s = trial.replica, [0.0] * 4, [0.0] * 4
    times = StepTimes(replica.time_s, replica.pipeline)
    for steps, _, *work in Scheduler(trial.arrivals, trial.engine, replica.kv_blocks, times).stretches():
        tokens, sequences, decoding, cached, pairs = work
        prompts = np.bincount(np.arange(sequences - decoding) % 4, minlength=4)
        own = prompts / max(1, prompts.sum())
        batches = Step(
            decoding / 4 + own * (tokens - decoding), decoding / 4 + prompts, decoding / 4, cached / 4, own * pairs
        )
        for batch, stage_s in steps * list(enumerate(replica.time_s(batches) / 4)):
            for stage in range(4):
                ready_s[batch] = free_s[stage] = max(ready_s[batch], free_s[stage]) + stage_s
    assert 512 / ready_s[-1] == pytest.approx(served, rel=0.1)


@pytest.mark.parametrize("way", [{}, {"per_second": 500, "count": 50}])
def test_a_pinned_concurrency_cannot_raise_max_running(way):
    def serve(concurrency):
        spec = {"chip": "h100_sxm", "workload": "llama3_8b", "requests": way, "plan": {"concurrency": concurrency}}
        return dse.infer(spec, set={"software.serving.max_running": 8})

    full, beyond = serve(8), serve(65536)
    assert beyond.parts["peak_memory_bytes"] == full.parts["peak_memory_bytes"]
    assert beyond.metrics["tpot_s"] == full.metrics["tpot_s"] > serve(4).metrics["tpot_s"]
    assert [sum("a replica" in text for text in each.warnings) for each in (full, beyond)] == [0, 1]


def test_a_tensor_group_in_the_only_node_crosses_none():
    def serve(**changes):
        return dse.infer(NODE, workload="gpt3_125m", set={"plan": {"tp": 6, "pp": 1, "concurrency": 1}} | changes)

    spare, snug, two = serve(), serve(devices=6, **{"network.node.size": 6}), serve(devices=16)
    assert spare.metrics["tpot_s"] == pytest.approx(snug.metrics["tpot_s"])
    assert [any("across nodes" in text for text in each.warnings) for each in (spare, two)] == [False, True]


def unread(spec, **changes):
    warnings = dse.infer({"chip": "h100_sxm", "workload": "llama3_8b"} | spec, set=changes).warnings
    return [text.split("`")[1] for text in warnings if "has no effect" in text]


def test_what_serving_does_not_read_is_named():
    changes = {"plan.ep": 2, "plan.micro_batch": 1, "plan.offload": "weights", "plan.stages": "even"}
    changes |= {"workload.batch": 4, "workload.seq_len": 512, "requests.count": 9, "requests.seed": 1}
    changes |= {"mapping.layers": [{"name": "qkv", "tile": {"m": 64, "n": 64}}]}
    assert set(unread({}, **changes)) == set(changes)
    assert unread({"workload": {"base": "llama3_8b", "seq_len": 512}}) == ["workload.seq_len"]


def test_what_a_model_merely_holds_or_serving_reads_is_not_named():
    assert unread({"plan": {"cp": 1, "tp": 1}, "requests": {"per_second": 1, "count": 9, "seed": 1}}) == []
    assert unread(dse.load("h100_sxm", workload="llama3_8b").to_dict(), **{"workload.layers": 2}) == []
    assert unread({"workload": {"base": "gpt3_125m", "seq_len": 4096}}) == []


@pytest.mark.parametrize(
    ("changes", "section", "words"),
    [
        ({}, "serving", ""),
        ({"software.serving.kernel_gap": "9 us"}, "serving", "another `serving.kernel_gap`"),
        ({"software.serving.kernel_gap": "9 us"}, "training", ""),
        ({"software": "megatron"}, "serving", "never fitted to serving runs"),
    ],
)
def test_the_general_profile_has_its_serving_fit(changes, section, words):
    reasons = unbacked_aspects(load_spec("h200", set=changes), ["attention"], section).get("software", ())
    assert [words in text for text in reasons] == [True] * bool(words)
