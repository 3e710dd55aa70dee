"""A cheap guess at unevaluated designs, to choose which to evaluate. No guess ever reaches a result.

The constants were chosen on the `gpu` space of benchmarks/search_quality.py, and on the formulas of the tests.
"""

from collections import Counter, defaultdict

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from dse.arrays import Floats, Ints
from dse.exploration.objectives import WORST, as_ratios, violations
from dse.exploration.search.archive import Archive
from dse.exploration.search.neighbours import Knobs
from dse.exploration.space import Genes

MEMORY = 512  # designs that a fit learns from; its cost is their cube
_RIVALS = 512  # of a front's designs, against which a guess is held
_LIKELY = 0.7  # a design that is guessed less feasible than this loses some of its lead
_CAUTION = 0.3  # how much, in units of an objective's spread
_BLEND = 0.1  # of the objectives' mean that is added to each


def most_promising(
    candidates: list[Genes], count: int, archive: Archive, knobs: Knobs, random: np.random.Generator
) -> list[Genes]:
    """Those guessed to reach furthest beyond their group's front."""
    fronts = archive.front_rows()
    rows = _lessons(archive, random)
    designs = [archive.genes[row] for row in rows]
    seen = knobs.coordinates(np.array(designs))
    among, across = _likeness(seen, seen), _likeness(knobs.coordinates(np.array(candidates)), seen)

    measured = np.abs(archive.losses).max(axis=1) < WORST
    scaled, guesses = np.zeros_like(archive.losses), np.zeros((len(candidates), archive.losses.shape[1]))
    if (taught := measured[rows]).any():
        scaled[measured] = as_ratios(archive.losses[measured])
        spread = np.ptp(scaled[rows[taught]], axis=0)
        scaled /= np.where(spread > 0, spread, 1)
        guesses = _regress(among[taught][:, taught], across[:, taught], scaled[rows[taught]], noise=1e-3)

    # Feasibility has edges, so its kernel is narrower. A near miss scores above a far one, to lead towards them.
    excess = violations([archive.designs[genes] for genes in designs])
    usual = np.median(excess[excess > 0]) if excess.any() else 1
    feasibility = np.where(excess > 0, 0.3 * usual / (usual + excess), 1)
    chance = _regress(np.square(among**2), np.square(across**2), feasibility, noise=1e-2)[:, 0]
    doubt = _CAUTION * np.clip(_LIKELY - chance, 0, None)
    doubt += 1e-6 * random.random(len(candidates))  # so that no tie is left to the rounding of a BLAS

    members = defaultdict(list)
    for index, genes in enumerate(candidates):
        members[archive.group(genes)].append(index)
    chosen = []
    for group, share in _shares(members, count, archive.spent).items():
        indices = members[group]
        if group in fronts:
            picks = _furthest(
                guesses[indices], doubt[indices], scaled[random.permutation(fronts[group])[:_RIVALS]], share
            )
        else:
            picks = np.argsort(doubt[indices])[:share].tolist()
        chosen += [candidates[indices[pick]] for pick in picks]
    return chosen


def _shares(members: dict[Genes, list[int]], count: int, spent: Counter[Genes]) -> Counter[Genes]:
    """How many of its candidates each group may have. The group that has had the fewest evaluations goes next."""
    turns = [(spent[group] + turn, group) for group in members for turn in range(min(count, len(members[group])))]
    return Counter(group for _, group in sorted(turns, key=lambda turn: turn[0])[:count])


def _lessons(archive: Archive, random: np.random.Generator) -> Ints:
    """The rows to learn from: a third each from the fronts, the latest and anywhere."""
    if (done := len(archive.genes)) <= MEMORY:
        return np.arange(done)
    best = random.permutation(np.concatenate([np.arange(0), *archive.front_rows().values()]))[: MEMORY // 3]
    rows = np.concatenate([best, np.arange(done - MEMORY // 3, done), random.choice(done, MEMORY, replace=False)])
    return rows[np.sort(np.unique(rows, return_index=True)[1])[:MEMORY]]


def _likeness(points: Floats, others: Floats) -> Floats:
    """The Gaussian kernel, exp(-|point - other|^2)."""
    table = points @ (2 * others.T)
    table -= (points**2).sum(axis=1)[:, None]
    table -= (others**2).sum(axis=1)
    return np.exp(table, out=table)


def _regress(among: Floats, across: Floats, values: Floats, noise: float) -> Floats:
    """Kernel ridge regression: mean + across (among + noise I)^-1 (values - mean)."""
    mean, factor = values.mean(axis=0), cho_factor(among + noise * np.eye(len(among)), check_finite=False)
    return across @ cho_solve(factor, values - mean, check_finite=False) + mean


def _furthest(guesses: Floats, doubt: Floats, front: Floats, count: int) -> list[int]:
    """Greedily by lead: how much worse a guess could be in every objective before a design of the front beat it.

    Each pick joins the front, so that a batch spreads along it.
    """
    # Else a design that ties with the front in one objective would rank as well, however bad it is in the others.
    guesses, front = (points + _BLEND * points.mean(axis=1, keepdims=True) for points in (guesses, front))
    columns = np.ascontiguousarray(guesses.T)
    lead = np.full(len(guesses), np.inf)
    for rivals in np.array_split(front, 1 + len(front) // 32):  # in pieces that stay in the cache
        lead = np.minimum(lead, (rivals[:, :, None] - columns).max(axis=1).min(axis=0))
    picks = []
    for _ in range(count):
        picks.append(pick := int(np.argmax(lead - doubt)))
        lead = np.minimum(lead, (columns[:, pick, None] - columns).max(axis=0))
        lead[pick] = -np.inf
    return picks
