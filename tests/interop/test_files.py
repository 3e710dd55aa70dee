"""Each form of input gives the same answer, and bad input one clear error."""

import codecs
import json
from contextlib import suppress
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dse
from dse.interop.timeloop import evaluate
from tests.interop.inputs import CYCLES, ENERGY_PJ, ERT, MAPPING, NODES, NODES_MAPPING, PROBLEM, TREE, small
from tests.sampling import tries

WHOLE = TREE + PROBLEM + ERT + MAPPING
WHOLE_NODES = NODES + PROBLEM + ERT + NODES_MAPPING
FLAT = """\
arch:
  arithmetic: {name: MAC, instances: 2, word-bits: 16}
  storage:
    - {name: RF, instances: 2, entries: 9, word-bits: 16}
    - {name: DRAM, instances: 1, technology: DRAM}
"""
LIBCONFIG = """\
/* Two PEs,
   one row. */
arch = {
  arithmetic : { name = "MAC"; instances = 0x2; };  // a comment
  storage = ( { name = "RF"; instances = 2L; entries = 9; }, { name = "DR" "AM"; instances = 1; } );
};
mapping = (  # levels count from the innermost
  { target = 1; type = "temporal"; factors = "P4"; },
  { target = 1; type = "spatial"; factors = "K2"; },
  { target = 0; type = "temporal"; factors = "R0 P2"; permutation = "RP K"; },
  { target = 0; type = "datatype"; keep = [ "Weights", "Inputs" ]; bypass = [ ]; }
);
"""
MERGED = """\
base_ignore: &base
  shape: {dimensions: [P], coefficients: [{name: Wstride, default: 1}], data_spaces: [{name: Wrong}]}
  instance: {K: 1, R: 3, P: 8}
problem:
  <<<: *base
  instance: {K: 2}
  shape:
    dimensions: [K, R]
    data-spaces: !nomerge
      - {name: Weights, projection: [K, R]}
      - {name: Inputs, projection: [[[R], [P, Wstride]]]}
      - {name: Outputs, projection: [K, P], read-write: yes}
"""
PARALLEL = """\
variables: {PES: ceil(sqrt(3)), TAPS: spec.problem.instance.R}
architecture:
  nodes:
    - !Component {name: DRAM, class: DRAM, attributes: {datawidth: 16}}
    - !Component {name: spare, class: SRAM, enabled: PES > 2}
    - !Container
      name: PE
      spatial: {meshX: PES}
      constraints: {spatial: {factors: [K=PES]}}
    - !Parallel
      nodes:
        - !Component
          name: RF
          class: storage
          attributes: {depth: 3 * TAPS, width: 'DRAM.attributes["datawidth"]'}
          constraints: {dataspace: {keep: ["*"]}, temporal: {factors: [R=3, P=2], permutation: [R, P]}}
        - !Component {name: unused, class: SRAM, attributes: {depth: 1, vector_access_energy: 1}}
        - !Nothing
    - !Component {name: MAC, class: compute}
mapping: [{target: DRAM, type: temporal, factors: P=4}]
"""


@pytest.mark.parametrize(
    "files",
    [
        {"all.yaml": WHOLE},
        {"all.json": json.dumps(small())},
        {"a.yaml": TREE, "b.yaml": PROBLEM, "c.yaml": ERT, "d.yaml": MAPPING + PROBLEM},
        {"nodes.yaml": WHOLE_NODES},
        {"lowered.yaml": NODES + PROBLEM + ERT + NODES_MAPPING.replace("PE,", "inter_PE_spatial,")},
        {"parallel.yaml": PARALLEL + PROBLEM + ERT},
        {"flat.yaml": FLAT + PROBLEM + ERT + MAPPING},
        {"flat.cfg": LIBCONFIG, "rest.yaml": PROBLEM + ERT},
        {"merged.yaml": TREE + MERGED + ERT + MAPPING},
        {"anchors.yaml": WHOLE.replace("attributes: {", "attributes: &again {")},
        {"windows.yaml": codecs.BOM_UTF8 + WHOLE_NODES.replace("\n", " \r\n").encode()},
        {"mac.cfg": LIBCONFIG.replace("\n", "\r"), "rest.yaml": PROBLEM + ERT.replace("name: read", "name: ' Read'")},
        {"utf16.yaml": WHOLE_NODES.encode("utf-16")},
        {"utf16.cfg": LIBCONFIG.replace("\n", "\r\n").encode("utf-16"), "rest.yaml": PROBLEM + ERT},
    ],
    ids=lambda files: next(iter(files)),
)
def test_every_form_gives_the_answer_worked_by_hand(files, write):
    answer = evaluate([write(text, name) for name, text in files.items()])
    assert (answer["cycles"], answer["energy_pj"], answer["warnings"]) == (CYCLES, ENERGY_PJ, [])


