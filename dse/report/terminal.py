"""Training plans and fronts in the terminal."""

from collections.abc import Mapping

from rich.table import Table

from dse.exploration.evaluation import Evaluation
from dse.exploration.results.front import Front
from dse.report import front_table
from dse.report.text import as_bytes, main_parts, metrics_table, print_blocks, table
from dse.report.text_plot import text_plot
from dse.spec.writer import printable
from dse.study.metrics import format_metric
from dse.study.train.task import TrainResult

_FEWEST_PLOTTED = 3
_GROUPS_SHOWN = 8
_ALWAYS_SHOWN = ("dp", "tp", "pp", "micro_batch", "virtual_stages", "zero", "recompute")
_SHOWN_WHERE_USED = {"cp": 1, "ep": 1, "schedule": "1f1b", "offload": "none"}
_REASONS = {
    "batch": "do not divide the batch",
    "experts": "do not divide the experts",
    "zero_group": "do not divide into ZeRO groups",
    "devices": "need too many devices",
    "too_few_micro_batches": "lack micro-batches",
    "memory": "overflow the device",
    "host_memory": "overflow the host",
}
_TRAINING_PARTS = (
    *("step_time_s", "hidden_communication_s", "peak_memory_bytes"),
    *("time_to_train_s", "energy_j", "cost_usd", "price_usd"),
)
_RANKS_LISTED = 8


def print_train(result: TrainResult) -> None:
    plans, metrics = result.rows(), ("step_time_s", "peak_memory_bytes", "mfu")
    used = [key for key, plain in _SHOWN_WHERE_USED.items() if any(row[key] != plain for row in plans)]
    keys = [key for key in plans[0] if key in (*_ALWAYS_SHOWN, *used)]
    rows = [[str(row[key]).lower() for key in keys] + [format_metric(m, row[m]) for m in metrics] for row in plans]
    header = [key.replace("_", "\n") for key in keys] + ["step\ntime", "peak\nmemory", "mfu"]
    rejected = ", ".join(f"{count:,} {_REASONS[reason]}" for reason, count in result.rejections.items() if count)
    plan = ", ".join(f"{key}: {str(value).lower()}" for key, value in result.plan.to_dict().items())
    peaks = [sum(parts.values()) for parts in result.rank_memory_bytes]
    print_blocks(
        f"Network: {' x '.join(f'{name} {size}' for name, size in result.tier_sizes.items()) or 'none'}. "
        f"Legal plans: {result.plan_counts['legal']:,}; fit in memory: {result.plan_counts['fitting']:,}.\n"
        + (f"Rejected: {rejected}.\n" if rejected else "")
        + "The best of each of the fastest layouts:",
        table(header, rows, left=0),
        f"plan: {{{plan}}}",
        *(main_parts(result, metric) for metric in _TRAINING_PARTS if result.metrics[metric]),
        *([f"Peak memory by pipeline rank: {_by_rank(peaks)}"] if len(peaks) > 1 else []),
        metrics_table(result.metrics),
    )


def _by_rank(peaks_bytes: list[float]) -> str:
    """Of many ranks: those at the ends, the fullest and the emptiest."""
    if (count := len(peaks_bytes)) <= _RANKS_LISTED:
        return ", ".join(map(as_bytes, peaks_bytes))
    ranks = sorted({0, 1, count - 2, count - 1, *(peaks_bytes.index(pick(peaks_bytes)) for pick in (min, max))})
    gaps = ["..., " * (rank > 0 and rank - 1 not in ranks) for rank in ranks]
    return ", ".join(f"{gap}{as_bytes(peaks_bytes[rank])} ({rank})" for gap, rank in zip(gaps, ranks, strict=True))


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


def print_catalogue(kinds: Mapping[str, Mapping[str, str]]) -> None:
    width = max(len(name) for entries in kinds.values() for name in entries)
    lines = {kind: [f"  {name:{width}}  {text}" for name, text in entries.items()] for kind, entries in kinds.items()}
    print_blocks(*("\n".join([kind.capitalize(), *each]) for kind, each in lines.items()))
