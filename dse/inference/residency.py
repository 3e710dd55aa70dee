"""Which activations and weights stay on chip between layers, and what each layer then costs.

docs/inference.md states the rule. For given loop nests more room only adds choices, and the best is found exactly.
"""

from collections.abc import Mapping, Sequence
from itertools import product
from math import ceil, inf, log2, prod
from typing import NamedTuple

import numpy as np

from dse.arrays import Floats, Mask
from dse.hardware.machine import Machine
from dse.inference.lifetimes import PlacedLayer, Tensor, live_tensors, tensors_of
from dse.inference.resident_nests import Way
from dse.inference.resident_path import Stage, best_path
from dse.inference.resident_ways import Case, case_of, nests_of, ways_of, weight_bytes
from dse.mapper import Cost, Method, Objective
from dse.mapper.budget import Budget
from dse.mapper.on_chip import homes_of
from dse.workload.einsum import ROLES, Einsum, Role
from dse.workload.graph import Op

__all__ = ["PlacedLayer", "Residency", "ResidentLayer", "resident_costs"]

MOST_SKIPS = 4  # live tensors that are decided one by one; further ones that outlast the next layer follow the last
BUDGETS_PER_OCTAVE = 8


class ResidentLayer(NamedTuple):
    cost: Cost  # `optimal` and `gap` are those of the layer's search alone
    on_chip: tuple[Role, ...]  # its tensors that never meet the outermost level


class Residency(NamedTuple):
    layers: tuple[ResidentLayer, ...]
    resident_weight_bytes: float  # the parameters that stay from one inference to the next


class _Row(NamedTuple):
    """One choice of the activations that are on chip during a layer."""

    before: int
    held_bytes: float
    cases: tuple[Case | None, Case | None]  # without and with its parameters on chip; None where that cannot fit


def resident_costs(
    layers: Sequence[PlacedLayer],
    machine: Machine,
    objective: Objective,
    alone: Mapping[Op, Cost],
    method: Method = "lattice",
    padding: bool = True,
    budget: Budget | None = None,
    keep: bool = True,
) -> Residency:
    """Each layer's cost in the steady state. Without `keep`, every layer runs from the outermost level and back.

    `alone` has each operation's best mapping.
    """
    if not layers:
        return Residency((), 0)
    tensors = tensors_of(layers)
    live, homes, word = live_tensors(tensors, len(layers)), homes_of(machine), machine.vector_word_bytes
    room, weight_room = (machine.levels[home].capacity_bytes if home and keep else 0 for home in homes)

    weighted: dict[Op, Einsum] = {
        layer.op: layer.op for layer in layers if layer.has_parameters and isinstance(layer.op, Einsum)
    }
    whole_bytes = {op: einsum.words("weights") * machine.bytes_of("weights") for op, einsum in weighted.items()}
    all_weight_room = weight_room * prod(level.children for level in machine.levels[: homes.weights])
    hopeful = dict.fromkeys(
        layer.op
        for layer in layers
        if any(tensors[name].can_stay and tensors[name].words * word <= room for name in (layer.name, *layer.reads))
        or (layer.has_parameters and whole_bytes.get(layer.op, inf) <= all_weight_room)
    )
    nests = {} if machine.generation else nests_of(alone, hopeful, machine, objective, method, padding, budget)
    footprints = {op: weight_bytes(einsum, nests.get(op, ()), machine) for op, einsum in weighted.items()}
    sizes = np.array([footprints.get(layer.op, 0) * layer.has_parameters for layer in layers], dtype=np.float64)
    pinned = weight_sets(layers, sizes)
    pinned = pinned[:, sizes @ pinned <= weight_room]

    choices = _choices(layers, tensors, live, np.count_nonzero(pinned, axis=1) > 0, word, room)
    cases = dict.fromkeys(case for rows, _ in choices for row in rows for case in row.cases if case)
    ways = ways_of(cases, alone, nests, machine, objective)
    table = _Table(ways if keep else {case: own[:1] for case, own in ways.items()})
    pinned_bytes = sizes @ pinned
    stages = [
        table.stage(rows, states, own, pinned_bytes, machine)
        for (rows, states), own in zip(choices, pinned, strict=True)
    ]
    path = best_path(stages, table.times_s, table.energies_j, objective)

    placed, parameter_bytes = [], 0.0
    for (rows, _), row, way, stays in zip(choices, path.rows, path.ways, pinned[:, path.column].tolist(), strict=True):
        case = rows[row].cases[stays]
        assert case
        on_chip = tuple(role for role, share in zip(ROLES, case.on_chip, strict=True) if share == 1)
        placed.append(ResidentLayer(table.ways[way].cost, on_chip))
        parameter_bytes += whole_bytes[case.op] if stays else 0
    return Residency(tuple(placed), parameter_bytes)


