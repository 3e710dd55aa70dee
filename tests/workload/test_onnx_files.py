"""ONNX files as users meet them: open sizes, the commands, absent weights and bad files."""

import json
import subprocess
import sys
import tracemalloc
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from onnx import TensorProto

import dse
from dse.study.spec import load_spec
from dse.workload.readers.onnx.skeleton import load_skeleton
from tests.workload.graphs import Net, encoder, kinds_of, layers_of

SIZED = ("--set", "workload.sizes.sequence=16")


def encoder_macs(tokens, depth=3, hidden=32, vocab=100):
    return depth * (12 * tokens * hidden**2 + 2 * tokens**2 * hidden) + tokens * hidden * vocab


def perceptron(*batch):
    net = Net()
    net.Gemm(net.Relu(net.Gemm(net.input(*batch, 64), net.weight(64, 32), net.weight(32))), net.weight(32, 10))
    return net


def test_an_exported_encoder_has_the_familys_work_and_structure(tmp_path):
    workload = encoder().read(tmp_path, batch=1, sizes={"sequence": 16})
    graph, (_, layer, head) = workload.graph, workload.graph.blocks
    assert (graph.macs, graph.tokens_per_sample, workload.warnings) == (encoder_macs(16), 16, ())
    assert graph.parameters == 100 * 32 + 3 * (12 * 32**2 + 13 * 32) + 2 * 32
    assert (layer.repeat, layer.input_words, head.layers[-1].tied) == (3, 16 * 32, True)
    attention = ["layernorm", *["product"] * 4, "add", "softmax", "product", "product", "add"]
    assert kinds_of(workload)[2:17] == [*attention, "layernorm", "product", "gelu", "product", "add"]
    assert [index for index, each in enumerate(layer.layers) if each.attention_core] == [4, 5, 6, 7]


def test_a_fixed_batch_gives_the_same_sample_and_is_the_default(tmp_path):
    fixed = encoder(batch=4, tokens=16).read(tmp_path)
    named = encoder().read(tmp_path, sizes={"batch": 4, "sequence": 16})
    left_open = encoder().read(tmp_path, batch=4, sizes={"sequence": 16})
    assert fixed.batch == named.batch == 4
    assert fixed.graph.blocks == named.graph.blocks == left_open.graph.blocks
    assert encoder(batch=4, tokens=16).read(tmp_path, batch=3).batch == 3


def test_a_first_size_that_is_no_batch_is_said_to_be_none(tmp_path):
    net = Net()
    net.Conv(net.Unsqueeze(net.input(3, 8, 8), net.value([0])), net.weight(4, 3, 1, 1))
    workload = net.read(tmp_path)
    assert (workload.batch, workload.graph.macs) == (1, 4 * 3 * 64)
    assert "3, is not a batch" in workload.warnings[0]


def test_samples_that_meet_in_a_product_are_mapped_together(tmp_path):
    net = Net()
    x = net.MatMul(net.input("batch", 16), net.weight(16, 4))
    net.MatMul(x, net.Transpose(x))
    workload = net.read(tmp_path, batch=8)
    assert workload.batch * workload.graph.macs == 8 * 16 * 4 + 8 * 8 * 4
    assert "all 8 together count as one" in workload.warnings[0]


@pytest.mark.parametrize("batch", ["batch_size", "N", "unk__12", "s77", "?", None, -1])
def test_an_open_batch_is_asked_for_however_it_is_written(batch, cli):
    path = perceptron(batch).save("model.onnx")
    status, _, err = cli("map", "h100_sxm", "--workload", path)
    assert status == 2
    assert "`workload.batch`: missing; the ONNX file leaves its batch open" in err
    assert "`--set workload.batch=N`" in err
    _, out, _ = cli("map", "h100_sxm", "--workload", path, "--set", "workload.batch=8", "--json")
    assert json.loads(out)["metrics"]["macs"] == 8 * (64 * 32 + 32 * 10)


def test_every_open_size_is_asked_for_at_once_by_a_name_that_can_be_set(tmp_path):
    net = Net()
    net.Relu(net.input("Batch", "past.len + 1", None, name="in:0"))
    options = "--set workload.batch=N --set workload.sizes.past_len_1=N --set workload.sizes.in_0_2=N"
    with pytest.raises(dse.SpecError, match=options):
        net.read(tmp_path)
    assert layers_of(net.read(tmp_path, global_batch=8, sizes={"Past-Len-1": 5, "in_0_2": 7}))[0].op.elements == 35


