"""Any product as a batch of GEMMs. A convolution's is implicit: its inputs are gathered as the tiles need them."""

from functools import lru_cache
from math import prod
from typing import NamedTuple

from dse.workload.einsum import ROLES, Einsum

_FEW_OUTPUTS = 32  # a warp


class Gemm(NamedTuple):
    """`batch` products of m x k inputs and k x n weights, and the words that each whole tensor really has."""

    batch: int
    m: int
    n: int
    k: int
    weights: int
    inputs: int
    outputs: int
    taps: int  # of a filter, a factor of k; 0 in a plain GEMM


@lru_cache(maxsize=1 << 16)
def as_gemm(op: Einsum) -> Gemm:
    """A convolution's weight gradient sums over the batch, and runs as a plain GEMM whose reduction can be split."""
    weights, outputs, sizes, sliding = op.dims_of("weights"), op.dims_of("outputs"), op.sizes, window_dims(op)
    taps = prod(sizes[dim] for dim in sliding - outputs) if sliding and "N" not in weights - outputs else 0
    return Gemm._make((*op.as_matrices(), *map(op.words, ROLES), taps))


def window_dims(op: Einsum) -> set[str]:
    return {dim for axis in op.inputs if len(axis) > 1 for dim, _ in axis}


PRODUCT, CONVOLUTION, GROUPED, DEPTHWISE = range(4)  # classes of product, for each of which software has a speed


def product_class(op: Einsum) -> int:
    """Of a forward product."""
    if not window_dims(op):
        return PRODUCT
    gemm = as_gemm(op)
    return CONVOLUTION if gemm.batch == 1 else DEPTHWISE if gemm.k == gemm.taps else GROUPED


def has_direct_kernel(op: Einsum) -> bool:
    """Grouped convolutions and a few dot products leave the matrix cores almost empty, so the vector cores compete."""
    gemm = as_gemm(op)
    is_thin = gemm.batch > 1 or min(gemm.m, gemm.n) == 1
    return gemm.m * gemm.n < _FEW_OUTPUTS or (is_thin and bool(window_dims(op)))
