"""A second file beside a table, which holds the further columns that its rows share."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from dse.calibration.columns import LABELS, read_columns
from dse.calibration.kind import Kind
from dse.spec.cells import shortened, squeezed
from dse.spec.sheet import Line, Sheet, read_sheet


def with_companion(sheet: Sheet, kind: Kind[Any]) -> tuple[Sheet, Path | None]:
    """The sheet with the columns that it lacks, and the file that they came from."""
    own = {column.name: index for index, column in read_columns(sheet, kind).items()}
    if not (sheet.path and kind.companion) or kind.companion.unless in own:
        return sheet, None
    name, key, needed = kind.companion
    if not (path := sheet.path.parent / name).is_file():
        return sheet, None
    other = read_sheet(path, lambda cells: squeezed(key) in map(squeezed, cells))
    theirs = {column.name: index for index, column in read_columns(other, kind).items() if column.holds}
    if lacking := [column for column in (key, needed) if column not in theirs]:
        raise other.place.error(lacking[0], f"no such column, though {sheet.place} takes its shapes from here; add it")
    added = {name: index for name, index in theirs.items() if name not in (*own, *LABELS)}
    known: dict[str, list[str]] = {}
    for line in other.lines:
        place, label = replace(other.place, line=line.number), _cell(line, theirs[key])
        if problem := other.overflow(line):
            raise place.error("", problem)
        cells = [_cell(line, index) for index in added.values()]
        if label and known.setdefault(squeezed(label), cells) != cells:
            raise place.error(key, f"an earlier row describes `{shortened(label)}` differently; remove one")

    def widened(line: Line, cells: Sequence[str]) -> Line:
        width = len(sheet.header.cells)
        return Line(line.number, [*(line.cells + [""] * width)[:width], *cells, *line.cells[width:]])

    lines = [widened(line, known.get(squeezed(_cell(line, own[key])), [""] * len(added))) for line in sheet.lines]
    return replace(sheet, header=widened(sheet.header, list(added)), lines=lines), path


def _cell(line: Line, index: int) -> str:
    return line.cells[index].strip() if index < len(line.cells) else ""
