"""Hugging Face configs as workloads of the shipped families. A key that is left out has the library's default."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from dse.spec.errors import suggest
from dse.spec.loader import MODEL_CONFIG
from dse.spec.tree import Tree, from_python
from dse.workload.families.transformer import MAX_DEFAULT_SEQ_LEN
from dse.workload.readers.model_config import USE_ONNX, Config
from dse.workload.readers.quantisation import quantisation_of, scheme_of

Keys = dict[str, Any]

_EXPERTS = ("num_local_experts", "num_experts", "n_routed_experts", "moe_num_experts")
# Where a type's defaults differ from those of Llama, whose reader it shares.
_DEFAULTS: dict[str, Keys] = {
    "deepseek_v2": {"q_lora_rank": 1536, "n_shared_experts": 2},
    "deepseek_v3": {"q_lora_rank": 1536, "n_shared_experts": 1, "max_position_embeddings": 4096},
    "gemma": {"num_key_value_heads": 16, "max_position_embeddings": 8192},
    "gemma2": {"num_key_value_heads": 4, "max_position_embeddings": 8192, "sliding_window": 4096},
    "gemma3_text": {"num_key_value_heads": 4, "max_position_embeddings": 131072, "sliding_window": 4096},
    "mistral": {"num_key_value_heads": 8, "max_position_embeddings": 131072, "sliding_window": 4096},
    "mixtral": {"num_key_value_heads": 8, "max_position_embeddings": 131072},
    "phi3": {"max_position_embeddings": 4096},
    "qwen2": {"num_key_value_heads": 32, "max_position_embeddings": 32768, "use_sliding_window": False},
    "qwen2_moe": {"num_key_value_heads": 16, "max_position_embeddings": 32768, "use_sliding_window": False},
    "qwen3": {"num_key_value_heads": 32, "max_position_embeddings": 32768, "use_sliding_window": False},
    "qwen3_moe": {"num_key_value_heads": 4, "max_position_embeddings": 32768, "use_sliding_window": False},
    "starcoder2": {"num_key_value_heads": 2, "max_position_embeddings": 4096},
}


def read_config(path: Path, label: str) -> Tree | None:
    """A spec with the config's model as its workload, or None if the file is no config."""
    if (config := Config.find(path, label)) is None:
        return None
    config.values = _DEFAULTS.get(str(config.get("model_type")).strip().lower(), {}) | config.values
    keys = {key: value for key, value in _quantised(config, path).items() if value is not None}
    return from_python({"workload": {"name": _name(path)} | keys}, config.place)


def _quantised(config: Config, path: Path) -> Keys:
    keys = _reader(config)(config)
    if not (scheme := scheme_of(config, path)):
        return keys
    method, precision = quantisation_of(scheme)
    if precision:
        return keys | {"stored_precision": precision}
    mend = "`plan.precision` of fp8, int8 or fp4 comes nearest, and also narrows the arithmetic"
    return _noted(keys, f"its quantisation ({method}) is left out; for inference, a {mend}")


def _name(path: Path) -> str:
    folders = path.absolute().parents
    if path.name.lower() != MODEL_CONFIG:
        return path.stem
    if folders[0].parent.name == "snapshots":  # the hub's cache: models--OWNER--NAME/snapshots/COMMIT
        return folders[2].name.rpartition("--")[2]
    return folders[0].resolve().name or "model"


def _reader(config: Config) -> Callable[[Config], Keys]:
    if (kind := config.get("model_type")) is None:
        raise config.error("model_type", f"missing, so this is not a Transformers config; {USE_ONNX}")
    for key in _EXPERTS:
        if config.size(key, 0, least=0) > 1 and str(kind).strip().lower() not in _MIXTURES:
            known = ", ".join(f"`{name}`" for name in _MIXTURES)
            problem = f"the experts of `{kind}` cannot be read, only those of {known}; write it as a `transformer`"
            raise config.error(key, problem)
    if config.get("is_encoder_decoder"):
        raise config.error("is_encoder_decoder", f"no family has `{kind}`'s encoder and decoder; {USE_ONNX}")
    if (reader := _READERS.get(str(kind).strip().lower())) is None:
        raise config.error("model_type", f"no family describes `{kind}`; {USE_ONNX}, or {suggest('', _READERS)}")
    config.require(add_cross_attention=False, pruned_heads={})
    return reader


