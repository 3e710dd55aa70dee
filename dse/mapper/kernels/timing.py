"""What all GPU kernels share: the rates of an SM and of HBM, and how their times combine."""

from typing import NamedTuple

import numpy as np

from dse.arrays import Floats
from dse.hardware.generation import GemmKernel, Generation
from dse.hardware.machine import Machine

ACCUMULATOR_BYTES = 4
STORE_TRIPS = 2  # results cross an SM twice, as they are gathered in shared memory before they leave


class Port(NamedTuple):
    """One SM's path to L2, under the name of the level that limits it."""

    level: str
    bytes_per_s: float


def generation_of(machine: Machine) -> Generation:
    assert machine.generation
    return machine.generation


def gemm_kernel(machine: Machine) -> GemmKernel:
    return generation_of(machine).gemm_on(machine.on_vector_cores)


def has_8bit_inputs(machine: Machine) -> bool:
    """Or narrower: 4-bit kernels are taken to be built alike."""
    return machine.bytes_of("inputs") <= 1


def sm_macs_per_s(machine: Machine, share: float = 1) -> float:
    """One SM's rate in a kernel that reaches `share` of a plain GEMM's."""
    efficiency = gemm_kernel(machine).compute_efficiency
    efficiency *= 1 if machine.on_vector_cores else machine.calls.gemm_efficiency
    efficiency *= generation_of(machine).gemm_8bit.compute_share if has_8bit_inputs(machine) else 1
    best = _best_macs_per_s(machine)
    return min(most_macs_per_s(machine), share * min(best, efficiency * machine.macs_per_s)) / machine.units


def most_macs_per_s(machine: Machine) -> float:
    """No tiled kernel is faster."""
    is_held_down = machine.calls.sustained and not machine.on_vector_cores
    lasting = machine.macs_per_s * (generation_of(machine).sustained_matmul if is_held_down else 1)
    return min(_best_macs_per_s(machine), lasting)


def _best_macs_per_s(machine: Machine) -> float:
    return min(machine.macs_per_s, generation_of(machine).best_matmul * machine.peak_macs_per_s)


def port(machine: Machine, efficiency: float) -> Port:
    _, l2, smem, _ = machine.levels
    own, shared = Port(smem.name, smem.bytes_per_s * min(efficiency, 1)), Port(l2.name, l2.bytes_per_s / machine.units)
    return own if own.bytes_per_s < shared.bytes_per_s else shared


def feed(machine: Machine, balanced_side: float) -> Port:
    """The rate at which operands reach an SM. Kernels are built to keep pace with the MACs, up to the port."""
    _, _, smem, _ = machine.levels
    wanted = 2 * machine.bytes_of("inputs") * machine.macs_per_s / (machine.units * balanced_side)
    whole = port(machine, 1)
    return whole if whole.bytes_per_s < wanted else Port(smem.name, wanted)


def missed_share(operand_bytes: Floats, machine: Machine) -> Floats:
    """Of a kernel's bytes, those that a past call did not leave in L2. At twice the room, all are evicted in time."""
    room = machine.calls.operand_l2_share * machine.levels[1].capacity_bytes
    return np.clip(operand_bytes / room - 1, 0, 1) if room else np.ones_like(operand_bytes)


def delivery_s(moved_bytes: Floats, missed: Floats, memory_efficiency: float, machine: Machine) -> Floats:
    """The time to bring operands to the SMs once: from HBM for the `missed` share, and from L2 for the rest."""
    l2_bytes_per_s = machine.units * port(machine, generation_of(machine).waves.l2_efficiency).bytes_per_s
    return moved_bytes * (missed / (memory_efficiency * machine.levels[0].bytes_per_s) + (1 - missed) / l2_bytes_per_s)


def accumulator_bytes(macs: Floats, machine: Machine) -> Floats:
    """Read from the registers, and as many written."""
    return macs * (ACCUMULATOR_BYTES * machine.bytes_of("inputs") / gemm_kernel(machine).instruction_depth)


def overlapped(one_s: Floats, other_s: Floats) -> Floats:
    """A softened maximum: two activities hide each other well, unless they take about as long."""
    return np.cbrt(one_s * one_s * one_s + other_s * other_s * other_s)
