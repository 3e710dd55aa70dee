"""The kernels of one rank in a step, and what the mapper says that they cost at each of a range of sizes."""

from functools import lru_cache

import numpy as np

from dse.arrays import Floats
from dse.hardware.machine import Machine
from dse.inference.serving.decoder import Decoder
from dse.mapper import Objective, map_ops
from dse.workload.einsum import Einsum
from dse.workload.graph import Op
from dse.workload.vector import VectorOp

TIME, ENERGY, LAUNCHES = range(3)
PRODUCTS, VECTORS = range(2)

# Costs are linear between these. A proof for each size is dear, so a loop-nest chip has fewer.
_WAVE_COUNTS = (1, 2, 4, 8, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512, 768, 1024, 2048, 4096, 8192)
_NEST_COUNTS = (1, 8, 32, 128, 256, 512, 2048)


def counts_for(machine: Machine) -> tuple[int, ...]:
    return _WAVE_COUNTS if machine.generation else _NEST_COUNTS


def costs_of(ops: list[Op], machine: Machine, objective: Objective) -> Floats:
    """[time, energy, launches] x operation."""
    return np.array([(cost.time_s, cost.dynamic_energy_j, 1) for cost in map_ops(ops, machine, objective)]).T


@lru_cache(maxsize=1024)
def layer_costs(decoder: Decoder, quantised: Machine, plain: Machine, objective: Objective) -> Floats:
    """[time, energy, launches] x [products, vectors] x block x count of tokens, without attention."""
    counts = counts_for(plain)
    costs = np.zeros((3, 2, len(decoder.shards), len(counts)))
    for block, shard in enumerate(decoder.shards):
        for layer in shard.block.layers:
            if isinstance(layer.op, Einsum | VectorOp):
                machine = quantised if decoder.is_quantised(block, layer) else plain
                sized = [decoder.for_tokens(layer, count) for count in counts]
                costs[:, PRODUCTS if layer.op.macs else VECTORS, block] += costs_of(sized, machine, objective)
    return costs


@lru_cache(maxsize=4096)
def decode_costs(decoder: Decoder, cached: int, machine: Machine, objective: Objective) -> Floats:
    """Of one layer's attention: first for a single token in the cache, then for each count of such requests."""
    ops: list[Op] = [decoder.decode(1, 1), *(decoder.decode(count, cached) for count in counts_for(machine))]
    return costs_of(ops, machine, objective)


@lru_cache(maxsize=4096)
def prefill_costs(decoder: Decoder, tokens: int, machine: Machine, objective: Objective) -> Floats:
    """Of one layer's attention: for a prompt of one token, and for one of these."""
    return costs_of([decoder.prefill(1), decoder.prefill(tokens)], machine, objective)
