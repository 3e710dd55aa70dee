"""The technology model against real chips. `pytest -s` prints the residuals that docs/costs.md publishes."""

import numpy as np
import pytest

import dse
from dse.calibration.cases import read_cases
from dse.calibration.fit.constants import read_written
from dse.calibration.fit.least_squares import Model, Parameter, fit
from dse.calibration.kinds.chips import CHIPS
from dse.calibration.table import read_table
from dse.spec.catalogue import ROOT
from dse.study.spec import load_spec

PROFILES = ROOT / "arch_specs" / "profiles"
TABLE = PROFILES / "chips.csv"
WITHIN_A_QUARTER = ("eyeriss", "tpu_v1", "tpu_v4i", "a100_80gb", "h100_sxm")  # in power as well as in area


def blank(chip, **cells):
    return {"chip": chip, "measured_area_mm2": None, "measured_power_w": None} | cells


def figures(row, stage):
    return np.array([row[f"{stage}_area_mm2"], row[f"{stage}_power_w"]], dtype=float)


@pytest.fixture(scope="module")
def rows():
    return {row["chip"]: row for row in dse.predict(TABLE).rows()}


def test_estimates_are_near_real_chips(rows):
    for name, row in rows.items():
        predicted = figures(row, "predicted")
        area, power = predicted / figures(row, "measured") - 1
        print(f"\n{name}: {predicted[0]:.4g} mm2 {area:+.0%}, {predicted[1]:.4g} W {power:+.0%}")
        assert abs(area) < 0.25
        assert name not in WITHIN_A_QUARTER or abs(power) < 0.25
    assert rows.keys() >= set(WITHIN_A_QUARTER)


def test_a_chip_left_out_of_the_fit_is_still_near(rows):
    cases = read_cases(read_table(TABLE), {}, [])
    (record,) = load_spec("eyeriss").sections.technology.fits
    starts = {f"technology.{start.constant}": start.value for start in record.starts}
    batches = frozenset(range(len(cases.batches)))
    model = Model(cases, [Parameter(c, "", read_written(c, starts[c.path]), batches) for c in CHIPS.constants])
    for index, name in enumerate(rows):
        is_out = np.arange(len(rows)) == index
        area, power = model.predict(fit(model, ~is_out), is_out)[index] / cases.measured[index] - 1
        print(f"\n{name}, left out: area {area:+.0%}, power {power:+.0%}")
        assert abs(area) < (0.25 if name in WITHIN_A_QUARTER else 0.35)
        assert name not in WITHIN_A_QUARTER or abs(power) < 0.25


@pytest.mark.parametrize(("name", "real_mm2"), [("l40s", 609), ("mi300x", 2400), ("tpu_v4", 600)])
def test_the_area_of_chips_outside_the_table_is_near_too(name, real_mm2):
    area_mm2 = load_spec(name).silicon.estimate_area_mm2()
    print(f"\n{name}: {area_mm2:.0f} mm2")
    assert area_mm2 == pytest.approx(real_mm2, rel=0.25)


@pytest.mark.parametrize(("name", "idle_w"), [("tpu_v1", 28), ("tpu_v2", 53), ("tpu_v3", 84), ("tpu_v4i", 55)])
def test_static_power_is_near_the_published_idle_power(name, idle_w):
    static_w = load_spec(name).silicon.static_w
    print(f"\n{name}: {static_w:.0f} W static")
    assert static_w == pytest.approx(idle_w, rel=0.35)


def test_the_shipped_constants_are_what_their_recipe_gives():
    assert dse.calibrate(PROFILES, repeat="technology").metrics == {"fits": 1, "constants": 6, "constants_differing": 0}


def test_a_fit_finds_the_constants_behind_made_up_chips(rows):
    truth = {"technology.sram.overhead": 4, "technology.logic.clock_power": "0.06 W/mm2/GHz"}
    made_up = [
        blank(row["chip"], measured_area_mm2=row["predicted_area_mm2"], measured_power_w=row["predicted_power_w"])
        for row in dse.predict([blank(name) for name in list(rows)[:7]], set=truth).rows()
    ]
    found = {row["constant"]: row["fitted"] for row in dse.calibrate(made_up).rows()}
    assert (found["sram.overhead"], found["logic.clock_power"] * 1e9) == pytest.approx((4, 0.06), rel=0.05)


def test_a_chips_own_figures_never_reach_its_estimate():
    own = {"chip.area": "1 mm2", "chip.power": "1 kW", "chip.static_power": "1 W"}
    assert dse.predict([blank("h100_sxm")], set=own).rows() == dse.predict([blank("h100_sxm")]).rows()


def test_a_core_lacks_the_drams_power_and_its_interface():
    package, core = dse.predict([blank("eyeriss", scope=None), blank("eyeriss", scope="Core")]).rows()
    assert figures(package, "predicted") - figures(core, "predicted") == pytest.approx([0.25, 1.6e9 * 8 * 8e-12])


@pytest.mark.parametrize(
    ("row", "problem"),
    [
        (blank(None, measured_power_w=1), "`chip`: missing"),
        (blank("eyeris"), "eyeriss"),
        (blank("eyeriss", scope="board"), "`core`"),
    ],
)
def test_a_bad_row_says_why(row, problem):
    bad, good = dse.predict([row, blank("t4")]).rows()
    assert problem in bad["problem"]
    assert good["predicted_area_mm2"] > 0
