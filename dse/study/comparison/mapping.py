"""Comparing single chips, by layers or by a forward pass: each at its best precision, and all at one.

Every chip takes its own best mappings.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

from dse.hardware.running import running
from dse.spec.errors import InfeasibleError
from dse.study.as_run import as_run, precisions_on_chip
from dse.study.comparison.evidence import ENERGY, estimate_doubts, unbacked_aspects
from dse.study.comparison.task import ComparedTask, SystemOutcome, inference_precisions, pinned_precisions, with_changed
from dse.study.coverage import kernel_kind
from dse.study.infer.forward import ForwardResult, run_forward
from dse.study.map.one_chip import best_among
from dse.study.map.result import MapResult
from dse.study.map.task import map_workload
from dse.study.spec import Spec
from dse.workload.precision import PrecisionName, nearest_precision


def _sizes(spec: Spec) -> dict[str, Any]:
    sizes = {"batch": spec.workload.batch, "objective": spec.objective(spec.task)}
    return sizes | ({"seq_len": tokens} if (tokens := spec.workload.graph.tokens_per_sample) else {})


def _mapped(spec: Spec, precision: PrecisionName) -> MapResult | ForwardResult:
    workload = spec.workload.model_copy(update={"precision": precision})
    plan = spec.sections.plan.model_copy(update={"precision": ()})
    return (map_workload if spec.task == "map" else run_forward)(with_changed(spec, workload=workload, plan=plan))


def _outcome(spec: Spec, wanted: PrecisionName) -> SystemOutcome[PrecisionName]:
    result = _mapped(spec, wanted)
    precision = result.precision
    graph = as_run(spec.workload.graph, running(spec.silicon, spec.software, precision))
    kinds = {kernel_kind(layer.op, precision) for block in graph.blocks for layer in block.layers}
    stated = {"area_mm2": estimate_doubts(spec, "area"), "price_usd": estimate_doubts(spec, "price")}
    unbacked = unbacked_aspects(spec, kinds, "kernels" if spec.task == "map" else "forward")
    unbacked |= {metric: (ENERGY,) for metric in ("energy_j", "sample_energy_j") if metric in result.metrics}
    unbacked |= {metric: reasons for metric, reasons in stated.items() if reasons}
    metrics = {"samples_per_s": spec.workload.batch / result.metrics["time_s"]} | result.metrics
    return SystemOutcome(precision, {"precision": precision}, metrics, unbacked, result.warnings)


def _precisions(spec: Spec) -> tuple[PrecisionName, ...]:
    """Given mappings were made for the workload's."""
    if spec.task == "map" and spec.sections.mapping.layers:
        return pinned_precisions(spec) or (spec.workload.inference_precision,)
    return inference_precisions(spec)


def _best(spec: Spec) -> SystemOutcome[PrecisionName]:
    return best_among(_precisions(spec), spec.objective(spec.task), partial(_outcome, spec))


def _identical(specs: Sequence[Spec]) -> list[SystemOutcome[PrecisionName]]:
    allowed = [
        set(precisions_on_chip(spec.silicon.chip, pinned_precisions(spec))[0] or spec.silicon.chip.compute)
        for spec in specs
    ]
    if not (shared := set.intersection(*allowed)):
        raise InfeasibleError("no precision is open to all the chips")
    while True:
        shared.remove(precision := nearest_precision(specs[0].workload.inference_precision, shared))
        try:
            return [_outcome(spec, precision) for spec in specs]
        except InfeasibleError:
            if not shared:
                raise InfeasibleError("the workload fits all the chips at no precision that they share") from None


MAPPING = ComparedTask(
    time_metric="time_s",
    shares_devices=False,
    sizes=_sizes,
    best=_best,
    identical=_identical,
    rule="of the precisions that every chip has, the nearest to the workload's",
    time_s=lambda spec, precision: _mapped(spec, precision).metrics["time_s"],
)
