"""However a table was saved, it reads as the clean one does, or says what is wrong."""

import csv
import io
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

import dse
from dse.calibration.table import read_table
from dse.spec import sheet
from dse.spec.cells import readings

CLEAN = """\
gpu,op,m,n,k,measured_s,note
h100_sxm,gemm,4096,1000,12288,0.000185,café
h100_sxm,gelu,128,2000,,8.5e-06,"one, two"
"""
VALUES = [
    {"gpu": "h100_sxm", "op": "gemm", "m": 4096, "n": 1000, "k": 12288, "measured_s": 0.000185, "note": "café"},
    {"gpu": "h100_sxm", "op": "gelu", "m": 128, "n": 2000, "k": None, "measured_s": 8.5e-06, "note": "one, two"},
]
GERMAN = """\
gpu;op;m;n;k;measured_s;note
h100_sxm;gemm;4.096;1.000;12.288;0,000185;café
h100_sxm;gelu;128;2.000;;8,50E-06;one, two
"""


def saved(delimiter=",", **options):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, **options).writerows(csv.reader(io.StringIO(CLEAN)))
    return text.getvalue()


def values(source):
    return [row.values for row in read_table(source).rows]


VARIANTS = {
    "clean": CLEAN,
    "semicolons": saved(";"),
    "tabs in UTF-16": saved("\t").encode("utf-16"),
    "all quoted": saved(quoting=csv.QUOTE_ALL),
    "decimal commas": GERMAN,
    "sep line": "sep=;\r\n" + GERMAN,
    "BOM": CLEAN.encode("utf-8-sig"),
    "Latin-1": CLEAN.encode("latin-1"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "titles": 'Kernel times; "best" of 5, by op\n,,,,,,,,\nRun 3,gpu\n\n' + CLEAN,
    "blank rows": CLEAN.replace("\n", "\n,,,,,,\n  \n"),
    "empty columns": "," + CLEAN.replace("\n", ",,\n,"),
    "headers": CLEAN.replace("gpu,op,m", " GPU , Op,M").replace("measured_s", "Measured (s)"),
    "header again": CLEAN.replace("café\n", "café\n" + CLEAN.partition("\n")[0] + "\n"),
    "points": CLEAN.replace("4096", "4096.0").replace("1000", "1e3").replace(",,", ",NA,"),
    "thousands": CLEAN.replace("4096", '"4,096"').replace("1000", '"1,000"').replace("12288", "12 288"),
    "full width": CLEAN.replace("128,", "\uff11\uff12\uff18,"),
    "units in cells": CLEAN.replace("0.000185", "0.185 ms").replace("8.5e-06", "8.5\u00b5s"),
    "units after decimal commas": GERMAN.replace("0,000185", "0,185 ms").replace("8,50E-06", "8,5E-06 s"),
    "an earlier answer": CLEAN.replace("note", "note,predicted_s,problem").replace("café", "café,1,none"),
}


@pytest.mark.parametrize("text", VARIANTS.values(), ids=VARIANTS)
def test_variants_read_as_the_clean_table(text, write):
    assert values(write(text, "t.csv")) == VALUES


def test_dicts_read_as_the_file_does():
    assert values([VALUES[0] | {"m": 4096.0}, VALUES[1] | {"k": float("nan")}]) == VALUES
    (row,) = values([{"gpu": "a", "op": "add", "n": 1.024, "measured_s": 1.125, "run": 7, "id": "007"}])
    assert list(row.values())[2:] == [1.024, 1.125, 7, "007"]


@pytest.mark.parametrize(
    ("cells", "read"),
    [
        ("1,024;", 1024),  # 1.024 is not whole
        ("1,000;0.5", 1000),
        ("1,000;0,5", 1),
        ("1.000;0,5", 1000),
        ("1,000;1.005e-05", 1000),
        ("8 s;", "not a number"),
        ("1,000;", "`1,000` may be 1 or 1000"),
        ("1.000;", "`1.000` may be 1 or 1000"),
        ("1,00,0;", "not a number"),
        ("1e99;", "out of range"),
        ("inf;", "not a number"),
    ],
)
def test_an_ambiguous_number_follows_the_others_or_is_refused(cells, read, write):
    (row,) = read_table(write(f"gpu;op;n;measured_s\na;add;{cells}\n", "t.csv")).rows
    assert read in row.faults["n"] if isinstance(read, str) else row.values["n"] == read


@given(st.decimals(0, 10**12, places=4), st.sampled_from([".,", ". ", ".'", ",.", ", "]), st.booleans())
def test_a_formatted_number_reads_back(number, marks, is_grouped):
    text = format(number, ",f" if is_grouped else "f").translate(str.maketrans(".,", marks))
    assert readings(text, is_whole=False)[marks[0]] == Decimal(number)


@given(st.text(',;\t"\n\r1.eopgu ', max_size=40))
def test_any_body_is_read_or_refused(tmp_path_factory, body):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_text("gpu,op,n\n" + body)
    try:
        outcome = str(read_table(path).rows[0].place)
    except dse.SpecError as error:
        outcome = str(error)
    assert outcome.startswith(f"{path}:")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "t.csv: the file is empty"),
        ("gpu,op\n", "no rows under the column names"),
        (b"PK\x03\x04\x14\x00\x00", "save it as CSV"),
        ('gpu,op\n\na,"gemm\nb,gemm\n', "t.csv:3: not valid CSV"),
        ("title\ngpu,op,m,M\na,b,1,2\n", "t.csv:2: `m`: two columns have this name"),
        ("colour,weight\nred,8\n", "one of kernels needs `gpu` and `op`"),
        ("gpu,op" + ",x" * 300 + "\na,b\n", "more than 256 columns"),
    ],
)
def test_a_bad_file_gets_one_error(text, said, write, cli):
    status, out, err = cli("predict", write(text, "t.csv"))
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert said in err


