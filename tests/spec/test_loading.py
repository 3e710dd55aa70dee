import pytest

import dse
from dse.spec.catalogue import shipped
from dse.spec.writer import dump_yaml
from dse.study.spec import load_spec

CLUSTER = """\
chip: h100_sxm
devices: 64
network:
  - {name: node, size: 8, bandwidth: 450 GB/s, latency: 1 us}
  - {name: fabric, topology: fat_tree, size: auto, bandwidth: 400 Gb/s, latency: 5 us}
workload: {base: bert_base, samples: 1e9}
"""


@pytest.mark.parametrize("name", shipped())
def test_every_shipped_spec_loads_and_reads_back(name, write):
    data = load_spec(name).to_dict()
    assert load_spec(write(dump_yaml(data))).to_dict() == data


@pytest.mark.parametrize(
    "saved",
    [
        CLUSTER + "---\n",
        CLUSTER.replace(": ", ":\t").replace("64", "64\t# a\tb"),
        CLUSTER.replace("h100_sxm", "H100 SXM\u200b").replace("fat_tree", "fat tree").replace("GB/s", "GB/sec"),
        'format: "1"\n' + CLUSTER.replace("64", "64.0"),
        ("# coût\n" + CLUSTER).encode("cp1252"),
        CLUSTER.replace("\n", " \t\n"),
        CLUSTER.replace("450 GB", "450\u00a0GB"),
        CLUSTER.replace("chip: h100_sxm", "Chip: H100-SXM").replace("fat_tree", "Fat-Tree").replace("auto", "AUTO"),
        CLUSTER.replace("64", "064").replace("1e9", "1_000_000_000"),
        "---\n"
        + CLUSTER.replace("{name: node,", "&node {name: node,").replace("{name: fabric,", "{<<: *node, name: fabric,"),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(saved, write):
    assert load_spec(write(saved, "my spec é.yaml")).sections == load_spec(write(CLUSTER)).sections


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "bandwidth: 450",
            "bandwith: 450",
            "spec.yaml:4: `network.node.bandwith`: unknown key; did you mean `bandwidth`?",
        ),
        ("450 GB/s", "450", "spec.yaml:4: `network.node.bandwidth`: `450` needs a unit, as in `450 GB/s`"),
        (
            "1 us",
            "1 GB",
            "spec.yaml:4: `network.node.latency`: `1 GB` is the wrong kind of quantity; write it like `5 us`",
        ),
        ("5 us", "-5 us", "spec.yaml:5: `network.fabric.latency`: `-5 us` must be zero or more"),
        (
            "bert_base",
            '"C:\\models"',
            "spec.yaml:6: not valid YAML: a backslash in double quotes starts an escape; write `/` in a path",
        ),
        (
            "devices: 64",
            "plan:\n  tp:\n    - 2\n    - -4",
            "spec.yaml:5: `plan.tp.1`: should be greater than 0, not `-4`",
        ),
        (
            "h100_sxm",
            "{base: h100_sxm, levels: {hbm: {size: 80 Gb}}}",
            "spec.yaml:1: `chip.levels.hbm.size`: `80 Gb` counts bits, 8 to a byte; write `GB` for bytes, or "
            "`Gbit` for bits",
        ),
        ("size: 8", "size: 0", "spec.yaml:4: `network.node.size`: should be greater than 0, not `0`"),
        (", bandwidth: 450 GB/s", "", "spec.yaml:4: `network.node.bandwidth`: missing; add it"),
        (
            "fat_tree",
            "fat_tre",
            "spec.yaml:5: `network.fabric.topology`: `fat_tre` is not a choice here; did you mean `fat_tree`?",
        ),
        ("name: fabric", "name: Node", "spec.yaml:5: `network.Node.name`: `Node` is used twice; rename one"),
        (
            "64",
            "60",
            "spec.yaml:2: `devices`: the tiers (node 8 x fabric auto) cannot make 60; "
            "change it, or `network.node.size`",
        ),
        ("64", "64\ndevices: 8", "spec.yaml:3: `devices`: given twice, first at spec.yaml:2; keep one"),
        ("64", "true", "spec.yaml:2: `devices`: expected a number, not `true`"),
        (
            "h100_sxm",
            "h100_sxn",
            "spec.yaml:1: `chip`: no file or shipped spec is called `h100_sxn`; did you mean `h100_sxm`?",
        ),
        ("h100_sxm", "resnet50", "spec.yaml:1: `chip`: `resnet50` describes no chip; `dse list` shows what ships"),
        ("samples", "sampels", "spec.yaml:6: `workload.sampels`: unknown key; did you mean `samples`?"),
        (
            "chip:",
            "format: 2\nchip:",
            "spec.yaml:1: `format`: this release reads format 1, not `2`; a newer dse may read it",
        ),
        (
            "chip:",
            "base: spec.yaml\nchip:",
            "spec.yaml:1: `base`: `spec.yaml` leads back to itself; remove one link of the cycle",
        ),
        ("  - {name: node", "\t- {name: node", "spec.yaml:4: a tab; YAML takes spaces only"),
        (
            "64",
            "!!python/name:os.system ''",
            "spec.yaml:2: specs have no tags; remove `tag:yaml.org,2002:python/name:os.system`",
        ),
    ],
)
def test_one_error_names_file_line_field_and_mend(old, new, message, write):
    with pytest.raises(dse.SpecError) as error:
        load_spec(write(CLUSTER.replace(old, new)))
    assert str(error.value) == message


