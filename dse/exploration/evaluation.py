"""One design's outcome, and how a design gets it."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal
from hashlib import sha256
from math import isfinite
from numbers import Real
from typing import Any

import numpy as np

from dse.exploration.checks.question import question_of
from dse.inference.serving.plan import ServingPlan
from dse.spec.errors import InfeasibleError, MismatchError, NoneFoundError, SpecError, closest
from dse.spec.loader import Setting
from dse.spec.tree import Place, fold, to_python
from dse.spec.units import in_base_units
from dse.spec.writer import dump_line
from dse.study.metrics import format_metric
from dse.study.sections.alternatives import expanded, find_alternative
from dse.study.sections.explore import Question
from dse.study.sections.workloads import geometric_mean
from dse.study.spec import Spec
from dse.study.tasks import HARDWARE_METRICS, TASKS, needs_arrivals
from dse.training.plan import Plan

AnyPlan = Plan | ServingPlan


@dataclass(frozen=True)
class Evaluation:
    """An infeasible design has a `reason`, and an `excess`: how far off it is, as a share of the limit it breaks.

    One that only breaks the study's own limits, or cannot be built, still has its metrics.
    """

    design: dict[str, Any]
    metrics: dict[str, float] = field(default_factory=dict)
    plan: AnyPlan | None = None
    reason: str = ""
    excess: float = 0
    warnings: tuple[str, ...] = field(default=(), repr=False)
    parts: dict[str, dict[str, float]] = field(default_factory=dict, repr=False)  # shares that sum to some metrics
    plans: dict[str, AnyPlan] = field(default_factory=dict, repr=False)  # in place of `plan`, for each of `workloads`
    optimal: bool = field(default=True, repr=False)  # false where a better mapping may exist
    _named: tuple[str, ...] = field(default=(), repr=False)  # the knobs whose value is an alternative's name
    outside: bool = field(default=False, repr=False)  # an unmodified spec not in the space, which `design` describes
    _overloaded: tuple[str, ...] = field(default=(), repr=False)  # the `load` of each queue that keeps growing

    @property
    def feasible(self) -> bool:
        return not self.reason

    @property
    def id(self) -> str:
        """The same for the same design in any run, whatever units it is written in.

        A baseline outside the space sets no knob, though its values may read like those of a design that pins them.
        """
        values = {} if self.outside else {fold(path): value for path, value in self._in_base_units().items()}
        return "d" + sha256(json.dumps(values, sort_keys=True, default=str).encode()).hexdigest()[:12]

    def _in_base_units(self) -> dict[str, Any]:
        """A name stays a name, even one like `400 Gb/s`."""
        return {path: value if path in self._named else in_base_units(value) for path, value in self.design.items()}

    def to_dict(self) -> dict[str, Any]:
        plan = self.plan and self.plan.to_dict()
        verdict = {"feasible": self.feasible} | (
            {} if self.feasible else {"reason": self.reason, "excess": self.excess}
        )
        plans = {"plans": {name: own.to_dict() for name, own in self.plans.items()}} if self.plans else {}
        shown = {"id": self.id, "design": dict(self.design), "plan": plan, **plans, "metrics": dict(self.metrics)}
        return shown | verdict | ({} if self.optimal else {"optimal": False})

    def row(self) -> dict[str, Any]:
        """Flat, with numbers in SI units."""
        design = {
            path: json.dumps(value) if isinstance(value, dict | list) else value
            for path, value in self._in_base_units().items()
        }
        plans = (
            {"plan": self.plan} if self.plan else {f"workloads.{name}.plan": own for name, own in self.plans.items()}
        )
        pins = {f"{path}.{key}": value for path, plan in plans.items() for key, value in plan.row().items()}
        return {"id": self.id} | design | pins | {path: design[path] for path in self._named} | self.metrics


OwnMetrics = Mapping[str, Callable[[Evaluation], float]]


def nearest_misses(evaluations: Iterable[Evaluation]) -> list[tuple[int, Evaluation]]:
    """For each kind of reason, commonest first: how many designs fail so, and the nearest of them to working.

    A reason names its kind before its first colon, and gives its figures after it.
    """
    kinds = defaultdict(list)
    for each in evaluations:
        if not each.feasible:
            kinds[each.reason.partition(": ")[0]].append(each)
    return [
        (len(same), min(same, key=lambda each: each.excess)) for same in sorted(kinds.values(), key=len, reverse=True)
    ]


def describe(design: Mapping[str, Any]) -> str:
    shown = (f"{path}={value if isinstance(value, str) else dump_line(value)}" for path, value in design.items())
    return ", ".join(shown) or "the unmodified spec"


def apply_design(spec: Spec, design: Mapping[str, Any]) -> Spec:
    """The spec with a design's values. Errors point at the knob's line, where the study lists that value."""
    listed = spec.sections.explore.vary if spec.sections.explore else {}
    settings = [
        Setting(
            path,
            value,
            spec.tree.locate(("explore", "vary", path))[0] if value in listed.get(path, ()) else Place("the design"),
        )
        for path, value in design.items()
    ]
    return spec.changed([Setting("explore", None, spec.tree.place), *expanded(spec.tree, settings)])


def unevaluated(spec: Spec, design: Mapping[str, Any]) -> Evaluation:
    """A design as results show it, with each alternative's name spelt as in the spec."""
    names = {path: name for path, value in design.items() if (name := find_alternative(spec.tree, path, value))}
    return Evaluation(to_python(dict(design)) | names, _named=tuple(sorted(names)))


