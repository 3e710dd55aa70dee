"""The legal plans and the rejected ones equal those of nested loops, and a dead end comes with its reason."""

from collections import Counter
from itertools import product

import pytest

import dse
from dse.training.candidates import fitting_plans
from dse.training.memory import memory_by_rank
from dse.training.pinned import KEYS as WHOLE_PLAN
from dse.training.pinned import pinned_plan
from dse.training.plan import Pins
from dse.training.plans import Plans
from tests.training.clusters import CNN, DENSE, LONG, MOE, cluster, problem

KEYS = ["dp", "tp", "pp", "cp", "ep", "expert_tp", "micro_batch", "virtual_stages"]
KEYS += ["zero", "zero_group", "sequence_parallel", "recompute", "order"]


def divisors(number):
    return [each for each in range(1, number + 1) if number % each == 0]


def proposals(workload, devices):
    """For a transformer with fused attention, on a power of two of devices. No two differ only in name."""
    batch, layers, experts = workload["global_batch"], workload["layers"], workload.get("experts", 1)
    contexts = [cp for cp in divisors(workload["seq_len"]) if cp == 1 or workload["seq_len"] // cp >= 2048]
    for tp, cp, ep, dp in product(divisors(workload["heads"]), contexts, divisors(experts), divisors(batch)):
        if tp * cp > devices or ep > devices:
            continue
        splits = [(False, tp)] * (tp == 1 or experts == 1) + [(True, tp)] * (tp > 1) + [(True, 1)] * (tp > 1 and ep > 1)
        data = dp * cp
        for pp in range(1, min(layers + 2, max(2, devices)) + 1):
            chunks = [1] + [v for v in range(2, layers // pp + 1) if 0 in (layers % (pp * v), (layers + 2) % (pp * v))]
            states = [(0, 1)] + [(1, data)] * (data > 1)
            if pp == 1 and data > 1:
                states += [(2, data), (3, data)] + [
                    (3, group) for group in (2, 4, 8, 16) if group in divisors(data)[:-1]
                ]
            orders = ["tp_dp_pp"] + ["tp_pp_dp"] * (pp > 1 and data > 1)
            for (split, expert_tp), size, v, (zero, group), recompute, order in product(
                splits, divisors(batch), chunks if pp > 1 else [1], states, ("none", "full"), orders
            ):
                yield dp, tp, pp, cp, ep, expert_tp, size, v, zero, group, split, recompute, order
                if data == 1 and expert_tp < tp:  # experts that are not split still have replicas
                    for zero in (1, 2, 3) if pp == 1 else (1,):
                        yield dp, tp, pp, cp, ep, expert_tp, size, v, zero, 1, split, recompute, order


def verdict(plan, batch, devices):
    dp, tp, pp, cp, ep, expert_tp, size, v, *_, order = plan
    count = batch // (dp * size)
    if batch % (dp * size):
        return "batch"
    if dp * cp * tp // expert_tp % ep or (expert_tp < tp and order != "tp_dp_pp"):
        return "experts"
    if dp * tp * pp * cp > devices:
        return "devices"
    if count % pp if v > 1 else count < pp and size > 1:
        return "too_few_micro_batches"
    return "legal"


@pytest.mark.parametrize(
    ("workload", "devices", "batch"),
    [(DENSE, 1, 4), (DENSE, 8, 12), (LONG | {"layers": 6}, 16, 8), (MOE, 8, 4), (DENSE, 6, 12), (MOE, 12, 6)],
)
def test_the_legal_plans_and_the_rejections_equal_nested_loops(workload, devices, batch):
    workload = workload | {"global_batch": batch}
    fitting = fitting_plans(*problem(cluster(workload, devices, 1)))
    found = [fitting.candidates.plans.plan(row) for row in fitting.rows]
    verdicts = {plan: verdict(plan, batch, devices) for plan in proposals(workload, devices)}
    legal = [plan for plan, reason in verdicts.items() if reason == "legal"]
    assert sorted(tuple(getattr(plan, key) for key in KEYS) for plan in found) == sorted(legal)
    if devices.bit_count() == 1:  # other sizes share the proposals of the next power of two
        assert Counter(fitting.rejected | {"legal": fitting.legal}) == Counter(verdicts.values())


def test_plans_that_overflow_are_counted_by_where_they_do():
    changes = {"chip.levels.hbm.size": "100 MiB", "technology.host.memory": "60 MiB"}
    changes |= {"plan.offload": ["none", "optimizer"], "workload.global_batch": 2}
    job, batch, pins, platform = problem(cluster(DENSE, 4, 4), changes)
    fitting, counts = fitting_plans(job, batch, pins, platform), Counter()
    for plan in map(fitting.candidates.plans.plan, range(len(fitting.candidates.plans))):
        memory = memory_by_rank(Plans.of(job, [plan], [batch]), platform.software)
        too_much = memory.bytes.max() > 100 * 2**20, memory.host_bytes.max() > 60 * 2**20
        counts["memory" if too_much[0] else "host_memory" if too_much[1] else "fits"] += 1
    assert len(counts) == 3
    assert counts == {"fits": len(fitting.rows)} | {key: fitting.rejected[key] for key in ("memory", "host_memory")}


@pytest.mark.parametrize(
    ("workload", "plan", "reason"),
    [
        (DENSE, {"tp": 3}, "tp = 3 does not divide the 8 heads.*use 1, 2, 4, 8"),
        (DENSE, {"dp": 5}, "must divide the global batch of 16"),
        (DENSE, {"cp": 3}, "cp = 3 does not divide the 256 tokens"),
        (DENSE, {"ep": 2}, "ep = 2 does not divide the workload's 1 expert"),
        (DENSE, {"tp": 8, "pp": 16}, "at least 128, and there are 64 devices"),
        (DENSE, {"stages": [1, 2]}, "holds 3 blocks, and the workload has 6"),
        (DENSE, {"stages": [3, 3], "pp": 3}, "pp x virtual_stages = 2"),
        (DENSE, {"recomputed": [6]}, "only the blocks from 0 to 5"),
        (DENSE, {"pp": 1, "virtual_stages": 2}, "needs pp > 1"),
        (DENSE, {"schedule": "zero_bubble", "virtual_stages": 2}, "virtual_stages = 1 under `zero_bubble`"),
        (DENSE, {"dp": 4, "zero": 3, "zero_group": 3}, "zero_group must divide dp x cp"),
        (MOE, {"dp": 2, "tp": 1, "ep": 4}, "ep must divide dp x cp"),
        (MOE, {"tp": 4, "expert_tp": 2}, "`expert_tp` must equal tp"),
        (CNN, {"cp": 2}, "a workload without tokens"),
        (CNN, {"sequence_parallel": True}, "no sequence to split"),
    ],
)
def test_no_plan_comes_with_its_reason(workload, plan, reason):
    with pytest.raises(dse.InfeasibleError, match=reason):
        dse.train(cluster(workload), set={"plan": plan})


@pytest.mark.parametrize("workload", [DENSE, MOE, CNN, LONG], ids=["dense", "moe", "cnn", "long"])
def test_a_plan_of_the_space_is_itself_when_pinned_whole(workload):
    job, batch, pins, platform = problem(cluster(workload, 16, 1))
    plans = fitting_plans(job, batch, pins, platform).candidates.plans
    for plan in map(plans.plan, range(0, len(plans), 1 + len(plans) // 100)):
        assert pinned_plan(job, Pins(**{key: getattr(plan, key) for key in WHOLE_PLAN})) == plan
