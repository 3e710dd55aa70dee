"""How much of the objectives' space a front dominates, on a scale that does not depend on their units."""

import numpy as np
from moocore import hv_approx, hypervolume

from dse.arrays import Floats
from dse.exploration.objectives import as_ratios

REFERENCE = 1.1  # in each objective, where the best design is at 0 and the worst at 1
EXACT_OBJECTIVES = 4  # beyond which exact algorithms take minutes on a front of thousands
_DIRECTIONS = 4096


def share_of_hypervolume(front: Floats, better: Floats) -> float:
    """The hypervolume of one front over that of a better one, which spans 0 to 1 in each objective."""
    if not len(front):
        return 0
    both = as_ratios(np.vstack([front, better]))
    best, span = both[len(front) :].min(axis=0), np.ptp(both[len(front) :], axis=0)
    # Where the better front is one value, all that is worse lies beyond the reference.
    scaled = np.divide(both - best, span, out=np.where(both > best, REFERENCE, 0), where=span > 0)
    return _hypervolume(scaled[: len(front)]) / _hypervolume(scaled[len(front) :])


def _hypervolume(points: Floats) -> float:
    reference = np.full(points.shape[1], REFERENCE)
    if not len(points := points[(points < reference).all(axis=1)]):
        return 0
    if len(reference) <= EXACT_OBJECTIVES:
        return float(hypervolume(points, ref=reference))
    return float(hv_approx(points, ref=reference, nsamples=_DIRECTIONS, method="DZ2019-MC", seed=0))
