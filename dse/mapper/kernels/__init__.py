"""The search for chips that run kernels in waves: every legal tile of every shape, scored as arrays."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import astuple
from typing import cast

import numpy as np

from dse.arrays import Floats
from dse.hardware.machine import Machine
from dse.mapper.cost import Cost, Objective, best_of, non_dominated
from dse.mapper.kernels.attention import score_attention
from dse.mapper.kernels.gemm import score_gemms
from dse.mapper.kernels.scores import Scores
from dse.mapper.kernels.shapes import as_gemm, has_direct_kernel
from dse.mapper.kernels.vector import direct_kernel, vector_kernel
from dse.mapper.mapping import KernelTile
from dse.mapper.on_chip import NOTHING, OnChip
from dse.workload.attention import Attention
from dse.workload.einsum import Einsum
from dse.workload.graph import Op
from dse.workload.vector import VectorOp

_SHAPES_AT_ONCE = 24  # keeps the arrays in the processor's cache

Tiled = Einsum | Attention


def search_kernels(
    ops: Sequence[Op], machine: Machine, objective: Objective, on_chip: OnChip = NOTHING
) -> dict[Op, Cost]:
    costs: dict[Op, Cost] = {}
    alike: dict[tuple[type, bool], list[Tiled]] = defaultdict(list)
    for op in ops:
        if isinstance(op, VectorOp):
            costs[op] = vector_kernel(op, machine, on_chip)
        else:
            alike[type(op), op.reads_cache if isinstance(op, Attention) else bool(as_gemm(op).taps)].append(op)
    for group in alike.values():
        for start in range(0, len(group), _SHAPES_AT_ONCE):
            some = group[start : start + _SHAPES_AT_ONCE]
            for op, cost in zip(some, _score(some, machine, on_chip=on_chip).best(objective), strict=True):
                direct = _direct_kernels(op, machine, on_chip)
                costs[op] = best_of([cost, *direct], objective) if direct else cost
    return costs


def kernel_front(op: Op, machine: Machine) -> list[Cost]:
    if isinstance(op, VectorOp):
        return [vector_kernel(op, machine)]
    return non_dominated([*_score([op], machine).each(), *_direct_kernels(op, machine)])


def price_tile(op: Tiled, machine: Machine, tile: KernelTile) -> Cost:
    """Any tile that fits, whether or not the search would try it."""
    (cost,) = _score([op], machine, np.array(astuple(tile), dtype=np.float64)[:, None]).each()
    return cost


def _score(alike: Sequence[Tiled], machine: Machine, tiles: Floats | None = None, on_chip: OnChip = NOTHING) -> Scores:
    if isinstance(alike[0], Attention):
        return score_attention(cast(Sequence[Attention], alike), machine, tiles, on_chip)
    return score_gemms(cast(Sequence[Einsum], alike), machine, tiles, on_chip)


def _direct_kernels(op: Tiled, machine: Machine, on_chip: OnChip = NOTHING) -> list[Cost]:
    return [direct_kernel(op, machine, on_chip)] if isinstance(op, Einsum) and has_direct_kernel(op) else []
