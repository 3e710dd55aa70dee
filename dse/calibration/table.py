"""A table of cases: its kind, told by its columns, and its rows with their numbers read."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from hashlib import file_digest, sha256
from os import PathLike
from pathlib import Path
from typing import Any

from dse.calibration.columns import Column, is_header, kind_of, read_columns
from dse.calibration.companion import with_companion
from dse.calibration.kind import Kind
from dse.spec.catalogue import or_example
from dse.spec.cells import BLANKS, Numbers, shortened, squeezed, unit_of, unit_size
from dse.spec.errors import SpecError, suggest
from dse.spec.model import FieldError
from dse.spec.sheet import Line, Sheet, read_sheet, sheet_of
from dse.spec.tree import Place

TableSource = str | PathLike[str] | Iterable[Mapping[str, Any]]

_SUMMARY = re.compile(r"(grand |sub-?)?totals?|sum|average|avg|mean|median|geomean", re.IGNORECASE)


@dataclass(frozen=True)
class Row:
    place: Place
    values: dict[str, str | int | float | None]  # numbers in the kind's columns of numbers, and None where blank
    faults: dict[str, str]  # by column; under "" those of the whole row

    def text(self, column: str) -> str:
        value = self.values.get(column)
        return "" if value is None else str(value).strip()


@dataclass(frozen=True)
class Table:
    kind: Kind[Any]
    sheet: Sheet
    columns: tuple[str, ...]
    rows: tuple[Row, ...]
    companion: Path | None = None  # the file that some of its columns came from

    @property
    def place(self) -> Place:
        return self.sheet.place

    def checksum(self) -> str:
        sheet = self.sheet
        if sheet.path and self.companion:
            return sha256((checksum(sheet.path) + checksum(self.companion)).encode()).hexdigest()
        return checksum(sheet.path) if sheet.path else sha256(repr((sheet.header, sheet.lines)).encode()).hexdigest()

    def where(self, filters: Iterable[str]) -> "Table":
        """The rows that pass every filter: `gpu=a,b`, `source!=x`, `m>1024` or `measured_s<0.1`."""
        rows = self.rows
        for text in filters:
            if not (match := re.fullmatch(r"([^=<>]+?)(!=|==?|[<>](?=\s*\.?\d))(.*)", text, re.DOTALL)):
                raise SpecError(f"--where: `{text}` is not a filter; write COLUMN=A,B or COLUMN!=A,B or COLUMN>NUMBER")
            column = next((name for name in self.columns if squeezed(name) == squeezed(match[1])), None)
            if column is None:
                raise SpecError(f"--where: {self.place} has no column `{match[1]}`; {suggest(match[1], self.columns)}")
            kept = tuple(row for row in rows if _passes(row, column, match[2], match[3]))
            if not kept:
                mend = suggest(match[3], dict.fromkeys(shortened(row.text(column)) for row in rows))
                raise SpecError(f"--where: `{text}` leaves no row of {self.place}; {mend}")
            rows = kept
        return replace(self, rows=rows)


def _passes(row: Row, column: str, relation: str, wanted: str) -> bool:
    if relation not in "<>":
        return (squeezed(row.text(column)) in map(squeezed, wanted.split(","))) != (relation == "!=")
    try:
        return (float(row.text(column)) - float(wanted)) * (1 if relation == ">" else -1) > 0
    except ValueError:
        return False


def checksum(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise SpecError(f"{path}: cannot be read ({error.strerror}); check its permissions") from None


def read_table(source: TableSource) -> Table:
    if isinstance(source, str | PathLike):
        sheet = read_sheet(or_example(Path(source)), is_header)
    else:
        sheet = sheet_of(source if isinstance(source, Iterable) else [source])
    kind = kind_of(sheet)
    if not sheet.lines:
        raise sheet.place.error("", "there are no rows under the column names; add some")
    sheet, companion = with_companion(sheet, kind)
    columns = read_columns(sheet, kind)
    texts = {
        index: {line.cells[index] for line in sheet.lines if index < len(line.cells)}
        for index, column in columns.items()
        if column.holds not in (None, str)
    }
    numbers = Numbers(texts, [index for index in texts if columns[index].holds is int], sheet.delimiter)
    rows = tuple(_read_row(sheet, line, columns, numbers) for line in sheet.lines)
    for row, line in zip(rows, sheet.lines, strict=True):
        if what := _in_place_of_a_case(row, line, kind, columns, is_first=row is rows[0]):
            row.faults[""] = f"this is a row of {what}, not a case; remove it"
    return Table(kind, sheet, tuple(column.name for column in columns.values()), rows, companion)


def _in_place_of_a_case(row: Row, line: Line, kind: Kind[Any], columns: Mapping[int, Column], is_first: bool) -> str:
    """What a row that names nothing to predict holds instead, if that can be told."""
    names = [row.text(name).rstrip(":") for name in kind.telling_columns if kind.columns.get(name, str) is str]
    if not all(not name or _SUMMARY.fullmatch(name) for name in names):
        return ""
    if _SUMMARY.fullmatch(next((cell.strip(" :") for cell in line.cells if cell.strip()), "")):
        return "totals or averages"
    if not (is_first and row.faults) or any(isinstance(value, int | float) for value in row.values.values()):
        return ""
    for column in columns.values():
        written, unit = row.text(column.name).strip("[]()"), unit_of(column.name)
        if column.holds and unit and unit_size(written, unit) not in (None, Decimal(1).scaleb(column.exponent)):
            mend = f"remove this row, and give the unit in the column's name or in each cell, as in `12 {written}`"
            raise row.place.error(column.name, f"the column's name has another unit than `{written}`; {mend}")
    return "units"


def _read_row(sheet: Sheet, line: Line, columns: Mapping[int, Column], numbers: Numbers) -> Row:
    row = Row(replace(sheet.place, line=line.number), {}, {})
    for index, column in columns.items():
        name, text = column.name, line.cells[index] if index < len(line.cells) else ""
        if column.holds is None:
            is_number = text and line.given and isinstance(line.given[index], int | float)
            row.values[name] = line.given[index] if is_number else text or None
        elif text.strip().lower() in BLANKS:
            row.values[name] = None
        elif column.holds is str:
            row.values[name] = text.strip()
        else:
            try:
                row.values[name] = numbers.read(name, index, text, column.exponent, unit_of(name))
            except FieldError as error:
                row.values[name], row.faults[name] = text, str(error)
    if problem := sheet.overflow(line):
        row.faults[""] = problem
    return row
