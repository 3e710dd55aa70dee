"""Which algorithms, protocols and schedules are open to a collective, under the spec's pins and NCCL's own rules."""

from collections.abc import Iterator, Sequence

import numpy as np

from dse.arrays import Mask
from dse.hardware.links import ProtocolName
from dse.network.algorithms import ALGORITHMS, Kind
from dse.network.network import Network
from dse.network.options import Algorithm, Choice, PhaseOrder
from dse.network.placement import Place

CHUNK_COUNTS = tuple(2**power for power in range(9))  # those that are tried

# NCCL 2.30, src/graph/tuning.cc. Its in-switch reduction is NVLS, and its PAT takes halving-doubling's steps.
_NCCL: dict[Kind, tuple[Algorithm, ...]] = {
    "all_reduce": ("ring", "tree", "in_switch"),
    "all_gather": ("ring", "halving_doubling", "in_switch"),
    "reduce_scatter": ("ring", "halving_doubling", "in_switch"),
    "all_to_all": ("direct",),
    "broadcast": ("ring",),
    "send_recv": ("direct",),
}
_DECOMPOSED: dict[Kind, tuple[PhaseOrder, ...]] = {
    "all_reduce": ("inner_first", "outer_first", "whole"),
    "all_gather": ("inner_first", "outer_first"),
    "reduce_scatter": ("inner_first", "outer_first"),
    "all_to_all": ("whole",),
    "broadcast": ("whole",),
    "send_recv": ("flat",),
}

_Mask = Mask | bool


def orders(kind: Kind, network: Network) -> Sequence[PhaseOrder]:
    """Flat, unless the options ask for phases or for the best."""
    options, decomposed = network.options, _DECOMPOSED[kind]
    if not network.tiers:
        return ()
    if options.phase_order:
        return (options.phase_order if options.phase_order in ("flat", *decomposed) else decomposed[0],)
    if options.tiers:
        return decomposed
    is_searched = network.choice == "best" or (options.chunks or 1) > 1
    return tuple(dict.fromkeys(("flat", *decomposed))) if is_searched and len(network.tiers) > 1 else ("flat",)


def chunk_counts(order: PhaseOrder, network: Network) -> Sequence[int]:
    """A flat algorithm already keeps its tiers busy at once, so chunks could only add to its costs."""
    return [network.options.chunks] if network.options.chunks else [1] if order == "flat" else CHUNK_COUNTS


def algorithms(choice: Choice, kind: Kind, network: Network) -> list[Algorithm]:
    """A pinned algorithm comes with the one that stands in where it cannot run."""
    usual = ALGORITHMS[kind]
    wanted = {"nccl": _NCCL[kind], "best": usual}.get(choice, (choice, usual[0]))
    lacking = set() if any(map(network.reduces, network.tiers)) else {"in_switch"}
    if _pinned_protocol(network) in ("ll", "ll128"):
        lacking |= {"in_switch", "direct"} - {choice, usual[0]}
    return [algorithm for algorithm in usual if algorithm in wanted and algorithm not in lacking]


def protocols(algorithm: Algorithm, network: Network) -> Sequence[ProtocolName | None]:
    if algorithm == "direct":
        return [None]
    if algorithm == "in_switch":
        return ["simple"]
    if pinned := _pinned_protocol(network):
        return [pinned]
    if (algorithm, network.choice) == ("halving_doubling", "nccl"):
        return ["simple"]
    names: tuple[ProtocolName, ...] = ("simple", "ll128", "ll")
    return [name for name in names if getattr(network.scale_up, name)]


def _pinned_protocol(network: Network) -> ProtocolName | None:
    pinned = network.options.protocol
    return pinned if pinned is None or getattr(network.scale_up, pinned) else "simple"


def can_run_flat(algorithm: Algorithm, kind: Kind, places: Sequence[Place], network: Network) -> _Mask:
    is_nccl = network.choice == "nccl"
    if algorithm == "in_switch":
        reduces = uses(places, [network.reduces(tier) for tier in network.tiers])
        stays_inside = ~uses(places, [tier.is_scale_out for tier in network.tiers])
        return reduces & (stays_inside | (kind == "all_reduce" or not is_nccl))
    if algorithm == "halving_doubling" and is_nccl:  # only with one rank in each node
        return ~uses(places, [not tier.is_scale_out for tier in network.tiers])
    return True


def can_run_phase(algorithm: Algorithm, index: int, is_split: _Mask, network: Network) -> _Mask:
    tier = network.tiers[index]
    if algorithm == "in_switch":
        return network.reduces(tier)
    is_nccl = network.tier_options[index].algorithm == "nccl"
    if is_nccl and algorithm in ("tree", "halving_doubling") and not tier.is_scale_out:
        return False
    return np.logical_not(is_split) | (algorithm != "tree")  # a tree cannot scatter


def uses(places: Sequence[Place], is_counted: Sequence[bool]) -> Mask:
    """Whether a group spans any of these tiers."""
    return sum((place.is_used for place, counts in zip(places, is_counted, strict=True) if counts), np.zeros(1)) > 0


def unmet_pins(kind: Kind, network: Network) -> Iterator[str]:
    """What the options pin, and a collective of this kind cannot have."""
    options, usual = network.options, ALGORITHMS[kind]
    chosen = {
        tier: own.algorithm for tier, own in zip(network.tiers, network.tier_options, strict=True) if tier.size > 1
    }
    for choice in dict.fromkeys(chosen.values()):
        unable = [tier.name for tier, own in chosen.items() if own == choice and not network.reduces(tier)]
        if choice not in ("nccl", "best", *usual):
            yield f"there is no `{choice}` {kind}; using `{usual[0]}`"
        elif choice == "in_switch" and unable:
            yield f"another algorithm stands in for `in_switch` on {', '.join(unable)}, which lacks `reduces: true`"
    if options.protocol and options.protocol != _pinned_protocol(network):
        yield f"`{network.scale_up.name}` has no protocol `{options.protocol}`; using `simple`"
    is_whole = all(list(chunk_counts(order, network)) == [1] for order in orders(kind, network))
    if (options.active_chunks or 1) > 1 and is_whole:
        yield f"`active_chunks` has no effect on {kind} in one chunk; give `chunks` above 1, or a `phase_order`"