def test_a_cells_own_unit_wins_over_its_columns(write):
    text = "collective,bytes,inter_node_gbps_per_gpu,measured_us\na,1.5 KiB,50 GB/s,12 ms\na,8 Mb,400,12 W\n"
    good, bad = read_table(write(text, "t.csv")).rows
    assert list(good.values.values()) == ["a", 1536, 400, 0.012]
    assert bad.faults.keys() == {"bytes", "measured_s"}


def test_rows_of_units_and_totals_are_named(write):
    text = CLEAN.replace("note\n", "note\n,,,,,[s],\n") + "Total:,,4224,3000,12288,0.0001935,\n"
    problems = [row["problem"] for row in dse.predict(write(text, "t.csv")).rows()]
    assert problems[0] == "t.csv:2: this is a row of units, not a case; remove it"
    assert problems[1:] == [None, None, "t.csv:5: this is a row of totals or averages, not a case; remove it"]
    with pytest.raises(dse.SpecError, match="csv:2: `measured_s`: the column's name has another unit than `ms`"):
        read_table(write(text.replace("[s]", "ms"), "t.csv"))


def test_too_many_rows_are_refused(monkeypatch):
    monkeypatch.setattr(sheet, "MAX_ROWS", 3)
    assert len(values([VALUES[0]] * 3)) == 3
    with pytest.raises(dse.SpecError, match="more than 3 rows"):
        read_table(iter(lambda: VALUES[0], None))


def test_filters():
    table = read_table(VALUES)
    assert [row.text("op") for row in table.where(["GPU=b200,H100-SXM", "m!=4096"]).rows] == ["gelu"]
    assert [row.text("op") for row in table.where(["k="]).rows] == ["gelu"]
    for text, said in [("opp=gemm", "did you mean `op`"), ("op=gem", "did you mean `gemm`"), ("op", "not a filter")]:
        with pytest.raises(dse.SpecError, match=said):
            table.where([text])


@pytest.mark.parametrize(
    ("header", "time"),
    [
        ("chip,op,dtype,Batch Size,Measured (us)", "185.5"),
        ("device,operation,precision,batch,measured_ms", "0.1855"),
        ("gpu,op,precision,batch,Measured [\u00b5s]", "185.5"),
    ],
)
def test_a_column_may_have_another_name_or_unit(header, time, write):
    table = read_table(write(f"{header}\nb200,gemm,fp32,4,{time}\n", "t.csv"))
    assert table.rows[0].values == {
        "gpu": "b200",
        "op": "gemm",
        "precision": "fp32",
        "batch": 4,
        "measured_s": 185.5e-6,
    }
    assert table.kind.name == "kernels"


def test_a_columns_own_name_wins():
    row = {"gpu": "b200", "device": 0, "op": "gemm", "measured_s": 1, "measured_us": 7}
    assert values([row]) == [row]


def test_a_table_that_is_nearly_of_a_kind_gets_a_hint(write):
    with pytest.raises(dse.SpecError, match="look like those of kernels; add `op`"):
        read_table(write("chip,m,n,k,measured_s\nb200,1,2,3,4\n", "t.csv"))
    assert "call it `measured_s`" in dse.predict([{"gpu": "b200", "op": "gemm", "time_ms": 1}]).warnings[0]
