"""A spec's `collectives` section: what is pinned of how collectives run. The rest is chosen for each one."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from dse.hardware.links import ProtocolName
from dse.hardware.tiers import MAX_TIERS
from dse.spec.fields import AnyCase, Count, Name, unless
from dse.spec.model import FieldMismatchError, SpecModel, check_unique

MAX_CHUNKS = 2**16

Algorithm = Literal["ring", "tree", "halving_doubling", "direct", "in_switch"]
Choice = Literal["nccl", "best", Algorithm]
PhaseOrder = Literal["flat", "inner_first", "outer_first", "whole"]

_Choice = Annotated[Annotated[Choice, AnyCase] | None, unless("auto")]
_Chunks = Annotated[Annotated[Count, Field(le=MAX_CHUNKS)] | None, unless("auto")]


def _named(tiers: object) -> object:
    """A map by name is what `--set collectives.tiers.fabric.algorithm=tree` makes."""
    if isinstance(tiers, dict) and all(isinstance(keys, dict) for keys in tiers.values()):
        return [{"name": name, **keys} for name, keys in tiers.items()]
    return tiers


class TierOptions(SpecModel):
    """These win on one tier, where a collective is decomposed."""

    name: Name = Field(description="the tier's")
    algorithm: _Choice = Field(None, description="on this tier")
    active_chunks: _Chunks = Field(None, description="that this tier works on at once")


class CollectiveOptions(SpecModel):
    algorithm: _Choice = Field(None, description="`nccl` unless given, or `best` under `ideal` software")
    protocol: Annotated[Annotated[ProtocolName, AnyCase] | None, unless("auto")] = Field(
        None, description="NCCL's; chosen unless given"
    )
    phase_order: Annotated[Annotated[PhaseOrder, AnyCase] | None, unless("auto")] = Field(
        None, description="how a collective is decomposed over the tiers; chosen unless given"
    )
    chunks: _Chunks = Field(
        None,
        description="into which a collective is split; unless given, 1 if flat, else the best power of two up to 256",
    )
    active_chunks: _Chunks = Field(None, description="that a tier works on at once; no limit unless given")
    tiers: Annotated[tuple[TierOptions, ...], BeforeValidator(_named)] = Field(
        (), max_length=MAX_TIERS, description="settings that win on one tier"
    )

    @model_validator(mode="after")
    def _tiers_have_phases(self) -> Self:
        check_unique("tiers", [tier.name for tier in self.tiers])
        if self.tiers and self.phase_order == "flat":
            raise FieldMismatchError(
                "tiers", problem="a `flat` collective has no phases; remove this, or `phase_order`"
            )
        return self
