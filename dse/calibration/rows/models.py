"""A row's `model` and shape columns, read as a workload."""

import os
from functools import lru_cache
from pathlib import Path
from typing import Any

from dse.calibration.rows.cells import Cells, flag, whole
from dse.calibration.rows.names import spec_name
from dse.spec.cells import squeezed
from dse.spec.errors import SpecError
from dse.spec.loader import MODEL_CONFIG, load_part, ships_part
from dse.spec.model import FieldError
from dse.study.sections.trace_paths import file_version
from dse.study.spec import Sections, load_spec
from dse.workload.families import FAMILIES, Workload

SIZES = ("layers", "hidden", "ffn_hidden", "heads", "kv_heads", "head_dim", "vocab", "experts", "top_k", "seq_len")
FLAGS = ("gated_mlp", "tied_embeddings")
OTHER_NAMES = {
    "gpu": "chip device",
    "gpus": "devices num_gpus n_gpus world_size",
    "precision": "dtype",
    "layers": "num_layers n_layers",
    "hidden": "hidden_size d_model",
    "heads": "num_heads n_heads num_attention_heads",
    "vocab": "vocab_size",
}
_SUFFIXES = (".yaml", ".yml", ".json", ".onnx")
NEEDED = ("layers", "hidden", "heads", "vocab", "seq_len")
_LIKE_LLAMA = {"bias": False, "norm": "rmsnorm", "positions": "rotary", "tied_embeddings": False}
_LIKE_GPT = {"dropout": True}

Shape = tuple[tuple[str, int], ...]


def read_shape(cells: Cells) -> Shape:
    return (
        *((key, whole(cells, key)) for key in SIZES if key in cells),
        *((key, flag(cells, key, False)) for key in FLAGS if key in cells),
    )


def model_file(text: str, folder: Path) -> Path | None:
    """The file that a `model` cell names, from the table's `folder`. A label may hold a slash, as the hub's do."""
    if not text or ships_part("workload", spec_name(text)):
        return None
    path = os.path.abspath(folder / os.path.expanduser(text))
    if path.lower().endswith(_SUFFIXES):
        return Path(path)
    return Path(config) if os.path.isfile(config := os.path.join(path, MODEL_CONFIG)) else None


def version_of(model: str) -> tuple[int, ...]:
    """For a cache's key, so that a file that was changed is read again."""
    return file_version(model) if _is_file(model) else ()


def family_of(model: str) -> str | None:
    """Of a shipped workload or a file. None for a label."""
    if _is_file(model):
        return _family_in(model, version_of(model))
    return str(load_part("workload", model).get("family", "custom")) if ships_part("workload", model) else None


def _is_file(model: str) -> bool:
    return model.lower().endswith(_SUFFIXES)


@lru_cache(maxsize=256)
def _family_in(path: str, _version: tuple[int, ...]) -> str:
    try:
        return load_spec({}, workload=path).workload.family
    except SpecError as error:
        raise FieldError("model", problem="; ".join(str(error).splitlines())) from None


def workload_of(model: str, shape: Shape) -> Workload:
    """The shape overrides that of a shipped model or a file. Where it is complete, any other name is only a label."""
    return _workload(spec_name(model), shape, version_of(model))


@lru_cache(maxsize=4096)
def _workload(model: str, shape: Shape, _version: tuple[int, ...]) -> Workload:
    keys: dict[str, Any] = dict(shape)
    if family := family_of(model):
        has = FAMILIES[family].model_fields
        keys = {"base": model} | {key: value for key, value in keys.items() if key in has}
    elif lacking := [key for key in NEEDED if key not in keys]:
        problem = f"`{model}` is not in `dse list`" if squeezed(model) else "missing"
        raise FieldError("model", problem=f"{problem}; name a workload there or its file, or give {', '.join(lacking)}")
    else:
        keys = {"family": "transformer"} | (_LIKE_LLAMA if keys.get("gated_mlp") else _LIKE_GPT) | keys
    workload = section_with("workload", keys).workload
    assert workload
    return workload


def section_with(key: str, values: dict[str, Any]) -> Sections:
    """The sections of a spec with this one alone. A fault is blamed on its column."""
    try:
        return load_spec({key: values}).sections
    except SpecError as error:
        field, problem = error._first
        if not field.startswith(f"{key}."):
            raise FieldError("model", problem=str(error)) from None
        raise FieldError(field.removeprefix(f"{key}."), problem=problem) from None
