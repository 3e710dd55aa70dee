"""Serving requests that arrive by themselves: at a rate, or as a trace says."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from dse.inference.serving.search import replicas_with_room
from dse.inference.serving.summary import latencies_s
from dse.inference.serving.trace import Trace, read_trace
from dse.spec.units import format_quantity
from dse.study.infer.serving import beyond_limits, pins_of, server_of, serving_result
from dse.study.infer.serving_result import ServingResult
from dse.study.infer.trials import Trial, quickest
from dse.study.sections.trace_paths import file_version
from dse.study.spec import Spec
from dse.workload.families.transformer import Transformer

_CAPACITY_NOISE = 0.03  # between one long run and another
_LONG_WAIT = 5  # times the mean time from admission to the last token


def serve_arrivals(spec: Spec, model: Transformer, lists_requests: bool) -> ServingResult:
    """Every layout that keeps up delivers the same tokens, so the quickest is taken."""
    requests, best = spec.sections.requests, quickest(trials_of(spec, model))
    if best.excess:
        times_s = best.latencies["ttft_s"], best.latencies.get("tpot_s", 0)
        raise beyond_limits(requests, best.plan, *times_s, cause="".join(f"it is {why}" for why in _overload(best)))
    return _result(spec, best, lists_requests)


def trials_of(spec: Spec, model: Transformer) -> list[Trial]:
    """One for each of the layouts that reject the fewest requests. None has been simulated yet."""
    requests, pins = spec.sections.requests, pins_of(spec)
    if len(pins.concurrency) > 1:
        raise spec.tree.error(["plan", "concurrency"], "where requests arrive by themselves this is a cap; give one")
    trace = _trace(spec, requests.trace) if requests.trace else None
    lengths = trace.arrivals.prompt_tokens + trace.arrivals.output_tokens if trace else np.array([requests.longest])
    found = replicas_with_room(server_of(spec), model, pins, int(lengths.min()))
    longest = lengths[lengths <= max(replica.longest_request for replica, _ in found)].max()
    concurrency = max(pins.concurrency, default=None)
    return [Trial(each, dp, requests, trace, concurrency) for each, dp in found if each.longest_request >= longest]


def _trace(spec: Spec, path: str) -> Trace:
    if not (version := file_version(path)):
        raise spec.tree.error(["requests", "trace"], f"there is no file `{path}`; check the path")
    return _read_once(Path(path), version)


@lru_cache(maxsize=2)
def _read_once(path: Path, _version: object) -> Trace:
    return read_trace(path)


def _result(spec: Spec, trial: Trial, lists_requests: bool) -> ServingResult:
    replica, served, load = trial.replica, trial.served, trial.load
    is_served, (_, prompts, outputs) = ~np.isnan(served.finish_s), trial.arrivals
    tokens, rate = int(outputs[is_served].sum()), trial.copies / served.duration_s
    metrics = trial.latencies | {
        "tokens_per_s": tokens * rate,
        "requests_per_s": trial.copies * served.per_second,
        "evictions": served.evictions,
        "rejected_requests": len(served.rejected),
    }
    result = serving_result(
        spec,
        replica,
        trial.plan,
        metrics | ({} if load.load is None else {"load": load.load}),
        lengths=(float(prompts.mean()), float(outputs.mean()), int((prompts + outputs)[is_served].max())),
        token_dynamic_j=replica.layout.tp * served.energy_j / tokens,
        cached_tokens=served.peak_blocks * trial.engine.block_tokens,
    )
    return replace(
        result,
        warnings=(*_warnings(trial), *result.warnings),
        _simulated=_each_request(trial) if lists_requests else None,
        overloaded=load.is_overloaded,
        replicas_simulated=trial.engines,
    )


def _each_request(trial: Trial) -> dict[str, list[Any]]:
    served, columns = trial.served, trial.arrivals._asdict()
    times_s = latencies_s(trial.arrivals, served, trial.engine.request_time)
    columns |= {name: np.where(np.isnan(each), np.array(None), each) for name, each in times_s.items()}
    columns |= {"evictions": served.restarts, "rejected": np.isnan(served.finish_s)}
    return {name: values.tolist() for name, values in columns.items()}


def _overload(trial: Trial) -> Iterator[str]:
    """The capacity is that of staggered requests. Those that a backlog starts together may be served faster."""
    if (load := trial.load).is_overloaded and load.offered_per_s:
        rates = load.offered_per_s, load.capacity_per_s, trial.served.per_second
        offered, capacity, served = (f"{trial.copies * rate:,.4g}" for rate in rates)
        why = f"overloaded: {offered} requests arrive in a second, and this plan keeps up with {capacity}"
        is_faster = trial.served.per_second > (1 + _CAPACITY_NOISE) * load.capacity_per_s
        yield why + f" (it serves {served} here, as a backlog starts requests in step)" * is_faster


def _long_waits(trial: Trial) -> Iterator[str]:
    served, load = trial.served, trial.load
    waits_s = (served.admitted_s - trial.arrivals.arrival_s)[~np.isnan(served.admitted_s)]
    is_long = waits_s > _LONG_WAIT * np.nanmean(served.finish_s - served.admitted_s)
    if load.load is not None and not load.is_overloaded and is_long.mean() > 0.01:
        yield (
            f"overloaded in peaks, at a mean load of {load.load:.1%}: {is_long.mean():.0%} of the requests queue far "
            f"longer than they run, for up to {format_quantity(float(waits_s.max()), 's')}"
        )


def _warnings(trial: Trial) -> Iterator[str]:
    rejected, replica = trial.served.rejected, trial.replica
    yield from (f"{why}; the queue and the latencies grow with the length of the run" for why in _overload(trial))
    yield from _long_waits(trial)
    if trial.trace:
        yield from trial.trace.warnings
        if len(rejected):
            first = int(rejected[np.argmin(trial.trace.lines[rejected])])
            tokens = trial.arrivals.prompt_tokens[first] + trial.arrivals.output_tokens[first]
            yield (
                f"{len(rejected):,} request(s) can never fit, and are rejected: that on line "
                f"{trial.trace.lines[first]} has {tokens:,} tokens, and the cache holds {replica.longest_request:,}"
            )
    if (most := trial.engine.max_running) < trial.plan.concurrency:
        yield (
            f"a replica runs at most {most:,} requests, fewer than `plan.concurrency`; "
            "raise `software.serving.max_running`"
        )
    if trial.engine.prompt_delay_steps:
        yield "the simulation holds no prompt back; `prompt_delay_steps` is left out"
