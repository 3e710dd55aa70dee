"""What the `map` task returns: each layer's mapping, and the figures that explain it."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from dse.hardware.machine import Machine
from dse.hardware.silicon import Silicon
from dse.mapper import Cost, Front, Objective
from dse.mapper.compulsory import compulsory_bytes
from dse.mapper.cost import summed
from dse.mapper.describe import access_rows, mapping_data, mapping_text, mapspace_text
from dse.spec.tree import fold
from dse.study.result import Result
from dse.study.spec import Spec
from dse.workload.graph import Op
from dse.workload.precision import PrecisionName

COLUMNS = (
    *("name", "shape", "count", "macs", "time_s", "energy_j"),
    *("utilisation", "bottleneck", "optimal", "gap", "compulsory_bytes"),
)


@dataclass(frozen=True)
class LayerFigures:
    """A layer that runs `count` times. Its figures are totals over those runs."""

    name: str
    shape: str
    count: int
    macs: int
    time_s: float
    energy_j: float
    utilisation: float  # of the chip's peak MAC rate
    bottleneck: str


@dataclass(frozen=True)
class MappedLayer(LayerFigures):
    optimal: bool
    gap: float | None  # no mapping in the mapspace is better by more than this share; None where it was given
    compulsory_bytes: float  # the outermost level's traffic if every word moved once
    why_unproven: str | None = field(repr=False)
    mapspace: str | None = field(repr=False)
    busy_s: dict[str, float] = field(repr=False)  # how long each resource would take alone
    energy_parts_j: dict[str, float] = field(repr=False)
    traffic_bytes: dict[str, float] = field(repr=False)
    accesses: list[dict[str, Any]] = field(repr=False)  # of a loop nest, by level and tensor
    mapping: dict[str, Any] | None = field(repr=False)
    mapping_text: str = field(repr=False)
    front: list[dict[str, Any]] = field(repr=False)  # where it was asked for, the fastest first
    front_is_whole: bool | None = field(repr=False)


@dataclass(frozen=True, kw_only=True, repr=False)
class MapResult(Result):
    objective: Objective
    precision: PrecisionName
    sustained_clock_hz: float  # what the chip's power limit leaves of its clock
    levels: list[dict[str, Any]]  # the energies of a byte that the figures rest on
    layers: tuple[MappedLayer, ...]
    _spec: Spec = field(compare=False)

    def rows(self) -> list[dict[str, Any]]:
        return [{column: getattr(layer, column) for column in COLUMNS} for layer in self.layers]

    def _details(self) -> dict[str, Any]:
        return {
            "objective": self.objective,
            "precision": self.precision,
            "sustained_clock_hz": self.sustained_clock_hz,
            "levels": self.levels,
            "layers": [asdict(layer) for layer in self.layers],
        }


def mapped_spec(result: MapResult) -> dict[str, Any]:
    """The whole spec with these layers' mappings given, on which `map` finds the same figures."""
    spec = result._spec.to_dict()
    options = {key: value for key, value in spec.pop("mapping", {}).items() if key != "time_limit"}
    mapped = {fold(name) for layer in result.layers for name in (layer.name, layer.name.rpartition(".")[2])}
    layers = [layer for layer in options.get("layers", ()) if fold(layer["name"]) not in mapped]
    layers += [{"name": layer.name} | layer.mapping for layer in result.layers if layer.mapping]
    spec.pop("explore", None)
    if len(result._spec.sections.plan.precision) > 1:
        spec["plan"] |= {"precision": result.precision}
    mapping = options | {"objective": result.objective, "layers": layers}
    return {"format": spec["format"], "mapping": mapping} | spec


def mapped_layer(name: str, count: int, op: Op, cost: Cost, front: Front | None, machine: Machine) -> MappedLayer:
    def total(parts: dict[str, float]) -> dict[str, float]:
        return {part: count * value for part, value in parts.items()}

    def point(cost: Cost) -> dict[str, Any]:
        figures = {"time_s": count * cost.time_s, "energy_j": count * cost.energy_j, "bottleneck": cost.bottleneck}
        return figures | {"mapping": mapping_data(cost.mapping, machine)}

    return MappedLayer(
        name=name,
        shape=str(op),
        count=count,
        macs=count * op.macs,
        time_s=count * cost.time_s,
        energy_j=count * cost.energy_j,
        utilisation=op.macs / (cost.time_s * machine.peak_macs_per_s),
        bottleneck=cost.bottleneck,
        optimal=cost.optimal,
        gap=cost.gap,
        compulsory_bytes=count * compulsory_bytes(op, machine),
        why_unproven=cost.why_unproven,
        mapspace=mapspace_text(op, cost, machine),
        busy_s=total(cost.busy_s),
        energy_parts_j=total(cost.energies_j),
        traffic_bytes=total(cost.traffic_bytes),
        accesses=access_rows(op, cost.mapping, machine, count),
        mapping=mapping_data(cost.mapping, machine),
        mapping_text=mapping_text(op, cost.mapping, machine),
        front=[point(each) for each in front.costs] if front else [],
        front_is_whole=front.is_whole if front else None,
    )


def level_prices(silicon: Silicon, machine: Machine) -> list[dict[str, Any]]:
    """`given` lists the energies that come from the spec. The rest follow from them or from the technology."""
    return [
        {
            "name": memory.name,
            "read_j_per_byte": memory.read_j_per_byte,
            "write_j_per_byte": memory.write_j_per_byte,
            "update_j_per_byte": memory.update_j_per_byte,
            "given": [way for way in ("read", "write", "update") if getattr(level, f"{way}_energy") is not None],
        }
        for level, memory in zip(silicon.chip.levels, machine.levels, strict=True)
    ]


def totals(layers: Sequence[MappedLayer]) -> dict[str, float]:
    time_s, energy_j = sum(layer.time_s for layer in layers), sum(layer.energy_j for layer in layers)
    return {
        "time_s": time_s,
        "energy_j": energy_j,
        "edp_j_s": energy_j * time_s,
        "macs": sum(layer.macs for layer in layers),
        "utilisation": sum(layer.utilisation * layer.time_s for layer in layers) / time_s,
    }


def parts_of(layers: Sequence[MappedLayer]) -> dict[str, dict[str, float]]:
    """Time goes by the resource that limits each layer."""
    return {
        "time_s": summed({layer.bottleneck: layer.time_s} for layer in layers),
        "energy_j": summed(layer.energy_parts_j for layer in layers),
    }
