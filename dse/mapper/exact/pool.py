"""The labels that survive one step of the search.

A label is a partial mapping: a tile, a route, a ledger and the label that it grew from. A pool admits one unless its
bound cannot beat the best mapping known, or another label with the same tile and route is at least as good however the
two are completed. A full pool drops its worst label, which turns the search into a beam.
"""

from math import inf
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dse.arrays import Floats
from dse.mapper.exact.bounds import estimate, look_out, most_above
from dse.mapper.exact.goal import LEAST_TIME, Goal, beats, score
from dse.mapper.exact.jit import inlined
from dse.mapper.exact.lattice import TENSORS
from dse.mapper.exact.ledger import COLUMNS, NONE, Reach, copy, least, reach_from, total
from dse.mapper.exact.problem import ENERGY, Problem

Records = NDArray[Any]
Record = Any

LABEL = np.dtype(
    [
        ("tile", np.int32),
        ("route", np.int32),
        ("parent", np.int32),  # its slot in the pool of the step before
        ("bounded", np.int32),  # this level's loops so far, of those whose bounds the dataflow limits
        ("stationary", np.int16),  # the tensor that this step's run of loops leaves in place
        ("slide", np.int16),  # the slide along which this step's loops keep the inputs' halo
        ("floor_s", np.float64),  # busy time that only further fan-outs can shorten
        ("dynamic_j", np.float64),  # lower bounds, which are exact once the mapping is complete
        ("busy_s", np.float64),
        ("rank", np.float64),  # the order of the beam; infinite in a vacant slot
        ("sibling", np.int32),  # the next label with this tile and route
        ("place", np.int32),  # in the heap
    ],
    align=True,
)
# `floor` is the least bound on the objective among the labels dropped for lack of room.
TALLY = np.dtype([("slots", np.int64), ("work", np.int64), ("floor", np.float64)])
_ROUNDING = 1e-13  # equal ledgers that were summed in different orders differ by less than this share


class Pool(NamedTuple):
    """The last slot of `labels` and `ledgers` is the draft, in which a label is put together before it is offered."""

    labels: Records
    ledgers: Floats  # [slot, row, column]
    heap: NDArray[np.int32]  # the slots in use, the worst rank first
    first: NDArray[np.int32]  # [route, tile] a slot, whose siblings are the other labels there
    tally: Records  # one record
    scratch: Floats  # a row of a ledger
    outlook: Floats  # the draft's


def label_bytes(accounts: int) -> int:
    return LABEL.itemsize + 4 + 8 * COLUMNS * (accounts + TENSORS)


def empty_pool(problem: Problem, width: int) -> Pool:
    routes, tiles, accounts = problem.ahead.shape
    return Pool(
        labels=np.empty(width + 1, LABEL),
        ledgers=np.empty((width + 1, accounts + TENSORS, COLUMNS)),
        heap=np.empty(width, np.int32),
        first=np.full((routes, tiles), NONE, np.int32),
        tally=np.array([(0, 0, inf)], TALLY),
        scratch=np.empty(COLUMNS),
        outlook=np.empty((2, accounts)),
    )


def drain(pool: Pool) -> Records:
    """Take the labels out by slot, and leave the pool ready for another step. Its ledgers stay until then."""
    labels = pool.labels[: pool.tally["slots"][0]].copy()
    pool.first[labels["route"], labels["tile"]] = NONE
    pool.tally["slots"] = 0
    return labels


@inlined
def rank_within(pool: Pool, goal: Goal, dynamic_j: float, busy_s: float) -> float:
    """The rank of a label with these bounds, or infinity if it is hopeless or the pool is full of better ones."""
    tally = pool.tally[0]
    tally.work += 1
    value, tiebreak = score(goal, dynamic_j, busy_s)
    if dynamic_j == inf or busy_s > goal.cap_s or not beats(goal, value, tiebreak):
        return inf
    rank = value + goal.tilt * tiebreak
    if tally.slots == len(pool.heap) and rank >= pool.labels[pool.heap[0]].rank:
        tally.floor = min(tally.floor, value)
        return inf
    return rank


