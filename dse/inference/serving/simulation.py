"""Serving, request by request: the requests are dealt to equal engines, and their steps are added up."""

from collections.abc import Iterator
from dataclasses import dataclass
from heapq import heapreplace
from itertools import chain, islice

import numpy as np

from dse.arrays import Floats, Ints
from dse.hardware.engine import Engine
from dse.inference.serving.arrivals import Arrivals
from dse.inference.serving.pipeline import ONE_STAGE, ServingPipeline
from dse.inference.serving.scheduler import Scheduler, StepTimes, Stretch, watermark_blocks
from dse.inference.serving.step import Step, StepCurve

_STRETCHES_AT_ONCE = 4096


@dataclass(frozen=True, eq=False)
class Served:
    """Times are on the arrivals' clock, and NaN for a rejected request. Totals are sums over the engines."""

    admitted_s: Floats  # for the first time
    first_token_s: Floats
    finish_s: Floats
    restarts: Ints
    rejected: Ints  # the indices of those that can never fit
    duration_s: float  # from the first arrival that is served to the last finish
    energy_j: float  # dynamic
    peak_blocks: int  # of one engine, during a step

    @property
    def evictions(self) -> int:
        return int(self.restarts.sum())

    @property
    def per_second(self) -> float:
        """Requests that were served."""
        return (len(self.finish_s) - len(self.rejected)) / self.duration_s


def longest_request(engine: Engine, kv_blocks: int) -> int:
    """The most tokens, prompt and output together, that an empty cache takes with the watermark left free."""
    return max(0, kv_blocks - watermark_blocks(engine, kv_blocks)) * engine.block_tokens


def simulate(
    arrivals: Arrivals,
    engine: Engine,
    kv_blocks: int,
    time_s: StepCurve,
    energy_j: StepCurve,
    engines: int = 1,
    pipeline: ServingPipeline = ONE_STAGE,
) -> Served:
    """The requests that can fit are dealt to `engines` independent schedulers, each with `kv_blocks`."""
    lengths = arrivals.prompt_tokens + arrivals.output_tokens
    fits, times = lengths <= longest_request(engine, kv_blocks), StepTimes(time_s, pipeline)
    accepted = np.flatnonzero(fits)
    admitted_s, first_token_s, finish_s = np.full((3, len(fits)), np.nan)
    restarts = np.zeros(len(fits), dtype=np.int64)

    def stretches() -> Iterator[Stretch]:
        for own in _dealt(accepted, lengths[accepted], engines):
            scheduler = Scheduler(arrivals.at(own), engine, kv_blocks, times)
            yield from scheduler.stretches()
            admitted_s[own], first_token_s[own] = scheduler.admitted_s, scheduler.first_token_s
            finish_s[own], restarts[own] = scheduler.finish_s, scheduler.restarts

    total_j, least_free, source = 0.0, kv_blocks, stretches()
    while len(flat := np.fromiter(chain.from_iterable(islice(source, _STRETCHES_AT_ONCE)), float)):
        repeats, free, *work = flat.reshape(-1, 7).T
        total_j += float(repeats @ pipeline.round_j(energy_j, Step(*work)))
        least_free = min(least_free, int(free.min()))
    duration_s = float(finish_s[accepted].max() - arrivals.arrival_s[accepted[0]]) if len(accepted) else 0.0
    rejected = np.flatnonzero(~fits)
    return Served(admitted_s, first_token_s, finish_s, restarts, rejected, duration_s, total_j, kv_blocks - least_free)


def _dealt(requests: Ints, lengths: Ints, engines: int) -> list[Ints]:
    """Each goes to the engine that has had the fewest tokens. Taking turns could give one all the long ones."""
    if (engines := min(engines, len(requests))) <= 1:
        return [requests] * engines
    totals, hands = [(0, index) for index in range(engines)], [list[int]() for _ in range(engines)]
    for request, tokens in zip(requests.tolist(), lengths.tolist(), strict=True):
        total, index = totals[0]
        hands[index].append(request)
        heapreplace(totals, (total + tokens, index))
    return list(map(np.array, hands))
