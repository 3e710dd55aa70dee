"""The ways to run one layer while some of its tensors stay on chip: the mapper's costs, and the room each needs."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from math import inf
from typing import NamedTuple

from dse.hardware.machine import Machine
from dse.mapper import Cost, Method, Objective, map_ops
from dse.mapper.budget import Budget
from dse.mapper.compulsory import compulsory_bytes
from dse.mapper.counts import count_accesses
from dse.mapper.evaluate import price_nest
from dse.mapper.kernels import search_kernels
from dse.mapper.legality import is_legal
from dse.mapper.mapping import Loop, LoopNest
from dse.mapper.on_chip import NOTHING, OnChip, homes_of
from dse.mapper.placed_loops import cut_at, distinct_offsets, place_loops
from dse.mapper.streaming import stream_vector
from dse.spec.errors import NoneFoundError
from dse.workload.einsum import ROLES, Einsum, Role
from dse.workload.graph import Op
from dse.workload.vector import VectorOp

_BUSY_ENOUGH = 0.5  # a DRAM that is busy for this share of a layer's time may have shaped its nest
_SHRINKING = 0.6  # a nest is priced if its tiles take at most this share of the last one's room


class Case(NamedTuple):
    """An operation, and what it finds and leaves on chip."""

    op: Op
    on_chip: OnChip = NOTHING
    has_parameters: bool = False
    epilogue_words: int = 0
    epilogue_on_chip: float = 0


class Way(NamedTuple):
    cost: Cost
    tile_bytes: tuple[float, float]  # in one instance of each of the `Homes`, beside the tensors that stay


Nests = Mapping[Op, tuple[LoopNest, ...]]


def nests_of(
    alone: Mapping[Op, Cost],
    hopeful: Iterable[Op],
    machine: Machine,
    objective: Objective,
    method: Method,
    padding: bool,
    budget: Budget | None,
) -> Nests:
    """Each product's best nest and, for the `hopeful` that wait for DRAM, the best if they did not.

    A nest that waits has no reason to use all the MACs, so pricing it again would not show what it can gain.
    """
    nests: dict[Op, tuple[LoopNest, ...]] = {
        op: (cost.mapping,) for op, cost in alone.items() if isinstance(cost.mapping, LoopNest)
    }
    outer, *inner = machine.levels
    unhurried = replace(outer, bytes_per_s=inf, read_bytes_per_s=inf, write_bytes_per_s=inf)
    freed = replace(machine, levels=(unhurried, *inner))
    waiting = [op for op in hopeful if op in nests and _waits(alone[op], machine)]
    for index, op in enumerate(waiting):
        if budget and budget.is_spent:
            break
        with suppress(NoneFoundError):
            (cost,) = map_ops([op], freed, objective, method, padding, budget and budget.share(len(waiting) - index))
            if isinstance(cost.mapping, LoopNest) and cost.mapping not in nests[op]:
                nests[op] += (cost.mapping,)
    return nests


def _waits(cost: Cost, machine: Machine) -> bool:
    return cost.busy_s[machine.levels[0].name] >= _BUSY_ENOUGH * (cost.time_s - machine.start_s)


def weight_bytes(op: Einsum, nests: Sequence[LoopNest], machine: Machine) -> float:
    """What one instance of their home holds of weights that stay: every word that it ever sees."""
    words = [] if nests else [op.words("weights")]
    for nest in nests:
        cut = cut_at(place_loops(nest), homes_of(machine).weights)
        words.append(distinct_offsets(op.weights, cut.inside + cut.moving))
    return max(words) * machine.bytes_of("weights")


def ways_of(
    cases: Iterable[Case], alone: Mapping[Op, Cost], nests: Nests, machine: Machine, objective: Objective
) -> dict[Case, list[Way]]:
    """With nothing on chip, the first way is the layer's mapping `alone`. Other cases may have no way."""
    cases = list(cases)
    kernels = _kernels(cases, machine, objective) if machine.generation else {}
    ways = {}
    for case in cases:
        op, on_chip = case.op, case.on_chip
        if machine.generation:
            found = [Way(kernels[op, on_chip] if any(on_chip) else alone[op], (_passing_bytes(case, machine),) * 2)]
        elif isinstance(op, Einsum):
            tried = nests[op] if any(on_chip) else nests[op][:1]
            found = [
                Way(_with_verdict(way.cost, alone[op]), way.tile_bytes)
                for nest in tried
                for way in _nest_ways(op, nest, on_chip, case.has_parameters, machine)
            ]
        elif isinstance(op, VectorOp):
            found = [Way(stream_vector(op, machine, on_chip), (0, 0))]
        else:  # attention runs as three operations, whose tiles may fill the buffers
            filled = tuple(machine.levels[home].capacity_bytes for home in homes_of(machine))
            found = [] if any(on_chip) else [Way(alone[op], (filled[0], filled[1]))]
        ways[case] = _with_epilogue(found, case, machine) if case.epilogue_words else found
    return ways


