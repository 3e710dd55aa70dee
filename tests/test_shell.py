"""The command among other programs, and the package among a user's imports."""

import os
import subprocess
import sys
from importlib.metadata import version
from typing import get_args, get_type_hints

import pytest

import dse


def test_the_version_is_the_installed_one(cli):
    assert cli("--version") == (0, f"dse {version('dse')}\n", "")


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("dse co", ["compare", "collective", "convert"]),
        ("dse explore h100_cluster --res", ["--resume"]),
        ("dse train mi300", ["mi300x", "mi300x_cluster", "mi300_mine.yaml"]),
        ("dse map eyeriss --workload bert", ["bert_base", "bert_large"]),
        ("dse show techn", ["technology"]),
        ("dse train ./mi", []),  # and so the shell completes paths
    ],
)
def test_completion(line, offered, cli, write, monkeypatch):
    write("", "mi300_mine.yaml")
    for name, value in {"_DSE_COMPLETE": "complete_bash", "COMP_WORDS": line, "COMP_CWORD": line.count(" ")}.items():
        monkeypatch.setenv(name, str(value))
    assert cli()[1].split() == offered


def test_files_are_written_though_nobody_reads_the_pipe(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "dse", "collective", "h100_cluster", "all_reduce", "1MiB", "--out", "time.csv"]
    run = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, text=True, cwd=tmp_path)
    os.close(writer)
    assert (run.returncode, run.stderr) == (0, "Wrote time.csv\n")
    assert "time_s" in (tmp_path / "time.csv").read_text()


def test_every_result_has_a_public_type():
    from dse import api

    returned = [
        get_type_hints(getattr(api, name))["return"] for name in dse.__all__ if name in vars(api) and name.islower()
    ]
    types = {each for kind in returned for each in get_args(kind) or [kind]} - {type(None)}
    assert dse.results.TrainResult in types
    assert types <= {getattr(dse.results, name) for name in dse.results.__all__}
