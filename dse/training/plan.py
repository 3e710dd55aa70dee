"""A parallel plan, and the part of one that a spec pins."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeVar, get_args

from pydantic import BeforeValidator, Field, PlainValidator, TypeAdapter, ValidationInfo, field_validator

from dse.hardware.software import Schedule
from dse.hardware.tiers import Devices
from dse.spec.cells import shortened
from dse.spec.fields import AnyCase, Count, OneOrMore, Whole, unless
from dse.spec.forms import WrittenAs
from dse.spec.model import SpecModel
from dse.spec.tree import respelt
from dse.workload.precision import Precision, PrecisionName

MAX_STAGES = 1024

Recompute = Literal["none", "selective", "full"]
Split = Literal["even", "balanced"]  # by the number of inner blocks, or by MACs
Order = Literal["tp_dp_pp", "tp_pp_dp", "dp_tp_pp", "dp_pp_tp", "pp_tp_dp", "pp_dp_tp"]
Offload = Literal[
    "none",
    "optimizer",
    "activations",
    "weights",
    "activations+optimizer",
    "optimizer+weights",
    "activations+weights",
    "activations+optimizer+weights",
]

_Value = TypeVar("_Value")
_Choices = Annotated[tuple[_Value, ...], OneOrMore]
_Stages = Annotated[Count, Field(le=MAX_STAGES)]
_Blocks = tuple[Annotated[Whole, Field(le=2**31)], ...]


_INTERLEAVED = "interleaving is `1f1b` with `virtual_stages` of 2 or more"
_ZERO_STAGES = "write ZeRO's stage: 0 is DDP, 1 shards the optimiser's state, 2 the gradients too, and 3 is FSDP"
# By key: parts of other tools' words, and how to say the same here.
_OTHER_WORDS = {
    "schedule": dict.fromkeys(("interleav", "virtual", "vpp"), _INTERLEAVED),
    "zero": dict.fromkeys(("hsdp", "hybrid"), "hybrid sharding is `zero` 3 with a `zero_group`")
    | dict.fromkeys(("fsdp", "ddp", "zero", "stage", "shard"), _ZERO_STAGES),
}


def other_tools_word(key: str, value: object) -> str | None:
    """The problem and its mend, if a plan's key has a value that only other tools take."""
    text = value.lower() if isinstance(value, str) else ""
    mends = (mend for word, mend in _OTHER_WORDS.get(key, {}).items() if word in text)
    return next((f"`{shortened(str(value))}` is not a choice here; {mend}" for mend in mends), None)


def _in_any_order(value: object) -> object:
    if not isinstance(value, str):
        return value
    return "+".join(sorted({part.strip() for part in respelt(value.lower()).split("+")}))


def _stages(value: Any) -> Any:
    if not isinstance(value, str):
        return TypeAdapter(_Blocks).validate_python(value)
    if (rule := value.strip().lower()) not in get_args(Split):
        raise ValueError(f"expected a list of the blocks in each stage, `even` or `balanced`, not `{value}`")
    return rule


class Pins(SpecModel):
    """Each key takes a value, or a list to choose from. What is left out is searched."""

    dp: _Choices[Devices] = Field((), description="the data-parallel degree: replicas")
    tp: _Choices[Devices] = Field((), description="the tensor-parallel degree")
    pp: _Choices[_Stages] = Field((), description="the pipeline-parallel degree")
    cp: _Choices[Devices] = Field((), description="the context-parallel degree")
    ep: _Choices[Devices] = Field((), description="the ranks among which a layer's experts are divided")
    expert_tp: _Choices[Devices] = Field(
        (), description="the ranks that split one expert: tp, or 1 with `sequence_parallel`"
    )
    micro_batch: _Choices[Annotated[Count, Field(le=2**31)]] = Field(
        (), description="samples in one forward pass of a replica"
    )
    virtual_stages: _Choices[Annotated[Count, Field(le=128)]] = Field((), description="on each pipeline rank")
    schedule: _Choices[Annotated[Schedule, AnyCase]] = Field(
        (), description="of the pipeline; `1f1b` is interleaved where `virtual_stages` is above 1"
    )
    zero: _Choices[Annotated[Whole, Field(le=3)]] = Field(
        (), description="what replicas shard: 0 nothing, 1 the optimizer's state, 2 also gradients, 3 also weights"
    )
    zero_group: _Choices[Devices] = Field((), description="the ranks that share one copy; all dp x cp unless hybrid")
    sequence_parallel: _Choices[bool] = Field(
        (), description="whether tensor-parallel ranks split the sequence between their products"
    )
    recompute: _Choices[Annotated[Recompute, AnyCase]] = Field(
        (), description="which activations the backward pass computes again"
    )
    precision: _Choices[Precision] = Field((), description="the workload's unless listed")
    order: _Choices[Annotated[Order, AnyCase]] = Field((), description="of the groups on the tiers, innermost first")
    offload: _Choices[Annotated[Offload, BeforeValidator(_in_any_order)]] = Field(
        (), description="what is kept in the host's memory; searched only where listed"
    )
    stages: Annotated[_Blocks | Split, PlainValidator(_stages), WrittenAs(_Blocks | Split)] = Field(
        (), description="the blocks in each pipeline stage, or a rule: equal layers, or equal MACs"
    )
    recomputed: Annotated[_Blocks | None, unless("inner")] = Field(
        None, description="the blocks that `recompute` applies to, from 0; `inner` is all but the first and the last"
    )

    @field_validator("*", mode="before")
    @classmethod
    def _is_in_our_words(cls, value: Any, info: ValidationInfo) -> Any:
        for each in value if isinstance(value, list) else [value]:
            if each == "auto":
                raise ValueError("`auto` is not a choice here; what is left out, or set to `null`, is searched")
            if problem := other_tools_word(info.field_name or "", each):
                raise ValueError(problem)
        return value


@dataclass(frozen=True, kw_only=True)
class Plan:
    dp: int
    tp: int
    pp: int
    cp: int
    ep: int
    expert_tp: int
    micro_batch: int
    virtual_stages: int
    schedule: Schedule
    zero: int
    zero_group: int
    sequence_parallel: bool
    recompute: Recompute
    precision: PrecisionName
    order: Order
    offload: Offload
    stages: tuple[int, ...]
    recomputed: tuple[int, ...] | None = None

    @property
    def devices(self) -> int:
        return self.dp * self.tp * self.pp * self.cp

    @property
    def layout(self) -> tuple[int, ...]:
        return self.dp, self.tp, self.pp, self.cp, self.ep

    def to_dict(self) -> dict[str, Any]:
        """As a spec's `plan:` would pin it."""
        is_usual = self.recomputed is None and self.recompute != "none"
        recomputed = "inner" if is_usual else list(self.recomputed or ())
        return vars(self) | {"stages": list(self.stages), "recomputed": recomputed}

    def row(self) -> dict[str, Any]:
        return {
            key: " ".join(map(str, value)) if isinstance(value, list) else value
            for key, value in self.to_dict().items()
        }
