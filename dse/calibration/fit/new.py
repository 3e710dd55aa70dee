"""Fitting the profiles that a table's rows use, and the files that hold the result."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from dse.arrays import Floats
from dse.calibration.cases import Cases
from dse.calibration.fit.constants import value_at, written
from dse.calibration.fit.least_squares import Model, Parameter, narrowed, slopes_at_start
from dse.calibration.fit.outcome import FitOutcome, check_measured
from dse.calibration.fit.recipe import Recipe, reference
from dse.calibration.fit.rewriting import in_blocks
from dse.calibration.kind import Constant
from dse.calibration.profiles import SECTIONS, Section, constants_of, within_profile
from dse.spec.errors import SpecError
from dse.spec.loader import FORMAT, load_tree
from dse.spec.paths import Editor, get_path
from dse.spec.reader import read_text
from dse.spec.sources import file_at
from dse.spec.tree import Place, Tree, fold, from_python, name_of, to_python
from dse.spec.writer import dump_yaml, printable

LEAST_EFFECT = 0.01  # a constant that moves no row by this share is left alone
MAX_OF_SOFTWARE = 10  # fitted constants in one software profile; more would learn the rows by heart
_MARK = "# Fitted by `dse calibrate`."
_CONFOUNDED = 0.05  # the share of a constant's effect that another one cannot mimic


@dataclass(frozen=True)
class Used:
    """A profile that some rows use."""

    section: Section
    name: str
    tree: Tree = field(compare=False)

    def __str__(self) -> str:
        return self.name


def choose_constants(cases: Cases) -> Model:
    """Each profile has its own copy of those constants to which its rows are sensitive."""
    check_measured(cases)
    users: dict[Used, list[int]] = {}
    for section in SECTIONS:
        for index, batch in enumerate(cases.batches):
            if (tree := section.tree_in(batch.spec)) is None:
                continue
            used = Used(section, section.name_of(tree), tree)
            if any(other == used and other.tree != tree for other in users):
                problem = f"its rows use two different `{section.key}`s called `{used.name}`; give each its own `name`"
                raise cases.table.place.error("", problem)
            users.setdefault(used, []).append(index)
    candidates = [
        Parameter(constant, used, start, frozenset(indices))
        for used, indices in sorted(users.items(), key=lambda item: (SECTIONS.index(item[0].section), item[0].name))
        for constant in constants_of(used.section, used.tree, cases.table.kind.constants).values()
        if (start := value_at(cases.batches[indices[0]].spec.sections, constant.path)) is not None
        and not constant.is_off(start)
    ]
    effects = {parameter: effect for parameter, effect in narrowed(Model(cases, candidates)) if effect >= LEAST_EFFECT}
    if not effects:
        raise cases.table.place.error("", "no constant that can be fitted moves these rows; `dse predict` scores them")
    return _capped(cases, _told_apart(Model(cases, list(effects))), effects)


def _capped(cases: Cases, chosen: Sequence[Parameter], effects: Mapping[Parameter, float]) -> Model:
    """Of each software profile's constants, those with the largest effects."""
    ranked: dict[Used, list[Parameter]] = {}
    for parameter in sorted(chosen, key=lambda each: -effects[each]):
        if isinstance(used := parameter.profile, Used) and used.section.key == "software":
            ranked.setdefault(used, []).append(parameter)
    left = {used: own[MAX_OF_SOFTWARE:] for used, own in ranked.items() if own[MAX_OF_SOFTWARE:]}
    warnings = (
        f"a software profile has at most {MAX_OF_SOFTWARE} fitted constants, so {used} keeps those that move the rows "
        f"least as they are: {', '.join(f'`{within_profile(each.constant.path)}`' for each in spare)}"
        for used, spare in left.items()
    )
    kept = [each for each in chosen if not any(each in spare for spare in left.values())]
    return Model(replace(cases, warnings=(*cases.warnings, *warnings)), kept)


def _told_apart(model: Model) -> list[Parameter]:
    """Rows of one framework on one chip cannot say which of the two loses time. Fitting both would split the loss, and
    neither profile would carry over. So a share that the rows confound goes to the chip, and a delay to the software.
    """
    slopes = slopes_at_start(model)
    copies: dict[Constant, list[int]] = {}
    for column, parameter in enumerate(model.parameters):
        copies.setdefault(parameter.constant, []).append(column)

    def is_software(constant: Constant) -> bool:
        return constant.path.startswith("software.")

    def yields(constant: Constant, column: Floats) -> bool:
        if is_software(constant) == bool(constant.unit) or not column.any():
            return False
        rivals = [
            other for other in copies if other.unit == constant.unit and is_software(other) != is_software(constant)
        ]
        spans = (slopes[:, copies[rival]] for rival in rivals)
        misses = (np.linalg.norm(span @ np.linalg.lstsq(span, column)[0] - column) for span in spans)
        return any(miss < _CONFOUNDED * np.linalg.norm(column) for miss in misses)

    return [each for each, column in zip(model.parameters, slopes.T, strict=True) if not yields(each.constant, column)]


