"""What a rank holds, worked by hand and from the papers' formulas."""

import pytest

from tests.training.clusters import BATCH, DENSE, EXPERT, LAYER, MOE, PARAMETERS, A, H, L, S, V, held, train

GPT = DENSE | {"positions": "learned", "norm": "layernorm", "bias": True, "dropout": True}
SH, SCORES = S * H, A * S * S
UNFUSED = {"software.kernels.fused_attention": False}


def state(parts):
    return [parts[kind] for kind in ("weights", "gradients", "optimizer")]


def a_layer(workload, changes=None, **plan):
    """The bytes that one more layer stores for one sample."""
    more, fewer = (held(workload | {"layers": count}, changes, micro_batch=2, **plan) for count in (3, 2))
    return (more["activations"] - fewer["activations"]) / 2


@pytest.mark.parametrize(
    ("zero", "each"),
    [
        (0, [2, 2, 12]),
        (1, [2, 2, 12 / 8]),
        (2, [2, 2 / 8, 12 / 8]),
        (3, [0, 2 / 8, 12 / 8]),  # the paper has 2 / 8 more; as in FSDP, the master copy serves as the shard
    ],
)
def test_zero_holds_what_rajbhandari_et_al_count(zero, each):
    parts = held(DENSE, {"software.gradient_precision": "bf16"}, dp=8, zero=zero)
    assert state(parts) == pytest.approx([size * PARAMETERS for size in each])


@pytest.mark.parametrize(
    ("changes", "plan", "each"),
    [
        ({}, {}, [2, 4, 12]),
        ({}, {"precision": "fp8"}, [2, 4, 12]),
        ({}, {"precision": "fp32"}, [4, 4, 8]),
        ({}, {"precision": "fp32", "dp": 4, "zero": 3}, [1, 1, 2]),
        ({"workload.optimizer": "sgd"}, {}, [2, 4, 8]),
        ({"software.training.fused_accumulation": False}, {}, [2, 6, 12]),
        ({}, {"dp": 2, "cp": 2, "zero": 1}, [2, 4, 3]),
        ({}, {"dp": 16, "zero": 1, "zero_group": 4}, [2, 4, 3]),
        ({}, {"dp": 16, "zero": 3, "zero_group": 4}, [0, 1, 3]),
    ],
)
def test_the_bytes_of_a_parameter(changes, plan, each):
    assert state(held(DENSE, changes, **plan)) == pytest.approx([size * PARAMETERS for size in each])


def test_sharded_state_needs_room_for_whole_layers():
    buffers = [held(dp=8, zero=zero)["buffers"] for zero in range(4)]
    assert buffers == [0, 0, (2 + 4) * LAYER, (2 + 4 + 2 * 2) * LAYER]  # one's gradients; two's weights


@pytest.mark.parametrize(
    ("tp", "sequence_parallel", "recompute", "size_bytes"),
    [
        # Table 2 of Korthikanti et al. (2022), less 2 sbh for the two masks of dropout on the residual branches.
        (1, False, "none", 32 * SH + 5 * SCORES),
        (4, False, "none", 8 * SH + (24 * SH + 5 * SCORES) / 4),
        (4, True, "none", (32 * SH + 5 * SCORES) / 4),
        (4, False, "selective", 8 * SH + 24 * SH / 4),
        (4, True, "selective", 32 * SH / 4),
        (4, False, "full", 2 * SH),
        (4, True, "full", 2 * SH / 4),
    ],
)
def test_a_layer_stores_what_korthikanti_et_al_count(tp, sequence_parallel, recompute, size_bytes):
    assert a_layer(GPT, UNFUSED, tp=tp, sequence_parallel=sequence_parallel, recompute=recompute) == size_bytes


def test_without_dropout_one_copy_of_the_scores_is_kept_and_with_fused_attention_none():
    assert a_layer(GPT | {"dropout": False}, UNFUSED) == 32 * SH + 2 * SCORES
    assert a_layer(GPT) == a_layer(GPT, recompute="selective") == 32 * SH


