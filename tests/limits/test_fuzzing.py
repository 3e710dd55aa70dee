"""Whatever is typed gives a value or a `DseError`. `--hypothesis-profile=long` tries thirty times as much."""

import json
from contextlib import suppress
from copy import deepcopy
from functools import cache
from math import inf

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dse
from dse.calibration.table import read_table
from dse.cli.options import changes
from dse.interop.timeloop import evaluate
from dse.interop.timeloop.files import read_inputs
from dse.interop.timeloop.libconfig import parse_libconfig
from dse.spec.tree import Place
from dse.study.collective.sizes import read_sizes
from tests.interop.inputs import small
from tests.limits import grammars
from tests.sampling import tries

brief = tries(25)

SPECS = [
    "h100_cluster",
    {"base": "h100_cluster", "plan": {"tp": [4, 8], "stages": [48, 48]}},
    {"base": "edge_accelerator", "explore": {"vary": {"chip.clock": ["1 GHz"]}, "minimize": ["time_s"]}},
    {"chip": "h100_sxm", "workload": "llama3_8b", "task": "infer", "requests": {"per_second": 2}},
    {"chip": "eyeriss", "workloads": [{"base": "mobilenet_v2", "task": "map"}, {"base": "bert_base", "weight": 2}]},
]
ODD = [
    None,
    True,
    0,
    -1,
    3,
    1.5,
    2**31,
    10**30,
    10**400,
    inf,
    -inf,
    float("nan"),
    "",
    "x",
    "a.b",
    "\0",
    "1e99 B",
    "1 s",
]
ODD += [[], [[]], [None], [1, 1], ["x"], [{}], {}, {1: 2}, {"base": "x"}, {"name": []}, {"from": 1, "to": 2, "step": 1}]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzzing")


def saved(path, text):
    path.write_bytes(text.encode(errors="surrogateescape"))
    return path


@cache
def written_out(index):
    return dse.load(SPECS[index]).to_dict()


def spot(data, rng):
    """A map or list somewhere inside, and one of its keys."""
    key = rng.choice(list(data) if isinstance(data, dict) else range(len(data)))
    goes_on = isinstance(data[key], dict | list) and data[key] and rng.random() < 0.85
    return spot(data[key], rng) if goes_on else (data, key)


def mutated(original, rng):
    """With some values replaced by odd ones, or by others of the same file."""
    data = deepcopy(original)
    for _ in range(rng.choice([1, 1, 2, 3])):
        (owner, key), (other, its_key) = spot(data, rng), spot(original, rng)
        owner[key] = deepcopy(rng.choice(ODD) if rng.random() < 0.7 else other[its_key])
    return data


@brief
@given(grammars.QUANTITIES, st.sampled_from(["clock", "levels.dram.bandwidth", "levels.buffer.size", "area"]))
def test_units(text, key):
    with suppress(dse.DseError):
        assert json.dumps(dse.load("eyeriss", set={f"chip.{key}": text}).to_dict(), allow_nan=False)


@brief
@given(st.lists(grammars.joined(grammars.PATHS, "=", grammars.VALUES), min_size=1, max_size=2))
def test_paths_and_values_of_set(assignments):
    with suppress(dse.DseError):
        assert json.dumps(dse.load("h100_cluster", set=changes(assignments)).to_dict(), allow_nan=False)


@brief
@given(grammars.SIZES, st.sampled_from([2, 1.01, 1 + 1e-15, 1e308]) | st.floats())
def test_sizes_of_collectives(text, factor):
    with suppress(dse.DseError):
        sizes = np.atleast_1d(read_sizes(text, factor))
        assert 0 < sizes.min() <= sizes.max() < inf


@brief
@given(st.tuples(*[grammars.NUMBERS] * 3), st.sampled_from(["step", "factor"]), st.sampled_from(["", " MHz"]))
def test_ranges_of_knobs(numbers, key, unit):
    first, last, step = numbers
    knob = f"{{from: {first}{unit}, to: {last}{unit}, {key}: {step}{unit * (key == 'step')}}}"
    with suppress(dse.DseError):
        given = changes([f"explore={{minimize: time_s, vary: {{chip.clock: {knob}}}}}"])
        assert json.dumps(dse.load("eyeriss", set=given).to_dict(), allow_nan=False)


@brief
@given(
    st.lists(grammars.CELLS, min_size=3, max_size=3), st.sampled_from(",;\t"), st.lists(grammars.FILTERS, max_size=1)
)
def test_cells_and_filters(folder, cells, delimiter, filters):
    lines = [["gpu", "op", "m", "n", "k", "measured_s"], ["h100_sxm", "gemm", "8", "8", "8", "1"]]
    lines.append(["h100_sxm", "gemm", "8", *cells])
    with suppress(dse.DseError):
        assert read_table(saved(folder / "t.csv", "\n".join(map(delimiter.join, lines)))).where(filters).rows


@brief
@given(st.sampled_from(range(len(SPECS))), st.randoms(use_true_random=True), st.booleans())
def test_whole_specs(index, rng, is_written_out):
    original = written_out(index) if is_written_out or isinstance(SPECS[index], str) else SPECS[index]
    with suppress(dse.DseError):
        assert dse.load(mutated(original, rng)).to_dict()


@brief
@given(st.tuples(st.just("factors"), grammars.FACTORS) | st.tuples(st.just("permutation"), grammars.PERMUTATIONS))
def test_factors_and_permutations(change):
    inputs = small(variables={"WORD": 8})
    inputs["mapping"][2].update([change])
    with suppress(dse.DseError):
        assert json.dumps(evaluate(inputs), allow_nan=False)


@brief
@given(grammars.EXPRESSIONS, st.sampled_from(["depth", "read_bandwidth", "technology"]))
def test_expressions(text, key):
    names = {"WORD": 8, "SIZES": [4, 16], "KIND": "sram", "PES": {"x": 3}}
    with suppress(dse.DseError):
        assert json.dumps(evaluate(small(variables=names, RF={key: text}, ERT={})), allow_nan=False)


@brief
@given(grammars.LIBCONFIG)
def test_libconfig(text):
    with suppress(dse.DseError):
        assert json.dumps(parse_libconfig(text, Place("test")))


@brief
@given(grammars.TEMPLATES)
def test_templates(folder, text):
    with suppress(dse.DseError):
        assert json.dumps(read_inputs(saved(folder / "spec.yaml", text)).values)