def _task(config: Config, tasks: dict[str, Keys]) -> Keys:
    """The keys of the head that the architecture's name ends in. Without a name, the first."""
    names = config.get("architectures") or [next(iter(tasks))]
    name = str(names[0] if isinstance(names, list) else names)
    for ending, keys in tasks.items():
        if name.endswith(ending):
            return keys
    endings = ", ".join(f"`{ending}`" for ending in tasks)
    raise config.error("architectures", f"the head of `{name}` is unknown; {USE_ONNX}, or name one ending in {endings}")


def _classes(config: Config) -> int:
    labels = config.get("id2label")
    return len(labels) if labels and isinstance(labels, dict) else config.size("num_labels", 2)


def _stack(config: Config, ffn_key: str = "intermediate_size") -> Keys:
    return {
        "layers": config.size("num_hidden_layers"),
        "hidden": config.size("hidden_size"),
        "heads": config.size("num_attention_heads"),
        "ffn_hidden": config.size(ffn_key),
    }


def _text(config: Config, stack: Keys, context: int, *, tied: bool, window: int | None = None) -> Keys:
    notes = []
    if window and window < context:
        notes.append(f"attention is costed over the whole sequence, not a sliding window of {window}")
    return {
        "family": "transformer",
        **stack,
        "vocab": config.size("vocab_size"),
        "seq_len": min(context, MAX_DEFAULT_SEQ_LEN),
        "max_positions": context,
        "tied_embeddings": config.flag("tie_word_embeddings", tied),
        "notes": notes or None,
    }


def _token_heads(config: Config) -> dict[str, Keys]:
    keys = {"head": "token_classes", "classes": _classes(config), "output_bias": True}
    return {"ForTokenClassification": keys, "ForQuestionAnswering": keys | {"classes": 2}}


def _encoder_head(config: Config, *, pooler: bool) -> Keys:
    masked = {"head": "masked_language", "output_bias": True}
    sequence = {"head": "sequence_classes", "pooler": True, "classes": _classes(config), "output_bias": True}
    heads = {"ForMaskedLM": masked, "ForCausalLM": masked, "LMHeadModel": masked, "ForSequenceClassification": sequence}
    pretraining = masked | {"notes": ["the pooler and the next-sentence head are left out"]}
    bare = {"head": "none", "pooler": pooler}
    return _task(config, heads | _token_heads(config) | {"ForPreTraining": pretraining, "Model": bare})


def _decoder_head(config: Config, *, output_bias: bool = False) -> Keys:
    language = {"output_bias": output_bias or None}
    scores = {"head": "token_classes", "classes": _classes(config)}  # every token is scored, and the last one kept
    heads: dict[str, Keys] = {"ForCausalLM": language, "LMHeadModel": language, "ForSequenceClassification": scores}
    return _task(config, heads | _token_heads(config) | {"Model": {"head": "none"}}) | {"causal": True}


def _bert(config: Config, *, reserved_positions: int = 0) -> Keys:
    config.require(position_embedding_type="absolute")
    positions = config.size("max_position_embeddings", 512, least=reserved_positions + 1)
    keys = _text(config, _stack(config), positions - reserved_positions, tied=True)
    tables = {"max_positions": positions, "token_types": config.size("type_vocab_size", 2, least=0)}
    return keys | tables | _encoder_head(config, pooler=True)


def _distilbert(config: Config) -> Keys:
    names = {"layers": "n_layers", "hidden": "dim", "heads": "n_heads", "ffn_hidden": "hidden_dim"}
    positions = config.size("max_position_embeddings", 512)
    keys = _text(config, {ours: config.size(theirs) for ours, theirs in names.items()}, positions, tied=True)
    return keys | _encoder_head(config, pooler=False)


def _gpt_stack(config: Config) -> Keys:
    stack = {"layers": config.size("n_layer"), "hidden": config.size("n_embd"), "heads": config.size("n_head")}
    return stack | {"ffn_hidden": config.optional_size("n_inner")}


def _gpt2(config: Config) -> Keys:
    positions = config.size("n_positions", 1024)
    return _text(config, _gpt_stack(config), positions, tied=True) | _decoder_head(config)