def test_shapes_by_name(write):
    def macs(problem, factors):
        mapping = f"mapping: [{{target: DRAM, type: temporal, factors: {factors}}}]"
        return evaluate(write(f"{FLAT}problem: {problem}\n{mapping}"))["macs"]

    write(PROBLEM.replace("\n  ", "\n").removeprefix("problem:"), "row.yaml")
    assert macs("{R: 3, S: 3, P: 2, Q: 2, C: 1, K: 5, N: 1}", "R3 S3 P2 Q2 K5") == 180
    assert macs("{shape: gemm-ABZ, M: 2, N: 3, K: 5}", "M2 N3 K5") == 30
    assert macs("{shape: row, K: 2, R: 3, P: 7}", "K2 R3 P7") == 42


@pytest.mark.parametrize(
    ("text", "old", "new", "message"),
    [
        (WHOLE, "depth: 9", "depth: -1", "spec.yaml:10: `architecture.subtree.system.subtree.PE[0..1].local.RF.attr"),
        (WHOLE, "depth: 9", "depth: 9 KiB", "cannot work out `9 KiB`: neither a number nor arithmetic"),
        (WHOLE, "depth: 9", "depth: 9, entries: 4", "`entries` gives another size"),
        (WHOLE, "width: 16, d", "width: 20, d", "20 bits is not 16-bit words"),
        (WHOLE, "depth: 9", "depth: 9, meshX: 3", "the mesh does not fit 2 instance(s)"),
        (WHOLE, "depth: 9", "depth: 9, depth: 8", "given twice"),
        (WHOLE, "PE[0..1]\n", "PE[1..0]\n", "has no instances"),
        (WHOLE, "PE[0..1]\n", "PE[0..9999999]\n", "feeds more than 1,048,576"),
        (WHOLE, "version: 0.3", "version: 0.5", "spec.yaml:2: `architecture.version`: this release reads versions"),
        (WHOLE, "class: intmac", "class: adder", "expected storage levels and then one compute unit"),
        (WHOLE, "K: 2,", "K: 0,", "spec.yaml:20: `problem.instance.K`: `0` is out of range"),
        (WHOLE, "K: 2,", "k: 2,", "`problem.instance.k`: unknown key; did you mean `K`?"),
        (WHOLE, "[[K]], [[R]]", "[[K]], [[T]]", "no dimension is `T`"),
        (WHOLE, ", read_write: True", "", "two operands and one result"),
        (WHOLE, "energy: 10", "energy: -10", "spec.yaml:24: `ERT.tables.system.DRAM.actions.read.energy`"),
        (
            WHOLE,
            "target: RF",
            "target: rf",
            "spec.yaml:30: `mapping.rf.target`: no storage level is `rf`; did you mean `RF`?",
        ),
        (WHOLE, "P=4}", "P=5}", "the factors of P come to 10 (5 at `DRAM` x 2 at `RF`), but the problem's P is 8"),
        (WHOLE, "P=4}", "P=four}", "cannot read `P=four`"),
        (WHOLE, "P=4}", "P=4 C=1}", "the problem has no dimension `C`"),
        (WHOLE, "permutation: RP", "permutation: RPR", "`R` is listed twice"),
        (WHOLE, "type: spatial", "type: spacial", "did you mean `spatial`?"),
        (WHOLE, "problem:", "problme:", "`problem`: missing"),
        (WHOLE, MAPPING, "", "`mapping`: missing"),
        (WHOLE_NODES, "!Container {name: PE", "!Contianer {name: PE", "spec.yaml:6: unknown tag `!Contianer`"),
        (WHOLE_NODES, "name: RF", "name: PE", "`PE` is used twice"),
        (WHOLE_NODES, "width: datawidth", "width: data_width", "did you mean `datawidth`?"),
        (WHOLE_NODES, "depth: 9, width: datawidth", "depth: width, width: depth", "defined by itself"),
        (WHOLE_NODES, "depth: 9", "depth: func(1)", "`func` is no function of arithmetic, and Python is not run"),
        (WHOLE, "P=4}", "P=4 K<=2}", "spec.yaml:28: `mapping.DRAM.factors`: K is 1 to 2, but a mapping needs `=`"),
        (WHOLE, "K=2}", "K=2, maximize_dims: [P]}", "a mapping gives its `factors`"),
        (WHOLE, "depth: 9", "depth: 2^12", "`^` is not a power here; write `**`"),
        (WHOLE, "class: regfile", "class: reg_file", "did you mean `regfile`?"),
        (WHOLE_NODES, "class: regfile", "class: sram", "did you mean `SRAM`?"),
        *((WHOLE, "PE[0..1]\n", f"PE[{form}]\n", "such as `PE[0..15]`") for form in ("16", "0-15", "0:15")),
        (WHOLE_NODES, "name: PE,", "name: 'PE[0..1]',", "write `spatial: {meshX: 16}`"),
        (WHOLE_NODES, "PE, type", "DRAM, type", "`DRAM` has no fan-out; in version 0.4, target the node with the mesh"),
        # What is not modelled is refused by name.
        (WHOLE, "K: 2,", "K: 2, densities: {Inputs: 0.5},", "does not model sparse tensors; remove `densities`"),
        (WHOLE, "ERT:", "sparse_optimizations: {targets: [{name: RF, gating: 1}]}\nERT:", "`sparse_optimizations`"),
        (WHOLE, "ERT:", "layout: [{target: RF, factors: P=2}]\nERT:", "remove `layout`"),
        (WHOLE, "    dimensions:", "    flatten: [{dimensions: [K, R]}]\n    dimensions:", "remove `flatten`"),
        (WHOLE, "type: spatial", "type: skew", "does not model `skew`"),
        (WHOLE, "class: regfile", "class: XY_NoC", "does not model explicit networks"),
    ],
    ids=lambda value: value[:40] if "\n" not in value else "",
)
def test_bad_input_is_refused_with_its_place(text, old, new, message, write):
    assert old in text
    with pytest.raises(dse.SpecError) as caught:
        evaluate(write(text.replace(old, new, 1)))
    assert message in str(caught.value)
    assert str(caught.value).startswith("spec.yaml")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("entries = 9;", "entries = ;", "a.cfg:5: not valid libconfig: expected a number"),
        ("mapping = (", '@include "map.cfg"\nmapping = (', "a.cfg:7: `@include` is not read"),
        ("\n);\n", "\n", "not the end of the file"),
        ("entries = 9;", "entries = -9;", "a.cfg:5: `arch.storage.RF.entries`"),
    ],
)
def test_bad_libconfig_is_refused_at_its_line(old, new, message, write):
    with pytest.raises(dse.SpecError) as caught:
        evaluate([write(LIBCONFIG.replace(old, new), "a.cfg"), write(PROBLEM)])
    assert message in str(caught.value)


