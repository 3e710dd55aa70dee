"""No export replaces a file that its result was read from."""

import json
from pathlib import Path

import pytest

import dse

MODEL = {"model_type": "gpt2", "n_layer": 1, "n_embd": 64, "n_head": 2, "vocab_size": 64, "n_positions": 64}
FILES = {
    "chip.json": json.dumps({"base": "h100_sxm"}),
    "node.json": json.dumps({"network": [{"name": "node", "topology": "switch", "size": 2, "bandwidth": "50 GB/s"}]}),
    "model/config.json": json.dumps(MODEL),
    "trace.csv": "arrival_s,prompt_tokens,output_tokens\n0,8,8\n1,8,8\n",
    "spec.yaml": """
        base: node.json
        chip: chip.json
        workload: {base: model, global_batch: 4, tokens: 1e6}
        requests: {trace: trace.csv}
        explore: {vary: {plan.tp: [1]}, minimize: [price_usd]}
    """,
}
QUESTIONS = {
    "map": dse.map_layers,
    "train": dse.train,
    "infer": dse.infer,
    "network": dse.describe_network,
    "collective": lambda spec: dse.collective(spec, "all_reduce", 1024),
    "compare": lambda spec: dse.compare(spec, spec),
    "explore": lambda spec: dse.explore(spec, workers=1),
}


@pytest.fixture
def spec(write):
    return [write(text, name) for name, text in FILES.items()][-1]


@pytest.mark.parametrize("ask", QUESTIONS.values(), ids=QUESTIONS)
def test_in_the_library(ask, spec):
    result = ask(spec)
    for name in FILES.keys() - {spec}:
        with pytest.raises(dse.SpecError, match="one of the inputs"):
            dse.export(result, name)
    assert {name: Path(name).read_text() for name in FILES} == FILES
    for _ in range(2):  # its own earlier export is no input
        dse.export(result, "result.json")


def test_the_files_that_knobs_name_and_a_stored_runs_own(spec, write):
    others = write(FILES["chip.json"], "other.json"), write(FILES["trace.csv"] + "2,8,8", "other.csv")
    front = dse.explore(spec, set={"explore.vary": {"chip": others[:1], "requests.trace": others[1:]}}, out="run")
    for result, name in (*((front, name) for name in others), (dse.load_front("run"), "run/evaluated.csv")):
        with pytest.raises(dse.SpecError, match="one of the inputs"):
            dse.export(result, name)


def test_on_the_command_line(spec, cli):
    status, _, err = cli("map", spec, "--out", "chip.json")
    assert (status, "chip.json: this is one of the inputs" in err) == (2, True)
    assert Path("chip.json").read_text() == FILES["chip.json"]
