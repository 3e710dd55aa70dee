"""One einsum on one machine, as the arrays that compiled code reads."""

from collections.abc import Sequence
from itertools import product
from math import prod
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dse.arrays import Floats, Ints
from dse.hardware.dataflow import ANY
from dse.hardware.machine import Machine, Systolic
from dse.mapper.exact.lattice import (
    INPUTS,
    OUTPUTS,
    SLIDE,
    TENSORS,
    WINDOWS,
    Dimensions,
    Lattice,
    minimise_over_multiples,
)
from dse.mapper.exact.rules import Rules
from dse.workload.einsum import ROLES

ENERGY = 0  # the first account; the others are ports
# Columns of `Fanouts.limits`, after one for each tensor's multicast.
CHILDREN, DIAGONAL, REDUCTION = range(TENSORS, TENSORS + 3)


class Accounts(NamedTuple):
    """What traffic is charged to: joules in the first account, and seconds in one for each port of limited speed.

    A systolic array's rows count as a port of its cells.
    """

    level: Ints  # [account] where the port is
    opening: Floats  # [account] the price of a MAC
    supply: Floats  # [account, level, tensor] the price of a word that a child asks for; an output also comes back
    fill: Floats  # [account, level, tensor] the price of a word that arrives from above
    arrival: Floats  # [account, level, tensor] the further price of each tile that arrives
    elision: Floats  # [account, level] what an output's first touch saves


class Routes(NamedTuple):
    """The choices of bypass. A route belongs to a level, and names each tensor's nearest keeper at or above it.

    Route 0 is the outermost level's. Where nothing is left to choose, each level has one route.
    """

    level: Ints  # [route]
    suppliers: Ints  # [route, tensor]
    room_bytes: Floats  # [route] of its level
    word_bytes: Floats  # [route, tensor] 0 for a tensor that bypasses its level
    needs_loops: NDArray[np.bool_]  # [route] false where its level's temporal loops do as well one level up
    first_onward: Ints  # [route] where its part of `onward` starts; one more entry closes the list
    onward: Ints  # the routes of the level above that can continue each route


class Fanouts(NamedTuple):
    """Bounds for the levels that have more than one child."""

    shares: NDArray[np.bool_]  # [level, tensor] whether children that need the same word share a transfer
    level: Ints  # [fanout] outermost first
    limits: Floats  # [fanout, tile, column] the most that a spread can gain in the room that the tile leaves


class Problem(NamedTuple):
    lattice: Lattice
    accounts: Accounts
    routes: Routes
    fanouts: Fanouts
    rules: Rules
    ahead: Floats  # [route, tile, account] a lower bound on what the route's level and those above it add


def build_accounts(machine: Machine) -> Accounts:
    # For each account and level, the price of a byte that is read, filled or updated.
    per_byte = [[(m.read_j_per_byte, m.write_j_per_byte, m.update_j_per_byte) for m in machine.levels]]
    levels, free = [-1], (0.0, 0.0, 0.0)
    for level, memory in enumerate(machine.levels):
        shared_s, read_s, write_s = 1 / memory.bytes_per_s, 1 / memory.read_bytes_per_s, 1 / memory.write_bytes_per_s
        # A one-way port matters only where it is slower than the shared one.
        for port, matters in (
            ((shared_s, shared_s, shared_s), shared_s > 0),
            ((read_s, 0, 0), read_s > shared_s),
            ((0, write_s, write_s), write_s > shared_s),
        ):
            if matters:
                per_byte.append([port if other == level else free for other in range(len(machine.levels))])
                levels.append(level)
    if machine.systolic:
        per_byte.append([free] * len(machine.levels))
        levels.append(machine.systolic.level)
    read, fill, update = (np.multiply.outer(np.array(per_byte)[..., way], machine.word_bytes) * 1.0 for way in range(3))
    fill[:, 0] = 0  # the outermost level is never filled
    accounts = Accounts(
        level=np.array(levels),
        opening=np.array([machine.mac_j] + [0] * (len(levels) - 1), float),
        supply=read + update * (np.arange(TENSORS) == OUTPUTS),
        fill=fill,
        arrival=np.zeros_like(fill),
        elision=read[..., OUTPUTS] + fill[..., OUTPUTS],
    )
    if machine.systolic:
        _charge_array(accounts, machine, machine.systolic)
    return accounts


def _charge_array(accounts: Accounts, machine: Machine, array: Systolic) -> None:
    cells = -1, array.level, ROLES.index(array.stationary)
    accounts.fill[cells] = array.rows / machine.clock_hz
    if not array.overlapped:
        accounts.arrival[cells] = array.skew_cycles / machine.clock_hz
        accounts.opening[-1] = 1 / machine.macs_per_cycle / machine.clock_hz


