"""The mapper's one result type."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Literal, NamedTuple, Self, get_args

from dse.mapper.mapping import KernelTile, LoopNest
from dse.workload.einsum import Einsum

Objective = Literal["energy", "latency", "edp"]
OBJECTIVES: tuple[Objective, ...] = get_args(Objective)
TOLERANCE = 1e-9  # values closer than this share are a tie


def objective_value(objective: Objective, energy_j: float, time_s: float) -> float:
    return time_s if objective == "latency" else energy_j if objective == "energy" else energy_j * time_s


@dataclass(frozen=True, slots=True)
class Cost:
    """What one operation costs on one machine."""

    time_s: float
    busy_s: dict[str, float]  # how long `compute`, `overhead` and each level would take alone
    energies_j: dict[str, float]  # of `compute`, each level and `static`
    traffic_bytes: dict[str, float]  # read and written at each level, over all its instances
    mapping: LoopNest | KernelTile | None = None  # None for work that streams through the vector units
    optimal: bool = True
    gap: float | None = 0.0  # no mapping in the mapspace is better by more than this share; None where none was sought
    searched: tuple[Einsum, ...] = ()  # the sizes whose loop nests make up the mapspace
    why_unproven: str | None = None

    @property
    def energy_j(self) -> float:
        return sum(self.energies_j.values())

    @property
    def dynamic_energy_j(self) -> float:
        return sum(joules for part, joules in self.energies_j.items() if part != "static")

    @property
    def bottleneck(self) -> str:
        return max(self.busy_s, key=self.busy_s.__getitem__)

    def value(self, objective: Objective) -> float:
        return objective_value(objective, self.energy_j, self.time_s)

    def proven_to(self, objective: Objective, floor: float, searched: Iterable[Einsum], why_unproven: str) -> Self:
        """With the verdict of a search which showed that no mapping of these sizes scores less than `floor`."""
        if floor >= self.value(objective) * (1 - 10 * TOLERANCE):
            return replace(self, optimal=True, gap=0.0, searched=tuple(searched), why_unproven=None)
        gap = 1 - floor / self.value(objective)
        return replace(self, optimal=False, gap=gap, searched=tuple(searched), why_unproven=why_unproven)


class Front(NamedTuple):
    """The mappings that none beats in both time and energy, the fastest first."""

    costs: list[Cost]
    is_whole: bool = True  # proven to lack none, and to hold none that is beaten


def summed(parts: Iterable[dict[str, float]]) -> dict[str, float]:
    sums: dict[str, float] = {}
    for name, value in chain.from_iterable(map(dict.items, parts)):
        sums[name] = sums.get(name, 0) + value
    return sums


def in_sequence(costs: Sequence[Cost]) -> Cost:
    """Several operations, one after another. The sum is optimal if each part is, but has no one mapping."""
    return Cost(
        time_s=sum(cost.time_s for cost in costs),
        busy_s=summed(cost.busy_s for cost in costs),
        energies_j=summed(cost.energies_j for cost in costs),
        traffic_bytes=summed(cost.traffic_bytes for cost in costs),
        optimal=all(cost.optimal for cost in costs),
        gap=max(cost.gap or 0 for cost in costs),
    )


def best_of(costs: Iterable[Cost], objective: Objective) -> Cost:
    """Ties go to the least energy or, where that is the objective or part of it, to the least time."""
    costs = list(costs)
    least = min(cost.value(objective) for cost in costs)
    tied = (cost for cost in costs if cost.value(objective) <= least * (1 + TOLERANCE))
    return min(tied, key=lambda cost: cost.energy_j if objective == "latency" else cost.time_s)


def non_dominated(costs: Iterable[Cost]) -> list[Cost]:
    """Those that no other beats in both time and energy, the fastest first."""
    front: list[Cost] = []
    for cost in sorted(costs, key=lambda cost: (cost.time_s, cost.energy_j)):
        if not front or cost.energy_j < front[-1].energy_j * (1 - TOLERANCE):
            if front and cost.time_s <= front[-1].time_s * (1 + TOLERANCE):
                front.pop()
            front.append(cost)
    return front
