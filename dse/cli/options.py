"""What the commands share."""

import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from dse.cli import completion
from dse.spec.errors import SpecError

if TYPE_CHECKING:
    from dse.study.result import Result

SpecArgument = Annotated[
    str, typer.Argument(metavar="SPEC", help="A YAML file, or a name from `dse list`.", autocompletion=completion.specs)
]
WorkloadOption = Annotated[
    str | None,
    typer.Option(
        "--workload",
        metavar="W",
        help="Use this workload, a name or a file, and drop the plan's pins.",
        autocompletion=completion.workloads,
    ),
]
SetOption = Annotated[
    list[str] | None, typer.Option("--set", metavar="PATH=VALUE", help="Change a value, as in devices=64. Repeatable.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON in place of tables.")]
FilesArgument = Annotated[
    list[Path], typer.Argument(metavar="FILE...", help="Timeloop's YAML, libconfig or Jinja files, and an ERT.")
]
VarOption = Annotated[
    list[str] | None, typer.Option("--var", metavar="NAME=VALUE", help="A variable of the templates. Repeatable.")
]
WhereOption = Annotated[
    list[str] | None,
    typer.Option("--where", metavar="FILTER", help="Keep only some rows, as in gpu=a,b or source!=x. Repeatable."),
]
ProfileOption = Annotated[
    list[str] | None,
    typer.Option("--profile", metavar="FILE", help="Use what `dse calibrate` wrote, a file or a folder. Repeatable."),
]
PlotOption = Annotated[
    Path | None, typer.Option("--plot", metavar="FILE", help="Draw predicted against measured: .png, .svg or .pdf.")
]

_Result = TypeVar("_Result", bound="Result")


def changes(assignments: list[str] | None) -> dict[str, Any]:
    return _assigned("--set", assignments, "PATH=VALUE, or PATH=null to delete")


def variables(assignments: list[str] | None) -> dict[str, Any]:
    return _assigned("--var", assignments, "NAME=VALUE")


def _assigned(flag: str, assignments: list[str] | None, form: str) -> dict[str, Any]:
    from dse.spec.reader import read_value
    from dse.spec.tree import Place

    values = {}
    for assignment in assignments or ():
        name, equals, text = assignment.partition("=")
        if not equals or not text.strip():
            raise SpecError(f"{flag}: `{assignment}` needs a value; write {form}")
        values[name.strip()] = read_value(text, Place(f"{flag} {name.strip()}"))
    return values


def check_out(out: Path | None, inputs: Iterable[Path]) -> None:
    """Fail before a search runs, not after it."""
    from dse.report.files import check_data_suffix, check_not_input, check_writable

    if out is None:
        return
    check_not_input(out, inputs)
    check_data_suffix(out)
    check_writable(out.parent, out)


def check_suffix(path: Path | None, suffixes: Sequence[str]) -> None:
    """Fail before the work is done, not after it."""
    from dse.report.files import check_writable

    if path is None:
        return
    if not path.name.lower().endswith(tuple(suffixes)):
        raise SpecError(f"{path}: cannot write that format; end the name in {' or '.join(suffixes)}")
    check_writable(path.parent, path)


def write_out(out: Path, data: dict[str, Any]) -> None:
    from dse.report.files import write_data

    write_data(out, data)
    print(f"Wrote {out}", file=sys.stderr)


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        print(f"warning: {warning}", file=sys.stderr)


def report(result: _Result, as_json: bool, print_tables: Callable[[_Result], None]) -> None:
    from dse.report.exports import to_json

    warn(result.warnings)
    if as_json:
        sys.stdout.write(to_json(result))
    else:
        print_tables(result)
