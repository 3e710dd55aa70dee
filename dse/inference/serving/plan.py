"""How a model is laid out for serving, and how many requests it takes at once."""

from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

from pydantic import Field

from dse.spec.fields import Count, OneOrMore
from dse.training.plan import Pins
from dse.workload.precision import WORD_BYTES, Precision, PrecisionName

MAX_CONCURRENCY = 2**24


class PlanSection(Pins):
    """A spec's whole `plan`. Serving reads `dp`, `tp`, `pp`, `precision` and these, which training does not."""

    kv_precision: Annotated[tuple[Precision, ...], OneOrMore] = Field((), description="searched only where listed")
    concurrency: Annotated[tuple[Annotated[Count, Field(le=MAX_CONCURRENCY)], ...], OneOrMore] = Field(
        (), description="each replica's clients or, where requests arrive by themselves, the most that it runs"
    )


class Layout(NamedTuple):
    """Of one replica."""

    tp: int
    pp: int
    precision: PrecisionName  # of the layers' weights and their products' inputs
    kv_precision: PrecisionName

    @property
    def devices(self) -> int:
        return self.tp * self.pp


@dataclass(frozen=True, kw_only=True)
class ServingPlan:
    dp: int  # replicas
    tp: int
    pp: int
    precision: PrecisionName
    kv_precision: PrecisionName
    concurrency: int  # of each replica

    @property
    def layout(self) -> Layout:
        return Layout(self.tp, self.pp, self.precision, self.kv_precision)

    @property
    def devices(self) -> int:
        return self.dp * self.layout.devices

    def to_dict(self) -> dict[str, Any]:
        """As a spec's `plan:` would pin it."""
        return dict(vars(self))

    def row(self) -> dict[str, Any]:
        return self.to_dict()


def usual_kv_precision(precision: PrecisionName) -> PrecisionName:
    """That of the weights, but no narrower than 8 bits."""
    return "fp8" if WORD_BYTES[precision] < 1 else precision
