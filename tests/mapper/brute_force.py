"""The whole mapspace, listed and priced one nest at a time."""

from contextlib import suppress
from itertools import combinations, islice, permutations, product
from math import prod

from dse.mapper.evaluate import evaluate
from dse.mapper.mapping import LevelLoops, Loop, LoopNest
from dse.spec.errors import InfeasibleError
from dse.workload.einsum import ROLES

SUBSETS = [subset for count in range(len(ROLES) + 1) for subset in combinations(ROLES, count)]


def all_costs(einsum, machine):
    costs = []
    for levels in _nests(einsum.sizes, machine.levels, {}, outermost=True):
        with suppress(InfeasibleError):
            costs.append(evaluate(einsum, machine, LoopNest(levels)))
    return costs


def score(cost, objective):
    """The objective, and the metric that breaks its ties."""
    if objective == "latency":
        return cost.time_s, cost.energy_j
    return cost.energy_j * (cost.time_s if objective == "edp" else 1), cost.time_s


def best_score(costs, objective):
    scores = [score(cost, objective) for cost in costs]
    least = min(value for value, _ in scores)
    return least, min(tiebreak for value, tiebreak in scores if value <= least * (1 + 1e-9))


def _nests(sizes, memories, listed, outermost=False):
    """`listed` keeps the inner levels' nests, which many outer loops share."""
    if not memories:
        if prod(sizes.values()) == 1:
            yield ()
        return
    memory, *inner = memories
    masks = [ROLES] if outermost else SUBSETS if memory.may_keep else [memory.keeps]
    for temporal, after_temporal in _factors(sizes):
        for spatial, rest in _factors(after_temporal):
            if (key := (len(inner), *rest.values())) not in listed:
                listed[key] = list(_nests(rest, inner, listed))
            # Which axis a loop takes changes no count, so one way that the dataflow allows is enough.
            for x, y in islice(_deals(spatial, memory), 1) if listed[key] else ():
                for below, order, keeps in product(listed[key], permutations(temporal), masks):
                    yield LevelLoops(order, x, y, keeps), *below


def _factors(sizes):
    """Every set of loops that divides `sizes`, with what it leaves."""
    divisors = ([bound for bound in range(1, size + 1) if size % bound == 0] for size in sizes.values())
    for bounds in product(*divisors):
        loops = tuple(Loop(dim, bound) for dim, bound in zip(sizes, bounds, strict=True) if bound > 1)
        yield loops, {dim: size // bound for (dim, size), bound in zip(sizes.items(), bounds, strict=True)}


def _deals(loops, memory):
    flow, bounds = memory.dataflow, dict(loops)
    named = {dim for factors in (flow.x, flow.y) for dim, _ in factors.named} - bounds.keys()
    for along_x in product(*(range(1, bound + 1) for bound in bounds.values())):
        x = dict(zip(bounds, along_x, strict=True)) | dict.fromkeys(named, 1)
        y = {dim: bounds.get(dim, 1) // x[dim] for dim in x}
        if (
            all(x[dim] * y[dim] == bounds[dim] and (1 in (x[dim], y[dim]) or flow.may_straddle(dim)) for dim in bounds)
            and all(flow.x.of(dim).allows(x[dim]) and flow.y.of(dim).allows(y[dim]) for dim in x)
            and prod(x.values()) <= memory.fanout[0]
            and prod(y.values()) <= memory.fanout[1]
        ):
            yield tuple(tuple(Loop(dim, bound) for dim, bound in axis.items() if bound > 1) for axis in (x, y))
