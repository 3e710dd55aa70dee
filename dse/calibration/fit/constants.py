"""Reading and changing one constant of a loaded spec, without loading it again."""

from typing import Any, TypeVar

from pydantic import BaseModel

from dse.calibration.kind import Constant
from dse.spec.fields import read_quantity
from dse.spec.tree import fold
from dse.spec.units import parse_quantity

DIGITS = 3

_Node = TypeVar("_Node")


def value_at(node: Any, path: str) -> float | None:
    """None where the spec has no such number, as a chip that runs loop nests has no generation."""
    for step in path.split("."):
        if (child := _child(node, step)) is None:
            return None
        node = child[1]
    return float(node) if isinstance(node, int | float) else None


def with_value(node: _Node, path: str, value: float) -> _Node:
    """A copy that shares everything off the path."""
    step, _, rest = path.partition(".")
    found = _child(node, step)
    assert found
    key, new = found[0], with_value(found[1], rest, value) if rest else value
    changed: Any
    if isinstance(node, BaseModel):
        changed = node.model_copy(update={key: new})
    elif isinstance(node, dict):
        changed = node | {key: new}
    else:
        assert isinstance(node, tuple)
        changed = (*node[:key], new, *node[key + 1 :])
    return changed


def _child(node: Any, step: str) -> tuple[Any, Any] | None:
    """The key and the value that a step names. A list's items go by their names."""
    if isinstance(node, BaseModel):
        return (step, getattr(node, step)) if step in type(node).model_fields else None
    if isinstance(node, dict):
        return next(((key, item) for key, item in node.items() if fold(key) == fold(step)), None)
    items = enumerate(node) if isinstance(node, tuple) else ()
    return next(((index, item) for index, item in items if fold(getattr(item, "name", index)) == fold(step)), None)


def _unit_size(constant: Constant) -> float:
    return parse_quantity(f"1 {constant.unit}").value if constant.unit else 1


def written(constant: Constant, value: float, digits: int = DIGITS) -> str | float:
    """As a profile holds it: a quantity in the constant's unit, or a number."""
    number = float(f"{value / _unit_size(constant):.{digits}g}")
    return f"{number:.12g} {constant.unit}" if constant.unit else number


def read_written(constant: Constant, text: str | float) -> float:
    """Raises ValueError with the mend."""
    if constant.unit:
        return read_quantity(0 if text == "0" else text, f"1 {constant.unit}", zero=True).value
    try:
        if 0 <= (number := float(text)) < float("inf"):
            return number
    except ValueError:
        pass
    raise ValueError(f"expected a number with no unit, zero or more, not `{text}`")
