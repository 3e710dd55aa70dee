import sys
from pathlib import Path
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


def predict(
    table: Annotated[str, typer.Argument(metavar="TABLE.csv", help="A row for each case, such as a kernel.")],
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the rows as .csv, .parquet or .json.")] = None,
    plot: PlotOption = None,
    where: WhereOption = None,
    profile: ProfileOption = None,
    assignments: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """Predict each row of a table, and score the predictions against its measurements."""
    from dse.report.parity import PLOT_SUFFIXES
    from dse.report.terminal.predictions import print_prediction

    check_suffix(out, (".csv", ".parquet", ".json"))
    check_suffix(plot, PLOT_SUFFIXES)
    result = dse.predict(table, where=where or (), set=changes(assignments), profile=profile or ())
    if out:
        dse.export(result, out)
        print(f"Wrote {out}", file=sys.stderr)
    if not result.metrics["rows_predicted"]:
        raise dse.SpecError("\n".join(["no row could be predicted", *result.warnings]))
    report(result, as_json, lambda result: print_prediction(result, with_rows=out is None))
    if plot:
        dse.export(result, plot)
        print(f"Wrote {plot}", file=sys.stderr)
