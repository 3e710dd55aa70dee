"""The manual's limits are the code's, and input past one is refused before the work that it would cause."""

import gzip
import json
import re
from pathlib import Path
from pkgutil import resolve_name

import pytest
from onnx import helper

import dse
from dse.interop.timeloop import evaluate
from dse.workload.readers.onnx import skeleton
from tests.interop.inputs import small
from tests.workload.graphs import Net

# In the order of the page, a line for each row.
CONSTANTS = """
    spec.reader.MAX_FILE_BYTES
    spec.tree.MAX_DEPTH
    spec.tree.MAX_VALUES spec.reader.MAX_LETTERS
    spec.reader.MAX_VALUE_LETTERS
    spec.loader.MAX_FILES
    spec.paths.MAX_STEPS
    spec.fields.MAX_COUNT spec.fields.MAX_QUANTITY
    spec.loader.MAX_WORKLOADS
    workload.families.base.MAX_SIZE
    workload.families.base.MAX_BLOCKS
    workload.families.layers.MAX_DIMS workload.families.custom.MAX_MACS
    study.infer.forward.MAX_LAYER_RUNS
    workload.readers.model_config.MAX_CONFIG_BYTES
    workload.readers.onnx.skeleton.MAX_NODES .MAX_FIELDS .MAX_SKELETON_BYTES
    hardware.chip.MAX_LEVELS
    study.sections.mapping.MAX_LOOPS
    hardware.tiers.MAX_DEVICES .MAX_TIERS
    hardware.tiers.MAX_DIMENSIONS
    network.traffic_patterns.MAX_FLOWS
    network.options.MAX_CHUNKS study.collective.sizes.MAX_RANGE
    spec.fields.MAX_CHOICES
    training.plan.MAX_STAGES
    training.space.MAX_PLANS .MAX_PARTS
    training.space.MAX_LISTED_STAGES
    report.trace.MAX_PASSES
    hardware.engine.MAX_TOKENS
    inference.serving.arrivals.MAX_REQUESTS inference.serving.trace.MAX_BYTES
    inference.serving.plan.MAX_CONCURRENCY hardware.engine.MAX_RUNNING
    study.sections.alternatives.MAX_KNOBS study.sections.explore.MAX_KNOB_VALUES
    study.sections.explore.MAX_GROUPS
    exploration.workers.dispatch.MAX_WORKERS
    spec.sheet.MAX_BYTES .MAX_ROWS .MAX_COLUMNS
    calibration.cases.MAX_SPECS
    calibration.fit.outcome.MAX_FITTED_ROWS
    interop.timeloop.files.MAX_FILES .MAX_NESTING
    interop.timeloop.templates.MAX_TAGS .MAX_STEPS .MAX_TEXT .MAX_WORK
    interop.timeloop.expressions.MAX_LENGTH .MAX_CHAIN
    interop.timeloop.architecture.MAX_LEVELS .MAX_FANOUT
    interop.timeloop.problem.MAX_DIMS .MAX_SIZE .MAX_MACS
    interop.astra.settings.MAX_NPUS .MAX_DIMENSIONS
    interop.astra.case.MAX_BYTES interop.astra.settings.MAX_SPLITS interop.astra.queues.MAX_MESSAGES
"""


def in_the_code(line):
    module = ""
    for name in line.split():
        module = name.rpartition(".")[0] or module
        yield float(resolve_name(f"dse.{module}:{name.rpartition('.')[2]}"))


def on_the_page(cell):
    for digits, power, mebi in re.findall(r"(\d[\d,]*)(?:\^(\d+))?( MiB)?", cell):
        yield float(int(digits.replace(",", "")) ** int(power or 1) << 20 * bool(mebi))


def test_the_page_states_the_codes_limits():
    page = (Path(__file__).parents[2] / "docs" / "limits.md").read_text().partition("\n## ")[0]
    rows = re.findall(r"(?m)^\| (.*) \| (\d.*) \|$", page)
    for (what, cell), line in zip(rows, CONSTANTS.strip().splitlines(), strict=True):
        assert list(on_the_page(cell)) == list(in_the_code(line)), what


def aliases(between):
    return between.join(["&a0 [1]", *(f"&a{n} [{between.join([f'*a{n - 1}'] * 9)}]" for n in range(1, 25))])


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("a: " + "[" * 32 + "]" * 32, "unknown key"),
        ("a: " + "[" * 33 + "]" * 33, "nested more than 32 deep"),
        (f"a: [[{aliases(',')}],[1]]", "more than 100,000 values"),
        ("devices: " + "1" * 9999 + "x", "`devices`"),
        ("devices: " + "1" * 10_000 + "x", "more than 10,000 characters"),
        (f"a: [&a {'x' * 10_000}{', *a' * 420}]", "more than 4 MiB of text"),
        (f"plan: {{dp: {[1] * 1025}}}", "more than 1,024 values"),
        (json.dumps({"explore": {"vary": {f"k{n}": [1] for n in range(65)}}}), "more than 64 knobs"),
    ],
    ids=lambda value: value[:20],
)
def test_a_file_at_or_past_a_limit(text, said, write):
    with pytest.raises(dse.SpecError, match=rf"spec\.yaml:1: .*{said}"):
        dse.load(write(text))


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"a." * 50_000 + "a": 1}, "more than 64 keys"),
        ({"plan.dp": range(10**30)}, "more than 100,000 values"),
        ({"devices": 10**5000}, "more than 300 digits"),
        ({"chip.clock": "1 \udcffHz"}, "not valid text"),
    ],
    ids=["path", "range", "number", "surrogate"],
)
def test_a_value_from_python_past_a_limit(changes, said):
    with pytest.raises(dse.SpecError, match=said):
        dse.load("eyeriss", set=changes)


