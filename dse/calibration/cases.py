"""From a table's rows to batches of work on loaded specs."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dse.arrays import Floats
from dse.calibration.columns import LABELS, check_setting, unread_warning
from dse.calibration.kind import Case, Output
from dse.calibration.profiles import Part, section_of
from dse.calibration.rows.cells import NotedCells, flag
from dse.calibration.rows.models import model_file
from dse.calibration.table import Row, Table
from dse.spec.cells import squeezed
from dse.spec.errors import DseError, SpecError
from dse.spec.loader import Setting
from dse.spec.model import FieldError
from dse.spec.paths import same_path
from dse.spec.sources import Inputs
from dse.spec.tree import Place, fold
from dse.spec.writer import printable
from dse.study.spec import Spec, load_spec
from dse.training.plan import other_tools_word

MAX_SPECS = 1000
_SET = Place("--set")


@dataclass(frozen=True)
class Batch:
    """The rows of one spec and one family of work."""

    name: str
    spec: Spec
    rows: list[int] = field(default_factory=list)
    works: list[Any] = field(default_factory=list)

    def only(self, is_kept: NDArray[np.bool_]) -> "Batch":
        """`is_kept` covers the whole table."""
        marks = is_kept[self.rows]
        return replace(self, rows=list(compress(self.rows, marks)), works=list(compress(self.works, marks)))


@dataclass(frozen=True)
class Cases:
    """A table with its rows understood. Arrays have a line for each row and a column for each output."""

    table: Table
    batches: list[Batch]  # of the rows that could be predicted
    groups: dict[int, Hashable]  # kept out of a fit together
    rivals: dict[int, Hashable]
    measured: Floats  # NaN where there is none
    predicted: Floats
    problems: dict[int, str]
    warnings: tuple[str, ...]
    inputs: Inputs

    @cached_property
    def targets(self) -> Floats:
        """The measurements that a fit follows."""
        outputs = self.table.kind.outputs
        targets = np.where([output.role == "fitted" for output in outputs], self.measured, np.nan)
        alternatives = defaultdict(list)
        for row, rivals in self.rivals.items():
            alternatives[rivals].append(row)
        for column, output in enumerate(outputs):
            for rows in alternatives.values() if output.fitted_within else ():
                values = targets[rows, column]
                targets[rows, column] = np.where(values > output.fitted_within * np.fmin.reduce(values), np.nan, values)
        return targets


def read_cases(
    table: Table,
    changes: Mapping[str, Any],
    profiles: Sequence[Part],
    origin: Place = _SET,
    fitted: Sequence[Part] = (),
) -> Cases:
    """A fault in one row, or in the spec that it names, becomes that row's problem.

    `changes` were written at `origin`. They reach into `profiles`, but not into those `fitted` under them.
    """
    settings = [Setting(str(path), value, origin) for path, value in changes.items()]
    for setting in settings:
        check_setting(table.kind, setting.path, setting.value, origin)
    cases: dict[int, Case[Any]] = {}
    asked: set[str] = set()
    problems: dict[int, str] = {}
    measured = np.full((len(table.rows), len(table.kind.outputs)), np.nan)
    for index, row in enumerate(table.rows):
        try:
            cells = _cells(table, row)
            cases[index] = table.kind.read(cells)
            asked |= cells.asked
            for column, output in enumerate(table.kind.outputs):
                measured[index, column] = _measurement(row, output, table.kind.outputs)
        except FieldError as error:
            problems[index] = str(row.place.error(".".join(map(str, error.path)), str(error)))

    specs, faults = _load_specs({repr(case.spec): case.spec for case in cases.values()}, table, settings)
    specs, unused = _with_profiles(specs, profiles, settings)
    specs, idle = _with_profiles(specs, fitted, ())
    unread = [f"{table.place}: {warning}" for warning in unread_warning(table.kind, table.columns, asked)]
    warnings = dict.fromkeys([*unread, *map(_unused_warning, unused + idle if specs else ())])
    batches: dict[tuple[str, str], Batch] = {}
    keeps_software = not any(same_path(setting.path, "software") for setting in settings)
    for index, case in cases.items():
        if (key := repr(case.spec)) in faults:
            problems[index] = f"{table.rows[index].place}: {faults[key]}"
            continue
        parts = dict.fromkeys(part for part in (*case.spec.values(), case.family) if part and isinstance(part, str))
        batch = batches.setdefault((key, case.family), Batch("/".join(parts), specs[key]))
        batch.rows.append(index)
        batch.works.append(case.work)
        warnings |= dict.fromkeys(case.warnings if keeps_software else ())
        warnings |= dict.fromkeys(table.kind.caveats(batch.spec, case.work))

    predicted = np.full_like(measured, np.nan)
    for batch in batches.values():
        _predict(table, batch, predicted, problems)
    is_answered = np.asarray(np.isfinite(predicted).any(axis=1))
    answered = [batch.only(is_answered) for batch in batches.values()]
    trees = [*(spec.tree for spec in specs.values()), *(part.tree for part in (*profiles, *fitted))]
    models = (model_file(text, table.place.folder) for text in {row.text("model") for row in table.rows})
    files = table.sheet.path, table.companion, *models
    return Cases(
        table=table,
        batches=[batch for batch in answered if batch.rows],
        groups={index: case.group for index, case in cases.items()},
        rivals={index: case.rivals for index, case in cases.items()},
        measured=measured,
        predicted=predicted,
        problems=problems,
        warnings=tuple(warnings),
        inputs=Inputs(tuple(trees), tuple(path.resolve() for path in files if path)),
    )


def _cells(table: Table, row: Row) -> NotedCells:
    """Neither labels nor measurements reach the model."""
    hidden = {*LABELS, *(output.measured for output in table.kind.outputs)}
    for column in sorted(row.faults.keys() - hidden):
        raise FieldError(column, problem=other_tools_word(column, row.text(column)) or row.faults[column])
    cells = {name: row.text(name) for name in table.columns if name not in hidden}
    if path := model_file(cells.get("model", ""), table.place.folder):
        cells["model"] = str(path)
    return NotedCells({name: text for name, text in cells.items() if text or name in table.kind.searched_columns})


def _measurement(row: Row, output: Output, outputs: Sequence[Output]) -> float:
    column = output.measured
    if output.role == "flag" and row.text(column):
        return flag({column: row.text(column)}, column, False)
    value = row.values.get(column)
    if isinstance(value, str) and any(word in squeezed(value) for word in ("oom", "outofmemory")):
        flagged = [f", and put 1 under `{each.measured}`" for each in outputs if each.role == "flag"]
        raise FieldError(column, problem=f"`{value.strip()}` is not a number; leave the cell blank{''.join(flagged)}")
    if isinstance(value, str):
        raise FieldError(column, problem=row.faults[column])
    if value is not None and value <= 0:
        raise FieldError(column, problem=f"`{value}` must be more than zero; leave it blank if it was not measured")
    return np.nan if value is None else value


def _load_specs(
    named: Mapping[str, Mapping[str, Any]], table: Table, settings: list[Setting]
) -> tuple[dict[str, Spec], dict[str, str]]:
    """The specs that load, and what is wrong with the others. A fault in a setting is no row's, and is raised."""
    place = table.place
    if len(named) > MAX_SPECS:
        raise place.error("", f"more than {MAX_SPECS:,} different chips and frameworks; split the table")
    specs, faults = {}, {}
    for key, parts in named.items():
        kept = [path for path in parts if not any(same_path(path, setting.path) for setting in settings)]
        try:
            spec = load_spec({}, flags=[Setting(path, parts[path], place) for path in kept])
        except SpecError as error:
            (path, problem), fault = error._first, str(error)
            if path in table.kind.named_by and fault.startswith(f"{place}: "):  # in the cell, not in a file it names
                fault = f"`{table.kind.named_by[path]}`: {problem}"
            faults[key] = printable("; ".join(fault.removeprefix(f"{place}: ").splitlines()))
        else:
            specs[key] = spec.changed(settings) if settings else spec
    return specs, faults