def _with_verdict(cost: Cost, alone: Cost) -> Cost:
    """What was proven is the search of the layer alone."""
    return replace(cost, optimal=alone.optimal, gap=alone.gap, searched=alone.searched, why_unproven=alone.why_unproven)


def _kernels(cases: Sequence[Case], machine: Machine, objective: Objective) -> dict[tuple[Op, OnChip], Cost]:
    known, new = _known_kernels(machine, objective), defaultdict(list)
    for op, on_chip in dict.fromkeys((case.op, case.on_chip) for case in cases):
        if any(on_chip) and (op, on_chip) not in known:
            new[on_chip].append(op)
    for on_chip, ops in new.items():
        known.update({(op, on_chip): cost for op, cost in search_kernels(ops, machine, objective, on_chip).items()})
    return known


@lru_cache(maxsize=8)
def _known_kernels(machine: Machine, objective: Objective) -> dict[tuple[Op, OnChip], Cost]:
    return {}


def _passing_bytes(case: Case, machine: Machine) -> float:
    """In a cache, whatever passes through takes room; at most, all there is."""
    op, on_chip = case.op, case.on_chip
    if isinstance(op, Einsum):
        passing = sum(
            (1 - share) * op.words(role) * machine.bytes_of(role) for role, share in zip(ROLES, on_chip, strict=True)
        )
    else:
        words = (1 - on_chip.inputs) * op.reads + (1 - on_chip.outputs) * op.writes
        passing = compulsory_bytes(op, machine) * words / (op.reads + op.writes)
    passing += (1 - case.epilogue_on_chip) * case.epilogue_words * machine.vector_word_bytes
    return min(passing, machine.levels[1].capacity_bytes)


@lru_cache(maxsize=1 << 13)
def _nest_ways(op: Einsum, nest: LoopNest, on_chip: OnChip, has_parameters: bool, machine: Machine) -> list[Way]:
    """The nest, and the same loops with ever smaller tiles, which leave more room."""
    homes, padded = homes_of(machine), op.resized(**nest.extents())
    staying = {role: homes.of(role, has_parameters) for role, share in zip(ROLES, on_chip, strict=True) if share}
    home = machine.levels[homes.activations]
    if "weights" in staying and not has_parameters and "weights" not in home.keeps + home.may_keep:
        return []
    # A level that keeps no outputs takes them only once they are finished, as the next layer's inputs.
    finished_only = "outputs" in staying and "outputs" not in home.keeps + home.may_keep

    # An activation is counted at its stored size. While this layer works on it, it has its padding and wide sums.
    swollen_bytes = sum(
        max(
            0,
            padded.tile_words(role, padded.sizes) * machine.bytes_of(role) - op.words(role) * machine.vector_word_bytes,
        )
        for role in staying
        if not (role == "weights" and has_parameters) and not (role == "outputs" and finished_only)
    )
    ways: list[Way] = []
    shrunk, last_bytes = _shrunk(op, nest, machine), inf
    for each, tiles in shrunk:
        passing = [
            sum(size for role, size in held.items() if staying.get(role, 0) < level)
            for level, held in zip(homes, tiles, strict=True)
        ]
        if passing[0] >= last_bytes * (1 if each is shrunk[-1][0] else _SHRINKING):
            continue
        if finished_only and count_accesses(padded, machine, each)[0]["outputs"].reads:
            continue
        last_bytes = passing[0]
        cost = replace(price_nest(op, machine, _starting_at(each, staying)), mapping=each)
        for_activations, for_weights = (
            size + swollen_bytes * (level == homes.activations) for level, size in zip(homes, passing, strict=True)
        )
        ways.append(Way(cost, (for_activations, for_weights)))
    return ways


