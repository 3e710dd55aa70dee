import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import dse
from dse.study.tasks import TASKS


@pytest.mark.parametrize(
    ("arguments", "call"),
    [
        (
            "train h100_cluster --workload bert_base --set devices=8",
            lambda: dse.train("h100_cluster", workload="bert_base", set={"devices": 8}),
        ),
        (
            "map h100_sxm --workload bert_base --objective edp",
            lambda: dse.map_layers("h100_sxm", workload="bert_base", objective="edp"),
        ),
        (
            "collective arch_specs/h100_cluster.yaml All-Reduce 1MiB",
            lambda: dse.collective("h100_cluster", "all_reduce", 2**20),
        ),
    ],
)
def test_json_is_the_librarys_result(arguments, call, cli):
    status, out, _ = cli(*arguments.split(), "--json")
    assert (status, json.loads(out)) == (0, call().to_dict())
    assert json.loads(out)["format"] == 1


def test_each_task_reports_the_metrics_that_studies_may_name():
    assert tuple(dse.train("h100_cluster").metrics) == TASKS["train"].metrics
    assert tuple(dse.map_layers("h100_cluster").metrics) == TASKS["map"].metrics


def test_changing_a_result_changes_no_later_one():
    before = dse.map_layers("h100_cluster").to_dict()
    for layer in dse.map_layers("h100_cluster").layers:
        layer.energy_parts_j.clear()
    assert dse.map_layers("h100_cluster").to_dict() == before


def test_resnet_on_eyeriss_is_proven_and_its_layers_sum(cli):
    _, out, err = cli("map", "eyeriss", "--workload", "resnet50", "--json")
    result = json.loads(out)
    assert err == "warning: Eyeriss has no bf16; using int16\n"
    assert all(layer["optimal"] for layer in result["layers"])
    for total in ("time_s", "energy_j", "macs"):
        assert sum(layer[total] for layer in result["layers"]) == pytest.approx(result["metrics"][total])
    assert all(sum(layer["energy_parts_j"].values()) == pytest.approx(layer["energy_j"]) for layer in result["layers"])


def test_a_layers_loop_nest_multiplies_to_its_macs(cli):
    _, out, _ = cli("map", "eyeriss", "--workload", "resnet50", "--layer", "stem.conv")
    macs = 1
    for line in out.splitlines():
        macs *= int(line.split("..")[1].split()[0]) if line.strip().startswith("for ") else 1
    assert macs == 64 * 3 * 112**2 * 7**2
    assert "outputs[K, P, Q] += weights[K, C, R, S] * inputs[C, 2P+R, 2Q+S]" in out


def test_explore_prints_the_front_and_writes_the_exports(cli):
    status, out, _ = cli(
        "explore", "h100_cluster", "--workload", "bert_base", "--set", "explore.vary={devices: [64, 1024]}"
    )
    assert status == 0
    assert "The front has 2 of 2 designs" in out
    assert "* The unmodified spec is on the front." in out
    names = {path.name for path in Path("runs/h100_cluster-bert_base").iterdir()}
    assert names >= {"pareto.csv", "pareto.json", "evaluated.csv", "report.html", "designs"}


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("train nowhere.yaml", 2, "no file or shipped spec"),
        ("train .", 2, "is a folder"),
        ("map eyeriss", 2, "`workload`: missing"),
        ("map resnet50", 2, "`chip`: missing"),
        ("map h100_cluster --objective speed", 2, "use one of `energy`, `latency`, `edp`"),
        ("map h100_cluster --layer layer.qvk", 2, "did you mean `layer.qkv`"),
        ("train h100_cluster --set devices", 2, "PATH=VALUE"),
        ("train h100_cluster --set devices=[", 2, "not valid YAML"),
        ("collective h100_cluster allredux 1GB", 2, "did you mean `all_reduce`"),
        ("collective h100_cluster all_reduce 1GB --ranks 2048", 2, "at most the 1024 devices"),
        ("collective eyeriss all_reduce 1GB", 2, "`network`: missing"),
        ("explore h100_sxm", 2, "`explore`: missing"),
        ("explore h100_cluster --out /dev/null/x", 2, "cannot write there"),
        ("explore h100_cluster --workers 0", 2, "`workers` from 1"),
        ("train h100_cluster --set devices=8", 3, "no plan fits in memory"),
        (
            "map eyeriss --workload resnet50 --set chip.levels.input_spad.size=1B",
            3,
            "`input_spad` holds 1 B, but needs 2 B",
        ),
    ],
)
def test_failures_have_their_status_and_one_message(arguments, status, message, cli):
    got, out, err = cli(*arguments.split())
    assert (got, out) == (status, "")
    assert message in err
    assert err.count("\n") == 1


def test_explore_says_why_designs_fail_and_which_devices_idle(cli):
    vary = "explore.vary={chip.levels.l2.fanout: [132, 160]}"
    _, out, _ = cli(
        "explore", "h100_cluster", "--workload", "bert_base", "--set", vary, "--set", "plan={dp: 512, tp: 1, pp: 1}"
    )
    assert "the die exceeds the reticle" in out
    assert "Never feasible: chip.levels.l2.fanout = 160." in out
    assert "At a bound" not in out
    assert "512/1/1 +512 idle" in out


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize(("name", "status"), [("SIGINT", 130), ("SIGKILL", -9)])
def test_a_stopped_study_leaves_no_worker_behind(name, status, tmp_path):
    command = [sys.executable, "-m", "dse", "explore", "h100_cluster", "--workload=bert_base", "--workers=2"]
    command.append("--set=explore.evaluations=300")  # the first line of progress comes after a quarter
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as run:
        assert run.stderr.readline().startswith("evaluated")
        run.send_signal(getattr(signal, name))
        _, err = run.communicate(timeout=60)  # returns only once no worker holds the pipes
    assert run.returncode == status
    assert "Traceback" not in err


def test_help_imports_none_of_the_heavy_libraries():
    run = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "dse", "--help"], capture_output=True, text=True, check=True
    )
    imported = {line.split("|")[-1].strip() for line in run.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "pydantic", "numba", "pymoo", "matplotlib"}
