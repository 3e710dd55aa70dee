"""The `train` task: the fastest plan that fits, and what a whole run then costs."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from dse.network.algorithms import Kind
from dse.spec.model import FieldError
from dse.spec.units import format_quantity
from dse.study.as_run import as_run, precisions_on_chip
from dse.study.collective.task import network_of, network_warnings
from dse.study.coverage import chip_warnings, sustained_clock_hz
from dse.study.dataflow_warnings import dataflow_warnings
from dse.study.result import Result, system_metrics
from dse.study.spec import Spec
from dse.study.train.warnings import plan_warnings
from dse.training.candidates import fitting_plans
from dse.training.finalists import best_plans
from dse.training.optimizer import MOMENTS
from dse.training.overflow import out_of_memory, remedies
from dse.training.plan import Plan
from dse.training.plans import Job
from dse.training.platform import Platform
from dse.training.run import Run, checkpoint_bytes, whole_run
from dse.training.scored import ScoredPlan
from dse.workload.families import Workload
from dse.workload.precision import PrecisionName

_PLAN_METRICS = ("step_time_s", "peak_memory_bytes", "mfu", "devices_used")


class RunnerUp(NamedTuple):
    plan: Plan
    metrics: dict[str, float]


class Setup(NamedTuple):
    """What a result was computed from, for the exports that describe more than its figures."""

    workload: Workload
    job: Job
    global_batch: int
    platform: Platform


@dataclass(frozen=True, kw_only=True, repr=False)
class TrainResult(Result):
    """`runners_up` holds the best plan of each of the next fastest layouts (dp, tp, pp, cp, ep)."""

    plan: Plan
    runners_up: tuple[RunnerUp, ...]
    rank_memory_bytes: tuple[dict[str, float], ...]  # the parts of each pipeline rank's peak
    plan_counts: dict[str, int]
    plan_rejections: dict[str, int]  # the plans that break each rule
    tier_sizes: dict[str, int]
    sustained_clock_hz: float  # what the chip's power limit leaves of its clock
    _setup: Setup = field(compare=False)

    def rows(self) -> list[dict[str, Any]]:
        best = RunnerUp(self.plan, {name: self.metrics[name] for name in _PLAN_METRICS})
        return [plan.row() | metrics for plan, metrics in (best, *self.runners_up)]

    def _details(self) -> dict[str, Any]:
        return {
            "plan": self.plan.to_dict(),
            "runners_up": [{"plan": plan.to_dict(), "metrics": metrics} for plan, metrics in self.runners_up],
            "rank_memory_bytes": list(self.rank_memory_bytes),
            "plan_counts": self.plan_counts,
            "plan_rejections": self.plan_rejections,
            "tier_sizes": self.tier_sizes,
            "sustained_clock_hz": self.sustained_clock_hz,
        }


def setup_of(result: TrainResult) -> Setup:
    """A function, as a result's attributes are public names."""
    return result._setup


def _plan_metrics(scored: ScoredPlan) -> dict[str, float]:
    return {name: getattr(scored, name) for name in _PLAN_METRICS}


def job_of(workload: Workload, platform: Platform, precision: PrecisionName, is_balanced: bool = True) -> Job:
    """May raise a FieldError."""
    return Job(as_run(workload.training_graph, platform.machine(precision)), MOMENTS[workload.optimizer], is_balanced)


def _collectives_of(plan: Plan) -> list[Kind]:
    is_gathered = bool(plan.zero or plan.sequence_parallel or plan.cp > 1)
    is_used: dict[Kind, bool] = {"all_reduce": True, "all_gather": is_gathered, "all_to_all": plan.ep > 1}
    return [kind for kind, used in is_used.items() if used]


def _run_warnings(run: Run) -> list[str]:
    if run.goodput >= 0.5:
        return []
    failing = f", with a failure every {format_quantity(run.mtbf_s, 's')}" if run.failures else ""
    outcome = "the run would never end" if run.goodput < 1e-6 else f"only {run.goodput:.2%} of the run makes progress"
    return [f"{outcome}{failing}; check `technology.reliability`"]


