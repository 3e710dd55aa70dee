from collections import Counter
from math import prod

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dse
from dse.network.algorithms import ALGORITHMS, KINDS, bus_factor
from dse.network.collectives import time_collective
from dse.network.placement import Group, span
from dse.network.sharing import Loads
from tests.network.networks import TWO_TIERS, any_options, network_with, spec_with, tier_lists
from tests.sampling import tries


def run(kind, *tiers, ranks=None, stride=1, **options):
    return dse.collective(spec_with(tiers, options), kind, "8 GB", ranks=ranks, stride=stride)


@pytest.mark.parametrize(
    ("kind", "algorithm", "topology", "gb_on_the_wire", "steps"),
    [
        ("all_reduce", "ring", "switch", 14, 14),
        ("all_reduce", "ring", "ring", 14, 14),
        ("all_reduce", "tree", "switch", 16, 6),
        ("all_reduce", "halving_doubling", "switch", 14, 6),
        ("all_reduce", "halving_doubling", "fully_connected", 98, 6),  # over one of seven links
        ("all_reduce", "direct", "fully_connected", 14, 2),
        ("all_gather", "ring", "ring", 7, 7),
        ("all_gather", "halving_doubling", "ring", 24, 7),  # 1, 2 and 4 GB over 4, 2 and 1 links, of two
        ("reduce_scatter", "direct", "fully_connected", 7, 1),
        ("all_to_all", "direct", "switch", 7, 1),
        ("all_to_all", "ring", "switch", 7, 7),
        ("all_to_all", "halving_doubling", "switch", 12, 3),
        ("all_to_all", "direct", "ring", 16, 4),  # 1 GB each over 1, 1, 2, 2, 3, 3 and 4 links
        ("broadcast", "ring", "switch", 8, 7),
        ("broadcast", "tree", "switch", 8, 3),
        ("broadcast", "halving_doubling", "switch", 14, 6),
        ("send_recv", "direct", "switch", 8, 1),
        ("send_recv", "direct", "fully_connected", 56, 1),
    ],
)
def test_one_tier_by_hand(kind, algorithm, topology, gb_on_the_wire, steps):
    result = run(kind, (topology, 8, 100), algorithm=algorithm)
    assert result.metrics["time_s"] == pytest.approx(gb_on_the_wire / 100 + steps * 1e-6, rel=1e-12)
    assert (result.algorithm, result.warnings) == (algorithm, ())


def test_a_switch_that_reduces_nearly_halves_an_all_reduce():
    tier = ("switch", 8, 100, {"reduces": True})
    result = run("all_reduce", tier)
    assert (result.algorithm, result.metrics["time_s"]) == ("in_switch", pytest.approx(0.09 + 2e-6))


@pytest.mark.parametrize(
    ("options", "gb_sent", "time_s"),
    [
        # 31 steps each way, of which 3 cross the fabric; eight rings share each node's traffic.
        ({"phase_order": "flat"}, [13.5625, 1.9375], 0.03875 + 62e-6),
        ({"phase_order": "inner_first", "chunks": 1}, [14, 1.5], 0.035 + 0.03 + 20e-6),
        ({"phase_order": "outer_first", "chunks": 1}, [3.5, 12], 0.00875 + 0.24 + 20e-6),
        ({"phase_order": "whole", "chunks": 1}, [14, 12], 0.035 + 0.24 + 20e-6),
        ({"phase_order": "inner_first", "chunks": 10}, [14, 1.5], 0.035 + 14e-6),
        ({"phase_order": "inner_first", "chunks": 10, "active_chunks": 1}, [14, 1.5], 0.035 + 140e-6),
    ],
)
def test_two_tiers_by_hand(options, gb_sent, time_s):
    result = run("all_reduce", *TWO_TIERS, algorithm="ring", **options)
    assert [row["sent_bytes"] / 1e9 for row in result.rows()] == pytest.approx(gb_sent)
    assert result.metrics["time_s"] == pytest.approx(time_s)