def _gptj(config: Config) -> Keys:
    keys = _text(config, _gpt_stack(config), config.size("n_positions", 2048), tied=False)
    layer = {"positions": "rotary", "bias": False, "mlp_bias": True, "norms_per_layer": 1}
    return keys | layer | _decoder_head(config, output_bias=True)


def _gpt_neox(config: Config) -> Keys:
    keys = _text(config, _stack(config), config.size("max_position_embeddings", 2048), tied=False)
    layer = {"positions": "rotary", "bias": config.flag("attention_bias", True), "mlp_bias": True}
    return keys | layer | _decoder_head(config)


def _opt(config: Config) -> Keys:
    stack, positions = _stack(config, "ffn_dim"), config.size("max_position_embeddings", 2048)
    config.require(word_embed_proj_dim=stack["hidden"], do_layer_norm_before=True, layer_norm_elementwise_affine=True)
    layer = {"max_positions": positions + 2, "bias": config.flag("enable_bias", True)}
    return _text(config, stack, positions, tied=True) | layer | _decoder_head(config)


def _phi(config: Config) -> Keys:
    keys = _text(config, _stack(config), config.size("max_position_embeddings", 2048), tied=False)
    layer = {"kv_heads": config.optional_size("num_key_value_heads"), "qk_norm": config.flag("qk_layernorm", False)}
    return keys | layer | {"positions": "rotary", "norms_per_layer": 1} | _decoder_head(config, output_bias=True)


def _llama(config: Config, *, tied: bool = False, head_dim: int | None = None, **differences: Any) -> Keys:
    window = config.optional_size("sliding_window") if config.flag("use_sliding_window", True) else None
    keys = _text(config, _stack(config), config.size("max_position_embeddings", 2048), tied=tied, window=window)
    layer = {
        "kv_heads": config.optional_size("num_key_value_heads"),
        "head_dim": config.optional_size("head_dim") or head_dim,
        "gated_mlp": True,
        "bias": config.flag("attention_bias", False),
        "mlp_bias": config.flag("mlp_bias", False),
        "norm": "rmsnorm",
        "positions": "rotary",
    }
    return keys | layer | differences | _decoder_head(config)


def _starcoder2(config: Config) -> Keys:
    bias = config.flag("use_bias", True)
    return _llama(config, tied=True, gated_mlp=False, norm="layernorm", bias=bias, mlp_bias=bias)


def _experts(config: Config, count: int, top_k: int | None) -> Keys:
    """The library takes several names for their number, and has saved it under different ones."""
    key = next((key for key in _EXPERTS if config.get(key) is not None), _EXPERTS[0])
    return {"experts": config.size(key, count, least=2), "top_k": config.size("num_experts_per_tok", top_k)}


def _narrow_experts(config: Config, width: int, dense_layers: int) -> Keys:
    """Where `intermediate_size` is that of the leading dense layers alone."""
    dense = {"dense_layers": dense_layers, "dense_ffn_hidden": config.size("intermediate_size")} if dense_layers else {}
    return {"ffn_hidden": config.size("moe_intermediate_size", width)} | dense


def _noted(keys: Keys, note: str) -> Keys:
    return keys | {"notes": [*(keys.get("notes") or ()), note]}


def _mixtral(config: Config) -> Keys:
    return _llama(config) | _experts(config, 8, top_k=2)


def _qwen_dense_layers(config: Config) -> int:
    config.require(decoder_sparse_step=1)
    dense = config.get("mlp_only_layers", [])
    if not isinstance(dense, list) or dense != list(range(len(dense))):
        raise config.error("mlp_only_layers", "only leading layers can be dense; list them in order, such as [0, 1]")
    return len(dense)


def _qwen2_moe(config: Config) -> Keys:
    keys = _llama(config, qkv_bias=config.flag("qkv_bias", True)) | _experts(config, 60, top_k=4)
    keys |= _narrow_experts(config, 1408, _qwen_dense_layers(config))
    shared, rest = divmod(config.size("shared_expert_intermediate_size", 5632, least=0), keys["ffn_hidden"])
    if rest:
        problem = f"only a multiple of moe_intermediate_size = {keys['ffn_hidden']} can be read; round it to one"
        raise config.error("shared_expert_intermediate_size", problem)
    return _noted(keys | {"shared_experts": shared}, "the shared expert's gate, one number a token, is left out")


