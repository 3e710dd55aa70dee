"""Tables of whole networks."""

import re
from pathlib import Path
from statistics import fmean

import pytest

import dse
from dse.calibration.rows.architectures import read_network
from dse.study.infer.forward import run_forward
from dse.study.spec import load_spec

ROW = {"gpu": "rtx4090", "framework": "pytorch-eager-nhwc", "precision": "fp16", "batch": 64}
ARCHITECTURES = "model,family,depths,width\nsmall,resnet_basic,2 2 2 2,\nthin,mobilenetv2,,1.0\n"


def times_s(*rows, **options):
    return [row["predicted_s"] for row in dse.predict([ROW | row for row in rows], **options).rows()]


def joined(measured):
    shapes = {row["model"]: row for row in measured("serving/architectures.csv")}
    return [row | shapes[row["model"]] for row in measured("serving/networks.csv")]


def test_the_families_have_the_measured_networks_sizes(measured):
    for row in {(row["model"], row["image_size"]): row for row in joined(measured)}.values():
        graph = read_network({key: text for key, text in row.items() if text})[0].graph
        assert graph.macs / 1e9 == pytest.approx(float(row["gmacs"]), rel=0.03, abs=0.015), row["id"]
        assert graph.parameters / 1e6 == pytest.approx(float(row["params_m"]), rel=0.02), row["id"]


def test_the_measured_networks_on_gpus(measured):
    groups = dse.predict([row for row in joined(measured) if row["gpu"].startswith("rtx")][::4]).groups
    assert len(groups) == 7
    assert fmean(group["mape"] for group in groups) < 0.05


@pytest.mark.parametrize(
    ("model", "shape"),
    [
        ("resnext50_32x4d", {"family": "resnet_bottleneck", "depths": "3 4 6 3", "groups": 32, "base_width": 4}),
        ("resnet18", {"family": "ResNet basic", "depths": "[2, 2, 2, 2]", "stem": "Plain"}),
        ("vgg16", {"family": "vgg", "depths": "2-2-3-3-3", "batch_norm": 0}),
        ("mobilenet_v3_small", {"family": "mobilenetv3_small", "width": 1.0}),
        ("vit_base", {"family": "vit", "depths": 12.0, "patch": 16, "hidden": 768, "heads": 12}),
    ],
)
def test_a_name_its_columns_and_the_command_agree(model, shape):
    workload = {"base": model, "batch": 64, "precision": "fp16"}
    result = run_forward(load_spec({"chip": "rtx4090", "software": "pytorch_eager_nhwc", "workload": workload}))
    found = times_s({"model": model}, {"model": "mine"} | shape, {"model": "alexnet"} | shape)
    assert found == pytest.approx([result.metrics["time_s"]] * 3)


def test_columns_override_a_shipped_model():
    changed, wide = times_s({"model": "resnet50", "base_width": 128}, {"model": "wide_resnet50_2"})
    assert changed == wide


def test_a_training_row_is_a_step_on_one_device():
    workload = {"base": "vit_base", "global_batch": 64, "precision": "fp16", "optimizer": "sgd"}
    spec = {"chip": "rtx4090", "software": "pytorch_eager_nhwc", "workload": workload}
    step_s = dse.train(spec | {"plan": {"micro_batch": 64, "recompute": "none"}}).metrics["step_time_s"]
    training_s, inference_s = times_s({"model": "vit_base", "phase": "training"}, {"model": "vit_base"})
    assert training_s == pytest.approx(step_s)
    assert 2.5 < training_s / inference_s < 5


@pytest.mark.parametrize("phase", ["forward", "training"])
def test_each_speed_moves_only_its_own_convolutions(phase):
    rows = [{"model": model, "phase": phase} for model in ("resnet18", "resnext50_32x4d", "mobilenet_v1")]
    before = times_s(*rows)
    for kind, moved in (("dense", [1, 1, 1]), ("grouped", [0, 1, 0]), ("depthwise", [0, 0, 1])):
        after = times_s(*rows, set={f"software.{phase}.convolution_speed.{kind}": 0.05})
        assert [new > old for new, old in zip(after, before, strict=True)] == moved