def evaluate_design(spec: Spec, design: Mapping[str, Any]) -> Evaluation:
    """What the models say of a design. It does not depend on the study's objectives or limits."""
    blank = unevaluated(spec, design)
    try:
        changed = apply_design(spec, design)
        evaluation = _of_members(blank, changed) if changed.members else _of_workload(blank, changed)
    except InfeasibleError as error:
        return replace(blank, reason=str(error), excess=error.excess)
    except (MismatchError, NoneFoundError) as error:
        return replace(blank, reason=str(error), excess=1, optimal=isinstance(error, MismatchError))
    problems = changed.silicon.build_problems()
    return replace(evaluation, reason="; ".join(problems), excess=sum(problems.values()))


def _of_workload(blank: Evaluation, spec: Spec) -> Evaluation:
    task = TASKS[spec.task]
    result = task.run(spec)
    found = replace(blank, metrics=result.metrics, parts=result.parts, warnings=result.warnings)
    overloaded = ("load",) * getattr(result, "overloaded", False)
    return replace(found, plan=getattr(result, "plan", None), optimal=task.is_proven(result), _overloaded=overloaded)


def _of_members(blank: Evaluation, spec: Spec) -> Evaluation:
    """A design must serve every workload, whatever its weight."""
    found = {}
    for name, member in spec.members.items():
        try:
            found[name] = _of_workload(blank, member)
        except (InfeasibleError, NoneFoundError) as error:
            error.args = (f"for `{name}`, {error}",)
            raise
        except SpecError as error:
            error.args = (str(error).replace(": `workload.", f": `workloads.{name}.", 1),)
            raise
    weighted = [(found[item.name].metrics, item.weight) for item in spec.sections.workloads if item.weight]
    means = {
        metric: geometric_mean([(own[metric], weight) for own, weight in weighted if metric in own])
        for metric in dict.fromkeys(metric for own, _ in weighted for metric in own)
    }
    means |= {key: max(own.metrics[key] for own in found.values()) for key in HARDWARE_METRICS if key in means}
    warnings = (
        text if all(text in each.warnings for each in found.values()) or text.startswith(name) else f"{name}: {text}"
        for name, own in found.items()
        for text in own.warnings
    )
    return replace(
        blank,
        metrics=means | {f"{name}.{key}": value for name, own in found.items() for key, value in own.metrics.items()},
        parts={f"{name}.{key}": value for name, own in found.items() for key, value in own.parts.items()},
        plans={name: own.plan for name, own in found.items() if own.plan},
        warnings=tuple(dict.fromkeys(warnings)),
        optimal=all(own.optimal for own in found.values()),
        _overloaded=tuple(f"{name}.{metric}" for name, own in found.items() for metric in own._overloaded),
    )


