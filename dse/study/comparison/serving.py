"""Comparing serving: each system's best layout, precision and concurrency, and one plan that suits them all."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from math import fsum, log
from typing import Any

import numpy as np

from dse.inference.serving.plan import PlanSection, ServingPlan
from dse.inference.serving.search import sweeps
from dse.spec.errors import InfeasibleError
from dse.study.comparison.evidence import ENERGY, cost_doubts, unbacked_aspects
from dse.study.comparison.task import ComparedTask, SystemOutcome, inference_precisions, shared_precisions, with_changed
from dse.study.infer.serving import kernel_kinds, pins_of, server_of
from dse.study.infer.serving_result import ServingResult
from dse.study.infer.task import infer_workload
from dse.study.spec import Spec
from dse.workload.families.transformer import Transformer

_SIMULATED = "no measurement backs the queues of simulated arrivals"


def _sizes(spec: Spec) -> dict[str, Any]:
    requests = spec.sections.requests
    keys = ("trace",) if requests.trace else ("prompt_tokens", "output_tokens", "per_second")
    stated = {key: getattr(requests, key) for key in (*keys, "max_ttft", "max_tpot")}
    return {"devices": spec.system.devices} | {key: value for key, value in stated.items() if value}


def _served(spec: Spec, pins: PlanSection) -> ServingResult:
    result = infer_workload(with_changed(spec, plan=pins))
    assert isinstance(result, ServingResult)
    return result


def _metrics(result: ServingResult) -> dict[str, float]:
    return result.metrics | {"token_time_s": 1 / result.metrics["tokens_per_s"]}


def _outcome(spec: Spec, pins: PlanSection) -> SystemOutcome[ServingPlan]:
    result = _served(spec, pins)
    metrics = _metrics(result)
    if result.overloaded:
        raise InfeasibleError(f"it is overloaded: requests arrive at {metrics['load']:.0%} of its capacity")
    if rejected := metrics.get("rejected_requests"):
        raise InfeasibleError(f"requests are too long for its cache: {rejected:,.0f} are rejected")
    kinds, talks = kernel_kinds(result.plan.precision), result.plan.layout.devices > 1
    unbacked = unbacked_aspects(spec, kinds, "serving", talks)
    if "evictions" in metrics:
        unbacked["e2e_s"] = (_SIMULATED,)
    unbacked |= {"token_cost_usd": cost_doubts(spec), "token_energy_j": (ENERGY,), "price_usd": cost_doubts(spec)}
    del metrics["area_mm2"]  # one chip's
    return SystemOutcome(result.plan, result.plan.to_dict(), metrics, unbacked, result.warnings)


def _best(spec: Spec) -> SystemOutcome[ServingPlan]:
    return _outcome(spec, spec.sections.plan.model_copy(update={"precision": inference_precisions(spec)}))


def _pinned(plan: ServingPlan) -> PlanSection:
    return PlanSection.model_validate(plan.to_dict())


def _shared_pins(specs: Sequence[Spec]) -> PlanSection:
    shared: dict[str, Any] = {"precision": shared_precisions(specs, inference_precisions)}
    for key in ("dp", "tp", "pp", "kv_precision", "concurrency"):
        if given := [set(own) for spec in specs if (own := getattr(spec.sections.plan, key))]:
            shared[key] = tuple(sorted(set.intersection(*given)))
            if not shared[key]:
                raise InfeasibleError(f"the systems allow no common `plan.{key}`")
    return PlanSection().model_copy(update=shared)


def _steady_plans(specs: Sequence[Spec], pins: PlanSection) -> Iterator[tuple[float, ServingPlan]]:
    """For each layout that all have room for: its best plan within the limits, after the sum of log throughputs."""
    model, requests = specs[0].workload, specs[0].sections.requests
    assert isinstance(model, Transformer)
    found = [
        {
            each.replica.layout: each
            for each in sweeps(server_of(spec), model, requests, pins_of(with_changed(spec, plan=pins)))
        }
        for spec in specs
    ]
    for layout in set(found[0]).intersection(*found):
        alike = [own[layout] for own in found]
        counts = reduce(np.intersect1d, (sweep.concurrency[sweep.excess == 0] for sweep in alike))
        if len(counts):
            rates = [sweep.tokens_per_s[np.searchsorted(sweep.concurrency, counts)] for sweep in alike]
            scores = np.log(np.sort(rates, axis=0)).sum(axis=0)
            yield float(scores.max()), replace(alike[0].best.plan, concurrency=int(counts[scores.argmax()]))


def _identical_for_clients(specs: Sequence[Spec]) -> list[SystemOutcome[ServingPlan]]:
    if not (scored := list(_steady_plans(specs, _shared_pins(specs)))):
        raise InfeasibleError("no plan fits in all the systems' memories and keeps to the limits on latency in all")
    _, plan = max(scored, key=lambda each: (each[0], repr(each[1])))
    return [_outcome(spec, _pinned(plan)) for spec in specs]


def _identical_for_arrivals(specs: Sequence[Spec]) -> list[SystemOutcome[ServingPlan]]:
    pins, plans, trials = _shared_pins(specs), set(), []
    for spec in specs:
        with suppress(InfeasibleError):
            plans.add(_served(spec, pins).plan)
    for plan in sorted(plans, key=repr):  # so that the systems' order decides no tie
        with suppress(InfeasibleError):
            trials.append([_outcome(spec, _pinned(plan)) for spec in specs])
    if not trials:
        raise InfeasibleError("no system's own plan serves these requests on all of them")
    return min(trials, key=lambda outcomes: fsum(log(each.metrics["e2e_s"]) for each in outcomes))


def _unlimited(spec: Spec, plan: ServingPlan) -> dict[str, float]:
    """A mixture of two systems need not keep to the limits that each of them does."""
    requests = spec.sections.requests.model_copy(update={"max_ttft": None, "max_tpot": None})
    return _metrics(_served(with_changed(spec, requests=requests), _pinned(plan)))


CLIENTS = ComparedTask(
    time_metric="token_time_s",
    shares_devices=True,
    sizes=_sizes,
    best=_best,
    identical=_identical_for_clients,
    rule="of the plans within every system's memory and limits, the one with the best geometric mean of throughputs",
    time_s=lambda spec, plan: _unlimited(spec, plan)["token_time_s"],
)
# Every system that keeps up delivers the same tokens, so they differ in latency.
ARRIVALS = replace(
    CLIENTS,
    time_metric="e2e_s",
    identical=_identical_for_arrivals,
    rule="of the systems' own plans that serve them all, the one with the least geometric mean of end-to-end times",
    time_s=lambda spec, plan: _unlimited(spec, plan)["e2e_s"],
)
