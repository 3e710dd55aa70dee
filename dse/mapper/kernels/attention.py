"""Flash attention (Dao et al., 2022). docs/kernels.md gives the equations.

A task takes a block of queries through the keys, a block at a time, and skips the blocks that a causal mask hides.
Cached keys may be split among several tasks. The backward kernel walks the same blocks with five products for two.
"""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dse.arrays import Floats
from dse.hardware.machine import Machine
from dse.mapper.kernels.scores import Scores, fits
from dse.mapper.kernels.timing import (
    ACCUMULATOR_BYTES,
    STORE_TRIPS,
    accumulator_bytes,
    delivery_s,
    feed,
    gemm_kernel,
    generation_of,
    missed_share,
    overlapped,
    port,
    sm_macs_per_s,
)
from dse.mapper.on_chip import NOTHING, OnChip
from dse.workload.attention import Attention
from dse.workload.vector import VECTOR_KINDS


class _Shapes(NamedTuple):
    """A column of each of these attributes of `Attention`."""

    batch: Floats
    heads: Floats
    kv_heads: Floats
    mean_width: Floats
    queries: Floats
    keys: Floats
    causal: Floats
    backward: Floats
    products: Floats
    scores: Floats
    reads: Floats
    writes: Floats


class _Tasks(NamedTuple):
    number: Floats
    waves: Floats
    queries: Floats  # in one task
    mean_blocks: Floats  # of keys, that a task walks
    steps: Floats  # the blocks that the busiest SM walks
    block_bytes: Floats  # loaded in each step
    own_bytes: Floats  # a task's queries and outputs


def stacked_heads(op: Attention, machine: Machine) -> int:
    """Heads whose queries share a block, and with it each read of their keys."""
    return op.heads // op.kv_heads if op.reads_cache or generation_of(machine).attention.packs_heads else 1


def score_attention(
    ops: Sequence[Attention], machine: Machine, tiles: Floats | None = None, on_chip: OnChip = NOTHING
) -> Scores:
    """The operations all read a cache, or none does. Without `tiles`, those that the generation lists."""
    kernel, gemm, hbm = generation_of(machine).attention, gemm_kernel(machine), machine.levels[0]
    phase, splits = (kernel.decode, kernel.splits) if ops[0].reads_cache else (kernel.prefill, (1,))
    if tiles is None:
        tiles = np.array(list(product(kernel.query_sides, kernel.key_sides, splits)), dtype=np.float64).T
    table = np.array([[getattr(op, name) for name in _Shapes._fields] for op in ops], dtype=np.float64)
    shapes = _Shapes._make(table.T[:, :, None])
    tasks = _tasks(shapes, np.array([[stacked_heads(op, machine)] for op in ops], dtype=np.float64), tiles, machine)

    limit, feed_bytes_per_s = feed(machine, kernel.balanced_side)
    step_macs = shapes.products * tiles[0] * tiles[1] * shapes.mean_width
    compute_s = tasks.steps * step_macs / sm_macs_per_s(machine, kernel.compute_share)
    load_s = tasks.steps * np.maximum(tasks.block_bytes, gemm.least_rows * gemm.stage_depth) / feed_bytes_per_s
    ends_s = tasks.waves * STORE_TRIPS * tasks.own_bytes / port(machine, 1).bytes_per_s
    prologues_s = tasks.waves * phase.task_time

    word = machine.bytes_of("inputs")
    missed = missed_share(word * (shapes.reads + shapes.writes), machine)
    hbm_s = delivery_s(word * (shapes.reads + shapes.writes), missed, kernel.memory_efficiency, machine)
    off_chip = (1 - on_chip.inputs) * shapes.reads, (1 - on_chip.outputs) * shapes.writes
    if any(on_chip):
        words = shapes.reads + shapes.writes
        cold = missed * sum(off_chip) / words
        hbm_s = np.minimum(hbm_s, delivery_s(word * words, cold, kernel.memory_efficiency, machine))
    new_words = 2 * shapes.batch * shapes.kv_heads * shapes.queries * shapes.mean_width
    copied_bytes = word * new_words * machine.calls.kv_cache * (1 - shapes.backward)
    copy_s = 2 * copied_bytes / (kernel.memory_efficiency * hbm.bytes_per_s)

    fixed_s = machine.launch_s + phase.start_time + kernel.split_time * (tiles[2] > 1)
    time_s = fixed_s + copy_s + overlapped(overlapped(compute_s, load_s) + ends_s + prologues_s, hbm_s)
    busy_s = {"compute": compute_s, hbm.name: hbm_s + copy_s, limit: load_s + ends_s, "overhead": fixed_s + prologues_s}
    softmax_j = VECTOR_KINDS["softmax"].ops_per_element * machine.vector_op_j
    compute_j = shapes.scores * (shapes.products * shapes.mean_width * machine.mac_j + softmax_j)
    fetched, stored = (missed * word * words + copied_bytes for words in off_chip)
    moved = _traffic(shapes, tasks, tiles[2], fetched, stored, machine)
    return Scores.of(machine, tiles, np.where(_fit(shapes, tiles, machine), time_s, np.inf), busy_s, compute_j, moved)


