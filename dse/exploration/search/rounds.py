"""Which designs to evaluate: all of a small space; else the most promising that NSGA-II and the front suggest."""

from collections.abc import Iterator
from itertools import islice, product

import numpy as np

from dse.arrays import Ints
from dse.exploration.results.front import Stop
from dse.exploration.search.archive import Archive
from dse.exploration.search.evolution import Evolution
from dse.exploration.search.neighbours import Knobs
from dse.exploration.search.stopping import Stopping
from dse.exploration.search.surrogate import most_promising
from dse.exploration.space import Genes, Space

BATCH = 32
GROWTH = 1 / 16  # a batch's share of the evaluations so far: work on the whole archive then sums to a linear cost
LARGEST_BATCH = 2048
UNSCREENED = 1 / 8  # of a batch, in case the surrogate is wrong
_NEIGHBOURS = 1024  # candidates for a batch that lie near the front
_STRANGERS = 128  # and those from anywhere


def search(space: Space, archive: Archive, seed: int, start: Genes | None) -> Stop:
    """Fill the archive, and say why it is no fuller. `start` is a design to begin with.

    The order of evaluation follows from the seed and the outcomes alone. Limits only decide where it ends.
    The clock is the caller's, who ends the search by raising from the archive's `evaluate`.
    """
    question = archive.question
    stopping = Stopping(archive, space.size)
    # An enumeration that may be cut short goes in the search's order, so that the best designs come early.
    listed = space.size == 1 or (space.size <= question.evaluations and not (question.time_limit or question.patience))
    batches = _enumerated(space) if listed else _searched(space, archive, np.random.default_rng(seed), start)
    while not (reason := stopping.reason() if archive.designs else None):
        archive.evaluate(next(batches))
    return reason


def _enumerated(space: Space) -> Iterator[list[Genes]]:
    designs = product(*(range(len(values)) for values in space.values()))
    while batch := list(islice(designs, LARGEST_BATCH)):
        yield batch


def _searched(
    space: Space, archive: Archive, random: np.random.Generator, start: Genes | None
) -> Iterator[list[Genes]]:
    knobs = Knobs(space)
    evolution = Evolution(knobs, archive, random)
    yield _filled([] if start is None else [start], min(BATCH, space.size), archive, knobs, random)
    while True:
        done = len(archive.designs)
        count = min(max(BATCH, int(done * GROWTH)), LARGEST_BATCH, space.size - done)
        offspring = _unseen(evolution.offspring(), archive)
        batch = offspring[: int(count * UNSCREENED)]
        others = np.vstack([_neighbours(archive, knobs, random, _NEIGHBOURS + count), knobs.sample(_STRANGERS, random)])
        if candidates := list(dict.fromkeys(offspring + _unseen(others, archive)))[len(batch) :]:
            batch += most_promising(candidates, count - len(batch), archive, knobs, random)
        yield _filled(batch, count, archive, knobs, random)


def _neighbours(archive: Archive, knobs: Knobs, random: np.random.Generator, count: int) -> Ints:
    """Designs one to three steps from a front. Each group's front has about as many."""
    if not (fronts := list(archive.front_rows().values())):
        return knobs.sample(0, random)
    weights = np.concatenate([np.full(len(rows), 1 / len(rows) / len(fronts)) for rows in fronts])
    designs = np.array([archive.genes[row] for row in random.choice(np.concatenate(fronts), count, p=weights)])
    for some in (count, count // 2, count // 6):
        designs[:some] = knobs.stepped(designs[:some], random)
    return designs


def _unseen(designs: Ints, archive: Archive) -> list[Genes]:
    return [genes for genes in dict.fromkeys(map(tuple, designs.tolist())) if genes not in archive.designs]


def _filled(batch: list[Genes], count: int, archive: Archive, knobs: Knobs, random: np.random.Generator) -> list[Genes]:
    """With random designs, of which the space must have enough left."""
    designs = dict.fromkeys(batch)
    while len(designs) < count:
        designs |= dict.fromkeys(_unseen(knobs.sample(_NEIGHBOURS, random), archive))
    return list(designs)[:count]
