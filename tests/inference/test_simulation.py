import json
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dse.hardware.engine import Engine
from dse.inference.serving.arrivals import Arrivals, poisson_arrivals
from dse.inference.serving.pipeline import ServingPipeline
from dse.inference.serving.simulation import simulate
from dse.inference.serving.step import Step, StepCurve
from dse.inference.serving.summary import latency_metrics
from tests.inference.literal_serving import literal
from tests.inference.vidur_replay import replayed
from tests.sampling import tries

SCHEDULERS = ["prompts_first", "chunked_prefill"]
COUNTS = np.array([1.0, 3, 5, 9])
# Binary fractions add up exactly, so an arrival just as a step ends is a tie in both programs.
TIME = StepCurve(
    COUNTS, np.array([1, 1, 1.5, 3]), COUNTS / 8, COUNTS / 4, np.array([4, 2, 2, 1]) / 64, COUNTS / 2, 1 / 32
)
ENERGY = StepCurve(COUNTS, 3 + COUNTS**2, 2 * COUNTS, 0.7 * COUNTS, 0.1 / COUNTS, 0.3 / COUNTS, 0.01)
SECOND = StepCurve.of(COUNTS, by_tokens=np.ones(4))  # every step takes one


def requests(*rows):
    arrival_s, prompts, outputs = zip(*rows, strict=True)
    return Arrivals(np.array(arrival_s, float), np.array(prompts), np.array(outputs))


def assert_literal(arrivals, engine, kv_blocks, time_s, engines=1):
    served = simulate(arrivals, engine, kv_blocks, time_s, ENERGY, engines)
    log = literal(arrivals, engine, kv_blocks, time_s, engines)
    for name in ("admitted_s", "first_token_s", "finish_s", "restarts"):
        np.testing.assert_array_equal(getattr(served, name), [getattr(each, name) for each in log.requests], name)
    assert served.rejected.tolist() == [index for index, each in enumerate(log.requests) if np.isnan(each.finish_s)]
    if log.steps:
        steps, blocks = map(np.array, zip(*log.steps, strict=True))
        assert served.peak_blocks == blocks.max()
        assert served.energy_j == pytest.approx(ENERGY(Step(*steps.T)).sum())
    return served


@tries(150)
@given(
    rows=st.lists(st.tuples(st.integers(0, 40), st.integers(1, 24), st.integers(1, 24)), min_size=1, max_size=10),
    engine=st.builds(
        Engine,
        scheduler=st.sampled_from(SCHEDULERS),
        token_budget=st.integers(1, 40),
        max_running=st.integers(1, 8),
        block_tokens=st.integers(1, 6),
        watermark=st.sampled_from([0, 0.1, 0.29, 1]),
        reserves_output=st.booleans(),
    ),
    kv_blocks=st.integers(0, 50),
    time_s=st.sampled_from([TIME, SECOND]),
    engines=st.integers(1, 3),
)
def test_it_follows_the_rules_step_by_step(rows, engine, kv_blocks, time_s, engines):
    arrivals = requests(*rows)
    assert_literal(arrivals._replace(arrival_s=arrivals.arrival_s.cumsum() / 4), engine, kv_blocks, time_s, engines)


