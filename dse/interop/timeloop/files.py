"""A Timeloop input from its parts: YAML, libconfig, templates or dicts, joined by their top-level keys."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from os import PathLike, fspath
from os.path import isfile, normpath
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dse.interop.timeloop.libconfig import parse_libconfig
from dse.interop.timeloop.section import Section, underscored
from dse.interop.timeloop.yaml_dialect import INCLUDED, TimeloopReader
from dse.spec.errors import SpecError, closest, suggest
from dse.spec.reader import read_text
from dse.spec.tree import MAX_DEPTH, Place, Tree

if TYPE_CHECKING:
    from dse.interop.timeloop.templates import Renderer

File = str | PathLike[str]
Inputs = Mapping[str, Any] | File | Iterable[Mapping[str, Any] | File]

MAX_FILES = 200  # included ones too
MAX_NESTING = 16
_DICT = "the input"  # what errors call one
_JOINED_LISTS = ("mapping", "targets", "constraints", "classes", "tables", "nodes")


def read_inputs(inputs: Inputs, variables: Mapping[str, Any] | None = None) -> Section:
    """`variables` are what templates may use."""
    parts = list(inputs) if isinstance(inputs, Iterable) and not isinstance(inputs, str | Mapping) else [inputs]
    if not parts or not all(isinstance(part, str | PathLike | Mapping) for part in parts):
        raise SpecError("give Timeloop's input as dicts, or as the paths of its files")
    names = [_DICT if isinstance(part, Mapping) else fspath(part) for part in parts]
    reader, joined = _Reader(variables or {}), Tree(Place(", ".join(dict.fromkeys(names))))
    for index, (name, part) in enumerate(zip(names, parts, strict=True)):
        if isinstance(part, Mapping):
            _join(joined, _from_python(part, Place(name), 0), "")
        elif name not in names[:index]:
            _join(joined, reader.read(Path(name)), "")
    return Section(joined, joined.place, "", list(reader.unused_variables()))


def _from_python(value: Any, place: Place, depth: int) -> Any:
    """Unlike a native spec's keys, these keep their letter case."""
    if type(value) in (str, int, float):
        return value
    if depth > MAX_DEPTH:
        raise place.error("", f"nested more than {MAX_DEPTH} deep; does it contain itself?")
    if isinstance(value, Mapping):
        tree = Tree(place)
        for key, item in value.items():
            tree.put(underscored(key), _from_python(item, place, depth + 1), place)
        return tree
    if isinstance(value, list | tuple):
        return [_from_python(item, place, depth + 1) for item in value]
    return value.tolist() if hasattr(value, "tolist") else value  # NumPy's numbers


def _join(tree: Tree, other: Tree, path: str) -> None:
    for key, theirs in other.items():
        ours = tree.get(key)
        if ours is None:
            tree.put(key, theirs, other.places[key])
        elif isinstance(ours, Tree) and isinstance(theirs, Tree):
            tree[key] = ours.derive()
            _join(tree[key], theirs, f"{path}{key}.")
        elif key in _JOINED_LISTS and isinstance(ours, list) and isinstance(theirs, list):
            tree[key] = ours + theirs
        elif theirs not in (ours, None) and key != "version":
            raise other.places[key].error(path + key, f"differs from {tree.places[key]}; give only one of these files")