def _fit(shapes: _Shapes, tiles: Floats, machine: Machine) -> NDArray[np.bool_]:
    (tile_q, tile_k, _), (_, _, smem, registers) = tiles, machine.levels
    is_staged = fits(2 * machine.bytes_of("inputs") * tile_k * shapes.mean_width, smem, "keys and values")
    held_bytes = np.where(is_staged, ACCUMULATOR_BYTES * tile_q * (shapes.mean_width + tile_k), np.inf)
    return fits(held_bytes, registers, "scores and outputs")


def _tasks(shapes: _Shapes, stacked: Floats, tiles: Floats, machine: Machine) -> _Tasks:
    tile_q, tile_k, splits = tiles
    query_blocks = np.ceil(shapes.queries * stacked / tile_q)
    number = shapes.batch * shapes.heads / stacked * query_blocks * splits
    waves, longest = np.ceil(number / machine.units), np.ceil(shapes.keys / (splits * tile_k))
    # Under a mask the mean task stops halfway through the queries' own keys, and finishes the block that it is in.
    tokens = tile_q / stacked
    seen = shapes.keys - shapes.queries + (query_blocks + 1) * tokens / 2 + np.maximum(0, tile_k - tokens) / 2
    mean_blocks = np.where(shapes.causal, np.clip(seen / (splits * tile_k), 1, longest), longest)
    queries = np.minimum(tile_q, shapes.queries * stacked)
    row_bytes = shapes.products * machine.bytes_of("inputs") * shapes.mean_width  # a row for each product
    return _Tasks(
        number=number,
        waves=waves,
        queries=queries,
        mean_blocks=mean_blocks,
        steps=np.maximum(waves * mean_blocks, longest),
        block_bytes=np.minimum(tile_k, shapes.keys) * row_bytes,
        own_bytes=queries * row_bytes,
    )


def _traffic(
    shapes: _Shapes, tasks: _Tasks, splits: Floats, fetched: Floats, stored: Floats, machine: Machine
) -> tuple[tuple[Floats, Floats], ...]:
    """Bytes read from and written to each level, given HBM's."""
    macs = shapes.products * shapes.scores * shapes.mean_width
    loaded = tasks.number * (tasks.mean_blocks * tasks.block_bytes + tasks.own_bytes)
    passing = stored + ACCUMULATOR_BYTES * shapes.writes * splits * (splits > 1)
    reuse = np.minimum(tasks.queries, gemm_kernel(machine).instruction_side)
    accumulated = accumulator_bytes(macs, machine)
    return (
        (fetched, stored),
        (loaded + passing, fetched + passing),
        (macs * machine.bytes_of("inputs") / reuse, loaded),
        (accumulated, accumulated),
    )
