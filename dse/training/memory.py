"""What each rank holds at its peak, by kind."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from dse.arrays import Floats, Ints
from dse.hardware.software import Software, TrainingLoop
from dse.training.data_parallel import DENSE, EXPERTS, TIED, block_parameters, shard_counts, shards_each_pass
from dse.training.mixed_precision import narrow_layers
from dse.training.offload import RESIDENT_BLOCKS, Offloaded
from dse.training.optimizer import state_bytes
from dse.training.pipeline_parallel import Pipeline
from dse.training.plans import Plans, Variant
from dse.training.recompute import Policy, block_activations, policy_of
from dse.training.sharding import Sharding, shard_graph, transfers_of
from dse.training.transfers import Transfer
from dse.workload.graph import Graph
from dse.workload.precision import WORD_BYTES


class ActivationWords(NamedTuple):
    """Each is variant x block, for one sample. `recompute.Activations` says what they are."""

    stored: Floats
    working: Floats
    logits: Floats
    exchanged: Floats  # in its largest collective


class Held(NamedTuple):
    """What ranks hold, whichever replica they are of. Arrays end in plan x rank."""

    parameters: Floats  # a row for the dense and one for the experts'
    stored_words: Floats  # for one sample in all its blocks
    largest: Floats  # over its blocks, rows of: parameters, and stored, working, logit and exchanged words


class Memory(NamedTuple):
    """Plan x rank."""

    parts_bytes: dict[str, Floats]
    host_bytes: Floats

    @property
    def bytes(self) -> Floats:
        return np.asarray(sum(self.parts_bytes.values()))

    def by_rank(self) -> tuple[dict[str, float], ...]:
        """The first plan's parts."""
        sizes = zip(*(part[0].tolist() for part in self.parts_bytes.values()), strict=True)
        return tuple(dict(zip(self.parts_bytes, each, strict=True)) for each in sizes)


def peak_memory_bytes(plans: Plans, software: Software) -> Floats:
    """Rows for the fullest device and the fullest host."""
    peaks = np.empty((2, len(plans)))
    for rows, memory in _by_pipeline(plans, software, all_ranks=False):
        peaks[0, rows], peaks[1, rows] = memory.bytes.max(axis=1), memory.host_bytes.max(axis=1)
    return peaks


def memory_by_rank(plan: Plans, software: Software) -> Memory:
    ((_, memory),) = _by_pipeline(plan, software, all_ranks=True)
    return memory


def _by_pipeline(plans: Plans, software: Software, all_ranks: bool) -> Iterator[tuple[Ints, Memory]]:
    """A rank has no more in flight than the one before, so the fullest is among those that hold something else."""
    graph, (variants, variant) = plans.graph, plans.used_variants
    keys = [each._replace(micro_batch=1) for each in variants]
    number = {key: index for index, key in enumerate(dict.fromkeys(keys))}
    kind = np.array([number[key] for key in keys])[variant]
    parameters = block_parameters(graph, [key.sharding for key in number])
    words = activation_words(graph, list(number), software.training)
    for pipeline, rows in plans.by_pipeline():
        ranks = np.arange(pipeline.pp) if all_ranks else pipeline.distinct_ranks(graph)
        held = Held(*(_gathered(each[..., ranks], kind[rows]) for each in _held(graph, pipeline, parameters, words)))
        some = plans.take(rows)
        yield rows, memory_of(some, held, np.asfortranarray(pipeline.in_flight(some.micro_batches, ranks)), software)


def _gathered(by_kind: Floats, kind: Ints) -> Floats:
    """Plans are many and ranks few, so NumPy is several times faster with each rank's plans side by side."""
    return by_kind.swapaxes(-1, -2).take(kind, axis=-1).swapaxes(-1, -2)


def _held(graph: Graph, pipeline: Pipeline, parameters: Floats, words: ActivationWords) -> Held:
    largest = np.stack([parameters.sum(axis=0), *words])
    sums = pipeline.rank_sums(graph, np.concatenate([parameters, words.stored[None]]))
    return Held(own_parameters(sums[: TIED + 1], *pipeline.end_ranks), sums[-1], pipeline.rank_maxima(graph, largest))


def own_parameters(by_rank: Floats, first: int, last: int) -> Floats:
    """The head's rank needs its own copy of a tied embedding."""
    return np.stack([by_rank[DENSE] + by_rank[TIED] * (first != last), by_rank[EXPERTS]])


