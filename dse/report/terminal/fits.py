"""Fitted constants and their errors in the terminal."""

import json
import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from rich.table import Table

from dse.calibration.fit.outcome import Calibration
from dse.calibration.fit.repeat import TOLERANCE, RepeatedFits
from dse.report.terminal.predictions import GROUPS_SHOWN
from dse.report.terminal.text import print_blocks, table
from dse.spec.cells import shortened
from dse.spec.writer import printable

_STAGES = {"mape_before": "before", "mape_after": "after", "mape_held_out": "held out"}


def print_calibration(result: Calibration) -> None:
    print_blocks(_summary(result), _constants(result), _errors(result), "\n".join(_usage(result)))


def print_repetition(result: RepeatedFits) -> None:
    blocks: list[str | Table] = []
    for name, fit in result.fits.items():
        blocks += [f"{printable(name)}: {_summary(fit)}", _constants(fit), _errors(fit)]
    differing, count = result.metrics["constants_differing"], result.metrics["constants"]
    if result.files:
        verdict = f"Updated {', '.join(result.files)}."
    elif differing:
        verdict = (
            f"{differing} of {count} constants differ by more than {TOLERANCE:.0%}. --write records the new values."
        )
    else:
        verdict = f"All {count} constants are reproduced within {TOLERANCE:.0%}."
    print_blocks(*blocks, verdict)


def _summary(result: Calibration) -> str:
    return f"Fitted {result.metrics['constants']:,} constant(s) to {result.metrics['rows']:,} row(s)."


def _constants(result: Calibration) -> Table:
    values = [key for key in ("start", "recorded", "fitted") if key in result.constants[0]]
    rows = (
        [shortened(row["profile"]), row["constant"], *(row["shown"][key] for key in values), _remarks(row)]
        for row in result.constants
    )
    return table(("profile", "constant", *values, ""), rows, left=2)


def _remarks(row: Mapping[str, Any]) -> str:
    return ", ".join(
        ["differs"] * row.get("differs", False) + [f"at its {row['at_bound']} bound"] * bool(row["at_bound"])
    )


def _errors(result: Calibration) -> Table:
    groups = result.groups if 1 < len(result.groups) <= GROUPS_SHOWN else ()
    rows = (
        [
            shortened(group["group"]),
            f"{group['rows']:,}",
            *(f"{group[key]:.1%}" if key in group else "" for key in _STAGES),
        ]
        for group in (*groups, {"group": "all", **result.metrics})
    )
    return table(("MAPE", "rows", *_STAGES.values()), rows)


def _usage(result: Calibration) -> Iterator[str]:
    if not result.files:
        yield "Nothing was written. `--out FILE.yaml` keeps the fit as a profile."
        return
    paths = list(dict.fromkeys(file["path"] for file in result.files))
    yield f"Wrote {', '.join(paths)}. To use {'it' if len(paths) == 1 else 'them'}:"
    profiles = (word for path in paths for word in ("--profile", path))
    yield printable(f"  dse predict TABLE.csv {shlex.join([*result._options, *profiles])}")
    yield "or in a spec:"
    for file in result.files:
        name = (
            file["path"] if shlex.quote(file["path"]) == file["path"] else json.dumps(file["path"], ensure_ascii=False)
        )
        is_generation = file["section"] == "generation"
        yield f"  chip: {{base: CHIP, generation: {name}}}" if is_generation else f"  {file['section']}: {name}"
