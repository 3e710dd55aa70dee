"""A trace's path starts at the file that names it. Made whole, it also holds in a copy of the spec elsewhere."""

import os
from stat import S_ISREG
from typing import Any

from dse.spec.tree import Place, Tree, fold


def with_whole_paths(tree: Tree) -> Tree:
    """The same tree, where it has no path to change."""
    tree, items = _with_whole_path(tree), tree.get("workloads")
    if isinstance(items, list):
        changed = [_with_whole_path(item) for item in items]
        if any(new is not old for new, old in zip(changed, items, strict=True)):
            tree = tree.derive()
            tree["workloads"] = changed
    return tree


def with_whole_knobs(tree: Tree) -> Tree:
    """For a copy elsewhere. A knob's trace becomes an alternative, named as written, so designs stay the same."""
    explore = tree.get("explore")
    if not (isinstance(explore, Tree) and isinstance(knobs := explore.get("vary"), Tree)):
        return tree
    tree, explore, changed = tree.derive(), explore.derive(), knobs.derive()
    for knob, values in knobs.items():
        place = knobs.places[knob]
        if isinstance(values, list):
            changed[knob] = [_choice(knob, value, place) for value in values]
        elif isinstance(values, str) and (choice := _choice(knob, values, place)) is not values:
            changed[knob] = [choice]
    tree["explore"], explore["vary"] = explore, changed
    return tree


def _choice(knob: str, value: Any, place: Place) -> Any:
    if isinstance(value, Tree) and ("value" in value or "set" in value):
        value = value.derive()
        for key in value.keys() & {"value", "set"}:
            value[key] = _whole(knob if key == "value" else "", value[key], value.places[key])
        return value
    whole = _whole(knob, value, place)
    if not isinstance(value, str) or whole == value:
        return whole
    alternative = Tree(place)
    alternative.put("name", value, place)
    alternative.put("value", whole, place)
    return alternative


def _whole(path: str, value: Any, place: Place) -> Any:
    """The value at this dotted path, with every trace within it made whole."""
    if isinstance(value, str) and fold(f".{path}").endswith(".requests.trace"):
        return os.path.abspath(place.folder / os.path.expanduser(value))
    if isinstance(value, list):
        return [_whole(path, each, place) for each in value]
    if not isinstance(value, Tree):
        return value
    changed = value.derive()
    for key, each in value.items():
        changed[key] = _whole(f"{path}.{key}", each, value.places[key])
    return changed


def file_version(path: str) -> tuple[int, ...]:
    """A cache's key that changes when the file does: its size in bytes first. Empty where there is no such file."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return ()
    return (status.st_size, status.st_mtime_ns, status.st_ctime_ns) if S_ISREG(status.st_mode) else ()


def _with_whole_path(holder: Any) -> Any:
    requests = holder.get("requests") if isinstance(holder, Tree) else None
    if not (isinstance(requests, Tree) and isinstance(path := requests.get("trace"), str)) or os.path.isabs(path):
        return holder
    holder, requests = holder.derive(), requests.derive()
    requests["trace"] = _whole("requests.trace", path, requests.places["trace"])
    holder["requests"] = requests
    return holder
