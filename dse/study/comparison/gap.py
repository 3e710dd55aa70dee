"""The gap between two systems, split among their aspects by timing the systems that lie between them."""

from collections.abc import Callable, Collection, Sequence
from itertools import combinations
from math import comb, fsum
from typing import Any

from dse.hardware.chip import Chip
from dse.spec.model import SpecModel
from dse.spec.tree import fold
from dse.study.spec import Spec

ASPECTS = ("compute", "memory", "communication", "software")

_OF_A_MEMORY = (
    *("kind", "size", "bandwidth", "read_bandwidth", "write_bandwidth"),
    *("read_energy", "write_energy", "update_energy", "area"),
)
# What a generation's kernels make of HBM.
_OF_HBM = {
    "waves": ("memory_efficiency", "ramp_time"),
    "attention": ("memory_efficiency",),
    "vector": ("memory_efficiency",),
}


def shapley_values(players: Sequence[str], value: Callable[[frozenset[str]], float]) -> dict[str, float]:
    """What each player adds when it joins, averaged over every order of joining (Shapley, 1953).

    They sum to value(all) - value(none).
    """
    count = len(players)
    groups = [frozenset(group) for size in range(count + 1) for group in combinations(players, size)]
    values = {group: value(group) for group in groups}
    return {
        player: fsum(
            (values[group | {player}] - values[group]) / (count * comb(count - 1, len(group)))
            for group in groups
            if player not in group
        )
        for player in players
    }


def aspect_parts_s(first: Spec, other: Spec, time_s: Callable[[Spec], float]) -> dict[str, float]:
    """They sum to time_s(other) - time_s(first)."""
    alone = {aspect: mixed(first, other, [aspect]) for aspect in ASPECTS}
    differing = [name for name, spec in alone.items() if (spec.sections, spec.tiers) != (first.sections, first.tiers)]
    return dict.fromkeys(ASPECTS, 0.0) | shapley_values(differing, lambda taken: time_s(mixed(first, other, taken)))


def mixed(first: Spec, other: Spec, taken: Collection[str]) -> Spec:
    """The first system with these aspects of the other."""
    compute, memory, communication, software = (other if aspect in taken else first for aspect in ASPECTS)
    parts = {
        "chip": _with_memory_of(compute.silicon.chip, memory.silicon.chip),
        "technology": _taking(compute.sections.technology, memory.sections.technology, ["host"]),
        "mapping": compute.sections.mapping,
        "software": software.sections.software,
    }
    kept = {key: getattr(first.sections, key) for key in ("workload", "task", "requests", "plan", "explore")}
    spec = communication.with_sections(communication.sections.model_copy(update=parts | kept))
    spec.tree = spec.tree.derive()
    spec.tree["chip"] = compute.tree["chip"]  # warnings look up where a chip's values were written
    return spec


def _with_memory_of(chip: Chip, giver: Chip) -> Chip:
    """The outermost level; and where the levels are alike, also the others of which there is one for the whole chip."""
    shared = [[fold(level.name) for level, count in each.counted_levels if count == 1][1:] for each in (chip, giver)]
    is_alike = chip.execution == giver.execution and (shared[0] == shared[1] or chip.execution == "waves")
    count = 1 + is_alike * min(map(len, shared))
    outer = [_taking(own, given, _OF_A_MEMORY) for own, given in zip(chip.levels[:count], giver.levels, strict=False)]
    changes: dict[str, Any] = {"levels": (*outer, *chip.levels[count:])}
    if (kernels := chip.generation) and giver.generation:
        rates = {
            key: _taking(getattr(kernels, key), getattr(giver.generation, key), names) for key, names in _OF_HBM.items()
        }
        changes["generation"] = kernels.model_copy(update=rates)
    return chip.model_copy(update=changes)


def _taking(model: SpecModel, giver: SpecModel, keys: Sequence[str]) -> SpecModel:
    return model.model_copy(update={key: getattr(giver, key) for key in keys})
