"""The mapping search as a mixed-integer linear program, exact for products without windows.

It shares no code with `exact`, so each checks the other. `docs/milp.md` has the formulation.
In reading order:

    program     products of unknown integers in a linear program
    mapspace    loop bounds, orders and bypass as unknowns
    capacity    their tiles, which must fit
    costs       their time and energy
    solver      one weighted sum of time and energy, in HiGHS
    objectives  ties, and the product of the two
"""

from math import inf

from dse.hardware.machine import Machine
from dse.mapper.budget import Budget
from dse.mapper.compulsory import compulsory_floor
from dse.mapper.cost import Cost, Objective, best_of
from dse.mapper.evaluate import price_nest
from dse.mapper.legality import is_legal, no_mapping
from dse.mapper.mapspace import outermost_nest
from dse.mapper.milp.objectives import PROVEN_GAP, optimise
from dse.mapper.milp.solver import Solved, Solver
from dse.mapper.padding import mappable_einsums, padded_einsums
from dse.workload.einsum import ROLES, Einsum

__all__ = ["search", "why_not"]


def search(
    einsum: Einsum, machine: Machine, objective: Objective, *, padding: bool = True, budget: Budget | None = None
) -> Cost:
    """As the lattice search, with one program for each padded size. `why_not` must have no objection."""
    budget, candidates = budget or Budget(), mappable_einsums(einsum, machine, padding)
    costs, floor = [], inf
    for index, padded in enumerate(candidates):
        share = budget.share(len(candidates) - index)
        best, proven = Solved(None, 0) if share.is_spent else optimise(Solver(padded, machine, share), objective)
        floor = min(floor, max(proven, compulsory_floor(padded, machine, objective)))
        if best:
            costs.append(best)
        elif proven < inf and (nest := outermost_nest(padded, machine)) and is_legal(padded, machine, nest):
            costs.append(price_nest(padded, machine, nest))
    if not costs:
        raise no_mapping(einsum, is_certain=floor == inf, budget=budget)
    best = best_of(costs, objective)
    is_proven = floor >= best.value(objective) * (1 - PROVEN_GAP)
    return best.proven_to(objective, inf if is_proven else floor, candidates, "the solver was stopped")


def why_not(einsum: Einsum, machine: Machine, padding: bool = True) -> str | None:
    """Why the MILP would not be exact for this case, or None if it is."""
    if machine.generation:
        return "the chip runs kernels in waves, not loop nests"
    if machine.systolic:
        return "it does not model the filling and draining of a systolic array"
    return next(filter(None, map(_why_not_plain, padded_einsums(einsum, machine) if padding else [einsum])), None)


def _why_not_plain(einsum: Einsum) -> str | None:
    sizes = einsum.sizes
    for role in ROLES:
        axes = [[(dim, step) for dim, step in axis if sizes[dim] > 1] for axis in einsum.projection(role)]
        for axis in axes:
            if len(axis) > 1:
                return f"its {role} have a sliding window over {' and '.join(dim for dim, _ in axis)}"
        terms = [term for axis in axes for term in axis]
        for dim, step in terms:
            if step != 1:
                return f"its {role} have a stride of {step} along {dim}"
        if len(set(terms)) < len(terms):
            return f"a dimension indexes its {role} twice"
    for dim, size in sizes.items():
        if size > 1 and sum(dim in einsum.dims_of(role) for role in ROLES) < 2:
            return f"{dim} indexes fewer than two of its tensors"
    return None
