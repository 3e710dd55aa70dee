"""A served model in the terminal."""

from collections.abc import Iterator

import numpy as np
from rich.table import Table

from dse.report.terminal.text import as_seconds, main_parts, metrics_table, print_blocks, table
from dse.study.infer.serving_result import LATENCIES, ServingResult
from dse.study.metrics import format_metric

_TRADE_OFFS_SHOWN = 8
_TITLES = ("to the first token", "for each further token", "end to end")
_COLUMNS = {"ttft_s": "first\ntoken", "tpot_s": "further\ntokens", "device_tokens_per_s": "tokens/s\na device"}
_PARTS = ("ttft_s", "tpot_s", "peak_memory_bytes", "token_energy_j", "token_cost_usd")


def print_serving(result: ServingResult) -> None:
    plan = ", ".join(f"{key}: {value}" for key, value in result.plan.to_dict().items())
    lengths = f"{result.prompt_tokens:,.0f} prompt and {result.output_tokens:,.0f} output tokens"
    print_blocks(
        *(_simulated(result, lengths) if result._simulated else _trade_offs(result, lengths)),
        f"plan: {{{plan}}}",
        *(main_parts(result, metric) for metric in _PARTS if metric in result.parts and result.metrics[metric]),
        metrics_table({name: value for name, value in result.metrics.items() if not name.startswith(("p50", "p99"))}),
    )


def _trade_offs(result: ServingResult, lengths: str) -> Iterator[str | Table]:
    yield f"Each client sends a request of {lengths} when its last one ends."
    if (count := len(result.trade_offs)) == 1:
        return
    rows = [result.rows()[at] for at in np.unique(np.linspace(0, count - 1, _TRADE_OFFS_SHOWN).round().astype(int))]
    varied = [key for key in ("precision", "kv_precision") if len({row[key] for row in rows}) > 1]
    keys, metrics = ("dp", "tp", "pp", *varied, "concurrency"), [name for name in _COLUMNS if name in rows[0]]
    yield "From the quickest tokens to the most; `requests.max_tpot` and `requests.max_ttft` choose among them:"
    yield table(
        [*keys, *map(_COLUMNS.__getitem__, metrics)],
        ([str(row[key]) for key in keys] + [format_metric(name, row[name]) for name in metrics] for row in rows),
        left=0,
    )


def _simulated(result: ServingResult, lengths: str) -> Iterator[str | Table]:
    count, metrics = len((result._simulated or {})["arrival_s"]), result.metrics
    verdict = " The system is overloaded." if result.overloaded else ""
    where = f" on one of the {result.plan.dp:,} replicas" if result.replicas_simulated < result.plan.dp else ""
    yield f"Simulated {count:,} request{'s' * (count > 1)}{where}, with {lengths} on average.{verdict}"
    rows = (
        (title, *(as_seconds(metrics[prefix + name]) for prefix in ("", "p50_", "p99_")))
        for title, name in zip(_TITLES, LATENCIES, strict=True)
        if name in metrics
    )
    yield table(("time", "mean", "median", "P99"), rows)
