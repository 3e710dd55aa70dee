import json
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import dse
from dse.report.origins import COMMENT_COLUMN, spec_text
from dse.spec.catalogue import shipped
from dse.spec.reader import read_value
from dse.spec.tree import Place
from dse.study.spec import load_spec
from tests.sampling import tries

GPU = """\
chip:
  name: "GPU # 1"
  execution: waves
  process: 4 nm
  clock: 2 GHz      # boost
  levels:           # from the white paper
    - {name: hbm, size: 80 GB, bandwidth: 3 TB/s}
    - {name: l2, size: 50 MiB, fanout: 100}
    - {name: smem, size: 228 KiB}
    - {name: registers, size: 256 KiB}
  compute: {fp32: 125, bf16: 400 TFLOP/s}
  # power: 1 W
  price: 10000 USD
"""
FITTED = """\
software:
  name: lab
  kernel_launch: 3 us
  link_efficiency: 0.6
  overlap: {data: 0.7, tensor: 0.1}
  fits:
    - name: runs
      table: runs.csv
      sha256: abc
      rows: 20
      covers: [{chip: H100 SXM, kernels: [gemm]}]
      starts: {kernel_launch: 4.321 us, overlap.data: 0.5}
"""
LISTED = "[{constant: kernel_launch, value: 4.321 us}, {constant: overlap.data, value: '0.5'}]"
GEMM = {"layers": [{"op": "gemm", "m": 512, "n": 512, "k": 512}]}


def rows(spec, changes=None, workload=None):
    return {row["path"]: row for row in dse.load(spec, set=changes, workload=workload).rows()}


def origin(row):
    return row["origin"], row["source"]


def without_starts(data):
    if isinstance(data, dict):
        return {key: without_starts(value) for key, value in data.items() if key != "starts" and value is not None}
    return [without_starts(item) for item in data] if isinstance(data, list) else data


@pytest.mark.parametrize("name", shipped())
def test_what_is_shown_loads_as_the_same_spec(name, write):
    spec = load_spec(name)
    assert without_starts(load_spec(write(spec_text(spec))).to_dict()) == without_starts(spec.to_dict())


@pytest.mark.parametrize("as_json", [[], ["--json"]])
def test_what_is_shown_gives_the_same_results(as_json, cli, write):
    changes = ("--set", f"chip={write(GPU, 'gpu.yaml')}", "--set", "chip.clock=1 GHz", "--set", "devices=16")
    arguments = ("h100_cluster", "--workload", "bert_base", *changes)
    shown = write(cli("show", *arguments, *as_json)[1], "shown.json" if as_json else "shown.yaml")
    status, out, _ = cli("train", shown, "--json")
    assert (status, out) == (0, cli("train", *arguments, "--json")[1])


@pytest.mark.parametrize(
    "design", [{"chip.compute.bf16": "2 PFLOP/s"}, {"chip.levels.l2.size": "9 MiB"}, {"chip": "h100_sxm"}]
)
def test_a_study_of_what_is_shown_has_the_same_designs(design, write):
    """The port, the estimates and the default software must go on following the knobs."""
    question = {"vary": {path: [value] for path, value in design.items()}, "minimize": "time_s"}
    spec = load_spec("eyeriss" if "chip" in design else write(GPU), GEMM, {"explore": question})
    (expected,), (found,) = (
        dse.Study(source).evaluate([design]) for source in (spec.tree, write(spec_text(spec), "shown.yaml"))
    )
    assert found.metrics == expected.metrics != {}


def test_a_given_value_has_its_line_and_the_comment_there(write):
    found = rows(write(GPU), {"chip.process": "5 nm"})
    assert found["chip.clock"] == {
        "path": "chip.clock",
        "value": 2e9,
        "unit": "Hz",
        "text": "2 GHz",
        "origin": "given",
        "source": "spec.yaml:5",
        "comment": "boost",
    }
    assert origin(found["chip.process"]) == ("given", "--set")
    comments = [found[f"chip.{path}"]["comment"] for path in ("name", "levels.l2.size", "price")]
    assert comments == ["", "from the white paper", ""]


@pytest.mark.parametrize("name", ["technology", "h100_sxm", "eyeriss", "megatron", "hopper"])
def test_a_shipped_value_points_at_its_own_line(name):
    written = [row for row in rows(name).values() if row["origin"] == "given" and ".fits." not in row["path"]]
    assert len(written) > 5
    for row in written:
        file, number = row["source"].split(":")
        line = shipped()[Path(file).stem].read_text().splitlines()[int(number) - 1]
        assert f"{row['path'].rpartition('.')[2]}:" in line
        assert " ".join(line.partition(" # ")[2].split()) in row["comment"]


