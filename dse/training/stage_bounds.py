"""Bounds on what moving boundaries or recomputing less can gain, each with a guess that often attains it."""

from math import inf
from typing import NamedTuple

import numpy as np

from dse.arrays import ROUNDING, Floats, Ints
from dse.training.pipeline_parallel import prefix_sums
from dse.training.schedules import Passes, pipeline_s
from dse.training.stage_model import Holdings, LinearModel, Region


def _least_recompute(model: LinearModel, counts: Ints, ranks: Ints) -> tuple[Floats, Ints]:
    """For rows of counts by run, each on its rank: a bound on the time that fitting adds, and a greedy choice.

    The bound is the greater of two: with fractions of blocks, and with whole blocks of one run and the others free.
    """
    adds, extra = model.adds[0][:, ranks], model.extra[:, ranks]
    saving = np.maximum(0, adds[0] - adds[1])
    cost_s = np.maximum(0, model.passes.backward_s[1] - model.passes.backward_s[0])
    over = model.empty[0, ranks] + (counts * adds[0]).sum(axis=1) - ROUNDING
    working = (extra.min(axis=0) * (counts > 0)).max(axis=1)
    savable, typical = (counts * saving).sum(axis=1), saving.max(axis=0, initial=0)

    fractions_s, whole_s, chosen = np.zeros(len(counts)), np.zeros(len(counts)), np.zeros_like(counts)
    wanted, greedy_over, greedy_working = over + working, over, working
    for run in sorted(np.flatnonzero(typical), key=lambda run: cost_s[run] / typical[run]):
        count, each = counts[:, run], np.maximum(saving[:, run], 1e-30)
        part = np.clip(wanted / each, 0, count)
        fractions_s, wanted = fractions_s + part * cost_s[run], wanted - part * each

        rest = over - (savable - count * each)
        needed = (rest + working > 0) * np.ceil((rest + np.maximum(working, extra[1, :, run])) / each)
        whole_s = np.maximum(whole_s, np.minimum(needed, count) * cost_s[run])

        is_used = (greedy_over + greedy_working > 0) & (count > 0)
        greedy_working = np.maximum(greedy_working, is_used * extra[1, :, run])
        chosen[:, run] = is_used * np.clip(np.ceil((greedy_over + greedy_working) / each), 0, count)
        greedy_over = greedy_over - chosen[:, run] * each
    return np.where(over + working > savable, inf, np.maximum(fractions_s, whole_s)), chosen


class _Ranges(NamedTuple):
    """The stretches of blocks that a rank may hold, each with a bound on any step in which it does."""

    rank: Ints
    end: Ints
    counts: Ints
    floor_s: Floats

    def region(self, model: LinearModel, most_s: float) -> Region:
        is_open = self.floor_s < most_s * ROUNDING
        rows = [np.flatnonzero(is_open & (self.rank == rank)) for rank in range(model.plan.pp)]
        return Region(
            *(
                np.array([[pick(values[some], axis=0) for some in rows] for pick in (np.min, np.max)])
                for values in (self.counts, self.end)
            )
        )


def recompute_bound(model: LinearModel) -> tuple[float, Holdings, _Ranges]:
    """With the plan's own boundaries: a bound on the step, a guess, and what each rank holds."""
    plan, counts, ranks = model.plan, model.counts(model.plan), np.arange(model.plan.pp)
    added_s, chosen = _least_recompute(model, counts, ranks)
    floor_s = inf
    if np.isfinite(added_s).all():
        forward_s, backward_s, weight_s = (counts * np.array(model.least)[:, None]).sum(axis=2)
        sending_s = model.least_sending_s[0]
        passes = Passes(*np.array([forward_s + sending_s, backward_s + sending_s + added_s, weight_s])[:, None])
        pp, v, m = (np.array([each]) for each in (plan.pp, model.pipeline.interleaving, model.micro_batches))
        ending_s = model.ending_s + model.parameter_s * (counts * model.parameters).sum(axis=1).max()
        floor_s = float(pipeline_s(plan.schedule, passes, pp, v, m)[0] + ending_s)
    ranges = _Ranges(ranks, counts.sum(axis=1).cumsum(), counts, np.full(plan.pp, floor_s))
    return floor_s, np.stack([counts - chosen, chosen]), ranges


