"""The kinds of value that specs hold. Quantities are stored in base units: B, s, Hz, J, W, USD, mm2, nm."""

import re
from collections.abc import Callable, Mapping
from math import isfinite
from typing import Annotated, Any, NamedTuple

from pydantic import BeforeValidator, Field, PlainValidator

from dse.spec.forms import Measured, Shorthand, Unless
from dse.spec.tree import fold
from dse.spec.units import Quantity, in_base_units, parse_quantity

MAX_COUNT = 10**15
MAX_QUANTITY = 1e24  # in base units; the least is its inverse
MAX_CHOICES = 1024  # in a list that stands for one value, as under `plan`

_EXPONENTIAL = re.compile(r"[-+]?\d{1,40}(\.\d{0,40})?[eE][-+]?\d{1,2}")
_EXPONENTS = {
    "k": 3,
    "thousand": 3,
    "m": 6,
    "million": 6,
    "b": 9,
    "bn": 9,
    "g": 9,
    "billion": 9,
    "t": 12,
    "trillion": 12,
}


def read_quantity(value: object, example: str, *, zero: bool = False, also: str = "") -> Quantity:
    """A positive quantity of the same kind as `example` (or as `also`)."""
    least = "zero or more" if zero else "more than zero"
    if not isinstance(value, str):
        if isinstance(value, bool) or not isinstance(value, int | float):
            raise ValueError(f"expected a quantity, as in `{example}`")
        if value > 0:
            raise ValueError(f"`{value}` needs a unit, as in `{example}`{_as_in_results(value, example, also)}")
        if value != 0 or not zero:
            raise ValueError(f"`{value}` must be {least}, as in `{example}`")
        return parse_quantity(f"0 {parse_quantity(example).unit}")
    try:
        # Where picojoules are the usual unit, `pj` and `PJ` are no petajoules.
        quantity = parse_quantity(re.sub("(?i)pj", "pJ", value) if "pJ" in example else value)
    except ValueError as error:
        raise ValueError(f"{error}; write it like `{example}`") from None
    if quantity.base not in [parse_quantity(kind).base for kind in (example, also) if kind]:
        raise ValueError(f"`{value}` is the wrong kind of quantity; write it like `{example}`")
    if re.fullmatch("[kKMGTP]b|[KMGT]ib", quantity.unit):
        prefix = quantity.unit[:-1]
        raise ValueError(f"`{value}` counts bits, 8 to a byte; write `{prefix}B` for bytes, or `{prefix}bit` for bits")
    if quantity.value < 0 or (quantity.value == 0 and not zero):
        raise ValueError(f"`{value}` must be {least}")
    if quantity.value and not 1e-24 <= quantity.value <= MAX_QUANTITY:
        raise ValueError(f"`{value}` is out of range; check its exponent and unit")
    return quantity


def _as_in_results(number: float, *examples: str) -> str:
    """The mend for a number from a result, which is in base units. A small whole one was more likely typed."""
    if number > MAX_QUANTITY or (isinstance(number, int) and number < 10_000):
        return ""
    forms = (f"`{str(number).removesuffix('.0')} {parse_quantity(each).base}`" for each in examples if each)
    return f"; if it comes from a result, write {' or '.join(forms)}"


def with_unit(value: object, unit: str) -> object:
    """An argument's bare number as a quantity. Only a spec's are ambiguous."""
    try:
        float(value)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        return value
    return f"{value} {unit}"


def measured(example: str, *, zero: bool = False) -> PlainValidator:
    """Errors show the `example`, so it should be a likely value of the field."""
    return Measured(lambda value: read_quantity(value, example, zero=zero).value, examples=(example,), takes_zero=zero)


def _energy_of_a_byte(value: object) -> float:
    """Other tools price an access, whose width is theirs to know."""
    if isinstance(value, str) and (bare := re.fullmatch(r"([\d.]+ *[fpn]J)( */ *(access|word))?", value.strip())):
        raise ValueError(f"`{value}` must say for how many bits, as in `{bare[1]}/64 bit`")
    return read_quantity(value, "4 pJ/bit", zero=True).value


class Bandwidth(NamedTuple):
    """A rate given either per second or per cycle of the chip's clock."""

    bytes: float
    per_cycle: bool

    def per_second(self, clock_hz: float) -> float:
        return self.bytes * clock_hz if self.per_cycle else self.bytes


def _bandwidth(value: object) -> Bandwidth:
    if value is not False and in_base_units(value) == 0:
        raise ValueError(f"`{value}` would let nothing through; give a rate, as in `16 GB/s`, or `null` for no limit")
    quantity = read_quantity(value, "16 GB/s", also="16 B/cycle")
    return Bandwidth(quantity.value, quantity.base == "B/cycle")


