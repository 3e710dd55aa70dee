"""`collective_ns` against ASTRA-sim's runs, sums worked by hand, and the slow twin."""

import json
import random
import subprocess
import sys
from math import prod
from statistics import fmean

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dse
from dse.interop.astra import collective_ns
from tests.interop.astra.inputs import RECORDED, case, chunks
from tests.interop.astra.simulation import Simulation
from tests.sampling import tries

KINDS = ("all_reduce", "all_gather", "reduce_scatter", "all_to_all")
TOPOLOGIES = ("Ring", "FullyConnected", "Switch")
ALGORITHMS = ("ring", "direct", "halvingDoubling")


@pytest.mark.parametrize("recorded", RECORDED, ids=lambda recorded: recorded["id"])
def test_recorded_runs_are_met_to_the_nanosecond(recorded):
    assert collective_ns(recorded["input"]) == recorded["ns"]


def test_the_slow_twin_meets_them_too():
    small = [each for each in RECORDED if prod(each["input"]["network"]["npus_count"]) <= 8]
    assert len(small) > 10
    assert [Simulation(each["input"]).time_ns() for each in small] == [each["ns"] for each in small]


# A share of 8,000 bytes is 1,000: 1,000 ns on a link, and 3 ns to reduce.
@pytest.mark.parametrize(
    ("inputs", "time_ns"),
    [
        (case(), 10 + 14 * 1110 + 7 * 3),
        (case("reduce_scatter"), 10 + 7 * 1113),
        (case("all_gather", 1000), 10 + 7 * 1110),
        (case("all_to_all"), 10 + 28 * 1110),
        (case("all_to_all", algorithms=["direct"]), 10 + 400 + 1000 + 10),
        (case("all_gather", 1000, topology=["Switch"]), 10 + 7 * 1210),
        (case("all_gather", 1000, topology=["Switch"], aware=True), 10 + 7 * 2210),
        (case("all_to_all", algorithms=["direct"], topology=["Switch"], aware=True), 10 + 6 * 1000 + 2210),
        (case("all_gather", 1000, algorithms=["halvingDoubling"]), 10 + 1410 + 2210 + 4110),
        (case("all_gather", 4000, system=chunks(4)), 4 * (10 + 7 * 1110)),
        (case("all_gather", 4000, system=chunks(4, 4)), 10 + 7 * 1110),  # four times as fast as the wire
        (case("all_gather", 4000, system=chunks(4, 4), aware=True), 10 + 28 * 1000 + 110),
        (case("all_gather", 5, system=chunks(2)), 3 * (10 + 7 * 112)),  # chunks of 2 bytes, so three
        (case("all_to_all", 1, system=chunks(2)), 2 * (10 + 28 * 111)),  # padded to a byte an NPU
        (case("all_gather", 1000, algorithms=["oneRing"], npus_count=[2, 4], latency=[100, 9000]), 10 + 7 * 1110),
    ],
)
def test_worked_by_hand(inputs, time_ns):
    assert collective_ns(inputs) == time_ns


def drawn(draw, *, aware, dimensions=1, npus=(2, 3, 4, 5, 8), topologies=TOPOLOGIES, algorithms=ALGORITHMS):
    kind = draw.choice(KINDS)
    sizes = [draw.choice(npus) for _ in range(dimensions)]

    def algorithm(size):
        halves = size.bit_count() == 1 and kind != "all_to_all"
        return draw.choice([name for name in algorithms if halves or name != "halvingDoubling"])

    return case(
        kind,
        int(2 ** draw.uniform(8, 28)),
        aware=aware,
        algorithms=[algorithm(size) for size in sizes],
        npus_count=sizes,
        topology=[draw.choice(topologies) for _ in sizes],
        bandwidth=[draw.choice([12.5, 100, 450]) for _ in sizes],
        latency=[draw.choice([50, 936.25, 5000]) for _ in sizes],
        system={
            **chunks(draw.choice([1, 2, 3, 7]), draw.choice([1, 2, 3, 8])),
            "endpoint-delay": draw.choice([1, 10, 100]),
            "local-mem-bw": draw.choice([50, 900, 3350]),
            "collective-optimization": draw.choice(["baseline", "localBWAware"]),
        },
    )