def test_each_tier_takes_its_own_algorithm():
    own = [{"name": "T1", "algorithm": "tree"}]
    result = run("all_reduce", *TWO_TIERS, algorithm="ring", tiers=own, phase_order="inner_first")
    assert result.algorithm == "ring+tree"


def test_every_term_by_hand():
    messages = {"start_time": "5 us", "peer_time": "1 us", "efficiency": 0.5, "ramp_time": "10 us", "incast": 0.1}
    links = {"simple": {"step_time": "2 us"}, "messages": messages, "reduce_bandwidth": "1 TB/s"}
    spec = spec_with([("switch", 5, 100)], {"algorithm": "direct"}) | {"scale_up": links}
    parts = dse.collective(spec, "reduce_scatter", "1 GB", set={"software.collective_launch": "3 us"}).parts["time_s"]
    assert parts == pytest.approx(
        {
            "launch": 3e-6,
            "start": 9e-6,
            "latency": 3e-6,
            "bandwidth": 0.016,
            "reduction": 0.0008,
            "copy": 0,
            "incast": 0.0032,
        }
        | {"ramp": (0.02 * 1e-5) ** 0.5}
    )


def test_the_constants_of_rings_trees_and_messages_by_hand():
    inside = {"simple": {"step_time": "1 us"}, "own_copy_factor": 0.5, "messages": {"send_recv_efficiency": 0.25}}
    outside = {"simple": {"step_time": "9 us"}, "proxy_share": 0.5, "jitter": 0.1, "interference": 0.2}
    outside |= {"tree_step_factor": 3, "tree_relative_efficiency": 0.5}

    def parts(kind, algorithm, **group):
        spec = spec_with(TWO_TIERS, {"algorithm": algorithm}) | {"scale_up": inside, "scale_out": outside}
        return dse.collective(spec, kind, "32 GB", **group).parts["time_s"]

    ring = parts("all_gather", "ring")
    assert ring["latency"] == pytest.approx(28 * 5e-6 + 3 * 12e-6)  # half of 10 us inside; 10% more for each doubling
    assert ring["copy"] == pytest.approx(0.2 * 0.5 / 400)
    assert ring["bandwidth"] == pytest.approx(31 / 8 / 50 + 0.2 * 31 * 7 / 8 / 400)
    tree = parts("all_reduce", "tree")
    assert tree["latency"] == pytest.approx(14 * 2e-6 + 4 * 3 * 10e-6)
    assert tree["bandwidth"] == pytest.approx(64 / 8 / 25 + 0.2 * 56 / 400)
    assert parts("send_recv", "direct", ranks=2)["bandwidth"] == pytest.approx(32 / 100)


def test_a_torus_runs_a_ring_along_each_dimension():
    spec = spec_with([("torus", 4096, 60, {"shape": [16, 16, 16]})], {"algorithm": "ring"})
    parts = dse.collective(spec | {"scale_up": {"simple": {"step_time": "2 us"}}}, "all_gather", "6 GB").parts["time_s"]
    assert (parts["latency"], parts["bandwidth"]) == pytest.approx((45 * 3e-6, 0.1 * 4095 / 4096))


def test_only_chunks_phases_or_best_leave_the_flat_order():
    def order(**options):
        return dse.collective("h100_cluster", "all_gather", "64 KiB", set={"collectives": options}).phase_order

    assert {order(), order(algorithm="ring"), order(chunks=1), order(active_chunks=4)} == {"flat"}
    assert "flat" not in {order(chunks=2), order(algorithm="ring", phase_order="whole")}
    with pytest.raises(dse.SpecError, match="has no phases"):
        order(phase_order="flat", tiers=[{"name": "node"}])


def test_a_pinned_protocol_rules_out_the_algorithms_that_lack_it():
    pinned = dse.collective("h100_cluster", "all_reduce", "1 GiB", ranks=8, set={"collectives.protocol": "ll"})
    assert pinned.protocol == "ll"


