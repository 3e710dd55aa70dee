"""The layers that a user can list, each sized for one sample."""

from abc import abstractmethod
from math import prod
from typing import Annotated, Any, NamedTuple, Self

from pydantic import BeforeValidator, Field, PlainValidator, model_validator

from dse.spec.errors import suggest
from dse.spec.fields import OneOrMore, Whole, shorthand
from dse.spec.forms import WrittenAs
from dse.spec.model import FieldError, FieldMismatchError, SpecModel
from dse.workload.einsum import ROLES, SPARE_BATCH, Axis, Einsum, Role, convolution, linear, plain
from dse.workload.families.base import Depth, Size
from dse.workload.graph import Op
from dse.workload.notation import DIMENSION, parse_axis
from dse.workload.vector import VECTOR_KINDS, VectorOp, elementwise, pooling

MAX_DIMS = 16
_BothAxes = shorthand(lambda side: (side, side))
_Filter = Annotated[tuple[Size, Size], _BothAxes, Field(description="its side, or its rows and columns")]
_Stride = Annotated[tuple[Size, Size], _BothAxes, Field(description="for both axes, or for rows and columns")]


class Activation(NamedTuple):
    """What one layer hands to the next."""

    words: int
    sides: tuple[int, int] = (0, 0)  # the rows and columns of a feature map; 0 where they are not known


class Entry(SpecModel):
    """An item of `layers`."""

    op: str = Field(description="the kind of layer")
    name: str | None = Field(None, description="in results and under `reads`")
    repeat: Depth = Field(1, description="how many times it runs in a row")


class LayerSpec(Entry):
    reads: Annotated[tuple[str, ...], OneOrMore] = Field((), description="the layer before unless given")
    parameters: Whole | None = Field(None, description="the words of a product's `weights` unless given")
    tied: bool = Field(False, description="its parameters are the embedding's, and count once")
    attention_core: bool = Field(False, description="selective recomputation runs it again")
    causal: bool = Field(False, description="of an attention core: no query sees a later key")

    @abstractmethod
    def operation(self, previous: Activation) -> Op: ...

    def output_sides(self, previous: Activation) -> tuple[int, int]:
        return 0, 0


class _ProductSpec(LayerSpec):
    @model_validator(mode="after")
    def _has_two_operands(self) -> Self:
        if len(self.reads) > 2:
            raise FieldError("reads", problem="a product reads one layer, or a second one as its weights; name fewer")
        return self

    @abstractmethod
    def _einsum(self) -> Einsum: ...

    def operation(self, previous: Activation) -> Op:
        """N counts samples only if it is an axis of every activation, which the N of an M x N x K is not."""
        op, (samples,) = self._einsum(), plain("N")
        activations: tuple[Role, ...] = ROLES if len(self.reads) > 1 else ("inputs", "outputs")
        if all(samples in op.projection(role) for role in activations):
            return op
        return op.with_dim(SPARE_BATCH if "N" in op.sizes else "N", *activations)


