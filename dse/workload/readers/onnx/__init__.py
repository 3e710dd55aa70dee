"""ONNX files as custom workloads. Only this module can be imported without the `onnx` package.

A file passes through `skeleton` (its graph without weights), `inputs` (its open sizes), `shapes` (every tensor's
shape), `steps` (products and vector passes), `fusion` and `blocks`.
"""

from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import Field

from dse.spec.errors import how_to_get
from dse.spec.model import FieldError, SpecModel
from dse.spec.tree import Tree
from dse.workload.families.base import Size, SizeOrZero

if TYPE_CHECKING:
    from dse.workload.readers.onnx.network import Network


class OnnxSource(SpecModel):
    file: Path = Field(description="an ONNX file, in place of `layers`")
    sizes: dict[str, SizeOrZero] = Field(
        default_factory=dict, description="values for that file's symbolic dimensions, by name"
    )
    batch: Size | None = Field(None, description="samples that run together")


def with_layers(workload: Any) -> Any:
    """A workload's keys, with an ONNX `file` and its `sizes` replaced by the layers that they stand for."""
    if not isinstance(workload, dict) or workload.get("file") is None:
        return workload
    source = OnnxSource.model_validate({key: workload.get(key) for key in OnnxSource.model_fields})
    given = {key: value for key, value in workload.items() if value is not None and key not in ("file", "sizes")}
    if "layers" in given:
        raise FieldError("layers", problem="these come from the ONNX file; to edit them, save what `dse show` prints")
    if find_spec("onnx") is None:
        raise FieldError("file", problem=f"reading ONNX needs the `onnx` package; {how_to_get('onnx', 'onnx')}")
    batch = source.batch or (1 if "global_batch" in given else None)
    file = (workload.places["file"].folder if isinstance(workload, Tree) else Path()) / source.file
    try:
        status = file.stat()
        network = _read(file.absolute(), (status.st_mtime_ns, status.st_size), tuple(source.sizes.items()), batch)
    except OSError as error:
        raise FieldError("file", problem=f"cannot read it: {error.strerror}") from None
    keys = given | {key: value for key, value in network.defaults.items() if key not in given}
    if network.notes and isinstance(notes := given.get("notes", []), list):
        keys["notes"] = notes + network.notes
    return keys | network.keys


@lru_cache(maxsize=32)
def _read(path: Path, version: object, sizes: tuple[tuple[str, int], ...], batch: int | None) -> "Network":
    from dse.workload.readers.onnx.network import read_network

    return read_network(path, dict(sizes), batch)
