"""A user's own list of layers and blocks, run one after another."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from dse.spec.errors import suggest
from dse.spec.model import FieldError, check_unique, tagged
from dse.spec.tree import fold
from dse.workload.einsum import Einsum
from dse.workload.families.base import MAX_BLOCKS, Size, Workload
from dse.workload.families.layers import LAYERS, Activation, Entry, LayerSpec, Vector
from dse.workload.graph import BLOCK_INPUT, Block, Graph, Layer
from dse.workload.notation import why_untrainable, with_usual_letters

MAX_MACS = 10**18  # of one block and one sample


class BlockSpec(Entry):
    """Layers that may branch and join, repeat together and stay on one pipeline stage."""

    layers: tuple[Annotated[LayerSpec, tagged("op", LAYERS)], ...] = Field(
        min_length=1, description="they may branch and join, repeat together and stay on one pipeline stage"
    )

    @model_validator(mode="after")
    def _reads_earlier_layers(self) -> Self:
        names = _names(self.layers)
        check_unique("layers", names)
        known = {BLOCK_INPUT: BLOCK_INPUT}
        for index, (name, layer) in enumerate(zip(names, self.layers, strict=True)):
            if fold(name) == BLOCK_INPUT:
                raise FieldError("layers", index, "name", problem="this names what the block reads; choose another")
            if layer.repeat > 1:
                raise FieldError("layers", index, "repeat", problem="a block repeats as a whole; put `repeat` on it")
            if unknown := [source for source in layer.reads if fold(source) not in known]:
                problem = f"no earlier layer of the block is `{unknown[0]}`; {suggest(unknown[0], known.values())}"
                raise FieldError("layers", index, "reads", problem=problem)
            known[fold(name)] = name
        return self


class Custom(Workload):
    layers: tuple[Annotated[Entry, tagged("op", LAYERS | {"block": BlockSpec})], ...] = Field(
        min_length=1, description="run one after another"
    )
    tokens_per_sample: Size | None = Field(None, description="counts tokens for budgets and rates; resizes nothing")

    @model_validator(mode="before")
    @classmethod
    def _lists_layers(cls, data: Any) -> Any:
        if not isinstance(data.get("layers", []), list) or "depths" in data:
            raise FieldError("family", problem="missing; name one, such as `transformer`, or give `layers` as a list")
        return data

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if sum(entry.repeat for entry in self.layers) > MAX_BLOCKS:
            raise FieldError("layers", problem=f"more than {MAX_BLOCKS} layers, repeats included; split the workload")
        check_unique("layers", _names(self.layers))
        for index, block in enumerate(self.graph.blocks):
            if block.macs > MAX_MACS:
                raise FieldError("layers", index, problem=f"more than {MAX_MACS:.0e} MACs; check its sizes")
        return self

    def build(self) -> Graph:
        blocks: list[Block] = []
        last = Activation(0)
        for index, (name, entry) in enumerate(zip(_names(self.layers), self.layers, strict=True)):
            specs, words = _specs(entry), last.words
            if not words and isinstance(specs[0], Vector) and specs[0].elements is None:
                raise FieldError("layers", 0, "elements", problem="missing; no layer comes before this one to size it")
            if isinstance(entry, LayerSpec) and {fold(source) for source in entry.reads} - {BLOCK_INPUT}:
                raise FieldError("layers", index, "reads", problem="only layers in one `op: block` name each other")
            layers, last = _layers(_names(specs) if isinstance(entry, BlockSpec) else [name], specs, last)
            if not words or isinstance(entry, LayerSpec):  # lone layers need not fit together
                first = layers[0].op
                words = first.words("inputs") if isinstance(first, Einsum) else first.reads
            blocks.append(Block(name, layers, words, entry.repeat))
        return Graph(tuple(blocks), self.tokens_per_sample)

    @property
    def training_graph(self) -> Graph:
        return _trainable(self.graph)


def _names(entries: Sequence[Entry]) -> list[str]:
    return [entry.name or f"{entry.op}{index + 1}" for index, entry in enumerate(entries)]


def _specs(entry: Entry) -> tuple[LayerSpec, ...]:
    assert isinstance(entry, BlockSpec | LayerSpec)
    return entry.layers if isinstance(entry, BlockSpec) else (entry,)


def _layers(names: list[str], specs: Sequence[LayerSpec], given: Activation) -> tuple[tuple[Layer, ...], Activation]:
    """A block's layers, and its output."""
    spelt = {fold(name): name for name in names} | {BLOCK_INPUT: BLOCK_INPUT}
    layers: list[Layer] = []
    outputs, previous = {BLOCK_INPUT: given}, BLOCK_INPUT
    for name, spec in zip(names, specs, strict=True):
        reads = tuple(spelt[fold(source)] for source in spec.reads) or (previous,)
        first = outputs[reads[0]] if outputs[reads[0]].words else outputs[previous]
        op = spec.operation(first)
        weights = op.words("weights") if isinstance(op, Einsum) and len(reads) == 1 else 0
        parameters = weights if spec.parameters is None else spec.parameters
        layer = Layer(name, op, reads, parameters, spec.tied, spec.attention_core, spec.causal)
        outputs[name], previous = Activation(layer.output_words, spec.output_sides(first)), name
        layers.append(layer)
    return tuple(layers), outputs[previous]


@lru_cache(maxsize=64)
def _trainable(graph: Graph) -> Graph:
    def lettered(index: int, layer: Layer) -> Layer:
        if not isinstance(layer.op, Einsum):
            return layer
        if why := why_untrainable(layer.op):
            problem = f"the gradients of `{layer.name}` cannot be derived: {why}; rewrite it, or use `dse map`"
            raise FieldError("layers", index, problem=problem)
        return replace(layer, op=with_usual_letters(layer.op))

    blocks = (
        replace(block, layers=tuple(lettered(index, layer) for layer in block.layers))
        for index, block in enumerate(graph.blocks)
    )
    return replace(graph, blocks=tuple(blocks))
