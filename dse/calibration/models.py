"""A row's `model` and shape columns, read as a workload."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from dse.calibration.cells import flag, whole
from dse.calibration.names import spec_name
from dse.spec.cells import squeezed
from dse.spec.errors import SpecError
from dse.spec.loader import load_part, ships_part
from dse.spec.model import FieldError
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
_NEEDED = ("layers", "hidden", "heads", "vocab", "seq_len")
_LIKE_LLAMA = {"bias": False, "norm": "rmsnorm", "positions": "rotary", "tied_embeddings": False}
_LIKE_GPT = {"dropout": True}

Shape = tuple[tuple[str, int], ...]


def read_shape(cells: Mapping[str, str]) -> Shape:
    return (
        *((key, whole(cells, key)) for key in SIZES if key in cells),
        *((key, flag(cells, key, False)) for key in FLAGS if key in cells),
    )


@lru_cache(maxsize=4096)
def workload_of(model: str, shape: Shape) -> Workload:
    """The shape overrides a shipped model's. Where it is complete, any other name is only a label."""
    model = spec_name(model)
    keys: dict[str, Any] = dict(shape)
    if ships_part("workload", model):
        has = FAMILIES[load_part("workload", model).get("family", "custom")].model_fields
        keys = {"base": model} | {key: value for key, value in keys.items() if key in has}
    elif lacking := [key for key in _NEEDED if key not in keys]:
        problem = f"`{model}` is not in `dse list`" if squeezed(model) else "missing"
        raise FieldError("model", problem=f"{problem}; name a workload there, or give {', '.join(lacking)}")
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
        column, _, problem = str(error).splitlines()[0].partition(f"`{key}.")[2].partition("`: ")
        raise FieldError(column or "model", problem=problem or str(error)) from None
