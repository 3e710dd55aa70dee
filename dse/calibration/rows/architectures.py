"""A row's `model`, `family` and shape columns, read as a network."""

import re
from functools import lru_cache
from typing import Any

from dse.calibration.rows.cells import Cells, choice, flag, whole
from dse.calibration.rows.models import family_of, section_with, version_of
from dse.calibration.rows.names import spec_name
from dse.spec.cells import shortened
from dse.spec.model import FieldError
from dse.workload.families import FAMILIES, Workload
from dse.workload.families.image import ImageWorkload

_SIZES = ("image_size", "classes", "seq_len", "groups", "base_width", "patch", "hidden", "heads", "ffn_hidden")
COLUMNS = dict.fromkeys(("family", "depths", "stem", "batch_norm"), str) | dict.fromkeys(_SIZES, int) | {"width": float}

_FAMILIES = {name: (name, "") for name, family in FAMILIES.items() if issubclass(family, ImageWorkload)}
_FAMILIES |= {f"resnet_{block}": ("resnet", block) for block in ("basic", "bottleneck")}
_COLUMN_OF = {"patch_size": "patch", "layers": "depths"}  # where a family's key has another name


def read_network(cells: Cells) -> Workload:
    """The columns override the shape of a shipped model or a file. With a `family`, any other name is only a label."""
    model, shape = spec_name(cells.get("model", "")), tuple((key, cells[key]) for key in COLUMNS if key in cells)
    if not (own := family_of(model)) and "family" not in cells:
        problem = f"`{shortened(model)}` is not in `dse list`" if model else "missing"
        raise FieldError(
            "model", problem=f"{problem}; name a workload there or its file, or give the `family` and its shape"
        )
    return _network(model if own else "", shape, version_of(model))


@lru_cache(maxsize=4096)
def _network(model: str, shape: tuple[tuple[str, str], ...], _version: tuple[int, ...]) -> Workload:
    cells, own = dict(shape), family_of(model) or ""
    family, block = choice(cells, "family", _FAMILIES, None) if "family" in cells else (own, "")
    values: dict[str, Any] = {key: whole(cells, key, least=int(key != "classes")) for key in _SIZES if key in cells}
    values |= {key: cells[key] for key in ("stem", "width") if key in cells}
    values |= {"batch_norm": flag(cells, "batch_norm", False)} if "batch_norm" in cells else {}
    if "depths" in cells:
        depths = _depths(cells["depths"])
        values["depths"] = depths if "depths" in FAMILIES[family].model_fields else sum(depths)
    given = {key: values.get(_COLUMN_OF.get(key, key)) for key in FAMILIES[family].model_fields}
    keys = {key: value for key, value in given.items() if value is not None} | ({"block": block} if block else {})
    try:
        workload = section_with("workload", keys | ({"base": model} if family == own else {"family": family})).workload
    except FieldError as error:
        column = str(error.path[0]).partition(".")[0]
        raise FieldError(_COLUMN_OF.get(column, column), problem=str(error)) from None
    assert workload
    return workload


def _depths(text: str) -> list[int]:
    parts = re.split(r"[\s,;/-]+", text.strip("[]() "))
    if not all(re.fullmatch(r"[0-9]{1,6}(\.0+)?", part) for part in parts):
        raise FieldError(
            "depths", problem=f"expected the blocks in each stage, as in `3 4 6 3`, not `{shortened(text)}`"
        )
    return [int(float(part)) for part in parts]
