"""Tables of kernel times: a row is one call of one operation on one chip."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from dse.arrays import Floats
from dse.calibration.kind import Case, Kind, Output
from dse.calibration.kinds.kernel_constants import KERNEL_CONSTANTS
from dse.calibration.kinds.on_chip import precision_on, software_with, stand_ins
from dse.calibration.rows.cells import Cells, choice, flag, whole
from dse.calibration.rows.names import chip_of, precision_of, read_framework
from dse.hardware.running import running
from dse.hardware.software import Software
from dse.mapper import map_ops
from dse.spec.model import FieldError
from dse.spec.profile import KernelKind
from dse.study.coverage import chip_doubts, kernel_kind
from dse.study.spec import Spec
from dse.workload.attention import Attention
from dse.workload.backward import backward
from dse.workload.einsum import convolution, linear
from dse.workload.graph import Op
from dse.workload.precision import PrecisionName
from dse.workload.vector import VECTOR_KINDS, elementwise

MAX_MACS = 2**60

_Shape = tuple[Op, Hashable]  # a forward call, and its family of shapes


class Call(NamedTuple):
    op: Op  # the forward one
    precision: PrecisionName
    options: tuple[str, ...]  # of the software
    is_backward: bool
    is_fused: bool | None  # of attention; None leaves it to the software

    def kernels(self, software: Software) -> tuple[Op, ...]:
        """They run one after another."""
        is_fused = software.kernels.fused_attention if self.is_fused is None else self.is_fused
        ops = self.op.unfused() if isinstance(self.op, Attention) and not is_fused else (self.op,)
        return tuple(gradient for op in ops for gradient in backward(op)) if self.is_backward else ops


def _gemm(cells: Cells, op: str) -> _Shape:
    m, n, k = (whole(cells, column) for column in "mnk")
    return linear(g=whole(cells, "batch", 1), n=m, k=n, c=k), (op, n, k)


def _conv(cells: Cells, op: str) -> _Shape:
    c_in, c_out, height, r = (whole(cells, column) for column in ("c_in", "c_out", "height", "filter_h"))
    width, s = whole(cells, "width", height), whole(cells, "filter_w", r)
    batch, groups, stride, dilation = (whole(cells, column, 1) for column in ("batch", "groups", "stride", "dilation"))
    pad = whole(cells, "pad", 0, least=0)
    if c_in % groups or c_out % groups:
        raise FieldError("groups", problem=f"{groups} does not divide {c_in} and {c_out} channels; change one")
    p, q = ((size + 2 * pad - dilation * (taps - 1) - 1) // stride + 1 for size, taps in ((height, r), (width, s)))
    if min(p, q) < 1:
        problem = "the filter is larger than the padded input; give the input's size, or raise `pad`"
        raise FieldError("filter_h" if p < 1 else "filter_w", problem=problem)
    k, c = c_out // groups, c_in // groups
    product = convolution(n=batch, g=groups, k=k, c=c, p=p, q=q, r=r, s=s, stride=stride, dilation=dilation)
    return product, (op, c_in, c_out, r, s)


def _attention(cells: Cells, op: str) -> _Shape:
    heads, head_dim, keys = (whole(cells, column) for column in ("heads", "head_dim", "seq_len"))
    kv_heads, is_prefill = whole(cells, "kv_heads", heads), op == "attention_prefill"
    if heads % kv_heads:
        raise FieldError("kv_heads", problem=f"{kv_heads} does not divide {heads} `heads`; change one")
    queries, causal = (keys, flag(cells, "causal", True)) if is_prefill else (1, False)
    attention = Attention(heads, kv_heads, head_dim, queries, keys, whole(cells, "batch", 1), causal)
    return attention, (op, heads, kv_heads, head_dim)


def _vector(cells: Cells, op: str) -> _Shape:
    n = whole(cells, "n")
    return elementwise(op, whole(cells, "batch", 1) * whole(cells, "m", 1) * n, row=n), (op, n)


_SHAPES: dict[str, Callable[[Cells, str], _Shape]] = {
    "gemm": _gemm,
    "conv": _conv,
    "attention_prefill": _attention,
    "attention_decode": _attention,
    **dict.fromkeys(VECTOR_KINDS, _vector),
}
_OPS = {name: name for name in _SHAPES} | {"matmul": "gemm", "conv2d": "conv"}


def _read(cells: Cells) -> Case[Call]:
    chip = chip_of(cells)
    op, precision = choice(cells, "op", _OPS, None), precision_of(cells)
    forward, group = _SHAPES[op](cells, op)
    if max(forward.macs, getattr(forward, "elements", 0)) > MAX_MACS:
        raise FieldError("op", problem="more than 2^60 operations in one call; check the sizes")
    is_fused = flag(cells, "fused", True) if isinstance(forward, Attention) and "fused" in cells else None
    is_backward = choice(cells, "phase", {"forward": False, "backward": True}, "forward")
    family = [op, precision, *["unfused"] * (is_fused is False), *["backward"] * is_backward]
    spec, call = {"chip": chip}, Call(forward, precision, (), is_backward, is_fused)
    if "framework" not in cells:
        return Case(spec, call, group, family="/".join(family))
    software, options, warnings = read_framework(cells["framework"])
    call = call._replace(options=options)
    return Case(spec | {"software": software}, call, group, warnings, "/".join([*family, *options]))


def _predict(spec: Spec, calls: Sequence[Call]) -> Floats:
    times_s, by_machine = np.empty((len(calls), 1)), defaultdict(list)
    for index, call in enumerate(calls):
        by_machine[call.precision, call.options].append(index)
    for (precision, options), indices in by_machine.items():
        software = software_with(spec, options)
        machine = running(spec.silicon, software, precision_on(spec, precision))
        kernels = [calls[index].kernels(software) for index in indices]
        costs = iter(map_ops([op for ops in kernels for op in ops], machine, "latency"))
        times_s[indices, 0] = [sum(cost.time_s for cost in islice(costs, len(ops))) for ops in kernels]
    return times_s


def _kernel_kinds(spec: Spec, call: Call) -> set[KernelKind]:
    if spec.software.kernels.sustained:  # a fit to the power limit vouches for no kernel
        return set()
    ops = call._replace(is_backward=False).kernels(software_with(spec, call.options))
    return {kernel_kind(op, precision_on(spec, call.precision)) for op in ops}


def _doubts(spec: Spec, calls: Sequence[Call]) -> Iterator[str]:
    kinds = {kind for call in calls for kind in _kernel_kinds(spec, call)}
    return chip_doubts(spec, kinds, sorted({precision_on(spec, call.precision) for call in calls}))


_OTHER_NAMES = {
    "gpu": "chip device",
    "op": "operation",
    "precision": "dtype data_type",
    "batch": "batch_size",
    "heads": "num_heads n_heads",
    "kv_heads": "num_kv_heads n_kv_heads num_key_value_heads",
    "seq_len": "sequence_length",
    "causal": "is_causal",
    "c_in": "in_channels",
    "c_out": "out_channels",
    "pad": "padding",
}
_SIZES = "batch m n k heads kv_heads head_dim seq_len c_in c_out height width filter_h filter_w stride pad"
KERNELS = Kind(
    name="kernels",
    telling_columns=frozenset({"gpu", "op"}),
    outputs=(Output("predicted_s", "measured_s"),),
    constants=KERNEL_CONSTANTS,
    read=_read,
    predict=_predict,
    spec_paths=("chip", "software", "technology"),
    columns=dict.fromkeys(("precision", "framework", "phase", "causal", "fused"), str)
    | dict.fromkeys((*_SIZES.split(), "groups", "dilation"), int),
    other_names=_OTHER_NAMES,
    named_by={"chip": "gpu", "software": "framework"},
    caveats=lambda spec, call: stand_ins(spec, call.precision, call.options),
    doubts=_doubts,
    kernels=_kernel_kinds,
)
