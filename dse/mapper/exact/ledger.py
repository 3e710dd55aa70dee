"""The ledger of a partial mapping, and what each kind of loop does to it.

A mapping is built from the MACs outwards, so the traffic of the levels built so far still depends on loops that are
yet to come. It depends on them linearly, and a row of the ledger holds the coefficients:

    column `tensor`         traffic that shrinks in proportion while further loops leave that tensor in place
    column `SLIDE + slide`  the part of the inputs' column that is saved if the next loop to move them is this slide
    column `FIXED`          traffic that no loop can change any more
    column `ELIDED`         first touches of outputs, already taken off; each further spatial reduction repeats them

There is a row for each account, and after them one for each tensor's *demand*: words that its supplier must send, and
that a fan-out in between may still multicast. Rows cover the whole chip, except that a port's row is divided among
the instances that the fan-outs built so far make.
"""

from math import gcd

from dse.arrays import Floats
from dse.mapper.exact.jit import inlined
from dse.mapper.exact.lattice import INPUTS, OUTPUTS, SLIDE, SLIDES, TENSORS, WEIGHTS, WINDOWS, Lattice
from dse.mapper.exact.problem import ENERGY, Problem

FIXED = SLIDE + SLIDES
ELIDED = FIXED + 1
COLUMNS = ELIDED + 1
NONE = -1  # in place of a tensor or a slide

ByTensor = tuple[float, float, float]
# The largest share that the loops to come can save of each tensor's column and each slide's, and the most further
# copies of the elided traffic.
Reach = tuple[float, float, float, float, float, float, float, float]


@inlined
def demand_row(ledger: Floats, tensor: int) -> int:
    return len(ledger) - TENSORS + tensor


@inlined
def copy(source: Floats, target: Floats) -> None:
    for row in range(len(source)):
        for column in range(COLUMNS):
            target[row, column] = source[row, column]


@inlined
def total(row: Floats) -> float:
    """The row's value if nothing more is reused."""
    return float(row[FIXED] + row[WEIGHTS] + row[INPUTS] + row[OUTPUTS])


@inlined
def reach_from(lattice: Lattice, tile: int, reduction: float) -> Reach:
    left = lattice.spans[lattice.last - tile]
    return (
        1 - 1 / left[WEIGHTS],
        1 - 1 / left[INPUTS],
        1 - 1 / left[OUTPUTS],
        1 - 1 / left[SLIDE],
        1 - 1 / left[SLIDE + 1],
        1 - 1 / left[SLIDE + 2],
        1 - 1 / left[SLIDE + 3],
        reduction - 1,
    )


@inlined
def least(row: Floats, reach: Reach) -> ByTensor:
    """The least that a row can come to, for each choice of the tensor that the next loops leave in place.

    The row may be the difference of two, so a negative column is one that is best left alone.
    """
    whole = total(row) - max(0.0, row[ELIDED]) * reach[-1]
    beside_weights = max(0.0, row[SLIDE] * reach[SLIDE], row[SLIDE + 1] * reach[SLIDE + 1])
    beside_outputs = max(0.0, row[SLIDE + 2] * reach[SLIDE + 2], row[SLIDE + 3] * reach[SLIDE + 3])
    return (
        whole - max(0.0, row[WEIGHTS]) * reach[WEIGHTS] - beside_weights,
        whole - row[INPUTS] * reach[INPUTS] - max(beside_weights, beside_outputs) * (1 - reach[INPUTS]),
        whole - max(0.0, row[OUTPUTS]) * reach[OUTPUTS] - beside_outputs,
    )


@inlined
def has_any(ledger: Floats, column: int) -> bool:
    found = False
    for row in range(len(ledger)):
        found |= ledger[row, column] > 0
    return found


@inlined
def move_all_but(ledger: Floats, stationary: int) -> None:
    """A loop moves every tensor but `stationary`, which ends their reuse."""
    for row in ledger:
        for tensor in range(TENSORS):
            if tensor != stationary:
                row[FIXED] += row[tensor]
                row[tensor] = 0
        if stationary != INPUTS:
            for slide in range(SLIDES):
                row[SLIDE + slide] = 0


@inlined
def hold(ledger: Floats, tensor: int, iterations: float) -> None:
    """Add a run of loops that leave `tensor` in place."""
    move_all_but(ledger, tensor)
    share = 1 / iterations
    for row in ledger:
        row[tensor] *= share
        for slide in range(SLIDES):
            row[SLIDE + slide] *= share


