"""The examples, and every command and spec in the manual, run as written."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import dse

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TUTORIAL = ROOT / "docs" / "tutorial.md"
TUTORIAL_FILES = ROOT / "examples" / "tutorial"


def fenced(language, page):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def anchor_of(heading):
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


def blocks(language):
    """Those that stand alone. The tutorial's build on each other, and have tests of their own."""
    return [
        pytest.param(code, id=f"{page.name}-{index}")
        for page in PAGES
        if page != TUTORIAL
        for index, code in enumerate(fenced(language, page))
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
            assert anchor in map(anchor_of, headings)


def test_the_readme_lists_every_page():
    manual = (ROOT / "README.md").read_text().partition("## Manual")[2]
    assert sorted(re.findall(r"\(docs/([^)]*)\)", manual)) == sorted(page.name for page in PAGES[1:])


def test_each_headline_figure_is_in_the_section_that_it_links_to():
    def numbers(text):
        return set(re.findall(r"\d+(?:[.,]\d+)*%?", text))

    figures = (ROOT / "README.md").read_text().partition("## Figures")[2].partition("\n## ")[0]
    lines = [line for line in figures.splitlines() if numbers(line)]
    assert lines
    for line in lines:
        page, anchor = re.search(r"\((docs/.*?)#(.*?)\)", line).groups()
        sections = {anchor_of(text.partition("\n")[0]): text for text in (ROOT / page).read_text().split("\n## ")}
        assert numbers(line) <= numbers(sections[anchor]), line


def test_the_tutorial_shows_its_files():
    shown = re.findall(r"`([\w.]+)`( begins)?:\n\n```\w+\n(.*?)```", TUTORIAL.read_text(), re.DOTALL)
    assert {name for name, _, _ in shown} | {"config.json"} == {path.name for path in TUTORIAL_FILES.iterdir()}
    for name, is_cut, text in shown:
        assert (TUTORIAL_FILES / name).read_text()[: len(text) if is_cut else None] == text


def test_the_tutorials_commands_print_what_it_quotes(cli):
    shutil.copytree(TUTORIAL_FILES, ".", dirs_exist_ok=True)
    _, *steps = re.split(r"(?m)^\$ dse ", "".join(fenced("console", TUTORIAL)))
    assert steps
    for step in steps:
        command, _, quoted = step.partition("\n")
        status, out, err = cli(*shlex.split(command), *["--workers", 1] * command.startswith("explore"))
        assert status == 0, err
        rest = "".join(f"{line.rstrip()}\n" for line in (err + out).splitlines())
        for passage in filter(None, quoted.split("...\n")):
            assert passage in rest, f"`dse {command}` now prints:\n{err}{out}"
            rest = rest.partition(passage)[2]
    assert cli("explore", "runs/study")[0] == 0


def test_the_tutorials_config_is_its_model(write):
    shutil.copytree(TUTORIAL_FILES, ".", dirs_exist_ok=True)
    (short,) = (code for code in fenced("yaml", TUTORIAL) if "config.json" in code)
    by_shape = dse.train("cluster.yaml").metrics
    write(short, "model.yaml")
    assert dse.train("cluster.yaml").metrics == by_shape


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