@pytest.mark.parametrize(
    ("cases", "family"),
    [
        (60, {"aware": False}),
        (40, {"aware": False, "dimensions": 2, "npus": (2, 3, 4)}),
        (25, {"aware": False, "dimensions": 3, "npus": (2, 3)}),
        (80, {"aware": True, "topologies": ("FullyConnected", "Switch")}),
        (20, {"aware": True, "topologies": ("Ring",), "algorithms": ("ring",), "npus": (2, 7, 12)}),
    ],
)
def test_it_equals_the_slow_twin(cases, family):
    draw = random.Random(0)
    for inputs in (drawn(draw, **family) for _ in range(cases)):
        assert collective_ns(inputs) == Simulation(inputs).time_ns(), inputs


def test_long_ways_round_a_congested_ring_are_exact_for_one_active_chunk_and_close_for_more():
    draw, errors = random.Random(0), []
    for _ in range(60):
        inputs = drawn(draw, aware=True, topologies=["Ring"], algorithms=["direct", "halvingDoubling"], npus=(4, 6, 8))
        errors.append(abs(collective_ns(inputs) / Simulation(inputs).time_ns() - 1))
        inputs["system"].update(chunks(2))
        assert collective_ns(inputs) == Simulation(inputs).time_ns(), inputs
    assert fmean(errors) < 0.02
    assert max(errors) < 0.2


@pytest.mark.parametrize("npus", [15, 16, 24])
@pytest.mark.parametrize("memory", [20, 200, 5000])
def test_slow_reductions_in_a_direct_all_reduce_round_a_ring(npus, memory):
    inputs = case(size=npus * 10**5, algorithms=["direct"], npus_count=[npus], bandwidth=[400], latency=[500])
    inputs["system"]["local-mem-bw"] = memory
    assert collective_ns(inputs) == Simulation(inputs).time_ns()


@pytest.mark.parametrize("aware", [False, True])
def test_the_largest_network_is_not_walked(aware):
    """It has 10^14 steps, in each of which both chunks cross the link."""
    npus = 2**24
    inputs = case("all_to_all", 2 * npus * 1000, aware=aware, npus_count=[npus], system=chunks(2, 2))
    steps = npus * (npus - 1) // 2
    assert collective_ns(inputs) == (10 + steps * 2000 + 110 if aware else 10 + steps * 1110)


@tries(60)
@given(st.integers(0, 10**6), st.sampled_from([2, 16, 1024]))
def test_congestion_never_speeds_up_a_switch_nor_lets_it_beat_the_wire(seed, npus):
    inputs = drawn(random.Random(seed), aware=True, npus=[npus], topologies=["Switch"])
    inputs["network"]["latency"] = [500]
    inputs["bytes"] = share_bytes = 42 * 2**20
    share_bytes /= 1 if inputs["collective"] == "all_gather" else npus
    wire_ns = (npus - 1) * share_bytes / (inputs["network"]["bandwidth"][0] * 2**30) * 1e9
    aware_ns = collective_ns(inputs)
    inputs["network"]["backend"] = "congestion_unaware"
    assert aware_ns >= max(collective_ns(inputs), 0.9 * wire_ns)  # each message is cut to whole nanoseconds


def test_files_numpy_and_other_spellings(write):
    inputs = case("all_gather", 1000, topology=["Switch"], aware=True)
    backend = inputs["network"].pop("backend")
    paths = {role: write(json.dumps(inputs[role], indent="\t"), f"{role}.json") for role in ("network", "system")}
    assert collective_ns({**inputs, **paths, "backend": backend}) == 10 + 7 * 2210
    inputs["network"].update(topology=("switch",), npus_count=np.array([8]))
    inputs["system"]["Endpoint_Delay"] = inputs["system"].pop("endpoint-delay") * 2
    assert collective_ns({**inputs, "collective": "All-Gather", "bytes": np.int64(1000)}) == 20 + 7 * 1220


