"""A model and its plan as the arguments of Megatron-LM's `pretrain_gpt.py`. docs/runs.md names the commit."""

import shlex
from collections.abc import Iterator
from itertools import groupby, pairwise
from math import ceil, gcd
from typing import NamedTuple

from dse.hardware.software import Software
from dse.spec.errors import SpecError
from dse.study.train.task import TrainResult, setup_of
from dse.training.plan import Plan
from dse.workload.families import Workload
from dse.workload.families.transformer import Transformer
from dse.workload.precision import WORD_BYTES

_COMMIT = "d98e8a64"
_ALWAYS_HIDDEN = 0.5  # of tensor traffic, at most: an input gradient's collective runs beside the weight gradient


class _Gap(NamedTuple):
    """Where the arguments depart from the model or the plan."""

    text: str


_Items = Iterator[tuple[str | int, ...] | _Gap]  # a flag with its values, or a gap


def megatron_model(model: Workload) -> Transformer:
    """The workload, if the script can build it."""
    if not isinstance(model, Transformer) or model.head != "language" or model.causal is False:
        raise _refusal(f"`{model.name}` is no causal `transformer` with a `language` head; choose another workload")
    return model


def megatron_script(result: TrainResult) -> tuple[str, list[str]]:
    """Bash that sets `MEGATRON_ARGS`, and a warning for each thing that they cannot say."""
    setup, plan, software = setup_of(result), result.plan, setup_of(result).platform.software
    model = megatron_model(setup.workload)
    sections = {
        "Model": [*_shape(model), *_attention(model), *_biases(model, plan), *_experts(model)],
        "Parallelism": [
            *_degrees(model, plan, software),
            *_pipeline(plan, setup.global_batch // (plan.dp * plan.micro_batch)),
            *_order(plan),
            *_zero(plan),
        ],
        "Memory": [*_recompute(model, plan, software), *_offload(model, plan)],
        "Precision and kernels": [*_precision(plan, software), *_kernels(plan, software)],
        "Overlap": [*_overlap(model, plan, software)],
        "Run": [*_run(result)],
    }
    gaps = [item.text for items in sections.values() for item in items if isinstance(item, _Gap)]
    name = "".join(letter if letter.isprintable() else " " for letter in model.name)
    lines = [
        f"# {name} on {plan.devices} GPUs, for Megatron-LM {_COMMIT}. Source this in bash, then:",
        '#   torchrun ... pretrain_gpt.py "${MEGATRON_ARGS[@]}" --lr ... --tokenizer-type ... --data-path ...',
        *(f"# warning: {gap}" for gap in gaps),
        "",
        *_environment(plan),
        "MEGATRON_ARGS=(",
    ]
    for title, items in sections.items():
        flags = [f"  {shlex.join(map(str, item))}" for item in items if not isinstance(item, _Gap)]
        lines += [f"  # {title}", *flags] if flags else []
    return "\n".join([*lines, ")", ""]), gaps


def _refusal(problem: str) -> SpecError:
    return SpecError(f"no arguments for Megatron-LM's pretrain_gpt.py: {problem}")


def _switches(switches: dict[str, object]) -> _Items:
    return ((flag,) for flag, is_on in switches.items() if is_on)


def _environment(plan: Plan) -> Iterator[str]:
    yield "unset CUDA_DEVICE_MAX_CONNECTIONS" if _is_fsdp(plan) else "export CUDA_DEVICE_MAX_CONNECTIONS=1"
    if _offloads_modules(plan):
        yield "export NVTE_CPU_OFFLOAD_V1=1"


def _shape(model: Transformer) -> _Items:
    dense_width = model.dense_ffn_hidden or (model.top_k + model.shared_experts) * model.mlp_width
    yield "--num-layers", model.layers
    yield "--hidden-size", model.hidden
    yield "--ffn-hidden-size", dense_width if model.dense_layers else model.mlp_width
    yield "--vocab-size", model.vocab
    yield "--seq-length", model.seq_len
    yield "--max-position-embeddings", model.most_positions
    yield "--position-embedding-type", "rope" if model.positions == "rotary" else "learned_absolute"
    yield "--normalization", "RMSNorm" if model.norm == "rmsnorm" else "LayerNorm"
    yield "--hidden-dropout", 0
    yield from _switches(
        {"--swiglu": model.gated_mlp, "--untie-embeddings-and-output-weights": not model.tied_embeddings}
    )
    for key in ("norms_per_layer", "token_types", "output_bias", "predicted_share"):
        if getattr(model, key) != (plain := Transformer.model_fields[key].default):
            yield _Gap(f"Megatron has no `workload.{key}`, and builds the model as if it were {str(plain).lower()}")


def _attention(model: Transformer) -> _Items:
    yield "--num-attention-heads", model.heads
    if not model.dropout:
        yield "--attention-dropout", 0
    if model.qk_norm or model.kv_rank:  # under latent attention it is the narrow vectors' norm
        yield ("--qk-layernorm",)
    if model.kv_rank and model.rotary_dim:
        yield ("--multi-latent-attention",)
        if model.q_rank:
            yield "--q-lora-rank", model.q_rank
        yield "--kv-lora-rank", model.kv_rank
        yield "--qk-head-dim", model.head_width - model.rotary_dim
        yield "--qk-pos-emb-head-dim", model.rotary_dim
        yield "--v-head-dim", model.value_dim or model.head_width - model.rotary_dim
        return
    yield "--kv-channels", model.head_width
    if model.kv_heads and model.kv_heads != model.heads:
        yield ("--group-query-attention",)
        yield "--num-query-groups", model.kv_heads


def _biases(model: Transformer, plan: Plan) -> _Items:
    """One flag gives them to all of a layer's products, and one to queries, keys and values alone."""
    is_barred = model.experts > 1 and (plan.expert_tp > 1 or model.shared_experts)
    has_all = model.mlp_has_bias and not is_barred
    has_qkv = (has_all or model.qkv_has_bias) and not model.kv_rank
    yield from _switches({"--disable-bias-linear": not has_all, "--add-qkv-bias": has_qkv and not has_all})
    if has_all and model.experts > 1:
        yield ("--no-bias-dropout-fusion",)
    if (has_all, has_all, has_qkv) != (model.bias, model.mlp_has_bias, model.qkv_has_bias):
        given = (
            "all of a layer's products" if has_all else "queries, keys and values alone" if has_qkv else "no product"
        )
        yield _Gap(f"Megatron cannot place the biases as the workload does, and gives them to {given}")


def _experts(model: Transformer) -> _Items:
    if model.experts == 1:
        return
    yield "--num-experts", model.experts
    yield "--moe-router-topk", model.top_k
    yield "--moe-ffn-hidden-size", model.mlp_width
    if model.shared_experts:
        yield "--moe-shared-expert-intermediate-size", model.shared_experts * model.mlp_width
    if model.dense_layers:
        yield "--moe-layer-freq", f"([0]*{model.dense_layers}+[1]*{model.layers - model.dense_layers})"
    yield "--moe-token-dispatcher-type", "alltoall"
    # A softmax over one choice is constant, so Megatron wants it taken first.
    yield from _switches({"--moe-grouped-gemm": True, "--moe-router-pre-softmax": model.top_k == 1})


def _splits_sequence(model: Transformer, plan: Plan) -> bool:
    return plan.tp > 1 and (plan.sequence_parallel or model.experts > 1)


def _degrees(model: Transformer, plan: Plan, software: Software) -> _Items:
    yield "--tensor-model-parallel-size", plan.tp
    yield "--pipeline-model-parallel-size", plan.pp
    if _splits_sequence(model, plan):
        if model.seq_len % (plan.tp * plan.cp):
            raise _refusal(f"tp x cp must divide the {model.seq_len} tokens; change `plan.tp` or `workload.seq_len`")
        yield ("--sequence-parallel",)
        if not plan.sequence_parallel:
            yield _Gap("Megatron needs `sequence_parallel` for experts under tp, so it is switched on")
    if plan.cp > 1:
        if model.seq_len % (2 * plan.cp):
            raise _refusal(f"2 x cp must divide the {model.seq_len} tokens; pin a smaller `plan.cp`")
        yield "--context-parallel-size", plan.cp
        by_heads = software.training.context_by == "all_to_all"
        is_possible = (model.kv_heads or model.heads) % (plan.tp * plan.cp) == 0
        yield "--cp-comm-type", "a2a" if by_heads and is_possible else "p2p"
        if by_heads and not is_possible:
            yield _Gap("tp x cp does not divide the key heads, so Megatron passes context round a ring")
    if model.experts > 1:
        yield "--expert-model-parallel-size", plan.ep
        yield "--expert-tensor-parallel-size", plan.expert_tp


def _stage_blocks(plan: Plan) -> list[range]:
    """Block 0 is the embedding, and the last is the head."""
    return [range(*ends) for ends in pairwise(sum(plan.stages[:count]) for count in range(len(plan.stages) + 1))]


def _pipeline(plan: Plan, micro_batches: int) -> _Items:
    if plan.schedule == "gpipe" or (plan.schedule != "1f1b" and plan.pp > 1):
        yield _Gap(
            f"Megatron has no `{plan.schedule}` schedule, and runs 1f1b; pin `plan.schedule: 1f1b` to score that"
        )
    if plan.pp == 1:
        return
    if not plan.stages[0] or not plan.stages[-1]:
        raise _refusal("the first and the last stage may not be empty; pin fewer stages, or other `plan.stages`")
    first, *middle, last = plan.stages
    if {*middle, last - 1} != {first - 1} or first == 1:
        runs = [(f"{_layers(count)}|", len(list(same))) for count, same in groupby(middle)]
        between = "".join(f"({stage})*{count}" if count > 1 else stage for stage, count in runs)
        yield "--pipeline-model-parallel-layout", f"E{_layers(first - 1)}|{between}{_layers(last - 1)}L"
    elif plan.virtual_stages > 1:
        yield "--num-virtual-stages-per-pipeline-rank", plan.virtual_stages
    if plan.virtual_stages > 1 and micro_batches % plan.pp:
        if micro_batches < plan.pp:
            raise _refusal("interleaving needs at least pp micro-batches; pin `plan.virtual_stages: 1`")
        size = next(size for size in range(plan.pp, micro_batches + 1) if not 0 < micro_batches % size < plan.pp)
        yield "--microbatch-group-size-per-virtual-pipeline-stage", size
        if size > ceil(micro_batches / (micro_batches // plan.pp)):
            yield _Gap(f"Megatron needs rounds of {size} micro-batches, which hold more activations than the plan's")


def _layers(count: int) -> str:
    return f"t*{count}" if count > 2 else "t" * count


def _expert_replicas(plan: Plan) -> int:
    return plan.dp * plan.cp * plan.tp // (plan.ep * plan.expert_tp)


def _order(plan: Plan) -> _Items:
    def nesting(order: str) -> list[str]:
        return [group for group in order.split("_") if getattr(plan, group) > 1]

    wanted, used = nesting(plan.order.replace("dp", "cp_dp")), "tp_cp_dp_pp"
    is_swapped = plan.order.index("pp") < plan.order.index("dp") and min(plan.pp, plan.dp) > 1
    if is_swapped and _expert_replicas(plan) == plan.dp:  # or experts' pipelines would lie on other ranks
        used = "tp_cp_pp_dp"
        yield ("--use-tp-pp-dp-mapping",)
    if nesting(used) != wanted:
        yield _Gap(f"Megatron cannot nest this plan's groups as `{plan.order}`, and uses {'_'.join(nesting(used))}")


def _is_fsdp(plan: Plan) -> bool:
    """Beside a pipeline, ZeRO 2 and 3 are scored as ZeRO 1."""
    return plan.zero > 1 and plan.pp == 1


def _zero(plan: Plan) -> _Items:
    if not plan.zero:
        return
    yield ("--use-distributed-optimizer",)
    if _is_fsdp(plan):
        yield ("--use-megatron-fsdp",)
        yield "--data-parallel-sharding-strategy", "optim_grads" if plan.zero == 2 else "optim_grads_params"
        yield "--ckpt-format", "fsdp_dtensor"
    if (copies := plan.dp * plan.cp // plan.zero_group) == 1:
        return
    if (replicas := _expert_replicas(plan)) % copies:
        yield _Gap(
            f"Megatron cannot split an expert's {replicas} replicas into {copies} groups, so `zero_group` is all"
        )
        return
    yield "--num-distributed-optimizer-instances", copies
    if replicas // copies != (shards := gcd(replicas, plan.zero_group)):
        yield _Gap(f"Megatron shards an expert's state over {replicas // copies} rank(s), and the plan over {shards}")


def _recompute(model: Transformer, plan: Plan, software: Software) -> _Items:
    if plan.recompute == "none":
        return
    layers = set(range(1, model.layers + 1))
    chosen = layers if plan.recomputed is None else set(plan.recomputed)
    if chosen - layers:
        yield _Gap("Megatron recomputes neither the embedding nor the head")
    if not (chosen := chosen & layers):
        return
    yield "--recompute-granularity", plan.recompute
    if plan.recompute == "selective":
        if chosen != layers:
            yield _Gap("Megatron's selective recomputation covers every layer, whatever `recomputed` lists")
        if software.training.selective_keeps != "all_but_attention":
            yield _Gap("Megatron's selective recomputation runs attention again, and keeps every product")
        return
    stages = [sorted(layers.intersection(blocks)) for blocks in _stage_blocks(plan)]
    count = max(len(chosen.intersection(stage)) for stage in stages)
    yield "--recompute-method", "uniform" if chosen == layers else "block"
    yield "--recompute-num-layers", 1 if chosen == layers else count
    if chosen != {layer for stage in stages for layer in stage[:count]}:
        yield _Gap(f"Megatron recomputes the first {count} layer(s) of every stage, in place of those in `recomputed`")


def _offloads_modules(plan: Plan) -> bool:
    """Whole layers can be offloaded only without a pipeline and without recomputation."""
    return "activations" in plan.offload and plan.recompute != "full" and (plan.pp > 1 or plan.recompute != "none")


def _offload(model: Transformer, plan: Plan) -> _Items:
    if "optimizer" in plan.offload and model.optimizer == "adam":
        yield from (("--optimizer-cpu-offload",), ("--use-precision-aware-optimizer",))
        yield from _switches({"--use-distributed-optimizer": not plan.zero})
        if not plan.zero and plan.devices > plan.pp * min(plan.tp, plan.ep * plan.expert_tp):
            yield _Gap("Megatron offloads only a sharded optimizer, so it runs ZeRO 1")
    elif "optimizer" in plan.offload:
        yield _Gap("Megatron offloads only Adam, so the optimizer's state stays on the device")
    if "weights" in plan.offload:
        yield _Gap("Megatron cannot keep the weights on the host, so they stay on the device")
    if _offloads_modules(plan):
        yield ("--fine-grained-activation-offloading",)
        experts = ("expert_fc1", "moe_act") if model.experts > 1 else ()
        yield "--offload-modules", "attn_norm", "qkv_linear", "core_attn", "attn_proj", "mlp_norm", *experts
        yield _Gap("with a pipeline or recomputation, Megatron keeps a dense MLP's activations on the device")
    elif "activations" in plan.offload and plan.recompute == "full":
        yield _Gap("Megatron cannot offload the inputs of recomputed layers, so they stay on the device")
    elif "activations" in plan.offload:
        yield "--cpu-offloading-num-layers", model.layers - 1


def _precision(plan: Plan, software: Software) -> _Items:
    if plan.precision.startswith("int"):
        raise _refusal(f"it cannot train in {plan.precision}; choose a chip and a `precision` with floating point")
    has_wide_gradients = WORD_BYTES[software.gradient_precision] == 4
    if plan.precision in ("bf16", "fp8"):
        yield from _switches({"--bf16": True, "--grad-reduce-in-bf16": not has_wide_gradients})
    elif plan.precision == "fp16":
        yield from _switches({"--fp16": True, "--accumulate-allreduce-grads-in-fp32": has_wide_gradients})
    elif not has_wide_gradients:
        yield _Gap("Megatron keeps the gradients of 32-bit weights in 32 bits")
    if plan.precision == "fp8":
        yield "--fp8-format", "hybrid"
    if plan.precision == "tf32":
        yield _Gap("Megatron has no argument for tf32, which is PyTorch's to allow; these ask for fp32")


def _kernels(plan: Plan, software: Software) -> _Items:
    if not software.training.fused_accumulation:
        yield ("--no-gradient-accumulation-fusion",)
    if not software.kernels.fused_attention and plan.cp > 1:
        yield _Gap("Megatron's context parallelism needs fused attention, so it uses that")
    elif not software.kernels.fused_attention:
        yield "--attention-backend", "unfused"


def _overlap(model: Transformer, plan: Plan, software: Software) -> _Items:
    overlap, is_interleaved = software.overlap, plan.virtual_stages > 1
    if overlap.data and plan.dp * plan.cp > 1:
        yield from _switches({"--overlap-grad-reduce": True, "--overlap-param-gather": plan.zero})
    if overlap.tensor > _ALWAYS_HIDDEN and plan.tp > 1:
        needs = _Gap("Megatron hides so much tensor traffic only with `sequence_parallel`")
        yield ("--tp-comm-overlap",) if _splits_sequence(model, plan) else needs
    if overlap.pipeline and plan.pp > 1 and not is_interleaved:
        yield _Gap("Megatron hides a pipeline's sends only with `virtual_stages` above 1")
    if not overlap.pipeline and is_interleaved:
        needs = _Gap("Megatron interleaves two ranks only with their sends overlapped, so that stays on")
        yield ("--no-overlap-p2p-communication",) if plan.pp > 2 else needs
    if overlap.expert and plan.ep > 1:
        is_possible = (plan.pp == 1 or is_interleaved) and plan.recompute != "full" and WORD_BYTES[plan.precision] < 4
        needs = _Gap(
            "Megatron hides no expert traffic in 32 bits, under full recomputation or an uninterleaved pipeline"
        )
        yield ("--overlap-moe-expert-parallel-comm",) if is_possible else needs


def _run(result: TrainResult) -> _Items:
    workload, batch, metrics = setup_of(result).workload, setup_of(result).global_batch, result.metrics
    yield "--optimizer", workload.optimizer
    yield "--micro-batch-size", result.plan.micro_batch
    yield "--global-batch-size", batch
    yield "--train-iters", ceil((workload.training_samples or batch) / batch)
    if result.parts["time_to_train_s"]["checkpoints"]:
        yield "--save-interval", max(1, round(metrics["checkpoint_interval_s"] / metrics["step_time_s"]))
