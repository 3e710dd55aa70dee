"""The activations that a GPU's kernels write in the width of its 8-bit products, so that no pass need narrow them.

An engine with static scales, such as TensorRT, is taken to quantise in the kernel that writes a tensor, to move that
step ahead of pools, and to read a residual as it was quantised.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import ceil

from dse.hardware.machine import Machine
from dse.inference.fusion import Kernel
from dse.inference.layer_runs import DATA
from dse.inference.lifetimes import PlacedLayer, Widths
from dse.workload.vector import VectorOp

_COMMUTING = ("pool", "move")


def narrow_tensors(kernels: Sequence[Kernel]) -> set[str]:
    """The operands of products and of attention, and what is only pooled or moved on its way to one."""
    narrow: set[str] = set()
    for steps, op, _, _ in reversed(kernels):
        commutes = all(isinstance(step.op, VectorOp) and step.op.kind in _COMMUTING for step in steps)
        if not isinstance(op, VectorOp) or (commutes and steps[-1].output in narrow):
            narrow.update(steps[0].reads)
    return narrow - {DATA}


def narrowed(
    kernels: Sequence[Kernel], layers: Sequence[PlacedLayer], batch: int, width: float
) -> Iterator[PlacedLayer]:
    """The same layers, where an element of a narrow tensor counts as `width` of a word."""
    narrow = narrow_tensors(kernels)
    words = {step.output: batch * step.output_words for kernel in kernels for step in kernel.steps}
    spared = {name: (1 - width) * words[name] for name in narrow}
    for (steps, _, reads, _), layer in zip(kernels, layers, strict=True):
        op, unwritten = layer.op, int(sum(spared.get(step.output, 0) for step in steps))
        widths = Widths(*(width if name in narrow else 1 for name in (reads[0], steps[-1].output)))
        if isinstance(op, VectorOp):
            unread = sum(spared.get(name, 0) for name in reads)
            whole = max(op.reads, sum(words.get(name, 0) for name in reads))  # it may read only a part of them
            op = replace(op, reads=ceil(op.reads * (1 - unread / (whole or 1))), writes=op.writes - unwritten)
        yield layer._replace(op=op, output_words=layer.output_words - unwritten, widths=widths)


def machine_at(machine: Machine, widths: Widths) -> Machine:
    """As a product sees it that finds its inputs narrow, or leaves its outputs so."""
    weights, inputs, outputs = machine.word_bytes
    calls = machine.calls.model_copy(update={"quantise_efficiency": None}) if widths.inputs < 1 else machine.calls
    return replace(machine, word_bytes=(weights, inputs, outputs * widths.outputs), calls=calls)
