"""The steps that grow a label by one level: spread it, add a run of loops, then add free loops and keep the tile.

Only the innermost loops of a level decide what the levels below it reuse: an unbroken run that leaves one tensor in
place, and the first loop to move the inputs. The order of the other, *free* loops changes no count, so the search
never lists permutations. Loops that the dataflow puts in order come before the run, one step for each.
"""

from math import inf
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dse.arrays import Floats, Ints
from dse.mapper.exact.bounds import estimate, fits, look_out, most_above
from dse.mapper.exact.goal import Goal
from dse.mapper.exact.jit import compiled, inlined
from dse.mapper.exact.lattice import INPUTS, SLIDE, SLIDES, TENSORS, Lattice, has_room, next_multiple, stationary_under
from dse.mapper.exact.ledger import (
    NONE,
    copy,
    credit_overlap,
    has_any,
    hold,
    keep,
    move_all_but,
    multicast,
    reach_from,
    settle,
    spread_out,
)
from dse.mapper.exact.pool import Pool, Record, Records, dominates, offer, rank_within
from dse.mapper.exact.problem import Problem
from dse.mapper.exact.rules import ALLOWED, TOO_MANY

SPREAD, LOOP, RUN, KEEP, FINISH = range(5)


class Step(NamedTuple):
    kind: int
    level: int
    factors: Ints  # the tiles that a spread or an ordered loop may add
    stationary: int = NONE  # the tensor that an ordered loop leaves in place
    slide: int = NONE  # and the slide that it runs along


class Parents(NamedTuple):
    """The labels that a step grows."""

    labels: Records
    ledgers: Floats
    order: Ints  # the slots to grow
    passed: NDArray[np.int32]  # [tile] the last of them whose free loops reached the tile
    outlook: Floats  # of the one being grown


@compiled
def grow(
    step: Step, problem: Problem, goal: Goal, parents: Parents, pool: Pool, done: int, work: int, batch: int
) -> int:
    """Offer the pool the children of each parent after the first `done`, and return how many are done then.

    Stops early once the pool holds `batch` labels, or has done so much `work` that Python should look for Ctrl-C.
    """
    while done < len(parents.order) and pool.tally[0].work < work and pool.tally[0].slots < batch:
        slot, level = parents.order[done], step.level
        if step.kind == SPREAD:
            _spread(problem, goal, step, parents, slot, pool)
        elif step.kind == LOOP:
            _loop(problem, goal, step, parents, slot, pool)
        elif step.kind == RUN:
            _run(problem, goal, level, parents, slot, pool)
        elif step.kind == KEEP:
            _keep(problem, goal, level, parents, slot, pool)
        else:
            _finish(problem, goal, level, parents, slot, pool)
        done += 1
    return done


@inlined
def _draft(pool: Pool, parents: Parents, slot: int, tile: int) -> Record:
    """Start a child as a copy of its parent."""
    pool.labels[-1] = parents.labels[slot]
    copy(parents.ledgers[slot], pool.ledgers[-1])
    draft = pool.labels[-1]
    draft.parent, draft.tile, draft.bounded = slot, tile, 0
    draft.stationary = draft.slide = NONE
    return draft


@inlined
def _is_promising(problem: Problem, goal: Goal, parents: Parents, pool: Pool, label: Record, tile: int) -> bool:
    """Whether, by its outlook, the parent may have a worthwhile child at `tile` or at a multiple of it."""
    dynamic_j, busy_s = estimate(parents.outlook, problem, label.route, tile, label.busy_s)
    return rank_within(pool, goal, dynamic_j, busy_s) < inf


