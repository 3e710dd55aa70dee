"""A whole network's forward pass: hand-worked cases, and laws that any network obeys."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import dse
from dse.study.infer.forward import METRICS, run_forward
from dse.study.spec import load_spec
from tests.sampling import tries

# A word a nanosecond, and arithmetic that takes no time beside it: a kernel's time in ns is the words that it moves.
STREAMING = {
    "process": "65 nm",
    "clock": "1 GHz",
    "levels": [{"name": "dram", "kind": "dram", "bandwidth": "2 GB/s"}, {"name": "buffer", "size": "64 KiB"}],
    "compute": {"bf16": 1e6},
}
CONV = {"op": "conv", "name": "conv", "c_in": 4, "c_out": 4, "height": 8}  # 16 weights, 256 inputs, 256 outputs
RESIDUAL = [
    CONV,
    {"op": "batchnorm", "name": "norm"},
    {"op": "add", "name": "sum", "reads": ["norm", "input"]},
    {"op": "relu", "name": "relu"},
]


def forward(chip, workload, software=None, **stack):
    spec = {"chip": chip, "workload": workload} | ({"software": software} if software else {})
    return run_forward(load_spec(spec, set={f"software.forward.{key}": value for key, value in stack.items()}))


def streamed(layers, software="ideal", **stack):
    workload = {"layers": [{"op": "block", "name": "b", "layers": layers}]}
    return forward(STREAMING, workload, software, keeps_on_chip=False, **stack)


def words(result):
    return result.traffic_bytes["dram"] / 2


@pytest.mark.parametrize(
    ("fusion", "kernels", "moved"),
    [
        ("none", 4, 528 + 512 + 768 + 512),
        ("chains", 2, 528 + 768),  # the product's outputs and the shortcut come in, and one result goes out
        ("epilogues", 1, 528 + 256),  # only the shortcut is added
    ],
)
def test_a_residual_block_by_hand(fusion, kernels, moved):
    result = streamed(RESIDUAL, fusion=fusion)
    assert (len(result.layers), words(result)) == (kernels, moved)
    assert result.metrics["time_s"] == pytest.approx(moved * 1e-9, rel=1e-3, abs=0)
    assert [name for layer in result.layers for name in (layer.name, *layer.fused)] == [
        f"b.{layer['name']}" for layer in RESIDUAL
    ]


def test_a_tensor_that_is_needed_again_is_still_written():
    layers = [CONV, {"op": "relu", "name": "a"}, {"op": "gelu"}, CONV | {"name": "again"}]
    layers.append({"op": "add", "reads": ["again", "a"]})
    assert words(streamed(layers, fusion="chains")) == 528 + (256 + 2 * 256) + 528 + 768
    assert words(streamed(layers, fusion="epilogues")) == 528 + 512 + (528 + 256)


def test_a_norm_over_rows_is_no_epilogue():
    assert [layer.fused for layer in streamed([CONV, {"op": "layernorm"}, {"op": "gelu"}]).layers] == [(), ("b.gelu3",)]


def test_mixed_precision_by_hand():
    """A word in fp32 counts as two. The data, the weights and the norm's results are narrowed for each product."""
    layers = [CONV, {"op": "layernorm"}, CONV | {"name": "again"}]
    products, narrowing = 2 * 528, 3 * (256 + 2 * 16)
    assert words(streamed(layers, fusion="none", autocast=True)) == products + narrowing + (256 + 512) + 3 * 256
    assert words(streamed(layers, fusion="chains", autocast=True)) == products + narrowing + 512


def test_a_convolution_s_bias_is_a_pass_unless_it_is_an_epilogue():
    biased = [CONV | {"parameters": 20}]
    assert [words(streamed(biased, fusion=fusion)) for fusion in ("none", "epilogues")] == [528 + 512, 528]


def test_a_cpu_library_by_hand():
    cpu = {"efficiency": 0.5, "packing_passes": 1, "filter_passes": 3}
    software = {"kernel_launch": "1 us", "kernels": {"convolution_launch": "2 us"}, "forward": {"loop_nest": cpu}}
    result = streamed([CONV, CONV | {"name": "wide", "filter": 3}], software)
    parts_ns = {"dram": 2 * (528 + 144 + 400 + 256), "copies": 2 * 16 + 3 * 2 * 144, "launch": 6000}
    assert result.parts["time_s"] == pytest.approx({part: ns * 1e-9 for part, ns in parts_ns.items()}, 1e-6, 0)


@pytest.mark.parametrize("workload", ["resnet18", "mobilenet_v3_small", "vit_base"])
def test_with_nothing_fused_or_kept_it_is_the_mapped_layers(workload):
    mapped = dse.map_layers({"chip": "h100_sxm", "software": "ideal"}, workload=workload).metrics
    result = forward("h100_sxm", workload, "ideal", fusion="none", keeps_on_chip=False)
    biases = [layer for layer in result.layers if layer.name.endswith("_bias")]
    assert result.metrics["time_s"] - sum(layer.time_s for layer in biases) == pytest.approx(mapped["time_s"])
    assert result.metrics["energy_j"] - sum(layer.energy_j for layer in biases) == pytest.approx(mapped["energy_j"])


