"""The kernels that a rank runs for one micro-batch in each block, and what the mapper says that they cost."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from dse.arrays import Floats
from dse.hardware.machine import Machine
from dse.hardware.software import TrainingLoop
from dse.mapper import Objective, map_ops
from dse.mapper.kernels.shapes import CONVOLUTION, DEPTHWISE, GROUPED, PRODUCT, product_class
from dse.training.context_parallel import attention_kernel
from dse.training.data_parallel import gradient_bytes
from dse.training.expert_parallel import busiest_load, experts_in
from dse.training.mixed_precision import narrow_layers
from dse.training.plans import Variant
from dse.training.platform import Platform
from dse.training.recompute import Policy, is_loss, policy_of, share_run_again
from dse.training.sharding import Sharding, shard_graph
from dse.workload.attention import Attention
from dse.workload.backward import backward
from dse.workload.einsum import Einsum
from dse.workload.graph import Graph, Layer, Op
from dse.workload.notation import by_role
from dse.workload.vector import VectorOp, elementwise

FORWARD, INPUT_GRADIENTS, WEIGHT_GRADIENTS, AGAIN = range(4)  # passes
ATTENTION, VECTOR, LOSS, ACCUMULATION = range(DEPTHWISE + 1, DEPTHWISE + 5)  # classes of kernel, after the products'


class KernelCosts(NamedTuple):
    """Each is variant x pass x block, with the software's losses."""

    time_s: Floats
    energy_j: Floats
    host_s: Floats  # to launch them
    attention_s: Floats  # the part of `time_s` that is fused attention's


class _Kernel(NamedTuple):
    op: Op  # for one sample, unless it is an accumulation
    kind: int
    is_narrow: bool = False  # runs in 8 bits where the plan does
    launches: int = 1
    load: float = 1  # the busiest rank's work over the mean's, which is what takes energy


class _Summing(NamedTuple):
    """How a micro-batch's gradients are added to the sum so far."""

    is_fused: bool
    sum_bytes: int


class _Style(NamedTuple):
    """All that a block's kernels depend on, but for the micro-batch."""

    sharding: Sharding
    policy: Policy
    is_narrow: bool
    summing: _Summing
    by_all_to_all: bool


class _Work(NamedTuple):
    kernels: tuple[_Kernel, ...]
    counts: Floats  # class x pass x block x kernel


def kernel_costs(graph: Graph, variants: Sequence[Variant], platform: Platform) -> KernelCosts:
    software, loop = platform.software, platform.software.training
    machines = {
        precision: (platform.wide_machine(precision), platform.machine(precision))
        for precision in {variant.precision for variant in variants}
    }
    summing = _Summing(loop.fused_accumulation, gradient_bytes(platform))
    style = policy_of("selective", loop), summing, loop.context_by, platform.objective
    tables = {precision: _known_costs(graph, pair, *style) for precision, pair in machines.items()}
    for precision, table in tables.items():
        if new := [variant for variant in variants if variant.precision == precision and variant not in table]:
            works = [(_work(graph, _style(each, loop, summing)), each.micro_batch) for each in new]
            table.update(zip(new, _mapped(works, machines[precision], platform.objective), strict=True))
    costs = np.stack([tables[variant.precision][variant] for variant in variants], axis=-3)

    # Each class's time, energy and launches count for this much under the software.
    generation, launch_s = platform.system.silicon.chip.generation, software.kernel_launch + loop.dispatch_time
    lag = max(0, generation.attention.flash_version - loop.flash_version) if generation and loop.flash_version else 0
    speed, convolution_s = loop.convolution_speed, launch_s + software.kernels.convolution_launch
    scales = {
        PRODUCT: (1 / loop.product_efficiency, 1, launch_s),
        CONVOLUTION: (1 / (loop.product_efficiency * speed.dense), 1, convolution_s),
        GROUPED: (1 / (loop.product_efficiency * speed.grouped), 1, convolution_s),
        DEPTHWISE: (1 / (loop.product_efficiency * speed.depthwise), 1, convolution_s),
        ATTENTION: (1 / (loop.attention_efficiency * loop.older_flash_efficiency**lag), 1, launch_s),
        VECTOR: (loop.vector_passes, loop.vector_passes, launch_s),
        LOSS: (loop.logit_copies, loop.logit_copies, launch_s),
        ACCUMULATION: (1, 1, launch_s),
    }
    costs = costs * np.transpose(list(scales.values()))[..., None, None, None]
    time_s, energy_j, host_s = costs.sum(axis=1)
    return KernelCosts(time_s, energy_j, host_s, attention_s=costs[0, ATTENTION])


def _style(variant: Variant, loop: TrainingLoop, summing: _Summing) -> _Style:
    return _Style(
        variant.sharding,
        policy_of(variant.recompute, loop),
        variant.is_narrow,
        summing,
        loop.context_by == "all_to_all",
    )


@lru_cache(maxsize=1024)
def _known_costs(*key: object) -> dict[Variant, Floats]:
    return {}


