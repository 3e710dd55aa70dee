"""Configs against the parameters that Transformers builds from them, and the MACs that PyTorch counts for 64 tokens."""

import json
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import dse
from dse.study.spec import load_spec


def config(model_type, architecture, sizes=(), **rest):
    names = "num_hidden_layers hidden_size num_attention_heads intermediate_size vocab_size max_position_embeddings"
    sized = dict(zip(names.split(), sizes, strict=False))
    return {"architectures": [architecture], "model_type": model_type} | sized | rest


def decoder(model_type, *sizes, kv=None, **rest):
    return config(model_type, "ForCausalLM", sizes, num_key_value_heads=kv, **rest)


BERT = (12, 768, 12, 3072, 30522, 512)
DISTILBERT = {"n_layers": 6, "dim": 768, "n_heads": 12, "hidden_dim": 3072, "vocab_size": 30522}
GPT2 = {"n_layer": 12, "n_embd": 768, "n_head": 12, "vocab_size": 50257}
LLAMA3 = decoder("llama", 32, 4096, 32, 14336, 128256, 8192, kv=8)
RESNET50 = {"depths": [3, 4, 6, 3], "hidden_sizes": [256, 512, 1024, 2048], "num_labels": 1000}
RESNET18 = {"depths": [2] * 4, "hidden_sizes": [64, 128, 256, 512], "layer_type": "basic", "num_labels": 1000}
SMALL = (3, 64, 4, 96, 100)
NARROW = {"num_experts_per_tok": 2, "moe_intermediate_size": 24}
LATENT = {"kv_lora_rank": 20, "qk_nope_head_dim": 16, "qk_rope_head_dim": 8, "v_head_dim": 12, "n_routed_experts": 8}
COMPRESSED = {"q_lora_rank": 28, "first_k_dense_replace": 1, "attention_bias": True}
DEEPSEEK_V3 = decoder("deepseek_v3", 61, 7168, 128, 18432, 129280, num_nextn_predict_layers=1, n_group=8, topk_group=4)
MODELS = [
    (config("bert", "BertForMaskedLM", BERT), 109_514_298, 7_049_281_536),
    (config("bert", "BertModel", (6, 384, 12, 1536, 30522, 512)), 22_713_216, 698_499_072),
    (config("bert", "BertForTokenClassification", (*BERT[:4], 28996), num_labels=9), 107_726_601, 5_511_757_824),
    (config("roberta", "RobertaForMaskedLM", (*BERT[:4], 50265, 514), type_vocab_size=1), 124_697_433, 8_019_689_472),
    (config("distilbert", "DistilBertModel", **DISTILBERT), 66_362_880, 2_755_657_728),
    (config("distilbert", "ForSequenceClassification", **DISTILBERT), 66_955_010, 2_756_249_088),
    (config("gpt2", "GPT2LMHeadModel", **GPT2), 124_439_808, 7_981_547_520),
    (config("gpt2", "GPT2ForSequenceClassification", **GPT2), 124_441_344, 5_511_413_760),
    (decoder("gptj", n_layer=28, n_embd=4096, n_head=16, vocab_size=50400), 6_050_882_784, 374_928_834_560),
    (decoder("gpt_neox", 44, 6144, 64, 24576, 50432), 20_554_567_680, 1_297_650_548_736),
    (decoder("opt", 12, 768, 12, ffn_dim=3072, vocab_size=50272), 125_239_296, 7_982_284_800),
    (decoder("llama", 32, 4096, 32, 11008, 32000), 6_738_415_616, 423_926_693_888),
    (decoder("mistral", 32, 4096, 32, 14336, 32000, kv=8), 7_241_732_096, 456_138_948_608),
    (decoder("qwen2", 32, 4096, 32, 22016, 151936), 12_049_846_272, 732_392_587_264),
    (decoder("qwen3", 32, 4096, 32, 22016, 151936), 12_049_461_248, 732_392_587_264),
    (decoder("gemma", 28, 3072, 16, 24576, 256000), 8_537_680_896, 547_339_894_784),
    (decoder("gemma2", 26, 2304, 8, 9216, 256000, kv=4), 2_614_341_888, 167_738_605_568),
    (decoder("gemma3_text", 26, 2304, 8, 9216, 262208, kv=4), 2_628_658_432, 168_654_012_416),
    (decoder("phi", 24, 2048, 32, 8192, 51200), 1_418_270_720, 84_422_950_912),
    (decoder("phi3", 32, 3072, 32, 8192, 32064), 3_821_079_552, 239_037_579_264),
    (decoder("starcoder2", 30, 3072, 24, 12288, 49152, kv=2), 3_030_371_328, 194_632_482_816),
    (decoder("mixtral", *SMALL, kv=2), 494_016, 11_517_952),
    (  # less the shared expert's gates
        decoder("qwen2_moe", *SMALL, kv=2, num_experts=8, shared_expert_intermediate_size=72, **NARROW),
        204_288 - 3 * 64,
        8_876_032 - 3 * 64 * 64,
    ),
    (decoder("qwen3_moe", *SMALL, kv=2, num_local_experts=8, mlp_only_layers=[0], **NARROW), 143_392, 6_766_592),
    (decoder("deepseek_v2", *SMALL, q_lora_rank=None, **LATENT, **NARROW), 192_828, 8_359_936),
    (decoder("deepseek_v3", *SMALL, **COMPRESSED, **LATENT, **NARROW), 150_904, 7_417_856),
    (config("vit", "ViTForImageClassification", BERT[:4], num_labels=1000), 86_567_656, 17_563_828_224),
    (config("vit", "ViTModel", BERT[:4], image_size=[224, 224]), 86_389_248, 17_563_650_048),
    (config("resnet", "ResNetForImageClassification", **RESNET18), 11_689_512, 1_814_073_344),
    (config("resnet", "ResNetModel", **RESNET50), 23_508_032, 4_087_136_256),
    (config("mobilenet_v2", "ForImageClassification", depth_multiplier=0.35, image_size=160), 398_690, 29_597_360),
]


