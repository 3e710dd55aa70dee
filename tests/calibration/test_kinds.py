"""What a new kind of table may rely on, shown with a toy one: a message over two links, which may be too large."""

import json
from pathlib import Path

import numpy as np
import pytest

import dse
from dse.calibration.kind import Case, Constant, Kind, Output
from dse.study.spec import load_spec

LINKS = """\
scale_up: {name: near, simple: {start_time: 5 us}, ll: {relative_efficiency: 0.5}, tree_relative_efficiency: 1}
scale_out: {name: far, simple: {efficiency: 0.9}}
"""


def _predict(spec, sizes):
    up, out = spec.sections.scale_up, spec.sections.scale_out
    times_s = up.simple.start_time + np.array(sizes) / (1e9 * out.simple.efficiency * up.tree_relative_efficiency)
    return np.stack([times_s, 2 * times_s, np.array(sizes) > 1e6], axis=1)


TOY = Kind(
    name="messages",
    telling_columns=frozenset({"links", "size"}),
    outputs=(
        Output("predicted_s", "measured_s"),
        Output("predicted_both_s", "measured_both_s", "scored"),
        Output("predicted_oom", "measured_oom", "flag"),
    ),
    constants=(
        Constant("scale_up.simple.start_time", 1e-7, 1e-4, "us"),
        Constant("scale_up.in_switch.efficiency", 0.1, 1),
        Constant("scale_up.reduce_bandwidth", 1e9, 1e13, "GB/s"),
        Constant("scale_up.tree_relative_efficiency", 0.1, 1, off=1),
        Constant("scale_out.simple.efficiency", 0.1, 1),
    ),
    read=lambda cells: Case(
        dict.fromkeys(("scale_up", "scale_out"), cells["links"]), int(cells["size"]), cells["size"]
    ),
    predict=_predict,
    spec_paths=("scale_up", "scale_out"),
    columns={"size": int},
)


@pytest.fixture
def table(write, monkeypatch):
    """Of a start of 20 us and an efficiency of 0.5. The round trips are far off, and one flag of eight is wrong."""
    monkeypatch.setattr("dse.calibration.columns.KINDS", (TOY,))
    write(LINKS, "links.yaml")
    rows = [f"links.yaml,{10**n},{20e-6 + 10**n / 0.5e9},1,{int(n > 5)}\n" for n in range(1, 9)]
    return write("links,size,measured_s,measured_both_s,measured_oom\n" + "".join(rows), "t.csv")


def test_links_are_fitted_written_used_shown_and_repeated(table, cli):
    status, out, _ = cli("calibrate", table, "--out", "mine.yaml")
    assert (status, "scale_up: mine.yaml" in out, "scale_out: mine.yaml" in out) == (0, True, True)
    constants = json.loads(cli("calibrate", table, "--json")[1])["constants"]
    assert [(row["section"], row["constant"], row["unit"], row["fitted"]) for row in constants] == [
        ("scale_up", "simple.start_time", "s", pytest.approx(20e-6, rel=0.02)),
        ("scale_out", "simple.efficiency", "", pytest.approx(0.5, rel=0.02)),
    ]
    assert dse.predict(table, profile="mine.yaml").metrics["s.mape"] < 0.02
    assert dse.calibrate(".", repeat="mine.yaml").metrics["constants_differing"] == 0
    assert "covers" not in Path("mine.yaml").read_text()
    shown = {row["path"]: row["origin"] for row in dse.load("h100_cluster", set={"scale_out": "mine.yaml"}).rows()}
    assert shown["scale_out.simple.efficiency"] == "fitted"


def test_a_constant_that_is_switched_on_is_fitted(table):
    result = dse.calibrate(table, set={"scale_up.tree_relative_efficiency": 0.9})
    assert "tree_relative_efficiency" in [row["constant"] for row in result.rows()]


def test_a_flag_is_scored_by_agreement(table, cli):
    result = dse.predict(table)
    assert result.metrics["oom.agreement"] == 7 / 8
    assert [row["predicted_oom"] for row in result.rows()] == [0] * 6 + [1] * 2
    assert "87.5%" in cli("predict", table, "--plot", "p.svg")[1]


def test_a_setting_reaches_into_the_default_links():
    links = load_spec("h100_cluster", set={"software.collectives": "nccl"}).sections.scale_up
    changed = load_spec("h100_cluster", set={"scale_up.jitter": 7}).sections.scale_up
    assert changed == links.model_copy(update={"jitter": 7})


@pytest.mark.parametrize(
    ("changes", "name"),
    [({"chip": "a100_80gb"}, "ampere_links"), ({"software.collectives": "ideal"}, "ideal_links")],
)
def test_the_links_that_a_setting_changes_follow_the_other_settings(changes, name):
    changes = {"scale_up.jitter": 7, "software.collectives": "nccl"} | changes
    links = load_spec("h100_cluster", set=changes).sections.scale_up
    assert (links.name, links.jitter) == (name, 7)
