"""Training plans in the terminal."""

from dse.report.terminal.text import as_bytes, main_parts, metrics_table, print_blocks, table
from dse.study.metrics import format_metric
from dse.study.train.task import TrainResult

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
    rejected = ", ".join(f"{count:,} {_REASONS[reason]}" for reason, count in result.plan_rejections.items() if count)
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
