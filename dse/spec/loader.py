"""From a name, a path or a dict to one tree with every `base:` and every named part written out."""

import dataclasses
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from itertools import count
from os import PathLike, fspath, sep
from os.path import exists
from pathlib import Path
from typing import Any, NamedTuple

from dse.spec.catalogue import ROOT, find_shipped, shipped, summary
from dse.spec.errors import Faults, SpecError, closest, suggest
from dse.spec.merge import merge
from dse.spec.paths import Editor, get_path
from dse.spec.reader import read_file
from dse.spec.tree import MAX_DEPTH, Place, Tree, fold, from_python, name_of, tidy_key

FORMAT = 1
MAX_WORKLOADS = 64
MAX_FILES = 500  # that one spec reads; a file counts each time that it is named

# The keys whose value may be a name, a path or a map with `base:`, each with such keys inside it.
PARTS: dict[str, tuple[str, ...]] = {
    "": ("chip", "generation", "mapping", "scale_out", "scale_up", "software", "technology", "workload"),
    "chip": ("generation",),
}
# Of an item of `workloads`, besides its workload's.
ITEM_KEYS = ("task", "weight", "plan", "requests", "mapping", "software")
_ITEM_PARTS = ("mapping", "software")
# A file that is named as a part is a whole spec if it has one of these, unless that is a key of the part too.
_TELLING_KEYS = (*PARTS[""], "network", "workloads", "explore")
_SHARED_KEYS = {"chip": "generation", "generation": "scale_up"}
SPEC_KEYS = (*_TELLING_KEYS, "format", "devices", "collectives", "task", "plan", "requests")
# A file with none of a spec's keys, and one of these, holds just that part.
_OWN_KEYS = {
    "chip": ("levels", "compute"),
    "workload": ("family", "layers"),
    "software": ("serving", "training", "forward"),
}
MODEL_CONFIG = "config.json"  # a folder that holds one stands for it
RESOLVED_SPEC = "resolved_spec.yaml"  # in a run's folder
REPORT_KEYS = ("origins", "metrics", "sources")  # what `dse show --json` adds to a spec
# A shipped file is of the first kind whose key it has.
_KINDS = {
    "network": "clusters",
    "chip": "chips",
    "workload": "workloads",
    "generation": "generations",
    "software": "software",
    "scale_up": "scale-up links",
    "scale_out": "scale-out links",
    "technology": "technology",
}

Reader = Callable[[Path, str], Tree]


@dataclasses.dataclass(frozen=True)
class _Chain:
    """How files are read, those that led to the present one, and a count of all that were read."""

    read: Reader
    files: tuple[Path, ...] = ()
    reads: Iterator[int] = dataclasses.field(default_factory=lambda: count(1))
    faults: Faults | None = None  # takes those of the outermost spec's parts


class Setting(NamedTuple):
    path: str
    value: Any
    place: Place


def load_tree(
    source: str | PathLike[str] | Mapping[str, Any], read: Reader = read_file, faults: Faults | None = None
) -> Tree:
    """Given `faults`, a part that cannot be loaded is noted there and left out."""
    chain = _Chain(read, faults=faults)
    if isinstance(source, Mapping):
        return _resolve_document(from_python(source, Place("the spec")), "", chain)
    return _load_file(fspath(source), Place(fspath(source)), "", chain)


def load_part(key: str, name: str) -> Tree:
    """A shipped part, such as the default technology."""
    part: Tree = _shipped_file(shipped()[name], "")[key]
    return part


def ships_part(key: str, name: object) -> bool:
    return isinstance(name, str) and name in shipped() and key in _shipped_file(shipped()[name], "")


def shipped_by_kind() -> dict[str, dict[str, str]]:
    """The name and summary of each shipped file, chips first."""
    kinds: dict[str, dict[str, str]] = {kind: {} for kind in ("chips", *_KINDS.values())}
    for name, path in shipped().items():
        tree = _shipped_file(path, "")
        kinds[next(kind for key, kind in _KINDS.items() if key in tree)][name] = summary(path)
    return kinds


