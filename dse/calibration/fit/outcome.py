"""A fit carried out: its constants, and its errors before, after and on rows kept out of it."""

import logging
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dse.arrays import Floats
from dse.calibration.cases import Batch, Cases
from dse.calibration.fit.constants import written
from dse.calibration.fit.least_squares import Model, Parameter, fit, held_out
from dse.calibration.prediction import Point, points, problem_warnings
from dse.calibration.profiles import section_of, within_profile
from dse.calibration.scores import mape, reported_groups
from dse.hardware.chip import Chip
from dse.spec.profile import KernelKind
from dse.spec.units import parse_quantity
from dse.study.coverage import cover_of
from dse.study.result import Result

MAX_FITTED_ROWS = 20_000
_SLOW_FIT = 2.5  # times a kind's `quick_rows`
_FAILED_FACTOR = 2  # between a typical row and its prediction
_NEAR_BOUND = 1.005
_FAR_FACTOR = 4  # between a constant and its start


@dataclass(frozen=True, kw_only=True, repr=False)
class Calibration(Result):
    """`constants` are in their base `unit`, and `shown` holds them as a profile does. `files` were written."""

    constants: tuple[dict[str, Any], ...]
    groups: tuple[dict[str, Any], ...]
    _points: tuple[Point, ...]  # after the fit
    files: tuple[dict[str, Any], ...] = ()
    _options: tuple[str, ...] = ()  # of the command line, which a prediction needs beside those files

    def rows(self) -> list[dict[str, Any]]:
        return [{key: value for key, value in row.items() if key != "shown"} for row in self.constants]

    def _details(self) -> dict[str, Any]:
        return {"constants": self.rows(), "groups": list(self.groups), "files": list(self.files)}


@dataclass(frozen=True)
class FitOutcome:
    model: Model
    values: list[float]
    predicted: dict[str, Floats]  # `before`, `after` and `held_out`

    def fitted(self, profile: Hashable) -> list[tuple[Parameter, float]]:
        pairs = zip(self.model.parameters, self.values, strict=True)
        return [(parameter, value) for parameter, value in pairs if parameter.profile == profile]

    def errors(self, rows: Sequence[int] | slice) -> dict[str, float]:
        measured = self.model.cases.targets[rows]
        found = {f"mape_{stage}": mape(predicted[rows], measured) for stage, predicted in self.predicted.items()}
        count = int(self.model.is_measured[rows].sum())
        return {"rows": count} | {name: error for name, error in found.items() if error is not None}

    def record(self, profile: Hashable) -> dict[str, Any]:
        """The part of a profile's `fits` record that the fit finds out."""
        moved = {index for parameter, _ in self.fitted(profile) for index in parameter.batches}
        batches = [self.model.cases.batches[index] for index in sorted(moved)]
        errors = self.errors([row for batch in batches for row in batch.rows])
        shares = {key: errors.get(name) for key, name in (("mape", "mape_after"), ("mape_held_out",) * 2)}
        return {
            "rows": errors["rows"],
            "covers": _covers(self.model.cases, [batch.only(self.model.is_measured) for batch in batches]),
            **{key: None if share is None else round(share, 3) for key, share in shares.items()},
        }

    def result(self) -> Calibration:
        cases, errors = self.model.cases, self.errors(slice(None))
        constants = tuple(map(_describe, self.model.parameters, self.values))
        groups = ({"group": name} | self.errors(rows) for name, rows in reported_groups(cases).items())
        return Calibration(
            metrics={"constants": len(constants)} | errors,
            warnings=(*cases.warnings, *problem_warnings(cases.problems), *_doubts(constants, errors)),
            constants=constants,
            groups=tuple(group for group in groups if group["rows"]),
            _points=points(cases, self.predicted["after"]),
            _inputs=cases.inputs,
        )


def check_measured(cases: Cases) -> None:
    table = cases.table
    if not cases.batches:
        raise table.place.error("", "\n".join(["no row could be predicted", *problem_warnings(cases.problems)]))
    if np.isnan(cases.targets * cases.predicted).all():
        columns = " or ".join(f"`{output.measured}`" for output in table.kind.outputs if output.role == "fitted")
        notes = [*cases.warnings, *problem_warnings(cases.problems)]
        raise table.place.error("", "\n".join([f"there is nothing to fit to; give the rows a {columns}", *notes]))
    if np.isfinite(cases.targets).any(axis=1).sum() > MAX_FITTED_ROWS:
        raise table.place.error("", f"a fit takes at most {MAX_FITTED_ROWS:,} rows; keep a sample, or use --where")


