import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dse.hardware.engine import Engine
from dse.inference.serving.arrivals import Arrivals, poisson_arrivals
from dse.inference.serving.simulation import simulate
from dse.inference.serving.step import StepCurve
from dse.inference.serving.summary import latency_metrics, offered_load
from tests.sampling import tries

COUNTS, START = 2.0 ** np.arange(15), np.full(15, 1e-4)
TIME = StepCurve(COUNTS, 2e-3 + np.hypot(6e-3, 25e-6 * COUNTS), 2e-5 * COUNTS, START, np.full(15, 4e-8), START, 2e-9)
SECOND = StepCurve.of(COUNTS, by_tokens=np.ones(15))
EIGHT_SLOTS = Engine(max_running=8), 1000, SECOND  # 4 steps a request make 2 requests a second


def alike(arrival_s):
    return Arrivals(np.array(arrival_s, float), np.full(len(arrival_s), 10), np.full(len(arrival_s), 4))


def test_one_at_a_time_is_the_m_d_1_queue():
    """Pollaczek and Khinchine: the mean wait is load x service / (2 (1 - load))."""
    arrivals, server = poisson_arrivals(0.15, 20_000, 10, 4), (Engine(max_running=1), 100, SECOND)
    assert offered_load(arrivals, *server, per_second=0.15).load == pytest.approx(0.6)
    assert latency_metrics(arrivals, simulate(arrivals, *server, SECOND))["e2e_s"] == pytest.approx(4 + 3, rel=0.03)


@pytest.mark.parametrize("scheduler", ["prompts_first", "chunked_prefill"])
@pytest.mark.parametrize(
    ("lengths", "kv_blocks", "keys"),
    [
        ((1024, 128, 1), 3000, {}),
        ((128, 512, 0.8), 1500, {}),
        ((64, 64, 1), 9000, {"max_running": 32, "token_budget": 256}),
        ((512, 256, 0.2), 1500, {"reserves_output": True}),
    ],
)
def test_long_runs_either_side_of_the_capacity(scheduler, lengths, kv_blocks, keys):
    server = Engine(scheduler=scheduler, **keys), kv_blocks, TIME
    capacity = offered_load(poisson_arrivals(1, 1000, *lengths), *server).capacity_per_s
    for load in (0.9, 1.1):
        arrivals = poisson_arrivals(load * capacity, 6000, *lengths, seed=1)
        served = simulate(arrivals, *server, TIME)
        left_waiting = (served.admitted_s > arrivals.arrival_s[-1]).mean()
        # Equal lengths lock into one of several patterns, whose rates differ by up to 8%.
        within = 0.01 if load < 1 else 0.075 if lengths[2] == 1 else 0.03
        assert left_waiting == pytest.approx(max(0, 1 - 1 / load), abs=within)
        assert offered_load(arrivals, *server).is_overloaded == (load > 1)


@tries(25)
@given(st.lists(st.tuples(st.integers(1, 5000), st.integers(1, 5000), st.integers(1, 300)), min_size=1, max_size=4))
def test_one_slot_serves_any_mix_at_its_mean_time(kinds):
    prompts, outputs, repeats = np.array(kinds).T
    arrivals = Arrivals(np.zeros(repeats.sum()), prompts.repeat(repeats), outputs.repeat(repeats))
    capacity = offered_load(arrivals, Engine(max_running=1), 1000, SECOND).capacity_per_s
    assert capacity == pytest.approx(1 / arrivals.output_tokens.mean())


def test_a_giant_among_requests_that_share_one_step():
    lengths = np.append(np.ones(2000, int), 50_000)
    arrivals, engine = Arrivals(np.zeros(2001), lengths, lengths), Engine(max_running=4096, reserves_output=True)
    capacity = offered_load(arrivals, engine, 10_000, SECOND).capacity_per_s
    assert capacity == pytest.approx(2001 / 50_000, rel=0.1)  # the cache holds one giant, and 7 are timed


def test_a_short_sample_of_a_stable_rate_is_seldom_called_overloaded():
    loads = [offered_load(poisson_arrivals(1.8, 30, 10, 4, seed=seed), *EIGHT_SLOTS) for seed in range(40)]
    assert sum(each.load > 1 for each in loads) > 5
    assert sum(each.is_overloaded for each in loads) <= 1


def test_a_known_rate_needs_no_long_sample():
    for per_second in (1.98, 2.02):
        load = offered_load(poisson_arrivals(per_second, 3, 10, 4), *EIGHT_SLOTS, per_second=per_second)
        assert (load.load, load.is_overloaded) == (pytest.approx(per_second / 2), per_second > 2)


def test_bursts_are_not_overload():
    assert not offered_load(alike(np.arange(8) / 100), *EIGHT_SLOTS).is_overloaded  # all run at once
    bursts = offered_load(alike(np.repeat([0, 30, 60], 50)), *EIGHT_SLOTS)  # each is served in 28 s
    assert bursts.load > 1
    assert not bursts.is_overloaded
    assert offered_load(alike(np.repeat(np.arange(40) * 15, 50)), *EIGHT_SLOTS).is_overloaded


def test_all_at_once_is_an_offline_batch():
    batch = offered_load(alike([7] * 100), *EIGHT_SLOTS, engines=3)
    assert (batch.capacity_per_s, batch.load, batch.is_overloaded) == (pytest.approx(6), None, False)


def test_rejected_requests_are_no_load():
    arrivals = alike(np.arange(100) / 3)._replace(prompt_tokens=np.tile([10, 10**6], 50))
    assert offered_load(arrivals, *EIGHT_SLOTS).load == pytest.approx(0.75)
    assert offered_load(arrivals, *EIGHT_SLOTS, per_second=3).load == pytest.approx(0.75)
    assert offered_load(arrivals, Engine(), 0, SECOND) == (0, None, False)
