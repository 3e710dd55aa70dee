"""Plain spec data that remembers where each key was written."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from os import PathLike, fspath
from pathlib import Path
from typing import Any, Self

from dse.spec.errors import SpecError

MAX_DEPTH = 32
MAX_VALUES = 100_000  # in a file, counted after aliases are expanded; or in a list from Python

# The other spelling of each word in our names, with ours.
_WORDS = {"minimise": "minimize", "maximise": "maximize", "optimiser": "optimizer"}
_WORDS |= {"optimized": "optimised", "quantize": "quantise", "utilization": "utilisation"}
# Only our own keys are respelt, as users name some keys themselves.
_KEYS_OF_OTHER_SPELLING = ("minimise", "maximise", "optimiser", "optimiser_passes", "quantize_efficiency")


@dataclass(frozen=True, eq=False)
class Place:
    """Where a value came from. Relative paths written there start at `folder`."""

    source: str
    line: int | None = None
    folder: Path = Path()
    text: str = field(default="", repr=False)  # of the whole file, for its comments
    items: tuple["Place", ...] = field(default=(), repr=False)  # of a list that is written over several lines

    def __str__(self) -> str:
        return self.source if self.line is None else f"{self.source}:{self.line}"

    def of_item(self, index: int, items: list[Any]) -> "Place":
        """In the list that was written here, unless it has since grown or shrunk."""
        return self.items[index] if len(self.items) == len(items) else self

    def error(self, field: str, problem: str) -> SpecError:
        return SpecError(f"{self}: `{field}`: {problem}" if field else f"{self}: {problem}", (field, problem))


class Default(Place):
    """Marks a key that was left out and then filled in. Errors point at the map that lacks it."""

    @classmethod
    def at(cls, place: Place) -> Self:
        return cls(place.source, place.line, place.folder)


@dataclass(frozen=True, eq=False, kw_only=True)
class Carried(Place):
    """Marks a value that was worked out from what was `written`, such as an inherited one after a change."""

    written: Place
    basis: str

    @classmethod
    def of(cls, place: Place, basis: str) -> "Carried":
        if isinstance(place, Carried):
            return place
        return cls(place.source, place.line, place.folder, place.text, written=place, basis=basis)


class Tree(dict[str, Any]):
    """A map with a `Place` for itself and for each key, and the tree that it was derived from."""

    def __init__(self, place: Place, base: "Tree | None" = None) -> None:
        super().__init__(base or {})
        self.place = place
        self.places: dict[str, Place] = dict(base.places) if base else {}
        self.base = base
        self.validated: object = None  # see `remembered`
        self.as_data: object = None  # see `standing_alone`

    def derive(self) -> "Tree":
        """A shallow copy to change. Loaded trees are shared, so they are never changed in place."""
        return Tree(self.place, self)

    def put(self, key: str, value: Any, place: Place) -> None:
        if value is None:
            self.pop(key, None)
        else:
            self[key], self.places[key] = value, place

    def locate(self, path: Iterable[str | int]) -> tuple[Place, str]:
        """The nearest known place along a path, and the path as users write it."""
        node: Any = self
        place, parts = self.place, []
        for step in path:
            if isinstance(node, list) and isinstance(step, int) and step < len(node):
                place, node = place.of_item(step, node), node[step]
                parts.append(name_of(node) or str(step))
                place = node.place if isinstance(node, Tree) else place
            elif isinstance(node, Tree) and step in node:
                place, node = node.places[str(step)], node[str(step)]
                parts.append(str(step))
            elif isinstance(step, str) and step != "[key]":  # pydantic's mark for a fault in the key itself
                node = None
                parts.append(step)
        return place, ".".join(parts)

    def error(self, path: Iterable[str | int], problem: str) -> SpecError:
        place, field = self.locate(path)
        return place.error(field, problem)


def fold(name: object) -> str:
    """Names ignore case, `-` and `_`, and whether they are spelt with `s` or `z`."""
    return _folded(name if type(name) is str else str(name))


@lru_cache(maxsize=4096)
def _folded(name: str) -> str:
    return respelt(name.strip().lower().replace("-", "").replace("_", ""))


def respelt(text: str) -> str:
    for other, ours in _WORDS.items():
        text = text.replace(other, ours)
    return text


def tidy_key(key: object) -> str:
    """A key as the models spell it. Dotted paths are echoed in results, so they stay as written."""
    text = str(key).strip()
    tidy = text if "." in text else text.lower().replace("-", "_")
    return respelt(tidy) if tidy in _KEYS_OF_OTHER_SPELLING else tidy


def name_of(item: object) -> str | None:
    return str(item["name"]) if isinstance(item, dict) and item.get("name") is not None else None


def from_python(value: Any, place: Place, depth: int = 0) -> Any:
    """Python data as a tree. Each key gets a place of its own, because inheritance is told by identity."""
    if depth > MAX_DEPTH:
        raise place.error("", f"nested more than {MAX_DEPTH} deep; does it contain itself?")
    if isinstance(value, Tree):
        return value
    if isinstance(value, Mapping):
        tree = Tree(place)
        for key, item in value.items():
            tree[tidy_key(key)] = from_python(item, place, depth + 1)
            tree.places[tidy_key(key)] = Place(place.source, place.line, place.folder)
        return tree
    if isinstance(value, int) and value.bit_length() > 1000:  # which neither becomes a float nor, later, prints
        raise place.error("", "a number of more than 300 digits; check its exponent")
    if isinstance(value, list | tuple | range):
        if value[MAX_VALUES:]:
            raise place.error("", f"a list of more than {MAX_VALUES:,} values; shorten it")
        return [from_python(item, place, depth + 1) for item in value]
    if hasattr(value, "to_dict"):  # a result's plan, given back as pins
        return from_python(value.to_dict(), place, depth + 1)
    if isinstance(value, PathLike):
        return fspath(value)
    return value.tolist() if hasattr(value, "tolist") else value  # NumPy's numbers, from an optimiser


def to_python(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: to_python(item) for key, item in value.items()}
    return [to_python(item) for item in value] if isinstance(value, list) else value