def read(write, values, name="config.json", **keys):
    return load_spec({"workload": {"base": write(json.dumps(values, indent=2), name), **keys}}).workload


@pytest.mark.parametrize(("values", "parameters", "macs"), MODELS, ids=[values["model_type"] for values, *_ in MODELS])
def test_parameters_and_macs_are_the_real_models(values, parameters, macs, write):
    workload = read(write, values)
    assert workload.graph.parameters == parameters
    assert (read(write, values, seq_len=64) if workload.family == "transformer" else workload).graph.macs == macs


@pytest.mark.parametrize(
    ("values", "shipped"),
    [
        (LLAMA3, "llama3_8b"),
        (config("resnet", "ForImageClassification", **RESNET50), "resnet50"),
        (decoder("mixtral", 32, 4096, 32, 14336, 32000, 4096, kv=8), "mixtral_8x7b"),
        (decoder("qwen3_moe", 48, 2048, 32, 6144, 151936, 4096, kv=4, head_dim=128, num_experts=128), "qwen3_30b_a3b"),
        (DEEPSEEK_V3, "deepseek_v3"),
    ],
)
def test_a_config_gives_the_shipped_network(values, shipped, write):
    assert read(write, values).graph.blocks == load_spec(shipped).workload.graph.blocks


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("llama3_8b/config.json", "llama3_8b"),
        ("hub/models--acme--Tiny-1B/snapshots/0a1b/config.json", "Tiny-1B"),
        ("Mine.JSON", "Mine"),
    ],
)
def test_a_folder_stands_for_its_config_and_names_the_workload(path, name, write):
    write(json.dumps(LLAMA3 | {"num_hidden_layers": 2}), path)
    workload = load_spec("h100_sxm", workload=path.removesuffix("/config.json")).workload
    assert (workload.name, workload.layers) == (name, 2)


def test_the_keys_can_be_set_and_the_result_trained(cli):
    Path("config.json").write_text(json.dumps(LLAMA3))
    settings = ("--set", "workload.layers=2", "--set", "workload.global_batch=8", "--set", "devices=8")
    status, out, _ = cli("train", "h100_cluster", "--workload", ".", *settings, "--json")
    assert (status, sum(json.loads(out)["plan"]["stages"])) == (0, 2 + 2)


