"""The hardware and software that plans run on."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from dse.arrays import Floats, Mask
from dse.hardware.machine import Machine
from dse.hardware.running import without_launches
from dse.hardware.software import Software
from dse.hardware.system import System
from dse.hardware.technology import Host
from dse.mapper import Objective
from dse.network.algorithms import Kind
from dse.network.network import Network
from dse.network.placement import Group
from dse.network.sharing import Load, Loads, loads_on
from dse.training.mixed_precision import wide_precision
from dse.workload.precision import PrecisionName

_IN_TRAINING = {"sustained": True, "convolution_launch": 0, "quantise_efficiency": None}


@dataclass(frozen=True)
class Platform:
    system: System
    software: Software
    network: Network
    objective: Objective = "latency"

    @cached_property
    def _machines(self) -> dict[PrecisionName, Machine]:
        return {}

    @cached_property
    def _loads(self) -> Loads:
        return loads_on(self.network)

    def loads(self, kind: Kind, size_bytes: Floats, group: Group) -> Load:
        """Collectives as they run within a step, where those between nodes wait for late ranks and share the NICs."""
        time_s, busy_s = self._loads(kind, size_bytes, group)
        leaves = busy_s[[tier.is_scale_out for tier in self.network.tiers]].any(axis=0)
        return Load(time_s / np.where(leaves, self.software.training.fabric_efficiency, 1), busy_s)

    @property
    def host(self) -> Host:
        return self.system.silicon.technology.host

    @property
    def capacity_bytes(self) -> float:
        return self.system.silicon.chip.memory_bytes

    def holds(self, peak_bytes: Floats) -> Mask:
        """Whether each plan fits, from rows for its fullest device and its fullest host."""
        return (peak_bytes[0] <= self.capacity_bytes) & (peak_bytes[1] <= self.host.memory)

    def machine(self, precision: PrecisionName) -> Machine:
        """The host launches kernels while earlier ones run, and several products share one narrowing to 8 bits."""
        if precision not in self._machines:
            kernels = self.software.kernels.model_copy(update=_IN_TRAINING)
            machine = without_launches(self.system.silicon, kernels, precision, static=self.objective != "latency")
            if generation := machine.generation:
                lasting = generation.sustained_matmul * self.software.training.sustained_share
                machine = replace(machine, generation=generation.model_copy(update={"sustained_matmul": lasting}))
            self._machines[precision] = machine
        return self._machines[precision]

    def wide_machine(self, precision: PrecisionName) -> Machine:
        return self.machine(wide_precision(precision, self.system.silicon.chip.compute))