def run_fit(model: Model) -> FitOutcome:
    if (rows := model.is_measured.sum()) > _SLOW_FIT * model.cases.table.kind.quick_rows:
        notice = "Fitting %d constants to %d rows. This can take some minutes."
        logging.getLogger("dse").warning(notice, len(model.parameters), rows)
    values = fit(model, model.is_measured)
    before = model.predict([parameter.start for parameter in model.parameters], model.is_measured)
    after = model.predict(values, model.is_measured)
    _check_fitted(model, after)
    return FitOutcome(model, values, {"before": before, "after": after, "held_out": held_out(model)})


def _check_fitted(model: Model, predicted: Floats) -> None:
    """By medians, within batches and then over them, so that outliers condemn no fit."""
    ratios = np.log(model.cases.targets / predicted)
    logs = [ratios[batch.rows] for batch in model.batches(model.is_measured).values()]
    if (factor := np.exp(np.median([np.nanmedian(np.abs(each)) for each in logs]))) > _FAILED_FACTOR:
        bias = np.median([np.nanmedian(each) for each in logs])
        side = "off" if abs(bias) < np.log(_FAILED_FACTOR) else "above" if bias > 0 else "below"
        raise model.cases.table.place.error(
            "",
            f"the fit failed: with every constant in its physical bounds, a typical measurement is still {factor:,.1f} "
            f"times {side} its prediction; check the measured column's unit, the sizes and the data sheet",
        )


def _covers(cases: Cases, batches: Sequence[Batch]) -> list[dict[str, Any]]:
    ran: dict[tuple[str, str], tuple[Chip, set[KernelKind]]] = {}
    for batch in batches:
        if kinds := {kind for work in batch.works for kind in cases.table.kind.kernels(batch.spec, work)}:
            chip = batch.spec.silicon.chip
            ran.setdefault((chip.name, cover_of(chip, ()).checksum), (chip, set()))[1].update(kinds)
    return [cover_of(*ran[key]).model_dump(mode="json") for key in sorted(ran)]


def _describe(parameter: Parameter, value: float) -> dict[str, Any]:
    (low, high), constant = parameter.bounds, parameter.constant
    is_low = parameter.start > low and value <= low * _NEAR_BOUND  # one that started there was not driven there
    is_high = parameter.start < high <= value * _NEAR_BOUND
    section = section_of(constant.path)
    return {
        "section": section and section.key,
        "profile": str(parameter.profile),
        "constant": within_profile(constant.path),
        "unit": parse_quantity(f"1 {constant.unit}").base if constant.unit else "",
        "start": parameter.start,
        "fitted": value,
        "at_bound": "lower" if is_low else "upper" if is_high else None,
        "shown": {"start": str(written(constant, parameter.start, 4)), "fitted": str(written(constant, value))},
    }


def _is_far(start: float, fitted: float) -> bool:
    return start > 0 and not start / _FAR_FACTOR <= fitted <= start * _FAR_FACTOR


def _doubts(constants: Sequence[dict[str, Any]], errors: dict[str, float]) -> Iterator[str]:
    if bounded := [f"`{row['constant']}` of {row['profile']}" for row in constants if row["at_bound"]]:
        yield (
            f"ended at a bound: {', '.join(bounded)}; the rows ask for more than is physical, "
            "so check their units, and the chip's data sheet"
        )
    if far := [row for row in constants if not row["at_bound"] and _is_far(row["start"], row["fitted"])]:
        yield (
            f"moved by more than a factor of {_FAR_FACTOR}: "
            + ", ".join(f"`{row['constant']}` of {row['profile']}" for row in far)
            + "; a fit takes up mistakes too, so check the rows' sizes, precision and units"
        )
    if "mape_held_out" not in errors:
        yield "the rows are all of one family, so none could be kept out to test the fit; measure some others"
    elif errors["mape_held_out"] >= errors["mape_before"]:
        yield (
            f"on rows kept out of it, the fit is no better than its start ({errors['mape_held_out']:.1%} against "
            f"{errors['mape_before']:.1%}); keep the starting profile, or measure more rows"
        )
