"""The `infer` task on a whole network: one batch through all its layers, on one chip."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from dse.hardware.machine import Machine
from dse.hardware.system import System
from dse.inference.forward import EPILOGUE, Program, Timing, Work, forward_machine, program_of, timed, work_of
from dse.mapper import Objective, prepare
from dse.mapper.budget import Budget
from dse.mapper.cost import summed
from dse.mapper.describe import mapping_data
from dse.spec.errors import InfeasibleError
from dse.spec.units import format_quantity
from dse.study.as_run import as_run
from dse.study.coverage import chip_warnings, sustained_clock_hz
from dse.study.dataflow_warnings import dataflow_warnings
from dse.study.infer.forward_warnings import forward_warnings
from dse.study.map.layer_search import SoughtLayer, best_mappings
from dse.study.map.one_chip import at_best_precision
from dse.study.map.result import LayerFigures
from dse.study.map.task import milp_warnings, proof_warnings
from dse.study.result import Result, system_metrics
from dse.study.spec import Spec
from dse.workload.precision import PrecisionName

METRICS = ("time_s", "samples_per_s", "energy_j", "sample_energy_j", "peak_memory_bytes", "macs", "utilisation")
MAX_LAYER_RUNS = 50_000
# Parts of the time. The second is the casts, transposes and packing around products.
LAUNCH, COPIES = "launch", "copies"


@dataclass(frozen=True)
class ForwardLayer(LayerFigures):
    """A kernel, named by its first layer."""

    fused: tuple[str, ...]  # the later layers that it also computes
    on_chip: tuple[str, ...]  # its tensors that, in most runs, never meet the outermost level
    optimal: bool  # its mapping, for the layer alone
    gap: float | None
    why_unproven: str | None = field(repr=False)
    time_parts_s: dict[str, float] = field(repr=False)
    energy_parts_j: dict[str, float] = field(repr=False)
    traffic_bytes: dict[str, float] = field(repr=False)
    mapping: dict[str, Any] | None = field(repr=False)  # of its first run


_COLUMNS = ("name", "shape", "count", "macs", "time_s", "energy_j", "utilisation", "bottleneck", "optimal", "gap")


@dataclass(frozen=True, kw_only=True, repr=False)
class ForwardResult(Result):
    objective: Objective
    precision: PrecisionName
    batch: int
    sustained_clock_hz: float
    resident_weight_bytes: float  # that stay on chip from one batch to the next
    traffic_bytes: dict[str, float]  # at each level, the outermost first
    layers: tuple[ForwardLayer, ...]

    def rows(self) -> list[dict[str, Any]]:
        return [
            {column: getattr(layer, column) for column in _COLUMNS}
            | {"fused": " ".join(layer.fused), "on_chip": " ".join(layer.on_chip)}
            for layer in self.layers
        ]

    def _details(self) -> dict[str, Any]:
        keys = "objective", "precision", "batch", "sustained_clock_hz", "resident_weight_bytes", "traffic_bytes"
        layers = [asdict(each) | {"fused": list(each.fused), "on_chip": list(each.on_chip)} for each in self.layers]
        return {key: getattr(self, key) for key in keys} | {"layers": layers}


def run_forward(spec: Spec, budget: Budget | None = None) -> ForwardResult:
    """At the best of the plan's precisions. Ctrl-C spends the `budget`, and the best mappings so far stand."""
    best = at_best_precision(spec, spec.objective("infer"), lambda precision: _run_at(spec, precision, budget))
    return replace(best, warnings=(*best.warnings, *forward_warnings(spec)))


