"""The ways to run a collective that are open to choice, each as costs that are fixed or in proportion to the size."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dse.arrays import Floats, Mask
from dse.network import choices
from dse.network.algorithms import Kind
from dse.network.legs import flat_leg, phase_leg
from dse.network.network import Network
from dse.network.options import Choice, PhaseOrder
from dse.network.placement import Place
from dse.network.terms import LATENCY, START, Way, leg_costs, start_s


class Menu(NamedTuple):
    """A flat collective is one stage, with one way on all the tiers. In a decomposed one, each tier is a stage."""

    order: PhaseOrder
    ways: tuple[Way, ...]
    costs: Floats  # row x tier x way x group
    barred: Floats  # stage x way x group: infinite where the way is not open, else zero
    first_visit: Floats  # stage x 1 x group: 1/2 where an all-reduce comes back to the stage, else 1
    overlap_loss: Floats  # way x 1: of the other tiers' transfers, the share that the busiest fails to hide

    def of_groups(self, some: slice) -> "Menu":
        return self._replace(
            costs=self.costs[..., some], barred=self.barred[..., some], first_visit=self.first_visit[..., some]
        )


def menu_of(order: PhaseOrder, kind: Kind, ranks: Floats, places: Sequence[Place], network: Network) -> Menu:
    wanted = [network.choice] if order == "flat" else [own.algorithm or network.choice for own in network.tier_options]
    algorithms = dict.fromkeys(each for choice in wanted for each in choices.algorithms(choice, kind, network))
    families = [[Way(each, protocol) for protocol in choices.protocols(each, network)] for each in algorithms]
    ways = tuple(way for family in families for way in family)
    barred, costs, first = np.zeros((len(wanted), len(ways), len(ranks))), [], 0
    for family in families:
        if order == "flat":
            own_costs, can_run = _flat(family, kind, ranks, places, network)
        else:
            own_costs, can_run = _in_phases(family, kind, order, places, network)
        costs.append(own_costs)
        barred[:, first : first + len(family)] = np.where(can_run, 0, np.inf)
        first += len(family)
    for stage, choice in zip(barred, wanted, strict=True):
        _bar_the_unchosen(stage, ways, choice, kind, network)
    by_turns = "ring" if kind == "all_to_all" else None
    interference = max((network.links(tier).interference for tier in network.tiers if tier.size > 1), default=0)
    loss = np.array([[1 if way.algorithm in ("halving_doubling", by_turns) else interference] for way in ways])
    visits = (
        np.ones((1, len(ranks)))
        if order == "flat"
        else 1.0 + np.array([_is_split(kind, order, each) for each in places])
    )
    return Menu(order, ways, np.concatenate(costs, axis=2), barred, 1 / visits[:, None], loss)


def _is_split(kind: Kind, order: PhaseOrder, place: Place) -> Mask:
    """An all-reduce visits a tier twice, to scatter and to gather, unless it turns round there."""
    later = place.outer if order == "inner_first" else place.inner
    return (later > 1) & (kind == "all_reduce" and order != "whole")


def _bar_the_unchosen(barred: Floats, ways: Sequence[Way], choice: Choice, kind: Kind, network: Network) -> None:
    """Other stages' algorithms; and a pinned one's stand-in, wherever the pinned one can run."""
    offered = choices.algorithms(choice, kind, network)
    barred[[way.algorithm not in offered for way in ways]] = np.inf
    if any(is_pinned := [way.algorithm == choice for way in ways]):
        barred[np.logical_not(is_pinned)] += np.where((barred[is_pinned] == 0).any(axis=0), np.inf, 0)


def _flat(
    ways: Sequence[Way], kind: Kind, ranks: Floats, places: Sequence[Place], network: Network
) -> tuple[Floats, Floats]:
    """The costs of one algorithm's ways, and for which groups it can run. The first tier holds the call's start."""
    algorithm, tiers, by_tier = ways[0].algorithm, network.tiers, []
    least_step_s: Floats | float = 0
    for index in reversed(range(len(tiers))):
        leg = flat_leg(algorithm, kind, ranks, places, index, network)
        own, step_s = leg_costs(leg, ways, kind, places[index], tiers[index], network, least_step_s)
        by_tier.append(own)
        if algorithm == "ring" and (pacing := network.links(tiers[index]).proxy_share):
            # The host thread that feeds the NIC paces the steps inside a node too.
            least_step_s = np.maximum(least_step_s, pacing * step_s * places[index].is_used)
    costs = np.stack(by_tier[::-1], axis=1)
    if algorithm == "direct":  # the messages fly at once, so only the farthest one's latency shows
        costs[LATENCY] *= costs[LATENCY].argmax(axis=0) == np.arange(len(tiers))[:, None, None]
    leaves = choices.uses(places, [tier.is_scale_out for tier in tiers])
    costs[START, 0] += start_s(ways, network.scale_up) * (ranks > 1) + start_s(ways, network.scale_out) * leaves
    return costs, np.asarray(choices.can_run_flat(algorithm, kind, places, network))


def _in_phases(
    ways: Sequence[Way], kind: Kind, order: PhaseOrder, places: Sequence[Place], network: Network
) -> tuple[Floats, Floats]:
    """The costs of one algorithm's ways, and on which tiers and for which groups it can run."""
    algorithm, by_tier = ways[0].algorithm, []
    can_run = np.empty((len(places), 1, len(places[0].peers)))
    for index, (place, tier) in enumerate(zip(places, network.tiers, strict=True)):
        own, _ = leg_costs(phase_leg(algorithm, kind, order, place, tier), ways, kind, place, tier, network)
        is_split = _is_split(kind, order, place)
        call_s = start_s(ways, network.scale_up) + start_s(ways, network.scale_out) * tier.is_scale_out
        own[START] += call_s * place.is_used * (1 + is_split)
        by_tier.append(own)
        can_run[index] = choices.can_run_phase(algorithm, index, is_split, network)
    return np.stack(by_tier, axis=1), can_run
