import csv
import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from itertools import count
from pathlib import Path

import pytest

import dse
from dse.exploration import identity, outcome, run
from dse.report import run_folder
from tests.exploration.runs import SMALL, STUDY, environment, exports

posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and limits")


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    return dse.explore(STUDY, out=folder, workers=1), folder


@pytest.fixture
def copy(unbroken, tmp_path):
    return shutil.copytree(unbroken[1], tmp_path / "run")


@pytest.fixture
def evaluated(monkeypatch):
    """The designs evaluated in this process, other than the spec's own."""
    designs, real = [], outcome.evaluate_design
    monkeypatch.setattr(outcome, "evaluate_design", lambda spec, design: designs.append(design) or real(spec, design))
    return designs


def sql(folder, statement):
    with closing(sqlite3.connect(Path(folder, "evaluations.sqlite"))) as database, database:
        return database.execute(statement).fetchall()


def stop_at(last):
    def progress(done, _):
        if done == last:
            raise KeyboardInterrupt

    return progress


def test_ctrl_c_gives_the_front_so_far_and_resuming_evaluates_only_the_rest(unbroken, evaluated, tmp_path):
    with pytest.raises(dse.Interrupted) as stop:
        dse.explore(STUDY, out=tmp_path, workers=1, progress=stop_at(21))
    so_far = stop.value.result
    assert (so_far.stopped_by, so_far.metrics["designs_evaluated"], so_far.exact) == ("interrupted", 21, False)
    assert min(p.metrics["time_s"] for p in so_far.points) == min(
        each.metrics["time_s"] for each in so_far.evaluated if each.feasible and each is not so_far.baseline
    )
    assert not exports(tmp_path)
    with pytest.raises(dse.SpecError, match="unfinished run of this study; pass --resume"):
        dse.explore(STUDY, out=tmp_path, workers=1)
    assert dse.explore(STUDY, out=tmp_path, workers=1, resume=True) == unbroken[0]
    assert len(evaluated) == len({json.dumps(design) for design in evaluated}) == 64
    assert exports(tmp_path) == exports(unbroken[1])


def test_ctrl_c_before_the_search_says_how_to_resume(cli, write, monkeypatch):
    command = ("explore", write(json.dumps(STUDY)), "--set", "explore.evaluations=4")
    with monkeypatch.context() as patch:
        patch.setattr(run, "prepare", lambda _: signal.raise_signal(signal.SIGINT))
        status, out, err = cli(*command)
    assert (status, out) == (130, "")
    assert "--resume" in err
    assert cli(*command, "--resume")[0] == 0


@posix
def test_a_killed_run_keeps_what_had_finished(unbroken, evaluated, write, tmp_path):
    fault = "calls = []\ndef fault(sms): calls.append(sms); len(calls) > 30 and die()"
    command = [sys.executable, "-m", "dse", "explore", write(json.dumps(STUDY)), "--out=run", "--workers=1"]
    assert subprocess.run(command, env=environment(tmp_path / "site", fault), capture_output=True).returncode == -9
    assert dse.explore(STUDY, out="run", workers=1, resume=True) == unbroken[0]
    assert len(evaluated) == 64 - 30


@posix
@pytest.mark.parametrize(("limit", "message"), [(0, "disk may be full"), (200_000, "disk may be full")])
def test_a_full_disk_is_one_error_and_the_run_resumes(limit, message, unbroken, tmp_path):
    error = within_file_size(limit, lambda: dse.explore(STUDY, out=tmp_path, workers=1))
    assert message in error
    assert "--resume" in error
    assert dse.explore(STUDY, out=tmp_path, workers=1, resume=True) == unbroken[0]


@posix
def test_exports_that_do_not_fit_leave_the_earlier_ones_whole(unbroken, copy):
    before = exports(copy)
    other = dse.explore(STUDY, set=SMALL)
    limit = 2 * max(len(text) for name, text in before.items() if name.startswith("designs"))
    assert "cannot write the exports" in within_file_size(limit, lambda: run_folder.write_run(other, copy))
    assert exports(copy) == before


def within_file_size(limit, action):
    import resource

    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, usual[1]))
    try:
        with pytest.raises(dse.DseError) as failure:
            action()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    return str(failure.value)


