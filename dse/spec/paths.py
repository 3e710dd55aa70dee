"""Dotted paths, such as `chip.levels.hbm.bandwidth`. A list's items are addressed by name."""

from dataclasses import replace
from typing import Any

from dse.spec.errors import suggest
from dse.spec.rivals import replaced_by
from dse.spec.tree import Place, Tree, fold, name_of, tidy_key

MAX_STEPS = 64
_KEYS_ARE_PATHS = ["explore", "vary"]


def same_path(one: str, other: str) -> bool:
    return fold(one) == fold(other)


def is_within(path: str, outer: str) -> bool:
    """Whether a path is `outer`, or leads into it."""
    return f"{fold(path)}.".startswith(f"{fold(outer)}.")


def get_path(node: Any, path: str) -> Any:
    """The value at a path, or None."""
    steps = path.split(".")
    while steps:
        if not isinstance(node, dict | list) or not (found := _step(node, steps)):
            return None
        node, steps = node[found[0]], found[1]
    return node


def place_at(tree: Tree | None, path: str) -> Place | None:
    """Where the key at the end of a path was written."""
    outer, _, last = path.rpartition(".")
    holder = get_path(tree, outer) if outer else tree
    if not isinstance(holder, Tree):
        return None
    return next((holder.places[key] for key in holder if fold(key) == fold(last)), None)


class Editor:
    """Changes values in a copy of a tree. All its changes count as one derivation from the original."""

    def __init__(self, tree: Tree) -> None:
        self._copies: list[Any] = []
        self.tree: Tree = self._own(tree)

    def set(self, path: str, value: Any, place: Place) -> None:
        """Put a value at a path, making the maps on the way. None deletes. Inherited rivals give way."""
        steps = [step.strip() for step in path.split(".")]
        if len(steps) > MAX_STEPS:
            raise place.error(f"{path[:60]}...", f"a path of more than {MAX_STEPS} keys; shorten it")
        if not all(steps):
            raise place.error(path, "not a path; write keys joined by dots, such as `chip.clock`")
        node: Any = self.tree
        walked: list[str] = []
        while True:
            key, steps = _step(node, steps) or _new_key(node, steps, walked, path, place)
            if not steps:
                break
            walked.append(str(key))
            if isinstance(node, Tree) and node.get(str(key)) is None:
                node.put(str(key), Tree(place), place)
            elif key == "fanout" and not isinstance(node[key], Tree):  # a bare fan-out lies along X
                along_x = Tree(place)
                along_x.put("x", node[key], node.places[key])
                node[key] = along_x
            if not isinstance(node[key], Tree | list):
                raise place.error(path, f"`{'.'.join(walked)}` is a single value, with no `{steps[0]}` inside it")
            node[key] = self._own(node[key])
            node = node[key]
        if isinstance(node, Tree):
            for rival in replaced_by(".".join((*walked, str(key))), value):
                if node.base is not None and node.base.places.get(rival) is node.places.get(rival):
                    node.pop(rival, None)
            node.put(str(key), value, replace(place))  # a place of its own: inheritance is told by identity
        elif value is None:
            del node[key]
        else:
            node[key] = _named_like(node[key], value)

    def _own(self, node: Any) -> Any:
        if not any(node is copy for copy in self._copies):
            node = node.derive() if isinstance(node, Tree) else list(node)
            self._copies.append(node)
        return node


def _named_like(old: Any, new: Any) -> Any:
    """A list's item that is replaced keeps its name, unless it is given another."""
    if not isinstance(new, Tree) or name_of(new) or not name_of(old):
        return new
    named = new.derive()
    named.put("name", old["name"], old.places["name"])
    return named


def _step(node: dict[str, Any] | list[Any], steps: list[str]) -> tuple[Any, list[str]] | None:
    """The key or index that a path starts with, and the rest. Names may hold dots, so the longest match wins."""
    keys: dict[str, Any]
    if isinstance(node, dict):
        keys = {fold(key): key for key in node}
    else:
        keys = {fold(name_of(item) or index): index for index, item in enumerate(node)}
    for count in range(min(len(steps), MAX_STEPS), 0, -1):
        if (name := fold(".".join(steps[:count]))) in keys:
            return keys[name], steps[count:]
    return None


def _new_key(node: Any, steps: list[str], walked: list[str], path: str, place: Place) -> tuple[str, list[str]]:
    if isinstance(node, list):
        names = [name_of(item) or str(index) for index, item in enumerate(node)]
        raise place.error(path, f"`{'.'.join(walked)}` has no `{steps[0]}`; {suggest(steps[0], names)}")
    return (tidy_key(".".join(steps)), []) if walked == _KEYS_ARE_PATHS else (tidy_key(steps[0]), steps[1:])
