"""The search equals timing every plan, and each of its fast paths equals the slow one."""

import json
import subprocess
import sys
from functools import cache
from itertools import product

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import dse
from dse.training.bounds import along_the_busiest, least_block_s, least_macs
from dse.training.candidates import fitting_plans
from dse.training.memory import memory_by_rank, peak_memory_bytes
from dse.training.plans import Plans
from dse.training.scored import score_plan
from dse.training.search import fastest_plans
from dse.training.step import score_steps
from tests.sampling import tries
from tests.training.clusters import (
    CNN,
    DENSE,
    LONG,
    LOSSY,
    MOE,
    OFFLOADS,
    ORDERS,
    SCHEDULES,
    TINY,
    cluster,
    problem,
    some_of,
    train,
)

ALL = {"plan.schedule": SCHEDULES, "plan.order": ORDERS, "plan.offload": OFFLOADS}
ANY_SCHEDULE = {"software.training.schedules": SCHEDULES}
FEW = {"workload.global_batch": 4}
LOOP_NEST = cluster(TINY, 4, 2) | {"chip": "eyeriss"}
CASES = {
    "dense": (cluster(DENSE, 4, 2), LOSSY | ALL | FEW),
    "dense, short of memory": (cluster(DENSE, 4, 2), LOSSY | ALL | FEW | {"chip.levels.hbm.size": "56 MiB"}),
    "unfused": (cluster(DENSE, 12, 4), LOSSY | ANY_SCHEDULE | {"software.kernels.fused_attention": False}),
    "long": (cluster(LONG, 16, 4), LOSSY | ANY_SCHEDULE | FEW | {"plan.precision": ["bf16", "fp8"]}),
    "threes": (cluster(LONG | {"heads": 6, "hidden": 768}, 12, 4), LOSSY | {"workload.global_batch": 6}),
    "experts": (cluster(MOE | {"expert_imbalance": 0.3}, 4, 2), LOSSY | ALL | {"workload.global_batch": 2}),
    "experts, more devices": (cluster(MOE | {"shared_experts": 1, "dense_layers": 1}, 16, 4), LOSSY | FEW),
    "cnn": (cluster(CNN, 4, 2), LOSSY | ALL),
    "loop nest": (LOOP_NEST, ALL | {"plan.precision": "int16"}),
}
each_case = pytest.mark.parametrize("case", CASES)


@cache
def everything(case):
    *question, platform = problem(*CASES[case])
    fitting = fitting_plans(*question, platform)
    plans = fitting.candidates.plans
    plans = plans.take(np.flatnonzero(plans.devices <= platform.system.devices))
    return fitting, plans, score_steps(plans, platform).time_s, platform, question[1]


@each_case
def test_the_search_equals_timing_every_plan(case):
    fitting, plans, time_s, platform, batch = everything(case)
    on_device, on_host = peak_memory_bytes(plans, platform.software)
    fits, best = np.flatnonzero((on_device <= platform.capacity_bytes) & (on_host <= platform.host.memory)), {}
    for row in fits[np.argsort(time_s[fits])]:
        plan = plans.plan(row)
        best.setdefault((plan.dp, plan.tp, plan.pp, plan.cp, plan.ep), time_s[row])
        if len(best) == 5:
            break
    assert len(fits) == len(fitting.rows)
    for count in (1, 5):
        found = [score_plan(plans.job, plan, batch, platform) for plan in fastest_plans(fitting, platform, count).plans]
        assert [each.step_time_s for each in found] == pytest.approx(list(best.values())[:count], rel=1e-9)


@each_case
def test_no_bound_exceeds_the_step(case):
    _, plans, time_s, platform, _ = everything(case)
    block_s = least_block_s(plans, np.arange(len(plans.variants.items)), platform)
    peak = max(platform.machine(precision).peak_macs_per_s for precision in set(plans.variants["precision"]))
    assert (along_the_busiest(plans, block_s) <= time_s * (1 + 1e-9)).all()
    assert (least_macs(plans) / peak <= time_s * (1 + 1e-9)).all()


@each_case
def test_arrays_equal_one_plan_at_a_time_and_its_parts_sum(case):
    _, plans, _, platform, batch = everything(case)
    some = some_of(plans, 20)
    steps, (on_device, on_host) = score_steps(some, platform), peak_memory_bytes(some, platform.software)
    for row in range(len(some)):
        one = score_plan(plans.job, some.plan(row), batch, platform)
        together = steps.time_s[row], steps.dynamic_energy_j[row], on_device[row], on_host[row]
        assert (one.step_time_s, one.dynamic_energy_j, one.peak_memory_bytes, one.host_memory_bytes) == pytest.approx(
            together
        )
        assert sum(one.step_parts_s.values()) == pytest.approx(one.step_time_s, rel=1e-9)
        assert min(*one.step_parts_s.values(), *one.hidden_parts_s.values(), *one.memory_parts_bytes.values()) > -1e-15
        assert 0 < one.mfu <= 1


@st.composite
def pipelines(draw):
    """Any split of 14 blocks, empty stages included."""
    pp, schedule = draw(st.integers(2, 5)), draw(st.sampled_from(SCHEDULES))
    v = 1 if schedule == "zero_bubble" else draw(st.integers(1, 3))
    cuts = sorted(draw(st.lists(st.integers(0, 14), min_size=pp * v - 1, max_size=pp * v - 1)))
    recomputed = draw(st.just("inner") | st.lists(st.integers(0, 13), max_size=6))
    stages = np.diff([0, *cuts, 14]).tolist()
    return {"pp": pp, "virtual_stages": v, "schedule": schedule, "stages": stages, "recomputed": recomputed}


