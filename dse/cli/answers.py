"""Printing a result, and writing it to the files that `--out` names."""

import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from dse.cli.options import report, warn
from dse.spec.errors import Interrupted

if TYPE_CHECKING:
    from dse.study.result import Result


def out_option(what: str) -> Any:
    return typer.Option("--out", metavar="FILE", help=f"Write {what}. Repeatable.")


OutOption = Annotated[list[Path] | None, out_option("the result: .csv, .parquet or .json")]


def check_outputs(kind: "type[Result]", files: Sequence[Path] | None, sources: Iterable[str | None]) -> None:
    """Fail before a search runs, not after it."""
    from dse.report.exports import check_export
    from dse.report.files import check_not_input

    inputs = [Path(source) for source in sources if source]
    for path in files or ():
        check_export(kind, path)
        check_not_input(path, inputs)


def answer(
    find: Callable[[], "Result"], print_tables: Callable[[Any], None], files: Sequence[Path] | None, as_json: bool
) -> None:
    """What Ctrl-C leaves is an answer too."""
    from dse.report.exports import export_result

    interrupt = None
    try:
        result = find()
    except Interrupted as stopped:
        result, interrupt = stopped.result, stopped
    report(result, as_json, print_tables)
    for path in files or ():
        warn(export_result(result, path))
        print(f"Wrote {path}", file=sys.stderr)
    if interrupt:
        interrupt.add_note("The result is the best so far.")
        raise interrupt