def apply_settings(tree: Tree, settings: Iterable[Setting], read: Reader = read_file) -> Tree:
    editor = Editor(tree)
    # Whole parts go first, so that `chip` and `chip.clock` combine in either order.
    for path, value, place in sorted(settings, key=lambda setting: setting.path.count(".")):
        outer, _, key = path.rpartition(".")
        value = from_python(value, place)
        if tidy_key(key) in PARTS.get(fold(outer), ()) or (
            tidy_key(key) in _ITEM_PARTS and _workload_at(editor.tree, outer)
        ):
            value = _resolve_part(tidy_key(key), value, place, _Chain(read))
        elif fold(path) == "workloads":
            value = _resolve_workloads(value, place, None, _Chain(read))
        elif value is not None and (old := _workload_at(editor.tree, path)):
            value = _in_place_of(old, _resolve_item(value, place, _Chain(read)))
        editor.set(path, value, place)
    return editor.tree


def _load_file(reference: str, place: Place, part: str, chain: _Chain, field: str = "") -> Tree:
    """The resolved spec in a file. A file named as a `part` may hold just that part's keys."""
    local = place.folder / Path(reference).expanduser() if reference.startswith("~/") else place.folder / reference
    field = field or part or ("base" if chain.files else "")
    if not reference.strip():
        raise place.error(field, "the name is empty; give a path, or a name from `dse list`")
    try:
        is_file, is_folder = local.is_file(), local.is_dir()
        if is_folder and (local / MODEL_CONFIG).is_file():
            return _load_file(str(Path(reference) / MODEL_CONFIG), place, part, chain, field)
    except (OSError, ValueError):
        is_file = is_folder = False
    if is_file:
        label = reference if not chain.files else str(Path(place.source).parent / reference)
        if len(chain.files) >= MAX_DEPTH or next(chain.reads) > MAX_FILES:
            raise place.error(field, f"more than {MAX_FILES} files, or a chain of more than {MAX_DEPTH}; join some")
        if local.resolve() in chain.files:
            raise place.error(field, f"`{reference}` leads back to itself; remove one link of the cycle")
        deeper = dataclasses.replace(chain, files=(*chain.files, local.resolve()))
        return _resolve_document(chain.read(local, label), part, deeper)
    if path := find_shipped(reference):
        return _shipped_file(path, part)
    if is_folder and exists(local / RESOLVED_SPEC):
        mend = f"name its spec, `{Path(reference, RESOLVED_SPEC)}`, or read its front with `dse.load_front`"
        raise place.error(field, f"`{reference}` is a run's folder; {mend}")
    if is_folder:
        raise place.error(field, f"`{reference}` is a folder with no {MODEL_CONFIG}; name a YAML or ONNX file in it")
    if "\\" in reference and sep == "/":
        raise place.error(field, f"no file is called `{reference}`; write `/` between folders, which works anywhere")
    stem = re.sub(r"\.[A-Za-z]+$", "", Path(reference).name)  # the `.3` of `gpt3_1.3` is no suffix
    meant = " or ".join(f"`{name}`" for name in _meant(stem, part))
    mend = f"did you mean {meant}?" if meant else "`dse list` shows what ships"
    raise place.error(field, f"no file or shipped spec is called `{reference}`; {mend}")


def _meant(name: str, part: str) -> list[str]:
    """Those of the family that it names come before a near spelling: `H100` is no slip for `v100`."""
    words, near = re.split(r"[\W_]+", name.lower()), closest(name, shipped())
    family = [each for each in shipped() if each.partition("_")[0] in words]
    if part:
        trees = {each: _shipped_file(shipped()[each], "") for each in family}
        family = [each for each, tree in trees.items() if part in tree and "network" not in tree]
    return family if near is None or (family and near not in family) or len(words) == 1 < len(family) else [near]


@cache
def _shipped_file(path: Path, part: str) -> Tree:
    return _resolve_document(read_file(path, str(path.relative_to(ROOT))), part, _Chain(read_file, (path,)))


