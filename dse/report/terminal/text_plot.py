"""A scatter plot in plain characters."""

from collections.abc import Sequence
from math import log

from dse.exploration.evaluation import Evaluation
from dse.report.axes import Axis, axis_of, tick_text

_WIDTH, _HEIGHT = 56, 10


def text_plot(marked: Sequence[tuple[str, Evaluation]], x: str, y: str) -> list[str]:
    """Each design as its letter. A later one covers an earlier one."""
    xs, ys = ([design.metrics[metric] for _, design in marked] for metric in (x, y))
    across, up = axis_of(x, xs), axis_of(y, ys)
    grid = [[" "] * _WIDTH for _ in range(_HEIGHT)]
    for (letter, _), column, row in zip(marked, _cells(xs, across, _WIDTH), _cells(ys, up, _HEIGHT), strict=True):
        grid[-1 - row][column] = letter
    labels = [tick_text(max(ys) / up.size), *[""] * (_HEIGHT - 2), tick_text(min(ys) / up.size)]
    margin = max(map(len, labels))
    left, right = (tick_text(value / across.size) for value in (min(xs), max(xs)))
    return [
        _title(up),
        *(f"{label:>{margin}} |{''.join(row)}" for label, row in zip(labels, grid, strict=True)),
        f"{'':{margin}} +{'-' * _WIDTH}",
        f"{'':{margin}}  {left}{f' {_title(across)} ':^{max(0, _WIDTH - len(left) - len(right))}}{right}",
    ]


def _title(axis: Axis) -> str:
    return axis.title + ", log" * axis.is_log


def _cells(values: list[float], axis: Axis, count: int) -> list[int]:
    scaled = [log(value) for value in values] if axis.is_log else values
    low, span = min(scaled), max(scaled) - min(scaled)
    return [round((value - low) / span * (count - 1)) if span else count // 2 for value in scaled]
