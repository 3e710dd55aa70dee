"""The constants behind area, energy and price. Their values and sources are in `technology.yaml`."""

from bisect import bisect
from math import log
from typing import Annotated, Self

from pydantic import Field, model_validator

from dse.spec.fields import (
    Area,
    Bytes,
    BytesOrZero,
    BytesPerSecond,
    Count,
    Dollars,
    Efficiency,
    Hertz,
    Joules,
    JoulesPerByte,
    Ratio,
    Share,
    Watts,
    measured,
    unless,
)
from dse.spec.model import FieldError, SpecModel
from dse.spec.profile import Profile
from dse.workload.precision import WORD_BYTES, PrecisionKey

_Length = Annotated[float, measured("5 mm", zero=True)]
_PerBandwidth = Annotated[float, measured("13 USD/GBps", zero=True)]
_PerWatt = Annotated[float, measured("2 USD/W", zero=True)]


def at_process(curve: dict[int, float], nm: float) -> float:
    """A figure between or beyond the listed processes, along straight lines on log-log axes."""
    nodes = sorted(curve)
    upper = min(max(bisect(nodes, nm), 1), len(nodes) - 1)
    small, large = nodes[upper - 1], nodes[upper]
    return float(curve[small] * (curve[large] / curve[small]) ** (log(nm / small) / log(large / small)))


class Scaling(SpecModel):
    """Figures by process, in nm."""

    logic_area: dict[Count, Ratio] = Field(min_length=2, description="over that at 45 nm")
    logic_energy: dict[Count, Ratio] = Field(min_length=2, description="over that at 7 nm")
    sram_area: dict[Count, Annotated[float, measured("0.9 mm2/MiB")]] = Field(
        min_length=2, description="of the cells alone"
    )
    sram_energy: dict[Count, Ratio] = Field(min_length=2, description="over that at 45 nm")
    nominal_clock: dict[Count, Hertz] = Field(min_length=2, description="the clock at the nominal voltage")
    leakage: dict[Count, Annotated[float, measured("30 mW/mm2")]] = Field(
        min_length=2, description="static power for each area"
    )
    wafer_price: dict[Count, Annotated[float, measured("9346 USD")]] = Field(
        min_length=2, description="of one processed wafer"
    )
    defects: dict[Count, Annotated[float, measured("0.09 /cm2")]] = Field(
        min_length=2, description="for each area of a wafer"
    )
    design_cost: dict[Count, Annotated[float, measured("298 MUSD")]] = Field(
        min_length=2, description="of a die of `manufacture.design_at_area`, up to its first tape-out"
    )


class Mac(SpecModel):
    energy: Joules = Field(description="of one MAC, at 7 nm")
    area: Area = Field(description="of a multiplier and a 32-bit adder, at 45 nm")


class Logic(SpecModel):
    macs: dict[PrecisionKey, Mac] = Field(description="by precision")
    mac_area_overhead: Ratio = Field(description="a MAC with its registers, wires and control, over its bare area")
    lane_area_overhead: Ratio = Field(description="a vector lane's area over an fp32 MAC's")
    sm_area: Area = Field(description="of an SM's schedulers, load-store units and crossbar, at 45 nm")
    clock_power: Annotated[float, measured("0.1 W/mm2/GHz", zero=True)] = Field(
        description="of the clock tree, and whatever else switches in every cycle"
    )
    kernel_duty: Efficiency = Field(description="of cycles in which a GPU's long GEMM feeds its MACs")
    voltage_slope: Share = Field(description="the share more voltage for each share more clock")
    lowest_voltage: Efficiency = Field(description="of the nominal voltage")

    @model_validator(mode="after")
    def _prices_every_precision(self) -> Self:
        if missing := [name for name in WORD_BYTES if name not in self.macs]:
            raise FieldError("macs", missing[0], problem="missing; add its energy and area")
        return self


class AccessLaw(SpecModel):
    energy: JoulesPerByte = Field(description="of a read from a memory of `at_size`")
    exponent: Share = Field(description="of the size, with which that energy grows")


class Sram(SpecModel):
    narrow: AccessLaw = Field(description="the energy of reads on a chip that runs loop nests")
    wide: AccessLaw = Field(description="the energy of reads on a chip that runs in waves")
    at_size: Bytes = Field(description="at which those energies are given")
    cells_per_port_bit: Ratio = Field(description="the area that each bit of a port adds, in cells")
    periphery: BytesOrZero = Field(
        description="a macro's decoders and sense amplifiers, as the cells that would fit there"
    )
    overhead: Ratio = Field(description="a buffer's area with its wiring, over its cells'")
    flip_flop_energy: JoulesPerByte = Field(description="of an access to a memory built of flip-flops")
    flip_flop_area: Annotated[float, measured("7.6 um2/bit")] = Field(description="of such a memory")


class Dram(SpecModel):
    energy: JoulesPerByte = Field(description="of an access")
    size_cost: Annotated[float, measured("7 USD/GB", zero=True)] = Field(description="the cost of its capacity")
    bandwidth_cost: _PerBandwidth = Field(description="the cost of its bandwidth")
    channel_bandwidth: BytesPerSecond = Field(description="the most that one channel moves")
    channel_area: Area = Field(description="of one channel's interface on the die")


class AttachedDram(Dram):
    """Soldered beside the die, so that each channel has a size and takes some of its edge. HBM's are stacks."""

    channel_size: Annotated[float, measured("16 GiB")] = Field(description="the most that one channel holds")
    channel_edge: Annotated[float, measured("11 mm")] = Field(
        description="of the die's perimeter that one channel takes"
    )


