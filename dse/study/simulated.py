"""Serving requests that arrive by themselves: at a rate, or as a trace says."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from dse.hardware.engine import Engine
from dse.inference.serving.arrivals import Arrivals, poisson_arrivals
from dse.inference.serving.plan import ServingPins, ServingPlan
from dse.inference.serving.requests import Requests
from dse.inference.serving.search import Sweep, sweeps
from dse.inference.serving.simulation import Served, simulate
from dse.inference.serving.summary import Load, latency_metrics, offered_load
from dse.inference.serving.trace import Trace, read_trace
from dse.spec.errors import InfeasibleError
from dse.study.served import ServingResult
from dse.study.serving import beyond_limits, pins_of, server_of, serving_result
from dse.study.spec import Spec
from dse.workload.families.transformer import Transformer

LAYOUTS_TRIED = 4


@dataclass(frozen=True)
class _Trial:
    """A trace is dealt to all the replicas in turn. Poisson arrivals choose one at random, so one stands for all."""

    sweep: Sweep
    requests: Requests
    trace: Trace | None
    most_running: int | None  # in a replica

    @cached_property
    def engine(self) -> Engine:
        usual = self.sweep.replica.server.engine
        each = self.most_running and -(-self.most_running // self.sweep.replica.layout.pp)
        return usual.model_copy(update={"max_running": each or usual.max_running})

    @property
    def plan(self) -> ServingPlan:
        running = self.most_running or self.engine.max_running * self.sweep.replica.layout.pp
        return replace(self.sweep.best.plan, concurrency=running)

    @property
    def copies(self) -> int:
        """Of what is simulated, in the whole system."""
        return 1 if self.trace else self.sweep.dp

    @property
    def engines(self) -> int:
        return self.sweep.replica.layout.pp * self.sweep.dp // self.copies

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
        return simulate(self.arrivals, self.engine, replica.kv_blocks, *curves, self.engines)

    @cached_property
    def load(self) -> Load:
        replica = self.sweep.replica
        return offered_load(
            self.arrivals, self.engine, replica.kv_blocks, replica.time_s, self.engines, self.per_second
        )

    @cached_property
    def latencies(self) -> dict[str, float]:
        """With the host's time before the queue."""
        host_s = self.engine.request_time
        times_s = latency_metrics(self.arrivals, self.served)
        return {name: time_s + host_s * ("tpot" not in name) for name, time_s in times_s.items()}

    @property
    def faults(self) -> tuple[int, float, bool]:
        """The worst kind first; all zero for a plan that serves every request in time."""
        excess = float(self.requests.excess(self.latencies["ttft_s"], self.latencies.get("tpot_s", 0)))
        return len(self.served.rejected), excess, self.load.is_overloaded


def serve_arrivals(spec: Spec, model: Transformer, lists_requests: bool) -> ServingResult:
    """The steady state ranks the layouts, and the first that serves these requests well is taken."""
    requests, pins = spec.sections.requests, pins_of(spec)
    if len(pins.concurrency) > 1:
        raise spec.tree.error(["plan", "concurrency"], "where requests arrive by themselves this is a cap; give one")
    trace = _trace(spec, Path(requests.trace)) if requests.trace else None
    trials = []
    for sweep in _ranked(spec, model, pins, trace)[:LAYOUTS_TRIED]:
        trials.append(_Trial(sweep, requests, trace, max(pins.concurrency, default=None)))
        if not any(trials[-1].faults):
            break
    best = min(trials, key=lambda trial: trial.faults)
    if best.faults[1]:
        raise beyond_limits(requests, best.plan, best.latencies["ttft_s"], best.latencies.get("tpot_s", 0))
    return _result(spec, best, lists_requests)


def _trace(spec: Spec, path: Path) -> Trace:
    try:
        status = path.stat()
    except (OSError, ValueError):
        raise spec.tree.error(["requests", "trace"], f"there is no file `{path}`; check the path") from None
    return _read_once(path, status.st_mtime_ns, status.st_size)


@lru_cache(maxsize=2)
def _read_once(path: Path, *_version: int) -> Trace:
    return read_trace(path)


def _ranked(spec: Spec, model: Transformer, pins: ServingPins, trace: Trace | None) -> list[Sweep]:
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
    is_served = ~np.isnan(served.finish_s)
    tokens, rate = int(trial.arrivals.output_tokens[is_served].sum()), trial.copies / served.duration_s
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
        token_dynamic_j=replica.layout.tp * served.energy_j / tokens,
        cached_tokens=served.peak_blocks * trial.engine.block_tokens * replica.layout.pp,
    )
    return replace(
        result,
        warnings=(*_warnings(trial), *result.warnings),
        simulated=_each_request(trial) if lists_requests else None,
        overloaded=load.is_overloaded,
        inputs=(Path(trial.requests.trace),) if trial.requests.trace else (),
    )


def _each_request(trial: _Trial) -> dict[str, list[Any]]:
    (arrival_s, prompts, outputs), served, host_s = trial.arrivals, trial.served, trial.engine.request_time
    times_s = {
        "ttft_s": served.first_token_s - arrival_s + host_s,
        "tpot_s": (served.finish_s - served.first_token_s) / np.where(outputs > 1, outputs - 1, np.nan),
        "e2e_s": served.finish_s - arrival_s + host_s,
    }
    columns = {"arrival_s": arrival_s, "prompt_tokens": prompts, "output_tokens": outputs}
    columns |= {name: np.where(np.isnan(each), np.array(None), each) for name, each in times_s.items()}
    columns |= {"evictions": served.restarts, "rejected": np.isnan(served.finish_s)}
    return {name: values.tolist() for name, values in columns.items()}


def _warnings(trial: _Trial) -> Iterator[str]:
    load, rejected, replica = trial.load, trial.served.rejected, trial.sweep.replica
    if load.is_overloaded and load.offered_per_s:
        offered, capacity = (f"{trial.copies * rate:,.4g}" for rate in (load.offered_per_s, load.capacity_per_s))
        yield (
            f"overloaded: {offered} requests arrive in a second, and the system serves {capacity}; "
            "the queue keeps growing, and the latencies grow with the length of the run"
        )
    if trial.trace:
        yield from trial.trace.warnings
        if len(rejected):
            first = int(rejected[np.argmin(trial.trace.lines[rejected])])
            tokens = trial.arrivals.prompt_tokens[first] + trial.arrivals.output_tokens[first]
            yield (
                f"{len(rejected):,} request(s) can never fit, and are rejected: that on line "
                f"{trial.trace.lines[first]} has {tokens:,} tokens, and the cache holds {replica.longest_request:,}"
            )
    if replica.layout.pp > 1:
        yield "a pipeline's micro-batches are simulated apart, so one's prompts never stall another's tokens"
    if trial.engine.prompt_delay_steps:
        yield "the simulation holds no prompt back; `prompt_delay_steps` is left out"