def test_a_switch_across_racks_is_flagged_and_reducing_ports_cost_more():
    (warning,) = dse.collective("h100_cluster", "all_reduce", 8, set={"network.fabric.topology": "switch"}).warnings
    assert "spans racks" in warning
    plain, reducing = (
        dse.describe_network("h100_cluster", set={"network.fabric.reduces": flag}).metrics["price_usd"]
        for flag in (False, True)
    )
    assert reducing > plain


def test_nccl_moves_from_flags_to_the_switch_as_sizes_grow():
    rows = dse.collective("h100_cluster", "all_reduce", "1KiB..1GiB", factor=32, ranks=8).rows()
    assert [(row["algorithm"], row["protocol"]) for row in (rows[0], rows[-1])] == [
        ("ring", "ll"),
        ("in_switch", "simple"),
    ]
    across = dse.collective("h100_cluster", "all_reduce", "64 KiB")
    assert (across.algorithm, across.phase_order) == ("tree", "flat")


@pytest.mark.parametrize(
    ("kind", "options", "said", "used"),
    [
        ("all_gather", {"algorithm": "tree"}, "no `tree` all_gather", "ring"),
        ("all_reduce", {"algorithm": "in_switch"}, "`reduces: true`", "ring"),
        ("all_reduce", {"algorithm": "ring", "active_chunks": 2}, "no effect", "ring"),
        ("all_reduce", {"algorithm": "ring", "protocol": "ll"}, "no protocol `ll`", "ring"),
    ],
)
def test_a_pin_that_cannot_be_had_is_named(kind, options, said, used):
    result = run(kind, *TWO_TIERS, **options)
    assert said in result.warnings[0]
    assert result.algorithm == used


def test_a_misspelt_tier_is_refused():
    with pytest.raises(dse.SpecError, match=r"collectives.tiers.t9.name.*no such tier"):
        run("all_reduce", *TWO_TIERS, tiers=[{"name": "t9"}])


def test_a_group_of_one_rank_in_each_node_uses_only_the_fabric():
    result = run("all_gather", ("switch", 8, 400), ("fat_tree", 4, 50), stride=8)
    assert [(row["peers"], row["sent_bytes"]) for row in result.rows()] == [(1, 0), (4, 6e9)]


def test_on_direct_links_a_group_uses_only_its_own():
    assert run("all_gather", ("fully_connected", 8, 70), ranks=2).parts["time_s"]["bandwidth"] == pytest.approx(4 / 10)


def test_a_switch_that_outgrows_its_radix_pays_more_latency():
    assert (
        run("send_recv", ("switch", 128, 1)).parts["time_s"]["latency"]
        == 3 * run("send_recv", ("switch", 64, 1)).parts["time_s"]["latency"]
    )


@given(st.lists(st.sampled_from([1, 2, 4]), min_size=1, max_size=3), st.data())
def test_all_to_all_bytes_equal_a_count_of_every_pair(sizes, data):
    described, devices = [("switch", size, 1) for size in sizes], prod(sizes)
    tiers = network_with(described).tiers
    stride = data.draw(st.sampled_from([n for n in (1, 2, 4, 8) if n <= devices]))
    ranks = data.draw(st.sampled_from([n for n in (1, 2, 4, 8, 16) if n * stride <= devices]))
    crossings = Counter(next(tier.name for tier in tiers if peer * stride < tier.devices) for peer in range(1, ranks))
    result = run("all_to_all", *described, ranks=ranks, stride=stride, algorithm="direct", phase_order="flat")
    assert [row["sent_bytes"] for row in result.rows()] == pytest.approx(
        [crossings[t.name] * 8e9 / ranks for t in tiers]
    )


