"""A prediction for each row of a table, and its error where the row was measured."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from math import isnan
from typing import Any, NamedTuple

from dse.arrays import Floats
from dse.calibration.cases import Cases
from dse.calibration.columns import PROBLEM
from dse.calibration.kind import Output
from dse.calibration.scores import group_scores, output_scores, reported_groups
from dse.study.result import Result
from dse.study.spec import Spec

_PROBLEMS_SHOWN = 5


class Point(NamedTuple):
    output: Output
    group: str
    measured: float
    predicted: float


@dataclass(frozen=True, kw_only=True, repr=False)
class Prediction(Result):
    """`groups` holds the errors of each group of rows. A table with several outputs has metrics for each."""

    kind: str
    _outputs: tuple[Output, ...]
    groups: tuple[dict[str, Any], ...]
    _points: tuple[Point, ...]  # the rows that have both values
    _rows: tuple[dict[str, Any], ...]

    def rows(self) -> list[dict[str, Any]]:
        return [dict(row) for row in self._rows]

    def _details(self) -> dict[str, Any]:
        return {"kind": self.kind, "groups": list(self.groups), "rows": self.rows()}


def predict_cases(cases: Cases) -> Prediction:
    table, outputs = cases.table, cases.table.kind.outputs
    rows = tuple(
        row.values
        | {output.predicted: _cell(output, value) for output, value in zip(outputs, values, strict=True)}
        | {PROBLEM: cases.problems.get(index)}
        for index, (row, values) in enumerate(zip(table.rows, cases.predicted.tolist(), strict=True))
    )
    metrics: dict[str, float] = {"rows": len(rows), "rows_predicted": sum(len(b.rows) for b in cases.batches)}
    for column, output in enumerate(outputs):
        prefix = f"{output.predicted.removeprefix('predicted_')}." * (len(outputs) > 1)
        found = output_scores(output, cases.predicted[:, column], cases.measured[:, column])
        metrics |= {prefix + name: value for name, value in found.items()}
    works: dict[Spec, list[Any]] = {}
    for batch in cases.batches:
        works.setdefault(batch.spec, []).extend(batch.works)
    doubts = dict.fromkeys(doubt for spec in works for doubt in table.kind.doubts(spec, works[spec]))
    return Prediction(
        metrics=metrics,
        warnings=(*cases.warnings, *doubts, *problem_warnings(cases.problems)),
        kind=table.kind.name,
        _outputs=outputs,
        groups=tuple(group_scores(cases, cases.predicted)),
        _points=points(cases, cases.predicted),
        _inputs=cases.inputs,
        _rows=rows,
    )


def _cell(output: Output, value: float) -> float | None:
    return None if isnan(value) else int(value) if output.role == "flag" else value


def points(cases: Cases, predicted: Floats) -> tuple[Point, ...]:
    return tuple(
        Point(output, group, float(cases.measured[row, column]), float(predicted[row, column]))
        for group, rows in reported_groups(cases).items()
        for column, output in enumerate(cases.table.kind.outputs)
        for row in rows
        if output.role != "flag" and not isnan(cases.measured[row, column] * predicted[row, column])
    )


def problem_warnings(problems: Mapping[int, str]) -> Iterator[str]:
    """The first few, and a fault that many rows share only once."""
    alike: dict[str, list[str]] = {}
    for _, problem in sorted(problems.items()):
        alike.setdefault(problem.partition(": ")[2], []).append(problem)
    shown = list(alike.values())[:_PROBLEMS_SHOWN]
    for first, *others in shown:
        yield first + f" (and {len(others):,} more like it)" * bool(others)
    if more := len(problems) - sum(map(len, shown)):
        yield f"{more:,} more rows have a problem; `dse predict --out` lists them all under `{PROBLEM}`"
