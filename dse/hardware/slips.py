"""Figures of a valid chip that are probably not what was meant: a wrong unit, or a default that does not suit it."""

import re
from collections.abc import Iterator

from dse.hardware.chip import Chip
from dse.hardware.datasheet import OPS_PER_MAC
from dse.hardware.silicon import Silicon
from dse.spec.tree import Tree, fold
from dse.spec.units import format_quantity, parse_quantity
from dse.workload.precision import WORD_BYTES

_FAR = 4  # times beyond the examples; a wrong prefix is a factor of a thousand
_DDR_BYTES_PER_S = (25.6e9 / _FAR, 7.7e12 * _FAR)  # a 64-bit channel at 3.2 Gb/s a pin, and a B200's HBM
_HBM_BYTES_PER_S = (128e9 / _FAR, 7.7e12 * _FAR)  # one stack of the first HBM (JESD235), and a B200's eight
_UNIT_MACS = 2**16 * _FAR  # in a cycle: the first TPU's whole array
_SM_OPERAND_BYTES = (256 / _FAR, 9216 * _FAR)  # of one operand in a cycle: a V100's SM in fp32, a B200's in fp4
_MOST_POWER = 100  # times the estimate: a limit may well be generous
_IN_BITS = re.compile(r"[kMGT]i?b(its?|ps)?\b")


def slips(silicon: Silicon, written: Tree) -> Iterator[str]:
    """`written` is the chip's own tree."""
    if silicon.chip.execution == "waves":
        yield from _memory_slips(silicon.chip, written["levels"][0])
        yield from _sm_rate_slips(silicon.chip)
    else:
        yield from _unit_rate_slips(silicon.chip)
    yield from _bandwidth_slips(silicon.chip)
    yield from _power_slips(silicon)


def _memory_slips(chip: Chip, written: Tree) -> Iterator[str]:
    outer = chip.levels[0]
    if outer.kind == "dram" and written.get("kind") is None and "ddr" not in fold(outer.name):
        yield (
            f"`{outer.name}` has no `kind`, so its area, energy and price are those of plain `dram`; "
            "give it `kind: hbm`, `gddr` or `dram`"
        )
    if _IN_BITS.match(parse_quantity(written["bandwidth"]).unit):
        shown = format_quantity(outer.bytes_per_s(chip.clock) or 0, "B/s")
        yield f"`{outer.name}` at {written['bandwidth']} counts bits, and is {shown}; for bytes write a capital `B`"


def _bandwidth_slips(chip: Chip) -> Iterator[str]:
    """A small accelerator's DRAM may be as slow as it likes."""
    outer = chip.levels[0]
    what, (least, most) = ("HBM", _HBM_BYTES_PER_S) if outer.kind == "hbm" else ("a GPU's memory", _DDR_BYTES_PER_S)
    rate = outer.bytes_per_s(chip.clock)
    if rate and not least <= rate <= most and (outer.kind == "hbm" or chip.execution == "waves"):
        shown = format_quantity(rate, "B/s")
        yield f"`{outer.name}` at {shown} is far outside the range of {what}; check the unit of its bandwidth"


def _unit_rate_slips(chip: Chip) -> Iterator[str]:
    for name, macs in chip.compute.items():
        if macs > _UNIT_MACS:
            yield (
                f"`chip.compute.{name}` is {macs:.3g} MACs a cycle in each innermost unit; "
                "for the whole chip's rate give a unit, as in `4 TOPS`"
            )


def _sm_rate_slips(chip: Chip) -> Iterator[str]:
    least, most = _SM_OPERAND_BYTES
    for name, macs in chip.compute.items():
        if not least <= macs * WORD_BYTES[name] <= most:
            rate = format_quantity(OPS_PER_MAC * macs * chip.units * chip.clock, "OP/s")
            yield (
                f"`chip.compute.{name}` at {rate} is {macs:.3g} MACs a cycle in each SM, far outside the range of "
                "GPUs; check its unit, the clock and the number of SMs"
            )


def _power_slips(silicon: Silicon) -> Iterator[str]:
    """Without the estimates themselves, so that a whole study has each warning once."""
    chip = silicon.chip
    if chip.power is None:
        return
    if chip.power > _MOST_POWER * silicon.estimate_power_w():
        limit = format_quantity(chip.power, "W")
        yield f"`chip.power` of {limit} is over {_MOST_POWER} times the chip's estimated draw; check its unit"
    if chip.static_power is None and chip.area is None and silicon.static_w > chip.power:
        yield (
            f"at its stated clock, {chip.name}'s estimated static power alone exceeds its `power`, so its sustained "
            "clock and energy rest on that estimate; give `area` or `static_power` if you know better"
        )
