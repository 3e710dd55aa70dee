"""Every tensor's shape.

Exporters compute shapes in the graph, with chains such as Shape, Gather, Where and Reshape, and onnx's inference of a
whole graph loses track of them. So it is run node by node, and small tensors that do not depend on data are computed.
"""

import re
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

from dse.spec.model import FieldError
from dse.spec.tree import fold
from dse.workload.readers.onnx.graph import Node, Tensor, as_text
from dse.workload.readers.onnx.inputs import Inputs, declared_shape
from dse.workload.readers.onnx.standard import standard_nodes

MAX_COMPUTED_WORDS = 256
# The operators that are run. Their tensors' sizes bound their work, unlike a window's or a regular expression's.
_COMPUTED = """
    Abs Add And ArgMax ArgMin BitShift BitwiseAnd BitwiseNot BitwiseOr BitwiseXor Cast CastLike Ceil Clip Compress
    Concat Constant ConstantOfShape Cos CumSum DequantizeLinear Div Equal Exp Expand EyeLike Flatten Floor Gather
    GatherElements GatherND Greater GreaterOrEqual Identity IsInf IsNaN Less LessOrEqual Log MatMul Max Mean Min Mod Mul
    Neg NonZero Not OneHot Or Pad Pow QuantizeLinear Range Reciprocal ReduceMax ReduceMean ReduceMin ReduceProd
    ReduceSum Relu Reshape Round ScatterElements ScatterND Sign Sin Slice Split Sqrt Squeeze Sub Sum Tile TopK Transpose
    Trilu Unsqueeze Where Xor
"""
_STANDARD = ("", "ai.onnx")
_LATEST = onnx.defs.onnx_opset_version()
_FIRST_WITH_INFERENCE = 7  # the first version in which the arithmetic operators have it


def trace(model: onnx.ModelProto, inputs: Inputs, folder: Path) -> list[Node]:
    """The graph's nodes in an order that can run, with each `If` that shapes decide replaced by its branch."""
    tracer = _Tracer(model, inputs, folder)
    tracer.run(model.graph)
    return tracer.nodes


class _Tracer:
    def __init__(self, model: onnx.ModelProto, inputs: Inputs, folder: Path) -> None:
        versions = [entry.version for entry in model.opset_import if entry.domain in _STANDARD]
        self.version = min(max(versions, default=_LATEST), _LATEST)
        self.sizes, self.folder = inputs.sizes, folder
        self.tensors = {tensor.name: tensor for tensor in inputs.tensors}
        self.declared: dict[str, onnx.ValueInfoProto] = {}
        self.nodes: list[Node] = []

    def run(self, graph: onnx.GraphProto) -> None:
        self.declared |= {info.name: info for info in (*graph.value_info, *graph.output)}
        for proto in graph.initializer:
            self.tensors[proto.name] = self.constant(proto.name, proto, stored=True)
        for sparse in graph.sparse_initializer:
            name = sparse.values.name
            self.tensors[name] = Tensor.of(name, sparse.values.data_type, sparse.dims, stored=True)
        for node in self.in_order(graph.node):
            self.visit(node)

    def in_order(self, protos: Iterable[onnx.NodeProto]) -> Iterator[onnx.NodeProto]:
        """Some tools leave nodes unsorted, and runtimes accept that."""
        waiting: dict[str, list[onnx.NodeProto]] = defaultdict(list)
        pending = list(protos)[::-1]
        while pending:
            proto = pending.pop()
            if missing := [name for name in _reads(proto) if name and name not in self.tensors]:
                waiting[missing[0]].append(proto)
                continue
            yield proto
            pending += [waiter for name in proto.output for waiter in waiting.pop(name, [])][::-1]
        for name, (proto, *_) in waiting.items():
            problem = f"node `{_name(proto)}` reads `{as_text(name)}`, which nothing makes; export it again"
            raise FieldError("file", problem=problem)

    def visit(self, proto: onnx.NodeProto) -> None:
        op = ("" if proto.domain in _STANDARD else f"{as_text(proto.domain)}.") + as_text(proto.op_type)
        inputs = {index: self.tensors[name] for index, name in enumerate(_reads(proto)) if name}
        outputs = [Tensor(name) for name in proto.output]
        node = Node(op, _name(proto), inputs, outputs, {each.name: _attribute(each) for each in proto.attribute})
        with node.blamed():
            if op == "Constant" and isinstance(value := node.attributes.get("value"), onnx.TensorProto):
                node.outputs = [self.constant(proto.output[0], value, stored=False)]
                self.nodes.append(node)
            elif op == "If" and inputs[0].value is not None:
                branch = node.attributes["then_branch" if inputs[0].value.all() else "else_branch"]
                self.run(branch)
                node.outputs = [self.tensors[info.name] for info in branch.output]
            elif outputs:
                for part in standard_nodes(node):
                    self.size(part, self.version if part is node else _LATEST)
                    self.nodes.append(part)
        self.tensors.update(zip(proto.output, node.outputs, strict=False))

    def constant(self, name: str, proto: onnx.TensorProto, *, stored: bool) -> Tensor:
        tensor = Tensor.of(name, proto.data_type, proto.dims, stored=stored)
        if tensor.words <= MAX_COMPUTED_WORDS:
            with suppress(Exception):  # its data was skipped, or lies in a file that is absent
                tensor.value = numpy_helper.to_array(proto, str(self.folder))
        return tensor

    def size(self, node: Node, version: int) -> None:
        if node.op in ("Shape", "Size") and (source := node.inputs[0]).is_sized:
            axes = slice(node.attributes.get("start"), node.attributes.get("end"))
            _set_value(node.outputs[0], np.array(source.shape[axes] if node.op == "Shape" else source.words, np.int64))
            return
        for tensor in node.outputs:
            tensor.varies = bool(node.activations)
        is_known = onnx.defs.has(node.op)
        has_body = any(isinstance(value, onnx.GraphProto) for value in node.attributes.values())
        if is_known and not has_body and all(tensor.type.ByteSize() for tensor in node.inputs.values()):
            model = _alone(node, version)
            self.infer(node, model)
            _compute(node, model)
        for tensor in node.outputs:
            if not tensor.is_sized:
                self.take_declared(tensor)
        first, result = node.inputs.get(0), node.outputs[0]
        if first and node.op == "DequantizeLinear" and result.value is None:  # so that a product sees 8-bit operands
            result.type.tensor_type.elem_type = first.dtype
        if not is_known and not result.is_sized and first and first.is_sized:
            result.type.CopyFrom(first.type)
            node.is_guessed = True

    def infer(self, node: Node, model: onnx.ModelProto) -> None:
        try:
            inferred = onnx.shape_inference.infer_shapes(model, strict_mode=True)
        except Exception as error:  # onnx raises several unrelated types
            if all(tensor.is_sized for tensor in node.inputs.values()):
                raise self.misfit(node, error) from None
            return
        for tensor, info in zip(node.outputs, inferred.graph.output, strict=False):
            tensor.type.CopyFrom(info.type)

    def misfit(self, node: Node, error: Exception) -> FieldError:
        shapes = " and ".join(str(list(tensor.shape)) for tensor in node.inputs.values())
        reason = as_text(re.sub(r".*\[\w+Error\] ", "", str(error).strip().partition("\n")[0])).rstrip(". ")
        if guessed := [each.op for each in self.nodes if each.is_guessed]:
            mend = f"the file gives no shape for what `{guessed[-1]}` writes, so add one or export without it"
        else:
            mend = "check `workload.sizes`, or export it again" if self.sizes else "export it again"
        return node.error(f"it cannot take inputs of {shapes} ({reason}); {mend}")

    def take_declared(self, tensor: Tensor) -> None:
        if (info := self.declared.get(tensor.name)) and info.type.tensor_type.HasField("shape"):
            shape = [self.sizes.get(fold(size)) if isinstance(size, str) else size for size in declared_shape(info)]
            if None not in shape:
                tensor.type = helper.make_tensor_type_proto(info.type.tensor_type.elem_type, shape)


