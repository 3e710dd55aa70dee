"""A chip under a software stack."""

from dataclasses import replace
from math import inf

from dse.hardware.machine import Machine
from dse.hardware.silicon import Silicon
from dse.hardware.software import KernelCalls, Software
from dse.workload.precision import PrecisionName


def running(silicon: Silicon, software: Software, precision: PrecisionName) -> Machine:
    """The machine that the mapper sees when this software launches its kernels."""
    machine = silicon.machine(precision, software.kernel_launch)
    if machine.generation is None:
        return _slowed(machine, software.kernels.gemm_efficiency, software.kernels.load_efficiency)
    constants = machine.generation.model_copy(update={"fits": ()})  # machines are hashed often
    return replace(machine, generation=constants, calls=software.kernels)


def _slowed(machine: Machine, compute_share: float, load_share: float) -> Machine:
    """A loop-nest chip has no generation to hold its losses: they are idle cycles, and unused DRAM bandwidth."""
    outer, *inner = machine.levels
    outer = replace(
        outer,
        bytes_per_s=load_share * outer.bytes_per_s,
        read_bytes_per_s=load_share * outer.read_bytes_per_s,
        write_bytes_per_s=load_share * outer.write_bytes_per_s,
    )
    clock_hz, throttle = compute_share * machine.clock_hz, compute_share * machine.throttle
    return replace(machine, levels=(outer, *inner), clock_hz=clock_hz, throttle=throttle)


def without_launches(silicon: Silicon, calls: KernelCalls, precision: PrecisionName, static: bool = True) -> Machine:
    """For a model of many kernels, which times their launches itself and says itself whether they fit the memory.

    What cannot change a mapping is left out, so that more designs share their mapped layers: the outermost level's size
    and, where only time counts, the `static` power.
    """
    machine = running(silicon, Software.model_construct(kernels=calls), precision)
    outer, *inner = machine.levels
    levels = (replace(outer, capacity_bytes=inf), *inner)
    return replace(machine, levels=levels, static_w=machine.static_w if static else 0)