@pytest.mark.parametrize(
    "changes",
    [
        {"explore.evaluations": 96},
        {"explore.minimize": ["time_s", "power_w"], "explore.require": {"area_mm2": {"max": 700}}},
        {"explore.vary.chip.clock": ["1.0 GHz", "1.2 GHz", "1.4 GHz", "1.6 GHz"]},
    ],
)
def test_another_question_reuses_the_store_and_gets_a_fresh_runs_answer(changes, unbroken, copy, evaluated):
    with pytest.raises(dse.SpecError, match=r"this study with another `explore\."):
        dse.explore(STUDY, set=changes, out=copy, workers=1)
    resumed = dse.explore(STUDY, set=changes, out=copy, workers=1, resume=True)
    assert not any(each.design in evaluated for each in unbroken[0].evaluated)
    assert resumed == dse.explore(STUDY, set=changes, workers=1)


@pytest.mark.parametrize("resume", [False, True])
@pytest.mark.parametrize(
    ("arguments", "why"),
    [
        ({"set": {"workload.batch": 2}}, "its spec differs in `workload.batch`"),
        ({"set": {"explore.vary.chip.clock": ["1.2 GHz"]}}, "its spec differs in `explore.vary.chip.clock`"),
        ({"seed": 1}, "its seed is 0"),
        ({}, "it is from dse 0"),
    ],
)
def test_another_study_is_left_alone(arguments, why, resume, unbroken, copy, monkeypatch):
    monkeypatch.setattr(identity, "dse_version", lambda: "9.0")
    with pytest.raises(dse.SpecError, match=f"holds another study: {why}.*--force"):
        dse.explore(STUDY, out=copy, resume=resume, **arguments)
    assert exports(copy) == exports(unbroken[1])


@pytest.mark.parametrize("values", ["[mine.yaml, h100_sxm]", "[{name: a, value: mine.yaml}, h100_sxm]"])
def test_a_file_that_a_knob_names_is_part_of_the_study(values, write):
    spec = write(json.dumps(STUDY | {"explore": {"minimize": "time_s", "vary": {"chip": "X"}}}).replace('"X"', values))
    write("chip: {base: h100_sxm, clock: 1 GHz}", "mine.yaml")
    dse.explore(spec, out="run")
    write("# A comment changes nothing.\nchip: {base: h100_sxm, clock: 1 GHz}", "mine.yaml")
    dse.explore(spec, out="run", resume=True)
    write("chip: {base: h100_sxm, clock: 1.1 GHz}", "mine.yaml")
    with pytest.raises(dse.SpecError, match=r"differs in `explore\.vary\.chip`"):
        dse.explore(spec, out="run", resume=True)


def test_force_replaces_a_study_but_not_for_a_bad_spec(unbroken, copy, tmp_path):
    with pytest.raises(dse.SpecError, match="needs a unit"):
        dse.explore(STUDY, set={"explore.vary": {"chip.clock": [5]}}, out=copy, force=True)
    assert exports(copy) == exports(unbroken[1])
    for folder in (copy, tmp_path / "fresh"):
        dse.explore(STUDY, set=SMALL, out=folder, force=True)
    assert exports(copy) == exports(tmp_path / "fresh")
    assert sql(copy, "SELECT count(*) FROM evaluations") == [(5,)]  # with the spec's own design


def test_the_exports_say_how_to_repeat_them(unbroken, copy, evaluated):
    written = json.loads((copy / "pareto.json").read_text())
    assert f"dse {written['version']} with --seed 0" in (copy / "resolved_spec.yaml").read_text()
    for spec in (written["spec"], copy / "resolved_spec.yaml"):
        assert dse.explore(spec, seed=written["seed"], out=copy, workers=1, resume=True).points == unbroken[0].points
    assert not evaluated


def test_without_out_a_second_run_repeats_the_first_and_another_study_goes_next_door(cli, write, evaluated):
    command = ("explore", write(json.dumps(STUDY)), "--set", "explore.evaluations=4")
    assert cli(*command)[0] == 0
    first = exports("runs/spec")
    assert cli(*command)[0] == 0
    status, _, err = cli(*command, "--seed=1")
    assert status == 0
    assert "runs/spec holds another study: its seed is 0, so this run goes to runs/spec-2" in err
    assert exports("runs/spec") == first != exports("runs/spec-2")
    evaluated.clear()
    assert cli(*command, "--seed=1", "--resume")[2].endswith("in runs/spec-2\n")
    assert not evaluated
    assert cli(*command, "--seed=2", "--resume")[0] == 2


