"""The `map` task: a workload's layers, one after another, on one chip."""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import Protocol

from dse.hardware.machine import Machine
from dse.hardware.running import running
from dse.hardware.system import System
from dse.mapper import Cost, Front, prepare, price, why_not_milp
from dse.mapper.budget import Budget
from dse.mapper.mapping import LoopNest
from dse.spec.errors import InfeasibleError, SpecError, suggest
from dse.spec.model import FieldError
from dse.spec.tree import fold
from dse.spec.units import format_quantity
from dse.study.as_run import as_run
from dse.study.coverage import chip_warnings, sustained_clock_hz
from dse.study.dataflow_warnings import dataflow_warnings
from dse.study.map.layer_search import SoughtLayer, best_mappings, fronts_of
from dse.study.map.one_chip import at_best_precision
from dse.study.map.result import MappedLayer, MapResult, level_prices, mapped_layer, parts_of, totals
from dse.study.result import system_metrics
from dse.study.sections.mapping import MappingOptions
from dse.study.spec import Spec
from dse.workload.einsum import ROLES, Einsum
from dse.workload.graph import Op
from dse.workload.precision import PrecisionName
from dse.workload.vector import VectorOp

MOST_QUIET_PADDING = 1.5  # times the MACs
_NAMES_SHOWN = 3


class Searched(Protocol):
    """A layer, and the verdict of its search."""

    @property
    def name(self) -> str: ...
    @property
    def gap(self) -> float | None: ...
    @property
    def why_unproven(self) -> str | None: ...


def map_workload(spec: Spec, only: str | None = None, front: bool = False, budget: Budget | None = None) -> MapResult:
    """All the layers, or `only` one. `front` adds each one's whole trade-off between time and energy.

    Ctrl-C spends the `budget`, if there is one, and the best mappings so far stand.
    """
    return at_best_precision(spec, spec.objective("map"), lambda each: _map_at(spec, each, only, front, budget))


def _map_at(spec: Spec, precision: PrecisionName, only: str | None, front: bool, budget: Budget | None) -> MapResult:
    workload, options, objective = spec.workload, spec.sections.mapping, spec.objective("map")
    machine = running(spec.silicon, spec.software, precision)
    every = [
        SoughtLayer(
            layer.name if layer.name == block.name else f"{block.name}.{layer.name}",
            block.repeat,
            layer.op.batched(workload.batch),
        )
        for block in as_run(workload.graph, machine).blocks
        for layer in block.layers
    ]
    layers = every if only is None else [_find(every, only)]
    for layer in layers:
        _check_room(layer, machine)
    given = _price_given(spec, every, machine)
    sought = [layer for layer in layers if layer.name not in given]
    if any(isinstance(layer.op, Einsum) for layer in (layers if front else sought)):
        prepare(machine)  # compiling neither counts against the limit nor waits for Ctrl-C
    limited = Budget(options.time_limit, within=budget)
    with budget.ended_by_interrupt() if budget else nullcontext():
        costs = best_mappings(sought, machine, objective, options, limited.share(2 if front else 1))
        fronts = fronts_of(layers, machine, options, limited) if front else {}
    mapped = []
    for name, runs, op in layers:
        cost = given.get(name) or costs[op]
        trade_offs = fronts.get(op, Front([cost], is_whole=False)) if front else None
        mapped.append(mapped_layer(name, runs, op, cost, trade_offs, machine))
    metrics = totals(mapped)
    warnings = [*workload.sample_warnings, *dataflow_warnings(spec.silicon.chip, {name: op for name, _, op in every})]
    warnings += [*_padding_warnings(layers, given), *milp_warnings(sought, machine, options), *proof_warnings(mapped)]
    warnings += _front_warnings(mapped)
    warnings += chip_warnings(spec, (layer.op for layer in layers), precision)
    return MapResult(
        metrics=metrics | system_metrics(System(spec.silicon)),
        parts=parts_of(mapped),
        warnings=tuple(warnings),
        objective=objective,
        precision=precision,
        sustained_clock_hz=sustained_clock_hz(spec, precision),
        levels=level_prices(spec.silicon, machine),
        layers=tuple(mapped),
        _spec=spec,
    )


