"""A front in words and cells, as the terminal, the page and the figures all show it."""

import re
from collections.abc import Sequence
from itertools import combinations
from typing import Any, NamedTuple

from dse.exploration.evaluation import AnyPlan, Evaluation, nearest_misses
from dse.exploration.objectives import beats
from dse.exploration.results.front import Front, knob_use
from dse.exploration.results.groups import Group
from dse.exploration.results.insights import best_on_each, betters
from dse.inference.serving.plan import ServingPlan
from dse.report.axes import words
from dse.spec.units import format_quantity, in_base_units
from dse.spec.writer import dump_line
from dse.study.metrics import format_metric, is_token_cost, unit_of
from dse.study.sections.explore import Sense

COLOURS = ("#0b66b0", "#009e73", "#cc79a7", "#a67c00", "#7b3294", "#56b4e9", "#8c510a", "#4d7c0f")
GAP_NOTE = (
    "Under each objective: the group's best, and how much worse that is than the overall best. "
    "Front gap: the most that choosing this value gives up on any objective, anywhere along the front."
)
_STOPS = {
    "exhausted": "The whole space was evaluated.",
    "evaluations": "The search stopped at its budget of evaluations",
    "time_limit": "The search stopped at its time limit",
    "interrupted": "The search was interrupted",
    "patience": "The search stopped when the front ceased to improve",
}
_TITLES = {
    **{(metric, "min"): "fastest" for metric in ("time_s", "step_time_s", "time_to_train_s", "e2e_s")},
    **{(metric, "max"): "fastest" for metric in ("samples_per_s", "tokens_per_s")},
    **{(metric, "min"): "cheapest" for metric in ("price_usd", "cost_usd", "token_cost_usd")},
}
_LEAST_CHANGE = 0.0005
_LONG_NUMBER = re.compile(r"^\d+\.\d{3,}(?= |$)")


class Choice(NamedTuple):
    """A design that has a name, or several."""

    titles: list[str]
    design: Evaluation


class Cell(NamedTuple):
    """A value, and how it differs from the unmodified spec's."""

    text: str
    change: str = ""
    is_better: bool = False
    is_changed: bool = False


def summary(front: Front) -> str:
    metrics, stop = front.metrics, _STOPS[front.stopped_by]
    if front.exact:
        stop = "It is exact: the whole space was evaluated."
    elif front.stopped_by != "exhausted":
        stop += f" (seed {front.seed}), so better designs may exist."
    return (
        f"The front has {metrics['designs_on_front']:,} of {metrics['designs_evaluated']:,} designs evaluated "
        f"({metrics['designs_feasible']:,} feasible) in a space of {metrics['designs_in_space']:,}. {stop}"
    )


def choices(front: Front) -> list[Choice]:
    """The knee, the best on each objective, and the unmodified spec; each design once."""
    bests = zip(_titles(front.objectives), best_on_each(front.points, front.objectives), strict=True)
    named = [*[("knee", front.knee)] * (len(front.objectives) > 1), *bests, ("unmodified", front.baseline)]
    found: dict[int, Choice] = {}
    for title, design in named:
        found.setdefault(id(design), Choice([], design)).titles.append(title)
    return list(found.values())


def _titles(objectives: tuple[tuple[str, Sense], ...]) -> list[str]:
    usual = [_TITLES.get(objective) for objective in objectives]
    return [
        title if title and usual.count(title) == 1 else f"{'lowest' if sense == 'min' else 'highest'} {words(metric)}"
        for title, (metric, sense) in zip(usual, objectives, strict=True)
    ]


def verdict(front: Front) -> str:
    """The knee in a sentence or two."""
    knee, baseline = front.knee, front.baseline
    figures = _listed([f"{words(m)} {_unbroken(format_metric(m, knee.metrics[m]))}" for m, _ in front.objectives])
    is_trade = len(front.objectives) > 1 and len(front.points) > 1
    opening = f"The best {'balance, the knee of the front,' if is_trade else 'design'} is"
    if knee is baseline:
        return f"{opening} the unmodified spec: {figures}."
    if baseline.feasible and beats(baseline, knee, front.objectives):
        return f"The unmodified spec, outside the space, beats the front's {knee_title(front)}, {knee.id}: {figures}."
    changed = [_unbroken(f"{knob} = {cell.text}") for knob, (cell,) in _design_rows(front, [knee]) if cell.is_changed]
    return f"{opening} {knee.id}: {figures}." + (f" It sets {_listed(changed)}." if changed else "")


