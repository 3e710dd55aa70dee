"""A new fit, and the profiles that it writes."""

from dataclasses import replace
from pathlib import Path

from dse.calibration.fit.new import check_replaceable, choose_constants, destinations, profile_text
from dse.calibration.fit.outcome import Calibration, run_fit
from dse.calibration.fit.recipe import Recipe
from dse.calibration.table import TableSource
from dse.report.files import check_not_input, check_writable, write_text


def fit_and_write(table: TableSource, recipe: Recipe, out: Path | None) -> Calibration:
    """Every file is checked before the fit, which takes long."""
    model = choose_constants(recipe.cases(table))
    files = {} if out is None else destinations(model, out)
    for path in files:
        check_not_input(path, model.cases.inputs)
        check_replaceable(path)
        check_writable(path.parent, path)
    outcome = run_fit(model)
    for path, profiles in files.items():
        write_text(path, profile_text(outcome, profiles, path, recipe))
    held = [(path, used) for path, profiles in files.items() for used in profiles]
    listed = tuple({"path": str(path), "section": used.section.key, "profile": used.name} for path, used in held)
    return replace(outcome.result(), files=listed, _options=tuple(recipe.options({used.section for _, used in held})))