class Conv(_ProductSpec):
    c_in: Size = Field(description="input channels")
    c_out: Size = Field(description="output channels")
    height: Size = Field(description="of the input")
    width: Size | None = Field(None, description="height unless given")
    filter: _Filter = (1, 1)
    stride: _Stride = (1, 1)
    dilation: _Stride = (1, 1)
    groups: Size = Field(1, description="among which the channels are divided")
    pad: Annotated[tuple[Whole, Whole], _BothAxes] | None = Field(
        None, description="on each side; unless given, the output is ceil(input / stride)"
    )

    @model_validator(mode="after")
    def _has_outputs(self) -> Self:
        if self.c_in % self.groups or self.c_out % self.groups:
            raise FieldMismatchError("groups", problem=f"must divide c_in = {self.c_in} and c_out = {self.c_out}")
        if min(self._output_side(0), self._output_side(1)) < 1:
            raise FieldMismatchError("filter", problem="larger than the padded input; shrink it or add `pad`")
        return self

    def output_sides(self, previous: Activation) -> tuple[int, int]:
        return self._output_side(0), self._output_side(1)

    def _output_side(self, axis: int) -> int:
        side = (self.height, self.width or self.height)[axis]
        if self.pad is not None:
            side += 2 * self.pad[axis] - self.dilation[axis] * (self.filter[axis] - 1)
        return -(-side // self.stride[axis])

    def _einsum(self) -> Einsum:
        p, q, (r, s), g = self._output_side(0), self._output_side(1), self.filter, self.groups
        return convolution(
            g=g, k=self.c_out // g, c=self.c_in // g, p=p, q=q, r=r, s=s, stride=self.stride, dilation=self.dilation
        )


class Gemm(_ProductSpec):
    """An `m` x `k` input times `k` x `n` weights, in each of `groups` independent products."""

    m: Size = Field(1, description="rows of the input, in one sample")
    n: Size = Field(description="columns of the weights")
    k: Size = Field(description="the length of the reduction")
    groups: Size = Field(1, description="independent products")

    def _einsum(self) -> Einsum:
        return linear(n=self.m, k=self.n, c=self.k, g=self.groups)


def _one_string(value: Any) -> Any:
    if isinstance(value, str):
        raise ValueError(f"expected a list of axes, such as `[N, C, 2*P + R]`, not `{value}`")
    return value


_Axes = Annotated[tuple[Annotated[Axis, PlainValidator(parse_axis), WrittenAs(str)], ...], BeforeValidator(_one_string)]


class Product(_ProductSpec):
    """Any einsum of two operands. The names of dimensions ignore case."""

    dims: dict[str, Size] = Field(min_length=1, max_length=MAX_DIMS, description="each dimension's name and size")
    weights: _Axes = Field(description="its axes, each a sum of whole multiples of dimensions")
    inputs: _Axes = Field(description="its axes, as in `[N, C, 2*P + R]`")
    outputs: _Axes = Field(description="its axes")

    @model_validator(mode="after")
    def _axes_match_dims(self) -> Self:
        op = self._einsum()
        for role in ROLES:
            named = [dim for axis in op.projection(role) for dim, _ in axis]
            for dim in named:
                if dim not in op.sizes:
                    raise FieldError(role, problem=f"`{dim}` is not in `dims`; add it there or {suggest('', op.sizes)}")
                if named.count(dim) > 1:
                    raise FieldError(role, problem=f"`{dim}` appears twice; a dimension indexes a tensor once")
        for key, dim in zip(self.dims, op.sizes, strict=True):
            if not DIMENSION.fullmatch(dim):
                raise FieldError("dims", key, problem="a name is a letter, then any letters, digits and `_`")
            if not any(dim in op.dims_of(role) for role in ROLES):
                raise FieldError("dims", key, problem=f"{dim} indexes no tensor; use it in an axis or remove it")
        return self

    def __hash__(self) -> int:
        return hash(self._einsum())  # `dims` is a dict, and workloads are cache keys

    def _einsum(self) -> Einsum:
        dims = tuple((dim.upper(), size) for dim, size in self.dims.items())
        return Einsum(dims, self.weights, self.inputs, self.outputs)


_Words = Annotated[Whole, Field(gt=0)]


class Vector(LayerSpec):
    elements: _Words | None = Field(None, description="the previous layer's outputs unless given")
    words_in: _Words | None = Field(None, description="one or two for each element unless given")
    words_out: _Words | None = Field(None, description="one for each element unless given")
    row: _Words | None = Field(None, description="the elements that one softmax or norm spans")

    def operation(self, previous: Activation) -> Op:
        usual = elementwise(self.op, self.elements or previous.words)
        reads, writes = self.words_in or usual.reads, self.words_out or usual.writes
        return VectorOp(self.op, usual.elements, reads, writes, self.row or 0)

    def output_sides(self, previous: Activation) -> tuple[int, int]:
        is_resized = {self.elements, self.words_out} - {None, previous.words}
        return (0, 0) if is_resized else previous.sides


class Pool(Vector):
    """As a convolution's, its output is ceil(input / stride) on each axis."""

    filter: _Filter = (1, 1)
    stride: _Stride = (1, 1)

    def operation(self, previous: Activation) -> Op:
        if self.filter == self.stride == (1, 1):
            return super().operation(previous)
        words = self.elements or previous.words
        if positions := prod(self.output_sides(previous)):
            writes = words // prod(previous.sides) * positions
        else:
            writes = -(-words // prod(self.stride))
        return pooling(self.words_in or words, self.words_out or writes, prod(self.filter))

    def output_sides(self, previous: Activation) -> tuple[int, int]:
        rows, columns = super().output_sides(previous)
        return -(-rows // self.stride[0]), -(-columns // self.stride[1])


LAYERS: dict[str, type[Entry]] = {"conv": Conv, "gemm": Gemm, "einsum": Product}
LAYERS |= {kind: Vector for kind in VECTOR_KINDS if kind != "adam"} | {"pool": Pool}
