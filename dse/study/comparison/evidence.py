"""Which aspects of a system no measurement backs, as its profiles' `fits` records tell."""

from collections.abc import Collection, Iterator
from functools import cache
from typing import Literal, NamedTuple

from dse.hardware.chip import Chip
from dse.spec.catalogue import shipped
from dse.spec.fitted import Fitted, fitted_values
from dse.spec.loader import load_part, ships_part
from dse.spec.paths import get_path, place_at
from dse.spec.profile import Fit, KernelKind
from dse.spec.tree import Carried, Tree, fold
from dse.study.coverage import chip_doubts
from dse.study.sections.default_profiles import with_defaults
from dse.study.spec import Spec

ENERGY = "energies come from the technology model, and no fit measures energy"
_NARROW: tuple[KernelKind, ...] = ("narrow_gemm", "narrow_convolution")

# The section of the software that a run reads besides its kernels, and the rows to which that is fitted.
Section = Literal["training", "serving", "forward", "kernels"]
_ROWS: dict[Section, str] = {
    "training": "training runs",
    "serving": "serving runs",
    "forward": "whole networks",
    "kernels": "kernels",
}


class _Record(NamedTuple):
    name: str
    own: list[Fit]  # not those that it inherits from a profile of another name
    changed: list[str]  # constants of those fits
    lender: str | None  # the nearest base that has a fit


def _record(profile: Tree | None, section: Section = "kernels") -> _Record:
    """A base's fit is the profile's own too where it ran the rows of this `section` under this very software."""
    if profile is None:
        return _Record("", [], [], None)
    name, fitted = str(profile.get("name") or ""), fitted_values(profile)

    def is_own(each: Fitted) -> bool:
        return each.profile == name or (f"software={name}" in each.fit.set and _section_of(each.fit) == section)

    own = list(dict.fromkeys(each.fit for each in fitted.values() if is_own(each)))
    lineage = [profile]
    while lineage[-1].base is not None:
        lineage.append(lineage[-1].base)
    # Records of one name merge, so a record also lists what only a base's fit moved.
    places = {place for place, each in fitted.items() if is_own(each)}
    starts = (start.constant for fit in own for start in fit.starts)
    moved = [path for path in starts if any(place_at(tree, path) in places for tree in lineage)]
    changed = [path for path in moved if place_at(profile, path) not in fitted]
    lenders = [each.profile for each in fitted.values() if not is_own(each)]
    return _Record(name, own, changed, lenders[-1] if lenders else None)


def _no_fit(key: str, record: _Record) -> Iterator[str]:
    if not record.own:
        borrowed = f" of its own, and borrows that of `{record.lender}`" if record.lender else ""
        yield f"`{key}: {record.name}` has no fit{borrowed}"
    elif record.changed:
        yield f"`{key}: {record.name}` was fitted with another `{record.changed[0]}`"


def unbacked_aspects(
    spec: Spec, kinds: Collection[KernelKind], section: Section, talks: bool = False
) -> dict[str, tuple[str, ...]]:
    """For a run of these kernels, which `talks` if it uses the network: the reasons for each aspect that has any."""
    chip, tree = spec.silicon.chip, with_defaults(spec.tree)
    if chip.generation:
        kernels = tuple(chip_doubts(spec, kinds, ()))
        streams = kernels if any(chip_doubts(spec, ["vector"], ())) else ()  # those kernels run at HBM's rate
    else:
        kernels = streams = (f"{chip.name} runs loop nests, whose times are counted and fitted to no measurement",)
    used = dict.fromkeys("scale_out" if tier.is_scale_out else "scale_up" for tier in spec.tiers if tier.size > 1)
    reasons = {
        "compute": kernels,
        "memory": streams,
        "communication": tuple(why for key in used if talks for why in _no_fit(key, _record(tree.get(key)))),
        "software": tuple(_software_doubts(spec, tree, kinds, section)),
    }
    return {aspect: found for aspect, found in reasons.items() if found}


@cache
def _shipped_generations() -> dict[str, str | None]:
    chips = (load_part("chip", name) for name in shipped() if ships_part("chip", name))
    return {fold(chip.get("name")): get_path(chip, "generation.name") for chip in chips}


def _kin(chip: Chip, tree: Tree) -> set[str]:
    """The chip, those that its generation was fitted on, and the shipped ones that run that generation's kernels."""
    generation = _record(get_path(tree, "chip.generation"))
    fitted = (fold(cover.chip) for fit in generation.own for cover in fit.covers)
    alike = (name for name, its in _shipped_generations().items() if its and its == generation.name)
    return {fold(chip.name), *fitted, *alike}


def _section_of(fit: Fit) -> Section:
    moved = {start.constant.partition(".")[0] for start in fit.starts}
    return next((section for section in _ROWS if section in moved), "kernels")


def _software_doubts(spec: Spec, tree: Tree, kinds: Collection[KernelKind], section: Section) -> Iterator[str]:
    chip, record = spec.silicon.chip, _record(tree["software"], section)
    if found := list(_no_fit("software", record)):
        yield from found
        return
    kin = _kin(chip, tree)
    fits = [fit for fit in record.own if _section_of(fit) == section]
    covers = [cover for fit in fits for cover in fit.covers if fold(cover.chip) in kin]
    name, rows = f"`software: {record.name}`", _ROWS[section]
    if not fits:
        yield f"{name} was never fitted to {rows}"
    elif not any(fit.covers for fit in fits):
        yield f"{name} has no record of the chips that it was fitted on"
    elif not covers:
        yield f"{name} was never fitted to {rows} on {chip.name} or its generation"
    elif set(kinds).intersection(_NARROW) and not any(kind in cover.kernels for cover in covers for kind in _NARROW):
        yield f"{name} was never fitted in 8 bits on {chip.name} or its generation"


def estimate_doubts(spec: Spec, key: str) -> tuple[str, ...]:
    """Of the chip's `price` or `area`, unless the spec states it for the chip as it is."""
    chip = spec.silicon.chip
    if getattr(chip, key) is None:
        return (f"the {key} of {chip.name} is estimated by the technology model",)
    place = place_at(spec.tree, f"chip.{key}")
    is_rescaled = isinstance(place, Carried)
    return (f"the {key} of {chip.name} is rescaled by the technology model",) if is_rescaled else ()


def cost_doubts(spec: Spec) -> tuple[str, ...]:
    if spec.silicon.chip.rent is not None:
        return ("rent is as the spec states it, and no fit measures it",)
    return (
        "prices, lifetime and electricity are as the specs state them, and no fit measures them",
        *estimate_doubts(spec, "price"),
    )