def _qwen3_moe(config: Config) -> Keys:
    widths = _narrow_experts(config, 768, _qwen_dense_layers(config))
    return _llama(config, qk_norm=True) | _experts(config, 128, top_k=8) | widths


def _deepseek(config: Config, *, experts: int, top_k: int | None, width: int, dense_layers: int) -> Keys:
    config.require(moe_layer_freq=1, mlp_bias=False, num_key_value_heads=config.size("num_attention_heads"))
    rotated = config.size("qk_rope_head_dim", 64)
    latent = {
        "kv_heads": None,
        "head_dim": config.size("qk_nope_head_dim", 128) + rotated,
        "rotary_dim": rotated,
        "value_dim": config.size("v_head_dim", 128),
        "kv_rank": config.size("kv_lora_rank", 512),
        "q_rank": config.optional_size("q_lora_rank"),
    }
    keys = _llama(config) | latent | _experts(config, experts, top_k)
    keys |= _narrow_experts(config, width, config.size("first_k_dense_replace", dense_layers, least=0))
    keys["shared_experts"] = config.size("n_shared_experts", 0, least=0)
    if (groups := config.size("n_group", 1)) > (reached := config.size("topk_group", groups)):
        keys = _noted(keys, f"the limit of a token's experts to {reached} of {groups} groups is left out")
    predicts_more = config.size("num_nextn_predict_layers", 0, least=0)
    return _noted(keys, "multi-token prediction is left out") if predicts_more else keys


def _image(config: Config, **bare: Any) -> Keys:
    head = _task(config, {"ForImageClassification": {"classes": _classes(config)}, "Model": {"classes": 0, **bare}})
    return {"image_size": config.side("image_size", 224), "channels": config.size("num_channels", 3)} | head


def _vit(config: Config) -> Keys:
    stack = _stack(config)
    config.require(pooler_output_size=stack["hidden"])
    layer = {"patch_size": config.side("patch_size", 16), "qkv_bias": config.flag("qkv_bias", True)}
    return {"family": "vit"} | stack | layer | _image(config, pooler=True)


def _resnet(config: Config) -> Keys:
    config.require(downsample_in_first_stage=False, downsample_in_bottleneck=False)
    stages = {"depths": config.sizes("depths"), "widths": config.sizes("hidden_sizes")}
    blocks = {"block": config.get("layer_type", "bottleneck"), "stem_width": config.size("embedding_size", 64)}
    return {"family": "resnet"} | stages | blocks | _image(config)


def _mobilenet_v2(config: Config) -> Keys:
    config.require(depth_divisible_by=8, min_depth=8, expand_ratio=6, output_stride=32)
    config.require(first_layer_is_expansion=True, finegrained_output=True)
    return {"family": "mobilenet_v2", "width": config.get("depth_multiplier")} | _image(config)


_roberta = partial(_bert, reserved_positions=2)
_gemma = partial(_llama, tied=True, head_dim=256)
_MIXTURES: dict[str, Callable[[Config], Keys]] = {
    "deepseek_v2": partial(_deepseek, experts=64, top_k=None, width=1407, dense_layers=0),
    "deepseek_v3": partial(_deepseek, experts=256, top_k=8, width=2048, dense_layers=3),
    "mixtral": _mixtral,
    "qwen2_moe": _qwen2_moe,
    "qwen3_moe": _qwen3_moe,
}
_READERS: dict[str, Callable[[Config], Keys]] = {
    **_MIXTURES,
    "bert": _bert,
    "camembert": _roberta,
    "distilbert": _distilbert,
    "gemma": _gemma,
    "gemma2": partial(_gemma, norms_per_layer=4),
    "gemma3_text": partial(_gemma, norms_per_layer=4, qk_norm=True),
    "gpt2": _gpt2,
    "gpt_neox": _gpt_neox,
    "gptj": _gptj,
    "granite": _llama,
    "llama": _llama,
    "mistral": _llama,
    "mobilenet_v2": _mobilenet_v2,
    "opt": _opt,
    "phi": _phi,
    "phi3": _llama,
    "qwen2": partial(_llama, qkv_bias=True),
    "qwen3": partial(_llama, head_dim=128, qk_norm=True),
    "resnet": _resnet,
    "roberta": _roberta,
    "starcoder2": _starcoder2,
    "vit": _vit,
    "xlm-roberta": _roberta,
}
