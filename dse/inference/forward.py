"""One forward pass of a whole network on one chip. docs/inference.md gives the rules.

`program_of` lists the kernels that the software runs, `work_of` has the mapper cost them, and `timed` adds the
software's losses. Only the last reads a fitted constant of the software, so a fit maps each layer once.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dse.arrays import Floats
from dse.hardware.forward_stack import Fusion
from dse.hardware.machine import Machine
from dse.hardware.running import without_launches
from dse.hardware.silicon import Silicon
from dse.hardware.software import Software
from dse.inference.fusion import Kernel, kernels_of
from dse.inference.layer_runs import steps_of, with_bias_passes, with_casts
from dse.inference.lifetimes import WHOLE_WORDS, PlacedLayer, peak_words
from dse.inference.narrowing import narrowed
from dse.inference.residency import ResidentLayer, resident_costs
from dse.mapper import Cost, Method, Objective, map_ops
from dse.mapper.budget import Budget
from dse.mapper.kernels.shapes import DEPTHWISE, PRODUCT, as_gemm, product_class
from dse.mapper.streaming import stream_vector
from dse.training.overlap import host_wait_s
from dse.workload.einsum import Einsum
from dse.workload.graph import Graph, Op
from dse.workload.precision import PrecisionName
from dse.workload.vector import VectorOp, elementwise

# Classes of work. After the products' come the network's other kernels, and what the software does around them.
VECTOR, EPILOGUE, CAST, LAYOUT, PACKING, FILTER, PAGING = range(DEPTHWISE + 1, DEPTHWISE + 8)
FP32_BYTES = 4
FRESH_PAGES_BYTES = 32 * 2**20  # glibc maps a block of this size anew for each allocation: mallopt(3)


@dataclass(frozen=True, eq=False)  # compared by identity, which makes it a cheap cache key
class Program:
    """The kernels of one batch, in order. `layers` are the same, batched, and named by what they write."""

    kernels: tuple[Kernel, ...]
    layers: tuple[PlacedLayer, ...]
    batch: int
    parameters: int
    autocast: bool

    @cached_property
    def ops(self) -> list[Op]:
        return list(dict.fromkeys(layer.op for layer in self.layers))

    @cached_property
    def costs_as_mapped(self) -> bool:
        """Whether no kernel has further operands, or narrower tensors, than its operation alone."""
        return not any(layer.epilogue or layer.widths != WHOLE_WORDS for layer in self.layers)

    @cached_property
    def alike(self) -> tuple[list[int], NDArray[np.intp]]:
        """The first of each set of kernels that cost the same alone, and each kernel's set."""
        numbers: dict[tuple[Op, int, bool], tuple[int, int]] = {}
        keys = [(each.op, each.epilogue_ops, bool(each.steps[0].weight_words)) for each in self.kernels]
        sets = [numbers.setdefault(key, (len(numbers), index))[0] for index, key in enumerate(keys)]
        return [index for _, index in numbers.values()], np.array(sets, dtype=np.intp)

    def memory_bytes(self, machine: Machine) -> dict[str, float]:
        """The weights, and the most activations that are alive at once."""
        words = peak_words(self.layers)
        weight_bytes = FP32_BYTES if self.autocast else machine.bytes_of("weights")
        return {"weights": self.parameters * weight_bytes, "activations": words * machine.vector_word_bytes}


class Work(NamedTuple):
    """What a program's kernels cost alone. Arrays are class x kernel."""

    layers: tuple[ResidentLayer, ...]
    resident_weight_bytes: float
    time_s: Floats
    extras: tuple[list[tuple[int, Cost]], ...]  # of each kernel, with their classes
    classes: NDArray[np.intp]  # of each kernel itself


class Timing(NamedTuple):
    device_s: Floats  # class x kernel
    launch_s: Floats  # of each kernel: how long the device waits for it
    passes: Floats  # of each class: how many times its traffic and energy count

    @property
    def time_s(self) -> float:
        return float(self.device_s.sum() + self.launch_s.sum())


def forward_machine(silicon: Silicon, software: Software, precision: PrecisionName) -> Machine:
    """`timed` adds the launches, those of convolutions too."""
    return without_launches(silicon, software.kernels.model_copy(update={"convolution_launch": 0}), precision)


def program_of(graph: Graph, batch: int, software: Software, machine: Machine) -> Program:
    """`graph` has its attention fused or not, as this machine runs it."""
    stack, word = software.forward, machine.bytes_of("inputs")
    width = word / machine.vector_word_bytes if machine.generation and stack.fusion == "epilogues" else 1
    return _program(graph, batch, stack.fusion, stack.keeps_on_chip, stack.autocast and word == 2, width)


