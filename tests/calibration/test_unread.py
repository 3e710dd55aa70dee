"""What a table or a setting says is obeyed, warned of or refused; it is never dropped in silence."""

import pytest

import dse

GEMM = {"gpu": "h100_sxm", "op": "gemm", "m": 1024, "n": 1024, "k": 1024}
CONV = {"gpu": "a100_80gb", "op": "conv", "c_in": 8, "c_out": 8, "height": 8, "filter_h": 3}
NETWORK = {"gpu": "h100_sxm", "model": "bert_base", "batch": 8}
TRAINING = {"gpu": "h100_sxm", "gpus": 1, "model": "mpt_125m", "global_batch": 1}
SERVING = {"gpu": "h100_sxm", "model": "llama3_8b", "prompt_tokens": 100, "output_tokens": 10}
COLLECTIVE = {"collective": "all_reduce", "bytes": 1024, "gpus": 8, "intra_node_gbps_per_gpu": 3600}


def time_s(row):
    return dse.predict([row]).rows()[0]["predicted_s"]


@pytest.mark.parametrize(
    ("row", "unread", "defaulted", "unrelated"),
    [
        (GEMM, "bs", "batch", "pad"),
        (CONV, "pad_h", "pad", "causal"),
        (NETWORK, "prec", "precision", "hidden"),
        (TRAINING, "tensor", "tp", "layers"),
        (SERVING, "batch", "concurrency", "heads"),
        (COLLECTIVE, "arch", "gpu_arch", "fabric"),
    ],
)
def test_one_warning_names_the_unread_columns_and_the_defaults_taken(row, unread, defaulted, unrelated):
    result = dse.predict([row | {unread: 8, "colour": "red", "note": "a label"}])
    (warning,) = (each for each in result.warnings if "does not read" in each)
    columns, defaults = warning.split("; these take their defaults: ")
    assert columns.endswith(f"does not read `{unread}`, `colour`")
    assert {defaulted, unrelated} & set(defaults.split(", ")) == {defaulted}
    assert result.rows()[0]["colour"] == "red"


def test_an_unread_column_is_named_though_no_default_is_taken():
    whole = NETWORK | {"precision": "bf16", "framework": "general", "phase": "inference"}
    assert dse.predict([whole | {"gpus": 8}]).warnings[0].endswith("does not read `gpus`")
    assert not dse.predict([GEMM | {"note": "a label"}]).warnings


def test_a_misspelt_column_gets_a_hint():
    assert "`batc` (did you mean `batch`?)" in dse.predict([GEMM | {"batc": 8}]).warnings[0]


@pytest.mark.parametrize(
    ("row", "path", "mend"),
    [
        (GEMM, "plan.precision", "column `precision`"),
        (GEMM, "workload.precision", "column `precision`"),
        (GEMM, "chp.clock", "did you mean `chip`"),
        (SERVING, "plan.kv_precision", "column `kv_precision`"),
        (SERVING, "requests.lockstep", "column `lockstep`"),
        (TRAINING, "devices", "column `gpus`"),
        (NETWORK, "workload", "column `model`"),
        (COLLECTIVE, "network.node.size", "column `gpus_per_node`"),
    ],
)
def test_a_setting_that_is_not_read_is_refused(row, path, mend):
    with pytest.raises(dse.SpecError, match=f"--set: `{path}`: .* does not read this; .*{mend}"):
        dse.predict([row], set={path: 1})


@pytest.mark.parametrize("shape", [{"layers": 2}, {"kv_heads": 4}, {"vocab": 1000}, {"gated_mlp": True}])
def test_shape_columns_override_a_networks(shape):
    direct = dse.infer("h100_sxm", workload={"base": "bert_base", "batch": 8, **shape}).metrics["time_s"]
    assert time_s(NETWORK | shape) == pytest.approx(direct)
    assert time_s(NETWORK | shape) != time_s(NETWORK)


def test_a_whole_shape_makes_a_networks_name_a_label():
    shape = {"layers": 12, "hidden": 768, "heads": 12, "vocab": 30522, "seq_len": 512}
    assert time_s(NETWORK | shape | {"model": "ours"}) == pytest.approx(time_s(NETWORK | shape), rel=0.3)


@pytest.mark.filterwarnings("error")
def test_a_list_of_layers_has_no_shape_to_change():
    result = dse.predict([NETWORK | {"model": "alexnet", "layers": layers} for layers in (2, None)])
    assert result.rows()[0]["predicted_s"] == result.rows()[1]["predicted_s"] > 0
    assert "has no `layers` to change" in result.warnings[0]


def test_a_map_is_checked_by_its_keys():
    by_path = dse.predict([SERVING], set={"mapping.objective": "energy"}).rows()
    assert dse.predict([SERVING], set={"mapping": {"objective": "energy"}}).rows() == by_path
    with pytest.raises(dse.SpecError, match=r"`mapping.time_limit`: .* does not read this"):
        dse.predict([SERVING], set={"mapping": {"time_limit": "1 s"}})
