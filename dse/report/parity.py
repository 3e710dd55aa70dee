"""Predicted against measured, on log axes."""

from collections.abc import Sequence
from itertools import cycle, product
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING

from dse.calibration.prediction import Point
from dse.report.figures import drawn
from dse.spec.cells import shortened
from dse.spec.errors import SpecError

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PLOT_SUFFIXES = (".png", ".svg", ".pdf")
_BAND = 1.25
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#555555", "#7b3294")
_MARKERS = "os^Dv*"


def write_plot(points: Sequence[Point], path: Path) -> None:
    """One panel for each output. The same points give the same file."""
    if not points:
        raise SpecError(f"{path}: no row has both a measurement and a prediction to plot; add a measured column")
    outputs = list(dict.fromkeys(point.output for point in points))
    with drawn(path, {}, dpi=150, bbox_inches="tight") as figure:
        figure.set_size_inches(6, 6.4 * len(outputs))
        for index, output in enumerate(outputs, 1):
            _draw(figure.add_subplot(len(outputs), 1, index), [point for point in points if point.output == output])


def _draw(axes: "Axes", points: list[Point]) -> None:
    groups: dict[str, list[Point]] = {}
    for point in points:
        groups.setdefault(point.group, []).append(point)
    if len(groups) > len(_COLOURS) * len(_MARKERS):
        groups = {"all": points}
    size, alpha = (36, 0.9) if len(points) < 200 else (10, 0.6)
    handles, labels = [], []
    for (name, members), (marker, colour) in zip(groups.items(), cycle(product(_MARKERS, _COLOURS)), strict=False):
        xs, ys = [point.measured for point in members], [point.predicted for point in members]
        handles.append(axes.scatter(xs, ys, s=size, c=colour, marker=marker, alpha=alpha, linewidths=0))
        labels.append(f"{shortened(name)} ({_mape(members):.0%})")

    values = [value for point in points for value in (point.measured, point.predicted)]
    low, high = min(values) / 1.6, max(values) * 1.6
    axes.plot([low, high], [low, high], color="black", linewidth=0.7, zorder=0)
    band = axes.fill_between(
        [low, high], [low / _BAND, high / _BAND], [low * _BAND, high * _BAND], color="0.9", zorder=-1
    )
    axes.set(xscale="log", yscale="log", xlim=(low, high), ylim=(low, high), aspect="equal")
    axes.set(xlabel=points[0].output.measured, ylabel=points[0].output.predicted)
    axes.set_title(f"{len(points):,} rows, MAPE {_mape(points):.1%}")
    legend = axes.legend(
        [*handles, band],
        [*labels, f"within a factor of {_BAND}"],
        loc="upper left",
        bbox_to_anchor=(1.02, 1),
        borderaxespad=0,
        frameon=False,
        fontsize=8,
        ncols=1 + len(groups) // 26,
        markerscale=(36 / size) ** 0.5,
    )
    for text in legend.get_texts():
        text.set_parse_math(False)  # a label's `$` is text


def _mape(points: list[Point]) -> float:
    return fmean(abs(point.predicted / point.measured - 1) for point in points)