def test_a_rate_is_derived_and_a_gpus_defaults_say_so(write):
    found = rows(write(GPU))
    rate = found["chip.compute.bf16"]
    assert (rate["origin"], rate["text"], rate["value"]) == ("derived", "400 TFLOP/s", 1000)
    assert found["chip.peak_rate.fp32"]["value"] == 50e12
    defaults = {
        "chip.vector": 125,
        "chip.levels.smem.bandwidth": 64,
        "chip.levels.hbm.kind": "hbm",
        "chip.generation.name": "general_gpu",
        "software.name": "general",
    }
    assert {path: found[path]["value"] for path in defaults} == defaults
    assert {found[path]["origin"] for path in defaults} == {"default"}


def test_an_inherited_figure_is_derived_only_once_it_moves(write):
    assert origin(rows(write(GPU), {"chip.name": "same"})["chip.price"]) == ("given", "spec.yaml:13")
    once = dse.load("spec.yaml", set={"chip.levels.l2.fanout": 50})
    for found in (rows(once), rows(once, {"chip.clock": "1 GHz"})):
        assert origin(found["chip.price"]) == ("derived", "rescaled from the base's 10000 USD; spec.yaml:13")
        assert found["chip.price"]["value"] < 10000
        assert "400 TFLOP/s" in found["chip.compute.bf16"]["source"]
    assert origin(rows(once, {"chip.price": "$1k"})["chip.price"]) == ("given", "--set")


def test_the_estimates_shown_are_those_that_the_models_use():
    bare = dse.load("eyeriss", workload=GEMM, set={"chip.area": None, "chip.static_power": None, "chip.power": None})
    estimates = {path: row for path, row in rows(bare).items() if row["source"].startswith("`technology`")}
    assert {"chip.area", "chip.power", "chip.price", "chip.mac_energy.int16"} < set(estimates)
    expected = dse.map_layers(bare).metrics
    assert estimates["chip.power"]["value"] == expected["power_w"]
    parts = {path: row["text"] for path, row in estimates.items() if path.count(".") > 1}
    assert len(parts) == 11  # five levels' energies and areas, and the MAC
    assert dse.map_layers(bare, set=parts).metrics == pytest.approx(expected, rel=1e-3)


def test_devices_and_an_auto_size_follow_from_each_other():
    size = rows("h100_cluster", {"devices": 64})["network.fabric.size"]
    assert (size["origin"], size["text"], size["value"]) == ("derived", "auto", 8)
    devices = rows("h100_cluster", {"devices": None, "network.fabric.size": 3})["devices"]
    assert (devices["value"], *origin(devices)) == (24, "derived", "node 8 x fabric 3")


def test_a_setting_leaves_the_rest_of_a_default_profile_default(cli):
    found = rows("h100_sxm", {"technology.facility.pue": 1.5})
    assert [found[f"technology.facility.{key}"]["origin"] for key in ("pue", "lifetime")] == ["given", "default"]
    assert "pue: 1.5" in cli("show", "h100_sxm", "--set", "technology.facility.pue=1.5")[1]
    assert "pue:" not in cli("show", "h100_sxm")[1]


@pytest.mark.parametrize("text", [FITTED, re.sub("{kernel_launch: 4.*", LISTED, FITTED)], ids=["map", "list"])
def test_a_value_is_fitted_until_it_is_overridden(text, write):
    write(text, "lab.yaml")
    write("software: {base: lab.yaml, name: mine, kernel_launch: 3 us}", "mine.yaml")
    fitted = ("fitted", "to 20 rows of runs.csv, in lab; lab.yaml:5")
    own = rows("lab.yaml")
    assert [path for path, row in own.items() if row["origin"] == "fitted"] == [
        "software.kernel_launch",
        "software.overlap.data",
    ]
    for spec, source in (("mine.yaml", "mine.yaml:1"), ("lab.yaml", "--set")):
        loaded = dse.load(spec, set={"software.kernel_launch": "3 us"} if source == "--set" else None)
        assert origin(rows(loaded)["software.kernel_launch"]) == ("given", source)
        assert origin(rows(loaded)["software.overlap.data"]) == fitted
        saved = rows(loaded.to_dict())
        assert [saved[f"software.{key}"]["origin"] for key in ("kernel_launch", "overlap.data")] == ["given", "fitted"]


def test_a_fit_of_the_same_name_claims_only_what_it_lists_itself(write):
    write(FITTED, "lab.yaml")
    refit = """
        software:
          base: lab.yaml
          name: mine
          kernel_launch: 9 us
          link_efficiency: 0.5
          fits: [{name: runs, table: new.csv, rows: 5, starts: {link_efficiency: 0.6}}]
    """
    found = rows(write(refit))
    assert origin(found["software.kernel_launch"]) == ("given", "spec.yaml:5")
    assert found["software.link_efficiency"]["source"].startswith("to 5 rows of new.csv, in mine")
    assert found["software.overlap.data"]["source"].startswith("to 20 rows of runs.csv, in lab")


