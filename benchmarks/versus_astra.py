"""`collective_ns` and the native model beside recorded runs of ASTRA-sim: python benchmarks/versus_astra.py CASES.jsonl

Each line holds an `input` of `collective_ns`, ASTRA-sim's answer as `expected.ns`, and the `cpu_s` that it took.
"""

import json
import math
import sys
import time
import timeit
from collections import defaultdict
from pathlib import Path
from statistics import median

import dse
from dse.interop.astra import collective_ns

CALLS = 20
KINDS = ("shared links", "ring all-to-all", "aware switch", "idle links", "others that reduce", "the rest")


def cpu_ms(inputs):
    runs_s = timeit.repeat(lambda: collective_ns(inputs), timer=time.process_time, number=CALLS, repeat=3)
    return min(runs_s) / CALLS * 1e3


def native_ns(inputs):
    gathered = math.prod(inputs["network"]["npus_count"]) if inputs["collective"] == "all_gather" else 1
    return dse.collective(dse.convert(inputs), inputs["collective"], inputs["bytes"] * gathered).metrics["time_s"] * 1e9


def kind_of(inputs):
    """The first of the reasons why the two models differ."""
    network, system, collective = inputs["network"], inputs["system"], inputs["collective"]
    algorithms = system[f"{collective.replace('_', '-')}-implementation"]
    dimensions = zip(algorithms, network["topology"], network["npus_count"], strict=False)
    wide = {(algorithm.replace("oneRing", "ring"), topology) for algorithm, topology, npus in dimensions if npus > 2}
    is_aware = network["backend"] == "congestion_aware"
    overlap = min(system["active-chunks-per-dimension"], system["preferred-dataset-splits"]) > 1
    holds = (
        not is_aware and (overlap or wide & {("direct", "Ring"), ("direct", "Switch"), ("halvingDoubling", "Ring")}),
        collective == "all_to_all" and {"ring", "oneRing"} & set(algorithms),
        is_aware and "Switch" in network["topology"],
        wide & {("ring", "Ring"), ("ring", "FullyConnected")},
        collective in ("all_reduce", "reduce_scatter"),
        True,
    )
    return next(kind for kind, held in zip(KINDS, holds, strict=True) if held)


def ring(npus, backend, chunks, active):
    network = {"topology": ["Ring"], "npus_count": [npus], "bandwidth": [50], "latency": [500], "backend": backend}
    system = {
        "all-reduce-implementation": ["ring"],
        "local-mem-bw": 2039,
        "preferred-dataset-splits": chunks,
        "active-chunks-per-dimension": active,
    }
    return {"network": network, "system": system, "collective": "all_reduce", "bytes": 2**30}


if __name__ == "__main__":
    cases = [json.loads(line) for line in Path(sys.argv[1]).read_text().splitlines()]
    for backend in ("congestion_unaware", "congestion_aware"):
        its = [case for case in cases if case["input"]["network"]["backend"] == backend]
        exact = sum(collective_ns(case["input"]) == case["expected"]["ns"] for case in its)
        print(f"{backend}: {exact} of {len(its)} exact")

    ours, theirs = [cpu_ms(case["input"]) for case in cases], [case["cpu_s"] * 1e3 for case in cases]
    for title, pick in (("median", median), ("slowest", max)):
        print(f"CPU ms, {title}: {pick(ours):.2f}; ASTRA-sim {pick(theirs):,.0f}")
    for shape in (("congestion_unaware", 4, 1), ("congestion_aware", 4, 2), ("congestion_aware", 64, 8)):
        times = ", ".join(f"{cpu_ms(ring(npus, *shape)):.2f} on {npus:,}" for npus in (8, 512, 2**24))
        print("CPU ms, ring all-reduce, {}, {} chunks, {} active:".format(*shape), times)

    ratios = defaultdict(list)
    for case in cases:
        ratio = native_ns(case["input"]) / case["expected"]["ns"]
        ratios[kind_of(case["input"])].append(ratio)
        ratios["all"].append(ratio)
    print(f"\n{'native over ASTRA-sim':<22}{'count':>7}{'least':>7}{'median':>7}{'most':>7}{'within 5%':>11}")
    for kind in (*KINDS, "all"):
        if each := ratios[kind]:
            near = sum(abs(ratio - 1) <= 0.05 for ratio in each)
            print(f"{kind:<22}{len(each):>7}{min(each):>7.2f}{median(each):>7.2f}{max(each):>7.2f}{near:>11}")
