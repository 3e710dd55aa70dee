"""Predictions and their errors in the terminal."""

from collections.abc import Mapping
from typing import Any

from rich.table import Table

from dse.calibration.columns import LABELS, PROBLEM
from dse.calibration.prediction import Prediction
from dse.report.terminal.text import print_blocks, table
from dse.spec.cells import shortened
from dse.study.metrics import format_metric

ROWS_SHOWN = 50
GROUPS_SHOWN = 60


def print_prediction(result: Prediction, with_rows: bool) -> None:
    rows, blocks = result.rows(), list[str | Table]()
    if with_rows:
        figures = {name for each in result._outputs if each.role != "flag" for name in (each.predicted, each.measured)}
        blocks.append(_rows_table(rows[:ROWS_SHOWN], figures))
    hint = f" The first {ROWS_SHOWN} are above; `--out FILE.csv` writes them all." * (
        with_rows and len(rows) > ROWS_SHOWN
    )
    blocks.append(f"Predicted {result.metrics['rows_predicted']:,} of {len(rows):,} rows of {result.kind}.{hint}")
    for output in result._outputs:
        name = output.predicted.removeprefix("predicted_")
        if groups := [group for group in result.groups if group["output"] == output.predicted]:
            overall: dict[str, Any] = {key.removeprefix(f"{name}."): value for key, value in result.metrics.items()}
            overall |= {"group": "all", "rows": sum(group["rows"] for group in groups)}
            listed = groups if 1 < len(groups) <= GROUPS_SHOWN else []
            titles = ("agreement",) if output.role == "flag" else ("MAPE", "Spearman", "R^2 of log")
            header = (f"against {output.measured}", "rows", *titles)
            blocks.append(table(header, map(_scores, [*listed, overall])))
    print_blocks(*blocks)


def _scores(group: Mapping[str, Any]) -> list[str]:
    if "agreement" in group:
        return [shortened(group["group"]), f"{group['rows']:,}", f"{group['agreement']:.1%}"]
    correlations = (f"{group[key]:.3f}" if key in group else "" for key in ("spearman", "r2"))
    return [shortened(group["group"]), f"{group['rows']:,}", f"{group['mape']:.1%}", *correlations]


def _rows_table(rows: list[dict[str, Any]], figures: set[str]) -> Table:
    """Without empty columns, and without the labels that would make it too wide to read."""
    hidden = {*LABELS, PROBLEM} - {"id"}
    columns = [name for name in rows[0] if name not in hidden and any(row[name] is not None for row in rows)]

    def cell(column: str, value: Any) -> str:
        if column in figures and isinstance(value, int | float) and value > 0:
            return format_metric(column, value)
        return "" if value is None else shortened(str(value))

    return table(list(map(shortened, columns)), ([cell(name, row[name]) for name in columns] for row in rows), left=0)
