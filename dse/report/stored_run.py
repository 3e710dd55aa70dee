"""A finished run's folder, read back as its front. Nothing is evaluated, so later releases give the same figures."""

import csv
import io
import json
from dataclasses import replace
from pathlib import Path

from dse.exploration.evaluation import OwnMetrics
from dse.exploration.results.front import Front
from dse.exploration.run import Run
from dse.exploration.store import held_in, outcomes_in
from dse.report.files import reporting
from dse.report.run_folder import SPEC, STORE
from dse.spec.errors import SpecError
from dse.spec.loader import FORMAT
from dse.study.spec import load_spec


def is_run_folder(path: Path) -> bool:
    try:
        return (path / STORE).is_file()
    except (OSError, ValueError):
        return False


def read_run(folder: Path, own_metrics: OwnMetrics) -> Front:
    if not is_run_folder(folder):
        raise SpecError(f"{folder}: this is no run's folder, as it has no {STORE}; name one that `dse explore` wrote")
    if lacking := [name for name in ("pareto.json", "evaluated.csv", SPEC) if not (folder / name).is_file()]:
        raise SpecError(f"{folder}: it has no {lacking[0]}; finish the run with `dse explore SPEC --out DIR --resume`")
    held_in(folder / STORE)  # refuses a damaged store, or a later release's
    with reporting(folder):
        texts = [
            (folder / name).read_bytes().decode("utf-8-sig", "replace") for name in ("pareto.json", "evaluated.csv")
        ]
    try:
        exported, ids = json.loads(texts[0]), [row["id"] for row in csv.DictReader(io.StringIO(texts[1]))]
        if exported["format"] > FORMAT:
            raise SpecError(f"{folder}: this release reads format {FORMAT}, not {exported['format']}; use a newer dse")
        run = Run(load_spec(folder / SPEC), exported["seed"], own_metrics, None)
        front = run.restored(outcomes_in(folder / STORE), ids, exported["baseline"]["id"], exported["stopped_by"])
        if front is None:
            raise ValueError
        return replace(front, version=exported["version"], warnings=tuple(exported["warnings"]))
    except (KeyError, TypeError, ValueError, csv.Error):
        problem = "its exports and its store do not match; write them again with `dse explore SPEC --out DIR --resume`"
        raise SpecError(f"{folder}: {problem}") from None
