"""Channel loads against every flow routed hop by hop, and the results against BookSim 2."""

import csv
from itertools import product
from math import prod
from pathlib import Path
from statistics import mean

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import dse
from dse.network.traffic_loads import channel_load
from dse.network.traffic_patterns import PATTERNS, destinations, misfit
from tests.network.literal_networks import LiteralDragonfly, LiteralFullyConnected, LiteralGrid, LiteralTree, tier_of
from tests.sampling import tries

patterns = st.sampled_from(PATTERNS)


def assert_same_loads(tier, network, pattern):
    count = network.devices
    if misfit(pattern, count):
        pattern = "tornado"
    if pattern == "uniform":
        flows = [(*pair, 1 / count) for pair in product(range(count), repeat=2)]
    else:
        flows = [(*pair, 1) for pair in enumerate(destinations(pattern, tier.shape or (count,)).tolist())]
    busiest, links = network.carry(flows)
    assert channel_load(tier.wiring, pattern)[:2] == pytest.approx((busiest, links - 2 * bool(network.ports)))


def test_patterns_by_their_definitions():
    numbers = np.arange(64)
    assert destinations("transpose", (64,)).tolist() == ((numbers & 7) << 3 | numbers >> 3).tolist()
    assert destinations("bit_complement", (8, 8)).tolist() == (numbers ^ 63).tolist()
    assert destinations("tornado", (8,)).tolist() == [3, 4, 5, 6, 7, 0, 1, 2]
    assert destinations("tornado", (5,)).tolist() == [2, 3, 4, 0, 1]
    assert destinations("neighbour", (3, 2)).tolist() == [4, 5, 3, 1, 2, 0]


@given(st.lists(st.integers(1, 6), min_size=1, max_size=3), st.booleans(), patterns)
def test_grids(shape, wraps, pattern):
    assume(1 < prod(shape) <= 36)
    assert_same_loads(tier_of("torus" if wraps else "mesh", shape=shape), LiteralGrid(shape, wraps), pattern)


@pytest.mark.parametrize("shape", [(2, 8), (8, 2), (4, 3, 3), (6, 6), (16,)])
@pytest.mark.parametrize("wraps", [False, True])
def test_transpose_on_grids_that_need_not_be_square(shape, wraps):
    assert_same_loads(tier_of("torus" if wraps else "mesh", shape=shape), LiteralGrid(shape, wraps), "transpose")


@pytest.mark.parametrize("pattern", PATTERNS)
@pytest.mark.parametrize("size", [2, 9])
def test_full_connection(size, pattern):
    assert_same_loads(tier_of("fully_connected", size=size), LiteralFullyConnected(size), pattern)


@pytest.mark.parametrize("pattern", PATTERNS)
@pytest.mark.parametrize(
    ("size", "arity", "top", "oversubscription"),
    [(4, 4, 8, 2), (16, 2, 2, 1), (16, 2, 4, 2), (16, 4, 8, 2), (9, 3, 6, 1.5), (27, 3, 3, 3), (25, 4, 8, 4)],
)
def test_trees(size, arity, top, oversubscription, pattern):
    keys = {"arity": arity} if arity == top else {"radix": top}
    tier = tier_of("fat_tree", size=size, oversubscription=oversubscription, **keys)
    assert_same_loads(tier, LiteralTree(size, arity, top, oversubscription), pattern)


@tries(150)
@given(st.integers(2, 40) | st.sampled_from([9, 16, 25, 36]), st.tuples(*[st.integers(1, 4)] * 3), patterns)
def test_dragonflies(size, shape, pattern):
    p, a, h = shape
    assume(size <= a * p * (a * h + 1))
    tier = tier_of("dragonfly", size=size, router_devices=p, group_routers=a, global_links=h)
    assert_same_loads(tier, LiteralDragonfly(size, p, a, h), pattern)


def test_large_networks_have_the_textbook_loads():
    assert channel_load(tier_of("torus", shape=[256] * 3).wiring, "uniform") == pytest.approx((256 / 8, 3 * 64, 0))
    assert channel_load(tier_of("ring", size=100_000).wiring, "tornado") == (49_999, 49_999, 0)
    assert channel_load(tier_of("mesh", shape=[300, 300]).wiring, "transpose").busiest == 299


def as_booksim_ran(case):
    """A flit is a byte and a cycle a nanosecond.

    A router takes 2 cycles and a link 1, or 10 and 100 in the dragonfly. The ends add two links and the first router.
    """
    k, n, is_dragonfly = int(case["k"]), int(case["n"]), case["topology"] == "dragonfly"
    tier = {
        "mesh": {"topology": "mesh", "shape": [k] * n, "bandwidth": f"{2 * n} GB/s"},
        "torus": {"topology": "torus", "shape": [k] * n, "bandwidth": f"{2 * n} GB/s"},
        "fattree": {"topology": "fat_tree", "size": k**n, "arity": k},
        "dragonfly": {"topology": "dragonfly", "size": int(case["nodes"]), "global_latency": "90 ns"},
    }[case["topology"]]
    (row,) = dse.describe_network(
        {"network": [{"name": "noc", "bandwidth": "1 GB/s"} | tier]},
        traffic=case["traffic"],
        packet="4 B",
        hop_delay="12 ns" if is_dragonfly else "3 ns",
        endpoint_delay="4 ns",
    ).rows()
    return row


def test_against_booksim():
    with (Path(__file__).parent / "booksim.csv").open(newline="") as file:
        cases = list(csv.DictReader(file))
    errors = {}
    for case in cases:
        row = as_booksim_ran(case)
        saturation = row["saturation_bytes_per_s"] / 1e9 / float(case["saturation_flits_per_node_cycle"]) - 1
        latency = row["zero_load_latency_s"] * 1e9 / float(case["zero_load_cycles"]) - 1
        assert row["routers_passed"] == pytest.approx(float(case["routers_per_packet"]), rel=0.02)
        errors.setdefault(case["topology"], []).append((abs(saturation), abs(latency)))
    errors["all but dragonfly"] = errors["mesh"] + errors["torus"] + errors["fattree"]
    for topology, pairs in errors.items():
        shown = [f"mean {mean(each):.1%}, worst {max(each):.1%}" for each in zip(*pairs, strict=True)]
        print(f"\n{topology}, {len(pairs)} cases: saturation {shown[0]}; zero-load latency {shown[1]}", end="")
    assert mean(saturation for saturation, _ in errors["all but dragonfly"]) < 0.15
    assert max(latency for pairs in errors.values() for _, latency in pairs) < 0.05
