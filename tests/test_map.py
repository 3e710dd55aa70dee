"""`dse map` as users meet it: chips' keys, reports, saved mappings, limits and errors."""

import json
import signal

import pytest

import dse
from dse.mapper.exact import solver

CONV = {
    "precision": "int16",
    "layers": [{"name": "conv", "op": "conv", "c_in": 128, "c_out": 128, "height": 28, "filter": 3}],
}
ROW = """\
chip:
  process: 65 nm
  clock: 1 GHz
  levels:
    - {name: dram, read_energy: 100 pJ/B, fanout: 2}
    - {name: buffer, size: 16 B, read_energy: 1 pJ/B}
  compute: {int8: 1}
  mac_energy: {int8: 0.5 pJ}
  static_power: 0 W
workload:
  precision: int8
  layers:
    - {name: row, op: einsum, dims: {K: 2, P: 8, R: 3}, weights: [K, R], inputs: [P + R], outputs: [K, P]}
"""
GIVEN = """\
mapping:
  layers:
    - name: row
      levels:
        - {name: dram, temporal: {P: 4}, x: {K: 2}}
        - {name: buffer, temporal: [[P, 2], [R, 3]]}
"""


def counts(result):
    return {
        (row["level"], row["tensor"]): (row["reads"], row["fills"], row["updates"]) for row in result.layers[0].accesses
    }


def test_a_given_mapping_has_the_counts_worked_out_by_hand(write):
    result = dse.map_layers(write(ROW + GIVEN))
    assert counts(result) == {
        ("dram", "weights"): (6, 0, 0),
        ("dram", "inputs"): (10, 0, 0),
        ("dram", "outputs"): (0, 0, 16),
        ("buffer", "weights"): (48, 6, 0),
        ("buffer", "inputs"): (48, 20, 0),
        ("buffer", "outputs"): (32, 0, 48),
    }
    (layer,) = result.layers
    assert [row["occupancy"] for row in layer.accesses] == [None] * 3 + [3 / 16, 4 / 16, 2 / 16]
    assert result.metrics["energy_j"] == pytest.approx((32 * 100 + 202 * 1 + 48 * 0.5) * 1e-12, rel=1e-9, abs=0)
    assert (layer.time_s, layer.compulsory_bytes, layer.optimal, layer.gap) == (24e-9, 32, False, None)


@pytest.mark.parametrize(
    ("change", "level", "tensor", "expected"),
    [
        ({"chip.levels.dram.fanout.multicast": False}, "dram", "inputs", (20, 0, 0)),
        ({"chip.levels.dram.fanout.multicast": ["inputs"]}, "dram", "inputs", (10, 0, 0)),
        ({"chip.levels.buffer.keeps": ["inputs", "outputs"]}, "dram", "weights", (48, 0, 0)),
    ],
)
def test_a_key_changes_the_counts(write, change, level, tensor, expected):
    assert counts(dse.map_layers(write(ROW + GIVEN), set=change))[level, tensor] == expected


def test_without_reduction_each_child_updates_its_parent(write):
    levels = [{"name": "dram", "temporal": {"K": 2, "P": 8}, "x": {"R": 3}}]
    spec, wide = write(ROW), {"chip.levels.dram.fanout": 3, "mapping.layers": [{"name": "row", "levels": levels}]}
    assert counts(dse.map_layers(spec, set=wide))["dram", "outputs"] == (0, 0, 16)
    unreduced = wide | {"chip.levels.dram.fanout.reduction": False}
    assert counts(dse.map_layers(spec, set=unreduced))["dram", "outputs"] == (32, 0, 48)


def test_wide_sums_and_dear_updates_are_priced(write):
    changes = {"chip.word_size.outputs": "32 bit", "chip.levels.buffer.update_energy": "3 pJ/B"}
    (layer,) = dse.map_layers(write(ROW + GIVEN), set=changes).layers
    assert layer.traffic_bytes["dram"] == 6 + 10 + 4 * 16
    assert layer.energy_parts_j["buffer"] == pytest.approx((122 + 4 * 32 + 4 * 48 * 3) * 1e-12, rel=1e-9, abs=0)


