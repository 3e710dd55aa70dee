"""Element-wise and row-wise operations: everything that is not a product."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, Self


class VectorKind(NamedTuple):
    ops_per_element: int  # arithmetic steps in the formula, a transcendental counting as one
    saves: Literal["input", "output", "mask"] | None  # what its backward pass reads


VECTOR_KINDS = {
    "add": VectorKind(1, None),
    "mul": VectorKind(1, "input"),
    "move": VectorKind(1, None),
    "relu": VectorKind(1, "output"),
    "activation": VectorKind(4, "input"),  # any other function of one value, costed as SiLU
    "gelu": VectorKind(8, "input"),
    "silu_mul": VectorKind(5, "input"),
    "softmax": VectorKind(5, "output"),
    "layernorm": VectorKind(6, "input"),
    "rmsnorm": VectorKind(4, "input"),
    "batchnorm": VectorKind(4, "input"),
    "pool": VectorKind(1, "input"),
    "rotary": VectorKind(3, None),
    "dropout": VectorKind(2, "mask"),
    "embedding": VectorKind(1, None),
    "cross_entropy": VectorKind(5, "input"),
    "adam": VectorKind(12, None),
}


@dataclass(frozen=True, slots=True)
class VectorOp:
    """One pass that reads and writes so many words and does its kind's arithmetic on `elements` of them."""

    kind: str
    elements: int
    reads: int
    writes: int
    row: int = 0  # the words that one reduction spans, where that is known

    @property
    def macs(self) -> int:
        return 0

    @property
    def ops(self) -> int:
        return VECTOR_KINDS[self.kind].ops_per_element * self.elements

    @property
    def mask_words(self) -> int:
        """Of a saved mask, which takes a byte an element: half of a 16-bit word."""
        return -(-self.elements // 2)

    def batched(self, samples: int) -> Self:
        return replace(self, elements=self.elements * samples, reads=self.reads * samples, writes=self.writes * samples)

    def divided(self, parts: int) -> Self:
        elements, reads, writes = (-(-count // parts) for count in (self.elements, self.reads, self.writes))
        return replace(self, elements=elements, reads=reads, writes=writes)

    def __str__(self) -> str:
        return f"{self.kind} of {self.elements}"


@dataclass(frozen=True, slots=True)
class Chain(VectorOp):
    """Several operations in one pass, of the `kind` of the hardest."""

    members: tuple[VectorOp, ...] = ()

    def batched(self, samples: int) -> Self:
        return replace(VectorOp.batched(self, samples), members=tuple(op.batched(samples) for op in self.members))


def elementwise(kind: str, elements: int, row: int = 0) -> VectorOp:
    """An operation with `elements` results. `add`, `mul` and `silu_mul` read two words for each."""
    return VectorOp(kind, elements, elements * (2 if kind in ("add", "mul", "silu_mul") else 1), elements, row)


def pooling(reads: int, writes: int, window: int) -> VectorOp:
    """Each result takes one step for each of the `window` words that it covers."""
    return VectorOp("pool", writes * window, reads, writes)
