"""What a release promises: its names stay, and what it stored opens. Nothing under `format_1` is ever written again."""

import csv
import json
import re
import shutil
from pathlib import Path

import pytest

import dse
from tests.released.surface import pinned, surface

STORED = Path(__file__).with_name("format_1")


def test_public_names_are_kept_and_new_ones_are_meant():
    found = surface()
    assert sorted(pinned() - found) == [], "programs rely on these; keep them working"
    assert sorted(found - pinned()) == [], "these are kept for good once added: python -m tests.released.surface"


def test_the_manual_names_every_field_of_a_result():
    manual = "".join(page.read_text() for page in Path(__file__).parents[2].glob("docs/*.md"))
    named = {word for span in re.findall(r"`([^`\n]+)`", manual) for word in re.findall(r"\w+", span)}
    fields = {re.split(r"[. ]", line)[-1] for line in pinned() if line.startswith(("json ", "row of ", "metric of "))}
    assert sorted(fields - named - {"*"}) == []


@pytest.fixture
def run(tmp_path):
    return shutil.copytree(STORED / "run", tmp_path / "run")


def test_a_stored_run_opens_whole(run):
    front, exported = dse.load_front(run), json.loads((run / "pareto.json").read_text())
    found = json.loads(json.dumps(front.to_dict()))
    assert {key: found[key] for key in exported if key != "spec"} == {k: v for k, v in exported.items() if k != "spec"}
    with (run / "evaluated.csv").open(newline="") as file:
        rows = [(row["id"], float(row["price_usd"]), row["reason"]) for row in csv.DictReader(file)]
    assert [(each.id, each.metrics["price_usd"], each.reason) for each in front.evaluated] == rows
    assert front.baseline.outside
    assert len(front.groups) == 2


def test_a_run_is_read_as_it_ran_though_its_spec_is_edited(run):
    before = dse.load_front(run).to_dict()
    (run / "resolved_spec.yaml").write_text("base: h100_cluster")
    assert dse.load_front(run).to_dict() == before


def test_the_command_shows_and_exports_a_stored_run_and_changes_nothing(run, cli):
    before = {path: path.read_bytes() for path in run.rglob("*.*")}
    status, out, _ = cli("explore", run, "--export", "report.html")
    assert (status, out.startswith("The front has")) == (0, True)
    assert dse.load_front(run).version in Path("report.html").read_text()
    assert "one of the inputs" in cli("explore", run, "--export", run / "evaluated.csv")[2]
    assert "is only shown" in cli("explore", run, "--resume")[2]
    assert {path: path.read_bytes() for path in run.rglob("*.*")} == before


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("pareto.json", None, "it has no pareto.json; finish the run"),
        ("pareto.json", '{"format": 99}', "this release reads format 1, not 99"),
        ("pareto.json", "[", "do not match"),
        ("evaluated.csv", "id\nd0\n", "do not match"),
        ("evaluations.sqlite", "no store" * 99, "the store is damaged"),
        ("evaluations.sqlite", None, "this is no run's folder"),
    ],
)
def test_a_spoilt_run_is_refused(run, name, text, words):
    (run / name).write_text(text) if text else (run / name).unlink()
    with pytest.raises(dse.SpecError, match=words):
        dse.load_front(run)


def test_a_run_needs_neither_its_knobs_files_nor_its_callers_metrics(write):
    write("chip: {base: h100_sxm, name: Mine, levels: {l2: {size: 25 MiB}}}", "in/mine.yaml")
    vary = {"chip": ["mine.yaml", "h200"], "chip.levels.hbm.bandwidth": ["2 TB/s", "3 TB/s"]}
    study = {"chip": "h200", "workload": "bert_base", "explore": {"vary": vary, "minimize": ["time_s", "own"]}}
    own = {"own": lambda design: design.metrics["price_usd"] / 3}
    front = dse.explore(write(json.dumps(study), "in/study.json"), out="run", workers=1, metrics=own)
    before = front.to_dict()
    shutil.rmtree("in")
    assert dse.load_front("run").to_dict() == before
    again = dse.explore("run/resolved_spec.yaml", workers=1, metrics=own)
    assert {each.id: each.metrics for each in again.evaluated} == {each.id: each.metrics for each in front.evaluated}


def test_a_stored_study_and_its_designs_run_again():
    """With their constants written out, only a corrected model moves their figures."""
    points = json.loads((STORED / "run" / "pareto.json").read_text())["points"]
    again = dse.explore(STORED / "run" / "resolved_spec.yaml", workers=1)
    assert [point.id for point in again.points] == [point["id"] for point in points]
    for point in points:
        design = STORED / "run" / "designs" / f"{point['id']}.yaml"
        trained, served = dse.train(design), dse.infer(design)
        assert {"pretrain": trained.plan.to_dict(), "serve": served.plan.to_dict()} == point["plans"]
        assert trained.metrics["step_time_s"] == pytest.approx(point["metrics"]["pretrain.step_time_s"], rel=0.05)
        assert served.metrics["tpot_s"] == pytest.approx(point["metrics"]["serve.tpot_s"], rel=0.05)


@pytest.mark.parametrize("name", ["loop_nest", "kernel_tile"])
def test_a_stored_mapping_is_evaluated_as_given(name):
    path, stored = STORED / f"{name}.yaml", json.loads((STORED / f"{name}.json").read_text())
    result = dse.map_layers(path)
    assert [layer.mapping for layer in result.layers] == [layer["mapping"] for layer in stored["layers"]]
    assert [layer.gap for layer in result.layers] == [None]
    assert result.metrics == pytest.approx(result.metrics | stored["metrics"], rel=0.05)


def test_a_stored_profile_predicts_and_its_fit_repeats():
    table, profile = STORED / "gemms.csv", STORED / "profile.yaml"
    assert dse.predict(table, profile=profile).metrics["mape"] < 0.05 < dse.predict(table).metrics["mape"]
    assert dse.calibrate(STORED, repeat=profile).metrics["fits"] == 1
