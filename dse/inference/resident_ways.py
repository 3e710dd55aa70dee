"""The ways to run one layer while some of its tensors stay on chip: the mapper's costs, and the room each needs."""

from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from math import inf
from typing import NamedTuple

from dse.hardware.machine import Machine
from dse.inference.lifetimes import WHOLE_WORDS, PlacedLayer, Tensor, Widths
from dse.inference.narrowing import machine_at
from dse.inference.resident_nests import Way, nest_ways
from dse.mapper import Cost, Method, Objective, map_ops
from dse.mapper.budget import Budget
from dse.mapper.compulsory import compulsory_bytes
from dse.mapper.kernels import search_kernels
from dse.mapper.kernels.shapes import as_gemm
from dse.mapper.mapping import LoopNest
from dse.mapper.on_chip import NOTHING, OnChip, homes_of
from dse.mapper.placed_loops import cut_at, distinct_offsets, place_loops
from dse.mapper.streaming import stream_vector
from dse.spec.errors import NoneFoundError
from dse.workload.attention import Attention
from dse.workload.einsum import Einsum
from dse.workload.graph import Op
from dse.workload.vector import VectorOp

_BUSY_ENOUGH = 0.5  # a DRAM that is busy for this share of a layer's time may have shaped its nest


class Case(NamedTuple):
    """An operation, and what it finds and leaves on chip."""

    op: Op
    on_chip: OnChip = NOTHING
    has_parameters: bool = False
    epilogue_words: int = 0
    epilogue_on_chip: float = 0
    widths: Widths = WHOLE_WORDS

    @property
    def pinned(self) -> "Case":
        """With its parameters on chip."""
        return Case(self.op, OnChip(1, *self.on_chip[1:]), *self[2:])


def case_of(layer: PlacedLayer, held: Container[str], tensors: Mapping[str, Tensor]) -> Case:
    """While these activations are on chip, and its parameters are not."""

    def words_and_share(names: Sequence[str]) -> tuple[int, float]:
        words = found = 0
        for name in names:
            words += tensors[name].words
            found += tensors[name].words * (name in held)
        return words, found / (words or 1)

    op, operands, leaves = layer.op, layer.operands, float(layer.name in held)
    if isinstance(op, Einsum):
        inputs, weights = (float(len(operands) > index and operands[index] in held) for index in range(2))
        on_chip = OnChip(weights, inputs, leaves)
        return Case(op, on_chip, layer.has_parameters, *words_and_share(layer.epilogue), layer.widths)
    words, share = words_and_share(operands)
    if isinstance(op, Attention) and op.reads_cache:  # past keys and values are no layer's output
        share *= min(1, words / op.reads)
    return Case(op, OnChip(0, share, leaves))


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
    """With nothing on chip, the first way is that of the layer `alone`. Other cases may have no way."""
    cases = list(cases)
    kernels = _kernels(cases, machine, objective) if machine.generation else {}
    ways = {}
    for case in cases:
        op, on_chip = case.op, case.on_chip
        if machine.generation:
            found = [Way(kernels.get((op, on_chip, case.widths)) or alone[op], (_passing_bytes(case, machine),) * 2)]
        elif isinstance(op, Einsum):
            tried = nests[op] if any(on_chip) else nests[op][:1]
            found = [
                Way(_with_verdict(way.cost, alone[op]), way.tile_bytes)
                for nest in tried
                for way in nest_ways(op, nest, on_chip, case.has_parameters, machine)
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


_Kernels = dict[tuple[Op, OnChip, Widths], Cost]


def _kernels(cases: Sequence[Case], machine: Machine, objective: Objective) -> _Kernels:
    """Those that differ from their operation's alone."""
    known, new = _known_kernels(machine, objective), defaultdict(list)
    for op, on_chip, widths in dict.fromkeys((case.op, case.on_chip, case.widths) for case in cases):
        if (any(on_chip) or widths != WHOLE_WORDS) and (op, on_chip, widths) not in known:
            new[on_chip, widths].append(op)
    for (on_chip, widths), ops in new.items():
        costs = search_kernels(ops, machine_at(machine, widths), objective, on_chip)
        known.update({(op, on_chip, widths): cost for op, cost in costs.items()})
    return known


@lru_cache(maxsize=8)
def _known_kernels(machine: Machine, objective: Objective) -> _Kernels:
    return {}


def _passing_bytes(case: Case, machine: Machine) -> float:
    """In a cache, whatever passes through takes room; at most, all there is."""
    op, on_chip = case.op, case.on_chip
    if isinstance(op, Einsum):
        gemm = as_gemm(op)
        counts = gemm.weights, gemm.inputs, gemm.outputs * case.widths.outputs
        sized = zip(on_chip, counts, machine.word_bytes, strict=True)
        passing = sum((1 - share) * words * word for share, words, word in sized)
    else:
        words = (1 - on_chip.inputs) * op.reads + (1 - on_chip.outputs) * op.writes
        passing = compulsory_bytes(op, machine) * words / (op.reads + op.writes)
    passing += (1 - case.epilogue_on_chip) * case.epilogue_words * machine.vector_word_bytes
    return min(passing, machine.levels[1].capacity_bytes)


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