def _find(layers: Sequence[SoughtLayer], name: str) -> SoughtLayer:
    """By its full name, or by its last part where no other layer has that."""
    exact = [layer for layer in layers if fold(layer.name) == fold(name)]
    alike = exact or [layer for layer in layers if fold(layer.name.rpartition(".")[2]) == fold(name)]
    if len(alike) != 1:
        problem = f"names {len(alike)} layers" if alike else "is not listed (equal blocks go by the first one's name)"
        raise SpecError(f"layer `{name}` {problem}; {suggest(name, [layer.name for layer in alike or layers])}")
    return alike[0]


def _price_given(spec: Spec, layers: Sequence[SoughtLayer], machine: Machine) -> dict[str, Cost]:
    costs = {}
    for index, given in enumerate(spec.sections.mapping.layers):
        path = "mapping", "layers", index
        try:
            name, _, op = _find(layers, given.name)
            if isinstance(op, VectorOp):
                raise FieldError(problem="this layer streams through the vector units and has no mapping; remove it")
            if name in costs:
                raise FieldError(problem=f"`{name}` is given twice; keep one")
            costs[name] = price(op, machine, given.build(op, machine))
            if not spec.sections.mapping.padding and (padded := _padded(op, costs[name])) != op:
                raise InfeasibleError(f"its loops pad {op} to {padded}, but `mapping.padding` is false")
        except (SpecError, FieldError) as error:
            raise spec.tree.error((*path, *getattr(error, "path", ())), str(error)) from None
        except InfeasibleError as error:
            raise InfeasibleError(str(spec.tree.error(path, str(error))), error.excess) from None
    return costs


def _check_room(layer: SoughtLayer, machine: Machine) -> None:
    outer, op = machine.levels[0], layer.op
    if isinstance(op, Einsum):
        parts = {role: op.words(role) * machine.bytes_of(role) for role in ROLES}
    else:
        parts = {"inputs": op.reads * machine.vector_word_bytes, "outputs": op.writes * machine.vector_word_bytes}
    if (needed := sum(parts.values())) > outer.room_bytes:
        by_tensor = " + ".join(f"{role} {format_quantity(size, 'B')}" for role, size in parts.items())
        raise InfeasibleError(
            f"layer `{layer.name}`: its tensors need {format_quantity(needed, 'B')} ({by_tensor}), "
            f"and `{outer.name}` has {format_quantity(outer.room_bytes, 'B')}",
            needed / outer.room_bytes - 1,
        )


def _padded(op: Op, cost: Cost) -> Op:
    if isinstance(op, Einsum) and isinstance(cost.mapping, LoopNest):
        return op.resized(**cost.mapping.extents())
    return op


def _padding_warnings(layers: Sequence[SoughtLayer], given: dict[str, Cost]) -> list[str]:
    """A mapping made for a larger layer is legal for a smaller one, but hardly what was meant."""
    wasteful = {
        name: padded
        for name, _, op in layers
        if name in given and (padded := _padded(op, given[name])).macs > MOST_QUIET_PADDING * op.macs
    }
    return [
        f"the given mappings pad {_some(list(wasteful))} far beyond the layer's size, the first to {padded}"
        for padded in list(wasteful.values())[:1]
    ]


def milp_warnings(layers: Sequence[SoughtLayer], machine: Machine, options: MappingOptions) -> list[str]:
    products = [(name, op) for name, _, op in layers if options.method == "milp" and isinstance(op, Einsum)]
    reasons = {name: reason for name, op in products if (reason := why_not_milp(op, machine, options.padding))}
    return [
        f"the MILP did not map {_some(list(reasons))}, since it is not exact for `{name}`: {reason}"
        for name, reason in list(reasons.items())[:1]
    ]


def proof_warnings(layers: Sequence[Searched]) -> list[str]:
    unproven: dict[str, dict[str, float]] = {}
    for layer in layers:
        if layer.gap and layer.why_unproven:
            unproven.setdefault(layer.why_unproven, {})[layer.name] = layer.gap
    return [
        f"not proven optimal, since {why}: {_some(list(gaps))}; the optimum is at most {max(gaps.values()):.1%} lower"
        for why, gaps in unproven.items()
    ]


def _front_warnings(layers: Sequence[MappedLayer]) -> list[str]:
    partial = [layer.name for layer in layers if layer.front_is_whole is False]
    return [f"the front may lack points, or hold beaten ones, for {_some(partial)}"] if partial else []


def _some(names: Sequence[str]) -> str:
    more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(f"`{name}`" for name in names[:_NAMES_SHOWN]) + more
