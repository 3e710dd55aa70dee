"""A machine's dataflow and fan-outs, as tables and lists of tiles."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dse.arrays import Ints
from dse.hardware.dataflow import ANY, NO_LOOP, Dataflow
from dse.hardware.machine import Machine, Memory
from dse.mapper.exact.lattice import Dimensions
from dse.mapper.factors import divisors
from dse.mapper.mapspace import slot_extents, splits, temporal_slot

ALLOWED, TOO_FEW, TOO_MANY = range(3)


class Rules(NamedTuple):
    """The first two tables are about a level's *unordered* temporal loops, taken together as one tile."""

    verdicts: NDArray[np.int8]  # [level, loops]
    bounded: NDArray[np.int32]  # [level, loops] those of them that have a choice of bounds, but not every one
    barred: NDArray[np.bool_]  # [level, tile] true where the rules of all the levels together rule out this tile


def build_rules(machine: Machine, dimensions: Dimensions) -> Rules:
    shape = len(machine.levels), dimensions.tiles
    rules = Rules(np.zeros(shape, np.int8), np.zeros(shape, np.int32), np.zeros(shape, np.bool_))
    if not machine.has_dataflow:
        return rules

    extents = {dim: slot_extents(machine, dim, size) for dim, size in dimensions.sizes.items()}

    def is_barred(slot: int, dim: str, extent: int) -> bool:
        return extent not in extents[dim][slot]

    for level, memory in enumerate(machine.levels):
        rules.barred[level] = _tabulate(dimensions, np.maximum, partial(is_barred, temporal_slot(machine, level)))
        if memory.has_dataflow:
            rules.verdicts[level] = _tabulate(dimensions, np.maximum, partial(_verdict, memory.dataflow))
            rules.bounded[level] = _tabulate(dimensions, np.add, partial(_bounded_part, dimensions, memory.dataflow))
    return rules


def list_spreads(memory: Memory, dimensions: Dimensions) -> Ints:
    """The tiles that a level can lay across its children, the largest first."""
    if memory.children == 1:
        return np.zeros(1, np.int64)
    (columns, rows), spreads = memory.fanout, np.array([[0, 1, 1]])  # a tile, and its ways along X and Y
    for dim, size in dimensions.sizes.items():
        options = [(dimensions.tile(dim, bound), *xy) for bound in divisors(size) for xy in splits(memory, dim, bound)]
        if options != [(0, 1, 1)]:
            a, b = spreads[:, None], np.array(options, np.int64).reshape(-1, 3)
            spreads = np.concatenate([a[..., :1] + b[:, :1], a[..., 1:] * b[:, 1:]], axis=2).reshape(-1, 3)
            spreads = spreads[(spreads[:, 1] <= columns) & (spreads[:, 2] <= rows)]
            spreads = spreads[np.unique(spreads[:, 0] * (columns + 1) + spreads[:, 1], return_index=True)[1]]
    tiles, first = np.unique(spreads[:, 0], return_index=True)
    return tiles[np.argsort(-spreads[first, 1] * spreads[first, 2], kind="stable")]


def list_loops(flow: Dataflow, dimensions: Dimensions, dim: str) -> Ints:
    """The tiles that an ordered loop can be."""
    bounds = filter(flow.temporal.of(dim).allows, divisors(dimensions.sizes[dim]))
    return np.array([dimensions.tile(dim, bound) for bound in bounds], np.int64)


def _tabulate(dimensions: Dimensions, combine: np.ufunc, value: Callable[[str, int], int]) -> NDArray[Any]:
    """For every tile, the values of its extents, combined."""
    table = np.zeros(1, np.int32)
    for dim, size in dimensions.sizes.items():
        table = combine.outer(np.array([value(dim, extent) for extent in divisors(size)], np.int32), table).ravel()
    return table


def _verdict(flow: Dataflow, dim: str, bound: int) -> int:
    span = NO_LOOP if dim in flow.order else flow.temporal.of(dim)
    return TOO_MANY if bound > span.most else TOO_FEW if bound < span.least else ALLOWED


def _bounded_part(dimensions: Dimensions, flow: Dataflow, dim: str, bound: int) -> int:
    return 0 if dim in flow.order or flow.temporal.of(dim) in (ANY, NO_LOOP) else dimensions.tile(dim, bound)
