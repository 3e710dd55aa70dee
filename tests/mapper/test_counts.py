"""Access counts and costs of given loop nests, against hand-worked cases, a literal walk and Timeloop."""

import re
from dataclasses import asdict, replace
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dse.hardware.machine import Machine, Memory
from dse.mapper.counts import Counts, count_accesses
from dse.mapper.evaluate import evaluate
from dse.mapper.mapping import LevelLoops, Loop, LoopNest
from dse.spec.errors import InfeasibleError
from dse.workload.einsum import convolution, linear
from tests.mapper import timeloop_cases
from tests.mapper.brute_force import SUBSETS
from tests.mapper.tiny import FORMS, random_nest, tiny_einsum
from tests.mapper.walk import walk
from tests.sampling import tries

# The example of docs/loop-nests.md.
ROW = convolution(k=2, c=1, p=8, q=1, r=3, s=1)
OUTER = LevelLoops(temporal=(Loop("P", 4),), x=(Loop("K", 2),))
INNER = LevelLoops(temporal=(Loop("P", 2), Loop("R", 3)))
NEST = LoopNest((OUTER, INNER))
DRAM = Memory("dram", read_j_per_byte=10, write_j_per_byte=20, bytes_per_s=2, fanout=(2, 1))
BUFFER = Memory("buffer", read_j_per_byte=1, write_j_per_byte=2, capacity_bytes=15)
CHIP = Machine((DRAM, BUFFER), clock_hz=1, mac_j=3, word_bytes=(1, 1, 4), static_w=5, launch_s=7)


def counts_of(einsum, nest):
    return count_accesses(einsum, replace(CHIP, levels=(BUFFER,) * len(nest.levels)), nest)


def test_a_small_convolution_by_hand():
    dram, buffer = count_accesses(ROW, CHIP, NEST)
    assert dram == {
        "weights": Counts(tile=6, instances=1, reads=6, fills=0, updates=0, entering=6),
        "inputs": Counts(tile=10, instances=1, reads=10, fills=0, updates=0, entering=10),
        "outputs": Counts(tile=16, instances=1, reads=0, fills=0, updates=16, entering=16),
    }
    assert buffer == {
        "weights": Counts(tile=3, instances=2, reads=24, fills=3, updates=0, entering=3),
        "inputs": Counts(tile=4, instances=2, reads=24, fills=4 + 3 * 2, updates=0, entering=10),
        "outputs": Counts(tile=2, instances=2, reads=24 - 8, fills=0, updates=24, entering=8),
    }


def test_without_multicast_each_child_is_served_alone():
    chip = replace(CHIP, levels=(replace(DRAM, unshared=("inputs",)), BUFFER))
    assert count_accesses(ROW, chip, NEST)[0]["inputs"].reads == 2 * 10


def test_its_cost_by_hand():
    cost = evaluate(ROW, CHIP, NEST)
    assert cost.traffic_bytes == {"dram": 16 + 64, "buffer": 2 * (112 + 109)}
    assert list(cost.busy_s.items()) == [("compute", 24), ("dram", 40), ("buffer", 0), ("overhead", 7)]
    assert (cost.time_s, cost.bottleneck) == (47, "dram")
    assert cost.energies_j == {"compute": 144, "dram": 160 + 1280, "buffer": 2 * (112 + 218), "static": 5 * 47}


def test_a_step_over_a_siblings_tile_keeps_no_overlap():
    einsum = convolution(k=1, c=1, p=4, q=1, r=5, s=1)
    filter_row = LevelLoops(temporal=(Loop("R", 5),))
    adjacent = LoopNest((LevelLoops(x=(Loop("P", 2),)), LevelLoops(temporal=(Loop("P", 2),)), filter_row))
    interleaved = LoopNest((LevelLoops(temporal=(Loop("P", 2),)), LevelLoops(x=(Loop("P", 2),)), filter_row))
    assert counts_of(einsum, adjacent)[-1]["inputs"].fills == 5 + 1
    assert counts_of(einsum, interleaved)[-1]["inputs"].fills == 5 + 5


