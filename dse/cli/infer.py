from pathlib import Path
from typing import Annotated

import dse
from dse.cli.answers import answer, check_outputs, out_option
from dse.cli.options import JsonOption, SetOption, SpecArgument, WorkloadOption, changes


def infer(
    spec: SpecArgument,
    workload: WorkloadOption = None,
    out: Annotated[list[Path] | None, out_option("the layers, trade-offs or requests, .csv; or .json")] = None,
    assignments: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """Time a network on one chip, or find the best way to serve a language model."""
    from dse.report.terminal.forward import print_forward
    from dse.report.terminal.serving import print_serving
    from dse.study.infer.forward import ForwardResult
    from dse.study.infer.serving_result import ServingResult

    def print_tables(result: ForwardResult | ServingResult) -> None:
        print_serving(result) if isinstance(result, ServingResult) else print_forward(result)

    check_outputs(ServingResult, out, (spec, workload))
    answer(lambda: dse.infer(spec, workload=workload, set=changes(assignments)), print_tables, out, as_json)