@tries(40)
@given(pipelines())
@example({"pp": 4, "virtual_stages": 2, "stages": [1, 3, 6, 0, 0, 3, 0, 1]})
def test_on_any_split_the_bounds_hold_and_the_ranks_that_differ_include_the_fullest(pipeline):
    pins = pipeline | {"tp": 1, "micro_batch": 1, "dp": [1, 2, 16], "zero": 0, "offload": ["none", "activations"]}
    *question, platform = problem(cluster(DENSE | {"layers": 12}, 128), LOSSY | {"plan": pins})
    plans = fitting_plans(*question, platform).candidates.plans
    memory = memory_by_rank(plans, platform.software)
    fullest = np.stack([memory.bytes.max(axis=1), memory.host_bytes.max(axis=1)])
    assert peak_memory_bytes(plans, platform.software) == pytest.approx(fullest)
    block_s = least_block_s(plans, np.arange(len(plans.variants.items)), platform)
    assert (along_the_busiest(plans, block_s) <= score_steps(plans, platform).time_s * (1 + 1e-9)).all()


def test_no_pinned_plan_beats_the_search_though_it_leaves_some_out():
    spec = cluster(DENSE | {"global_batch": 4}, 8, 4)
    job, batch, pins, platform = problem(spec, LOSSY)
    fitting, plans = fitting_plans(job, batch, pins, platform), []
    best = score_plan(job, fastest_plans(fitting, platform, 1).plans[0], batch, platform)
    for dp, tp, pp, size in product((1, 2, 4), (1, 2, 4, 8), range(1, 7), (1, 2, 4)):
        if dp * tp * pp <= 8 and dp * size <= 4 and (size == 1 or dp * size * pp <= 4):  # the pipeline is fed
            pinned = {"dp": (dp,), "tp": (tp,), "pp": (pp,), "micro_batch": (size,), "virtual_stages": (1,)}
            pinned |= {"zero": (0, 1, 2, 3), "sequence_parallel": (False, True), "recompute": ("none", "selective")}
            found = fitting_plans(job, batch, pins.model_copy(update=pinned), platform).candidates.plans
            plans += map(found.plan, range(len(found)))
    assert score_steps(Plans.of(job, plans, [batch] * len(plans)), platform).time_s.min() == pytest.approx(
        best.step_time_s
    )


def test_warm_caches_equal_cold_ones():
    spec, changes = cluster(MOE, 6, 2), LOSSY | FEW | {"chip.levels.hbm.size": "200 MiB"}
    neighbours = [
        {"devices": 8},
        {"chip.levels.hbm.size": "80 GiB"},
        {"chip.levels.smem.size": "96 KiB"},
        {"network.node.bandwidth": "3 GB/s"},
        {"software.link_efficiency": 0.5},
        {"software.gradient_precision": "bf16"},
        {"software.training.fused_accumulation": False},
        {"software.training.selective_keeps": "alternate_products"},
        {"software.training.context_by": "all_to_all"},
        {"workload.expert_imbalance": 0.5},
        {"workload.optimizer": "sgd"},
    ]
    for neighbour in neighbours:
        dse.train(spec, set=changes | neighbour)
    code = f"import dse, json; print(json.dumps(dse.train({spec!r}, set={changes!r}).to_dict()))"
    cold = json.loads(subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout)
    assert json.loads(json.dumps(dse.train(spec, set=changes).to_dict())) == cold


def test_devices_are_left_idle_where_the_network_would_slow_the_step():
    metrics = dse.train(cluster(LONG, 8, 4), set=LOSSY | {"network.fabric.bandwidth": "1 Mb/s"}).metrics
    assert (metrics["devices_used"], metrics["devices_idle"]) == (4, 4)


def test_a_small_batch_gets_a_deep_pipeline_and_no_pin_improves_on_it():
    spec = dse.load("h100_cluster", workload="gpt3_175b", set=FEW | {"plan.tp": 8, "software": "ideal"})
    free_s = dse.train(spec).metrics["step_time_s"]
    for pin in ({"plan.virtual_stages": 1}, {"plan.pp": 32}, {"plan.micro_batch": 1}):
        assert dse.train(spec, set=pin).metrics["step_time_s"] >= free_s


@pytest.mark.parametrize(
    "plan", [{"pp": 8, "dp": 4}, {"pp": 2, "stages": [6, 0]}, {"pp": 3, "virtual_stages": 2, "micro_batch": 1, "dp": 1}]
)
def test_a_pinned_plan_is_scored_where_the_search_would_not_propose_it(plan):
    found = dse.train(cluster(), set=FEW | {"plan": plan}).plan.to_dict()
    assert {key: found[key] for key in plan} == plan


def test_a_pinned_plan_is_the_only_one():
    assert train(dp=2, tp=2, pp=2).plan_counts == {"legal": 1, "fitting": 1, "timed": 1}


def test_a_loop_nest_chip_gets_micro_batches_large_enough_to_reuse_its_weights():
    result = dse.train("eyeriss", workload={"global_batch": 64, "layers": [{"op": "gemm", "n": 256, "k": 256}]})
    assert result.plan.micro_batch == 64
