"""The knee, and the errors that the report takes from the profiles."""

from dataclasses import replace

import dse
from dse.exploration.evaluation import Evaluation
from dse.exploration.results.insights import best_on_each, knee_of
from dse.exploration.results.model_error import model_errors

BOTH = [("a", "min"), ("b", "min")]
ONE_DESIGN = {"vary": {"devices": [16]}}


def points(*pairs):
    return [Evaluation({"at": at}, {"a": a, "b": b, "rate": a and 1 / a}) for at, (a, b) in enumerate(pairs)]


def test_the_knee_by_hand():
    # In decades, from the ideal: (0, 4), (1, 2), (3, 1) and (4, 0).
    front = points((1, 1e4), (10, 100), (1e3, 10), (1e4, 1))
    assert knee_of(front, BOTH) is front[1]
    assert knee_of(front, [("rate", "max"), ("b", "min")]) is front[1]


def test_the_knee_where_values_are_zero_negative_or_equal():
    front = points((0, 10), (1, -2), (2, -9), (10, -10))
    assert knee_of(front, BOTH) is front[2]
    assert knee_of(front[:1], BOTH) is front[0]


def test_a_tie_for_the_best_goes_by_the_other_objectives():
    front = points((1, 5), (1, 4), (3, 2), (2, 2))
    assert best_on_each(front, BOTH) == [front[1], front[3]]


def test_the_json_names_the_knee(front):
    data = front.to_dict()
    assert data["knee"] == front.knee.id in [point["id"] for point in data["points"]]


def recorded(spec, section):
    return dse.load(spec).to_dict()[section]["fits"][-1]["mape_held_out"]


def test_errors_follow_the_profiles_records(explored):
    software = {"base": "megatron", "fits": [{"name": "training", "mape_held_out": 0.31}]}
    technology = {"base": "technology", "fits": [{"name": "chips", "mape_held_out": 0.17}]}
    question = ONE_DESIGN | {"minimize": ["step_time_s", "power_w", "price_usd"]}
    errors = model_errors(explored(question, software=software, technology=technology))
    assert [error[:2] for error in errors.values()] == [(0.31, True), (0.17, True), (0.17, False)]
    assert errors["price_usd"].source == "No measured error. That of power_w stands in."


def test_nothing_is_made_up_where_nothing_was_measured(explored):
    errors = model_errors(explored(ONE_DESIGN | {"minimize": ["step_time_s", "price_usd"]}, software="ideal"))
    assert [error.share for error in errors.values()] == [None, None]


def test_a_study_of_several_profiles_has_the_largest_error(explored):
    names = ["megatron", "nanotron"]
    errors = model_errors(explored({"vary": {"software": names}, "minimize": ["step_time_s"]}))
    assert errors["step_time_s"].share == max(recorded({"software": name}, "software") for name in names)


def test_each_workload_has_its_tasks_error(several):
    errors, spec = model_errors(several), dse.load("h100_cluster").to_dict()
    assert errors["bert.step_time_s"].share == errors["bert.mfu"].share == recorded(spec, "software")
    kernels = next(fit for fit in spec["chip"]["generation"]["fits"] if fit["name"] == "kernels")
    assert errors["gemm.time_s"].share == kernels["mape_held_out"]
    mean = model_errors(replace(several, objectives=(("step_time_s", "min"),)))
    assert mean["step_time_s"] == errors["bert.step_time_s"]
