"""A spec's `explore` section: what varies, what is optimised and what must hold."""

import re
from collections.abc import Sequence
from fractions import Fraction
from math import inf, prod
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import Field, PlainValidator, ValidationInfo, field_validator, model_validator

from dse.spec.errors import suggest
from dse.spec.fields import AnyCase, Count, OneOrMore, Ratio, as_number, measured, read_quantity, refuse_abbreviation
from dse.spec.forms import WrittenAs
from dse.spec.model import FieldError, SpecModel
from dse.spec.tree import fold
from dse.spec.units import in_base_units, parse_quantity
from dse.study.metrics import MILLION_TOKENS, is_share, is_token_cost, unit_of
from dse.study.sections.alternatives import names_of, shown_values

MAX_KNOB_VALUES = 10_000
MAX_GROUPS = 1000
_DEAREST_TOKEN_USD = 0.001  # a bare limit from here up was meant for a million
_HIGHEST_LOAD = 2  # an overload passes 1, but a bare limit above this was meant as a percentage
Sense = Literal["min", "max"]


class Goal(NamedTuple):
    """One of a study's objectives."""

    metric: str
    sense: Sense


class _Range(SpecModel):
    """From `from` up to `to`, in steps or by a factor. Values take the unit of `from`."""

    start: Any = Field(alias="from", description="the first value, whose unit the others take")
    to: Any = Field(description="the most that a value may be")
    step: Any = Field(None, description="added to each value")
    factor: Annotated[Ratio, Field(gt=1)] | None = Field(None, description="multiplies each value, in place of `step`")

    def values(self) -> list[Any]:
        if (self.step is None) == (self.factor is None):
            raise FieldError("step", problem="a range takes either `step` or `factor`")
        value, last = self._number("from", self.start), self._number("to", self.to)
        step = 0 if self.step is None else self._number("step", self.step)
        if last < value:
            raise FieldError("to", problem="less than `from`; swap them")
        if (step if self.factor is None else value) <= 0:
            raise FieldError("step" if self.factor is None else "from", problem="must be more than zero")
        values: list[Any] = []
        while value <= last * (1 + Fraction(1, 10**12)):
            if len(values) == MAX_KNOB_VALUES:
                raise FieldError(problem=f"more than {MAX_KNOB_VALUES:,} values; take larger steps")
            number = int(value) if value.denominator == 1 else float(f"{float(value):.12g}")
            values.append(f"{number} {parse_quantity(self.start).unit}" if isinstance(self.start, str) else number)
            value = value + step if self.factor is None else Fraction(f"{float(value) * self.factor:.15g}")
        return values

    def _number(self, key: str, value: Any) -> Fraction:
        try:
            if in_base_units(self.start) == self.start:  # it is no quantity, as `512 B` is
                refuse_abbreviation(value)
            if isinstance(self.start, str):
                scale = parse_quantity(self.start).scale
                quantity = read_quantity(value, self.start, zero=True)
                return quantity.number * quantity.scale / scale
            if isinstance(value, bool) or not isinstance(value, int | float) or not abs(value) < 1e24:
                raise ValueError("expected a number, and the same kind of value in `from`, `to` and `step`")
            return Fraction(str(value))
        except ValueError as error:
            raise FieldError(key, problem=str(error)) from None


def _knob_values(data: Any) -> tuple[Any, ...]:
    if isinstance(data, dict) and not data.keys() & {"from", "to", "step", "factor"}:
        raise ValueError("expected a list or a range; list alternatives as `{name: fast, set: {chip.clock: 2 GHz}}`")
    if isinstance(data, dict):
        values = _Range.model_validate({key: as_number(value) for key, value in data.items()}).values()
    else:
        values = list(map(as_number, data)) if isinstance(data, list) else data
    if not isinstance(values, list) or not 0 < len(values) <= MAX_KNOB_VALUES:
        raise ValueError("expected a list of values, or a range such as `{from: 256, to: 8192, factor: 2}`")
    named = zip(names_of(values), shown_values(values), strict=True)
    return tuple({(name, repr(in_base_units(value))): value for name, value in named}.values())


