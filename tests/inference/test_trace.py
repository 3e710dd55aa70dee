from pathlib import Path

import pytest

from dse.inference.serving import trace
from dse.inference.serving.trace import read_trace
from dse.spec.errors import SpecError

HEADER = "arrival_s,prompt_tokens,output_tokens\n"
AZURE = "TIMESTAMP,ContextTokens,GeneratedTokens\n"
CLEAN = HEADER + "0,1024,128\n0.25,7,1\n1.125,2000,30\n"


@pytest.fixture
def read(write):
    return lambda text: read_trace(Path(write(text, "trace.csv")))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        "Monday's log\n\n" + CLEAN + ",,\n# the end\n",
        "Arrival (s);Prompt Tokens;output-tokens\n0;1.024;128\n0,25;7;1\n1,125;2.000;30\n",
        HEADER + '0,"1,024",128.0\n2.5e-1, 7 ,1\n1.125,2e3,30\n',
        "user\toutput_tokens\tarrival_s\tprompt_tokens\n#a\t30\t11.125\t2000\nb\t128\t10\t1024\nc\t1\t10.25\t7\n",
        "timestamp,arrival_s,input_tokens,completion_tokens\n9,0,1024,128\n8,0.25,7,1\n7,1.125,2000,30\n",
        "arrived_at,num_prefill_tokens,num_decode_tokens\n1.7e9,1024,128\n1700000000.25,7,1\n1700000001.125,2000,30",
        AZURE + "2023-12-31 23:59:59.5000000,1024,128\n2023-12-31 23:59:59.75,7,1\n2024-01-01 00:00:00.625,2000,30\n",
        AZURE + "2024-05-10 00:00+00:00,1024,128\n2024-05-10T02:00:00.25+02:00,7,1\n2024-05-10 00:00:01.125Z,2000,30",
    ],
)
def test_however_it_is_written(read, text):
    found = read(text)
    assert [column.tolist() for column in found.arrivals] == [[0, 0.25, 1.125], [1024, 7, 2000], [128, 1, 30]]
    assert not found.warnings


def test_failed_requests_are_left_out_and_ties_keep_their_order(read):
    header = "Timestamp,Model,Request tokens,Response tokens,Total tokens,Log Type\n"
    found = read(header + "9,a,5,1,6,API\n2,a,0,0,0,API\n\n9,a,3,1,4,API\n4,a,8,2,10,API\n5,a,8,0,8,API\n")
    assert (found.arrivals.arrival_s.tolist(), found.arrivals.prompt_tokens.tolist()) == ([0, 5, 5], [8, 5, 3])
    assert found.lines.tolist() == [6, 2, 5]
    assert found.warnings[0].startswith("trace.csv:3: `Response tokens`: 0 marks a failed request; left out 2 of 5")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", ": the file is empty"),
        (HEADER, ": there are no rows"),
        ("arrival_ms,prompt_tokens,output_tokens\n0,1,1", ":1: `arrival_s`: no such column among `arrival_ms, "),
        ("0,1,1\n1,1,1\n", ":1: `arrival_s`: no such column"),
        ("prompt_tokens," + CLEAN, ":1: `prompt_tokens`: two columns"),
        (CLEAN + "2,5\n", ":5: `output_tokens`: missing"),
        (CLEAN + "nan,5,5\n", ":5: `arrival_s`: missing"),
        (CLEAN + "inf,5,5\n", ":5: `arrival_s`: `inf` is not a number"),
        (CLEAN + "-1,5,5\n", ":5: `arrival_s`: expected seconds"),
        (CLEAN + "1700000000000,5,5\n", ":5: `arrival_s`: expected seconds"),
        (CLEAN + "2,5.5,5\n", ":5: `prompt_tokens`: expected a whole number"),
        (CLEAN + "2,5,-5\n", ":5: `output_tokens`: expected a whole number"),
        (CLEAN + "2,5,1e20\n", ":5: `output_tokens`: expected a whole number"),
        (CLEAN + "2,0,5\n", ":5: `prompt_tokens`: a prompt has at least 1 token"),
        (CLEAN + "2,1,024,5\n", ":5: `5` lies beyond the last column"),
        (CLEAN + '2,"5,5\n', ":5: not valid CSV"),
        (HEADER + "0,5,0\n", ":2: `output_tokens`: 0 in every row"),
        (HEADER.replace(",", ";") + "1,250;5;5\n", ":2: `arrival_s`: `1,250` may be 1.25 or 1250"),
        (AZURE + "45246.76184,5,5\n", ":2: `TIMESTAMP`: these may be a spreadsheet's days"),
        (AZURE + "01/02/2024 10:00,5,5\n", ":2: `TIMESTAMP`: `01/02/2024 10:00` is not a date and time"),
        (AZURE + "2024-01-02 10:00,5,5\n2024-01-02 10:00Z,5,5\n", ":3: `TIMESTAMP`: only one of"),
    ],
)
def test_errors_name_the_line_and_column(read, text, message):
    with pytest.raises(SpecError) as error:
        read(text)
    assert str(error.value).startswith("trace.csv" + message)


def test_the_limit_on_rows(read, monkeypatch):
    monkeypatch.setattr(trace, "MAX_REQUESTS", 3)
    assert len(read(CLEAN).lines) == 3
    with pytest.raises(SpecError, match="more than 3 rows"):
        read(CLEAN + "2,5,5\n")
