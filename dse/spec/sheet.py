"""A grid of text under a header, from a file as spreadsheets save them or from Python's dicts."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from dse.spec.cells import shortened
from dse.spec.errors import SpecError
from dse.spec.reader import read_text
from dse.spec.tree import Place

MAX_BYTES = 32 << 20
MAX_ROWS = 100_000
MAX_COLUMNS = 256
_DELIMITERS = ",;\t|"
_HEADER_WITHIN = 50  # rows of the top


class Line(NamedTuple):
    number: int
    cells: list[str]
    given: Sequence[Any] = ()  # Python's values, before they became text


@dataclass(frozen=True)
class Sheet:
    place: Place
    header: Line
    lines: list[Line]
    path: Path | None = None
    delimiter: str = ","

    def overflow(self, line: Line) -> str | None:
        """What is wrong with a line that has more cells than the header."""
        for cell in line.cells[len(self.header.cells) :]:
            if cell.strip():
                return f"`{shortened(cell)}` lies beyond the last column; quote any cell that holds `{self.delimiter}`"
        return None


def read_sheet(path: Path, is_header: Callable[[Sequence[str]], bool]) -> Sheet:
    sheet, body = open_sheet(path, is_header, MAX_BYTES)
    return _limited(replace(sheet, lines=list(islice(body, MAX_ROWS + 1))))


def open_sheet(path: Path, is_header: Callable[[Sequence[str]], bool], max_bytes: int) -> tuple[Sheet, Iterator[Line]]:
    """A sheet without its lines, and those one by one.

    The delimiter and the header are those that `is_header` accepts, so titles above it do no harm.
    """
    place = Place(str(path), folder=path.parent)
    text = read_text(path, place, max_bytes)
    if "\0" in text:
        raise place.error("", "this is not a text table; save it as CSV in UTF-8")
    if not text.strip():
        raise place.error("", "the file is empty; a table is a row of column names, then a row for each case")
    tops = [(delimiter, line) for delimiter in _DELIMITERS for line in _top(text, delimiter)]
    if not tops:
        raise place.error("", "no row of column names was found; save the table as CSV")
    delimiter, header = max(tops, key=lambda top: (is_header(top[1].cells), sum(map(bool, top[1].cells))))
    body = (line for line in _lines(text, delimiter, place, header.number) if line.cells != header.cells)
    return Sheet(place, header, [], path, delimiter), body


def sheet_of(records: Iterable[Mapping[str, Any]]) -> Sheet:
    """Lines count the dicts from 1."""
    place, rows = Place("the rows"), list(islice(records, MAX_ROWS + 1))
    if not all(isinstance(row, Mapping) for row in rows):
        raise SpecError("a table is a path or a list of dicts; for a DataFrame, pass `frame.to_dict('records')`")
    if not rows:
        raise place.error("", "the list is empty; give a dict for each case")
    columns = list(dict.fromkeys(column for row in rows for column in row))[: MAX_COLUMNS + 1]
    grid = [[row.get(column) for column in columns] for row in rows]
    lines = [Line(number, list(map(_text, given)), given) for number, given in enumerate(grid, 1)]
    return _limited(Sheet(place, Line(0, list(map(str, columns))), lines))


def _text(value: object) -> str:
    return "" if value is None or str(value) in ("nan", "<NA>") else str(value)


def _top(text: str, delimiter: str) -> list[Line]:
    lines = []
    try:
        for line in islice(_lines(text, delimiter, Place(""), 0, strict=False), _HEADER_WITHIN):
            lines.append(line)
    except SpecError:
        pass  # the rows before the fault may hold the header, and reading the body reports it
    return lines


def _lines(text: str, delimiter: str, place: Place, after: int, strict: bool = True) -> Iterator[Line]:
    """The rows below line `after` that are not blank."""
    source = io.StringIO(text, newline="")
    reader = csv.reader(islice(source, after, None), delimiter=delimiter, skipinitialspace=True, strict=strict)
    number = after + 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield Line(number, cells)
            number = after + reader.line_num + 1
    except csv.Error as error:
        problem = f"not valid CSV ({error}); close each quote, and double those inside a cell"
        raise Place(place.source, number).error("", problem) from None


def _limited(sheet: Sheet) -> Sheet:
    if len(sheet.lines) > MAX_ROWS:
        raise sheet.place.error("", f"more than {MAX_ROWS:,} rows; split the table")
    if any(sheet.header.cells[MAX_COLUMNS:]):
        raise sheet.place.error("", f"more than {MAX_COLUMNS} columns; remove some")
    return sheet
