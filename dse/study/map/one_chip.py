"""What a plan means to the tasks that run on one chip: its precisions are tried, and its other keys do nothing."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Protocol, TypeVar

from dse.inference.serving.plan import PlanSection
from dse.mapper.cost import Objective, objective_value
from dse.spec.catalogue import is_users
from dse.spec.errors import InfeasibleError
from dse.spec.paths import place_at
from dse.study.as_run import precisions_on_chip
from dse.study.result import Result
from dse.study.spec import Spec
from dse.workload.precision import PrecisionName


class _Measured(Protocol):
    @property
    def metrics(self) -> dict[str, float]: ...


_Run = TypeVar("_Run", bound=_Measured)
_Result = TypeVar("_Result", bound=Result)
_DEGREES = ("dp", "tp", "pp", "cp", "ep", "expert_tp")
_BATCHES = ("micro_batch", "concurrency")


def at_best_precision(spec: Spec, objective: Objective, run: Callable[[PrecisionName], _Result]) -> _Result:
    """Of the plan's precisions, or else at the workload's."""
    wanted = spec.sections.plan.precision or (spec.workload.inference_precision,)
    precisions, warnings = precisions_on_chip(spec.silicon.chip, wanted)
    best = best_among(precisions, objective, run)
    return replace(best, warnings=(*warnings, *best.warnings, *_idle_keys(spec)))


def best_among(precisions: Iterable[PrecisionName], objective: Objective, run: Callable[[PrecisionName], _Run]) -> _Run:
    """Where none is feasible, the error is the nearest miss."""
    results, errors = [], []
    for precision in dict.fromkeys(precisions):
        try:
            results.append(run(precision))
        except InfeasibleError as error:
            errors.append(error)
    if not results:
        raise min(errors, key=lambda error: error.excess)
    return min(
        results, key=lambda result: objective_value(objective, result.metrics["energy_j"], result.metrics["time_s"])
    )


def _idle_keys(spec: Spec) -> Iterator[str]:
    """A degree of 1 is obeyed, and a shipped file's plan was written for another task."""
    plan = spec.sections.plan
    idle = [
        key
        for key, field in PlanSection.model_fields.items()
        if key != "precision" and getattr(plan, key) not in (field.default, (1,) * (key in _DEGREES))
        if is_users(place_at(spec.tree, f"plan.{key}"))
    ]
    if idle:
        *others, last = (f"`plan.{key}`" for key in idle)
        subject = f"{', '.join(others)} and {last} have" if others else f"{last} has"
        mend = "; the samples in it are `workload.batch`" * any(key in idle for key in _BATCHES)
        yield f"{subject} no effect: one batch runs forward on one chip{mend}"