@pytest.mark.parametrize(
    ("changes", "lines"),
    [
        ({"450 GB/s": "fast", "1 us": "1", "samples": "sampels"}, "446"),
        ({"h100_sxm": "h100_sxn", "bert_base": "bert_bse", "size: 8": "size: 0"}, "146"),
        ({"devices: 64": "chip: b200", "name: fabric": "name: a, name: b"}, "25"),
        ({"h100_sxm": "{base: h100_sxm, clock: 3, compute: {fp8: 2 TOPZ, bf16: 1 GB}}", "1e9": "0"}, "1116"),
        ({"workload: {base: bert_base, samples: 1e9}": "workloads:\n- bert_bse\n- vit_bse"}, "78"),
        ({"devices: 64": "technology: {links: {}}", "1e9": "0"}, "26"),
        ({"workload: {base: bert_base, samples: 1e9}": "workloads: [{name: vit_base, wieght: 1, hidden: 0}]"}, "66"),
    ],
)
def test_several_mistakes_are_reported_together(changes, lines, write):
    text = CLUSTER
    for old, new in changes.items():
        text = text.replace(old, new)
    with pytest.raises(dse.SpecError) as error:
        load_spec(write(text))
    assert sorted(line.split(":")[1] for line in str(error.value).splitlines()) == list(lines)


@pytest.mark.parametrize("written", ["4 pj/bit", "4 PJ/BIT"])
def test_a_chips_energy_is_never_in_petajoules(written):
    chip = load_spec("eyeriss", set={"chip.levels.buffer.read_energy": written}).sections.chip
    assert chip.levels[1].read_energy == 32e-12