def _starting_at(nest: LoopNest, staying: Mapping[Role, int]) -> LoopNest:
    """A tensor that stays is kept by its home and by no level outside it, so the counting rules give it no fills."""
    levels = list(nest.levels)
    for role, home in staying.items():
        for index, level in enumerate(levels[: home + 1]):
            others = tuple(kept for kept in level.keeps if kept != role)
            levels[index] = replace(level, keeps=(*others, role) if index == home else others)
    return LoopNest(tuple(levels))


@lru_cache(maxsize=1 << 10)
def _shrunk(op: Einsum, nest: LoopNest, machine: Machine) -> list[tuple[LoopNest, list[dict[Role, float]]]]:
    """Legal nests, each with the bytes of its tiles in each home."""
    homes = homes_of(machine)

    def tiles(each: LoopNest, home: int) -> dict[Role, float]:
        extents, copies = each.extents(home), machine.levels[home].buffering
        kept = each.levels[home].keeps if home else ()
        return {role: op.tile_words(role, extents) * machine.bytes_of(role) * copies for role in kept}

    smaller = _hoisted(nest, homes.activations) if homes.activations else ()
    legal = [nest, *(each for each in smaller if not machine.has_dataflow or is_legal(op, machine, each))]
    return [(each, [tiles(each, home) for home in homes]) for each in legal]


def _hoisted(nest: LoopNest, home: int) -> Iterator[LoopNest]:
    """Hands a level's temporal loops to the level outside it, outermost first and a prime factor at a time."""
    outer, inner = nest.levels[home - 1 : home + 1]
    for position, (dim, bound) in enumerate(inner.temporal):
        left = bound
        while left > 1:
            left //= next(factor for factor in range(2, left + 1) if left % factor == 0)
            above = (*outer.temporal, *inner.temporal[:position], Loop(dim, bound // left))
            below = (Loop(dim, left),) * (left > 1) + inner.temporal[position + 1 :]
            changed = replace(outer, temporal=above), replace(inner, temporal=below)
            yield LoopNest((*nest.levels[: home - 1], *changed, *nest.levels[home + 1 :]))


def _with_epilogue(ways: Sequence[Way], case: Case, machine: Machine) -> list[Way]:
    """An epilogue's operands stream in beside the product, which takes longer only if its busiest part does."""
    op, on_chip = VectorOp("add", 0, case.epilogue_words, 0), OnChip(inputs=case.epilogue_on_chip)
    stream = stream_vector(op, machine, on_chip)

    def added(own: dict[str, float], extra: dict[str, float]) -> dict[str, float]:
        return {part: value + (extra.get(part, 0) if part != "overhead" else 0) for part, value in own.items()}

    def longest_s(busy_s: dict[str, float]) -> float:
        return max(seconds for part, seconds in busy_s.items() if part != "overhead")

    def joined(cost: Cost) -> Cost:
        busy_s = added(cost.busy_s, stream.busy_s)
        time_s = cost.time_s + longest_s(busy_s) - longest_s(cost.busy_s)
        energies_j = added(cost.energies_j, stream.energies_j) | {"static": machine.static_w * time_s}
        traffic_bytes = added(cost.traffic_bytes, stream.traffic_bytes)
        return replace(cost, time_s=time_s, busy_s=busy_s, energies_j=energies_j, traffic_bytes=traffic_bytes)

    return [Way(joined(way.cost), way.tile_bytes) for way in ways]
