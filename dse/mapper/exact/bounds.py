"""Lower bounds on the energy and time of every mapping that completes a partial one.

A bound has two parts. The *outlook* is the least that the ledger so far can come to. `Problem.ahead` is the least that
the levels still to be built can add. Both grant every saving that the remaining loops could bring, with two rivalries
kept: only one tensor stays in place at a time, and the tensors' multicasts must share the fan-outs.
"""

from math import inf, sqrt

from dse.arrays import Floats
from dse.mapper.exact.jit import compiled, inlined
from dse.mapper.exact.lattice import INPUTS, OUTPUTS, SLIDE, TENSORS, WEIGHTS
from dse.mapper.exact.ledger import ByTensor, demand_row, fill_price, least, reach_from, unreused_words
from dse.mapper.exact.problem import CHILDREN, DIAGONAL, ENERGY, REDUCTION, Fanouts, Problem

# Rows of an outlook, which has a column for each account.
OWED = 0  # the least that the account can come to
SHARE = 1  # the least share of it that falls on one instance

# The most children that can share a word of each tensor, a further factor for diagonals of the inputs, and the most
# children in all.
Sharing = tuple[float, float, float, float, float]


@inlined
def most(fanouts: Fanouts, outer: int, inner: int, tile: int, column: int) -> float:
    """The most that the fan-outs of levels `outer` to `inner - 1` can gain around `tile`."""
    gain = 1.0
    for fanout, level in enumerate(fanouts.level):
        if outer <= level < inner:
            gain *= fanouts.limits[fanout, tile, column]
    return gain


@inlined
def most_above(problem: Problem, level: int, tile: int) -> tuple[float, float]:
    """The most instances of `level` that can be in use, and the most among which an output's sum can be split."""
    lattice, room = problem.lattice, problem.lattice.last - tile
    return (
        min(most(problem.fanouts, 0, level, tile, CHILDREN), lattice.volume[room]),
        min(most(problem.fanouts, 0, level, tile, REDUCTION), lattice.spans[room, OUTPUTS]),
    )


@inlined
def most_sharing(problem: Problem, level: int, route: int, tile: int) -> Sharing:
    """Limits on multicast between `level` and the route's suppliers."""
    suppliers, limits = problem.routes.suppliers[route], problem.fanouts.limits
    weights = inputs = outputs = diagonal = children = 1.0
    for fanout, at in enumerate(problem.fanouts.level):
        if min(suppliers[WEIGHTS], suppliers[INPUTS], suppliers[OUTPUTS]) <= at < level:
            children *= limits[fanout, tile, CHILDREN]
            if suppliers[WEIGHTS] <= at:
                weights *= limits[fanout, tile, WEIGHTS]
            if suppliers[INPUTS] <= at:
                inputs *= limits[fanout, tile, INPUTS]
                diagonal *= limits[fanout, tile, DIAGONAL]
            if suppliers[OUTPUTS] <= at:
                outputs *= limits[fanout, tile, OUTPUTS]
    left = problem.lattice.spans[problem.lattice.last - tile]
    return min(weights, left[WEIGHTS]), min(inputs, left[INPUTS]), min(outputs, left[OUTPUTS]), diagonal, children


@inlined
def least_supply(costs: ByTensor, sharing: Sharing, held: int) -> float:
    """A lower bound on the sum of cost / multicast over the tensors.

    The multicasts multiply to at most the number of children, so by the inequality of the means any k of the terms
    sum to at least k (product of their costs / children)^(1/k). A cost that is already divided by all of the idle
    loops, that of `held`, has none left to multicast along.
    """
    weights, inputs, outputs = costs[WEIGHTS], costs[INPUTS] / sharing[TENSORS], costs[OUTPUTS]
    children = sharing[-1]
    if children == 1:
        return weights + inputs + outputs
    w = weights if held == WEIGHTS else weights / sharing[WEIGHTS]
    i = inputs if held == INPUTS else inputs / sharing[INPUTS]
    o = outputs if held == OUTPUTS else outputs / sharing[OUTPUTS]
    pair = 4 / children
    bound = max(
        w + max(i + o, sqrt(pair * inputs * outputs)),
        i + sqrt(pair * weights * outputs),
        o + sqrt(pair * weights * inputs),
    )
    cube = 27 * weights * inputs * outputs / children
    return cube ** (1 / 3) if cube > bound * bound * bound else bound


@inlined
def supply_prices(problem: Problem, account: int, route: int) -> ByTensor:
    prices, suppliers = problem.accounts.supply[account], problem.routes.suppliers[route]
    return prices[suppliers[WEIGHTS], WEIGHTS], prices[suppliers[INPUTS], INPUTS], prices[suppliers[OUTPUTS], OUTPUTS]


