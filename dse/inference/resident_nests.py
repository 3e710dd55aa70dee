"""A layer's loop nest, priced again with some tensors on chip, and with smaller tiles that leave them room."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import chain
from math import inf
from typing import NamedTuple

from dse.hardware.machine import Machine
from dse.mapper.cost import Cost
from dse.mapper.counts import count_accesses
from dse.mapper.evaluate import price_nest
from dse.mapper.legality import is_legal
from dse.mapper.mapping import Loop, LoopNest
from dse.mapper.on_chip import OnChip, homes_of
from dse.workload.einsum import ROLES, Einsum, Role

_SHRINKING = 0.6  # a nest is priced if its tiles take at most this share of the last one's room
_SMALL_ENOUGH = 1 / 64  # of their level: tiles shrink no further


class Way(NamedTuple):
    cost: Cost
    tile_bytes: tuple[float, ...]  # in one instance of each of the `Homes`, beside the tensors that stay


class _Tiled(NamedTuple):
    nest: LoopNest
    tile_bytes: list[dict[Role, float]]  # in each of the `Homes`, all copies


@lru_cache(maxsize=1 << 13)
def nest_ways(op: Einsum, nest: LoopNest, on_chip: OnChip, has_parameters: bool, machine: Machine) -> list[Way]:
    """The nest itself comes first, unless it cannot keep these tensors."""
    homes, padded = homes_of(machine), op.resized(**nest.extents())
    staying = {role: homes.of(role, has_parameters) for role, share in zip(ROLES, on_chip, strict=True) if share}
    activations = [role for role in staying if role != "weights" or not has_parameters]
    home = machine.levels[homes.activations]
    foreign = set(activations) - {*home.keeps, *home.may_keep}
    if "weights" in foreign:
        return []
    # An activation is counted at its stored size. While this layer works on it, it has its padding and wide sums.
    swollen_bytes = sum(
        max(0, padded.words(role) * machine.bytes_of(role) - op.words(role) * machine.vector_word_bytes)
        for role in activations
        if role not in foreign
    )

    def priced(shrinking: Sequence[_Tiled]) -> Iterator[Way]:
        last_bytes = inf
        for each in shrinking:
            passing = [
                sum(size for role, size in tiles.items() if staying.get(role, 0) < level)
                for level, tiles in zip(homes, each.tile_bytes, strict=True)
            ]
            if passing[0] >= last_bytes * (1 if each is shrinking[-1] else _SHRINKING):
                continue
            # A level that keeps no outputs takes them only once they are finished, as the next layer's inputs.
            if foreign and count_accesses(padded, machine, each.nest)[0]["outputs"].reads:
                continue
            last_bytes = passing[0]
            cost = replace(price_nest(op, machine, _starting_at(each.nest, staying)), mapping=each.nest)
            swollen = (swollen_bytes * (level == homes.activations) for level in homes)
            yield Way(cost, tuple(map(sum, zip(passing, swollen, strict=True))))

    ways = list(priced(_shrinking(op, nest, None, machine)))
    # Where a tensor that comes from outside does so twice, another order may serve it better.
    outside = [role for role in ROLES if role not in staying]
    once_bytes = sum(padded.words(role) * machine.bytes_of(role) for role in outside)
    if not ways or ways[-1].cost.traffic_bytes[machine.levels[0].name] > once_bytes:
        for role in outside:
            if role in nest.levels[homes.activations].keeps:
                ways += priced(_shrinking(op, nest, role, machine))
    return [way for index, way in enumerate(ways) if not any(_covers(earlier, way) for earlier in ways[:index])]


def _covers(one: Way, other: Way) -> bool:
    is_smaller = all(own <= its for own, its in zip(one.tile_bytes, other.tile_bytes, strict=True))
    return is_smaller and one.cost.time_s <= other.cost.time_s and one.cost.energy_j <= other.cost.energy_j


def _starting_at(nest: LoopNest, staying: Mapping[Role, int]) -> LoopNest:
    """A tensor that stays is kept by its home and by no level outside it, so the counting rules give it no fills."""
    levels = list(nest.levels)
    for role, home in staying.items():
        for index, level in enumerate(levels[: home + 1]):
            others = tuple(kept for kept in level.keeps if kept != role)
            levels[index] = replace(level, keeps=(*others, role) if index == home else others)
    return LoopNest(tuple(levels))


@lru_cache(maxsize=1 << 10)
def _shrinking(op: Einsum, nest: LoopNest, stationary: Role | None, machine: Machine) -> list[_Tiled]:
    """Legal nests with ever smaller tiles: in the nest's own order, or in one that passes a tensor only once."""
    homes = homes_of(machine)

    def tiles(each: LoopNest, home: int) -> dict[Role, float]:
        extents, copies = each.extents(home), machine.levels[home].buffering
        kept = each.levels[home].keeps if home else ()
        return {role: op.tile_words(role, extents) * machine.bytes_of(role) * copies for role in kept}

    first = op.dims_of(stationary) if stationary else set()
    smaller = _hoisted(nest, homes.activations, first) if homes.activations else ()
    legal = (each for each in smaller if not machine.has_dataflow or is_legal(op, machine, each))
    tiled = []
    for each in chain(() if stationary else [nest], legal):
        tiled.append(_Tiled(each, [tiles(each, home) for home in homes]))
        if sum(tiled[-1].tile_bytes[0].values()) <= _SMALL_ENOUGH * machine.levels[homes.activations].capacity_bytes:
            break
    return tiled


def _hoisted(nest: LoopNest, home: int, first: set[str]) -> Iterator[LoopNest]:
    """Hands the temporal loops in and below a level to the one outside it, outermost first, a prime factor at a time.

    In each level, loops over the `first` dimensions go outside the others.
    """

    def ordered(loops: Iterable[Loop]) -> tuple[Loop, ...]:
        return tuple(sorted(loops, key=lambda loop: loop.dim not in first))

    def put(level: int, loops: Iterable[Loop]) -> None:
        levels[level] = replace(levels[level], temporal=ordered(loop for loop in loops if loop.bound > 1))

    levels = list(nest.levels)
    if first:
        put(home - 1, levels[home - 1].temporal)
        put(home, levels[home].temporal)
        yield LoopNest(tuple(levels))
    for level in range(home, len(levels)):
        loops = ordered(levels[level].temporal)
        for position, (dim, bound) in enumerate(loops):
            above, left = levels[home - 1].temporal, bound
            while left > 1:
                left //= next(factor for factor in range(2, left + 1) if left % factor == 0)
                put(home - 1, (*above, Loop(dim, bound // left)))
                put(level, (Loop(dim, left), *loops[position + 1 :]))
                yield LoopNest(tuple(levels))