def _resolve_document(tree: Tree, part: str, chain: _Chain) -> Tree:
    _check_format(tree)
    if unread := tree.keys() & {"$schema", *(REPORT_KEYS if REPORT_KEYS[0] in tree else ())}:
        tree = tree.derive()
        for key in unread:
            del tree[key]
    if not part and tree.keys().isdisjoint(set(SPEC_KEYS) - {"format", "generation"}):
        part = next((name for name, keys in _OWN_KEYS.items() if not tree.keys().isdisjoint(keys)), "")
    if not part:
        return _resolve_spec(tree, chain)
    telling = [key for key in (part, *_TELLING_KEYS) if key in tree and key != _SHARED_KEYS.get(part)]
    if telling:
        spec = _resolve_spec(tree, chain)
        _refuse_strays(spec, part, telling[0])
        return spec
    keys, spec = tree.derive(), Tree(tree.place)
    keys.pop("format", None)
    keys.base = None
    spec.put(part, keys, tree.place)
    return _resolve_spec(spec, chain)


def _refuse_strays(spec: Tree, part: str, telling: str) -> None:
    """Only the `part` is taken from this spec, so no later check sees its other keys."""
    faults = Faults()
    for key, value in spec.items():
        if value is None or (key in SPEC_KEYS and not (key == "generation" and spec.get("chip"))):
            continue
        mend = f"put it under `{'chip' if key == 'generation' else part}:`, or remove it"
        mend = suggest(key, SPEC_KEYS) if key not in SPEC_KEYS and closest(key, SPEC_KEYS) else mend
        faults.append(spec.error([key], f"no key of a whole spec, which `{telling}` makes this file; {mend}"))
    faults.raise_any()


def _check_format(tree: Tree) -> None:
    """First of all, because a later format's other keys would only cause confusing errors."""
    if str(version := tree.get("format") or FORMAT) != str(FORMAT):
        mend = "a newer dse may read it" if str(version).isdigit() else f"write `format: {FORMAT}`"
        raise tree.error(["format"], f"this release reads format {FORMAT}, not `{version}`; {mend}")


def _resolve_spec(tree: Tree, chain: _Chain) -> Tree:
    if "base" not in tree:
        return _resolve_parts("", tree, None, chain)
    base = _load_file(_reference(tree), tree.places["base"], "", dataclasses.replace(chain, faults=None)).derive()
    base.pop("explore", None)
    return _resolve_parts("", tree, base, chain)


def _resolve_part(key: str, value: Any, place: Place, chain: _Chain, field: str = "") -> Any:
    """Errors blame the `field`, where that is not the `key`."""
    if isinstance(value, str):
        spec = _load_file(value, place, key, chain, field)
        if key not in spec:
            raise place.error(field or key, f"`{value}` describes no {key}; `dse list` shows what ships")
        return spec[key]
    if not isinstance(value, Tree):
        return value  # validation says what is wrong with it
    if "base" not in value and key not in PARTS:
        return value  # which may be resolved already, and must keep its lineage
    base = _resolve_part(key, _reference(value), value.places["base"], chain, field) if "base" in value else None
    return _resolve_parts(key, value, base if isinstance(base, Tree) else None, chain)


def _resolve_parts(key: str, tree: Tree, base: Tree | None, chain: _Chain) -> Tree:
    own = Tree(tree.place)
    own.update((name, value) for name, value in tree.items() if name != "base")
    own.places = dict(tree.places)
    # A part that names its own source replaces the inherited one; any other map changes it.
    whole, inner = {}, dataclasses.replace(chain, faults=None)
    for part in filter(own.__contains__, PARTS.get(key, ())):
        with left_out_if_faulty(own, part, chain.faults):
            written, own[part] = own[part], _resolve_part(part, own[part], own.places[part], inner)
            if isinstance(written, str) or (isinstance(written, Tree) and "base" in written):
                whole[part] = own[part]
    if not key and "workloads" in own:
        inherited = base.get("workloads") if base else None
        with left_out_if_faulty(own, "workloads", chain.faults):
            own["workloads"] = _resolve_workloads(own["workloads"], own.places["workloads"], inherited, inner)
        if isinstance(inherited, list) and isinstance(own.get("workloads"), list) and base:
            base["workloads"] = _without_replaced(inherited, tree["workloads"], own["workloads"])
    if base is None:
        return own
    merged = merge(base, own, key)
    merged.update(whole)
    return merged


