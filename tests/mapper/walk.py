"""Access counts found the slow way: run the loop nest, and move words between sets."""

from collections import Counter, defaultdict
from itertools import product
from math import prod
from typing import NamedTuple

from dse.mapper.counts import Counts


class Slot(NamedTuple):
    level: int
    spatial: bool
    dim: str
    bound: int


def walk(einsum, machine, nest):
    """The same as `count_accesses`. Every instance is followed, and all of a level's must agree."""
    slots = [
        Slot(index, spatial, dim, bound)
        for index, level in enumerate(nest.levels)
        for spatial, loops in ((False, level.temporal), (True, level.x + level.y))
        for dim, bound in loops
    ]
    counts = tuple({} for _ in nest.levels)
    for role in ("weights", "inputs", "outputs"):
        keepers = [index for index, level in enumerate(nest.levels) if role in level.keeps]
        for level, child in zip(keepers, [*keepers[1:], len(nest.levels)], strict=True):
            counts[level][role] = _Tensor(einsum, role, slots, machine).counts(level, child)
    return counts


class _Tensor:
    def __init__(self, einsum, role, slots, machine):
        self.axes, self.dims, self.is_output = einsum.projection(role), einsum.dims_of(role), role == "outputs"
        self.slots, self.depth = slots, len(machine.levels)
        self.steps = [prod(s.bound for s in slots[p + 1 :] if s.dim == slot.dim) for p, slot in enumerate(slots)]
        self.shared = [role not in memory.unshared for memory in machine.levels]

    def counts(self, level, child):
        fills, reads, updates, entering = Counter(), Counter(), Counter(), Counter()
        instances, seen = set(), defaultdict(set)
        for _, indices, words in self.arrivals(level):
            instance = self.instance(indices, level)
            instances.add(instance)
            entering[instance] += len(words)
            fills[instance] += len(words & seen[instance] if self.is_output else words) if level else 0
            seen[instance] |= words

        sent, seen = set(), defaultdict(set)
        for time, indices, words in self.arrivals(child):
            instance = self.instance(indices, level)
            # Children share a transfer if, at every fan-out on the way, they sit at the same place in the tensor.
            path = tuple(self.branch(indices, between) for between in range(level, child))
            if (time, instance, path) not in sent:
                sent.add((time, instance, path))
                reads[instance] += len(words & seen[instance] if self.is_output else words)
                updates[instance] += len(words) if self.is_output else 0
                seen[instance] |= words

        (agreed,) = {(reads[each], fills[each], updates[each], entering[each]) for each in instances}
        return Counts(len(self.box({}, level)), len(instances), *agreed)

    def branch(self, indices, level):
        """What tells transfers apart at a fan-out: their place in the tensor or, without sharing, their child."""
        point = self.point(indices, across=level)
        return self.word(point) if self.shared[level] else tuple(point.items())

    def arrivals(self, level):
        """Each time that words enter an instance of `level`: the time, the indices of the loops above, the words."""
        above = [position for position, slot in enumerate(self.slots) if slot.level < level]
        temporal = [position for position in above if not self.slots[position].spatial]
        spatial = [position for position in above if self.slots[position].spatial]
        moving = [p for p in temporal if self.slots[p].dim in self.dims and self.slots[p].bound > 1]
        held = {}
        for time, place in product(self.iterations(temporal), self.iterations(spatial)):
            indices = dict(zip(temporal + spatial, time + place, strict=True))
            words = box = self.box(indices, level)
            if place in held and level < self.depth:  # a MAC holds nothing
                old_indices, old_box = held[place]
                changed = [position for position in moving if indices[position] != old_indices[position]]
                if not changed or (changed == moving[-1:] and self.is_next_tile(old_indices, indices, level)):
                    words = box - old_box
            held[place] = indices, box
            yield time, indices, words

    def is_next_tile(self, old, new, level):
        old_last, new_first = self.point(old | self.last_inside(level)), self.point(new)
        return any(new_first[dim] == old_last[dim] + 1 for dim in self.dims)

    def iterations(self, positions):
        return product(*(range(self.slots[position].bound) for position in positions))

    def instance(self, indices, level):
        return tuple(index for p, index in indices.items() if self.slots[p].spatial and self.slots[p].level < level)

    def last_inside(self, level):
        return {position: slot.bound - 1 for position, slot in enumerate(self.slots) if slot.level >= level}

    def point(self, indices, across=None):
        """The value of each dimension. With `across`, only that level's spatial loops count."""
        point = defaultdict(int)
        for position, index in indices.items():
            slot = self.slots[position]
            if across is None or (slot.spatial and slot.level == across):
                point[slot.dim] += index * self.steps[position]
        return point

    def word(self, point):
        return tuple(sum(coefficient * point[dim] for dim, coefficient in axis) for axis in self.axes)

    def box(self, indices, level):
        first, last = self.word(self.point(indices)), self.word(self.point(indices | self.last_inside(level)))
        return set(product(*(range(low, high + 1) for low, high in zip(first, last, strict=True))))
