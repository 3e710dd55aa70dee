"""Errors against measured serving, in and out of the fit, and what a choice by the model loses.

python benchmarks/serving_accuracy.py serving.csv
"""

import csv
import sys
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np

import dse
from dse.calibration.cases import read_cases
from dse.calibration.fit.constants import read_written
from dse.calibration.fit.least_squares import Model, Parameter, fit
from dse.calibration.fit.recipe import Recipe
from dse.calibration.kinds.serving import SERVING
from dse.calibration.table import read_table
from dse.study.spec import load_spec

Row = dict[str, Any]
FIGURES = ("ttft_s", "tpot_s")
LIMITS_S = (0.015, 0.025, 0.05)


def errors(rows: list[Row]) -> str:
    shares = [[abs(row[f"predicted_{name}"] / float(row[f"measured_{name}"]) - 1) for name in FIGURES] for row in rows]
    return shown(np.array(shares))


def shown(shares: np.ndarray) -> str:
    ttft, tpot = shares.mean(axis=0)
    return f"{len(shares):5} rows   TPOT {tpot:6.1%}   TTFT {ttft:6.1%}"


def held_out(rows: list[Row], key: Callable[[Row], str]) -> None:
    """The general profile, fitted from its recorded starts to the rows with every other value of the key."""
    recipe = Recipe("", [], {"software": "general"}, [])
    cases = read_cases(read_table(rows), recipe.changes, recipe.profiles)
    record = next(each for each in load_spec({}).software.fits if each.name == "general_serving")
    starts, every = {f"software.{each.constant}": each.value for each in record.starts}, range(len(cases.batches))
    constants = [constant for constant in SERVING.constants if constant.path in starts]
    model = Model(cases, [Parameter(c, "", read_written(c, starts[c.path]), frozenset(every)) for c in constants])
    for value in sorted(set(map(key, rows))):
        is_out = np.array([key(row) == value for row in rows])
        predicted = model.predict(fit(model, ~is_out), is_out)
        print(f"  general, fitted without {value:16}", shown(np.abs(predicted / cases.measured - 1)[is_out]))


def choices(rows: list[Row]) -> None:
    """In each group, the row with most tokens a second on a GPU under a limit on TPOT."""

    def rate(row: Row, kind: str) -> float:
        output = float(row["output_tokens"]) * (1 + float(row["min_length_ratio"])) / 2
        e2e_s = float(row[f"{kind}_ttft_s"]) + output * float(row[f"{kind}_tpot_s"])
        return float(row["concurrency"]) * output / e2e_s / float(row["gpus"])

    groups, picks = defaultdict(list), []
    for row in rows:
        groups[row["group"]].append(row)
    for group in groups.values():
        for limit_s in LIMITS_S:
            within = {
                k: [row for row in group if float(row[f"{k}_tpot_s"]) <= limit_s] for k in ("predicted", "measured")
            }
            if all(within.values()):
                pick = max(within["predicted"], key=lambda row: rate(row, "predicted"))
                best = max(rate(row, "measured") for row in within["measured"])
                picks.append((max(0, 1 - rate(pick, "measured") / best), float(pick["measured_tpot_s"]) / limit_s))
    lost, over = np.array(picks).T
    print(f"{len(picks)} choices lose {lost.mean():.1%} on average;", end=" ")
    print(f"{np.mean(over > 1):.0%} break the limit, and {np.mean(over > 1.1):.0%} by more than a tenth")


def main(path: str) -> None:
    with open(path, newline="") as file:
        table = list(csv.DictReader(file))
    rows = dse.predict(table).rows()
    print(f"{'each framework with its profile':42}", errors(rows))
    for name in sorted({row["framework"] for row in rows}):
        print(f"  {name:40}", errors([row for row in rows if row["framework"] == name]))
    for software in ("general", "ideal"):
        print(f"{'all with `' + software + '`':42}", errors(dse.predict(table, set={"software": software}).rows()))
    choices(rows)
    for column in ("model", "gpu", "framework"):
        held_out(table, lambda row, column=column: row[column])


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
