"""How much of the true front the search finds with 5% of a space's designs, beside random search.

Each space is enumerated once, which takes minutes, and the searches are replayed against that table. The fronts and
the measure are worked out here, without the search's code. Exits with 1 if a search misses the target.
"""

import argparse
import json
import sys
import time
from hashlib import sha256
from itertools import product
from pathlib import Path

import numpy as np
from moocore import filter_dominated, hypervolume

import dse
from dse.exploration.evaluation import Evaluation
from dse.exploration.search.archive import Archive
from dse.exploration.search.rounds import search
from dse.exploration.space import Space
from dse.study.sections.explore import Question

SEEDS = range(10)
BUDGET = 0.05
TARGET = 0.99
REFERENCE = 1.1
CONVOLUTION = {"op": "conv", "c_in": 32, "c_out": 48, "height": 14, "width": 14, "filter": 3}

# Of these, only `gpu` was used in choosing the search's constants.
STUDIES = {
    "gpu": {
        "chip": "h100_sxm",
        "workload": "bert_base",
        "explore": {
            "vary": {
                "chip.clock": {"from": "1000 MHz", "to": "2000 MHz", "step": "250 MHz"},
                "chip.compute.bf16": [512, 1024, 2048, 4096],
                "chip.levels.hbm.bandwidth": ["800 GB/s", "1600 GB/s", "2400 GB/s", "3350 GB/s", "4800 GB/s"],
                "chip.levels.l2.fanout": [32, 48, 64, 96, 132, 160],
                "chip.levels.l2.size": ["6 MiB", "12 MiB", "25 MiB", "50 MiB"],
                "chip.levels.smem.size": ["64 KiB", "128 KiB", "228 KiB"],
                "chip.vector": [32, 64, 128],
            },
            "minimize": ["time_s", "energy_j", "price_usd"],
        },
    },
    "cluster": {
        "base": "h100_cluster",
        "workload": {"base": "gpt3_6.7b", "global_batch": 1024},
        "plan": {"pp": 1, "cp": 1, "micro_batch": 2, "zero": 1, "sequence_parallel": False, "precision": "bf16"},
        "explore": {
            "vary": {
                "chip.levels.hbm.bandwidth": ["1600 GB/s", "2400 GB/s", "3350 GB/s", "4800 GB/s"],
                "chip.levels.hbm.size": ["32 GiB", "48 GiB", "80 GiB"],
                "chip.levels.l2.fanout": [72, 96, 114, 132],
                "devices": [32, 64, 128, 256, 512],
                "network.fabric.bandwidth": ["50 Gb/s", "100 Gb/s", "200 Gb/s", "400 Gb/s"],
                "network.node.topology": ["ring", "switch", "fully_connected"],
                "plan.recompute": ["none", "full"],
                "plan.tp": [1, 2, 4, 8],
            },
            "minimize": ["time_to_train_s", "price_usd", "energy_j"],
            "require": {"power_w": {"max": "500 kW"}},
        },
    },
    "edge": {
        "chip": "eyeriss",
        "workload": {"precision": "int16", "layers": [CONVOLUTION]},
        "mapping": {"objective": "edp"},
        "explore": {
            "vary": {
                "chip.clock": ["100 MHz", "200 MHz", "400 MHz"],
                "chip.levels.buffer.fanout.x": [4, 7, 8, 14, 16, 28],
                "chip.levels.buffer.fanout.y": [3, 6, 8, 12, 16, 24],
                "chip.levels.buffer.size": ["2 KiB", "4 KiB", "8 KiB", "16 KiB", "64 KiB"],
                "chip.levels.dram.bandwidth": ["0.8 GB/s", "1.6 GB/s", "3.2 GB/s", "6.4 GB/s"],
                "chip.levels.output_spad.size": ["8 B", "16 B", "48 B"],
                "chip.levels.weight_spad.size": ["32 B", "64 B", "192 B", "448 B"],
            },
            "minimize": ["area_mm2", "time_s", "energy_j"],
        },
    },
}
BY = {"gpu": "chip.compute.bf16", "cluster": "network.node.topology", "edge": "chip.levels.dram.bandwidth"}


def table_path(folder, name):
    return folder / f"{name}-{sha256(json.dumps(STUDIES[name]).encode()).hexdigest()[:8]}.json"


def enumerated(name, folder):
    """The space, and each design's evaluation."""
    study, path = dse.Study(STUDIES[name]), folder and table_path(folder, name)
    designs = list(product(*(range(len(values)) for values in study.space.values())))
    if path and path.exists():
        rows = json.loads(path.read_text())
    else:
        print(f"Enumerating the {len(designs):,} designs of `{name}`", file=sys.stderr)
        evaluations = (study.evaluate([study.space.design(genes)])[0] for genes in designs)
        rows = [(each.metrics, each.reason, each.excess) for each in evaluations]
        if path:
            folder.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(rows))
    outcomes = (Evaluation({}, metrics, reason=reason, excess=excess) for metrics, reason, excess in rows)
    return study.space, dict(zip(designs, outcomes, strict=True))