def as_number(value: object) -> object:
    """Text such as `1e9` as its number: PyYAML leaves it text, in a spec that a user has loaded to change it."""
    return float(value) if isinstance(value, str) and _EXPONENTIAL.fullmatch(value.strip()) else value


def refuse_abbreviation(value: object) -> None:
    """Such as `4k` or `300B`, with the number written out."""
    found = re.fullmatch(r"(\d{1,15}(?:\.\d{1,15})?) *([a-z]+)", value.lower()) if isinstance(value, str) else None
    if not found or not (exponent := _EXPONENTS.get(found[2])):
        return
    if found[2] in ("k", "m") and found[1].isdecimal():
        decimal, binary = (int(found[1]) * thousand ** (exponent // 3) for thousand in (1000, 1024))
        raise ValueError(f"`{value}` may be {decimal} or {binary}; write the one that you mean")
    raise ValueError(f"expected a plain number, not `{value}`; write `{found[1]}e{exponent}`")


def _number(value: object) -> object:
    refuse_abbreviation(value)
    if isinstance(value, str) and re.match(r"[-+]?\d+,\d", value):
        raise ValueError(f"the comma in `{value}` is ambiguous; use `.` for decimals and nothing between thousands")
    value = as_number(value)
    if isinstance(value, bool) or (isinstance(value, float) and not isfinite(value)):
        raise ValueError(f"expected a number, not `{str(value).lower()}`")
    return value


def _word(value: object) -> object:
    return re.sub("[- ]", "_", value.strip().lower()) if isinstance(value, str) else value


def _listed(value: object) -> object:
    if isinstance(value, list) and not value:
        raise ValueError("the list is empty; give at least one value")
    if isinstance(value, list) and len(value) > MAX_CHOICES:
        raise ValueError(f"a list of more than {MAX_CHOICES:,} values; shorten it")
    if isinstance(value, str) and "," in value and not re.fullmatch(r"\d{1,3}(,0\d\d)+", value):
        items = ", ".join(filter(None, map(str.strip, value.split(","))))
        number = ", and nothing between thousands" * bool(re.search(r"\d,\d{3}\b", value))
        raise ValueError(f"`{value}` reads as one value; put brackets round a list, as in `[{items}]`{number}")
    return value if isinstance(value, list) else [value]


def also_called(names: Mapping[str, str]) -> BeforeValidator:
    """Let a choice go by other names too."""
    meant = {fold(name): choice for name, choice in names.items()}
    return BeforeValidator(lambda value: meant.get(fold(value), value) if isinstance(value, str) else value)


def unless(word: str, meaning: Any = None) -> BeforeValidator:
    """Let a field take one word, such as `auto`, in place of its usual value."""
    return Unless(lambda value: meaning if _word(value) == word else value, word=word)


def shorthand(expand: Callable[[Any], Any]) -> BeforeValidator:
    """Let a single value stand for a map or a list."""
    return Shorthand(lambda value: value if isinstance(value, dict | list) else expand(value))


AnyCase = BeforeValidator(_word)
OneOrMore = Shorthand(_listed)

Name = Annotated[str, Field(min_length=1)]
Count = Annotated[int, BeforeValidator(_number), Field(gt=0, le=MAX_COUNT)]
Whole = Annotated[int, BeforeValidator(_number), Field(ge=0, le=MAX_COUNT)]
Ratio = Annotated[float, BeforeValidator(_number), Field(gt=0, le=MAX_COUNT)]
Share = Annotated[float, BeforeValidator(_number), Field(ge=0, le=1)]
Efficiency = Annotated[float, BeforeValidator(_number), Field(gt=0, le=1)]

Bytes = Annotated[float, measured("64 KiB")]
BytesOrZero = Annotated[float, measured("4 GiB", zero=True)]
BytesPerSecond = Annotated[float, measured("450 GB/s")]
PortBandwidth = Annotated[Bandwidth, Measured(_bandwidth, examples=("16 GB/s", "16 B/cycle"))]
Seconds = Annotated[float, measured("5 us", zero=True)]
Hertz = Annotated[float, measured("200 MHz")]
Joules = Annotated[float, measured("1.5 pJ", zero=True)]
JoulesPerByte = Annotated[float, Measured(_energy_of_a_byte, examples=("4 pJ/bit",), takes_zero=True)]
Watts = Annotated[float, measured("700 W", zero=True)]
Dollars = Annotated[float, measured("28000 USD", zero=True)]
Area = Annotated[float, measured("12 mm2")]
Process = Annotated[float, measured("7 nm")]
