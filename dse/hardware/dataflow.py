"""The loops that a level's hardware can run: bounds on their factors, their order and their axes."""

from dataclasses import dataclass
from math import inf
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import BeforeValidator, Field, PlainValidator, model_validator

from dse.spec.fields import Count, shorthand
from dse.spec.forms import WrittenAs
from dse.spec.model import FieldError, SpecModel
from dse.spec.tree import fold
from dse.workload.notation import DIMENSION


class Span(NamedTuple):
    """How many times a loop may iterate."""

    least: int = 1
    most: float = inf

    def allows(self, bound: int) -> bool:
        return self.least <= bound <= self.most

    def __str__(self) -> str:
        if self.least == self.most:
            return str(self.least)
        return f"at least {self.least}" if self.most == inf else f"{self.least} to {self.most:.0f}"


ANY, NO_LOOP = Span(), Span(1, 1)


@dataclass(frozen=True, slots=True)
class Spans:
    """A span for each dimension. One that an einsum lacks is ignored."""

    named: tuple[tuple[str, Span], ...] = ()
    others: Span = ANY

    def of(self, dim: str) -> Span:
        return next((span for name, span in self.named if name == dim), self.others)

    def invites(self, dim: str) -> bool:
        """Whether the dimension is named, and may have a loop."""
        return any(name == dim and span.most > 1 for name, span in self.named)


@dataclass(frozen=True, slots=True)
class Dataflow:
    """A search lays a dimension along both X and Y only if both invite it."""

    temporal: Spans = Spans()
    order: tuple[str, ...] = ()  # the innermost temporal loops, the innermost of all last; the rest lie outside them
    spatial: Spans = Spans()  # X and Y together
    x: Spans = Spans()
    y: Spans = Spans()

    def may_straddle(self, dim: str) -> bool:
        return self.x.invites(dim) and self.y.invites(dim)


FREE = Dataflow()


class _Bounds(SpecModel):
    min: Count = Field(1, description="the fewest iterations")
    max: Count | None = Field(None, description="the most iterations")

    @model_validator(mode="after")
    def _is_not_empty(self) -> Self:
        if self.max is not None and self.max < self.min:
            raise FieldError("max", problem="less than `min`; swap them")
        return self


def _span(data: object) -> Span:
    if fold(data) == "any":
        return ANY
    if not isinstance(data, dict) and (type(data) is not int or data < 1):
        raise ValueError(f"expected a whole number, `any` or bounds such as `{{min: 2, max: 16}}`, not `{data}`")
    bounds = _Bounds.model_validate(data if isinstance(data, dict) else {"min": data, "max": data})
    return Span(bounds.min, bounds.max or inf)


def _spans(data: object) -> object:
    """A list names the only dimensions that may loop."""
    if isinstance(data, dict):
        return data
    dims = [] if fold(data) == "none" else data if isinstance(data, list) else [data]
    return {_dimension(dim): "any" for dim in dims} | {"others": 1}


def _dimension(name: object) -> str:
    if not isinstance(name, str) or not DIMENSION.fullmatch(name.strip().upper()):
        raise ValueError(f"`{name}` is not a dimension; write one such as `K`, and list several as `[K, C]`")
    return name.strip().upper()


Dimension = Annotated[str, PlainValidator(_dimension), WrittenAs(str)]
_Span = Annotated[Span, PlainValidator(_span), WrittenAs(Count | Literal["any"] | _Bounds)]
_Written = Annotated[
    dict[Dimension, _Span], BeforeValidator(_spans), WrittenAs(str | tuple[str, ...] | dict[str, _Span])
]


class DataflowSpec(SpecModel):
    """A level's `dataflow` as users write it."""

    temporal: _Written = Field(
        default_factory=dict,
        description="the dimensions that may loop in time, or bounds on each; `others` stands for the rest",
    )
    order: Annotated[tuple[Dimension, ...], shorthand(lambda dim: [dim])] = Field(
        (), description="the innermost loops in time, outermost first; any others lie outside them"
    )
    spatial: _Written = Field(default_factory=dict, description="as `temporal`, for both axes of the fan-out together")
    x: _Written = Field(default_factory=dict, description="as `temporal`, along the fan-out's x")
    y: _Written = Field(default_factory=dict, description="as `temporal`, along the fan-out's y")

    @model_validator(mode="after")
    def _orders_each_once(self) -> Self:
        if "OTHERS" in self.order:
            raise FieldError("order", problem="`others` has no place here: loops that are not listed lie outside these")
        if repeated := [dim for dim in self.order if self.order.count(dim) > 1]:
            raise FieldError("order", problem=f"{repeated[0]} is listed twice; keep one")
        return self

    @property
    def dims(self) -> set[str]:
        return {*self.temporal, *self.order, *self.spatial, *self.x, *self.y} - {"OTHERS"}

    def build(self) -> Dataflow:
        def factors(spans: dict[str, Span]) -> Spans:
            return Spans(tuple(item for item in spans.items() if item[0] != "OTHERS"), spans.get("OTHERS", ANY))

        return Dataflow(factors(self.temporal), self.order, factors(self.spatial), factors(self.x), factors(self.y))
