"""Studies of serving and of forward passes, alone and beside training."""

import csv
import json
import os
import re
from dataclasses import replace
from pathlib import Path

import pytest
import yaml
from distributed import Client, LocalCluster

import dse
from dse.exploration.outcome import Outcome
from dse.exploration.results.model_error import model_errors
from dse.exploration.workers import parcels
from dse.study.metrics import format_metric
from tests.exploration.runs import exports
from tests.exploration.test_workers import NO_DASHBOARD

MODEL = {"base": "llama3_8b", "layers": 4, "global_batch": 16, "seq_len": 1024}
CLUSTER = {"base": "h100_cluster", "devices": 8}
SERVED = CLUSTER | {"workload": MODEL, "task": "infer", "software": "vllm", "plan": {"tp": [1, 2], "pp": 1}}
SHORT = {"prompt_tokens": 200, "output_tokens": 20, "count": 100}
TRAIN = {"name": "train", **MODEL, "plan": {"tp": 1, "pp": 1, "micro_batch": 1}}
SERVE = {"name": "serve", **MODEL, "task": "infer", "software": "vllm", "plan": {"tp": 1, "pp": 1}}
BOTH = CLUSTER | {"workloads": [TRAIN, SERVE]}
BANDWIDTH = {"chip.levels.hbm.bandwidth": ["2400 GB/s", "3350 GB/s"]}
NET = {"layers": [{"op": "conv", "c_in": 64, "c_out": 64, "height": 56, "filter": 3}]}


def asking(spec, vary=BANDWIDTH, minimize=("tpot_s", "price_usd"), **more):
    return spec | {"explore": {"vary": vary, "minimize": list(minimize), **more}}


def write_trace(path, output_tokens=20):
    rows = "".join(f"{at / 10},{100 + at},{output_tokens}\n" for at in range(30))
    path.write_text("arrival_s,prompt_tokens,output_tokens\n" + rows)
    return str(path)


@pytest.mark.parametrize("kind", ["clients", "poisson", "trace", "forward"])
def test_a_designs_file_gives_its_metrics_and_a_resumed_run_the_same_files(kind, tmp_path):
    spec = {
        "clients": asking(SERVED | {"requests": {"max_tpot": "5 ms"}}),
        "poisson": asking(SERVED | {"requests": SHORT | {"per_second": 50}}, minimize=["p99_tpot_s", "price_usd"]),
        "trace": asking(SERVED | {"requests": {"trace": write_trace(tmp_path / "trace.csv")}}),
        "forward": asking({"chip": "h100_sxm", "workload": NET, "task": "infer"}, minimize=["time_s", "price_usd"]),
    }[kind]
    front = dse.explore(spec, out=tmp_path / "run", workers=1)
    assert front.exact
    for point in front.points:
        result = dse.infer(tmp_path / "run" / "designs" / f"{point.id}.yaml")
        assert (result.metrics, getattr(result, "plan", None)) == (point.metrics, point.plan)
        assert Outcome.of(point).evaluation(replace(point, metrics={}, plan=None, plans={}, parts={})) == point
    written = exports(tmp_path / "run")
    assert dse.explore(spec, out=tmp_path / "run", workers=1, resume=True) == front
    assert exports(tmp_path / "run") == written


@pytest.fixture(scope="module")
def both(tmp_path_factory):
    folder = tmp_path_factory.mktemp("both")
    spec = asking(BOTH, minimize=["train.time_to_train_s", "serve.token_cost_usd", "price_usd"])
    return dse.explore(spec, out=folder, workers=1), folder


def test_each_item_runs_on_its_own_software(both):
    front, folder = both
    alone = CLUSTER | {"workload": MODEL}
    trained = dse.train(alone | {"plan": TRAIN["plan"]}).metrics
    served = dse.infer(alone | {"plan": SERVE["plan"], "software": "vllm"}).metrics
    assert served != dse.infer(alone | {"plan": SERVE["plan"]}).metrics
    file = folder / "designs" / f"{front.baseline.id}.yaml"
    for name, command, expected in (("train", dse.train, trained), ("serve", dse.infer, served)):
        assert {metric: front.baseline.metrics[f"{name}.{metric}"] for metric in expected} == expected
        assert command(file).metrics == command(BOTH).metrics == expected


def test_files_keep_si_and_people_read_the_cost_of_a_million_tokens(both):
    front, folder = both
    (row, *_) = csv.DictReader((folder / "pareto.csv").read_text().splitlines())
    assert float(row["serve.token_cost_usd"]) == front.points[0].metrics["serve.token_cost_usd"] < 1e-6
    assert int(row["workloads.serve.plan.concurrency"]) == front.points[0].plans["serve"].concurrency
    page = (folder / "report.html").read_text()
    data = json.loads(re.search(r'id="data"[^>]*>(.*?)</script>', page, re.DOTALL)[1])
    metrics = {each["name"]: (each["label"], each["units"]) for each in data["metrics"]}
    assert metrics["serve.token_cost_usd"] == ("serve token cost", [["USD/Mtok", 1e-6]])
    assert metrics["serve.ttft_s"][0] == "serve TTFT"
    shown = [format_metric("token_cost_usd", usd) for usd in (0, 6e-7, 1.234e-4)]
    assert shown == ["0 USD/Mtok", "0.600 USD/Mtok", "123 USD/Mtok"]