def weight_sets(layers: Sequence[PlacedLayer], sizes: Floats) -> Mask:
    """Layers x sets of weights that could stay, the empty one first. They do not depend on the room.

    Each set fills one of a ladder of budgets, first with the weights that do the least work for their size: those
    are the layers that wait for them.
    """
    order = sorted(
        np.flatnonzero(sizes).tolist(), key=lambda index: (layers[index].op.macs / sizes[index], -sizes[index])
    )
    if not order:
        return np.zeros((len(layers), 1), dtype=np.bool_)
    steps = ceil(BUDGETS_PER_OCTAVE * log2(sizes.sum() / sizes[order].min()))
    left = np.append(0, sizes.sum() * 2 ** (np.arange(-steps, 1) / BUDGETS_PER_OCTAVE))
    sets = np.zeros((len(layers), len(left)), dtype=np.bool_)
    for index in order:
        sets[index] = left >= sizes[index]
        left -= sets[index] * sizes[index]
    return sets[:, np.append(True, (sets[:, 1:] != sets[:, :-1]).any(axis=0))]


def _choices(
    layers: Sequence[PlacedLayer],
    tensors: Mapping[str, Tensor],
    live: Sequence[Sequence[str]],
    may_pin: Mask,
    word_bytes: float,
    room_bytes: float,
) -> list[tuple[list[_Row], int]]:
    """For each layer, the rows of its `Stage` and the number of states that they leave."""
    leader: dict[str, str] = {}  # the tensor whose place each one shares: as a rule, itself
    choices, entering = [], list[str]()
    for index, (layer, names) in enumerate(zip(layers, live, strict=True)):
        own = tensors[layer.name]
        lasting = list(dict.fromkeys(leader[name] for name in names if name in leader and tensors[name].last > index))
        if own.can_stay:
            follows = len(lasting) >= MOST_SKIPS and own.last > index + 1
            leader[layer.name] = lasting[-1] if follows else layer.name
            lasting += [] if follows else [layer.name]
        deciding, rows = lasting + [name for name in entering if name not in lasting], []
        for stay in product((0, 1), repeat=len(deciding)):
            stays = dict(zip(deciding, stay, strict=True))
            before = sum(stays[name] << bit for bit, name in enumerate(reversed(entering)))
            held = tuple(name for name in names if name in leader and stays[leader[name]])
            held_bytes = word_bytes * sum(tensors[name].words for name in held)
            case = case_of(layer, held, tensors) if held_bytes <= room_bytes else None
            rows.append(_Row(before, held_bytes, (case, case.pinned if case and may_pin[index] else None)))
        choices.append((rows, 2 ** len(lasting)))
        entering = lasting
    return choices


class _Table:
    """Every way of every case, numbered."""

    def __init__(self, ways: Mapping[Case, Sequence[Way]]) -> None:
        self.ways: list[Way] = []
        self._numbers: dict[Case | None, list[int]] = {None: []}
        for case, own in ways.items():
            self._numbers[case] = list(range(len(self.ways), len(self.ways) + len(own)))
            self.ways += own
        self.times_s = np.array([way.cost.time_s for way in self.ways])
        self.energies_j = np.array([way.cost.energy_j for way in self.ways])
        self._tile_bytes = np.array([way.tile_bytes for way in self.ways]).T

    def stage(self, rows: Sequence[_Row], states: int, pinned: Mask, pinned_bytes: Floats, machine: Machine) -> Stage:
        """The ways whose tiles fit beside each row's activations and each column's weights."""
        numbers = [self._numbers[case] for row in rows for case in row.cases]
        most, homes = max(map(len, numbers)), homes_of(machine)
        by_pinning = np.array([own + [-1] * (most - len(own)) for own in numbers]).reshape(len(rows), 2, most)
        ways, held_bytes = by_pinning[:, pinned.astype(np.intp)], np.array([[row.held_bytes] for row in rows])
        fits = np.ones_like(ways, dtype=np.bool_)
        for home in set(homes) - {0}:
            taken = held_bytes * (home == homes.activations) + pinned_bytes * (home == homes.weights)
            fits &= self._tile_bytes[homes.index(home)][ways] + taken[:, :, None] <= machine.levels[home].capacity_bytes
        fits[0, 0, 0] = True  # the mapping alone, which no rounding may rule out
        return Stage(np.array([row.before for row in rows]), states, np.where(fits, ways, -1))