def _mapped(
    works: Sequence[tuple[_Work, int]], machines: tuple[Machine, Machine], objective: Objective
) -> list[Floats]:
    """For each work and micro-batch: [time, energy, launches] x class x pass x block."""
    wanted = [[(_batched(kernel, samples), kernel.is_narrow) for kernel in work.kernels] for work, samples in works]
    known = {}
    for is_narrow, machine in enumerate(machines):
        ops = list({op: None for each in wanted for op, narrow in each if narrow == is_narrow})
        # A dataflow names dimensions by the part that they play in a forward product.
        named = [by_role(op) if isinstance(op, Einsum) else op for op in ops] if machine.has_dataflow else ops
        for op, cost in zip(ops, map_ops(named, machine, objective), strict=True):
            known[op, is_narrow] = cost.time_s, cost.dynamic_energy_j
    tables = []
    for (work, _), keys in zip(works, wanted, strict=True):
        costs = [(known[key][0], known[key][1] / k.load, k.launches) for key, k in zip(keys, work.kernels, strict=True)]
        tables.append(np.moveaxis(work.counts @ costs, -1, 0))
    return tables


@lru_cache(maxsize=1 << 14)
def _batched(kernel: _Kernel, samples: int) -> Op:
    return kernel.op if kernel.kind == ACCUMULATION else kernel.op.batched(samples)


@lru_cache(maxsize=2048)
def _work(graph: Graph, style: _Style) -> _Work:
    sharding, policy, is_narrow, summing, by_all_to_all = style
    runs: dict[tuple[int, int, _Kernel], float] = defaultdict(float)
    for index, shard in enumerate(shard_graph(graph, sharding)):
        narrow = narrow_layers(graph, index) if is_narrow else ()
        load = busiest_load(experts_in(shard.block), sharding.ep, graph.expert_imbalance)
        for layer in shard.block.layers:
            steps = 1
            if isinstance(layer.op, Attention):
                op, steps = attention_kernel(layer.op, sharding.cp, by_all_to_all)
                layer = replace(layer, op=op)
            reads_data = graph.reads_only_data(index, layer)
            for which, kernel in _kernels_of(layer, reads_data, layer.name in narrow, summing):
                kernel = kernel._replace(load=load) if layer.routed and kernel.kind != ACCUMULATION else kernel
                runs[which, index, kernel] += steps
                if which == FORWARD:
                    runs[AGAIN, index, kernel] += steps * share_run_again(layer, shard.block, policy)
    column = {kernel: index for index, kernel in enumerate(dict.fromkeys(kernel for _, _, kernel in runs))}
    counts = np.zeros((ACCUMULATION + 1, AGAIN + 1, len(graph.blocks), len(column)))
    for (which, block, kernel), count in runs.items():
        counts[kernel.kind, which, block, column[kernel]] = count
    return _Work(tuple(column), counts)


@lru_cache(maxsize=4096)
def _kernels_of(layer: Layer, reads_data: bool, is_narrow: bool, summing: _Summing) -> list[tuple[int, _Kernel]]:
    op, has_weights = layer.op, isinstance(layer.op, Einsum) and len(layer.reads) == 1
    if isinstance(op, Einsum):
        # Each expert's product is launched by itself, once the host has learnt its number of tokens.
        launches = op.sizes["G"] if layer.routed else 1
        forward = _Kernel(op, product_class(op), is_narrow, launches)
    else:
        forward = _Kernel(op, ATTENTION if isinstance(op, Attention) else LOSS if is_loss(layer) else VECTOR)
    gradients = [forward._replace(op=each) for each in backward(op, needs_input_gradient=not reads_data)]
    passes = [WEIGHT_GRADIENTS if has_weights else INPUT_GRADIENTS, *[INPUT_GRADIENTS] * (len(gradients) - 1)]
    return [
        (FORWARD, forward),
        *zip(passes, gradients, strict=True),
        *(_narrowing(forward) if is_narrow else ()),
        *((WEIGHT_GRADIENTS, each) for each in _accumulation(layer, has_weights, summing)),
    ]


def _narrowing(product: _Kernel) -> Iterator[tuple[int, _Kernel]]:
    """Its inputs, and later its outputs' gradient, are written in 8 bits twice: as they are, and transposed."""
    assert isinstance(product.op, Einsum)
    for which, words in ((FORWARD, product.op.words("inputs")), (INPUT_GRADIENTS, product.op.words("outputs"))):
        yield which, _Kernel(elementwise("move", words), VECTOR)  # one kernel narrows all the experts'


def _accumulation(layer: Layer, has_weights: bool, summing: _Summing) -> Iterator[_Kernel]:
    """Adding a micro-batch's gradient to the sum so far. An embedding's is first written out in full."""
    is_lookup = isinstance(layer.op, VectorOp) and layer.op.kind == "embedding"
    if is_lookup or (has_weights and not summing.is_fused):
        count, words = max(1, layer.parameters), -(-summing.sum_bytes // 2)
        yield _Kernel(
            VectorOp("add", count, (words + 1) * count, (words + is_lookup) * count), ACCUMULATION, launches=0
        )