def test_a_leading_sequence_is_not_taken_for_the_batch(tmp_path):
    with pytest.raises(dse.SpecError, match=r"add `--set workload\.sizes\.seq_len=N`"):
        perceptron("seq_len").read(tmp_path)


def test_show_prints_a_spec_that_no_longer_needs_the_file(cli):
    arguments = ("h100_sxm", "--workload", encoder().save("model.onnx"), "--set", "workload.batch=2", *SIZED)
    direct, shown = cli("map", *arguments, "--json")[1], cli("show", *arguments)[1]
    Path("model.onnx").unlink()
    Path("shown.yaml").write_text(shown)
    assert cli("map", "shown.yaml", "--json")[1] == direct


def test_an_onnx_encoders_attention_fuses_on_a_gpu(cli):
    model = encoder().save("model.onnx")
    mapped = json.loads(cli("map", "h100_sxm", "--workload", model, "--set", "workload.batch=1", *SIZED, "--json")[1])
    shapes = [layer["shape"] for layer in mapped["layers"]]
    assert sum(shape.startswith("attention") for shape in shapes) == 1
    assert not any(shape.startswith("softmax") for shape in shapes)


def test_training_shards_the_heads_and_repeats_what_was_left_out(cli):
    net = encoder()
    net.Sample(net.nodes[-1].output[0], domain="acme")
    plan = ("--set", "devices=8", "--set", "plan.tp=4", "--set", "plan.pp=2", "--set", "workload.global_batch=16")
    status, out, err = cli("train", "h100_cluster", "--workload", net.save("model.onnx"), *SIZED, *plan, "--json")
    metrics = json.loads(out)["metrics"]
    assert (status, metrics["tokens_per_s"]) == (0, 16 * metrics["samples_per_s"])
    assert "not modelled: acme.Sample" in err


@pytest.mark.parametrize("key", ["base", "file"])
def test_a_study_varies_an_open_size_and_stores_designs_that_stand_alone(key, write):
    study = """
        chip: h100_sxm
        workload: {KEY: nets/model.onnx, batch: 1, sizes: {sequence: 8}}
        explore: {vary: {workload.sizes.sequence: [8, 64]}, minimize: [energy_j], maximize: [macs]}
    """.replace("KEY", key)
    write(encoder().model().SerializeToString(), "study/nets/model.onnx")
    spec = dse.load(write(study, "study/spec.yaml")).to_dict()
    front = dse.explore(spec, out="run", workers=1)
    assert sorted(point.metrics["macs"] for point in front.points) == [encoder_macs(8), encoder_macs(64)]
    assert dse.load_front("run").to_dict() == front.to_dict()
    Path("study/nets/model.onnx").unlink()
    for point in front.points:
        assert dse.map_layers(f"run/designs/{point.id}.yaml").metrics == point.metrics


def test_a_file_that_is_exported_again_is_read_again(tmp_path):
    path = perceptron(1).save(tmp_path / "Model.ONNX")
    assert load_spec(path).workload.graph.macs == 64 * 32 + 32 * 10
    assert load_spec(encoder(batch=1, tokens=4).save(path)).workload.graph.macs == encoder_macs(4)


@pytest.mark.parametrize("is_present", [True, False])
def test_external_data_is_not_needed(tmp_path, is_present):
    external = {"save_as_external_data": True, "location": "weights.data", "size_threshold": 0 if is_present else 100}
    path = encoder(batch=1, tokens=16).save(tmp_path / "model.onnx", **external)
    if not is_present:
        (tmp_path / "weights.data").unlink()
    assert load_spec(path).workload.graph.macs == encoder_macs(16)


def test_inline_weights_never_reach_memory(tmp_path):
    net = Net()
    net.MatMul(net.input(1, 2048), net.weight(2048, 2048))
    path = Path(net.save(tmp_path / "model.onnx"))
    tracemalloc.start()
    model = load_skeleton(path)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert max(peak_bytes, model.ByteSize()) < path.stat().st_size / 100
    assert model.graph.initializer[0].dims == [2048, 2048]


def test_weights_may_be_inputs_and_nodes_unsorted(tmp_path):
    net = Net(opset=6)
    x = net.Conv(net.input(1, 3, 8, 8), net.input(1, 3, 3, 3))
    net.MatMul(net.Flatten(net.Add(x, x)), net.input(36, 10))
    net.nodes.reverse()
    graph = net.read(tmp_path).graph
    assert (graph.macs, graph.parameters) == (36 * 27 + 360, 27 + 360)