class Limit(SpecModel):
    min: Any = Field(None, description="the least that the metric may be")
    max: Any = Field(None, description="the most that it may be")

    @model_validator(mode="before")
    @classmethod
    def _has_a_side(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            raise ValueError(f"say which side the limit is on: `{{max: {data}}}` or `{{min: {data}}}`")
        return data


_Knob = Annotated[tuple[Any, ...], PlainValidator(_knob_values), WrittenAs(tuple[Any, ...] | _Range)]
_Metrics = Annotated[tuple[Annotated[str, AnyCase], ...], OneOrMore]


class Question(SpecModel):
    vary: dict[str, _Knob] = Field(
        default_factory=dict,
        description="the knobs: dotted paths, each with a list of values or named alternatives, or a range",
    )
    minimize: _Metrics = Field((), description="metrics to lower")
    maximize: _Metrics = Field((), description="metrics to raise")
    require: dict[str, Limit] = Field(default_factory=dict, description="limits, by metric")
    evaluations: Count = Field(1000, description="the search's budget; a space no larger is enumerated")
    time_limit: Annotated[float, measured("10 min")] | None = Field(None, description="after which no design is begun")
    patience: Count | None = Field(None, description="evaluations in a row that may add nothing to the hypervolume")
    by: Annotated[tuple[str, ...], OneOrMore] = Field((), description="knobs for each value of which there is a front")

    @field_validator("by")
    @classmethod
    def _are_knobs(cls, paths: tuple[str, ...], info: ValidationInfo) -> tuple[str, ...]:
        """Spelt as under `vary`."""
        if "vary" not in info.data:
            return paths
        knobs = {fold(knob): knob for knob in info.data["vary"]}
        for path in paths:
            if fold(path) not in knobs:
                mend = f"add it there, or {suggest(path, knobs.values())}" if knobs else "add it there"
                raise ValueError(f"`{path}` is not a knob under `vary`; {mend}")
        by = tuple(dict.fromkeys(knobs[fold(path)] for path in paths))
        if (count := prod(len(info.data["vary"][path]) for path in by)) > MAX_GROUPS:
            raise ValueError(f"that makes {count:,} fronts, and the limit is {MAX_GROUPS:,}; name fewer knobs")
        return by

    @model_validator(mode="after")
    def _is_answerable(self) -> Self:
        objectives = self.minimize + self.maximize
        if not objectives:
            raise FieldError("minimize", problem="missing; name at least one metric here or under `maximize`")
        if repeated := [metric for metric in objectives if list(map(fold, objectives)).count(fold(metric)) > 1]:
            raise FieldError(
                "maximize" if self.maximize else "minimize", problem=f"`{repeated[0]}` is an objective twice; keep one"
            )
        return self

    @property
    def objectives(self) -> list[Goal]:
        senses: dict[Sense, tuple[str, ...]] = {"min": self.minimize, "max": self.maximize}
        return [Goal(metric, sense) for sense, metrics in senses.items() for metric in metrics]

    def naming(self, known: Sequence[str], owner: str | None) -> "Question":
        """With its metrics spelt as in `known`. Raises FieldError for one that their `owner`, if given, lacks."""
        spelt = {fold(metric): metric for metric in known}

        def name(metric: str, *path: str) -> str:
            if owner and fold(metric) not in spelt:
                problem = f"{owner} has no metric `{metric}`; {suggest(metric, known)}"
                raise FieldError("explore", *path, problem=problem)
            return spelt.get(fold(metric), metric)

        names = {key: tuple(name(metric, key) for metric in getattr(self, key)) for key in ("minimize", "maximize")}
        require = {name(metric, "require", metric): limit for metric, limit in self.require.items()}
        if len(require) < len(self.require):
            raise FieldError("explore", "require", problem="one metric is named twice; give its limits together")
        for metric, limit in self.require.items():
            low, high = (_limit_value(metric, side, getattr(limit, side), name(metric)) for side in ("min", "max"))
            if low > high:
                raise FieldError("explore", "require", metric, "max", problem="less than `min`; swap them")
        return self.model_copy(update=names | {"require": require})

    def limits(self) -> list[tuple[str, str, float]]:
        """Each limit's metric, `min` or `max`, and value in the metric's unit."""
        return [
            (metric, side, _limit_value(metric, side, value, metric))
            for metric, limit in self.require.items()
            for side, value in (("min", limit.min), ("max", limit.max))
            if value is not None
        ]


def _limit_value(key: str, side: str, value: Any, metric: str) -> float:
    """The `key` is the `metric` as it was written."""
    if (value := as_number(value)) is None:
        return inf if side == "max" else -inf
    try:
        if isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e300:
            return _bare_limit(metric.lower(), value)
        if is_share(metric.lower()):
            if not (number := re.fullmatch(r"([-+]?\d{0,40}\.?\d{1,40}) *%", str(value))):
                raise ValueError(f"expected a share, as in `45%` or `0.45`, not `{value}`")
            return float(f"{number[1]}e-2")
        if not (unit := unit_of(metric.lower())) or not isinstance(value, str):
            refuse_abbreviation(value)
            raise ValueError(f"expected a number, not `{value}`")
        if is_token_cost(metric.lower()):
            if not (number := re.fullmatch(rf"([-+]?\d*\.?\d+(e[-+]?\d\d?)?) *{MILLION_TOKENS}", value, re.IGNORECASE)):
                raise ValueError(f"write the cost of a million tokens, as in `2 {MILLION_TOKENS}`, or one's as `2e-6`")
            return float(number[1]) / 1e6
        size = read_quantity(value.removeprefix("-"), "30 days" if unit == "s" else f"5 {unit}", zero=True).value
        return -size if value.startswith("-") else size
    except ValueError as error:
        raise FieldError("explore", "require", key, side, problem=str(error)) from None


def _bare_limit(metric: str, number: float) -> float:
    """The metric's name gives the unit, but the terminal shows shares and tokens' costs in other ones."""
    if is_share(metric) and number > (_HIGHEST_LOAD if metric.endswith("load") else 1):
        raise ValueError(f"a bare `{number}` is {number:.0%}; write `{number}%` or `{number / 100:g}`")
    if is_token_cost(metric) and number >= _DEAREST_TOKEN_USD:
        mend = f"for a million write `{number} {MILLION_TOKENS}`, or one's as `{number / 1e6:g}`"
        raise ValueError(f"a bare `{number}` is the cost of one token; {mend}")
    return float(number)
