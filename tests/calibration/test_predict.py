"""A row's prediction is the mapper's time for the call that it describes."""

import csv
import json
from math import log
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import spearmanr

import dse
from dse.calibration.scores import scores
from dse.hardware.running import running
from dse.mapper import map_ops
from dse.study.spec import load_spec
from dse.workload.attention import Attention
from dse.workload.einsum import convolution, linear
from dse.workload.vector import elementwise

GEMM = {"gpu": "h100_sxm", "op": "gemm", "m": 300, "n": 4096, "k": 1024}
HEADS = {"heads": 32, "kv_heads": 8, "head_dim": 128, "seq_len": 512}
PREFILL = Attention(32, 8, 128, queries=512, keys=512, causal=True)
TABLE = """\
id,gpu,op,m,n,k,measured_s,mine
007,h100_sxm,gemm,300,4096,1024,2e-05,-5
b,h100_sxn,gemm,300,4096,1024,2e-05,
c,h100_sxm,gemm,0,4096,1024,2e-05,=1+1
d,h100_sxm,gemm,4096,4096,4096,soon,
e,h100_sxm,gemm,1,2,3,0,5,shifted
f,h100_sxm,gemm,8192,8192,8192,0.0016,
"""


def time_s(row, **options):
    (answer,) = dse.predict([row], **options).rows()
    assert answer["problem"] is None
    return answer["predicted_s"]


def read(path):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


@pytest.mark.parametrize(
    ("cells", "ops"),
    [
        (GEMM | {"batch": 3}, [linear(g=3, n=300, k=4096, c=1024)]),
        (  # ResNet-50's first layer
            {"op": "conv", "c_in": 3, "c_out": 64, "height": 224, "filter_h": 7, "stride": 2, "pad": 3, "batch": 8},
            [convolution(n=8, k=64, c=3, p=112, q=112, r=7, s=7, stride=2)],
        ),
        (
            {
                "op": "conv",
                "c_in": 96,
                "c_out": 96,
                "groups": 96,
                "height": 56,
                "width": 28,
                "filter_h": 3,
                "dilation": 2,
            },
            [convolution(g=96, k=1, c=1, p=52, q=24, r=3, s=3, dilation=2)],
        ),
        (HEADS | {"op": "Attention Prefill"}, [PREFILL]),
        (HEADS | {"op": "attention_prefill", "causal": 0.0}, [Attention(32, 8, 128, 512, 512)]),
        (HEADS | {"op": "attention_prefill", "fused": "FALSE"}, PREFILL.unfused()),
        (HEADS | {"op": "attention_prefill", "phase": "backward"}, [Attention(32, 8, 128, 512, 512, 1, True, True)]),
        (HEADS | {"op": "attention_decode", "batch": 16}, [Attention(32, 8, 128, 1, 512, batch=16)]),
        ({"op": "layernorm", "m": 2048, "n": 768}, [elementwise("layernorm", 2048 * 768, row=768)]),
    ],
)
def test_a_row_is_its_operations(cells, ops):
    spec = load_spec("h100_sxm")
    costs = map_ops(ops, running(spec.silicon, spec.sections.software, "bf16"), "latency")
    assert time_s({"gpu": "H100 SXM"} | cells) == sum(cost.time_s for cost in costs)


def test_a_blank_fused_cell_follows_the_software():
    row, unfused = GEMM | HEADS | {"op": "attention_prefill"}, {"software.kernels.fused_attention": False}
    assert time_s(row, set=unfused) == time_s(row | {"fused": 0}) > time_s(row)
    assert time_s(row | {"fused": 1}, set=unfused) == time_s(row)


def test_a_users_loop_nest_chip_is_found_beside_the_table(write):
    write("chip: {process: 7 nm, clock: 1 GHz, levels: [{name: dram}], compute: {int8: 1}}", "lab/one.yaml")
    result = dse.predict(write("gpu,op,precision,m,n,k\none.yaml,gemm,fp16,2,3,5\n", "lab/t.csv"))
    assert result.rows()[0]["predicted_s"] == pytest.approx(30e-9)
    assert result.warnings == ("chip has no fp16; using int8",)


