"""Mixed precision: which products run in 8 bits when a plan does (Micikevicius et al., 2022)."""

from collections.abc import Collection

from dse.workload.einsum import Einsum
from dse.workload.graph import Graph
from dse.workload.precision import WORD_BYTES, PrecisionName, nearest_precision


def is_narrow(precision: PrecisionName) -> bool:
    return WORD_BYTES[precision] <= 1


def wide_precision(precision: PrecisionName, offered: Collection[PrecisionName]) -> PrecisionName:
    """Of what stays in 16 bits while the large products run in fewer."""
    return nearest_precision("bf16", offered) if is_narrow(precision) else precision


def stored_word_bytes(precision: PrecisionName) -> float:
    """Of weights and activations, which stay in 16 bits where products run in 8."""
    return max(2.0, WORD_BYTES[precision])


def narrow_layers(graph: Graph, index: int) -> frozenset[str]:
    """A block's products with weights; but not the embedding's or the head's, nor small ones such as a router."""
    if len(graph.blocks) > 2 and index in (0, len(graph.blocks) - 1):
        return frozenset()
    products = (layer for layer in graph.blocks[index].layers if isinstance(layer.op, Einsum))
    return frozenset(layer.name for layer in products if len(layer.reads) == 1 and not layer.replicated)
