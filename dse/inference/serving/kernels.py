"""The kernels of one rank in a step, and what the mapper says that they cost at each of a range of sizes."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from dse.arrays import Floats
from dse.hardware.machine import Machine
from dse.inference.serving.decoder import Decoder
from dse.mapper import Method, Objective, map_ops
from dse.workload.einsum import Einsum
from dse.workload.graph import Op
from dse.workload.vector import VectorOp

TIME, ENERGY, LAUNCHES = range(3)
PRODUCTS, VECTORS = range(2)

# Costs are linear between these. A proof for each size is dear, so a loop-nest chip has fewer.
_WAVE_COUNTS = (1, 2, 4, 8, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512, 768, 1024, 2048, 4096, 8192)
_NEST_COUNTS = (1, 8, 32, 128, 256, 512, 2048)
_SHORT_CACHE = 512


class Mapper(NamedTuple):
    objective: Objective = "latency"
    method: Method = "lattice"
    padding: bool = True


def counts_for(machine: Machine) -> tuple[int, ...]:
    return _WAVE_COUNTS if machine.generation else _NEST_COUNTS


def _costs_of(ops: list[Op], machine: Machine, mapper: Mapper) -> Floats:
    """[time, energy, launches] x operation."""
    return np.array([(cost.time_s, cost.dynamic_energy_j, 1) for cost in map_ops(ops, machine, *mapper)]).T


@lru_cache(maxsize=1024)
def layer_costs(decoder: Decoder, quantised: Machine, plain: Machine, mapper: Mapper) -> Floats:
    """[time, energy, launches] x [products, vectors] x block x count of tokens, without attention."""
    counts = counts_for(plain)
    costs = np.zeros((3, 2, len(decoder.shards), len(counts)))
    for block, shard in enumerate(decoder.shards):
        for layer in shard.block.layers:
            if isinstance(layer.op, Einsum | VectorOp):
                machine = quantised if decoder.is_quantised(block, layer) else plain
                sized = [decoder.for_tokens(layer, count) for count in counts]
                costs[:, PRODUCTS if layer.op.macs else VECTORS, block] += _costs_of(sized, machine, mapper)
    return costs


@lru_cache(maxsize=1024)
def decode_costs(decoder: Decoder, machine: Machine, mapper: Mapper) -> tuple[Floats, Floats]:
    """Of one layer's attention, [time, energy] x count of requests: a line through a short cache and a long one."""
    counts = counts_for(machine)
    lengths = _SHORT_CACHE, 2 * counts[-1]
    short, long = (_costs_of([decoder.decode(n, cached) for n in counts], machine, mapper) for cached in lengths)
    per_length = np.maximum(0, long - short)[:LAUNCHES] / (lengths[1] - lengths[0])
    return np.maximum(0, short[:LAUNCHES] - per_length * lengths[0]), per_length / counts


@lru_cache(maxsize=1024)
def prefill_costs(decoder: Decoder, machine: Machine, mapper: Mapper) -> tuple[Floats, Floats]:
    """Likewise, by count of tokens, less the cost of their pairs; and that of a pair, from two very long prompts."""
    counts = counts_for(machine)
    long = 4 * counts[-1] if machine.generation else counts[-1]
    costs = _costs_of([decoder.prefill(tokens) for tokens in (*counts, long, 2 * long)], machine, mapper)[:LAUNCHES]
    per_pair = np.maximum(0, costs[:, -1] - 2 * costs[:, -2]) / long**2
    return np.maximum(0, costs[:, :-2] - per_pair[:, None] * np.square(counts) / 2), per_pair
