"""Designs as numbers to be minimised, and which design beats which."""

from collections.abc import Sequence

import numpy as np

from dse.arrays import Floats
from dse.exploration.evaluation import Evaluation
from dse.study.sections.explore import Sense

Objectives = Sequence[tuple[str, Sense]]
WORST = 1e30  # finite, because pymoo normalises objectives


def losses(evaluations: Sequence[Evaluation], objectives: Objectives) -> Floats:
    """Designs x objectives, signed so that less is better."""
    signs = [(metric, 1 if sense == "min" else -1) for metric, sense in objectives]
    rows = [[sign * each.metrics[metric] if each.metrics else WORST for metric, sign in signs] for each in evaluations]
    table = np.array(rows, dtype=np.float64).reshape(-1, len(signs))
    return np.nan_to_num(table, nan=WORST, posinf=WORST, neginf=-WORST)


def violations(evaluations: Sequence[Evaluation]) -> Floats:
    """A column that is 0 for a feasible design, and more for any other, even one with no measure of its excess."""
    column = [[0 if each.feasible else max(1e-9, min(WORST, each.excess))] for each in evaluations]
    return np.array(column, dtype=np.float64)


def as_ratios(values: Floats) -> Floats:
    """Logarithms of the columns that keep to one side of zero, so that equal steps are equal ratios. Order is kept."""
    scaled = values.copy()
    one_sided = (values > 0).all(axis=0) | (values < 0).all(axis=0)
    scaled[:, one_sided] = np.sign(values[:, one_sided]) * np.log(np.abs(values[:, one_sided]))
    return scaled


def matches(one: Evaluation, other: Evaluation, objectives: Objectives) -> bool:
    """It is no worse on any objective."""
    own, others = losses([one, other], objectives)
    return bool((own <= others).all())


def beats(one: Evaluation, other: Evaluation, objectives: Objectives) -> bool:
    return matches(one, other, objectives) and not matches(other, one, objectives)
