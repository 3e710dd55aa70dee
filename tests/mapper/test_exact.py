"""The exact search, against brute force on tiny cases and against known facts on large ones."""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from functools import partial
from math import inf
from pathlib import Path
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dse.mapper import exact
from dse.mapper import search as searching
from dse.mapper.compulsory import compulsory
from dse.mapper.cost import non_dominated
from dse.mapper.evaluate import evaluate
from dse.mapper.exact import race, solver
from dse.mapper.exact.goal import goal_of
from dse.spec.errors import InfeasibleError
from dse.workload.einsum import ROLES, convolution, linear
from tests.mapper.brute_force import all_costs, best_score, score
from tests.mapper.designs import DESIGNS, design, level
from tests.mapper.tiny import FORMS, tiny_einsum, tiny_machine, with_dataflow, with_features
from tests.sampling import tries

search = partial(searching.search, padding=False)
OBJECTIVES = ("energy", "latency", "edp")
LAYER = convolution(k=128, c=64, p=28, q=28, r=3, s=3)
# Levels, how many of them fan out and how many choose what to keep; and the einsum's prime factors.
SHAPES = [
    (1, 1, 0, 5),
    (2, 1, 0, 6),
    (2, 2, 1, 4),
    (3, 0, 0, 5),
    (3, 1, 0, 4),
    (3, 2, 1, 3),
    (3, 1, 2, 2),
    (4, 2, 0, 3),
]


def check_against_brute_force(einsum, machine):
    costs = all_costs(einsum, machine)
    if not costs:
        with pytest.raises(InfeasibleError):
            search(einsum, machine, "edp")
        return
    least = compulsory(einsum, machine)
    assert least.dynamic_j <= min(cost.dynamic_energy_j for cost in costs) * (1 + 1e-9)
    assert least.busy_s + machine.start_s <= min(cost.time_s for cost in costs) * (1 + 1e-9)
    front = searching.search_front(einsum, machine, padding=False)
    assert front.is_whole
    assert points(front.costs) == pytest.approx(points(non_dominated(costs)), rel=1e-9)
    for objective in OBJECTIVES:
        best = best_score(costs, objective)
        found = search(einsum, machine, objective)
        assert found.optimal
        assert score(found, objective) == pytest.approx(best, rel=1e-9)
        check_bounds_admit(einsum, machine, objective, best[0])


def points(front):
    return [value for cost in front for value in (cost.time_s, cost.energy_j)]


def check_bounds_admit(einsum, machine, objective, value):
    """A beam can find the optimum in spite of a false bound. A pass that must beat a hair more than it cannot.

    A beam of one label, which drops nearly everything, must still leave a true floor.
    """
    goal, passes = goal_of(machine, objective), solver.Solver(einsum, machine)
    found, floor = passes.sweep(goal._replace(best=value * (1 + 1e-7)), None, lambda work: False)
    assert floor == inf
    assert score(evaluate(einsum, machine, found.nest), objective)[0] == pytest.approx(value, rel=1e-9)
    found, floor = passes.sweep(goal, 1, lambda work: False)
    reached = score(evaluate(einsum, machine, found.nest), objective)[0] if found else inf
    assert min(floor, reached) <= value * (1 + 1e-9)


@pytest.mark.parametrize(("levels", "fanouts", "free_levels", "primes"), SHAPES)
@tries(12)
@given(form=st.sampled_from(FORMS + FORMS[:2]), seed=st.integers(0, 2**32))
def test_the_search_equals_brute_force(levels, fanouts, free_levels, primes, form, seed):
    rng = Random(seed)
    check_against_brute_force(tiny_einsum(rng, form, primes), tiny_machine(rng, levels, fanouts, free_levels))


@pytest.mark.parametrize(("levels", "fanouts", "free_levels", "primes"), SHAPES)
@tries(15)
@given(form=st.sampled_from(FORMS + FORMS[:2]), seed=st.integers(0, 2**32), ruled=st.sampled_from([True, True, False]))
def test_dataflows_and_features_equal_brute_force(levels, fanouts, free_levels, primes, form, seed, ruled):
    rng = Random(seed)
    einsum = tiny_einsum(rng, form, primes)
    machine = with_features(rng, tiny_machine(rng, levels, fanouts, free_levels))
    check_against_brute_force(einsum, with_dataflow(rng, machine, einsum) if ruled else machine)


@pytest.mark.parametrize(("stride", "dilation"), [(1, 1), (2, 1), (1, 2), (2, 3)])
def test_diagonal_multicast_equals_brute_force(stride, dilation):
    einsum = convolution(k=1, c=1, p=12, q=1, r=6, s=1, stride=stride, dilation=dilation)
    machine = design(level("dram", inf, 50, 3, fanout=(6, 3)), level("buffer", 9, 1))
    check_against_brute_force(einsum, machine)


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("name", ["L3keep", "Eyeriss", "Simba"])
def test_bounds_admit_the_optimum_of_a_real_layer(name, objective):
    machine = replace(DESIGNS[name], static_w=100, launch_s=1e4)
    check_bounds_admit(LAYER, machine, objective, score(search(LAYER, machine, objective), objective)[0])


