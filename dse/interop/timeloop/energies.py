"""What each action costs: by Accelergy's tables (ERT), by a component's attributes, or by our technology model."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache, cached_property
from math import inf
from typing import Any, Literal, NamedTuple

from dse.hardware.chip import Chip, Level
from dse.hardware.silicon import Silicon
from dse.hardware.technology import Technology
from dse.interop.timeloop.components import Component
from dse.interop.timeloop.section import Section, listed, underscored
from dse.spec.errors import SpecError, suggest
from dse.spec.loader import load_part
from dse.spec.model import validate
from dse.workload.precision import PrecisionName

PROCESS_NM, CYCLE_S = 45, 1e-9  # unless given
# Attributes that only Accelergy's estimators read.
ESTIMATOR_KEYS = (
    *("type", "n_banks", "num_banks", "n_ports", "num_ports", "nports", "n_rdwr_ports", "update_fifo_depth"),
    *("width", "multiplier_width", "adder_width", "num_pipeline_stages", "latency", "cycle_seconds"),
)
# The names under which Timeloop looks each action up, in order.
_ACTIONS = {
    "read": ("random_read", "read"),
    "fill": ("random_fill", "random_write", "fill", "write"),
    "update": ("random_update", "random_write", "update", "write"),
    "compute": ("mac_random", "mult_random", "mac", "mult", "compute"),
}
_KNOWN_ACTIONS = (*dict.fromkeys(name for names in _ACTIONS.values() for name in names), "leak")
# Accelergy prices these for sparse or repeated data, which a dense mapping never counts.
_UNCOUNTED = re.compile("gated|skipped|repeated|reused|metadata|compression|idle")


class StoragePrices(NamedTuple):
    """Picojoules for one block, and leakage for one instance and cycle."""

    read: float
    fill: float
    update: float
    leak: float = 0


class Energies:
    """Prices components one by one, and remembers for which it had to estimate."""

    def __init__(self, root: Section, chain: list[Component]) -> None:
        self._ert, self._chain = root.section("ERT"), chain
        self._tables = dict(_tables(self._ert))
        self.estimated: list[str] = []

    def storage_prices(self, level: Component, is_dram: bool, size_bytes: float, block_bytes: float) -> StoragePrices:
        if (given_pj := level.attributes.number("vector_access_energy")) is not None:
            return StoragePrices(given_pj, given_pj, given_pj)
        read, fill, update = (self._look_up(level, action) for action in ("read", "fill", "update"))
        estimate_pj = 0.0
        if None in (read, fill, update) and size_bytes and "dummy" not in level.class_name:
            self.estimated.append(level.name)
            kind: Literal["dram", "sram"] = "dram" if is_dram or size_bytes == inf else "sram"
            like = Level.model_construct(name=level.name, kind=kind, size=size_bytes)
            estimate_pj = self._silicon.estimate_access_j_per_byte(like) * block_bytes * 1e12
        read, fill, update = (estimate_pj if price is None else price for price in (read, fill, update))
        return StoragePrices(read, fill, update, leak=self._tables.get(_bare(level.name), {}).get("leak", 0))

    def mac_pj(self, unit: Component, word_bits: int) -> float:
        for price in (self._look_up(unit, "compute"), unit.attributes.number("energy")):
            if price is not None:
                return price
        self.estimated.append(unit.name)
        return self._silicon.estimate_mac_j(precision_of(unit, word_bits)) * 1e12

    def _look_up(self, component: Component, action: str) -> float | None:
        table = self._tables.get(_bare(component.name), {})
        return next((table[name] for name in _ACTIONS[action] if name in table), None)

    def warnings(self) -> Iterator[str]:
        names = {_bare(component.name) for component in self._chain}
        if unused := [name for name, table in self._tables.items() if name not in names and any(table.values())]:
            yield str(self._ert.error(None, f"the tables of {listed(unused)} have no effect: no level has that name"))
        for name, table in self._tables.items():
            for action, pj in table.items() if name in names else ():
                if pj and action not in _KNOWN_ACTIONS and not _UNCOUNTED.search(action):
                    mend = suggest(action, ("read", "write", "update", "compute", "leak"))
                    yield str(self._ert.error(None, f"the action `{action}` of `{name}` has no effect; {mend}"))
        if self.estimated:
            lack = (
                f"the ERT lacks `read`, `write` or `compute` for {listed(self.estimated)}"
                if self._tables
                else "there is no ERT"
            )
            given = {key for each in self._chain if each.name in self.estimated for key in each.attributes.values}
            ignored = listed(key for key in ESTIMATOR_KEYS if key in given and "width" not in key)
            yield (
                f"{lack}, so the missing energies come from dse's technology model at {self.process_nm:g} nm"
                f"{ignored and f', which ignores {ignored}'}; add Accelergy's ERT file for Timeloop's figures"
            )

    @cached_property
    def process_nm(self) -> float:
        """The innermost `technology` that names a process, as `45nm` or 45 does."""
        for value in self._settings("technology"):
            if (match := re.fullmatch(r"(\d{1,3}(?:\.\d+)?) ?(?:nm)?", str(value))) and 2 <= float(match[1]) <= 250:
                return float(match[1])
        return PROCESS_NM

    @cached_property
    def cycle_s(self) -> float:
        cycles = (value for value in self._settings("global_cycle_seconds") if isinstance(value, int | float))
        return next((cycle for cycle in cycles if 1e-12 <= cycle <= 1), CYCLE_S)

    def _settings(self, key: str) -> Iterator[Any]:
        for component in reversed(self._chain):
            with suppress(KeyError, SpecError):  # such as `SET ME`
                yield component.scope[key]

    @cached_property
    def _silicon(self) -> Silicon:
        made = {"process": f"{self.process_nm} nm", "clock": f"{1 / self.cycle_s} Hz"}
        return Silicon(
            Chip.model_validate({**made, "levels": [{"name": "dram"}], "compute": {"int8": 1}}), _technology()
        )


def precision_of(unit: Component, word_bits: int) -> PrecisionName:
    """The narrowest of our formats that holds the unit's operands."""
    if any("fp" in str(name) for name in (unit.class_name, unit.node.get("subclass"))):
        return "fp8" if word_bits <= 8 else "fp16" if word_bits <= 16 else "fp32"
    return "int8" if word_bits <= 8 else "int16" if word_bits <= 16 else "int32"


@cache
def _technology() -> Technology:
    return validate(Technology, load_part("technology", "technology"))


def _tables(ert: Section) -> Iterator[tuple[str, dict[str, float]]]:
    """Each component's picojoules by action. Of an action's variants, the dearest counts."""
    if isinstance(ert.get("tables"), Mapping):  # version 0.2 has maps where later ones have lists
        tables = ert.section("tables")
        for name in list(tables.values):
            table = tables.section(name)
            yield (
                _bare(name),
                {action: max(map(_energy, _variants(table, action)), default=0) for action in table.values},
            )
        return
    for table in ert.sections("tables"):
        prices: dict[str, float] = {}
        table.require("actions")
        for action in table.sections("actions"):
            name = underscored(action.text("name").lower())
            prices[name] = max(_energy(action), prices.get(name, 0))
        yield _bare(table.text("name")), prices


def _variants(table: Section, action: str) -> list[Section]:
    return list(table.sections(action)) if isinstance(table.get(action), list) else [table.section(action)]


def _energy(action: Section) -> float:
    action.require("energy")
    return action.number("energy") or 0


def _bare(name: str) -> str:
    """`system.PE[0..15].spad` is `spad`."""
    return underscored(re.sub(r"\[[^][]*\]", "", name).rpartition(".")[2])
