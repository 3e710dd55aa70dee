import sys
from typing import Annotated

import typer

import dse
from dse.cli.options import (
    JsonOption,
    PlotOption,
    ProfileOption,
    SetOption,
    WhereOption,
    changes,
    check_suffix,
    report,
)

NOT_REPRODUCED = 1


def calibrate(
    table: Annotated[
        str, typer.Argument(metavar="TABLE.csv", help="Measured rows; with --repeat, the folder of the tables.")
    ],
    out: Annotated[
        str | None, typer.Option(metavar="FILE", help="Write the profile as .yaml, or several into a folder.")
    ] = None,
    source: Annotated[str, typer.Option(metavar="TEXT", help="Who measured the rows, for the record.")] = "",
    plot: PlotOption = None,
    where: WhereOption = None,
    profile: ProfileOption = None,
    assignments: SetOption = None,
    repeat: Annotated[
        list[str] | None,
        typer.Option(
            metavar="PROFILE", help="Repeat the fits that a profile, or a folder of them, records. Repeatable."
        ),
    ] = None,
    write: Annotated[bool, typer.Option("--write", help="With --repeat: update those profiles in place.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Fit a profile's constants to a table of measurements."""
    from dse.calibration.fit.repeat import RepeatedFits
    from dse.report.parity import PLOT_SUFFIXES
    from dse.report.terminal.fits import print_calibration, print_repetition

    if plot and repeat:
        raise dse.SpecError("--plot: a repeated fit is not drawn; use `dse predict --plot` on its table")
    check_suffix(plot, PLOT_SUFFIXES)
    result = dse.calibrate(
        table,
        where=where or (),
        set=changes(assignments),
        profile=profile or (),
        out=out,
        source=source,
        repeat=repeat or (),
        write=write,
    )
    if isinstance(result, RepeatedFits):
        report(result, as_json, print_repetition)
        raise typer.Exit(NOT_REPRODUCED if result.metrics["constants_differing"] and not write else 0)
    report(result, as_json, print_calibration)
    if plot:
        dse.export(result, plot)
        print(f"Wrote {plot}", file=sys.stderr)
