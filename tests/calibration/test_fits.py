"""Fitting finds constants that we hid in synthetic rows, and its records repeat."""

import csv
import json
import random
import shlex
from hashlib import sha256
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

import dse
from dse.calibration.cases import Batch, read_cases
from dse.calibration.fit.constants import value_at, with_value, written
from dse.calibration.fit.least_squares import fit, folds
from dse.calibration.fit.new import choose_constants
from dse.calibration.fit.rewriting import rewritten
from dse.calibration.kinds.chips import CHIPS
from dse.calibration.kinds.kernels import KERNELS
from dse.calibration.table import read_table
from dse.spec.reader import read_value
from dse.spec.tree import Place
from dse.study.spec import load_spec

EFFICIENCY, BANDWIDTH = "chip.generation.gemm.compute_efficiency", "chip.generation.vector.memory_efficiency"
LAUNCH = "software.kernel_launch"
SLOW_HBM = {BANDWIDTH: 0.4, LAUNCH: "12 us"}


def gemms(count, seed=0):
    draw = random.Random(seed)
    return [
        {"gpu": "h100_sxm", "op": "gemm", "m": round(2 ** draw.uniform(0, 15))}
        | {side: draw.choice([1024, 16384]) for side in "nk"}
        for _ in range(count)
    ]


def adds(gpu="h100_sxm", families=(1024, 8192), **cells):
    return [{"gpu": gpu, "op": "add", "m": 8**power, "n": n} | cells for n in families for power in range(7)]


def measure(rows, truth, noise=0.0):
    draw, answers = random.Random(1), dse.predict(rows, set=truth).rows()
    times = (answer["predicted_s"] * draw.lognormvariate(0, noise) for answer in answers)
    return [row | {"measured_s": time_s} for row, time_s in zip(rows, times, strict=True)]


