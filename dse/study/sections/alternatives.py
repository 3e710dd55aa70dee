"""A knob's named alternatives. One name stands for a `value` of the knob's path, for a `set` of paths, or for both."""

from collections import Counter
from typing import Any

from dse.spec.errors import suggest
from dse.spec.loader import Setting
from dse.spec.model import FieldError
from dse.spec.paths import get_path, is_within, same_path
from dse.spec.tree import Tree, fold, name_of

MAX_KNOBS = 64


def _is_spelt_out(value: object) -> bool:
    return isinstance(value, dict) and ("set" in value or "value" in value)


def names_of(values: list[Any]) -> list[str | None]:
    """A part that is written out, such as a chip, goes by its own `name` unless another value has that name too."""
    names = [name_of(value) for value in values]
    if not any(names):
        return names
    taken = Counter(fold(name or value) for name, value in zip(names, values, strict=True))
    return [
        name if _is_spelt_out(value) or taken[fold(name)] == 1 else None
        for name, value in zip(names, values, strict=True)
    ]


def shown_values(values: list[Any]) -> list[Any]:
    """As designs hold them: an alternative by its name. Raises FieldError."""
    shown = [name or value for name, value in zip(names_of(values), values, strict=True)]
    taken = Counter(map(fold, shown)) if any(map(_is_spelt_out, values)) else Counter()
    for index, value in enumerate(values):
        if not isinstance(value, dict) or not _is_spelt_out(value):
            continue
        for key in sorted(value.keys() - {"name", "value", "set"}):
            raise FieldError(index, key, problem="unknown key; an alternative has a `name`, and a `value` or a `set`")
        if not (name := name_of(value)):
            raise FieldError(index, "name", problem="missing; results call an alternative by its name")
        if not isinstance(value.get("set") or {}, dict):
            raise FieldError(index, "set", problem="expected paths and their values, as in `{network.node.size: 8}`")
        if taken[fold(name)] > 1:
            raise FieldError(index, "name", problem=f"`{name}` is used twice; rename one")
    return shown


def alternatives_of(tree: Tree, knob: str) -> dict[str, Tree]:
    values = next((values for path, values in knobs_of(tree).items() if same_path(path, knob)), None)
    if not isinstance(values, list):
        return {}
    return {name: value for name, value in zip(names_of(values), values, strict=True) if name}


def knobs_of(tree: Tree) -> dict[str, Any]:
    """As written, and not yet checked."""
    varied = get_path(tree, "explore.vary")
    if isinstance(varied, dict) and len(varied) > MAX_KNOBS:
        raise tree.error(["explore", "vary"], f"more than {MAX_KNOBS} knobs; join some in named alternatives")
    return varied if isinstance(varied, dict) else {}


def find_alternative(tree: Tree, knob: str, name: object) -> str | None:
    if isinstance(name, dict | list):
        return None
    return next((each for each in alternatives_of(tree, knob) if fold(each) == fold(name)), None)


def expanded(tree: Tree, settings: list[Setting]) -> list[Setting]:
    """With each alternative's name replaced by what it stands for."""
    plain = [each for setting in settings for each in _meaning(tree, setting)]
    return [_addressable(tree, setting, plain) for setting in plain]


def paths_set_by(tree: Tree, knob: str) -> list[str]:
    alternatives, values = alternatives_of(tree, knob), knobs_of(tree)[knob]
    paths = [each.path for value in alternatives.values() for each in _settings_of(knob, value)]
    has_plain_values = not alternatives or len(alternatives) < len(values)
    return list(dict.fromkeys([knob] * has_plain_values + paths))


def _meaning(tree: Tree, setting: Setting) -> list[Setting]:
    if not (alternatives := alternatives_of(tree, setting.path)):
        return [setting]
    if name := find_alternative(tree, setting.path, setting.value):
        return _settings_of(setting.path, alternatives[name])
    knob = next(path for path in knobs_of(tree) if same_path(path, setting.path))
    if knob not in paths_set_by(tree, knob) and get_path(tree, knob) is None:
        if setting.value is None:  # as in a baseline that is none of them
            return []
        problem = f"no alternative is called `{setting.value}`; {suggest(setting.value, alternatives)}"
        raise setting.place.error(setting.path, problem)
    return [setting]


def _settings_of(knob: str, alternative: Tree) -> list[Setting]:
    if not _is_spelt_out(alternative):
        return [Setting(knob, alternative, alternative.place)]
    own = [Setting(knob, alternative["value"], alternative.places["value"])] if "value" in alternative else []
    if not isinstance(others := alternative.get("set"), Tree):
        return own
    return own + [Setting(path, value, others.places[path]) for path, value in others.items()]


def _addressable(tree: Tree, setting: Setting, settings: list[Setting]) -> Setting:
    """A tier or level that is replaced keeps its name if another setting reaches into it by that name."""
    path, value, place = setting
    if not isinstance(value, Tree) or not isinstance(get_path(tree, path.rpartition(".")[0] or "."), list):
        return setting
    if not any(is_within(other.path, path) and not same_path(other.path, path) for other in settings):
        return setting
    unnamed = value.derive()
    unnamed.pop("name", None)
    return Setting(path, unnamed, place)
