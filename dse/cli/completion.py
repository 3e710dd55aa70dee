"""What the shell offers for an argument that is a shipped name or a file."""

from collections.abc import Callable
from pathlib import Path

_SUFFIXES = (".yaml", ".yml", ".json", ".onnx")


def names_in(*folders: str) -> Callable[[str], list[str]]:
    """The names that ship in these folders and, since a shell offers no files beside them, the files that match."""

    def complete(incomplete: str) -> list[str]:
        from dse.spec.catalogue import ROOT, shipped

        homes = [ROOT / folder for folder in folders]
        names = [name for name, path in shipped().items() if path.parent in homes and name.startswith(incomplete)]
        if not names:
            return []  # which leaves files and folders to the shell
        files = (path for path in Path().iterdir() if path.name.startswith(incomplete))
        return names + sorted(path.name for path in files if path.suffix in _SUFFIXES or path.is_dir())

    return complete


specs = names_in("arch_specs")
workloads = names_in("workloads")
anything = names_in("arch_specs", "arch_specs/profiles", "workloads")
