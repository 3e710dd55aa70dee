"""A profile: named constants, with a record of how each fitted one was found."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from dse.spec.fields import Name, Whole
from dse.spec.forms import WrittenAs
from dse.spec.model import SpecModel

KernelKind = Literal[
    "gemm", "fp32_gemm", "narrow_gemm", "convolution", "fp32_convolution", "narrow_convolution", "attention", "vector"
]


class Cover(SpecModel):
    """What a fit's rows ran on one chip."""

    chip: Name = Field(description="its name")
    checksum: str = Field("", description="of its SMs, clock, rates and memories, which tells it from a changed one")
    kernels: tuple[KernelKind, ...] = Field(description="the kinds that were measured on it")


class Start(SpecModel):
    constant: Name = Field(description="its dotted path within the profile")
    value: str = Field(description="where the fit began, and what it was pulled towards")


def _from_map(starts: object) -> object:
    """Written as a map from path to value, and kept as a tuple so that a profile can be hashed."""
    if isinstance(starts, dict):
        return [{"constant": path, "value": value} for path, value in starts.items() if value is not None]
    return starts


_Error = Annotated[float, Field(ge=0)]


class Fit(SpecModel):
    """A recipe that `dse calibrate` can repeat. Profiles whose fits share a name were fitted together."""

    name: Name = Field(description="shared by the profiles that were fitted together")
    source: str = Field("", description="who measured the rows: a public source and its commit")
    table: Name = Field(description="the measured table's file")
    sha256: str = Field("", description="of the table's file")
    where: tuple[str, ...] = Field((), description="the filter, as in `source!=llmcompass`")
    set: tuple[str, ...] = Field((), description="changes to each row's spec, as in `chip.clock=1.4 GHz`")
    profiles: tuple[str, ...] = Field((), description="those that `--profile` put in place of the rows' own")
    rows: Whole = Field(0, description="that bear on this profile")
    covers: tuple[Cover, ...] = Field((), description="what the rows ran on each chip")
    starts: Annotated[tuple[Start, ...], BeforeValidator(_from_map), WrittenAs(dict[str, str])] = Field(
        description="each fitted constant's dotted path, and the value that it began from and was pulled towards"
    )
    mape: _Error | None = Field(None, description="the mean absolute error on its rows, as a share")
    mape_held_out: _Error | None = Field(
        None, description="as `mape`, with each row predicted by a fit without its group"
    )


class Profile(SpecModel):
    fits: tuple[Fit, ...] = Field((), description="the record of each fit by `dse calibrate`")
