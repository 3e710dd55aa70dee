"""Lines and tables for the terminal. Users' names are printed as text, never as markup."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial

from rich import box
from rich.console import Console
from rich.table import Table

from dse.spec.units import format_quantity
from dse.study.metrics import format_metric
from dse.study.result import Result

as_seconds, as_bytes, as_joules = (partial(format_quantity, base=unit) for unit in ("s", "B", "J"))
_LEAST_SHARE = 0.0005


def print_blocks(*blocks: str | Table) -> None:
    """Lines are left for the terminal to wrap: squeezing a table would cut its numbers."""
    console = Console(markup=False, highlight=False, emoji=False, width=10_000)
    for index, block in enumerate(blocks):
        console.print(*(["", block] if index else [block]), sep="\n", soft_wrap=True)


def table(header: Sequence[str], rows: Iterable[Iterable[str]], left: int = 1) -> Table:
    built = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1), show_header=any(header))
    for index, name in enumerate(header):
        built.add_column(name, justify="left" if index < left else "right")
    for row in rows:
        built.add_row(*row)
    return built


def metrics_table(metrics: Mapping[str, float]) -> Table:
    return table(("", ""), ((name, format_metric(name, value)) for name, value in metrics.items()))


def shares_table(result: Result, metric: str) -> Table:
    total, parts = result.metrics[metric], result.parts[metric]
    rows = [(name, format_metric(metric, value), f"{value / total:.1%}") for name, value in parts.items() if value]
    return table((metric, format_metric(metric, total), "share"), rows)


def main_parts(result: Result, metric: str) -> Table:
    """Largest first, without those that would round to 0.0%."""
    total, parts = result.metrics[metric], sorted(result.parts[metric].items(), key=lambda part: -part[1])
    shown = [(name, value) for name, value in parts if value >= _LEAST_SHARE * total]
    rows = [(name, format_metric(metric, value), f"{value / total:.1%}") for name, value in shown]
    return table((metric, format_metric(metric, total), "share"), rows)
