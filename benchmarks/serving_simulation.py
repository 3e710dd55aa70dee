"""The serving simulation's speed at each load, its growth with the requests, and its replay of Vidur's runs.

    python benchmarks/serving_simulation.py [vidur_cases.jsonl]

It takes about half a minute.
"""

import json
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))

from dse.hardware.engine import Engine  # noqa: E402
from dse.inference.serving.arrivals import poisson_arrivals  # noqa: E402
from dse.inference.serving.simulation import simulate  # noqa: E402
from dse.inference.serving.step import StepCurve  # noqa: E402
from dse.inference.serving.summary import latency_metrics, offered_load  # noqa: E402
from tests.inference.literal_serving import literal  # noqa: E402
from tests.inference.vidur_replay import replayed  # noqa: E402

LENGTHS = 1024, 128
COUNTS, START = 2.0 ** np.arange(15), np.full(15, 1e-4)
# Of the order of an 8B model on one H100. The simulation's speed depends on the load, not on the scale.
CURVE = StepCurve(COUNTS, 2e-3 + np.hypot(6e-3, 25e-6 * COUNTS), 2e-5 * COUNTS, START, np.full(15, 4e-8), START, 2e-9)
CASES = [  # load, blocks, the engine's keys
    (0.001, 28_000, {}),
    (0.5, 28_000, {}),
    (0.9, 28_000, {}),
    (0.9, 28_000, {"token_budget": 128}),
    (2, 28_000, {}),
    (2, 1_000, {"watermark": 0}),
]


def timed(function, *arguments):
    start_s = time.process_time()
    return function(*arguments), time.process_time() - start_s


def arrivals_at(load, count, engine, kv_blocks):
    capacity = offered_load(poisson_arrivals(1, 1, *LENGTHS), engine, kv_blocks, CURVE).capacity_per_s
    return poisson_arrivals(load * capacity, count, *LENGTHS)


def summarised(arrivals, engine, kv_blocks):
    served = simulate(arrivals, engine, kv_blocks, CURVE, CURVE)
    return latency_metrics(arrivals, served), offered_load(arrivals, engine, kv_blocks, CURVE)


def speed(count=20_000, few=400):
    print(f"Requests of 1,024 + 128 tokens per CPU second, in runs of {count:,} (the literal twin: {few})")
    print("scheduler         load  budget  blocks  evictions  simulated  with summary  literal  ratio")
    for scheduler in ("prompts_first", "chunked_prefill"):
        for load, kv_blocks, keys in CASES:
            engine = Engine(scheduler=scheduler, **keys)
            arrivals = arrivals_at(load, count, engine, kv_blocks)
            served, cpu_s = timed(simulate, arrivals, engine, kv_blocks, CURVE, CURVE)
            whole_s = timed(summarised, arrivals, engine, kv_blocks)[1]
            slow = few / timed(literal, arrivals.at(np.arange(few)), engine, kv_blocks, CURVE)[1]
            print(
                f"{scheduler:16}{load:6}{engine.token_budget:8}{kv_blocks:8}{served.evictions:11,}"
                f"{count / cpu_s:11,.0f}{count / whole_s:14,.0f}{slow:9,.0f}{count / cpu_s / slow:7.0f}"
            )


def measured(count):
    """CPU seconds, and the bytes by which the process's peak grows."""

    def peak_bytes():
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)

    before = peak_bytes()
    cpu_s = timed(summarised, arrivals_at(0.9, count, Engine(), 28_000), Engine(), 28_000)[1]
    return cpu_s, peak_bytes() - before


def growth():
    print("\nAt load 0.9, with the summary, each in a new process\n requests   CPU s  us each  peak MB  bytes each")
    with ProcessPoolExecutor(1, get_context("forkserver"), max_tasks_per_child=1) as pool:
        for count in (1_000, 10_000, 100_000, 1_000_000):
            cpu_s, size = pool.submit(measured, count).result()
            print(f"{count:9,}{cpu_s:8.2f}{cpu_s / count * 1e6:9.1f}{size / 1e6:9.1f}{size / count:12,.0f}")


def replay(path):
    print(f"\nErrors of the means against Vidur\n{'':28}{'TTFT':>7}{'TPOT':>7}{'E2E':>7}  evictions  CPU s (Vidur's)")
    for case in map(json.loads, path.read_text().splitlines()):
        arguments = replayed(case)
        served, cpu_s = timed(simulate, *arguments)
        metrics = latency_metrics(arguments[0], served)
        errors = "".join(f"{metrics[name] / case[name]['mean'] - 1:+7.1%}" for name in ("ttft_s", "tpot_s", "e2e_s"))
        print(f"{case['id']:28}{errors}{served.evictions:6} ({case['restarts']:2}){cpu_s:7.3f} ({case['cpu_s']})")


if __name__ == "__main__":
    speed()
    growth()
    recorded = ROOT.parent / "shared" / "reference" / "serving" / "vidur_cases.jsonl"
    if sys.argv[1:] or recorded.exists():
        replay(Path(sys.argv[1]) if sys.argv[1:] else recorded)
