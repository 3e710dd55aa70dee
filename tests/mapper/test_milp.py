"""The MILP against brute force on tiny cases, and it and the exact search against each other on large ones."""

import signal
from dataclasses import replace
from functools import partial
from math import inf
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dse.hardware.dataflow import Dataflow, Span, Spans
from dse.hardware.machine import Systolic
from dse.mapper import milp
from dse.mapper.budget import Budget
from dse.mapper.evaluate import evaluate
from dse.mapper.search import search
from dse.spec.errors import InfeasibleError
from dse.study.spec import load_spec
from dse.workload.einsum import ROLES, activation_product, convolution, linear
from tests.mapper.brute_force import all_costs, best_score, score
from tests.mapper.designs import DESIGNS, design, level
from tests.mapper.tiny import tiny_einsum, tiny_machine, with_dataflow, with_features
from tests.sampling import tries

OBJECTIVES = ("energy", "latency", "edp")
FORMS = ("linear", "input gradient", "attention", "attention gradient")
GEMM = linear(n=512, k=768, c=768)
ATTENTION = activation_product(g=12, p=512, k=512, c=64)
POINTWISE = convolution(k=512, c=2048, p=7, q=7, r=1, s=1)


exact_search, milp_search = partial(search, padding=False), partial(milp.search, padding=False)


def random_case(seed, levels, fanouts, free_levels, primes, roomier=1):
    """Every feature that the MILP models turns up, and half the machines have a dataflow."""
    rng = Random(seed)
    einsum = tiny_einsum(rng, rng.choice(FORMS), primes)
    machine = with_features(rng, tiny_machine(rng, levels, fanouts, free_levels))
    memories = tuple(replace(memory, capacity_bytes=memory.capacity_bytes * roomier) for memory in machine.levels)
    machine = replace(machine, levels=memories, systolic=None)
    return einsum, rng.choice([machine, with_dataflow(rng, machine, einsum)])


def check(einsum, machine, objective, expected):
    """`expected` is the best score, or None where nothing fits."""
    if expected is None:
        with pytest.raises(InfeasibleError):
            milp_search(einsum, machine, objective)
        return
    found = milp_search(einsum, machine, objective)
    assert (found.optimal, found.gap) == (True, 0)
    assert score(found, objective) == pytest.approx(expected, rel=1e-8, abs=0)


def check_against_the_exact_search(einsum, machine, objective):
    try:
        best = exact_search(einsum, machine, objective)
    except InfeasibleError:
        check(einsum, machine, objective, None)
    else:
        assert best.optimal
        check(einsum, machine, objective, score(best, objective))


@pytest.mark.parametrize("shape", [(1, 1, 0, 5), (2, 1, 1, 4), (3, 1, 0, 4), (3, 2, 1, 2)], ids=str)
@tries(8)
@given(seed=st.integers(0, 2**32))
def test_it_equals_brute_force(shape, seed):
    einsum, machine = random_case(seed, *shape)
    costs = all_costs(einsum, machine)
    for objective in OBJECTIVES:
        check(einsum, machine, objective, best_score(costs, objective) if costs else None)


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("shape", [(3, 2, 1, 7), (4, 1, 0, 8)], ids=str)
@tries(4)
@given(seed=st.integers(0, 2**32))
def test_it_equals_the_exact_search_on_random_machines(shape, objective, seed):
    check_against_the_exact_search(*random_case(seed, *shape, roomier=4), objective)


@pytest.mark.parametrize(
    ("name", "einsum", "objective"),
    [
        ("L3keep", GEMM, "energy"),
        ("Simba", POINTWISE, "latency"),
        ("L3", GEMM.resized(K=2304), "latency"),  # many nests tie in time, and a tight cap hides them from HiGHS
        ("L4", ATTENTION, "edp"),
    ],
)
def test_it_equals_the_exact_search_on_whole_layers(name, einsum, objective):
    check_against_the_exact_search(einsum, DESIGNS[name], objective)


@pytest.mark.parametrize(("einsum", "objective"), [(GEMM, "edp"), (ATTENTION, "energy"), (POINTWISE, "latency")])
def test_it_equals_the_exact_search_on_the_shipped_eyeriss(einsum, objective):
    check_against_the_exact_search(einsum, load_spec("eyeriss").silicon.machine("int16"), objective)


def test_the_least_edp_may_lie_between_the_ends_of_the_front():
    einsum = linear(n=96, k=200, c=56)
    machine = design(level("dram", inf, 20, 32), level("buffer", 1024, 6, 64, fanout=(256, 1)), level("file", 64, 1))
    frugal, fast, best = (score(exact_search(einsum, machine, objective), "edp") for objective in OBJECTIVES)
    assert best[0] < 0.95 * min(frugal[0], fast[0])
    check(einsum, machine, "edp", best)


def test_proven_optima_are_reached(measured):
    rows = [row for row in measured("mapper/optima.csv") if row["R"] == row["S"] == row["stride"] == "1"]
    assert rows
    for row in rows[::150]:
        einsum = convolution(**{key.lower(): int(row[key]) for key in "NPQKCRSG"})
        cost = milp_search(einsum, DESIGNS[row["design"]], row["objective"])
        assert score(cost, row["objective"])[0] == pytest.approx(float(row["optimum"]), rel=2e-9)


def test_a_single_mac():
    assert milp_search(linear(n=1, k=1, c=1), DESIGNS["L3keep"], "edp").energy_j == 1 + 3 * 200 + 5 * 6 + 5 * 1


