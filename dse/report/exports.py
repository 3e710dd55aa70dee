"""Results as files."""

import csv
import io
import re
from collections.abc import Sequence
from os.path import isdir
from pathlib import Path
from typing import Any

from dse.calibration.fit.outcome import Calibration
from dse.calibration.prediction import Prediction
from dse.exploration.evaluation import Evaluation
from dse.exploration.results.front import Front
from dse.interop.megatron import megatron_script
from dse.report.files import check_not_input, check_writable, json_text, write_text
from dse.report.front_figure import write_front_figure
from dse.report.parity import PLOT_SUFFIXES, write_plot
from dse.report.parquet import check_pyarrow, write_parquet
from dse.report.trace import step_trace
from dse.spec.errors import SpecError
from dse.spec.writer import dump_yaml
from dse.study.map.result import MapResult, mapped_spec
from dse.study.result import Result
from dse.study.train.task import TrainResult

_SIGNED_NUMBER = re.compile(r"[-+][\d.,]*([eE][-+]?\d+)?%?")
_FRONT_SUFFIXES = (".html", *PLOT_SUFFIXES)
_ANY_SUFFIXES = (".parquet", ".csv", ".json")


def to_json(result: Result) -> str:
    return json_text(result.to_dict())


def _columns(rows: list[dict[str, Any]]) -> list[str]:
    """Those of the fullest rows first, so that an infeasible design's missing columns do not decide the order."""
    return list(dict.fromkeys(key for row in sorted(rows, key=len, reverse=True) for key in row))


def to_csv(rows: list[dict[str, Any]]) -> str:
    columns, text = _columns(rows), io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_cell, columns))
    writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)
    return text.getvalue()


def _cell(value: Any) -> Any:
    """Spreadsheets run text that starts like a formula."""
    is_formula = isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{value}" if is_formula and not _SIGNED_NUMBER.fullmatch(value) else value


def export_evaluations(evaluations: Sequence[Evaluation], path: Path) -> None:
    if path.suffix.lower() not in (".csv", ".parquet"):
        raise SpecError(f"{path}: a list of evaluations is written as a table; end the name in .csv or .parquet")
    _write_rows([each.row() | {"feasible": each.feasible, "reason": each.reason} for each in evaluations], path)


def _write_rows(rows: list[dict[str, Any]], path: Path) -> None:
    if path.suffix.lower() == ".parquet":
        write_parquet(path, _columns(rows), rows)
    else:
        write_text(path, to_csv(rows))


def export_result(result: Result, path: Path) -> list[str]:
    """Returns where the file departs from the result."""
    suffix = _suffix(type(result), path)
    check_not_input(path, result._inputs)
    if suffix in PLOT_SUFFIXES and isinstance(result, Prediction | Calibration):
        write_plot(result._points, path)
    elif suffix in PLOT_SUFFIXES and isinstance(result, Front):
        write_front_figure(result, path)
    elif suffix == ".html" and isinstance(result, Front):
        from dse.report.page import front_page

        write_text(path, front_page(result))
    elif suffix in (".yaml", ".yml") and isinstance(result, MapResult):
        write_text(path, dump_yaml(mapped_spec(result)))
    elif suffix in (".sh", ".trace.json") and isinstance(result, TrainResult):
        text, departures = megatron_script(result) if suffix == ".sh" else step_trace(result)
        write_text(path, text)
        return departures
    elif suffix == ".json":
        write_text(path, to_json(result))
    else:
        _write_rows(result.rows(), path)
    return []


def check_export(kind: type[Result], path: Path) -> None:
    """Fail before a search runs, not after it."""
    if _suffix(kind, path) == ".parquet":
        check_pyarrow(path)
    check_writable(path.parent, path)


def names_export(path: Path) -> bool:
    """Whether what is given as a run's folder was meant as a file for its front."""
    return path.suffix.lower() in (*_FRONT_SUFFIXES, *_ANY_SUFFIXES) and not isdir(path)


def _suffix(kind: type[Result], path: Path) -> str:
    own: dict[type[Result], Sequence[str]] = {Front: _FRONT_SUFFIXES, MapResult: [".yaml", ".yml"]}
    own |= {Prediction: PLOT_SUFFIXES, Calibration: PLOT_SUFFIXES, TrainResult: [".sh", ".trace.json"]}
    suffixes = [*own.get(kind, []), *_ANY_SUFFIXES]
    both = "".join(path.suffixes[-2:]).lower()
    suffix = both if both in suffixes else path.suffix.lower()
    if suffix not in suffixes:
        raise SpecError(f"{path}: cannot write that format; end the name in {', '.join(suffixes[:-1])} or .json")
    return suffix
