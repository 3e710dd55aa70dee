"""Changing a few values of a hand-written YAML file, and keeping its comments and layout."""

import json
import re
from collections.abc import Mapping
from typing import Any

import yaml

from dse.spec.tree import Place, fold

Steps = tuple[str, ...]  # keys, and the names of a list's items


def rewritten(text: str, place: Place, values: Mapping[Steps, Any]) -> str:
    """A key that is missing is put before the last of its map."""
    for steps, value in values.items():
        node = yaml.compose(text, yaml.BaseLoader)
        for step in steps[:-1]:
            node = _entry(node, step)[1]
        if not isinstance(node, yaml.MappingNode) or not node.value:
            raise place.error(".".join(steps), "cannot be changed in place; write it out in this file")
        key, old = _entry(node, steps[-1])
        if key is None or old is None:
            text = _inserted(text, node, f"{steps[-1]}:{_laid_out(value, node, text)}")
        elif old.start_mark.index < key.end_mark.index or text[old.start_mark.index :].startswith("&"):
            raise place.error(".".join(steps), "is shared through an anchor; give it a value of its own")
        else:
            text = _replaced(text, key.end_mark.index, _end(old), f":{_laid_out(value, node, text)}")
    return text


def in_blocks(text: str) -> str:
    """The same YAML with a line for each key, so that each constant can take a comment."""

    def unfold(node: yaml.Node) -> None:
        if isinstance(node, yaml.MappingNode):
            node.flow_style = False
            for _, value in node.value:
                unfold(value)
        for item in node.value if isinstance(node, yaml.SequenceNode) else ():
            unfold(item)

    root = yaml.compose(text, yaml.SafeLoader)
    assert root
    unfold(root)
    return yaml.serialize(root, Dumper=yaml.SafeDumper, allow_unicode=True, width=1000)


def _entry(node: yaml.Node | None, step: str) -> tuple[yaml.Node | None, yaml.Node | None]:
    if isinstance(node, yaml.MappingNode):
        return next(((key, value) for key, value in node.value if fold(key.value) == fold(step)), (None, None))
    for item in node.value if isinstance(node, yaml.SequenceNode) else ():
        if (name := _entry(item, "name")[1]) and fold(name.value) == fold(step):
            return None, item
    return None, None


def _end(node: yaml.Node) -> int:
    """A block's own end lies beyond the comments that follow it."""
    if isinstance(node, yaml.CollectionNode) and not node.flow_style:
        return _end(node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1])
    return node.end_mark.index


def _new_line(text: str, node: yaml.MappingNode) -> str:
    return ("\r\n" if "\r\n" in text else "\n") + " " * int(node.value[-1][0].start_mark.column)


def _laid_out(value: Any, holder: yaml.MappingNode, text: str) -> str:
    """What follows a key's colon. A list of maps has a line for each."""
    if holder.flow_style or not (value and isinstance(value, list) and isinstance(value[0], dict)):
        return f" {_flow(value)}"
    return "".join(f"{_new_line(text, holder)}  - {_flow(item)}" for item in value)


def _flow(value: Any) -> str:
    """On one line, and quoted only where a reader would take it for something else."""
    if isinstance(value, dict):
        return f"{{{', '.join(f'{key}: {_flow(item)}' for key, item in value.items())}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(_flow, value))}]"
    is_plain = isinstance(value, str) and re.fullmatch(r"(?!null$|true$|false$|[\d_.e-]+$)\w[\w ./-]*\w", value, re.I)
    return value if is_plain else json.dumps(value, ensure_ascii=False)


def _inserted(text: str, node: yaml.MappingNode, entry: str) -> str:
    mark = node.value[-1][0].start_mark
    gap = ", " if node.flow_style else _new_line(text, node)
    return text[: mark.index] + entry + gap + text[mark.index :]


def _replaced(text: str, start: int, end: int, new: str) -> str:
    """A comment after the value stays in its column."""
    if comment := re.match(r" {2,}(?=#)", text[end:]):
        new, end = new.ljust(min(end + comment.end() - start, len(new) + 40) - 2) + "  ", end + comment.end()
    return text[:start] + new + text[end:]