def train_workload(spec: Spec, layouts: int, advises: bool = False) -> TrainResult:
    """If it `advises` and nothing fits, it also finds the changes that would help."""
    workload, system, pins = spec.workload, spec.system, spec.sections.plan
    if (batch := workload.global_batch) is None:
        raise spec.tree.error(["workload", "global_batch"], "missing; training needs the samples in one step")
    precisions, warnings = precisions_on_chip(spec.silicon.chip, pins.precision or (workload.precision,), trains=True)
    platform = Platform(system, spec.software, network_of(spec), spec.objective("train"))
    pins = pins.model_copy(update={"precision": precisions})
    try:
        job = job_of(workload, platform, precisions[0], is_balanced=pins.stages != "even")
    except FieldError as error:
        raise spec.tree.error(["workload", *error.path], str(error)) from None
    graph, fitting = job.graph, fitting_plans(job, batch, pins, platform)
    scored, timed = best_plans(fitting, batch, pins, platform, layouts)
    if not scored:
        can_grow = any(tier.fixed_size is None for tier in spec.sections.network)
        raise out_of_memory(
            fitting, platform, list(remedies(job, batch, pins, platform, can_grow)) if advises else None
        )
    best, *others = scored

    warnings += workload.training_warnings
    ops = {layer.name: layer.op for block in graph.blocks for layer in block.layers}
    warnings += dataflow_warnings(system.silicon.chip, ops)
    warnings += network_warnings(spec, _collectives_of(best.plan))
    warnings += plan_warnings(spec, best.plan)
    if workload.training_samples is None:
        warnings.append("the workload has no budget of `tokens` or `samples`, so a run is one step")
    every = (layer.op for block in graph.blocks for layer in block.layers)
    warnings += chip_warnings(spec, every, best.plan.precision)
    steps = max(1, (workload.training_samples or batch) / batch)
    saved_bytes, reliability = checkpoint_bytes(job, best.plan.precision), system.silicon.technology.reliability
    run = whole_run(steps, best.step_time_s, saved_bytes, best.devices_used, reliability)
    warnings += _run_warnings(run)
    run_s, steps_run = run.time_s, steps + run.lost_work_s / best.step_time_s
    energies_j = system.run_energies_j(steps_run * best.dynamic_energy_j, run_s, best.plan.precision)
    costs_usd = system.run_costs_usd(sum(energies_j.values()), run_s)
    metrics = _plan_metrics(best) | {
        "devices_idle": system.devices - best.devices_used,
        "host_memory_bytes": best.host_memory_bytes,
        "exposed_communication_s": sum(best.step_parts_s[part] for part in (*best.hidden_parts_s, "contention")),
        "hidden_communication_s": sum(best.hidden_parts_s.values()),
        "samples_per_s": batch / best.step_time_s,
    }
    if tokens := workload.graph.tokens_per_sample:
        metrics["tokens_per_s"] = tokens * metrics["samples_per_s"]
        metrics["device_tokens_per_s"] = metrics["tokens_per_s"] / system.devices
    metrics |= {
        "time_to_train_s": run_s,
        "goodput": run.goodput,
        "failures": run.failures,
        "checkpoint_interval_s": run.interval_s,
        "energy_j": sum(energies_j.values()),
        "cost_usd": sum(costs_usd.values()),
        "parameters": workload.graph.parameters,
    }
    return TrainResult(
        metrics=metrics | system_metrics(system),
        parts={
            "step_time_s": best.step_parts_s,
            "hidden_communication_s": best.hidden_parts_s,
            "peak_memory_bytes": best.memory_parts_bytes,
            "time_to_train_s": run.parts_s,
            "energy_j": energies_j,
            "cost_usd": costs_usd,
            "price_usd": system.prices_usd,
        },
        warnings=tuple(warnings),
        plan=best.plan,
        runners_up=tuple(RunnerUp(other.plan, _plan_metrics(other)) for other in others),
        rank_memory_bytes=best.ranks_bytes,
        plan_counts={"legal": fitting.legal, "fitting": len(fitting.rows), "timed": timed},
        plan_rejections=dict(fitting.rejected),
        tier_sizes={tier.name: tier.size for tier in system.tiers},
        sustained_clock_hz=sustained_clock_hz(spec, best.plan.precision),
        _setup=Setup(workload, job, batch, platform),
    )
