"""Networks for the tests of collectives. A tier is (topology, size, GB/s) and perhaps more keys."""

from hypothesis import strategies as st

from dse.study.collective.task import network_of
from dse.study.spec import load_spec

TWO_TIERS = (("switch", 8, 400), ("fat_tree", 4, 50))


def spec_with(tiers, options=None, software="ideal"):
    network = [
        {"name": f"t{i}", "topology": topology, "size": size, "bandwidth": f"{gb_s} GB/s", "latency": "1 us"}
        | (more[0] if more else {})
        for i, (topology, size, gb_s, *more) in enumerate(tiers)
    ]
    return {"network": network, "software": software, "collectives": options or {}}


def network_with(tiers, options=None, software="ideal"):
    return network_of(load_spec(spec_with(tiers, options, software)))


_KINDS_OF_TIER = [
    *((name, {}) for name in ("switch", "ring", "fully_connected", "mesh", "torus", "rail_optimised", "dragonfly")),
    ("switch", {"reduces": True}),
    ("fat_tree", {"oversubscription": 2, "radix": 8}),
    ("fat_tree", {"reduces": True}),
]
tier_lists = st.lists(
    st.builds(
        lambda kind, size, gb_s: (kind[0], size, gb_s, kind[1]),
        st.sampled_from(_KINDS_OF_TIER),
        st.integers(1, 9),
        st.integers(1, 100),
    ),
    min_size=1,
    max_size=3,
)
any_options = st.fixed_dictionaries(
    {},
    optional={
        "algorithm": st.sampled_from(["nccl", "best", "ring", "tree", "halving_doubling", "direct", "in_switch"]),
        "protocol": st.sampled_from(["ll", "ll128", "simple"]),
        "phase_order": st.sampled_from(["flat", "inner_first", "outer_first", "whole"]),
        "chunks": st.sampled_from([1, 2, 16, 256]),
        "active_chunks": st.integers(1, 8),
    },
)
