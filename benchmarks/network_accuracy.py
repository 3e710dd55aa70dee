"""Errors on a table of whole networks: as shipped, with a family kept out, and on a new device from a few rows.

    python benchmarks/network_accuracy.py networks.csv [shipped] [families] [devices]

It takes about a quarter of an hour, as it repeats the shipped fits without each family and without each GPU.
"""

import sys
from collections import defaultdict
from pathlib import Path

import numpy as np

from dse.calibration.cases import read_cases
from dse.calibration.fit.constants import written
from dse.calibration.fit.least_squares import Model, fit, narrowed
from dse.calibration.fit.new import choose_constants
from dse.calibration.fit.repeat import own_records, prepare
from dse.calibration.profiles import read_parts
from dse.calibration.table import read_table

PROFILES = Path(__file__).parents[1] / "arch_specs" / "profiles"
# What each GPU would start from, had it never been measured: the generation of its data-centre relative.
UNSEEN = {"rtx3090": "ampere", "rtx4090": "ada"}
SIZES, DRAWS = (5, 10, 20), 5


def recorded_model(table, name):
    parts = read_parts([PROFILES], "--repeat")
    records = [record for part in parts for record in own_records(part) if record.fit.name == name]
    model = prepare(table.parent, records, renews=False).model
    return Model(model.cases, [parameter for parameter, _ in narrowed(model)])


def column(cases, name):
    return np.array([row.text(name) for row in cases.table.rows])


def errors(predicted, cases):
    return np.abs(predicted / cases.measured - 1)[:, 0]


def family_of(row):
    family = row.text("family")
    if family.startswith("resnet"):
        return "resnext" if row.values["groups"] > 1 else "wide resnet" if row.values["base_width"] > 64 else "resnet"
    return family.partition("_")[0]


def shipped(table):
    cases = read_cases(read_table(table), {}, ())
    off, group = errors(cases.predicted, cases), column(cases, "group")
    print(f"\n{'as shipped':<44}{'rows':>5}{'MAPE':>8}{'within 10%':>12}")
    for name in np.unique(group):
        some = off[group == name]
        print(f"{name:<44}{len(some):>5}{some.mean():>8.1%}{np.mean(some < 0.1):>12.0%}")
    print(f"{'mean':<49}{np.mean([off[group == name].mean() for name in np.unique(group)]):>8.1%}")


def families(table):
    """The training fit keeps the generations' shipped constants, which saw the family's inference."""
    by_group, by_family = defaultdict(list), defaultdict(list)
    for model in (recorded_model(table, name) for name in ("networks", "network training")):
        cases = model.cases
        family, group = np.array([family_of(row) for row in cases.table.rows]), column(cases, "group")
        for name in np.unique(family):
            is_out = family == name
            off = errors(model.predict(fit(model, model.is_measured & ~is_out), is_out), cases)
            for row in np.flatnonzero(is_out):
                by_group[group[row]].append(off[row])
                by_family[name, "CPU" if group[row].startswith("i9") else group[row].split("/")[1]].append(off[row])
    print("\neach family kept out of the fit")
    for name, off in sorted(by_group.items()):
        print(f"{name:<49}{np.mean(off):>8.1%}")
    print(f"{'mean':<49}{np.mean([np.mean(off) for off in by_group.values()]):>8.1%}")
    for (name, where), off in sorted(by_family.items()):
        print(f"{name:<14}{where:<35}{np.mean(off):>8.1%}")


def devices(table):
    """The software is fitted without the device, and then `dse calibrate`'s own fit is run on a few random rows."""
    model, random = recorded_model(table, "networks"), np.random.default_rng(0)
    gpu, group = column(model.cases, "gpu"), column(model.cases, "group")
    print(f"\n{'a new device, from so many rows':<44}", *(f"{size:>14}" for size in (0, *SIZES)))
    for device in np.unique(gpu):
        values = fit(model, model.is_measured & (gpu != device))
        for name in np.unique(group[gpu == device]):
            first = np.flatnonzero(group == name)[0]
            batch = next(index for index, each in enumerate(model.cases.batches) if first in each.rows)
            changes = {"chip.generation": UNSEEN[device]} if device in UNSEEN else {}
            changes |= {
                each.constant.path: written(each.constant, value)
                for each, value in zip(model.parameters, values, strict=True)
                if batch in each.batches and each.constant.path.startswith("software.")
            }
            rows = [model.cases.table.rows[row].values for row in np.flatnonzero(group == name)]
            whole = read_cases(read_table(rows), changes, ())
            cells = [f"{errors(whole.predicted, whole).mean():.1%}"]
            for size in SIZES:
                draws = [on_the_rest(whole, rows, changes, random.permutation(len(rows)) < size) for _ in range(DRAWS)]
                cells.append(f"{np.mean(draws):.1%} ({max(draws):.1%})")
            print(f"{name:<44}", *(f"{cell:>14}" for cell in cells), flush=True)
    print(f"The mean of {DRAWS} draws, and the worst.")


def on_the_rest(whole, rows, changes, is_drawn):
    drawn = [row for row, is_in in zip(rows, is_drawn, strict=True) if is_in]
    few = choose_constants(read_cases(read_table(drawn), changes, ()))
    predicted = Model(whole, few.parameters).predict(fit(few, few.is_measured), ~is_drawn)
    return errors(predicted, whole)[~is_drawn].mean()


if __name__ == "__main__":
    for part in (shipped, families, devices):
        if part.__name__ in sys.argv[2:] or len(sys.argv) == 2:
            part(Path(sys.argv[1]))
