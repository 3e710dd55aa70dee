from typing import Annotated

import typer

import dse
from dse.cli import completion
from dse.cli.answers import OutOption, answer, check_outputs
from dse.cli.options import JsonOption, WorkloadOption, changes


def compare(
    specs: Annotated[
        list[str],
        typer.Argument(
            metavar="SPEC SPEC...", help="YAML files, or names from `dse list`.", autocompletion=completion.specs
        ),
    ],
    workload: WorkloadOption = None,
    assignments: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="[SYSTEM:]PATH=VALUE",
            help="Change a value in all the systems, or in one, named by its label or its place from 1. Repeatable.",
        ),
    ] = None,
    labels: Annotated[
        list[str] | None, typer.Option("--label", metavar="NAME", help="Name the systems: once for each, in order.")
    ] = None,
    out: OutOption = None,
    as_json: JsonOption = False,
) -> None:
    """Compare systems: each at its own best, and all at one configuration."""
    from dse.report.terminal.comparison import print_comparison
    from dse.results import Comparison

    check_outputs(Comparison, out, (*specs, workload))
    answer(
        lambda: dse.compare(*specs, workload=workload, set=changes(assignments), labels=labels),
        print_comparison,
        out,
        as_json,
    )
