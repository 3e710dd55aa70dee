"""The steady state of a replica whose clients each send a request when their last one ends. See docs/serving.md.

While one request runs, every other client starts one too. Some of those prompts are ahead of it in the queue, and delay
its first token. The rest run between its later tokens, as far as the steps have room for them.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from dse.arrays import Floats
from dse.hardware.engine import Engine
from dse.inference.serving.occupancy import held_tokens, most_in_a_step
from dse.inference.serving.replica import Replica
from dse.inference.serving.requests import Requests
from dse.inference.serving.step import Step


class Steady(NamedTuple):
    """Means, each with a value for every concurrency."""

    decode: Step  # of the requests that run, without any prompt
    with_room: Floats  # the clients that the engine could hold; the others wait
    ttft_parts_s: dict[str, Floats]
    tpot_parts_s: dict[str, Floats]
    e2e_s: Floats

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


def most_with_room(replica: Replica, requests: Requests) -> float:
    held = held_tokens(replica.engine, requests.mean_prompt, requests.mean_output)
    return max(1, min(replica.engine.max_running, replica.kv_cache_tokens / held))


def steady_state(replica: Replica, requests: Requests, concurrency: Floats) -> Steady:
    engine, prompt, output = replica.engine, requests.mean_prompt, requests.mean_output
    with_room = np.minimum(concurrency, most_with_room(replica, requests))
    running = np.minimum(with_room, most_in_a_step(engine, prompt, output))
    decode, round_s = Step(running, running, running, running * (prompt + output / 2)), replica.round_s
    decode_s, prompt_s = round_s(decode), _prompt(round_s, decode, requests, engine)
    added_s = prompt_s.added * _pipelined(replica, requests, running)
    stalls = _stalls(with_room, running, requests, engine)
    tpot_parts_s = {"decode": decode_s, "prompts": stalls / max(1, output - 1) * added_s}
    ttft_parts_s = {
        "prefill": prompt_s.own,
        "prompts_ahead": (with_room - 1 - stalls) * added_s + (with_room / running - 1) * output * decode_s,
        "scheduling": (engine.prompt_delay_steps + (running > 1) / 2) * decode_s,
    }
    served_s = sum(ttft_parts_s.values()) + (output - 1) * sum(tpot_parts_s.values())
    waiting_s = (concurrency / with_room - 1) * served_s
    ttft_parts_s |= {"host": np.full_like(running, engine.request_time), "waiting_for_room": waiting_s}
    return Steady(decode, with_room, ttft_parts_s, tpot_parts_s, served_s + waiting_s + engine.request_time)


def request_energy_j(replica: Replica, requests: Requests, decode: Step) -> Floats:
    """Dynamic, of all the replica's devices."""
    round_j = partial(replica.pipeline.round_j, replica.rank_energy_j)
    prompt_j = _prompt(round_j, decode, requests, replica.engine)
    steps = requests.mean_output - 1 + prompt_j.shared_steps
    return np.asarray(replica.layout.tp * (prompt_j.added + steps * round_j(decode) / decode.sequences))


def _stalls(clients: Floats, running: Floats, requests: Requests, engine: Engine) -> Floats:
    """The other clients' prompts that run between a request's first token and its last."""
    others, later_tokens = clients - 1, requests.mean_output - 1
    spread_tokens = requests.output_tokens * (1 - requests.min_length_ratio)
    ahead = np.minimum(others / 2, engine.burst_share * others + engine.bunched_prompts / (1 + spread_tokens))
    stalls = others / 2 if requests.lockstep else others - ahead
    if engine.scheduler == "prompts_first":
        return stalls * min(1, later_tokens)
    return np.minimum(stalls, later_tokens * (engine.token_budget - running) / requests.mean_prompt)


def _together(running: Floats | float, requests: Requests, engine: Engine) -> Floats:
    """The prompts that share a step."""
    waiting = running if requests.lockstep else running / requests.mean_output
    return np.asarray(np.maximum(1, np.minimum(waiting, engine.token_budget / requests.mean_prompt)))


def _prompt(cost: Callable[[Step], Floats], decode: Step, requests: Requests, engine: Engine) -> _Prompt:
    tokens, running = requests.mean_prompt, np.asarray(decode.decoding)
    # From the mean of a uniform length's square.
    pairs = (tokens**2 + (requests.prompt_tokens * (1 - requests.min_length_ratio)) ** 2 / 12) / 2
    together = _together(running, requests, engine)
    if requests.lockstep or engine.scheduler == "prompts_first":
        added = cost(Step(together * tokens, together, pairs=together * pairs)) / together
        return _Prompt(cost(Step(np.full_like(running, tokens), 1, pairs=pairs)), added)
    # One short prompt may ride on the weights that a step reads anyway, but not all of those that share the step.
    others = running - together
    chunks = np.maximum(1, tokens / (engine.token_budget - others))
    share = together / chunks
    mixed = cost(Step(others + share * tokens, running, others, decode.cached * others / running, share * pairs))
    plain = cost(decode)
    added = (mixed - plain) / share
    return _Prompt(chunks * plain + added, np.maximum(0, added), chunks)


def _pipelined(replica: Replica, requests: Requests, running: Floats) -> Floats | float:
    """The share of `_Prompt.added` that is left, since a round's prompts run in different micro-batches."""
    pipeline, engine, tokens = replica.pipeline, replica.engine, requests.mean_prompt
    if pipeline.stages == 1 or requests.lockstep:
        return 1
    mean_prompts = running / requests.mean_output
    together = _together(running, requests, engine)
    counted = pipeline.shares(0, together, together * tokens).prefill
    most = 1 / np.clip(mean_prompts * tokens / pipeline.chunk_tokens, 1, pipeline.stages)
    return np.asarray(np.minimum(1, np.minimum(pipeline.crowding(mean_prompts), most) / counted))