@pytest.mark.parametrize("scheduler", SCHEDULERS)
@pytest.mark.parametrize("seed", range(12))
def test_it_follows_the_rules_while_evicting(scheduler, seed):
    arrivals = poisson_arrivals(0.2, 30, 14, 30, 0.1, seed)
    block_tokens = [1, 2, 4, 7][seed % 4]
    engine = Engine(
        scheduler=scheduler, token_budget=[5, 12, 64][seed % 3], block_tokens=block_tokens, watermark=seed // 6 / 12
    )
    served = assert_literal(arrivals._replace(arrival_s=arrivals.arrival_s.round()), engine, 63 // block_tokens, TIME)
    assert served.evictions > 3


@pytest.mark.parametrize("scheduler", SCHEDULERS)
@pytest.mark.parametrize("pipeline", [ServingPipeline(2, 0.5), ServingPipeline(3, 0.4, 6)], ids=str)
def test_it_follows_the_rules_in_a_pipeline(scheduler, pipeline):
    arrivals, engine = poisson_arrivals(0.2, 40, 30, 20, 0.1), Engine(scheduler=scheduler, token_budget=18)
    log = literal(arrivals, engine, 40, partial(pipeline.round_s, TIME))
    served = simulate(arrivals, engine, 40, TIME, ENERGY, pipeline=pipeline)
    assert served.finish_s == pytest.approx([each.finish_s for each in log.requests])


def test_alternating_lengths_are_shared_out():
    served = simulate(requests(*[(0, 1, 1), (0, 1, 99)] * 10), Engine(max_running=1), 99, SECOND, SECOND, engines=2)
    assert served.duration_s == pytest.approx(500, rel=0.1)


def test_a_prompt_stalls_the_decodes_unless_it_is_chunked():
    arrivals = requests((0, 4, 4), (1.5, 7, 2))
    first = simulate(arrivals, Engine(scheduler="prompts_first", token_budget=4), 100, SECOND, SECOND)
    assert (first.first_token_s.tolist(), first.finish_s.tolist()) == ([1, 3], [5, 4])  # 7 tokens run alone
    chunked = simulate(arrivals, Engine(token_budget=4), 100, SECOND, SECOND)
    assert (chunked.first_token_s.tolist(), chunked.finish_s.tolist()) == ([1, 5], [4, 6])  # chunks of 3, 3 and 1


def test_the_youngest_is_evicted_and_keeps_its_first_token():
    arrivals, keys = requests((0, 2, 4), (0, 2, 4)), {"scheduler": "prompts_first", "block_tokens": 2, "watermark": 0}
    served = simulate(arrivals, Engine(**keys), 4, SECOND, SECOND)
    # The cache is full after step 2. Step 3 evicts the second, step 4 takes it back, and step 5 evicts it again.
    assert served.restarts.tolist() == [0, 2]
    assert (served.first_token_s.tolist(), served.finish_s.tolist()) == ([1, 1], [5, 6])
    reserved = simulate(arrivals, Engine(**keys, reserves_output=True), 4, SECOND, SECOND)
    assert (reserved.evictions, reserved.first_token_s.tolist(), reserved.finish_s.tolist()) == (0, [1, 5], [4, 8])


@pytest.mark.parametrize("scheduler", SCHEDULERS)
def test_a_request_that_can_never_fit_holds_up_nobody(scheduler):
    engine = Engine(scheduler=scheduler, block_tokens=10, watermark=0.1)
    arrivals = requests((0, 1, 90), (0, 89, 1), (5, 91, 1))
    served = simulate(arrivals, engine, 10, SECOND, SECOND)
    assert served.rejected.tolist() == [0, 2]
    names = [f"{statistic}{name}" for name in ("ttft_s", "e2e_s") for statistic in ("", "p50_", "p99_")]
    assert latency_metrics(arrivals, served) == dict.fromkeys(names, 1)
    assert latency_metrics(arrivals, simulate(arrivals, engine, 1, SECOND, SECOND)) == {}


def test_the_longest_lengths_are_summed_and_not_walked():
    served = simulate(requests(*[(0, 2**24, 2**24)] * 100), Engine(token_budget=1), 2**22, SECOND, SECOND)
    assert served.duration_s == 100 * (2**25 - 1)


def test_latencies_by_hand():
    arrivals = requests((0, 1, 3), (0, 1, 1), (0, 1, 2))  # first tokens at 1, 4 and 5; ends at 3, 4 and 6
    metrics = latency_metrics(arrivals, simulate(arrivals, Engine(max_running=1), 9, SECOND, SECOND))
    assert list(metrics.values()) == pytest.approx([10 / 3, 4, 4.98, 1, 1, 1, 13 / 3, 4, 5.96])


def test_a_seed_is_one_sample_at_every_rate_and_length():
    slow, fast = poisson_arrivals(2, 20_000, 100, 10, 0.8, 3), poisson_arrivals(8, 50, 100, 10, 0.8, 3)
    assert slow.arrival_s[:50] == pytest.approx(4 * fast.arrival_s)
    assert slow.output_tokens[:50].tolist() == fast.output_tokens.tolist()
    gaps_s = np.diff(slow.arrival_s)
    assert (gaps_s.mean(), gaps_s.std()) == pytest.approx((0.5, 0.5), rel=0.03)
    assert (set(slow.prompt_tokens), set(slow.output_tokens)) == (set(range(80, 101)), {8, 9, 10})
    assert poisson_arrivals(1, 100, 2, 1, 0, 0).prompt_tokens.min() == 1


def test_vidurs_runs_replay():
    path = Path(__file__).parents[3] / "shared" / "reference" / "serving" / "vidur_cases.jsonl"
    if not path.exists():
        pytest.skip("Vidur's runs are not here")
    cases = list(map(json.loads, path.read_text().splitlines()))
    assert len(cases) == 12
    for case in cases:
        arguments = replayed(case)
        metrics = latency_metrics(arguments[0], simulate(*arguments))
        for name, within in (("ttft_s", 0.08), ("tpot_s", 0.05), ("e2e_s", 0.05)):
            assert metrics[name] == pytest.approx(case[name]["mean"], rel=within), (case["id"], name)