def save(rows, name="lab.csv"):
    Path(name).parent.mkdir(exist_ok=True)
    with open(name, "w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return name


def fitted(result):
    return {(row["profile"], row["constant"]): row["fitted"] for row in result.rows()}


def test_noisy_rows_with_outliers_find_the_constants(write):
    truth = {EFFICIENCY: 0.55, "chip.generation.waves.memory_efficiency": 0.6, LAUNCH: "9 us"}
    rows = measure(gemms(40), truth, noise=0.03)
    rows[3]["measured_s"] *= 8
    rows[11]["measured_s"] /= 5
    result = dse.calibrate(rows, out="mine.yaml")
    found = fitted(result)
    assert found["hopper", "gemm.compute_efficiency"] == pytest.approx(0.55, rel=0.08)
    assert found["hopper", "waves.memory_efficiency"] == pytest.approx(0.6, rel=0.1)
    assert ("general", "kernels.gemm_efficiency") not in found  # one framework cannot tell it from the chip's
    assert not [name for _, name in found if name.startswith(("attention", "vector", "fp32"))]
    fresh = measure(gemms(200, seed=1), truth)
    assert dse.predict(fresh, profile="mine.yaml").metrics["mape"] < 0.05 < 0.3 < dse.predict(fresh).metrics["mape"]
    assert dse.predict(rows, profile="mine.yaml").metrics["mape"] == pytest.approx(result.metrics["mape_after"])


def test_twenty_rows_of_noise_move_a_right_profile_by_less_than_the_noise(write):
    result = dse.calibrate(measure(gemms(20), {}, noise=0.1), out="mine.yaml")
    assert dse.predict(measure(gemms(200, seed=1), {}), profile="mine.yaml").metrics["mape"] < 0.08
    assert "no better than its start" in result.warnings[-1]


def test_two_frameworks_on_one_chip_tell_their_efficiencies_apart():
    large = [{"gpu": "h100_sxm", "op": "gemm", "m": m, "n": 8192, "k": 8192} for m in (4096, 8192, 16384)]
    rows = [
        row
        for framework, share in (("general", 0.7), ("cuda", 0.35))
        for row in measure(
            [row | {"framework": framework} for row in large], {"software.kernels.gemm_efficiency": share}
        )
    ]
    found = fitted(dse.calibrate(rows))
    ratio = found["cuda", "kernels.gemm_efficiency"] / found["general", "kernels.gemm_efficiency"]
    assert ratio == pytest.approx(0.5, rel=0.1)


def test_held_out_rows_have_no_say_in_their_own_prediction():
    rows = measure(adds(families=[1024]), {}) + measure(adds(families=[1025], group="slow"), SLOW_HBM)
    groups = {group["group"]: group for group in dse.calibrate(rows).groups}
    assert groups["slow"]["mape_held_out"] == pytest.approx(groups["slow"]["mape_before"], rel=0.01)
    assert groups["slow"]["mape_before"] > 0.5
    assert "none could be kept out" in dse.calibrate(rows, where="group=slow").warnings[-1]


def test_a_large_batch_does_not_outvote_two_small_ones():
    def tiny(op, count, launch):
        return measure([{"gpu": "h100_sxm", "op": op, "n": 64}] * count, {LAUNCH: launch})

    result = dse.calibrate(tiny("add", 200, "150 us") + tiny("mul", 10, "50 us") + tiny("move", 10, "50 us"))
    assert fitted(result)["general", "kernel_launch"] == pytest.approx(50e-6, rel=0.1)


def test_each_profile_has_its_own_constants_and_file(write, cli):
    rows = [
        row
        for gpu, share in (("h100_sxm", 0.3), ("a100_80gb", 0.6))
        for framework, launch in (("general", "20 us"), ("pytorch", "60 us"))
        for row in measure(adds(gpu, framework=framework), {BANDWIDTH: share, LAUNCH: launch})
    ]
    status, _, err = cli("calibrate", save(rows), "--out", "one.yaml")
    assert (status, "name a folder" in err) == (2, True)
    found = fitted(dse.calibrate("lab.csv", out="fits"))
    assert [found[name, "vector.memory_efficiency"] for name in ("hopper", "ampere")] == pytest.approx([0.3, 0.6], 0.03)
    assert [found[name, "kernel_launch"] for name in ("general", "pytorch")] == pytest.approx([20e-6, 60e-6], 0.05)
    assert sorted(path.stem for path in Path("fits").iterdir()) == ["ampere", "general", "hopper", "pytorch"]
    assert dse.predict(rows, profile="fits").metrics["mape"] < 0.02
    assert dse.calibrate(".", repeat="fits").metrics["constants_differing"] == 0


def test_an_options_own_constant_is_fitted(write):
    rows = measure(adds(framework="pytorch+sync"), {"software.options.sync.kernel_launch": "90 us"})
    found = fitted(dse.calibrate(rows, out="mine.yaml"))
    assert found["pytorch", "options.sync.kernel_launch"] == pytest.approx(90e-6, rel=0.03)
    assert ("pytorch", "kernel_launch") not in found
    assert dse.predict(rows, profile="mine.yaml").metrics["mape"] < 0.02


def test_times_in_the_wrong_unit_fail_and_nothing_is_written(cli):
    save([row | {"measured_s": row["measured_s"] * 1000} for row in measure(adds(), {})])
    status, out, err = cli("calibrate", "lab.csv", "--out", "mine.yaml")
    assert (status, out, Path("mine.yaml").exists()) == (2, "", False)
    assert "times above its prediction; check the measured column's unit" in err


def test_a_constant_at_its_bound_is_flagged():
    result = dse.calibrate(measure(adds(), {LAUNCH: "230 us"}))
    assert {row["constant"]: row["at_bound"] for row in result.rows()}["kernel_launch"] == "upper"
    assert "check their units" in result.warnings[0]


def test_a_loop_nest_chip_is_fitted_through_its_software(write):
    write("chip: {process: 7 nm, clock: 1 GHz, levels: [{name: dram, bandwidth: 9 GB/s}], compute: {bf16: 1}}")
    rows = [{"gpu": "spec.yaml", "op": "gemm", "m": 512, "n": 64 * n, "k": 128} for n in range(1, 7)]
    result = dse.calibrate([row | {"measured_s": 1.4e-9 * 512 * row["n"] * 128} for row in rows])
    assert fitted(result)["ideal", "kernels.gemm_efficiency"] == pytest.approx(1 / 1.4, rel=0.01)
    assert not result.warnings


def test_only_an_earlier_fit_is_written_over(write, cli):
    save(measure(adds(), SLOW_HBM))
    status, _, err = cli("calibrate", "lab.csv", "--out", write("chip: h200\n", "my.yaml"))
    assert (status, Path("my.yaml").read_text(), "did not write it" in err) == (2, "chip: h200\n", True)
    assert [cli("calibrate", "lab.csv", "--out", "fit.yaml")[0] for _ in range(2)] == [0, 0]


@pytest.mark.parametrize(
    "options",
    [
        "--set software=megatron --set chip.generation=ampere",
        "--set technology.logic.clock_power=0.3W/mm2/GHz --set chip.power=500W",
        "--profile ../hot.yaml --set chip.power=500W",
        "--set chip=../chip.yaml --set software.kernel_launch=20us --set software.runtime_memory=1GiB",
    ],
)
def test_the_recipe_and_the_advice_keep_every_input(options, write, cli, monkeypatch):
    write("technology: {base: technology, logic: {clock_power: 0.3 W/mm2/GHz}}", "hot.yaml")
    write("chip: {base: h100_sxm, clock: 1 GHz}", "chip.yaml")
    save(measure(gemms(8), {EFFICIENCY: 0.5}), "data/lab.csv")
    write("", "work/fits/keep")
    monkeypatch.chdir("work")
    out = cli("calibrate", "../data/lab.csv", "--out", "fits/p.yaml", *options.split())[1]
    (advice,) = (line for line in out.splitlines() if "dse predict" in line)
    predicted = json.loads(cli("predict", "../data/lab.csv", "--json", *shlex.split(advice)[3:])[1])
    recorded = load_spec("fits/p.yaml").sections.generation.fits[-1].mape
    assert predicted["metrics"]["mape"] == pytest.approx(recorded, abs=5e-4)
    monkeypatch.chdir("..")
    again = dse.calibrate(".", repeat="work/fits/p.yaml")
    assert [row["fitted"] for row in again.rows()] == [row["recorded"] for row in again.rows()]


def test_a_moved_table_is_found_and_a_record_can_be_renewed(write):
    dse.calibrate(save(measure(adds(), SLOW_HBM), "data/lab.csv"), out="p.yaml")
    before = yaml.safe_load(Path("p.yaml").read_text())
    Path("data").rename("moved")
    assert dse.calibrate("moved", repeat="p.yaml", write=True).metrics["constants_differing"] == 0
    assert yaml.safe_load(Path("p.yaml").read_text()) == before


def test_the_profile_is_one_that_a_spec_can_name(write, cli):
    source = 'lab: "B" # 1e3'
    status, out, _ = cli("calibrate", save(measure(adds(), SLOW_HBM)), "--out", "mine.yaml", "--source", source)
    assert status == 0
    assert "generation: mine.yaml" in out
    sections = load_spec({"chip": {"base": "h100_sxm", "generation": "mine.yaml"}, "software": "mine.yaml"}).sections
    assert value_at(sections, BANDWIDTH) == pytest.approx(0.4, rel=0.03)
    record = sections.chip.generation.fits[-1]
    assert (record.source, record.table, record.rows) == (source, "lab.csv", 14)
    assert [(cover.chip, cover.kernels) for cover in record.covers] == [("H100 SXM", ("vector",))]
    assert record.sha256 == sha256(Path("lab.csv").read_bytes()).hexdigest()
    cli("calibrate", "lab.csv", "--out", "again.yaml", "--source", source)
    assert Path("again.yaml").read_text() == Path("mine.yaml").read_text()


@pytest.mark.parametrize(
    ("generation", "base"),
    [("own.yaml", "../lab/own.yaml"), ("{base: volta, name: own, gemm: {stages: 1}}", "volta")],
)
def test_a_users_generation_survives_as_the_base(generation, base, write):
    write("generation: {base: volta, name: own, gemm: {stages: 1}}", "lab/own.yaml")
    write(f"chip: {{base: h100_sxm, generation: {generation}}}", "lab/chip.yaml")
    rows = [row | {"gpu": "chip.yaml"} for row in measure(adds(), SLOW_HBM)]
    dse.calibrate(save(rows, "lab/t.csv"), out="fits/mine.yaml")
    assert yaml.safe_load(Path("fits/mine.yaml").read_text())["generation"]["base"] == base
    assert load_spec("fits/mine.yaml").sections.generation.gemm.stages == 1
    assert dse.calibrate("lab", repeat="fits/mine.yaml").metrics["constants_differing"] == 0
    with pytest.raises(dse.SpecError, match="one of the inputs"):
        dse.calibrate("lab/t.csv", out="lab/chip.yaml")


def test_a_fit_builds_on_an_earlier_one_and_repeats_its_settings(write):
    options = {"set": {"chip.generation": "ampere", "chip.levels.hbm.bandwidth": "2 TB/s"}, "where": "m!=1"}
    first = dse.calibrate(save(measure(adds(), SLOW_HBM)), out="first.yaml", **options)
    second = dse.calibrate("lab.csv", profile="first.yaml", out="second.yaml", **options)
    assert second.metrics["mape_before"] == pytest.approx(first.metrics["mape_after"])
    again = dse.calibrate(".", repeat="second.yaml")
    assert list(again.fits) == ["lab 2"]
    assert fitted(again) == fitted(second)


HAND_WRITTEN = """\
# Mine
generation:
  base: hopper
  vector:
    memory_efficiency: 0.9        # of HBM
  fits:
    - name: lab   # ours
      table: lab.csv
      starts: {vector.memory_efficiency: 0.8}
software:
  base: general
  kernel_launch: 1 us
  fits: [{name: lab, table: lab.csv, starts: {kernel_launch: 3 us}}]
"""


def test_a_hand_written_record_is_filled_in_then_held_to(write, cli):
    save(measure(adds(), SLOW_HBM), "data/lab.csv")
    repeat = ("calibrate", "data", "--repeat", write(HAND_WRITTEN, "mine.yaml"))
    assert cli(*repeat, "--write")[0] == 0
    text = Path("mine.yaml").read_text()
    assert all(comment in text for comment in ("# Mine\n", "lab   # ours\n"))
    assert text.splitlines()[4].index("# of HBM") == HAND_WRITTEN.splitlines()[4].index("# of HBM")
    status, out, _ = cli(*repeat, "--json")
    constants = json.loads(out)["fits"]["lab"]["constants"]
    assert status == 0
    assert [row["recorded"] for row in constants] == pytest.approx([0.4, 12e-6], rel=0.02)

    write(text.replace("kernel_launch: 1", "kernel_launch: 2"), "mine.yaml")
    status, out, _ = cli(*repeat)
    assert (status, "1 of 2 constants differ" in out) == (1, True)
    save(measure(adds(), {}), "data/lab.csv")
    status, _, err = cli(*repeat)
    assert (status, "is not the table that was fitted" in err) == (2, True)


def test_rows_of_a_derived_profile_count_towards_what_it_inherits(write):
    write(HAND_WRITTEN, "mine.yaml")
    write("chip: {base: h100_sxm, generation: {base: mine.yaml, name: child}}", "child.yaml")
    save(measure(adds() + adds("child.yaml") + adds("v100"), SLOW_HBM))
    dse.calibrate(".", repeat="mine.yaml", write=True)
    assert load_spec("mine.yaml").sections.generation.fits[-1].rows == 28


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("{vector.memory_efficiency", "{vector.memory_eficiency", "did you mean `vector.memory_efficiency`"),
        ("{vector.memory_efficiency", "{gemm.balanced_side", "has no value in this file"),
        ("launch: 3 us", "launch: 3", "mine.yaml:13: `starts.kernel_launch`"),
        ("lab.csv", "lost.csv", "`lost.csv` is neither under"),
        ("lab, table", "lab, where: [m=1], table", "differs from that of the same fit"),
    ],
)
def test_a_bad_record_changes_nothing(old, new, said, write, cli):
    save(measure(adds(), {}))
    status, _, err = cli("calibrate", ".", "--repeat", write(HAND_WRITTEN.replace(old, new), "mine.yaml"), "--write")
    assert (status, Path("mine.yaml").read_text()) == (2, HAND_WRITTEN.replace(old, new))
    assert said in err


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["bare.csv"], "give the rows a `measured_s`"),
        (["lab.csv", "--out", "fit.json"], "neither a .yaml file nor a folder"),
        (["lab.csv", "--write"], "use --out"),
        (["lab.csv", "--profile", "resnet50"], "holds no `generation`"),
        (["lab.csv", "--repeat", "hopper"], "name the folder"),
        ([".", "--repeat", "ideal"], "no `fits` are written"),
        ([".", "--repeat", "hopper", "--where", "m=1"], "follows the recorded recipe"),
    ],
)
def test_a_bad_command_gets_one_error(arguments, said, cli):
    save(measure(adds(), {}))
    save(adds(), "bare.csv")
    status, out, err = cli("calibrate", *arguments)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert said in err


