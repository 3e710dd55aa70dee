from typing import Annotated

import typer

import dse
from dse.cli.answers import OutOption, answer, check_outputs
from dse.cli.options import JsonOption, SetOption, SpecArgument, WorkloadOption, changes


def collective(
    spec: SpecArgument,
    kind: Annotated[
        str,
        typer.Argument(
            metavar="KIND", help="all_reduce, all_gather, reduce_scatter, all_to_all, broadcast or send_recv."
        ),
    ],
    size: Annotated[
        str,
        typer.Argument(metavar="SIZE", help="The larger buffer on one rank, such as 256MiB; or a range, 1KiB..1GiB."),
    ],
    factor: Annotated[float, typer.Option(metavar="F", help="From one size of a range to the next.")] = 2,
    ranks: Annotated[
        int | None, typer.Option(metavar="N", help="Ranks in the group; all devices unless given.")
    ] = None,
    stride: Annotated[int, typer.Option(metavar="N", help="Devices from one rank to the next.")] = 1,
    workload: WorkloadOption = None,
    assignments: SetOption = None,
    out: OutOption = None,
    as_json: JsonOption = False,
) -> None:
    """Time one collective on the spec's network."""
    from dse.report.terminal.collective import print_collective
    from dse.results import CollectiveResult

    check_outputs(CollectiveResult, out, (spec, workload))
    answer(
        lambda: dse.collective(
            spec, kind, size, factor=factor, ranks=ranks, stride=stride, workload=workload, set=changes(assignments)
        ),
        print_collective,
        out,
        as_json,
    )
