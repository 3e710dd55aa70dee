"""Factors, expressions and templates."""

import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

import dse
from dse.interop.timeloop import evaluate
from dse.interop.timeloop.expressions import attach_scope
from dse.interop.timeloop.factors import Factor, read_factors, read_permutation
from dse.interop.timeloop.libconfig import parse_libconfig
from dse.interop.timeloop.section import Section
from dse.spec.tree import Place
from tests.interop.inputs import ENERGY_PJ, ERT, NODES, NODES_MAPPING, PROBLEM
from tests.sampling import tries

DIMS = ["C", "M", "C1", "Rows"]


def section(**keys):
    made = Section(keys, Place("test"), "", [])
    attach_scope(made, {"WORD": 8, "SIZES": [4, 16], "KIND": "sram", "PES": {"x": 3}})
    return made


def phrases(*words):
    return st.lists(st.sampled_from(words), max_size=10).map("".join) | st.text(max_size=12)


@pytest.mark.parametrize(
    "written", ["C4 M2", "C4M2", "C=4,M=2", "C = 4, M = 2 # two", ["C=4", "M=2"], ["C=WORD//2", "M2"], ["C=4 M=2"]]
)
def test_factors_however_written(written):
    assert read_factors(section(factors=written), "factors", DIMS[:2]) == [Factor("C", "=", 4), Factor("M", "=", 2)]


def test_bounds_remainders_and_long_names():
    expected = [Factor("C1", "<=", 4), Factor("Rows", ">=", 2), Factor("M", "=", 4, 3), Factor("C", "=", 16)]
    assert read_factors(section(factors="C1<=4 Rows>=2 M=4,3 C16"), "factors", DIMS) == expected
    assert read_factors(section(factors=["C1<=4", "Rows>=2", "M=4", 3, "C16"]), "factors", DIMS) == expected
    assert read_permutation(section(permutation="MC Rows"), DIMS) == ["M", "C", "Rows"]


@tries(300)
@given(phrases("C", "M", "Rows", "=", "<=", ">", ",", " ", "0", "4", "9" * 30, "#", "-", ".", "WORD", "_", "\n"))
def test_any_text_is_factors_or_our_error(text):
    for written in (text, [text]):
        with suppress(dse.DseError):
            assert all(factor.dim in DIMS for factor in read_factors(section(factors=written), "factors", DIMS))
        with suppress(dse.DseError):
            assert set(read_permutation(section(permutation=written), DIMS)) <= {*DIMS, "_"}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("WORD * 3 + 2 ** 4 // 3", 29),
        ("ceil(log2(SIZES[-1] + 1)) << 1", 10),
        ("max(WORD, PES.x * PES['x'])", 9),
        ("4 if KIND == 'sram' and not 1 < WORD < 4 else 2", 4),
        ("len(SIZES) * sum([1, WORD])", 18),
        ("0 or other", 16),
        ("1e3", 1000),
    ],
)
def test_arithmetic(text, value):
    assert section(depth=text, other="2 * WORD").number("depth") == value


@pytest.mark.parametrize(
    "text",
    [
        "__import__('os')",
        "WORD.real",
        "open('x')",
        "[x for x in SIZES]",
        "9**9**9",
        "1 << 10**10",
        "'a' * 10**10",
        "1/0",
        "SIZES * 10**10",
        "(-8) ** 0.5",
        "lambda: 1",
        "(" * 300 + ")" * 300,
        "-" * 900 + "KIND",
        "float('nan')",
        "depth",
    ],
    ids=lambda text: text[:20],
)
def test_what_is_not_arithmetic_is_refused(text):
    with pytest.raises(dse.SpecError, match="test: `depth`"):
        section(depth=text).number("depth")


@tries(500)
@given(
    phrases(
        *[
            "WORD",
            "SIZES",
            "KIND",
            "PES",
            "9",
            "0",
            "99",
            "1e308",
            ".5",
            "**",
            "*",
            "/",
            "%",
            "-",
            "<<",
            "(",
            ")",
            "[",
            "]",
            ",",
            ".",
            "'a'",
            "round(",
            "int(",
            "pow(",
            "max(",
            "<",
        ]
    )
)
def test_any_text_is_a_number_or_our_error(text):
    with suppress(dse.DseError):
        assert 0 <= section(depth=text).number("depth") <= 1e15


@tries(300)
@given(phrases("a", "=", ":", ";", "{", "}", "(", ")", "[", "]", ",", '"', "1", "0x", "e", ".", "/*", "*/", " ", "L"))
def test_any_text_is_libconfig_or_our_error(text):
    with suppress(dse.DseError):
        assert json.dumps(parse_libconfig(text, Place("test")))