def test_a_limit_on_cost_is_for_a_million_tokens_or_in_si():
    def is_feasible(limit):
        return dse.Study(asking(SERVED, require={"token_cost_usd": {"max": limit}})).evaluate([{}])[0].feasible

    usd = dse.infer(SERVED).metrics["token_cost_usd"]
    limits = [1.01 * usd, 0.99 * usd, f"{1.01e6 * usd} USD/Mtok", f"{0.99e6 * usd} usd/mtok"]
    assert list(map(is_feasible, limits)) == [True, False, True, False]
    with pytest.raises(dse.SpecError, match="a million tokens, as in `2 USD/Mtok`"):
        is_feasible("2 USD")


@pytest.mark.parametrize(
    ("changes", "alone"),
    [
        ({"workloads.serve.software": "sglang"}, {"software": "sglang"}),
        ({"workloads.serve.software": "ideal"}, {"software": "ideal"}),
        ({"workloads.serve.software.serving.max_running": 9}, {"software": "vllm", "software.serving.max_running": 9}),
        ({"workloads.serve.software": {"serving": {"max_running": 9}}}, {"software.serving.max_running": 9}),
        ({"workloads.serve.software": None}, {}),
    ],
)
def test_an_items_software_is_a_whole_profile_or_changes_to_the_specs(changes, alone, tmp_path):
    changes = changes | {"workloads.serve.plan.tp": 8}  # so that the links, whose defaults follow it, count
    expected = dse.infer(CLUSTER | {"workload": MODEL, "plan": {"tp": 8, "pp": 1}}, set=alone).metrics
    (found,) = dse.Study(BOTH).evaluate([changes])
    assert {metric: found.metrics[f"serve.{metric}"] for metric in expected} == expected
    assert dse.infer(dse.load(BOTH, set=changes).to_dict()).metrics == expected


def test_an_items_way_of_arriving_replaces_the_specs(tmp_path):
    shared = {"requests": SHORT | {"trace": write_trace(tmp_path / "trace.csv")}}
    spec = CLUSTER | shared | {"workloads": [SERVE | {"requests": {"per_second": 50}}]}
    expected = dse.infer(SERVED | {"plan": SERVE["plan"], "requests": SHORT | {"per_second": 50}}).metrics
    assert dse.infer(spec).metrics == expected
    assert dse.Study(spec).evaluate([{}])[0].metrics["e2e_s"] == expected["e2e_s"]


def test_a_derived_spec_replaces_an_items_software(tmp_path):
    (tmp_path / "both.yaml").write_text(yaml.safe_dump(BOTH))
    derived = {"base": str(tmp_path / "both.yaml"), "workloads": [{"name": "serve", "software": "ideal"}]}
    assert dse.infer(derived).metrics == dse.infer(BOTH, set={"software": "ideal"}).metrics


def test_a_fault_in_an_items_software_is_found_on_loading():
    with pytest.raises(dse.SpecError, match=r"`workloads.serve.software.serving.token_budgt`.*`token_budget`"):
        dse.load(BOTH, set={"workloads.serve.software.serving.token_budgt": 5})


def test_show_marks_an_items_fitted_constants_and_loads_back(cli, tmp_path):
    origins = {row["path"]: row["origin"] for row in dse.load("train_and_serve").rows()}
    assert origins["workloads.serve.software.serving.kernel_gap"] == "fitted"
    (tmp_path / "both.yaml").write_text(yaml.safe_dump(BOTH))
    (tmp_path / "shown.yaml").write_text(cli("show", str(tmp_path / "both.yaml"))[1])
    assert dse.infer(tmp_path / "shown.yaml").metrics == dse.infer(BOTH).metrics


def test_knobs_reach_the_requests_the_plan_and_the_engine():
    vary = {"requests.prompt_tokens": [256, 4096], "plan.concurrency": [4, 32], "software.serving.token_budget": [512]}
    front = dse.explore(asking(SERVED, vary | {"requests.seed": [0, 1]}), workers=1)
    for each in front.evaluated[1::3]:
        assert each.metrics == dse.infer(SERVED, set=each.design).metrics
        assert each.plan.concurrency == each.design["plan.concurrency"]
    assert re.findall(r"the knob `(.*?)` changes no metric", " ".join(front.warnings)) == ["requests.seed"]


