"""What a comparison returns."""

from dataclasses import asdict, dataclass, field
from functools import reduce
from operator import or_
from typing import Any

from dse.study.metrics import format_metric
from dse.study.result import Result


@dataclass(frozen=True)
class Entry:
    """One system in one of the two comparisons."""

    system: str
    reason: str = ""  # why it is infeasible
    plan: dict[str, Any] = field(default_factory=dict)  # of a single chip, only its `precision`
    metrics: dict[str, float] = field(default_factory=dict)
    gap_parts_s: dict[str, float] = field(default_factory=dict)  # they sum to `metrics["gap_s"]`
    unbacked: dict[str, tuple[str, ...]] = field(default_factory=dict)  # by metric or part: why no measurement backs it

    @property
    def feasible(self) -> bool:
        return not self.reason

    def to_dict(self) -> dict[str, Any]:
        unbacked = {name: list(reasons) for name, reasons in self.unbacked.items()}
        return asdict(self) | {"feasible": self.feasible, "unbacked": unbacked}

    def row(self) -> dict[str, Any]:
        plan = {key: " ".join(map(str, each)) if isinstance(each, list) else each for key, each in self.plan.items()}
        parts = {f"gap_{part}_s": seconds for part, seconds in self.gap_parts_s.items()}
        status = {"system": self.system, "feasible": self.feasible, "reason": self.reason}
        return status | plan | self.metrics | parts | {"unbacked": " ".join(self.unbacked)}


@dataclass(frozen=True, kw_only=True, repr=False)
class Comparison(Result):
    """`metrics` and `parts` are named `SYSTEM.own_best.METRIC` and `SYSTEM.identical.METRIC`."""

    task: str
    time_metric: str  # the one whose gap is split
    baseline: str  # the first feasible system
    equal: dict[str, Any]  # what all the systems share: the workload, and its sizes
    equalised: tuple[str, ...]  # what was changed to that end
    unequal: tuple[str, ...]  # where one-sided changes make the work differ
    own_best: tuple[Entry, ...]
    identical: tuple[Entry, ...]  # empty where there is no such configuration
    identical_rule: str  # how it was chosen, or why there is none

    def rows(self) -> list[dict[str, Any]]:
        both = {"own_best": self.own_best, "identical": self.identical}
        return [{"comparison": name} | entry.row() for name, entries in both.items() for entry in entries]

    def _details(self) -> dict[str, Any]:
        return {
            "task": self.task,
            "time_metric": self.time_metric,
            "baseline": self.baseline,
            "equal": self.equal,
            "equalised": list(self.equalised),
            "unequal": list(self.unequal),
            "own_best": [entry.to_dict() for entry in self.own_best],
            "identical": [entry.to_dict() for entry in self.identical],
            "identical_rule": self.identical_rule,
        }

    def __repr__(self) -> str:
        def times(entries: tuple[Entry, ...]) -> str:
            name = self.time_metric
            shown = (format_metric(name, each.metrics[name]) if each.feasible else "infeasible" for each in entries)
            return ", ".join(f"{each.system} {time}" for each, time in zip(entries, shown, strict=True)) or "none"

        return f"Comparison({self.time_metric}: own best {times(self.own_best)}; identical {times(self.identical)})"


@dataclass(frozen=True, kw_only=True, repr=False)
class WorkloadComparisons(Result):
    """One for each of a spec's `workloads`. `metrics` and `parts` are named as in `SYSTEM.own_best.WORKLOAD.METRIC`."""

    workloads: dict[str, Comparison]

    def rows(self) -> list[dict[str, Any]]:
        return [{"workload": name} | row for name, each in self.workloads.items() for row in each.rows()]

    def _details(self) -> dict[str, Any]:
        return {"workloads": {name: each.to_dict() for name, each in self.workloads.items()}}

    def __repr__(self) -> str:
        return f"WorkloadComparisons({', '.join(f'{name}={each!r}' for name, each in self.workloads.items())})"


def side_by_side(workloads: dict[str, Comparison]) -> WorkloadComparisons:
    def flat(key: str) -> dict[str, Any]:
        paths = ((name, *item) for name, each in workloads.items() for item in getattr(each, key).items())
        return {f".{name}.".join(path.rsplit(".", 1)): value for name, path, value in paths}

    warnings = (
        text
        if all(text in each.warnings for each in workloads.values()) or text.startswith(name)
        else f"{name}: {text}"
        for name, own in workloads.items()
        for text in own.warnings
    )
    return WorkloadComparisons(
        metrics=flat("metrics"),
        parts=flat("parts"),
        warnings=tuple(dict.fromkeys(warnings)),
        workloads=workloads,
        _inputs=reduce(or_, (each._inputs for each in workloads.values())),
    )
