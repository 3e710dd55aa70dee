import json
from collections import Counter
from itertools import pairwise
from pathlib import Path

import pytest

import dse
from dse.report.trace import step_trace

MODEL = {"family": "transformer", "layers": 8, "hidden": 512, "heads": 8, "vocab": 32768, "seq_len": 512}
PLAN = {"dp": 2, "tp": 2, "pp": 4, "cp": 1, "micro_batch": 1, "virtual_stages": 1, "zero": 1, "recompute": "none"}
SOFTWARE = {"base": "ideal", "training": {"step_overhead": "1 ms", "schedules": "1f1b"}}
SOFTWARE["overlap"] = {"pipeline": 0.5, "data": 0.5, "slowdown": 0.2}


def train(batch=12, **plan):
    changes = {"devices": 16, "plan": PLAN | plan, "software": SOFTWARE}
    return dse.train("h100_cluster", workload=MODEL | {"global_batch": batch}, set=changes)


def slices(text):
    return [event for event in json.loads(text)["traceEvents"] if event["ph"] == "X"]


def length_s(text):
    return max(event["ts"] + event["dur"] for event in slices(text)) / 1e6


@pytest.mark.parametrize("batch", [2, 6, 22])
@pytest.mark.parametrize(
    "plan",
    [
        {"pp": 1},
        {"pp": 1, "schedule": "zero_bubble"},
        {"stages": [1, 5, 3, 1]},
        {"stages": [4, 0, 3, 3], "recompute": "full", "recomputed": [2, 5]},
        {"stages": [3, 2, 2, 3], "schedule": "gpipe"},
    ],
)
def test_the_trace_lasts_a_step_where_the_closed_form_is_exact(plan, batch):
    result = train(batch, **plan)
    text, warnings = step_trace(result)
    assert length_s(text) == pytest.approx(result.metrics["step_time_s"], abs=2e-9)
    assert not warnings


def test_elsewhere_the_difference_is_stated():
    result = train(16, virtual_stages=2, stages=[2, 1, 1, 1, 1, 1, 1, 2])
    text, (warning,) = step_trace(result)
    assert f"{length_s(text) / result.metrics['step_time_s'] - 1:.1%} longer" in warning


@pytest.mark.parametrize(
    ("plan", "kinds"),
    [
        ({"schedule": "zero_bubble", "stages": [3, 2, 2, 3]}, ["forward", "backward", "weight"]),
        ({"virtual_stages": 2, "stages": [2, 1, 1, 0, 2, 1, 1, 2]}, ["forward", "backward"]),
    ],
)
def test_each_pass_appears_once_on_its_rank_and_none_overlap(plan, kinds):
    events = slices(step_trace(train(16, **plan))[0])
    passes = [(each["name"], each["tid"] - 1, *each["args"].values()) for each in events if each["name"] in kinds]
    stages = [stage for stage, blocks in enumerate(plan["stages"]) if blocks]
    assert Counter(passes) == Counter((kind, s % 4, batch, s) for kind in kinds for s in stages for batch in range(8))
    assert all(event["dur"] > 0 for event in events)
    for tid in range(1, 5):
        track = [event for event in events if event["tid"] == tid]
        assert all(one["ts"] + one["dur"] <= other["ts"] + 1e-6 for one, other in pairwise(track))
        assert [event["name"] for event in track[-3:]] == ["gradient traffic", "optimizer", "host"]


def test_sends_and_the_ending_are_the_steps_parts():
    result = train(stages=[3, 2, 2, 3])
    spent_s, parts_s = Counter(), result.parts["step_time_s"]
    for event in slices(step_trace(result)[0]):
        spent_s[event["name"]] += event["dur"] / 1e6 * (event["tid"] == 4)
    slowed_s = 0.2 * result.parts["hidden_communication_s"]["pipeline_parallel"]
    assert spent_s["send"] == pytest.approx(parts_s["pipeline_parallel"] + slowed_s, rel=1e-3)
    assert spent_s["optimizer"] == pytest.approx(parts_s["optimizer"], rel=1e-3)


def test_too_many_passes_are_refused_with_a_batch_that_fits():
    with pytest.raises(dse.SpecError, match=r"4,000,000 passes.*global_batch` to at most 50000"):
        step_trace(train(10**6))


def test_the_suffix_names_the_format(tmp_path):
    result = train()
    for name, key in (("a.trace.json", "traceEvents"), ("a.json", "metrics")):
        dse.export(result, tmp_path / name)
        assert key in json.loads((tmp_path / name).read_text())


def test_the_command_writes_a_trace_but_never_over_its_spec(cli):
    spec = json.dumps({"base": "h100_cluster", "devices": 8, "software": "ideal"})
    Path("spec.trace.json").write_text(spec)
    arguments = ("train", "spec.trace.json", "--workload", "gpt3_125m", "--json", "--out")
    assert "one of the inputs" in cli(*arguments, "spec.trace.json")[2]
    status, out, err = cli(*arguments, "step.trace.json", "--set", "plan.pp=1")
    assert status == 0, err
    assert length_s(Path("step.trace.json").read_text()) == pytest.approx(
        json.loads(out)["metrics"]["step_time_s"], abs=2e-9
    )
