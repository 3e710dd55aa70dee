import csv
import json
from itertools import product
from pathlib import Path

import pytest
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.optimize import minimize

import dse

VARY = {
    "devices": {"from": 8, "to": 64, "factor": 2},
    "network.node.topology": ["ring", "fully_connected", "switch"],
    "network.fabric.bandwidth": ["25 Gb/s", "100 Gb/s", "400 Gb/s"],
    "chip.levels.hbm.bandwidth": {"from": "1350 GB/s", "to": "3.35 TB/s", "step": "1 TB/s"},
    "plan.micro_batch": [2, 8],
}
STUDY = {
    "base": "h100_cluster",
    "devices": 16,
    "workload": {"base": "bert_base", "global_batch": 512},
    "plan": {"micro_batch": 8, "pp": 1},
    "explore": {
        "vary": VARY,
        "minimize": ["price_usd", "energy_j"],
        "maximize": "tokens_per_s",
        "require": {"power_w": {"max": "70 kW"}},
    },
}
OBJECTIVES = (("price_usd", 1), ("energy_j", 1), ("tokens_per_s", -1))


def undominated(evaluations):
    points = {
        tuple(sign * each.metrics[metric] for metric, sign in OBJECTIVES) for each in evaluations if each.feasible
    }
    return {p for p in points if not any(q != p and all(a <= b for a, b in zip(q, p, strict=True)) for q in points)}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    return dse.explore(STUDY, out=folder, workers=1), folder


def test_a_small_space_gives_the_front_of_a_plain_enumeration(run):
    front, study = run[0], dse.Study(STUDY)
    everything = study.evaluate(
        dict(zip(study.space, values, strict=True)) for values in product(*study.space.values())
    )
    assert front.exact
    assert len(front.points) == len(undominated(front.points)) >= 10
    assert undominated(front.points) == undominated(everything)
    assert 0 < sum(not each.feasible for each in everything) < len(everything) == 216


def test_a_search_repeats_from_its_seed_on_any_number_of_workers(run):
    budget = {"explore.evaluations": 130}
    one, two, other = (dse.explore(STUDY, set=budget, seed=seed, workers=n) for seed, n in ((3, 1), (3, 2), (4, 1)))
    assert one.to_dict() == two.to_dict()
    assert one.evaluated == two.evaluated != other.evaluated
    assert not one.exact
    reordered = dse.explore(STUDY, set=budget | {"explore.vary": dict(reversed(VARY.items()))}, seed=3, workers=1)
    assert reordered.points == one.points
    assert len({each.id for each in one.evaluated}) == len(one.evaluated) == 130
    assert undominated(one.points) == undominated(one.evaluated)
    assert len(undominated(one.points) & undominated(run[0].points)) >= 0.8 * len(run[0].points)


def test_each_exported_design_gives_its_points_metrics(run):
    points = json.loads((run[1] / "pareto.json").read_text())["points"]
    assert {path.stem for path in (run[1] / "designs").iterdir()} == {point["id"] for point in points}
    for point in points:
        result = dse.train(run[1] / "designs" / f"{point['id']}.yaml")
        assert (result.metrics, result.plan.to_dict(), result.plan_counts["legal"]) == (
            point["metrics"],
            point["plan"],
            1,
        )


def test_the_tables_hold_every_design_in_si_units_and_mark_the_baseline(run):
    front, folder = run
    pareto, evaluated = (
        list(csv.DictReader((folder / name).read_text().splitlines())) for name in ("pareto.csv", "evaluated.csv")
    )
    assert [row["id"] for row in pareto] == [point.id for point in front.points]
    assert {row["network.fabric.bandwidth"] for row in evaluated} == {"3125000000.0", "12500000000.0", "50000000000.0"}
    (baseline,) = (row for row in evaluated if row["baseline"] == "True")
    assert float(baseline["step_time_s"]) == dse.train(STUDY).metrics["step_time_s"]
    assert all("power_w is over its limit" in row["reason"] for row in evaluated if row["feasible"] == "False")


def test_a_baseline_outside_the_space_is_marked_but_cannot_join_the_front():
    front = dse.explore(STUDY, set={"explore.vary": {"devices": [8, 32]}})
    assert front.baseline.design == {"devices": 16}
    assert front.baseline.metrics == dse.train(STUDY).metrics
    assert [point.design for point in front.points] == [{"devices": 8}, {"devices": 32}]


def test_a_knob_at_its_bound_is_named():
    changes = {
        "explore.vary": {"devices": [8, 16], "network.fabric.latency": ["9 us", "5 us"]},
        "explore.maximize": None,
        "explore.minimize": "step_time_s",
    }
    assert dse.explore(STUDY, set=changes).to_dict()["at_bound"] == {
        "devices": "upper",
        "network.fabric.latency": "lower",
    }


def test_setting_a_varied_path_pins_it():
    assert "devices" not in dse.Study(STUDY, set={"devices": 8}).space


def test_a_second_run_replaces_the_first_and_spares_other_files(tmp_path):
    dse.explore(STUDY, set={"explore.vary": {"devices": [8, 16]}}, out=tmp_path)
    (tmp_path / "designs" / "mine.yaml").write_text("keep")
    front = dse.explore(STUDY, set={"explore.vary": {"devices": [32]}}, out=tmp_path, force=True)
    assert {path.stem for path in (tmp_path / "designs").iterdir()} == {"mine", front.points[0].id}


