"""A finished run's folder, read back as its front. Nothing is evaluated, so later releases give the same figures."""

import csv
import io
import json
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import get_args

from dse.exploration.evaluation import Evaluation
from dse.exploration.results.front import Front, Stop
from dse.exploration.run import Run
from dse.exploration.store import held_in, outcomes_in
from dse.report.files import reporting
from dse.report.run_folder import EXPORTS, STORE
from dse.spec.errors import SpecError
from dse.spec.loader import FORMAT
from dse.spec.sources import Inputs
from dse.study.spec import load_spec

_READ = ("pareto.json", "evaluated.csv")  # not the spec's own file, which users edit to run it again


def is_run_folder(path: Path) -> bool:
    try:
        return (path / STORE).is_file()
    except (OSError, ValueError):
        return False


def read_run(folder: Path) -> Front:
    if not is_run_folder(folder):
        raise SpecError(f"{folder}: this is no run's folder, as it has no {STORE}; name one that `dse explore` wrote")
    if lacking := [name for name in _READ if not (folder / name).is_file()]:
        raise SpecError(f"{folder}: it has no {lacking[0]}; finish the run with `dse explore SPEC --out DIR --resume`")
    held = held_in(folder / STORE)  # refuses a damaged store, or a later release's
    with reporting(folder):
        texts = [(folder / name).read_bytes().decode("utf-8-sig", "replace") for name in _READ]
    try:
        exported, rows = json.loads(texts[0]), {row["id"]: row for row in csv.DictReader(io.StringIO(texts[1]))}
        if exported["format"] > FORMAT:
            raise SpecError(f"{folder}: this release reads format {FORMAT}, not {exported['format']}; use a newer dse")
        # The caller's own metrics were functions, and their values are in the table.
        names = held.identity.question["metrics"] if held else ()
        own_metrics = {name: partial(_tabled, rows, name) for name in names}
        run = Run(load_spec(dict(exported["spec"])), exported["seed"], own_metrics, None)
        front = run.restored(
            outcomes_in(folder / STORE), list(rows), exported["baseline"]["id"], exported["stopped_by"]
        )
        if front is None or front.metrics != exported["metrics"] or front.stopped_by not in get_args(Stop):
            raise ValueError
        if {point.id for point in front.points} != {point["id"] for point in exported["points"]}:
            raise ValueError
        if front.baseline.outside:  # described in the words of the spec as it was first written
            baseline = replace(front.baseline, design=exported["baseline"]["design"])
            front = replace(front, baseline=baseline, evaluated=(baseline, *front.evaluated[1:]))
        inputs = front._inputs | Inputs(others=tuple(folder.absolute() / name for name in EXPORTS))
        return replace(front, version=exported["version"], warnings=tuple(exported["warnings"]), _inputs=inputs)
    except (KeyError, TypeError, ValueError, csv.Error):
        problem = "its exports and its store do not match; write them again with `dse explore SPEC --out DIR --resume`"
        raise SpecError(f"{folder}: {problem}") from None


def _tabled(rows: dict[str, dict[str, str]], metric: str, evaluation: Evaluation) -> float:
    return float(rows[evaluation.id][metric])