@given(st.lists(st.integers(1, 4), min_size=1, max_size=3))
def test_a_flat_rings_latency_equals_a_walk_round_it(sizes):
    described, ranks = [("switch", size, 1, {"latency": f"{10**i} us"}) for i, size in enumerate(sizes)], prod(sizes)
    tiers = network_with(described).tiers
    walk_s = sum(
        next(t for t in tiers if rank // t.devices == (rank + 1) // t.devices).latency_s for rank in range(ranks - 1)
    )
    result = run("all_gather", *described, algorithm="ring", phase_order="flat")
    assert result.parts["time_s"]["latency"] == pytest.approx(walk_s)


@given(st.integers(1, 9), st.integers(1, 12), st.integers(1, 6), st.integers(1, 5))
def test_placement_is_never_kinder_than_the_worst_real_group(node, size, stride, sets):
    world = size * stride * sets
    _, fabric = network_with([("switch", node, 1), ("switch", -(-world // node), 1)]).tiers
    starts = [block * size * stride + offset for block in range(sets) for offset in range(stride)]
    by_node = [Counter((start + rank * stride) // node for rank in range(size)) for start in starts]
    place = span(Group(size, stride, world), fabric)
    assert place.peers >= max(map(len, by_node))
    if place.peers > 1:
        assert place.sharing <= min(min(nodes.values()) for nodes in by_node)


sizes = st.floats(1, 1e12)
softwares = st.sampled_from(["ideal", "general"])


@tries(200)
@given(tier_lists, st.sampled_from(KINDS), sizes, any_options, softwares, st.data())
def test_nothing_beats_the_wire_and_the_parts_sum_to_the_time(described, kind, size, options, software, data):
    devices = prod(tier[1] for tier in described)
    ranks = data.draw(st.just(devices) | st.integers(1, devices))
    stride = data.draw(st.integers(1, devices // ranks))
    result = dse.collective(spec_with(described, options, software), kind, size, ranks=ranks, stride=stride)
    time_s, rates = result.metrics["time_s"], [1e9 * tier[2] for tier in described]
    least_bytes = size * min(1, bus_factor(kind, ranks)) * (ranks > 1)
    assert time_s >= max(result.metrics["lower_bound_s"], least_bytes / sum(rates)) * (1 - 1e-9)
    assert sum(result.parts["time_s"].values()) == pytest.approx(time_s, rel=1e-9)
    assert sum(row["time_s"] for row in result.rows()) == pytest.approx(time_s, rel=1e-9)
    for row, rate in zip(result.rows(), rates, strict=True):
        assert time_s * (1 + 1e-9) >= row["busy_s"] >= row["sent_bytes"] / rate * (1 - 1e-9)


@given(tier_lists, st.sampled_from(KINDS), sizes, any_options, softwares)
def test_the_best_is_no_slower_than_any_pin_and_bandwidth_never_hurts(described, kind, size, options, software):
    def time_s(described, options, size=size):
        return dse.collective(spec_with(described, options, software), kind, size).metrics["time_s"]

    pinned_s = time_s(described, options)
    assert time_s(described, {"algorithm": "best"}) <= pinned_s * (1 + 1e-9)
    assert time_s([(*tier[:2], 2 * tier[2], tier[3]) for tier in described], options) <= pinned_s * (1 + 1e-9)
    assert time_s(described, options, 2 * size) >= pinned_s * (1 - 1e-9)


@given(tier_lists, st.sampled_from(KINDS), sizes, any_options, softwares, st.data())
def test_a_tier_of_one_changes_nothing(described, kind, size, options, software, data):
    padded = list(described)
    padded.insert(data.draw(st.integers(0, len(described))), (data.draw(st.sampled_from(["switch", "fat_tree"])), 1, 1))
    plain_s, padded_s = (
        dse.collective(spec_with(tiers, options, software), kind, size).metrics["time_s"]
        for tiers in (described, padded)
    )
    assert padded_s == pytest.approx(plain_s, rel=1e-9)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("order", ["flat", "inner_first", "outer_first"])
def test_no_ragged_group_beats_the_link_of_its_lone_rank(kind, order):
    spec = dse.load(spec_with([*TWO_TIERS, ("fat_tree", 3, 20)], {"phase_order": order}))
    for ranks, stride in [(9, 1), (10, 1), (17, 1), (33, 1), (41, 1), (65, 1), (4, 3), (11, 3), (7, 5)]:
        assert dse.collective(spec, kind, "1 GB", ranks=ranks, stride=stride).metrics["time_over_bound"] >= 1


@pytest.mark.parametrize("size", [62, 63, 64])
def test_an_all_to_all_on_a_ring_meets_its_bisection(size):
    assert run("all_to_all", ("ring", size, 1)).metrics["time_over_bound"] == pytest.approx(1, abs=0.02)


def test_a_tiers_option_is_set_by_its_path_and_an_idle_profile_is_flagged():
    result = dse.collective("h100_cluster", "all_reduce", "1 GB", set={"collectives.tiers.fabric.algorithm": "ring"})
    assert (result.rows()[1]["algorithm"], result.warnings) == ("ring", ())
    idle = {"devices": 64, "network.fabric.topology": "torus", "scale_out": "efa"}
    assert "no effect" in dse.collective("h100_cluster", "all_reduce", 8, set=idle).warnings[0]


def test_the_best_equals_pinning_every_schedule_in_turn():
    tiers = [("torus", 16, 300), ("fat_tree", 8, 25)]

    def time_s(**options):
        spec = spec_with(tiers, {"active_chunks": 2, "protocol": "simple"} | options, "general")
        return dse.collective(spec, "all_reduce", "64 MiB").metrics["time_s"]

    algorithms = ALGORITHMS["all_reduce"][:-1]
    pairs = [[{"name": "t0", "algorithm": a}, {"name": "t1", "algorithm": b}] for a in algorithms for b in algorithms]
    times_s = [time_s(algorithm=algorithm, phase_order="flat") for algorithm in algorithms]
    times_s += [
        time_s(tiers=pair, phase_order=order) for pair in pairs for order in ("inner_first", "outer_first", "whole")
    ]
    assert time_s(algorithm="best") == pytest.approx(min(times_s))
    assert time_s(algorithm="best") == pytest.approx(min(time_s(algorithm="best", chunks=2**n) for n in range(9)))


@pytest.mark.parametrize("software", ["ideal", "general"])
@pytest.mark.parametrize("kind", KINDS)
def test_an_array_equals_its_items(kind, software):
    network, ranks = network_with([("ring", 4, 9), ("fat_tree", 6, 2)], {}, software), np.tile(np.arange(1, 13), 2)
    together = Loads(network)(kind, 1e5 * ranks, Group(ranks, 2, 24))
    alone = [time_collective(kind, 1e5 * n, Group(n, 2, 24), network) for n in ranks.tolist()]
    assert together.time_s == pytest.approx(np.concatenate([each.time_s for each in alone]))
    assert together.busy_s == pytest.approx(np.hstack([each.busy_s for each in alone]))


@given(st.integers(2, 64))
def test_a_ragged_group_sends_all_its_bytes_and_its_last_node_sets_the_pace(ranks):
    tiers, last_node = (("switch", 8, 400), ("fat_tree", 8, 50)), (ranks - 1) % 8 + 1
    inside, across = (
        row["sent_bytes"]
        for row in run("all_to_all", *tiers, ranks=ranks, algorithm="direct", phase_order="flat").rows()
    )
    assert inside == pytest.approx(8e9 * (min(ranks, 8) - 1) / ranks)
    assert across == pytest.approx(8e9 * (ranks - last_node) / ranks)
    nodes = -(-ranks // 8)
    assert run("all_gather", *tiers, ranks=ranks, phase_order="inner_first").rows()[1]["sent_bytes"] == pytest.approx(
        8e9 / last_node * (1 - last_node / ranks) * (nodes > 1)
    )
