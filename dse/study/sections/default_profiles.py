"""The profiles that a spec takes where it names none."""

from collections.abc import Container, Iterable

from dse.hardware.datasheet import DEFAULT_GENERATION, runs_in_waves
from dse.spec.loader import Setting, apply_settings, load_part, ships_part
from dse.spec.paths import get_path
from dse.spec.tree import Default, Tree, fold
from dse.workload.readers import read_spec_or_model

PROFILES = ("software", "scale_up", "scale_out", "technology")
_KIND = ("chip", "chip.execution")
_LIBRARY = (*_KIND, "software", "software.collectives")
_DEFAULT_FOLLOWS = {
    "software": _KIND,
    "scale_up": (*_LIBRARY, "chip.generation"),
    "scale_out": _LIBRARY,
    "technology": (),
}


def with_defaults(tree: Tree, keys: Container[str] = PROFILES) -> Tree:
    """Links have a default only where there is a network."""
    complete = tree.derive()
    for key in PROFILES:
        if key in keys and tree.get(key) is None and (tree.get("network") or not key.startswith("scale_")):
            complete.put(key, load_part(key, default_name(key, tree)), Default.at(tree.place))
    return complete


def with_settings(tree: Tree, settings: list[Setting]) -> Tree:
    """A default profile is written out only when a setting reaches into it, so that it can still follow the chip.

    It is the default of the spec as the other settings leave it.
    """
    filled = tree.derive()
    for key in ("chip.generation", *PROFILES):
        reaching = [setting for setting in settings if _reaches(setting, key)]
        if not reaching:
            continue
        waiting = [key, *PROFILES[PROFILES.index(key) + 1 if key in PROFILES else 0 :]]
        earlier = [setting for setting in settings if not any(_reaches(setting, path) for path in waiting)]
        so_far = apply_settings(filled, earlier, read_spec_or_model)
        if get_path(so_far, key) is not None:
            continue
        if key in PROFILES:
            filled.put(key, with_defaults(so_far, [key]).get(key), Default.at(tree.place))
        elif runs_in_waves(so_far.get("chip")):
            settings = [*settings, Setting(key, DEFAULT_GENERATION, Default.at(reaching[0].place))]
    return apply_settings(filled, settings, read_spec_or_model)


def fixed_profiles(knobs: Iterable[str]) -> list[str]:
    """Those whose default is the same in every design of a study. The others must be left to follow its knobs."""
    varied = set(map(fold, knobs))
    return [key for key in PROFILES if not varied.intersection(map(fold, _DEFAULT_FOLLOWS[key]))]


def _reaches(setting: Setting, path: str) -> bool:
    return fold(setting.path).startswith(fold(f"{path}."))


def default_name(key: str, tree: Tree) -> str:
    if key == "technology":
        return "technology"
    if key == "software":
        return "ideal" if "chip" in tree and not runs_in_waves(tree["chip"]) else "general"
    software = tree.get("software") or load_part("software", default_name("software", tree))
    if fold(get_path(software, "collectives")) != "nccl":
        return "ideal_links"
    if key == "scale_out":
        return "general_fabric"
    named = get_path(tree, "chip.generation.scale_up")
    return named if ships_part(key, named) else "general_links"
