"""Robust least squares over the logarithms of bounded constants.

With r a row's log(predicted / measured) and z a constant's distance from its start, a fit minimises

    sum of weight x sqrt(r^2 + CORNER^2) / SCATTER  +  sum of z^2 / 2.

The first term grows like |r|, so it about minimises the mean absolute error and outliers have little say. The second
holds a constant near its start until rows say otherwise. z counts `Parameter.spread`s of log(value).
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from math import exp, log
from typing import Any

import numpy as np

from dse.arrays import Floats, Mask
from dse.calibration.cases import Batch, Cases
from dse.calibration.fit.constants import read_written, with_value, written
from dse.calibration.kind import Constant
from dse.study.spec import Sections

CORNER = 0.03
SCATTER = 0.1  # how far a good model lies from a measurement
SPREADS_IN_RANGE = 6
FULL_BATCH = 10  # batches of fewer rows weigh less than the others
_STEP = 0.02  # in spreads, for slopes: wide enough to see across the kinks where the best tile changes
_STALE = 0.2  # in spreads: how far the parameters move before their slopes are found again
_PROBE = 2  # in spreads, to find the rows that a constant moves
_MAX_STEPS = 40
_TOLERANCE = 1e-4


@dataclass(frozen=True)
class Parameter:
    """One profile's copy of a constant."""

    constant: Constant
    profile: Hashable
    start: float
    batches: frozenset[int]  # those whose spec holds it or, once narrowed, those that it moves
    unmoved: frozenset[int] = frozenset()  # the others that hold it, and which it may move far from its start

    @property
    def origin(self) -> float:
        """Zero has no logarithm."""
        return self.start or self.constant.low

    @property
    def bounds(self) -> tuple[float, float]:
        """A start outside the constant's bounds widens them."""
        return min(self.constant.low, self.origin), max(self.constant.high, self.origin)

    @property
    def spread(self) -> float:
        return log(self.constant.high / self.constant.low) / SPREADS_IN_RANGE

    def value(self, z: float) -> float:
        low, high = self.bounds
        return min(high, max(low, self.origin * exp(z * self.spread)))

    def distance(self, value: float) -> float:
        return log(value / self.origin) / self.spread


class Model:
    """The predictions for the measured rows, as a function of the parameters' values."""

    def __init__(self, cases: Cases, parameters: Sequence[Parameter]) -> None:
        self.cases, self.parameters = cases, tuple(parameters)
        self.is_measured = np.asarray(np.isfinite(cases.targets * cases.predicted).any(axis=1))

    def batches(self, rows: Mask) -> dict[int, Batch]:
        kept = {index: batch.only(rows) for index, batch in enumerate(self.cases.batches)}
        return {index: batch for index, batch in kept.items() if batch.rows}

    def sections(self, index: int, values: Sequence[float]) -> Sections:
        sections = self.cases.batches[index].spec.sections
        for parameter, value in zip(self.parameters, values, strict=True):
            if index in parameter.batches or index in parameter.unmoved:
                sections = with_value(sections, parameter.constant.path, value)
        return sections

    def logs(self, sections: Sections, batch: Batch) -> Floats:
        return np.log(self._predict(sections, batch))

    def _predict(self, sections: Sections, batch: Batch) -> Floats:
        """NaN in the outputs that are not fitted."""
        kind = self.cases.table.kind
        predicted = kind.predict(batch.spec.with_sections(sections), batch.works)
        return np.where([output.role == "fitted" for output in kind.outputs], predicted, np.nan)

    def predict(self, values: Sequence[float], rows: Mask) -> Floats:
        """NaN in the other rows."""
        predicted = np.full_like(self.cases.measured, np.nan)
        for index, batch in self.batches(rows).items():
            predicted[batch.rows] = self._predict(self.sections(index, values), batch)
        return predicted


def narrowed(model: Model) -> list[tuple[Parameter, float]]:
    """Each parameter with only the batches that it moves, and the most that it moves a row, as a log ratio."""
    effects: list[dict[int, float]] = [{} for _ in model.parameters]
    for index, batch in model.batches(model.is_measured).items():
        held = [number for number, parameter in enumerate(model.parameters) if index in parameter.batches]
        sections = model.sections(index, [parameter.origin for parameter in model.parameters])
        for number, effect in _movers(model, sections, batch, model.logs(sections, batch), held):
            effects[number][index] = effect
    return [
        (
            replace(parameter, batches=frozenset(moved), unmoved=parameter.batches.difference(moved)),
            max(moved.values(), default=0),
        )
        for parameter, moved in zip(model.parameters, effects, strict=True)
    ]


