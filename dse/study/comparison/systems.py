"""The systems of a comparison: their labels, each one's own changes, and what is made equal between them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from dse.inference.serving.requests import Requests
from dse.spec.errors import MismatchError, SpecError, suggest
from dse.spec.paths import is_within, same_path
from dse.spec.tree import fold
from dse.study.spec import LoadedSpec, Source, Spec, load_spec

_NOT_WORK = {"name", "notes", "precision"}
_SUFFIXES = (".yaml", ".yml", ".json")


@dataclass(frozen=True)
class Side:
    """How one system is loaded."""

    label: str
    source: Source
    workload: Source | None
    changes: dict[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()  # what it has taken from another system

    def load(self) -> Spec:
        try:
            spec = load_spec(self.source, self.workload, self.changes)
            return load_spec(LoadedSpec(spec), task=spec.task) if len(spec.members) == 1 else spec
        except SpecError as error:
            raise blamed(error, self.label) from None

    def changed(self, path: str, value: Any) -> "Side":
        kept = {other: each for other, each in self.changes.items() if not same_path(other, path)}
        return replace(self, changes=kept | {path: value})

    def sets(self, path: str) -> bool:
        return any(same_path(path, other) for other in self.changes)


def blamed(error: SpecError, label: str) -> SpecError:
    """An error in a flag does not say which system it arose in."""
    return error if label in str(error) else type(error)(f"{label}: {error}")


def read_sides(
    sources: Sequence[Source], labels: Sequence[str] | None, workload: Source | None, changes: Mapping[str, Any] | None
) -> list[Side]:
    if len(sources) < 2:
        raise SpecError("a comparison needs two specs or more, as in `dse compare h100_cluster mi300x_cluster`")
    if not isinstance(changes or {}, Mapping):
        raise SpecError("`set` takes a dict from paths to values, such as {'devices': 64, 'h100_cluster:plan.tp': 2}")
    names = _given_labels(labels, len(sources)) if labels else _labels(sources)
    sides = [Side(label, source, workload) for label, source in zip(names, sources, strict=True)]
    for key, value in sorted((changes or {}).items(), key=lambda change: ":" in str(change[0])):  # one side's win
        system, colon, path = str(key).rpartition(":")
        for index in [_index_of(system.strip(), sides)] if colon else range(len(sides)):
            sides[index] = sides[index].changed(path.strip(), value)
    return sides


def _name_of(source: Source) -> str:
    if not isinstance(source, str | PathLike):
        return "system"
    path = Path(source)
    return path.stem if path.suffix.lower() in _SUFFIXES else path.name


def _labels(sources: Sequence[Source]) -> list[str]:
    names = [_name_of(source) for source in sources]
    folded = list(map(fold, names))
    labels = [name if folded.count(fold(name)) == 1 else f"{name}@{place}" for place, name in enumerate(names, 1)]
    return _given_labels(labels, len(labels))


def _given_labels(labels: Sequence[str], count: int) -> list[str]:
    names = [labels] if isinstance(labels, str) else [str(label).strip() for label in labels]
    if len(names) != count or not all(names) or len(set(map(fold, names))) != count:
        raise SpecError(f"--label: give each of the {count} systems a label of its own, in their order")
    return names


def _index_of(system: str, sides: Sequence[Side]) -> int:
    """By its label, its place from 1, or the spec as it was named."""
    labelled = [index for index, side in enumerate(sides) if fold(side.label) == fold(system)]
    placed = [index for index in range(len(sides)) if str(index + 1) == system]
    named = [
        index
        for index, side in enumerate(sides)
        if isinstance(side.source, str | PathLike)
        and fold(system) in map(fold, (fspath(side.source), _name_of(side.source)))
    ]
    if len(found := labelled or placed or named) == 1:
        return found[0]
    if found:
        choices = " or ".join(f"`{sides[index].label}`" for index in found)
        raise SpecError(f"--set: `{system}` names {len(found)} systems; write {choices}, or its place, from 1")
    raise SpecError(f"--set: no system is called `{system}`; {suggest(system, [side.label for side in sides])}")


def with_one_workload(sides: Sequence[Side]) -> tuple[list[Side], list[str]]:
    """The first that any spec names, before `--set` changes it."""

    def before_changes(side: Side) -> Spec:
        kept = {path: value for path, value in side.changes.items() if fold(path.partition(".")[0]) != "workload"}
        return replace(side, changes=kept).load()

    specs = [before_changes(side) for side in sides]
    named = [(side, spec) for side, spec in zip(sides, specs, strict=True) if spec.sections.workload]
    if not named:
        return list(sides), []
    (giver, given), equal, notes = named[0], [], []
    for side, spec in zip(sides, specs, strict=True):
        if side.sets("workload") or (spec.sections.workload and _work(spec) == _work(given)):
            equal.append(side)
            continue
        equal.append(replace(side, workload=LoadedSpec(given)))
        dropped = ", and drops its plan's pins" if spec.sections.workload and spec.tree.get("plan") else ""
        notes.append(f"{side.label} takes the workload of {giver.label}{dropped}")
    return equal, notes


def with_one_load(sides: Sequence[Side]) -> tuple[list[Side], list[str]]:
    """The first `requests` that any spec states, before `--set` changes them."""

    def before_changes(side: Side) -> Spec:
        kept = {path: value for path, value in side.changes.items() if not is_within(path, "requests")}
        return replace(side, changes=kept).load()

    specs = [before_changes(side) for side in sides]
    if not (stated := [(side, spec) for side, spec in zip(sides, specs, strict=True) if spec.tree.get("requests")]):
        return list(sides), []
    (giver, given), equal, notes = stated[0], [], []
    for side, spec in zip(sides, specs, strict=True):
        is_kept = side.sets("requests") or dict(spec.sections.requests) == dict(given.sections.requests)
        equal.append(side if is_kept else side.changed("requests", given.tree["requests"]))
        notes += [] if is_kept else [f"{side.label} takes the requests of {giver.label}"]
    return equal, notes


def with_equal_devices(sides: Sequence[Side]) -> tuple[list[Side], list[str]]:
    """The fewest that any spec has and all the networks can make. A side whose `devices` is set keeps it."""
    counts = {side.label: side.load().system.devices for side in sides if not side.sets("devices")}
    if len(set(counts.values())) < 2:
        return list(sides), []
    for count in sorted(set(counts.values())):
        resized = {label: own for label, own in counts.items() if own != count}
        equal = [side.changed("devices", count) if side.label in resized else side for side in sides]
        try:
            for side in equal:
                side.load()
        except MismatchError:
            continue
        notes = [f"{label} has {count:,} devices in place of its {own:,}" for label, own in resized.items()]
        for index, side in enumerate(equal):
            if side.label in resized and side.load().sections.plan.dp and not side.sets("plan.dp"):
                equal[index] = side.changed("plan.dp", None).changed("plan.zero_group", None)
                notes.append(f"{side.label} drops its `plan.dp`, which was for {resized[side.label]:,} devices")
        return equal, notes
    listed = ", ".join(f"{label} has {count:,}" for label, count in counts.items())
    raise SpecError(
        f"the systems cannot have equally many devices ({listed}); give a tier of each `size: auto` and pass "
        "`--set devices=N`, or accept the difference with `--set SYSTEM:devices=N`"
    )


def with_one_objective(sides: Sequence[Side], specs: Sequence[Spec]) -> tuple[list[Side], list[str]]:
    """GPUs and loop nests are mapped for different things by default."""
    free = {
        side.label: spec.objective(spec.task)
        for side, spec in zip(sides, specs, strict=True)
        if not side.sets("mapping.objective")
    }
    if len(set(free.values())) < 2:
        return list(sides), []
    equal = [side.changed("mapping.objective", "latency") if side.label in free else side for side in sides]
    return equal, [
        f"{label} is mapped for latency in place of {own}" for label, own in free.items() if own != "latency"
    ]


def _work(spec: Spec) -> dict[str, Any]:
    return spec.workload.model_dump(exclude=_NOT_WORK, warnings=False)


def differences(specs: Mapping[str, Spec], of_devices: bool, of_requests: bool) -> Iterator[str]:
    """What is still unequal in the work, and in the devices that share it."""

    def listed(values: Sequence[Any]) -> str:
        return ", ".join(f"{label} has {value}" for label, value in zip(specs, values, strict=True))

    if of_devices and len(set(counts := [spec.system.devices for spec in specs.values()])) > 1:
        yield f"`devices` differs: {listed(counts)}"
    for key in Requests.model_fields if of_requests else ():
        if len(set(asked := [getattr(spec.sections.requests, key) for spec in specs.values()])) > 1:
            yield f"`requests.{key}` differs: {listed(['none' if each is None else each for each in asked])}"
    first, *others = works = [_work(spec) for spec in specs.values()]
    if len(set(names := [spec.workload.name for spec in specs.values()])) > 1 and any(first != w for w in others):
        yield f"`workload` differs: {listed(names)}"
        return
    for key in dict.fromkeys(key for work in works for key in work):
        values = [work.get(key) for work in works]
        if any(value != values[0] for value in values):
            is_short = not any(isinstance(value, tuple | list | dict) for value in values)
            yield f"`workload.{key}` differs" + (f": {listed(values)}" if is_short else "")