@pytest.mark.parametrize(
    ("cells", "problem"),
    [
        ({"model": "resnet51"}, "`model`: `resnet51` is not in `dse list`"),
        ({"family": "resnet_basci"}, "`family`: .*did you mean `resnet_basic`"),
        ({"family": "vgg"}, "`depths`: missing"),
        ({"family": "vgg", "depths": "two"}, "`depths`: expected the blocks"),
        ({"family": "vgg", "depths": "2 0"}, "`depths`: should be greater than 0"),
        ({"family": "vit", "hidden": 8, "heads": 2}, "`depths`: missing"),
        ({"model": "vit_base", "patch": 300}, "`patch`: must be at most"),
        ({"model": "mobilenet_v2", "width": -1}, "`width`: should be greater than 0"),
        ({"model": "resnet18", "phase": "testing"}, "`phase`: `testing` is not a choice"),
        ({"model": "resnet18", "batch": 2**40}, "`batch`: more than 2"),
    ],
)
def test_a_bad_row_names_its_column(cells, problem):
    good, bad = dse.predict([ROW | {"model": "resnet18"}, ROW | {"model": "mine"} | cells]).rows()
    assert good["predicted_s"] > 0
    assert re.search(problem, bad["problem"])


def test_shapes_come_from_the_file_beside_the_table(write, cli):
    write(ARCHITECTURES, "runs/architectures.csv")
    table = write("gpu;model;batch\nrtx4090;small;8\nrtx4090;THIN\nrtx4090;vgg16;2\n", "runs/table.csv")
    named = [("resnet18", 8), ("mobilenet_v2", 1), ("vgg16", 2)]
    expected = dse.predict([{"gpu": "rtx4090", "model": model, "batch": batch} for model, batch in named]).rows()
    assert cli("predict", table, "--out", "out.csv")[0] == 0
    for source in (table, "out.csv"):
        assert [row["predicted_s"] for row in dse.predict(source).rows()] == [row["predicted_s"] for row in expected]
    assert cli("predict", table, "--out", "runs/architectures.csv")[0] == 2
    assert Path("runs/architectures.csv").read_text() == ARCHITECTURES


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ARCHITECTURES + "small,vgg,1,\n", r"architectures.csv:4: `model`: an earlier row"),
        (ARCHITECTURES + "other,vgg,1,2,3\n", r"architectures.csv:4: .*beyond the last column"),
        ("model,depths\nsmall,2\n", r"architectures.csv: `family`: no such column"),
    ],
)
def test_a_faulty_file_of_shapes_is_refused(text, message, write):
    write(text, "architectures.csv")
    with pytest.raises(dse.SpecError, match=message):
        dse.predict(write("gpu,model\nrtx4090,small\n", "table.csv"))


def test_a_fit_finds_a_slower_device_and_repeats(write):
    """The times are our own, on a GPU whose kernels get less from its memory and its matrix cores."""
    slower = {"chip.generation.vector.memory_efficiency": 0.55, "chip.generation.gemm.compute_efficiency": 0.6}
    rows = [{"model": model, "image_size": size} for model in ("vgg16", "vit_base") for size in (128, 224)]
    lines = [f"{row['model']},{row['image_size']},{s}" for row, s in zip(rows, times_s(*rows, set=slower), strict=True)]
    shared = ",".join(map(str, ROW.values()))
    table = write(
        "\n".join([f"{','.join(ROW)},model,image_size,measured_s", *(f"{shared},{x}" for x in lines)]), "t.csv"
    )
    fit = dse.calibrate(table, out="mine.yaml")
    assert fit.metrics["mape_after"] < 0.02 < 0.2 < fit.metrics["mape_before"]
    unseen = {"model": "resnet18"}
    assert times_s(unseen, profile="mine.yaml") == pytest.approx(times_s(unseen, set=slower), rel=0.12)
    assert dse.calibrate(".", repeat="mine.yaml").metrics["constants_differing"] == 0
