"""The unmodified spec as a design, where it lies outside the space."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from dse.exploration.evaluation import Evaluation, MetricError, OwnMetrics, apply_design, judged
from dse.hardware.datasheet import OPS_PER_MAC
from dse.spec.errors import MismatchError
from dse.spec.paths import get_path, same_path
from dse.spec.tree import name_of, to_python
from dse.spec.units import in_base_units, parse_quantity
from dse.study.origins import entries_of, rows_of
from dse.study.sections.alternatives import alternatives_of, paths_set_by
from dse.study.sections.explore import Question
from dse.study.spec import Spec


def as_baseline(evaluation: Evaluation, spec: Spec, question: Question, own_metrics: OwnMetrics) -> Evaluation:
    """Judged, and with the spec's own value of each knob in that knob's terms; None where it has none."""
    known = {
        row["path"]: row["text" if row["unit"] else "value"] for row in rows_of(entries_of(apply_design(spec, {})))
    } | evaluation.row()
    for item in spec.sections.workloads:
        defaults = dict(item.workload) | {"weight": item.weight, "task": spec.members[item.name].task}
        plain = {key: value for key, value in defaults.items() if isinstance(value, int | float | str)}
        known |= {f"workloads.{item.name}.{key}": value for key, value in plain.items()}
    design = {path: _own_value(spec, path, values, known) for path, values in question.vary.items()}
    named = [
        path for path, value in design.items() if isinstance(value, str) and value in alternatives_of(spec.tree, path)
    ]
    baseline = replace(evaluation, design=design, _named=tuple(sorted(named)), outside=True)
    try:
        return judged(baseline, spec, own_metrics)
    except MetricError as error:  # only the space's designs need have the metrics
        return replace(baseline, metrics={}, parts={}, reason=str(error), excess=1)


def _own_value(spec: Spec, path: str, values: tuple[Any, ...], known: dict[str, Any]) -> Any:
    written = get_path(spec.tree, path)
    if alternatives_of(spec.tree, path) or isinstance(written, dict | list):
        unchanged = apply_design(spec, {}).sections
        for value in values:
            with suppress(MismatchError):
                if apply_design(spec, {path: value}).sections == unchanged:
                    return to_python(value)
        if path not in paths_set_by(spec.tree, path):
            return None
    if isinstance(written, dict | list):
        # Values that share a name, as a tier's do, go by what they hold.
        is_shared = any(isinstance(value, dict) and name_of(value) == name_of(written) for value in values)
        return (not is_shared and name_of(written)) or to_python(written)
    tier = next((tier for tier in spec.tiers if same_path(path, f"network.{tier.name}.size")), None)
    if tier or (same_path(path, "devices") and spec.tiers):
        return tier.size if tier else spec.tiers[-1].devices
    if written is None:  # an estimate, a default, or what the plan search chose
        written = next((value for key, value in known.items() if same_path(key.removesuffix(".name"), path)), None)
    equal = (value for value in values if in_base_units(value) == in_base_units(written))
    return _in_terms_of(next(equal, values[0]), written, spec)


def _in_terms_of(example: Any, value: Any, spec: Spec) -> Any:
    """In the example's unit. A chip's rates may be written for each second or for each cycle."""
    (number, base), (_, wanted) = _measure(value), _measure(example)
    if number is None or base == wanted == "" or not (chip := spec.sections.chip):
        return value
    ops_per_s = OPS_PER_MAC * chip.units * chip.clock  # of one MAC a cycle in each unit
    factors = {("B/cycle", "B/s"): chip.clock, ("", "OP/s"): ops_per_s}
    factors |= {(to, start): 1 / factor for (start, to), factor in factors.items()}
    if base != wanted and (base, wanted) not in factors:
        return value
    number *= factors.get((base, wanted), 1)
    if not wanted:
        return float(f"{number:.6g}")
    quantity = parse_quantity(example)
    return f"{number / quantity.scale:.12g} {quantity.unit}"


def _measure(value: Any) -> tuple[float | None, str]:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return value, ""
    try:
        quantity = parse_quantity(str(value))
    except ValueError:
        return None, "text"
    return quantity.value, quantity.base
