"""A study's knobs with the user's files written out, so that a copy of the spec needs none of them."""

import os
from collections.abc import Callable
from typing import Any

from dse.spec.errors import DseError
from dse.spec.loader import Setting
from dse.spec.paths import get_path
from dse.spec.tree import Tree, from_python, to_python
from dse.study.sections.alternatives import expanded, knobs_of, shown_values


def knobs_written_out(tree: Tree, spec_with: Callable[[list[Setting]], dict[str, Any]]) -> dict[str, list[Any]]:
    """Such a value becomes an alternative, named as it was written, so that its designs stay the same."""

    def written(settings: list[Setting], name: str) -> dict[str, Any] | None:
        try:
            whole = from_python(spec_with([Setting("explore", None, tree.place), *settings]), tree.place)
        except DseError:  # it needs another knob's value
            return None
        parts = {each.path: get_path(whole, each.path) if _names_a_file(each) else each.value for each in settings}
        return {"name": name, "set": to_python(parts)}

    changed = {}
    for knob, values in knobs_of(tree).items():
        if not isinstance(values, list):
            continue
        choices, place = to_python(values), tree.locate(("explore", "vary", knob))[0]
        for index, name in enumerate(shown_values(values)):
            settings = expanded(tree, [Setting(knob, name, place)]) if isinstance(name, str) else []
            if any(map(_names_a_file, settings)) and (choice := written(settings, name)):
                choices[index] = choice
                changed[knob] = choices
    return changed


def _names_a_file(setting: Setting) -> bool:
    """As a part, or as its `base`. A trace is too long to write out."""
    value = setting.value.get("base") if isinstance(setting.value, dict) else setting.value
    if not isinstance(value, str) or setting.path.lower().endswith("trace"):
        return False
    return os.path.exists(setting.place.folder / os.path.expanduser(value))
