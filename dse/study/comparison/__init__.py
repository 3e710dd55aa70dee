"""Systems side by side: each at its own best, and all at one configuration."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial, reduce
from math import fsum
from operator import or_
from statistics import fmean
from typing import Any

from dse.spec.errors import InfeasibleError, NoneFoundError, SpecError
from dse.study.comparison.gap import ASPECTS, aspect_parts_s
from dse.study.comparison.items import sides_by_workload
from dse.study.comparison.mapping import MAPPING
from dse.study.comparison.result import Comparison, Entry, WorkloadComparisons, side_by_side
from dse.study.comparison.serving import ARRIVALS, CLIENTS
from dse.study.comparison.systems import (
    Side,
    blamed,
    differences,
    with_equal_devices,
    with_one_load,
    with_one_objective,
    with_one_workload,
)
from dse.study.comparison.task import ComparedTask, SystemOutcome
from dse.study.comparison.training import TRAINING
from dse.study.spec import Spec
from dse.study.tasks import MAPPED_BY_DEFAULT, Kind, is_mapped_by_default, kind_of

_TASKS: dict[Kind, ComparedTask[Any]] = {
    "train": TRAINING,
    "map": MAPPING,
    "forward": MAPPING,
    "clients": CLIENTS,
    "arrivals": ARRIVALS,
}
_SERVED = {"clients", "arrivals"}
_ROUNDING = 1e-12

_Outcomes = dict[str, SystemOutcome[Any]]  # by label, of the feasible systems
_Parts = dict[str, dict[str, float]]


def compare_systems(sides: Sequence[Side]) -> Comparison | WorkloadComparisons:
    by_workload = sides_by_workload(sides)
    if len(by_workload) < 2:
        return _compared(next(iter(by_workload.values()), sides))
    found = {}
    for name, own in by_workload.items():
        try:
            found[name] = _compared(own)
        except (InfeasibleError, SpecError) as error:
            error.args = (f"for `{name}`, {error}",)
            raise
    return side_by_side(found)


def _compared(sides: Sequence[Side]) -> Comparison:
    specs, equalised = _equalised(sides)
    first = next(iter(specs.values()))
    name, task = first.task, _TASKS[kind_of(first)]
    unequal = tuple(differences(specs, task.shares_devices, kind_of(first) in _SERVED))
    own, reasons = _own_bests(task, specs)
    same, rule = _at_one_configuration(task, {label: specs[label] for label in own}, bool(unequal))
    # The search refines only its finalists, so another system's plan is now and then a little faster.
    own |= {label: each for label, each in same.items() if name == "train" and _gap_s(task, own[label], each) < 0}
    parts, unsplit = ({}, []) if unequal else _aspect_parts(task, specs, own, same)

    def entries(outcomes: _Outcomes) -> tuple[Entry, ...]:
        return tuple(
            _entry(task, label, outcomes, same or own, parts.get(label, {}), has_plan_part=outcomes is own)
            if label in outcomes
            else Entry(label, reasons[label])
            for label in (specs if outcomes else ())
        )

    own_best, identical = entries(own), entries(same)
    named = {f"{each.system}.own_best": each for each in own_best} | {f"{e.system}.identical": e for e in identical}
    sizes = [{"workload": spec.workload.name} | task.sizes(spec) for spec in specs.values()]
    return Comparison(
        metrics={f"{prefix}.{key}": value for prefix, each in named.items() for key, value in each.metrics.items()},
        parts={f"{prefix}.gap_s": each.gap_parts_s for prefix, each in named.items() if each.gap_parts_s},
        warnings=(
            *(f"not a fair comparison, as {difference}" for difference in unequal),
            *[MAPPED_BY_DEFAULT] * all(map(is_mapped_by_default, specs.values())),
            *_warnings(specs, own, same),
            *unsplit,
        ),
        task=name,
        time_metric=task.time_metric,
        baseline=next(iter(own)),
        equal={key: value for key, value in sizes[0].items() if all(each.get(key) == value for each in sizes)},
        equalised=tuple(equalised),
        unequal=unequal,
        own_best=own_best,
        identical=identical,
        identical_rule=rule,
        _inputs=reduce(or_, (spec.inputs for spec in specs.values())),
    )


def _equalised(sides: Sequence[Side]) -> tuple[dict[str, Spec], list[str]]:
    taken = [note for side in sides for note in side.notes]
    sides, notes = with_one_workload(sides)
    specs = [side.load() for side in sides]
    if len({spec.task for spec in specs}) > 1:
        tasks = ", ".join(f"{side.label} has `{spec.task}`" for side, spec in zip(sides, specs, strict=True))
        mend = "to compare their chips alone, pass `--set task=map`"
        mend = "pass `--set task=infer`" if any(spec.task == "infer" for spec in specs) else mend
        raise SpecError(f"the systems' tasks differ ({tasks}); {mend}")
    if len(are_served := {kind_of(spec) in _SERVED for spec in specs}) > 1:
        raise SpecError("a language model that is served cannot be compared with a forward pass; give all one workload")
    sides, asked = with_one_load(sides) if True in are_served else (sides, [])
    sides, resized = with_equal_devices(sides) if _TASKS[kind_of(specs[0])].shares_devices else (sides, [])
    sides, remapped = with_one_objective(sides, specs)
    return {side.label: side.load() for side in sides}, [*taken, *notes, *asked, *resized, *remapped]


def _own_bests(task: ComparedTask[Any], specs: Mapping[str, Spec]) -> tuple[_Outcomes, dict[str, str]]:
    outcomes, reasons = {}, {}
    for label, spec in specs.items():
        try:
            outcomes[label] = task.best(spec)
        except (InfeasibleError, NoneFoundError) as error:
            reasons[label] = str(error)
        except SpecError as error:
            raise blamed(error, label) from None
    if not outcomes:
        raise InfeasibleError("\n".join(["no system is feasible", *(f"{at}: {why}" for at, why in reasons.items())]))
    return outcomes, reasons


def _at_one_configuration(task: ComparedTask[Any], specs: Mapping[str, Spec], differs: bool) -> tuple[_Outcomes, str]:
    if differs or len(specs) < 2:
        return {}, "the systems' work or devices differ" if differs else "only one system is feasible"
    try:
        return dict(zip(specs, task.identical(list(specs.values())), strict=True)), task.rule
    except (InfeasibleError, NoneFoundError) as error:
        return {}, str(error)


def _gap_s(task: ComparedTask[Any], first: SystemOutcome[Any], other: SystemOutcome[Any]) -> float:
    return other.metrics[task.time_metric] - first.metrics[task.time_metric]


def _aspect_parts(
    task: ComparedTask[Any], specs: Mapping[str, Spec], own: _Outcomes, same: _Outcomes
) -> tuple[_Parts, list[str]]:
    """At the identical configuration. Where there is none, the mean over the two systems' own."""

    def time_s(choice: Any, spec: Spec) -> float:
        return task.time_s(spec, choice)

    first, *others = own
    parts, warnings = {}, []
    for label in others:
        choices = dict.fromkeys((same or own)[each].choice for each in (first, label))
        try:
            splits = [aspect_parts_s(specs[first], specs[label], partial(time_s, choice)) for choice in choices]
            parts[label] = {aspect: fmean(split[aspect] for split in splits) for aspect in ASPECTS}
        except (InfeasibleError, NoneFoundError) as error:
            warnings.append(f"{label}: its gap is not split, as a mixture of it and {first} cannot run: {error}")
    return parts, warnings


