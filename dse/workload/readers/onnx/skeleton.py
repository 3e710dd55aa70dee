"""An ONNX file's graph without its weights.

`onnx.load` would hold inline weights twice. So the protobuf wire format is walked on disk, and only what is not a large
tensor's data reaches the parser.
"""

from collections.abc import Iterable, Iterator
from functools import cache
from io import SEEK_END
from pathlib import Path
from typing import Any, BinaryIO

import onnx
from onnx.inliner import inline_local_functions

from dse.spec.model import FieldError

MAX_KEPT_BYTES = 2048  # of one tensor; those that hold shapes are far smaller
MAX_NODES = 200_000  # once functions are written out
MAX_FIELDS = 2_000_000  # that are walked: nodes, tensors, and the parts of large ones
MAX_SKELETON_BYTES = 256 << 20

_VARINT, _SIZED = 0, 2
_FIXED_BYTES = {1: 8, 5: 4}
_TENSOR = onnx.TensorProto.DESCRIPTOR
_DATA_FIELDS = {field.number for field in _TENSOR.fields if field.name.endswith("_data") and not field.message_type}


def load_skeleton(path: Path) -> onnx.ModelProto:
    """The model, with its local functions written out in place."""
    with path.open("rb") as file:
        if file.read(32).startswith(b"version https://git-lfs"):
            raise FieldError("file", problem="this is a Git LFS pointer, not the model; run `git lfs pull`")
        size = file.seek(0, SEEK_END)
        file.seek(0)
        try:
            model = onnx.ModelProto.FromString(b"".join(_Walk(file).fields(size, onnx.ModelProto.DESCRIPTOR)))
        except (OSError, FieldError):
            raise
        except Exception:  # protobuf's own error type is not part of onnx's interface
            model = onnx.ModelProto()
    if not model.graph.node:
        raise FieldError("file", problem="not an ONNX model, or an empty or cut-off one; export or copy it again")
    try:
        if _count_nodes(model) <= MAX_NODES:
            return inline_local_functions(model) if model.functions else model
    except Exception as error:
        reason = "one calls itself" if isinstance(error, RecursionError) else error
        raise FieldError("file", problem=f"its functions are invalid ({reason}); export it again") from None
    raise FieldError("file", problem=f"more than {MAX_NODES:,} nodes; export a part of the network")


def _count_nodes(model: onnx.ModelProto) -> int:
    """Before functions are written out, because a few that call each other can stand for billions of nodes."""
    bodies = {(each.domain, each.name, each.overload): each.node for each in model.functions}

    @cache
    def in_call(name: tuple[str, str, str]) -> int:
        return count(bodies[name]) or 1 if name in bodies else 1

    def count(nodes: Iterable[onnx.NodeProto]) -> int:
        return sum(
            in_call((node.domain, node.op_type, node.overload))
            + sum(count(each.g.node) for each in node.attribute if each.HasField("g"))
            for node in nodes
        )

    return count(model.graph.node)


class _Walk:
    def __init__(self, file: BinaryIO) -> None:
        self.file, self.fields_left, self.bytes_left = file, MAX_FIELDS, MAX_SKELETON_BYTES

    def fields(self, end: int, message: Any) -> Iterator[bytes]:
        """The encoded fields of the large message that ends at `end`."""
        file = self.file
        while file.tell() < end:
            self.fields_left -= 1
            if self.fields_left < 0:
                raise _too_large(f"{MAX_FIELDS:,} entries")
            tag = _read_varint(file)
            number, wire_type = tag >> 3, tag & 7
            if not number:
                raise ValueError("not a field")
            if wire_type == _VARINT:
                payload = _varint(_read_varint(file))
            else:
                size = _read_varint(file) if wire_type == _SIZED else _FIXED_BYTES[wire_type]
                if (field_end := file.tell() + size) > end:
                    raise ValueError("not a field")
                field = message.fields_by_number.get(number)
                if field is None or (message is _TENSOR and number in _DATA_FIELDS):
                    file.seek(field_end)
                    continue
                is_large = size > MAX_KEPT_BYTES and field.message_type
                payload = b"".join(self.fields(field_end, field.message_type)) if is_large else self.keep(size)
            yield _varint(tag) + (_varint(len(payload)) if wire_type == _SIZED else b"") + payload

    def keep(self, size: int) -> bytes:
        self.bytes_left -= size
        if self.bytes_left < 0:
            raise _too_large(f"{MAX_SKELETON_BYTES >> 20} MiB")
        return self.file.read(size)


def _too_large(limit: str) -> FieldError:
    return FieldError("file", problem=f"more than {limit} besides its weights; export a part of the network")


def _read_varint(file: BinaryIO) -> int:
    value = 0
    for shift in range(0, 70, 7):
        (byte,) = file.read(1)
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return value
    raise ValueError("not a varint")


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _varint(value >> 7)