@pytest.mark.parametrize(
    ("group", "generation", "most"),
    [
        ("h100-sxm/gemm/bf16", "ampere", 0.6),
        ("b200/gemm/bf16", "hopper", 0.9),
        ("l40s/gemm/bf16", "ampere", 0.9),
        ("h100-sxm/attention", "ampere", 0.6),
        ("b200/attention", "hopper", 1.3),
        ("b200/attention", {"base": "hopper", "attention": {"packs_heads": False}}, 0.9),
    ],
)
def test_twenty_measured_rows_on_another_generations_constants(group, generation, most, measured):
    """`most` bounds the error on the other rows, as a share of the starting one."""
    rows = [row for row in measured("kernels/kernels.csv") if row["group"].startswith(f"aiconfigurator/{group}")]
    changes, errors = {"chip.generation": generation}, []
    for seed in range(3):
        drawn = random.Random(seed).sample(rows, 20)
        model = choose_constants(read_cases(read_table(drawn), changes, []))
        pairs = zip(model.parameters, fit(model, model.is_measured), strict=True)
        found = {each.constant.path: written(each.constant, value) for each, value in pairs}
        errors.append(dse.predict([row for row in rows if row not in drawn], set=changes | found).metrics["mape"])
    start = dse.predict(rows, set=changes).metrics["mape"]
    print(f"\n{group} from {generation}: {start:.1%} to", ", ".join(f"{error:.1%}" for error in errors))
    assert sum(errors) / 3 < most * start


