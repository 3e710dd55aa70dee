"""The `gpu`, `framework` and `precision` cells, which several kinds of table share."""

import re
from functools import cache
from typing import NamedTuple

from dse.calibration.rows.cells import Cells, choice
from dse.spec.catalogue import shipped
from dse.spec.cells import shortened, squeezed
from dse.spec.loader import load_tree
from dse.spec.model import FieldError
from dse.spec.tree import tidy_key
from dse.workload.precision import PRECISION_NAMES, PrecisionName

_GENERAL = "general"


class Framework(NamedTuple):
    software: str  # a shipped name or a path
    options: tuple[str, ...]
    warnings: tuple[str, ...] = ()


@cache
def spec_name(text: str) -> str:
    """A shipped name as the catalogue spells it, so that `H100 SXM` and `h100-sxm` are one chip; a path as it is."""
    return next((name for name in shipped() if squeezed(name) == squeezed(text)), text)


@cache
def read_framework(text: str) -> Framework:
    """`name[-version][+option...]`, or a file in place of the name. Versions share their constants."""
    name, *written = (part.strip() for part in text.split("+"))
    options = tuple(sorted({tidy_key(option) for option in written if option}))
    if name.lower().endswith((".yaml", ".yml", ".json")):
        return Framework(name, options)
    name = spec_name(re.sub(r"[-\s]\d.*", "", name) or _GENERAL)
    if name in shipped() and {"software"} == load_tree(shipped()[name]).keys() - {"format"}:
        return Framework(name, options)
    warning = f"no software profile is called `{shortened(name.lower())}`; using `{_GENERAL}`"
    return Framework(_GENERAL, options, (warning,))


def chip_of(cells: Cells, column: str = "gpu") -> str:
    if column not in cells:
        raise FieldError(column, problem="missing; give a name from `dse list`, or the path of a chip's file")
    return spec_name(cells[column])


def precision_of(
    cells: Cells, column: str = "precision", default: PrecisionName = "bf16", auto: PrecisionName | None = None
) -> PrecisionName:
    """`auto` is what that word means, where it has a meaning."""
    return choice(cells, column, PRECISION_NAMES | {"auto": auto} if auto else PRECISION_NAMES, default)
