from pathlib import Path
from typing import Annotated

import typer

import dse
from dse.cli.options import JsonOption, SetOption, SpecArgument, WorkloadOption, changes, report


def infer(
    spec: SpecArgument,
    workload: WorkloadOption = None,
    save: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the layers, trade-offs or requests: .csv; or .json.")
    ] = None,
    assignments: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """Time a network on one chip, or find the best way to serve a language model."""
    from dse.report.exports import check_export
    from dse.report.files import check_not_input
    from dse.report.forward import print_forward
    from dse.report.serving import print_serving
    from dse.study.served import ServingResult

    if save:
        check_export(ServingResult, save)
        check_not_input(save, [Path(source) for source in (spec, workload) if source])
    interrupt = None
    try:
        result = dse.infer(spec, workload=workload, set=changes(assignments))
    except dse.Interrupted as stopped:
        result, interrupt = stopped.result, stopped
    if isinstance(result, ServingResult):
        report(result, as_json, print_serving)
    else:
        report(result, as_json, print_forward)
    if save:
        dse.export(result, save)
    if interrupt:
        raise interrupt