def test_copying_a_constant_in_equals_loading_it():
    sections = load_spec({"chip": "h100_sxm", "software": "sglang"}).sections
    for constant in (*KERNELS.constants, *CHIPS.constants):
        assert value_at(sections, constant.path) is not None
    changed = with_value(with_value(sections, EFFICIENCY, 0.25), LAUNCH, 0.5)
    assert (
        changed
        == load_spec({"chip": "h100_sxm", "software": "sglang"}, set={EFFICIENCY: 0.25, LAUNCH: "0.5 s"}).sections
    )


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 15)), min_size=1, max_size=60))
def test_folds_hold_whole_groups_and_each_row_once(rows):
    batches = {n: Batch("", None, [i for i, (batch, _) in enumerate(rows) if batch == n]) for n in range(3)}
    groups = {index: group for index, (_, group) in enumerate(rows)}
    dealt = folds(batches, groups, 40)
    assert sorted(row for fold in dealt for row in fold) == (list(groups) if len(set(groups.values())) > 1 else [])
    held = [group for fold in dealt for group in {groups[row] for row in fold}]
    assert len(held) == len(set(held))
    assert all(dealt)


_WORDS = st.text("ae01 -.:#,[\"'é", max_size=6) | st.sampled_from(["null", "True", "1e3", "12 us"])


@given(st.sampled_from(["a", "b", "c", "d", "new"]), _WORDS | st.lists(_WORDS, max_size=2) | st.floats(1e-9, 1e9))
def test_rewriting_changes_one_value_and_no_comment(key, value):
    text = "top:  # one\n  a: 1   # two\n  b:\n  - x\n  - y  # three\n  c:\n  d: [1,\n    2]\n# four\nend: {e: 1}\n"
    place = Place("f")
    new, before = rewritten(text, place, {("top", key): value, ("end", key): value}), read_value(text, place)
    assert read_value(new, place) == {name: inner | {key: value} for name, inner in before.items()}
    assert all(f"# {word}\n" in new for word in ("one", "two", "three", "four"))
