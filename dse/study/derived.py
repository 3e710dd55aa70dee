"""The figures that a spec leaves unsaid or says in another form, each with what it follows from."""

from math import prod
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from dse.hardware.chip import Level
from dse.hardware.datasheet import OPS_PER_MAC, is_rate
from dse.hardware.silicon import Silicon
from dse.spec.errors import InfeasibleError
from dse.spec.tree import Tree
from dse.spec.units import format_quantity
from dse.workload.families.encoder import Encoder

if TYPE_CHECKING:
    from dse.study.spec import Spec

_WHY_TASK = {"infer": "with requests", "train": "with a network", "map": "without a network"}
Provenance = Literal["given", "derived", "fitted", "default"]


class Figure(NamedTuple):
    shown: Any  # as a spec would write it
    value: Any  # unrounded, in the base unit
    basis: str
    kind: Provenance = "derived"


Figures = dict[str | int, Any]  # shaped like the spec, with a list's items by position and a `Figure` at each end


def figures_of(spec: "Spec") -> Figures:
    figures: Figures = {}
    if spec.tiers:
        figures |= _network(spec)
    if isinstance(spec.sections.workload, Encoder):
        figures["workload"] = _encoder(spec.sections.workload)
    if spec.sections.chip:
        figures["chip"] = _rates(spec.silicon, spec.tree["chip"]) | _clocks(spec.silicon) | _estimates(spec.silicon)
        for index, level in enumerate(spec.sections.chip.levels):
            figures["chip"].setdefault("levels", {})[index] = _level(spec.silicon, level)
        if spec.sections.chip.execution == "waves":
            _add_gpu_defaults(figures["chip"], spec.silicon, spec.tree["chip"])
    if spec.sections.chip and spec.sections.workload:
        if spec.sections.task is None:
            figures["task"] = _default(spec.task, _WHY_TASK[spec.task])
        if spec.sections.mapping.objective is None:
            figures["mapping"] = {"objective": _default(spec.objective(spec.task), f"for `{spec.task}` on this chip")}
    return figures


def _default(value: Any, basis: str) -> Figure:
    return Figure(value, value, basis, "default")


def _network(spec: "Spec") -> Figures:
    devices = prod(tier.size for tier in spec.tiers)
    figures: Figures = {"network": {index: {} for index in range(len(spec.tiers))}}
    if spec.sections.devices is None:
        figures["devices"] = Figure(devices, devices, " x ".join(f"{tier.name} {tier.size}" for tier in spec.tiers))
    for own, tier, written in zip(figures["network"].values(), spec.tiers, spec.sections.network, strict=True):
        if written.size is None:
            rest = f"{devices} devices / {devices // tier.size}"
            own["size"] = Figure(tier.size, tier.size, f"{tier.size} = {'its `shape`' if written.shape else rest}")
        if written.latency is None:
            basis = f"{'through' if tier.is_scale_out else 'without'} NICs"
            own["latency"] = Figure(format_quantity(tier.latency_s, "s"), tier.latency_s, basis, "default")
    return figures


def _encoder(encoder: Encoder) -> Figures:
    figures: Figures = {
        "ffn_hidden": _default(4 * encoder.hidden, "4 x hidden"),
        "kv_heads": _default(encoder.heads, "heads"),
        "head_dim": _default(encoder.hidden // encoder.heads, "hidden / heads"),
        "qkv_bias": _default(encoder.bias, "bias"),
        "mlp_bias": _default(encoder.bias, "bias"),
    }
    return {key: figure for key, figure in figures.items() if getattr(encoder, str(key)) is None}


def _rates(silicon: Silicon, tree: Tree) -> Figures:
    chip, written = silicon.chip, tree["compute"]
    units = f"{chip.units:,} units x {chip.clock / 1e6:g} MHz"

    def count(value: float, what: str) -> Figure:
        return Figure(value, value, f"{value:.5g} {what} a cycle in each unit")

    def peak(name: str, macs: float) -> Figure:
        ops_per_s = OPS_PER_MAC * macs * chip.units * chip.clock
        shown = format_quantity(ops_per_s, "OP/s" if name.startswith("int") else "FLOP/s")
        return Figure(shown, ops_per_s, f"{OPS_PER_MAC} x compute x {units}")

    figures: Figures = {
        "compute": {name: count(macs, "MACs") for name, macs in chip.compute.items() if is_rate(written.get(name))},
        "peak_rate": {name: peak(name, macs) for name, macs in chip.compute.items()},
    }
    if chip.vector and is_rate(tree.get("vector")):
        figures["vector"] = count(chip.vector, "operations")
    return figures


def _clocks(silicon: Silicon) -> Figures:
    chip = silicon.chip
    try:
        clocks_hz = {
            name: silicon.machine(name).throttle * chip.clock for name in chip.compute if chip.power is not None
        }
    except InfeasibleError:
        return {}  # no clock is slow enough, as any other command will say
    basis = "what `power` allows in a long product"
    return {"sustained_clock": {name: Figure(f"{hz / 1e6:.4g} MHz", hz, basis) for name, hz in clocks_hz.items()}}


def _estimate(value: float, unit: str, scale: float, inputs: str) -> Figure:
    return Figure(f"{float(f'{value / scale:.4g}'):g} {unit}", value, f"`technology`, from {inputs}")


def _estimates(silicon: Silicon) -> Figures:
    chip = silicon.chip
    energies = {
        name: _estimate(silicon.mac_j(name), "pJ", 1e-12, "process and clock")
        for name in chip.compute
        if name not in chip.mac_energy
    }
    whole = {
        "area": _estimate(silicon.area_mm2, "mm2", 1, "process, units and levels"),
        "static_power": _estimate(silicon.static_w, "W", 1, "area and the stated clock"),
        "power": _estimate(silicon.power_w, "W", 1, "static power and peak rates"),
        "price": _estimate(silicon.price_usd, "USD", 1, "process, area, memory and power"),
    }
    return {"mac_energy": energies, **{key: figure for key, figure in whole.items() if getattr(chip, key) is None}}


def _level(silicon: Silicon, level: Level) -> Figures:
    is_sram = level.kind == "sram"
    if is_sram and level.size is None:
        return {}  # it keeps nothing, and only fans out
    inputs = "size and process" if is_sram else "kind, size and bandwidth"
    figures = {
        "read_energy": _estimate(silicon.read_j_per_byte(level), "pJ/B", 1e-12, inputs),
        "area": _estimate(silicon.estimate_level_mm2(level), "mm2", 1, inputs),
    }
    return {key: figure for key, figure in figures.items() if getattr(level, key) is None and figure.value}


def _add_gpu_defaults(figures: Figures, silicon: Silicon, tree: Tree) -> None:
    chip = silicon.chip
    if chip.vector and tree.get("vector") is None:
        figures["vector"] = Figure(round(chip.vector, 1), chip.vector, "the fp32 MACs", "default")
    for index, (level, written) in enumerate(zip(chip.levels, tree["levels"], strict=True)):
        if level.bandwidth and written.get("bandwidth") is None:
            port_bytes = level.bandwidth.bytes
            port = Figure(f"{port_bytes:g} B/cycle", port_bytes, "for an SM of this peak rate", "default")
            figures["levels"][index] = {"bandwidth": port} | figures["levels"][index]
