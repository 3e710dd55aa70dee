"""What holds of every result, whatever the formulas."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import dse
from dse.hardware.software import Overlap, TrainingLoop
from dse.training.plan import Pins
from tests.sampling import tries
from tests.training.clusters import (
    CNN,
    DENSE,
    LONG,
    LOSSY,
    MOE,
    OFFLOADS,
    ORDERS,
    PLAIN,
    SCHEDULES,
    cluster,
    train,
)

WORKLOADS = st.sampled_from([DENSE, LONG | {"global_batch": 2}, MOE | {"global_batch": 4}, CNN])
PINS = st.fixed_dictionaries(
    {},
    optional={
        "pp": st.integers(1, 3),
        "zero": st.integers(0, 3),
        "recompute": st.sampled_from(["selective", "full"]),
        "schedule": st.sampled_from(SCHEDULES),
        "order": st.sampled_from(ORDERS),
        "offload": st.sampled_from(OFFLOADS),
        "precision": st.sampled_from(["fp8", "fp32"]),
    },
)


@tries(12)
@given(WORKLOADS, PINS, st.sampled_from([4, 6, 16]))
def test_a_printed_plan_pins_the_same_result_and_its_parts_sum(workload, pins, devices):
    spec = cluster(workload, devices, 2)
    result = dse.train(spec, set=LOSSY | {"plan": pins})
    assert dse.train(spec, set=LOSSY | {"plan": result.to_dict()["plan"]}).metrics == result.metrics
    for metric, parts in result.parts.items():
        assert sum(parts.values()) == pytest.approx(result.metrics[metric])
    assert max(sum(rank.values()) for rank in result.rank_memory_bytes) == result.metrics["peak_memory_bytes"]
    for plan, metrics in result.runners_up[:1]:
        again = dse.train(spec, set=LOSSY | {"plan": plan.to_dict()}).metrics
        assert {name: again[name] for name in metrics} == metrics
        assert metrics["step_time_s"] >= result.metrics["step_time_s"]


@pytest.mark.parametrize("precision", ["fp32", "bf16", "fp8"])
def test_huge_products_come_near_the_peak_and_never_beat_it(precision):
    huge = DENSE | {"hidden": 16384, "heads": 128, "seq_len": 4096, "causal": False, "layers": 1}
    assert 0.4 < train(huge, {"chip.levels.hbm.size": "1 TiB"}, precision=precision).metrics["mfu"] <= 1


@pytest.mark.parametrize("workload", [LONG, MOE, CNN], ids=["long", "experts", "cnn"])
@pytest.mark.parametrize(
    ("path", "values"),
    [
        ("network.node.bandwidth", ["1 GB/s", "30 GB/s", "900 GB/s"]),
        ("network.fabric.bandwidth", ["1 GB/s", "30 GB/s", "900 GB/s"]),
        ("chip.levels.hbm.bandwidth", ["100 GB/s", "4 TB/s"]),
        ("devices", [4, 8, 12]),
    ],
)
def test_more_of_anything_never_worsens_the_optimum(workload, path, values):
    spec = cluster(workload | {"global_batch": 4}, 8, 4)
    times_s = [dse.train(spec, set=LOSSY | {path: value}).metrics["step_time_s"] for value in values]
    assert times_s == sorted(times_s, reverse=True)


def test_less_memory_never_improves_the_optimum_and_is_never_exceeded():
    sizes = [1024, 256, 128, 96, 64]
    found = [dse.train(cluster(LONG, 8, 4), set=LOSSY | {"chip.levels.hbm.size": f"{n} MiB"}).metrics for n in sizes]
    times_s = [metrics["step_time_s"] for metrics in found]
    assert times_s == sorted(times_s)
    assert times_s[0] < times_s[-1]
    assert all(metrics["peak_memory_bytes"] <= size * 2**20 for metrics, size in zip(found, sizes, strict=True))


# A plan that uses every kind of parallelism, and another value for each key.
BUSY = {"dp": 2, "tp": 2, "pp": 2, "cp": 2, "ep": 2, "zero": 1, "sequence_parallel": True, "recompute": "selective"}
OTHER_PLAN = {
    **{"dp": 4, "tp": 4, "pp": 4, "cp": 4, "ep": 4, "expert_tp": 1, "micro_batch": 2, "virtual_stages": 2},
    **{"schedule": "gpipe", "zero": 0, "zero_group": 2, "sequence_parallel": False, "recompute": "full"},
    **{"precision": "bf16", "order": "dp_tp_pp", "offload": "weights", "stages": [2, 4], "recomputed": [1]},
}
TESTED_APART = ("schedules", "balances_stages", "convolution_speed")
OTHER_LOOP = {
    **{"dispatch_time": "20 us", "step_overhead": "2 ms", "flash_version": 1, "context_by": "all_to_all"},
    **{"fused_accumulation": False, "keeps_8bit_copies": True, "selective_keeps": "alternate_products"},
}


def outcome(changes=None, **plan):
    older = {"software.training.flash_version": 2, "software.training.older_flash_efficiency": 0.8}
    metrics = train(MOE, LOSSY | older | (changes or {}), 4, **BUSY | {"precision": "fp8"} | plan).metrics
    return metrics["step_time_s"], metrics["peak_memory_bytes"]


@pytest.mark.parametrize("key", Pins.model_fields)
def test_every_key_of_a_plan_moves_the_time_or_the_memory(key):
    assert outcome(**{key: OTHER_PLAN[key]}) != outcome()


@pytest.mark.parametrize(
    "path",
    [
        *(f"overlap.{key}" for key in Overlap.model_fields),
        *(f"training.{key}" for key in TrainingLoop.model_fields if key not in TESTED_APART),
    ],
)
def test_every_setting_of_the_software_moves_the_time_or_the_memory(path):
    assert outcome({f"software.{path}": OTHER_LOOP.get(path.partition(".")[2], 0.55)}) != outcome()


def test_the_search_tries_only_the_schedules_that_the_software_has():
    def schedule(*listed):
        changes = {"software.training.schedules": list(listed), "plan.pp": 4, "plan.dp": 1}
        return dse.train(cluster(LONG, 4, 4), set=LOSSY | changes).plan.schedule

    assert (schedule("1f1b"), schedule("1f1b", "zero_bubble")) == ("1f1b", "zero_bubble")


def test_ideal_software_hides_every_kind_of_traffic():
    spec = cluster(MOE | {"hidden": 2048, "seq_len": 4096}) | {"software": "ideal", "plan": PLAIN | BUSY}
    parts = dse.train(spec, set={"network.node.bandwidth": "1000 TB/s"}).parts["step_time_s"]
    assert {part: time_s for part, time_s in parts.items() if "parallel" in part and time_s} == {}


FIXED_SIZE = {"network.fabric.size": 2, "devices": None}


@pytest.mark.parametrize(
    ("workload", "mib", "plan", "changes", "expected"),
    [
        (LONG, 1000, PLAIN | {"micro_batch": 4}, {}, {"recompute", "micro_batch", "tp", "pp", "cp", "offload"}),
        (DENSE, 200, PLAIN | {"dp": 8}, {}, {"zero", "tp", "pp", "offload"}),
        (DENSE, 130, PLAIN | {"dp": 8, "zero": 1, "zero_group": 2}, {}, {"zero_group"}),
        (LONG, 300, PLAIN | {"pp": 2, "stages": [3, 3], "schedule": "gpipe", "tp": 4}, {}, {"schedule"}),
        (LONG, 400, PLAIN | {"recompute": "selective", "recomputed": [1], "tp": 2, "micro_batch": 2}, {}, set()),
        (MOE, 250, PLAIN | {"dp": 8}, {}, {"ep", "zero"}),
        (DENSE, 30, {}, {}, {"devices", "offload"}),
        (DENSE, 30, {}, FIXED_SIZE, {"offload"}),
    ],
)
def test_every_remedy_for_too_little_memory_makes_a_plan_fit(cli, write, workload, mib, plan, changes, expected):
    spec, changes = cluster(workload, 8, 4) | {"plan": plan}, changes | {"chip.levels.hbm.size": f"{mib} MiB"}
    with pytest.raises(dse.InfeasibleError, match=f"no plan fits in memory.* more than the {mib}[.0]* MiB") as caught:
        dse.train(spec, set=changes)
    remedies = [re.findall("`(.*?)`", each) for each in str(caught.value).partition("plan fit: ")[2].split("; ")]
    assert expected <= {remedy[0].partition("=")[0].removeprefix("plan.") for remedy in remedies}
    settings = [f"{path}={json.dumps(value)}" for path, value in changes.items()]
    for remedy in remedies:
        options = [f"--set={each}" for each in (*settings, *remedy)]
        status, out, err = cli("train", write(json.dumps(spec)), "--json", *options)
        assert status == 0, (remedy, err)
        assert json.loads(out)["metrics"]["peak_memory_bytes"] <= mib * 2**20


def test_kinds_of_traffic_that_share_a_tier_cannot_all_hide():
    """Tensor, expert and ZeRO traffic each hide behind the same kernels, and have only one link between them."""
    tier = {"name": "all", "size": 32, "bandwidth": "40 GB/s", "latency": "0 us"}
    spec = {"chip": "h100_sxm", "network": [tier], "software": "ideal", "workload": "mixtral_8x7b"}
    plan = {"dp": 8, "tp": 4, "pp": 1, "cp": 1, "ep": 4, "expert_tp": 4, "zero": 3, "zero_group": 8, "micro_batch": 1}
    result = dse.train(spec | {"plan": plan}, set={"collectives.algorithm": "ring"})
    traffic_s = sum(
        result.parts["step_time_s"][kind] + hidden_s
        for kind, hidden_s in result.parts["hidden_communication_s"].items()
    )
    assert result.parts["step_time_s"]["contention"] > 0
    assert result.metrics["step_time_s"] == pytest.approx(traffic_s, rel=0.02)


def test_an_imbalance_of_experts_costs_time_but_the_same_work():
    def run(imbalance):
        changes = {"devices": 64, "workload.expert_imbalance": imbalance, "technology.reliability.mtbf": "never"}
        plan = {"dp": 64, "tp": 1, "pp": 1, "cp": 1, "ep": 8, "zero": 1, "micro_batch": 1, "recompute": "full"}
        return dse.train("h100_cluster", workload="qwen3_30b_a3b", set=changes | {"plan": plan | {"stages": "even"}})

    even, uneven = run(0), run(1)
    assert uneven.parts["step_time_s"]["forward"] > 1.1 * even.parts["step_time_s"]["forward"]
    assert uneven.parts["energy_j"]["chips_dynamic"] == pytest.approx(even.parts["energy_j"]["chips_dynamic"], rel=0.05)


@pytest.mark.parametrize(("rule", "stages"), [("even", (9, 8, 8, 9)), ("Balanced", (9, 9, 9, 7))])
def test_stages_may_be_pinned_by_a_rule(rule, stages):
    plan = {"pp": 4, "virtual_stages": 1, "stages": rule}
    assert dse.train("h100_cluster", workload="llama3_8b", set={"devices": 8, "plan": plan}).plan.stages == stages


def test_one_device_streams_its_gradients_to_an_offloaded_optimizer():
    result = dse.train("v100_32gb", workload="llama2_7b", set={"plan.offload": "optimizer"})
    assert result.plan.zero > 1
    assert result.parts["peak_memory_bytes"]["gradients"] == 0


def test_a_chip_without_fp8_trains_in_floating_point():
    result = dse.train("a100_80gb", workload="gpt3_125m", set={"plan.precision": "fp8"})
    assert result.plan.precision == "bf16"


def test_advice_is_the_nearest_value_that_fits():
    plan = {"dp": 16, "tp": 8, "pp": 4, "cp": 1, "micro_batch": 1, "virtual_stages": 1, "zero": 1, "recompute": "full"}
    with pytest.raises(dse.InfeasibleError, match=r"cp 1, ep 1, micro_batch 1, zero 1.*`plan.tp=16` with `plan.dp=8`"):
        dse.train("h100_cluster", workload="llama3_405b", set={"devices": 512, "plan": plan})


@pytest.mark.parametrize(
    ("changes", "warning"),
    [
        ({"workload.batch": 4}, "`workload.batch` has no effect"),
        ({"software.use": "async_tp", "software.overlap.tensor": 0}, "`software.overlap.tensor` has no effect"),
        ({"plan": {"recompute": "none", "recomputed": [1]}}, "`plan.recomputed` has no effect"),
        ({"plan": {"zero": 0, "zero_group": 2}}, "`plan.zero_group` has no effect"),
        ({"plan": {"zero": 3, "pp": 2}}, "for FSDP pin `plan.pp=1`"),
        ({"plan": {"pp": 16, "virtual_stages": 1}}, "hold no block"),
        ({"workload.global_batch": 1}, "devices or more idle"),
    ],
)
def test_what_has_no_effect_or_may_surprise_is_said(changes, warning):
    def warnings(changes):
        return " ".join(dse.train("h100_cluster", workload="gpt3_125m", set={"devices": 16} | changes).warnings)

    assert warning in warnings(changes)
    assert warning not in warnings({})