def test_files_that_disagree_are_both_named(write):
    with pytest.raises(dse.SpecError, match=r"b\.yaml:9: `problem\.instance\.P`: differs from a\.yaml:20"):
        evaluate([write(WHOLE, "a.yaml"), write(PROBLEM.replace("P: 8", "P: 9"), "b.yaml")])


@pytest.mark.parametrize(("old", "new", "line"), [("P=4", "P=2", 2), ("RP", "PR", 4), ("split: 3", "split: 0", 3)])
def test_mappings_that_clash_are_both_named(old, new, line, write):
    mapping = MAPPING.replace("K=2", "K=2, split: 3")
    files = [write(TREE + PROBLEM), write(mapping, "a.yaml"), write(mapping.replace(old, new), "b.yaml")]
    with pytest.raises(dse.SpecError, match=rf"b\.yaml:{line}: .*\(a\.yaml:{line}\); keep one"):
        evaluate(files)


def test_paths_mix_with_dicts_and_numpys_numbers(write):
    sizes = {"problem": {"instance": {"P": np.int64(8)}}, "variables": {"DEPTH": np.float32(9)}}
    name = write(TREE.replace("depth: 9", "depth: DEPTH") + PROBLEM.replace(", P: 8", "") + ERT)
    assert evaluate([name, sizes, {"mapping": small()["mapping"]}]) == evaluate(small())


