"""A network as the list of layers that one forward pass runs, before any of them are fused."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from dse.mapper.kernels.shapes import window_dims
from dse.workload.einsum import Einsum
from dse.workload.graph import BLOCK_INPUT, Graph, Op
from dse.workload.vector import VectorOp

DATA = ""  # the tensor that the network is given; no layer has this name
_TRAINING_ONLY = ("cross_entropy", "dropout", "adam")
_IN_FP32 = ("layernorm", "rmsnorm", "softmax", "embedding")  # what automatic mixed precision does not narrow


class Step(NamedTuple):
    """One run of a layer, for one sample."""

    name: str  # that the runs of a repeated block share
    output: str  # the tensor that it writes, which is this run's own
    op: Op
    reads: tuple[str, ...]
    parameters: int = 0

    @property
    def output_words(self) -> int:
        return self.op.words("outputs") if isinstance(self.op, Einsum) else self.op.writes

    @property
    def weight_words(self) -> int:
        """Of a product whose `weights` are the same in every pass; otherwise 0."""
        return self.op.words("weights") if isinstance(self.op, Einsum) and len(self.reads) == 1 else 0


def is_convolution(op: Op) -> bool:
    return isinstance(op, Einsum) and bool(window_dims(op))


def steps_of(graph: Graph) -> list[Step]:
    """With repeats written out, and without what only training runs."""
    steps, last = [], DATA
    for run, index in enumerate(graph.sequence):
        block, tensors = graph.blocks[index], {BLOCK_INPUT: last}
        for layer in block.layers:
            reads = tuple(tensors[source] for source in layer.reads)
            if isinstance(layer.op, VectorOp) and layer.op.kind in _TRAINING_ONLY:
                last = tensors[layer.name] = reads[0]
                continue
            name = layer.name if layer.name == block.name else f"{block.name}.{layer.name}"
            last = tensors[layer.name] = f"{run}:{name}"
            steps.append(Step(name, last, layer.op, reads, layer.parameters))
    return steps


def with_bias_passes(steps: Sequence[Step]) -> Iterator[Step]:
    """A library's convolution adds no bias, as its GEMM does. That takes a pass of its own."""
    for step in steps:
        if is_convolution(step.op) and step.parameters > step.weight_words:
            words, unbiased = step.output_words, f"{step.output}/unbiased"
            yield step._replace(output=unbiased)
            yield Step(f"{step.name}_bias", step.output, VectorOp("add", words, words, words), (unbiased,))
        else:
            yield step


def with_casts(steps: Sequence[Step]) -> Iterator[Step]:
    """Under automatic mixed precision some tensors are in fp32, and count as two words an element.

    Those are the data, the results of norms and softmaxes, and any sum with one of them or with a parameter. A product
    reads a narrowed copy.
    """
    wide: dict[str, int] = {}  # their elements
    copies: dict[str, str] = {}
    for step in steps:
        op = step.op
        if isinstance(op, VectorOp):
            extra = min(op.reads, sum(wide.get(source, 0) for source in step.reads))
            is_wide = op.kind in _IN_FP32 or (op.kind in ("add", "mul") and bool(extra or step.parameters))
            wide[step.output] = op.writes * is_wide
            yield step._replace(op=replace(op, reads=op.reads + extra, writes=op.writes + wide[step.output]))
            continue
        if isinstance(op, Einsum) and DATA in step.reads:
            wide[DATA] = op.words("inputs")
        for source in step.reads:
            if (words := wide.get(source)) and source not in copies:
                copies[source] = f"{source}/narrow"
                yield Step(f"{step.name}_cast", copies[source], VectorOp("move", words, 2 * words, words), (source,))
        yield step._replace(reads=tuple(copies.get(source, source) for source in step.reads))
