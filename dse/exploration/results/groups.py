"""A front for each value of the knobs in `explore.by`, and how far each lies behind the overall front."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np

from dse.arrays import Floats
from dse.exploration.evaluation import Evaluation, nearest_misses
from dse.exploration.objectives import losses
from dse.spec.tree import to_python

if TYPE_CHECKING:
    from dse.exploration.search.archive import Archive


@dataclass(frozen=True, kw_only=True)
class Group:
    """The designs that share `values`, and their own front. One without `points` has a `reason`, and no gaps.

    `gaps` says by what share the group's best on each objective is worse than the overall best. `front_gap` is the
    least share such that each point of the overall front has one here that is no more than that worse on any objective.
    """

    values: dict[str, Any]
    points: tuple[Evaluation, ...] = field(repr=False)
    gaps: dict[str, float]
    front_gap: float | None
    designs_evaluated: int
    reason: str = ""

    def to_dict(self) -> dict[str, Any]:
        return {
            "values": dict(self.values),
            "gaps": dict(self.gaps),
            "front_gap": self.front_gap,
            "designs_evaluated": self.designs_evaluated,
            **({"reason": self.reason} if self.reason else {}),
            "points": [point.to_dict() for point in self.points],
        }


def groups_of(archive: "Archive") -> tuple[Group, ...]:
    """A group for each combination of values, in the order written."""
    question, designs, fronts = archive.question, archive.designs, archive.fronts()
    if not question.by:
        return ()
    knobs = {path: to_python(list(question.vary[path])) for path in question.by}
    members = defaultdict(list)
    for each in designs.values():
        members[tuple(values.index(each.design[path]) for path, values in knobs.items())].append(each)
    overall = losses([designs[genes] for genes in archive.front()], question.objectives)
    every = losses([designs[genes] for front in fronts.values() for genes in front], question.objectives)
    largest = np.abs(every).max(axis=0, initial=0)
    groups = []
    for key in product(*(range(len(values)) for values in knobs.values())):
        points = tuple(designs[genes] for genes in fronts.get(key, ()))
        gaps, front_gap = _gaps(losses(points, question.objectives), overall, largest) if points else ([], None)
        reasons = [nearest.reason for _, nearest in nearest_misses(members[key])] or ["none of its designs was tried"]
        groups.append(
            Group(
                values={path: values[index] for (path, values), index in zip(knobs.items(), key, strict=True)},
                points=points,
                gaps={metric: gap for (metric, _), gap in zip(question.objectives, gaps, strict=False)},
                front_gap=front_gap,
                designs_evaluated=len(members[key]),
                reason="" if points else reasons[0],
            )
        )
    return tuple(groups)


def _gaps(own: Floats, overall: Floats, largest: Floats) -> tuple[list[float], float]:
    """`front_gap` is the epsilon indicator (Zitzler et al., 2003), with each difference as a share of the better value.

    No share of zero exists, so there it is of the objective's `largest` magnitude on any group's front.
    """

    def behind(points: Floats, target: Floats) -> Floats:
        return np.maximum(points - target, 0) / np.where(target, np.abs(target), np.where(largest, largest, 1))

    front_gap = max(behind(own, point).max(axis=1).min() for point in overall)
    return behind(own.min(axis=0), overall.min(axis=0)).tolist(), float(front_gap)