@inlined
def credit_overlap(ledger: Floats, slide: int, iterations: float) -> None:
    """The first loop to move the inputs runs along `slide`: each step but the first finds the halo in place."""
    share = 1 - 1 / iterations
    for row in ledger:
        row[INPUTS] -= row[SLIDE + slide] * share


@inlined
def multicast(problem: Problem, level: int, tile: int, spread: int) -> ByTensor:
    """How many children share each transfer when copies of `tile` are laid out as `spread`."""
    lattice, shares = problem.lattice, problem.fanouts.shares[level]
    ways = lattice.spans[spread]
    inputs = ways[INPUTS]
    for window in range(WINDOWS):
        other = window + WINDOWS
        ways_a, ways_b = ways[SLIDE + window], ways[SLIDE + other]
        if ways_a > 1 and ways_b > 1:
            # Child (i, j) sits at i a + j b, and so at the same offset as child (i - b / g, j + a / g).
            a = lattice.coefficients[window] * int(lattice.spans[tile, SLIDE + window])
            b = lattice.coefficients[other] * int(lattice.spans[tile, SLIDE + other])
            g = gcd(a, b)
            repeats = max(0.0, ways_a - b / g) * max(0.0, ways_b - a / g)
            inputs *= ways_a * ways_b / (ways_a * ways_b - repeats)
    return (
        ways[WEIGHTS] if shares[WEIGHTS] else 1.0,
        inputs if shares[INPUTS] else 1.0,
        ways[OUTPUTS] if shares[OUTPUTS] else 1.0,
    )


@inlined
def spread_out(ledger: Floats, lattice: Lattice, spread: int, sharers: ByTensor) -> None:
    """Add the loops across a fan-out."""
    accounts, reduction = demand_row(ledger, 0), lattice.spans[spread, OUTPUTS]
    for index, row in enumerate(ledger):
        row[FIXED] -= row[ELIDED] * (reduction - 1)
        row[ELIDED] *= reduction
        for slide in range(SLIDES):
            if lattice.spans[spread, SLIDE + slide] > 1:  # the next step along it jumps over the siblings' tiles
                row[SLIDE + slide] = 0
        if index != ENERGY:
            share = 1 / (lattice.volume[spread] if index < accounts else sharers[index - accounts])
            for column in range(COLUMNS):
                row[column] *= share


@inlined
def unreused_words(lattice: Lattice, tile: int, tensor: int) -> float:
    """Words delivered over the whole chip if every tile is fetched anew."""
    return float(lattice.volume[lattice.last - tile] * lattice.words[tile, tensor])


@inlined
def fill_price(problem: Problem, account: int, level: int, tile: int, tensor: int) -> float:
    at = account, level, tensor
    return float(problem.accounts.fill[at] + problem.accounts.arrival[at] / problem.lattice.words[tile, tensor])


@inlined
def keep(ledger: Floats, problem: Problem, level: int, tile: int, tensor: int) -> None:
    """`level` keeps its `tile` of `tensor`: it pays for the fills, and asks its own supplier for them."""
    lattice, accounts = problem.lattice, problem.accounts
    demand = ledger[demand_row(ledger, tensor)]
    demand[tensor] = unreused_words(lattice, tile, tensor)
    if tensor == INPUTS:
        for slide in range(SLIDES):
            demand[SLIDE + slide] = demand[INPUTS] * lattice.halos[tile, slide]
    for account in range(len(accounts.level)):
        _charge(ledger[account], demand, fill_price(problem, account, level, tile, tensor))
        if tensor == OUTPUTS:
            elided = lattice.words[lattice.last, OUTPUTS] * accounts.elision[account, level]
            ledger[account, FIXED] -= elided
            ledger[account, ELIDED] += elided


@inlined
def settle(ledger: Floats, problem: Problem, level: int, route: int) -> None:
    """Charge each demand to its supplier, unless a fan-out above `level` still lies between the two."""
    nearest_fanout = NONE
    for fanout_level in problem.fanouts.level:
        if fanout_level < level:
            nearest_fanout = fanout_level
    for tensor in range(TENSORS):
        supplier, demand = problem.routes.suppliers[route, tensor], ledger[demand_row(ledger, tensor)]
        if supplier > nearest_fanout and total(demand) > 0:
            for account in range(len(problem.accounts.level)):
                _charge(ledger[account], demand, problem.accounts.supply[account, supplier, tensor])
            for column in range(COLUMNS):
                demand[column] = 0


@inlined
def _charge(row: Floats, words: Floats, price: float) -> None:
    if price > 0:
        for column in range(ELIDED):
            row[column] += price * words[column]
