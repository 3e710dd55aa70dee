from pathlib import Path
from typing import Annotated

import typer

from dse.cli.options import FilesArgument, JsonOption, VarOption, check_out, variables, warn, write_out
from dse.spec.errors import InfeasibleError, Interrupted


def timeloop(
    files: FilesArgument,
    assignments: VarOption = None,
    search: Annotated[bool, typer.Option("--search", help="Search even if the files have a mapping.")] = False,
    time_limit: Annotated[str | None, typer.Option(metavar="T", help="Stop at the best so far, as in 5s.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the mapping as .yaml or .json.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Evaluate a Timeloop input's mapping, or search for one. Ctrl-C gives the best so far."""
    from dse.interop.timeloop.running import run
    from dse.report.files import json_text
    from dse.report.terminal.timeloop import print_timeloop

    check_out(out, files)
    interrupt = None
    try:
        answer = run(files, variables(assignments), time_limit, use_mapping=not search)
    except Interrupted as stopped:
        answer, interrupt = stopped.result, stopped
    warn(answer["warnings"])
    if as_json:
        print(json_text(answer), end="")
    if not answer["legal"]:
        raise InfeasibleError(answer["message"])
    if not as_json:
        print_timeloop(answer, with_mapping="optimal" in answer and not out)
    if out:
        write_out(out, {"mapping": answer["mapping"]})
    if interrupt:
        raise interrupt