def build_routes(machine: Machine, dimensions: Dimensions) -> Routes:
    keepers: list[list[int]] = [[0] for _ in ROLES]  # for each tensor, the levels that may be its nearest keeper
    numbers = {(0, (0, 0, 0)): 0}
    onward: list[list[int]] = [[]]
    for level, memory in enumerate(machine.levels[1:], start=1):
        above = keepers
        keepers = [
            [*options, level] if role in memory.may_keep else [level] if role in memory.keeps else options
            for role, options in zip(ROLES, above, strict=True)
        ]
        for weights, inputs, outputs in product(*keepers):
            suppliers = weights, inputs, outputs
            choices = (above[tensor] if at == level else [at] for tensor, at in enumerate(suppliers))
            onward.append([numbers[level - 1, (w, i, o)] for w, i, o in product(*choices)])
            numbers[level, suppliers] = len(numbers)
    levels, table = np.array([level for level, _ in numbers]), np.array([suppliers for _, suppliers in numbers])
    kept = table == levels[:, None]
    # Loops around no buffer can move up without changing a count. Across a fan-out that changes the children's
    # offsets, which matters only to windows. A dataflow may demand them here, or forbid them there.
    flows = [(m.dataflow.order, [m.dataflow.temporal.of(dim) for dim in dimensions.sizes]) for m in machine.levels]
    demanding = np.array([any(span.least > 1 for span in spans) for _, spans in flows])
    choosy = np.array([bool(order) or any(span != ANY for span in spans) for order, spans in flows])
    fanned = np.array([max(memory.fanout) > 1 for memory in machine.levels])
    ruled = demanding | np.roll(choosy, 1)
    return Routes(
        level=levels,
        suppliers=table,
        room_bytes=np.array([memory.room_bytes for memory in machine.levels], float)[levels],
        word_bytes=kept * np.array(machine.word_bytes, float),
        needs_loops=kept.any(axis=1) | (fanned[levels - 1] & dimensions.overlaps) | ruled[levels],
        first_onward=np.cumsum([0, *map(len, onward)]),
        onward=np.array([route for routes in onward for route in routes], np.int64),
    )


def build_fanouts(machine: Machine, lattice: Lattice, spreads: Sequence[Ints]) -> Fanouts:
    levels = [level for level, memory in enumerate(machine.levels) if memory.children > 1]
    shares = np.array([[role not in memory.unshared for role in ROLES] for memory in machine.levels])
    limits = np.full((len(levels), lattice.last + 1, REDUCTION + 1), -1.0)
    for table, level in zip(limits, levels, strict=True):
        spans = lattice.spans[spreads[level]]
        # A spread fits around exactly the divisors of the room that it leaves. Negating turns least into most.
        rooms = lattice.last - spreads[level]
        table[rooms, :TENSORS] = -np.where(shares[level], spans[:, :TENSORS], 1)
        table[rooms, CHILDREN] = -lattice.volume[spreads[level]]
        table[rooms, DIAGONAL] = -_best_diagonal_multicast(spans[:, SLIDE:]) if shares[level, INPUTS] else -1
        table[rooms, REDUCTION] = -spans[:, OUTPUTS]
        minimise_over_multiples(table, lattice.steps)
    return Fanouts(shares, np.array(levels, np.int64), np.negative(limits, out=limits))


def _best_diagonal_multicast(extents: Floats) -> Floats:
    """Spread a x b ways, a window's two dimensions land on at least a + b - 1 offsets."""
    a, b = extents[:, :WINDOWS], extents[:, WINDOWS:]
    return np.asarray(np.prod(a * b / (a + b - 1), axis=1))


def table_bytes(machine: Machine, dimensions: Dimensions) -> int:
    """Memory that all the tables of a search take."""
    routes, keepers = 1, dict.fromkeys(ROLES, 1)
    for memory in machine.levels[1:]:
        keepers = {r: n + 1 if r in memory.may_keep else 1 if r in memory.keeps else n for r, n in keepers.items()}
        routes += prod(keepers.values())
    accounts, fanouts = len(build_accounts(machine).level), sum(memory.children > 1 for memory in machine.levels)
    lattice_columns = 24  # with room for the temporary arrays that build them
    columns = lattice_columns + len(machine.levels) + fanouts * (REDUCTION + 1) + routes * (accounts + 1)
    return 8 * columns * dimensions.tiles