@pytest.mark.parametrize(
    ("change", "status", "message"),
    [
        ("chip.levels.buffer.size=8B", 3, "spec.yaml:16: `mapping.layers.row`: `buffer` holds 8 B, but needs 9 B"),
        ("chip.levels.buffer.buffering=2", 3, "needs 18 B (weights 3 B + inputs 4 B + outputs 2 B, 2 copies of each)"),
        ("chip.levels.dram.fanout=1", 3, "`dram` spreads 2 ways along X, but its fan-out there is 1"),
        ("chip.levels.buffer.dataflow.order=[R,P]", 3, "`buffer` loops over P, R, but its dataflow ends with R, P"),
        ("chip.levels.buffer.dataflow.temporal=[R]", 3, "`buffer` has P = 2 in time, but its dataflow allows 1"),
        ("mapping.layers.row.levels.dram.temporal={P: 3}", 3, "the loops over P multiply to 6, but P is 8"),
        ("mapping.layers.row.levels.dram.temporal={M: 4}", 2, "the layer has no M; use N, K, P, R"),
        ("mapping.layers.row.levels.dram.temporal=[P, 4]", 2, "expected loops, the outermost first"),
        ("mapping.layers.row.levels.dram.name=drum", 2, "did you mean `dram`?"),
        ("mapping.layers.row.name=rows", 2, "did you mean `row`?"),
        ("chip.levels.dram.dataflow.order=[K, others]", 2, "`others` has no place here"),
        ("mapping.time_limit=5", 2, "`5` needs a unit"),
        ("chip.levels.dram.dataflow.x={K: 4}", 2, "asks for 4 ways, but the fan-out has 2"),
        ("chip.levels.dram.dataflow.x={K: 0}", 2, "expected a whole number, `any` or bounds"),
        ("chip.levels.dram.dataflow.x={K: {min: 2, max: 1}}", 2, "less than `min`"),
        ("chip.levels.dram.dataflow.order=K C", 2, "list several as `[K, C]`"),
        ("chip.levels.dram.dataflow.order=[K, k]", 2, "K is listed twice"),
        ("chip.levels.dram.fanout.multicast=[outputs]", 2, "use `reduction`"),
        ("chip.levels.buffer.fanout.systolic=weights", 2, "add a level below with `keeps: [weights]`"),
        ("chip.levels.buffer.buffering=0.5", 2, "buffering"),
        ("chip.word_size.sums=4B", 2, "use one of `weights`, `inputs`, `outputs`"),
    ],
)
def test_a_mistake_is_named(write, cli, change, status, message):
    code, out, err = cli("map", write(ROW + GIVEN), "--set", change)
    assert (code, out) == (status, "")
    assert message in err


def test_a_file_of_mappings_gives_only_its_layers_and_can_be_changed(write):
    saved = write(GIVEN + "  objective: latency\n", "saved.yaml")
    result = dse.map_layers(
        write(ROW),
        mapping=saved,
        set={"mapping.layers.row.levels.buffer.keeps": "inputs", "chip.levels.buffer.keeps": "auto"},
    )
    assert result.objective == "edp"
    assert result.layers[0].mapping["levels"][1]["keeps"] == ["inputs"]


def test_a_layer_is_given_once_whatever_it_is_called(write):
    tile = {"name": "qkv", "tile": {"m": 64, "n": 64}}
    dse.export(dse.map_layers("h100_sxm", workload="bert_base", mapping={"layers": [tile]}), write("", "saved.yaml"))
    names = [layer["name"] for layer in dse.load("saved.yaml").to_dict()["mapping"]["layers"]]
    assert [name for name in names if "qkv" in name] == ["layer.qkv"]
    with pytest.raises(dse.SpecError, match="given twice"):
        dse.map_layers("h100_sxm", workload="bert_base", mapping={"layers": [tile, tile | {"name": "layer.qkv"}]})


