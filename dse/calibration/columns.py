"""A table's header: the kind that it tells, and what each column holds under whichever name."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import get_close_matches
from typing import Any, NamedTuple

from dse.calibration.kind import Kind
from dse.calibration.kinds import KINDS
from dse.spec.cells import shortened
from dse.spec.errors import SpecError
from dse.spec.sheet import MAX_COLUMNS, Sheet

LABELS = ("id", "source", "group", "system", "note")
PROBLEM = "problem"

_SIZES = ("batch", "global_batch", "concurrency")  # of a row's work: no default of these is harmless
_SECONDS = {"sec": 0, "ms": -3, "us": -6, "\u00b5s": -6, "\u03bcs": -6, "ns": -9}  # as powers of ten
_TIME_WORDS = re.compile("measured|time|latency|duration|elapsed", re.IGNORECASE)


class Column(NamedTuple):
    name: str  # as we spell it, or as written if we do not know it
    holds: type | None = None  # None where it is only copied
    exponent: int = 0  # of ten, from the unit in its header to that in its name


def is_header(cells: Sequence[str]) -> bool:
    return any(not _lacking(kind, cells) for kind in KINDS)


def kind_of(sheet: Sheet) -> Kind[Any]:
    cells = sheet.header.cells
    told = next((kind for kind in KINDS if not _lacking(kind, cells)), None)
    likeliest = max(KINDS, key=lambda kind: len(_known(kind, cells)))
    for kind in KINDS[: KINDS.index(told)] if told else KINDS:
        if renames := _renames(kind, told, cells):
            raise sheet.place.error("", f"the columns look like those of {kind.name}; rename {' and '.join(renames)}")
    if told and len(_known(likeliest, cells)) <= len(_known(told, cells)) + 1:
        return told
    found = shortened(", ".join(filter(None, cells)))
    if len(_known(likeliest, cells)) > 2 and (lacking := _lacking(likeliest, cells)):
        raise sheet.place.error("", f"the columns ({found}) look like those of {likeliest.name}; add {_all(lacking)}")
    if told:
        return told
    needs = "; ".join(f"one of {kind.name} needs {_all(sorted(kind.telling_columns))}" for kind in KINDS)
    raise sheet.place.error("", f"the columns ({found}) are of no kind of table that this release predicts: {needs}")


def read_columns(sheet: Sheet, kind: Kind[Any]) -> dict[int, Column]:
    """By position. An earlier answer is dropped, and so is a column with neither a name nor cells."""
    known, added = _known(kind, sheet.header.cells), [*(output.predicted for output in kind.outputs), PROBLEM]
    others = {_key(name): Column(name) for name in (*LABELS, *added)}
    columns: dict[int, Column] = {}
    for index, written in enumerate(sheet.header.cells[:MAX_COLUMNS]):
        column, taken = known.get(index) or others.get(_key(written)), [each.name for each in columns.values()]
        if column and column.name in taken:
            raise _twice(sheet, column.name)
        if column:
            columns[index] = column
        elif (name := written.strip()) or any(c.strip() for line in sheet.lines for c in line.cells[index : index + 1]):
            columns[index] = Column(name if name and name not in taken else f"{name or 'column'}_{index + 1}")
    return {index: column for index, column in columns.items() if column.name not in added}


def column_warnings(sheet: Sheet, kind: Kind[Any], columns: Sequence[Column]) -> Iterator[str]:
    """A misspelt column would silently take its default."""
    absent = [name for name in _types(kind) if all(name != column.name for column in columns)]
    times = [output.measured for output in kind.outputs if output.measured.endswith("_s")]
    unread = [shortened(column.name) for column in columns if column.holds is None and column.name not in LABELS]
    for name in unread:
        copied = f"{sheet.place}: the column `{name}` is only copied"
        if meant := get_close_matches(name.lower(), absent, n=1, cutoff=0.8):
            yield f"{copied}; did you mean `{meant[0]}`?"
        elif times and set(times) <= set(absent) and _TIME_WORDS.search(name):
            yield f"{copied}; to score against it, call it `{times[0]}`, or end that in `_ms`, `_us` or `_ns`"
    sizes = _SIZES if "model" in kind.columns or "model" in kind.telling_columns else ()
    if unread and (defaulted := [name for name in absent if name in (*kind.searched_columns, *sizes)]):
        defaults = "these take their defaults" if defaulted[1:] else "this takes its default"
        ignored = f"{_all(unread[:8])} {'are' if unread[1:] else 'is'} not read in a table of {kind.name}"
        yield f"{sheet.place}: {ignored}, and {defaults}: {', '.join(defaulted)}"
    elif foreign := [name for name in unread if _key(name) in map(_key, sizes)]:
        yield f"{sheet.place}: a table of {kind.name} does not read {_all(foreign)}"


def _renames(kind: Kind[Any], told: Kind[Any] | None, cells: Sequence[str]) -> list[str]:
    """Those that would make the table one of this kind, if it would then read more columns than the `told` one."""
    known, read = _known(kind, cells), _known(told, cells) if told else {}
    spare = [cell for index, cell in enumerate(cells[:MAX_COLUMNS]) if index not in known and index not in read]
    renames = []
    for name in _lacking(kind, cells):
        if (written := next((cell for cell in spare if _resembles(cell, name)), None)) is None:
            return []
        spare.remove(written)
        renames.append(f"`{shortened(written.strip())}` to `{name}`")
    return renames if known and len(known) + len(renames) > len(read) else []


def _resembles(written: str, name: str) -> bool:
    """A slip, or the same first word: `prompt` and `prompt_size` resemble `prompt_tokens`."""
    first = _key(name.partition("_")[0])
    is_start = "_" in name and len(first) > 3 and _key(written).startswith(first) and not _TIME_WORDS.search(written)
    return is_start or bool(get_close_matches(_key(written), [_key(name)], n=1, cutoff=0.8))


def _key(column: str) -> str:
    """`Measured (s)` is `measured_s`."""
    return re.sub(r"[\W_]", "", column.lower())


def _types(kind: Kind[Any]) -> dict[str, type]:
    measured: dict[str, type] = {output.measured: float for output in kind.outputs}
    return dict.fromkeys(sorted(kind.telling_columns), str) | dict(kind.columns) | measured


def _known(kind: Kind[Any], cells: Sequence[str]) -> dict[int, Column]:
    """Another name counts only where a column's own is absent."""
    types, keys = _types(kind), list(map(_key, cells[:MAX_COLUMNS]))
    others = {
        _key(other): Column(name, types[name]) for name, names in kind.other_names.items() for other in names.split()
    } | {
        _key(output.measured[:-1] + unit): Column(output.measured, float, exponent)
        for output in kind.outputs
        if output.measured.endswith("_s")
        for unit, exponent in _SECONDS.items()
    }
    spelt = {key: column for key, column in others.items() if _key(column.name) not in keys}
    spelt |= {_key(name): Column(name, types[name]) for name in types}
    return {index: spelt[key] for index, key in enumerate(keys) if key in spelt}


def _lacking(kind: Kind[Any], cells: Sequence[str]) -> list[str]:
    return sorted(kind.telling_columns - {column.name for column in _known(kind, cells).values()})


def _all(names: Sequence[str]) -> str:
    return " and ".join(f"`{name}`" for name in names)


def _twice(sheet: Sheet, name: str) -> SpecError:
    place = replace(sheet.place, line=sheet.header.number or None)
    return place.error(name, "two columns have this name, or mean it; remove or rename one")