def split_bound(model: LinearModel, most_s: float) -> tuple[float, Holdings, _Ranges]:
    """The same over all splits, by dynamic programming on the chains that depend on one rank's blocks alone."""
    pp, blocks, least = model.plan.pp, len(model.run_of), model.least
    busy_s = prefix_sums((least.forward_s + least.backward_s)[model.run_of])
    start, end = np.triu_indices(blocks + 1, 1)
    is_quick = model.micro_batches * (busy_s[end] - busy_s[start]) + model.ending_s <= most_s * ROUNDING
    start, end, ranks = start[is_quick], end[is_quick], np.arange(pp)[:, None]
    leaves_room = (start >= ranks) & (blocks - end >= pp - 1 - ranks)
    rank, pair = np.nonzero(leaves_room & ((start == 0) == (ranks == 0)) & ((end == blocks) == (ranks == pp - 1)))
    start, end = start[pair], end[pair]
    before = prefix_sums(np.eye(len(model.sizes))[:, model.run_of]).T.astype(np.int64)
    counts = before[end] - before[start]
    added_s, chosen = _least_recompute(model, counts, rank)
    fits = np.isfinite(added_s)
    own_s = np.where(fits, _own_chains_s(model, rank, start, end, np.where(fits, added_s, 0)), inf)

    edges = np.searchsorted(rank, np.arange(pp + 1))
    by_rank = [slice(*edges[each : each + 2]) for each in range(pp)]
    reach_s, finish_s = np.full((2, pp + 1, blocks + 1), inf)
    reach_s[0, 0] = finish_s[pp, blocks] = 0
    for first, rows in enumerate(by_rank):
        np.minimum.at(reach_s[first + 1], end[rows], np.maximum(reach_s[first, start[rows]], own_s[rows]))
    for last, rows in reversed([*enumerate(by_rank)]):
        np.minimum.at(finish_s[last], start[rows], np.maximum(finish_s[last + 1, end[rows]], own_s[rows]))
    onward_s = np.maximum(own_s, finish_s[rank + 1, end])
    ranges = _Ranges(rank, end, counts, np.maximum(reach_s[rank, start], onward_s))

    path: list[int] = []
    for rows in by_rank if finish_s[0, 0] < inf else ():
        follows = start[rows] == (end[path[-1]] if path else 0)
        path.append(rows.start + int(np.where(follows, onward_s[rows], inf).argmin()))
    return float(finish_s[0, 0]), np.stack([counts[path] - chosen[path], chosen[path]]), ranges


def _own_chains_s(model: LinearModel, rank: Ints, start: Ints, end: Ints, added_s: Floats) -> Floats:
    """A step in which a rank holds these blocks is no shorter, however the others are split."""
    pp, m, schedule = model.plan.pp, model.micro_batches, model.plan.schedule
    forward_s, backward_s, weight_s = prefix_sums(np.array(model.least)[:, model.run_of])
    weight_s = weight_s * (schedule == "zero_bubble")
    awaited_s = forward_s + backward_s - weight_s
    sending_s = np.concatenate([[0], model.least_sending_s[model.run_of[1:]], [0]])
    both_ways_s = 2 * np.maximum(sending_s[start], sending_s[end])
    before_s = awaited_s[start] + rank * both_ways_s
    own_s, put_off_s = awaited_s[end] - awaited_s[start] + both_ways_s + added_s, weight_s[end] - weight_s[start]
    after_s = awaited_s[-1] - awaited_s[end] + (pp - 1 - rank) * both_ways_s

    turns = np.zeros_like(rank) if schedule == "gpipe" else np.maximum(0, m - pp + rank)
    late_s, back_s = max(0, m - pp) * put_off_s, own_s - (forward_s[end] - forward_s[start]) - both_ways_s / 2
    taking_s = before_s + (turns + 1) * own_s + late_s + after_s
    chains_s = [
        forward_s[start] + m * (own_s + put_off_s),
        before_s + m * own_s + late_s + after_s * (schedule == "gpipe"),
        taking_s + (turns >= 1) * after_s,  # the last micro-batch goes to the last rank, as the first does
        taking_s + (m - 1 - turns) * back_s,  # or the rank cools down by itself
    ]
    parameters = prefix_sums(model.parameters[model.run_of])
    fullest = np.maximum(parameters[end] - parameters[start], parameters[-1] / pp)
    return np.max(chains_s, axis=0) + model.ending_s + model.parameter_s * fullest