TOP = """\
{{add_to_path(cwd() ~ '/parts')}}
{# a comment
   of two lines #}
{% set layer = layer | default('problem.yaml') %}
problem: {{include(layer, 'problem')}}
architecture: {{include(design ~ '.yaml', 'architecture')}}
ERT:
  tables: {{include_all('tables/*.yaml', 'ERT.tables')}}
{% if not path_exists('nothing.yaml') %}
{{include_text('mapping.yaml')}}
{% endif %}
variables:
{% for name in ['A', 'B'] %}
  {{name}}: {{loop.index * 2}}
{% endfor %}
"""


@pytest.fixture
def top(write):
    write(PROBLEM, "design/parts/problem.yaml")
    write(NODES.replace("depth: 9", "depth: {{depth|default('A + B + 3')}}"), "design/parts/row.yaml")
    write(NODES_MAPPING, "design/parts/mapping.yaml")
    for index, table in enumerate(ERT.splitlines()[3:]):
        write(f"ERT:\n  tables:\n{table}", f"design/tables/{index}.yaml")
    return write(TOP, "design/top.yaml.jinja2")


def test_a_template_includes_its_parts(top, write):
    assert evaluate(top, variables={"design": "row"})["energy_pj"] == ENERGY_PJ
    assert evaluate(top, variables={"design": "row", "depth": 8})["reason"] == "capacity"
    write(TOP.replace("\n", "\r\n").encode("utf-16"), top)
    assert evaluate(top, variables={"design": "row"})["energy_pj"] == ENERGY_PJ


def test_a_variable_that_no_template_uses_is_warned_of(top):
    (warning,) = evaluate(top, variables={"design": "row", "depth": 9, "lyaer": "other.yaml"})["warnings"]
    assert warning == "--var lyaer: has no effect, as no template uses it; did you mean `layer`?"


def test_errors_in_templates_name_the_line_as_written(top, write):
    def error(**variables):
        with pytest.raises(dse.SpecError) as caught:
            evaluate(top, variables=variables)
        return str(caught.value)

    assert error().startswith("design/top.yaml.jinja2:6: the template fails: 'design' is undefined; give it a value")
    assert "top.yaml.jinja2:6: the template fails: there is no file `column.yaml`" in error(design="column")
    assert "`parts` is a folder" in error(design="row", layer="parts")
    assert "row.yaml:7: `architecture.nodes.RF.attributes.depth`" in error(design="row", depth=-1)
    write(NODES_MAPPING.replace("K=2", "Z=2"), "design/parts/mapping.yaml")
    assert "mapping.yaml:3: `mapping.PE.factors`" in error(design="row")
    write(TOP + "layout: [1]\n", top)
    assert "top.yaml.jinja2:16: `layout`" in error(design="row")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{{ ''.__class__ }}", "unsafe"),
        ("{{ cwd.__globals__ }}", "unsafe"),
        ("{{ 'a'.ljust(9999999999) }}", "`ljust` may not be called"),
        ("{{ 'a' | center(9999999999) }}", "No filter named 'center'"),
        ("{{ 'a' * 9999999999 }}", "MiB of text"),
        ("{{ 9 ** 9999999999 }}", "MiB of text"),
        ("{{ '%9999999999d' % 1 }}", "a format this wide"),
        ("{{ '%(a)500000000d' % {'a': 1} }}", "a format this wide"),
        ("{{ ('%(a)s' * 9999) % {'a': 'a' * 99999} }}", "MiB of text"),
        ("{{ 'aaaa'" + "|list|string" * 11 + " }}", "MiB of text"),
        ("{% for i in range(40000) %}{% if range(99999)|max %}{% endif %}{% endfor %}", "too many values"),
        ("{% for i in range(9999) %}{% if 'b' in '" + "a" * 99999 + "' %}{% endif %}{% endfor %}", "too many values"),
        ("{{ ('a' * 999999).strip('b' * 999999 ~ 'a') }}", "MiB of text"),
        ("{{ ' ' * 400000 }}x", "holds no keys"),
        ("{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}", "iterations"),
        ("{% for a in range(9999) %}" + "x" * 1000 + "{% endfor %}", "MiB of text"),
        ("{% set a = 'aa' %}" + "{% set a = a ~ a %}" * 60, "MiB of text"),
        ("{% set a = 'aa' %}" + "{% set a = [a, a] %}" * 60, "MiB of text"),
        ("{% set a = 'aa' %}" + "{% set a %}{{a}}{{a}}{% endset %}" * 60, "MiB of text"),
        ("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", "recursion"),
        ("{{ include_text('spec.yaml') }}", "includes itself"),
        ("a: {{ include('spec.yaml') }}", "includes itself"),
        ("{% include 'spec.yaml' %}", "read by `include`"),
        ("{% if %}", "spec.yaml:1: not valid Jinja"),
    ],
    ids=lambda value: value[:30],
)
def test_a_template_cannot_escape_or_run_away(text, message, write):
    with pytest.raises(dse.SpecError) as caught:
        evaluate(write(text))
    assert message in str(caught.value)