@inlined
def look_out(outlook: Floats, problem: Problem, level: int, route: int, tile: int, ledger: Floats) -> float:
    """Fill in a ledger's outlook, and return the most instances of `level`. Both hold for multiples of `tile` too."""
    instances, reduction = most_above(problem, level, tile)
    reach = reach_from(problem.lattice, tile, reduction)
    sharing = most_sharing(problem, level, route, tile)
    weights = least(ledger[demand_row(ledger, WEIGHTS)], reach)
    inputs = least(ledger[demand_row(ledger, INPUTS)], reach)
    outputs = least(ledger[demand_row(ledger, OUTPUTS)], reach)
    for account, port_level in enumerate(problem.accounts.level):
        own = least(ledger[account], reach)
        w, i, o = supply_prices(problem, account, route)
        owed = min(own)
        if w * weights[0] + i * inputs[0] + o * outputs[0] > 0:
            owed = inf
            for tensor in range(TENSORS):
                held = tensor if ledger[demand_row(ledger, tensor), tensor] > 0 else -1
                costs = w * weights[tensor], i * inputs[tensor], o * outputs[tensor]
                owed = min(owed, own[tensor] + least_supply(costs, sharing, held))
        outlook[OWED, account] = owed
        outlook[SHARE, account] = 1 / min(instances, most(problem.fanouts, 0, min(level, port_level), tile, CHILDREN))
    return instances


@inlined
def estimate(outlook: Floats, problem: Problem, route: int, tile: int, busy_s: float) -> tuple[float, float]:
    """Lower bounds on dynamic energy and busy time, given one on the latter. Infinite if `tile` cannot fit."""
    ahead = problem.ahead[route, tile]
    for port in range(ENERGY + 1, len(ahead)):
        busy_s = max(busy_s, (outlook[OWED, port] + ahead[port]) * outlook[SHARE, port])
    return outlook[OWED, ENERGY] + ahead[ENERGY], busy_s


@inlined
def fits(problem: Problem, route: int, tile: int) -> bool:
    """Whether the route's level can hold this tile, and the dataflow lets it."""
    routes, words = problem.routes, problem.lattice.words[tile]
    size = routes.word_bytes[route]
    needed_bytes = words[WEIGHTS] * size[WEIGHTS] + words[INPUTS] * size[INPUTS] + words[OUTPUTS] * size[OUTPUTS]
    return bool(needed_bytes <= routes.room_bytes[route] and not problem.rules.barred[routes.level[route], tile])


@compiled
def tabulate(problem: Problem, route: int) -> None:
    """Fill `ahead[route]` for a level whose tile is exactly the one given. The level above must be done."""
    lattice, routes, accounts, ahead = problem.lattice, problem.routes, problem.accounts, problem.ahead
    level = routes.level[route]
    for tile in range(lattice.last + 1):
        for account in range(len(accounts.level)):
            ahead[route, tile, account] = inf
        if not fits(problem, route, tile):
            continue
        fewest = _fewest_words(problem, route, tile)
        elided = 0.0
        if routes.suppliers[route, OUTPUTS] == level:
            elided = lattice.words[lattice.last, OUTPUTS] * most_above(problem, level, tile)[1]
        for onward in routes.onward[routes.first_onward[route] : routes.first_onward[route + 1]]:
            sharing = most_sharing(problem, level, onward, tile)
            for account in range(len(accounts.level)):
                fill_w = fill_price(problem, account, level, tile, WEIGHTS)
                fill_i = fill_price(problem, account, level, tile, INPUTS)
                fill_o, elision = fill_price(problem, account, level, tile, OUTPUTS), accounts.elision[account, level]
                w, i, o = supply_prices(problem, account, onward)
                added = inf
                for held, (weights, inputs, outputs) in enumerate(fewest):
                    fills = fill_w * weights + fill_i * inputs + fill_o * outputs
                    fills += min(fill_o, elision) * max(0.0, elided - outputs)  # what is elided must also enter
                    added = min(added, fills + least_supply((w * weights, i * inputs, o * outputs), sharing, held))
                added += ahead[onward, tile, account] - elided * elision
                ahead[route, tile, account] = min(ahead[route, tile, account], added)


@inlined
def _fewest_words(problem: Problem, route: int, tile: int) -> tuple[ByTensor, ByTensor, ByTensor]:
    """The fewest words of each tensor that enter the route's level, for each choice of the tensor held in place."""
    lattice, kept = problem.lattice, problem.routes.suppliers[route]
    level, halos, left = problem.routes.level[route], lattice.halos[tile], lattice.spans[lattice.last - tile]
    weights = unreused_words(lattice, tile, WEIGHTS) if kept[WEIGHTS] == level else 0.0
    inputs = unreused_words(lattice, tile, INPUTS) if kept[INPUTS] == level else 0.0
    outputs = unreused_words(lattice, tile, OUTPUTS) if kept[OUTPUTS] == level else 0.0
    reach = reach_from(lattice, tile, 1.0)
    beside_weights = inputs * (1 - max(halos[0] * reach[SLIDE], halos[1] * reach[SLIDE + 1]))
    beside_outputs = inputs * (1 - max(halos[2] * reach[SLIDE + 2], halos[3] * reach[SLIDE + 3]))
    return (
        (weights / left[WEIGHTS], beside_weights, outputs),
        (weights, min(beside_weights, beside_outputs) / left[INPUTS], outputs),
        (weights, beside_outputs, outputs / left[OUTPUTS]),
    )
