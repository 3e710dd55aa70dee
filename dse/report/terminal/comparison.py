"""A comparison in the terminal: the verdict, then a column for each system."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from rich.table import Table

from dse.report.terminal.text import as_seconds, print_blocks, table
from dse.spec.writer import printable
from dse.study.comparison.result import Comparison, Entry, WorkloadComparisons
from dse.study.metrics import format_metric


class _Line(NamedTuple):
    title: str
    best: Callable[..., Any] | None = None  # where systems are ranked by it
    winner: str = ""
    text: Callable[[float], str] | None = None


def _times(ratio: float) -> str:
    return f"{ratio:.2g}x" if ratio < 0.1 else f"{ratio:.2f}x" if ratio < 100 else f"{ratio:,.0f}x"


def _per_million(usd: float) -> str:
    return f"{usd * 1e6:,.0f} USD" if usd >= 1e-4 else f"{usd * 1e6:#.3g} USD"


_LINES = {
    **{f"device_{unit}s_per_s": _Line(f"{unit}s/s per device", max, "Fastest") for unit in ("token", "sample")},
    "time_s": _Line("time", min, "Fastest"),
    **{f"{unit}s_per_s": _Line(f"{unit}s/s") for unit in ("token", "sample")},
    "token_time_s": _Line("time per token served"),
    "e2e_s": _Line("time end to end"),
    "ttft_s": _Line("time to first token"),
    "p99_ttft_s": _Line("  P99"),
    "tpot_s": _Line("time per further token"),
    "p99_tpot_s": _Line("  P99"),
    "load": _Line("load"),
    "step_time_s": _Line("step time"),
    "mfu": _Line("MFU"),
    "utilisation": _Line("utilisation"),
    "devices_used": _Line("devices used"),
    "peak_memory_bytes": _Line("peak memory"),
    "memory_share": _Line("  of the device's", text="{:.0%}".format),
    **{
        f"{unit}_cost_usd": _Line(f"cost per million {unit}s", min, "Cheapest", _per_million)
        for unit in ("token", "sample")
    },
    **{f"{unit}_energy_j": _Line(f"energy per {unit}", min, "Least energy") for unit in ("token", "sample")},
    "energy_j": _Line("energy", min, "Least energy"),
    "area_mm2": _Line("area", min, "Smallest"),
    "price_usd": _Line("price", min, "Lowest price"),
}
# By the task, and the metric whose gap is split. Where requests arrive by themselves, they set the throughput.
_LEFT_OUT: dict[tuple[str, str], tuple[str, ...]] = {
    ("train", "step_time_s"): ("energy_j",),
    ("map", "time_s"): ("samples_per_s",),
    ("infer", "time_s"): ("sample_energy_j",),
    ("infer", "e2e_s"): ("device_tokens_per_s", "token_time_s"),
}
_PARTS = {"plan": "plan and precision"}
_PLAIN = {"cp": 1, "ep": 1, "virtual_stages": 1, "schedule": "1f1b", "offload": "none", "sequence_parallel": False}
_PLAIN |= {"order": "tp_dp_pp", "recompute": "none"}
_UNSHOWN = ("expert_tp", "zero_group", "stages", "recomputed")
_SIZES = {"devices": "{:,} devices", "global_batch": "global batch {:,}", "batch": "batch {:,}"}
_SIZES |= {"seq_len": "sequence length {:,}", "objective": "mapped for {}"}
_SIZES |= {"prompt_tokens": "{:,} prompt tokens", "output_tokens": "{:,} output tokens", "trace": "the trace {}"}
_SIZES |= {"per_second": "{:,g} requests a second", "max_ttft": "first token within {:g} s"}
_SIZES |= {"max_tpot": "further ones within {:g} s"}
_TIE = 0.005


class _Notes:
    """Reasons, numbered as they are first cited."""

    def __init__(self) -> None:
        self.numbers: dict[str, int] = {}

    def mark(self, name: str, *entries: Entry) -> str:
        reasons = (why for entry in entries for why in entry.unbacked.get(name, ()))
        cited = {self.numbers.setdefault(why, len(self.numbers) + 1) for why in reasons}
        return f"[{','.join(map(str, sorted(cited)))}]" if cited else ""


def print_comparison(result: Comparison | WorkloadComparisons) -> None:
    notes, blocks = _Notes(), list[str | Table]()
    if isinstance(result, WorkloadComparisons):
        for name, each in result.workloads.items():
            blocks += [f"== {printable(name)} (task {each.task}) ==", *_blocks(each, notes)]
    else:
        blocks += _blocks(result, notes)
    if notes.numbers:
        reasons = (f"  [{number}] {why}" for why, number in notes.numbers.items())
        blocks.append("\n".join(["No measurement backs what is marked:", *reasons]))
    print_blocks(*blocks)


def _blocks(result: Comparison, notes: _Notes) -> list[str | Table]:
    blocks: list[str | Table] = ["\n".join(_terms(result))]
    if verdict := list(_verdict(result, notes)):
        blocks.append(table(("",) * 4, verdict, left=4))
    blocks.append(_figures("Each at its own best", result.own_best, result, notes))
    blocks += [f"{each.system} is infeasible: {each.reason}" for each in result.own_best if not each.feasible]
    if [each.plan for each in result.identical] == [each.plan for each in result.own_best]:
        blocks.append("All at one configuration: the same figures, since every system is at its best in that one.")
    elif result.identical:
        blocks.append(_figures("All at one configuration", result.identical, result, notes))
        blocks.append(f"That is, {result.identical_rule}.")
    else:
        blocks.append(f"No identical configuration: {result.identical_rule}.")
    return blocks


def _terms(result: Comparison) -> Iterator[str]:
    shared = ", ".join(_SIZES.get(key, "{}").format(value) for key, value in result.equal.items())
    if shared:
        yield f"Equal for all: {shared.replace(', 1 devices', ', 1 device')}."
    if result.equalised:
        yield f"To that end, {'; '.join(result.equalised)}."
    if result.unequal:
        yield f"Not a fair comparison: {'; '.join(result.unequal)}."


def _lines(result: Comparison, entry: Entry) -> dict[str, _Line]:
    left_out = _LEFT_OUT.get((result.task, result.time_metric), ())
    lines = {name: line for name, line in _LINES.items() if name in entry.metrics and name not in left_out}
    if result.time_metric == "e2e_s":
        return {"e2e_s": lines.pop("e2e_s")._replace(best=min, winner="Fastest")} | lines
    return lines


def _verdict(result: Comparison, notes: _Notes) -> Iterator[tuple[str, ...]]:
    """Who leads at its own best, and by how much over the next."""
    entries = [each for each in result.own_best if each.feasible]
    for name, line in _lines(result, entries[0]).items():
        if line.best is None or len(entries) < 2 or not all(each.metrics.get(name) for each in entries):
            continue
        ranked = sorted(entries, key=lambda each: each.metrics[name], reverse=line.best is max)
        best = ranked[0].metrics[name]
        leaders = [each.system for each in ranked if abs(each.metrics[name] / best - 1) < _TIE]
        mark = notes.mark(result.time_metric if line.best is max else name, *entries)
        if len(leaders) == len(ranked):
            yield line.winner, "a tie", "", mark
        else:
            second = ranked[len(leaders)]
            yield (
                line.winner,
                ", ".join(leaders),
                f"{_times(best / second.metrics[name])} the {line.title} of {second.system}",
                mark,
            )


def _figures(title: str, entries: Sequence[Entry], result: Comparison, notes: _Notes) -> Table:
    """Each system has a column for its figures, and one for their ratios to the baseline's and their marks."""
    feasible = [each for each in entries if each.feasible]
    first = feasible[0]

    def figure(entry: Entry, name: str, line: _Line) -> tuple[str, str]:
        if (value := entry.metrics.get(name)) is None:
            return "", ""
        is_compared = line.best and entry is not first and first.metrics[name]
        ratio = _times(value / first.metrics[name]) if is_compared else ""
        return line.text(value) if line.text else format_metric(
            name, value
        ), f"{ratio} {notes.mark(name, entry)}".strip()

    def gap(entry: Entry, part: str) -> tuple[str, str]:
        if (seconds := entry.gap_parts_s.get(part) if part else entry.metrics.get("gap_s")) is None:
            return "", ""
        if not seconds:
            return "0", notes.mark(part, entry)
        share = seconds / first.metrics[result.time_metric]
        return "+" * (seconds > 0) + as_seconds(seconds), f"{share:+.1%} {notes.mark(part, entry)}".strip()

    rows = [
        (line.title, [figure(each, name, line) for each in entries]) for name, line in _lines(result, first).items()
    ]
    rows[0][1][:] = [
        cell if each.feasible else ("infeasible", "") for each, cell in zip(entries, rows[0][1], strict=True)
    ]
    for key in first.plan:
        if key not in _UNSHOWN and any(each.plan[key] != _PLAIN.get(key) for each in feasible):
            rows.append((key, [(str(each.plan.get(key, "")).lower(), "") for each in entries]))
    if len(feasible) > 1:
        rows.append(("", [("", "")] * len(entries)))
        rows.append((f"gap in {_LINES[result.time_metric].title}", [gap(each, "") for each in entries]))
        for part in dict.fromkeys(part for each in feasible for part in each.gap_parts_s):
            rows.append((f"  {_PARTS.get(part, part)}", [gap(each, part) for each in entries]))
    header = [title, *(name for each in entries for name in (each.system, ""))]
    built = table(header, ([name, *(text for cell in cells for text in cell)] for name, cells in rows))
    for column in built.columns[2::2]:
        column.justify = "left"
    return built