def judged(evaluation: Evaluation, spec: Spec, own_metrics: OwnMetrics) -> Evaluation:
    """With the caller's own metrics, and held to the study's limits. It runs in the caller's process."""
    if not evaluation.metrics:
        return evaluation
    for name, metric in own_metrics.items():
        evaluation = replace(evaluation, metrics=evaluation.metrics | {name: _own_value(name, metric, evaluation)})
    question = question_of(spec, own_metrics) if spec.sections.explore else None
    broken = _unserved(evaluation, question) | (_broken_limits(spec, question, evaluation) if question else {})
    reason = "; ".join(filter(None, (evaluation.reason, *broken)))
    return replace(evaluation, reason=reason, excess=evaluation.excess + sum(broken.values()))


class MetricError(SpecError):
    """A design lacks a metric that the study names, or the caller's function failed on it."""


def _own_value(name: str, metric: Callable[[Evaluation], float], evaluation: Evaluation) -> float:
    def blame(problem: str) -> MetricError:
        return MetricError(f"`metrics`: for design {evaluation.id} ({describe(evaluation.design)}), `{name}` {problem}")

    try:
        value: object = metric(evaluation)
    except Exception as error:
        key = error.args[0] if isinstance(error, KeyError) and error.args else None
        meant = key and closest(key, [*evaluation.metrics, *evaluation.design])
        mend = f"did you mean `{meant}`?" if meant and meant != key else "mend the function"
        raise blame(f"raised {type(error).__name__}: {error}; {mend}") from error
    if not isinstance(value, Real | Decimal | np.bool_):
        raise blame(f"gave {value!r}; return one number")
    if not isfinite(value):
        raise blame(f"gave {value}; return a finite number, and rule designs out with a limit under `require`")
    return float(value)


def _unserved(evaluation: Evaluation, question: Question | None) -> dict[str, float]:
    """A design that falls behind, or drops the longest requests, may well look good. A `max` says what is accepted."""
    accepted = {metric for metric, side, _ in question.limits() if side == "max"} if question else set()
    broken = {}
    for metric, value in evaluation.metrics.items():
        workload, _, name = metric.rpartition(".")
        if metric in accepted or name in accepted:
            continue
        whose = f"for `{workload}`, " * bool(workload)
        if metric in evaluation._overloaded:
            broken[f"{whose}the system is overloaded: requests arrive at {value:.0%} of its capacity"] = value - 1
        elif name == "rejected_requests" and value and bool(workload) == bool(evaluation.plans):
            broken[f"{whose}requests are too long for the cache: {value:,.0f} are rejected"] = value / (1 + value)
    return broken


def _broken_limits(spec: Spec, question: Question, evaluation: Evaluation) -> dict[str, float]:
    """Each one's excess is a share of the limit, or the plain distance from a limit of zero."""
    metrics = evaluation.metrics
    for metric in (*question.minimize, *question.maximize, *question.require):
        if metric not in metrics:
            whose = f"the workload of {describe(evaluation.design)}" if evaluation.design else "this workload"
            mend = "choose another metric"
            if needs_arrivals(metric.rpartition(".")[2]) and any(name.endswith("ttft_s") for name in metrics):
                mend = f"simulate arrivals with `requests.per_second` or `requests.trace`, or {mend}"
            raise MetricError(str(spec.tree.error(["explore"], f"{whose} has no `{metric}`; {mend}")))
    broken = {}
    for metric, side, limit in question.limits():
        if (beyond := (metrics[metric] - limit) * (1 if side == "max" else -1)) > 0:
            value, bound = (format_metric(metric, number) for number in (metrics[metric], limit))
            reason = f"{metric} is {'over' if side == 'max' else 'under'} its limit: {value} against {bound}"
            broken[reason] = beyond / (abs(limit) or 1)
    return broken
