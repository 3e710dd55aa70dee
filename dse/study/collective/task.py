"""One collective on a spec's network, at one size or many."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from dse.arrays import Floats
from dse.network.algorithms import KINDS, Kind, bus_factor
from dse.network.bounds import lower_bound_s
from dse.network.choices import unmet_pins
from dse.network.collectives import Timing, time_collective
from dse.network.network import Network
from dse.network.options import PhaseOrder
from dse.network.placement import Group
from dse.network.terms import TERMS, Way
from dse.spec.errors import SpecError, suggest
from dse.spec.tree import Default, fold, name_of
from dse.study.result import Result
from dse.study.sections.default_profiles import default_name
from dse.study.spec import Spec
from dse.study.validated import beyond_measured


@dataclass(frozen=True, kw_only=True, repr=False)
class CollectiveResult(Result):
    """A tier's `time_s` is what it adds to the whole. Its links are `busy_s` for longer where others hide that."""

    kind: Kind
    ranks: int
    algorithm: str
    protocol: str
    phase_order: str
    chunks: int
    tiers: tuple[dict[str, Any], ...]

    def rows(self) -> list[dict[str, Any]]:
        return [dict(tier) for tier in self.tiers]

    def _details(self) -> dict[str, Any]:
        keys = "kind", "ranks", "algorithm", "protocol", "phase_order", "chunks"
        return {key: getattr(self, key) for key in keys} | {"tiers": self.rows()}


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class CollectiveSweep(Result):
    """`columns` holds an array of each figure, with an item for each size."""

    kind: Kind
    ranks: int
    columns: dict[str, Floats]
    _timing: Timing
    _used: tuple[bool, ...]

    @property
    def sizes(self) -> tuple[dict[str, Any], ...]:
        return tuple(self.rows())

    def rows(self) -> list[dict[str, Any]]:
        figures = zip(*(column.tolist() for column in self.columns.values()), strict=True)
        return [
            dict(zip(self.columns, values, strict=True)) | _schedule(*schedule, self._used)
            for values, schedule in zip(figures, self._timing.schedules(), strict=True)
        ]

    def _details(self) -> dict[str, Any]:
        return {"kind": self.kind, "ranks": self.ranks, "sizes": self.rows()}


@lru_cache(maxsize=16)
def network_of(spec: Spec) -> Network:
    sections, names = spec.sections, [tier.name for tier in spec.tiers]
    for index, tier in enumerate(sections.collectives.tiers):
        if fold(tier.name) not in map(fold, names):
            problem = f"the `network` has no such tier; {suggest(tier.name, names) if names else 'add one'}"
            raise spec.tree.error(["collectives", "tiers", index, "name"], problem)
    if not (sections.scale_up and sections.scale_out):
        return Network()
    return Network(spec.tiers, sections.scale_up, sections.scale_out, spec.software, sections.collectives)


