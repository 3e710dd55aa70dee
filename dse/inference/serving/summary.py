"""What a simulated run comes to: its latencies, and whether the server keeps up."""

from math import ceil, inf, sqrt
from typing import NamedTuple

import numpy as np

from dse.arrays import Floats, Ints
from dse.hardware.engine import Engine
from dse.inference.serving.arrivals import Arrivals
from dse.inference.serving.occupancy import held_tokens, most_in_a_step
from dse.inference.serving.pipeline import ONE_STAGE, ServingPipeline
from dse.inference.serving.scheduler import Scheduler, StepTimes
from dse.inference.serving.simulation import Served, longest_request
from dse.inference.serving.step import Step, StepCurve

_LEAST_TIMED = 600  # requests, for the capacity
_LARGEST_MIX = 50_000  # requests; a larger one is sampled
_STANDARD_ERRORS = 2  # by which a trace's rate must exceed the capacity
# Turnovers of a full engine before the capacity is timed, and while it is: without any growth in the cache, and more
# for requests that are all growth. Evictions gather those into waves, which take turnovers to form and lower the
# capacity by up to a sixth. The counts are chosen, not fitted: `test_simulation_load.py` holds the capacity that they
# give to that of long runs.
_WARMING_TURNOVERS, _WARMING_FOR_GROWTH = 1, 6
_TIMED_TURNOVERS, _TIMED_FOR_GROWTH = 3, 4


def latencies_s(arrivals: Arrivals, served: Served, request_s: float = 0) -> dict[str, Floats]:
    """Each request's, with `request_s` before the queue. NaN if it was rejected, and for the TPOT of one token."""
    later_tokens = np.where(arrivals.output_tokens > 1, arrivals.output_tokens - 1, np.nan)
    return {
        "ttft_s": served.first_token_s - arrivals.arrival_s + request_s,
        "tpot_s": (served.finish_s - served.first_token_s) / later_tokens,
        "e2e_s": served.finish_s - arrivals.arrival_s + request_s,
    }


def latency_metrics(arrivals: Arrivals, served: Served, request_s: float = 0) -> dict[str, float]:
    """With no value there is no key."""
    metrics: dict[str, float] = {}
    for name, times_s in latencies_s(arrivals, served, request_s).items():
        if len(values := times_s[~np.isnan(times_s)]):
            p50, p99 = np.percentile(values, [50, 99]).tolist()
            metrics |= {name: float(values.mean()), f"p50_{name}": p50, f"p99_{name}": p99}
    return metrics


class Load(NamedTuple):
    """Rates count the requests that can fit, over all engines."""

    capacity_per_s: float  # of staggered requests, from a queue that never empties; 0 if no request fits
    offered_per_s: float | None  # None if all arrive at once, which is an offline batch, or if none fits
    is_overloaded: bool

    @property
    def load(self) -> float | None:
        """Above 1 the queue grows without bound, and the latencies depend on the length of the run."""
        return None if self.offered_per_s is None else self.offered_per_s / self.capacity_per_s


def offered_load(
    arrivals: Arrivals,
    engine: Engine,
    kv_blocks: int,
    time_s: StepCurve,
    engines: int = 1,
    per_second: float | None = None,
    pipeline: ServingPipeline = ONE_STAGE,
) -> Load:
    """Give `per_second` where the true rate is known. A trace only samples its rate, and has the benefit of doubt."""
    fits = arrivals.prompt_tokens + arrivals.output_tokens <= longest_request(engine, kv_blocks)
    if not fits.any():
        return Load(0.0, None, False)
    arrival_s, prompts, outputs = arrivals.at(np.flatnonzero(fits))
    held = _held(prompts, outputs, engine, kv_blocks)
    capacity = engines * _capacity_per_s(prompts, outputs, held, engine, kv_blocks, StepTimes(time_s, pipeline))
    if per_second is not None:
        offered = per_second * float(fits.mean())
        return Load(capacity, offered, offered > capacity)
    if not (span_s := float(arrival_s[-1] - arrival_s[0])):
        return Load(capacity, None, False)
    gaps_s = np.diff(arrival_s)
    offered = len(gaps_s) / span_s
    error = max(1.0, float(gaps_s.std()) * offered) / sqrt(len(gaps_s))  # of the mean gap; at least Poisson's
    is_one_burst = len(arrival_s) <= engines * held and span_s < _alone_s(prompts, outputs, time_s).mean()
    return Load(capacity, offered, offered > capacity * (1 + _STANDARD_ERRORS * error) and not is_one_burst)


def _alone_s(prompts: Ints, outputs: Ints, time_s: StepCurve) -> Floats:
    prefill = Step(prompts.astype(float), 1, pairs=prompts * (prompts / 2))
    return time_s(prefill) + (outputs - 1) * time_s(Step(1, 1, 1, prompts + outputs / 2))


def _held(prompts: Ints, outputs: Ints, engine: Engine, kv_blocks: int) -> int:
    """About how many requests a full engine runs. Each stays for as many steps as it has output tokens."""
    tokens = np.average(held_tokens(engine, prompts.astype(float), outputs.astype(float)), weights=outputs)
    with_room = min(engine.max_running, longest_request(engine, kv_blocks) / max(tokens, engine.block_tokens))
    return ceil(min(with_room, most_in_a_step(engine, prompts.mean(), outputs.mean())))


def _capacity_per_s(prompts: Ints, outputs: Ints, held: int, engine: Engine, kv_blocks: int, times: StepTimes) -> float:
    """The rate at which one engine admits this mix of lengths from an endless queue.

    It starts full of requests that are partway through, as an overloaded one is. Started together, equal requests would
    stay in step for ever, and batch better than arrivals do.
    """
    random = np.random.default_rng(0)
    by_length = np.lexsort((outputs, prompts + outputs))

    def sample(count: int, weights: Ints) -> Ints:
        """Evenly spaced quantiles, so that the long requests have their share."""
        ends = weights[by_length].cumsum()
        return random.permutation(by_length[np.searchsorted(ends, (np.arange(count) + 0.5) / count * ends[-1])])

    growth = 0 if engine.reserves_output else outputs.sum() / (prompts + outputs).sum()
    warming = ceil((_WARMING_TURNOVERS + _WARMING_FOR_GROWTH * growth) * held)
    in_one_step = min(engine.max_running, engine.token_budget // int(prompts.min()), kv_blocks)
    mix = min(len(prompts), _LARGEST_MIX)
    turnovers = _TIMED_TURNOVERS + _TIMED_FOR_GROWTH * growth
    timed = mix * ceil(max(turnovers * held, _TIMED_TURNOVERS * in_one_step, _LEAST_TIMED) / mix)
    alike = np.ones_like(outputs)
    cycle = sample(timed, alike)
    order = np.concatenate([sample(held, outputs), sample(warming, alike), cycle, cycle[:held]])
    done = np.zeros_like(order)
    done[:held] = random.integers(outputs[order[:held]])
    queue = Arrivals(np.zeros(len(order)), prompts[order] + done, outputs[order] - done)
    scheduler = Scheduler(queue, engine, kv_blocks, times)
    for _ in scheduler.stretches():
        if scheduler.first_token_s[-1] < inf:
            break
    # Each of these spans one whole cycle, and together they start in every phase of a wave.
    first_token_s = np.array(scheduler.first_token_s)
    return timed / float((first_token_s[-held:] - first_token_s[-held - timed : -timed]).mean())
