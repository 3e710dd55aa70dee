"""What a knob's value sets, and whether that makes a design read a file."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from dse.spec.catalogue import find_shipped
from dse.spec.loader import Setting
from dse.study.sections.alternatives import expanded
from dse.study.spec import Spec


def settings_of(spec: Spec, path: str, value: Any) -> list[Setting]:
    """What a knob's value, which may be an alternative's name, sets."""
    return expanded(spec.tree, [Setting(path, value, spec.tree.locate(("explore", "vary", path))[0])])


def may_name_files(settings: Iterable[Setting]) -> bool:
    """Shipped or not."""

    def is_file(value: Any, folder: Path) -> bool:
        if isinstance(value, dict | list):
            return any(is_file(each, folder) for each in (value.values() if isinstance(value, dict) else value))
        return isinstance(value, str) and (
            os.path.exists(folder / os.path.expanduser(value)) or bool(find_shipped(value))
        )

    return any(is_file(setting.value, setting.place.folder) for setting in settings)
