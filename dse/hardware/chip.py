"""The one description of a chip: memory levels and fan-outs over compute units."""

from itertools import accumulate
from math import inf, prod
from operator import mul
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from dse.hardware.dataflow import DataflowSpec
from dse.hardware.generation import Generation
from dse.spec.fields import (
    AnyCase,
    Area,
    Bandwidth,
    Bytes,
    BytesPerSecond,
    Count,
    Dollars,
    Hertz,
    Joules,
    JoulesPerByte,
    Name,
    PortBandwidth,
    Process,
    Ratio,
    Watts,
    measured,
    shorthand,
    unless,
)
from dse.spec.forms import WrittenAs
from dse.spec.model import FieldError, FieldMismatchError, SpecModel, check_unique
from dse.spec.tree import fold
from dse.workload.einsum import ROLES, Role
from dse.workload.precision import PrecisionKey

MAX_LEVELS = 10
RESERVED_NAMES = ("compute", "array", "static", "overhead")  # they stand beside the levels' names in results

OPERANDS: tuple[Role, ...] = ("weights", "inputs")
Tensor = Annotated[Role, AnyCase]
Roles = Annotated[tuple[Tensor, ...], shorthand(lambda role: [role])]
_Rate = Annotated[Ratio, WrittenAs(Ratio | Annotated[float, measured("989 TFLOP/s")])]  # as `datasheet` converts it


def _all_or_none(value: object) -> object:
    return list(OPERANDS) if value is True else [] if value is False else value


class Fanout(SpecModel):
    x: Annotated[Count, Field(le=2**20)] = Field(1, description="children along the first axis")
    y: Annotated[Count, Field(le=2**20)] = Field(1, description="children along the second axis")
    multicast: Annotated[Roles, BeforeValidator(_all_or_none), WrittenAs(bool | Roles)] = Field(
        OPERANDS, description="the operands for which one read serves all the children that need the word"
    )
    reduction: bool = Field(True, description="whether children's partial sums are added on their way up")
    systolic: Tensor | None = Field(None, description="the tensor that stays in the cells of a systolic array")

    @model_validator(mode="after")
    def _multicasts_operands(self) -> Self:
        if "outputs" in self.multicast:
            raise FieldError("multicast", problem="outputs are not multicast but reduced; use `reduction`")
        return self

    @property
    def unshared(self) -> tuple[Role, ...]:
        return tuple(role for role in ROLES if not (self.reduction if role == "outputs" else role in self.multicast))


class Level(SpecModel):
    """Size, bandwidths and area are those of one instance. A bandwidth that is left out sets no limit."""

    name: Name = Field(description="in paths and results")
    kind: Annotated[Literal["dram", "gddr", "hbm", "sram"], AnyCase] = Field(
        "sram", description="unless given, the first level is `hbm` or `gddr` if its name holds that, else `dram`"
    )
    size: Bytes | None = Field(
        None, description="of one instance; only `dram`, and a level that keeps nothing, may go without"
    )
    bandwidth: PortBandwidth | None = Field(
        None, description="of one instance, reads and writes together; unlimited unless given"
    )
    read_bandwidth: PortBandwidth | None = Field(None, description="of one instance; unlimited unless given")
    write_bandwidth: PortBandwidth | None = Field(None, description="of one instance; unlimited unless given")
    buffering: Annotated[Ratio, Field(ge=1)] = Field(
        1, description="copies of each tile that `size` must hold: 2 for double buffering"
    )
    keeps: Annotated[Roles | None, unless("auto")] = Field(
        ROLES, description="the tensors that it holds; `auto` is searched"
    )
    may_keep: Roles = Field((), description="tensors that the search may keep here or pass by")
    dataflow: DataflowSpec = Field(DataflowSpec(), description="the loops that it can run; any unless given")
    fanout: Annotated[Fanout, shorthand(lambda count: {"x": count}), WrittenAs(Count | Fanout)] = Field(
        Fanout(), description="instances of the next level, or compute units below the last"
    )
    read_energy: JoulesPerByte | None = Field(None, description="estimated unless given")
    write_energy: JoulesPerByte | None = Field(None, description="the read energy unless given")
    update_energy: JoulesPerByte | None = Field(None, description="the write energy unless given")
    area: Area | None = Field(None, description="of one instance; estimated unless given")

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        if "keeps" in self.model_fields_set and (both := [r for r in self.may_keep if r in (self.keeps or ())]):
            raise FieldError("may_keep", problem=f"`{both[0]}` is under `keeps` too; remove one")
        for key, room in (("x", self.fanout.x), ("y", self.fanout.y), ("spatial", self.children)):
            if (ways := max((span.least for span in getattr(self.dataflow, key).values()), default=1)) > room:
                problem = f"asks for {ways} ways, but the fan-out has {room}; lower one, or raise the other"
                raise FieldMismatchError("dataflow", key, problem=problem)
        return self

    @property
    def optional(self) -> tuple[Role, ...]:
        """The tensors whose place here is searched."""
        return tuple(role for role in ROLES if self.keeps is None or role in self.may_keep)

    @property
    def required(self) -> tuple[Role, ...]:
        return tuple(role for role in ROLES if role in (self.keeps or ()) and role not in self.may_keep)

    @property
    def children(self) -> int:
        return self.fanout.x * self.fanout.y

    def bytes_per_s(self, clock_hz: float) -> float | None:
        """The most that its ports move together, if they are limited."""
        if self.bandwidth:
            return self.bandwidth.per_second(clock_hz)
        ports = [port.per_second(clock_hz) for port in (self.read_bandwidth, self.write_bandwidth) if port]
        return sum(ports) if ports else None