@contextmanager
def left_out_if_faulty(tree: Tree, key: str, faults: Faults | None) -> Iterator[None]:
    try:
        yield
    except SpecError as error:
        if faults is None:
            raise
        faults.append(error)
        del tree[key]


def _resolve_workloads(items: Any, place: Place, inherited: Any, chain: _Chain) -> Any:
    if not isinstance(items, list):
        return items  # changes by name to the inherited ones, or else validation says what is wrong with it
    if len(items) > MAX_WORKLOADS:  # before each one's file is read
        raise place.error("workloads", f"{len(items):,} items, over the limit of {MAX_WORKLOADS}; split the study")
    known = [fold(name_of(item)) for item in inherited] if isinstance(inherited, list) else []
    resolved, faults = [], Faults()
    for index, item in enumerate(items):
        is_change = fold(name_of(item)) in known and not _has_source(item)
        with faults.noted():
            written = place.of_item(index, items)
            resolved.append(_with_item_parts(item, chain) if is_change else _resolve_item(item, written, chain))
    faults.raise_any()
    return resolved


def _with_item_parts(item: Tree, chain: _Chain) -> Tree:
    own = item.derive()
    for key in _ITEM_PARTS:
        if key in own:
            own[key] = _resolve_part(key, own[key], own.places[key], chain)
    return own


def _resolve_item(item: Any, place: Place, chain: _Chain) -> Any:
    """One of `workloads`. Its source is the item itself, its `base`, its `workload`, or else its `name`."""
    if not isinstance(item, Tree):
        return _resolve_part("workload", item, place, chain, "workloads")
    own = _with_item_parts(item, chain)
    if "base" in own and "workload" in own:
        raise own.error(["workload"], "`base` names the workload too; keep one")
    if "base" in own:
        return _resolve_part("workload", own, place, chain, "workloads")
    if "workload" in own:
        source = _resolve_part("workload", own.pop("workload"), own.places["workload"], chain)
        if not isinstance(source, Tree):
            raise item.error(["workload"], "expected a shipped name, a path or a map")
        return merge(source, own, "workload")
    if not own.keys() & {"family", "layers", "file"} and name_of(own):
        return merge(_resolve_part("workload", name_of(own), own.places["name"], chain, "workloads"), own, "workload")
    return own


def _has_source(item: Any) -> bool:
    return not isinstance(item, Tree) or "base" in item or "workload" in item


def _without_replaced(inherited: list[Any], written: list[Any], resolved: list[Any]) -> list[Any]:
    """An item that names its own source replaces the inherited one of that name. So does its software."""
    replaced = [fold(name_of(item) or item) for item in written if _has_source(item)]
    renewed = [fold(name_of(item)) for item in resolved if get_path(item, "software.name")]
    kept = [item for item in inherited if fold(name_of(item)) not in replaced]
    for index, item in enumerate(kept):
        if isinstance(item, Tree) and fold(name_of(item)) in renewed:
            kept[index] = item.derive()
            kept[index].pop("software", None)
    return kept


def _workload_at(tree: Tree, path: str) -> Tree | None:
    items, found = tree.get("workloads"), get_path(tree, path)
    return (
        found if isinstance(items, list) and isinstance(found, Tree) and any(found is item for item in items) else None
    )


def _in_place_of(old: Tree, new: Any) -> Any:
    """Another model under the same name, so that metrics keep theirs, and with the same task, weight and pins."""
    if not isinstance(new, Tree):
        return new
    item = new.derive()
    for key in ("name", *(key for key in ITEM_KEYS if key not in new)):
        if key in old:
            item.put(key, old[key], old.places[key])
    return item


def _reference(tree: Tree) -> str:
    if not isinstance(base := tree["base"], str):
        raise tree.error(["base"], "expected one shipped name or one path")
    return base