def test_an_overloaded_design_is_infeasible_unless_a_limit_accepts_it():
    spec = SERVED | {"requests": SHORT | {"per_second": 50}}
    designs = [{"requests.per_second": 50}, {"requests.per_second": 1e6}]
    calm, flooded = dse.Study(spec).evaluate(designs)
    assert calm.feasible
    assert flooded.metrics["tokens_per_s"] > calm.metrics["tokens_per_s"]
    assert flooded.reason.startswith("the system is overloaded")
    assert flooded.excess == flooded.metrics["load"] - 1
    assert dse.Study(asking(spec, require={"load": {"max": "100000000%"}})).evaluate(designs)[1].feasible
    (item,) = dse.Study(BOTH | {"requests": SHORT}).evaluate(designs[1:])
    assert item.reason.startswith("for `serve`, the system is overloaded")


def test_a_design_that_rejects_requests_is_infeasible_unless_a_limit_accepts_it(tmp_path):
    path = Path(write_trace(tmp_path / "trace.csv"))
    path.write_text(path.read_text() + "3,16000000,5\n")
    spec = SERVED | {"requests": {"trace": str(path)}}
    assert dse.Study(spec).evaluate([{}])[0].reason == "requests are too long for the cache: 1 are rejected"
    assert dse.Study(asking(spec, require={"rejected_requests": {"max": 1}})).evaluate([{}])[0].feasible


def test_percentiles_need_arrivals_in_the_designs_but_not_in_the_spec():
    spec = asking(SERVED | {"requests": SHORT}, {"requests.per_second": [10, 20]}, ["p99_ttft_s"])
    assert dse.explore(spec, workers=1).metrics["designs_feasible"] == 2
    with pytest.raises(dse.SpecError, match=r"no `p99_ttft_s`; simulate arrivals with `requests\.per_second`"):
        dse.explore(asking(SERVED, minimize=["p99_ttft_s"]), workers=1)


@pytest.mark.parametrize("where", ["spec", "item", "knob"])
def test_a_changed_trace_is_another_study(where, tmp_path):
    requests = {"requests": {"trace": write_trace(tmp_path / "trace.csv")}}
    spec = {
        "spec": asking(SERVED | requests),
        "item": asking(CLUSTER | {"workloads": [SERVE | requests]}),
        "knob": asking(SERVED, {"requests.trace": [str(tmp_path / "trace.csv")]}),
    }[where]
    first = dse.explore(spec, out=tmp_path / "run", workers=1)
    os.utime(write_trace(tmp_path / "trace.csv"), (1, 1))
    assert dse.explore(spec, out=tmp_path / "run", workers=1, resume=True) == first
    write_trace(tmp_path / "trace.csv", output_tokens=40)
    with pytest.raises(dse.SpecError, match="its spec differs"):
        dse.explore(spec, out=tmp_path / "run", workers=1, resume=True)
    assert dse.explore(spec, workers=1).points[0].metrics["e2e_s"] > first.points[0].metrics["e2e_s"]


def test_a_knobs_missing_trace_is_refused_before_the_search(tmp_path):
    vary = {"requests.trace": [write_trace(tmp_path / "trace.csv"), str(tmp_path / "gone.csv")]}
    with pytest.raises(dse.SpecError, match=r"there is no file `.*gone\.csv`"):
        dse.explore(asking(SERVED, vary), workers=1)


def test_a_remote_worker_must_have_the_same_trace(tmp_path, monkeypatch):
    spec = asking(SERVED | {"requests": {"trace": write_trace(tmp_path / "trace.csv")}})
    options = {"n_workers": 1, "threads_per_worker": 1, "processes": False, "protocol": "tcp", **NO_DASHBOARD}
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        assert dse.explore(spec, client=client) == dse.explore(spec, workers=1)
        for checksum, words in ((None, "no copy of"), ("0", "other contents in")):
            monkeypatch.setattr(parcels, "checksum_of", lambda _, checksum=checksum: checksum)
            with pytest.raises(dse.DseError, match=rf"a Dask worker has {words} the trace `.*trace\.csv`; give every"):
                dse.explore(spec, client=client)


def test_a_mean_of_tokens_trained_and_tokens_served_draws_a_warning():
    front = dse.explore(asking(BOTH, minimize=["price_usd", "ttft_s"], maximize=["tokens_per_s"]), workers=1)
    (warning,) = (text for text in front.warnings if "a mean of" in text)
    assert warning.startswith("`tokens_per_s` is a mean of unlike figures, tokens trained and tokens served")
    assert front.baseline.metrics["ttft_s"] == front.baseline.metrics["serve.ttft_s"]
    (fit,) = dse.load("vllm").to_dict()["software"]["fits"][-1:]
    error = model_errors(front)["ttft_s"]
    assert (error.share, error.is_measured) == (fit["mape_held_out"], True)
    assert "serving" in error.source


def test_more_replicas_leave_a_tokens_cost_exactly_as_it_is():
    found = dse.Study(SERVED).evaluate([{"devices": count} for count in (256, 384, 480, 640)])
    assert len({(each.metrics["token_cost_usd"], each.metrics["device_tokens_per_s"]) for each in found}) == 1
