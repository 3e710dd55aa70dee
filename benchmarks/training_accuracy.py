"""Errors on a table of training runs by source: as shipped, and by fits that saw none of that source's rows.

    python benchmarks/training_accuracy.py runs.csv [calculon_predictions.csv]

It takes about a quarter of an hour, as it fits the general profile once for each source.
"""

import csv
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np

from dse.calibration.cases import read_cases
from dse.calibration.fit.least_squares import Model, fit, narrowed
from dse.calibration.fit.repeat import own_records, prepare
from dse.calibration.profiles import read_parts
from dse.calibration.scores import mape, scores
from dse.calibration.table import read_table

STEP, PEAK, OOM = range(3)


def recorded_model(table, name):
    records = [each for part in read_parts([name], "--repeat") for each in own_records(part)]
    model = prepare(table.parent, records, renews=False).model
    return Model(model.cases, [parameter for parameter, _ in narrowed(model)])


def percent(error):
    return "" if error is None else f"{error:.1%}"


def main(table, peer=None):
    rows = list(csv.DictReader(table.read_text().splitlines()))
    shipped, general = read_cases(read_table(table), {}, ()), recorded_model(table, "general")
    measured, source, groups = shipped.measured, np.array([row["source"] for row in rows]), defaultdict(list)
    for index, row in enumerate(rows):
        groups[row["group"]].append(index)
    is_contender = np.zeros(len(rows), dtype=bool)
    for group in groups.values():
        is_contender[group] = measured[group, STEP] <= 2 * measured[group, STEP].min()

    theirs = {row["id"]: row for row in csv.DictReader(peer.read_text().splitlines())} if peer else {}
    cells = [[theirs.get(row["id"], {}).get(key) or "nan" for key in ("step_s", "peak_gib")] for row in rows]
    answers = {"Calculon": np.array(cells, dtype=float), "dse": shipped.predicted, "general": general.cases.predicted}
    answers["kept out"] = np.full_like(measured, np.nan)
    for name in np.unique(source):
        is_out = source == name
        answers["kept out"][is_out] = general.predict(fit(general, general.is_measured & ~is_out), is_out)[is_out]

    for title, column, is_judged in (("step time", STEP, is_contender), ("peak", PEAK, np.isfinite(measured[:, PEAK]))):
        print(f"\n{title:<18}{'rows':>6}", *(f"{name:>10}" for name in answers), "  Calculon's rows")
        errors = []
        for name in np.unique(source[is_judged]):
            some = is_judged & (source == name)
            errors.append([mape(each[some, column], measured[some, column]) for each in answers.values()])
            answered = np.isfinite(answers["Calculon"][some, column]).sum()
            print(f"{name:<18}{some.sum():>6}", *(f"{percent(each):>10}" for each in errors[-1]), f"{answered:>8}")
        print(f"{'mean':<24}", *(f"{percent(each):>10}" for each in np.array(errors, dtype=float).mean(axis=0)))

    print("\nSpearman and regret, over the groups of four rows or more")
    for name in np.unique(source):
        large = [group for group in groups.values() if len(group) >= 4 and source[group[0]] == name]
        for label, answer in answers.items() if large else ():
            pairs = [(answer[group, STEP], measured[group, STEP]) for group in large]
            if not any(np.isnan(ours).any() for ours, _ in pairs):
                rank = np.mean([scores(*pair)["spearman"] for pair in pairs])
                regret = np.mean([true[ours.argmin()] / true.min() - 1 for ours, true in pairs])
                print(f"{name:<18}{label:<10}{rank:>6.2f}{regret:>8.1%}")
    for label in ("dse", "general"):
        print(f"{label}: {int(answers[label][:, OOM].sum())} of {len(rows)} runs are said not to fit")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
