"""The studies in `examples/studies`, each on a part of its space, and what the manual says of them."""

import math
from pathlib import Path

import pytest
import yaml

import dse

STUDIES = Path(__file__).parents[2] / "examples" / "studies"


def explore(name, values, pins=None):
    """The study with the knobs in `values` cut down to those values, or to the alternatives of those names."""
    spec = yaml.safe_load((STUDIES / f"{name}.yaml").read_text())
    vary = spec["explore"]["vary"]
    for path, kept in values.items():
        vary[path] = [each for each in vary[path] if (each["name"] if isinstance(each, dict) else each) in kept]
        assert len(vary[path]) == len(kept)
    front = dse.explore(spec, set=pins, workers=1)
    assert front.exact
    return front


def test_dram_bandwidth_helps_mobilenet_most_and_bert_least():
    front = explore("edge_three_models", {"array": ["14x12"], "chip.levels.buffer.size": ["108 KiB"]})
    slow, fast = sorted((each.metrics for each in front.evaluated), key=lambda metrics: metrics["area_mm2"])
    gains = [slow[f"{name}.time_s"] / fast[f"{name}.time_s"] for name in ("bert", "resnet", "mobilenet")]
    assert 1 < gains[0] < gains[1] < gains[2] < 4  # the bandwidth is four times as high
    assert slow["time_s"] / fast["time_s"] == pytest.approx(math.prod(gains) ** (1 / 3))


def test_a_larger_domain_beats_a_faster_fabric():
    knobs = {"network.node.size": [8, 32, 72], "network.fabric.bandwidth": ["100 Gb/s", "400 Gb/s"]}
    eight, thirty_two, seventy_two = groups = explore("moe_scale_up", knobs).groups
    assert [group.values["network.node.size"] for group in groups] == [8, 32, 72]
    thin = min(thirty_two.points, key=lambda point: point.metrics["price_usd"])
    thick = min(eight.points, key=lambda point: point.metrics["step_time_s"])
    assert thin.metrics["step_time_s"] < thick.metrics["step_time_s"]
    assert thin.metrics["price_usd"] < thick.metrics["price_usd"]
    assert thin.plan.ep == 32
    assert thirty_two.gaps["step_time_s"] == 0 < seventy_two.gaps["step_time_s"]


def test_the_next_gpu_keeps_to_its_die_and_needs_no_more_than_700_w():
    knobs = {"chip.levels.l2.size": ["12 MiB"], "chip.levels.hbm.bandwidth": ["3350 GB/s"]}
    front = explore("next_gpu", knobs)
    fastest = [max(group.points, key=lambda point: point.metrics["tokens_per_s"]) for group in front.groups]
    assert [point.design["chip.levels.l2.fanout"] for point in fastest] == [180] * 3
    assert all(point.metrics["area_mm2"] <= 814 for point in fastest)
    assert all("area_mm2" in each.reason for each in front.evaluated if each.design["chip.levels.l2.fanout"] == 204)
    at_500_w, at_700_w, at_1000_w = (point.metrics["tokens_per_s"] for point in fastest)
    assert at_500_w < at_700_w == pytest.approx(at_1000_w)


def test_the_budget_trains_183b_parameters():
    front = explore("largest_model", {"workload": ["71B", "183B", "217B"]}, {"devices": 2048})
    small, large = sorted(front.points, key=lambda point: point.metrics["parameters"])
    assert small.metrics["parameters"] == 70_553_706_496  # Llama 3 70B's published count
    assert large.design["workload"] == "183B"
    assert large.metrics["cost_usd"] <= 5e6
    (too_large,) = (each for each in front.evaluated if each.design["workload"] == "217B")
    assert "cost_usd is over its limit" in too_large.reason


def test_each_model_has_its_named_size_and_20_tokens_a_parameter():
    for model in yaml.safe_load((STUDIES / "largest_model.yaml").read_text())["explore"]["vary"]["workload"]:
        layers, hidden, ffn_hidden = (model["value"][key] for key in ("layers", "hidden", "ffn_hidden"))
        # Queries and outputs, 8 heads of keys and of values, a gated MLP; then the embedding and the head.
        parameters = hidden * (layers * (2 * hidden + 2 * 8 * 128 + 3 * ffn_hidden) + 2 * 128_256)
        assert model["name"] == f"{parameters / 1e9:.0f}B"
        assert float(model["value"]["tokens"]) == pytest.approx(20 * parameters, rel=0.005)


def test_on_one_budget_more_devices_train_sooner_and_faster_hbm_serves_for_less():
    paths = ("devices", "chip.levels.hbm.size", "chip.levels.hbm.bandwidth", "chip.levels.l2.fanout")
    designs = [(640, "48 GiB", "1600 GB/s", 114), (480, "80 GiB", "4800 GB/s", 132), (512, "80 GiB", "4800 GB/s", 132)]
    many, fast, both = dse.Study("train_and_serve").evaluate(dict(zip(paths, each, strict=True)) for each in designs)
    assert (many.reason, fast.reason) == ("", "")
    assert many.metrics["pretrain.time_to_train_s"] < fast.metrics["pretrain.time_to_train_s"]
    assert many.metrics["serve.token_cost_usd"] > 1.5 * fast.metrics["serve.token_cost_usd"]
    assert max(each.metrics["serve.tpot_s"] for each in (many, fast)) <= 0.04
    assert both.reason.startswith("price_usd is over its limit")
