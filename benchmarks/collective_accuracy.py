"""The collective model's errors beside a ring's: python benchmarks/collective_accuracy.py COLLECTIVES.csv

The ring runs at the data sheet's bandwidth, with no latency or with 1 us a step in a node and 5 us between nodes.
"Held out" repeats the shipped fit without each fifth of the curves, as `make calibrate` does, and changes no file.
"""

import csv
import sys
from pathlib import Path

import numpy as np

from dse.calibration.fit.least_squares import Model, held_out, narrowed
from dse.calibration.fit.repeat import own_records, prepare
from dse.calibration.profiles import read_parts
from dse.calibration.rows.links import BYTES_PER_GIGABIT
from dse.spec.catalogue import ROOT

LARGE_BYTES, SMALL_BYTES = 2**26, 2**20


def ring_s(row, local_step_s, network_step_s):
    """A ring spreads over all of a node's NICs. A direct message has only its own GPU's."""
    kind, ranks, node = row["collective"], int(row["gpus"]), int(row["gpus_per_node"])
    inner, outer = (float(row[f"{side}_node_gbps_per_gpu"]) * BYTES_PER_GIGABIT for side in ("intra", "inter"))
    size, crossings = int(row["bytes"]), ranks // node - 1
    if kind == "send_recv":
        return size / outer + network_step_s if crossings else size / inner + local_step_s
    latency_s = crossings * network_step_s + (ranks - 1 - crossings) * local_step_s
    if kind == "all_to_all" and crossings:
        return size * (1 - node / ranks) / outer + latency_s
    rate = min(inner, node * outer) if crossings else inner
    return (2 if kind == "all_reduce" else 1) * (size * (1 - 1 / ranks) / rate + latency_s)


def ours_s(path):
    """With the shipped constants, and held out."""
    parts = read_parts([ROOT / "arch_specs" / "profiles"], "profiles")
    records = [record for part in parts for record in own_records(part) if record.fit.name == "collectives"]
    model = prepare(path.parent, records, renews=False).model
    model = Model(model.cases, [parameter for parameter, _ in narrowed(model)])
    return model.cases.predicted[:, 0], held_out(model)[:, 0]


def line(title, *cells):
    print(f"{title:<32}" + "".join(f"{cell:>15.1%}" if isinstance(cell, float) else f"{cell:>15}" for cell in cells))


def main(path):
    with path.open(newline="", encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    column = {name: np.array([row[name] for row in rows]) for name in rows[0]}
    rings_s = [[ring_s(row, *steps_s) for row in rows] for steps_s in ((0, 0), (1e-6, 5e-6))]
    errors = np.abs(np.array([*rings_s, *ours_s(path)]) / column["measured_s"].astype(float) - 1)

    size, is_one_node = column["bytes"].astype(int), column["gpus"] == column["gpus_per_node"]
    subsets = {"all": size > 0, "one node": is_one_node, "several nodes": ~is_one_node}
    subsets |= {f"{name}, from 64 MiB": is_in & (size >= LARGE_BYTES) for name, is_in in subsets.items()}
    subsets["all, under 1 MiB"] = size < SMALL_BYTES
    subsets |= {name: column["system"] == name for name in sorted(set(column["system"]))}

    line("MAPE", "curves", "rows", "ring", "with latency", "dse", "held out")
    for name, is_in in subsets.items():
        line(name, len(set(column["group"][is_in])), int(is_in.sum()), *errors[:, is_in].mean(axis=1))


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__))