def test_labels_and_measurements_change_nothing():
    labels = dict.fromkeys(("id", "source", "group", "system", "note"), "vidur")
    assert time_s(GEMM | labels | {"measured_s": 1}) == time_s(GEMM)


def test_frameworks(write):
    write("software: {base: general, kernel_launch: 1 ms, options: {slow: {kernel_launch: 3 ms}}}", "mine.yaml")
    assert time_s(GEMM | {"framework": "mine.yaml+Slow"}) - time_s(GEMM | {"framework": "mine.yaml"}) == pytest.approx(
        2e-3
    )
    assert time_s(GEMM | {"framework": "PyTorch-2.4.0"}) == time_s(GEMM | {"framework": "pytorch"}) != time_s(GEMM)
    result = dse.predict([GEMM | {"framework": name} for name in ("jax-0.4", "JAX-0.5+turbo", "hopper", "")])
    assert {row["predicted_s"] for row in result.rows()} == {time_s(GEMM)}
    assert result.warnings == (
        "no software profile is called `jax`; using `general`",
        "`general` has no option `turbo`; it is left out",
        "no software profile is called `hopper`; using `general`",
    )


def test_set_changes_each_rows_spec(write):
    write("chip: {base: h100_sxm, generation: volta}", "old.yaml")
    assert time_s(GEMM, set={"chip.generation": "volta"}) == time_s(GEMM | {"gpu": "old.yaml"}) != time_s(GEMM)
    assert time_s(GEMM | {"gpu": "the one in the lab"}, set={"chip": "h100_sxm"}) == time_s(GEMM)
    with pytest.raises(dse.SpecError, match="did you mean `clock`"):
        dse.predict([GEMM], set={"chip.clok": "1 GHz"})


def test_a_profile_replaces_only_its_own_generation(write):
    path, other = (
        write("generation: {base: hopper, name: mine, gemm: {compute_efficiency: 0.1}}"),
        GEMM | {"gpu": "a100_80gb"},
    )
    assert time_s(GEMM, profile=path) > 2 * time_s(GEMM)
    assert time_s(other, profile=path) == time_s(other)
    assert "no row uses the generation `mine`" in dse.predict([other], profile=path).warnings[0]


def test_a_chip_that_was_not_measured_is_marked():
    assert not dse.predict([GEMM]).warnings
    assert "is uncalibrated" in dse.predict([GEMM], set={"chip.name": "H300"}).warnings[0]


def test_bad_rows_leave_the_others_alone(write, cli):
    status, out, err = cli("predict", write(TABLE, "t.csv"), "--out", "o.csv")
    rows = read("o.csv")
    assert status == 0
    assert "Predicted 3 of 6 rows" in out
    assert list(rows[0]) == [*TABLE.partition("\n")[0].split(","), "predicted_s", "problem"]
    assert [row["id"] for row in rows if row["predicted_s"]] == ["007", "d", "f"]
    assert [row["mine"] for row in rows] == ["-5", "", "'=1+1", "", "5", ""]
    said = [
        "",
        "did you mean `h100_sxm`",
        "t.csv:4: `m`: expected a whole",
        "t.csv:5: `measured_s`",
        "beyond the last",
        "",
    ]
    for row, words in zip(rows, said, strict=True):
        assert words in row["problem"] if words else not row["problem"]
        assert row["problem"] in err


