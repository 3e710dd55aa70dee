import csv
import json
from dataclasses import replace

import numpy as np
import pytest

import dse
from dse.exploration.outcome import Outcome

CLUSTER = {
    "base": "h100_cluster",
    "devices": 16,
    "workload": {"base": "bert_base", "global_batch": 512},
    "plan": {"micro_batch": 8, "pp": 1, "tp": 1, "zero": 0, "recompute": "none"},
}
GEMM = {"layers": [{"op": "gemm", "m": 2048, "n": 2048, "k": 2048}]}
CHIP = {"chip": "h100_sxm", "workload": GEMM}
FABRICS = [
    {"name": "400 Gb/s", "set": {"network.node.size": 8, "network.fabric.bandwidth": "400 Gb/s"}},
    {"name": "50 GB/s", "set": {"network.node.size": 4, "network.fabric.bandwidth": "50 GB/s"}},
    {"name": "NVL-16", "set": {"network.node.size": 16, "software": "general"}},
]


def study(spec, vary, minimize=("step_time_s", "price_usd"), **more):
    return spec | {"explore": {"vary": vary, "minimize": list(minimize), **more}}


def explore(*args, metrics=None, out=None, **more):
    return dse.explore(study(*args, **more), workers=1, metrics=metrics, out=out)