def knee_title(front: Front) -> str:
    return "knee" if len(front.objectives) > 1 else "best"


def _unbroken(text: str) -> str:
    return text.replace(" ", "\N{NO-BREAK SPACE}")


def _listed(texts: list[str]) -> str:
    return " and ".join(filter(None, (", ".join(texts[:-1]), texts[-1])))


def objective_rows(front: Front, designs: list[Evaluation]) -> list[tuple[str, list[Cell]]]:
    def cell(design: Evaluation, metric: str, sense: Sense) -> Cell:
        if (value := design.metrics.get(metric)) is None:
            return Cell("-")
        own = front.baseline.metrics.get(metric)
        change = (value - own) / abs(own) if own else 0
        row = [each.metrics[metric] for each in designs if metric in each.metrics]
        return Cell(_in_one_unit(metric, value, row), _percent(change), (change < 0) == (sense == "min"))

    return [(words(m), [cell(design, m, sense) for design in designs]) for m, sense in front.objectives]


def _in_one_unit(metric: str, value: float, row: list[float]) -> str:
    """That of the row's smallest value, unless the others would then run to many digits."""
    sizes = [abs(each) for each in row if each]
    if not (unit := unit_of(metric)) or is_token_cost(metric) or not sizes or max(sizes) > 100 * min(sizes):
        return format_metric(metric, value)
    return format_quantity(value, unit, like=min(sizes))


def _percent(share: float) -> str:
    return "" if abs(share) < _LEAST_CHANGE else f"{share:+,.{1 if abs(share) < 0.0995 else 0}%}"


def knob_rows(front: Front, designs: list[Evaluation]) -> list[tuple[str, list[Cell]]]:
    """And the plans' layouts, where there are plans."""
    rows = _design_rows(front, designs)
    for label, text in (("dp/tp/pp", layout), ("concurrency", _concurrency)):
        cells = [Cell(text(design)) for design in designs]
        rows += [(label, cells)] * any(cell.text != "-" for cell in cells)
    return rows


def _concurrency(design: Evaluation) -> str:
    plans = (design.plan, *design.plans.values())
    return ", ".join(str(plan.concurrency) for plan in plans if isinstance(plan, ServingPlan)) or "-"


def _design_rows(front: Front, designs: list[Evaluation]) -> list[tuple[str, list[Cell]]]:
    listed = {use.path: use.values for use in knob_use(front)}

    def cell(value: Any, path: str) -> Cell:
        return Cell(shown(value, listed[path]), is_changed=identity(value) != identity(front.baseline.design.get(path)))

    return [(label, [cell(each.design.get(path), path) for each in designs]) for path, label in labels(front).items()]


def labels(front: Front) -> dict[str, str]:
    """For each knob, its path's last two steps, or as many as tell it apart."""
    paths = {path: path.split(".") for path in front.points[0].design}

    def label(steps: list[str]) -> str:
        counts = (n for n in range(2, len(steps)) if sum(other[-n:] == steps[-n:] for other in paths.values()) == 1)
        return ".".join(steps[-next(counts, len(steps)) :])

    return {path: label(steps) for path, steps in paths.items()}


def layout(design: Evaluation) -> str:
    plans = [design.plan] if design.plan else design.plans.values()
    idle = design.metrics.get("devices_idle", 0) if design.plan else 0
    return (", ".join(map(_degrees, plans)) or "-") + (f" +{idle:,} idle" if idle else "")


def _degrees(plan: AnyPlan) -> str:
    others = (f" {name} {degree}" for name in ("cp", "ep") if (degree := getattr(plan, name, 1)) > 1)
    return f"{plan.dp}/{plan.tp}/{plan.pp}{''.join(others)}"


def baseline_note(front: Front) -> str:
    baseline = front.baseline
    if not baseline.feasible:
        outcome = f"is infeasible: {baseline.reason}"
    elif any(point is baseline for point in front.points):
        outcome = "is on the front"
    elif better := betters(front.points, baseline, front.objectives):
        outcome = f"is matched or beaten on every objective by {', '.join(point.id for point in better)}"
    elif all(beats(baseline, point, front.objectives) for point in front.points):
        outcome = "lies outside the space, and beats every design evaluated in it"
    else:
        outcome = "lies outside the space, and no evaluated design is better on every objective"
    return f"The unmodified spec {outcome}."


