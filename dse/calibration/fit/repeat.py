"""Repeating the fits that profiles record, to check their constants or to renew them."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from dse.calibration.cases import Cases, read_cases
from dse.calibration.fit.constants import read_written, with_value, written
from dse.calibration.fit.least_squares import Model, Parameter, narrowed
from dse.calibration.fit.outcome import Calibration, FitOutcome, check_measured, run_fit
from dse.calibration.fit.recipe import recorded
from dse.calibration.fit.rewriting import Steps, rewritten
from dse.calibration.kind import Constant
from dse.calibration.kinds import KINDS
from dse.calibration.profiles import SECTIONS, Part, constants_of, within_profile
from dse.calibration.table import checksum, read_table
from dse.spec.catalogue import shipped
from dse.spec.errors import SpecError, suggest
from dse.spec.model import validate
from dse.spec.paths import get_path, place_at
from dse.spec.profile import Fit
from dse.spec.reader import read_text
from dse.spec.sources import file_at
from dse.spec.tree import Place, Tree, fold
from dse.study.result import Result

TOLERANCE = 0.02  # a constant that comes out further than this from its recorded value differs


@dataclass(frozen=True, kw_only=True, repr=False)
class RepeatedFits(Result):
    """Each fit by its name. Its constants also say what was `recorded`, and whether the new value `differs`."""

    fits: dict[str, Calibration]
    files: tuple[str, ...] = ()  # those rewritten

    def rows(self) -> list[dict[str, Any]]:
        return [{"fit": name} | row for name, fit in self.fits.items() for row in fit.rows()]

    def _details(self) -> dict[str, Any]:
        return {"fits": {name: fit.to_dict() for name, fit in self.fits.items()}, "files": list(self.files)}


@dataclass(frozen=True, eq=False)
class _Record:
    """One profile's share in a fit."""

    part: Part
    tree: Tree
    fit: Fit = field(repr=False)

    def __str__(self) -> str:
        return self.part.section.name_of(self.part.tree)


class _Job(NamedTuple):
    records: list[_Record]
    model: Model


def repeat_fits(folder: Path, parts: Sequence[Part], renews: bool) -> tuple[RepeatedFits, dict[Path, str]]:
    """The result and, if it `renews`, the new text of each file. Then a later fit sees an earlier one's values."""
    if not folder.is_dir():
        raise SpecError(f"{folder}: with --repeat, name the folder that holds the measured tables")
    joint: dict[str, list[_Record]] = {}
    for part in sorted(parts, key=lambda part: SECTIONS.index(part.section)):
        for record in own_records(part):
            joint.setdefault(fold(record.fit.name), []).append(record)
    if not joint:
        labels = ", ".join(dict.fromkeys(part.label for part in parts))
        raise SpecError(f"--repeat: no `fits` are written in {labels}; name a profile that records one")
    jobs = [prepare(folder, records, renews) for records in joint.values()]  # every fault before any fit
    jobs.sort(key=_turn)

    fits, texts = {}, dict[Path, str]()
    renewed: list[tuple[Part, Constant, float]] = []
    for records, model in jobs:
        model = Model(_with_renewed(model.cases, renewed), model.parameters)
        outcome = run_fit(Model(model.cases, [parameter for parameter, _ in narrowed(model)]))
        fits[records[0].fit.name] = _compared(outcome, records)
        for record in records if renews else ():
            part, place = record.part, Place(record.part.label)
            renewed += [(part, parameter.constant, value) for parameter, value in outcome.fitted(record)]
            text = texts.get(part.file) or read_text(part.file, place)
            texts[part.file] = rewritten(text, place, _new_values(outcome, record))
    rows = [row for fit in fits.values() for row in fit.constants]
    return RepeatedFits(
        metrics={"fits": len(fits), "constants": len(rows), "constants_differing": sum(r["differs"] for r in rows)},
        warnings=tuple(f"{name}: {warning}" for name, fit in fits.items() for warning in fit.warnings),
        fits=fits,
        files=tuple(dict.fromkeys(part.label for part in parts if part.file in texts)),
    ), texts


def _turn(job: _Job) -> tuple[bool, int, int]:
    """A fit comes after those that it builds on: a technology's, those of earlier kinds of table, and its bases'."""

    def bases(tree: Tree) -> int:
        return 0 if tree.base is None else 1 + bases(tree.base)

    parts = [record.part for record in job.records]
    kind = next((place for place, kind in enumerate(KINDS) if kind is job.model.cases.table.kind), 0)
    return parts[0].section != SECTIONS[0], kind, min(bases(part.tree) for part in parts)


