from typing import Annotated

import typer

import dse
from dse.cli.answers import OutOption, answer, check_outputs
from dse.cli.options import JsonOption, SetOption, SpecArgument, WorkloadOption, changes


def network(
    spec: SpecArgument,
    traffic: Annotated[
        str, typer.Option(metavar="PATTERN", help="uniform, transpose, bit_complement, tornado or neighbour.")
    ] = "uniform",
    packet: Annotated[str, typer.Option(metavar="SIZE", help="The packet whose latency is shown.")] = "0 B",
    hop_delay: Annotated[
        str | None, typer.Option(metavar="TIME", help="Of one link and router; from the tier's latency unless given.")
    ] = None,
    endpoint_delay: Annotated[
        str | None, typer.Option(metavar="TIME", help="Paid once by each packet; from the tier's latency unless given.")
    ] = None,
    workload: WorkloadOption = None,
    assignments: SetOption = None,
    out: OutOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show each network tier's hops, parts, price and throughput."""
    from dse.report.terminal.network import print_network
    from dse.results import NetworkResult

    check_outputs(NetworkResult, out, (spec, workload))
    answer(
        lambda: dse.describe_network(
            spec,
            traffic=traffic,
            packet=packet,
            hop_delay=hop_delay,
            endpoint_delay=endpoint_delay,
            workload=workload,
            set=changes(assignments),
        ),
        print_network,
        out,
        as_json,
    )
