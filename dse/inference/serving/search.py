"""The layout and concurrency that give the most tokens a second within the limits on latency."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from dse.arrays import Floats
from dse.inference.serving.occupancy import most_in_a_step
from dse.inference.serving.plan import Layout, PlanSection, ServingPlan, usual_kv_precision
from dse.inference.serving.replica import Replica
from dse.inference.serving.requests import Requests
from dse.inference.serving.server import Server
from dse.inference.serving.steady import Steady, most_with_room, steady_state
from dse.spec.errors import InfeasibleError
from dse.spec.units import format_quantity
from dse.workload.families.transformer import Transformer

MOST_TP = 16  # unless pinned
_DEPTHS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64)
_SPARE_CLIENTS = 2  # times those that fill the steps; beyond it, more only wait


@dataclass(frozen=True)
class Sweep:
    """`dp` replicas of one layout, at each concurrency worth trying."""

    replica: Replica
    requests: Requests
    dp: int
    concurrency: Floats

    @cached_property
    def steady(self) -> Steady:
        return steady_state(self.replica, self.requests, self.concurrency)

    @cached_property
    def tokens_per_s(self) -> Floats:
        return self.dp * self.concurrency / self.steady.e2e_s * self.requests.mean_output

    @cached_property
    def excess(self) -> Floats:
        return self.requests.excess(self.steady.ttft_s, self.steady.tpot_s * self.requests.decodes)

    @property
    def token_s(self) -> Floats:
        """What a client waits for each token, or for its only one."""
        return self.steady.tpot_s if self.requests.decodes else self.steady.ttft_s

    @cached_property
    def best(self) -> "Point":
        """Or, where none is within the limits, the nearest."""
        return Point(self, int(np.lexsort((-self.tokens_per_s, self.excess))[0]))


class Point(NamedTuple):
    sweep: Sweep
    at: int

    @property
    def plan(self) -> ServingPlan:
        concurrency = int(self.sweep.concurrency[self.at])
        return ServingPlan(dp=self.sweep.dp, concurrency=concurrency, **self.sweep.replica.layout._asdict())

    @property
    def excess(self) -> float:
        return float(self.sweep.excess[self.at])

    @property
    def tokens_per_s(self) -> float:
        return float(self.sweep.tokens_per_s[self.at])


def replicas_with_room(server: Server, model: Transformer, pins: PlanSection, tokens: int) -> list[tuple[Replica, int]]:
    """Each layout whose cache holds a request of so many tokens, and its `dp`. Raises `InfeasibleError` for none."""
    tried = [Replica(server, model, layout) for layout in _layouts(server, model, pins)]
    if not (found := [replica for replica in tried if replica.longest_request >= tokens]):
        raise _no_room(tried, tokens, pins)
    return [(replica, _replicas(server.system.devices, replica.layout, pins)) for replica in found]


def sweeps(server: Server, model: Transformer, requests: Requests, pins: PlanSection) -> list[Sweep]:
    """The best first."""
    found = [
        Sweep(replica, requests, dp, _concurrencies(replica, requests, pins))
        for replica, dp in replicas_with_room(server, model, pins, requests.longest)
    ]
    return sorted(found, key=lambda each: (each.best.excess, -each.best.tokens_per_s, each.replica.layout.devices))


def trade_offs(found: Sequence[Sweep]) -> list[Point]:
    """The points within the limits that none beats in both time per token and throughput, the quickest first."""
    tpot_s = np.concatenate([np.where(sweep.excess > 0, np.inf, sweep.token_s) for sweep in found])
    rates = np.concatenate([sweep.tokens_per_s for sweep in found])
    order = np.lexsort((-rates, tpot_s))[: np.isfinite(tpot_s).sum()]
    is_record = rates[order] > np.maximum.accumulate(np.append(0, rates[order]))[:-1]
    starts = np.cumsum([0, *(len(sweep.concurrency) for sweep in found)])
    owners = np.searchsorted(starts, order[is_record], "right") - 1
    return [Point(found[owner], int(at - starts[owner])) for owner, at in zip(owners, order[is_record], strict=True)]


def _layouts(server: Server, model: Transformer, pins: PlanSection) -> Iterator[Layout]:
    devices = server.system.devices // min(pins.dp or (1,))
    degrees = pins.tp or [tp for tp in range(1, MOST_TP + 1) if server.node_devices % tp == 0]
    degrees = [tp for tp in degrees if model.heads % tp == 0]
    depths = [pp for pp in sorted(set(pins.pp or _DEPTHS)) if pp <= model.layers]
    if not degrees:
        raise InfeasibleError(f"no legal plan: `plan.tp` must divide the {model.heads} heads")
    if not depths:
        raise InfeasibleError(f"no legal plan: `plan.pp` must be at most the {model.layers} layers")
    if (needed := min(pins.dp or (1,)) * min(degrees) * depths[0]) > (has := server.system.devices):
        raise InfeasibleError(
            f"no legal plan: dp x tp x pp is at least {needed}, and `devices` is {has}", needed / has - 1
        )
    for tp, precision in product(dict.fromkeys(degrees), dict.fromkeys(pins.precision)):
        for kv_precision in dict.fromkeys(pins.kv_precision) or (usual_kv_precision(precision),):
            yield from (Layout(tp, pp, precision, kv_precision) for pp in depths if tp * pp <= devices)


def _replicas(devices: int, layout: Layout, pins: PlanSection) -> int:
    most = devices // layout.devices
    return max((dp for dp in pins.dp if dp <= most), default=most)


def _concurrencies(replica: Replica, requests: Requests, pins: PlanSection) -> Floats:
    """Unless pinned, micro-batches are equal, and no client waits for room."""
    if pins.concurrency:
        return np.array(sorted(set(pins.concurrency)), dtype=np.float64)
    in_a_step = most_in_a_step(replica.engine, requests.mean_prompt, requests.mean_output)
    pp, most = replica.layout.pp, min(most_with_room(replica, requests), _SPARE_CLIENTS * in_a_step)
    return np.concatenate([np.arange(1.0, min(pp, most // 1 + 1)), pp * np.arange(1.0, most // pp + 1)])


def _no_room(tried: Sequence[Replica], tokens: int, pins: PlanSection) -> InfeasibleError:
    def needed(replica: Replica) -> dict[str, float]:
        return replica.memory_parts_bytes(replica.cache_for(tokens))

    nearest = min(tried, key=lambda replica: sum(needed(replica).values()))
    parts, (tp, pp, precision, _) = needed(nearest), nearest.layout
    needs, has = (format_quantity(size, "B") for size in (sum(parts.values()), nearest.usable_bytes))
    listed = " + ".join(f"{name} {format_quantity(size, 'B')}" for name, size in parts.items())
    if sum(parts.values()) - parts["kv_cache"] < nearest.usable_bytes:
        problem, mends = f"a request of {tokens:,} tokens can never fit", ["shorten the `requests`"]
    else:
        problem, mends = "the model does not fit", []
    mends.append("free the `plan`" if pins.tp or pins.pp or pins.dp else "add `devices`")
    if len(nearest.server.system.tiers) == 0:
        mends[-1] = "use a spec with a `network`, such as `h100_cluster`"
    return InfeasibleError(
        f"{problem}: at best (tp {tp}, pp {pp}, {precision}) a device needs {needs} ({listed}), "
        f"and the engine has {has}; {', '.join(mends)}, or narrow `plan.precision` or `plan.kv_precision`",
        sum(parts.values()) / nearest.usable_bytes - 1,
    )
