"""The laws of docs/architecture.md, for every task on both kinds of chip. `--hypothesis-profile=long` tries more."""

import pytest
from hypothesis import Phase, given
from hypothesis import strategies as st

import dse
from dse.spec.units import parse_quantity
from tests.laws.systems import CHIPS, DRAM_J_PER_BYTE, MAC_J, TASKS, TOPOLOGIES, WORD_BYTES, Model, cases, spread
from tests.sampling import tries

SLACK = 1 + 1e-9


def examples(count):
    """A case is too dear to shrink."""
    return tries(count, phases=[Phase.generate])


def law(count, *tasks):
    """Holds it for so many cases of each task and kind of chip. A whole model's loop nests are dear, and get one."""

    def tested(holds):
        @pytest.mark.parametrize(("task", "kind"), [(t, k) for t in tasks for k in CHIPS if t in TASKS or k == "gpu"])
        def test(task, kind):
            @examples(1 if kind == "nest" and task in ("train", "serve") else count)
            @given(cases(task, kind), st.data())
            def each(case, data):
                holds(case, data.draw)

            each()

        return test

    return tested


def assert_parts_sum(result):
    for metric, parts in result.parts.items():
        assert min(parts.values()) >= 0, metric
        assert sum(parts.values()) == pytest.approx(result.metrics[metric], rel=1e-9, abs=0), metric


@law(6, "map", "forward")
def test_no_layer_beats_the_macs_or_the_memory(case, draw):
    result, chip = case.run(), case.chip
    assert_parts_sum(result)
    macs = sum(each.macs for each in case.work)
    moved_bytes = WORD_BYTES * sum(each.words for each in case.work)
    if case.task == "forward":  # activations may stay on chip, and as many weights as fit
        moved_bytes = max(0, WORD_BYTES * sum(each.weights for each in case.work) - chip.sram_bytes)
    assert result.metrics["macs"] == macs
    assert result.metrics["time_s"] * SLACK >= max(macs / chip.macs_per_s, moved_bytes / chip.dram_rate)
    assert result.metrics["energy_j"] * SLACK >= macs * MAC_J + moved_bytes * DRAM_J_PER_BYTE
    for metric in ("time_s", "energy_j"):
        assert sum(row[metric] for row in result.rows()) == pytest.approx(result.metrics[metric], rel=1e-9, abs=0)


@law(4, "train")
def test_no_training_step_beats_the_macs_the_memory_or_the_wire(case, draw):
    pins = draw(st.sampled_from([{}, {"dp": min(8, case.devices)}, {"tp": case.node}]))
    result, chip, model = case.run({"plan": pins}), case.chip, case.work
    assert_parts_sum(result)
    step_s, plan, used = result.metrics["step_time_s"] * SLACK, result.plan, result.metrics["devices_used"]
    weight_bytes = WORD_BYTES * model.weights / (plan.tp * plan.pp)  # of a mean rank
    assert step_s >= 3 * 8 * model.tokens * model.weights / (used * chip.macs_per_s)
    assert step_s >= 3 * weight_bytes / chip.dram_rate  # read in both passes, and their gradients written
    gradient_bytes = 2 * (1 - 1 / plan.dp) * weight_bytes
    # Four all-reduces of a layer's activations, for each of the replica's tokens.
    tensor_bytes = 8 * (1 - 1 / plan.tp) * model.layers * 8 * model.tokens * model.hidden * WORD_BYTES * plan.tp / used
    assert step_s >= (gradient_bytes + tensor_bytes) / (case.node_rate + case.fabric_rate)
    assert 12 * model.weights / used <= result.metrics["peak_memory_bytes"] <= chip.dram_bytes  # Adam's state


@law(4, "serve")
def test_no_server_beats_the_macs_the_memory_or_the_wire(case, draw):
    pins = draw(st.fixed_dictionaries({}, optional={"tp": st.just(case.node), "concurrency": spread(1, 4000)}))
    result, chip, model = case.run({"plan": pins}), case.chip, case.work
    assert_parts_sum(result)
    metrics, tp, used = result.metrics, result.plan.tp, result.metrics["devices_used"] * SLACK
    assert metrics["ttft_s"] * SLACK >= model.tokens * model.weights / (tp * chip.macs_per_s)
    assert metrics["tpot_s"] * SLACK >= WORD_BYTES * model.weights / (tp * chip.dram_rate)
    passed_per_s = metrics["requests_per_s"] * (model.tokens + model.output_tokens - 1)
    token_bytes = model.layers * model.hidden * WORD_BYTES
    assert passed_per_s * model.weights <= used * chip.macs_per_s
    assert passed_per_s * 4 * (tp - 1) * token_bytes <= used * (case.node_rate + case.fabric_rate)
    cache_bytes = 2 * token_bytes * (model.tokens + model.output_tokens / 2)  # that each later token reads
    assert metrics["requests_per_s"] * (model.output_tokens - 1) * cache_bytes <= used * chip.dram_rate
    assert metrics["kv_cache_tokens"] * 2 * token_bytes <= tp * result.plan.pp * chip.dram_bytes
    assert metrics["token_energy_j"] * metrics["tokens_per_s"] >= passed_per_s * model.weights * MAC_J


