"""`base:` merging: maps by key, named lists by name, `null` deletes, and a key replaces its rivals."""

from typing import Any

from dse.spec.errors import suggest
from dse.spec.rivals import replaced_by
from dse.spec.tree import Tree, fold, name_of


def merge(base: Tree, overlay: Tree, path: str) -> Tree:
    """Of the maps at this `path` of a spec."""
    merged = Tree(overlay.place, base)
    for key, value in overlay.items():
        inner = f"{path}.{key}" if path else key
        for rival in replaced_by(inner, value):
            if rival not in overlay:
                merged.pop(rival, None)
        merged.put(key, _merge_values(base.get(key), value, inner), overlay.places[key])
    return merged


def _merge_values(old: Any, new: Any, path: str) -> Any:
    if isinstance(old, Tree) and isinstance(new, Tree):
        return merge(old, new, path)
    if _is_named_list(old) and _is_named_list(new):
        return _merge_items(old, new, f"{path}.*")
    if _is_named_list(old) and isinstance(new, Tree):
        return _edit_items(old, new, f"{path}.*")
    return new


def _is_named_list(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(name_of(item) for item in value)


def _merge_items(old: list[Tree], new: list[Tree], path: str) -> list[Tree]:
    """A new name goes before the next known name in the overlay, or else at the end."""
    items = list(old)
    unmatched = {fold(name_of(item)): item for item in old}
    added: list[Tree] = []
    for item in new:
        if (match := unmatched.pop(fold(name_of(item)), None)) is None:
            added.append(item)
            continue
        index = next(i for i, other in enumerate(items) if other is match)
        items[index : index + 1] = [*added, merge(match, item, path)]
        added = []
    return items + added


def _edit_items(old: list[Tree], edits: Tree, path: str) -> list[Tree]:
    """A map from names to changes, which is how one item is deleted."""
    items: dict[str, Any] = {fold(name_of(item)): item for item in old}
    for name, edit in edits.items():
        if fold(name) not in items:
            raise edits.error([name], f"the base has no such item; {suggest(name, (str(i['name']) for i in old))}")
        items[fold(name)] = _merge_values(items[fold(name)], edit, path)
    return [item for item in items.values() if item is not None]
