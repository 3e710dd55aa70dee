"""The time and energy of one optimizer step, for arrays of plans.

step = the pipeline's passes + exposed traffic between replicas + contention + optimizer
"""

from typing import NamedTuple

import numpy as np

from dse.arrays import ROUNDING, Floats
from dse.network.placement import Group
from dse.network.sharing import Load, delay_s
from dse.training import offload
from dse.training.block_costs import BlockCosts, block_costs
from dse.training.data_parallel import gradient_bytes, shard_counts, step_traffic
from dse.training.optimizer import update_bytes, update_costs
from dse.training.overlap import Traffic, overlapped
from dse.training.placement import Placement, place
from dse.training.plans import Plans
from dse.training.platform import Platform
from dse.training.schedules import Passes, pipeline_s


class Steps(NamedTuple):
    time_s: Floats
    dynamic_energy_j: Floats
    blocks: BlockCosts
    passes: Passes  # with their exposed sends
    sends: Traffic  # of each micro-batch, on each rank
    pipeline_s: Floats
    replicas: Traffic  # once a step
    contention_s: Floats  # what the step lacks for its busiest tier to carry all the traffic
    optimizer_s: Floats


def score_steps(plans: Plans, platform: Platform) -> Steps:
    placement, overlap = place(plans), platform.software.overlap
    blocks = block_costs(plans, placement, platform)
    by_block = [*blocks.time_s, blocks.weight_gradients_s, blocks.energy_j, *blocks.parameters, *blocks.links_s]
    forward_s, backward_s, weights_s, energy_j, dense, experts, tied, *links_s = plans.rank_sums(np.stack(by_block))

    stages = plans.of_pipelines("virtual_stages")
    send = _send(plans, placement, platform)
    sends = overlapped(2 * stages * send.time_s, (forward_s + backward_s).sum(axis=1) / plans.pp, overlap.pipeline)
    is_rank = np.arange(forward_s.shape[1]) < plans.pp[:, None]
    sending_s = is_rank * (sends.exposed_s + overlap.slowdown * sends.hidden_s)[:, None] / 2
    passes = Passes(forward_s + sending_s, backward_s + sending_s, weights_s)
    passes_s = _pipeline_s(plans, passes)

    first, last = plans.of_pipelines("end_ranks").T
    copies = tied * (first != last)[:, None]  # the head's rank needs its own copy of a tied embedding
    by_rank, rows = np.stack([dense + copies, experts]), np.arange(len(plans))
    fullest = by_rank.sum(axis=0).argmax(axis=1)
    parameters = by_rank[:, rows, fullest]
    gradients, weights = step_traffic(plans, parameters, placement.replicas, platform)
    # Gradients become ready during the last backward pass of each stage, whose sends share their links. When stages
    # interleave, the passes of pp micro-batches lie between those of one stage and the next.
    window = 1 + (np.minimum(plans.pp, plans.micro_batches) - 1) * (1 - 1 / plans.of_pipelines("interleaving"))
    delayed_s = gradients.time_s + delay_s(overlap.data * gradients.busy_s, stages * send.busy_s)
    summing = overlapped(delayed_s, window * backward_s[rows, fullest], overlap.data)
    gathering = overlapped(weights.time_s, window * forward_s[rows, fullest], overlap.data)
    tying_s = _tying_s(plans, copies.sum(axis=1), placement, platform)
    replicas = Traffic(summing.exposed_s + gathering.exposed_s + tying_s, summing.hidden_s + gathering.hidden_s)

    update_s, update_j = update_costs(plans, platform)
    update_s = offload.update_s(plans, update_s, update_bytes(plans, platform), gradient_bytes(platform), platform.host)
    updated = (by_rank / shard_counts(plans)[..., None]).sum(axis=0)
    optimizer_s = updated.max(axis=1) * update_s

    # Each kind of traffic hides by itself, but kinds that share a tier cannot all do so.
    once_s = gradients.busy_s + weights.busy_s
    each_s = np.reshape(links_s, (-1, *forward_s.shape)).max(axis=-1) + 2 * stages * send.busy_s
    carrying_s = (plans.micro_batches * each_s + once_s).max(axis=0, initial=0)
    working_s = passes_s + replicas.exposed_s + overlap.slowdown * replicas.hidden_s
    contention_s = np.maximum(0, carrying_s / ROUNDING - working_s)
    pipeline_j = plans.micro_batches * energy_j.sum(axis=1) + updated.sum(axis=1) * update_j
    return Steps(
        time_s=working_s + contention_s + optimizer_s + platform.software.training.step_overhead,
        dynamic_energy_j=plans.devices // plans.pp * pipeline_j,
        blocks=blocks,
        passes=passes,
        sends=sends,
        pipeline_s=passes_s,
        replicas=replicas,
        contention_s=contention_s,
        optimizer_s=optimizer_s,
    )


