"""The tasks that a study can evaluate, and the metrics that each reports."""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal, NamedTuple

from dse.spec.paths import same_path
from dse.spec.tree import Default
from dse.study.infer import forward, serving_result
from dse.study.infer.task import infer_workload, inference_kind
from dse.study.map.task import map_workload
from dse.study.result import Result
from dse.study.spec import Spec
from dse.study.train.task import train_workload


class _Task(NamedTuple):
    run: Callable[[Spec], Result]
    metrics: tuple[str, ...]
    is_proven: Callable[[Any], bool] = lambda _: True  # whether a result's searches all ran to their end


def _has_no_gap(result: Result) -> bool:
    return not any(layer.gap for layer in getattr(result, "layers", ()))


# Of the hardware that a workload runs on. A design needs all of its workloads', so it has the largest of each.
HARDWARE_METRICS = ("price_usd", "power_w", "area_mm2")
_TRAINING = (
    *("step_time_s", "peak_memory_bytes", "mfu", "devices_used", "devices_idle", "host_memory_bytes"),
    *("exposed_communication_s", "hidden_communication_s", "samples_per_s", "tokens_per_s", "device_tokens_per_s"),
    *("time_to_train_s", "goodput", "failures", "checkpoint_interval_s", "energy_j", "cost_usd", "parameters"),
)
TASKS = {
    "map": _Task(
        map_workload, ("time_s", "energy_j", "edp_j_s", "macs", "utilisation", *HARDWARE_METRICS), _has_no_gap
    ),
    "train": _Task(partial(train_workload, layouts=1), (*_TRAINING, *HARDWARE_METRICS)),
    "infer": _Task(
        infer_workload,
        tuple(dict.fromkeys((*forward.METRICS, *serving_result.METRICS, *HARDWARE_METRICS))),
        _has_no_gap,
    ),
}
# `infer` runs a network forward, or serves a model: to clients that wait their turn, or as requests arrive.
Kind = Literal["map", "train", "forward", "clients", "arrivals"]


def kind_of(spec: Spec) -> Kind:
    if spec.task == "infer":
        return inference_kind(spec)
    return "train" if spec.task == "train" else "map"


MAPPED_BY_DEFAULT = (
    "no `task` is given, so each layer is mapped alone and every tensor between layers goes through DRAM; "
    "say `task: infer` to run the network as a whole, or `task: map` to keep this"
)


def is_mapped_by_default(spec: Spec) -> bool:
    """Whether a network of several layers has the task `map` though nobody asked for it."""
    if any(same_path(path, "task") for path in spec.varied_paths):
        return False
    if spec.members:
        return any(map(is_mapped_by_default, spec.members.values()))
    is_given = spec.tree.get("task") is not None and not isinstance(spec.tree.places["task"], Default)
    if is_given or spec.task != "map" or spec.sections.workload is None:
        return False
    return spec.workload.graph.layer_runs > 1


def reported_metrics(spec: Spec) -> tuple[str, ...]:
    """Those of its task's that this one workload can have."""
    if (kind := kind_of(spec)) in TASKS:
        return TASKS[kind].metrics
    own = forward.METRICS if kind == "forward" else serving_result.METRICS
    return (*(name for name in own if kind == "arrivals" or not needs_arrivals(name)), *HARDWARE_METRICS)


def needs_arrivals(metric: str) -> bool:
    return metric.startswith(("p50_", "p99_")) or metric in ("load", "evictions", "rejected_requests")


def metric_names(spec: Spec) -> list[str]:
    """The bare names first, and then those of each of `workloads`."""
    if not spec.members:
        return list(TASKS[spec.task].metrics)
    own = [(item, metric) for item in spec.sections.workloads for metric in metric_names(spec.members[item.name])]
    means = dict.fromkeys(metric for item, metric in own if item.weight)
    return [*means, *(f"{item.name}.{metric}" for item, metric in own)]
