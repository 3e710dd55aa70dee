"""The steady state: against hand-worked cases, the simulation, and a literal pipeline."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dse
from dse.inference.serving.decoder import decoder_of
from dse.inference.serving.pipeline import ServingPipeline
from dse.inference.serving.plan import Layout
from dse.inference.serving.replica import Replica
from dse.inference.serving.step import Step
from dse.mapper import map_ops
from dse.study.infer.serving import server_of
from dse.study.spec import load_spec
from tests.sampling import tries

GIB = 2**30
NODE = {"base": "h100_cluster", "devices": 8, "software": "vllm", "workload": "llama3_8b"}
STEADY = {f"software.serving.{key}": 0 for key in ("burst_share", "bunched_prompts", "request_time")}
ALONE = {"plan.tp": 1, "plan.pp": 1, "plan.dp": 1}


def serve(workload="llama3_8b", changes=None, **requests):
    changes = (changes or {}) | {f"requests.{key}": value for key, value in requests.items()}
    return dse.infer(NODE, workload=workload, set=changes)


def decoder(workload, tp):
    return decoder_of(load_spec({"workload": workload}).workload, tp)


def test_the_cache_gets_what_weights_and_workspace_leave():
    result = serve(changes=ALONE)
    parts = result.parts["peak_memory_bytes"]
    assert parts["weights"] == 2 * 8_030_261_248
    # The widest layer is the gated activation, which reads 2 x 14,336 words and writes half as many.
    assert parts["workspace"] == 8192 * 3 * 14336 * 2 + 1024 * 128256 * 4
    free = 0.9 * 80 * GIB - parts["weights"] - parts["workspace"] - 1.5 * GIB
    assert result.metrics["kv_cache_tokens"] == free // (2 * 32 * 8 * 128 * 2) // 16 * 16


@pytest.mark.parametrize(("precision", "word"), [("bf16", 2), ("fp8", 1), ("fp4", 0.5625)])
def test_only_the_layers_matrices_are_quantised(precision, word):
    result = dse.infer("b200", workload="llama3_8b", set={"plan.precision": precision})
    matrices = 32 * 4096 * (2 * 128 * (32 + 8) + 3 * 14336)
    assert result.parts["peak_memory_bytes"]["weights"] == matrices * word + (8_030_261_248 - matrices) * 2
    assert result.plan.kv_precision == ("bf16" if word == 2 else "fp8")


@pytest.mark.parametrize(
    ("workload", "tp", "words"),
    [
        ("llama3_70b", 1, 2 * 8 * 128),
        ("llama3_70b", 8, 2 * 128),
        ("llama3_70b", 16, 2 * 128),  # two ranks hold each head
        ("deepseek_v3", 8, 512 + 64),  # and every rank the latent vector
    ],
)
def test_words_cached_for_a_token_in_a_layer(workload, tp, words):
    assert decoder(workload, tp).cached_words == words


@pytest.mark.parametrize("tokens", [1, 4, 32, 512])
def test_tokens_reach_as_many_experts_as_random_routing_gives(tokens):
    model = decoder("qwen3_30b_a3b", 1)
    layer = next(layer for layer in model.shards[1].block.layers if layer.name == "expert_up")
    random = np.random.default_rng(0)
    reached = [len(np.unique(random.random((tokens, 128)).argsort()[:, :8])) for _ in range(50)]
    assert model.for_tokens(layer, tokens).sizes["G"] == pytest.approx(np.mean(reached), abs=1.5)


def test_a_tied_output_layer_is_copied_to_the_last_stage():
    model = decoder("gpt3_1.3b", 1)
    apart, together = (model.weight_bytes(2, 2, shares)[-1] for shares in (False, True))
    assert apart - together == 2 * model.model.vocab * model.model.hidden


def test_one_client_of_an_ideal_chip_waits_for_the_weights_and_then_for_the_macs():
    chip = {
        "process": "7 nm",
        "clock": "1 GHz",
        "levels": [
            {"name": "dram", "kind": "dram", "bandwidth": "10 GB/s"},
            {"name": "buffer", "size": "32 MiB", "fanout": 1024},
        ],
        "compute": {"bf16": 1},
        "vector": 64,
    }
    model = {"base": "llama3_8b", "layers": 2, "hidden": 1024, "heads": 8, "ffn_hidden": 4096, "vocab": 1024}
    requests = {"prompt_tokens": 2048, "output_tokens": 16}
    result = dse.infer({"chip": chip, "workload": model, "plan": {"concurrency": 1}, "requests": requests})
    matrices = 2 * 1024 * (4 * 1024 + 3 * 4096)
    assert result.parts["tpot_s"]["products"] == pytest.approx(2 * (matrices + 1024 * 1024) / 10e9, rel=0.01)
    assert result.parts["tpot_s"]["attention"] == pytest.approx(2 * 2 * 2056 * 2 * 1024 / 10e9, rel=0.03)
    assert result.metrics["ttft_s"] > 2048 * matrices / 1024e9


@pytest.mark.parametrize("scheduler", ["prompts_first", "chunked_prefill"])
@pytest.mark.parametrize(
    ("prompt", "output", "clients", "pp", "budget"),
    [
        (1024, 256, 8, 1, 8192),
        (1024, 256, 64, 1, 8192),
        (4096, 128, 16, 1, 8192),
        (4096, 128, 96, 1, 512),
        (8000, 8, 32, 1, 8192),
        (1024, 256, 3, 4, 8192),
        (1024, 256, 64, 4, 8192),
        (1024, 64, 256, 8, 8192),
        (30_000, 64, 8, 4, 8192),
    ],
)
def test_the_closed_form_agrees_with_a_saturated_simulation(scheduler, prompt, output, clients, pp, budget):
    """A server that runs so many requests from an endless queue is a closed loop."""
    changes = ALONE | STEADY | {"plan.concurrency": clients, "plan.pp": pp}
    changes |= {"software.serving.scheduler": scheduler, "software.serving.token_budget": budget}
    lengths = {"prompt_tokens": prompt, "output_tokens": output, "min_length_ratio": 0.5}
    closed = serve(changes=changes, **lengths).metrics
    simulated = serve(changes=changes, **lengths, per_second=1e4, count=40 * clients).metrics
    for metric in ("tpot_s", "tokens_per_s", "token_energy_j"):
        assert closed[metric] == pytest.approx(simulated[metric], rel=0.05 if pp == 1 and output > 8 else 0.15), metric


def test_a_lone_request_takes_the_same_time_in_both():
    closed, simulated = (serve(changes=ALONE | {"plan.concurrency": 1}, **way) for way in ({}, {"per_second": 1e-4}))
    for metric in ("ttft_s", "tpot_s", "e2e_s"):
        assert simulated.metrics[f"p50_{metric}"] == pytest.approx(closed.metrics[metric], rel=1e-3)


def test_a_requests_times_do_not_depend_on_others_that_it_never_meets(write):
    def first(*rows):
        trace = write("\n".join(["arrival_s,prompt_tokens,output_tokens", "0,32000,50", *rows]), f"{len(rows)}.csv")
        return dse.infer("h100_sxm", workload="llama3_8b", set={"requests.trace": trace}).rows()[0]

    assert first(*(f"{1000 + at},16,4" for at in range(200))) == first()


@pytest.mark.parametrize("tp", [1, 8])
@pytest.mark.parametrize("tokens", [700, 3000, 20_000])
def test_attentions_curves_follow_the_mapper(tp, tokens):
    spec = load_spec(NODE, "llama3_70b", {"software.serving.attention_efficiency": 1, "software.serving.kernel_gap": 0})
    server, model = server_of(spec), decoder("llama3_70b", tp)
    curve = Replica(server, spec.workload, Layout(tp, 1, "bf16", "bf16")).time_parts_s["attention"]
    prefill, decode = map_ops([model.prefill(tokens), model.decode(48, tokens)], server.machine("bf16"), "latency")
    assert curve(Step(tokens, 1, pairs=tokens**2 / 2)) == pytest.approx(80 * prefill.time_s, rel=0.15)
    assert curve(Step(48, 48, 48, 48 * tokens)) == pytest.approx(80 * decode.time_s, rel=0.1)


@pytest.mark.parametrize("stages", [2, 4, 8])
@pytest.mark.parametrize("mean", [0.05, 1, 12])
def test_prompts_stall_a_pipeline_as_they_do_a_literal_one(stages, mean):
    free_s, ready_s, rounds, prompt_s = [0.0] * stages, [0.0] * stages, 1500, 5
    for prompts in np.random.default_rng(0).poisson(mean, rounds).tolist():
        for batch in range(stages):
            stage_s = (1 + len(range(batch, prompts, stages)) * prompt_s) / stages
            for stage in range(stages):
                ready_s[batch] = free_s[stage] = max(ready_s[batch], free_s[stage]) + stage_s
    stalls = mean * ServingPipeline(stages).crowding(np.array([mean]))[0]
    assert 1 + stalls * prompt_s == pytest.approx(ready_s[-1] / rounds, rel=0.08)


def test_a_pipeline_lends_its_whole_cache_to_one_request():
    result = serve("llama3_70b", {"plan.tp": 1, "plan.pp": 2, "plan.dp": 1}, prompt_tokens=15_000)
    assert 15_256 < result.metrics["kv_cache_tokens"] < 2 * 15_256


def test_one_output_token_has_no_time_for_further_ones():
    for way in ({}, {"per_second": 5}):
        assert "tpot_s" not in serve(output_tokens=1, max_tpot="1 us", **way).metrics


def test_a_layout_that_keeps_up_beats_one_whose_starved_cache_keeps_its_tokens_quick():
    with pytest.raises(dse.InfeasibleError, match=r"nearest \(tp [48],"):
        serve("llama3_70b", per_second=12, max_tpot="25 ms", count=400)


def test_a_peak_is_reported_though_the_mean_load_is_low(write):
    rows = [f"{at / 100},1024,256" for at in range(6000)]
    trace = write("\n".join(["arrival_s,prompt_tokens,output_tokens", *rows, "86400,1,1"]), "peak.csv")
    result = dse.infer("h100_sxm", workload="llama3_8b", set={"requests.trace": trace, "requests.count": 5})
    assert result.warnings[0].startswith("overloaded in peaks, at a mean load of 0.")
    assert result.warnings[1] == "`requests.count` has no effect on serving; the trace gives the requests"


def test_the_search_finds_the_best_of_all_pinned_plans():
    limits = {"max_tpot": "9 ms", "max_ttft": "150 ms", "prompt_tokens": 4096}
    rates = {}
    for tp, pp in [(1, 1), (2, 1), (4, 1), (8, 1), (1, 2), (2, 2), (4, 2), (1, 4), (2, 4)]:
        for clients in range(1, 41):
            try:
                result = serve(changes={"plan.tp": tp, "plan.pp": pp, "plan.concurrency": clients}, **limits)
            except dse.InfeasibleError:
                break
            rates[result.plan] = result.metrics["tokens_per_s"]
    assert max(plan.concurrency for plan in rates) < 40
    assert serve(**limits).plan == max(rates, key=rates.get)


def test_trade_offs_rise_in_both_figures_and_end_at_the_plan():
    result = serve("llama3_70b", max_tpot="40 ms")
    rows = result.rows()
    assert len(rows) > 10
    assert (np.diff([[row["tpot_s"], row["tokens_per_s"]] for row in rows], axis=0) > 0).all()
    assert result.trade_offs[-1].plan == result.plan
    pinned = serve("llama3_70b", {f"plan.{key}": value for key, value in result.trade_offs[3].plan.to_dict().items()})
    assert result.trade_offs[3].metrics.items() <= pinned.metrics.items()


@tries(25)
@given(
    workload=st.sampled_from(["llama3_8b", "gpt3_13b", "mixtral_8x7b"]),
    tp=st.sampled_from([2, 4]),
    pp=st.sampled_from([1, 2]),
    clients=st.integers(1, 3000),
    prompt=st.integers(1, 20_000),
    output=st.integers(1, 3000),
    software=st.sampled_from(["vllm", "trtllm", "sglang", "ideal"]),
    lockstep=st.booleans(),
)
def test_laws(workload, tp, pp, clients, prompt, output, software, lockstep):
    changes = {"plan.tp": tp, "plan.pp": pp, "plan.concurrency": clients, "software": software}
    result = serve(workload, changes, prompt_tokens=prompt, output_tokens=output, lockstep=lockstep)
    metrics, graph = result.metrics, decoder(workload, 1).graph
    for metric, parts in result.parts.items():
        assert min(parts.values()) >= 0
        assert sum(parts.values()) == pytest.approx(metrics[metric])
    assert metrics["e2e_s"] == pytest.approx(metrics["ttft_s"] + (output - 1) * metrics.get("tpot_s", 0))
    assert metrics["requests_per_s"] * metrics["e2e_s"] == pytest.approx(result.plan.dp * clients)  # Little's law
    assert metrics["peak_memory_bytes"] <= 0.9 * 80 * GIB
    inner = graph.blocks[1]
    assert metrics["requests_per_s"] * (prompt + output - 1) * inner.repeat * inner.macs < 8 * 989.5e12 / 2
    assert metrics.get("tpot_s", metrics["ttft_s"]) > 2 * inner.repeat * inner.macs / (tp * 3350e9)
    assert metrics["token_energy_j"] * metrics["tokens_per_s"] < metrics["power_w"]


@pytest.mark.parametrize(
    "change",
    [
        {"network.node.bandwidth": "900 GB/s"},
        {"plan.kv_precision": "fp8"},
        {"plan.precision": ["bf16", "fp8"]},
        {"requests.max_tpot": "90 ms"},
    ],
    ids=str,
)
def test_more_of_anything_serves_more(change):
    rates = [serve("llama3_70b", {"requests.max_tpot": "80 ms", "plan.tp": 4} | each) for each in ({}, change)]
    assert rates[1].metrics["tokens_per_s"] > rates[0].metrics["tokens_per_s"]


def test_more_memory_serves_more_where_the_cache_is_full():
    small, large = (serve("llama3_70b", {"plan.tp": 4, "chip.levels.hbm.size": size}) for size in ("64 GiB", "80 GiB"))
    assert large.metrics["tokens_per_s"] > small.metrics["tokens_per_s"]


def test_clients_beyond_the_cache_wait_and_tokens_come_no_slower():
    full, crowded = (serve(changes=ALONE | {"plan.concurrency": n}, prompt_tokens=30_000) for n in (20, 40))
    assert crowded.metrics["tpot_s"] == full.metrics["tpot_s"]
    assert crowded.metrics["tokens_per_s"] == pytest.approx(full.metrics["tokens_per_s"], rel=0.01)
    assert crowded.metrics["ttft_s"] > 2 * full.metrics["ttft_s"]
    assert "room for 14 of its 40 clients" in crowded.warnings[0]


def test_idle_devices_are_paid_for():
    half, whole = (serve(changes={"plan.tp": 1, "plan.pp": 1, "plan.dp": dp}).metrics for dp in (4, 8))
    assert (half["devices_idle"], 2 * half["tokens_per_s"]) == (4, whole["tokens_per_s"])
    assert 1.9 < half["token_cost_usd"] / whole["token_cost_usd"] < 2


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        (["workload=llama3_405b"], "the model does not fit: at best (tp 8, pp 1, bf16) a device needs 96.9 GiB"),
        (["requests.prompt_tokens=16000000"], "a request of 16,000,256 tokens can never fit"),
        (["requests.max_tpot=1ms"], "against `requests.max_tpot` of 1.00 ms"),
        (["requests.max_ttft=60ms", "requests.per_second=5000"], "against `requests.max_ttft` of 60.0 ms"),
        (["plan.tp=3"], "must divide the 32 heads"),
        (["plan.pp=33"], "at most the 32 layers"),
        (["plan.tp=4", "plan.dp=4"], "dp x tp x pp is at least 16"),
    ],
)
def test_what_cannot_be_served_says_why(cli, write, changes, words):
    status, _, error = cli("infer", write(json.dumps(NODE)), *(f"--set={change}" for change in changes))
    assert (status, words in error) == (3, True), error


def test_overload_is_reported(cli, write):
    calm, crowded = (serve(per_second=rate, count=500) for rate in (20, 2000))
    assert (calm.overloaded, crowded.overloaded) == (False, True)
    assert calm.metrics["load"] < 1 < crowded.metrics["load"]
    assert calm.metrics["requests_per_s"] == pytest.approx(20, rel=0.15)
    assert crowded.warnings[0].startswith("overloaded: 2,000 requests arrive in a second")
    _, out, _ = cli("infer", write(json.dumps(NODE)), "--set", "requests.per_second=2000")
    assert "The system is overloaded." in out


def test_a_trace_is_found_beside_its_spec_and_a_request_that_cannot_fit_is_named(cli, write):
    write("arrival_s,prompt_tokens,output_tokens\n0,100,10\n1,9000000,5\n2,300,1\n", "day one/log.csv")
    spec = write("chip: h100_sxm\nworkload: llama3_8b\nrequests: {trace: log.csv}\n", "day one/spec.yaml")
    result = dse.infer(spec)
    assert [(row["rejected"], row["tpot_s"] is None) for row in result.rows()] == [(0, 0), (1, 1), (0, 1)]
    assert "can never fit, and are rejected: that on line 3 has 9,000,005 tokens" in result.warnings[0]
    assert result.metrics["ttft_s"] == pytest.approx(np.mean([row["ttft_s"] for row in result.rows()[::2]]))
    assert dse.infer(dse.load(spec).to_dict()).metrics == result.metrics
    status, _, error = cli("infer", spec, "--set", "requests.trace=log.csv")
    assert (status, "--set: `requests.trace`: there is no file" in error) == (2, True), error
    assert cli("infer", spec, "--out", "day one/log.csv")[0] == 2


def test_requests_mean_nothing_to_a_network_that_writes_no_text():
    result = dse.infer("h100_sxm", workload="resnet50", set={"requests.per_second": 5})
    assert any("`requests` has no effect" in warning for warning in result.warnings)


ROW = {"gpu": "h100-sxm", "framework": "vllm-0.12", "model": "llama3_8b", "prompt_tokens": 1024, "output_tokens": 256}


def predicted(**cells):
    (row,) = dse.predict([ROW | cells]).rows()
    return row.get("problem") or (row["predicted_ttft_s"], row["predicted_tpot_s"])


def test_a_row_is_predicted_as_its_spec_is():
    metrics = serve(changes={"plan.tp": 4, "plan.pp": 2, "plan.concurrency": 48, "plan.precision": "fp8"}).metrics
    expected = pytest.approx((metrics["ttft_s"], metrics["tpot_s"]), rel=1e-4)
    assert predicted(tp=4, pp=2, concurrency=48, precision="fp8") == expected
    assert predicted(gpus=8, pp=2, concurrency=48, precision="FP8", kv_precision="fp8") == expected
    assert predicted(gpus=8, tp=4, pp="", concurrency=48, precision="fp8") == expected


def test_a_complete_shape_makes_the_model_a_label():
    shape = {"layers": 32, "hidden": 4096, "ffn_hidden": 14336, "heads": 32, "kv_heads": 8, "vocab": 128256}
    assert predicted(model="mine", gated_mlp=1, **shape) == predicted()


def test_blank_degrees_are_searched():
    def e2e_s(**cells):
        ttft_s, tpot_s = predicted(gpus=4, concurrency=64, **cells)
        return ttft_s + 255 * tpot_s

    assert e2e_s(tp="", pp="") == min(e2e_s(tp=tp, pp=4 // tp) for tp in (1, 2, 4))


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        ({"model": "resnet50"}, "`model`: `resnet50` writes no text"),
        ({"gpus": 8, "tp": 2}, "`gpus`: a row is one replica"),
        ({"model": "llama3_70b"}, "the weights take 131 GiB"),
        ({"min_length_ratio": 2}, "`min_length_ratio`"),
        ({"prompt_tokens": 2**30}, "`prompt_tokens`"),
        ({"prompt_delay_steps": 2**30}, "`prompt_delay_steps`"),
    ],
)
def test_a_row_that_cannot_be_predicted_says_why(cells, words):
    rows = dse.predict([ROW, ROW | cells]).rows()
    assert words in rows[1]["problem"]


def test_measured_serving(measured):
    rows = dse.predict(measured("serving/serving.csv")).rows()
    for figure, most in (("tpot_s", 0.065), ("ttft_s", 0.13)):
        errors = [abs(row[f"predicted_{figure}"] / float(row[f"measured_{figure}"]) - 1) for row in rows]
        assert np.mean(errors) < most
