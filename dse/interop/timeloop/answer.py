"""A priced mapping as plain data, in Timeloop's units."""

from collections.abc import Sequence
from typing import Any

from dse.interop.timeloop.case import Case
from dse.interop.timeloop.directives import Directives
from dse.interop.timeloop.machine import to_machine
from dse.interop.timeloop.mapping import to_entries
from dse.interop.timeloop.pricing import IllegalMappingError, price
from dse.mapper.mapping import LoopNest
from dse.spec.loader import FORMAT


def refusal_of(error: IllegalMappingError, warnings: list[str]) -> dict[str, Any]:
    verdict = {"legal": False, "reason": error.reason, "message": str(error)}
    return {"format": FORMAT, **verdict, "metrics": {}, "warnings": warnings}


def answer_of(case: Case, nest: LoopNest, directives: Sequence[Directives], warnings: list[str]) -> dict[str, Any]:
    """Raises `IllegalMappingError` if the nest does not fit."""
    priced = price(case, to_machine(case, directives), nest, [level.rules for level in directives])
    architecture, problem = case.architecture, case.problem
    macs, time_s, energy_j = problem.einsum.macs, priced.cycles * case.cycle_s, priced.energy_pj * 1e-12
    levels = {
        storage.name: {
            name: kept[role]._asdict() | {"instances": int(kept[role].instances)}
            for name, role in problem.tensors.items()
            if role in kept
        }
        for storage, kept in zip(architecture.levels, priced.traffic, strict=True)
        if storage.capacity  # Timeloop's statistics leave out the levels that only fan out
    }
    return {
        "format": FORMAT,
        "legal": True,
        "cycles": priced.cycles,
        "energy_pj": priced.energy_pj,
        "macs": macs,
        "metrics": {
            "time_s": time_s,
            "energy_j": energy_j,
            "edp_j_s": energy_j * time_s,
            "macs": macs,
            "utilisation": macs / (priced.cycles * architecture.units),
        },
        "dimensions": problem.einsum.sizes,
        "levels": levels,
        "busy_cycles": priced.busy_cycles,
        "energy_parts_pj": priced.energies_pj,
        "bottleneck": max(priced.busy_cycles, key=priced.busy_cycles.__getitem__),
        "estimated_components": list(case.estimated),
        "mapping": to_entries(case, nest, directives),
        "warnings": warnings,
    }
