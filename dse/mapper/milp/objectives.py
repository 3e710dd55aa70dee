"""Energy, latency and their product, each as a few linear objectives."""

from math import inf
from typing import NamedTuple

from dse.mapper.cost import TOLERANCE, Cost, Objective, best_of
from dse.mapper.milp.solver import ENERGY, TIME, Solved, Solver, Weights

PROVEN_GAP = 1e-6  # what the solver's tolerances leave open
_SLACK = PROVEN_GAP / 10  # the part of that which one step may use
_TIE_ROOM = 1e-4


def optimise(solver: Solver, objective: Objective) -> Solved:
    """The best nest found, and a floor under the objective. Ties in energy go to the faster nest, and the reverse."""
    if objective == "edp":
        return _least_product(solver)
    best, floor = solver.minimise(ENERGY if objective == "energy" else TIME)
    return Solved(best and _break_tie(solver, best, objective), floor)


def _break_tie(solver: Solver, best: Cost, objective: Objective) -> Cost:
    """Minimise the other metric under a cap. A cap within the solver's tolerances confuses it, so start with room."""
    least, room = best.value(objective), _TIE_ROOM
    while room > _SLACK:
        cap = least * (1 + room)
        rival, _ = solver.minimise(TIME, most_j=cap) if objective == "energy" else solver.minimise(ENERGY, most_s=cap)
        if rival is None:
            break
        if rival.value(objective) <= least * (1 + TOLERANCE):
            return best_of([best, rival], objective)
        room = min(room, rival.value(objective) / least - 1) / 2
    return best


class _Corner(NamedTuple):
    """The nest with the least weighted sum. In the plane of energy and time, none lies below its line."""

    weights: Weights
    nest: Cost


def _least_product(solver: Solver) -> Solved:
    """Energy x time is quasi-concave, so it is least at a corner of the convex hull of all nests.

    Weighted sums find the corners, from the two ends of the front inwards. Any corner between two known ones lies in
    the triangle that they form with the crossing of their lines, so the product at that crossing bounds its own.
    """
    fast, least_s = solver.minimise(TIME)
    if fast is None:
        return Solved(None, inf if least_s == inf else 0)
    frugal, least_j = solver.minimise(ENERGY)
    best = min(fast, frugal or fast, key=_product)
    if not (frugal and _proves(least_s, TIME, fast) and _proves(least_j, ENERGY, frugal)):
        return Solved(best, least_j * least_s)

    stretches = [(_Corner(ENERGY, frugal), _Corner(TIME, fast))]
    while stretches:
        stretches.sort(key=_crossing_product, reverse=True)
        slower, faster = stretch = stretches.pop()
        if (floor := _crossing_product(stretch)) >= _product(best) * (1 - _SLACK):
            break
        chord = Weights(slower.nest.time_s - faster.nest.time_s, faster.nest.energy_j - slower.nest.energy_j)
        nest, least = solver.minimise(chord)
        best = min(best, nest or best, key=_product)
        if not (nest and _proves(least, chord, nest)):
            return Solved(best, floor)
        if not _proves(chord.of(nest), chord, slower.nest):
            stretches += [(slower, _Corner(chord, nest)), (_Corner(chord, nest), faster)]
    return Solved(best, _product(best))


def _proves(floor: float, weights: Weights, nest: Cost) -> bool:
    return floor >= weights.of(nest) * (1 - _SLACK)


def _product(cost: Cost) -> float:
    return cost.value("edp")


def _crossing_product(corners: tuple[_Corner, _Corner]) -> float:
    """Energy x time where a E + b T = u meets c E + d T = v, by Cramer's rule."""
    (a, b, u), (c, d, v) = ((*weights, weights.of(nest)) for weights, nest in corners)
    return (u * d - b * v) * (a * v - c * u) / (a * d - b * c) ** 2