@pytest.mark.parametrize(
    ("cells", "said"),
    [
        ({"k": None}, "`k`: missing"),
        ({"m": 1.5}, "`m`: expected a whole number"),
        ({"op": "gemn"}, "did you mean `gemm`"),
        ({"precision": "fp6"}, "`precision`: `fp6` is not a choice"),
        ({"gpu": "H100"}, "`h100_pcie` or `h100_sxm`?"),
        ({"gpu": "NVIDIA H200 NVL"}, "did you mean `h200`?"),
        ({"gpu": "resnet50"}, "`gpu`: `resnet50` describes no chip"),
        (dict.fromkeys("mnk", 2**30), "more than 2^60"),
        ({"measured_s": -1}, "must be more than zero"),
        (HEADS | {"op": "attention_decode", "kv_heads": 5}, "5 does not divide 32"),
        ({"op": "conv", "c_in": 4, "c_out": 4, "height": 2, "filter_h": 3}, "larger than the padded input"),
    ],
)
def test_a_rows_problem_names_its_cause(cells, said):
    good, bad = dse.predict([GEMM, GEMM | cells]).rows()
    assert good["predicted_s"] == time_s(GEMM)
    assert bad["problem"].startswith("the rows:2: ")
    assert said in bad["problem"]


def test_a_row_that_no_tile_fits_has_a_problem():
    rows = dse.predict([GEMM, GEMM | {"op": "add"}], set={"chip.levels.registers.size": "16 B"}).rows()
    assert "no tile fits" in rows[0]["problem"]
    assert rows[1]["predicted_s"] > 0


def test_no_answer_at_all_is_an_error(write, cli):
    status, _, err = cli("predict", write("gpu,op\nnone,gemm\n", "t.csv"), "--out", "o.csv")
    assert (status, len(read("o.csv"))) == (2, 1)
    assert "no row could be predicted" in err


def test_an_answer_can_be_predicted_again_but_not_over_itself(write, cli):
    cli("predict", write(TABLE, "t.csv"), "--where", "id=007,f", "--out", "once.csv")
    cli("predict", "once.csv", "--out", "twice.csv")
    assert read("once.csv") == read("twice.csv") != []
    status, _, err = cli("predict", "t.csv", "--out", "./t.csv")
    assert (status, Path("t.csv").read_text()) == (2, TABLE)
    assert "one of the inputs" in err


def test_scores_worked_by_hand(write, cli):
    rows = [GEMM | {"m": m, "group": group} for m, group in ((10, "a"), (1000, "a"), (100_000, "b"))]
    rows = [row | {"measured_s": time_s(row) / share} for row, share in zip(rows, (1.1, 0.7, 1.2), strict=True)]
    dse.export(dse.predict(rows), "t.csv")
    result = json.loads(cli("predict", "t.csv", "--json")[1])
    spread = 3 * np.var([log(row["measured_s"]) for row in rows])
    r2 = 1 - (log(1.1) ** 2 + log(0.7) ** 2 + log(1.2) ** 2) / spread
    assert result["metrics"] == pytest.approx({"rows": 3, "rows_predicted": 3, "mape": 0.2, "spearman": 1, "r2": r2})
    assert [(group["group"], group["rows"]) for group in result["groups"]] == [("a", 2), ("b", 1)]


@given(st.lists(st.tuples(st.integers(1, 5), st.integers(1, 5)), max_size=12))
def test_spearman_with_ties_is_scipys(pairs):
    ours, theirs = np.array([(1, 2), (2, 1), *pairs], dtype=float).T
    assert scores(ours, theirs)["spearman"] == pytest.approx(spearmanr(ours, theirs).statistic, abs=1e-12)


def test_the_plot_shows_labels_as_text(cli):
    dse.export(dse.predict([GEMM | {"group": r"_$\oops$ <b>", "measured_s": 1e-5}]), "p.svg")
    assert r"_$\oops$ &lt;b&gt;" in Path("p.svg").read_text()
    assert "end the name in .png or .svg or .pdf" in cli("predict", "t.csv", "--plot", "p.gif")[2]
    with pytest.raises(dse.SpecError, match="no row has both"):
        dse.export(dse.predict([GEMM]), "p.png")
