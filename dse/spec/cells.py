"""A cell's text as a number or a name, however a spreadsheet or a person wrote it."""

import re
from collections.abc import Container, Iterable, Mapping
from decimal import Decimal

from dse.spec.fields import read_quantity
from dse.spec.model import FieldError
from dse.spec.tree import fold
from dse.spec.units import parse_quantity
from dse.spec.writer import printable

BLANKS = ("", "-", "na", "n/a", "#n/a", "nan", "null")

_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}  # as East Asian keyboards type ASCII
_SPELLINGS = str.maketrans({"\u2212": "-", "\u202f": " ", "\u2009": " ", "\u2019": " ", "'": " ", "_": " "})
_NUMBERS = {  # by decimal mark
    mark: re.compile(
        rf"[-+]?([1-9]\d{{0,2}}([{group} ]\d{{3}})+([{mark}]\d*)?"  # nobody groups the digits before an exponent
        rf"|(\d+([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d{{1,3}})?)",
        re.ASCII,
    )
    for mark, group in (".,", ",.")
}
_WITH_UNIT = re.compile(r"(.{0,63}?\d) *(?![eE][-+]?\d)([A-Za-z\u00b5\u03bc][\w/^]{0,11})")
# By the end of a column's name.
_UNITS = {"_s": "s", "_gib": "GiB", "bytes": "B", "_gbps_per_gpu": "Gb/s", "_mm2": "mm2", "_w": "W"}


def unit_of(column: str) -> str | None:
    return next((unit for end, unit in _UNITS.items() if column.endswith(end)), None)


def unit_size(written: str, unit: str) -> Decimal | None:
    """How many of `unit` one of the `written` unit is, if it is plainly of the same kind."""
    try:
        size = read_quantity(f"1 {written}", f"1 {unit}").scale / parse_quantity(f"1 {unit}").scale
    except ValueError:
        return None
    return Decimal(size.numerator) / size.denominator


def _unit_in(text: str) -> str | None:
    return match[2] if (match := _WITH_UNIT.fullmatch(text.strip())) else None


def readings(text: str, is_whole: bool) -> dict[str, Decimal]:
    """The number that a text is under each decimal mark that makes sense of it. `1,024` may be two."""
    tidy = text.translate(_FULL_WIDTH).translate(_SPELLINGS).strip()
    found = {
        mark: Decimal(re.sub(rf"[^-+\deE{mark}]", "", tidy).replace(mark, "."))
        for mark, pattern in _NUMBERS.items()
        if len(tidy) <= 64 and pattern.fullmatch(tidy)
    }
    whole = {mark: number for mark, number in found.items() if number == number.to_integral_value()}
    return whole if is_whole and whole else found


def decimal_mark(numbers: Iterable[Mapping[str, Decimal]]) -> str | None:
    """The mark on which all the numbers with only one reading agree."""
    marks = {mark for each in numbers if len(each) == 1 for mark in each}
    return marks.pop() if len(marks) == 1 else None


def plain_number(column: str, text: str, found: Mapping[str, Decimal], mark: str | None, size: Decimal) -> int | float:
    if not found:
        raise FieldError(column, problem=f"`{shortened(text)}` is not a number; write one, with no unit")
    if mark not in found and len(set(found.values())) > 1:
        small, large = (f"{number.normalize():f}" for number in sorted(found.values(), key=abs))
        raise FieldError(column, problem=f"`{text}` may be {small} or {large}; write the one that you mean")
    number = found[mark if mark and mark in found else next(iter(found))] * size
    if number and not Decimal("1e-30") < abs(number) < Decimal("1e30"):
        raise FieldError(column, problem=f"`{text}` is out of range; check its exponent")
    return int(number) if number == int(number) else float(number)


class Numbers:
    """Reads a number with the decimal mark that the unambiguous ones show, in its column or else in the sheet."""

    def __init__(self, columns: Mapping[int, Iterable[str]], wholes: Container[int], delimiter: str) -> None:
        self.delimiter = delimiter
        self.readings = {
            index: {text: self._readings(text, index in wholes) for text in set(texts)}
            for index, texts in columns.items()
        }
        overall = decimal_mark(each for column in self.readings.values() for each in column.values())
        self.marks = {index: decimal_mark(column.values()) or overall for index, column in self.readings.items()}

    def _readings(self, text: str, is_whole: bool) -> dict[str, Decimal]:
        if found := readings(text, is_whole and not self._is_plain(text)):
            return found
        match = _WITH_UNIT.fullmatch(text.strip())
        return readings(match[1], is_whole=False) if match else {}  # `1.5 KiB` is whole

    def _is_plain(self, text: str) -> bool:
        """In a file of commas, a point is a decimal point until another number shows otherwise."""
        return self.delimiter == "," and "," not in text

    def read(self, name: str, index: int, text: str, exponent: int = 0, unit: str | None = None) -> int | float:
        """In `unit`, for which a cell may name its own. A bare number is times ten to the `exponent`."""
        mark, found = self.marks[index] or ("." if self._is_plain(text) else None), self.readings[index][text]
        if not (found and (written := _unit_in(text))):
            return plain_number(name, text, found, mark, Decimal(1).scaleb(exponent))
        if unit is None:
            return plain_number(name, text, {}, mark, Decimal(1))
        if (size := unit_size(written, unit)) is None:
            raise FieldError(name, problem=f"the unit of `{shortened(text)}` is unclear here; write it in {unit}")
        return plain_number(name, text, found, mark, size)


def squeezed(text: str) -> str:
    return "".join(fold(text.translate(_FULL_WIDTH)).split())


def shortened(text: str) -> str:
    return printable(text[:80]) + "..." * (len(text) > 80)
