"""8-bit activations on a GPU, with their bytes counted by hand."""

import pytest

import dse

CONV = {"op": "conv", "c_in": 64, "c_out": 64, "height": 32}
WEIGHTS, PLANE = 64 * 64, 64 * 32 * 32
NARROWING = (2 + 1) * PLANE


def run(layers, **stack):
    software = {"kernels": {"quantise_efficiency": 0.5}, "forward": {"keeps_on_chip": False, **stack}}
    workload = {"precision": "int8", "layers": [{"op": "block", "name": "b", "layers": layers}]}
    return dse.infer({"chip": "h100_sxm", "software": software, "workload": workload})


def moved(layers, **stack):
    return [layer.traffic_bytes["hbm"] for layer in run(layers, **stack).layers]


def test_only_the_networks_input_is_narrowed_by_a_pass():
    assert moved([CONV, {"op": "relu"}, CONV]) == [NARROWING + WEIGHTS + 2 * PLANE, WEIGHTS + 3 * PLANE]
    assert moved([CONV, CONV], fusion="chains") == [NARROWING + WEIGHTS + 3 * PLANE] * 2


def test_a_residual_is_read_as_it_was_narrowed():
    layers = [CONV | {"name": "a"}, CONV | {"name": "c"}, {"op": "add", "reads": ["c", "a"]}, CONV]
    assert moved(layers)[1] == WEIGHTS + 3 * PLANE


def test_a_pool_moves_narrow_words_and_a_norm_reads_wide_ones():
    pool = {"op": "pool", "filter": 2, "stride": 2}
    assert moved([CONV, pool, CONV | {"height": 16}])[1] == PLANE + PLANE / 4
    assert moved([CONV, {"op": "activation"}, {"op": "layernorm"}, CONV])[1] == pytest.approx(3 * PLANE, rel=1e-3)


def test_narrow_tensors_take_less_memory():
    """At the peak, the network's 16-bit input or output is alive beside one narrow tensor."""
    assert run([CONV] * 3).parts["peak_memory_bytes"]["activations"] == (2 + 1) * PLANE


@pytest.mark.parametrize("chip", ["h100_sxm", "t4"])
def test_an_image_network_gains_from_8_bits(chip):
    wide, narrow = (
        dse.infer(chip, workload="resnet18", set={"workload.batch": 128, "plan.precision": name}).metrics["time_s"]
        for name in ("fp16", "int8")
    )
    assert 1.2 < wide / narrow < 2.2
