"""A first network of one's own: the task that it gets, its pools, and shapes that do not chain."""

import json

import pytest

import dse
from dse.study.spec import load_spec
from dse.study.tasks import MAPPED_BY_DEFAULT, is_mapped_by_default
from dse.workload.vector import VectorOp

CHIP = {
    "process": "28 nm",
    "clock": "1 GHz",
    "levels": [{"name": "dram", "kind": "dram", "bandwidth": "16 GB/s"}, {"name": "buffer", "size": "1 KiB"}],
    "compute": {"int8": 1},
}
RELU, GEMM = {"op": "relu"}, {"op": "gemm", "m": 8, "n": 8, "k": 8}


def conv(c_in=2, height=7, **keys):
    return {"op": "conv", "c_in": c_in, "c_out": 4, "height": height, "filter": 3} | keys


def spec_of(*layers, **keys):
    return {"chip": CHIP, "workload": {"precision": "int8", "layers": list(layers)}} | keys


@pytest.mark.parametrize(("keys", "count"), [({}, 1), ({"task": "map"}, 0), ({"task": "infer"}, 0)])
def test_studies_and_comparisons_say_when_a_network_is_mapped_by_default(write, keys, count):
    spec = spec_of(GEMM, RELU, **keys)
    question = {"vary": {"chip.levels.buffer.size": ["32 B", "1 KiB"]}, "minimize": ["energy_j", "area_mm2"]}
    assert dse.explore(spec | {"explore": question}, workers=1).warnings.count(MAPPED_BY_DEFAULT) == count
    path = write(json.dumps(spec))
    assert dse.compare(path, path, labels=["a", "b"]).warnings.count(MAPPED_BY_DEFAULT) == count


def test_only_a_default_for_several_layers_is_remarked_on():
    assert not is_mapped_by_default(load_spec(spec_of(GEMM)))
    assert not is_mapped_by_default(load_spec("edge_accelerator"))
    items = [{"name": "a", "layers": [GEMM, RELU]}, {"name": "b", "layers": [GEMM], "task": "infer"}]
    assert is_mapped_by_default(load_spec({"chip": CHIP, "workloads": items}))
    assert not is_mapped_by_default(load_spec({"chip": CHIP, "workloads": items, "task": "map"}))


@pytest.mark.parametrize(
    ("before", "keys", "steps", "reads", "writes"),
    [
        ([conv()], {}, 196, 196, 196),
        ([conv(), RELU], {"filter": 3, "stride": 2}, 9 * 64, 196, 4 * 4 * 4),
        ([conv(width=10)], {"filter": [1, 2], "stride": [1, 2]}, 280, 280, 4 * 7 * 5),
        ([conv()], {"filter": 7, "stride": 7}, 196, 196, 4),
        ([conv(), {"op": "pool", "stride": 2}], {"filter": 3, "stride": 3}, 9 * 16, 64, 4 * 2 * 2),
        ([{"op": "block", "layers": [conv(), RELU]}], {"filter": 2, "stride": 2}, 4 * 64, 196, 64),
        ([GEMM], {"filter": 2, "stride": 2}, 64, 64, 16),
        ([conv()], {"elements": 400, "filter": 2, "stride": 2}, 400, 400, 100),
    ],
)
def test_a_pool_shrinks_each_side_by_its_stride(before, keys, steps, reads, writes):
    *_, pool, after = load_spec(spec_of(*before, {"op": "pool"} | keys, RELU)).workload.graph.blocks
    assert pool.layers[0].op == VectorOp("pool", steps, reads, writes)
    assert after.input_words == writes


def unchained(result):
    return [warning for warning in result.warnings if "do not chain" in warning]


def test_a_product_that_reads_more_than_was_written_warns_and_counts_in_the_peak():
    result = dse.infer(spec_of(conv(name="c1"), conv(c_in=40, name="c2")))
    (warning,) = unchained(result)
    assert "`c2` reads at least 1,960 words a sample, but `c1` writes 196" in warning
    assert result.parts["peak_memory_bytes"]["activations"] == 40 * 49 + 4 * 49


def test_a_vector_operation_of_its_own_size_counts_in_the_peak():
    result = dse.infer(spec_of(GEMM, {"op": "softmax", "elements": 1000}))
    assert result.parts["peak_memory_bytes"]["activations"] >= 2000


@pytest.mark.parametrize("keys", [{"filter": 7}, {"stride": 2}, {"dilation": 4}])
def test_halos_and_padding_are_no_mismatch(keys):
    result = dse.infer(spec_of(conv(height=3), conv(c_in=4, height=3, **keys)))
    assert not unchained(result)
    assert result.parts["peak_memory_bytes"]["activations"] == 2 * 5 * 5 + 4 * 3 * 3  # the first layer's