def _movers(
    model: Model, sections: Sections, batch: Batch, before: Floats, numbers: list[int]
) -> Iterator[tuple[int, float]]:
    """By halving: most constants belong to other kinds of work, and one trial clears many of them."""
    effect, is_measured = 0.0, np.isfinite(model.cases.targets[batch.rows])
    for z in (_PROBE, -_PROBE):
        if numbers and (len(numbers) == 1 or not effect):
            moved = sections
            for parameter in (model.parameters[number] for number in numbers):
                moved = with_value(moved, parameter.constant.path, parameter.value(z))
            effect = max(effect, np.abs(model.logs(moved, batch) - before)[is_measured].max().round(9))
    if effect and len(numbers) == 1:
        yield numbers[0], effect
    elif effect:
        yield from _movers(model, sections, batch, before, numbers[: len(numbers) // 2])
        yield from _movers(model, sections, batch, before, numbers[len(numbers) // 2 :])


class _Objective:
    """What scipy asks for. Its variables are z + 1, because it sizes its first step by their norm."""

    def __init__(self, model: Model, rows: Mask) -> None:
        self.model, self.batches = model, model.batches(rows)
        self.targets = {index: np.log(model.cases.targets[batch.rows]) for index, batch in self.batches.items()}
        counts = [int(np.isfinite(target).sum()) for target in self.targets.values()]
        self.spans = {
            index: slice(end - count, end)
            for index, count, end in zip(self.batches, counts, np.cumsum(counts), strict=True)
        }
        weights = np.repeat(1 / np.maximum(counts, FULL_BATCH), counts)
        self.weights = weights / weights.mean() / SCATTER
        self.last: tuple[Floats, Floats] | None = None
        count = len(model.parameters)
        self.slopes = np.vstack([np.zeros((len(weights), count)), np.eye(count)])
        self.found_at: dict[int, Floats] = {}

    def values(self, x: Floats) -> list[float]:
        return [parameter.value(each - 1) for parameter, each in zip(self.model.parameters, x.tolist(), strict=True)]

    def _errors(self, index: int, sections: Sections) -> Floats:
        errors = self.model.logs(sections, self.batches[index]) - self.targets[index]
        return errors[np.isfinite(self.targets[index])]

    def residuals(self, x: Floats) -> Floats:
        if self.last is None or not np.array_equal(self.last[0], x):
            values = self.values(x)
            errors = [self._errors(index, self.model.sections(index, values)) for index in self.batches]
            self.last = x.copy(), np.concatenate([*errors, x - 1])
        return self.last[1].copy()

    def jacobian(self, x: Floats) -> Floats:
        """A batch's slopes are found only for the parameters that move it, and again only once those have moved."""
        errors, values = self.residuals(x), self.values(x)
        for index, span in self.spans.items():
            columns = [column for column, each in enumerate(self.model.parameters) if index in each.batches]
            if index in self.found_at and np.all(np.abs(x - self.found_at[index])[columns] < _STALE):
                continue
            sections, self.found_at[index] = self.model.sections(index, values), x.copy()
            for column in columns:
                parameter, z = self.model.parameters[column], x[column] - 1
                step = _STEP if z + _STEP <= parameter.distance(parameter.bounds[1]) else -_STEP
                moved = with_value(sections, parameter.constant.path, parameter.value(z + step))
                self.slopes[span, column] = (self._errors(index, moved) - errors[span]) / step
        return self.slopes.copy()

    def loss(self, squares: Floats) -> Floats:
        """The loss and its slope. Leaving out its curvature makes each step one of reweighted least squares."""
        rows, loss = len(self.weights), np.stack([squares, np.ones_like(squares), np.zeros_like(squares)])
        root = np.sqrt(squares[:rows] + CORNER**2)
        loss[0, :rows], loss[1, :rows] = 2 * self.weights * (root - CORNER), self.weights / root
        return loss


def slopes_at_start(model: Model) -> Floats:
    """Of each measured value's logarithm, with a column for each parameter."""
    count = len(model.parameters)
    return _Objective(model, model.is_measured).jacobian(np.ones(count))[:-count]


def fit(model: Model, rows: Mask) -> list[float]:
    """The parameters' values that suit these rows, rounded as a profile holds them."""
    from scipy.optimize import least_squares

    objective = _Objective(model, rows)
    bounds = np.array([[1 + parameter.distance(bound) for bound in parameter.bounds] for parameter in model.parameters])
    found = least_squares(
        objective.residuals,
        np.ones(len(bounds)),
        objective.jacobian,
        bounds=tuple(bounds.T),
        loss=objective.loss,
        ftol=_TOLERANCE,
        xtol=_TOLERANCE,
        max_nfev=_MAX_STEPS,
    )
    return [
        read_written(parameter.constant, written(parameter.constant, value))
        for parameter, value in zip(model.parameters, objective.values(found.x), strict=True)
    ]


def held_out(model: Model) -> Floats:
    """Each row as predicted by a fit that saw none of its group. NaN where all the rows are of one group."""
    predicted = np.full_like(model.cases.measured, np.nan)
    for fold in folds(model.batches(model.is_measured), model.cases.groups, model.cases.table.kind.quick_rows):
        is_out = np.zeros_like(model.is_measured)
        is_out[fold] = True
        predicted[fold] = model.predict(fit(model, model.is_measured & ~is_out), is_out)[fold]
    return predicted


def folds(batches: Mapping[int, Batch], groups: Mapping[int, Any], quick_rows: int) -> list[list[int]]:
    """Whole groups, dealt so that each batch is spread evenly. The order of the rows does not matter."""
    members: dict[Hashable, list[tuple[int, int]]] = defaultdict(list)
    for index, batch in batches.items():
        for row in batch.rows:
            members[groups[row]].append((index, row))
    rows = sum(map(len, members.values()))
    count = min(len(members), 2 if rows > quick_rows else 5 if len(members) > 10 else 10)
    dealt: list[list[int]] = [[] for _ in range(count)]
    loads = [Counter[int]() for _ in range(count)]
    for group in sorted(members, key=lambda group: (-len(members[group]), repr(group))):
        crowding = [sum(load[index] for index, _ in members[group]) for load in loads]
        fold = min(range(count), key=lambda fold: (crowding[fold], len(dealt[fold])))
        dealt[fold] += [row for _, row in members[group]]
        loads[fold].update(index for index, _ in members[group])
    return dealt if count > 1 else []