def test_chunks_that_never_settle_are_refused(monkeypatch):
    monkeypatch.setattr("dse.interop.astra.queues.MAX_MESSAGES", 100)
    with pytest.raises(dse.DseError, match="lower `preferred-dataset-splits`"):
        collective_ns(case(size=10**6, aware=True, system=chunks(64, 3)))


def without(inputs, key):
    del inputs["system"][key]
    return inputs


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ("case.json", "give a dict with `network`"),
        ({**case(), "byte": 1}, "`byte`: unknown key; did you mean `bytes`?"),
        ({**case(), "network": 3}, "the network: expected a dict or a file's path, not `3`"),
        ({**case(), "system": "none.json"}, "none.json: cannot read it"),
        ({**case(), "network": case()["system"], "system": case()["network"]}, "swap the two"),
        ({**case(), "backend": "congestion_aware"}, "differs from the network's"),
        ({**case(), "collective": "broadcast"}, "use one of `all_reduce`"),
        (case(size=0), "`bytes`: `0` is out of range"),
        (case(size=1.5), "expected a whole number of bytes"),
        (case(size=10**400), "a number this large is out of range"),
        (case(topology=["Rign"]), "did you mean `Ring`?"),
        (case(topology="Ring"), "expected a list"),
        (case(npus_count=[1]), "`npus_count`: `1` is out of range"),
        (case(npus_count=[2**20, 2**20]), "more than the limit of 16,777,216"),
        (case(npus_count=[2] * 17), "more than the limit of 16;"),
        (case(bandwidth=[float("nan")]), "`bandwidth`: `nan` is out of range"),
        (case(latency=[True]), "expected a bare number of ns"),
        (case(latency=[1, 2]), "`latency`: lists 2, but the network's dimensions are 1"),
        (case(npus_count=[2, 4]), "`all-reduce-implementation`: lists 1"),
        (case(npus_count=[2, 4], algorithms=["ring", "oneRing"]), "spans every dimension"),
        (case(npus_count=[2, 4], algorithms=["oneDirect"]), "`oneDirect` is not modelled"),
        (case(npus_count=[2, 4], aware=True), "takes one dimension, not 2"),
        (case(algorithms=["doubleBinaryTree"]), "`doubleBinaryTree` is not modelled"),
        (case(algorithms=["direct2"]), "`direct2` is not modelled"),
        (case(algorithms=["halvingDoubling"], npus_count=[6]), "needs a power of two"),
        (case("all_to_all", algorithms=["halvingDoubling"]), "has no all-to-all"),
        (case("all_gather", 3, system=chunks(4)), "cannot be gathered in 4 chunks"),
        (case(system=chunks(10**6)), "`preferred-dataset-splits`: `1000000` is out of range"),
        (case(system={"endpoint-dealy": 1}), "did you mean `endpoint-delay`?"),
        (case(system={"endpoint_delay": 1}), "given twice"),
        (case(system={"model-shared-bus": 1}), "set it to 0"),
        (case(system={"all-reduce-implementation-custom": ["trace"]}), "no Chakra traces"),
        (without(case(), "local-mem-bw"), "`local-mem-bw`: missing"),
        (without(case(), "preferred-dataset-splits"), "`preferred-dataset-splits`: missing"),
    ],
)
def test_refusals(inputs, message):
    with pytest.raises(dse.DseError) as raised:
        collective_ns(inputs)
    assert message in str(raised.value)
    assert "\n" not in str(raised.value)


def test_it_imports_alone_and_lightly():
    code = "import sys, dse.interop.astra; print(dse.interop.astra.collective_ns.__name__, 'numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "collective_ns False\n"