def test_a_window_that_wraps_around_is_fetched_whole():
    einsum = convolution(k=2, c=1, p=2, q=1, r=5, s=1)
    nest = LoopNest((LevelLoops(temporal=(Loop("K", 2), Loop("P", 2))), LevelLoops(temporal=(Loop("R", 5),))))
    assert counts_of(einsum, nest)[-1]["inputs"].fills == 2 * (5 + 1)
    assert counts_of(einsum, nest) == walk(einsum, CHIP, nest)


def test_counts_stay_exact_beyond_64_bits():
    size = 2**22 + 1
    nest = LoopNest((LevelLoops(temporal=tuple(Loop(dim, size) for dim in "NKC")),))
    assert counts_of(linear(n=size, k=size, c=size), nest)[0]["outputs"].reads == size**3 - size**2


@tries(500)
@given(st.sampled_from(FORMS + 2 * FORMS[:2]), st.integers(3, 6), st.integers(1, 4), st.integers(0, 2**32))
def test_counts_equal_a_literal_walk(form, primes, levels, seed):
    rng = Random(seed)
    einsum = tiny_einsum(rng, form, primes)
    nest = random_nest(rng, einsum, levels)
    machine = replace(CHIP, levels=tuple(replace(BUFFER, unshared=rng.choice([(), *SUBSETS])) for _ in range(levels)))
    assert count_accesses(einsum, machine, nest) == walk(einsum, machine, nest)


@pytest.mark.parametrize("case", timeloop_cases.CASES, ids=lambda case: case["id"])
def test_counts_cycles_and_energy_equal_timeloops(case):
    (einsum, machine, nest), expected = timeloop_cases.native(case["input"]), case["expected"]
    for memory, kept in zip(machine.levels, count_accesses(einsum, machine, nest), strict=True):
        theirs = expected["levels"].get(memory.name, {})
        assert {role.title() for role in kept} == theirs.keys()
        assert all(asdict(counts).items() >= theirs[role.title()].items() for role, counts in kept.items())

    cost = evaluate(einsum, machine, nest)
    assert 0 <= round(expected["cycles"] - cost.time_s, 3) <= 1  # Timeloop rounds up
    assert cost.energy_j == pytest.approx(expected["energy_pj"], rel=1e-9, abs=0.05)


@pytest.mark.parametrize(
    ("levels", "message"),
    [
        ((OUTER,), "the mapping has 1 levels, but the chip has 2"),
        ((OUTER, LevelLoops(temporal=(Loop("R", 3),))), "the loops over P multiply to 4, but P is 8"),
        ((OUTER, LevelLoops(temporal=(Loop("Z", 3),))), "`buffer` loops over Z"),
        ((OUTER, LevelLoops(temporal=(Loop("P", -2), Loop("R", -3)))), "a bound is at least 1"),
        ((replace(OUTER, x=(), y=OUTER.x), INNER), "`dram` spreads 2 ways along Y, but its fan-out there is 1"),
        ((OUTER, replace(INNER, keeps=("inputs",))), "`buffer` keeps weights, inputs, outputs, but the mapping gives"),
        ((replace(OUTER, keeps=()), INNER), "but the mapping gives it nothing"),
    ],
)
def test_an_illegal_nest_is_refused_with_the_reason(levels, message):
    with pytest.raises(InfeasibleError, match=re.escape(message)):
        evaluate(ROW, CHIP, LoopNest(levels))


def test_a_tile_that_is_too_large_is_refused_with_its_bytes():
    with pytest.raises(InfeasibleError) as caught:
        evaluate(ROW, replace(CHIP, levels=(DRAM, replace(BUFFER, capacity_bytes=12))), NEST)
    assert str(caught.value) == "`buffer` holds 12 B, but needs 15 B (weights 3 B + inputs 4 B + outputs 8 B)"
    assert caught.value.excess == 0.25
