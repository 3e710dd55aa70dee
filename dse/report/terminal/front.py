"""A front in the terminal."""

from rich.table import Table

from dse.exploration.evaluation import Evaluation
from dse.exploration.results.front import Front
from dse.report import front_table
from dse.report.terminal.text import print_blocks, table
from dse.report.terminal.text_plot import text_plot
from dse.spec.writer import printable

_FEWEST_PLOTTED = 3
_GROUPS_SHOWN = 8


def print_front(front: Front) -> None:
    choices = front_table.choices(front)
    designs = [choice.design for choice in choices]
    letters = [_letter(front, design, index) for index, design in enumerate(designs)]
    header = [
        "\n".join([f"{letter} {printable(titles[0])}", *map(printable, titles[1:]), design.id])
        for letter, (titles, design) in zip(letters, choices, strict=True)
    ]
    rows = [
        map(printable, (label, *(f"{cell.text} {cell.change}".strip() for cell in cells)))
        for label, cells in front_table.objective_rows(front, designs) + front_table.knob_rows(front, designs)
    ]
    notes = [f"* {front_table.baseline_note(front)}", *front_table.bounds_notes(front)]
    print_blocks(
        front_table.summary(front).replace(". ", ".\n"),
        *_front_plot(front, list(zip(letters, designs, strict=True))),
        table(["", *header], rows),
        *_groups(front),
        "\n".join(map(printable, notes + front_table.infeasible_notes(front, 1))),
    )


def _letter(front: Front, design: Evaluation, index: int) -> str:
    if design is front.knee and len(front.objectives) > 1:
        return "K"
    return "*" if design is front.baseline else str(index + (len(front.objectives) == 1))[-1]


def _front_plot(front: Front, named: list[tuple[str, Evaluation]]) -> list[str]:
    """A front of one design has no shape, and is shown among the designs that it beats."""
    (x, y), *_ = front_table.plotted_pairs(front)
    beaten = front.evaluated if len(front.points) == 1 else [point for group in front.groups for point in group.points]
    marked = [(".", design) for design in beaten if design.feasible] + [("o", point) for point in front.points]
    marked += [(letter, design) for letter, design in reversed(named) if {x, y} <= design.metrics.keys()]
    if len({(design.metrics[x], design.metrics[y]) for _, design in marked}) < _FEWEST_PLOTTED:
        return []
    title, *lines = text_plot(marked, x, y)
    key = "o front" + "   . beaten" * bool(beaten)
    return ["\n".join(printable(line.rstrip()) for line in (f"{title:40}  {key}", *lines))]


def _groups(front: Front) -> list[str | Table]:
    if not front.groups:
        return []
    header, rows = front_table.group_table(front)
    closest = sorted(range(len(rows)), key=lambda at: (not front.groups[at].points, front.groups[at].front_gap or 0))
    shown = table(list(map(printable, header)), (map(printable, rows[at]) for at in sorted(closest[:_GROUPS_SHOWN])))
    left_out = len(rows) - _GROUPS_SHOWN
    return [shown, *[f"{left_out:,} more groups lie further behind; the report has them all."] * (left_out > 0)]
