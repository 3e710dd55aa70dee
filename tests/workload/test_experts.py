import pytest

import dse
from dse.study.spec import load_spec
from dse.workload.einsum import linear
from dse.workload.vector import VectorOp

SMALL = {"family": "transformer", "layers": 3, "hidden": 16, "heads": 2, "vocab": 50, "seq_len": 10}
MIXTURE = SMALL | {"experts": 8, "top_k": 2, "ffn_hidden": 24}


def graph_of(keys=MIXTURE, **changes):
    return load_spec({"workload": keys | changes}).workload.graph


def layers_of(graph):
    return {layer.name: layer for layer in graph.blocks[-2].layers}


def test_a_mixture_worked_by_hand():
    layers = layers_of(graph_of())
    names = list(layers)
    assert [(name, layers[name].reads) for name in names[names.index("mlp_norm") + 1 :]] == [
        ("router", ("mlp_norm",)),
        ("router_softmax", ("router",)),
        ("dispatch", ("mlp_norm",)),
        ("expert_up", ("dispatch",)),
        ("expert_activation", ("expert_up",)),
        ("expert_down", ("expert_activation",)),
        ("combine", ("expert_down", "router_softmax")),
        ("mlp_sum", ("combine", "attention_sum")),
    ]
    assert [name for name in names if layers[name].replicated] == ["router"]
    assert [name for name in names if layers[name].routed] == ["expert_up", "expert_activation", "expert_down"]
    assert layers["expert_up"].op == linear(g=8, n=3, k=24, c=16)  # 20 rows among 8
    assert layers["dispatch"].op == VectorOp("move", 320, reads=160, writes=320)
    assert layers["combine"].op == VectorOp("mul", 320, reads=320, writes=160)


def test_idle_experts_do_not_run_but_their_parameters_count():
    up = layers_of(graph_of(seq_len=1))["expert_up"]
    assert (up.op, up.parameters) == (linear(g=2, n=1, k=24, c=16), 8 * (16 * 24 + 24))


@pytest.mark.parametrize("shared", [0, 3])
def test_a_token_meets_a_dense_model_as_wide_as_its_experts_and_a_router(shared):
    keys = {"seq_len": 12, "bias": False, "gated_mlp": True}
    mixture = graph_of(shared_experts=shared, **keys)
    dense = graph_of(SMALL, ffn_hidden=(2 + shared) * 24, **keys)
    routers = 3 * 16 * 8
    assert mixture.macs == dense.macs + 12 * routers
    idle_experts = 3 * (8 - 2) * 3 * 16 * 24
    assert mixture.parameters == dense.parameters + routers + idle_experts


@pytest.mark.parametrize(("given", "width"), [(40, 40), (None, 72)])
def test_leading_dense_layers_are_a_block_of_their_own(given, width):
    _, dense, mixed, _ = graph_of(dense_layers=1, shared_experts=1, dense_ffn_hidden=given).blocks
    assert (dense.repeat, mixed.repeat) == (1, 2)
    assert dense.layers == graph_of(SMALL, ffn_hidden=width).blocks[1].layers


def test_the_graph_carries_the_imbalance():
    assert graph_of(expert_imbalance=1).expert_imbalance == 1


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"top_k": 9}, "top_k`: must be at most experts = 8"),
        ({"experts": 0}, "experts`: should be greater than 0"),
        ({"dense_layers": 3}, "dense_layers`: must be fewer than layers = 3"),
        ({"experts": 1, "top_k": 1, "shared_experts": 1}, "shared_experts`: needs a mixture"),
        ({"expert_imbalance": -0.1}, "expert_imbalance`: should be greater than or equal to 0"),
        ({"expert_imbalance": 1.8}, "must be at most 1.732"),  # loads of 4, 4 and six of 0 times the mean
    ],
)
def test_impossible_mixtures_are_refused(changes, message):
    with pytest.raises(dse.SpecError, match=message):
        graph_of(**changes)
