"""A network's tiers in the terminal."""

from collections.abc import Mapping

from rich.table import Table

from dse.report.terminal.text import metrics_table, print_blocks, table
from dse.study.metrics import format_metric
from dse.study.network import NetworkResult

_ROUTES = {
    "devices": "devices",
    "link_bandwidth_bytes_per_s": "one link",
    "mean_hops": "mean hops",
    "max_hops": "most hops",
    "bisection_bandwidth_bytes_per_s": "bisection",
}
_PARTS = {
    "links": "links",
    "switches": "switches",
    "ports": "ports",
    "nics": "NICs",
    "price_usd": "price",
    "power_w": "power",
}
_TRAFFIC = {
    "channel_load": "busiest link's\nload",
    "saturation_bytes_per_s": "saturation,\neach device",
    "routers_passed": "routers\npassed",
    "zero_load_latency_s": "zero-load\nlatency",
}


def print_network(result: NetworkResult) -> None:
    described = [(tier["name"], tier["topology"], tier["structure"]) for tier in result.tiers]
    print_blocks(
        table(("tier", "topology", "structure"), described, left=3),
        "In one domain of each tier:",
        _by_tier(result, _ROUTES),
        f"Under {result.traffic} traffic, each tier alone:",
        _by_tier(result, _TRAFFIC),
        "In the whole system:",
        _by_tier(result, _PARTS),
        metrics_table(result.metrics),
    )


def _by_tier(result: NetworkResult, columns: Mapping[str, str]) -> Table:
    rows = [
        (tier["name"], *("-" if tier[key] is None else format_metric(key, tier[key]) for key in columns))
        for tier in result.tiers
    ]
    return table(("tier", *columns.values()), rows)