def _run_at(spec: Spec, precision: PrecisionName, budget: Budget | None) -> ForwardResult:
    workload, software, options = spec.workload, spec.software, spec.sections.mapping
    objective = spec.objective("infer")
    machine = forward_machine(spec.silicon, software, precision)
    if (runs := workload.graph.layer_runs) > MAX_LAYER_RUNS:
        raise spec.tree.error(["workload"], f"{runs:,} layers, over the limit of {MAX_LAYER_RUNS:,}; use `dse map`")
    program = program_of(as_run(workload.graph, machine), workload.batch, software, machine)
    if not program.layers:
        raise spec.tree.error(["workload"], "only training runs these layers; add a product or another operation")
    memory_bytes = program.memory_bytes(machine) | {"runtime": software.runtime_memory * bool(machine.generation)}
    _check_room(spec, memory_bytes)

    sought = [
        SoughtLayer(kernel.steps[0].name, 1, each.op)
        for kernel, each in zip(program.kernels, program.layers, strict=True)
    ]
    prepare(machine)  # compiling neither counts against the limit nor waits for Ctrl-C
    limited, keep = Budget(options.time_limit, within=budget), software.forward.keeps_on_chip
    with budget.ended_by_interrupt() if budget else nullcontext():
        alone = best_mappings(sought, machine, objective, options, limited.share(1.5 if keep else 1))
        work = work_of(program, machine, objective, keep, options.method, options.padding, limited, alone)
    layers = _layers(program, work, timed(work, software, on_gpu=bool(machine.generation)), machine)

    parts = {
        "time_s": summed([layer.time_parts_s for layer in layers]),
        "energy_j": summed([layer.energy_parts_j for layer in layers]),
        "peak_memory_bytes": memory_bytes,
    }
    totals, macs = {name: sum(shares.values()) for name, shares in parts.items()}, sum(each.macs for each in layers)
    metrics = totals | {
        "samples_per_s": workload.batch / totals["time_s"],
        "sample_energy_j": totals["energy_j"] / workload.batch,
        "macs": macs,
        "utilisation": macs / (totals["time_s"] * machine.peak_macs_per_s),
    }
    warnings = [*workload.sample_warnings, *dataflow_warnings(spec.silicon.chip, {name: op for name, _, op in sought})]
    warnings += [*milp_warnings(sought, machine, options), *proof_warnings(layers)]
    return ForwardResult(
        metrics={name: metrics[name] for name in METRICS} | system_metrics(System(spec.silicon)),
        parts=parts,
        warnings=(*warnings, *chip_warnings(spec, program.ops, precision)),
        objective=objective,
        precision=precision,
        batch=workload.batch,
        sustained_clock_hz=sustained_clock_hz(spec, precision),
        resident_weight_bytes=work.resident_weight_bytes,
        traffic_bytes=summed([{level.name: 0 for level in machine.levels}, *(each.traffic_bytes for each in layers)]),
        layers=tuple(layers),
    )


def _check_room(spec: Spec, memory_bytes: dict[str, float]) -> None:
    chip, needed = spec.silicon.chip, sum(memory_bytes.values())
    if needed > (room := chip.memory_bytes):
        sizes = " + ".join(f"{name} {format_quantity(size, 'B')}" for name, size in memory_bytes.items() if size)
        fits_alone = needed - memory_bytes["activations"] * (1 - 1 / spec.workload.batch) <= room
        raise InfeasibleError(
            f"`{spec.workload.name}` needs {format_quantity(needed, 'B')} ({sizes}), and `{chip.levels[0].name}` has "
            f"{format_quantity(room, 'B')}; use {'a smaller `workload.batch`' if fits_alone else 'a larger memory'}",
            needed / room - 1,
        )


def _layers(program: Program, work: Work, timing: Timing, machine: Machine) -> list[ForwardLayer]:
    """The runs of a repeated block's kernel are listed together."""
    runs: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for index, kernel in enumerate(program.kernels):
        runs[tuple(step.name for step in kernel.steps)].append(index)
    return [_layer(names, indices, program, work, timing, machine) for names, indices in runs.items()]


def _layer(
    names: Sequence[str], indices: Sequence[int], program: Program, work: Work, timing: Timing, machine: Machine
) -> ForwardLayer:
    times_s, energies_j, traffic_bytes = [], [], []
    for index in indices:
        own, device_s = work.layers[index].cost, timing.device_s[:, index]
        copies_s, launch_s = float(device_s[EPILOGUE + 1 :].sum()), float(timing.launch_s[index])
        times_s.append({own.bottleneck: float(device_s[: EPILOGUE + 1].sum()), COPIES: copies_s, LAUNCH: launch_s})
        for kind, cost in [(work.classes[index], own), *work.extras[index]]:
            passes = float(timing.passes[kind])
            energies_j.append({part: passes * joules for part, joules in cost.energies_j.items() if part != "static"})
            traffic_bytes.append({level: passes * size for level, size in cost.traffic_bytes.items()})
    time_parts_s = {part: seconds for part, seconds in summed(times_s).items() if seconds}
    time_s, cost = sum(time_parts_s.values()), work.layers[indices[0]].cost
    energy_parts_j = summed(energies_j) | {"static": machine.static_w * time_s}
    ((on_chip, _),) = Counter(work.layers[index].on_chip for index in indices).most_common(1)
    macs = sum(program.layers[index].op.macs for index in indices)
    return ForwardLayer(
        name=names[0],
        shape=str(program.kernels[indices[0]].steps[0].op.batched(program.batch)),
        count=len(indices),
        macs=macs,
        time_s=time_s,
        energy_j=sum(energy_parts_j.values()),
        utilisation=macs / (time_s * machine.peak_macs_per_s),
        bottleneck=max(time_parts_s, key=time_parts_s.__getitem__),
        fused=tuple(names[1:]),
        on_chip=on_chip,
        optimal=cost.optimal,
        gap=cost.gap,
        why_unproven=cost.why_unproven,
        time_parts_s=time_parts_s,
        energy_parts_j=energy_parts_j,
        traffic_bytes=summed(traffic_bytes),
        mapping=mapping_data(cost.mapping, machine),
    )
