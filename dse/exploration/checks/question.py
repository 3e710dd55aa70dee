"""A study's question, checked against its spec and the caller's own metrics before any design is evaluated."""

from collections.abc import Mapping
from functools import lru_cache

from dse.spec.errors import SpecError
from dse.spec.model import FieldError
from dse.spec.tree import fold
from dse.study.sections.alternatives import paths_set_by
from dse.study.sections.explore import Question
from dse.study.spec import Spec
from dse.study.tasks import metric_names

_COLUMNS = ("id", "baseline", "pareto", "feasible", "reason", "front_gap")  # of the tables that metrics stand in


def question_of(spec: Spec, own_metrics: Mapping[str, object] | None = None) -> Question:
    """With metrics spelt as results spell them. Unknown ones are refused only where `own_metrics` is given."""
    if own_metrics is None:
        return _question(spec, None)
    check_own_metrics(spec, own_metrics)
    return _question(spec, tuple(own_metrics))


def check_own_metrics(spec: Spec, own_metrics: object) -> None:
    example = "{'tokens_per_usd': lambda each: each.metrics['tokens_per_s'] / each.metrics['price_usd']}"
    if not isinstance(own_metrics, Mapping) or not all(map(callable, own_metrics.values())):
        raise SpecError(f"`metrics` takes a dict from names to functions of an evaluation, such as {example}")
    if own_metrics:
        _check_names(spec, tuple(own_metrics))


@lru_cache(maxsize=16)
def _check_names(spec: Spec, names: tuple[object, ...]) -> None:
    taken = dict.fromkeys(map(fold, _COLUMNS), "a column of the results")
    taken |= dict.fromkeys(map(fold, spec.sections.explore.vary if spec.sections.explore else ()), "a knob")
    taken |= dict.fromkeys(map(fold, metric_names(spec)), "a built-in metric")
    for name in names:
        if not isinstance(name, str) or not fold(name) or "." in name:
            raise SpecError(f"`metrics`: {name!r} cannot name a metric; use text without dots, such as 'margin_usd'")
        if fold(name) in taken:
            raise SpecError(f"`metrics`: `{name}` is already {taken[fold(name)]}; choose another name")
        taken[fold(name)] = "one of your metrics"


@lru_cache(maxsize=16)
def _question(spec: Spec, own_names: tuple[str, ...] | None) -> Question:
    if (question := spec.sections.explore) is None:
        raise spec.tree.error(["explore"], "missing; add `explore: {vary: ..., minimize: ...}`, as in `h100_cluster`")
    built_in, owner = metric_names(spec), "this study" if spec.members or own_names else f"`{spec.task}`"
    try:
        named = question.naming([*built_in, *(own_names or ())], None if own_names is None else owner)
    except FieldError as error:
        raise spec.tree.error(error.path, str(error)) from None
    for metric, side, limit in named.limits():
        if limit < 0 and metric in built_in:
            raise spec.tree.error(["explore", "require", metric, side], "this metric is never negative; give 0 or more")
    setters: dict[str, str] = {}
    for knob in question.vary:
        if fold(knob) in map(fold, (*_COLUMNS, *built_in)):
            raise spec.tree.error(["explore", "vary", knob], "results have a column of this name; choose another")
        for path in paths_set_by(spec.tree, knob):
            if (other := setters.setdefault(fold(path), knob)) != knob:
                raise spec.tree.error(["explore", "vary", knob], f"the knob `{other}` sets `{path}` too; keep one")
    return named
