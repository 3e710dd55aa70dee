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
    from dse.interop.megatron import megatron_model
    from dse.report.terminal.training import print_train
    from dse.study.spec import load_spec
    from dse.study.train.task import TrainResult

    check_outputs(TrainResult, out, (spec, workload))
    if any(path.suffix.lower() == ".sh" for path in out or ()):
        megatron_model(load_spec(spec, workload, changes(assignments), task="train").workload)
    answer(lambda: dse.train(spec, workload=workload, set=changes(assignments)), print_train, out, as_json)