def test_names_stay_text_and_are_made_distinct(tmp_path):
    net = Net()
    x = net.input(1, 2)
    for size, name in enumerate(["/层 [b]/MatMul", "a_b", "A-B", "input", "1e3", "two\nlines"], 2):
        x = net.MatMul(x, net.weight(size, size + 1), name=name)
    names = [layer.name for layer in layers_of(net.read(tmp_path))]
    assert names == ["层 [b].MatMul", "a_b", "A-B_2", "input_2", "1e3", "two lines"]


def test_more_layers_than_a_workload_lists_are_joined_into_blocks(tmp_path):
    net = Net()
    x = net.input(1, 1, 2000)
    for _ in range(1100):
        x = net.Conv(x, net.weight(1, 1, 2))
    assert net.read(tmp_path).graph.macs == 2 * sum(range(900, 2000))


def misfit(op, *shape, **attributes):
    net = Net()
    getattr(net, op)(net.input(1, 4, 8), net.weight(*shape) if shape else "lost", name="bad", **attributes)
    return net.model().SerializeToString()


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "not an ONNX model"),
        (b"layers: []\n", "not an ONNX model"),
        (perceptron(1).model().SerializeToString()[:5000], "cut-off"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "run `git lfs pull`"),
        (misfit("MatMul", 7, 2), r"node `bad` \(MatMul\): it cannot take inputs of \[1, 4, 8\] and \[7, 2\]"),
        (misfit("Conv", 4, 3, 1, group=2), r"node `bad` \(Conv\)"),
        (misfit("Add"), "node `bad` reads `lost`, which nothing makes"),
        (misfit("Mystery", 1), "no layer to map; left out, as operators that are not modelled: Mystery"),
    ],
    ids=range(8),
)
def test_a_bad_file_gets_one_clear_error(data, message, write):
    with pytest.raises(dse.SpecError, match=f"^model.onnx: .*{message}") as caught:
        dse.load(write(data, "model.onnx"))
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"sizes": {"sequense": 4}}, "sizes.sequense`: the file has no such open size; did you mean `sequence`"),
        ({"sizes": {"sequence": -4}}, "sizes.sequence`: should be greater than or equal to 0"),
        ({"sizes": {"sequence": 0}}, "`workload.file`"),
        ({"sizes": 4}, "sizes`: expected `key: value` pairs"),
        ({"layers": []}, "save what `dse show` prints"),
    ],
)
def test_bad_keys_are_refused(tmp_path, keys, message):
    with pytest.raises(dse.SpecError, match=message):
        encoder(depth=1).read(tmp_path, batch=1, **keys)


def test_a_file_of_weights_is_told_from_a_model(write):
    with pytest.raises(dse.SpecError, match=r"give the model as ONNX, or its config\.json"):
        dse.load("h100_sxm", workload=write(b"\0" * 8, "model.safetensors"))


@given(st.lists(st.tuples(st.integers(0, 10**6), st.integers(0, 255)), min_size=1, max_size=3))
def test_a_damaged_file_is_read_or_refused(tmp_path_factory, damage):
    net = Net()
    x = net.Conv(net.input(1, 2, 4, 4), net.weight(2, 1, 1, 1), group=2, strides=[1, 1])
    x = net.Reshape(net.Cast(x, to=TensorProto.FLOAT), net.Concat(net.value([1]), net.value([-1, 2]), axis=0))
    net.Einsum(net.Softmax(x), net.weight(2, 1, dtype=np.float32), equation="bij,jk->bik")
    data = bytearray(net.model().SerializeToString())
    for position, byte in damage:
        data[position % len(data)] = byte
    (path := tmp_path_factory.mktemp("damaged") / "model.onnx").write_bytes(data)
    with suppress(dse.SpecError):
        assert load_spec(path).workload.graph.blocks


def test_without_the_package_the_error_says_how_to_install_it(tmp_path):
    script = "import sys; sys.modules['onnx'] = None; from dse.cli import main; main(['show', sys.argv[1]])"
    path = perceptron(1).save(tmp_path / "model.onnx")
    run = subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True)
    assert (run.returncode, run.stderr.endswith('`pip install ".[onnx]"`\n')) == (2, True)
