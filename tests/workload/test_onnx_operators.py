"""What each operator becomes. The truth is worked by hand, or counted by running the operator on ones."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from onnx import TensorProto, helper
from onnx.reference import ReferenceEvaluator

from dse.workload.einsum import activation_product, convolution, linear
from dse.workload.vector import VectorOp
from tests.sampling import tries
from tests.workload.graphs import Net, kinds_of, layers_of

small = st.integers(1, 3)
few = tries(40)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("models")


def run_on_ones(net):
    """With operands of ones and no padding, a product's results sum to its MACs."""
    shapes = {info.name: [dim.dim_value for dim in info.type.tensor_type.shape.dim] for info in net.inputs}
    return ReferenceEvaluator(net.model()).run(None, {name: np.ones(shape, "f") for name, shape in shapes.items()})[0]


def total_macs(workload):
    return workload.batch * workload.graph.macs


@few
@given(
    st.tuples(small, small, small, small),
    st.lists(st.tuples(small, small, small, st.integers(0, 2), st.integers(0, 2)), min_size=1, max_size=3),
    st.sampled_from(["NOTSET", "VALID", "SAME_UPPER"]),
)
def test_a_convolution_has_a_filters_macs_for_each_result(folder, sizes, axes, auto_pad):
    (n, g, k, c), (taps, strides, dilations, before, after) = sizes, zip(*axes, strict=True)
    net, padding = Net(), {"pads": before + after} if auto_pad == "NOTSET" else {"auto_pad": auto_pad}
    image, filters = net.input(n, g * c, *[7] * len(axes)), net.weight(g * k, c, *taps)
    net.Conv(image, filters, net.weight(g * k), group=g, strides=strides, dilations=dilations, **padding)
    sides = [
        -(-7 // stride) if auto_pad == "SAME_UPPER" else len(range(0, 7 + pad - dilation * (tap - 1), stride))
        for (tap, stride, dilation, *pads) in axes
        for pad in [sum(pads) * (auto_pad == "NOTSET")]
    ]
    workload = net.read(folder)
    assert total_macs(workload) == n * g * k * np.prod(sides) * c * np.prod(taps)
    assert (workload.batch, workload.graph.parameters) == (n, g * k * (c * np.prod(taps) + 1))
    assert workload.training_graph.macs == workload.graph.macs


def test_a_depthwise_convolution_is_the_families_einsum(folder):
    net = Net()
    net.Conv(net.input(1, 144, 56, 56), net.weight(144, 1, 3, 3), group=144, pads=[1] * 4)
    (layer,) = layers_of(net.read(folder))
    assert layer.op == convolution(g=144, k=1, c=1, p=56, q=56, r=3, s=3)
    assert layer.op.macs == 4_064_256


@few
@given(small, small, st.lists(st.tuples(st.integers(1, 4), small), min_size=1, max_size=2))
def test_a_transposed_convolution_multiplies_no_zeros(folder, k, c, axes):
    (taps, strides), net = zip(*axes, strict=True), Net()
    net.ConvTranspose(net.input(2, c, *[3] * len(axes)), net.weight(c, k, *taps), strides=strides)
    workload = net.read(folder)
    assert total_macs(workload) == run_on_ones(net).sum()
    assert workload.training_graph.parameters == c * k * np.prod(taps)


def test_equal_phases_of_a_transposed_convolution_are_one_product(folder):
    net = Net()
    net.ConvTranspose(net.input(1, 8, 5, 5), net.weight(8, 3, 4, 4), strides=[2, 2], group=2)
    (layer,) = layers_of(net.read(folder))
    assert layer.op.sizes == {"N": 1, "G": 2, "K": 3 * 4, "C": 4, "P": 5, "Q": 5, "R": 2, "S": 2}


@few
@given(st.lists(st.tuples(small, st.booleans(), st.booleans()), max_size=3), st.integers(0, 3), small, st.booleans())
def test_matmul_broadcasts(folder, batches, dropped, k, is_weight):
    left, right = ([size if flags[side] else 1 for size, *flags in batches] for side in (0, 1))
    net = Net()
    net.MatMul(net.input(*left, 4, k), (net.weight if is_weight else net.input)(*right[dropped:], k, 5))
    assert total_macs(net.read(folder)) == run_on_ones(net).sum()


@few
@given(st.permutations("abcde"), st.permutations("abcde"), st.integers(2, 4), st.integers(2, 4), st.integers(0, 3))
def test_einsum(folder, left, right, left_rank, right_rank, summed):
    left, right, sizes = left[:left_rank], right[:right_rank], dict(zip("abcde", (2, 3, 5, 7, 4), strict=True))
    result = sorted({*left, *right} - set(sorted({*left} & {*right})[:summed]))
    assume(result)
    net, equation = Net(), f"{''.join(left)}, {''.join(right)} -> {''.join(result)}"
    net.Einsum(net.input(*map(sizes.get, left)), net.weight(*map(sizes.get, right)), equation=equation)
    assert total_macs(net.read(folder)) == run_on_ones(net).sum()


@pytest.mark.parametrize(
    ("op", "left", "right", "attributes", "expected"),
    [
        ("Gemm", (1, 8), (5, 8), {"transB": 1}, linear(n=1, k=5, c=8)),
        ("MatMul", (1, 6, 8), (8,), {}, linear(n=6, k=1, c=8)),
        ("MatMul", (1, 3, 6, 8), (3, 8, 5), {}, linear(n=6, g=3, k=5, c=8)),
        ("Einsum", (1, 6, 8), (8, 5), {"equation": "...i,ij"}, linear(n=6, k=5, c=8)),
        (
            "FusedMatMul",
            (1, 8, 6),
            (5, 8),
            {"transA": 1, "transB": 1, "domain": "com.microsoft"},
            linear(n=6, k=5, c=8),
        ),
    ],
)
def test_products_by_hand(folder, op, left, right, attributes, expected):
    net = Net()
    getattr(net, op)(net.input(*left), net.weight(*right), **attributes)
    assert [layer.op for layer in layers_of(net.read(folder))] == [expected]


def test_weights_may_be_the_left_operand(folder):
    net = Net()
    net.MatMul(net.weight(5, 8), net.input(1, 8, 6))
    (layer,) = layers_of(net.read(folder))
    assert (layer.op, layer.parameters) == (linear(n=6, k=5, c=8), 40)


def test_every_sample_brings_both_of_two_activations(folder):
    net = Net()
    net.MatMul(net.input("batch", 12, 128, 64), net.input("batch", 12, 64, 100))
    (layer,) = layers_of(net.read(folder, batch=8))
    assert (layer.op, layer.parameters) == (activation_product(g=12, p=128, k=100, c=64), 0)
    assert layer.op.batched(8).words("weights") == 8 * 12 * 64 * 100


@pytest.mark.parametrize("split", [True, False])
def test_the_attention_operator_stacks_heads_that_share_keys(folder, split):
    net = Net(opset=23)
    shapes = [(1, heads, 10, 16) if split else (1, 10, heads * 16) for heads in (8, 2, 2)]
    net.Attention(*(net.input(*shape) for shape in shapes), **({} if split else {"q_num_heads": 8, "kv_num_heads": 2}))
    scores, softmax, context = layers_of(net.read(folder))
    assert (scores.op, context.op) == (
        activation_product(g=2, p=40, k=10, c=16),
        activation_product(g=2, p=40, k=16, c=10),
    )
    assert (softmax.op.elements, softmax.attention_core) == (800, True)


def test_an_lstm_runs_its_gates_at_every_step(folder):
    net = Net()
    weights = net.weight(2, 128, 16), net.weight(2, 128, 32), net.weight(2, 256)
    net.LSTM(net.input(20, "batch", 16), *weights, hidden_size=32, direction="bidirectional")
    workload = net.read(folder, batch=1)
    assert (workload.graph.macs, workload.graph.parameters) == (20 * 2 * 128 * 48, 2 * 128 * 48 + 512)
    assert "as if no step waited for the one before: LSTM" in workload.warnings[0]


def quantised(form):
    net = Net()
    scale, zero, scales = net.value(np.float32(1)), net.value(np.int8(0)), net.weight(8)
    x, w = net.input(1, 4, 6, 6), net.weight(8, 4, 3, 3, dtype=np.int8)
    if form == "operator":
        net.QLinearConv(net.QuantizeLinear(x, scale, zero), scale, zero, w, scales, zero, scale, zero)
    elif form == "dynamic":
        x, x_scale, x_zero = net.DynamicQuantizeLinear(x, outputs=3)
        product = net.Cast(net.ConvInteger(x, w, x_zero), to=TensorProto.FLOAT)
        net.Mul(product, net.Mul(x_scale, net.weight(8, 1, 1)))
    else:
        x = net.DequantizeLinear(net.QuantizeLinear(x, scale, zero), scale, zero) if form == "pairs" else x
        net.Conv(x, net.DequantizeLinear(w, scales, axis=0))
    return net


@pytest.mark.parametrize(
    ("form", "precision"), [("operator", "int8"), ("dynamic", "int8"), ("pairs", "int8"), ("weights only", "bf16")]
)
def test_a_quantised_convolution_is_one_product_whose_scales_are_no_parameters(folder, form, precision):
    workload = quantised(form).read(folder)
    (layer,) = layers_of(workload)
    assert (layer.op, layer.parameters) == (convolution(k=8, c=4, p=4, q=4, r=3, s=3), 288)
    assert (workload.precision, workload.warnings) == (precision, ())
    assert quantised(form).read(folder, precision="fp16").precision == "fp16"


def test_onnx_runtimes_packed_weights_and_fused_norm(folder):
    net = Net()
    x, packed = net.input(1, 6, 64), (net.weight(64, 2, 16, dtype=np.uint8), net.weight(128))
    y = net.MatMulNBits(x, *packed, K=64, N=64, bits=4, block_size=32, domain="com.microsoft")
    net.SkipLayerNormalization(y, x, net.weight(64), net.weight(64), domain="com.microsoft")
    workload = net.read(folder)
    assert kinds_of(workload) == ["product", "add", "layernorm"]
    assert (workload.graph.macs, workload.graph.parameters) == (6 * 64 * 64, 64 * 64 + 128)


def test_vector_operators_by_hand(folder):
    net = Net()
    x = net.BatchNormalization(net.input(1, 4, 8, 8), *(net.weight(4) for _ in range(4)))
    pooled = net.MaxPool(net.Relu(x), kernel_shape=[3, 3], strides=[2, 2], ceil_mode=1)
    grown = net.Resize(pooled, "", net.value(np.float32([1, 1, 2, 2])))
    net.Softmax(net.Flatten(net.GlobalAveragePool(net.Concat(grown, x, axis=1))))
    workload = net.read(folder)
    assert [layer.op for layer in layers_of(workload)] == [
        VectorOp("batchnorm", 256, 256, 256),
        VectorOp("relu", 256, 256, 256),
        VectorOp("pool", 64 * 9, 256, 64),
        VectorOp("move", 256, 64, 256),
        VectorOp("move", 512, 512, 512),
        VectorOp("pool", 512, 512, 8),
        VectorOp("softmax", 8, 8, 8),
    ]
    assert workload.graph.parameters == 8  # the running statistics and the scales of Resize are none


def test_a_formula_whose_middle_is_read_elsewhere_is_cut_there(folder):
    net = Net()
    x = net.input(1, 4, 8, 8)
    silu = net.Mul(x, net.Sigmoid(x))
    gate = net.Sigmoid(net.Conv(net.ReduceMean(silu, axes=[2, 3]), net.weight(4, 4, 1, 1)))
    net.Mul(silu, gate)
    assert kinds_of(net.read(folder)) == ["activation", "pool", "product", "activation", "mul"]


def test_local_functions_are_written_out(folder):
    net, body = Net(), [helper.make_node("MatMul", ["a", "w"], ["h"]), helper.make_node("Relu", ["h"], ["y"])]
    net.functions.append(helper.make_function("own", "Dense", ["a", "w"], ["y"], body, [helper.make_opsetid("", 17)]))
    net.Dense(net.Dense(net.input(1, 40), net.weight(40, 30), domain="own"), net.weight(30, 20), domain="own")
    workload = net.read(folder)
    assert (workload.graph.macs, kinds_of(workload), workload.warnings) == (1800, ["product", "relu"] * 2, ())


@pytest.mark.parametrize(("rows", "macs"), [(1, 8 * 3), (2, 2 * 8 * 5)])
def test_an_if_on_a_shape_takes_its_branch(folder, rows, macs):
    net = Net()
    x = net.input(1, "rows", 8)

    def branch(name, columns):
        product = helper.make_node("MatMul", [x, net.weight(8, columns)], [name])
        return helper.make_graph([product], name, [], [helper.make_empty_tensor_value_info(name)])

    net.Relu(net.If(net.Equal(net.Size(x), net.value(8)), then_branch=branch("a", 3), else_branch=branch("b", 5)))
    assert net.read(folder, sizes={"rows": rows}).graph.macs == macs


def test_unknown_operators_are_listed_and_what_follows_them_is_read(folder):
    net = Net()
    x = net.Magic(net.Magic(net.input(1, 8), domain="acme"), domain="acme")
    wider = net.Widen(net.MatMul(x, net.weight(8, 4)), domain="acme")
    net.declared.append(helper.make_tensor_value_info(wider, TensorProto.FLOAT, [1, 16]))
    net.MatMul(wider, net.weight(16, 2))
    workload = net.read(folder, name="mine")
    assert workload.graph.macs == 32 + 32
    assert workload.warnings == (
        "mine: left out, as operators that are not modelled: acme.Magic x2, acme.Widen",
        "mine: taken to keep the shape of their first input: acme.Magic x2",
    )


def test_what_follows_a_size_that_depends_on_data_is_listed_unless_the_size_is_given(folder):
    net = Net()
    x = net.MatMul(net.input(1, 6, 8), net.weight(8, 8))
    kept = net.Compress(x, net.input(6, dtype=TensorProto.BOOL), axis=1, name="choose")
    net.declared.append(helper.make_tensor_value_info(kept, TensorProto.FLOAT, [1, "kept", 8]))
    net.MatMul(kept, net.weight(8, 2))
    assert net.read(folder).warnings[1].endswith("left out, as sizes are unknown from `choose` (Compress) on: MatMul")
    assert net.read(folder, sizes={"kept": 3}).graph.macs == 6 * 64 + 3 * 16
