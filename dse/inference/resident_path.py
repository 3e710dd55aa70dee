"""The cheapest way through a network's layers: a dynamic program over which live activations are on chip.

Each array has a column for each set of weights that could stay, so all those sets are solved at once.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dse.arrays import Floats
from dse.mapper.cost import TOLERANCE, Objective


class Stage(NamedTuple):
    """One layer. A row says which of its live activations are on chip; rows that leave the same state are adjacent."""

    before: NDArray[np.intp]  # by row: the state that it needs from the last stage
    states: int  # that it can leave
    ways: NDArray[np.intp]  # rows x columns x ways: indices into the times and energies, -1 where it does not fit


class Path(NamedTuple):
    time_s: float
    energy_j: float
    column: int
    rows: list[int]
    ways: list[int]


def best_path(stages: Sequence[Stage], times_s: Floats, energies_j: Floats, objective: Objective) -> Path:
    """The best for the whole network. Ties go to the least energy or time, as in the mapper."""

    def cheapest(per_s: float, per_j: float) -> Path:
        column, rows, ways = _cheapest(stages, np.append(per_s * times_s + per_j * energies_j, np.inf))
        return Path(float(times_s[ways].sum()), float(energies_j[ways].sum()), column, rows, ways)

    plain = [stage.ways[0, 0, 0] for stage in stages]  # nothing stays
    per_s, per_j = (1 / (float(each[plain].sum()) or 1) for each in (times_s, energies_j))
    if objective == "energy":
        return cheapest(TOLERANCE * per_s, per_j)
    fastest = cheapest(per_s, TOLERANCE * per_j)
    if objective == "latency":
        return fastest

    # The least product is a corner of the convex hull of all paths' times and energies. Between two known corners
    # any other lies in the triangle under their tangents, where no product is less than at a vertex.
    leanest = cheapest(TOLERANCE * per_s, per_j)
    best = min(fastest, leanest, key=_product)
    pending = [((fastest, (per_s, 0.0)), (leanest, (0.0, per_j)))]
    while pending:
        (left, left_slope), (right, right_slope) = ends = pending.pop()
        slope = (left.energy_j - right.energy_j, right.time_s - left.time_s)
        if min(slope) <= 0 or _apex_product(left, left_slope, right, right_slope) >= _product(best) * (1 - TOLERANCE):
            continue
        between = cheapest(*slope)
        if _height(between, slope) < _height(left, slope) * (1 - TOLERANCE):
            best = min(best, between, key=_product)
            pending += [(ends[0], (between, slope)), ((between, slope), ends[1])]
    return best


def _product(path: Path) -> float:
    return path.time_s * path.energy_j


def _height(path: Path, slope: tuple[float, float]) -> float:
    return slope[0] * path.time_s + slope[1] * path.energy_j


def _apex_product(left: Path, left_slope: tuple[float, float], right: Path, right_slope: tuple[float, float]) -> float:
    (a, b), (c, d), one, other = left_slope, right_slope, _height(left, left_slope), _height(right, right_slope)
    determinant = a * d - b * c
    return (one * d - b * other) * (a * other - one * c) / determinant**2 if determinant else np.inf


def _cheapest(stages: Sequence[Stage], prices: Floats) -> tuple[int, list[int], list[int]]:
    least, totals = np.zeros((1, stages[0].ways.shape[1])), []
    for stage in stages:
        totals.append((least[stage.before] + prices[stage.ways].min(axis=2)).reshape(stage.states, -1, least.shape[1]))
        least = totals[-1].min(axis=1)
    column, state, rows, ways = int(least[0].argmin()), 0, [], []
    for stage, total in zip(reversed(stages), reversed(totals), strict=True):
        row = state * total.shape[1] + int(total[state, :, column].argmin())
        open_ways = stage.ways[row, column]
        rows.append(row)
        ways.append(int(open_ways[prices[open_ways].argmin()]))
        state = stage.before[row]
    return column, rows[::-1], ways[::-1]
