"""The specs that ship with the package."""

from functools import cache
from pathlib import Path

from dse.spec.tree import Place, fold

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the folders inside the package; a checkout has them beside it.
ROOT = _PACKAGE / "shipped" if (_PACKAGE / "shipped").is_dir() else _PACKAGE.parent


@cache
def shipped() -> dict[str, Path]:
    """Each shipped file by its name."""
    return {
        path.stem: path for folder in ("arch_specs", "workloads") for path in sorted(ROOT.glob(f"{folder}/**/*.yaml"))
    }


def find_shipped(reference: str) -> Path | None:
    """A shipped file by name, or by its path in a checkout, so that the manual's commands work anywhere."""
    for name, path in shipped().items():
        if fold(reference.replace(" ", "")) == fold(name) or Path(reference) == path.relative_to(ROOT):
            return path
    example = or_example(Path(reference))
    return example if example != Path(reference) and example.is_file() else None


def or_example(path: Path) -> Path:
    """The path itself, unless nothing is there and it is a checkout's path of the shipped `examples/` or one in it."""
    if path.parts[:1] != ("examples",):
        return path
    is_example = ROOT / path in (ROOT / "examples", *ROOT.glob("examples/**/*"))
    return ROOT / path if is_example and not path.exists() else path


def is_shipped(place: Place) -> bool:
    file = Path(place.source)
    return place.line is not None and file.stem in shipped() and shipped()[file.stem] == place.folder / file.name


def is_users(place: Place | None) -> bool:
    """Not in a shipped file or example, whose keys may be meant for another command."""
    if place is None or place.line is None:
        return place is not None
    return not (is_shipped(place) or place.folder.resolve().is_relative_to(ROOT.resolve() / "examples"))


def summary(path: Path) -> str:
    """A shipped file's opening comment line."""
    return path.read_text(encoding="utf-8").partition("\n")[0].removeprefix("#").strip()