class _Reader:
    def __init__(self, variables: Mapping[str, Any]) -> None:
        self.variables = variables
        self.included: list[Any] = []
        self.folders: list[Path] = []  # that templates added to the search path
        self.open: list[Path] = []
        self.files = 0
        self.used: set[str] = set()  # the names that templates read

    @cached_property
    def renderer(self) -> "Renderer":
        from dse.interop.timeloop.templates import Renderer

        return Renderer(self.variables, self.used)

    def unused_variables(self) -> Iterator[str]:
        for name in (name for name in self.variables if name not in self.used):
            meant = closest(name, sorted(self.used))
            mend = f"; did you mean `{meant}`?" if meant else ""
            yield f"--var {name}: has no effect, as no template uses it{mend}"

    def read(self, path: Path) -> Tree:
        place, text = self._text(path)
        if path.name.lower().endswith((".cfg", ".cfg.gz")):
            return parse_libconfig(text, place)
        text = re.sub(r"(?m)^!include +([^\s'#]+)", r"{{include_text('\1')}}", text)  # as early front ends wrote it
        if any(opener in text for opener in ("{{", "{%", "{#")):
            text, places = self.renderer.separate(self._render(path, place, text), place)
            value = TimeloopReader(lambda line: places[min(line, len(places) - 1)], self.included).read(text)
        else:
            value = TimeloopReader(lambda line: replace(place, line=line + 1)).read(text)
        if not isinstance(value, Tree):
            found = "the file is empty" if value is None else "the file holds no keys"
            raise place.error("", f"{found}; Timeloop's files start with a key such as `architecture:` or `problem:`")
        return value

    def _text(self, path: Path) -> tuple[Place, str]:
        place = Place(normpath(path), folder=path.parent)
        self.files += 1
        if self.files > MAX_FILES:
            raise place.error("", f"more than {MAX_FILES} files are read; include fewer")
        return place, re.sub(r"\r\n?", "\n", read_text(path, place))

    def _render(self, path: Path, place: Place, text: str) -> str:
        if path.resolve() in self.open or len(self.open) > MAX_NESTING:
            raise place.error("", f"it includes itself, or includes nest more than {MAX_NESTING} deep; remove one")
        self.open.append(path.resolve())
        try:
            return self.renderer.render(text if text.endswith("\n") else f"{text}\n", place, self._functions(path))
        finally:
            self.open.pop()

    def _functions(self, template: Path) -> dict[str, Callable[..., Any]]:
        """What Timeloop's front end offers a template."""

        def candidates(name: object) -> list[Path]:
            return [folder / str(name) for folder in (template.parent, *self.folders, Path())]

        def find_path(name: object) -> Path:
            if found := next(filter(isfile, candidates(name)), None):
                return found
            if any(path.is_dir() for path in candidates(name)):
                raise IsADirectoryError(f"`{normpath(str(name))}` is a folder, not a file")
            raise FileNotFoundError(f"there is no file `{normpath(str(name))}`")

        def add_to_path(folder: object) -> str:
            self.folders = [*self.folders[-MAX_NESTING:], template.parent / str(folder)]
            return ""

        def include_text(name: object) -> str:
            path = find_path(name)
            return self._render(path, *self._text(path))

        def include_all(pattern: object, keys: str = "") -> str:
            globs = (sorted(filter(isfile, each.parent.glob(each.name))) for each in candidates(pattern))
            parts = [self._part(path, keys) for path in next(filter(None, globs), [])]
            return self._placeholder([item for part in parts for item in (part if isinstance(part, list) else [part])])

        return {
            "cwd": lambda: str(template.parent.absolute()),
            "add_to_path": add_to_path,
            "find_path": lambda name: str(find_path(name).absolute()),
            "path_exists": lambda name: any(path.exists() for path in candidates(name)),
            "include": lambda name, keys="": self._placeholder(self._part(find_path(name), keys)),
            "include_all": include_all,
            "include_text": include_text,
        }

    def _part(self, path: Path, keys: str) -> Any:
        value: Any = self.read(path)
        for key in filter(None, underscored(keys).split(".")):
            if not isinstance(value, Tree) or key not in value:
                mend = suggest(key, value) if isinstance(value, Tree) else "include less of it"
                raise SpecError(f"{normpath(path)}: `{keys}` is to be included, but there is no `{key}`; {mend}")
            value = value[key]
        return value

    def _placeholder(self, value: Any) -> str:
        """Included values are not written out and read again, so that they keep their places."""
        self.included.append(value)
        return f"{INCLUDED} {len(self.included) - 1}"
