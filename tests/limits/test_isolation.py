"""No file runs code or reaches the network."""

import json
import socket
from pathlib import Path

import numpy as np
import pytest
from onnx.external_data_helper import set_external_data

import dse
from dse.interop.timeloop import evaluate
from dse.interop.timeloop.files import read_inputs
from tests.interop.inputs import small
from tests.workload.graphs import Net

URL = "https://nothing.invalid/a"
MARK = "open('ran', 'w')"
TAG = f'a: !!python/object/apply:builtins.eval ["{MARK}"]'


@pytest.fixture(autouse=True)
def watched(write, monkeypatch):
    """Each test runs in an empty folder, and must neither leave its mark there nor ask for a socket or an address."""
    attempts = []

    def refuse(*arguments, **_):
        attempts.append(arguments)
        raise OSError("no network")

    monkeypatch.setattr(socket.socket, "__init__", refuse)
    for name in ("getaddrinfo", "gethostbyname", "create_connection"):
        monkeypatch.setattr(socket, name, refuse)
    yield
    assert attempts == []
    assert not Path("ran").exists()


def test_a_tag_builds_no_object(write):
    with pytest.raises(dse.SpecError, match="no tags"):
        dse.load(write(TAG))
    assert read_inputs(write(TAG)).values == {"a": [MARK]}


@pytest.mark.parametrize(
    "term",
    [
        MARK,
        f"cwd.__globals__['__builtins__'].{MARK}",
        f"namespace.__init__.__globals__['__builtins__'].{MARK}",
        "'{0.__globals__}'.format(cwd)",
        "cwd | attr('__globals__')",
    ],
)
def test_a_template_stays_in_its_sandbox_even_when_included(term, write):
    write(f"a: {{{{ {term} }}}}", "part.yaml")
    for name in (
        "part.yaml",
        write("{{ include_text('part.yaml') }}"),
        write("b: {{ include('part.yaml') }}", "b.yaml"),
    ):
        with pytest.raises(dse.SpecError, match=r"part\.yaml:1: (the template fails|not valid Jinja)"):
            read_inputs(name)


@pytest.mark.parametrize("text", [MARK, f'eval("{MARK}")', f"__import__('io').{MARK}", f'f"{{{MARK}}}"'])
def test_an_expression_is_not_python(text):
    with pytest.raises(dse.SpecError, match="Python is not run"):
        evaluate(small(RF={"depth": text}))


def test_timeloops_custom_functions_are_not_imported(write):
    write(f"{MARK}\ndef own(): return 9", "own.py")
    with pytest.raises(dse.SpecError, match="Python is not run"):
        evaluate(small(RF={"depth": "own()"}, globals={"expression_custom_functions": ["own.py"]}))


@pytest.mark.parametrize("location", ["shape.data", "../shape.data", "{outside}", URL])
def test_onnx_external_data_comes_only_from_the_models_folder(location, write):
    for name in ("shape.data", "model/shape.data"):
        write(np.array([2, 4]).tobytes(), name)
    net = Net()
    rows = net.Reshape(net.input(1, 8), net.value([2, 4]))
    set_external_data(net.stored[0], location.format(outside=Path("shape.data").absolute()))
    net.stored[0].ClearField("raw_data")
    net.MatMul(rows, net.weight(4, 4))
    path = write(net.model().SerializeToString(), "model/net.onnx")
    if location == "shape.data":
        assert dse.map_layers("h100_sxm", workload=path).metrics["macs"] == 32
    else:
        with pytest.raises(dse.SpecError, match="shape"):
            dse.load(path)


@pytest.mark.parametrize(
    "keys",
    [{"base": URL}, {"chip": URL}, {"workload": f"{URL}.onnx"}, {"requests": {"trace": URL}}, {"software": URL}],
    ids=lambda keys: next(iter(keys)),
)
def test_a_url_in_a_spec_is_a_missing_file(keys):
    with pytest.raises(dse.SpecError, match=r"(?i)no (such )?file"):
        dse.infer({"chip": "h100_sxm", "workload": "llama3_8b"} | keys)


def test_a_url_anywhere_else_is_a_missing_file(write):
    template = write(f"a: {{{{ include('{URL}') }}}}")
    for read, name in ((dse.predict, URL), (dse.convert, URL), (evaluate, URL), (evaluate, template)):
        with pytest.raises(dse.SpecError, match=r"(?i)no (such )?file"):
            read(name)


def test_evaluating_needs_no_network(write):
    config = {"model_type": "bert", "_name_or_path": URL, "auto_map": {"AutoModel": "own.Model"}, "vocab_size": 64}
    config |= {"hidden_size": 64, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 64}
    write(MARK, "own.py")
    assert dse.infer("h100_sxm", workload=write(json.dumps(config), "config.json")).metrics
    assert dse.collective("h100_cluster", "all_reduce", "1M").metrics
    assert evaluate(small())["legal"]
    study = {"vary": {"devices": [8]}, "minimize": "step_time_s"}
    dse.explore("h100_cluster", workload="bert_base", set={"explore": study}, workers=1, out="run")
    assert Path("run/report.html").exists()