def _alone(node: Node, version: int) -> onnx.ModelProto:
    """A model of one node, with only what its standard operator takes, in a version that has that operator."""
    if not onnx.defs.has(node.op, version):
        version = _LATEST
    elif not onnx.defs.get_schema(node.op, version).has_type_and_shape_inference_function:
        version = max(version, _FIRST_WITH_INFERENCE)
    schema = onnx.defs.get_schema(node.op, version)
    inputs = {f"in{index}": tensor for index, tensor in node.inputs.items() if index < schema.max_input}
    slots = [f"in{index}" for index in range(min(schema.max_input, max(node.inputs, default=-1) + 1))]
    outputs = [f"out{index}" for index in range(min(schema.max_output, len(node.outputs)))]
    proto = helper.make_node(node.op, [name if name in inputs else "" for name in slots], outputs)
    for name, value in node.attributes.items():
        if name in schema.attributes and value is not None:
            kind = onnx.AttributeProto.INTS if value == [] else None  # an empty list does not show its type
            proto.attribute.append(helper.make_attribute(name, value, attr_type=kind))
    graph = helper.make_graph(
        [proto],
        "node",
        [helper.make_value_info(name, tensor.type) for name, tensor in inputs.items()],
        [helper.make_empty_tensor_value_info(name) for name in outputs],
        [numpy_helper.from_array(tensor.value, name) for name, tensor in inputs.items() if tensor.value is not None],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", version)])


def _compute(node: Node, model: onnx.ModelProto) -> None:
    if node.op not in _COMPUTED.split():
        return
    is_small = all(tensor.is_sized and tensor.words <= MAX_COMPUTED_WORDS for tensor in node.outputs)
    if any(tensor.value is None for tensor in node.inputs.values()) or not (is_small or node.op == "NonZero"):
        return
    try:
        with warnings.catch_warnings(action="ignore"):
            results = ReferenceEvaluator(model).run(None, {})
    except Exception:  # most values are never needed, and a shape that needs this one stays unknown
        return
    for tensor, result in zip(node.outputs, results, strict=False):
        _set_value(tensor, np.asarray(result))


def _set_value(tensor: Tensor, value: Any) -> None:
    tensor.value = value
    tensor.type = helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(value.dtype), value.shape)


def _reads(proto: onnx.NodeProto) -> list[str]:
    """A node's inputs, then what its subgraphs take from outside."""
    names = list(proto.input)
    for graph in (each.g for each in proto.attribute if each.HasField("g")):
        own = {name for node in graph.node for name in node.output}
        own |= {each.name for each in graph.input} | {each.name for each in graph.initializer}
        names += [name for node in graph.node for name in _reads(node) if name not in own]
    return names


def _attribute(attribute: onnx.AttributeProto) -> Any:
    value = None if attribute.ref_attr_name else helper.get_attribute_value(attribute)
    return as_text(value) if isinstance(value, bytes) else value


def _name(proto: onnx.NodeProto) -> str:
    return as_text(proto.name) or as_text(next(iter(proto.output), proto.op_type))
