"""Tables of real chips: a row is one chip's published area and power, against which its estimates are held."""

from collections.abc import Sequence

import numpy as np

from dse.arrays import Floats
from dse.calibration.kind import Case, Constant, Kind, Output
from dse.calibration.rows.cells import Cells, choice
from dse.calibration.rows.names import chip_of
from dse.hardware.silicon import Silicon
from dse.spec.errors import SpecError
from dse.study.spec import Spec

_WITH_DRAM = {"package": True, "core": False}  # by `scope`; a core lacks DRAM's power and its interfaces' area
_OWN_FIGURES = ("area", "static_power", "power")


def _read(cells: Cells) -> Case[bool]:
    name = chip_of(cells, "chip")
    return Case({"chip": name}, choice(cells, "scope", _WITH_DRAM, "package"), group=name)


def _predict(spec: Spec, with_dram: Sequence[bool]) -> Floats:
    """From the chip's structure alone: its own figures are what is being predicted."""
    sections = spec.sections
    if sections.chip is None:
        raise SpecError("`chip`: there is none to estimate; name one")
    silicon = Silicon(sections.chip.model_copy(update=dict.fromkeys(_OWN_FIGURES)), sections.technology)
    drams = [level.name for level in silicon.chip.levels if level.kind != "sram"]
    figures = silicon.estimate_area_parts_mm2(), silicon.estimate_power_parts_w()
    return np.array(
        [
            [sum(value for name, value in parts.items() if is_whole or name not in drams) for parts in figures]
            for is_whole in with_dram
        ]
    )


CHIPS = Kind(
    name="chips",
    telling_columns=frozenset({"chip"}),
    outputs=(Output("predicted_area_mm2", "measured_area_mm2"), Output("predicted_power_w", "measured_power_w")),
    constants=(
        Constant("technology.logic.mac_area_overhead", 1, 20),
        Constant("technology.logic.lane_area_overhead", 1, 200),
        Constant("technology.logic.sm_area", 1, 200, "mm2"),
        Constant("technology.logic.clock_power", 1e-11, 1e-9, "W/mm2/GHz"),
        Constant("technology.sram.periphery", 16, 16_384, "B"),
        Constant("technology.sram.overhead", 1, 12),
    ),
    read=_read,
    predict=_predict,
    spec_paths=("chip", "technology"),
    columns={"scope": str},
)
