"""Padding, budgets, and einsums outside the exact search's class."""

from dataclasses import replace
from itertools import count
from math import inf
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dse.hardware.dataflow import NO_LOOP, Dataflow, Span, Spans
from dse.mapper import exact, map_ops, milp
from dse.mapper.budget import Budget
from dse.mapper.compulsory import compulsory
from dse.mapper.evaluate import evaluate
from dse.mapper.exact.lattice import classify
from dse.mapper.exact.problem import table_bytes
from dse.mapper.mapping import Loop, extents_of
from dse.mapper.mapspace import as_loops
from dse.mapper.padding import padded_einsums
from dse.mapper.search import search, search_front
from dse.spec.errors import InfeasibleError, NoneFoundError
from dse.study.spec import load_spec
from dse.workload.einsum import Einsum, convolution, linear, plain
from tests.mapper.brute_force import all_costs, best_score
from tests.mapper.designs import DESIGNS, design, level
from tests.mapper.tiny import FORMS, random_nest, tiny_einsum, tiny_machine, with_dataflow
from tests.sampling import tries

LAYER = convolution(k=128, c=64, p=28, q=28, r=3, s=3)
ARRAY = design(level("dram", inf, 200, 128), level("buffer", 2**21, 6, fanout=(128, 128)), level("cell", 64, 1))


class Polls(Budget):
    """Spent after so many looks at it, so that no test depends on a clock."""

    def __init__(self, allowed):
        super().__init__()
        self.allowed, self.looks = allowed, count()

    @property
    def left_s(self):
        return 1.0 if next(self.looks) < self.allowed else 0.0


def test_seven_on_a_fan_out_of_four_runs_as_two_by_four():
    machine = design(level("dram", inf, 1, fanout=(4, 1)))
    cost = search(linear(n=1, k=7, c=1), machine, "latency")
    (loops,) = cost.mapping.levels
    assert (loops.temporal, loops.x, cost.time_s) == ((Loop("K", 2),), (Loop("K", 4),), 2)
    # 8 MACs, 8 weights, 8 outputs, and the input once at each step.
    assert cost.energy_j == 8 + 8 + 8 + 2
    assert search(linear(n=1, k=7, c=1), machine, "latency", padding=False).time_s == 7


@pytest.mark.parametrize("objective", ["energy", "latency", "edp"])
@pytest.mark.parametrize("neighbour", [(512, 896, 3200), (512, 770, 3080)])
def test_primes_cost_little_more_than_their_round_neighbours(objective, neighbour):
    awkward = search(linear(n=509, c=769, k=3079), ARRAY, objective)
    rounded = search(linear(**dict(zip("nck", neighbour, strict=True))), ARRAY, objective, padding=False)
    assert awkward.optimal
    assert awkward.value(objective) <= 1.1 * rounded.value(objective)


def test_a_prime_is_padded_no_further_than_the_array_asks():
    machine = load_spec("output_stationary").silicon.machine("int8")
    snug = search(linear(n=512, c=770, k=25 * 124), machine, "edp", padding=False)
    assert search(linear(n=509, c=769, k=3079), machine, "edp").value("edp") <= snug.value("edp") * (1 + 1e-9)


@pytest.mark.parametrize("chip", ["output_stationary", "weight_stationary", "eyeriss"])
@pytest.mark.parametrize(("side", "larger"), [(13, 14), (26, 28), (35, 36), (49, 50), (51, 55), (57, 58)])
def test_an_odd_image_costs_little_more_than_a_larger_one(chip, side, larger):
    silicon = load_spec(chip).silicon
    machine, layer = silicon.machine(*silicon.chip.compute), convolution(k=384, c=256, p=1, q=1, r=3, s=3)
    odd, rounded = (search(layer.resized(P=each, Q=each), machine, "edp") for each in (side, larger))
    assert odd.value("edp") <= 1.1 * rounded.value("edp")


def test_a_maximum_pads_a_size_whose_own_divisors_leave_too_large_a_tile():
    flow = Dataflow(temporal=Spans((("K", Span(1, 4)),)))
    machine = design(replace(level("dram", inf, 9), dataflow=flow), level("buffer", 9, 1))
    assert search(linear(n=1, k=13, c=1), machine, "edp").mapping.extents() == {"K": 16}


@tries(40)
@given(sizes=st.tuples(*[st.integers(1, 5000)] * 3), name=st.sampled_from(["L3keep", "Eyeriss", "Simba"]))
def test_padding_only_adds_and_never_costs_more(sizes, name):
    einsum, machine = linear(**dict(zip("nck", sizes, strict=True))), DESIGNS[name]
    *padded, own = padded_einsums(einsum, machine)
    assert own == einsum
    assert all(size <= each.sizes[dim] < 2 * size for each in padded for dim, size in einsum.dims)
    found = search(einsum, machine, "edp")
    assert found.value("edp") <= search(einsum, machine, "edp", padding=False).value("edp") * (1 + 1e-9)
    assert found.energies_j == evaluate(einsum, machine, found.mapping).energies_j


