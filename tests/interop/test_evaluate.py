"""Given mappings, against Timeloop's answers, a walk on sets of words, and cases worked by hand."""

from dataclasses import replace
from math import prod
from random import Random
from statistics import median

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dse.hardware.machine import Machine, Memory
from dse.interop.timeloop import evaluate
from dse.mapper.counts import count_accesses
from dse.mapper.mapping import LevelLoops, Loop, LoopNest
from dse.mapper.timeloop_counts import count_as_timeloop
from dse.mapper.timeloop_rules import TimeloopRules
from dse.workload.einsum import ROLES, convolution
from tests.interop.inputs import CASES, CYCLES, ENERGY_PJ, reference_cases, small
from tests.interop.sampled_walk import sampled_walk
from tests.mapper.tiny import random_nest
from tests.sampling import tries

PERFECT = [case for case in CASES if "imperfect" not in case["tags"]]


def assert_equal(answer, expected):
    assert (answer["legal"], answer.get("reason")) == (expected["legal"], expected.get("reason"))
    if expected["legal"]:
        assert answer["levels"] == expected["levels"]
        assert (answer["cycles"], answer["macs"]) == (expected["cycles"], expected["macs"])
        assert answer["energy_pj"] == pytest.approx(expected["energy_pj"], rel=1e-9, abs=0.05)


@pytest.mark.parametrize("case", PERFECT, ids=lambda case: case["id"])
def test_an_answer_equals_timeloops(case):
    assert_equal(evaluate(case["input"]), case["expected"])


@pytest.mark.parametrize("name", ["model_cases.jsonl.gz", "upstream_cases.jsonl.gz"])
def test_all_recorded_answers_are_equalled(name):
    for case in reference_cases(name):
        if "imperfect" not in case.get("tags", ()):
            assert_equal(evaluate(case["input"]), case["expected"])


def test_without_link_transfers_an_answer_equals_timeloops():
    cases = [case for case in PERFECT if "expected_without_links" in case]
    assert cases
    for case in cases:
        mapping = [entry | {"no_link_transfer": ["*"]} for entry in case["input"]["mapping"]]
        assert_equal(evaluate(case["input"] | {"mapping": mapping}), case["expected_without_links"])


@tries(300)
@given(st.integers(0, 2**32), st.integers(1, 3))
def test_counts_equal_a_walk_as_timeloop_makes_it(seed, depth):
    rng = Random(seed)
    sizes = {"p": rng.choice([4, 6, 8, 12]), "r": rng.choice([2, 3, 4, 6]), "q": rng.choice([1, 1, 4])}
    einsum = convolution(**sizes, k=rng.choice([1, 2]), c=1, s=rng.choice([1, 2]), stride=rng.choice([1, 1, 1, 2]))
    nest = LoopNest(tuple(replace(level, keeps=ROLES) for level in random_nest(rng, einsum, depth).levels))
    widths = [prod(loop.bound for loop in level.x) + rng.choice([0, 0, 1]) for level in nest.levels]
    machine = Machine(tuple(Memory("level", 1, 1, fanout=(width, 999)) for width in widths), clock_hz=1, mac_j=1)
    counts = count_as_timeloop(einsum, machine, nest, [TimeloopRules()] * depth)
    for role in ("weights", "inputs"):
        assert [(kept[role].reads, kept[role].fills) for kept in counts] == sampled_walk(einsum, machine, nest, role)


def test_inner_loops_wrap_around_from_their_second_iteration():
    """`for P in 4: for R in 3` over a one-word buffer needs 12 fills. Timeloop says 9."""
    einsum, machine = convolution(k=1, c=1, p=4, q=1, r=3, s=1), Machine((Memory("level", 1, 1),) * 2, 1, 1)
    nest = LoopNest((LevelLoops((Loop("P", 4), Loop("R", 3))), LevelLoops()))
    assert count_accesses(einsum, machine, nest)[1]["inputs"].fills == 12
    assert count_as_timeloop(einsum, machine, nest, [TimeloopRules()] * 2)[1]["inputs"].fills == 9


