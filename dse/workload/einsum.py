"""The one description of a product: convolution, depthwise convolution, GEMM and attention alike."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from math import prod
from typing import Literal, Self

Role = Literal["weights", "inputs", "outputs"]
ROLES: tuple[Role, ...] = ("weights", "inputs", "outputs")

# An axis is indexed by the sum of coefficient x dimension over its terms. Two terms make a sliding window.
Axis = tuple[tuple[str, int], ...]
Projection = tuple[Axis, ...]
SPARE_BATCH = "batch"  # counts the samples of a product whose N means something else


@dataclass(frozen=True, slots=True)
class Einsum:
    """outputs[...] += weights[...] * inputs[...], over every combination of the dimensions.

    `weights` and `inputs` name the operands' roles: in attention both are activations. The constructors below use
    the literature's letters: N batch, G groups, K and C output and input features of a group, P and Q output rows
    and columns, R and S filter rows and columns.
    """

    dims: tuple[tuple[str, int], ...]
    weights: Projection
    inputs: Projection
    outputs: Projection

    @property
    def sizes(self) -> dict[str, int]:
        return dict(self.dims)

    @property
    def macs(self) -> int:
        return prod(size for _, size in self.dims)

    def projection(self, role: Role) -> Projection:
        return self.weights if role == "weights" else self.inputs if role == "inputs" else self.outputs

    def dims_of(self, role: Role) -> set[str]:
        """The dimensions that index a tensor."""
        return {dim for axis in self.projection(role) for dim, _ in axis}

    def tile_words(self, role: Role, extents: Mapping[str, int]) -> int:
        """Words in the bounding box that loops of these extents touch, holes included."""
        return prod(axis_width(axis, extents) for axis in self.projection(role))

    def words(self, role: Role) -> int:
        """Words of a tensor that the product uses: its bounding box, less the rows that a long stride skips."""
        sizes, words = self.sizes, 1
        for axis in self.projection(role):
            if len(axis) == 1:
                words *= sizes[axis[0][0]]
            else:
                words *= min(axis_width(axis, sizes), prod(sizes[dim] for dim, _ in axis))
        return words

    def unpadded_words(self, role: Role) -> int:
        """As `words`, without the halo of a window, all of which may be padding."""
        sliding = self.dims_of("outputs")
        extents = {dim: size if dim in sliding else 1 for dim, size in self.sizes.items()}
        return prod(
            min(axis_width(axis, extents if len(axis) > 1 else self.sizes), prod(self.sizes[dim] for dim, _ in axis))
            for axis in self.projection(role)
        )

    def as_matrices(self) -> tuple[int, int, int, int]:
        """(batch, m, n, k), were this a batch of products of m x k inputs and k x n weights."""
        (weights, inputs, outputs), sizes = map(self.dims_of, ROLES), self.sizes
        shared = (outputs & weights & inputs, outputs - weights, outputs - inputs)
        batch, m, n = (prod(sizes[dim] for dim in dims) for dims in shared)
        return batch, m, n, self.macs // (batch * m * n)

    def resized(self, **sizes: int) -> Self:
        return replace(self, dims=tuple((dim, sizes.get(dim, size)) for dim, size in self.dims))

    def with_dim(self, dim: str, *roles: Role) -> Self:
        """The same product with one more dimension, of size 1, that indexes these tensors."""
        weights, inputs, outputs = (plain([dim] * (role in roles)) + self.projection(role) for role in ROLES)
        return type(self)(((dim, 1), *self.dims), weights, inputs, outputs)

    def batched(self, samples: int) -> Self:
        """Samples multiply N. A product without one gains it, on its inputs and outputs."""
        sizes = self.sizes
        dim = SPARE_BATCH if SPARE_BATCH in sizes else "N"
        if dim not in sizes:
            return self.with_dim(dim, "inputs", "outputs").batched(samples)
        return self.resized(**{dim: sizes[dim] * samples})

    def __str__(self) -> str:
        return " ".join(f"{dim}={size}" for dim, size in self.dims if size > 1) or "1 MAC"


def axis_width(axis: Axis, extents: Mapping[str, int]) -> int:
    return 1 + sum(coefficient * (extents.get(dim, 1) - 1) for dim, coefficient in axis)


def plain(dims: Iterable[str]) -> Projection:
    """One axis for each dimension."""
    return tuple(((dim, 1),) for dim in dims)


def convolution(
    *,
    k: int,
    c: int,
    p: int,
    q: int,
    r: int,
    s: int,
    n: int = 1,
    g: int = 1,
    stride: int | tuple[int, int] = 1,
    dilation: int | tuple[int, int] = 1,
) -> Einsum:
    """A pair of strides or dilations is for rows, then columns."""
    strides, dilations = ((step, step) if isinstance(step, int) else step for step in (stride, dilation))
    windows = ((("P", strides[0]), ("R", dilations[0])), (("Q", strides[1]), ("S", dilations[1])))
    return Einsum(
        dims=(("N", n), ("G", g), ("K", k), ("C", c), ("P", p), ("Q", q), ("R", r), ("S", s)),
        weights=plain("GKCRS"),
        inputs=plain("NGC") + windows,
        outputs=plain("NGKPQ"),
    )


def linear(*, n: int, k: int, c: int, g: int = 1) -> Einsum:
    """`n` rows of `c` features times a `c` x `k` matrix, in each of `g` groups."""
    return Einsum((("N", n), ("G", g), ("K", k), ("C", c)), plain("GKC"), plain("NGC"), plain("NGK"))


def activation_product(*, g: int, p: int, k: int, c: int) -> Einsum:
    """A `p` x `c` by `c` x `k` product for each of `g` heads, in which every sample brings both operands."""
    dims = (("N", 1), ("G", g), ("P", p), ("K", k), ("C", c))
    return Einsum(dims, plain("NGKC"), plain("NGPC"), plain("NGPK"))