@inlined
def _spread(problem: Problem, goal: Goal, step: Step, parents: Parents, slot: int, pool: Pool) -> None:
    """Try every way to lay copies of the label's tile across the level's fan-out."""
    lattice, level, label = problem.lattice, step.level, parents.labels[slot]
    look_out(parents.outlook, problem, level + 1, label.route, label.tile, parents.ledgers[slot])
    instances, _ = most_above(problem, level, label.tile)
    for spread in step.factors:
        if not has_room(lattice, label.tile, spread):
            continue
        floor_s = label.floor_s / lattice.volume[spread]
        busy_s = max(label.busy_s, floor_s / instances)
        if rank_within(pool, goal, label.dynamic_j, busy_s) == inf:
            break  # the spreads that follow are no wider
        dynamic_j, busy_s = estimate(parents.outlook, problem, label.route, label.tile + spread, busy_s)
        if rank_within(pool, goal, dynamic_j, busy_s) < inf:
            draft, ledger = _draft(pool, parents, slot, label.tile + spread), pool.ledgers[-1]
            draft.floor_s = floor_s
            spread_out(ledger, lattice, spread, multicast(problem, level, label.tile, spread))
            settle(ledger, problem, level, label.route)
            offer(pool, problem, goal, level)


@inlined
def _loop(problem: Problem, goal: Goal, step: Step, parents: Parents, slot: int, pool: Pool) -> None:
    """Try every bound of one ordered loop. At the outermost level it takes all that is left of its dimension."""
    lattice, start = problem.lattice, parents.labels[slot].tile
    for factor in step.factors:
        if not has_room(lattice, start, factor):
            continue
        if step.level == 0 and _has_larger(lattice, step.factors, start, factor):
            continue
        _draft(pool, parents, slot, start + factor)
        if factor:
            ledger, iterations = pool.ledgers[-1], lattice.volume[factor]
            if step.slide != NONE:
                credit_overlap(ledger, step.slide, iterations)
            if step.stationary == NONE:
                move_all_but(ledger, NONE)
            else:
                hold(ledger, step.stationary, iterations)
        offer(pool, problem, goal, step.level)


@inlined
def _has_larger(lattice: Lattice, factors: Ints, tile: int, factor: int) -> bool:
    found = False
    for other in factors:
        found |= other > factor and has_room(lattice, tile, other)
    return found


@inlined
def _run(problem: Problem, goal: Goal, level: int, parents: Parents, slot: int, pool: Pool) -> None:
    """Try no loop at all, and every run that gains something over free loops."""
    lattice, label, ledger = problem.lattice, parents.labels[slot], parents.ledgers[slot]
    _draft(pool, parents, slot, label.tile)
    offer(pool, problem, goal, level)
    if not problem.routes.needs_loops[label.route]:
        return
    look_out(parents.outlook, problem, level, label.route, label.tile, ledger)
    for tensor in range(TENSORS):
        for slide in range(NONE, SLIDES):
            if not (_can_pair(tensor, slide) and has_any(ledger, tensor if slide == NONE else SLIDE + slide)):
                continue
            first, end = lattice.digits[tensor]
            tile, digit = next_multiple(lattice, label.tile, label.tile, first, end)
            while tile != NONE:
                promising = problem.rules.verdicts[level, tile - label.tile] != TOO_MANY
                promising = promising and _is_promising(problem, goal, parents, pool, label, tile)
                if promising:
                    _offer_run(problem, goal, level, parents, slot, pool, tile, tensor, slide)
                tile, digit = next_multiple(lattice, label.tile, tile, first if promising else digit + 1, end)


@inlined
def _can_pair(tensor: int, slide: int) -> bool:
    """A slide is innermost in a run that holds the weights or the outputs, or follows one that holds the inputs."""
    return slide == NONE or tensor == INPUTS or tensor == stationary_under(slide)


@inlined
def _offer_run(
    problem: Problem,
    goal: Goal,
    level: int,
    parents: Parents,
    slot: int,
    pool: Pool,
    held: int,
    tensor: int,
    slide: int,
) -> None:
    """Offer the run up to tile `held`: once, or with each length of the slide that follows it."""
    lattice, start = problem.lattice, parents.labels[slot].tile
    follows = tensor == INPUTS and slide != NONE
    first, end = lattice.digits[SLIDE + slide]
    tile = held
    while tile != NONE:
        slides = slide == NONE or lattice.spans[tile - start, SLIDE + slide] > 1
        if slides and problem.rules.verdicts[level, tile - start] != TOO_MANY:
            draft, ledger = _draft(pool, parents, slot, tile), pool.ledgers[-1]
            draft.bounded = problem.rules.bounded[level, tile - start]
            _add_run(draft, ledger, lattice.spans[tile - start], tensor, slide)
            offer(pool, problem, goal, level)
        tile = next_multiple(lattice, held, tile, first, end)[0] if follows else NONE