def destinations(model: Model, out: Path) -> dict[Path, list[Used]]:
    """One file holds a profile of each section. A folder holds a file for each profile."""
    profiles = [used for used in dict.fromkeys(each.profile for each in model.parameters) if isinstance(used, Used)]
    if out.suffix.lower() not in (".yaml", ".yml"):
        if out.is_file() or (out.suffix and not out.is_dir()):
            raise SpecError(f"--out: `{out}` is neither a .yaml file nor a folder; name one of those")
        files: dict[Path, list[Used]] = {}
        for used in profiles:
            stem = "".join(letter if letter.isalnum() or letter == "-" else "_" for letter in used.name.lower())
            files.setdefault(out / f"{stem[:100]}.yaml", []).append(used)
    else:
        files = {out: profiles}
    for path, held in files.items():
        if alike := [used.name for used in held if sum(other.section == used.section for other in held) > 1]:
            mend = "name a folder, or keep some rows with --where" if path == out else "rename one"
            raise SpecError(f"--out: `{path}` cannot hold all of {', '.join(alike)}; {mend}")
    return files


def check_replaceable(path: Path) -> None:
    """Only an earlier fit gives way to a new one."""
    text = read_text(path, Place(f"--out: {path}")) if os.path.exists(path) else ""
    if text.strip() and not text.startswith(_MARK):
        raise SpecError(f"--out: `{path}` exists, and `dse calibrate` did not write it; name another, or remove it")


def profile_text(outcome: FitOutcome, profiles: Sequence[Used], path: Path, recipe: Recipe) -> str:
    data = {used.section.key: _fitted_section(outcome, used, path.parent, recipe) for used in profiles}
    return f"{_MARK} `fits` says to what, and from where.\n" + in_blocks(dump_yaml({"format": FORMAT} | data))


def _fitted_section(outcome: FitOutcome, used: Used, folder: Path, recipe: Recipe) -> dict[str, Any]:
    table, place = outcome.model.cases.table, Place("the fit")
    editor, starts = Editor(from_python(_as_base(used, folder), place)), {}
    for parameter, value in outcome.fitted(used):
        path = within_profile(parameter.constant.path)
        editor.set(path, written(parameter.constant, value), place)
        starts[path] = written(parameter.constant, parameter.start, digits=12)
    section: dict[str, Any] = to_python(editor.tree)
    file = table.sheet.path
    record = {
        "name": _record_name(outcome, printable(file.stem) if file else "rows"),
        **recipe.record(file, table.checksum(), folder),
        **outcome.record(used),
        "starts": starts,
    }
    earlier = section.pop("fits", [])
    return section | {"fits": [*earlier, {key: value for key, value in record.items() if value not in (None, "", [])}]}


def _record_name(outcome: FitOutcome, stem: str) -> str:
    """A name that no base has used, since records of one name would merge."""
    trees = [each.profile.tree for each in outcome.model.parameters if isinstance(each.profile, Used)]
    taken = {fold(name_of(record)) for tree in trees for record in get_path(tree, "fits") or ()}
    names = (stem, *(f"{stem} {number}" for number in range(2, len(taken) + 3)))
    return next(name for name in names if fold(name) not in taken)


def _as_base(used: Used, folder: Path) -> dict[str, Any]:
    """The starting profile, as the nearest file that it derives from and what it changes there."""
    ancestor: Tree | None = used.tree
    while ancestor is not None:
        if (file := file_at(ancestor.place)) and load_tree(file).get(used.section.key) == ancestor:
            return {"base": reference(file, folder)} | _changes(ancestor, used.tree)
        ancestor = ancestor.base
    return _changes({}, used.tree)


def _changes(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, Any]:
    changed = {key: value for key, value in new.items() if value != old.get(key)}
    return dict.fromkeys(key for key in old if key not in new) | {
        key: _changes(old[key], value)
        if isinstance(value, dict) and isinstance(old.get(key), dict)
        else to_python(value)
        for key, value in changed.items()
    }
