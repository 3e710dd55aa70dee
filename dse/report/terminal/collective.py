"""A collective in the terminal."""

from dse.network.terms import TERMS
from dse.report.terminal.text import as_bytes, as_seconds, metrics_table, print_blocks, shares_table, table
from dse.study.collective.task import CollectiveResult, CollectiveSweep


def print_collective(result: CollectiveResult | CollectiveSweep) -> None:
    if isinstance(result, CollectiveSweep):
        return _print_sweep(result)
    algorithm, protocol, order, chunks = result.algorithm, result.protocol, result.phase_order, result.chunks
    how = f"{algorithm}{f' with {protocol}' if protocol else ''}, {order}, in {chunks:,} chunk{'s' * (chunks > 1)}"
    terms = [term for term in TERMS if result.parts["time_s"][term]]
    rows = [
        (
            tier["name"],
            tier["algorithm"] or "-",
            f"{tier['peers']:,}",
            as_bytes(tier["sent_bytes"]),
            *(as_seconds(tier[f"{key}_s"]) for key in ("busy", *terms, "time")),
        )
        for tier in result.tiers
    ]
    return print_blocks(
        f"{result.kind} over {result.ranks:,} ranks: {how}" if algorithm else f"{result.kind} on one rank",
        metrics_table(result.metrics),
        table(("tier", "algorithm", "peers", "sent by\na device", "links\nbusy", *terms, "adds"), rows, left=2),
        shares_table(result, "time_s"),
    )


def _print_sweep(sweep: CollectiveSweep) -> None:
    """In nccl-tests' units."""
    rows = [
        (
            f"{row['size_bytes']:.0f}",
            f"{row['time_s'] * 1e6:.2f}",
            *(f"{row[f'{which}_bandwidth_bytes_per_s'] / 1e9:.2f}" for which in ("algorithm", "bus")),
            f"{row['time_s'] / row['lower_bound_s']:.2f}" if row["lower_bound_s"] else "-",
            *(str(row[key] or "-") for key in ("algorithm", "protocol", "phase_order", "chunks")),
        )
        for row in sweep.rows()
    ]
    header = (
        "size\n(B)",
        "time\n(us)",
        "algbw\n(GB/s)",
        "busbw\n(GB/s)",
        "over\nbound",
        "algorithm",
        "protocol",
        "phases",
        "chunks",
    )
    print_blocks(f"{sweep.kind} over {sweep.ranks:,} ranks", table(header, rows, left=0), metrics_table(sweep.metrics))
