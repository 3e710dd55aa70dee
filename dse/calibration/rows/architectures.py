"""A row's `model`, `family` and shape columns, read as a network."""

import re
from functools import lru_cache
from typing import Any

from dse.calibration.rows.cells import Cells, choice, flag, whole
from dse.calibration.rows.models import (
    FLAGS,
    NEEDED,
    SIZES,
    family_of,
    read_shape,
    section_with,
    version_of,
    workload_of,
)
from dse.calibration.rows.names import spec_name
from dse.spec.cells import shortened
from dse.spec.model import FieldError
from dse.workload.families import FAMILIES, Workload
from dse.workload.families.image import ImageWorkload

_SIZES = ("image_size", "classes", "groups", "base_width", "patch", *SIZES)
_FLAGS = ("batch_norm", *FLAGS)
COLUMNS = dict.fromkeys(("family", "depths", "stem", *_FLAGS), str) | dict.fromkeys(_SIZES, int) | {"width": float}

_FAMILIES = {name: (name, "") for name, family in FAMILIES.items() if issubclass(family, ImageWorkload)}
_FAMILIES |= {f"resnet_{block}": ("resnet", block) for block in ("basic", "bottleneck")}
_KEY_OF = {"patch": "patch_size"}  # where a family's key has another name


def read_network(cells: Cells) -> tuple[Workload, tuple[str, ...]]:
    """The columns override the shape of a shipped model or a file; also returns those that its family lacks.

    With a `family`, or a transformer's whole shape, any other name is only a label.
    """
    model, shape = spec_name(cells.get("model", "")), tuple((key, cells[key]) for key in COLUMNS if key in cells)
    if (own := family_of(model)) or "family" in cells:
        return _network(model if own else "", shape, version_of(model))
    if all(key in cells for key in NEEDED):
        return workload_of(model, read_shape(cells)), ()
    problem = f"`{shortened(model)}` is not in `dse list`" if model else "missing"
    raise FieldError(
        "model", problem=f"{problem}; name a workload there or its file, or give the `family` and its shape"
    )


@lru_cache(maxsize=4096)
def _network(
    model: str, shape: tuple[tuple[str, str], ...], _version: tuple[int, ...]
) -> tuple[Workload, tuple[str, ...]]:
    cells, own = dict(shape), family_of(model) or ""
    family, block = choice(cells, "family", _FAMILIES, None) if "family" in cells else (own, "")
    has = {} if family == "custom" else FAMILIES[family].model_fields  # a custom network's `layers` is no count
    values: dict[str, Any] = {key: whole(cells, key, least=int(key != "classes")) for key in _SIZES if key in cells}
    values |= {key: cells[key] for key in ("stem", "width") if key in cells}
    values |= {key: flag(cells, key, False) for key in _FLAGS if key in cells}
    key_of = {column: _KEY_OF.get(column, column) for column in values}
    if "depths" in cells and not ("layers" in has and "layers" in cells):
        depths = _depths(cells["depths"])
        key_of["depths"], values["depths"] = ("layers", sum(depths)) if "layers" in has else ("depths", depths)
    keys = {key: values[column] for column, key in key_of.items() if key in has} | ({"block": block} if block else {})
    try:
        workload = section_with("workload", keys | ({"base": model} if family == own else {"family": family})).workload
    except FieldError as error:
        key = str(error.path[0]).partition(".")[0]
        column_of = {"layers": "depths"} | {each: column for column, each in (_KEY_OF | key_of).items()}
        raise FieldError(column_of.get(key, key), problem=str(error)) from None
    assert workload
    return workload, tuple(column for column, key in key_of.items() if key not in has)


def _depths(text: str) -> list[int]:
    parts = re.split(r"[\s,;/-]+", text.strip("[]() "))
    if not all(re.fullmatch(r"[0-9]{1,6}(\.0+)?", part) for part in parts):
        raise FieldError(
            "depths", problem=f"expected the blocks in each stage, as in `3 4 6 3`, not `{shortened(text)}`"
        )
    return [int(float(part)) for part in parts]
