"""Keys that say the same thing in different ways, so that a later one replaces an inherited one."""

import re

from dse.spec.tree import fold

ARRIVAL_KEYS = ("trace", "per_second", "lockstep")  # of `requests`


def _one_of(holder: str, *keys: str) -> dict[str, tuple[str, tuple[str, ...]]]:
    return {fold(key): (holder, tuple(other for other in keys if other != key)) for key in keys}


# By key: the paths of the maps in which it has rivals, as users name some keys themselves, and those that it replaces.
_RIVALS = {
    **_one_of("", "workload", "workloads"),
    **_one_of(r"workload|workloads\.[^.]+", "tokens", "samples"),
    **_one_of(r"(.*\.)?requests", *ARRIVAL_KEYS),
    **_one_of(r"explore\.vary\..*", "step", "factor"),
    "shape": (r"network\.[^.]+", ("size", "dimensions")),  # not the other way: neither of them gives the whole shape
}


def replaced_by(path: str, value: object) -> tuple[str, ...]:
    """The keys beside the end of a path that give way to this value of it. One that switches off replaces nothing."""
    outer, _, key = path.rpartition(".")
    holder, rivals = _RIVALS.get(fold(key), ("", ()))
    if not rivals or not value or (isinstance(value, str) and fold(value) in ("no", "off", "false")):
        return ()
    return rivals if re.fullmatch(holder, fold(outer)) else ()


def overrules(path: str, value: object, other: str) -> bool:
    """Whether a setting leaves nothing for the `other` path to say."""
    outer, dot, _ = path.rpartition(".")
    return fold(other) in map(fold, (path, *(f"{outer}{dot}{key}" for key in replaced_by(path, value))))
