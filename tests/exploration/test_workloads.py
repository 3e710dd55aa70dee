import json
from dataclasses import replace

import pytest

import dse
from dse.exploration.outcome import Outcome

SPEC = """\
base: h100_cluster
devices: 16
plan: {pp: 1, micro_batch: 4}
workloads:
  - {name: BERT-b, base: bert_base, global_batch: 512, weight: 3, plan: {tp: 1, micro_batch: 8}}
  - {name: gpt, base: gpt3_125m, global_batch: 64, plan: {tp: 2}}
  - {name: vit_base, task: map, batch: 8}
explore:
  vary:
    devices: [8, 16]
    workloads.vit_base.batch: [8, 32]
  minimize: [step_time_s, bert_b.price_usd]
  maximize: [vit_base.utilisation]
  require: {gpt.mfu: {min: 0.01}}
"""
ALONE = {
    "BERT-b": ({"base": "bert_base", "global_batch": 512}, {"pp": 1, "tp": 1, "micro_batch": 8}),
    "gpt": ({"base": "gpt3_125m", "global_batch": 64}, {"pp": 1, "tp": 2, "micro_batch": 4}),
}


def trained(name, **more):
    workload, plan = ALONE[name]
    return dse.train({"base": "h100_cluster", "devices": 16, "workload": workload | more, "plan": plan})


def own(point, name):
    return {key.removeprefix(f"{name}."): value for key, value in point.items() if key.startswith(f"{name}.")}


def test_each_workload_has_its_metrics_and_the_bare_name_is_their_mean(write):
    (each,) = dse.Study(write(SPEC)).evaluate([{}])
    bert, gpt = trained("BERT-b"), trained("gpt")
    vit = dse.map_layers("h100_sxm", workload={"base": "vit_base", "batch": 8}, set={"software": "megatron"})
    for name, result in (("BERT-b", bert), ("gpt", gpt), ("vit_base", vit)):
        assert (own(each.metrics, name), own(each.parts, name)) == (result.metrics, result.parts)
    assert (each.plan, each.plans) == (None, {"BERT-b": bert.plan, "gpt": gpt.plan})
    assert each.metrics["mfu"] == pytest.approx((bert.metrics["mfu"] ** 3 * gpt.metrics["mfu"]) ** (1 / 4))
    joules = bert.metrics["energy_j"] ** 3 * gpt.metrics["energy_j"] * vit.metrics["energy_j"]
    assert each.metrics["energy_j"] == pytest.approx(joules ** (1 / 5))
    assert (each.metrics["time_s"], each.metrics["area_mm2"]) == (vit.metrics["time_s"], vit.metrics["area_mm2"])
    assert each.row()["workloads.gpt.plan.tp"] == 2
    assert each == Outcome.of(each).evaluation(replace(each, metrics={}, plan=None, plans={}, parts={}))


def test_each_exported_design_gives_its_metrics_by_each_tasks_command(cli, write, tmp_path):
    assert cli("explore", write(SPEC), "--out", "run")[0] == 0
    points = json.loads((tmp_path / "run" / "pareto.json").read_text())["points"]
    assert len(points) == 2
    for point in points:
        design = f"run/designs/{point['id']}.yaml"
        assert dse.map_layers(design).metrics == own(point["metrics"], "vit_base")
        for name in ALONE:
            result = dse.train(design, workload=name)
            assert (result.metrics, result.plan.to_dict()) == (own(point["metrics"], name), point["plans"][name])
            assert result.plan_counts["legal"] == 1


def test_a_command_needs_one_workload_and_changes_win_over_its_pins(cli, write):
    status, _, error = cli("train", write(SPEC))
    assert status == 2
    assert "spec.yaml:4: `workloads`" in error
    assert "`--workload BERT-b` or `--workload gpt`" in error
    assert dse.train("spec.yaml", workload="gpt", set={"plan.tp": 4}).plan.tp == 4
    for path in ("workload.global_batch", "workloads.gpt.global_batch"):
        changed = dse.train(dse.load("spec.yaml"), workload="gpt", set={path: 128})
        assert changed.metrics == trained("gpt", global_batch=128).metrics