def test_the_best_padded_size_equals_brute_force():
    einsum = linear(n=5, k=7, c=2)
    machine = design(level("dram", inf, 9, 6, fanout=(4, 3)), level("buffer", 6, 1))
    found = search(einsum, machine, "edp")
    costs = [cost for size in found.searched for cost in all_costs(size, machine)]
    assert len(found.searched) > 2
    assert found.value("edp") == pytest.approx(best_score(costs, "edp")[0])
    assert milp.search(einsum, machine, "edp").value("edp") == pytest.approx(found.value("edp"))


def test_a_pinned_bound_pads_a_dimension_that_it_does_not_divide():
    flow = Dataflow(x=Spans((("K", Span(16, 16)),)))
    machine = design(replace(level("dram", inf, 1, fanout=(16, 1)), dataflow=flow))
    assert search(linear(n=1, k=20, c=1), machine, "energy").mapping.extents() == {"K": 32}
    with pytest.raises(InfeasibleError, match="no loops over K that the dataflow allows multiply to 20"):
        search(linear(n=1, k=20, c=1), machine, "energy", padding=False)


@pytest.mark.parametrize(
    ("einsum", "flow", "padded"),
    [
        (linear(n=1, k=7, c=1), Dataflow(temporal=Spans((("K", Span(2)),))), {"K": 8}),
        (linear(n=1, k=6, c=3), Dataflow(x=Spans((("K", Span(2)), ("C", Span(2))))), {"K": 6, "C": 4}),
    ],
)
def test_a_minimum_pads_a_size_whose_own_divisors_are_too_large(einsum, flow, padded):
    machine = design(level("dram", inf, 9), replace(level("buffer", 12, 1, fanout=(4, 1)), dataflow=flow))
    assert search(einsum, machine, "edp").mapping.extents() == padded


def test_a_padded_size_that_is_too_large_to_prove_does_not_hide_the_layers_own(monkeypatch):
    einsum, machine = linear(n=19, k=19 * 23, c=23), DESIGNS["L3keep"]
    own = search(einsum, machine, "energy", padding=False)
    monkeypatch.setattr(exact, "TABLE_BYTES", table_bytes(machine, classify(einsum)))
    assert search(einsum, machine, "energy").energy_j <= own.energy_j


@tries(60)
@given(form=st.sampled_from(FORMS), seed=st.integers(0, 2**32))
def test_with_everything_pinned_the_search_returns_that_mapping(form, seed):
    def pins(loops):
        return Spans(tuple((dim, Span(bound, bound)) for dim, bound in loops), NO_LOOP)

    rng = Random(seed)
    einsum = tiny_einsum(rng, form, 9)
    nest = random_nest(rng, einsum, 3)
    levels, memories = [], []
    for index, loops in enumerate(nest.levels):
        temporal, x, y = (as_loops(extents_of(part).items()) for part in (loops.temporal, loops.x, loops.y))
        levels.append(replace(loops, temporal=temporal, x=x, y=y))
        flow = Dataflow(pins(temporal), tuple(dim for dim, _ in temporal), x=pins(x), y=pins(y))
        memories.append(
            replace(level(f"l{index}", inf, 9 - index, fanout=(999, 999)), keeps=loops.keeps, dataflow=flow)
        )
    found = search(einsum, design(*memories), "edp")
    assert found.optimal
    for got, pinned in zip(found.mapping.levels, levels, strict=True):
        assert (got.temporal, set(got.x), set(got.y), got.keeps) == (
            pinned.temporal,
            set(pinned.x),
            set(pinned.y),
            pinned.keeps,
        )


@pytest.mark.parametrize("objective", ["energy", "latency", "edp"])
@pytest.mark.parametrize("polls", [0, 3, 12, 20, 30, 45])
def test_a_search_stopped_at_any_point_has_a_mapping_and_a_true_gap(polls, objective):
    best = search(LAYER, DESIGNS["Simba"], objective).value(objective)
    found = search(LAYER, DESIGNS["Simba"], objective, budget=Polls(polls))
    assert 1 - found.gap - 1e-8 <= best / found.value(objective) <= 1 + 1e-9
    assert found.optimal == (found.gap == 0)


