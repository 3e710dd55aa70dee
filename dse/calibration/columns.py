"""A table's header: the kind that it tells, and what each column holds under whichever name."""

import re
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from typing import Any, NamedTuple

from dse.calibration.kind import Kind
from dse.calibration.kinds import KINDS
from dse.calibration.rows import architectures, models
from dse.spec.cells import shortened
from dse.spec.errors import SpecError, suggest
from dse.spec.paths import is_within
from dse.spec.sheet import MAX_COLUMNS, Sheet
from dse.spec.tree import Place

LABELS = ("id", "source", "group", "system", "note")
PROBLEM = "problem"

_SHAPE = {*models.SIZES, *models.FLAGS, *architectures.COLUMNS}  # what a `model` gives, so they have no defaults
_UNREAD_SHOWN = 12
_COLUMN_OF = {  # a spec's path, where the last key is not the column's name
    "chip": "gpu_arch",
    "workload": "model",
    "workload.base": "model",
    "devices": "gpus",
    "network.node.size": "gpus_per_node",
    "network.node.bandwidth": "intra_node_gbps_per_gpu",
    "network.fabric.bandwidth": "inter_node_gbps_per_gpu",
}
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


def unread_warning(kind: Kind[Any], columns: Sequence[str], asked: Container[str]) -> Iterator[str]:
    """A column that is only copied may be meant for one that is absent. Reading the rows `asked` for some of those."""
    types = _types(kind)
    if not (unread := [shortened(name) for name in columns if name not in types and name not in LABELS]):
        return
    absent = [name for name in types if name not in columns]
    times = [output.measured for output in kind.outputs if output.measured.endswith("_s")]

    def with_hint(name: str) -> str:
        if meant := get_close_matches(name.lower(), absent, n=1, cutoff=0.8):
            return f"`{name}` (did you mean `{meant[0]}`?)"
        if times and set(times) <= set(absent) and _TIME_WORDS.search(name):
            return f"`{name}` (to score against it, call it `{times[0]}`, or end that in `_ms`, `_us` or `_ns`)"
        return f"`{name}`"

    more = f" and {len(unread) - _UNREAD_SHOWN} more" * (len(unread) > _UNREAD_SHOWN)
    warning = f"a table of {kind.name} does not read {', '.join(map(with_hint, unread[:_UNREAD_SHOWN]))}{more}"
    if defaulted := [name for name in absent if name in asked and not ("model" in columns and name in _SHAPE)]:
        takes = "these take their defaults" if defaulted[1:] else "this takes its default"
        warning += f"; {takes}: {', '.join(defaulted)}"
    yield warning


def check_setting(kind: Kind[Any], path: str, value: object, origin: Place) -> None:
    """Refuses a change to a part of the spec for which the rows stand in."""
    if any(is_within(path, read) for read in kind.spec_paths):
        return
    if isinstance(value, Mapping) and any(is_within(read, path) for read in kind.spec_paths):
        for key, inner in value.items():
            check_setting(kind, f"{path}.{key}", inner, origin)
        return
    name = next((name for key, name in _COLUMN_OF.items() if _key(key) == _key(path)), path.rpartition(".")[2])
    column = _known(kind, [name]).get(0)
    mend = f"use the column `{column.name}`" if column else suggest(path.partition(".")[0], kind.spec_paths)
    raise origin.error(path, f"a table of {kind.name} does not read this; {mend}")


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