def run_collective(
    spec: Spec, name: str, size: float | Floats, ranks: int | None, stride: int
) -> CollectiveResult | CollectiveSweep:
    if not spec.tiers:
        raise spec.tree.error(["network"], "missing; a collective needs a network, as in `h100_cluster`")
    if (kind := next((kind for kind in KINDS if fold(kind) == fold(name)), None)) is None:
        raise SpecError(f"unknown collective `{name}`; {suggest(name, KINDS)}")
    devices = spec.tiers[-1].devices
    is_whole = all(isinstance(each, int | np.integer) for each in (stride, 1 if ranks is None else ranks))
    if not is_whole or stride < 1 or (ranks is not None and ranks < 1) or (ranks or 1) * stride > devices:
        raise SpecError(f"`ranks` and `stride` must be at least 1, and their product at most the {devices} devices")
    ranks, network, sizes = int(ranks or devices // stride), network_of(spec), np.atleast_1d(size)
    group = Group(ranks, int(stride), ranks * int(stride))
    timing = time_collective(kind, sizes, group, network)
    rate = np.divide(sizes, timing.time_s, out=np.zeros_like(sizes), where=timing.time_s > 0)
    columns = {
        "size_bytes": sizes,
        "time_s": timing.time_s,
        "algorithm_bandwidth_bytes_per_s": rate,
        "bus_bandwidth_bytes_per_s": rate * bus_factor(kind, ranks),
        "lower_bound_s": lower_bound_s(kind, sizes, ranks, timing.spans, network),
    }
    peers = {tier.name: place.peers.item() for tier, place in zip(network.tiers, timing.spans, strict=True)}
    warnings = (
        *network_warnings(spec, [kind]),
        *beyond_measured("ranks in a collective", ranks),
        *beyond_measured("GiB in a collective", sizes.max() / 2**30),
    )
    if np.ndim(size) == 0:
        return _explained(kind, ranks, {key: float(each[0]) for key, each in columns.items()}, timing, peers, warnings)
    bus = columns["bus_bandwidth_bytes_per_s"]
    return CollectiveSweep(
        metrics={
            "mean_bus_bandwidth_bytes_per_s": float(bus.mean()),
            "peak_bus_bandwidth_bytes_per_s": float(bus.max()),
        },
        warnings=warnings,
        kind=kind,
        ranks=ranks,
        columns=columns,
        _timing=timing,
        _used=tuple(count > 1 for count in peers.values()),
    )


def _explained(
    kind: Kind, ranks: int, metrics: dict[str, float], timing: Timing, peers: dict[str, int], warnings: tuple[str, ...]
) -> CollectiveResult:
    found = timing.breakdown(0)
    columns = zip(peers.items(), found.ways, found.sent_bytes, found.busy_s, found.terms_s.tolist(), strict=True)
    tiers = tuple(
        {"name": name, "peers": count}
        | (way._asdict() if count > 1 else dict.fromkeys(way._fields))
        | {"sent_bytes": float(sent_bytes), "busy_s": float(busy_s), "time_s": sum(terms_s)}
        | {f"{term}_s": seconds for term, seconds in zip(TERMS, terms_s, strict=True)}
        for (name, count), way, sent_bytes, busy_s, terms_s in columns
    )
    parts_s = {"launch": float(timing.launch_s[0])} | dict(zip(TERMS, found.terms_s.sum(axis=0).tolist(), strict=True))
    bound_s = metrics["lower_bound_s"]
    return CollectiveResult(
        metrics=metrics | {"time_over_bound": metrics["time_s"] / bound_s if bound_s else 1.0},
        parts={"time_s": parts_s},
        warnings=warnings,
        kind=kind,
        ranks=ranks,
        **_schedule(found.order, found.chunks, found.ways, [count > 1 for count in peers.values()]),
        tiers=tiers,
    )


def _schedule(order: PhaseOrder, chunks: int, ways: Sequence[Way], is_used: Sequence[bool]) -> dict[str, Any]:
    """Where the tiers differ, their algorithms and protocols are joined by `+`, the innermost first."""
    used = [way for way, keep in zip(ways, is_used, strict=True) if keep]
    lists = ([name for way in used if (name := getattr(way, key))] for key in Way._fields)
    named = ["+".join(names if len(set(names)) > 1 else names[:1]) or None for names in lists]
    return {"algorithm": named[0], "protocol": named[1], "phase_order": order, "chunks": chunks}


def _chooses_fabric(spec: Spec) -> bool:
    """A saved spec has the default one written out."""
    if isinstance(place := spec.tree.places.get("scale_out"), Default | None):
        return False
    return place.line is None or name_of(spec.tree.get("scale_out")) != default_name("scale_out", spec.tree)


def network_warnings(spec: Spec, kinds: Iterable[Kind]) -> list[str]:
    """Pins that cannot be had, and links far outside what their constants were fitted to."""
    network, rack = network_of(spec), spec.sections.technology.links.rack_devices
    warnings = [warning for kind in kinds for warning in unmet_pins(kind, network)]
    warnings += [
        f"{tier.name} takes the constants of `{network.scale_up.name}`, measured inside one node, but spans racks; "
        "make it a `fat_tree` if it is reached through NICs"
        for tier in network.tiers
        if network.scale_up.fits and not tier.is_scale_out and tier.size > 1 and tier.devices > rack
    ]
    if network.scale_out.fits and not any(tier.is_scale_out for tier in network.tiers) and _chooses_fabric(spec):
        warnings.append("`scale_out` has no effect: it serves only `fat_tree`, `rail_optimised` and `dragonfly` tiers")
    return list(dict.fromkeys(warnings))