def test_another_workload_replaces_the_list_with_its_knobs_and_limits(write):
    changes = {"explore.minimize": "step_time_s", "explore.maximize": None}
    spec = dse.load(write(SPEC), workload="bert_large", set=changes).to_dict()
    assert spec["workload"]["name"] == "bert_large"
    assert not {"workloads", "plan"} & spec.keys()
    assert (list(spec["explore"]["vary"]), spec["explore"]["require"]) == (["devices"], {})


def test_a_zero_makes_the_mean_zero_and_draws_a_warning(write):
    changes = {"workloads.gpt.plan.dp": 4, "explore": {"minimize": ["devices_idle", "price_usd"]}}
    front = dse.explore(write(SPEC), set=changes)
    metrics = front.points[0].metrics
    assert [metrics[f"{name}devices_idle"] for name in ("", "BERT-b.", "gpt.")] == [0, 0, 8]
    assert sum("name one workload's" in text for text in front.warnings) == 1
    assert any("such as `gpt.devices_idle`" in text for text in front.warnings)


def test_a_workload_without_weight_still_has_to_fit(write):
    study = dse.Study(write(SPEC), set={"workloads.gpt.weight": 0})
    light, heavy = study.evaluate([{}, {"workloads.gpt": "gpt3_175b"}])
    assert light.metrics["mfu"] == light.metrics["BERT-b.mfu"] != light.metrics["gpt.mfu"]
    assert heavy.reason.startswith("for `gpt`, no plan fits in memory")


def test_items_may_be_written_in_several_ways_and_are_inherited_by_name(write):
    write("chip: h100_sxm\nworkloads: [resnet50, {name: b, workload: bert_base, batch: 2}, vit_base]", "parent.yaml")
    child = write("base: parent.yaml\nworkloads: [{name: b, weight: 2}, {name: vit_base, base: alexnet}]")
    resnet, bert, vit = dse.load(child).to_dict()["workloads"]
    assert resnet == dse.load("resnet50").to_dict()["workload"]
    assert bert == dse.load("bert_base").to_dict()["workload"] | {"name": "b", "batch": 2, "weight": 2}
    assert vit == dse.load("alexnet").to_dict()["workload"] | {"name": "vit_base"}
    assert "workloads" not in dse.load(write("base: parent.yaml\nworkload: alexnet")).to_dict()


def test_a_shown_spec_reads_back(cli, write):
    shown = write(cli("show", write(SPEC))[1], "shown.yaml")
    assert dse.Study(shown).evaluate([{}])[0].metrics == dse.Study("spec.yaml").evaluate([{}])[0].metrics


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("weight: 3", "wieght: 3", ":5: `workloads.BERT-b.wieght`: unknown key; did you mean `weight`"),
        ("weight: 3", "weight: -3", ":5: `workloads.BERT-b.weight`: should be greater than or equal to 0"),
        ("task: map", "task: maps", ":7: `workloads.vit_base.task`: .*did you mean `map`"),
        ("batch: 8}\nexplore", "batch: 0}\nexplore", ":7: `workloads.vit_base.batch`"),
        ("{tp: 2}", "{tpp: 2}", ":6: `workloads.gpt.plan.tpp`: unknown key"),
        ("name: gpt,", "name: bert_b,", ":6: .*`bert_b` is used twice"),
        ("name: vit_base", "name: vit_bas", ":7: .*did you mean `vit_base`"),
        ("global_batch: 64", "global_batch: null", "`workloads.gpt.global_batch`: missing"),
        ("devices: 16\n", "workload: alexnet\n", ":2: `workload`: the spec has `workloads`"),
        ("vit_base.utilisation", "gpt.utilisation", ":13: `explore.maximize`: this study has no metric"),
        ("workloads.vit_base.batch", "workloads.vit.batch", ":11: .*`workloads` has no `vit`"),
    ],
)
def test_a_bad_list_is_refused_at_its_line(old, new, message, write):
    with pytest.raises(dse.SpecError, match=message):
        dse.explore(write(SPEC.replace(old, new)), workers=1)
