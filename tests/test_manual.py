"""The examples, and every command and spec in the manual, run as written."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import dse

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language):
    return [
        pytest.param(code, id=f"{page.name}-{index}")
        for page in PAGES
        for index, code in enumerate(re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL))
    ]


@pytest.mark.parametrize(
    ("script", "printed"), [("export_front.py", "designs on the front"), ("own_loop.py", "GB/s is enough")]
)
def test_examples(script, printed, tmp_path):
    run = subprocess.run([sys.executable, ROOT / "examples" / script], cwd=tmp_path, capture_output=True, text=True)
    assert (run.returncode, run.stderr) == (0, "")
    assert printed in run.stdout


@pytest.mark.parametrize("code", [block for block in blocks("sh") if block.values[0].startswith("dse ")])
def test_commands(code, cli):
    for line in code.splitlines():
        arguments = shlex.split(line, comments=True)[1:]
        brief = ["--set", "explore.evaluations=4"] * (arguments[0] == "explore")
        status, out, err = cli(*arguments, *brief)
        assert status == 0, err
        assert out


@pytest.mark.parametrize("code", blocks("yaml"))
def test_specs(code, write):
    data = dse.load(write(code)).to_dict()
    assert dse.load(data).to_dict() == data


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / (target or page.name)
        assert linked.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", linked.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_convolution_worked_by_hand(write):
    (spec,) = (block.values[0] for block in blocks("yaml") if block.id.startswith("loop-nests"))
    (layer,) = dse.map_layers(write(spec)).layers
    each = [[row[key] // row["instances"] for key in ("fills", "reads", "updates")] for row in layer.accesses]
    assert each == [[0, 12, 0], [0, 20, 0], [0, 16, 32], [6, 48, 0], [20, 48, 0], [8, 40, 48]]
    assert (layer.time_s, layer.busy_s["dram"], layer.energy_j) == pytest.approx((48e-9, 40e-9, 8484e-12), 1e-9, 0)
    assert layer.compulsory_bytes == 48
    (best,) = dse.map_layers(write(spec), set={"mapping": None}).layers
    assert best.accesses[2]["reads"] == 0


@pytest.mark.parametrize("code", blocks("python"))
def test_scripts(code, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(code, {})
    assert capsys.readouterr().out
