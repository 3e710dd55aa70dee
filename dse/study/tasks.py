"""The tasks that a study can evaluate, and the metrics that each reports."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from dse.study import forward, served
from dse.study.inference import infer_workload
from dse.study.mapped import MapResult
from dse.study.mapping import map_workload
from dse.study.result import Result
from dse.study.spec import Spec
from dse.study.training import train_workload


class _Task(NamedTuple):
    run: Callable[[Spec], Result]
    metrics: tuple[str, ...]
    is_proven: Callable[[Any], bool] = lambda _: True  # whether a result's searches all ran to their end


def _has_no_gap(result: MapResult) -> bool:
    return not any(layer.gap for layer in result.layers)


_SYSTEM = ("price_usd", "power_w", "area_mm2")
_TRAINING = (
    *("step_time_s", "peak_memory_bytes", "mfu", "devices_used", "devices_idle", "host_memory_bytes"),
    *("exposed_communication_s", "hidden_communication_s", "samples_per_s", "tokens_per_s", "device_tokens_per_s"),
    *("time_to_train_s", "goodput", "failures", "checkpoint_interval_s", "energy_j", "cost_usd", "parameters"),
)
TASKS = {
    "map": _Task(map_workload, ("time_s", "energy_j", "edp_j_s", "macs", "utilisation", *_SYSTEM), _has_no_gap),
    "train": _Task(partial(train_workload, layouts=1), (*_TRAINING, *_SYSTEM)),
    "infer": _Task(infer_workload, tuple(dict.fromkeys((*forward.METRICS, *served.METRICS, *_SYSTEM)))),
}


def metric_names(spec: Spec) -> list[str]:
    """The bare names first, and then those of each of `workloads`."""
    if not spec.members:
        return list(TASKS[spec.task].metrics)
    own = [(item, metric) for item in spec.sections.workloads for metric in metric_names(spec.members[item.name])]
    means = dict.fromkeys(metric for item, metric in own if item.weight)
    return [*means, *(f"{item.name}.{metric}" for item, metric in own)]