def test_a_small_design_by_hand():
    answer = evaluate(small())
    assert (answer["cycles"], answer["energy_pj"], answer["warnings"]) == (CYCLES, ENERGY_PJ, [])
    assert answer["levels"]["RF"]["Inputs"] == {"tile": 4, "instances": 2, "reads": 24, "fills": 10, "updates": 0}
    assert sum(answer["energy_parts_pj"].values()) == ENERGY_PJ
    assert answer["metrics"] == pytest.approx(
        {"time_s": 24e-9, "energy_j": ENERGY_PJ * 1e-12, "edp_j_s": ENERGY_PJ * 24e-21, "macs": 48, "utilisation": 1},
        abs=0,
        rel=1e-9,
    )


def with_setting(target, kind, **setting):
    inputs = small()
    inputs["mapping"].append({"target": target, "type": kind, **setting})
    return inputs


@pytest.mark.parametrize(
    ("inputs", "path", "words"),
    [
        (with_setting("DRAM", "spatial", no_reuse=["Inputs"]), ("DRAM", "Inputs", "reads"), 2 * 10),
        (with_setting("RF", "temporal", no_reuse=["Weights"]), ("RF", "Weights", "fills"), 4 * 3),
        (with_setting("RF", "temporal", no_temporal_reuse=["Inputs"]), ("DRAM", "Inputs", "reads"), 4 * 4),
        (with_setting("RF", "temporal", rmw_first_update=["Outputs"]), ("RF", "Outputs", "reads"), 24),
        (with_setting("RF", "datatype", no_coalesce=["Weights"]), ("DRAM", "Weights", "reads"), 48),
        (with_setting("RF", "datatype", no_coalesce=["Outputs"]), ("RF", "Outputs", "fills"), 24),
        (with_setting("RF", "bypass", bypass=["Inputs"]), ("DRAM", "Inputs", "reads"), 24),
    ],
)
def test_settings_that_change_counts(inputs, path, words):
    answer = evaluate(inputs)
    level, tensor, count = path
    assert answer["levels"][level][tensor][count] == words
    assert evaluate(inputs | {"mapping": answer["mapping"]}) == answer


@pytest.mark.parametrize(
    ("attributes", "cycles", "extra_pj"),
    [
        ({"DRAM": {"bandwidth": 0.7}}, 46, 0),
        ({"DRAM": {"shared_bandwidth": 0.6}}, 54, 0),
        ({"DRAM": {"read_bandwidth": 0.5, "per_dataspace_bandwidth_consumption_scale": {"Inputs": 3}}}, 72, 0),
        ({"DRAM": {"network_fill_latency": 5, "network_drain_latency": 2}}, 31, 0),
        ({"DRAM": {"width": 64}}, 24, (2 + 3 - 16) * 10 + (4 - 16) * 20),
        ({"DRAM": {"vector_access_energy": 1}}, 24, 32 - 480),
        ({"RF": {"width": 32, "cluster_size": 2}}, 24, -138),
    ],
)
def test_attributes_that_change_the_price(attributes, cycles, extra_pj):
    answer = evaluate(small(**attributes))
    assert (answer["cycles"], answer["energy_pj"]) == (cycles, ENERGY_PJ + extra_pj)


def test_idle_instances_leak_only_if_a_level_above_gates_them():
    def leaked(**attributes):
        inputs = small(RF=attributes, mapping=[{"target": "DRAM", "type": "temporal", "factors": "K2 R3 P8"}])
        without = evaluate(inputs)["energy_pj"]
        inputs["ERT"]["tables"][1]["actions"].append({"name": "leak", "energy": 1})
        return evaluate(inputs)["energy_pj"] - without

    assert (leaked(), leaked(power_gated_at="DRAM")) == (48, 2 * 48)


def test_the_dearest_variant_of_an_action_counts_in_either_form_of_ert():
    listed, mapped = small(), small()
    listed["ERT"]["tables"][0]["actions"].append({"name": "read", "arguments": {"delta": 1}, "energy": 11})
    mapped["ERT"] = {
        "version": 0.2,
        "tables": {
            "system.DRAM": {"read": [{"energy": 11}, {"energy": 10}], "write": {"energy": 20}},
            "system.PE[0..1].RF": {"read": {"energy": 1}, "write": {"energy": 2}},
            "system.PE[0..1].MAC": {"mac_random": {"energy": 3}},
        },
    }
    assert evaluate(listed)["energy_pj"] == evaluate(mapped)["energy_pj"] == ENERGY_PJ + 16


