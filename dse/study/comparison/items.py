"""A spec's `workloads` are compared one by one, each as its own command would run it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from dse.spec.errors import SpecError, suggest
from dse.spec.loader import ITEM_KEYS
from dse.spec.paths import is_within, same_path
from dse.spec.tree import fold
from dse.study.comparison.systems import Side, blamed
from dse.study.spec import LoadedSpec, Spec, load_spec


def sides_by_workload(sides: Sequence[Side]) -> dict[str, list[Side]]:
    """Those of the first spec that names any, or the one that `--workload` picks. Empty where it has no list."""
    if any(side.sets("workload") for side in sides):
        return {}
    specs, wanted = [_as_listed(side) for side in sides], sides[0].workload
    if wanted is None:
        members = next((spec.members for spec in specs if spec.members or spec.sections.workload), {})
    else:
        named = ((name, member) for spec in reversed(specs) for name, member in spec.members.items())
        members = {name: member for name, member in named if isinstance(wanted, str) and fold(name) == fold(wanted)}
    known = [name for spec in specs for name in spec.members]
    for side in sides if members else ():
        for path in filter(_reaches_an_item, side.changes):
            if not any(is_within(path, f"workloads.{name}") for name in known):
                name = path.split(".")[1]
                raise SpecError(f"--set: `{path}`: no workload is called `{name}`; {suggest(name, known)}")
    return {
        name: [_side_for(side, spec, name, member) for side, spec in zip(sides, specs, strict=True)]
        for name, member in members.items()
    }


def _reaches_an_item(path: str) -> bool:
    return is_within(path, "workloads") and path.count(".") > 1


def _changes_the_list(path: str) -> bool:
    return is_within(path, "workloads") and not _reaches_an_item(path)


def _as_listed(side: Side) -> Spec:
    """A spec may be whole only with its other changes."""
    own = {path: value for path, value in side.changes.items() if _changes_the_list(path)}
    try:
        return load_spec(side.source, set=own)
    except SpecError:
        rest = {path: each for path, each in side.changes.items() if not _reaches_an_item(path)}
        try:
            return load_spec(side.source, side.workload, rest)
        except SpecError as error:
            raise blamed(error, side.label) from None


def _side_for(side: Side, spec: Spec, name: str, given: Spec) -> Side:
    """A system without this item takes its model, task and requests, and keeps its own software."""
    if own := next((member for other, member in spec.members.items() if fold(other) == fold(name)), None):
        single = Side(side.label, LoadedSpec(own), None, {})
    else:
        taken = load_spec(LoadedSpec(spec), LoadedSpec(given), {"task": given.task}).tree.derive()
        taken.put("requests", given.tree.get("requests"), given.tree.places.get("requests", taken.place))
        single = Side(
            side.label, LoadedSpec(Spec(taken)), None, notes=(f"{side.label} takes `{name}` as it is listed",)
        )
    changes: dict[str, Any] = {path: each for path, each in side.changes.items() if not is_within(path, "workloads")}
    single = replace(single, changes=changes)
    if own and side.sets(f"workloads.{name}"):  # another model, which is then not made equal
        single = single.changed("workload", own.tree["workload"])
    for path, value in side.changes.items():
        if _reaches_an_item(path) and is_within(path, f"workloads.{name}"):
            inner = ".".join(path.split(".")[name.count(".") + 2 :])
            if not same_path(inner, "weight"):
                is_items = any(is_within(inner, key) for key in ITEM_KEYS)
                single = single.changed(inner if is_items else f"workload.{inner}", value)
    return single