class Manufacture(SpecModel):
    wafer_radius: Annotated[float, measured("145 mm")] = Field(description="the usable one")
    scribe_lane: _Length = Field(description="between dies")
    defect_clustering: Ratio = Field(description="the yield model's parameter; the smaller, the more defects cluster")
    repairable_share: Share = Field(description="of a die, in which spare units survive a defect")
    reticle: Area = Field(description="the largest die")
    design_at_area: Area = Field(description="of the die whose design costs `scaling.design_cost`")
    fixed_design_share: Share = Field(description="of that cost, which does not grow with area")
    markup: Ratio = Field(description="a vendor's price over its cost")
    custom_markup: Ratio = Field(description="a supplier's, for making a chip to the buyer's design")


class Package(SpecModel):
    edge_share: Efficiency = Field(description="of a die's perimeter that is free for DRAM")
    die_link_share: Share = Field(description="the area that links to other dies add, where there are many")
    die_link_energy: JoulesPerByte = Field(description="of traffic between dies")
    bonding_yield: Annotated[Efficiency, Field(ge=0.1)] = Field(description="of each die on an interposer")
    largest_interposer: Area = Field(description="that can be made")
    interposer_cost: Annotated[float, measured("0.55 USD/mm2", zero=True)] = Field(
        description="for the area of the dies and stacks on it"
    )
    assembly_cost: _PerWatt = Field(description="with test, for the chip's power")


class Medium(SpecModel):
    price: _PerBandwidth = Field(description="of a link")
    energy: JoulesPerByte = Field(description="at both its ends")


class LinkPrices(SpecModel):
    serdes_area: Annotated[float, measured("0.04 mm2/GBps", zero=True)] = Field(description="of a chip's ports")
    copper: Medium = Field(description="links within a rack")
    reach_price: _PerBandwidth = Field(description="more, for each device that copper spans")
    optical: Medium = Field(description="links beyond a rack")
    rack_devices: Count = Field(description="a larger domain needs optics")
    switch_radix: Annotated[Count, Field(ge=4)] = Field(
        description="ports of one switch, where a tier gives no `radix`"
    )
    switch_port_price: _PerBandwidth = Field(description="in a scale-up switch")
    fabric_port_price: _PerBandwidth = Field(description="in a scale-out switch")
    reduction_markup: Annotated[Ratio, Field(ge=1)] = Field(
        description="on the ports of a tier that states `reduces: true`"
    )
    nic_price: _PerBandwidth = Field(description="of a device's network card")


class Facility(SpecModel):
    host_price: Dollars = Field(description="of a device's share of CPUs, memory, storage and chassis")
    host_power: Watts = Field(description="of that share")
    pue: Annotated[Ratio, Field(ge=1)] = Field(description="power at the wall over power in the racks")
    cooling_price: _PerWatt = Field(description="for the power that is provisioned")
    electricity: Annotated[float, measured("0.10 USD/kWh", zero=True)] = Field(description="its price")
    lifetime: Annotated[float, measured("4 years")] = Field(description="over which the system is paid off")


class Host(SpecModel):
    """One device's share of the computer that it sits in."""

    memory: Annotated[float, measured("256 GiB")] = Field(description="that a device may offload to")
    memory_bandwidth: BytesPerSecond = Field(description="of that memory")
    link_bandwidth: BytesPerSecond = Field(description="to the device, each way")


class Reliability(SpecModel):
    """What interrupts a training run, and what guards against it."""

    mtbf: Annotated[Annotated[float, measured("50000 h")] | None, unless("never")] = Field(
        description="of one device with its share of the system; `never` switches failures off"
    )
    restart: Annotated[float, measured("10 min", zero=True)] = Field(
        description="from a failure until steps run again, with the checkpoint read"
    )
    checkpoint_bandwidth: BytesPerSecond = Field(description="from each device to storage")
    storage_bandwidth: BytesPerSecond = Field(description="the most that all devices write together")
    checkpoint_interval: Annotated[Annotated[float, measured("30 min")] | None, unless("auto")] = Field(
        description="of work between checkpoints; `auto` is the one that ends the run soonest"
    )


class Technology(Profile):
    name: str = Field("technology", description="shown with results")
    scaling: Scaling = Field(description="figures by process, in nm, with log-log lines between and beyond them")
    logic: Logic = Field(description="MACs, vector lanes and the clock")
    sram: Sram = Field(description="on-chip memories, at 45 nm")
    dram: Dram = Field(description="a level of kind `dram`")
    gddr: AttachedDram = Field(description="a level of kind `gddr`")
    hbm: AttachedDram = Field(description="a level of kind `hbm`, whose channels are stacks")
    manufacture: Manufacture = Field(description="wafers, yield, design and margins")
    package: Package = Field(description="the interposer, and links between dies")
    links: LinkPrices = Field(description="the network's selling prices and energy")
    facility: Facility = Field(description="hosts, cooling and electricity")
    host: Host = Field(description="one device's share of its computer, for offloading")
    reliability: Reliability = Field(description="failures and checkpoints of a training run")

    @property
    def attached(self) -> dict[str, AttachedDram]:
        return {"hbm": self.hbm, "gddr": self.gddr}

    def memory(self, kind: str) -> Dram:
        """The constants of a level that is not SRAM."""
        return self.attached.get(kind, self.dram)
