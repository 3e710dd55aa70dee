"""The expected flags are as Megatron-LM's own parser and examples spell them."""

import shutil
import subprocess

import pytest

import dse
from dse.interop.megatron import megatron_script

MODEL = {"family": "transformer", "layers": 8, "hidden": 512, "heads": 8, "vocab": 4096, "seq_len": 512}
MODEL |= {"global_batch": 16, "samples": 1000}
PLAN = {"dp": 2, "tp": 1, "pp": 1, "cp": 1, "ep": 1, "micro_batch": 1, "virtual_stages": 1, "zero": 0}
PLAN |= {"sequence_parallel": False, "recompute": "none", "order": "tp_dp_pp", "schedule": "1f1b"}
SOFTWARE = {"base": "ideal", "overlap": dict.fromkeys(("tensor", "expert", "pipeline", "data"), 0)}
EXPERTS = {"experts": 8, "top_k": 2, "bias": False}

pytestmark = pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")


def train(model=None, software=None, **plan):
    changes = {"devices": 64, "plan": PLAN | plan, "software": SOFTWARE | (software or {})}
    return dse.train("h100_cluster", workload=MODEL | (model or {}), set=changes)


def sourced(script):
    """Each flag's values, as bash reads them."""
    run = subprocess.run(["bash"], input=script + 'printf " %s" "${MEGATRON_ARGS[@]}"', capture_output=True, text=True)
    before, *flags = run.stdout.split(" --")
    assert (before, run.stderr) == ("", "")
    return dict(flag.partition(" ")[::2] for flag in flags)


def exported(*args, **plan):
    script, warnings = megatron_script(train(*args, **plan))
    assert all(f"# warning: {warning}\n" in script for warning in warnings)
    return sourced(script), " ".join(warnings)


def shipped(workload, **plan):
    changes = {"software": "ideal", "plan": PLAN | plan, "chip.levels.hbm.size": "2 TiB"}
    return sourced(megatron_script(dse.train("h100_cluster", workload=workload, set=changes))[0])


def test_llama_3():
    flags = shipped("llama3_8b")
    shape = {"num-layers": "32", "hidden-size": "4096", "ffn-hidden-size": "14336", "num-attention-heads": "32"}
    shape |= {"num-query-groups": "8", "kv-channels": "128", "normalization": "RMSNorm", "vocab-size": "128256"}
    assert shape.items() <= flags.items()
    assert {"swiglu", "group-query-attention", "untie-embeddings-and-output-weights", "disable-bias-linear"} < {*flags}


def test_deepseek_v3():
    flags = shipped("deepseek_v3", dp=64, ep=64)
    shape = {"q-lora-rank": "1536", "kv-lora-rank": "512", "qk-head-dim": "128", "qk-pos-emb-head-dim": "64"}
    shape |= {"v-head-dim": "128", "ffn-hidden-size": "18432", "moe-ffn-hidden-size": "2048", "moe-router-topk": "8"}
    shape |= {"moe-layer-freq": "([0]*3+[1]*58)", "expert-model-parallel-size": "64"}
    assert shape.items() <= flags.items()
    assert "group-query-attention" not in flags


