"""A front as a figure for a paper: a panel for each pair of objectives."""

from collections.abc import Sequence
from itertools import cycle
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dse.exploration.evaluation import Evaluation
from dse.exploration.results.front import Front
from dse.report import front_table
from dse.report.axes import axis_of, round_ticks, tick_text
from dse.report.figures import drawn
from dse.spec.writer import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis

_COLUMN_IN, _PAGE_IN, _PANEL_HEIGHT_IN = 3.4, 7.0, 2.3  # of a two-column paper
_MOST_VECTOR_POINTS = 2000  # more make a file that viewers are slow to open
_MARKERS = "os^vPX<>h"
_STYLE = {
    "font.size": 8,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "text.parse_math": False,  # a name's `$` is text
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
}


def write_front_figure(front: Front, path: Path) -> None:
    pairs = front_table.plotted_pairs(front)
    columns = 2 if len(pairs) == 4 else min(len(pairs), 3)
    rows, per_line = -(-len(pairs) // columns), 2 if columns == 1 else 4
    with drawn(path, _STYLE, dpi=300) as figure:
        for index, (x, y) in enumerate(pairs, 1):
            handles = _draw(figure.add_subplot(rows, columns, index), front, x, y)
        legend_in = 0.18 * -(-len(handles) // per_line)
        figure.set_size_inches(_COLUMN_IN if columns == 1 else _PAGE_IN, rows * _PANEL_HEIGHT_IN + legend_in)
        figure.set_layout_engine("constrained")
        legend = figure.legend(
            list(handles.values()), [""] * len(handles), loc="outside upper center", ncols=per_line, frameon=False
        )
        for text, label in zip(legend.get_texts(), handles, strict=True):
            text.set_text(printable(label))  # passed in, one that starts with `_` would be dropped


def _draw(axes: "Axes", front: Front, x: str, y: str) -> dict[str, Any]:
    """Returns the legend's handles by label."""
    feasible = [design for design in front.evaluated if design.feasible]
    baseline = [front.baseline] * ({x, y} <= front.baseline.metrics.keys())
    across, up = (axis_of(metric, [design.metrics[metric] for design in feasible + baseline]) for metric in (x, y))

    def dots(designs: Sequence[Evaluation], **style: Any) -> Any:
        xs, ys = [each.metrics[x] / across.size for each in designs], [each.metrics[y] / up.size for each in designs]
        style = {"linestyle": "none", "markeredgewidth": 0, **style}
        return axes.plot(xs, ys, **style)[0]

    fronts = {front_table.group_label(front, group): group.points for group in front.groups} or {"front": front.points}
    is_raster = len(feasible) > _MOST_VECTOR_POINTS
    handles = {"evaluated": dots(feasible, marker="o", markersize=2, color="#c3cad3", rasterized=is_raster)}
    for (label, points), colour, marker in zip(fronts.items(), cycle(front_table.COLOURS), cycle(_MARKERS)):
        if points:
            handles[label] = dots(points, marker=marker, markersize=3.2, color=colour)
        if len(front.objectives) == 2:  # the edge of what the front attains
            stairs = sorted(points, key=lambda point: point.metrics[x], reverse=front.objectives[0][1] == "max")
            dots(stairs, drawstyle="steps-post", linestyle="-", linewidth=0.6, color=colour)
    outlined = {"markeredgecolor": "white", "markeredgewidth": 0.6}
    if baseline:
        handles["unmodified spec"] = dots(baseline, marker="*", markersize=11, color="#1b2430", **outlined)
    knee = dots([front.knee], marker="D", markersize=5.5, color="#d55e00", **outlined)
    axes.set(xlabel=printable(across.title), xscale="log" if across.is_log else "linear")
    axes.set(ylabel=printable(up.title), yscale="log" if up.is_log else "linear")
    _tidy(axes.xaxis, across.is_log)
    _tidy(axes.yaxis, up.is_log)
    axes.grid(color="0.92", linewidth=0.5)
    return handles | {front_table.knee_title(front): knee}


def _tidy(axis: "Axis", is_log: bool) -> None:
    if is_log:
        ticks = round_ticks(*axis.get_view_interval())
        axis.set_ticks(ticks, [tick_text(tick) for tick in ticks])
        axis.set_ticks([], minor=True)
