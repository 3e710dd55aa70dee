"""MACs, counted without the mapper: for a bound on a step, and for its MFU."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from dse.arrays import Floats
from dse.training.context_parallel import attention_kernel
from dse.training.kernels import AGAIN, FORWARD
from dse.training.sharding import Sharding, shard_graph
from dse.workload.attention import Attention
from dse.workload.fusion import unfused
from dse.workload.graph import Graph


def block_macs(graph: Graph, sharding: Sharding) -> Floats:
    """Pass x block: a rank's, for one sample, were every block to be recomputed in full."""
    macs = np.zeros((AGAIN + 1, len(graph.blocks)))
    for index, shard in enumerate(shard_graph(graph, sharding)):
        for layer in shard.block.layers:
            if isinstance(op := layer.op, Attention):
                whole, _ = attention_kernel(op, sharding.cp, by_all_to_all=True)  # which masks the most
                steps = min(sharding.cp, whole.macs / op.macs)
                macs[:2, index] += steps * np.array([op.macs, replace(op, backward=True).macs], dtype=np.float64)
            else:
                needs_input_gradient = not graph.reads_only_data(index, layer)
                macs[:AGAIN, index] += float(op.macs) * np.array([1, needs_input_gradient, 1])  # may outgrow int64
    macs[AGAIN] = macs[FORWARD]
    return macs


@lru_cache(maxsize=64)
def model_macs(graph: Graph) -> float:
    """What MFU counts: one sample's, forward and backward, with attention unfused and so unmasked."""
    total = 0
    for index, block in enumerate(graph.blocks):
        for layer in block.layers:
            reads_data = graph.reads_only_data(index, layer)
            parts = unfused(layer.op) if isinstance(layer.op, Attention) else (layer.op,)
            total += block.repeat * (3 - reads_data) * sum(part.macs for part in parts)
    return float(total)
