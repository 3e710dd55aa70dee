"""Serving clients that wait their turn: the best plan within the limits on latency."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from dse.inference.serving.occupancy import held_tokens
from dse.inference.serving.search import Point, sweeps, trade_offs
from dse.inference.serving.steady import request_energy_j
from dse.inference.serving.step import Step
from dse.study.infer.serving import beyond_limits, pins_of, rounded, server_of, serving_result
from dse.study.infer.serving_result import ServingResult, TradeOff
from dse.study.spec import Spec
from dse.workload.families.transformer import Transformer

_TRADE_OFF_STEP = 1.05  # listed plans differ by about this much in throughput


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


def _point_metrics(point: Point) -> dict[str, float]:
    steady, devices = point.sweep.steady, point.sweep.replica.server.system.devices
    return {
        "ttft_s": float(steady.ttft_s[point.at]),
        **({"tpot_s": float(steady.tpot_s[point.at])} if point.sweep.requests.decodes else {}),
        "tokens_per_s": point.tokens_per_s,
        "device_tokens_per_s": rounded(point.tokens_per_s / devices),
    }


def _thinned(points: list[Point]) -> Iterator[TradeOff]:
    listed = 0.0
    for point in points:
        if point.tokens_per_s >= _TRADE_OFF_STEP * listed or point is points[-1]:
            listed = point.tokens_per_s
            yield TradeOff(point.plan, _point_metrics(point))
