"""An analytical design-space explorer for DNN accelerators and distributed training.

The names in `__all__` are the public interface, with the types in `dse.results`.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from dse.spec.errors import DseError, InfeasibleError, Interrupted, SpecError

if TYPE_CHECKING:
    from dse import interop, results
    from dse.api import (
        calibrate,
        collective,
        compare,
        describe_network,
        explore,
        export,
        infer,
        load,
        load_front,
        map_layers,
        predict,
        train,
    )
    from dse.exploration.study import Study
    from dse.interop.conversion import convert

__version__ = "0.1.0"
__all__ = [
    "DseError",
    "InfeasibleError",
    "Interrupted",
    "SpecError",
    "Study",
    "calibrate",
    "collective",
    "compare",
    "convert",
    "describe_network",
    "explore",
    "export",
    "infer",
    "interop",
    "load",
    "load_front",
    "map_layers",
    "predict",
    "results",
    "train",
]
_HOMES = {"Study": "dse.exploration.study", "convert": "dse.interop.conversion"}


if not TYPE_CHECKING:  # a type checker that saw this would pass any misspelt name

    def __getattr__(name: str) -> Any:
        """Import the models on first use, so that `dse --help` answers at once."""
        if name in ("interop", "results"):
            return import_module(f"dse.{name}")
        if name in __all__:
            return getattr(import_module(_HOMES.get(name, "dse.api")), name)
        raise AttributeError(f"module 'dse' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
