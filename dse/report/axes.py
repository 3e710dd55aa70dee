"""A metric in words, and as the axis of a plot."""

from collections.abc import Sequence
from math import ceil, floor, log10
from typing import NamedTuple

from dse.spec.units import scales_of
from dse.study.metrics import MILLION_TOKENS, is_share, is_token_cost, unit_of

_LOG_RATIO = 8  # of the largest value to the smallest, from which an axis is logarithmic
_ENDINGS = {"_bytes_per_s": "", "_per_s": "/s", "_j_s": " (J s)"}
_CAPITALS = {"mfu": "MFU", "edp": "EDP", "ttft": "TTFT", "tpot": "TPOT", "kv": "KV", "p50": "median", "p99": "P99"}
_CAPITALS |= {"e2e": "end-to-end time"}


class Axis(NamedTuple):
    """`size` is what one unit of the title is in the metric's own."""

    title: str
    size: float
    is_log: bool


def words(metric: str) -> str:
    """`bert.time_s` is `bert time`."""
    workload, _, name = metric.rpartition(".")
    if ending := next((ending for ending in _ENDINGS if name.endswith(ending)), ""):
        name = name.removesuffix(ending) + _ENDINGS[ending]
    elif unit_of(name):
        name = name.rpartition("_")[0]
    return " ".join(filter(None, (workload, *(_CAPITALS.get(word, word) for word in name.replace("_", " ").split()))))


def units(metric: str) -> list[tuple[str, float]]:
    """Those in which it may be shown, smallest first, with their sizes."""
    if is_share(metric):
        return [("%", 0.01)]
    if is_token_cost(metric):
        return [(MILLION_TOKENS, 1e-6)]
    return scales_of(unit) if (unit := unit_of(metric)) else [("", 1)]


def axis_of(metric: str, values: Sequence[float]) -> Axis:
    choices, largest = units(metric), max(map(abs, values))
    unit, size = next((choice for choice in reversed(choices) if largest >= 3 * choice[1]), choices[0])
    is_log = min(values) > 0 and largest >= _LOG_RATIO * min(values)
    return Axis(words(metric) + (f" ({unit})" if unit else ""), size, is_log)


def round_ticks(low: float, high: float) -> list[float]:
    """For a logarithmic axis: at most about seven round values."""
    digits = (1, 2, 5) if high / low < 200 else (1, 3) if high / low < 3000 else (1,)
    powers = range(floor(log10(low)), ceil(log10(high)) + 1, ceil(log10(high / low) / 7) or 1)
    return [tick for power in powers for digit in digits if low <= (tick := digit * 10.0**power) <= high]


def tick_text(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e7 else f"{value:.3g}"