@pytest.mark.parametrize(
    ("old", "new", "warning"),
    [
        ("{datawidth: 16}", "{datawidth: 16, read_bandwith: 1}", "did you mean `read_bandwidth`?"),
        ("ERT:", "constraints: [{target: DRAM, type: spatial, factors: P=1}]\nERT:", "the node with the mesh, `PE`"),
    ],
)
def test_a_key_without_effect_among_nodes_gets_one_warning(old, new, warning, write):
    (given,) = evaluate(write(WHOLE_NODES.replace(old, new, 1)))["warnings"]
    assert warning in given


@pytest.mark.parametrize(
    ("old", "new", "warning"),
    [
        ("K: 2,", "K: 2, WStride: 2,", "20: `problem.instance.WStride`: has no effect; did you mean `Wstride`?"),
        ("K: 2,", "K: 2, H: 9, W: 9,", "`H`, `W` have no effect"),
        ("depth: 9", "depth: 9, read_bandwith: 1", "did you mean `read_bandwidth`?"),
        ("depth: 9", "depth: 9, wire_energy: 1", "`wire_energy` has no effect"),
        ("default: 1", "defualt: 2", "did you mean `default`?"),
        ("    dimensions:", "    junk: 1\n    dimensions:", "`problem.shape`: `junk` has no effect"),
        ("name: Weights,", "name: Weights, readwrite: true,", "did you mean `read_write`?"),
        ("PE[0..1]\n", "PE[0..1]\n          attributes: {read_bandwidth: 1}\n", "components do not inherit"),
        ("depth: 9, ", "", "local.RF`: has no size"),
        (
            "{name: read, energy: 1}",
            "{name: read, energy: 1}, {name: gated_read, energy: 1}, {name: updat, energy: 5}",
            "the action `updat` of `RF` has no effect; did you mean `update`?",
        ),
        ("ERT:", "colour: red\nERT:", "`colour` has no effect"),
        (
            "  tables:",
            "  tables:\n    - {name: GLB, actions: [{name: read, energy: 1}]}",
            "tables of `GLB` have no effect",
        ),
        (
            "ERT:",
            "constraints: [{target: RF, type: temporal, factors: P=1}]\nERT:",
            "breaks the constraints of `RF` on P",
        ),
        ("ERT:", "constraints: [{target: RF, type: temporal, permutation: P}]\nERT:", "on the order of its loops"),
    ],
)
def test_a_key_without_effect_gets_one_warning(old, new, warning, write):
    answer = evaluate(write(WHOLE.replace(old, new, 1)))
    assert answer["energy_pj"] == ENERGY_PJ
    (given,) = answer["warnings"]
    assert warning in given


def test_aliases_that_multiply_are_refused(write):
    lines = ["a0: &a0 [1, 1]", *(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]" for n in range(1, 30))]
    with pytest.raises(dse.SpecError, match="check the aliases"):
        evaluate(write("\n".join(lines)))


@pytest.mark.parametrize("inputs", [None, 3, [], [{}], "nowhere.yaml", ".", {}])
def test_what_is_no_input_is_refused(inputs):
    with pytest.raises(dse.SpecError):
        evaluate(inputs)


def _spots(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from _spots(value[key])


ODD = [
    None,
    True,
    0,
    -1,
    1.5,
    10**30,
    float("nan"),
    float("inf"),
    "",
    "x",
    "1/0",
    "K",
    [],
    [[]],
    [1],
    ["K"],
    {},
    {1: 2},
]


@tries(400)
@given(st.integers(0, 2**32))
def test_any_value_anywhere_gives_an_answer_or_our_error(seed):
    rng = Random(seed)
    rule = {"target": "RF", "type": "temporal", "maximize_dims": ["K"], "factors_only": ["R=3", "P=2"]}
    inputs = small(constraints={"targets": [rule]}, variables={"A": 1}, mapper={"optimization_metric": "edp"})
    owner, key = rng.choice(list(_spots(inputs)))
    owner[key] = rng.choice(ODD)
    with suppress(dse.DseError):
        assert json.dumps(evaluate(inputs), allow_nan=False)
        assert dse.convert(inputs)["chip"]
