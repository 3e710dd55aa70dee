import pytest

import dse
from dse.study.spec import load_spec


def graph_of(workload):
    return load_spec("eyeriss", workload=workload).workload.graph


GMACS = {"resnet18": 1.814, "resnet50": 4.089, "resnext50_32x4d": 4.23, "wide_resnet50_2": 11.398, "vgg16": 15.47}
GMACS |= {"mobilenet_v2": 0.301, "mobilenet_v3_large": 0.217, "mobilenet_v3_small": 0.057}  # all torchvision's


@pytest.mark.parametrize(("name", "gmacs"), [*GMACS.items(), ("mobilenet_v1", 0.569)])  # Howard et al., 2017
def test_cnn_macs_match_the_published_count(name, gmacs):
    assert round(graph_of(name).macs / 1e9, 3) == gmacs


@pytest.mark.parametrize("name", ["bert_base", "bert_large", "gpt3_175b"])
def test_transformer_macs_match_the_published_formula(name):
    """Narayanan et al., 2021: a forward pass takes 24 s l h^2 (1 + s / 6h) + 2 s h V FLOPs."""
    model = load_spec(name, set={"workload.predicted_share": 1}).workload
    s, h = model.seq_len, model.hidden
    assert 2 * model.graph.macs == 24 * s * model.layers * h**2 + 4 * s**2 * model.layers * h + 2 * s * h * model.vocab


def test_llama_runs_each_matrix_once_a_token():
    norms, embedding, attention = 65 * 4096, 128_256 * 4096, 32 * 2 * 8192 * 4096
    assert graph_of("llama3_8b").macs == 8192 * (8_030_261_248 - norms - embedding + attention)


@pytest.mark.parametrize(
    ("layer", "macs"),
    [
        ({"op": "conv", "c_in": 144, "c_out": 144, "groups": 144, "height": 56, "filter": 3}, 4_064_256),
        ({"op": "conv", "c_in": 3, "c_out": 96, "height": 227, "filter": 11, "stride": 4, "pad": 0}, 105_415_200),
        ({"op": "conv", "c_in": 1, "c_out": 1, "height": 9, "width": 5, "filter": [3, 1], "dilation": 2, "pad": 0}, 75),
        ({"op": "GEMM", "m": 2, "n": 3, "k": 5, "groups": 7, "repeat": 2}, 420),
    ],
)
def test_a_users_own_layers(layer, macs):
    assert graph_of({"layers": [layer, {"op": "relu"}]}).macs == macs


@pytest.mark.parametrize(
    ("workload", "message"),
    [
        ({"layers": [{"op": "gemm", "n": 0, "k": 1}]}, "layers.0.n`: should be greater than 0"),
        ({"layers": [{"op": "cnov"}]}, "did you mean `conv`"),
        ({"layers": [{"op": "relu"}]}, "elements`: missing"),
        ({"layers": [{"op": "conv", "c_in": 6, "c_out": 8, "height": 4, "groups": 4}]}, "groups`: must divide"),
        ({"base": "bert_base", "heads": 7}, "heads`: 7 does not divide"),
        ({"base": "bert_base", "norms_per_layer": 3}, "must be 1, 2 or 4"),
        ({"base": "bert_base", "pooler": True}, "pooler`: it keeps one token"),
        ({"base": "resnet50", "widths": [64]}, "one for each of the 4 `depths`"),
        ({"base": "resnet18", "groups": 32}, "groups`: only a `bottleneck`"),
        ({"base": "vgg16", "depths": [1] * 6}, "depths`: .*at most 5"),
        ({"family": "vit", "layers": 1, "hidden": 8, "heads": 1, "patch_size": 300}, "at most image_size = 224"),
        ({"base": "resnet50", "samples": None, "tokens": 5}, "has no tokens"),
        ({"base": "resnet50", "epochs": 0}, "epochs`: should be greater than 0"),
        ({"base": "resnet50", "optimizer": "lamb"}, "optimizer`: .*sgd"),
    ],
)
def test_impossible_workloads_are_refused(workload, message):
    with pytest.raises(dse.SpecError, match=message):
        graph_of(workload)