def test_a_profile_alone_shows_its_fit_without_the_starts(cli, write):
    status, out, _ = cli("show", write(FITTED))
    assert status == 0
    assert re.search(r"kernel_launch: 3 us +# fitted to 20 rows of runs.csv, in lab \(spec.yaml:3\)", out)
    assert "4.321" not in out
    assert "technology" not in out
    assert load_spec(write(out)).sections.software.fits[0].covers[0].chip == "H100 SXM"


def test_a_generation_beside_a_chip_is_refused():
    with pytest.raises(dse.SpecError, match="`generation`: this is part of the chip"):
        dse.load({"chip": "h100_sxm", "generation": "ampere"})


def test_json_has_the_librarys_facts(cli):
    shown, loaded = json.loads(cli("show", "h100_cluster", "--json")[1]), dse.load("h100_cluster")
    assert (shown.pop("origins"), shown.pop("sources")) == (loaded.rows(), loaded.sources())
    assert shown.pop("metrics")["power_w"] == 700
    assert shown == loaded.to_dict()
    assert "Jouppi" in " ".join(loaded.sources()["arch_specs/profiles/technology.yaml"])


def test_the_chip_and_workload_come_first_and_origins_line_up(cli):
    out = cli("show", "h100_cluster")[1]
    assert re.findall(r"(?m)^(\w+):", out)[:3] == ["format", "workload", "chip"]
    assert {line.index("# given") for line in out.splitlines() if "# given" in line} == {COMMENT_COLUMN}


def test_blocks_of_layers_are_one_row_each_until_one_is_changed(write):
    layer = {"name": "a", "op": "gemm", "m": 2, "n": 2, "k": 2}
    workload = {"layers": [{"name": "block", "op": "block", "layers": [layer, layer | {"name": "b"}]}]}
    assert [path for path in rows({"workload": workload}) if "layers" in path] == ["workload.layers.block"]
    spec = load_spec({"workload": workload}, set={"workload.layers.block.layers.b.k": 4})
    assert load_spec(write(spec_text(spec))).sections == spec.sections
    assert re.search(r"k: 4 +# given \(--set\)", spec_text(spec))


NAMES = st.text(st.characters(min_codepoint=9, exclude_categories=["Cs"]) | st.sampled_from("#:,'\"{[-\n \x85\u2028"))


@tries(40)
@given((NAMES | st.sampled_from(["tRuE", "nuLL", "1e3", "a # b", "x" * 300])).filter(str.strip))
def test_any_name_stays_text(name):
    changes = {"chip.name": name, "network": [{"name": name, "size": 2, "bandwidth": "1 GB/s", "latency": "1 us"}]}
    text = spec_text(load_spec("eyeriss", set=changes))
    assert all(line.isprintable() for line in text.split("\n"))
    if not re.search(r"[\x0b-\x1f]", name):  # which no spec's file may hold
        data = read_value(text, Place("shown"))
        assert data["chip"]["name"] == data["network"][0]["name"] == name


def test_a_files_name_and_comments_cannot_add_a_key(cli, write):
    name = write(GPU.replace("# boost", "# \u202e[red]boost"), "a\ndevices: 9\x1b[2J.yaml")
    out = cli("show", name)[1]
    assert all(line.isprintable() for line in out.split("\n"))
    assert r"\u202e[red]boost" in out
    assert without_starts(load_spec(write(out)).to_dict()) == without_starts(load_spec(name).to_dict())


def test_the_list_has_every_name_once_under_its_kind(cli):
    blocks = [block.splitlines() for block in cli("list")[1].split("\n\n")[:-1]]  # the last says where
    kinds = {title: [line.split()[0] for line in lines] for title, *lines in blocks}
    assert sorted(name for names in kinds.values() for name in names) == sorted(shipped())
    samples = ("eyeriss", "h100_cluster", "resnet50", "hopper", "megatron", "hopper_links", "infiniband", "technology")
    assert list(kinds) == [
        "Chips",
        "Clusters",
        "Workloads",
        "Generations",
        "Software",
        "Scale-up links",
        "Scale-out links",
        "Technology",
    ]
    assert all(sample in names for sample, names in zip(samples, kinds.values(), strict=True))


def test_a_default_that_follows_from_other_keys_is_the_one_in_use():
    shown = rows("bert_base", dict.fromkeys(["workload.ffn_hidden"]))
    keys = [f"workload.{key}" for key in ("ffn_hidden", "kv_heads", "head_dim", "qkv_bias", "mlp_bias")]
    assert {shown[key]["origin"] for key in keys} == {"default"}
    given = load_spec("bert_base", set={key: shown[key]["value"] for key in keys})
    assert given.workload.graph.blocks == load_spec("bert_base").workload.graph.blocks
    latency = rows("h100_cluster", {"network.node.latency": None})["network.node.latency"]
    assert (latency["origin"], latency["value"]) == ("default", 0.5e-6)