def rate(port: Bandwidth | None, clock_hz: float) -> float:
    return port.per_second(clock_hz) if port else inf


class NodeLinks(SpecModel):
    """How such chips are usually joined within a node."""

    bandwidth: BytesPerSecond = Field(description="of each chip, one way")
    topology: Annotated[Literal["switch", "fully_connected"], AnyCase] = Field("switch", description="within the node")


_WordSize = Annotated[float, measured("32 bit")]


class Chip(SpecModel):
    name: str = Field("chip", description="shown with results")
    notes: tuple[str, ...] = Field((), description="what the description leaves out or assumes; shown with results")
    execution: Annotated[Literal["loops", "waves"], AnyCase] = Field(
        "loops", description="`loops` for the loop-nest search, `waves` for GPU kernels"
    )
    generation: Generation | None = Field(
        None, description="the kernels of a chip that runs in waves; `general_gpu` unless given"
    )
    process: Annotated[Process, Field(ge=1, le=250)] = Field(
        description="the node that it is made in, from which area and energy follow"
    )
    clock: Hertz = Field(description="at which its rates are quoted")
    levels: tuple[Level, ...] = Field(min_length=1, max_length=MAX_LEVELS, description="its memories, outermost first")
    compute: dict[PrecisionKey, _Rate] = Field(
        min_length=1, description="by precision: MACs a cycle in each innermost unit, or the whole chip's dense rate"
    )
    word_size: dict[Tensor, _WordSize] = Field(
        default_factory=dict, description="by tensor, where it is not the precision's"
    )
    vector: _Rate | None = Field(
        None, description="element-wise operations a cycle in each innermost unit, or the whole chip's rate"
    )
    mac_energy: dict[PrecisionKey, Joules] = Field(
        default_factory=dict, description="by precision; estimated unless given"
    )
    dies: Annotated[Count, Field(le=64)] = Field(1, description="in the package; `area` is their sum")
    server: NodeLinks | None = Field(None, description="for tables of training runs, which name no network")
    link_bandwidth: BytesPerSecond | None = Field(None, description="of its ports to other chips, one way; takes area")
    area: Area | None = Field(None, description="of all its dies; estimated unless given")
    static_power: Watts | None = Field(
        None,
        description="leakage and the running clock tree, not a data sheet's idle power; estimated unless given",
    )
    power: Watts | None = Field(None, description="a limit, DRAM included: a chip that would draw more slows down")
    volume: Count | None = Field(None, description="chips made to one's own design, which share its cost")
    price: Dollars | None = Field(None, description="of one chip; estimated unless given")
    rent: Annotated[float, measured("2.50 USD/h")] | None = Field(
        None, description="for one device; replaces amortisation and electricity"
    )

    @model_validator(mode="before")
    @classmethod
    def _outermost_is_off_chip(cls, data: Any) -> Any:
        match data:
            case {"levels": [dict() as outer, *inner]} if "kind" not in outer:
                kind = next((kind for kind in ("hbm", "gddr") if kind in fold(outer.get("name"))), "dram")
                return {**data, "levels": [{**outer, "kind": kind}, *inner]}
        return data

    @model_validator(mode="after")
    def _levels_make_sense(self) -> Self:
        check_unique("levels", [level.name for level in self.levels])
        for index, level in enumerate(self.levels):
            if fold(level.name) in RESERVED_NAMES:
                raise FieldError("levels", index, "name", problem=f"results use `{level.name}` already; rename it")
            if level.size is None and level.kind != "dram" and level.required + level.optional:
                raise FieldError(
                    "levels", index, "size", problem="missing; only DRAM may be unbounded, as `kind: dram`"
                )
        if set(self.levels[0].keeps or ROLES) != set(ROLES):
            raise FieldError("levels", 0, "keeps", problem="the outermost level holds every tensor; remove `keeps`")
        if self.levels[0].may_keep:
            raise FieldError("levels", 0, "may_keep", problem="the outermost level holds every tensor; remove this")
        if unused := sorted(self.mac_energy.keys() - self.compute.keys()):
            raise FieldError("mac_energy", unused[0], problem="`compute` has no such precision; add it or remove this")
        if self.execution == "waves":
            self._check_waves()
        elif self.generation:
            raise FieldError("generation", problem="has no effect on loop nests; remove it, or set `execution: waves`")
        self.systolic_levels()
        return self

    def systolic_levels(self) -> tuple[int, int] | None:
        """The level whose fan-out is a systolic array, and the one below it that holds the stationary tensor."""
        array = next((index for index, level in enumerate(self.levels) if level.fanout.systolic), None)
        if array is None:
            return None
        role, below = self.levels[array].fanout.systolic, list(enumerate(self.levels))[array + 1 :]
        path = "levels", array, "fanout", "systolic"
        cells = next((index for index, level in below if role in level.required + level.optional), None)
        if cells is None or role in self.levels[cells].optional:
            raise FieldError(*path, problem=f"the cells need a place for it; add a level below with `keeps: [{role}]`")
        if any(level.children > 1 or level.fanout.systolic for _, level in below):
            raise FieldError(*path, problem="must be the innermost fan-out; give a cell several MACs under `compute`")
        return array, cells

    def _check_waves(self) -> None:
        if self.generation is None:
            raise FieldError("generation", problem="a chip that runs in waves needs one, such as `hopper`")
        if len(self.levels) != 4:
            names = ", ".join(level.name for level in self.levels)
            raise FieldError(
                "levels", problem=f"a chip that runs in waves has four, like hbm, l2, smem and registers; not {names}"
            )
        if self.levels[0].bandwidth is None:
            raise FieldError("levels", 0, "bandwidth", problem="missing; add it, as in `3350 GB/s`")
        if self.word_size:
            raise FieldError("word_size", problem="has no effect on a chip that runs in waves; remove it")
        if given := sorted(self.levels[1].fanout.model_fields_set - {"x", "y"}):
            raise FieldError("levels", 1, "fanout", given[0], problem="has no effect on kernels in waves; remove it")
        for index, level in enumerate(self.levels):
            unused = {"read_bandwidth", "write_bandwidth", "update_energy"}
            unused |= {"buffering", "keeps", "may_keep", "dataflow"}
            unused |= {"fanout"} if index != 1 else set()
            unused |= {"bandwidth"} if index == 3 else set()
            if given := sorted(unused & level.model_fields_set):
                raise FieldError(
                    "levels", index, given[0], problem="has no effect here on a chip that runs in waves; remove it"
                )

    @property
    def units(self) -> int:
        return prod(level.children for level in self.levels)

    def instances(self, index: int) -> int:
        return prod(level.children for level in self.levels[:index])

    @property
    def counted_levels(self) -> list[tuple[Level, int]]:
        """Each level, with how many instances of it there are."""
        counts = accumulate((level.children for level in self.levels[:-1]), mul, initial=1)
        return list(zip(self.levels, counts, strict=True))

    @property
    def memory_bytes(self) -> float:
        return self.levels[0].size or inf
