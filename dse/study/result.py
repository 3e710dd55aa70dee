"""What every result has."""

from abc import ABC, abstractmethod
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from dse.hardware.system import System
from dse.spec.loader import FORMAT
from dse.spec.sources import Inputs
from dse.study.metrics import format_metric
from dse.study.spec import Spec


@dataclass(frozen=True, kw_only=True, repr=False)
class Result(ABC):
    """`parts` breaks some of the metrics into shares that sum to them."""

    metrics: dict[str, float]
    parts: dict[str, dict[str, float]] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    _inputs: Inputs = field(default=Inputs(), compare=False)  # which no export may replace

    @abstractmethod
    def rows(self) -> list[dict[str, Any]]:
        """Flat dicts with numbers in SI units, ready for `pandas.DataFrame`."""

    @abstractmethod
    def _details(self) -> dict[str, Any]: ...

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        common = {"format": FORMAT, "metrics": self.metrics, "parts": self.parts, "warnings": list(self.warnings)}
        return deepcopy(common | self._details())

    def __repr__(self) -> str:
        shown = ", ".join(f"{name}={format_metric(name, value)}" for name, value in self.metrics.items())
        return f"{type(self).__name__}({shown})"


_Result = TypeVar("_Result", bound=Result)


def system_metrics(system: System) -> dict[str, float]:
    return {"price_usd": system.price_usd, "power_w": system.power_w, "area_mm2": system.silicon.area_mm2}


def with_inputs(result: _Result, spec: Spec) -> _Result:
    return replace(result, _inputs=spec.inputs)


def as_answer(result: _Result, spec: Spec) -> _Result:
    """A study rejects a chip that cannot be built. A single question about one is still answered, with a warning."""
    problems = (f"{spec.silicon.chip.name} cannot be built: {why}" for why in spec.silicon.build_problems())
    return with_inputs(replace(result, warnings=(*result.warnings, *problems)), spec)