def test_a_file_that_cannot_be_saved_is_refused_before_the_search(write, cli):
    assert cli("map", write(ROW), "--out", "row.txt")[:2] == (2, "")


def test_a_given_mapping_that_pads_much_draws_a_warning_or_is_refused(write):
    spec, longer = write(ROW + GIVEN), {"mapping.layers.row.levels.dram.temporal.P": 40}
    assert (
        "pad `row` far beyond the layer's size, the first to K=2 P=80 R=3"
        in dse.map_layers(spec, set=longer).warnings[0]
    )
    with pytest.raises(dse.InfeasibleError, match=r"`mapping\.padding` is false"):
        dse.map_layers(spec, set=longer | {"mapping.padding": False})


@pytest.mark.parametrize(("rows", "columns", "summed", "strays"), [("M", "N", "K", "M"), ("N", "K", "C", None)])
def test_letters_that_a_dataflow_would_misread_draw_a_warning(rows, columns, summed, strays):
    tensors = {"weights": [columns, summed], "inputs": [rows, summed], "outputs": [rows, columns]}
    layer = {"op": "einsum", "dims": dict.fromkeys([rows, columns, summed], 8)} | tensors
    workload = {"precision": "int8", "global_batch": 1, "samples": 1, "layers": [layer]}
    for task in (dse.map_layers, dse.train):
        warnings = task("output_stationary", workload=workload).warnings
        assert [f"departs from them in {strays}" in each for each in warnings] == [True] * bool(strays)


def test_a_dataflow_that_names_no_layers_dimension_draws_a_warning(write):
    (warning,) = dse.map_layers(write(ROW), set={"chip.levels.dram.dataflow.x": ["M", "K"]}).warnings
    assert "names M, which no layer has" in warning


@pytest.mark.parametrize(
    ("chip", "workload"),
    [
        ("eyeriss", "mobilenet_v2"),
        ("simba", "bert_base"),
        ("output_stationary", "resnet50"),
        ("h100_sxm", "mobilenet_v2"),
    ],
)
def test_a_saved_mapping_evaluates_identically(cli, chip, workload):
    def figures(*arguments):
        result = json.loads(cli("map", *arguments, "--json")[1])
        return result["metrics"], [(layer["mapping"], layer["accesses"]) for layer in result["layers"]]

    found = figures(chip, "--workload", workload, "--out", "saved.yaml")
    assert figures("saved.yaml") == found
    assert (
        figures(chip, "--workload", workload, "--mapping", "saved.yaml", "--objective", "energy")[1][0] == found[1][0]
    )
    assert "given" in cli("map", "saved.yaml")[1]


@pytest.mark.parametrize(
    ("chip", "across"),
    [("eyeriss", "PKNGRC"), ("simba", "KCGNPQ"), ("weight_stationary", "KCRS"), ("output_stationary", "KNPQ")],
)
def test_each_shipped_dataflow_proves_a_layer_and_its_parts_add_up(chip, across):
    (layer,) = dse.map_layers(chip, workload=CONV).layers
    assert layer.optimal
    assert {dim for level in layer.mapping["levels"] for axis in "xy" for dim, _ in level.get(axis, ())} <= set(across)
    by_level = {
        name: sum(row["energy_j"] for row in layer.accesses if row["level"] == name) for name in layer.traffic_bytes
    }
    assert by_level == pytest.approx({name: layer.energy_parts_j[name] for name in by_level})
    assert layer.traffic_bytes["dram"] >= layer.compulsory_bytes


def test_filling_and_draining_take_the_shine_off_a_large_array():
    gemm = {"precision": "int8", "layers": [{"op": "gemm", "m": 128, "k": 16, "n": 128}]}
    fast = {"chip.levels.dram.bandwidth": None}
    real = dse.map_layers("output_stationary", workload=gemm, set=fast, objective="latency")
    ideal = dse.map_layers("output_stationary", workload=gemm, set=fast | {"chip.levels.buffer.fanout.systolic": None})
    assert (real.metrics["time_s"], ideal.metrics["time_s"]) == pytest.approx(((2 * 128 + 128 + 16 - 2) * 1e-9, 16e-9))
    assert real.layers[0].bottleneck == "array"