@examples(24)
@given(st.sampled_from(TOPOLOGIES), st.integers(1, 8), spread(2, 500), spread(1e9, 1e12))
def test_no_network_carries_more_than_its_devices_send(topology, node, nodes, rate):
    def describe(rate):
        fabric = {"name": "fabric", "topology": topology, "size": nodes, "bandwidth": f"{rate} B/s"}
        return dse.describe_network({"network": [{"name": "node", "size": node, "bandwidth": "1 GB/s"}, fabric]})

    slow, fast = describe(rate), describe(2 * rate)
    assert_parts_sum(slow)
    before, after = slow.rows()[-1], fast.rows()[-1]
    assert before["bisection_bandwidth_bytes_per_s"] <= node * nodes / 2 * rate * SLACK
    assert before["saturation_bytes_per_s"] * (1 - 1 / nodes) <= rate * SLACK  # the rest stays within a node
    for key in ("bisection_bandwidth_bytes_per_s", "saturation_bytes_per_s"):
        assert after[key] == pytest.approx(2 * before[key])
    assert all(fast.metrics[key] > slow.metrics[key] for key in ("price_usd", "power_w"))


def loss(case, objective, changes=None):
    """What the task's search makes least."""
    if case.task in ("map", "forward"):
        return case.run({"mapping.objective": objective}).metrics["time_s" if objective == "latency" else "energy_j"]
    metrics = case.run(changes).metrics
    return metrics["step_time_s"] if case.task == "train" else 1 / metrics["tokens_per_s"]


_CHIP_KNOBS = ("dram_rate", "shared_rate", "local_rate", "dram_bytes", "shared_bytes", "local_bytes", "register_bytes")


@law(4, *TASKS)
def test_more_bandwidth_or_capacity_never_worsens_the_optimum(case, draw):
    task, objective = case.task, draw(st.sampled_from(["latency", "energy"]))
    knob = draw(st.sampled_from(_CHIP_KNOBS + ("node_rate", "fabric_rate") * (task in ("train", "serve"))))
    holder = case.chip if knob in _CHIP_KNOBS else case
    better = holder._replace(**{knob: round(getattr(holder, knob) * draw(st.sampled_from([2, 1.1, 10])))})
    slack = (
        1.01 if task == "serve" or (task, case.chip.generation) == ("forward", None) else SLACK
    )  # the manual's exceptions
    assert loss(better if holder is case else case._replace(chip=better), objective) <= loss(case, objective) * slack


@examples(3)
@given(cases("serve", "gpu"), st.data())
def test_no_pinned_depth_serves_more_than_the_search(case, data):
    pp = data.draw(st.sampled_from([pp for pp in (8, 6, 4, 3, 2, 1) if pp <= min(case.devices, case.work.layers)]))
    assert loss(case, None) <= loss(case, None, {"plan": {"pp": pp}}) * SLACK


def test_a_pipeline_goes_far_deeper_than_the_model_needs_to_make_room_for_its_cache():
    changes = {"devices": 32, "network.node.size": 1, "requests": {"prompt_tokens": 200, "output_tokens": 2000}}
    assert dse.infer("h100_cluster", workload="gpt3_175b", set=changes).plan.pp == 32  # it fits in 6


@pytest.mark.parametrize(("prompt", "output"), [(32, 1), (32, 2), (64, 4)])
def test_short_prompts_that_share_a_step_do_not_all_hide_behind_its_weights(prompt, output):
    model = Model(layers=2, hidden=16384, tokens=prompt, output_tokens=output)
    changes = {"software": "ideal", "requests": {"prompt_tokens": prompt, "output_tokens": output}}
    result = dse.infer("h100_sxm", workload=model.spec(), set=changes)
    assert 0.5 < result.metrics["requests_per_s"] * (prompt + output - 1) * model.weights / 494.7e12 < 1


# The powers of time, energy and money in each kind of quantity that has any.
_POWERS = {
    **{"s": (1, 0, 0), "Hz": (-1, 0, 0), "B/s": (-1, 0, 0), "W": (-1, 1, 0), "W/mm2": (-1, 1, 0), "mm2/B/s": (1, 0, 0)},
    **{"J": (0, 1, 0), "J/B": (0, 1, 0), "W/mm2/Hz": (0, 1, 0), "USD": (0, 0, 1), "USD/B": (0, 0, 1)},
    **{"USD/mm2": (0, 0, 1), "USD/B/s": (1, 0, 1), "USD/W": (1, -1, 1), "USD/J": (0, -1, 1)},
}
_ENDINGS = {"_per_s": "Hz", "_j_s": None, "_s": "s", "_j": "J", "_w": "W", "_usd": "USD"}


def factor(base):
    """In a world where all that takes time takes 4 times as long, for twice the energy and 8 times the money."""
    time, energy, money = _POWERS.get(base, (0, 0, 0)) if base else (1, 1, 0)
    return 4.0**time * 2.0**energy * 8.0**money


def rescaled(value):
    """Every quantity as it is in that world, written in base units."""
    if isinstance(value, dict | list):
        return {k: rescaled(v) for k, v in value.items()} if isinstance(value, dict) else list(map(rescaled, value))
    try:
        quantity = parse_quantity(value)
    except (ValueError, AttributeError):
        return value
    return f"{quantity.value * factor(quantity.base)!r} {quantity.base.replace('/B/s', '/Bps')}"


@law(2, *TASKS, "collective", "network")
def test_units_do_not_matter(case, draw):
    """So no time, energy or price hides in the code, and no formula adds unlike things."""
    spec = dse.load(case.spec()).to_dict()
    expected = {
        name: value * factor(next((base for ending, base in _ENDINGS.items() if name.endswith(ending)), "1"))
        for name, value in case.run(spec=spec).metrics.items()
    }
    assert case.run(spec=rescaled(spec)).metrics == pytest.approx(expected, rel=1e-6, abs=0)
