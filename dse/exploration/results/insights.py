"""The designs of a front that deserve a name."""

from collections.abc import Sequence

import numpy as np

from dse.exploration.evaluation import Evaluation
from dse.exploration.objectives import Objectives, as_ratios, losses, matches


def knee_of(points: Sequence[Evaluation], objectives: Objectives) -> Evaluation:
    """The point nearest to the ideal one, with each objective scaled from 0 at the front's best to 1 at its worst.

    An objective that is always positive is scaled by its logarithm, so that a time and its rate give the same knee.
    """
    table = losses(points, objectives)
    is_positive = [all(point.metrics[metric] > 0 for point in points) for metric, _ in objectives]
    scaled = np.where(is_positive, as_ratios(table), table)
    span = np.ptp(scaled, axis=0)
    shortfalls = (scaled - scaled.min(axis=0)) / np.where(span > 0, span, 1)
    return points[int((shortfalls**2).sum(axis=1).round(12).argmin())]


def best_on_each(points: Sequence[Evaluation], objectives: Objectives) -> list[Evaluation]:
    """For each objective. A tie goes by the others, in their order."""
    columns = losses(points, objectives).T
    return [points[np.lexsort([*columns[::-1], first])[0]] for first in columns]


def betters(points: Sequence[Evaluation], baseline: Evaluation, objectives: Objectives) -> list[Evaluation]:
    """For each objective, the point that improves most on the baseline without losing on another."""
    if not baseline.feasible:
        return []
    rivals = [point for point in points if matches(point, baseline, objectives)]
    return list({point.id: point for point in best_on_each(rivals, objectives)}.values()) if rivals else []