def test_two_runs_cannot_share_a_folder(tmp_path):
    def intrude(*_):
        with pytest.raises(dse.SpecError, match="another run is using this folder"):
            dse.explore(STUDY, set=SMALL, out=tmp_path, force=True)
        raise KeyboardInterrupt

    with pytest.raises(dse.Interrupted):
        dse.explore(STUDY, set=SMALL, out=tmp_path, progress=intrude)


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda store: sql(store.parent, "PRAGMA user_version = 7"), "reads stores of format 1, not 7"),
        (lambda store: store.write_text("no database" * 50), "damaged"),
        (lambda store: store.write_bytes(store.read_bytes()[:20_000]), "damaged"),
        (lambda store: sql(store.parent, "DROP TABLE study"), "damaged"),
        (lambda store: sql(store.parent, "UPDATE evaluations SET record = replace(record, '1', '2')"), "checksum"),
        (Path.unlink, "holds pareto.json, of a study without a store"),
    ],
)
def test_a_store_that_cannot_be_trusted_is_refused(harm, message, copy):
    harm(copy / "evaluations.sqlite")
    with pytest.raises(dse.SpecError, match=f"{message}.*--force"):
        dse.explore(STUDY, out=copy, workers=1, resume=True)
    assert dse.explore(STUDY, set=SMALL, out=copy, force=True).exact


def test_a_design_that_raises_is_recorded_and_tried_again_on_resuming(tmp_path, monkeypatch):
    real = outcome.evaluate_design
    with monkeypatch.context() as patch:
        patch.setattr(outcome, "evaluate_design", lambda s, d: 1 / 0 if 72 in d.values() else real(s, d))
        front = dse.explore(STUDY, set=SMALL, out=tmp_path)
    assert "1 design could not be evaluated" in front.warnings[-1]
    assert (front.metrics["designs_feasible"], front.exact) == (3, False)
    assert "ZeroDivisionError: division by zero" in (tmp_path / "evaluated.csv").read_text()
    assert sql(tmp_path, "SELECT error FROM evaluations WHERE error != ''") == [
        ("ZeroDivisionError: division by zero",)
    ]
    assert dse.explore(STUDY, set=SMALL, out=tmp_path, resume=True) == dse.explore(STUDY, set=SMALL)


def test_the_time_limit_ends_a_batch_and_keeps_what_had_finished(evaluated, monkeypatch):
    monkeypatch.setattr(run, "monotonic", lambda: 1000 * len(evaluated))
    front = dse.explore(STUDY, set={"explore.time_limit": "4500 s"}, workers=1)
    assert (front.stopped_by, front.metrics["designs_evaluated"]) == ("time_limit", 5)


def test_a_time_limit_with_nothing_feasible_yet_is_neither_bad_input_nor_called_infeasible(evaluated, monkeypatch, cli):
    monkeypatch.setattr(run, "monotonic", lambda: 1000 * len(evaluated))
    Path("spec.json").write_text(json.dumps(STUDY))
    limits = "--set", "explore.time_limit=1500 s", "--set", "explore.require={power_w: {max: 1 W}}"
    status, _, err = cli("explore", "spec.json", "--workers", "1", *limits)
    assert (status, err.startswith("none found:"), "infeasible" in err) == (3, True, False)


@pytest.mark.parametrize("failing_sms", [None, 72])
def test_runs_that_the_clock_ends_are_unfinished_and_a_resume_keeps_all_they_found(failing_sms, tmp_path, monkeypatch):
    real, limit = outcome.evaluate_design, {"explore.time_limit": "40 s", "explore.evaluations": 90}
    monkeypatch.setattr(outcome, "evaluate_design", lambda s, d: 1 / 0 if failing_sms in d.values() else real(s, d))
    monkeypatch.setattr(run, "monotonic", count().__next__)
    first = dse.explore(STUDY, set=limit, out=tmp_path, workers=1)
    assert first.stopped_by == "time_limit"
    assert first.metrics["designs_evaluated"] > 32  # so the replay has more than one batch
    with pytest.raises(dse.SpecError, match="unfinished run of this study; pass --resume"):
        dse.explore(STUDY, set=limit, out=tmp_path, workers=1)
    monkeypatch.setattr(run, "monotonic", count(step=1000).__next__)  # time for one design
    second = dse.explore(STUDY, set=limit, out=tmp_path, workers=1, resume=True)
    assert {each.id for each in first.evaluated} <= {each.id for each in second.evaluated}
    assert len(second.evaluated) == len(first.evaluated) + (failing_sms is None)


def test_a_run_with_unproven_designs_is_not_replaced_by_a_plain_one(tmp_path, monkeypatch):
    real = outcome.evaluate_design
    monkeypatch.setattr(outcome, "evaluate_design", lambda spec, design: replace(real(spec, design), optimal=False))
    dse.explore(STUDY, set=SMALL, out=tmp_path)
    with pytest.raises(dse.SpecError, match="unfinished run of this study"):
        dse.explore(STUDY, set=SMALL, out=tmp_path)