@tries(5)
@given(
    st.sampled_from(["resnet18", "resnext50_32x4d", "mobilenet_v1", "mobilenet_v3_small", "vgg16", "bert_base"]),
    st.sampled_from([1, 3, 64]),
    st.sampled_from(["ideal", "general", "pytorch", "pytorch_eager_nchw"]),
)
def test_work_is_conserved_and_parts_sum(name, batch, software):
    workload = {"base": name, "batch": batch}
    results = [forward("a100_80gb", workload, software, fusion=each) for each in ("none", "chains", "epilogues")]
    for result in results:
        metrics = result.metrics
        assert tuple(metrics)[: len(METRICS)] == METRICS
        assert metrics["macs"] == batch * load_spec(name).workload.graph.macs
        assert metrics["samples_per_s"] * metrics["time_s"] == pytest.approx(batch)
        assert sum(row["time_s"] for row in result.rows()) == pytest.approx(metrics["time_s"])
        assert sum(row["energy_j"] for row in result.rows()) == pytest.approx(metrics["energy_j"])
        assert {key: sum(parts.values()) for key, parts in result.parts.items()}.items() <= metrics.items()
        assert 0 < metrics["utilisation"] < 1
        assert json.loads(json.dumps(result.to_dict())) == result.to_dict()
    eager, chained, fused = results
    assert len(eager.layers) > len(chained.layers) > len(fused.layers)
    assert fused.metrics["time_s"] < min(eager.metrics["time_s"], chained.metrics["time_s"])


def test_a_gpu_waits_for_its_host_only_where_kernels_are_short():
    """ResNet-18 is 20 convolutions with their norms, 17 activations, 8 sums, 2 pools and a classifier."""
    software = {"kernel_launch": "20 us", "forward": {"fusion": "none"}}
    assert forward("h100_sxm", "resnet18", software).metrics["time_s"] == pytest.approx(68 * 20e-6, rel=1e-3)
    large = forward("h100_sxm", {"base": "resnet18", "batch": 1024}, software)
    assert large.parts["time_s"]["launch"] < 0.01 * 68 * 20e-6


def test_only_the_matrix_cores_need_transposes():
    def copies_s(**conv):
        workload = {"precision": conv.pop("precision", "fp16"), "layers": [CONV | {"filter": 3} | conv]}
        return forward("a100_80gb", workload, "ideal", layout_passes=1).parts["time_s"].get("copies", 0)

    assert copies_s() > 0 == copies_s(groups=4) == copies_s(precision="fp32")


def test_what_only_training_runs_is_left_out():
    assert words(streamed([CONV, {"op": "dropout"}, {"op": "cross_entropy"}], fusion="none")) == 528
    with pytest.raises(dse.SpecError, match="only training runs"):
        streamed([{"op": "dropout", "elements": 8}])


def test_the_peak_is_the_weights_and_the_activations_alive_at_once():
    """The block's input waits for the sum, beside the norm's input and output."""
    parts = streamed(RESIDUAL, fusion="none").parts["peak_memory_bytes"]
    assert parts == {"weights": 2 * 16, "activations": 2 * 3 * 256, "runtime": 0}


@pytest.mark.parametrize(
    ("workload", "message"),
    [
        ({"base": "vgg16", "batch": 4096}, r"weights 264 MiB \+ activations 49.* has 24.0 GiB; use a smaller"),
        ({"base": "vit_huge", "hidden": 8192}, r"weights 48.0 GiB .* use a larger memory"),
    ],
)
def test_a_network_that_does_not_fit_is_refused(workload, message):
    with pytest.raises(dse.InfeasibleError, match=message):
        forward("rtx3090", workload)


def test_the_mapping_objective_is_obeyed():
    def metrics(**mapping):
        workload = {"layers": [{"op": "gemm", "m": 300, "n": 1000, "k": 4096}]}
        return run_forward(load_spec({"chip": "h100_sxm", "workload": workload, "mapping": mapping})).metrics

    fastest, leanest = metrics(), metrics(objective="energy")
    assert fastest == metrics(objective="latency")
    assert fastest["time_s"] < leanest["time_s"]
    assert fastest["energy_j"] > leanest["energy_j"]


def test_the_command_prints_each_kernel_with_what_it_took_in(cli):
    status, out, _ = cli("infer", "h100_sxm", "--workload", "resnet18")
    assert status == 0
    assert "norm sum relu" in next(line for line in out.splitlines() if line.startswith("stage1_1.second"))
