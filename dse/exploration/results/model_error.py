"""How far a study's objectives may be from the truth, by what the profiles record of their own fits."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from dse.exploration.results.front import Front, spec_of
from dse.spec.profile import Fit
from dse.spec.units import in_base_units
from dse.study.spec import Spec
from dse.study.tasks import kind_of, reported_metrics

_OF_A_STEP = ("step_time_s", "time_to_train_s", "samples_per_s", "tokens_per_s", "device_tokens_per_s", "mfu")
_OF_KERNELS = ("time_s", "utilisation")
_OF_SERVING = ("ttft_s", "tpot_s", "e2e_s", "tokens_per_s", "device_tokens_per_s", "requests_per_s")
_OF_A_PASS = ("time_s", "samples_per_s", "utilisation")
_OF_A_CHIP = ("area_mm2", "power_w")
_MAX_VARIANTS = 64


class _Run(NamedTuple):
    metrics: tuple[str, ...]
    sections: tuple[str, ...]  # of the software, whose constants such runs were fitted by
    rows: str


# No measured run had requests that arrive by themselves.
_RUNS = {
    "train": _Run(_OF_A_STEP, ("training.", "overlap."), "measured training runs"),
    "clients": _Run(_OF_SERVING, ("serving.",), "measured serving runs"),
    "forward": _Run(_OF_A_PASS, ("forward.",), "measured networks"),
}


class ModelError(NamedTuple):
    """`share` is None where nothing was measured, and no other objective lends its error."""

    share: float | None
    is_measured: bool
    source: str


def model_errors(front: Front) -> dict[str, ModelError]:
    """For each objective. One that was never measured borrows the smallest error of those that were."""
    specs = list(_variants(front))
    measured = {metric: _largest([_measured(spec, metric) for spec in specs]) for metric, _ in front.objectives}
    shares = {metric: error.share for metric, error in measured.items() if error and error.share is not None}
    unmeasured = ModelError(None, False, "No measured error.")
    if shares:
        lender = min(shares, key=shares.__getitem__)
        unmeasured = ModelError(shares[lender], False, f"No measured error. That of {lender} stands in.")
    return {metric: error or unmeasured for metric, error in measured.items()}


def _variants(front: Front) -> Iterator[Spec]:
    """A design for each value that is no number, as such a value may bring other profiles."""
    evaluated = [each for each in (*front.points, *front.evaluated) if each.feasible]
    chosen = {"": evaluated[0]}
    for path in evaluated[0].design:
        firsts = {str(each.design[path]): each for each in reversed(evaluated)}
        for text, each in firsts.items():
            if path in each._named or type(in_base_units(each.design[path])) not in (int, float):
                chosen[f"{path}={text}"] = each
    for each in list({each.id: each for each in chosen.values()}.values())[:_MAX_VARIANTS]:
        yield spec_of(front, each)


def _largest(errors: Sequence[ModelError | None]) -> ModelError | None:
    """None if any is unknown."""
    known = [error for error in errors if error]
    return max(known, key=lambda error: error.share or 0) if known and len(known) == len(errors) else None


def _measured(spec: Spec, metric: str) -> ModelError | None:
    if spec.members:
        workload, _, name = metric.rpartition(".")
        weighed = [spec.members[item.name] for item in spec.sections.workloads if item.weight]
        members = [spec.members[workload]] if workload in spec.members else weighed
        return _largest([_measured(member, name) for member in members if name in reported_metrics(member)])
    software, technology, generation = spec.software, spec.sections.technology, spec.silicon.chip.generation
    if metric in _OF_A_CHIP:
        return _recorded(technology.name, technology.fits, "the area and power of real chips")
    if (run := _RUNS.get(kind_of(spec))) and metric in run.metrics:
        fits = [fit for fit in software.fits if any(start.constant.startswith(run.sections) for start in fit.starts)]
        return _recorded(software.name, fits, run.rows)
    if spec.task == "map" and metric in _OF_KERNELS and generation:
        errors = [
            _recorded(profile.name, [fit for fit in profile.fits if fit.covers], "measured kernels")
            for profile in (generation, software)
        ]
        return _largest([error for error in errors if error])
    return None


def _recorded(profile: str, fits: Sequence[Fit], what: str) -> ModelError | None:
    """By the last fit: a profile lists its own after those of its base."""
    if not fits or (fit := fits[-1]).mape is None:
        return None
    share, how = (fit.mape, "as fitted") if fit.mape_held_out is None else (fit.mape_held_out, "held out of the fit")
    return ModelError(share, True, f"Mean error of the profile “{profile}” on {what}: {fit.rows:,} rows, {how}.")
