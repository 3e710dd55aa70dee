"""Values as people type them: read where they are plain, and otherwise refused with a form that works."""

import re

import pytest

import dse
from dse.spec.reader import read_value
from dse.spec.tree import Place
from dse.study.spec import load_spec

START = "chip: h100_sxm\n"


@pytest.mark.parametrize(
    "text", ["[64,128, 256]", "[32, 64,128]", "[64,128,256, 512]", "[1024, 512,256]", "[0, 100,200]", "[1,128,64]"]
)
def test_a_series_is_read_however_it_is_spaced(text):
    assert read_value(text, Place("")) == list(map(int, re.findall(r"\d+", text)))


@pytest.mark.parametrize(
    "text", ["[512, 1,024]", "[4096, 8,192]", "[1,500, 3000]", "[8, 16,384]", "[1048576, 524,288]", "[9 GB, 10,100 GB]"]
)
def test_what_may_be_thousands_is_refused(text):
    with pytest.raises(dse.SpecError, match="thousands"):
        read_value(text, Place(""))


def test_other_names_of_a_choice():
    changes = {"workload.precision": "BFloat16", "workload.positions": "RoPE", "plan.precision": ["half", "float32"]}
    sections = load_spec("gpt3_125m", set=changes).sections
    assert (sections.workload.precision, sections.workload.positions) == ("bf16", "rotary")
    assert sections.plan.precision == ("fp16", "fp32")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (START + "network: [{name: node, size:8}]", ":2: `size`: a space must follow the colon; write `size: 8`"),
        (START + "plan: {tp: 1,2}", "for a list write `[1, 2]`"),
        (START + "plan: {tp: 1, 2, pp: 4}", "`tp`: a comma ends its value before `2`; for a list write `[1, 2]`"),
        (START + "plan: {tp}", "`tp`: has no value"),
        (START + "plan:\n  tp: 1,2", "as in `[1, 2]`"),
        (START + "explore: {minimize: time_s, price_usd}", "`[time_s, price_usd]`"),
        (START + "explore:\n  minimize: time_s, price_usd", "`[time_s, price_usd]`"),
        (START + "explore: {minimize: a, vary: {devices: {from: 1k, to: 4k, factor: 2}}}", "may be 1000 or 1024"),
        ("workload: {base: gpt3_125m, seq_len: 4k}", "`4k` may be 4000 or 4096"),
        ("workload: {base: gpt3_125m, tokens: 300B}", "write `300e9`"),
        ("workload: {base: gpt3_125m, tokens: 1.4 trillion}", "write `1.4e12`"),
        ("chip: {base: h100_sxm, compute: {float16: 9}}", "`chip.compute.float16`: as a key, write `fp16`"),
        ("chip: {base: h100_sxm, levels: {smem: {size: 64 Kb}}}", "write `KB` for bytes, or `Kbit`"),
        ('// mine\n{\n\t"chip": "h100_sxm"\n}', ":1: not valid YAML: `//` starts no comment"),
        ('{\n\t"chip": "a//b", // mine\n\t"devices": 1\n}', ":2: not valid YAML: `//` starts no comment"),
    ],
)
def test_a_slip_is_told_its_mend(text, said, write):
    with pytest.raises(dse.SpecError, match=re.escape(said)):
        dse.load(write(text))


def test_json_with_tabs_may_open_with_a_comment_and_leave_a_value_out(write):
    assert load_spec(write('# mine\n{\n\t"chip":"h100_sxm",\n\t"plan": {tp: &a , pp: *a}\n}')).sections.plan.tp == ()


@pytest.mark.parametrize(
    ("path", "number", "form"),
    [("chip.levels.hbm.size", 8e10, "80000000000 B"), ("network.node.latency", 5e-6, "5e-06 s")],
)
def test_a_results_number_is_shown_with_the_unit_that_gives_it_back(path, number, form):
    with pytest.raises(dse.SpecError, match=f"needs a unit.*`{form}`"):
        dse.Study("h100_cluster").evaluate([{path: number}])
    assert [row["value"] for row in dse.load("h100_cluster", set={path: form}).rows() if row["path"] == path] == [
        number
    ]
