"""Where each value of a spec came from: given, derived, fitted or default. Nothing here runs unless someone asks."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

from pydantic import BaseModel

from dse.hardware.chip import Level
from dse.spec.catalogue import is_shipped
from dse.spec.comments import comment_at, opening_comment
from dse.spec.fitted import Fitted, fitted_values
from dse.spec.profile import Profile
from dse.spec.tree import Carried, Default, Place, Tree, name_of
from dse.spec.units import parse_quantity
from dse.spec.writer import dump_line, printable
from dse.study.derived import Figure, Figures, Provenance, figures_of
from dse.study.sections.default_profiles import PROFILES

if TYPE_CHECKING:
    from dse.study.spec import Spec

# The reader's order: what the spec is about first, and the long lists of constants last. A chip ends in one.
_SECTIONS = (
    *("format", "workload", "workloads", "chip", "devices", "network"),
    *("task", "requests", "plan", "mapping", "explore"),
)
_PROFILES = ("generation", *PROFILES)


class Origin(NamedTuple):
    kind: Provenance
    basis: str = ""  # derived from what, or fitted to what
    place: Place | None = None

    @property
    def comment(self) -> str:
        return comment_at(self.place) if self.place else ""


@dataclass(frozen=True)
class Entry:
    """A key with its value, or with the entries under it. One that is not `stated` follows from those that are."""

    key: str
    written: Any
    origin: Origin
    children: tuple["Entry", ...] = ()
    stated: bool = True
    resolved: Any = None  # what the models read, where that is not just what is written


class _Scope(NamedTuple):
    """What the values in one part of a spec have in common."""

    fitted: Mapping[Place, Fitted]
    is_default: bool = False
    whole_items: bool = False  # a list's items, such as a network's hundreds of layers, are not taken apart
    in_waves: bool = False


def entries_of(spec: "Spec") -> tuple[Entry, ...]:
    tree, sections, figures = spec.written(), spec.sections, figures_of(spec)
    scope = _Scope({}, in_waves=bool(sections.chip and sections.chip.execution == "waves"))
    entries = {entry.key: entry for entry in _entries(tree, sections, figures, scope)}
    unused = set() if sections.chip or sections.network else {key for key in _PROFILES if key not in spec.tree}
    unused |= set() if "mapping" in tree or "task" in entries else {"mapping"}
    unused |= set() if "requests" in tree or sections.task == "infer" else {"requests"}
    keys = [*_SECTIONS, *(key for key in entries if key not in _SECTIONS + _PROFILES), *_PROFILES]
    return tuple(entries[key] for key in keys if key in entries and key not in unused)


def rows_of(entries: tuple[Entry, ...], prefix: str = "") -> Iterator[dict[str, Any]]:
    for entry in entries:
        if entry.children:
            yield from rows_of(entry.children, f"{prefix}{entry.key}.")
            continue
        kind, basis, place = entry.origin
        text = entry.written if isinstance(entry.written, str) else dump_line(entry.written)
        value, unit = _in_base_unit(entry, text)
        source = printable("; ".join(str(part) for part in (basis, place) if part))
        row = {"path": prefix + entry.key, "value": value, "unit": unit, "text": text}
        yield row | {"origin": kind, "source": source, "comment": printable(entry.origin.comment)}


def sources_of(entries: tuple[Entry, ...]) -> dict[str, list[str]]:
    """The opening comment of each shipped file that gave a value."""
    sources: dict[str, list[str]] = {}
    for entry in entries:
        place = entry.origin.place
        if entry.children:
            sources |= sources_of(entry.children)
        elif place and place.source not in sources and is_shipped(place):
            sources[place.source] = opening_comment(place.text)
    return sources


def _in_base_unit(entry: Entry, text: str) -> tuple[Any, str]:
    if isinstance(entry.written, dict | list):
        return text, ""
    if entry.stated and entry.resolved is not None:
        return entry.resolved, ""  # a count
    try:
        quantity = parse_quantity(text if entry.key != "name" else "")
    except ValueError:
        return entry.written if entry.resolved is None else entry.resolved, ""
    return quantity.value if entry.resolved is None else entry.resolved, quantity.base


def _entries(tree: Mapping[str, Any], model: object, figures: Figures, scope: _Scope) -> list[Entry]:
    """A map's keys, then its defaults, then the figures that follow. A profile within it goes last."""
    places = tree.places if isinstance(tree, Tree) else {}
    given = [key for key, value in tree.items() if value is not None]
    entries = [_entry(key, tree[key], places[key], _part(model, key, scope), figures.get(key), scope) for key in given]
    defaults = {key: value for key, value in _defaults(model, scope).items() if key not in given}
    for key in dict.fromkeys([*defaults, *(str(key) for key in figures if key not in given)]):
        figure = figures.get(key, {})
        if isinstance(figure, Figure):
            origin = Origin(figure.kind, figure.basis)
            entries.append(Entry(key, figure.shown, origin, stated=False, resolved=figure.value))
        elif key in defaults and not isinstance(defaults[key], BaseModel):
            entries.append(Entry(key, defaults[key], Origin("default"), stated=False))
        elif children := _entries({}, defaults.get(key), figure, scope):
            entries.append(Entry(key, {}, children[0].origin, tuple(children), stated=False))
    return sorted(entries, key=lambda entry: entry.key in (*_PROFILES, "fits"))


