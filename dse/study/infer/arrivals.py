"""Serving requests that arrive by themselves: at a rate, or as a trace says."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from dse.hardware.engine import Engine
from dse.inference.serving.arrivals import Arrivals, poisson_arrivals
from dse.inference.serving.plan import PlanSection, ServingPlan
from dse.inference.serving.requests import Requests
from dse.inference.serving.search import Sweep, sweeps
from dse.inference.serving.simulation import Served, simulate
from dse.inference.serving.summary import Load, latencies_s, latency_metrics, offered_load
from dse.inference.serving.trace import Trace, read_trace
from dse.spec.errors import InfeasibleError
from dse.spec.units import format_quantity
from dse.study.infer.serving import beyond_limits, pins_of, server_of, serving_result
from dse.study.infer.serving_result import ServingResult
from dse.study.sections.trace_paths import file_version
from dse.study.spec import Spec
from dse.workload.families.transformer import Transformer

_HOPELESS = 0.7  # of an overloaded layout's throughput in the steady state, below which another is not tried
_POISSON_KEYS = ("prompt_tokens", "output_tokens", "min_length_ratio", "count", "seed")
_LONG_WAIT = 5  # times the mean time from admission to the last token


@dataclass(frozen=True)
class _Trial:
    """A trace is dealt to all the replicas. Poisson arrivals choose one at random, so one stands for all."""

    sweep: Sweep
    requests: Requests
    trace: Trace | None
    most_running: int | None  # in a replica

    @cached_property
    def engine(self) -> Engine:
        usual = self.sweep.replica.engine
        return usual.model_copy(update={"max_running": self.most_running or usual.max_running})

    @property
    def plan(self) -> ServingPlan:
        return replace(self.sweep.best.plan, concurrency=self.engine.max_running)

    @property
    def copies(self) -> int:
        """Of what is simulated, in the whole system."""
        return 1 if self.trace else self.sweep.dp

    @property
    def engines(self) -> int:
        return self.sweep.dp // self.copies

    @property
    def per_second(self) -> float | None:
        return self.requests.per_second and self.requests.per_second / self.copies

    @cached_property
    def arrivals(self) -> Arrivals:
        if self.trace:
            return self.trace.arrivals
        assert self.per_second
        asked = self.requests
        lengths = asked.prompt_tokens, asked.output_tokens, asked.min_length_ratio
        return poisson_arrivals(self.per_second, asked.count, *lengths, asked.seed)

    @cached_property
    def served(self) -> Served:
        replica = self.sweep.replica
        curves = replica.time_s, replica.rank_energy_j
        return simulate(self.arrivals, self.engine, replica.kv_blocks, *curves, self.engines, replica.pipeline)

    @cached_property
    def load(self) -> Load:
        replica = self.sweep.replica
        return offered_load(
            self.arrivals,
            self.engine,
            replica.kv_blocks,
            replica.time_s,
            self.engines,
            self.per_second,
            replica.pipeline,
        )

    @cached_property
    def latencies(self) -> dict[str, float]:
        return latency_metrics(self.arrivals, self.served, self.engine.request_time)

    @property
    def excess(self) -> float:
        return float(self.requests.excess(self.latencies["ttft_s"], self.latencies.get("tpot_s", 0)))

    @property
    def faults(self) -> tuple[float, ...]:
        """The worst kind first; all zero for a plan that serves every request in time."""
        return len(self.served.rejected), self.load.is_overloaded * (self.load.load or 0), self.excess


def serve_arrivals(spec: Spec, model: Transformer, lists_requests: bool) -> ServingResult:
    """The steady state ranks the layouts, and the first that serves these requests well is taken."""
    requests, pins = spec.sections.requests, pins_of(spec)
    if len(pins.concurrency) > 1:
        raise spec.tree.error(["plan", "concurrency"], "where requests arrive by themselves this is a cap; give one")
    trace = _trace(spec, requests.trace) if requests.trace else None
    trials, too_slow = [], 0.0
    for sweep in _ranked(spec, model, pins, trace):
        if sweep.tokens_per_s.max() < _HOPELESS * too_slow and not pins.concurrency:
            continue
        trials.append(trial := _Trial(sweep, requests, trace, max(pins.concurrency, default=None)))
        if not any(trial.faults):
            break
        too_slow = max(too_slow, trial.load.is_overloaded * sweep.tokens_per_s.max())
    best = min(trials, key=lambda trial: trial.faults)
    if best.excess:
        times_s = best.latencies["ttft_s"], best.latencies.get("tpot_s", 0)
        raise beyond_limits(requests, best.plan, *times_s, cause="".join(f"it is {why}" for why in _overload(best)))
    return _result(spec, best, lists_requests)


def _trace(spec: Spec, path: str) -> Trace:
    if not (version := file_version(path)):
        raise spec.tree.error(["requests", "trace"], f"there is no file `{path}`; check the path")
    return _read_once(Path(path), version)


@lru_cache(maxsize=2)
def _read_once(path: Path, _version: object) -> Trace:
    return read_trace(path)


def _ranked(spec: Spec, model: Transformer, pins: PlanSection, trace: Trace | None) -> list[Sweep]:
    """Of a trace, by its mean lengths; those that hold its longest request come first."""
    requests, free = spec.sections.requests, pins.model_copy(update={"concurrency": ()})
    if trace is None:
        return sweeps(server_of(spec), model, requests, free)
    _, prompts, outputs = trace.arrivals
    means = {"prompt_tokens": int(prompts.mean()), "output_tokens": int(outputs.mean()), "min_length_ratio": 1}
    longest = int((prompts + outputs).max())
    try:
        found = sweeps(server_of(spec), model, requests.model_copy(update=means), free, longest)
    except InfeasibleError:  # some requests will be rejected, and so the roomiest layouts are best
        found = sweeps(server_of(spec), model, requests.model_copy(update=means), free, int((prompts + outputs).min()))
        found.sort(key=lambda sweep: -sweep.replica.longest_request)
    return found


def _result(spec: Spec, trial: _Trial, lists_requests: bool) -> ServingResult:
    replica, served, load = trial.sweep.replica, trial.served, trial.load
    is_served, (_, prompts, outputs) = ~np.isnan(served.finish_s), trial.arrivals
    tokens, rate = int(outputs[is_served].sum()), trial.copies / served.duration_s
    metrics = trial.latencies | {
        "tokens_per_s": tokens * rate,
        "requests_per_s": int(is_served.sum()) * rate,
        "evictions": served.evictions,
        "rejected_requests": len(served.rejected),
    }
    result = serving_result(
        spec,
        replica,
        trial.plan,
        metrics | ({} if load.load is None else {"load": load.load}),
        lengths=(float(prompts.mean()), float(outputs.mean()), int((prompts + outputs).max())),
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


def _each_request(trial: _Trial) -> dict[str, list[Any]]:
    served, columns = trial.served, trial.arrivals._asdict()
    times_s = latencies_s(trial.arrivals, served, trial.engine.request_time)
    columns |= {name: np.where(np.isnan(each), np.array(None), each) for name, each in times_s.items()}
    columns |= {"evictions": served.restarts, "rejected": np.isnan(served.finish_s)}
    return {name: values.tolist() for name, values in columns.items()}


def _overload(trial: _Trial) -> Iterator[str]:
    if (load := trial.load).is_overloaded and load.offered_per_s:
        offered, capacity = (f"{trial.copies * rate:,.4g}" for rate in (load.offered_per_s, load.capacity_per_s))
        yield f"overloaded: {offered} requests arrive in a second, and this plan serves {capacity}"


def _long_waits(trial: _Trial) -> Iterator[str]:
    served, load = trial.served, trial.load
    waits_s = (served.admitted_s - trial.arrivals.arrival_s)[~np.isnan(served.admitted_s)]
    is_long = waits_s > _LONG_WAIT * np.nanmean(served.finish_s - served.admitted_s)
    if load.load is not None and not load.is_overloaded and is_long.mean() > 0.01:
        yield (
            f"overloaded in peaks, at a mean load of {load.load:.1%}: {is_long.mean():.0%} of the requests queue far "
            f"longer than they run, for up to {format_quantity(float(waits_s.max()), 's')}"
        )


def _warnings(trial: _Trial) -> Iterator[str]:
    rejected, replica = trial.served.rejected, trial.sweep.replica
    yield from (f"{why}; the queue and the latencies grow with the length of the run" for why in _overload(trial))
    yield from _long_waits(trial)
    if trial.trace:
        yield from trial.trace.warnings
        if unread := [key for key in _POISSON_KEYS if key in trial.requests.model_fields_set]:
            yield f"the trace gives the requests, so `requests.{unread[0]}` is left out"
        if len(rejected):
            first = int(rejected[np.argmin(trial.trace.lines[rejected])])
            tokens = trial.arrivals.prompt_tokens[first] + trial.arrivals.output_tokens[first]
            yield (
                f"{len(rejected):,} request(s) can never fit, and are rejected: that on line "
                f"{trial.trace.lines[first]} has {tokens:,} tokens, and the cache holds {replica.longest_request:,}"
            )
    if trial.engine.prompt_delay_steps:
        yield "the simulation holds no prompt back; `prompt_delay_steps` is left out"
