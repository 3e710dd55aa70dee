"""Kernels on a GPU's vector cores: element-wise, row-wise, and direct convolutions."""

from dataclasses import replace
from math import cbrt
from typing import NamedTuple

from dse.hardware.machine import Machine
from dse.mapper.cost import Cost
from dse.mapper.kernels.shapes import as_gemm
from dse.mapper.kernels.timing import generation_of, port
from dse.mapper.on_chip import NOTHING, OnChip
from dse.mapper.streaming import Stream, streamed
from dse.workload.einsum import Einsum
from dse.workload.vector import Chain, VectorOp

LANE_BYTES = 4  # a thread's load or store takes this much of the port, however narrow its word


class _Kernel(NamedTuple):
    like: str  # the measured kernel whose constants it takes
    passes: int = 1  # over its input


_KERNELS = {
    **dict.fromkeys(("add", "mul", "move", "relu", "dropout", "embedding", "adam"), _Kernel("add")),
    **dict.fromkeys(("gelu", "activation", "batchnorm", "pool", "rotary"), _Kernel("gelu")),
    "silu_mul": _Kernel("silu_mul"),
    "layernorm": _Kernel("layernorm", passes=2),
    "rmsnorm": _Kernel("rmsnorm", passes=2),
    **dict.fromkeys(("softmax", "cross_entropy"), _Kernel("softmax", passes=3)),
}


def vector_kernel(op: VectorOp, machine: Machine, on_chip: OnChip = NOTHING) -> Cost:
    """A chain goes at its hardest member's rates, but its members could always run in turn at their own."""
    cost = _one_pass(op, machine, on_chip)
    if not isinstance(op, Chain):
        return cost
    between = OnChip(0, 1, 1)  # what they hand on stays on chip
    shares = [between] * len(op.members)
    shares[0], shares[-1] = between._replace(inputs=on_chip.inputs), between._replace(outputs=on_chip.outputs)
    apart_s = sum(_one_pass(each, machine, share).time_s for each, share in zip(op.members, shares, strict=True))
    floor_s = cost.busy_s[machine.levels[0].name]
    if (time_s := max(apart_s, floor_s)) >= cost.time_s:
        return cost
    busy_s = {part: min(seconds, time_s) for part, seconds in cost.busy_s.items()}
    return replace(
        cost, time_s=time_s, busy_s=busy_s, energies_j=cost.energies_j | {"static": machine.static_w * time_s}
    )


def _one_pass(op: VectorOp, machine: Machine, on_chip: OnChip) -> Cost:
    kernels, (like, passes), word = generation_of(machine).vector, _KERNELS[op.kind], machine.vector_word_bytes
    read_bytes, start_s = op.reads * word, machine.launch_s
    if passes > 1:
        in_flight_bytes = word * min(op.reads, op.row * machine.units * getattr(kernels.rows_in_flight, like))
        pressure = (in_flight_bytes / machine.levels[1].capacity_bytes) ** 3
        read_bytes *= 1 + (passes - 1) * pressure / (1 + pressure)
        start_s += kernels.row_time
    return _run(Stream(op.ops, read_bytes, op.writes * word), op.reads + op.writes, like, start_s, 1, machine, on_chip)


def direct_kernel(op: Einsum, machine: Machine, on_chip: OnChip = NOTHING) -> Cost:
    """Each thread finds whole outputs, at the rate of a convolution on these cores."""
    gemm, (weight, word, output), fp32 = as_gemm(op), machine.word_bytes, generation_of(machine).fp32_gemm
    work = Stream(op.macs, gemm.weights * weight + gemm.inputs * word, gemm.outputs * output)
    start_s = machine.launch_s + generation_of(machine).waves.start_time
    start_s += machine.calls.convolution_launch * bool(gemm.taps)
    efficiency = min(1, fp32.compute_efficiency * fp32.convolution.compute_share)
    if any(on_chip):  # a stream has one kind of read
        found = (on_chip.weights * gemm.weights * weight + on_chip.inputs * gemm.inputs * word) / work.read_bytes
        on_chip = OnChip(0, found, on_chip.outputs)
    words = gemm.weights + gemm.inputs + gemm.outputs
    return _run(work, words, "gelu", start_s, efficiency, machine, on_chip)


def _run(
    work: Stream, words: int, like: str, start_s: float, compute_efficiency: float, machine: Machine, on_chip: OnChip
) -> Cost:
    """time = start + the softened maximum of HBM's time and the SMs', which wait for arithmetic or for their ports."""
    kernels, (hbm, l2, _, _) = generation_of(machine).vector, machine.levels
    cold = max(0, 1 - machine.calls.vector_l2_share * l2.capacity_bytes / (work.read_bytes + work.write_bytes))
    hbm_s = cold * sum(work.off_chip(on_chip)) / (kernels.memory_efficiency * hbm.bytes_per_s)
    limit, port_bytes_per_s = port(machine, getattr(kernels.port_efficiency, like))
    port_s = words * LANE_BYTES / (machine.units * port_bytes_per_s)
    compute_s = work.ops / (compute_efficiency * machine.vector_ops_per_s)
    time_s = start_s + cbrt(hbm_s**3 + max(port_s, compute_s) ** 3)
    busy_s = {"compute": compute_s, hbm.name: hbm_s, limit: port_s, "overhead": start_s}
    return streamed(work, time_s, busy_s, machine, cold, on_chip)