@lru_cache(maxsize=1024)
def _program(graph: Graph, batch: int, fusion: Fusion, keep: bool, autocast: bool, width: float) -> Program:
    steps = steps_of(graph)
    steps = steps if fusion == "epilogues" else list(with_bias_passes(steps))
    kernels = kernels_of(list(with_casts(steps)) if autocast else steps, fusion, keep)
    names = {step.output: kernel.steps[-1].output for kernel in kernels for step in kernel.steps}
    batched = {op: op.batched(batch) for op in {kernel.op for kernel in kernels}}
    layers = [
        PlacedLayer(
            name=steps[-1].output,
            op=batched[op],
            reads=tuple(names.get(source, source) for source in reads),
            output_words=batch * (op.writes if isinstance(op, VectorOp) else steps[-1].output_words),
            has_parameters=bool(steps[0].weight_words),
        )
        for steps, op, reads, _ in kernels
    ]
    layers = list(narrowed(kernels, layers, batch, width)) if width < 1 else layers
    return Program(tuple(kernels), tuple(layers), batch, graph.parameters, autocast)


def work_of(
    program: Program,
    machine: Machine,
    objective: Objective,
    keep: bool,
    method: Method = "lattice",
    padding: bool = True,
    budget: Budget | None = None,
    alone: Mapping[Op, Cost] | None = None,
) -> Work:
    """`alone` has each operation's best mapping, if the caller has sought them. `keep` lets tensors stay on chip."""
    if alone is None:
        alone = dict(zip(program.ops, map_ops(program.ops, machine, objective, method, padding, budget), strict=True))
    firsts, sets = program.alike
    if keep or not program.costs_as_mapped:
        layers, weight_bytes = resident_costs(program.layers, machine, objective, alone, method, padding, budget, keep)
    else:
        distinct = [ResidentLayer(alone[program.layers[index].op], ()) for index in firsts]
        layers, weight_bytes = tuple(distinct[number] for number in sets.tolist()), 0
    around = [list(_around(program, index, machine)) for index in firsts]
    moves = [op for extras in around for kind, op in extras if kind != EPILOGUE]
    costs = dict(zip(moves, map_ops(moves, machine, objective), strict=True))
    extras = [[(kind, costs.get(op) or stream_vector(op, machine)) for kind, op in each] for each in around]
    time_s = np.zeros((PAGING + 1, len(firsts)))
    for number, each in enumerate(extras):
        for kind, cost in each:
            time_s[kind, number] = cost.time_s
    time_s, classes = time_s[:, sets], np.array([class_of(program.layers[index].op) for index in firsts])[sets]
    time_s[classes, np.arange(len(sets))] = [layer.cost.time_s for layer in layers]
    return Work(layers, weight_bytes, time_s, tuple(extras[number] for number in sets.tolist()), classes)


@lru_cache(maxsize=1 << 14)
def class_of(op: Op) -> int:
    return product_class(op) if isinstance(op, Einsum) else VECTOR if isinstance(op, VectorOp) else PRODUCT


def _around(program: Program, index: int, machine: Machine) -> Iterator[tuple[int, VectorOp]]:
    """One pass of each kind that software may run beside this kernel."""
    kernel, op = program.kernels[index], program.layers[index].op
    if not isinstance(op, Einsum):
        return
    gemm, kind, weights = as_gemm(op), class_of(op), kernel.steps[0].weight_words
    if kernel.epilogue_ops:
        yield EPILOGUE, VectorOp("add", program.batch * kernel.epilogue_ops, 0, 0)
    if weights and program.autocast:
        yield CAST, VectorOp("move", weights, 2 * weights, weights)
    if machine.generation and not machine.on_vector_cores and kind != DEPTHWISE and gemm.taps > 1:
        yield LAYOUT, elementwise("move", gemm.inputs + gemm.outputs)
    if weights and not machine.generation:
        yield FILTER if gemm.taps > 1 else PACKING, elementwise("move", weights)
        if kind != PRODUCT and weights * machine.bytes_of("weights") >= FRESH_PAGES_BYTES:
            yield PAGING, elementwise("move", weights)


def timed(work: Work, software: Software, on_gpu: bool) -> Timing:
    """A GPU's host launches kernels while earlier ones run. Any other chip pays for each launch in turn."""
    stack, library, speed = software.forward, software.forward.loop_nest, software.forward.convolution_speed
    around = [1, 1, stack.layout_passes, library.packing_passes, library.filter_passes, library.paging_passes]
    passes = np.array([1, 1, 1, 1, stack.vector_passes, *around], dtype=np.float64)
    speeds = np.ones_like(passes)
    speeds[:VECTOR] = [1, speed.dense, speed.grouped, speed.depthwise] if on_gpu else library.efficiency
    device_s = work.time_s * (passes / speeds)[:, None]
    calls, convolves = 1 + (work.time_s[CAST] > 0), (work.classes > PRODUCT) & (work.classes < VECTOR)
    host_s = software.kernel_launch * calls + software.kernels.convolution_launch * convolves
    if not on_gpu:
        return Timing(device_s, host_s, passes)
    gaps_s, launching_s = stack.kernel_gap * calls, host_s.sum()
    waits_s = host_wait_s(device_s.sum() + gaps_s.sum(), launching_s) * host_s / (launching_s or 1)
    return Timing(device_s, gaps_s + waits_s, passes)
