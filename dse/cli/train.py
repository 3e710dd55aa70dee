from pathlib import Path
from typing import Annotated

import dse
from dse.cli.answers import answer, check_outputs, out_option
from dse.cli.options import JsonOption, SetOption, SpecArgument, WorkloadOption, changes


def train(
    spec: SpecArgument,
    workload: WorkloadOption = None,
    out: Annotated[
        list[Path] | None, out_option("Megatron-LM's arguments, .sh; a step for Perfetto, .trace.json; or a table")
    ] = None,
    assignments: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """Find the fastest training plan, or score a pinned one."""
    from dse.report.terminal.training import print_train
    from dse.study.train.task import TrainResult

    check_outputs(TrainResult, out, (spec, workload))
    answer(lambda: dse.train(spec, workload=workload, set=changes(assignments)), print_train, out, as_json)
