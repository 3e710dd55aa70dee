"""What serving a language model returns."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from dse.inference.serving.plan import ServingPlan
from dse.study.result import Result

LATENCIES = ("ttft_s", "tpot_s", "e2e_s")
METRICS = (
    *LATENCIES,
    *(f"{percentile}_{name}" for name in LATENCIES for percentile in ("p50", "p99")),
    *("tokens_per_s", "device_tokens_per_s", "requests_per_s", "token_cost_usd", "token_energy_j"),
    *("load", "evictions", "rejected_requests"),
    *("kv_cache_tokens", "peak_memory_bytes", "devices_used", "devices_idle"),
)


class TradeOff(NamedTuple):
    plan: ServingPlan
    metrics: dict[str, float]


@dataclass(frozen=True, kw_only=True, repr=False)
class ServingResult(Result):
    """`trade_offs` are the plans that none beats in both time per token and throughput, the quickest first.

    Where requests were simulated there are none, and `_simulated` has a list for each of the requests' figures.
    """

    plan: ServingPlan
    prompt_tokens: float  # the means
    output_tokens: float
    trade_offs: tuple[TradeOff, ...] = ()
    _simulated: dict[str, list[Any]] | None = None
    overloaded: bool = False
    replicas_simulated: int = 0

    def rows(self) -> list[dict[str, Any]]:
        """Each simulated request, or else each trade-off."""
        if self._simulated:
            return [dict(zip(self._simulated, row, strict=True)) for row in zip(*self._simulated.values(), strict=True)]
        return [plan.row() | metrics for plan, metrics in self.trade_offs]

    def _details(self) -> dict[str, Any]:
        return {
            "plan": self.plan.to_dict(),
            "prompt_tokens": self.prompt_tokens,
            "output_tokens": self.output_tokens,
            "overloaded": self.overloaded,
            "replicas_simulated": self.replicas_simulated,
            "trade_offs": [{"plan": plan.to_dict(), "metrics": metrics} for plan, metrics in self.trade_offs],
        }