def _with_profiles(
    specs: dict[str, Spec], profiles: Sequence[Part], settings: Iterable[Setting]
) -> tuple[dict[str, Spec], list[Part]]:
    """A profile replaces the one of its name or, failing that, the nearest of its bases that the table uses.

    Also returns those that replace none.
    """
    replacements: dict[str, list[Setting]] = {key: [] for key in specs}
    unused = []
    for part in profiles:
        trees = {key: part.section.tree_in(spec) for key, spec in specs.items()}
        names = {key: fold(part.section.name_of(tree)) for key, tree in trees.items() if tree is not None}
        if (target := next((name for name in part.lineage() if name in names.values()), None)) is None:
            unused.append(part)
        for key in (key for key, name in names.items() if name == target):
            replacements[key].append(Setting(part.section.path, part.tree, part.tree.place))
    inner = [setting for setting in settings if section_of(setting.path)]
    changed = {key: specs[key].changed([*wholes, *inner]) for key, wholes in replacements.items() if wholes}
    return specs | changed, unused


def _unused_warning(part: Part) -> str:
    return (
        f"{part.label}: no row uses the {part.section.key} `{part.section.name_of(part.tree)}`, so it changes nothing; "
        f"`--set {part.section.path}={part.label}` puts it on every row"
    )


def _predict(table: Table, batch: Batch, predicted: Floats, problems: dict[int, str]) -> None:
    """All the batch's rows at once or, if one of them fails, each alone."""
    try:
        predicted[batch.rows] = table.kind.predict(batch.spec, batch.works)
    except DseError:
        for row, work in zip(batch.rows, batch.works, strict=True):
            try:
                predicted[row] = table.kind.predict(batch.spec, [work])[0]
            except DseError as error:
                problems[row] = f"{table.rows[row].place}: {error}"
