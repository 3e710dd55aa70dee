"""Rows as a Parquet file."""

import json
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from dse.report.files import write_bytes
from dse.spec.errors import SpecError, how_to_get

_INT64 = range(-(2**63), 2**63)


def check_pyarrow(path: Path) -> None:
    if find_spec("pyarrow") is None:
        raise SpecError(f"{path}: writing Parquet needs pyarrow; {how_to_get('parquet', 'pyarrow')}")


def write_parquet(path: Path, columns: list[str], rows: list[dict[str, Any]]) -> None:
    check_pyarrow(path)
    import pyarrow
    import pyarrow.parquet

    sink = pyarrow.BufferOutputStream()
    table = pyarrow.table({column: _of_one_type([row.get(column) for row in rows]) for column in columns})
    pyarrow.parquet.write_table(table, sink)
    write_bytes(path, sink.getvalue().to_pybytes())


def _of_one_type(values: list[Any]) -> list[Any]:
    """A column has one type: integers become floats beside floats or past 64 bits, and any other mixture text."""
    given = [value for value in values if value is not None]
    if all(isinstance(value, bool) for value in given) or all(type(v) is int and v in _INT64 for v in given):
        return values
    if all(isinstance(value, int | float) and not isinstance(value, bool) for value in given):
        return [None if value is None else float(value) for value in values]
    return [None if value is None else _text(value) for value in values]


def _text(value: Any) -> str:
    return (value if isinstance(value, str) else json.dumps(value, default=str)).encode(errors="replace").decode()