def test_users_text_stays_text_in_the_page_and_the_tables(tmp_path):
    name = "=</script><img src=x>"
    dse.explore(STUDY, set={"explore.vary": {"chip.name": [name]}, "workload.name": name}, out=tmp_path)
    assert "<img src=x>" not in (tmp_path / "report.html").read_text()
    assert next(csv.DictReader((tmp_path / "pareto.csv").read_text().splitlines()))["chip.name"] == "'" + name


def test_one_chip_is_explored_through_the_exact_search(tmp_path):
    layers = [{"op": "conv", "c_in": 16, "c_out": 16, "height": 14, "filter": 3}]
    vary = {"chip.levels.buffer.size": ["1 B", "2 KiB", "64 KiB"], "chip.levels.buffer.fanout.y": [3, 12]}
    front = dse.explore("edge_accelerator", workload={"layers": layers}, set={"explore.vary": vary}, out=tmp_path)
    assert [each.design["chip.levels.buffer.size"] for each in front.evaluated if not each.feasible] == ["1 B", "1 B"]
    assert len(front.points) > 1
    for point in front.points:
        assert dse.map_layers(tmp_path / "designs" / f"{point.id}.yaml").metrics == point.metrics


def test_an_infeasible_design_is_a_result_with_its_distance():
    designs = [{"chip.levels.hbm.size": f"{mib} MiB"} for mib in (512, 1024)] + [
        {"devices": 12},
        {"chip.levels.l2.fanout": 200},
    ]
    tiny, small, ragged, huge = dse.Study(STUDY).evaluate(designs)
    assert "no plan fits in memory" in tiny.reason
    assert tiny.excess + 1 == pytest.approx(2 * (small.excess + 1))
    assert ragged.reason.startswith("the design: `devices`: the tiers (node 8 x fabric auto) cannot make 12")
    assert "reticle" in huge.reason
    assert not any(each.feasible for each in (tiny, small, ragged, huge))


def test_values_that_clash_only_together_make_those_designs_infeasible():
    vary = {"explore.vary": {"workload.hidden": [768, 1024], "workload.heads": [12, 16]}}
    assert [each.design for each in dse.explore(STUDY, set=vary).evaluated if not each.feasible] == [
        {"workload.hidden": 1024, "workload.heads": 12}
    ]


def test_an_id_does_not_depend_on_the_units():
    one, same, other = dse.Study(STUDY).evaluate(
        {"network.fabric.bandwidth": rate} for rate in ("400 Gb/s", "50GB/s", "5 GB/s")
    )
    assert one.id == same.id != other.id


def test_evaluations_export_as_a_table(tmp_path):
    dse.export(dse.Study(STUDY).evaluate([{"devices": 8}, {"devices": 12}]), tmp_path / "own.csv")
    rows = csv.DictReader((tmp_path / "own.csv").read_text().splitlines())
    assert [(row["devices"], row["feasible"]) for row in rows] == [("8", "True"), ("12", "False")]


def test_pymoo_can_drive_the_problem():
    study = dse.Study(STUDY)
    result = minimize(study.problem, NSGA2(pop_size=8), ("n_gen", 2), seed=0)
    (best,) = study.evaluate([study.space.design(result.X[0])])
    assert list(result.F[0]) == [sign * best.metrics[metric] for metric, sign in OBJECTIVES]


@pytest.mark.parametrize("indices", [[0], [-1, 0], [0, 2], [0, float("nan")]])
def test_a_vector_outside_the_space_is_refused(indices):
    space = dse.Study(STUDY, set={"explore.vary": {"devices": [8, 16], "plan.tp": [1, 2]}}).space
    assert space.design([1.4, -0.4]) == {"devices": 16, "plan.tp": 1}
    with pytest.raises(dse.SpecError, match="index"):
        space.design(indices)


def test_nothing_feasible_gives_the_reasons():
    with pytest.raises(dse.InfeasibleError, match=r"2 like this nearest miss \(devices=8\): power_w is over its limit"):
        dse.explore(STUDY, set={"explore.vary": {"devices": [8, 16]}, "explore.require.power_w.max": "1 kW"})


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "network.node.size",
            "network.nod.size",
            ":14: `network.nod.size`: `network` has no `nod`; did you mean `node`",
        ),
        ("hbm.size:", "hbm.szie:", ":16: `chip.levels.hbm.szie`: unknown key; did you mean `size`"),
        ("64 GiB", "64", ":16: `chip.levels.hbm.size`: `64` needs a unit"),
        ("[4, 8, 16, 32]", "{from: 4, to: 1e9, step: 1}", ":14: .*more than 10,000 values"),
        ("[4, 8, 16, 32]", "{from: 4, to: 32}", ":14: .*either `step` or `factor`"),
        ("price_usd", "price", ":19: `explore.minimize`: `train` has no metric `price`; did you mean `price_usd`"),
        ("10 MW", "10 GB", "`explore.require.power_w.max`: `10 GB` is the wrong kind"),
    ],
)
def test_a_bad_study_is_refused_before_it_runs(old, new, message, write):
    text = (Path(__file__).parents[2] / "arch_specs" / "h100_cluster.yaml").read_text()
    with pytest.raises(dse.SpecError, match=message):
        dse.explore(write(text.replace(old, new)))
