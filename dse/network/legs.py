"""A collective's work on each tier: as one flat algorithm over all the ranks, or as a phase on each."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dse.arrays import Floats
from dse.hardware.tiers import Tier
from dse.network.algorithms import ALGORITHMS, Demand, Kind, demand
from dse.network.network import Network
from dse.network.options import Algorithm, PhaseOrder
from dse.network.placement import Place
from dse.network.routes import route

_SUMMED: dict[Kind, float] = {"all_reduce": 0.5, "reduce_scatter": 1}  # of the bytes that a rank receives


class Leg(NamedTuple):
    """For each byte of a rank's buffer. All is zero where the tier is unused."""

    algorithm: Algorithm
    steps: Floats
    hops: Floats | float  # of the mean step
    sent: Floats
    share: Floats | float  # of the device's bandwidth
    summed: Floats | float  # by the device
    kept: Floats | float  # the rank's own part, which it copies without sending
    senders: Floats  # to one rank at once, were they to send directly


def algorithm_on(tier: Tier, algorithm: Algorithm, kind: Kind, network: Network) -> Algorithm:
    """In-switch reduction hands over to a tree, or else a ring, on the tiers whose switches cannot."""
    if algorithm != "in_switch" or network.reduces(tier):
        return algorithm
    return "tree" if "tree" in ALGORITHMS[kind] else "ring"


def flat_leg(
    algorithm: Algorithm, kind: Kind, ranks: Floats, places: Sequence[Place], index: int, network: Network
) -> Leg:
    """The ranks of a domain divide its outer traffic between their own links, as NCCL's channels do."""
    place, tier = places[index], network.tiers[index]
    used, met = algorithm_on(tier, algorithm, kind, network), np.maximum(place.span.members - place.span.sharing, 1)
    work = demand(used, kind, place.peers)
    if kind == "send_recv":
        met = np.ones_like(place.peers)
    elif (algorithm, kind) == ("halving_doubling", "all_to_all"):  # each rank moves half of its own buffer a step
        work = work._replace(sent=work.sent * _skew(work, place))
    elif algorithm == "direct" or kind == "all_to_all":
        work = _as_messages(work, place, met + _changing_planes(places, index, network), ranks)
        work = work._replace(steps=met) if algorithm == "ring" else work  # one partner at a time
    elif algorithm == "ring":
        work = _as_one_ring(kind, place, ranks)
    elif algorithm == "tree" and not tier.is_scale_out:
        work = _with_chain(work, kind, place, always=network.choice == "nccl")
    else:
        work = work._replace(sent=work.sent * _skew(work, place) / place.span.sharing)
    return _leg(used, kind, work, place, tier, kept=(place.inner == 1) / ranks, senders=met)


def phase_leg(algorithm: Algorithm, kind: Kind, order: PhaseOrder, place: Place, tier: Tier) -> Leg:
    """One tier's phases, on the part of the buffer that the earlier ones leave."""
    is_whole = order == "whole" or kind in ("all_to_all", "broadcast")
    part = 1 if is_whole else 1 / (place.span.sharing if order == "inner_first" else place.outer)
    work = demand(algorithm, kind, place.peers)
    return _leg(
        algorithm,
        kind,
        work._replace(sent=part * work.sent * _skew(work, place)),
        place,
        tier,
        part / place.peers,
        place.peers - 1,
    )


def _skew(work: Demand, place: Place) -> Floats | float:
    """The emptiest of uneven domains owns less than a peer's part of the buffer, and so has more to take in."""
    if work.pattern == "tree":
        return 1
    return np.maximum(1, (1 - place.span.sharing / place.span.members) / (1 - 1 / place.peers))


def _as_messages(work: Demand, place: Place, partners: Floats, ranks: Floats) -> Demand:
    """Each rank sends a part to each of those that it first meets on this tier."""
    passes = work.sent / (1 - 1 / place.peers)
    return work._replace(sent=passes * partners / ranks)


def _changing_planes(places: Sequence[Place], index: int, network: Network) -> Floats | float:
    """Rails and direct links join only equal ranks. These many partners are reached by way of a neighbour here."""
    tiers = network.tiers
    beyond = sum(
        places[outer].span.members - places[outer - 1].span.members
        for outer in range(index + 1, len(tiers))
        if tiers[outer].planes > 1
    )
    return beyond * (1 - 1 / places[index].peers)


def _as_one_ring(kind: Kind, place: Place, ranks: Floats) -> Demand:
    """It crosses a tier between two domains that share an outer one."""
    whole = demand("ring", kind, np.maximum(ranks, 2))
    crossings = np.minimum(place.outer * place.peers, ranks) - place.outer
    stays = 1 - (place.outer > 1) / place.peers  # the rest of the rings that reach this tier go on to an outer one
    return Demand(
        whole.steps * crossings / np.maximum(ranks - 1, 1), whole.sent * stays / place.span.sharing, whole.pattern
    )


def _with_chain(tree: Demand, kind: Kind, place: Place, always: bool) -> Demand:
    """A chain through each node feeds the tree between nodes."""
    chain, is_chain = demand("ring", kind, place.peers), (place.inner == 1) & ((place.outer > 1) | always)
    sent = np.where(is_chain, chain.sent, tree.sent / place.span.sharing)
    return Demand(np.where(is_chain, chain.steps, tree.steps), sent, tree.pattern)


def _leg(
    algorithm: Algorithm, kind: Kind, work: Demand, place: Place, tier: Tier, kept: Floats, senders: Floats
) -> Leg:
    # With one partner at a time, only one of a fully connected device's links is busy.
    is_paired = kind == "all_to_all" and algorithm != "direct" and tier.topology == "fully_connected"
    way, sent = route("next" if is_paired else work.pattern, place.span, tier), work.sent * place.is_used
    on_device = algorithm != "in_switch"
    keeps = on_device and kind not in ("send_recv", "broadcast")
    return Leg(
        algorithm=algorithm,
        steps=work.steps * way.steps * place.is_used,
        hops=way.hops,
        sent=sent,
        share=np.minimum(way.share, place.relay),
        summed=sent * _SUMMED[kind] if on_device and kind in _SUMMED else 0,
        kept=kept * place.is_used if keeps else 0,
        senders=senders,
    )
