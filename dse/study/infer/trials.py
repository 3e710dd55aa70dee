"""Choosing the layout for requests that arrive by themselves, with a simulation of only a few."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dse.hardware.engine import Engine
from dse.inference.serving.arrivals import Arrivals, poisson_arrivals
from dse.inference.serving.estimate import Estimate, estimate
from dse.inference.serving.plan import ServingPlan
from dse.inference.serving.replica import Replica
from dse.inference.serving.requests import Requests
from dse.inference.serving.simulation import Served, simulate
from dse.inference.serving.summary import Load, latency_metrics, offered_load
from dse.inference.serving.trace import Trace

# `benchmarks/serving_layouts.py` measures what these lose against simulating every layout.
_CAPACITY_ERROR = 0.15  # of the steady state against a saturated simulation, either way
_LATENCY_ERROR = 0.3  # of one layout's estimate against another's
_MOST_RIVALS = 3  # simulated after a layout that serves


@dataclass(frozen=True)
class Trial:
    """A trace is dealt to all the replicas. Poisson arrivals choose one at random, so one stands for all."""

    replica: Replica
    dp: int
    requests: Requests
    trace: Trace | None
    concurrency: int | None  # if pinned

    @property
    def plan(self) -> ServingPlan:
        concurrency = self.concurrency or self.replica.engine.max_running
        return ServingPlan(dp=self.dp, concurrency=concurrency, **self.replica.layout._asdict())

    @cached_property
    def engine(self) -> Engine:
        """A plan cannot raise `max_running`, which has sized the workspace."""
        usual = self.replica.engine
        return usual.model_copy(update={"max_running": min(self.plan.concurrency, usual.max_running)})

    @property
    def copies(self) -> int:
        """Of what is simulated, in the whole system."""
        return 1 if self.trace else self.dp

    @property
    def engines(self) -> int:
        return self.dp // self.copies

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
    def estimate(self) -> Estimate:
        _, prompts, outputs = self.arrivals
        fitting = self.arrivals.at(np.flatnonzero(prompts + outputs <= self.replica.longest_request))
        own = estimate(self.replica, fitting, self.engines, self.engine.max_running)
        return own._replace(capacity_per_s=self.copies * own.capacity_per_s)

    @cached_property
    def served(self) -> Served:
        replica = self.replica
        curves = replica.time_s, replica.rank_energy_j
        return simulate(self.arrivals, self.engine, replica.kv_blocks, *curves, self.engines, replica.pipeline)

    @cached_property
    def load(self) -> Load:
        replica = self.replica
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
    def e2e_s(self) -> float:
        return self.latencies["e2e_s"]

    @property
    def excess(self) -> float:
        return float(self.requests.excess(self.latencies["ttft_s"], self.latencies.get("tpot_s", 0)))

    @property
    def faults(self) -> tuple[float, float]:
        """The worse kind first; both zero for a plan that serves its requests in time."""
        return self.load.is_overloaded * (self.load.load or 0), self.excess

    def beats(self, other: "Trial") -> bool:
        """By `faults`, and then by time. The capacity takes a long simulation, so it is asked for last."""
        if not other.load.is_overloaded and (self.excess, self.e2e_s) >= (other.excess, other.e2e_s):
            return False
        return (self.faults, self.e2e_s) < (other.faults, other.e2e_s)


def quickest(trials: Sequence[Trial]) -> Trial:
    """Of those that serve, the one with the least mean end-to-end time; or else the one with the least `faults`."""
    if len(trials) == 1:
        return trials[0]
    offered = trials[0].requests.per_second or 0
    best, *others = sorted(trials, key=lambda each: (max(1, offered / each.estimate.capacity_per_s), each.estimate))
    rivals = 0
    for trial in others:
        needed = (1 - _CAPACITY_ERROR) * best.estimate.capacity_per_s if best.load.is_overloaded else offered
        if (1 + _CAPACITY_ERROR) * trial.estimate.capacity_per_s < needed:
            continue
        if not any(best.faults):
            bound_s = (1 + _LATENCY_ERROR) * max(best.e2e_s, best.estimate.e2e_s)
            if rivals == _MOST_RIVALS or trial.estimate.e2e_s > bound_s:
                continue
            rivals += 1
        best = trial if trial.beats(best) else best
    return best