def table(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_an_alternative_sets_its_paths_and_keeps_its_name(tmp_path):
    front = explore(CLUSTER, {"fabric": FABRICS}, by="fabric", out=tmp_path)
    names = [each["name"] for each in FABRICS]
    assert [each.design for each in front.evaluated] == [{"fabric": name} for name in names]
    assert [row["fabric"] for row in table(tmp_path / "evaluated.csv")] == names
    assert len({each.id for each in front.evaluated}) == 3
    assert front.baseline is front.evaluated[0]
    for each, written in zip(front.evaluated, FABRICS, strict=True):
        assert each.metrics == dse.train(CLUSTER, set=written["set"]).metrics
        assert each.metrics == dse.train(tmp_path / "designs" / f"{each.id}.yaml").metrics
        assert each == Outcome.of(each).evaluation(replace(each, metrics={}, plan=None, plans={}, parts={}))


@pytest.mark.parametrize(
    ("path", "value", "plain"),
    [
        ("chip", {"name": "Big", "base": "h100_sxm", "clock": "1.5 GHz"}, {"chip.clock": "1.5 GHz"}),
        ("chip", {"name": "Big", "value": "a100_80gb"}, {"chip": "a100_80gb"}),
        ("software", {"name": "Big", "value": "general"}, {"software": "general"}),
        ("plan.precision", {"name": "Big", "value": "fp8"}, {"plan.precision": "fp8"}),
        (
            "network.node",
            {"name": "Big", "value": {"topology": "ring", "size": 8, "bandwidth": "450 GB/s"}},
            {"network.node.topology": "ring"},
        ),
        (
            "network",
            {"name": "Big", "value": [{"name": "all", "size": 16, "bandwidth": "450 GB/s"}]},
            {"network.fabric": None, "network.node.size": 16},
        ),
    ],
)
def test_a_whole_part_goes_by_its_name(path, value, plain):
    spec = study(CLUSTER, {path: [value]})
    (each,) = dse.Study(spec).evaluate([{path: "big"}])
    assert each.design == {path: "Big"}
    assert each.metrics == pytest.approx(dse.train(CLUSTER, set=plain).metrics)
    assert each.metrics == dse.train(spec, set=each.design).metrics != dse.train(CLUSTER).metrics


def test_another_knob_reaches_into_a_replaced_tier():
    tiers = [{"name": name, "topology": name, "size": 8, "bandwidth": "1 GB/s"} for name in ("ring", "switch")]
    spec = study(CLUSTER, {"network.node": tiers, "network.node.bandwidth": ["450 GB/s"]})
    (each,) = dse.Study(spec).evaluate([{"network.node": "ring", "network.node.bandwidth": "450 GB/s"}])
    assert each.metrics == dse.train(CLUSTER, set={"network.node.topology": "ring"}).metrics


def test_set_pins_an_alternative_or_a_path_within_them():
    spec = study(CLUSTER, {"fabric": FABRICS, "devices": [16, 32]}, by="fabric")
    chosen = dse.explore(spec, set={"fabric": "NVL-16"}, workers=1)
    assert chosen.groups == ()
    assert chosen.baseline.metrics == dse.train(CLUSTER, set=FABRICS[2]["set"]).metrics
    (each,) = dse.Study(spec, set={"network.node.size": 2}).evaluate([{"fabric": "400 Gb/s"}])
    assert each.metrics == dse.train(CLUSTER, set={"network.node.size": 2}).metrics
    with pytest.raises(dse.SpecError, match="no alternative is called `NVL-61`; did you mean `NVL-16`"):
        dse.load(spec, set={"fabric": "NVL-61"})


def test_an_edited_alternative_is_another_study(tmp_path):
    def spec(clock):
        return study(CHIP, {"speed": [{"name": "slow", "set": {"chip.clock": clock}}]}, ["time_s"])

    dse.explore(spec("1 GHz"), out=tmp_path)
    with pytest.raises(dse.SpecError, match="another study"):
        dse.explore(spec("1.1 GHz"), out=tmp_path, resume=True)


def test_a_shown_study_keeps_what_its_alternatives_delete(cli, write):
    spec = study(CLUSTER, {"shape": [{"name": "flat", "set": {"network.fabric": None, "devices": 8}}]})
    shown = write(cli("show", write(json.dumps(spec)))[1], "shown.yaml")
    assert [tier["name"] for tier in dse.load(shown, set={"shape": "flat"}).to_dict()["network"]] == ["node"]


def test_gaps_between_fronts_equal_a_hand_worked_case(tmp_path):
    figures = {("a", 1): (10, 8), ("a", 2): (20, 10), ("b", 1): (11, 6), ("b", 2): (18, 9), ("c", 1): (30, 5)}

    def figure(each, index):
        return figures.get((each.design["chip.name"], each.design["workload.batch"]), (99, 1))[index]

    front = explore(
        CHIP,
        {"workload.batch": [1, 2], "chip.name": ["a", "b", "c", "d"]},
        ["loss"],
        maximize="gain",
        require={"gain": {"min": 2}},
        by="Chip.Name",
        metrics={"loss": lambda each: figure(each, 0), "gain": lambda each: figure(each, 1)},
        out=tmp_path,
    )
    a, b, c, d = front.groups
    assert [group.values for group in front.groups] == [{"chip.name": name} for name in "abcd"]
    assert [point.metrics["loss"] for point in front.points] == [10, 18, 20]
    assert (a.gaps, b.gaps, c.gaps) == ({"loss": 0, "gain": 0}, {"loss": 0.1, "gain": 0.1}, {"loss": 2, "gain": 0.5})
    assert [a.front_gap, b.front_gap, c.front_gap] == pytest.approx([2 / 18, 2 / 8, 2])
    assert (d.points, d.front_gap) == ((), None)
    assert "gain is under its limit" in d.reason
    rows = table(tmp_path / "pareto.csv")
    assert [(row["chip.name"], row["pareto"], row["gap.loss"]) for row in rows[3:]] == [
        ("b", "False", "0.1"),
        ("c", "False", "2.0"),
    ]
    assert {path.stem for path in (tmp_path / "designs").iterdir()} == {row["id"] for row in rows}
    assert json.loads((tmp_path / "pareto.json").read_text())["groups"][2]["gaps"] == c.gaps


def test_groups_combine_knobs_and_have_gaps_from_a_best_of_zero():
    own = {"extra": lambda each: each.design["workload.batch"] - 1}
    vary = {"workload.batch": [1, 2, 5], "chip.name": ["a", "b"]}
    front = explore(CHIP, vary, ["extra"], by=["chip.name", "workload.batch"], metrics=own)
    assert [(*group.values.values(), group.front_gap) for group in front.groups] == [
        (name, batch, gap) for name in "ab" for batch, gap in ((1, 0), (2, 0.25), (5, 1))
    ]


@pytest.mark.parametrize(
    ("limit", "excesses"),
    [({"min": 0}, [2, 0, 0]), ({"max": "-1 USD"}, [0, 1, 3]), ({"min": -1, "max": "0 USD"}, [1, 0, 2])],
)
def test_limits_may_be_zero_or_negative(limit, excesses):
    spec = study(CHIP, {}, ["Margin_USD"], require={"margin_usd": limit})
    own = dse.Study(spec, metrics={"Margin_USD": lambda each: np.float32(each.design["workload.batch"] - 3)})
    found = own.evaluate({"workload.batch": batch} for batch in (1, 3, 5))
    assert [(each.excess, each.feasible) for each in found] == [(excess, not excess) for excess in excesses]


@pytest.mark.parametrize(("metric", "unit"), [("area_mm2", "mm2"), ("power_w", "W"), ("price_usd", "USD")])
def test_a_budget_rules_out_the_larger_chips(metric, unit):
    spec = {"chip": {"base": "h100_sxm", "power": None}, "workload": GEMM}
    budget = dse.map_layers(spec, set={"chip.levels.l2.fanout": 114}).metrics[metric]
    limit = {metric: {"max": f"{budget * 1.001} {unit}"}}
    front = explore(spec, {"chip.levels.l2.fanout": [96, 114, 132]}, ["time_s"], require=limit)
    assert [point.design for point in front.points] == [{"chip.levels.l2.fanout": 114}]


@pytest.mark.parametrize(
    ("metrics", "message"),
    [
        ({"mine": lambda each: 1 / (each.design["workload.batch"] - 2)}, r"\(workload.batch=2\), `mine` raised Zero"),
        ({"mine": lambda each: each.metrics["time"]}, "`mine` raised KeyError: 'time'; did you mean `time_s`"),
        ({"mine": lambda each: float("nan")}, "`mine` gave nan"),
        ({"mine": lambda each: "3"}, "`mine` gave '3'; return one number"),
        ({"mine": lambda each: None}, "`mine` gave None"),
        ({"mine": 3}, "a dict from names to functions"),
        ({"mine": len, "Time_s": len}, "`Time_s` is already a built-in metric"),
        ({"mine": len, "id": len}, "`id` is already a column"),
        ({"mines": len}, "no metric `mine`; did you mean `mines`"),
        (None, "`map` has no metric `mine`"),
    ],
)
def test_a_bad_own_metric_gives_one_error(metrics, message):
    with pytest.raises(dse.SpecError, match=message):
        explore(CHIP, {"workload.batch": [1, 2]}, ["mine"], metrics=metrics)


def test_an_own_metric_need_not_know_a_baseline_outside_the_space():
    own = {"mine": lambda each: {2: 5, 4: 3}[each.design["workload.batch"]]}
    front = explore(CHIP, {"workload.batch": [2, 4]}, ["mine"], metrics=own)
    assert front.points[0].design == {"workload.batch": 4}
    assert front.baseline.design == {"workload.batch": 1}
    assert "`mine` raised KeyError" in front.baseline.reason


def idle(front):
    return [warning.split("`")[1] for warning in front.warnings if "changes no metric" in warning]


def test_a_knob_that_changes_nothing_draws_a_warning():
    vary = {"workload.global_batch": [8, 16], "workload.batch": [1, 2], "chip.clock": ["1 GHz"]}
    assert idle(explore(CHIP, vary, ["time_s"])) == ["workload.global_batch"]


def test_knobs_are_probed_where_no_two_designs_differ_in_one_alone():
    many = {"from": 1, "to": 99, "step": 1}
    front = explore(CHIP, {"workload.global_batch": many, "workload.batch": many}, ["time_s"], evaluations=1)
    assert front.metrics["designs_evaluated"] == 1
    assert idle(front) == ["workload.global_batch"]


def test_a_front_with_unproven_mappings_is_not_exact():
    layers = [{"op": "conv", "c_in": 24, "c_out": 40, "height": 13, "filter": 3}]
    spec = {"chip": "eyeriss", "workload": {"layers": layers}}
    vary = {"chip.levels.buffer.size": ["33 KiB", "65 KiB"]}
    cut = explore(spec | {"mapping": {"time_limit": "0 s"}}, vary, ["time_s"])
    assert (cut.exact, cut.stopped_by) == (False, "exhausted")
    assert sum("not proven optimal" in warning for warning in cut.warnings) == 1
    assert any("the front is not exact" in warning for warning in cut.warnings)
    assert explore(spec, vary, ["time_s"]).exact


def test_a_warning_stands_once_and_says_for_which_designs():
    front = explore(CHIP, {"chip.power": ["300 W", "400 W", "2 kW"], "workload.batch": [1, 2]}, ["time_s"])
    throttled = [each for each in front.evaluated if any("of its clock" in text for text in each.warnings)]
    assert len({text for each in throttled for text in each.warnings if "of its clock" in text}) > 1
    (warning,) = (text for text in front.warnings if "of its clock" in text)
    assert f"{len(throttled)} of 6 designs" in warning
    assert any(each.id in warning and warning.partition(" [")[0] in each.warnings for each in throttled)


def test_a_change_that_a_knob_undoes_draws_a_warning():
    front = dse.explore(study(CHIP, {"chip": ["h100_sxm"]}, ["time_s"]), set={"chip.clock": "1 GHz"})
    assert any(text.startswith("`--set chip.clock` holds only for the unmodified") for text in front.warnings)


@pytest.mark.parametrize(
    ("path", "value", "own"),
    [
        ("chip.compute.int8", "1 TOPS", 2 * 2 * 16 * 5e8),
        ("chip.levels.dram.bandwidth", "1 GB/s", 16 * 5e8),
        ("chip.levels.buffer.bandwidth", "1 B/cycle", 64),
    ],
)
def test_the_baseline_is_given_in_the_knobs_terms(path, value, own):
    levels = [
        {"name": "dram", "bandwidth": "16 B/cycle"},
        {"name": "buffer", "size": "4 KiB", "bandwidth": "32 GB/s", "fanout": 16},
    ]
    chip = {"process": "28 nm", "clock": "500 MHz", "levels": levels, "compute": {"int8": 2}}
    spec = {"chip": chip, "workload": {"layers": [{"op": "gemm", "m": 8, "n": 8, "k": 8}]}}
    assert explore(spec, {path: [value]}, ["time_s"]).baseline.row()[path] == own


def test_a_baseline_outside_the_space_has_its_parts_names_and_its_defaults(tmp_path):
    spec = {"chip": "h100_sxm", "workloads": [GEMM | {"name": "g"}]}
    vary = {"chip": ["a100_80gb", "h100_sxm"], "software": ["ideal"], "workloads.g.batch": [2]}
    own = explore(spec, vary, ["time_s"], out=tmp_path).baseline.design
    assert own == {"chip": "h100_sxm", "software": "general", "workloads.g.batch": 1}
    assert explore(spec, {"chip": ["a100_80gb"]}, ["time_s"], out=tmp_path / "b").baseline.design == {
        "chip": "H100 SXM"
    }


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("vary: {devices: [8]}\n  by: device", ":5: `explore.by`: `device` is not a knob .* did you mean `devices`"),
        ("vary: {x: [{set: {devices: 8}}]}", ":4: `explore.vary.x.0.name`: missing"),
        ("vary: {x: [{name: a, set: {}}, {name: A, set: {}}]}", ":4: .*`a` is used twice"),
        ("vary: {x: [{name: a, set: [1]}]}", ":4: `explore.vary.x.a.set`: expected paths"),
        ("vary: {x: [{name: a, set: {}, devices: 8}]}", ":4: `explore.vary.x.a.devices`: unknown key"),
        ("vary: {x: [{name: a, set: {devcies: 8}}]}", ":4: `devcies`: unknown key; did you mean `devices`"),
        ("vary: {x: {a: {devices: 8}}}", ":4: `explore.vary.x`: expected a list or a range; list alternatives"),
        ("vary: {x: [{name: a, set: {devices: 8}}], devices: [8]}", ":4: .*the knob `x` sets `devices` too"),
        ("require: {power_w: 5 MW}", ":4: `explore.require.power_w`: say which side"),
        ("require: {power_w: {min: 5 MW, max: 1 MW}}", ":4: .*less than `min`"),
        ("require: {power_w: {max: -5 MW}}", ":4: .*never negative"),
    ],
)
def test_a_bad_space_is_refused_at_its_line(lines, message, write):
    with pytest.raises(dse.SpecError, match=message):
        dse.explore(write(f"base: h100_cluster\nexplore:\n  minimize: price_usd\n  {lines}\n"), workers=1)


def test_too_few_devices_name_the_tier_to_shrink():
    with pytest.raises(dse.SpecError, match=r"`network\.node\.size`"):
        dse.load("h100_cluster", set={"devices": 4})


@pytest.mark.parametrize("name", ["gpt3_1.3", "models/gpt3_1.3.yaml"])
def test_a_name_with_a_dot_gets_the_nearest_suggestion(name):
    with pytest.raises(dse.SpecError, match=r"did you mean `gpt3_1\.3b`"):
        dse.load(name)