def _entry(key: str, value: Any, place: Place, model: object, figures: Figure | Figures | None, scope: _Scope) -> Entry:
    if isinstance(figures, Figure):
        return Entry(key, value, Origin(figures.kind, figures.basis, place), resolved=figures.value)
    if isinstance(model, Profile):
        scope = _Scope(fitted_values(value), is_default=isinstance(place, Default))
    elif key == "software" and scope.whole_items and name_of(value):  # of one of `workloads`
        scope = _Scope(fitted_values(value))
    elif key in ("workload", "workloads", "mapping", "explore", "fits"):
        scope = scope._replace(whole_items=True)
    entry, children = Entry(key, value, _origin(place, scope)), []
    if isinstance(value, Tree):
        children = _entries(value, model, figures or {}, scope)
    elif isinstance(value, list) and all(isinstance(item, Tree) for item in value):
        models = model if isinstance(model, tuple) and len(model) == len(value) else [None] * len(value)
        for index, (item, part) in enumerate(zip(value, models, strict=True)):
            child = _entry("", item, item.place, None if scope.whole_items else part, (figures or {}).get(index), scope)
            is_whole = key == "fits" or (scope.whole_items and len(set(_files(child))) == 1)
            children.append(replace(child, key=name_of(item) or str(index), children=child.children * (not is_whole)))
    return replace(entry, children=tuple(children))


def _files(entry: Entry) -> Iterator[str]:
    if not entry.children and entry.origin.place:
        yield entry.origin.place.source
    for child in entry.children:
        yield from _files(child)


def _origin(place: Place, scope: _Scope) -> Origin:
    if isinstance(place, Carried):
        return Origin("derived", place.basis, place)
    if place in scope.fitted:
        fit, profile = scope.fitted[place]
        rows = f"{fit.rows:,} row{'s' * (fit.rows > 1)} of " if fit.rows else ""
        return Origin("fitted", f"to {rows}{fit.table}" + (f", in {profile}" if profile else ""), place)
    if isinstance(place, Default):
        return Origin("default")
    return Origin("default" if scope.is_default and is_shipped(place) else "given", place=place)


def _part(model: object, key: str, scope: _Scope) -> object:
    """The model of one key, where its defaults say something. A dataflow's are all `any`; a GPU's fan-out has none."""
    is_mute = isinstance(model, Level) and (key == "dataflow" or scope.in_waves)
    return getattr(model, key, None) if isinstance(model, BaseModel) and not is_mute else None


def _defaults(model: object, scope: _Scope) -> dict[str, Any]:
    """What a model takes for each key that is left out, if it takes anything."""
    if not isinstance(model, BaseModel):
        return {}
    keys = list(type(model).model_fields)
    if isinstance(model, Level):
        keys = ["kind"] if scope.in_waves or model.size is None else ["kind", "buffering", "keeps"]
    defaults: dict[str, Any] = {}
    for key in keys:
        value = getattr(model, key)
        if isinstance(value, Profile):
            defaults[key] = vars(value)["name"]
        elif value not in (None, (), {}, ""):
            defaults[key] = list(value) if isinstance(value, tuple) else value
    return defaults
