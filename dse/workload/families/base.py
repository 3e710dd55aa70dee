"""What every workload states, whatever its family."""

from abc import abstractmethod
from functools import lru_cache
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from dse.spec.fields import AnyCase, Count, Ratio, Whole
from dse.spec.model import FieldError, SpecModel
from dse.workload.graph import Graph
from dse.workload.precision import Precision, PrecisionName

MAX_BLOCKS = 1024
MAX_SIZE = 2**31
Size = Annotated[Count, Field(le=MAX_SIZE)]
SizeOrZero = Annotated[Whole, Field(le=MAX_SIZE)]
Depth = Annotated[Count, Field(le=MAX_BLOCKS)]


class Workload(SpecModel):
    family: str = Field(description="the kind of network; `custom` unless given")
    name: str = Field("workload", description="shown with results")
    precision: Precision = Field("bf16", description="of the products' operands")
    stored_precision: Precision | None = Field(
        None, description="of quantised weights; `dse infer` and `dse map` run in it unless `precision` is given"
    )
    batch: Size = Field(1, description="samples that `dse map` and `dse infer` run together")
    global_batch: Size | None = Field(None, description="samples in one optimizer step")
    samples: Count | None = Field(None, description="the training budget, in samples")
    tokens: Count | None = Field(None, description="the training budget, in tokens")
    epochs: Ratio = Field(1, description="multiplies the budget")
    optimizer: Annotated[Literal["adam", "sgd"], AnyCase] = Field("adam", description="`sgd` has momentum")
    notes: tuple[str, ...] = Field((), description="what the description leaves out or assumes; shown with results")
    training_notes: tuple[str, ...] = Field((), description="as `notes`, of the batch and budget; shown in training")

    @model_validator(mode="after")
    def _one_budget(self) -> Self:
        if self.samples and self.tokens:
            raise FieldError("samples", problem="the budget is also given in `tokens`; set one of them to `null`")
        if self.tokens and not self.graph.tokens_per_sample:
            raise FieldError("tokens", problem="this family has no tokens; give the budget as `samples`")
        return self

    @abstractmethod
    def build(self) -> Graph: ...

    @property
    def graph(self) -> Graph:
        return _graph(self)

    @property
    def training_graph(self) -> Graph:
        """The graph in the form that backward passes and shards are derived from. May raise a FieldError."""
        return self.graph

    @property
    def inference_precision(self) -> PrecisionName:
        """Training never runs in `stored_precision`."""
        return self.precision if "precision" in self.model_fields_set else self.stored_precision or self.precision

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(f"{self.name}: {note}" for note in self.notes)

    @property
    def sample_warnings(self) -> tuple[str, ...]:
        """For a run of whole samples. Serving has none: its requests have their own lengths."""
        return self.warnings

    @property
    def training_warnings(self) -> tuple[str, ...]:
        return (*self.sample_warnings, *(f"{self.name}: {note}" for note in self.training_notes))

    @property
    def training_samples(self) -> float | None:
        samples = self.tokens / (self.graph.tokens_per_sample or 1) if self.tokens else self.samples
        return None if samples is None else samples * self.epochs


@lru_cache(maxsize=64)
def _graph(workload: Workload) -> Graph:
    return workload.build()