def test_resume_with_force_finds_its_own_folder_and_spares_the_others(cli, write, evaluated):
    command = ("explore", write(json.dumps(STUDY)), "--set", "explore.evaluations=4")
    assert cli(*command)[0] == cli(*command, "--seed=1")[0] == 0
    first, second = exports("runs/spec"), exports("runs/spec-2")
    evaluated.clear()
    said = cli(*command, "--seed=1", "--resume", "--force")[2]
    assert said.endswith("in runs/spec-2\n")
    assert all(name in said for name in second if not name.startswith("designs"))
    assert (exports("runs/spec"), evaluated) == (first, [])
    shutil.rmtree("runs/spec")
    assert cli(*command, "--seed=2", "--resume", "--force")[2].endswith("in runs/spec\n")
    assert exports("runs/spec-2") == second


def test_a_default_folder_that_cannot_exist_is_one_error(cli, write):
    Path("runs").mkdir()
    spec, workload = write(json.dumps(STUDY), "s" * 200 + ".yaml"), write("workload: bert_base", "w" * 200 + ".yaml")
    status, _, err = cli("explore", spec, "--workload", workload)
    assert (status, err.count("\n")) == (2, 1)
    assert "cannot write there" in err


def test_an_own_metric_may_have_been_edited_so_its_folder_needs_resume_or_force(tmp_path):
    def explore(factor, **arguments):
        return dse.explore(STUDY, set=SMALL, out=tmp_path, metrics={"mine": lambda _: factor}, **arguments)

    explore(1)
    before = exports(tmp_path)
    with pytest.raises(dse.SpecError, match=r"`metrics` of your own.*--resume.*--force"):
        explore(2)
    assert exports(tmp_path) == before
    assert explore(2, resume=True).points[0].metrics["mine"] == 2
    assert explore(3, force=True).points[0].metrics["mine"] == 3


@pytest.mark.parametrize("edit", ["chip: {base: h100_sxm, clock: 1.1 GHz}", "chip: ["])
def test_a_file_edited_during_the_run_ends_it_and_leaves_nothing_in_the_store(edit, write):
    spec = write(json.dumps(STUDY | {"explore": {"minimize": "time_s", "vary": {"chip": ["h100_sxm", "mine.yaml"]}}}))
    write("chip: {base: h100_sxm, clock: 1 GHz}", "mine.yaml")
    with pytest.raises(dse.DseError, match="a file that the study names changed during the run"):
        dse.explore(spec, out="run", progress=lambda *_: write(edit, "mine.yaml"))
    assert (exports("run"), sql("run", "SELECT design FROM evaluations")) == ({}, [])


def test_a_baseline_that_reads_like_a_design_has_its_own_id(tmp_path):
    question = {"vary": {"plan.tp": [1, 2]}, "minimize": ["step_time_s"]}
    spec = {"base": "h100_cluster", "workload": "bert_base", "devices": 16}
    front = dse.explore(spec, set={"explore": question}, out=tmp_path)
    assert front.baseline.design == front.points[0].design
    assert len({each.id for each in front.evaluated}) == 3
    with (tmp_path / "evaluated.csv").open() as file:
        assert [row["baseline"] for row in csv.DictReader(file) if row["pareto"] == "True"] == ["False"]


SMALL_STUDY = {
    "chip": "h100_sxm",
    "workload": "bert_base",
    "explore": {"vary": {"chip.levels.l2.fanout": [96, 132]}, "minimize": ["time_s", "price_usd"]},
}


def test_a_resume_under_an_impossible_limit_leaves_the_exports(tmp_path):
    dse.explore(SMALL_STUDY, out=tmp_path / "run")
    before = (tmp_path / "run/pareto.json").read_text()
    with pytest.raises(dse.InfeasibleError):
        dse.explore(SMALL_STUDY, out=tmp_path / "run", resume=True, set={"explore.require.power_w.max": "1 W"})
    assert (tmp_path / "run/pareto.json").read_text() == before


def test_no_export_or_knob_takes_the_place_of_a_runs_own(cli, write):
    assert (
        "writes `run/evaluated.csv` itself"
        in cli("explore", write(json.dumps(SMALL_STUDY)), "--out", "run", "--export", "run/evaluated.csv")[2]
    )
    alternatives = [{"name": name, "set": {"chip.levels.l2.fanout": count}} for name, count in (("A", 96), ("B", 132))]
    with pytest.raises(dse.SpecError, match="results have a column of this name"):
        dse.explore(SMALL_STUDY | {"explore": {"vary": {"feasible": alternatives}, "minimize": "time_s"}})