def bounds_notes(front: Front) -> list[str]:
    stuck = [f"{use.path} ({use.bound})" for use in knob_use(front) if use.bound]
    return [f"At a bound along the whole front, so a wider range may do better: {', '.join(stuck)}."] * bool(stuck)


def infeasible_notes(front: Front, most: int) -> list[str]:
    misses = nearest_misses(each for each in front.evaluated if not each.outside)
    kinds = [f"{count:,} infeasible, such as {each.id}: {each.reason}" for count, each in misses[:most]]
    if others := sum(count for count, _ in misses[most:]):
        kinds.append(f"{others:,} more are infeasible for other reasons.")
    failed = [
        f"{use.path} = {', '.join(shown(value, use.values) for value in use.never_feasible)}"
        for use in knob_use(front)
        if use.never_feasible
    ]
    return kinds + [f"Never feasible: {'; '.join(failed)}."] * bool(failed)


def use_rows(front: Front) -> list[tuple[str, str]]:
    """Each knob, and its values with how many of the front's designs take them."""
    return [
        (
            use.path,
            ", ".join(
                f"{shown(value, use.values)} ({n})" for value, n in zip(use.values, use.counts, strict=True) if n
            ),
        )
        for use in knob_use(front)
    ]


def group_table(front: Front) -> tuple[list[str], list[list[str]]]:
    """Its header and rows."""

    def best(group: Group, metric: str, sense: Sense) -> str:
        value = (min if sense == "min" else max)(point.metrics[metric] for point in group.points)
        return f"{format_metric(metric, value)} ({_gap(group.gaps[metric])})"

    def row(group: Group) -> list[str]:
        if group.front_gap is None:
            return ["none feasible", *["-"] * (len(front.objectives) + 1)]
        bests = [best(group, *objective) for objective in front.objectives]
        return [f"{len(group.points):,}", *bests, _gap(group.front_gap)]

    names = labels(front)
    by = ", ".join(names[path] for path in front.groups[0].values)
    header = [by, "its front", *(words(metric) for metric, _ in front.objectives), "front gap"]
    return header, [[", ".join(_group_values(front, group).values()), *row(group)] for group in front.groups]


def _group_values(front: Front, group: Group) -> dict[str, str]:
    return {
        path: shown(value, [each.values[path] for each in front.groups] if isinstance(value, dict) else ())
        for path, value in group.values.items()
    }


def _gap(share: float) -> str:
    return (_percent(share).lstrip("+") or "<0.1%") if share else "0%"


def group_label(front: Front, group: Group) -> str:
    return ", ".join(f"{labels(front)[path]} = {text}" for path, text in _group_values(front, group).items())


def plotted_pairs(front: Front) -> list[tuple[str, str]]:
    """Across and up. A lone objective is set against what a design costs."""
    first, *others = metrics = [metric for metric, _ in front.objectives]
    if not others:
        return [(cost, first) for cost in ("price_usd", "power_w") if cost != first and cost in front.knee.metrics]
    return list(combinations(metrics, 2)) if len(metrics) <= 3 else [(first, other) for other in others]


def identity(value: Any) -> str:
    """The same for a knob's value in any unit."""
    number = in_base_units(value)
    return repr(float(number) if type(number) is int else number)


def shown(value: Any, listed: Sequence[Any] = ()) -> str:
    """A part that is written out goes by the keys in which it differs from the knob's `listed` values."""
    if value is None:
        return "-"
    if isinstance(value, dict):
        others = [other for other in listed if isinstance(other, dict)]
        keys = dict.fromkeys(key for other in others for key in other)
        telling = {key: value[key] for key in keys if key in value and any(o.get(key) != value[key] for o in others)}
        return dump_line(telling or value)
    if isinstance(value, list | bool):
        return dump_line(value)
    if isinstance(value, str | float) and value not in listed and listed:  # an estimate of the unmodified spec's
        return _LONG_NUMBER.sub(lambda number: f"{float(f'{float(number[0]):.4g}'):g}", str(value))
    return str(value)