def test_context_parallelism_divides_all_that_is_stored():
    assert a_layer(GPT, UNFUSED, cp=4) == (32 * SH + 5 * SCORES) / 4
    assert a_layer(GPT, cp=4) == 32 * SH / 4


def test_an_8_bit_product_may_keep_its_inputs_in_8_bits():
    assert a_layer(GPT, precision="fp8") == 32 * SH
    # Both norms' outputs and the activation's; attention itself needs the projection's input in 16 bits.
    assert a_layer(GPT, {"software.training.keeps_8bit_copies": True}, precision="fp8") == (32 - 1 - 1 - 4) * SH


def test_only_the_named_blocks_are_recomputed():
    saved = held(GPT)["activations"] - held(GPT, recompute="full", recomputed=[1, 3])["activations"]
    assert saved == 2 * (32 - 2) * SH


@pytest.mark.parametrize(
    ("schedule", "dp", "in_flight"),
    [("1f1b", 1, [3, 2]), ("1f1b", 8, [2, 2]), ("gpipe", 1, [BATCH, BATCH]), ("zero_bubble", 1, [4, 4])],
)
def test_the_middle_ranks_of_four_hold_their_micro_batches_in_flight(schedule, dp, in_flight):
    ranks = train(GPT, pp=4, dp=dp, schedule=schedule).rank_memory_bytes
    assert [rank["activations"] for rank in ranks[1:3]] == [count * 32 * SH for count in in_flight]


def test_the_first_rank_of_any_pipeline_stores_all_the_layers_and_interleaving_adds_to_it():
    def layers(pp, v):
        return train(GPT | {"layers": 8}, pp=pp, virtual_stages=v).rank_memory_bytes[0]["activations"] / (32 * SH)

    for pp, v in ((2, 1), (4, 1), (2, 4), (4, 2)):  # Korthikanti et al., section 4.2.3
        assert layers(pp, v) == pytest.approx(8 * (1 + (v > 1) * (pp - 1) / (pp * v)), rel=1e-3)


def test_the_logits_are_split_by_vocabulary_and_only_gpipe_keeps_them_all():
    for schedule, copies in (("1f1b", 1), ("gpipe", BATCH)):
        ranks = train(pp=2, tp=4, schedule=schedule).rank_memory_bytes
        assert [rank["logits"] for rank in ranks] == [0, copies * 2 * S * V / 4]


def test_a_tied_embedding_is_held_once_but_at_both_ends_of_a_pipeline():
    tied = DENSE | {"tied_embeddings": True}
    assert held(tied)["weights"] == 2 * (PARAMETERS - V * H)
    for workload in (tied, DENSE):
        weights = [rank["weights"] for rank in train(workload, pp=4).rank_memory_bytes]
        assert weights == [2 * (LAYER + more) for more in (V * H, 0, 0, V * H + H)]


@pytest.mark.parametrize(("tp", "expert_tp", "ep"), [(1, 1, 1), (1, 1, 4), (2, 2, 4), (2, 1, 4), (2, 1, 1)])
def test_experts_are_held_by_fewer_ranks_and_zero_still_keeps_one_copy_of_their_state(tp, expert_tp, ep):
    dense, experts = (L * 4 * H * H + 2 * V * H) / tp + L * (2 * H + 8 * H) + H, L * 8 * EXPERT
    parts = held(MOE, dp=4, tp=tp, ep=ep, expert_tp=expert_tp, sequence_parallel=tp > 1, zero=1)
    assert parts["weights"] == 2 * (dense + experts / (ep * expert_tp))
    assert parts["optimizer"] == 12 * (dense / 4 + experts / (4 * tp))


def test_the_allocator_adds_only_to_what_comes_and_goes():
    parts = held(DENSE, {"software.training.fragmentation": 0.25, "software.runtime_memory": "1 GiB"}, dp=2, zero=3)
    assert parts["runtime"] == 2**30
    assert parts["allocator"] == pytest.approx(
        sum(parts[k] for k in ("activations", "logits", "workspace", "buffers")) / 4
    )