def memory_of(plans: Plans, held: Held, flying: Floats, software: Software) -> Memory:
    """`flying` counts the micro-batches whose activations each rank holds."""
    loop, word, sample = software.training, plans.word_bytes[:, None], plans.sample_bytes[:, None]
    gradient_word, state_word = WORD_BYTES[software.gradient_precision], state_bytes(word, plans.job.moments)
    block, stored, working, logits, exchanged = held.largest
    whole, shard = held.parameters.sum(axis=0), (held.parameters / shard_counts(plans)[..., None]).sum(axis=0)
    # Unless a product adds to the wider sum itself, its own gradient is kept beside that.
    spare_word = word * (gradient_word > word) * (not loop.fused_accumulation)
    weights, gradients, buffers = whole * word, whole * (gradient_word + spare_word), exchanged * sample
    if loop.keeps_8bit_copies:
        weights = weights + whole * plans.of_variants("is_narrow")[:, None]
    gathers, scatters = (shards_each_pass(plans, level)[:, None] for level in (3, 2))
    if scatters.any():
        # The master copy serves as the sharded weights, if there is one and both are in the same memory.
        kept = Offloaded.of(plans)
        weights = np.where(gathers, shard * word * ((word > 2) | (kept.optimizer != kept.weights)[:, None]), weights)
        gradients = np.where(scatters, shard * gradient_word, gradients)
        buffers = buffers + block * (gathers * RESIDENT_BLOCKS * word + scatters * (word + gradient_word))
    state, activations = shard * state_word, held.stored_words * flying * (sample * loop.activation_copies)
    host = np.zeros_like(whole)
    if plans.replications["offloads"].any():
        away = Offloaded(*(each[:, None] for each in Offloaded.of(plans)))
        leaves = away.optimizer & scatters  # a scattered gradient goes straight to the optimizer
        host = away.weights * weights + away.optimizer * state + away.activations * activations + leaves * gradients
        weights = np.where(away.weights, np.minimum(weights, RESIDENT_BLOCKS * block * word) * ~gathers, weights)
        gradients = gradients * ~leaves
        resident = RESIDENT_BLOCKS * stored * sample * loop.activation_copies
        activations = np.where(away.activations, np.minimum(activations, resident), activations)
        state = state * ~away.optimizer
    # Only GPipe holds the loss of more than one micro-batch. The loss is gone before a block's backward pass begins.
    losses = np.where(plans.of_pipelines("holds_all")[:, None], flying - 1, 0) + loop.logit_copies
    logits = logits * sample * losses
    working = np.maximum(0, working * sample * loop.activation_copies - logits)
    parts = {
        "weights": weights,
        "gradients": gradients,
        "optimizer": state,
        "activations": activations,
        "logits": logits,
        "workspace": working,
        "buffers": buffers,
        "allocator": loop.fragmentation * (activations + logits + working + buffers),
        "runtime": np.broadcast_to(float(software.runtime_memory), whole.shape),
    }
    return Memory(parts, host)


def activation_words(graph: Graph, variants: Sequence[Variant], loop: TrainingLoop) -> ActivationWords:
    keys = [
        (each.sharding, policy_of(each.recompute, loop), each.is_narrow and loop.keeps_8bit_copies) for each in variants
    ]
    return ActivationWords(*np.stack([_words(graph, *key, loop.context_by == "all_to_all") for key in keys], axis=1))


@lru_cache(maxsize=4096)
def _words(graph: Graph, sharding: Sharding, policy: Policy, is_narrow: bool, by_all_to_all: bool) -> Floats:
    as_it_is = _words(graph, sharding, "none", is_narrow, by_all_to_all) if policy != "none" else None
    words = np.array(
        [
            (
                *block_activations(shard.block, policy, narrow_layers(graph, index) if is_narrow else ()),
                max(
                    (each.words for each in transfers_of(shard, sharding.cp, by_all_to_all) if _needs_room(each)),
                    default=0,
                ),
            )
            for index, shard in enumerate(shard_graph(graph, sharding))
        ],
        dtype=np.float64,
    ).T
    return np.hstack([words if as_it_is is None else as_it_is[:, : len(graph.blocks)], words])


def _needs_room(transfer: Transfer) -> bool:
    return transfer.kind != "all_reduce"  # which works in place