@tries(60)
@given(seed=st.integers(0, 2**32))
def test_no_time_at_all_is_never_infeasible(seed):
    rng = Random(seed)
    einsum = tiny_einsum(rng, "convolution", 6)
    machine = with_dataflow(rng, tiny_machine(rng, 3, 1, 1), einsum)
    try:
        best = search(einsum, machine, "edp")
    except InfeasibleError:
        return
    assert search(einsum, machine, "edp", budget=Budget(0)).value("edp") >= best.value("edp") * (1 - 1e-9)


def test_what_a_clock_cut_short_is_not_remembered():
    machine = replace(DESIGNS["Eyeriss"], static_w=7)
    assert not map_ops([LAYER], machine, "edp", budget=Budget(0))[0].optimal
    assert map_ops([LAYER], machine, "edp")[0].optimal


def test_a_front_runs_from_the_fastest_to_the_leanest():
    einsum, machine = convolution(k=96, c=48, p=13, q=13, r=3, s=3), DESIGNS["Eyeriss"]
    front, is_whole = search_front(einsum, machine)
    assert len(front) > 1
    assert is_whole
    for objective in ("energy", "latency", "edp"):
        best = search(einsum, machine, objective).value(objective)
        assert min(cost.value(objective) for cost in front) == pytest.approx(best)
    assert not search_front(einsum, machine, budget=Polls(40)).is_whole


SMALL = convolution(k=2, c=2, p=4, q=1, r=3, s=1)
OUTSIDERS = {
    "`outputs` has a window": replace(SMALL, inputs=SMALL.outputs, outputs=SMALL.inputs),
    "Z indexes fewer than two": replace(SMALL.resized(C=1), dims=(*SMALL.resized(C=1).dims, ("Z", 2))),
    "a dimension indexes `weights` twice": replace(SMALL, weights=(*SMALL.weights, (("K", 1),))),
    "`inputs` has 3 windows": replace(SMALL, inputs=((("C", 1), ("K", 2)), *SMALL.inputs[-2:])),
    "a window does not add": replace(SMALL, inputs=((("C", 2), ("R", 1)), (("P", 1),))),
}


@pytest.mark.parametrize(("reason", "einsum"), OUTSIDERS.items(), ids=OUTSIDERS)
def test_an_einsum_of_another_form_is_annealed_to_the_optimum_but_not_called_optimal(reason, einsum):
    machine = design(level("dram", inf, 50, 2, fanout=(2, 1)), level("buffer", 9, 1))
    found, costs = search(einsum, machine, "edp", padding=False), all_costs(einsum, machine)
    assert found.value("edp") == pytest.approx(best_score(costs, "edp")[0])
    assert not found.optimal
    assert reason in found.why_unproven
    assert compulsory(einsum, machine).dynamic_j <= min(cost.energy_j for cost in costs)


def test_padding_an_einsum_of_another_form_never_costs_more():
    einsum = OUTSIDERS["`outputs` has a window"].resized(K=7)
    machine = design(level("dram", inf, 50, 0.5, fanout=(4, 1)), level("buffer", 9, 1))
    padded, own = (search(einsum, machine, "latency", padding=padding) for padding in (True, False))
    assert padded.time_s <= own.time_s
    assert einsum in padded.searched


def test_an_empty_search_that_proves_nothing_is_not_infeasible():
    flow = Dataflow(spatial=Spans((("K", Span(2)), ("C", Span(2)))))
    machine = design(replace(level("dram", inf, 1, fanout=(5, 1)), dataflow=flow))
    with pytest.raises(NoneFoundError, match="though one may exist; loosen the dataflow"):
        search(OUTSIDERS["`outputs` has a window"].resized(K=3), machine, "edp", padding=False)


def test_a_convolution_in_three_dimensions_costs_no_more_than_its_slices():
    flat = convolution(k=32, c=16, p=14, q=14, r=3, s=3)
    dims, window = (*flat.dims, ("D", 8), ("T", 3)), (("D", 1), ("T", 1))
    solid = Einsum(dims, flat.weights + plain("T"), (*flat.inputs, window), flat.outputs + plain("D"))
    slices = search(flat.resized(N=8, C=48), DESIGNS["L3keep"], "edp")
    assert search(solid, DESIGNS["L3keep"], "edp").value("edp") <= slices.value("edp")


@pytest.mark.parametrize(("stride", "dilation", "rows"), [(1, 1, 7), (2, 1, 11), (4, 1, 15), (2, 2, 7), (2, 3, 13)])
def test_compulsory_traffic_counts_each_input_once(stride, dilation, rows):
    assert rows == len({stride * p + dilation * r for p in range(5) for r in range(3)})
    einsum = convolution(k=1, c=1, p=5, q=1, r=3, s=1, stride=stride, dilation=dilation)
    assert compulsory(einsum, ARRAY).traffic_bytes == 3 + rows + 5
