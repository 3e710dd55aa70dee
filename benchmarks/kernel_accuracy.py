"""The kernel models' errors beside two rooflines: python benchmarks/kernel_accuracy.py KERNELS.csv

The data-sheet roofline is max(FLOPs / peak, bytes / bandwidth). The fitted one is t0 + hypot of those two, each over an
efficiency, and has its own three constants for every group of rows.
"""

import csv
import sys
from collections import defaultdict
from statistics import fmean

import numpy as np
from scipy.optimize import least_squares

import dse
from dse.calibration.kinds.kernels import KERNELS
from dse.mapper.compulsory import compulsory_bytes
from dse.study.spec import load_spec

CARRIED = (("a100-80gb", "ampere", "h100-sxm"), ("h100-sxm", "hopper", "b200"))


def kind_of(row):
    if row["source"] == "llmcompass":
        return "LLMCompass, never fitted"
    if row["op"] == "gemm":
        is_main = row["precision"] in ("bf16", "fp16") and row["gpu"].startswith(("a100", "h100"))
        return "16-bit GEMM, A100 and H100" if is_main else "other GEMM"
    return {"conv": "convolution", "atte": "attention"}.get(row["op"][:4], "vector ops")


class Group:
    """Rows that were timed in one way."""

    def __init__(self, rows):
        self.rows, self.measured_s = rows, np.array([float(row["measured_s"]) for row in rows])
        silicon = load_spec(rows[0]["gpu"], set={"chip.power": None}).silicon
        machine = silicon.machine(rows[0]["precision"])
        ops = [KERNELS.read({key: cell for key, cell in row.items() if cell}).work.op for row in rows]
        self.compute_s = np.array([op.macs for op in ops]) / machine.macs_per_s
        self.memory_s = np.array([compulsory_bytes(op, machine) for op in ops]) / machine.levels[0].bytes_per_s

        def errors(logs):
            return np.log(self.roofline_s(np.exp(logs)) / self.measured_s)

        start = np.log([self.measured_s.min() / 2, 0.7, 0.7])
        self.constants = np.exp(least_squares(errors, start, loss="soft_l1", f_scale=0.03).x)

    def roofline_s(self, constants):
        fixed_s, compute, memory = constants
        return fixed_s + np.hypot(self.compute_s / compute, self.memory_s / memory)

    def error(self, predicted_s):
        return float(np.mean(np.abs(predicted_s / self.measured_s - 1)))

    def our_error(self, **changes):
        return self.error(np.array([row["predicted_s"] for row in dse.predict(self.rows, set=changes).rows()]))


def line(title, *cells):
    print(f"{title:<58}" + "".join(f"{cell:>17.1%}" if isinstance(cell, float) else f"{cell:>17}" for cell in cells))


def main(path):
    by_name = defaultdict(list)
    with open(path, newline="", encoding="utf-8-sig") as file:
        for row in csv.DictReader(file):
            by_name[row["group"]].append(row)
    groups, kinds = {name: Group(rows) for name, rows in sorted(by_name.items())}, defaultdict(list)

    line("MAPE", "rows", "data sheet", "fitted roofline", "dse")
    for name, group in groups.items():
        rooflines_s = np.maximum(group.compute_s, group.memory_s), group.roofline_s(group.constants)
        figures = (len(group.rows), *map(group.error, rooflines_s), group.our_error())
        kinds[kind_of(group.rows[0])].append(figures)
        line(name, *figures)
    line("\nMean over groups")
    for kind, members in kinds.items():
        rows, *errors = zip(*members, strict=True)
        line(kind, sum(rows), *map(fmean, errors))

    line("\nWith the previous GPU's constants", "rows", "fitted roofline", "dse")
    for source, generation, target in CARRIED:
        for name, group in groups.items():
            if target in name and (lender := groups.get(name.replace(target, source))):
                ours = group.our_error(**{"chip.generation": generation})
                line(f"{name} from {source}", len(group.rows), group.error(group.roofline_s(lender.constants)), ours)


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) == 2 else sys.exit(__doc__))
