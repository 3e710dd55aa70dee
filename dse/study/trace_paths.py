"""A trace's path starts at the file that names it. Made whole, it also holds in a copy of the spec elsewhere."""

import os
from stat import S_ISREG
from typing import Any

from dse.spec.tree import Tree


def with_whole_paths(tree: Tree) -> Tree:
    """The same tree, where it has no path to change."""
    tree, items = _with_whole_path(tree), tree.get("workloads")
    if isinstance(items, list):
        changed = [_with_whole_path(item) for item in items]
        if any(new is not old for new, old in zip(changed, items, strict=True)):
            tree = tree.derive()
            tree["workloads"] = changed
    return tree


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
    requests["trace"] = os.path.abspath(requests.places["trace"].folder / os.path.expanduser(path))
    holder["requests"] = requests
    return holder
