"""The JSON Schema against the loader, and the reference page against the models."""

import json
import re
from pathlib import Path

import pytest
from jsonschema import Draft7Validator

import dse
from dse.report.schema.reference import reference_page
from dse.report.schema.walk import spec_schema
from dse.spec.catalogue import shipped
from dse.spec.reader import read_value
from dse.spec.tree import Place, to_python

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def validator():
    return Draft7Validator(spec_schema())


def parsed(text):
    return to_python(read_value(text, Place("a test")))


def test_the_command_prints_a_valid_schema(cli):
    status, out, _ = cli("schema")
    assert status == 0
    Draft7Validator.check_schema(schema := json.loads(out))
    names, *_ = schema["properties"]["chip"]["anyOf"]
    assert "eyeriss" in names["examples"]
    assert "resnet50" not in names["examples"]


def test_it_accepts_every_shipped_spec_example_and_block_of_the_manual(validator):
    texts = {path.name: path.read_text() for path in [*shipped().values(), *ROOT.glob("examples/**/*.yaml")]}
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        blocks = re.findall(r"```yaml\n(.*?)```", page.read_text(), re.DOTALL)
        texts |= {f"{page.name}-{index}": block for index, block in enumerate(blocks)}
    specs = {name: parsed(text) for name, text in texts.items()} | {"resolved": dse.load("train_and_serve").to_dict()}
    assert len(specs) > len(shipped()) + 10
    assert [(name, error.json_path) for name, spec in specs.items() for error in validator.iter_errors(spec)] == []


@pytest.mark.parametrize(
    ("text", "right", "wrong"),
    [
        ("{base: h100_cluster, devices: 64}", "devices", "devcies"),
        ("{base: h100_cluster, network: {fabric: {latency: 1 us}}}", "latency", "latnecy"),
        ("{base: h100_cluster, network: [{name: node, size: 4}]}", "size: 4", "size: 0"),
        ("{base: h100_cluster, plan: {zero: [1, 3], schedule: gpipe}}", "gpipe", "pipe"),
        ("chip: {base: eyeriss, levels: [{name: dram, size: 1 GiB}]}", "size", "szie"),
        ("chip: {base: eyeriss, levels: [{name: dram, bandwidth: 16 B/cycle}]}", "16 B/cycle", "16"),
        ("chip: {base: eyeriss, clock: 2e8 Hz}", "2e8 Hz", "'2e8'"),
        ("chip: {base: h100_sxm, compute: {bf16: 900 TFLOP/s, fp8: null}}", "bf16", "bf17"),
        ("workload: {base: gpt3_175b, seq_len: 1_024}", "seq_len", "seq_length"),
        ("workload: {family: resnet, depths: [2, 2], stem: deep}", "stem: deep", "heads: 8"),
        ("workload: {layers: [{op: block, layers: [{op: gemm, n: 8, k: 8, m: 2}]}]}", "m: 2", "c_in: 2"),
        ("workloads: [resnet50, {name: bert, base: bert_base, weight: 2}]", "weight", "wieght"),
        ("workloads: [{name: resnet50, software: {base: megatron, overlap: {data: 1}}}]", "data", "date"),
        ("{base: h100_cluster, explore: {vary: {devices: {from: 8, to: 16, step: 8}}, minimize: mfu}}", "step", "by"),
    ],
)
def test_it_agrees_with_the_loader(text, right, wrong, validator):
    good, bad = parsed(text), parsed(text.replace(right, wrong))
    dse.load(good)
    assert validator.is_valid(good)
    with pytest.raises(dse.SpecError):
        dse.load(bad)
    assert not validator.is_valid(bad)


def test_the_reference_page_is_current():
    assert (ROOT / "docs/reference.md").read_text().strip() == reference_page().strip(), "run `make docs`"
