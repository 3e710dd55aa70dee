"""A chip as its data sheet describes it: rates of the whole chip, and silence on what lies inside a GPU.

    MACs a cycle in each unit = operations a second / (2 x units x clock)

A rate holds for the chip that it was written for. A chip derived from that one inherits the MACs a cycle, so its rate
follows its own units and clock.
"""

from contextlib import suppress
from math import prod
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, ConfigDict, ValidationError

from dse.hardware.chip import Chip, Fanout
from dse.hardware.generation import Generation
from dse.spec.errors import Faults
from dse.spec.fields import Hertz, read_quantity, shorthand
from dse.spec.loader import load_part
from dse.spec.model import remembered, validate
from dse.spec.tree import Carried, Default, Tree, fold, name_of
from dse.workload.precision import WORD_BYTES, PrecisionName

OPS_PER_MAC = 2
DEFAULT_GENERATION = "general_gpu"
# The port between L2 and an SM, in bytes a cycle, is 64 on A100 and H100 and 128 on B200. From H100 on, that is a
# 64th of the bytes of one operand that the SM multiplies in a cycle.
_NARROWEST_PORT, _OPERAND_REUSE = 64, 64
_L2, _SMEM, _GPU_LEVELS = 1, 2, 4


class _Level(BaseModel):
    model_config = ConfigDict(defer_build=True)
    fanout: Annotated[Fanout, shorthand(lambda count: {"x": count})] | None = None


class _Outline(BaseModel):
    """The keys that a rate depends on. They are read before the chip as a whole can be."""

    model_config = ConfigDict(defer_build=True)
    clock: Hertz
    levels: list[_Level]


class _Rate(NamedTuple):
    path: tuple[str, ...]
    text: str


def read_chip(chip: Tree) -> Chip:
    complete = complete_chip(chip, faults := Faults())
    faults.raise_any()
    return validate(Chip, complete)


def complete_chip(chip: Tree, faults: Faults) -> Tree:
    """A chip's tree as `Chip` reads it: rates as MACs a cycle, and a GPU's defaults. Most faults are left to `Chip`."""
    if rates := _rates(chip):
        _check_sm_count(chip)
        own = _unit_cycles_per_s(chip)
        counts = {rate.path: 1.0 for rate in rates}  # in place of a faulty one, so that the rest can be checked
        for rate in rates:
            with faults.noted():
                counts[rate.path] = _per_cycle(chip, rate, _written_for(chip, rate) or own)
        chip = _with_values(chip, counts)
    return _with_gpu_defaults(chip) if runs_in_waves(chip) else chip


def carry_rates(chip: Tree) -> Tree:
    """A valid chip that needs its base no more: a rate written for other units or another clock is now MACs a cycle."""
    rates = _rates(chip)
    own = _unit_cycles_per_s(chip) if rates else None
    moved = {rate: then for rate in rates if (then := _written_for(chip, rate)) not in (None, own)}
    carried = _with_values(chip, {rate.path: _per_cycle(chip, rate, then) for rate, then in moved.items()})
    for rate in moved:
        holder, key = _holder(carried, rate.path), rate.path[-1]
        holder.places[key] = Carried.of(holder.places[key], f"the count a cycle of the base's {rate.text}")
    return carried


def runs_in_waves(chip: object) -> bool:
    return isinstance(chip, Tree) and fold(chip.get("execution")) == "waves"


def with_generation(chip: Tree) -> Tree:
    if not runs_in_waves(chip) or chip.get("generation") is not None:
        return chip
    named = chip.derive()
    named.put("generation", load_part("generation", DEFAULT_GENERATION), Default.at(chip.place))
    return named


def is_rate(value: object) -> bool:
    """Whether a value under `compute` or `vector` is other text than a number."""
    if not isinstance(value, str):
        return False
    try:
        float(value)
    except ValueError:
        return True
    return False


def counts_among_rates(chip: Tree) -> list[str]:
    """The precisions that may have lost their unit: bare, where the same file gives at least as many rates.

    A derived chip, once written out, has the opposite: its base's counts, and a rate or two of its own.
    """
    compute = chip["compute"]
    written = {name: place.source for name in compute if not isinstance(place := compute.places[name], Carried)}
    rated = [source for name, source in written.items() if is_rate(compute[name])]
    bare = {name: source for name, source in written.items() if compute[name] and not is_rate(compute[name])}
    return [name for name, source in bare.items() if rated.count(source) >= [*bare.values()].count(source)]


