"""Serving, request by request: the requests are dealt to equal engines, and their steps are added up."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np

from dse.arrays import Floats, Ints
from dse.hardware.engine import Engine
from dse.inference.serving.arrivals import Arrivals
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
    steps: int
    energy_j: float  # dynamic
    prefill_s: float  # what prompts add to the steps
    decode_s: float  # what the steps would take without them
    idle_s: float
    peak_blocks: int  # of one engine, during a step
    peak_running: int  # in one engine
    mean_running: float  # in one engine, while it is busy
    peak_queue: int  # arrived and never yet admitted, over all engines

    @property
    def busy_s(self) -> float:
        return self.prefill_s + self.decode_s

    @property
    def evictions(self) -> int:
        return int(self.restarts.sum())


def longest_request(engine: Engine, kv_blocks: int) -> int:
    """The most tokens, prompt and output together, that an empty cache takes with the watermark left free."""
    return max(0, kv_blocks - watermark_blocks(engine, kv_blocks)) * engine.block_tokens


def simulate(
    arrivals: Arrivals, engine: Engine, kv_blocks: int, time_s: StepCurve, energy_j: StepCurve, engines: int = 1
) -> Served:
    """The requests that can fit go round robin to `engines` independent schedulers, each with `kv_blocks`."""
    fits = arrivals.prompt_tokens + arrivals.output_tokens <= longest_request(engine, kv_blocks)
    accepted, times = np.flatnonzero(fits), StepTimes(time_s)
    admitted_s, first_token_s, finish_s = np.full((3, len(fits)), np.nan)
    restarts = np.zeros(len(fits), dtype=np.int64)

    def stretches() -> Iterator[Stretch]:
        for first in range(min(engines, len(accepted))):
            own = accepted[first::engines]
            scheduler = Scheduler(arrivals.at(own), engine, kv_blocks, times)
            yield from scheduler.stretches()
            admitted_s[own], first_token_s[own] = scheduler.admitted_s, scheduler.first_token_s
            finish_s[own], restarts[own] = scheduler.finish_s, scheduler.restarts

    totals, peaks, source = np.zeros(5), np.zeros(2), stretches()
    while len(flat := np.fromiter(chain.from_iterable(islice(source, _STRETCHES_AT_ONCE)), float)):
        repeats, running, free, *work = flat.reshape(-1, 8).T
        step = Step(*work)
        step_s = time_s(step)
        decodes = Step(step.decoding, step.decoding, step.decoding, step.cached)
        decodes_s = np.minimum(step_s, np.greater(step.decoding, 0) * time_s(decodes))
        each = np.array([np.ones_like(step_s), energy_j(step), step_s - decodes_s, decodes_s, running * step_s])
        totals += (each * repeats).sum(axis=1)
        peaks = np.maximum(peaks, [kv_blocks - free.min(), running.max()])
    steps, energy, prefill_s, decode_s, running_s = totals.tolist()

    arrival_s, busy_s = arrivals.arrival_s[accepted], prefill_s + decode_s
    duration_s = float(finish_s[accepted].max() - arrival_s[0]) if len(accepted) else 0.0
    waiting = np.arange(1, len(accepted) + 1) - np.searchsorted(np.sort(admitted_s[accepted]), arrival_s, "right")
    return Served(
        admitted_s=admitted_s,
        first_token_s=first_token_s,
        finish_s=finish_s,
        restarts=restarts,
        rejected=np.flatnonzero(~fits),
        duration_s=duration_s,
        steps=int(steps),
        energy_j=energy,
        prefill_s=prefill_s,
        decode_s=decode_s,
        idle_s=max(0.0, engines * duration_s - busy_s),
        peak_blocks=int(peaks[0]),
        peak_running=int(peaks[1]),
        mean_running=running_s / busy_s if busy_s else 0.0,
        peak_queue=int(waiting.max(initial=0)),
    )