@pytest.mark.parametrize(
    ("plan", "expected"),
    [
        ({}, {"train-iters": "63", "global-batch-size": "16", "bf16": "", "use-distributed-optimizer": None}),
        ({"pp": 2, "stages": [5, 5]}, {"pipeline-model-parallel-layout": None}),
        ({"pp": 4, "stages": [4, 2, 2, 2]}, {"pipeline-model-parallel-layout": "Et*3|(tt|)*2tL"}),
        (
            {"pp": 4, "virtual_stages": 2, "stages": [2, 1, 1, 1, 1, 1, 1, 2]},
            {"num-virtual-stages-per-pipeline-rank": "2", "no-overlap-p2p-communication": ""},
        ),
        ({"dp": 4, "zero": 3, "zero_group": 2}, {"use-megatron-fsdp": "", "num-distributed-optimizer-instances": "2"}),
        ({"pp": 2, "zero": 3, "zero_group": 2}, {"use-megatron-fsdp": None, "use-distributed-optimizer": ""}),
        ({"pp": 2, "order": "tp_pp_dp"}, {"use-tp-pp-dp-mapping": ""}),
        ({"order": "pp_dp_tp"}, {"use-tp-pp-dp-mapping": None}),
        (
            {"pp": 2, "stages": [5, 5], "recompute": "full", "recomputed": [1, 2, 5, 6]},
            {"recompute-method": "block", "recompute-num-layers": "2"},
        ),
        ({"precision": "fp8"}, {"bf16": "", "fp8-format": "hybrid"}),
        ({"dp": 1, "offload": "optimizer"}, {"optimizer-cpu-offload": "", "use-distributed-optimizer": ""}),
    ],
)
def test_what_megatron_can_say(plan, expected):
    flags, warnings = exported(**plan)
    assert {flag: flags.get(flag) for flag in expected} == expected
    assert not warnings


def test_overlap_follows_the_software():
    plan = {"tp": 2, "sequence_parallel": True, "zero": 1}
    hidden = exported(None, {"overlap": {"tensor": 0.8, "data": 0.8}}, **plan)[0]
    exposed = exported(None, {"overlap": {"tensor": 0, "data": 0}}, **plan)[0]
    assert {*hidden} - {*exposed} == {"tp-comm-overlap", "overlap-grad-reduce", "overlap-param-gather"}


@pytest.mark.parametrize(
    ("model", "plan", "named"),
    [
        ({}, {"pp": 2, "schedule": "zero_bubble"}, "zero_bubble"),
        ({}, {"pp": 2, "schedule": "gpipe"}, "gpipe"),
        ({}, {"tp": 2, "order": "dp_tp_pp"}, "dp_tp_pp"),
        ({}, {"cp": 2, "pp": 2, "order": "tp_pp_dp"}, "uses cp_dp_pp"),
        ({}, {"recompute": "full", "recomputed": [3]}, "first 1 layer"),
        ({}, {"offload": "weights"}, "weights"),
        ({}, {"offload": "optimizer"}, "ZeRO 1"),
        ({"norms_per_layer": 4}, {}, "norms_per_layer"),
        ({"mlp_bias": False}, {}, "biases"),
        (EXPERTS, {"tp": 2}, "sequence_parallel"),
        (EXPERTS, {"dp": 4, "ep": 4, "zero": 1, "zero_group": 2}, "zero_group"),
    ],
)
def test_what_it_cannot_say_is_a_comment_and_a_warning(model, plan, named):
    assert named in exported(model, **plan)[1]


@pytest.mark.parametrize(
    ("model", "plan", "named"),
    [
        ({"head": "masked_language"}, {}, "causal"),
        ({}, {"pp": 2, "stages": [10, 0]}, "empty"),
        ({}, {"dp": 16, "pp": 2, "virtual_stages": 2}, "at least pp"),
        ({}, {"precision": "int8"}, "int8"),
    ],
)
def test_refusals_write_nothing(model, plan, named, tmp_path):
    with pytest.raises(dse.SpecError, match=named):
        dse.export(train(model, **plan), tmp_path / "a.sh")
    assert not (tmp_path / "a.sh").exists()


def test_a_name_stays_in_its_comment():
    assert exported({"name": "a\necho b\r$(echo c) \\"}) == exported()


def test_python_warns(tmp_path):
    with pytest.warns(UserWarning, match="gpipe"):
        dse.export(train(pp=2, schedule="gpipe"), tmp_path / "a.sh")
    assert sourced((tmp_path / "a.sh").read_text())["pipeline-model-parallel-size"] == "2"


def test_the_command_refuses_a_cnn_and_a_wrong_suffix(cli):
    for name, named in (("a.sh", "`resnet50` is no causal"), ("a.txt", "end the name in .sh")):
        status, _, err = cli("train", "h100_cluster", "--workload", "resnet50", "--set", "devices=8", "--out", name)
        assert status
        assert named in err
