"""Marks on a field's type that say how users write it. Validation and the JSON Schema both read them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, BeforeValidator, PlainValidator


@dataclass(frozen=True, eq=False)
class WrittenAs:
    """The type that users write, where a validator turns that into the field's own."""

    form: Any


@dataclass(frozen=True, kw_only=True)
class Measured(PlainValidator):
    examples: tuple[str, ...]
    takes_zero: bool = False  # with no unit


@dataclass(frozen=True, kw_only=True)
class Unless(BeforeValidator):
    word: str


class Shorthand(BeforeValidator):
    """One item stands for a list."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Tagged(PlainValidator):
    key: str
    models: Mapping[str, type[BaseModel]]