def test_without_an_ert_energies_are_estimated_and_it_says_so():
    old, new = (evaluate(small(ERT=None, RF={"technology": process})) for process in ("65nm", "7nm"))
    assert old["estimated_components"] == ["DRAM", "RF", "MAC"]
    assert "no ERT" in old["warnings"][0]
    assert "65 nm" in old["warnings"][0]
    assert 0 < new["energy_parts_pj"]["RF"] < old["energy_parts_pj"]["RF"] < old["energy_parts_pj"]["DRAM"]


@pytest.mark.parametrize(
    ("inputs", "reason", "message"),
    [
        (small(RF={"depth": 8}), "capacity", "`RF` holds 8 words, but needs 9 (Weights 3 + Inputs 4 + Outputs 2)"),
        (small(RF={"depth": 17, "multiple_buffering": 2}), "capacity", "holds 8 words for each of 2 copies"),
        (with_setting("DRAM", "spatial", split=0), "fanout", "spreads 2 ways along Y, but its fan-out there is 1"),
        (with_setting("DRAM", "datatype", bypass=["Inputs"]), "bypass", "`DRAM` loops over P, but neither it nor"),
    ],
)
def test_an_illegal_mapping_gets_its_reason(inputs, reason, message):
    answer = evaluate(inputs)
    assert (answer["legal"], answer["reason"]) == (False, reason)
    assert message in answer["message"]


def test_a_tensor_may_live_below_the_outermost_level():
    levels = evaluate(with_setting("DRAM", "datatype", bypass=["Weights"]))["levels"]
    assert "Weights" not in levels["DRAM"]
    assert (levels["RF"]["Weights"]["reads"], levels["RF"]["Weights"]["fills"]) == (24, 0)


def test_a_shorter_last_trip_does_no_padded_work():
    inputs = small()
    inputs["problem"]["instance"]["P"] = 7
    inputs["mapping"][2]["factors"] = "R=3 P=2,1"
    answer = evaluate(inputs)
    assert (answer["macs"], answer["cycles"]) == (42, 24)
    assert answer["levels"]["RF"]["Outputs"] == {"tile": 2, "instances": 2, "reads": 14, "fills": 0, "updates": 21}
    assert answer["levels"]["DRAM"]["Outputs"] == {"tile": 14, "instances": 1, "reads": 0, "fills": 0, "updates": 14}
    assert answer["levels"]["DRAM"]["Weights"]["reads"] == 6
    assert evaluate(inputs | {"mapping": answer["mapping"]}) == answer


@pytest.mark.parametrize("case", [case for case in CASES if case not in PERFECT], ids=lambda case: case["id"])
def test_six_chosen_imperfect_cases_come_close_to_timeloops_answer(case):
    """These are among the closest. The next test has the bounds of all."""
    answer = evaluate(case["input"])
    assert answer["cycles"] == case["expected"]["cycles"]
    assert answer["energy_pj"] == pytest.approx(case["expected"]["energy_pj"], rel=0.02)


@pytest.mark.parametrize(
    ("is_spatial", "count", "equal", "equal_cycles", "median_error", "worst_error", "worst_cycles"),
    [(False, 26, 15, 22, 1e-9, 0.031, 1.013), (True, 18, 0, 14, 0.0165, 0.35, 2.3)],
)
def test_all_imperfect_cases_keep_the_manuals_bounds(
    is_spatial, count, equal, equal_cycles, median_error, worst_error, worst_cycles
):
    pairs = [
        (evaluate(case["input"]), case["expected"])
        for case in reference_cases("model_cases.jsonl.gz")
        if "imperfect" in case["tags"] and ("imperfect-spatial" in case["tags"]) == is_spatial
    ]
    errors = [abs(ours["energy_pj"] / theirs["energy_pj"] - 1) for ours, theirs in pairs]
    ratios = [ours["cycles"] / theirs["cycles"] for ours, theirs in pairs]
    assert len(pairs) == count
    assert sum(ours["levels"] == theirs["levels"] for ours, theirs in pairs) >= equal
    assert ratios.count(1) >= equal_cycles
    assert median(errors) <= median_error
    assert max(errors) <= worst_error
    assert max(*ratios, 1 / min(ratios)) <= worst_cycles