def step_parts_s(plan: Plans, steps: Steps, platform: Platform) -> tuple[dict[str, float], dict[str, float]]:
    """One plan's step as its busiest rank spends it, and the communication that is hidden there."""
    busy_s, count = (steps.passes.forward_s + steps.passes.backward_s)[0], int(plan.micro_batches[0])

    def on_busiest(by_block: dict[str, Floats]) -> dict[str, float]:
        sums_s = plan.rank_sums(np.stack(list(by_block.values())))[..., 0, busy_s.argmax()].sum(axis=1)
        return dict(zip(by_block, (count * sums_s).tolist(), strict=True))

    parts_s, hidden_s = on_busiest(steps.blocks.parts_s), on_busiest(steps.blocks.hidden_s)
    sends, replicas = (Traffic(*np.array(each)[:, 0].tolist()) for each in (steps.sends, steps.replicas))
    hidden_s["pipeline_parallel"] = count * float(sends.hidden_s)
    hidden_s["data_parallel"] += float(replicas.hidden_s)
    parts_s["data_parallel"] += float(replicas.exposed_s)
    parts_s["overlap_slowdown"] = platform.software.overlap.slowdown * sum(hidden_s.values())
    parts_s["launch"] += platform.software.training.step_overhead
    parts_s["pipeline_parallel"] = count * float(sends.exposed_s)
    parts_s["bubble"] = max(0, float(steps.pipeline_s[0] - count * busy_s.max())) * (len(busy_s) > 1)
    parts_s["contention"] = float(steps.contention_s[0])
    parts_s["optimizer"] = float(steps.optimizer_s[0])
    return parts_s, hidden_s


def _pipeline_s(plans: Plans, passes: Passes) -> Floats:
    time_s, schedule = np.empty(len(plans)), plans.of_pipelines("schedule")
    for name in dict.fromkeys(plans.pipelines["schedule"].tolist()):
        if (rows := np.flatnonzero(schedule == name)).size:
            some, interleaving = Passes(*(each[rows] for each in passes)), plans.of_pipelines("interleaving")[rows]
            time_s[rows] = pipeline_s(name, some, plans.pp[rows], interleaving, plans.micro_batches[rows])
    return time_s


def _send(plans: Plans, placement: Placement, platform: Platform) -> Load:
    """One activation or gradient crossing the widest boundary. Each tensor rank sends a slice of it."""
    graph = plans.graph
    entering = np.array([*(float(graph.blocks[index].input_words) for index in graph.sequence), 0])
    words = np.empty(len(plans))
    for pipeline, rows in plans.by_pipeline():
        words[rows] = entering[pipeline.bounds[1:]].max()
    size_bytes = words * plans.sample_bytes / plans.cp
    send = platform.loads("send_recv", size_bytes / plans.tp, Group(*placement.pipeline, plans.devices))
    is_needed_whole = ~plans.of_variants("sequence_parallel") & (plans.pp > 1)
    gather = platform.loads("all_gather", size_bytes * is_needed_whole, Group(*placement.tensor, plans.devices))
    return send._replace(time_s=send.time_s + gather.time_s)


def _tying_s(plans: Plans, parameters: Floats, placement: Placement, platform: Platform) -> Floats:
    """The first and the last rank sum the gradients of the embedding that they share."""
    ends = Group(2, placement.pipeline.stride * np.maximum(1, plans.pp // 2), plans.devices)
    return platform.loads("all_reduce", parameters * gradient_bytes(platform), ends).time_s
