"""A front in the terminal, and as tables and figures."""

import csv
import sys
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest

import dse
from dse.exploration.evaluation import Evaluation
from dse.report.terminal.front import print_front
from dse.report.terminal.text_plot import text_plot

SMALL = ("h100_cluster", "--workload", "bert_base", "--set", "explore.vary={devices: [16]}", "--set", "devices=16")


def test_the_terminal_names_the_designs_and_the_groups_on_one_screen(front, capsys):
    print_front(front)
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) <= 40
    assert max(len(line) for line in lines[:-3]) <= 100
    ids = next(line for line in lines if front.knee.id in line).split()
    bests = [min(front.points, key=lambda point: point.metrics[metric]) for metric, _ in front.objectives]
    assert ids == list(dict.fromkeys(each.id for each in (front.knee, *bests, front.baseline)))
    groups = lines[next(at for at, line in enumerate(lines) if "front gap" in line) + 2 :]
    for line, group in zip(groups, front.groups, strict=False):
        assert line.split()[:2] == [str(group.values["network.node.size"]), str(len(group.points))]


@pytest.mark.parametrize(
    ("stopped_by", "words"),
    [("evaluations", "budget"), ("time_limit", "time limit"), ("patience", "improve"), ("interrupted", "interrupted")],
)
def test_the_terminal_says_why_the_search_stopped(front, capsys, stopped_by, words):
    print_front(replace(front, exact=False, stopped_by=stopped_by))
    assert words in capsys.readouterr().out.splitlines()[1]


def test_the_text_plot_by_hand():
    corners = {"a": (1, 10), "b": (10, 12), "c": (100, 19)}
    marked = [(letter, Evaluation({}, {"x": x, "y": y})) for letter, (x, y) in corners.items()]
    rows = [line.partition("|")[2] for line in text_plot(marked, "x", "y")[1:11]]
    found = {letter: (row.index(letter), 9 - at) for at, row in enumerate(rows) for letter in row.split()}
    assert found == {"a": (0, 0), "b": (28, 2), "c": (55, 9)}  # x is logarithmic


def test_names_stay_text_in_the_terminal_figures_and_cells(awkward, capsys, tmp_path):
    print_front(awkward)
    assert "\x1b" not in capsys.readouterr().out
    names = [group.values["chip.name"] for group in awkward.groups]
    dse.export(awkward, tmp_path / "front.svg")
    texts = list(ElementTree.parse(tmp_path / "front.svg").getroot().itertext())
    assert all(f"chip.name = {name}" in texts for name in names[:2])
    dse.export(awkward, tmp_path / "front.csv")
    with (tmp_path / "front.csv").open(newline="") as file:
        assert {row["chip.name"] for row in csv.DictReader(file)} == {f"'{names[0]}", *names[1:]}


@pytest.mark.parametrize(("suffix", "start"), [("png", b"\x89PNG"), ("pdf", b"%PDF"), ("svg", b"<?xml")])
def test_a_figure_is_the_same_each_time(front, tmp_path, suffix, start):
    for name in "ab":
        dse.export(front, tmp_path / f"{name}.{suffix}")
    first, second = ((tmp_path / f"{name}.{suffix}").read_bytes() for name in "ab")
    assert first == second
    assert first.startswith(start)
    assert b"/Type3" not in first


def test_a_figure_shows_every_objective(several, tmp_path):
    dse.export(several, tmp_path / "front.svg")
    text = (tmp_path / "front.svg").read_text()
    assert all(title in text for title in ("bert step time (", "gemm time (", "price (", "area (mm2)", "bert MFU (%)"))


def test_parquet_holds_the_rows_of_any_result(front, tmp_path):
    parquet, path = pytest.importorskip("pyarrow.parquet"), tmp_path / "rows.parquet"
    mapped = dse.map_layers("h100_sxm", workload={"layers": [{"op": "gemm", "m": 64, "n": 64, "k": 64}]})
    for result in (front, mapped):
        dse.export(result, path)
        assert parquet.read_table(path).to_pylist() == result.rows()
    dse.export([Evaluation({"size": 8, "big": 2**70}, {"a": 1.5}), Evaluation({"size": "auto", "big": 1})], path)
    columns = parquet.read_table(path).to_pydict()
    assert [columns[name] for name in ("size", "big", "a")] == [["8", "auto"], [2.0**70, 1.0], [1.5, None]]


def test_the_command_writes_each_export(cli):
    status, _, err = cli("explore", *SMALL, "--export", "paper/front.svg", "--export", "front.json")
    assert status == 0, err
    assert "price (" in Path("paper/front.svg").read_text()
    assert Path("front.json").read_text() == Path("runs/h100_cluster-bert_base/pareto.json").read_text()


@pytest.mark.parametrize(
    ("name", "message"), [("front.gif", ".png, .svg, .pdf, .parquet"), ("front.parquet", 'pip install ".[parquet]"')]
)
def test_an_export_that_cannot_be_written_is_refused_before_the_run(cli, monkeypatch, name, message):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    status, _, err = cli("explore", *SMALL, "--export", name)
    assert (status, message in err) == (2, True)
    assert not Path("runs").exists()
