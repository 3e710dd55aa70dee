"""A cell's text as a number or a name, however a spreadsheet or a person wrote it."""

import re
from collections.abc import Container, Iterable, Mapping
from decimal import Decimal

from dse.spec.model import FieldError
from dse.spec.tree import fold
from dse.spec.writer import printable

BLANKS = ("", "-", "na", "n/a", "#n/a", "nan", "null")

_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}  # as East Asian keyboards type ASCII
_SPELLINGS = str.maketrans({"\u2212": "-", "\u202f": " ", "\u2009": " ", "\u2019": " ", "'": " ", "_": " "})
_NUMBERS = {  # by decimal mark
    mark: re.compile(
        rf"[-+]?(([1-9]\d{{0,2}}([{group} ]\d{{3}})+|\d+)([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d{{1,3}})?", re.ASCII
    )
    for mark, group in (".,", ",.")
}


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


def plain_number(column: str, text: str, found: Mapping[str, Decimal], mark: str | None, exponent: int) -> int | float:
    if not found:
        raise FieldError(column, problem=f"`{shortened(text)}` is not a number; write one, with no unit")
    if mark not in found and len(set(found.values())) > 1:
        small, large = (f"{number.normalize():f}" for number in sorted(found.values(), key=abs))
        raise FieldError(column, problem=f"`{text}` may be {small} or {large}; write the one that you mean")
    number = found[mark if mark and mark in found else next(iter(found))].scaleb(exponent)
    if number and not Decimal("1e-30") < abs(number) < Decimal("1e30"):
        raise FieldError(column, problem=f"`{text}` is out of range; check its exponent")
    return int(number) if number == int(number) else float(number)


class Numbers:
    """Reads a number with the decimal mark that the unambiguous ones show, in its column or else in the sheet."""

    def __init__(self, columns: Mapping[int, Iterable[str]], wholes: Container[int], delimiter: str) -> None:
        self.delimiter = delimiter
        self.readings = {
            index: {text: readings(text, is_whole=index in wholes and not self._is_plain(text)) for text in set(texts)}
            for index, texts in columns.items()
        }
        overall = decimal_mark(each for column in self.readings.values() for each in column.values())
        self.marks = {index: decimal_mark(column.values()) or overall for index, column in self.readings.items()}

    def _is_plain(self, text: str) -> bool:
        """In a file of commas, a point is a decimal point until another number shows otherwise."""
        return self.delimiter == "," and "," not in text

    def read(self, name: str, index: int, text: str, exponent: int = 0) -> int | float:
        mark = self.marks[index] or ("." if self._is_plain(text) else None)
        return plain_number(name, text, self.readings[index][text], mark, exponent)


def squeezed(text: str) -> str:
    return "".join(fold(text.translate(_FULL_WIDTH)).split())


def shortened(text: str) -> str:
    return printable(text[:80]) + "..." * (len(text) > 80)
