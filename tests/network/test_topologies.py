"""The closed forms against graphs that are built and searched."""

from itertools import combinations, permutations, product
from math import prod
from statistics import mean

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from dse.hardware.topologies import near_cubic
from tests.network.literal_networks import LiteralDragonfly, LiteralFullyConnected, LiteralGrid, LiteralTree, tier_of
from tests.sampling import tries

shapes = st.lists(st.integers(1, 6), min_size=1, max_size=3).filter(lambda shape: 1 < prod(shape) <= 72)


def assert_same_parts(wiring, network, hops):
    assert (wiring.links, wiring.switches) == (len(network.cables), len(network.ports))
    assert wiring.capacity == pytest.approx(sum(sum(each.values()) for each in network.width.values()) / 2)
    assert (wiring.mean_hops, wiring.max_hops) == pytest.approx(hops)
    if network.ports:
        assert wiring.ports_needed >= max(network.ports.values())


def searched(network):
    hops = network.hops()
    return mean(hops), max(hops)


@tries(60)
@given(shapes, st.booleans())
def test_grids(shape, wraps):
    tier, network = tier_of("torus" if wraps else "mesh", shape=shape), LiteralGrid(shape, wraps)
    assert_same_parts(tier.wiring, network, searched(network))
    assert tier.link_bytes_per_s == 1 / max(map(len, network.width.values()))
    halves = [
        {number for number, point in enumerate(network.points) if point[axis] < side // 2}
        for axis, side in enumerate(shape)
    ]
    assert tier.wiring.bisection == min(network.cut(half) for half in halves if half)


@pytest.mark.parametrize("shape", [(2,), (7,), (4, 4), (3, 4), (2, 6), (2, 2, 4)])
@pytest.mark.parametrize("wraps", [False, True])
def test_no_other_half_of_a_grid_has_a_narrower_cut(shape, wraps):
    network = LiteralGrid(shape, wraps)
    narrowest = min(network.cut(set(half)) for half in combinations(range(prod(shape)), prod(shape) // 2))
    assert tier_of("torus" if wraps else "mesh", shape=shape).wiring.bisection == narrowest


@pytest.mark.parametrize("size", [2, 3, 8, 9])
def test_rings_and_full_connection(size):
    for topology, network in (("ring", LiteralGrid([size], True)), ("fully_connected", LiteralFullyConnected(size))):
        tier = tier_of(topology, size=size, below=4)
        assert_same_parts(tier.wiring, network, searched(network))
        cut = network.cut(set(range(size // 2)))
        assert tier.bisection_bytes_per_s == pytest.approx(4 * cut / len(network.width[0]))


@tries(80)
@given(st.integers(2, 70), st.sampled_from([4, 6, 7, 8]), st.sampled_from([1, 1.5, 2, 4]), st.booleans())
def test_trees(size, radix, oversubscription, is_k_ary):
    arity = radix // 2
    tier = tier_of(
        "fat_tree", size=size, radix=radix, oversubscription=oversubscription, arity=arity if is_k_ary else None
    )
    network = LiteralTree(size, arity, arity if is_k_ary else radix, oversubscription)
    assert_same_parts(tier.wiring, network, searched(network))
    assert max(network.ports.values()) <= radix
    leaf = next(iter(network.width[0]))
    assert tier.leaf_devices == sum(isinstance(node, int) for node in network.width[leaf])
    if size > tier.leaf_devices:
        up = network.cut({leaf, *range(tier.leaf_devices)})
        assert tier.global_share == pytest.approx(up / tier.leaf_devices)


@pytest.mark.parametrize(("size", "oversubscription"), list(product([6, 8, 16, 24, 32, 64, 128], [1, 2, 4])))
def test_a_trees_bisection_is_the_flow_between_its_halves(size, oversubscription):
    flow = LiteralTree(size, 4, 8, oversubscription).flow(range(size // 2), range(size // 2, size))
    tier = tier_of("fat_tree", size=size, radix=8, oversubscription=oversubscription)
    assert tier.bisection_bytes_per_s == pytest.approx(flow)


@tries(80)
@given(st.integers(2, 48), st.integers(1, 3), st.integers(1, 4), st.integers(1, 3))
def test_dragonflies(size, p, a, h):
    assume(size <= a * p * (a * h + 1))
    tier = tier_of("dragonfly", size=size, router_devices=p, group_routers=a, global_links=h)
    network = LiteralDragonfly(size, p, a, h)
    routes = [route for pair in permutations(range(size), 2) for route in network.routes(*pair)]
    mean_hops = sum((len(path) - 1) * share for path, share in routes) / (size * (size - 1))
    assert_same_parts(tier.wiring, network, (mean_hops, max(len(path) - 1 for path, _ in routes)))
    assert tier.wiring.ports_needed == max(network.ports.values())
    if size > a * p:
        group = {*range(a * p), *((0, router) for router in range(a))}
        assert (tier.leaf_devices, tier.global_share) == (a * p, min(1, network.cut(group) / (a * p)))


@pytest.mark.parametrize(("size", "p", "a", "h"), [(64, 2, 4, 2), (32, 2, 4, 2), (24, 3, 2, 2), (12, 3, 4, 1)])
def test_a_dragonflys_bisection_is_the_flow_between_its_halves(size, p, a, h):
    flow = LiteralDragonfly(size, p, a, h).flow(range(size // 2), range(size // 2, size))
    tier = tier_of("dragonfly", size=size, router_devices=p, group_routers=a, global_links=h)
    assert tier.bisection_bytes_per_s == flow


@pytest.mark.parametrize(
    ("keys", "shape"),
    [
        ({"size": 72}, (2, 4, 2)),
        ({"size": 73}, (3, 6, 3)),
        ({"size": 1056}, (4, 8, 4)),
        ({"size": 72, "group_routers": 8}, (4, 8, 4)),
        ({"size": 72, "router_devices": 4, "global_links": 1}, (4, 8, 1)),
    ],
)
def test_a_dragonfly_is_balanced_where_its_shape_is_not_given(keys, shape):
    wiring = tier_of("dragonfly", **keys).wiring
    assert (wiring.router_devices, wiring.group_routers, wiring.global_links) == shape


def test_rails_put_more_nodes_on_a_leaf():
    tree, rails = (tier_of(kind, size=512, below=8, oversubscription=2) for kind in ("fat_tree", "Rail-Optimized"))
    assert (tree.leaf_devices, tree.planes, tree.wiring.levels) == (32, 1, 3)
    assert (rails.leaf_devices, rails.planes, rails.wiring.levels) == (256, 8, 2)
    assert tree.bisection_bytes_per_s == rails.bisection_bytes_per_s == 4096 / 2 / 2


@given(st.integers(1, 120), st.integers(1, 3))
def test_a_chosen_shape_has_the_least_sum_of_sides(size, dimensions):
    divisors = [side for side in range(1, size + 1) if size % side == 0]
    least = min(sum(sides) for sides in product(divisors, repeat=dimensions) if prod(sides) == size)
    shape = near_cubic(size, dimensions)
    assert (prod(shape), sum(shape) + dimensions - len(shape)) == (size, least)


def test_shapes_that_are_chosen():
    assert [near_cubic(*each) for each in [(1024, 3), (64, 2), (13, 3), (64, 6)]] == [
        (8, 8, 16),
        (8, 8),
        (13,),
        (2,) * 6,
    ]


@pytest.mark.parametrize(("shape", "block"), [((4, 5, 9), (4, 4, 4)), ((2, 50), (2, 36)), ((12, 10), (9, 8))])
@pytest.mark.parametrize("wraps", [False, True])
def test_links_between_racks(shape, block, wraps):
    network = LiteralGrid(shape, wraps)
    racks = [[place // side for place, side in zip(point, block, strict=True)] for point in network.points]
    between = sum(racks[one] != racks[other] for one, other in network.cables)
    assert tier_of("torus" if wraps else "mesh", shape=shape).wiring.links_between_racks(72) == between
