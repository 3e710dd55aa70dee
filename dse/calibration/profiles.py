"""The places of a spec that hold fitted constants, and the files that fill them."""

from collections.abc import Iterable, Iterator
from os import PathLike, fspath
from pathlib import Path
from typing import Any, NamedTuple

from dse.calibration.kind import Constant
from dse.hardware.generation import Generation
from dse.hardware.links import Links
from dse.hardware.software import Software
from dse.hardware.technology import Technology
from dse.spec.catalogue import find_shipped, shipped
from dse.spec.errors import SpecError
from dse.spec.loader import load_part, load_tree
from dse.spec.model import SpecModel, validate
from dse.spec.paths import get_path
from dse.spec.tree import Tree, fold
from dse.study.spec import Spec


class Section(NamedTuple):
    key: str  # in a profile's file
    path: str  # in a spec
    model: type[SpecModel]

    def tree_in(self, spec: Spec) -> Tree | None:
        """What the spec gives here, or the shipped profile that it takes by default. None where it has neither."""
        profile: Any = spec.sections
        for key in self.path.split("."):
            profile = getattr(profile, key, None)
        tree: Tree | None = get_path(spec.tree, self.path)
        if tree is None and profile is not None:
            return load_part(self.key, getattr(profile, "name", self.key))
        return tree

    def name_of(self, tree: Tree) -> str:
        return str(tree.get("name") or self.key)


# A technology goes first, because it sets the clock that a chip can hold.
SECTIONS = (
    Section("technology", "technology", Technology),
    Section("generation", "chip.generation", Generation),
    Section("software", "software", Software),
    Section("scale_up", "scale_up", Links),
    Section("scale_out", "scale_out", Links),
)

Reference = str | PathLike[str]


class Part(NamedTuple):
    """One section of a profile's file, with its bases merged in."""

    section: Section
    tree: Tree
    file: Path
    label: str

    def lineage(self) -> Iterator[str]:
        """Its name, then those of its bases as far as a shipped one. Hopper builds on Ampere, but is not for it."""
        tree: Tree | None = self.tree
        while tree is not None:
            yield fold(name := self.section.name_of(tree))
            tree = None if name in shipped() else tree.base


def section_of(path: str) -> Section | None:
    """The section that a spec's path leads into."""
    return next((section for section in SECTIONS if fold(path).startswith(fold(f"{section.path}."))), None)


def within_profile(path: str) -> str:
    """A constant's path from its profile down."""
    section = section_of(path)
    assert section
    return path.removeprefix(f"{section.path}.")


def constants_of(section: Section, tree: Tree, constants: Iterable[Constant]) -> dict[str, Constant]:
    """Those in one profile, by their paths there. An option that overrides a constant has its own copy."""
    own = {within_profile(each.path): each for each in constants if section_of(each.path) == section}
    return own | {
        inner: constant._replace(path=f"{section.path}.{inner}")
        for option in tree.get("options") or ()
        for path, constant in own.items()
        if get_path(tree, inner := f"options.{option}.{path}") is not None
    }


def read_parts(references: Iterable[Reference], flag: str) -> list[Part]:
    """The profiles in files, in folders of them, or under shipped names."""
    parts: dict[tuple[Path, str], Part] = {}
    for reference in (fspath(each) for each in references):
        is_folder, count = Path(reference).is_dir(), 0
        for label in sorted(map(str, Path(reference).glob("*.y*ml"))) if is_folder else [reference]:
            tree = load_tree(label)
            file = (Path(label) if Path(label).is_file() else find_shipped(label) or Path(label)).resolve()
            for section in SECTIONS:
                if isinstance(part := tree.get(section.key), Tree):
                    validate(section.model, part)
                    parts[file, section.key], count = Part(section, part, file, label), count + 1
        if not count:
            raise SpecError(
                f"{flag}: `{reference}` holds no `generation`, `software`, `technology`, `scale_up` or `scale_out`; "
                "name what `dse calibrate --out` wrote"
            )
    return list(parts.values())
