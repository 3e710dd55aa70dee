"""What a fit was given besides its rows, as a profile records it and as a later command reads it back.

Paths in a record start at the profile's folder, as those of `base:` do.
"""

import json
import os
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from dse.calibration.cases import Cases, read_cases
from dse.calibration.profiles import SECTIONS, Part, Reference, Section, read_parts, section_of
from dse.calibration.table import TableSource, read_table
from dse.spec.catalogue import shipped
from dse.spec.errors import SpecError
from dse.spec.profile import Fit
from dse.spec.reader import read_value
from dse.spec.tree import Place, Tree, from_python, tidy_key, to_python
from dse.spec.writer import dump_line, printable

References = Reference | Iterable[Reference]
_NAME_FILES = {"base", "chip", *(section.key for section in SECTIONS)}


@dataclass(frozen=True)
class Recipe:
    source: str
    where: Sequence[str]
    changes: Mapping[str, Any]
    profiles: Sequence[Part]

    @classmethod
    def given(
        cls, where: str | Iterable[str], changes: Mapping[str, Any] | None, profile: References, source: str = ""
    ) -> Self:
        """From the arguments of `predict` and `calibrate`."""
        if not isinstance(changes or {}, Mapping):
            raise SpecError("`set` takes a dict from dotted paths to values, such as {'chip.generation': 'ampere'}")
        return cls(source, listed(where), changes or {}, read_parts(listed(profile), "--profile"))

    def cases(self, table: TableSource) -> Cases:
        return read_cases(read_table(table).where(self.where), self.changes, self.profiles)

    def record(self, table: Path | None, checksum: str, folder: Path) -> dict[str, Any]:
        return {
            "source": printable(self.source),
            "table": reference(table, folder) if table else "rows given in Python",
            "sha256": checksum,
            "where": list(self.where),
            "set": [_assignment(path, _moved(path, value, folder)) for path, value in self._plain_changes().items()],
            "profiles": list(dict.fromkeys(reference(part.file, folder) for part in self.profiles)),
        }

    def options(self, written: Container[Section]) -> list[str]:
        """Those that `dse predict` still needs. A change within a profile that was `written` is part of it now."""
        changes = {path: value for path, value in self._plain_changes().items() if section_of(path) not in written}
        flags = [("--set", _assignment(path, value)) for path, value in changes.items()]
        flags += [("--profile", label) for label in dict.fromkeys(part.label for part in self.profiles)]
        return [word for flag in flags for word in flag]

    def _plain_changes(self) -> dict[str, Any]:
        return {str(path): to_python(from_python(value, Place("--set"))) for path, value in self.changes.items()}


def recorded(fit: Fit, record: Tree) -> Recipe:
    """The paths among its changes still start at the record's folder."""
    assignments = [each.partition("=") for each in fit.set]
    changes = {path.strip(): read_value(text, record.place) for path, _, text in assignments}
    files = (record.place.folder / name for name in fit.profiles)
    references = [file if file.exists() else name for file, name in zip(files, fit.profiles, strict=True)]
    try:
        return Recipe(fit.source, fit.where, changes, read_parts(references, "--profile"))
    except SpecError as error:
        raise record.error(["profiles"], str(error)) from None


def reference(file: Path, folder: Path) -> str:
    """How a file in `folder` names another."""
    name = next((name for name, path in shipped().items() if path == file.resolve()), None)
    return name or os.path.relpath(file.parent.resolve() / file.name, folder.resolve())


def _moved(path: str, value: Any, folder: Path) -> Any:
    if isinstance(value, dict):
        return {key: _moved(key, item, folder) for key, item in value.items()}
    names_file = isinstance(value, str) and tidy_key(path.rpartition(".")[2]) in _NAME_FILES and os.path.isfile(value)
    return reference(Path(value), folder) if names_file else value


def _assignment(path: str, value: Any) -> str:
    return f"{path}={json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list) else dump_line(value)}"


def listed(values: Any) -> list[Any]:
    return [] if values is None else [values] if isinstance(values, str | os.PathLike) else list(values)