def test_files_that_each_name_the_next_twice(write):
    for index in range(28):
        write(f"base: {index + 1}.yaml\nchip: {index + 1}.yaml", f"{index}.yaml")
    write("chip: eyeriss", "28.yaml")
    assert dse.load("22.yaml").to_dict()["chip"]["name"] == "Eyeriss"
    with pytest.raises(dse.SpecError, match="more than 500 files"):
        dse.load("0.yaml")


def test_lists_that_multiply():
    with pytest.raises(dse.SpecError, match="ways to shard or to replicate"):
        dse.train("h100_cluster", set={"plan": {"dp": range(1, 1025), "zero_group": range(1, 1025)}})
    with pytest.raises(dse.SpecError, match="stages in all"):
        dse.train("h100_cluster", set={"plan": {"pp": range(1, 1025), "virtual_stages": range(1, 129)}})
    once = {"tp": [1], "pp": [1], "precision": ["bf16"], "kv_precision": ["fp8"]}
    results = [
        dse.infer("h100_sxm", workload="llama3_8b", set={"plan": {key: each * times for key, each in once.items()}})
        for times in (1, 1024)
    ]
    assert results[0].metrics == results[1].metrics


def test_a_packed_file_is_read_up_to_the_limit(write):
    packed = gzip.compress(json.dumps(small()).encode())
    assert evaluate(write(packed, "case.json.gz")) == evaluate(small())
    with pytest.raises(dse.SpecError, match="cut-off"):
        evaluate(write(packed[:-20], "case.json.gz"))
    with pytest.raises(dse.SpecError, match="larger than 1 MiB"):
        evaluate(write(gzip.compress(b" " * (2 << 20)), "case.json.gz"))


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [("a.cfg", f'a = "{"x" * 10_001}";', "10,000 characters"), ("a.yaml", "{{1}}" * 5001, "5,000 tags")],
    ids=["libconfig", "template"],
)
def test_timeloops_own_forms_have_limits_too(name, text, said, write):
    with pytest.raises(dse.SpecError, match=said):
        evaluate(write(text, name))


def test_workloads_are_counted_before_they_are_read():
    with pytest.raises(dse.SpecError, match="25,000 items, over the limit of 64"):
        dse.load({"workloads": ["no_such_model"] * 25_000})


def product():
    net = Net()
    return net, net.MatMul(net.input(1, 8), net.weight(8, 8))


@pytest.mark.parametrize(("first", "said"), [("Relu", "more than 200,000 nodes"), ("f39", "one calls itself")])
def test_onnx_functions_are_counted_before_they_are_written_out(first, said, tmp_path):
    net, result = product()
    for index, op in enumerate([first, *(f"f{index}" for index in range(39))]):
        body = [helper.make_node(op, [a], [b], domain="" if op == "Relu" else "own") for a, b in ("ab", "bc")]
        net.functions.append(helper.make_function("own", f"f{index}", ["a"], ["c"], body, []))
    net.f39(result, domain="own")
    with pytest.raises(dse.SpecError, match=said):
        net.read(tmp_path)


@pytest.mark.parametrize(("limit", "said"), [("MAX_FIELDS", "2 entries"), ("MAX_SKELETON_BYTES", "0 MiB")])
def test_an_onnx_files_walk_is_bounded(limit, said, tmp_path, monkeypatch):
    monkeypatch.setattr(skeleton, limit, 2)
    with pytest.raises(dse.SpecError, match=f"more than {said} besides its weights"):
        product()[0].read(tmp_path)


def test_a_vast_window_over_a_small_constant_is_not_computed(tmp_path):
    net, result = product()
    net.AveragePool(net.weight(1, 1, 2, 2), kernel_shape=[2_000_001] * 2, pads=[1_000_000] * 4)
    net.Relu(result)
    assert net.read(tmp_path).graph.macs == 64


@pytest.mark.parametrize(("workload", "key"), [("resnet50", "image_size"), ("bert_base", "seq_len")])
def test_sizes_whose_products_outgrow_64_bits(workload, key):
    changes = {f"workload.{key}": 2**31 - 1, "devices": 8, "chip.levels.hbm.size": "1e9 B"}
    changes["plan"] = {"pp": 2, "tp": 1, "cp": 1, "dp": 1, "micro_batch": 1, "zero": 0}
    with pytest.raises(dse.InfeasibleError, match="no plan fits"):
        dse.train("h100_cluster", workload=workload, set=changes)