def own_records(part: Part) -> Iterator[_Record]:
    """A record that a profile only inherits is its base's to repeat."""
    for tree in part.tree.get("fits") or ():
        if file_at(tree.place) == part.file:
            yield _Record(part, tree, validate(Fit, tree))


def prepare(folder: Path, records: list[_Record], renews: bool) -> _Job:
    first = records[0]
    for record in records[1:]:
        for key in ("table", "where", "set", "profiles"):
            if getattr(record.fit, key) != getattr(first.fit, key):
                problem = f"differs from that of the same fit in {first.part.label}; make them agree, or rename one"
                raise record.tree.error([key], problem)
    recipe, table = recorded(first.fit, first.tree), read_table(_find_table(folder, first))
    for record in records:
        if not renews and record.fit.sha256 != table.checksum():
            problem = (
                f"{table.place} is not the table that was fitted; find that one, or refit to this one with --write"
            )
            raise record.tree.error(["sha256"], problem)
    own = [record.part for record in records if record.part.file not in shipped().values()]
    cases = read_cases(table.where(recipe.where), recipe.changes, recipe.profiles, first.tree.place, own)
    check_measured(cases)
    return _Job(records, Model(cases, [parameter for record in records for parameter in _parameters(record, cases)]))


def _find_table(folder: Path, record: _Record) -> Path:
    """Of several, the one that was fitted."""
    name = record.fit.table
    places = (folder / name, folder / Path(name).name, record.tree.place.folder / name)
    if not (paths := [path for path in places if os.path.isfile(path)]):
        problem = f"`{name}` is neither under {folder} nor beside the profile; name the folder that holds it"
        raise record.tree.error(["table"], problem)
    return next((path for path in paths if checksum(path) == record.fit.sha256), paths[0])


def _parameters(record: _Record, cases: Cases) -> Iterator[Parameter]:
    part, kind = record.part, cases.table.kind
    known = constants_of(part.section, part.tree, kind.constants)
    starts = record.tree["starts"]
    for start in record.fit.starts:
        if isinstance(starts, Tree) and file_at(starts.places[start.constant]) != part.file:
            continue  # merged in from a base's record of the same name
        at = ["starts", start.constant]
        if (constant := known.get(start.constant)) is None:
            raise record.tree.error(at, f"a table of {kind.name} does not fit this; {suggest(start.constant, known)}")
        if file_at(place_at(part.tree, start.constant)) != part.file:
            raise record.tree.error(at, "has no value in this file; add one, which --write will replace")
        try:
            value = read_written(constant, start.value)
        except ValueError as error:
            raise record.tree.error(at, str(error)) from None
        yield Parameter(constant, record, value, _holders(cases, part, constant))


def _holders(cases: Cases, part: Part, constant: Constant) -> frozenset[int]:
    """The batches that take a constant from this file, also by way of `base:`."""
    path = within_profile(constant.path)
    trees = (part.section.tree_in(batch.spec) for batch in cases.batches)
    return frozenset(index for index, tree in enumerate(trees) if file_at(place_at(tree, path)) == part.file)


def _with_renewed(cases: Cases, renewed: Sequence[tuple[Part, Constant, float]]) -> Cases:
    batches = list(cases.batches)
    for part, constant, value in renewed:
        for index in _holders(cases, part, constant):
            spec = batches[index].spec
            changed = spec.with_sections(with_value(spec.sections, constant.path, value))
            batches[index] = replace(batches[index], spec=changed)
    return replace(cases, batches=batches)


def _compared(outcome: FitOutcome, records: Sequence[_Record]) -> Calibration:
    result, rows, idle = outcome.result(), [], []
    pairs = [(record, parameter) for record in records for parameter, _ in outcome.fitted(record)]
    for (record, parameter), row in zip(pairs, result.constants, strict=True):
        shown = get_path(record.part.tree, row["constant"])
        before = read_written(parameter.constant, shown)
        differs = abs(row["fitted"] - before) > TOLERANCE * before
        rows.append(row | {"recorded": before, "differs": differs, "shown": row["shown"] | {"recorded": str(shown)}})
        if not parameter.batches:
            idle.append(f"no row moves `{row['constant']}` of {record}, so it stays at its start")
    return replace(result, constants=tuple(rows), warnings=(*result.warnings, *idle))


def _new_values(outcome: FitOutcome, record: _Record) -> dict[Steps, Any]:
    key = record.part.section.key
    found = {"sha256": outcome.model.cases.table.checksum()} | outcome.record(record)
    constants = {
        (key, *within_profile(parameter.constant.path).split(".")): written(parameter.constant, value)
        for parameter, value in outcome.fitted(record)
    }
    said = {name: value for name, value in found.items() if value != [] or record.tree.get(name)}
    return constants | {(key, "fits", record.fit.name, name): value for name, value in said.items()}