def test_a_single_mac():
    cost = search(linear(n=1, k=1, c=1), DESIGNS["L3keep"], "energy")
    assert cost.energy_j == 1 + 3 * 200 + 5 * 6 + 5 * 1


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_ample_room_leaves_only_compulsory_traffic_at_any_scale(objective):
    einsum = linear(n=65536, k=49152, c=12288, g=1024)
    assert einsum.macs > 2**53
    cost = search(einsum, design(level("dram", inf, 200), level("buffer", inf, 0, fanout=(128, 96))), objective)
    assert cost.optimal
    assert cost.traffic_bytes["dram"] == sum(einsum.words(role) for role in ROLES)
    assert cost.time_s == einsum.macs / (128 * 96)


def test_more_capacity_never_costs_more():
    machines = (design(level("dram", inf, 200), level("buffer", words, 6)) for words in (3, 100, 3000, 100_000))
    energies_j = [search(LAYER, machine, "energy").energy_j for machine in machines]
    assert energies_j == sorted(set(energies_j), reverse=True)


def test_the_letters_of_the_dimensions_do_not_matter():
    einsum = linear(n=96, k=200, c=56)
    transposed = replace(einsum, weights=einsum.inputs, inputs=einsum.weights)
    expected = score(search(linear(n=200, k=96, c=56), DESIGNS["Simba"], "edp"), "edp")
    assert score(search(transposed, DESIGNS["Simba"], "edp"), "edp") == pytest.approx(expected, rel=1e-9)


def test_ties_everywhere_still_end_in_a_proof():
    machine = replace(design(level("dram", inf, 0), level("buffer", 4096, 0, fanout=(8, 8))), mac_j=0)
    cost = search(LAYER, machine, "energy")
    assert (cost.optimal, cost.energy_j, cost.time_s) == (True, 0, LAYER.macs / 64)


def test_pausing_for_interrupts_changes_nothing(monkeypatch):
    expected = search(LAYER, DESIGNS["Simba"], "edp")
    monkeypatch.setattr(solver, "WORK_BETWEEN_POLLS", 1)
    assert search(LAYER, DESIGNS["Simba"], "edp") == expected


@pytest.mark.parametrize("objective", ["latency", "edp"])
def test_labels_that_outgrow_memory_are_proven_in_batches(monkeypatch, objective):
    expected = search(LAYER, DESIGNS["L3"], objective)
    monkeypatch.setattr(solver, "LABEL_BYTES", 12 * 2**20)  # one step has more labels than that
    found = search(LAYER, DESIGNS["L3"], objective)
    assert found.optimal
    assert score(found, objective) == pytest.approx(score(expected, objective), rel=1e-9)


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize(
    ("module", "budget", "value"),
    [(solver, "LABEL_BYTES", 0), (race, "WORK_LIMIT", 0), (exact, "TABLE_BYTES", 10**5)],
)
def test_a_spent_budget_gives_a_legal_mapping_without_a_proof(monkeypatch, module, budget, value, objective):
    machine = DESIGNS["Simba"]
    best = search(LAYER, machine, objective)
    monkeypatch.setattr(module, budget, value)
    found = search(LAYER, machine, objective)
    assert not found.optimal or (objective == "latency" and found.time_s == LAYER.macs / machine.units)
    assert evaluate(LAYER, machine, found.mapping).energies_j == found.energies_j
    assert 1 - found.gap - 1e-8 <= best.value(objective) / found.value(objective) <= 1 + 1e-9


def test_a_layer_that_fits_nowhere_names_the_smallest_size_that_works():
    machine = replace(design(level("dram", inf, 200), level("buffer", 4, 1, keeps="IO")), word_bytes=(1, 1, 4))
    message = "`buffer` holds 4 B, but needs 5 B (inputs 1 B + outputs 4 B), the smallest size that works"
    with pytest.raises(InfeasibleError, match=re.escape(message)):
        search(LAYER, machine, "energy")
    assert search(LAYER, replace(machine, levels=(machine.levels[0], level("buffer", 5, 1, keeps="IO"))), "energy")


def run_with_copy_of_jit(folder, callee_result, **environment):
    """Call a compiled function whose callee lives in another file, in a process of its own."""
    shutil.copy(Path(exact.__file__).with_name("jit.py"), folder)
    (folder / "callee.py").write_text(f"import jit\n@jit.inlined\ndef inner():\n    return {callee_result}\n")
    if not (caller := folder / "caller.py").exists():
        caller.write_text("import jit\nfrom callee import inner\n@jit.compiled\ndef outer():\n    return inner()\n")
    script = "import caller, jit\nwith jit.announcing_compilation():\n    print(caller.outer())"
    environment = {key: value for key, value in os.environ.items() if key != "NUMBA_CACHE_DIR"} | environment
    done = subprocess.run(
        [sys.executable, "-B", "-c", script], cwd=folder, env=environment, capture_output=True, text=True, check=True
    )
    return int(done.stdout), done.stderr.count("Compiling")


def test_the_cache_is_used_until_a_callee_changes(tmp_path):
    assert [run_with_copy_of_jit(tmp_path, result) for result in (1, 1, 2)] == [(1, 1), (1, 0), (2, 1)]


def test_compiling_needs_no_place_to_write(tmp_path):
    blocked = tmp_path / "__pycache__"
    blocked.write_text("a file, under which not even root can make a folder")
    assert run_with_copy_of_jit(tmp_path, 1, HOME=str(blocked), XDG_CACHE_HOME=str(blocked)) == (1, 1)
