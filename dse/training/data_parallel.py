"""Data parallelism: how replicas divide their state (ZeRO; Rajbhandari et al., 2020) and keep it in step.

Arrays of parameters have a row for the dense ones and one for the experts', which have fewer replicas.
"""

from functools import lru_cache
from math import ceil

import numpy as np

from dse.arrays import Floats, Ints, Mask
from dse.network.algorithms import Kind
from dse.network.placement import Group
from dse.network.sharing import Load
from dse.training.placement import Ranks, replica_counts
from dse.training.plans import Plans
from dse.training.platform import Platform
from dse.training.sharding import Sharding, shard_graph
from dse.workload.graph import Graph
from dse.workload.precision import WORD_BYTES

DENSE, EXPERTS, TIED = range(3)


@lru_cache(maxsize=2048)
def _parameters(graph: Graph, sharding: Sharding) -> Floats:
    counts = np.zeros((3, len(graph.blocks)))
    for index, shard in enumerate(shard_graph(graph, sharding)):
        for layer in shard.block.layers:
            counts[TIED if layer.tied else EXPERTS if layer.routed else DENSE, index] += layer.parameters
    return np.tile(counts, 2)


def block_parameters(graph: Graph, shardings: list[Sharding]) -> Floats:
    """[dense, experts, tied] x sharding x block, on one rank."""
    return np.stack([_parameters(graph, sharding) for sharding in shardings], axis=1)


def shard_counts(plans: Plans) -> Ints:
    """The ranks that share one copy of the sharded state."""
    replicas, group = replica_counts(plans), plans.of_replications("zero_group")
    is_whole = (group == 0) | (group == replicas[DENSE])
    shards = replicas if is_whole.all() else np.where(is_whole, replicas, np.gcd(replicas, group))
    return np.where(plans.of_replications("zero") > 0, shards, 1)


def shards_each_pass(plans: Plans, level: int) -> Mask:
    """Whether ZeRO 2's gradients, or ZeRO 3's weights, are sharded all through the step.

    A pipeline would have to exchange them for every micro-batch, so it keeps them whole and acts as under ZeRO 1.
    """
    return np.asarray((plans.of_replications("zero") >= level) & (plans.pp == 1))


def pass_traffic(plans: Plans, parameters: Floats, replicas: Ranks, platform: Platform) -> Load:
    """[forward, backward] x plan x block: gathering a block's weights for each pass, and scattering its gradients."""
    gathers, scatters = (shards_each_pass(plans, level)[:, None] for level in (3, 2))
    if not scatters.any():
        shape = (2, *parameters.shape[1:])
        return Load(np.zeros(shape), np.zeros((len(platform.network.tiers), *shape)))
    group = Group(shard_counts(plans)[..., None], replicas.stride[..., None], plans.devices[:, None])
    gather = platform.loads("all_gather", gathers * parameters * plans.word_bytes[:, None], group)
    scatter = platform.loads("reduce_scatter", scatters * parameters * gradient_bytes(platform), group)
    return Load(
        *(np.stack([one, one + other], axis=-4).sum(axis=-3) for one, other in zip(gather, scatter, strict=True))
    )


def pass_calls(plans: Plans) -> Floats:
    """[forward, backward] x plan x 1: those collectives of a block, counted."""
    is_sharded = shard_counts(plans)[DENSE] > 1
    gathers, scatters = (1.0 * (shards_each_pass(plans, level) & is_sharded) for level in (3, 2))
    return np.stack([gathers, gathers + scatters])[..., None]


def step_traffic(plans: Plans, parameters: Floats, replicas: Ranks, platform: Platform) -> tuple[Load, Load]:
    """Once a step: summing the gradients, and gathering the new weights."""
    shards, summed_bytes = shard_counts(plans), parameters * gradient_bytes(platform)
    within = Group(shards, replicas.stride, plans.devices)
    across = Group(replicas.size // shards, replicas.stride * shards, plans.devices)

    def both(kind: Kind, size_bytes: Floats, group: Group) -> Load:
        time_s, busy_s = platform.loads(kind, size_bytes, group)
        return Load(time_s.sum(axis=0), busy_s.sum(axis=1))

    scatter = both("reduce_scatter", summed_bytes * ~shards_each_pass(plans, 2), within)
    total = both("all_reduce", summed_bytes / shards, across)
    gather = both("all_gather", parameters * plans.word_bytes * ~shards_each_pass(plans, 3), within)
    return Load(scatter.time_s + total.time_s, scatter.busy_s + total.busy_s), gather


def gradient_bytes(platform: Platform) -> int:
    return ceil(WORD_BYTES[platform.software.gradient_precision])