def _rates(chip: Tree) -> list[_Rate]:
    rates = [_Rate(("vector",), chip["vector"])] if is_rate(chip.get("vector")) else []
    compute = chip.get("compute")
    if is_rate(compute):
        raise chip.places["compute"].error("chip.compute", f"name the precision, as in `{{bf16: {compute}}}`")
    for name, value in compute.items() if isinstance(compute, Tree) else ():
        if is_rate(value):
            rates.append(_Rate(("compute", name), value))
    return rates


def _holder(chip: Tree, path: tuple[str, ...]) -> Any:
    return chip.get(path[0]) if path[1:] else chip


def _with_values(chip: Tree, values: dict[tuple[str, ...], float]) -> Tree:
    changed = chip.derive()
    if any(path[1:] for path in values):
        changed["compute"] = chip["compute"].derive()
    for path, value in values.items():
        _holder(changed, path)[path[-1]] = value
    return changed


def _per_cycle(chip: Tree, rate: _Rate, unit_cycles_per_s: float | None) -> float:
    place, field = _holder(chip, rate.path).places[rate.path[-1]], ".".join(("chip", *rate.path))
    if "*" in rate.text:
        raise place.error(field, "on a data sheet `*` marks a sparse rate; give the dense one, usually half of it")
    try:
        ops_per_s = read_quantity(rate.text, "989 TFLOP/s").value
    except ValueError as error:
        raise place.error(field, f"{error} for the whole chip, or as a bare count for one unit and cycle") from None
    if unit_cycles_per_s is None:
        return 1  # any count will do: `Chip` is about to refuse the clock or the levels
    return float(f"{ops_per_s / OPS_PER_MAC / unit_cycles_per_s:.12g}")  # so that a whole count comes out whole


def _unit_cycles_per_s(chip: Tree) -> float | None:
    """Units times clock, if the tree says enough to tell."""
    try:
        outline = _Outline.model_validate(chip)
    except ValidationError:
        return None
    fanouts = [level.fanout.x * level.fanout.y for level in outline.levels if level.fanout]
    return prod(fanouts) * outline.clock if fanouts or not runs_in_waves(chip) else None


def _written_for(chip: Tree, rate: _Rate) -> float | None:
    """Units times clock of the first base that has this very rate, and says enough to tell."""
    key, found = rate.path[-1], None
    place, base = _holder(chip, rate.path).places[key], chip.base
    while base is not None and isinstance(holder := _holder(base, rate.path), Tree) and holder.places.get(key) is place:
        found, base = _unit_cycles_per_s(base) or found, base.base
    return found


def _gpu_levels(chip: Tree) -> list[Tree]:
    """A GPU's four levels, or none if they are not well formed."""
    levels = chip.get("levels")
    is_formed = isinstance(levels, list) and len(levels) == _GPU_LEVELS and all(isinstance(i, Tree) for i in levels)
    return list(chip["levels"]) if is_formed and runs_in_waves(chip) else []


def _check_sm_count(chip: Tree) -> None:
    """Without it, the whole chip's rate would go to one SM."""
    if (levels := _gpu_levels(chip)) and all(level.get("fanout") is None for level in levels):
        field = f"chip.levels.{name_of(levels[_L2]) or _L2}.fanout"
        raise levels[_L2].place.error(field, "missing; add the number of SMs that share the rates, as in `fanout: 132`")


def _with_gpu_defaults(chip: Tree) -> Tree:
    counts: dict[PrecisionName, float] = {}
    for name in WORD_BYTES:
        with suppress(KeyError, TypeError, ValueError, OverflowError):
            counts |= {name: count} if 0 < (count := float(chip["compute"][name])) < 1e15 else {}
    complete = with_generation(chip).derive()
    complete["generation"] = remembered(Generation, complete["generation"])
    if chip.get("vector") is None and "fp32" in counts:
        complete.put("vector", counts["fp32"], Default.at(chip.place))
    if (levels := _gpu_levels(chip)) and levels[_SMEM].get("bandwidth") is None:
        operand_bytes = max((count * WORD_BYTES[name] for name, count in counts.items()), default=0)
        port_bytes = max(_NARROWEST_PORT, round(operand_bytes / _OPERAND_REUSE))
        levels[_SMEM] = levels[_SMEM].derive()
        levels[_SMEM].put("bandwidth", f"{port_bytes} B/cycle", Default.at(levels[_SMEM].place))
        complete["levels"] = levels
    return complete