def front_of(evaluations, objectives):
    points = [[each.metrics[metric] for metric in objectives] for each in evaluations if each.feasible]
    return filter_dominated(np.array(points))


def quality(found, true):
    """Shares of the hypervolume and of the designs. On a log scale the true front spans 0 to 1 in each objective."""
    best, span = np.log(true).min(axis=0), np.ptp(np.log(true), axis=0)
    part, whole = (hypervolume((np.log(front) - best) / span, ref=[REFERENCE] * len(best)) for front in (found, true))
    return part / whole, len(set(map(tuple, found)) & set(map(tuple, true))) / len(true)


def searched(space, table, question, seed):
    archive = Archive(space, Question.model_validate(question), lambda batch: [table[genes] for genes in batch])
    search(space, archive, seed, start=None)
    return list(archive.designs)


def sampled(table, count, seed):
    designs = list(table)
    return [designs[index] for index in np.random.default_rng(seed).choice(len(designs), count, replace=False)]


def print_row(label, runs, scores):
    volume, designs = np.transpose(scores)
    evaluations = np.mean([len(run) for run in runs])
    print(f"  {label:<34}{evaluations:>12,.0f}{volume.mean():>13.2%}{volume.min():>9.2%}{designs.mean():>13.0%}")


def measure(name, folder):
    """Prints a space's rows. Returns the search's worst share of the hypervolume."""
    (space, table), question = enumerated(name, folder), STUDIES[name]["explore"]
    objectives, budget = question["minimize"], int(BUDGET * len(table))

    def front(designs):
        return front_of(map(table.get, designs), objectives)

    true, feasible = front(table), sum(each.feasible for each in table.values())
    print(f"{name}: {len(table):,} designs, {feasible:,} feasible, {len(true):,} on the front")
    print(f"{'':<36}{'evaluations':>12}{'hypervolume':>13}{'worst':>9}{'front found':>13}")
    ways = {
        "search": lambda seed: searched(space, table, question | {"evaluations": budget}, seed),
        "random": lambda seed: sampled(table, budget, seed),
        "search, a fifth of the budget": lambda seed: searched(
            space, table, question | {"evaluations": budget // 5}, seed
        ),
        "search, patience 200": lambda seed: searched(
            space, table, question | {"evaluations": len(table), "patience": 200}, seed
        ),
    }
    scores = {}
    for label, way in ways.items():
        runs = [way(seed) for seed in SEEDS]
        scores[label] = [quality(front(run), true) for run in runs]
        print_row(label, runs, scores[label])

    knob = list(space).index(BY[name])
    groups = [{genes for genes in table if genes[knob] == value} for value in range(len(space[BY[name]]))]
    fronts = [front(group) for group in groups]
    runs = [searched(space, table, question | {"evaluations": budget, "by": BY[name]}, seed) for seed in SEEDS]
    worst = [
        min(quality(front(group & set(run)), true) for group, true in zip(groups, fronts, strict=True)) for run in runs
    ]
    print_row(f"search, the worst of {len(groups)} groups", runs, worst)
    return min(scores["search"])[0]


def overhead(objectives, evaluations):
    """The search's own CPU seconds and its front's size, among 10^12 designs whose linear objectives conflict."""
    names, weights = (
        [f"loss{index}" for index in range(objectives)],
        np.random.default_rng(0).normal(size=(12, objectives)),
    )
    weights -= 0.9 * weights.mean(axis=1, keepdims=True)
    vary = {f"knob{index}": list(range(10)) for index in range(12)}
    question = Question.model_validate({"vary": vary, "minimize": names, "evaluations": evaluations})

    def evaluate(batch):
        return [Evaluation({}, dict(zip(names, row, strict=True))) for row in (batch @ weights).tolist()]

    space = Space(question.vary)
    archive, start = Archive(space, question, evaluate), time.process_time()
    search(space, archive, 0, start=None)
    return len(archive.front()), time.process_time() - start


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--space", action="append", choices=STUDIES, help="only this one; may be repeated")
    parser.add_argument(
        "--tables", type=Path, help="keep the enumerations in this folder; empty it when a model changes"
    )
    options = parser.parse_args()
    lowest = min(measure(name, options.tables) for name in options.space or STUDIES)
    print(f"{'objectives':>10}{'evaluations':>13}{'on the front':>14}{'CPU s':>7}")
    for objectives, evaluations in ((3, 1500), (3, 15_000), (5, 15_000)):
        on_front, cpu_s = overhead(objectives, evaluations)
        print(f"{objectives:>10}{evaluations:>13,}{on_front:>14,}{cpu_s:>7.1f}")
    sys.exit(int(lowest < TARGET))
