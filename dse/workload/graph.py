"""A network for one sample: layers that name what they read, in blocks that pass on one tensor."""

from dataclasses import dataclass
from functools import cached_property

from dse.workload.attention import Attention
from dse.workload.einsum import Einsum
from dse.workload.vector import VectorOp, elementwise

Op = Einsum | VectorOp | Attention
BLOCK_INPUT = "input"


@dataclass(frozen=True, slots=True)
class Layer:
    """`reads` names earlier layers of the block, or its input. A product's second name feeds its `weights`."""

    name: str
    op: Op
    reads: tuple[str, ...]
    parameters: int = 0
    tied: bool = False  # its parameters are the embedding's
    attention_core: bool = False  # what selective recomputation runs again
    causal: bool = False  # of a softmax over attention's scores: no query sees a later key
    replicated: bool = False  # tensor parallelism does not split it, and it stays in 16 bits
    routed: bool = False  # the experts' work: a product has a group for each busy one, `parameters` count them all

    @property
    def output_words(self) -> int:
        return self.op.words("outputs") if isinstance(self.op, Einsum) else self.op.writes


@dataclass(frozen=True, slots=True)
class Block:
    """Layers that stay on one pipeline stage. The last one's output is the block's."""

    name: str
    layers: tuple[Layer, ...]
    input_words: int
    repeat: int = 1

    @property
    def macs(self) -> int:
        return sum(layer.op.macs for layer in self.layers)


@dataclass(frozen=True, eq=False)  # compared by identity, which makes it a cheap cache key
class Graph:
    blocks: tuple[Block, ...]
    tokens_per_sample: int | None = None
    experts: int = 1  # of each routed layer
    top_k: int = 1  # those that a token passes
    expert_imbalance: float = 0  # the standard deviation of their loads over the mean

    @cached_property
    def sequence(self) -> tuple[int, ...]:
        """For each block as it runs, repeats written out, its index in `blocks`."""
        return tuple(index for index, block in enumerate(self.blocks) for _ in range(block.repeat))

    def reads_data(self, index: int) -> bool:
        """Whether a block's input is the data alone, and so needs no gradient."""
        return index == 0 and self.blocks[0].repeat == 1

    def reads_only_data(self, index: int, layer: Layer) -> bool:
        return self.reads_data(index) and layer.reads == (BLOCK_INPUT,)

    @cached_property
    def macs(self) -> int:
        return sum(block.repeat * block.macs for block in self.blocks)

    @cached_property
    def parameters(self) -> int:
        return sum(b.repeat * layer.parameters for b in self.blocks for layer in b.layers if not layer.tied)

    @cached_property
    def layer_runs(self) -> int:
        return sum(block.repeat * len(block.layers) for block in self.blocks)


class BlockBuilder:
    """Collects a block's layers. Each reads the one before unless told otherwise."""

    def __init__(self, name: str, input_words: int) -> None:
        self.name, self.input_words = name, input_words
        self.layers: list[Layer] = []

    @property
    def last(self) -> str:
        return self.layers[-1].name if self.layers else BLOCK_INPUT

    @property
    def output_words(self) -> int:
        return self.layers[-1].output_words if self.layers else self.input_words

    def add(self, name: str, op: Op, *reads: str, parameters: int = 0, **flags: bool) -> str:
        self.layers.append(Layer(name, op, reads or (self.last,), parameters, **flags))
        return name

    def product(self, name: str, op: Einsum, *reads: str, bias: bool = False, **flags: bool) -> str:
        """A product whose `weights` are parameters."""
        biases = op.sizes["G"] * op.sizes["K"] if bias else 0
        return self.add(name, op, *reads, parameters=op.words("weights") + biases, **flags)

    def vector(self, name: str, kind: str, *reads: str, parameters: int = 0, row: int = 0) -> str:
        """An operation with as many results as the last layer has."""
        return self.add(name, elementwise(kind, self.output_words, row), *reads, parameters=parameters)

    def build(self, repeat: int = 1) -> Block:
        return Block(self.name, tuple(self.layers), self.input_words, repeat)
