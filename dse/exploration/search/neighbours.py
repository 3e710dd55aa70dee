"""Which designs are near each other. A knob of numbers has an order; any other knob's values are all equally far."""

import numpy as np

from dse.arrays import Floats, Ints
from dse.exploration.space import Space
from dse.spec.units import in_base_units

_STEPS = 8  # of an ordered knob that get a coordinate of their own
_CATEGORIES = 64  # likewise; further values share theirs
_UNEVEN = 0.1  # the steps' share of the squared distance, which lets a guess bend at one of them


class Knobs:
    """Works on many designs at once, each a row of indices into the knobs' values."""

    def __init__(self, space: Space) -> None:
        self.sizes = np.array([len(values) for values in space.values()], dtype=np.int64)
        self._ascending: list[Ints | None] = []
        for values in space.values():
            numbers = np.array([n if type(n) in (int, float) else np.nan for n in map(in_base_units, values)], float)
            self._ascending.append(None if np.isnan(numbers).any() else np.argsort(numbers, kind="stable"))
        self._ranks = [None if order is None else np.argsort(order) for order in self._ascending]
        self._coordinates = [_coordinates(size, ranks) for size, ranks in zip(self.sizes, self._ranks, strict=True)]

    def sample(self, count: int, random: np.random.Generator) -> Ints:
        return random.integers(self.sizes, size=(count, len(self.sizes)))

    def stepped(self, designs: Ints, random: np.random.Generator) -> Ints:
        """Each design with one knob changed: to any other value, or if it has an order, mostly to a near one."""
        stepped, chosen = designs.copy(), random.choice(np.flatnonzero(self.sizes > 1), len(designs))
        for knob, (size, order, ranks) in enumerate(zip(self.sizes, self._ascending, self._ranks, strict=True)):
            if not len(rows := np.flatnonzero(chosen == knob)):
                continue
            if order is None or ranks is None:
                stepped[rows, knob] = (designs[rows, knob] + random.integers(1, size, len(rows))) % size
                continue
            # Lengths are log-uniform, so that a knob of thousands of values is both crossed and tuned.
            step = (size ** random.random(len(rows))).astype(np.int64) * random.choice((-1, 1), len(rows))
            rank = ranks[designs[rows, knob]]
            step[rank == 0], step[rank == size - 1] = abs(step[rank == 0]), -abs(step[rank == size - 1])
            stepped[rows, knob] = order[np.clip(rank + step, 0, size - 1)]
        return stepped

    def coordinates(self, designs: Ints) -> Floats:
        """Points that are at most 1 apart."""
        points = np.hstack([table[designs[:, knob]] for knob, table in enumerate(self._coordinates)])
        return points / np.count_nonzero(self.sizes > 1) ** 0.5


def _coordinates(size: int, ranks: Ints | None) -> Floats:
    """Values x coordinates. An ordered knob has its position, and how far it is through each part of its range."""
    if ranks is None or size == 1:
        table = np.eye(min(size, _CATEGORIES))[np.arange(size) % _CATEGORIES] / 2
    else:
        position, steps = ranks[:, None] / (size - 1), min(size - 1, _STEPS)
        parts = np.clip(position * steps - np.arange(steps), 0, 1)
        table = np.hstack([position * (1 - _UNEVEN) ** 0.5, parts * (_UNEVEN / steps) ** 0.5])
    return table
