"""The search, on formulas whose true fronts are known by brute force."""

from collections import Counter
from itertools import count, product

import numpy as np
import pytest

from dse.exploration.evaluation import Evaluation
from dse.exploration.search.archive import Archive
from dse.exploration.search.hypervolume import share_of_hypervolume
from dse.exploration.search.neighbours import Knobs
from dse.exploration.search.rounds import search
from dse.exploration.space import Space
from dse.study.sections.explore import Question

MAKES = {"d": 3, "b": 0, "e": 4, "a": 1, "c": 2}  # a penalty that follows neither the list nor the alphabet
VARY = {"x": list(range(12)), "y": list(range(8)), "z": [4, 0, 6, 2, 5, 1, 3], "w": list(range(8)), "make": list(MAKES)}
HUGE = {f"k{index}": list(range(10)) for index in range(12)}


def trade_off(design):
    """`cost` takes both signs and `speed` is zero at x = 0. Half the designs are infeasible, and have no metrics."""
    x, y, z, w, make = design.values()
    if (excess := y + w - 6.5) > 0:
        return Evaluation(design, reason="too big", excess=excess)
    waste = (y - 4) ** 2 + abs(z - x // 2) + (w - 3) ** 2 + 4 * MAKES[make]
    return Evaluation(design, {"cost": x * x / 4 + waste - 10, "speed": x})


def run(vary, model, seed=0, start=None, **options):
    objectives = {} if "minimize" in options else {"minimize": "cost", "maximize": "speed"}
    question = Question.model_validate({"vary": vary} | objectives | options)
    space, batches = Space(question.vary), []

    def evaluate(batch):
        batches.append(list(batch))
        return [model(space.design(genes)) for genes in batch]

    archive = Archive(space, question, evaluate)
    return search(space, archive, seed, start), archive, batches


def everything(vary, model):
    return [model(dict(zip(vary, values, strict=True))) for values in product(*vary.values())]


def undominated(evaluations):
    points = np.unique([losses_of(each) for each in evaluations if each.feasible], axis=0)
    return [tuple(point) for point in points if (points <= point).all(axis=1).sum() == 1]


def losses_of(evaluation):
    return tuple(-value if metric == "speed" else value for metric, value in evaluation.metrics.items())


def points(archive, front):
    return [losses_of(archive.designs[genes]) for genes in front]


@pytest.mark.parametrize("seed", range(3))
def test_the_true_front_is_found_with_a_fiftieth_of_the_designs(seed):
    reason, archive, batches = run(VARY, trade_off, seed, evaluations=530)
    asked = [genes for batch in batches for genes in batch]
    assert (reason, len(asked), len(set(asked))) == ("evaluations", 530, 530)
    assert points(archive, archive.front()) == undominated(everything(VARY, trade_off))
    assert archive.fronts() == {}


def test_groups_that_lose_get_their_share_and_their_fronts():
    def model(design):
        return Evaluation(design, reason="never") if design["make"] == "c" else trade_off(design)

    _, archive, _ = run(VARY, model, evaluations=1000, by="make")
    fronts, every = archive.fronts(), everything(VARY, model)
    for index, make in enumerate("dbea"):
        true = undominated(each for each in every if each.design["make"] == make)
        assert len(set(points(archive, fronts[index,])) & set(true)) >= len(true) - 1 >= 10
    assert fronts[4,] == []
    assert archive.front() == fronts[1,]
    assert min(Counter(genes[4] for genes in archive.designs).values()) >= 180


def test_groups_are_keyed_in_the_order_of_by():
    vary = VARY | {"x": [1, 2], "y": [0], "z": [0], "w": [0]}
    _, archive, _ = run(vary, trade_off, by=["make", "x"])
    assert archive.fronts() == {(make, x): [(x, 0, 0, 0, make)] for make in range(5) for x in range(2)}


@pytest.mark.parametrize("objectives", [1, 2, 3, 5, 7])
def test_the_front_is_that_of_all_evaluated_designs_and_ties_go_to_the_earliest(objectives):
    names, weights = [f"m{k}" for k in range(objectives)], np.random.default_rng(1).integers(-2, 3, (11, objectives))

    def model(design):  # the last knob changes nothing, so there are ties
        return Evaluation(design, dict(zip(names, (list(design.values())[:11] @ weights).tolist(), strict=True)))

    _, archive, _ = run(HUGE, model, minimize=names, evaluations=300, patience=250)
    assert points(archive, archive.front()) == undominated(archive.designs.values())
    for genes in archive.front():
        assert genes == min(g for g, each in archive.designs.items() if each.metrics == archive.designs[genes].metrics)


def test_near_misses_lead_to_the_few_feasible_designs():
    def model(design):
        values = list(design.values())
        if (excess := sum(abs(value - 3) for value in values) - 6) > 0:  # about one design in ten million is not
            return Evaluation(design, reason="too far", excess=excess)
        return Evaluation(design, {"cost": values[0], "speed": values[1]})

    assert run(HUGE, model, evaluations=800, patience=32)[1].front()


def test_objectives_that_are_not_numbers_lose():
    def model(design):
        return Evaluation(design, {"cost": [np.nan, np.inf, 0, 1][design["k0"] % 4], "speed": 0})

    _, archive, _ = run(HUGE, model, evaluations=200, patience=64)
    assert points(archive, archive.front()) == [(0, 0)]


def test_limits_decide_only_where_the_order_of_evaluation_ends():
    start = (5, 1, 2, 3, 4)
    short, long, other = (
        list(run(VARY, trade_off, seed, start, **limits)[1].designs)
        for seed, limits in (
            (1, {"evaluations": 70}),
            (1, {"evaluations": 150, "patience": 500, "time_limit": "1 h"}),
            (2, {"evaluations": 70}),
        )
    )
    assert short == long[:70] != other
    assert short[0] == other[0] == start


@pytest.mark.parametrize("limits", [{}, {"time_limit": "1 h"}, {"patience": 1000}])
@pytest.mark.parametrize("xs", [[0], range(12)])
def test_a_small_space_is_exhausted(limits, xs):
    vary = VARY | {"x": list(xs), "y": [4], "z": [1], "w": [1, 2, 3]}
    reason, archive, _ = run(vary, trade_off, **limits)
    assert (reason, len(archive.designs)) == ("exhausted", 15 * len(xs))
    assert points(archive, archive.front()) == undominated(everything(vary, trade_off))


def test_a_budget_one_short_of_the_space_is_spent():
    reason, archive, _ = run(VARY | {"y": [4], "z": [1], "w": [1, 2, 3]}, trade_off, evaluations=179)
    assert (reason, len(archive.designs)) == ("evaluations", 179)


@pytest.mark.parametrize("vary", [VARY, HUGE])
def test_a_space_that_the_clock_may_cut_short_is_taken_in_the_searchs_batches(vary):
    calls = count()

    def model(design):
        if next(calls) == 96:
            raise TimeoutError
        seen.append(design)
        return Evaluation(design, {"cost": 1, "speed": 1})

    seen = []
    with pytest.raises(TimeoutError):
        run(vary, model, evaluations=10**12, time_limit="3 s")
    searched = run(vary, lambda design: Evaluation(design, {"cost": 1, "speed": 1}), evaluations=96)[1]
    assert seen == [each.design for each in searched.designs.values()]


@pytest.mark.parametrize(("gain", "evaluated"), [(1, 160 + 128), (1e-9, 32 + 128)])
def test_patience_counts_from_the_last_gain_that_matters(gain, evaluated):
    calls = count()

    def model(design):  # two ends of a front, and between them a design that improves during five batches
        call = next(calls)
        cost, speed = [(0, 0), (1000, 1000)][call] if call < 2 else (500 - gain * min(call, 159), 500)
        return Evaluation(design, {"cost": cost, "speed": speed})

    reason, archive, _ = run(HUGE, model, patience=100)
    assert (reason, len(archive.designs)) == ("patience", evaluated)


def test_shares_of_hypervolume_worked_by_hand():
    ends, middle = [[-4.0, 100], [0, 1]], [[-2, 10]]  # the second objective is on a log scale
    assert share_of_hypervolume(np.array(ends), np.array(ends + middle)) == pytest.approx(0.21 / 0.46)
    assert share_of_hypervolume(np.array([[2.0]]), np.array([[1.0]])) == 0
    corners = np.eye(5)  # together they dominate all of the box but the unit cube
    whole = 1.1**5 - 1
    assert share_of_hypervolume(corners[:1], corners) == pytest.approx(0.1 * 1.1**4 / whole, rel=0.05)


def test_steps_follow_the_order_of_quantities_and_ignore_that_of_names():
    def reached(values):
        steps = Knobs(Space({"knob": values})).stepped(np.zeros((3000, 1), int), np.random.default_rng(0))
        return Counter(values[index] for index in steps[:, 0])

    sizes = reached(("1 KiB", "1 GiB", "2 KiB", "1 MiB"))
    assert [value for value, _ in sizes.most_common()] == ["2 KiB", "1 MiB", "1 GiB"]
    assert sorted(reached(("ring", "mesh", "torus", "switch")).values()) == pytest.approx([1000] * 3, rel=0.1)
