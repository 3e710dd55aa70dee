"""The searches for a workload's layers, which share one time limit."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from dse.hardware.machine import Machine
from dse.mapper import Cost, Front, Objective, map_front, map_ops
from dse.mapper.budget import Budget
from dse.mapper.cost import best_of
from dse.spec.errors import InfeasibleError, NoneFoundError
from dse.study.sections.mapping import MappingOptions
from dse.workload.einsum import Einsum
from dse.workload.graph import Op

ROUNDS = 2


class SoughtLayer(NamedTuple):
    name: str
    runs: int
    op: Op


def best_mappings(
    layers: Sequence[SoughtLayer], machine: Machine, objective: Objective, options: MappingOptions, budget: Budget
) -> dict[Op, Cost]:
    """Shapes share the time that is left equally. Those that ran out then get what the others did not use."""
    costs: dict[Op, Cost] = {}
    stopped_s: dict[Op, float] = {}
    pending = _distinct(layers)
    for _ in range(ROUNDS):
        for index, layer in enumerate(pending):
            share = budget.share(len(pending) - index)
            if (granted_s := share.left_s) <= stopped_s.get(layer.op, -1):
                continue
            with _blaming(layer):
                (cost,) = map_ops([layer.op], machine, objective, options.method, options.padding, share)
            costs[layer.op] = best_of([cost, costs.get(layer.op, cost)], objective)
            if share.is_spent and not cost.optimal:
                stopped_s[layer.op] = granted_s
        pending = [layer for layer in pending if layer.op in stopped_s]
    return costs


def fronts_of(
    layers: Sequence[SoughtLayer], machine: Machine, options: MappingOptions, budget: Budget
) -> dict[Op, Front]:
    """Layers that the time does not reach are left out."""
    fronts, pending = {}, _distinct(layers)
    for index, layer in enumerate(pending):
        if budget.is_spent and isinstance(layer.op, Einsum):
            break
        with _blaming(layer):
            fronts[layer.op] = map_front(layer.op, machine, options.padding, budget.share(len(pending) - index))
    return fronts


def _distinct(layers: Sequence[SoughtLayer]) -> list[SoughtLayer]:
    """The first layer of each shape, and before them all the vector operations, which take no search."""
    first: dict[Op, SoughtLayer] = {}
    for layer in layers:
        first.setdefault(layer.op, layer)
    return sorted(first.values(), key=lambda layer: isinstance(layer.op, Einsum))


@contextmanager
def _blaming(layer: SoughtLayer) -> Iterator[None]:
    try:
        yield
    except (InfeasibleError, NoneFoundError) as error:
        error.args = (f"layer `{layer.name}`: {error}",)
        raise
