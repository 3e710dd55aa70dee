"""Tables of serving runs: their precisions, what cannot fit, and their warnings."""

import pytest

import dse

ROW = {"gpu": "h100_sxm", "model": "llama3_8b", "prompt_tokens": 4000, "output_tokens": 10}


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (("float16", "float16"), ("fp16", "fp16")),
        (("auto", "auto"), ("bf16", "bf16")),
        (("fp8", "auto"), ("fp8", "bf16")),
        (("bfloat16", "fp8_e4m3"), ("bf16", "fp8")),
    ],
)
def test_precisions_are_read_as_vllm_spells_them(written, meant):
    rows = dse.predict(
        [ROW | {"dtype": weights, "kv_cache_dtype": cache} for weights, cache in (written, meant)]
    ).rows()
    assert rows[0]["predicted_tpot_s"] == rows[1]["predicted_tpot_s"] > 0


def test_a_request_is_refused_only_beyond_the_memory_itself():
    """Of 80 GiB, 8.03e9 weights of 2 bytes leave room for 532,800 tokens of 128 KiB."""
    result = dse.predict([ROW | {"prompt_tokens": tokens} for tokens in (532_000, 534_000)])
    fits, overflows = result.rows()
    assert fits["predicted_ttft_s"] > 0
    assert overflows["predicted_ttft_s"] is None
    assert "the weights and one request's cache take" in overflows["problem"]


@pytest.mark.parametrize(
    ("model", "prompt", "pp", "said"),
    [
        ("llama3_8b", 4000, 2, "a pipeline"),
        ("llama3_8b", 100_000, 1, "far outside"),
        ("gpt3_125m", 4000, 1, "2,048 positions"),
    ],
)
def test_rows_get_the_warnings_of_infer(model, prompt, pp, said):
    requests = {"prompt_tokens": prompt, "output_tokens": 10}
    node = {"name": "node", "topology": "switch", "size": pp, "bandwidth": "450 GB/s"}
    spec = {"chip": "h100_sxm", "network": [node], "requests": requests, "plan": {"tp": 1, "pp": pp, "concurrency": 1}}
    (warning,) = (each for each in dse.infer(spec | {"workload": model}).warnings if said in each)
    shorter = ROW | {"model": model, "pp": pp, "prompt_tokens": prompt - 1}
    assert [each for each in dse.predict([shorter, shorter | requests]).warnings if said in each] == [warning]


def test_only_what_is_doubtful_is_warned_of():
    shape = {"model": "ours", "layers": 2, "hidden": 256, "heads": 4, "vocab": 1000}
    rows = [ROW | shape, ROW | {"model": "gpt3_125m", "prompt_tokens": 2000}]
    assert not [each for each in dse.predict(rows).warnings if "positions" in each]
    assert "`tp` 3 does not divide 4 heads" in dse.predict([ROW | shape | {"tp": 3}]).warnings[0]
    across = dse.predict([ROW | shape | {"tp": 4, "gpus_per_node": 2}], set={"scale_out": "infiniband"})
    assert not [each for each in across.warnings if "no effect" in each]