def _entry(
    task: ComparedTask[Any],
    label: str,
    outcomes: _Outcomes,
    split_at: _Outcomes,
    parts_s: dict[str, float],
    has_plan_part: bool,
) -> Entry:
    """A part of the gap is in doubt if either system's aspect is. What a plan gains rests on all the aspects."""
    first, outcome = next(iter(outcomes)), outcomes[label]
    gap_s, time_s = _gap_s(task, outcomes[first], outcome), outcome.metrics[task.time_metric]
    if parts_s and has_plan_part:
        rest_s = gap_s - fsum(parts_s.values())
        parts_s = parts_s | {"plan": rest_s if abs(rest_s) > _ROUNDING * time_s else 0.0}
    unbacked = {task.time_metric: _reasons([outcome], ASPECTS)}
    unbacked |= {name: (*unbacked.get(name, ()), *why) for name, why in outcome.unbacked.items() if name not in ASPECTS}
    for part in (part for part, seconds in parts_s.items() if seconds or part != "plan"):
        pair, aspects = (outcomes, ASPECTS) if part == "plan" else (split_at, (part,))
        unbacked[part] = _reasons([pair[first], pair[label]], aspects)
    gap = {"gap_s": gap_s} if label != first else {}
    kept = {name: reasons for name, reasons in unbacked.items() if reasons}
    return Entry(label, "", outcome.plan, outcome.metrics | gap, parts_s, kept)


def _reasons(outcomes: Iterable[SystemOutcome[Any]], aspects: Sequence[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(why for each in outcomes for name in aspects for why in each.unbacked.get(name, ())))


def _warnings(specs: Mapping[str, Spec], own: _Outcomes, same: _Outcomes) -> Iterator[str]:
    """Each once, with the systems that it concerns unless it is all of them. What is marked is not repeated."""
    concerned: dict[str, dict[str, None]] = {}
    for label, outcome in (*own.items(), *same.items()):
        silicon, marked = specs[label].silicon, _reasons([outcome], ASPECTS)
        unbuildable = (f"{silicon.chip.name} cannot be built: {why}" for why in silicon.build_problems())
        for warning in (*outcome.warnings, *unbuildable):
            if warning not in marked:
                concerned.setdefault(warning, {})[label] = None
    for warning, labels in concerned.items():
        yield warning if len(labels) == len(specs) else f"{', '.join(labels)}: {warning}"
