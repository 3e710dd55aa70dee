"""The shipped workloads against the counts that their makers publish."""

import pytest

import dse
from dse.spec.loader import shipped_by_kind
from dse.study.spec import load_spec

# The count, and how far off its rounding or a difference in what is counted allows ours to be.
PARAMETERS = {
    # torchvision, or the model that Transformers builds
    "resnet50": (25_557_032, 0),
    "resnet18": (11_689_512, 0),
    "resnext50_32x4d": (25_028_904, 0),
    "wide_resnet50_2": (68_883_240, 0),
    "vgg16": (138_357_544, 0),
    "mobilenet_v2": (3_504_872, 0),
    "mobilenet_v3_large": (5_483_032, 0),
    "mobilenet_v3_small": (2_542_856, 0),
    "vit_base": (86_567_656, 0),
    "vit_large": (304_326_632, 0),
    "vit_huge": (632_045_800, 0),
    "mixtral_8x7b": (46_702_792_704, 0),
    "mixtral_8x22b": (140_620_634_112, 0),
    "qwen3_30b_a3b": (30_532_122_624, 0),
    "deepseek_v3": (671_026_404_352, 0),
    # the released weights, which for BERT add a pooler
    "bert_base": (109_482_240, 0.006),
    "bert_large": (335_141_888, 0.004),
    "llama2_7b": (6_738_415_616, 0),
    "llama2_13b": (13_015_864_320, 0),
    "llama2_70b": (68_976_648_192, 0),
    "llama3_8b": (8_030_261_248, 0),
    "llama3_70b": (70_553_706_496, 0),
    "llama3_405b": (405_853_388_800, 0),
    "qwen3_235b_a22b": (235_093_634_560, 0),
    # Howard et al., 2017, Table 4
    "mobilenet_v1": (4.2e6, 0.008),
    # Brown et al., Table D.1
    "gpt3_125m": (125e6, 0.002),
    "gpt3_350m": (356e6, 0.002),
    "gpt3_760m": (760e6, 0.001),
    "gpt3_1.3b": (1.32e9, 0.004),
    "gpt3_2.7b": (2.65e9, 0.002),
    "gpt3_6.7b": (6.66e9, 0.001),
    "gpt3_13b": (12.85e9, 0.001),
    "gpt3_175b": (174.6e9, 0.0001),
    # Narayanan et al., Table 1
    "gpt_530b": (529.6e9, 0.0001),
    "gpt_1t": (1008.0e9, 0.0001),
    # LLM Foundry's benchmarks
    "mpt_125m": (125_311_488, 0),
    "mpt_350m": (355_985_408, 0),
    "mpt_760m": (760_470_528, 0),
    "mpt_1b": (1_315_950_592, 0),
    "mpt_7b": (6_658_859_008, 0),
    "mpt_13b": (12_853_954_560, 0),
    "mpt_30b": (29_975_214_080, 0),
    "mpt_70b": (64_862_437_376, 0),
    # its report: the embeddings, and the rest
    "nemotron4_340b": (9.4e9 + 331.6e9, 0.0001),
    # known by no more than their names
    "gpt3_5b": (5e9, 0.02),
    "gpt3_20b": (20e9, 0.02),
    "gpt_22b": (22e9, 0.01),
    "grok1_314b": (314e9, 0.01),
    "nemotron_8b": (8e9, 0.07),
    "nemotron_22b": (22e9, 0.04),
}
ACTIVE = {
    "mixtral_8x7b": (12.9e9, 0.004),
    "mixtral_8x22b": (39e9, 0.01),
    "qwen3_30b_a3b": (3.3e9, 0.02),
    "qwen3_235b_a22b": (22e9, 0.01),
    "deepseek_v3": (37e9, 0.02),
    "grok1_314b": (314e9 / 4, 0.07),  # "25% of the weights", which is true of its experts
}


def workload_of(name, **changes):
    return load_spec("eyeriss", name, {f"workload.{key}": value for key, value in changes.items()}).workload


@pytest.mark.parametrize("name", sorted(shipped_by_kind()["workloads"].keys() - {"alexnet"}))
def test_parameters_match_the_published_count(name):
    workload = workload_of(name)
    total, active = PARAMETERS[name], ACTIVE.get(name, PARAMETERS[name])
    graph = workload.graph
    routed = sum(block.repeat * layer.parameters for block in graph.blocks for layer in block.layers if layer.routed)
    assert graph.parameters == pytest.approx(total[0], rel=total[1])
    assert graph.parameters - routed * (1 - graph.top_k / graph.experts) == pytest.approx(active[0], rel=active[1])
    assert workload.name == name
    assert workload.training_samples > 1000 * workload.global_batch


def test_epochs_multiply_either_budget():
    assert workload_of("resnet50").training_samples == 115_305_030
    assert workload_of("llama3_8b", tokens=81920, epochs=2.5).training_samples == 25
    assert workload_of("resnet50", samples=None).training_samples is None


def test_a_dot_in_a_name_is_no_suffix():
    assert load_spec("GPT3-1.3B").workload.hidden == 2048
    assert load_spec({"workload": {"base": "gpt3_6.7b", "layers": 2}}).workload.hidden == 4096


@pytest.mark.parametrize(("name", "layer"), [("mixtral_8x7b", "expert_up"), ("deepseek_v3", "kv_up")])
def test_a_mixture_maps_on_a_gpu(name, layer):
    times = [each.time_s for each in dse.map_layers("h100_sxm", workload=name).layers if each.name.endswith(layer)]
    assert min(times) > 0