def test_a_key_that_is_left_out_has_its_own_types_default(write):
    without = {key: value for key, value in LLAMA3.items() if key != "num_key_value_heads"}
    assert [read(write, without | {"model_type": kind}).kv_heads for kind in ("llama", "mistral")] == [None, 8]


def test_what_is_assumed_is_said(write):
    workload = read(write, LLAMA3 | {"model_type": "mistral", "max_position_embeddings": 32768, "sliding_window": 4096})
    assert workload.seq_len == 8192
    assert ["can take 32768" in workload.sample_warnings[0], "window of 4096" in workload.warnings[0]] == [True, True]
    groups, prediction = read(write, DEEPSEEK_V3).warnings
    assert ["4 of 8 groups" in groups, "multi-token prediction" in prediction] == [True, True]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_config_reads_the_same_however_it_was_saved(encoding, write):
    labels = {"label2id": {"Café": 0, "café": 1}, "limit": float("inf"), "num_hidden_layers": 32.0}
    text = json.dumps(LLAMA3 | labels, indent="\t", ensure_ascii=False).replace("\n", "\r\n")
    assert load_spec(write(text.encode(encoding), "config.json")).workload.graph.parameters == 8_030_261_248


def test_a_spec_in_json_is_still_a_spec(write):
    assert load_spec(write('{"workload": "resnet50"}', "config.json")).workload.name == "resnet50"


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model_type": "olmoe", "num_experts": 8}, ":13: `num_experts`: the experts of `olmoe` cannot be read"),
        ({"model_type": "qwen3_moe", "mlp_only_layers": [1]}, "`mlp_only_layers`: only leading layers can be dense"),
        ({"model_type": "qwen3_moe", "decoder_sparse_step": 2}, "`decoder_sparse_step`: only 1 can be"),
        ({"model_type": "qwen2_moe", "moe_intermediate_size": 1000}, "only a multiple of moe_intermediate_size"),
        ({"model_type": "mixtral", "num_experts_per_tok": 9}, "top_k`: must be at most experts = 8"),
        ({"model_type": "t5", "is_encoder_decoder": True}, "no family has `t5`'s encoder and decoder; export"),
        ({"model_type": "mamba"}, ":5: `model_type`: no family describes `mamba`; export the model to ONNX"),
        ({"model_type": None}, "`model_type`: missing"),
        ({"architectures": ["LlamaForDancing"]}, ":2: `architectures`: the head of `LlamaForDancing` is unknown"),
        ({"hidden_size": None}, "`hidden_size`: missing"),
        ({"hidden_size": "big"}, ':7: `hidden_size`: expected a whole number from 1 to 2\\^31, not "big"'),
        ({"num_key_value_heads": 5}, "kv_heads`: must divide heads = 32"),
        ({"tie_word_embeddings": "no"}, "expected true or false"),
        ({"model_type": "opt", "ffn_dim": 8, "word_embed_proj_dim": 512}, "`word_embed_proj_dim`: only 4096 can be"),
    ],
)
def test_what_cannot_be_expressed_is_refused_by_name(changes, message, write):
    with pytest.raises(dse.SpecError, match=f"^config.json.*{message}"):
        read(write, LLAMA3 | changes)


def test_broken_json_is_refused_at_its_line(write):
    with pytest.raises(dse.SpecError, match=r"config\.json:3: not valid JSON"):
        dse.load(write('{\n"model_type": "bert"\n"hidden_size": 8}', "config.json"))


@given(st.sampled_from(MODELS), st.data())
def test_any_value_is_read_or_refused(tmp_path_factory, model, data):
    odd = st.sampled_from([None, True, 0, -1, 3, 0.5, 10**30, float("nan"), "x", [], [[]], {}, {"a": 1}])
    values = model[0] | {data.draw(st.sampled_from([*model[0], "id2label", "head_dim"])): data.draw(odd)}
    (path := tmp_path_factory.mktemp("odd") / "config.json").write_text(json.dumps(values))
    with suppress(dse.SpecError):
        assert load_spec(path).workload.graph.parameters > 0
