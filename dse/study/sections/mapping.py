"""A spec's `mapping` section: how to search, and the layers whose mapping is given."""

from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from dse.hardware.chip import MAX_LEVELS, Roles
from dse.hardware.machine import Machine
from dse.mapper import Method, Objective
from dse.mapper.mapping import KernelTile, LevelLoops, Loop, LoopNest
from dse.spec.errors import suggest
from dse.spec.fields import AnyCase, Count, Name, measured
from dse.spec.forms import WrittenAs
from dse.spec.model import FieldError, SpecModel, check_unique
from dse.spec.tree import fold
from dse.workload.attention import Attention
from dse.workload.einsum import ROLES, Einsum

MAX_LOOPS = 64  # in one list


def _pairs(data: object) -> object:
    pairs = [list(pair) for pair in data.items()] if isinstance(data, dict) else data
    if not isinstance(pairs, list) or not all(isinstance(pair, list) and len(pair) == 2 for pair in pairs):
        raise ValueError("expected loops, the outermost first, as in `[[K, 4], [C, 2]]` or `{K: 4, C: 2}`")
    return pairs


_Loops = Annotated[
    tuple[tuple[Name, Count], ...],
    Field(max_length=MAX_LOOPS),
    BeforeValidator(_pairs),
    WrittenAs(tuple[tuple[Name, Count], ...] | dict[str, Count]),
]


class _GivenLevel(SpecModel):
    name: Name = Field(description="of one of the chip's levels")
    keeps: Roles | None = Field(None, description="all that the level may keep, unless given")
    temporal: _Loops = Field((), description="its loops in time, outermost first")
    x: _Loops = Field((), description="its loops along the fan-out's x")
    y: _Loops = Field((), description="its loops along the fan-out's y")


class _GivenTile(SpecModel):
    m: Count = Field(description="its rows")
    n: Count = Field(description="its columns")
    splits: Count = Field(1, description="of the reduction across SMs")


class GivenLayer(SpecModel):
    name: Name = Field(description="as `dse map` lists it")
    levels: tuple[_GivenLevel, ...] | None = Field(
        None, max_length=MAX_LEVELS, description="its loop nest; a level left out has no loops"
    )
    tile: _GivenTile | None = Field(None, description="in place of `levels` on a chip that runs in waves")

    @model_validator(mode="after")
    def _has_one_form(self) -> Self:
        if (self.levels is None) == (self.tile is None):
            raise FieldError("levels", problem="give either `levels` or, on a chip that runs in waves, `tile`")
        check_unique("levels", [level.name for level in self.levels or ()])
        return self

    def build(self, op: Einsum | Attention, machine: Machine) -> LoopNest | KernelTile:
        """Raises `FieldError` for a name that the layer or the chip lacks."""
        if self.tile and machine.generation:
            return KernelTile(self.tile.m, self.tile.n, self.tile.splits)
        if self.levels is None or machine.generation or isinstance(op, Attention):
            wanted, runs = ("tile", "kernels in waves") if machine.generation else ("levels", "loop nests")
            raise FieldError(problem=f"this chip runs {runs}; give the layer's `{wanted}`")
        names = [memory.name for memory in machine.levels]
        given = {fold(level.name): (index, level) for index, level in enumerate(self.levels)}
        for name, (index, level) in given.items():
            if name not in map(fold, names):
                raise FieldError("levels", index, problem=f"the chip has no such level; {suggest(level.name, names)}")
        levels = []
        for memory in machine.levels:
            index, level = given.get(fold(memory.name), (0, _GivenLevel(name=memory.name)))
            keeps = memory.keeps + memory.may_keep if level.keeps is None else level.keeps
            temporal, x, y = (_loops(op, index, level, key) for key in ("temporal", "x", "y"))
            levels.append(LevelLoops(temporal, x, y, tuple(role for role in ROLES if role in keeps)))
        return LoopNest(tuple(levels))


def _loops(op: Einsum, index: int, level: _GivenLevel, key: str) -> tuple[Loop, ...]:
    dims = {dim.upper(): dim for dim in op.sizes}
    pairs: tuple[tuple[str, int], ...] = getattr(level, key)
    if unknown := [dim.upper() for dim, _ in pairs if dim.upper() not in dims]:
        raise FieldError("levels", index, key, problem=f"the layer has no {unknown[0]}; use {', '.join(op.sizes)}")
    return tuple(Loop(dims[dim.upper()], bound) for dim, bound in pairs)


class MappingOptions(SpecModel):
    objective: Annotated[Objective, AnyCase] | None = Field(
        None, description="unless given, `edp` for loop nests under `map`, else `latency`"
    )
    method: Annotated[Method, AnyCase] = Field(
        "lattice", description="the exact search, or a MILP for a second opinion"
    )
    padding: bool = Field(True, description="whether loops may run past the end of a dimension")
    time_limit: Annotated[float, measured("30 s", zero=True)] | None = Field(
        None, description="for all the layers together"
    )
    layers: tuple[GivenLayer, ...] = Field((), description="mappings that are given, and not searched")

    @model_validator(mode="after")
    def _layers_are_given_once(self) -> Self:
        check_unique("layers", [layer.name for layer in self.layers])
        return self