@pytest.mark.parametrize(("invited", "cycles"), [((), 4), ((("K", Span()),), 1)])
def test_a_dimension_takes_both_axes_only_if_both_invite_it(invited, cycles):
    dataflow = Dataflow(x=Spans(invited), y=Spans(invited))
    machine = design(replace(level("dram", inf, 1, fanout=(4, 4)), dataflow=dataflow))
    assert milp_search(linear(n=1, k=16, c=1), machine, "latency").time_s == cycles


def test_ample_room_leaves_only_compulsory_traffic_at_any_scale():
    einsum = linear(n=65536, k=49152, c=12288, g=1024)
    cost = milp_search(einsum, design(level("dram", inf, 200), level("buffer", inf, 0, fanout=(128, 96))), "energy")
    assert cost.traffic_bytes["dram"] == sum(einsum.words(role) for role in ROLES)
    assert cost.time_s == einsum.macs / (128 * 96)


def test_one_byte_in_a_quarter_of_a_billion_decides_a_tile():
    einsum, square = linear(n=2**15, k=2**15, c=2**15), 2**28 + 2 * 2**14
    machines = (design(level("dram", inf, 200), level("buffer", words, 1)) for words in (square, square - 1))
    roomy, tight = (milp_search(einsum, machine, "energy") for machine in machines)
    assert roomy.optimal
    assert tight.optimal
    assert roomy.energy_j < tight.energy_j


def test_a_layer_that_fits_nowhere_names_the_level():
    machine = design(level("dram", inf, 200), replace(level("buffer", 3, 1, keeps="IO"), buffering=2))
    with pytest.raises(InfeasibleError, match="`buffer` holds 3 B, but needs 4 B") as caught:
        milp_search(GEMM, machine, "edp")
    assert caught.value.excess == pytest.approx(1 / 3)


@pytest.mark.parametrize(
    ("dataflow", "reason"),
    [
        (Dataflow(temporal=Spans((("N", Span(5, 5)),))), "no loops over N that the dataflow allows"),
        (Dataflow(spatial=Spans((("N", Span(8, 8)), ("K", Span(8, 8)), ("C", Span(4, 4))))), "obeys the dataflow"),
    ],
)
def test_a_dataflow_that_no_nest_obeys_is_infeasible(dataflow, reason):
    machine = design(level("dram", inf, 200), replace(level("buffer", inf, 1, fanout=(16, 16)), dataflow=dataflow))
    with pytest.raises(InfeasibleError, match=reason):
        milp_search(GEMM, machine, "energy")


@pytest.mark.parametrize(
    ("einsum", "changes", "reason"),
    [
        (POINTWISE.resized(R=3), {}, "its inputs have a sliding window over P and R"),
        (convolution(k=8, c=8, p=4, q=4, r=1, s=1, stride=2), {}, "its inputs have a stride of 2 along P"),
        (replace(GEMM, weights=(*GEMM.weights, (("K", 1),))), {}, "a dimension indexes its weights twice"),
        (replace(GEMM, dims=(*GEMM.dims, ("Z", 2))), {}, "Z indexes fewer than two"),
        (GEMM, {"systolic": Systolic(2, "weights", 16, 16)}, "systolic array"),
    ],
)
def test_a_case_outside_the_class_is_refused_with_the_reason(einsum, changes, reason):
    machine = replace(DESIGNS["L3keep"], **changes)
    assert reason in milp.why_not(einsum, machine)


def test_padding_can_put_a_layer_outside_the_class():
    flow = Dataflow(temporal=Spans((("S", Span(2)),)))
    machine = design(level("dram", inf, 200), replace(level("buffer", 99, 1), dataflow=flow))
    assert "sliding window" in milp.why_not(POINTWISE, machine)


def test_a_gpu_is_refused():
    assert "waves" in milp.why_not(GEMM, load_spec("h100_sxm").silicon.machine("bf16"))


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_no_time_is_not_mistaken_for_no_mapping(objective):
    found, best = (
        milp_search(GEMM, DESIGNS["L3keep"], objective, budget=Budget(0)),
        exact_search(GEMM, DESIGNS["L3keep"], objective),
    )
    assert not found.optimal
    assert found.value(objective) * (1 - found.gap) <= best.value(objective) * (1 + 1e-9)


class Interrupting(Budget):
    """Presses Ctrl-C when it is asked for the time once too often, which happens inside the solver."""

    def __init__(self, polls):
        super().__init__()
        self.polls = polls

    @property
    def left_s(self):
        self.polls -= 1
        if self.polls == 0:
            signal.raise_signal(signal.SIGINT)
        return super().left_s


@pytest.mark.parametrize("objective", ["energy", "edp"])
def test_ctrl_c_gives_a_legal_mapping_and_a_true_gap_in_silence(objective, capfd, caplog):
    machine, budget = DESIGNS["L4"], Interrupting(polls=150)
    with budget.ended_by_interrupt():
        found = milp_search(GEMM, machine, objective, budget=budget)
    assert (capfd.readouterr(), caplog.text) == (("", ""), "")
    assert budget.polls > -10
    assert not found.optimal
    assert evaluate(GEMM, machine, found.mapping).energy_j == found.energy_j
    value, best = (score(cost, objective)[0] for cost in (found, exact_search(GEMM, machine, objective)))
    assert 0 < value * (1 - found.gap) <= best <= value * (1 + 1e-9)


def test_a_ctrl_c_that_no_budget_catches_reaches_the_caller():
    with pytest.raises(KeyboardInterrupt):
        milp_search(GEMM, DESIGNS["L4"], "energy", budget=Interrupting(polls=5))
