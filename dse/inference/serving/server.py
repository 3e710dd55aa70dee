"""The hardware and software that serve a model."""

from dataclasses import dataclass, replace
from functools import cached_property

from dse.hardware.engine import Engine
from dse.hardware.machine import Machine
from dse.hardware.running import without_launches
from dse.hardware.software import Software
from dse.hardware.system import System
from dse.inference.serving.kernels import Mapper
from dse.network.network import Network
from dse.network.sharing import Loads, loads_on
from dse.training.mixed_precision import wide_precision
from dse.workload.precision import WORD_BYTES, PrecisionName, nearest_precision

# Weights are far larger than any cache, and inputs are narrowed by the kernel that makes them.
_IN_SERVING = {"sustained": True, "kv_cache": True, "quantise_efficiency": None, "operand_l2_share": 0}


@dataclass(frozen=True)
class Server:
    system: System
    software: Software
    network: Network
    mapper: Mapper

    @property
    def engine(self) -> Engine:
        return self.software.serving

    @cached_property
    def loads(self) -> Loads:
        return loads_on(self.network)

    @cached_property
    def node_devices(self) -> int:
        """Those that reach each other without a NIC."""
        return next((tier.below for tier in self.system.tiers if tier.is_scale_out), self.system.devices)

    def crosses_nodes(self, tp: int) -> bool:
        """Whether tensor groups that follow each other from the first device can straddle two nodes."""
        return self.system.devices > self.node_devices and self.node_devices % tp > 0

    def plain_precision(self, precision: PrecisionName) -> PrecisionName:
        """Of what is not quantised: embeddings, the output layer and the activations between products."""
        return wide_precision(precision, self.system.silicon.chip.compute)

    @cached_property
    def _machines(self) -> dict[PrecisionName, Machine]:
        return {}

    def machine(self, precision: PrecisionName) -> Machine:
        """`Engine.kernel_gap` stands for the launches."""
        if precision not in self._machines:
            efficiency = self.software.kernels.gemm_efficiency * self.engine.gemm_efficiency
            kernels = self.software.kernels.model_copy(update=_IN_SERVING | {"gemm_efficiency": efficiency})
            static = self.mapper.objective != "latency"
            self._machines[precision] = without_launches(self.system.silicon, kernels, precision, static)
        return self._machines[precision]

    def product_machine(self, precision: PrecisionName) -> Machine:
        machine = self.machine(precision)
        if precision != "fp4":
            return machine
        outer, *inner = machine.levels
        return replace(
            machine, levels=(replace(outer, bytes_per_s=self.engine.fp4_efficiency * outer.bytes_per_s), *inner)
        )

    def cache_machine(self, kv_precision: PrecisionName, read_share: float) -> Machine:
        """A cache may be stored in a format that the chip cannot multiply."""
        machine = self.machine(nearest_precision(kv_precision, self.system.silicon.chip.compute))
        word = read_share * WORD_BYTES[kv_precision]
        return replace(machine, word_bytes=(word, word, machine.bytes_of("outputs")))
