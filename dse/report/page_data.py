"""What the page's scripts read. Designs are positions in columns, and whatever they share is written once."""

import json
import shlex
from collections.abc import Sequence
from math import isfinite
from typing import Any

from dse.exploration.evaluation import Evaluation
from dse.exploration.results.front import Front, KnobUse, explored_spec, knob_use
from dse.report import front_table
from dse.report.axes import units, words
from dse.report.design_specs import DesignSpecs
from dse.report.front_table import identity, shown
from dse.spec.units import in_base_units
from dse.spec.writer import dump_line

_MAX_WHOLE_SPECS = 500  # each takes milliseconds to resolve
_FIRST_PARTS = (
    *("step_time_s", "time_s", "ttft_s", "tpot_s", "peak_memory_bytes"),
    *("price_usd", "cost_usd", "token_cost_usd", "energy_j"),
)


def page_data(front: Front, named: Sequence[Evaluation], specs: DesignSpecs) -> dict[str, Any]:
    """The `named` designs are sure to have their whole specs."""
    designs, labels = front.evaluated, front_table.labels(front)
    position = {id(design): index for index, design in enumerate(designs)}
    fronts = [*front.points, *(point for group in front.groups for point in group.points)]
    layouts = [front_table.layout(design) for design in designs]
    return {
        "ids": [design.id for design in designs],
        "reasons": [design.reason for design in designs],
        "objectives": [{"metric": metric, "sense": sense} for metric, sense in front.objectives],
        "metrics": [_metric(name, designs) for name in dict.fromkeys(name for d in designs for name in d.metrics)],
        "knobs": [_knob(front, use) | {"label": labels[use.path]} for use in knob_use(front)],
        "front": [position[id(point)] for point in front.points],
        "knee": position[id(front.knee)],
        "baseline": position[id(front.baseline)],
        "isBaselineOutside": front.baseline.outside,
        "groups": [
            {"label": front_table.group_label(front, group), "front": [position[id(point)] for point in group.points]}
            for group in front.groups
        ],
        "groupOf": _group_positions(front),
        "colours": front_table.COLOURS,
        "plots": front_table.plotted_pairs(front),
        "layouts": layouts if set(layouts) != {"-"} else None,
        **_plans(designs),
        "parts": [_parts(metric, designs) for metric in _broken_down(designs)],
        "specs": _specs(front, specs, {position[id(design)]: design for design in (*named, *fronts)}),
    }


def _metric(name: str, designs: Sequence[Evaluation]) -> dict[str, Any]:
    values = [_rounded(design.metrics.get(name), 9) for design in designs]
    return {"name": name, "label": words(name), "units": units(name), "values": values}


def _rounded(value: float | None, digits: int) -> float | None:
    if value is None or not isfinite(value):
        return None
    rounded = float(f"{value:.{digits}g}")
    return int(rounded) if rounded.is_integer() and abs(rounded) < 1e15 else rounded


def _knob(front: Front, use: KnobUse) -> dict[str, Any]:
    """Its values in order, with the unmodified spec's among them even if it lies `outside` the space."""
    path, listed, own = use.path, use.values, front.baseline.design.get(use.path)
    values = {identity(value): value for value in listed}
    is_ordered, is_outside = not use.is_named and all(map(_is_number, listed)), identity(own) not in values
    values.setdefault(identity(own), own)
    keys = list(values)
    if is_ordered:
        numbers: dict[str, Any] = {key: in_base_units(value) for key, value in values.items() if _is_number(value)}
        keys.sort(key=lambda key: numbers.get(key, float("inf")))
    by_identity = {key: index for index, key in enumerate(keys)}
    # Reading a quantity is slow, so each way of writing one is read once.
    written = {repr(design.design.get(path)): design.design.get(path) for design in front.evaluated}
    position = {text: by_identity[identity(value)] for text, value in written.items()}
    return {
        "name": path,
        "texts": [shown(values[key], listed) for key in keys],
        "settings": [_setting(path, values[key]) for key in keys],
        "values": [position[repr(design.design.get(path))] for design in front.evaluated],
        "isOrdered": is_ordered,
        "outside": by_identity[identity(own)] if is_outside else None,
    }


def _is_number(value: Any) -> bool:
    return type(in_base_units(value)) in (int, float)


def _group_positions(front: Front) -> list[int | None]:
    paths = front.groups[0].values if front.groups else {}
    position = {repr(list(group.values.values())): index for index, group in enumerate(front.groups)}
    return [position.get(repr([design.design.get(path) for path in paths])) for design in front.evaluated]


def _plans(designs: Sequence[Evaluation]) -> dict[str, Any]:
    keys = [tuple(({"": design.plan} if design.plan else design.plans).items()) for design in designs]
    position = {key: index for index, key in enumerate(dict.fromkeys(keys))}
    return {
        "plans": [[(name, {k: _plain(v) for k, v in plan.row().items()}) for name, plan in key] for key in position],
        "planOf": [position[key] for key in keys],
    }


def _plain(value: Any) -> str:
    return (value or "none") if isinstance(value, str) else json.dumps(value)


def _broken_down(designs: Sequence[Evaluation]) -> list[str]:
    """The metrics that have parts: for each workload, time, memory and money first."""

    def rank(metric: str) -> tuple[int, int]:
        workload, _, name = metric.rpartition(".")
        return workloads.index(workload), (*_FIRST_PARTS, name).index(name)

    metrics = dict.fromkeys(metric for design in designs for metric in design.parts if metric in design.metrics)
    workloads = [metric.rpartition(".")[0] for metric in metrics]
    return sorted(metrics, key=rank)


def _parts(metric: str, designs: Sequence[Evaluation]) -> dict[str, Any]:
    names = list(dict.fromkeys(name for design in designs for name in design.parts.get(metric, ())))

    def shares(design: Evaluation) -> list[float | None] | None:
        parts, total = design.parts.get(metric), design.metrics.get(metric)
        return [_rounded(parts.get(name, 0) / total, 4) for name in names] if parts and total else None

    return {"metric": metric, "names": [name.replace("_", " ") for name in names], "shares": list(map(shares, designs))}


def _specs(front: Front, specs: DesignSpecs, wanted: dict[int, Evaluation]) -> dict[str, Any]:
    """Each is a list of positions in `pieces`. A design without a whole one has the study's, and a command."""
    pieces: dict[str, int] = {}

    def stored(sections: list[str]) -> list[int]:
        return [pieces.setdefault(section, len(pieces)) for section in sections]

    chosen = [(at, design) for at, design in wanted.items() if design.metrics or design is front.baseline]
    whole = {at: stored(specs.of_design(design)) for at, design in chosen[:_MAX_WHOLE_SPECS]}
    study = stored(specs.of_study())
    # Only a study evaluates several workloads at once. It gets a question that needs no metric from Python.
    together = f"dse explore study.yaml {_setting('explore', {'minimize': ['price_usd']})}"
    command = together if explored_spec(front).members else f"dse {explored_spec(front).task} study.yaml"
    return {"whole": whole, "study": study, "pieces": list(pieces), "command": command}


def _setting(path: str, value: Any) -> str:
    return f"--set {shlex.quote(f'{path}={dump_line(value)}')}"
