"""The result of an exploration."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

from dse.exploration.checks.question import question_of
from dse.exploration.evaluation import AnyPlan, Evaluation, apply_design
from dse.exploration.results.groups import Group
from dse.exploration.results.insights import knee_of
from dse.exploration.version import dse_version
from dse.spec.tree import fold, to_python
from dse.spec.units import in_base_units
from dse.study.result import Result
from dse.study.sections.alternatives import alternatives_of
from dse.study.sections.explore import Goal
from dse.study.spec import LoadedSpec, Spec

Stop = Literal["exhausted", "evaluations", "time_limit", "patience", "interrupted"]


class KnobUse(NamedTuple):
    """How many of the front's designs take each of a knob's values."""

    path: str
    values: list[Any]
    counts: list[int]
    never_feasible: list[Any]  # the values that were tried, but in no feasible design
    is_named: bool = False  # alternatives have no order

    @property
    def bound(self) -> str | None:
        """`lower` or `upper` if the whole front sits at that end of the range, which may then be too narrow."""
        numbers = [in_base_units(value) for value in self.values]
        if self.is_named:
            return None
        if len(numbers) - len(self.never_feasible) < 2 or not all(type(number) in (int, float) for number in numbers):
            return None
        ordered = [count for _, count in sorted(zip(numbers, self.counts, strict=True))]
        return {ordered[0]: "lower", ordered[-1]: "upper"}.get(sum(ordered))


@dataclass(frozen=True, kw_only=True, repr=False)
class Front(Result):
    """`points` are the designs that no evaluated design beats; `groups` have the fronts that `explore.by` asks for.

    `exact` says that the whole space was evaluated, and that no design may have a better mapping.
    `baseline` is the spec as it stands. It competes for the front only if it lies in the space.
    """

    objectives: tuple[Goal, ...]
    points: tuple[Evaluation, ...]
    evaluated: tuple[Evaluation, ...]
    baseline: Evaluation
    exact: bool
    seed: int
    stopped_by: Stop
    groups: tuple[Group, ...] = ()
    version: str = field(default_factory=dse_version)  # of the dse that evaluated the designs
    _spec: Spec = field(compare=False)

    @cached_property
    def knee(self) -> Evaluation:
        """The point that best balances the objectives."""
        return knee_of(self.points, self.objectives)

    @property
    def at_bound(self) -> dict[str, str]:
        """The knobs whose `lower` or `upper` end every point takes."""
        return {use.path: use.bound for use in knob_use(self) if use.bound}

    @property
    def spec(self) -> LoadedSpec:
        """The study, which any function of the library takes."""
        return LoadedSpec(self._spec)

    def rows(self) -> list[dict[str, Any]]:
        """The front's points. Under `explore.by` the groups' other points follow, and each row has its group's gaps."""
        rows = {point.id: point.row() | {"baseline": point is self.baseline} for point in self.points}
        on_front = set(rows)
        for group in self.groups:
            gaps = {"front_gap": group.front_gap} | {f"gap.{metric}": gap for metric, gap in group.gaps.items()}
            for point in group.points:
                marks = {"baseline": point is self.baseline, "pareto": point.id in on_front}
                rows[point.id] = point.row() | marks | gaps
        return list(rows.values())

    def _details(self) -> dict[str, Any]:
        return {
            "objectives": [goal._asdict() for goal in self.objectives],
            "exact": self.exact,
            "stopped_by": self.stopped_by,
            "seed": self.seed,
            "version": self.version,
            "at_bound": self.at_bound,
            "knee": self.knee.id,
            "baseline": self.baseline.to_dict(),
            "points": [point.to_dict() | {"baseline": point is self.baseline} for point in self.points],
            "groups": [group.to_dict() for group in self.groups],
            "spec": self._spec.to_dict(),
        }


def explored_spec(front: Front) -> Spec:
    """A function, as a result's attributes are public names."""
    return front._spec


def subject(front: Front) -> str:
    """The work and the chip, unless the study chooses among several."""
    spec = front._spec
    varied = {fold(path).removesuffix(".name").removesuffix(".base") for path in spec.varied_paths}
    work = "Several workloads" if varied & {"workload", "workloads"} else ", ".join(spec.members) or spec.workload.name
    return f"{work} on {'several chips' if 'chip' in varied else spec.silicon.chip.name}"


def knob_use(front: Front) -> list[KnobUse]:
    uses, feasible = [], [each for each in front.evaluated if each.feasible]
    for path, written in question_of(front._spec).vary.items():
        values, taken = to_python(list(written)), [point.design[path] for point in front.points]
        tried, worked = [each.design[path] for each in front.evaluated], [each.design[path] for each in feasible]
        failed = [value for value in values if value in tried and value not in worked]
        is_named = bool(alternatives_of(front._spec.tree, path))
        uses.append(KnobUse(path, values, [taken.count(value) for value in values], failed, is_named))
    return uses


def spec_of(front: Front, point: Evaluation) -> Spec:
    """The baseline's values only describe it: a chip's name need not be one that loads, and a rate is rounded."""
    return apply_design(front._spec, {} if point is front.baseline else point.design)


def pinned_spec(front: Front, point: Evaluation) -> dict[str, Any]:
    """A point as a whole spec with nothing left to search, on which its task gives the same metrics."""
    spec = spec_of(front, point)
    data = spec.to_dict()
    if not spec.members:
        return _pinned(data, spec, point.plan)
    items = zip(data["workloads"], spec.members.items(), strict=True)
    return data | {"workloads": [_pinned(item, member, point.plans.get(name)) for item, (name, member) in items]}


def _pinned(data: dict[str, Any], spec: Spec, plan: AnyPlan | None) -> dict[str, Any]:
    pins = {"task": spec.task, "mapping": (data.get("mapping") or {}) | {"objective": spec.objective(spec.task)}}
    return data | pins | ({"plan": plan.to_dict()} if plan else {})


def evaluated_rows(front: Front) -> list[dict[str, Any]]:
    on_front = {point.id for point in front.points}
    return [
        each.row()
        | {"baseline": each is front.baseline, "pareto": each.id in on_front}
        | {"feasible": each.feasible, "reason": each.reason}
        for each in front.evaluated
    ]
