"""Tiled GEMMs and convolutions. docs/kernels.md gives the equations.

One SM computes one tile of outputs over one part of the reduction. Tiles need not divide the problem, and a partial
tile takes a whole tile's compute time.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dse.arrays import Floats
from dse.hardware.generation import GemmKernel
from dse.hardware.machine import Machine
from dse.mapper.kernels.scores import Scores, fits
from dse.mapper.kernels.shapes import as_gemm
from dse.mapper.kernels.timing import (
    ACCUMULATOR_BYTES,
    STORE_TRIPS,
    accumulator_bytes,
    delivery_s,
    feed,
    gemm_kernel,
    generation_of,
    has_8bit_inputs,
    missed_share,
    overlapped,
    sm_macs_per_s,
)
from dse.mapper.on_chip import NOTHING, OnChip
from dse.workload.einsum import Einsum


class _Shapes(NamedTuple):
    """A column of each field of `Gemm`, with the tensors in bytes."""

    batch: Floats
    m: Floats
    n: Floats
    k: Floats  # with each tap's channels padded
    macs: Floats
    weight_bytes: Floats
    input_bytes: Floats
    output_bytes: Floats


class _Tiling(NamedTuple):
    tiles: Floats
    rows: Floats  # of tiles
    columns: Floats
    used_m: Floats  # of a tile's sides
    used_n: Floats
    slices: Floats  # that one tile walks
    waves: Floats
    is_split: NDArray[np.bool_]
    partial_bytes: Floats  # the sums of a split reduction


class _Variant(NamedTuple):
    """What sets an implicit GEMM apart from a plain one."""

    launch_s: float
    tail_saving: float
    compute_share: float = 1
    load_share: float = 1


def score_gemms(
    ops: Sequence[Einsum], machine: Machine, tiles: Floats | None = None, on_chip: OnChip = NOTHING
) -> Scores:
    """The operations are all convolutions, or none is. Without `tiles`, those of the generation that fit."""
    waves, kernel = generation_of(machine).waves, gemm_kernel(machine)
    is_convolution = bool(as_gemm(ops[0]).taps)
    shapes, variant = _shapes(ops, machine), _variant(machine, is_convolution)
    tiles = _legal_tiles(machine, is_convolution) if tiles is None else _fitting(tiles, machine)
    tiling = _tiling(shapes, tiles, variant, machine)

    limit, feed_bytes_per_s = feed(machine, kernel.balanced_side / (variant.load_share * machine.calls.load_efficiency))
    compute_s, load_s, store_s = _sm_times_s(tiling, variant, feed_bytes_per_s, machine)
    if machine.on_vector_cores:  # several tiles share an SM, so one computes while another stores
        sm_s = overlapped(compute_s, load_s + store_s)
    else:
        sm_s = overlapped(compute_s, load_s) + store_s
    scaling_s = generation_of(machine).gemm_8bit.scaling_time if has_8bit_inputs(machine) else 0
    prologues_s = tiling.waves * (kernel.tile_time + scaling_s)

    missed = missed_share(shapes.weight_bytes + shapes.input_bytes + shapes.output_bytes, machine)
    read_bytes = _operand_reads(shapes, tiling, machine)
    steady_s = delivery_s(read_bytes + shapes.output_bytes, missed, waves.memory_efficiency, machine)
    stored_bytes = shapes.output_bytes
    if any(on_chip):  # an operand that stays in L2 fits it, so each is read once
        moved_bytes = read_bytes + stored_bytes
        read_bytes = read_bytes - on_chip.weights * shapes.weight_bytes - on_chip.inputs * shapes.input_bytes
        stored_bytes = (1 - on_chip.outputs) * stored_bytes
        cold = missed * (read_bytes + stored_bytes) / moved_bytes
        steady_s = np.minimum(steady_s, delivery_s(moved_bytes, cold, waves.memory_efficiency, machine))
    hbm_s = np.sqrt(steady_s * (steady_s + 2 * waves.ramp_time))

    *quantised_bytes, quantise_s = _quantising(shapes.input_bytes, machine)
    fixed_s = variant.launch_s + waves.start_time + quantise_s + waves.split_time * tiling.is_split
    summing_s = tiling.partial_bytes / (machine.units * feed_bytes_per_s)
    time_s = fixed_s + overlapped(sm_s + prologues_s, hbm_s) + summing_s

    hbm = machine.levels[0].name
    busy_s = {"compute": compute_s, hbm: hbm_s, limit: load_s + store_s, "overhead": fixed_s + prologues_s}
    moved = _traffic(shapes, tiling, missed * read_bytes, missed * stored_bytes, quantised_bytes, on_chip, machine)
    return Scores.of(machine, tiles, time_s, busy_s, shapes.macs * machine.mac_j, moved)


def _shapes(ops: Sequence[Einsum], machine: Machine) -> _Shapes:
    batch, m, n, k, *words, taps = np.array([as_gemm(op) for op in ops], dtype=np.float64).T[:, :, None]
    macs = batch * m * n * k
    if taps[0, 0]:
        step = taps * max(1, gemm_kernel(machine).convolution.channel_step / machine.bytes_of("inputs"))
        k = step * np.ceil(k / step)
    return _Shapes(batch, m, n, k, macs, *(count * size for count, size in zip(words, machine.word_bytes, strict=True)))


def _variant(machine: Machine, is_convolution: bool) -> _Variant:
    kernel = gemm_kernel(machine)
    if not is_convolution:
        return _Variant(machine.launch_s, kernel.tail_saving)
    launch_s = machine.launch_s + machine.calls.convolution_launch
    return _Variant(launch_s, 0, kernel.convolution.compute_share, kernel.convolution.load_share)


def _tiling(shapes: _Shapes, tiles: Floats, variant: _Variant, machine: Machine) -> _Tiling:
    tile_m, tile_n, splits = tiles
    rows, columns = np.ceil(shapes.m / tile_m), np.ceil(shapes.n / tile_n)
    filled = shapes.batch * rows * columns * (splits / machine.units)
    return _Tiling(
        tiles=tiles,
        rows=rows,
        columns=columns,
        used_m=np.minimum(tile_m, shapes.m),
        used_n=np.minimum(tile_n, shapes.n),
        slices=np.ceil(shapes.k / (splits * _slice_words(machine))),
        waves=(1 - variant.tail_saving) * np.ceil(filled) + variant.tail_saving * np.maximum(filled, 1),
        is_split=splits > 1,
        partial_bytes=shapes.batch * shapes.m * shapes.n * (ACCUMULATOR_BYTES * splits * (splits > 1)),
    )


def _slice_words(machine: Machine) -> float:
    return gemm_kernel(machine).stage_depth / machine.bytes_of("inputs")


def _sm_times_s(
    tiling: _Tiling, variant: _Variant, feed_bytes_per_s: float, machine: Machine
) -> tuple[Floats, Floats, Floats]:
    """How long the busiest SM computes, loads and stores."""
    kernel, steps = gemm_kernel(machine), tiling.waves * tiling.slices
    slice_macs = tiling.tiles[0] * tiling.tiles[1] * _slice_words(machine)
    slice_rows = np.maximum(tiling.used_m + tiling.used_n, kernel.least_rows)
    stored_word = np.where(tiling.is_split, ACCUMULATOR_BYTES, machine.bytes_of("outputs"))
    return (
        steps * (slice_macs / sm_macs_per_s(machine, variant.compute_share)),
        steps * slice_rows * (kernel.stage_depth / feed_bytes_per_s),
        tiling.waves * tiling.used_m * tiling.used_n * (STORE_TRIPS * stored_word / feed_bytes_per_s),
    )


def _traffic(
    shapes: _Shapes,
    tiling: _Tiling,
    fetched: Floats,
    stored: Floats,
    quantised: Sequence[Floats],
    on_chip: OnChip,
    machine: Machine,
) -> tuple[tuple[Floats, Floats], ...]:
    """Bytes read from and written to each level, given those that the product and its quantising move at HBM."""
    kernel, word = gemm_kernel(machine), machine.bytes_of("inputs")
    loaded = (tiling.columns * shapes.m + tiling.rows * shapes.n) * (shapes.batch * shapes.k * word)
    passing = tiling.partial_bytes + (shapes.output_bytes + sum(quantised))
    reuses = [np.minimum(side, kernel.instruction_side) for side in (tiling.used_m, tiling.used_n)]
    accumulated = accumulator_bytes(shapes.macs, machine)
    return (
        (fetched + (1 - on_chip.inputs) * quantised[0], stored + (1 - on_chip.inputs) * quantised[1]),
        (loaded + passing, fetched + passing),
        (shapes.macs * word * (1 / reuses[0] + 1 / reuses[1]), loaded),
        (accumulated, accumulated),
    )


def _quantising(input_bytes: Floats, machine: Machine) -> tuple[Floats, Floats, Floats]:
    """The bytes read and written, and the time, of a kernel that narrows 16-bit inputs before an 8-bit product."""
    efficiency, widening = machine.calls.quantise_efficiency, machine.vector_word_bytes / machine.bytes_of("inputs")
    if efficiency is None or not has_8bit_inputs(machine):
        return (np.zeros_like(input_bytes),) * 3
    moving_s = (widening + 1) * input_bytes / (efficiency * machine.levels[0].bytes_per_s)
    return widening * input_bytes, input_bytes, machine.launch_s + moving_s


def _operand_reads(shapes: _Shapes, tiling: _Tiling, machine: Machine) -> Floats:
    """Bytes of operands read from HBM: each once if one of them fits L2, else by the better of two orders.

    Either a panel of one operand stays in L2 while the other streams past it, or the tiles of a wave form a
    square patch and share what they read.
    """
    weight_bytes, input_bytes, l2_bytes = shapes.weight_bytes, shapes.input_bytes, machine.levels[1].capacity_bytes
    weight_panels, input_panels = (np.ceil(each / shapes.batch / l2_bytes) for each in (weight_bytes, input_bytes))
    if (np.minimum(weight_panels, input_panels) <= 1).all():  # the usual case, at a fraction of the work
        return weight_bytes + input_bytes
    by_panels = np.minimum(weight_bytes + input_bytes * weight_panels, input_bytes + weight_bytes * input_panels)
    # Tiles share a read only while L2 holds it: a square of them needs the staged slices of one row and one column.
    sharing = np.clip((l2_bytes / _staged_bytes(tiling.tiles, gemm_kernel(machine))) ** 2, 1, machine.units)
    rows, columns = tiling.rows, tiling.columns
    patch_rows = np.minimum(rows, np.maximum(np.sqrt(sharing), sharing / columns))
    patch_columns = np.minimum(columns, sharing / patch_rows)
    by_patches = weight_bytes * (rows / patch_rows) + input_bytes * (columns / patch_columns)
    return np.minimum(by_panels, by_patches)


@lru_cache(maxsize=64)
def _legal_tiles(machine: Machine, is_convolution: bool) -> Floats:
    kernel = gemm_kernel(machine)
    plain = generation_of(machine).gemm_8bit if has_8bit_inputs(machine) else kernel
    choices = (plain.tile_sides, plain.tile_sides, plain.splits)
    if is_convolution:
        choices = (kernel.convolution.pixel_sides, kernel.convolution.channel_sides, (1,))
    return _fitting(np.array(list(product(*choices)), dtype=np.float64).T, machine)


def _fitting(tiles: Floats, machine: Machine) -> Floats:
    """Staged operands must fit shared memory, and accumulators their share of the registers."""
    kernel, (_, _, smem, registers) = gemm_kernel(machine), machine.levels
    tiles = tiles[:, fits(_staged_bytes(tiles, kernel), smem, "staged operands")]
    return tiles[:, fits(ACCUMULATOR_BYTES * tiles[0] * tiles[1] / kernel.accumulator_share, registers, "accumulators")]


def _staged_bytes(tiles: Floats, kernel: GemmKernel) -> Floats:
    return kernel.stages * kernel.stage_depth * (tiles[0] + tiles[1])
