"""The steady state of a replica whose clients each send a request when their last one ends. See docs/serving.md.

While one request runs, every other client of its micro-batch starts one too. Some of those prompts are ahead of it in
the queue, and delay its first token. The rest run between its later tokens.
"""

from math import inf
from typing import NamedTuple

import numpy as np

from dse.arrays import Floats
from dse.hardware.engine import Engine
from dse.inference.serving.replica import Replica
from dse.inference.serving.requests import Requests
from dse.inference.serving.step import Step, StepCurve


class Steady(NamedTuple):
    """Means, each with a value for every concurrency."""

    running: Floats  # the requests that hold cache; the other clients wait
    decode: Step  # of one micro-batch
    ttft_parts_s: dict[str, Floats]
    tpot_parts_s: dict[str, Floats]
    e2e_s: Floats
    requests_per_s: Floats

    @property
    def ttft_s(self) -> Floats:
        return np.asarray(sum(self.ttft_parts_s.values()))

    @property
    def tpot_s(self) -> Floats:
        return np.asarray(sum(self.tpot_parts_s.values()))


class _Prompt(NamedTuple):
    own: Floats  # the steps that hold it
    added: Floats  # what it costs everyone else
    shared_steps: Floats | float = 0  # those in which others decode


def held_tokens(requests: Requests, engine: Engine) -> float:
    """By the mean request, whose last block is half empty."""
    return (
        requests.mean_prompt + requests.mean_output * (1 if engine.reserves_output else 0.5) + engine.block_tokens / 2
    )


def most_running(replica: Replica, requests: Requests) -> float:
    engine = replica.server.engine
    each = min(engine.max_running, engine.token_budget if engine.scheduler == "chunked_prefill" else inf)
    return max(1, min(each * replica.layout.pp, replica.kv_cache_tokens / held_tokens(requests, engine)))


def steady_state(replica: Replica, requests: Requests, concurrency: Floats) -> Steady:
    engine, later_tokens = replica.server.engine, requests.mean_output - 1
    running = np.minimum(concurrency, most_running(replica, requests))
    in_flight = np.minimum(running, replica.layout.pp)  # micro-batches
    batch = running / in_flight
    decode = Step(batch, batch, batch, batch * (requests.mean_prompt + requests.mean_output / 2))
    decode_s, prompt_s = replica.time_s(decode), _prompt(replica.time_s, decode, requests, engine)
    ahead = _prompts_ahead(batch, requests, engine)
    elsewhere = 0 if requests.lockstep else prompts_elsewhere(batch / requests.mean_output, in_flight)
    tpot_parts_s = {
        "decode": decode_s,
        "prompts": ((batch - 1 - ahead) / max(1, later_tokens) + elsewhere) * prompt_s.added,
    }
    tpot_parts_s["imbalance"] = np.maximum(0, in_flight * replica.slowest_share - 1) * sum(tpot_parts_s.values())
    tpot_s = sum(tpot_parts_s.values())
    ttft_parts_s = {
        "prefill": prompt_s.own,
        "prompts_ahead": ahead * prompt_s.added,
        "scheduling": (engine.prompt_delay_steps + (running > 1) / 2) * decode_s,
    }
    served_s = sum(ttft_parts_s.values()) + later_tokens * tpot_s
    waiting_s = (concurrency / running - 1) * served_s
    ttft_parts_s |= {"host": np.full_like(batch, engine.request_time), "waiting_for_room": waiting_s}
    e2e_s = served_s + waiting_s + engine.request_time
    return Steady(running, decode, ttft_parts_s, tpot_parts_s, e2e_s, concurrency / e2e_s)


def request_energy_j(replica: Replica, requests: Requests, decode: Step) -> Floats:
    """Dynamic, of all the replica's devices."""
    curve = replica.rank_energy_j
    prompt_j = _prompt(curve, decode, requests, replica.server.engine)
    steps = requests.mean_output - 1 + prompt_j.shared_steps
    return np.asarray(replica.layout.tp * (prompt_j.added + steps * curve(decode) / decode.sequences))


def prompts_elsewhere(mean: Floats, in_flight: Floats) -> Floats:
    """Micro-batches keep their order, so a round waits for the one with most prompts. This is its lead over the `mean`.

    Where prompts are rare, each of the others' counts. Where they are many, it is the expected maximum of normal
    variables (Blom, 1958).
    """
    if (in_flight == 1).all():
        return np.zeros_like(mean)
    from scipy.special import ndtri

    rare, many = (in_flight - 1) * mean, ndtri((in_flight - 0.375) / (in_flight + 0.25)) * np.sqrt(mean)
    return np.asarray(rare * many / np.maximum(np.hypot(rare, many), np.finfo(float).tiny))


def _prompts_ahead(batch: Floats, requests: Requests, engine: Engine) -> Floats:
    others = batch - 1
    if requests.mean_output < 2:  # there is nothing but prompts
        return others
    if requests.lockstep:
        return others / 2
    spread_tokens = requests.output_tokens * (1 - requests.min_length_ratio)
    return np.minimum(others / 2, engine.burst_share * others + engine.bunched_prompts / (1 + spread_tokens))


def _prompt(cost: StepCurve, decode: Step, requests: Requests, engine: Engine) -> _Prompt:
    tokens, ones = requests.mean_prompt, np.ones_like(decode.tokens)
    # The mean of a uniform length's square.
    pairs = (tokens**2 + (requests.prompt_tokens * (1 - requests.min_length_ratio)) ** 2 / 12) / 2
    come_together = requests.lockstep or requests.mean_output < 2
    if come_together or engine.scheduler == "prompts_first":
        together = np.clip(engine.token_budget / tokens, 1, decode.sequences) if come_together else ones
        added = cost(Step(together * tokens, together, pairs=together * pairs)) / together
        return _Prompt(cost(Step(ones * tokens, ones, pairs=pairs)), added)
    chunks = np.maximum(1, tokens / np.maximum(1, engine.token_budget - decode.decoding + 1))
    others = decode.decoding - 1
    mixed = Step(
        others + tokens / chunks, decode.sequences, others, decode.cached * others / decode.decoding, pairs / chunks
    )
    own = chunks * cost(mixed)
    return _Prompt(own, np.maximum(0, own - chunks * cost(decode)), chunks)
