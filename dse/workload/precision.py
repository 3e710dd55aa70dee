"""Number formats."""

from collections.abc import Iterable
from typing import Annotated, Literal, get_args

from pydantic import BeforeValidator

from dse.spec.fields import AnyCase, also_called

PrecisionName = Literal["fp32", "tf32", "bf16", "fp16", "fp8", "fp4", "int32", "int16", "int8"]
PRECISION_NAMES: dict[str, PrecisionName] = {name: name for name in get_args(PrecisionName)}
PRECISION_NAMES |= {"float32": "fp32", "float16": "fp16", "half": "fp16", "bfloat16": "bf16"}
PRECISION_NAMES |= {"float8": "fp8", "fp8_e4m3": "fp8", "fp8_e5m2": "fp8"}


def _own_name(key: object) -> object:
    """Maps merge by key, and paths lead through keys, so each has one spelling."""
    if (name := PRECISION_NAMES.get(str(key), key)) != key:
        raise ValueError(f"as a key, write `{name}`")
    return key


Precision = Annotated[PrecisionName, also_called(PRECISION_NAMES), AnyCase]
PrecisionKey = Annotated[PrecisionName, BeforeValidator(_own_name), AnyCase]

WORD_BYTES: dict[PrecisionName, float] = {
    "fp32": 4, "tf32": 4, "bf16": 2, "fp16": 2, "fp8": 1, "int32": 4, "int16": 2, "int8": 1,
    "fp4": 0.5625,  # NVFP4: every 16 values share an 8-bit scale
}  # fmt: skip


def nearest_precision(wanted: PrecisionName, offered: Iterable[PrecisionName]) -> PrecisionName:
    """The offered format closest in width, wider before narrower, and of the same kind where there is a choice."""

    def distance(name: PrecisionName) -> tuple[bool, bool, float, bool]:
        extra = WORD_BYTES[name] - WORD_BYTES[wanted]
        return name != wanted, extra < 0, abs(extra), name.startswith("int") != wanted.startswith("int")

    return min(sorted(offered), key=distance)
