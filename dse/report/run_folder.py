"""The folder that an exploration writes: whose it is, and its exports."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import count
from pathlib import Path

from dse.exploration.identity import Identity
from dse.exploration.results.front import Front, evaluated_rows, explored_spec
from dse.exploration.run import Run
from dse.exploration.store import Store, files_of, held_in, locked
from dse.report.design_specs import DesignSpecs
from dse.report.exports import export_result, to_csv
from dse.report.files import check_writable, reporting, write_text
from dse.spec.errors import DseError, InfeasibleError, SpecError
from dse.spec.loader import RESOLVED_SPEC
from dse.spec.writer import dump_yaml
from dse.study.spec import LoadedSpec, load_spec

STORE = "evaluations.sqlite"
SPEC = RESOLVED_SPEC
_LOCK, _DRAFTS = ".lock", ".drafts"
EXPORTS = ("pareto.json", "pareto.csv", "evaluated.csv", "report.html", SPEC)
_DESIGN_FILE = re.compile(r"d[0-9a-f]{12}\.yaml")
_ELSEWHERE = "name another folder with --out, or pass --force to replace it"


class RunFolder:
    """Refuses a folder at once, and changes nothing in it until it is `opened`."""

    def __init__(self, path: Path, identity: Identity, resume: bool, force: bool) -> None:
        self.path, self._identity, self._resume, self._force = path, identity, resume, force
        check_writable(path / "designs", path)
        _check_not_in_use(path)
        self._must_be_cleared()

    @contextmanager
    def opened(self) -> Iterator[Store]:
        """Barring `keep_unfinished`, the run is finished if its block ends well, or a first run finds none feasible."""
        with reporting(self.path):
            self.path.mkdir(parents=True, exist_ok=True)
        with locked(self.path / _LOCK):
            if self._must_be_cleared():
                _remove([*_exports_in(self.path), *files_of(self.path / STORE)])
            with closing(Store(self.path / STORE, self._identity, self._resume)) as store:
                try:
                    yield store
                except InfeasibleError:
                    if not _exports_in(self.path):  # those answered other limits, and stand until a run replaces them
                        store.finish()
                    raise
                store.finish()

    def _must_be_cleared(self) -> bool:
        try:
            if obstacle := _obstacle(self.path, self._identity, self._resume):
                raise SpecError("; ".join(obstacle))
        except SpecError:
            if not self._force:
                raise
            return True
        return False


def default_folder(first: Path, spec: LoadedSpec, seed: int, resume: bool) -> tuple[Path, str]:
    """The first of `first`, `first-2`, ... that a run may use, and what is wrong with `first`.

    To `resume`, it is the one that holds this study: with the same question if any does, and the latest of those.
    Where none holds it, it is `first`.
    """
    identity = Run(load_spec(spec), seed, {}, None).identity()
    if resume:
        numbered = re.compile(re.escape(first.name) + r"(-\d+)?")
        folders = [path.parent for path in first.parent.glob(f"*/{STORE}") if numbered.fullmatch(path.parent.name)]
        claims = {folder: claim for folder in folders if (claim := _claim(folder, identity))}
        return max(claims, key=claims.__getitem__, default=first), ""
    why = ""
    for number in count(1):
        folder = first if number == 1 else first.with_name(f"{first.name}-{number}")
        if not os.path.lexists(folder):  # it is free, or fails as every later one would, which `RunFolder` reports
            break
        try:
            _check_not_in_use(folder)
            problem = (_obstacle(folder, identity, resume) or [""])[0]
        except DseError as error:
            problem = str(error).partition("; ")[0]
        if not problem:
            break
        why = why or problem
    return folder, why


def _claim(folder: Path, identity: Identity) -> tuple[bool, float] | None:
    try:
        held = held_in(folder / STORE)
    except DseError:
        held = None
    if held is None or identity.why_another_study(held.identity):
        return None
    return not identity.changed_question(held.identity), (folder / STORE).stat().st_mtime


def _check_not_in_use(folder: Path) -> None:
    with reporting(folder):
        if (folder / _LOCK).exists():
            with locked(folder / _LOCK):
                return


def _obstacle(folder: Path, identity: Identity, resume: bool) -> tuple[str, str] | None:
    """Why this run may not use a folder, and the mend. A finished run may be repeated, as it gives the same results."""
    if (held := held_in(folder / STORE)) is None:
        found = _exports_in(folder)
        return (f"{folder} holds {found[0].name}, of a study without a store", _ELSEWHERE) if found else None
    if why := identity.why_another_study(held.identity):
        return (
            f"{folder} holds another study: {why}",
            f"`dse explore {folder}` shows its front; to run this one, {_ELSEWHERE}",
        )
    if resume:
        return None
    if key := identity.changed_question(held.identity):
        return f"{folder} holds this study with another `{key}`", f"pass --resume to use its evaluations, {_ELSEWHERE}"
    if not held.finished:
        return f"{folder} holds an unfinished run of this study", f"pass --resume to continue it, {_ELSEWHERE}"
    if identity.question["metrics"]:  # known only by their names
        problem = f"{folder} holds this study with `metrics` of your own, which may have changed since"
        return problem, f"pass --resume to use its evaluations, {_ELSEWHERE}"
    return None


def write_run(front: Front, folder: Path) -> None:
    """Replaces an earlier run's exports once all the new ones are written, and touches no other files."""
    drafts = folder / _DRAFTS
    try:
        shutil.rmtree(drafts, ignore_errors=True)  # a killed run's
        _write_exports(front, drafts)
        names = [path.relative_to(drafts) for path in _exports_in(drafts)]
        with reporting(folder):
            (folder / "designs").mkdir(exist_ok=True)
            stale = {*_exports_in(folder)} - {folder / name for name in names}
            for name in reversed(names):
                (drafts / name).replace(folder / name)
        _remove(sorted(stale))
    except SpecError as error:
        if not isinstance(cause := error.__context__, OSError):
            raise
        raise DseError(
            f"{folder}: cannot write the exports ({cause.strerror}). Mend that, and continue with --resume"
        ) from None
    finally:
        shutil.rmtree(drafts, ignore_errors=True)


def _write_exports(front: Front, folder: Path) -> None:
    from dse.report.page import front_page

    specs = DesignSpecs(front)
    points = [*front.points, *(point for group in front.groups for point in group.points)]
    for point in {point.id: point for point in points}.values():
        write_text(folder / "designs" / f"{point.id}.yaml", "".join(specs.of_design(point)))
    heading = f"# Explored by dse {front.version} with --seed {front.seed}.\n"
    write_text(folder / SPEC, heading + dump_yaml(explored_spec(front).to_dict()))
    write_text(folder / "evaluated.csv", to_csv(evaluated_rows(front)))
    write_text(folder / "report.html", front_page(front, specs))
    for name in ("pareto.csv", "pareto.json"):
        export_result(front, folder / name)


def _exports_in(folder: Path) -> list[Path]:
    """`pareto.json` first."""
    with reporting(folder):
        designs = sorted(path for path in folder.glob("designs/*") if _DESIGN_FILE.fullmatch(path.name))
        return [path for name in EXPORTS if (path := folder / name).exists()] + designs


def _remove(paths: list[Path]) -> None:
    for path in paths:
        with reporting(path):
            path.unlink(missing_ok=True)
