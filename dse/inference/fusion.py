"""Which steps of a forward pass share a kernel, so that the tensors between them are never stored."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from dse.hardware.forward_stack import Fusion
from dse.inference.layer_runs import Step
from dse.workload.einsum import Einsum
from dse.workload.graph import Op
from dse.workload.vector import VECTOR_KINDS, Chain, VectorOp

_ROW_WISE = ("layernorm", "rmsnorm", "softmax")  # each needs a whole row before its first result
_GATHERS = ("pool", "embedding")


class Kernel(NamedTuple):
    """For one sample."""

    steps: tuple[Step, ...]
    op: Op
    reads: tuple[str, ...]  # the tensors of other kernels, those of `op` first
    epilogue_ops: int = 0  # the arithmetic that was fused into a product


def kernels_of(steps: Sequence[Step], fusion: Fusion, keep: bool) -> list[Kernel]:
    """A vector operation joins the kernel that writes the last of its operands, as the others are ready by then."""
    readers: dict[str, list[Step]] = defaultdict(list)
    for step in steps:
        for source in dict.fromkeys(step.reads):
            readers[source].append(step)
    groups: list[list[Step]] = []
    written_by: dict[str, int] = {}
    for step in steps:
        latest = max(written_by.get(source, -1) for source in step.reads)
        if latest < 0 or not _joins(step, groups[latest], readers, fusion):
            latest = len(groups)
            groups.append([])
        groups[latest].append(step)
        written_by[step.output] = latest
    return [_merged(group, readers, keep) for group in groups]


def _joins(step: Step, group: Sequence[Step], readers: Mapping[str, Sequence[Step]], fusion: Fusion) -> bool:
    op, last = step.op, group[-1]
    if fusion == "none" or not isinstance(op, VectorOp) or last.output not in step.reads:
        return False
    if op.reads < last.output_words:  # it takes a part, so the whole is stored
        return False
    if not isinstance(group[0].op, VectorOp):
        takes_epilogue = fusion == "epilogues" and isinstance(group[0].op, Einsum) and len(readers[last.output]) == 1
        return takes_epilogue and op.kind not in (*_ROW_WISE, *_GATHERS) and op.writes <= 2 * last.output_words
    kinds = {each.op.kind for each in group if isinstance(each.op, VectorOp)}
    if op.kind in _GATHERS:  # windows that overlap would repeat the work before them
        return op.elements <= op.reads and kinds.isdisjoint((*_ROW_WISE, *_GATHERS))
    is_broadcast = op.writes > 2 * last.output_words  # more than widening explains
    return not is_broadcast and (op.kind not in _ROW_WISE or kinds.isdisjoint(_ROW_WISE))


def _merged(group: Sequence[Step], readers: Mapping[str, Sequence[Step]], keep: bool) -> Kernel:
    first, inner = group[0], {step.output: step.output_words for step in group}
    reads = (*first.reads, *(source for step in group[1:] for source in step.reads if source not in inner))
    if len(group) == 1:
        return Kernel((first,), first.op, reads)
    vectors = [(step, step.op) for step in group if isinstance(step.op, VectorOp)]
    if not isinstance(first.op, VectorOp):
        # A batch norm that follows a product is folded into its weights.
        ops = sum(op.ops for step, op in vectors if not (op.kind == "batchnorm" and step is group[1]))
        return Kernel(tuple(group), first.op, reads, ops)
    read = sum(max(0, op.reads - sum(inner.get(source, 0) for source in step.reads)) for step, op in vectors)
    kept = [step for step in group[:-1] if any(reader.output not in inner for reader in readers[step.output])]
    written = sum(step.output_words for step in (*kept, group[-1]))
    hardest = max((op for _, op in vectors), key=lambda op: (op.kind in _ROW_WISE, op.kind in _GATHERS, op.ops))
    elements = -(-sum(op.ops for _, op in vectors) // VECTOR_KINDS[hardest.kind].ops_per_element)
    sizes = hardest.kind, elements, read, written, hardest.row
    # Only a stack that can `keep` tensors on chip may also run the members in turn, handing their results on there.
    return Kernel(tuple(group), Chain(*sizes, tuple(op for _, op in vectors)) if keep else VectorOp(*sizes), reads)