def test_an_error_in_a_base_points_into_that_file(write):
    write("chip:\n  base: eyeriss\n  clock: 3\n", "parts/chip.yaml")
    with pytest.raises(dse.SpecError, match=r"^parts/chip.yaml:3: `chip.clock`"):
        load_spec(write("chip: chip.yaml", "parts/top.yaml"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("- 1", "no keys"),
        ("a: 1\n---\nb: 2", "second `---`"),
        ("```yaml\na: 1\n```", "backtick"),
        ("a: [1,024]", "thousands"),
        ("a: [512, 8,192]", "thousands"),
        ("workload: {layers: 12, hidden: 768}", "`workload.family`: missing"),
        ('a: "\\e[32m"', "control character"),
        ("a: &a [*a]", "aliases"),
        ("a: " + "[" * 5000, "nested|not valid"),
        (b"\x00\x01\x02", "not text"),
        ("a0: &a0 [1, 1]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(25)), "aliases"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_what_is_no_spec_is_refused(text, cause, write):
    with pytest.raises(dse.SpecError, match=cause):
        load_spec(write(text))


def test_base_merges_maps_by_key_and_lists_by_name(write):
    text = """
        base: h100_cluster
        network: [{name: rack, size: 4, bandwidth: 1 TB/s, latency: 2 us}, {name: FABRIC, latency: 9 us}]
        workload: {layers: 2}
        chip: {price: null}
    """
    spec = load_spec(write(text))
    assert [(tier.size, tier.latency_s) for tier in spec.tiers] == [(8, 5e-7), (4, 2e-6), (32, 9e-6)]
    assert (spec.workload.layers, spec.workload.hidden) == (2, 12288)
    assert spec.sections.chip.price is None
    assert spec.sections.explore is None


def test_null_deletes_a_named_item():
    spec = load_spec({"base": "h100_cluster", "devices": 8, "network": {"fabric": None}})
    assert [tier.name for tier in spec.tiers] == ["node"]


def test_a_named_part_replaces_the_inherited_one():
    assert load_spec({"base": "h100_cluster", "chip": "eyeriss"}).sections.chip == load_spec("eyeriss").sections.chip


def test_settings_follow_dotted_paths_and_leave_the_shipped_spec_alone():
    changes = {"chip.levels.Buffer.fanout.y": 4, "chip": "eyeriss", "plan.tp": 2, "technology.facility.pue": 1.5}
    sections = load_spec("h100_cluster", set=changes).sections
    assert (sections.chip.units, sections.plan.tp, sections.technology.facility.pue) == (56, (2,), 1.5)
    assert load_spec("eyeriss").sections.chip.units == 168
    assert load_spec("eyeriss").sections.technology.facility.pue == 1.2


@pytest.mark.parametrize(
    ("path", "mend"),
    [
        ("chip.levels.hmb.size", "has no `hmb`"),
        ("chip.clok", "did you mean `clock`"),
        ("devices.x", "single value"),
        ("a..b", "not a path"),
    ],
)
def test_a_bad_path_is_refused(path, mend):
    with pytest.raises(dse.SpecError, match=mend):
        load_spec("h100_cluster", set={path: 1})


def test_a_workload_replaces_the_specs_and_drops_the_pins(write):
    own = write("global_batch: 8\nlayers: [{op: gemm, n: 4, k: 4}]")
    spec = load_spec({"base": "h100_cluster", "plan": {"tp": 8}}, workload=own, set={"plan.pp": 1})
    assert (spec.workload.graph.macs, spec.sections.plan.tp, spec.sections.plan.pp) == (16, (), (1,))


def test_part_of_a_technology_is_told_to_name_its_base():
    with pytest.raises(dse.SpecError, match=r"^[^\n]*add `base: technology`$"):
        dse.load({"chip": "h100_sxm", "technology": {"links": {"switch_radix": 72}}})


def test_picking_one_of_the_workloads_drops_the_others_objectives():
    question = {"vary": {"chip.levels.l2.fanout": [96, 132]}, "minimize": ["bert.time_s", "vit.time_s", "price_usd"]}
    items = [{"name": "bert", "base": "bert_base"}, {"name": "vit", "base": "vit_base"}]
    loaded = dse.load({"chip": "h100_sxm", "workloads": items, "explore": question}, workload="bert")
    assert loaded.to_dict()["explore"]["minimize"] == ["bert.time_s", "price_usd"]


@pytest.mark.parametrize(
    ("part", "keys"),
    [
        ("chip", "base: h100_sxm, compute: {bf16: 500 TFLOPS}"),
        ("workload", "layers: [{op: gemm, n: 8, k: 8}]"),
        ("software", "base: vllm, serving: {max_running: 4}"),
    ],
)
def test_a_file_of_one_parts_keys_is_a_spec_of_that_part(part, keys, write):
    assert dse.load(write(f"{{{keys}}}")).to_dict() == dse.load(write(f"{part}: {{{keys}}}", "whole.yaml")).to_dict()


def test_json_may_name_its_schema(write):
    spec = write('{"$schema": "dse.schema.json", "chip": "h100_sxm"}', "spec.json")
    assert dse.load(spec).to_dict() == dse.load("h100_sxm").to_dict()
