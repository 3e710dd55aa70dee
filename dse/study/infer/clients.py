"""Serving a language model: the best plan within the limits on latency, and what its tokens cost."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import isfinite

import numpy as np

from dse.inference.serving.kernels import Mapper
from dse.inference.serving.occupancy import held_tokens
from dse.inference.serving.plan import ServingPins, ServingPlan
from dse.inference.serving.replica import Replica
from dse.inference.serving.requests import Requests
from dse.inference.serving.search import Point, sweeps, trade_offs
from dse.inference.serving.server import Server
from dse.inference.serving.steady import request_energy_j
from dse.inference.serving.step import Step
from dse.spec.errors import InfeasibleError
from dse.spec.profile import KernelKind
from dse.spec.units import format_quantity
from dse.study.collective.task import network_of, network_warnings
from dse.study.coverage import chip_doubts, cover_of, kernel_kind
from dse.study.infer.serving_result import METRICS, ServingResult, TradeOff
from dse.study.result import precisions_on_chip, system_metrics
from dse.study.spec import Spec
from dse.workload.einsum import linear
from dse.workload.families.transformer import Transformer
from dse.workload.precision import PrecisionName

_TRADE_OFF_STEP = 1.05  # listed plans differ by about this much in throughput
_TRAINING_DEGREES = ("cp", "ep")


def serve_clients(spec: Spec, model: Transformer, lists_trade_offs: bool) -> ServingResult:
    """In the steady state of a closed loop."""
    server, requests = server_of(spec), spec.sections.requests
    found = sweeps(server, model, requests, pins_of(spec))
    best = found[0].best
    steady, replica, at = best.sweep.steady, best.sweep.replica, best.at
    if best.excess:
        raise beyond_limits(requests, best.plan, float(steady.ttft_s[at]), float(steady.tpot_s[at]) * requests.decodes)
    decode = Step(*(np.broadcast_to(each, steady.e2e_s.shape)[at] for each in steady.decode))
    parts = {"ttft_s": {name: float(times_s[at]) for name, times_s in steady.ttft_parts_s.items()}}
    if requests.decodes:
        rounds_s = {name: float(replica.pipeline.round_s(part, decode)) for name, part in replica.time_parts_s.items()}
        parts["tpot_s"] = rounds_s | {"prompts": float(steady.tpot_parts_s["prompts"][at])}
    rates = {"e2e_s": float(steady.e2e_s[at]), "requests_per_s": best.tokens_per_s / requests.mean_output}
    result = serving_result(
        spec,
        replica,
        best.plan,
        _point_metrics(best) | rates,
        lengths=(requests.mean_prompt, requests.mean_output, requests.longest),
        token_dynamic_j=float(request_energy_j(replica, requests, decode)) / requests.mean_output,
        cached_tokens=float(decode.decoding) * held_tokens(server.engine, requests.mean_prompt, requests.mean_output),
    )
    held, warnings = int(steady.with_room[at]), []
    if held < best.plan.concurrency:
        warnings.append(f"a replica has room for {held:,} of its {best.plan.concurrency:,} clients; the rest wait")
    return replace(
        result,
        parts=parts | result.parts,
        warnings=(*warnings, *result.warnings),
        trade_offs=tuple(_thinned(trade_offs(found) if lists_trade_offs else [best])),
    )


def server_of(spec: Spec) -> Server:
    return Server(spec.system, spec.software, network_of(spec), mapper_of(spec))


def mapper_of(spec: Spec) -> Mapper:
    return Mapper(spec.objective("infer"), spec.sections.mapping.method, spec.sections.mapping.padding)


def pins_of(spec: Spec) -> ServingPins:
    return spec.sections.plan.model_copy(update={"precision": tuple(dict.fromkeys(_precisions(spec)[0]))})


def _precisions(spec: Spec) -> tuple[tuple[PrecisionName, ...], list[str]]:
    return precisions_on_chip(spec.silicon.chip, spec.sections.plan.precision or (spec.workload.inference_precision,))


def serving_result(
    spec: Spec,
    replica: Replica,
    plan: ServingPlan,
    metrics: dict[str, float],
    lengths: tuple[float, float, int],
    token_dynamic_j: float,
    cached_tokens: float,
) -> ServingResult:
    """With what follows from the latencies and rates in `metrics`. Idle devices are paid for.

    `lengths` are of the mean prompt, the mean output and the longest request.
    """
    system, token_s = replica.server.system, 1 / metrics["tokens_per_s"]
    energies_j = system.run_energies_j(token_dynamic_j, token_s, plan.precision)
    parts = {
        "peak_memory_bytes": replica.memory_parts_bytes(min(cached_tokens, replica.kv_cache_tokens)),
        "token_energy_j": energies_j,
        "token_cost_usd": system.run_costs_usd(sum(energies_j.values()), token_s),
    }
    metrics = metrics | {name: sum(shares.values()) for name, shares in parts.items()}
    metrics |= {
        "device_tokens_per_s": metrics["tokens_per_s"] / system.devices,
        "devices_used": plan.devices,
        "devices_idle": system.devices - plan.devices,
    }
    metrics |= {name: _rounded(metrics[name]) for name in ("token_cost_usd", "token_energy_j", "device_tokens_per_s")}
    if isfinite(replica.usable_bytes):
        metrics["kv_cache_tokens"] = replica.kv_cache_tokens
    return ServingResult(
        metrics={name: metrics[name] for name in METRICS if name in metrics} | system_metrics(system),
        parts=parts | {"price_usd": system.prices_usd},
        warnings=tuple(_warnings(spec, replica, plan, lengths[2])),
        plan=plan,
        prompt_tokens=lengths[0],
        output_tokens=lengths[1],
    )


def _rounded(value: float) -> float:
    """More replicas leave some figures as they are, and a last digit must not put the smaller system on a front."""
    return float(f"{value:.12g}")


def beyond_limits(
    requests: Requests, plan: ServingPlan, ttft_s: float, tpot_s: float, cause: str = ""
) -> InfeasibleError:
    pairs = {"max_ttft": (ttft_s, requests.max_ttft), "max_tpot": (tpot_s, requests.max_tpot)}
    broken = " and ".join(
        f"{format_quantity(time_s, 's')} against `requests.{key}` of {format_quantity(limit_s, 's')}"
        for key, (time_s, limit_s) in pairs.items()
        if limit_s and time_s > limit_s
    )
    nearest = f"tp {plan.tp}, pp {plan.pp}, {plan.precision}, concurrency {plan.concurrency:,}"
    return InfeasibleError(
        f"no plan is within the limits on latency: the nearest ({nearest}) takes {broken}; "
        + (cause or "relax that, or try a narrower `plan.precision`"),
        float(requests.excess(ttft_s, tpot_s)),
    )


def kernel_kinds(precision: PrecisionName) -> set[KernelKind]:
    return {kernel_kind(linear(n=1, k=1, c=1), precision), "attention", "vector"}


def _point_metrics(point: Point) -> dict[str, float]:
    steady, devices = point.sweep.steady, point.sweep.replica.server.system.devices
    return {
        "ttft_s": float(steady.ttft_s[point.at]),
        **({"tpot_s": float(steady.tpot_s[point.at])} if point.sweep.requests.decodes else {}),
        "tokens_per_s": point.tokens_per_s,
        "device_tokens_per_s": _rounded(point.tokens_per_s / devices),
    }


def _thinned(points: list[Point]) -> Iterator[TradeOff]:
    listed = 0.0
    for point in points:
        if point.tokens_per_s >= _TRADE_OFF_STEP * listed or point is points[-1]:
            listed = point.tokens_per_s
            yield TradeOff(point.plan, _point_metrics(point))


def _warnings(spec: Spec, replica: Replica, plan: ServingPlan, longest: int) -> Iterator[str]:
    model, chip = replica.model, spec.silicon.chip
    yield from _precisions(spec)[1]
    yield from model.warnings
    for key in _TRAINING_DEGREES:
        if min(getattr(spec.sections.plan, key), default=1) > 1:
            yield f"serving has no `plan.{key}`; it is left out"
    if model.batch > 1:
        yield "serving does not read `workload.batch`; pin the clients with `plan.concurrency`"
    if spec.sections.mapping.time_limit is not None:
        yield "serving maps its layers to the end; `mapping.time_limit` is left out"
    positions = max(model.seq_len, model.max_positions or 0)
    if (model.positions == "learned" or model.max_positions) and longest > positions:
        yield f"{model.name} has {positions:,} positions, fewer than a request's {longest:,} tokens"
    unmeasured = {"a pipeline": plan.pp > 1, "a mixture of experts": model.experts > 1}
    unmeasured["tensor parallelism across nodes"] = replica.server.node_devices % plan.tp > 0
    if chip.generation and (used := [what for what, is_used in unmeasured.items() if is_used]):
        yield f"serving with {' and '.join(used)} was not checked against measurements"
    yield from network_warnings(spec, ["all_reduce"]) if plan.layout.devices > 1 else ()
    yield from (f"{chip.name}: {note}" for note in chip.notes)
    yield from chip_warnings(spec, [plan.precision])


def chip_warnings(spec: Spec, precisions: Sequence[PrecisionName]) -> Iterator[str]:
    """An engine that was fitted on this very chip has taken up its kernels' errors."""
    fits = [fit for fit in spec.software.fits if any(start.constant.startswith("serving.") for start in fit.starts)]
    own = cover_of(spec.silicon.chip, ())
    covers = (cover for fit in fits for cover in fit.covers if (cover.chip, cover.checksum) == (own.chip, own.checksum))
    measured = {kind for cover in covers for kind in cover.kernels}
    return chip_doubts(spec, {kind for name in precisions for kind in kernel_kinds(name)} - measured, precisions)