@inlined
def offer(pool: Pool, problem: Problem, goal: Goal, level: int) -> None:
    """Bound the draft, and admit it if it may lead to a better mapping than any other label does."""
    draft, ledger = pool.labels[-1], pool.ledgers[-1]
    instances = look_out(pool.outlook, problem, level, draft.route, draft.tile, ledger)
    busy_s = max(draft.floor_s / instances, goal.floor_s)
    draft.dynamic_j, draft.busy_s = estimate(pool.outlook, problem, draft.route, draft.tile, busy_s)
    draft.rank = rank_within(pool, goal, draft.dynamic_j, draft.busy_s)
    if draft.rank == inf:
        return

    # Raising the floor to what the label must take anyway hides differences that cannot matter.
    reach = reach_from(problem.lattice, draft.tile, most_above(problem, level, draft.tile)[1])
    draft.floor_s = max(draft.floor_s, draft.busy_s)
    for port, port_level in enumerate(problem.accounts.level):
        if port_level > problem.routes.level[draft.route]:
            draft.floor_s = max(draft.floor_s, min(least(ledger[port], reach)))

    slot = pool.first[draft.route, draft.tile]
    while slot != NONE:
        rival, rival_ledger = pool.labels[slot], pool.ledgers[slot]
        if dominates(pool, problem, goal, reach, rival, rival_ledger, draft, ledger):
            return
        if dominates(pool, problem, goal, reach, draft, ledger, rival, rival_ledger):
            _vacate(pool, slot)
        slot = rival.sibling
    _admit(pool, goal)


@inlined
def dominates(
    pool: Pool, problem: Problem, goal: Goal, reach: Reach, a: Record, a_ledger: Floats, b: Record, b_ledger: Floats
) -> bool:
    """Whether label `a` is at least as good as `b` under every completion.

    A completion acts on both ledgers as the same linear function, so it is enough that their difference stays positive.
    """
    pool.tally[0].work += 1
    if a.bounded != b.bounded or a.floor_s > b.floor_s * (1 + _ROUNDING):
        return False
    levels = problem.accounts.level
    energy_matters = goal.breaks_ties or goal.objective != LEAST_TIME
    for row in range(ENERGY if energy_matters else ENERGY + 1, len(a_ledger)):
        a_total = total(a_ledger[row])
        if row < len(levels) and levels[row] > problem.routes.level[a.route] and a_total <= b.floor_s:
            continue  # this port has all its traffic, and is not the bottleneck
        slack = abs(a_total) * _ROUNDING
        if a_total > total(b_ledger[row]) + slack:
            return False
        for column in range(COLUMNS):
            pool.scratch[column] = b_ledger[row, column] - a_ledger[row, column]
        if min(least(pool.scratch, reach)) < -slack:
            return False
    return True


@inlined
def _admit(pool: Pool, goal: Goal) -> None:
    tally = pool.tally[0]
    if tally.slots > 0 and pool.labels[pool.heap[0]].rank == inf:
        slot, place = pool.heap[0], 0
    elif tally.slots < len(pool.heap):
        slot = place = tally.slots
        tally.slots += 1
    else:
        slot, place = pool.heap[0], 0
        _unlink(pool, slot)
        tally.floor = min(tally.floor, score(goal, pool.labels[slot].dynamic_j, pool.labels[slot].busy_s)[0])
    pool.labels[slot] = pool.labels[-1]
    copy(pool.ledgers[-1], pool.ledgers[slot])
    label = pool.labels[slot]
    label.sibling = pool.first[label.route, label.tile]
    pool.first[label.route, label.tile] = slot
    _sift(pool, slot, place)


@inlined
def _vacate(pool: Pool, slot: int) -> None:
    _unlink(pool, slot)
    pool.labels[slot].rank = inf
    _sift(pool, slot, pool.labels[slot].place)


@inlined
def _unlink(pool: Pool, slot: int) -> None:
    label = pool.labels[slot]
    before = pool.first[label.route, label.tile]
    if before == slot:
        pool.first[label.route, label.tile] = label.sibling
        return
    while pool.labels[before].sibling != slot:
        before = pool.labels[before].sibling
    pool.labels[before].sibling = label.sibling


@inlined
def _sift(pool: Pool, slot: int, place: int) -> None:
    """Move `slot` up or down the heap from `place` until the heap is in order."""
    heap, labels, size = pool.heap, pool.labels, pool.tally[0].slots
    rank = labels[slot].rank
    while True:
        above, below = (place - 1) // 2, 2 * place + 1
        if below + 1 < size and labels[heap[below + 1]].rank > labels[heap[below]].rank:
            below += 1
        if place > 0 and labels[heap[above]].rank < rank:
            target = above
        elif below < size and labels[heap[below]].rank > rank:
            target = below
        else:
            break
        heap[place] = heap[target]
        labels[heap[place]].place = place
        place = target
    heap[place] = slot
    labels[slot].place = place