@inlined
def _add_run(draft: Record, ledger: Floats, spans: Floats, tensor: int, slide: int) -> None:
    draft.stationary, draft.slide = tensor, slide
    if slide != NONE:
        credit_overlap(ledger, slide, spans[SLIDE + slide])
    hold(ledger, tensor, spans[tensor])
    if slide != NONE and tensor == INPUTS:
        move_all_but(ledger, NONE)


@inlined
def _keep(problem: Problem, goal: Goal, level: int, parents: Parents, slot: int, pool: Pool) -> None:
    """Close the level at the label's own tile, and at every multiple that free loops can reach."""
    lattice, routes, label = problem.lattice, problem.routes, parents.labels[slot]
    ledger = pool.ledgers[-1]
    copy(parents.ledgers[slot], ledger)
    move_all_but(ledger, NONE)
    look_out(parents.outlook, problem, level, label.route, label.tile, ledger)
    digits = len(lattice.steps) - 1 if routes.needs_loops[label.route] else 0
    tile, digit = label.tile, digits
    while tile != NONE:
        verdict = problem.rules.verdicts[level, label.bounded + tile - label.tile]
        promising = verdict != TOO_MANY and _is_promising(problem, goal, parents, pool, label, tile)
        promising = promising and _is_first_past(problem, goal, level, parents, slot, pool, tile)
        if (promising or tile == label.tile) and verdict == ALLOWED and fits(problem, label.route, tile):
            for onward in routes.onward[routes.first_onward[label.route] : routes.first_onward[label.route + 1]]:
                draft = _draft(pool, parents, slot, tile)
                draft.route = onward
                if tile != label.tile:
                    move_all_but(ledger, NONE)
                for tensor in range(TENSORS):
                    if routes.suppliers[label.route, tensor] == level:
                        keep(ledger, problem, level, tile, tensor)
                settle(ledger, problem, level, onward)
                offer(pool, problem, goal, level)
        tile, digit = next_multiple(lattice, label.tile, tile, 0 if promising else digit + 1, digits)


@inlined
def _is_first_past(
    problem: Problem, goal: Goal, level: int, parents: Parents, slot: int, pool: Pool, tile: int
) -> bool:
    """Claim `tile` for a parent's free loops, unless those of a better parent have already passed through it."""
    label, other, bounded = parents.labels[slot], parents.passed[tile], problem.rules.bounded[level]
    rival = parents.labels[other]
    if other != NONE and rival.route == label.route and bounded[rival.tile] == bounded[label.tile]:
        reach = reach_from(problem.lattice, problem.lattice.last, most_above(problem, level, tile)[1])
        if dominates(pool, problem, goal, reach, rival, parents.ledgers[other], label, parents.ledgers[slot]):
            return False
    parents.passed[tile] = slot
    return True


@inlined
def _finish(problem: Problem, goal: Goal, level: int, parents: Parents, slot: int, pool: Pool) -> None:
    """The outermost level takes all the loops that are left, so only its run is to choose."""
    lattice = problem.lattice
    room = lattice.last - parents.labels[slot].tile
    if problem.rules.verdicts[level, room] != ALLOWED:
        return
    left = lattice.spans[room]
    for tensor in range(TENSORS):
        for slide in range(NONE, SLIDES):
            if _can_pair(tensor, slide) and (slide == NONE or left[SLIDE + slide] > 1):
                draft, ledger = _draft(pool, parents, slot, lattice.last), pool.ledgers[-1]
                _add_run(draft, ledger, left, tensor, slide)
                offer(pool, problem, goal, level)
