"""What a comparison needs to know about one task."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from dse.spec.errors import InfeasibleError
from dse.spec.paths import place_at
from dse.study.as_run import precisions_on_chip
from dse.study.spec import Spec
from dse.workload.precision import WORD_BYTES, PrecisionName, nearest_precision

Choice = TypeVar("Choice")  # what a system is free to choose, such as a plan


@dataclass(frozen=True)
class SystemOutcome(Generic[Choice]):
    choice: Choice
    plan: dict[str, Any]  # the choice, as it is shown
    metrics: dict[str, float]
    unbacked: dict[str, tuple[str, ...]]  # by aspect or metric
    warnings: tuple[str, ...]


@dataclass(frozen=True)
class ComparedTask(Generic[Choice]):
    time_metric: str
    shares_devices: bool  # whether the number of devices bears on it
    sizes: Callable[[Spec], dict[str, Any]]  # of the work, for the reader
    best: Callable[[Spec], SystemOutcome[Choice]]  # these two raise `InfeasibleError`
    identical: Callable[[Sequence[Spec]], list[SystemOutcome[Choice]]]
    rule: str  # by which `identical` chooses
    time_s: Callable[[Spec, Choice], float]  # whether or not it fits, at the chip's nearest precision


def pinned_precisions(spec: Spec) -> tuple[PrecisionName, ...]:
    """A workload's own precision is where the search starts, unless it was set by hand."""
    place = place_at(spec.tree, "workload.precision")
    is_set = place is not None and place.source.startswith("--set")
    return spec.sections.plan.precision or ((spec.workload.precision,) if is_set else ())


def inference_precisions(spec: Spec) -> tuple[PrecisionName, ...]:
    """The workload's, and the nearest of each narrower width."""
    wanted, offered = spec.workload.inference_precision, spec.silicon.chip.compute
    if pinned := pinned_precisions(spec):
        return pinned
    width = WORD_BYTES[nearest_precision(wanted, offered)]
    narrower = sorted({WORD_BYTES[name] for name in offered if WORD_BYTES[name] < width}, reverse=True)
    return wanted, *(nearest_precision(wanted, [n for n in offered if WORD_BYTES[n] == size]) for size in narrower)


def shared_precisions(
    specs: Sequence[Spec], precisions: Callable[[Spec], tuple[PrecisionName, ...]], trains: bool = False
) -> tuple[PrecisionName, ...]:
    """A system whose precision is not pinned will also run in another's, such as fp16 for bf16."""
    own = [precisions_on_chip(spec.silicon.chip, precisions(spec), trains)[0] for spec in specs]
    allowed = [
        each if pinned_precisions(spec) else spec.silicon.chip.compute for spec, each in zip(specs, own, strict=True)
    ]
    shared = [
        name for name in WORD_BYTES if any(name in each for each in own) and all(name in each for each in allowed)
    ]
    if not shared:
        raise InfeasibleError("no precision is open to all the systems")
    return tuple(shared)


def with_changed(spec: Spec, **sections: Any) -> Spec:
    return spec.with_sections(spec.sections.model_copy(update=sections))
