"""The whole plan search for GPT-3 175B from cold caches, as the cluster grows; and the rate of timing plans."""

import os
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np

import dse
from dse.study.train.task import setup_of
from dse.training.candidates import fitting_plans
from dse.training.plan import Pins
from dse.training.step import score_steps

RUNS = 3
SAMPLE = 20_000


def search(devices):
    train, spec = dse.train, dse.load("h100_cluster", set={"devices": devices})
    start = time.process_time()
    result = train(spec)
    cpu_s = time.process_time() - start
    return cpu_s, result.plan_counts, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def timing_rate(devices):
    """With no bound to skip any, and the mapping of their layers included."""
    _, job, batch, platform = setup_of(dse.train("h100_cluster", set={"devices": devices}))
    fitting = fitting_plans(job, batch, Pins(precision="bf16"), platform)
    rows = np.sort(np.random.default_rng(0).choice(fitting.rows, SAMPLE, replace=False))
    start = time.process_time()
    for some in np.array_split(rows, SAMPLE // 2000):
        score_steps(fitting.candidates.plans.take(some), platform)
    return SAMPLE / (time.process_time() - start)


def in_fresh_process(function, devices):
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        return fresh.submit(function, devices).result()


if __name__ == "__main__":
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # idle threads spin, and would count as work
    print(f"{'devices':>8}{'legal plans':>14}{'fit':>10}{'timed':>8}{'CPU s':>8}{'ratio':>7}{'plans/s':>12}{'MiB':>6}")
    first_s = None
    for devices in (4096, 40_960):
        cpu_s, counts, mib = min((in_fresh_process(search, devices) for _ in range(RUNS)), key=lambda run: run[0])
        first_s, (legal, fitting, timed) = first_s or cpu_s, counts.values()
        print(
            f"{devices:>8,}{legal:>14,}{fitting:>10,}{timed:>8,}{cpu_s:>8.2f}{cpu_s / first_s:>7.2f}"
            f"{legal / cpu_s:>12,.0f}{mib:>6.0f}"
        )
    print(f"Random plans timed in full: {in_fresh_process(timing_rate, 4096):,.0f} a CPU second")
