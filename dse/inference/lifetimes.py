"""A forward pass as a list of layers, and how long each one's output is needed."""

from collections.abc import Sequence
from math import ceil
from typing import NamedTuple

from dse.workload.einsum import Einsum
from dse.workload.graph import Op
from dse.workload.vector import VectorOp


class Widths(NamedTuple):
    """The words that an element takes, in a layer's operands and in its result. A word is the vector units'."""

    inputs: float = 1
    outputs: float = 1


WHOLE_WORDS = Widths()


class PlacedLayer(NamedTuple):
    """A layer as it runs: repeats written out, fused and batched. Its output goes by its `name`.

    `reads` names earlier layers; any other name is an input of the network. A product's first name feeds its
    `inputs` and, unless it `has_parameters`, its second feeds its `weights`. Further names are the operands of a
    fused epilogue, such as a residual: `op` knows nothing of them, and `resident_costs` adds their traffic.
    """

    name: str
    op: Op
    reads: tuple[str, ...]
    output_words: int
    has_parameters: bool = False  # its `weights` are the same in every inference
    widths: Widths = WHOLE_WORDS

    @property
    def operands(self) -> tuple[str, ...]:
        return self.reads[: 1 if self.has_parameters else 2] if isinstance(self.op, Einsum) else self.reads

    @property
    def epilogue(self) -> tuple[str, ...]:
        return self.reads[len(self.operands) :]


class Tensor(NamedTuple):
    words: int
    first: int  # the layer that writes it; -1 for an input of the network
    last: int  # that reads it; `first` for an output of the network

    @property
    def can_stay(self) -> bool:
        """The network's inputs come from the outermost level, and its outputs go there."""
        return 0 <= self.first < self.last


def tensors_of(layers: Sequence[PlacedLayer]) -> dict[str, Tensor]:
    tensors: dict[str, Tensor] = {}
    for index, layer in enumerate(layers):
        for position, name in enumerate(layer.reads):
            known = tensors.get(name) or Tensor(_input_words(layer, position), -1, index)
            tensors[name] = known._replace(last=index)
        assert layer.name not in tensors, f"two tensors are called {layer.name}"
        tensors[layer.name] = Tensor(layer.output_words, index, index)
    return tensors


def live_tensors(tensors: dict[str, Tensor], layers: int) -> list[list[str]]:
    """For each layer: what it reads and writes, and what later layers need from earlier ones."""
    live: list[list[str]] = [[] for _ in range(layers)]
    for name, tensor in tensors.items():
        for index in range(max(tensor.first, 0), tensor.last + 1):
            live[index].append(name)
    return live


def peak_words(layers: Sequence[PlacedLayer]) -> int:
    """The most that is alive at once. Where shapes do not chain, an operand is as large as its reader needs it."""
    tensors = tensors_of(layers)
    needs = map(_least_operand_words, layers)
    return max(
        sum(max(tensors[name].words, needed.get(name, 0)) for name in live)
        for needed, live in zip(needs, live_tensors(tensors, len(layers)), strict=True)
    )


def _least_operand_words(layer: PlacedLayer) -> dict[str, int]:
    op = layer.op
    if isinstance(op, Einsum):
        least: dict[str, int] = {}
        for name, words in zip(
            layer.operands, (op.unpadded_words("inputs"), op.unpadded_words("weights")), strict=False
        ):
            least[name] = max(least.get(name, 0), ceil(words * layer.widths.inputs))
        return least
    if isinstance(op, VectorOp) and len(layer.reads) == 1 and op.kind not in ("embedding", "move"):  # those repeat rows
        return {layer.reads[0]: min(op.reads, op.elements, op.writes)}
    return {}


def _input_words(layer: PlacedLayer, position: int) -> int:
    """An input of the network is as large as its first reader takes it to be."""
    if not isinstance(layer.op, Einsum):
        return layer.op.reads // len(layer.reads)
    if position >= len(layer.operands):
        return layer.output_words
    return layer.op.words("weights" if position else "inputs")
