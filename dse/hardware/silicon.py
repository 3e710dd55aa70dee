"""One chip's energy, area, power and price. A figure that the spec gives wins over its estimate."""

from dataclasses import dataclass
from functools import cached_property
from math import inf

from dse.hardware import area, energy, power, price
from dse.hardware.chip import Chip, Level, rate
from dse.hardware.generation import VECTOR_CORE_PRECISIONS
from dse.hardware.machine import Machine, Memory, Systolic
from dse.hardware.technology import Technology
from dse.spec.errors import InfeasibleError
from dse.spec.units import format_quantity
from dse.workload.einsum import ROLES
from dse.workload.precision import WORD_BYTES, PrecisionName


def _given(value: float | None, estimate: float) -> float:
    return estimate if value is None else value


@dataclass(frozen=True)
class Silicon:
    """A chip as built in a technology. Figures are those at its stated clock; only `machine` obeys its power limit."""

    chip: Chip
    technology: Technology

    # Energy

    def estimate_mac_j(self, precision: PrecisionName) -> float:
        return energy.mac_j(self.chip, self.technology, precision)

    def mac_j(self, precision: PrecisionName) -> float:
        return _given(self.chip.mac_energy.get(precision), self.estimate_mac_j(precision))

    def estimate_access_j_per_byte(self, level: Level) -> float:
        return energy.access_j_per_byte(self.chip, self.technology, level)

    @cached_property
    def _reads_j_per_byte(self) -> dict[str, float]:
        return {each.name: _given(each.read_energy, self.estimate_access_j_per_byte(each)) for each in self.chip.levels}

    def read_j_per_byte(self, level: Level) -> float:
        return self._reads_j_per_byte[level.name]

    # Area

    def estimate_level_mm2(self, level: Level) -> float:
        return area.level_mm2(self.chip, self.technology, level)

    def estimate_area_parts_mm2(self) -> dict[str, float]:
        return area.area_parts_mm2(self.chip, self.technology)

    def estimate_area_mm2(self) -> float:
        return sum(self.estimate_area_parts_mm2().values())

    @cached_property
    def area_mm2(self) -> float:
        return self.estimate_area_mm2() if self.chip.area is None else self.chip.area

    def build_problems(self) -> dict[str, float]:
        """Why the chip cannot be made, each reason with how far over its limit it is."""
        return area.build_problems(self.chip, self.technology, self.area_mm2)

    # Power

    @cached_property
    def _leakage_and_clock_tree_w(self) -> tuple[float, float]:
        built = self.chip, self.technology, self.area_mm2
        return power.leakage_w(*built), power.clock_tree_w(*built)

    def estimate_static_w(self) -> float:
        return sum(self._leakage_and_clock_tree_w)

    @cached_property
    def static_w(self) -> float:
        return _given(self.chip.static_power, self.estimate_static_w())

    def _busy_parts_w(self, precision: PrecisionName) -> dict[str, float]:
        """Of `compute` and each level, while a large product keeps every MAC busy."""
        chip = self.chip
        return {"compute": chip.units * chip.compute[precision] * chip.clock * self.mac_j(precision)} | {
            level.name: bytes_per_s * self.read_j_per_byte(level)
            for level, bytes_per_s in zip(chip.levels, power.busy_bytes_per_s(chip, precision), strict=True)
        }

    def estimate_power_parts_w(self) -> dict[str, float]:
        """What a supply and a cooler are sized for: the hungriest precision's product, and DRAM at full rate too."""
        full_dram = {
            level.name: count * limit * self.read_j_per_byte(level)
            for level, count in self.chip.counted_levels
            if level.kind != "sram" and (limit := level.bytes_per_s(self.chip.clock))
        }
        busy = (self._busy_parts_w(precision) | full_dram for precision in self.chip.compute)
        return max(busy, key=lambda parts: sum(parts.values())) | {"static": self.static_w}

    def estimate_power_w(self) -> float:
        return sum(self.estimate_power_parts_w().values())

    @cached_property
    def power_w(self) -> float:
        return self.estimate_power_w() if self.chip.power is None else self.chip.power

    def draw(self, precision: PrecisionName) -> power.Draw:
        """Through a long product at this precision."""
        chip, busy_w = self.chip, self._busy_parts_w(precision)
        duty = self.technology.logic.kernel_duty if chip.execution == "waves" else 1
        dram_w = sum(busy_w.pop(level.name) for level in chip.levels if level.kind != "sram")
        leakage_w, clock_tree_w = self._leakage_and_clock_tree_w if chip.static_power is None else (0, 0)
        return power.Draw(
            logic=self.technology.logic,
            speed=energy.speed(chip, self.technology),
            fixed_w=chip.static_power or 0,
            leakage_w=leakage_w,
            clock_tree_w=clock_tree_w,
            switching_w=duty * sum(busy_w.values()),
            dram_w=duty * dram_w,
        )

    def _throttle(self, draw: power.Draw) -> float:
        if (limit_w := self.chip.power) is None or draw.watts(1) <= limit_w:
            return 1
        if limit_w <= (floor_w := draw.watts(0)):
            floor, limit = format_quantity(floor_w, "W"), format_quantity(limit_w, "W")
            cause = "leaks" if self.chip.static_power is None else "has a `static_power` of"
            raise InfeasibleError(
                f"static power alone uses up the power limit: {self.chip.name} {cause} {floor} at any clock, "
                f"and its `power` is {limit}; raise that, or leave it out",
                floor_w / limit_w - 1 if limit_w else 1,
            )
        return draw.throttle(limit_w)

    # Money

    @cached_property
    def cost_parts_usd(self) -> dict[str, float]:
        """The maker's cost: `die`, `memory`, `package`, `assembly` and, given a `volume`, `design`. Not a price."""
        return price.cost_parts_usd(self.chip, self.technology, self.area_mm2, self.power_w)

    def estimate_price_usd(self) -> float:
        return price.selling_price_usd(self.technology, self.cost_parts_usd)

    @cached_property
    def price_usd(self) -> float:
        """What the buyer pays."""
        return self.estimate_price_usd() if self.chip.price is None else self.chip.price

    # What the mapper reads

    @cached_property
    def _machines(self) -> dict[tuple[PrecisionName, float], Machine]:
        return {}

    def machine(self, precision: PrecisionName, launch_s: float = 0) -> Machine:
        """At the clock, and so the voltage, that the chip's `power` can sustain at this precision."""
        if (precision, launch_s) not in self._machines:
            self._machines[precision, launch_s] = self._machine(precision, launch_s)
        return self._machines[precision, launch_s]

    def _machine(self, precision: PrecisionName, launch_s: float) -> Machine:
        chip, word, draw = self.chip, WORD_BYTES[precision], self.draw(precision)
        throttle = self._throttle(draw)
        clock_hz, saving = chip.clock * throttle, draw.energy_share(throttle)
        in_waves = chip.execution == "waves"
        result = max(word, 2) if in_waves else word  # 8-bit kernels write 16-bit results
        weights, inputs, outputs = map(chip.word_size.get, ROLES, (word, word, result))
        return Machine(
            levels=tuple(self._memory(level, throttle, saving) for level in chip.levels),
            clock_hz=clock_hz,
            mac_j=saving * self.mac_j(precision),
            word_bytes=(weights, inputs, outputs),
            macs_per_cycle=chip.compute[precision],
            static_w=draw.static_w(throttle),
            vector_ops_per_s=chip.units * (chip.vector or chip.compute[precision]) * clock_hz,
            vector_op_j=saving * (self.estimate_mac_j("fp32") if chip.vector else self.mac_j(precision)),
            vector_word_bytes=result,
            launch_s=launch_s,
            systolic=self._systolic(),
            throttle=throttle,
            generation=chip.generation if in_waves else None,
            on_vector_cores=in_waves and precision in VECTOR_CORE_PRECISIONS,
        )

    def _memory(self, level: Level, throttle: float, saving: float) -> Memory:
        if level.kind != "sram":
            throttle = saving = 1  # DRAM has its own clock and supply, in whichever unit its bandwidth is written
        clock_hz, read_j = self.chip.clock, self.read_j_per_byte(level)
        is_outermost = level is self.chip.levels[0]
        return Memory(
            name=level.name,
            read_j_per_byte=saving * read_j,
            write_j_per_byte=saving * _given(level.write_energy, read_j),
            capacity_bytes=level.size or inf,
            bytes_per_s=throttle * rate(level.bandwidth, clock_hz),
            read_bytes_per_s=throttle * rate(level.read_bandwidth, clock_hz),
            write_bytes_per_s=throttle * rate(level.write_bandwidth, clock_hz),
            keeps=ROLES if is_outermost else level.required,
            may_keep=() if is_outermost else level.optional,
            fanout=(level.fanout.x, level.fanout.y),
            unshared=level.fanout.unshared,
            buffering=level.buffering,
            own_update_j_per_byte=None if level.update_energy is None else saving * level.update_energy,
            dataflow=level.dataflow.build(),
        )

    def _systolic(self) -> Systolic | None:
        if not (found := self.chip.systolic_levels()):
            return None
        array, cells = found
        fanout, is_double = self.chip.levels[array].fanout, self.chip.levels[cells].buffering >= 2
        assert fanout.systolic
        return Systolic(cells, fanout.systolic, rows=fanout.y, columns=fanout.x, overlapped=is_double)
