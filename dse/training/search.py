"""The fastest plans that fit, found exactly.

Every legal plan's memory is scored. Those that fit are timed in order of a lower bound, until the bound alone shows the
rest to be slower. It takes a variant's MACs at the top rate until that variant might win, and only then maps them.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from dse.arrays import ROUNDING, Floats, Ints, distinct_columns
from dse.training.bounds import along_the_busiest, least_block_s, top_macs_per_s
from dse.training.candidates import Fitting
from dse.training.plan import Plan
from dse.training.plans import Plans
from dse.training.platform import Platform
from dse.training.step import score_steps

Layout = tuple[int, ...]  # dp, tp, pp, cp, ep

_WIDENING = 1.5  # plans whose MACs lie within this factor are mapped together
_FIRST_BATCH = 128  # plans timed together
_MOST_VALUES = 2**17  # in one array of plans by ranks or blocks


class Found(NamedTuple):
    plans: list[Plan]
    timed: int  # the others were slower by their bound alone


class _Standing(NamedTuple):
    """Plans compare in this order."""

    time_s: float
    energy_j: float
    row: int


def fastest_plans(fitting: Fitting, platform: Platform, count: int, apart: Sequence[str] = ()) -> Found:
    """The fastest plan of each of the `count` fastest layouts, which differ `apart` in these keys of a variant too.

    Ties go to the lower energy.
    """
    plans, macs, rows = fitting.candidates.plans, fitting.candidates.least_macs, fitting.rows
    peak, bound = top_macs_per_s(plans, platform), _MappedBound(plans, platform)
    most = max(1, _MOST_VALUES // max(2 * len(plans.graph.blocks), int(plans.pipelines["pp"].max())))
    leaders: dict[Layout, _Standing] = {}
    waiting, bound_s = rows[:0], macs[:0]
    admitted, timed, to_beat_s = 0, 0, np.inf
    while True:
        if admitted < len(rows):
            within = np.searchsorted(macs, min(to_beat_s * peak, macs[rows[admitted]] * _WIDENING), "right")
            if len(new := rows[admitted : np.searchsorted(rows, rows.dtype.type(within))]):
                waiting, bound_s, admitted = (
                    np.append(waiting, new),
                    np.append(bound_s, bound(new)),
                    admitted + len(new),
                )
        order = np.flatnonzero(bound_s <= to_beat_s)
        order = order[np.argsort(bound_s[order], kind="stable")]
        now, later = np.split(order, [min(most, max(_FIRST_BATCH, 3 * timed))])
        if len(now):
            for layout, standing in _leaders(plans, waiting[now], platform, count, apart):
                leaders[layout] = min(standing, leaders.get(layout, standing))
            leaders = dict(sorted(leaders.items(), key=lambda item: item[1])[:count])
            to_beat_s = max(leaders.values()).time_s * ROUNDING if len(leaders) == count else np.inf
        elif admitted == len(rows) or macs[rows[admitted]] > to_beat_s * peak:
            return Found([plans.plan(standing.row) for standing in leaders.values()], timed)
        waiting, bound_s, timed = waiting[later], bound_s[later], timed + len(now)


class _MappedBound:
    def __init__(self, plans: Plans, platform: Platform) -> None:
        self._plans, self._platform = plans, platform
        self._block_s = np.zeros((len(plans.variants.items), 2 * len(plans.graph.blocks)))
        self._is_mapped = np.zeros(len(plans.variants.items), dtype=bool)

    def __call__(self, rows: Ints) -> Floats:
        some = self._plans.take(rows)
        is_wanted = np.bincount(some.variant, minlength=len(self._is_mapped)) > 0
        if len(new := np.flatnonzero(is_wanted & ~self._is_mapped)):
            self._block_s[new], self._is_mapped[new] = least_block_s(self._plans, new, self._platform), True
        return along_the_busiest(some, self._block_s)


def _leaders(
    plans: Plans, rows: Ints, platform: Platform, count: int, apart: Sequence[str]
) -> Iterator[tuple[Layout, _Standing]]:
    """Among these rows, the best `count` layouts, each with its best plan."""
    some = plans.take(rows)
    time_s, energy_j, *_ = score_steps(some, platform)
    order = np.lexsort((rows, energy_j, time_s))
    layouts = np.stack([some.dp, some.tp, some.pp, some.cp, *map(some.of_variants, ("ep", *apart))])
    for best in order[np.sort(distinct_columns(list(layouts[:, order]))[0])[:count]]:
        yield tuple(layouts[:, best].tolist()), _Standing(float(time_s[best]), float(energy_j[best]), int(rows[best]))
