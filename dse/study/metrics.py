"""A metric's name ends in its unit. One of a single workload starts with that workload's name: `bert.time_s`."""

from dse.spec.units import format_quantity

_UNITS = {
    "_bytes_per_s": "B/s",
    "_per_s": "",
    "_j_s": "",
    "_s": "s",
    "_j": "J",
    "_w": "W",
    "_usd": "USD",
    "_bytes": "B",
    "_mm2": "mm2",
}
MILLION_TOKENS = "USD/Mtok"  # how `token_cost_usd` is shown, and how a limit on it may be written


def is_token_cost(metric: str) -> bool:
    return metric.rpartition(".")[2] == "token_cost_usd"


def unit_of(metric: str) -> str:
    """The base unit in which limits on a metric may be written, if any."""
    suffix = next((suffix for suffix in _UNITS if metric.endswith(suffix)), None)
    is_ratio = suffix and metric.removesuffix(suffix).endswith("_per")  # `tokens_per_usd` is no sum of money
    return _UNITS[suffix] if suffix and not is_ratio else ""


def is_share(metric: str) -> bool:
    return metric.rpartition(".")[2] in ("mfu", "utilisation", "goodput", "load")


def format_metric(metric: str, value: float) -> str:
    if is_share(metric):
        return f"{value:.1%}"
    if is_token_cost(metric):
        return f"{1e6 * value:{',.0f' if abs(value) >= 99.95e-6 else '#.3g' if value else 'g'}} {MILLION_TOKENS}"
    if unit := unit_of(metric):
        text = format_quantity(value, unit)
        is_beyond_prefixes = len(text) >= 16 or text.lstrip("-").startswith("0.0")
        return f"{value:.3g} {unit}" if is_beyond_prefixes else text
    return f"{value:,.0f}" if 100 <= abs(value) < 1e9 or isinstance(value, int) else f"{value:.3g}"
