"""One training step in Chrome's JSON trace format, which Perfetto opens."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from dse.spec.errors import SpecError
from dse.study.train.task import TrainResult, setup_of
from dse.training.plans import Plans
from dse.training.step import Steps, score_steps
from dse.training.timeline import events

MAX_PASSES = 200_000
_NOTABLE_ERROR = 0.0005


class _Span(NamedTuple):
    name: str
    rank: int
    start_s: float
    end_s: float
    args: dict[str, int]


def step_trace(result: TrainResult) -> tuple[str, list[str]]:
    """The text, and a warning if its length is not the closed form's."""
    setup, plan = setup_of(result), result.plan
    plans = Plans.of(setup.job, [plan], [setup.global_batch])
    each = len(plan.stages) * (3 if plan.schedule == "zero_bubble" else 2)
    if (passes := each * int(plans.micro_batches[0])) > MAX_PASSES:
        batch = MAX_PASSES // each * plan.dp * plan.micro_batch
        mend = f"pin the plan and set `workload.global_batch` to at most {batch}" if batch else "pin fewer stages"
        raise SpecError(f"this step has {passes:,} passes, and a trace holds {MAX_PASSES:,}; {mend}")
    steps = score_steps(plans, setup.platform)
    spans = list(_passes(plans, steps))
    end_s = max(span.end_s for span in spans)
    for name, time_s in _ending_s(steps, setup.platform.software.training.step_overhead).items():
        spans += [_Span(name, rank, end_s, end_s + time_s, {}) for rank in range(plan.pp)]
        end_s += time_s

    names = [_name("process_name", 0, f"{setup.workload.name}: one step")]
    names += [_name("thread_name", rank, f"rank {rank}") for rank in range(plan.pp)]
    slices = (_slice(span) for span in sorted(spans, key=lambda span: span.start_s))
    lines = (json.dumps(event, separators=(",", ":")) for event in (*names, *slices) if event.get("dur", 1) > 0)
    text = '{"displayTimeUnit":"ms","traceEvents":[\n' + ",\n".join(lines) + "\n]}\n"
    if abs(error := end_s / result.metrics["step_time_s"] - 1) < _NOTABLE_ERROR:
        return text, []
    differs = f"{abs(error):.1%} {'longer' if error > 0 else 'shorter'}"
    return text, [f"the trace is {differs} than `step_time_s`, whose closed form is not exact for these stages"]


def _passes(plans: Plans, steps: Steps) -> Iterator[_Span]:
    """Each pass, then its exposed send. A rank's sends are shared evenly among its stages."""
    (pipeline,), blocks = plans.pipelines.items, steps.blocks
    by_block = np.stack([*blocks.time_s, blocks.weight_gradients_s])[:, 0]
    forward_s, backward_s, weight_s = pipeline.stage_sums(plans.graph, by_block)
    rank_sends_s = np.stack(steps.passes[:2])[:, 0] - pipeline.rank_sums(plans.graph, by_block[:2])
    sends_s = np.tile(np.maximum(0, rank_sends_s) / pipeline.virtual_stages, pipeline.virtual_stages)
    times_s = (each.tolist() for each in (forward_s + sends_s[0], backward_s + sends_s[1], weight_s))
    send_s = dict(zip(("forward", "backward", "weight"), [*sends_s.tolist(), [0.0] * len(weight_s)], strict=True))
    for event in events(pipeline.schedule, pipeline.pp, int(plans.micro_batches[0]), *times_s):
        args = {"micro_batch": event.micro_batch, "stage": event.stage}
        sent_s = max(event.start_s, event.end_s - send_s[event.kind][event.stage])
        yield _Span(event.kind, event.rank, event.start_s, sent_s, args)
        yield _Span("send", event.rank, sent_s, event.end_s, args)


def _ending_s(steps: Steps, host_s: float) -> dict[str, float]:
    """What follows the pipeline. Gradient traffic includes what its hidden part costs the kernels."""
    optimizer_s = float(steps.optimizer_s[0])
    traffic_s = float(steps.time_s[0] - steps.pipeline_s[0]) - optimizer_s - host_s
    return {"gradient traffic": max(0, traffic_s), "optimizer": optimizer_s, "host": host_s}


def _name(kind: str, rank: int, name: str) -> dict[str, Any]:
    return {"ph": "M", "name": kind, "pid": 1, "tid": rank + 1, "args": {"name": name}}


def _slice(span: _Span) -> dict[str, Any]:
    """In microseconds. Both ends are rounded to Perfetto's nanoseconds, so that neighbours never overlap."""
    start_ns, end_ns = round(span.start_s * 1e9), round(span.end_s * 1e9)
    place = {"pid": 1, "tid": span.rank + 1, "ts": start_ns / 1000, "dur": (end_ns - start_ns) / 1000}
    return {"ph": "X", "name": span.name, **place, "args": span.args}