def test_each_objective_wins_on_itself_and_lies_on_the_front():
    odd = {"precision": "int16", "layers": [{"op": "conv", "c_in": 48, "c_out": 96, "height": 13, "filter": 3}]}
    lean = {"chip.static_power": "0 W"}
    front = dse.map_layers("eyeriss", workload=odd, set=lean, front=True).layers[0].front
    for objective, point in (("latency", front[0]), ("energy", front[-1])):
        metrics = dse.map_layers("eyeriss", workload=odd, set=lean, objective=objective).metrics
        assert (metrics["time_s"], metrics["energy_j"]) == pytest.approx((point["time_s"], point["energy_j"]))
    assert front[0]["time_s"] < front[-1]["time_s"]


def test_a_gpu_has_a_front_of_tiles():
    (layer,) = dse.map_layers("h100_sxm", workload="bert_base", layer="qkv", front=True).layers
    lean = dse.map_layers("h100_sxm", workload="bert_base", layer="qkv", objective="energy")
    assert (layer.front[0]["time_s"], layer.front[-1]["energy_j"]) == (layer.time_s, lean.metrics["energy_j"])


def test_the_report_explains_a_layer(write, cli):
    _, out, _ = cli("map", write(ROW))
    for phrase in ("optimal for edp", "100 pJ/B (given)", "1.00 times the compulsory 32", "Mapspace: every loop nest"):
        assert phrase in out


def test_no_time_gives_mappings_with_gaps(cli):
    code, out, err = cli("map", "simba", "--workload", "resnet50", "--time-limit", "0", "--set", "chip.clock=0.9GHz")
    assert code == 0
    assert "gap" in out
    assert "not proven optimal, since the search was stopped" in err


def test_no_time_for_fronts_leaves_each_layer_its_one_mapping():
    result = dse.map_layers("simba", workload=CONV, set={"chip.clock": "0.7 GHz"}, front=True, time_limit=0)
    assert [(len(layer.front), layer.front_is_whole) for layer in result.layers] == [(1, False)]


def test_a_stopped_milp_is_no_worse_than_a_hasty_search():
    options = {"workload": "bert_base", "layer": "mlp_up", "set": {"chip.clock": "0.6 GHz"}, "time_limit": 0}
    by_milp, hasty = (dse.map_layers("simba", method=method, **options) for method in ("milp", "lattice"))
    assert by_milp.metrics["edp_j_s"] <= hasty.metrics["edp_j_s"]


def test_ctrl_c_prints_the_best_so_far(cli, monkeypatch):
    def grow_and_interrupt(*arguments, grow=solver.grow):
        monkeypatch.setattr(solver, "grow", grow)
        signal.raise_signal(signal.SIGINT)
        return grow(*arguments)

    dse.map_layers("simba", workload=CONV)  # compiles
    monkeypatch.setattr(solver, "grow", grow_and_interrupt)
    code, out, _ = cli("map", "simba", "--workload", "bert_base", "--set", "chip.clock=0.8GHz", "--json")
    assert code == 130
    assert any(layer["gap"] for layer in json.loads(out)["layers"])
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_the_milp_takes_the_layers_for_which_it_is_exact(write):
    spec, gemm = write(ROW), {"name": "gemm", "op": "gemm", "m": 6, "k": 4, "n": 3}
    workload = {"precision": "int8", "layers": [gemm, CONV["layers"][0]]}
    by_milp, exact = (dse.map_layers(spec, workload=workload, method=method) for method in ("milp", "lattice"))
    assert by_milp.metrics == pytest.approx(exact.metrics)
    assert "the MILP did not map `conv`" in by_milp.warnings[0]
