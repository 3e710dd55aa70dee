"""The files that trees were read from."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dse.spec.tree import Place, Tree


def file_at(place: Place | None) -> Path | None:
    """The file in which a value was written, if it was in one."""
    return None if place is None or place.line is None else (place.folder / Path(place.source).name).resolve()


@dataclass(frozen=True, eq=False)
class Inputs:
    """The files behind some trees, and `others`. Finding them takes milliseconds, so it waits until they are listed."""

    trees: tuple[Tree, ...] = ()
    others: tuple[Path, ...] = ()

    def __or__(self, more: "Inputs") -> "Inputs":
        return Inputs(self.trees + more.trees, self.others + more.others)

    def __iter__(self) -> Iterator[Path]:
        places: set[tuple[Path, str]] = set()
        waiting: list[Any] = list(self.trees)
        seen = set()  # bases share most of their branches
        while waiting:
            if isinstance(node := waiting.pop(), list):
                waiting += node
            elif isinstance(node, Tree) and id(node) not in seen:
                seen.add(id(node))
                waiting += [node.base, *node.values()]
                places |= {(at.folder, at.source) for at in (node.place, *node.places.values())}
        # A flag has no folder of its own.
        yield from (folder / Path(source).name for folder, source in places if folder.is_absolute())
        yield from self.others
