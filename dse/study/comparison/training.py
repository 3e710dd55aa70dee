"""Comparing training: each system's fastest plan and precision, and one plan that they can all run."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import fsum, log
from typing import Any, NamedTuple

import numpy as np

from dse.spec.errors import InfeasibleError
from dse.study.as_run import precisions_on_chip
from dse.study.collective.task import network_of
from dse.study.comparison.evidence import ENERGY, cost_doubts, unbacked_aspects
from dse.study.comparison.task import ComparedTask, SystemOutcome, pinned_precisions, shared_precisions, with_changed
from dse.study.coverage import kernel_kind
from dse.study.spec import Spec
from dse.study.train.task import job_of, setup_of, train_workload
from dse.training.candidates import Fitting, fitting_plans
from dse.training.finalists import best_plans
from dse.training.memory import peak_memory_bytes
from dse.training.pipeline_parallel import inner_blocks
from dse.training.plan import Pins, Plan
from dse.training.plans import Job, Plans
from dse.training.platform import Platform
from dse.training.search import fastest_plans
from dse.training.step import score_steps
from dse.workload.precision import PrecisionName

NOMINATED = 8  # layouts, by each system
_KEPT = ("step_time_s", "mfu", "devices_used", "peak_memory_bytes")
_OF_THE_RUN = ("time_to_train_s", "energy_j", "cost_usd", "price_usd", "power_w")


class _Runner(NamedTuple):
    spec: Spec
    platform: Platform
    job: Job

    @classmethod
    def of(cls, spec: Spec, precision: PrecisionName, is_balanced: bool = True) -> "_Runner":
        platform = Platform(spec.system, spec.software, network_of(spec), spec.objective("train"))
        return cls(spec, platform, job_of(spec.workload, platform, precision, is_balanced))

    @property
    def batch(self) -> int:
        return self.spec.workload.global_batch or 1

    def plans(self, plans: Sequence[Plan]) -> Plans:
        return Plans.of(self.job, plans, [self.batch] * len(plans))

    def holds(self, peak_bytes: Any) -> Any:
        return (peak_bytes[0] <= self.platform.capacity_bytes) & (peak_bytes[1] <= self.platform.host.memory)


def _sizes(spec: Spec) -> dict[str, Any]:
    sizes = {"devices": spec.system.devices, "global_batch": spec.workload.global_batch}
    return sizes | ({"seq_len": tokens} if (tokens := spec.workload.graph.tokens_per_sample) else {})


def _precisions(spec: Spec) -> tuple[PrecisionName, ...]:
    """16-bit and fp8 training stand in for each other, but libraries have no fp8 convolutions to train with."""
    workload, chip = spec.workload, spec.silicon.chip
    if pinned := pinned_precisions(spec):
        return pinned
    wanted, graph = [workload.precision], workload.graph
    layers = (layer for index in inner_blocks(graph) for layer in graph.blocks[graph.sequence[index]].layers)
    if workload.precision == "fp8":
        wanted.append("bf16")
    elif workload.precision in ("bf16", "fp16") and "fp8" in chip.compute:
        kinds = {kernel_kind(layer.op, "bf16") for layer in layers}
        wanted += ["fp8"] if "gemm" in kinds and "convolution" not in kinds else []
    return tuple(wanted)


def _outcome(spec: Spec, pins: Pins, advises: bool = True) -> SystemOutcome[Plan]:
    result = train_workload(with_changed(spec, plan=pins), 1, advises)
    workload, found, devices = spec.workload, result.metrics, spec.system.devices
    tokens = workload.graph.tokens_per_sample
    unit = "token" if tokens else "sample"
    trained = max(workload.training_samples or 0, workload.global_batch or 1) * (tokens or 1)
    metrics = {
        f"device_{unit}s_per_s": found[f"{unit}s_per_s"] / devices,  # idle devices are paid for too
        f"{unit}s_per_s": found[f"{unit}s_per_s"],
        **{name: found[name] for name in _KEPT},
        "memory_share": found["peak_memory_bytes"] / spec.silicon.chip.memory_bytes,
        f"{unit}_cost_usd": found["cost_usd"] / trained,
        f"{unit}_energy_j": found["energy_j"] / trained,
        **{name: found[name] for name in _OF_THE_RUN},
    }
    ops = (layer.op for block in setup_of(result).job.graph.blocks for layer in block.layers)
    unbacked = unbacked_aspects(spec, {kernel_kind(op, result.plan.precision) for op in ops}, "training", talks=True)
    unbacked |= {f"{unit}_cost_usd": cost_doubts(spec), f"{unit}_energy_j": (ENERGY,), "price_usd": cost_doubts(spec)}
    return SystemOutcome(result.plan, result.plan.to_dict(), metrics, unbacked, result.warnings)


def _best(spec: Spec) -> SystemOutcome[Plan]:
    return _outcome(spec, spec.sections.plan.model_copy(update={"precision": _precisions(spec)}))


def _shared_pins(specs: Sequence[Spec]) -> Pins:
    shared: dict[str, Any] = {"precision": shared_precisions(specs, _precisions, trains=True)}
    for key in (key for key in Pins.model_fields if key != "precision"):
        pinned = [getattr(spec.sections.plan, key) for spec in specs]
        if key == "schedule" and not any(pinned):
            pinned = [spec.software.training.schedules for spec in specs]
            if len(set(pinned)) == 1:
                continue
        if not (given := [each for each in pinned if each != Pins.model_fields[key].default]):
            continue
        if key in ("stages", "recomputed"):  # each is one value, not a list of choices
            agree, shared[key] = len(set(given)) == 1, given[0]
        else:
            shared[key] = tuple(sorted(set.intersection(*map(set, given))))
            agree = bool(shared[key])
        if not agree:
            raise InfeasibleError(f"the systems allow no common `plan.{key}`")
    return Pins().model_copy(update=shared)


def _fitting_all(runner: _Runner, runners: Sequence[_Runner], pins: Pins) -> Fitting:
    fitting = fitting_plans(runner.job, runner.batch, pins, runner.platform)
    plans, rows = fitting.candidates.plans, fitting.rows
    for other in runners:
        software = other.platform.software
        if (other.job, software.without_speeds()) == (runner.job, runner.platform.software.without_speeds()):
            rows = rows[other.holds(fitting.candidates.peak_bytes[:, rows])]
        elif len(rows):
            rows = rows[other.holds(peak_memory_bytes(replace(plans.take(rows), job=other.job), software))]
    return fitting._replace(rows=rows)


def _nominees(runners: Sequence[_Runner], pins: Pins) -> Iterator[Plan]:
    """A refined plan may fit only the system that it was refined for, so the plain ones stand too."""
    for runner in runners:
        fitting = _fitting_all(runner, runners, pins)
        yield from (each.plan for each in best_plans(fitting, runner.batch, pins, runner.platform, 1)[0])
        if len(fitting.rows):
            yield from fastest_plans(fitting, runner.platform, NOMINATED).plans


def _identical(specs: Sequence[Spec]) -> list[SystemOutcome[Plan]]:
    pins = _shared_pins(specs)
    runners = [_Runner.of(spec, pins.precision[0], pins.stages != "even") for spec in specs]
    if plans := list(dict.fromkeys(_nominees(runners, pins))):
        times_s = np.transpose([score_steps(each.plans(plans), each.platform).time_s for each in runners])
        # Ties go by the plan itself, so that the systems' order decides nothing.
        for _, _, index in sorted((fsum(map(log, times_s[i])), repr(plan), i) for i, plan in enumerate(plans)):
            pinned = Pins.model_validate(plans[index].to_dict())
            try:
                outcomes = [_outcome(spec, pinned, advises=False) for spec in specs]
            except InfeasibleError:
                continue
            if len({each.choice for each in outcomes}) == 1:
                return outcomes
    raise InfeasibleError("no plan obeys all the systems' pins and fits in all their memories")


def _time_s(spec: Spec, plan: Plan) -> float:
    (precision,), _ = precisions_on_chip(spec.silicon.chip, (plan.precision,), trains=True)
    runner = _Runner.of(spec, precision)
    return float(score_steps(runner.plans([replace(plan, precision=precision)]), runner.platform).time_s[0])


TRAINING = ComparedTask(
    time_metric="step_time_s",
    shares_devices=True,
    sizes=_sizes,
    best=_best,
    identical=_identical,
    rule="of each system's fastest plans that fit them all, the one with the least geometric mean of step times",
    time_s=_time_s,
)
