"""Every legal plan, as arrays. Nothing here depends on the hardware but the number of devices."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, product
from math import gcd
from typing import Any, NamedTuple, TypeVar

import numpy as np

from dse.arrays import Ints, Mask
from dse.hardware.software import TrainingLoop
from dse.mapper.factors import divisors
from dse.spec.errors import InfeasibleError, SpecError
from dse.training.pipeline_parallel import Pipeline, inner_blocks
from dse.training.plan import Pins, Recompute
from dse.training.plans import ALL_REPLICAS, Choices, Job, Plans, Replication, Variant
from dse.training.sharding import Sharding, widths
from dse.workload.attention import Attention
from dse.workload.graph import Graph

MAX_PLANS = 16_000_000
MAX_LISTED_STAGES = 4_000_000  # pp x virtual_stages, summed over the pairs
MAX_PARTS = 250_000  # of each kind that plans are made of: variants and replications
LEAST_CONTEXT_TOKENS = 2048  # on a rank: with fewer, attention's kernels are too short to hide the ring

_Part = TypeVar("_Part")


class Limits(NamedTuple):
    """What the search keeps within, unless the pins say otherwise."""

    devices: int
    micro_batch: int


class Space(NamedTuple):
    plans: Plans
    rejected: dict[str, int]  # by the first rule that they break


def legal_plans(job: Job, global_batch: int, pins: Pins, limits: Limits, loop: TrainingLoop) -> Space:
    """The plans that obey the pins, which must include the precision."""
    variants = Choices(_bounded(_variants(job.graph, global_batch, pins, limits, loop)))
    pipelines = Choices(_pipelines(job, pins, limits.devices, loop))
    replications = Choices(_bounded(_replications(global_batch, pins, int(variants["cp"].max()))))
    if len(variants.items) * len(replications.items) > MAX_PLANS:
        raise _too_many()
    # Beside a pipeline ZeRO 2 and 3 act as ZeRO 1, and without one the order of tp and dp is all that matters.
    suits = {
        True: (replications["zero"] < 2) | bool(pins.zero),
        False: (replications["order"] == "tp_dp_pp") | bool(pins.order),
    }
    depths = np.bincount(pipelines["pp"] > 1, minlength=2)
    weight = depths[0] * suits[False] + depths[1] * suits[True]
    choices = Plans(job, variants, pipelines, replications, *np.zeros((4, 0), dtype=np.int64))
    pairs, rejected = _legal_pairs(choices, global_batch, pins, weight)
    ranks, size, micro_batches = pairs.dp * pairs.tp * pairs.cp, pairs.of_variants("micro_batch"), pairs.micro_batches
    pools = {key: np.flatnonzero(suited[pairs.replication]) for key, suited in suits.items()}
    pools = {key: pool[np.argsort(ranks[pool], kind="stable")] for key, pool in pools.items()}
    # Keeping the smallest plans even where they are too large lets the search say how many devices they need.
    devices = max(limits.devices, int(ranks.min() * pipelines["pp"].min()))
    sizes = {key: ranks[pool] for key, pool in pools.items()}
    within = [
        pools[pp > 1][: np.searchsorted(sizes[pp > 1], devices // pp, "right")] for pp in pipelines["pp"].tolist()
    ]
    if (small_enough := sum(map(len, within))) > 2 * MAX_PLANS:
        raise _too_many()
    is_finest = size == size.min()
    rows = [
        some[_is_fed(each, micro_batches[some], is_finest[some])]
        for each, some in zip(pipelines.items, within, strict=True)
    ]
    rows = rows if any(map(len, rows)) else within  # the pins ask for what the search would not propose
    pipeline, row = np.repeat(np.arange(len(rows)), list(map(len, rows))), np.concatenate(rows)
    if len(row) > MAX_PLANS:
        raise _too_many()
    rejected |= {
        "devices": int(weight[pairs.replication].sum()) - small_enough,
        "too_few_micro_batches": small_enough - len(row),
    }
    return Space(replace(pairs.take(row), pipeline=pipeline), rejected)


def _legal_pairs(choices: Plans, global_batch: int, pins: Pins, weight: Ints) -> Space:
    """The variants and replications that go together. Each replication stands for `weight` plans."""
    is_distinct = _is_distinct(choices.variants, choices.replications, pins)
    counts, remainder = np.divmod(global_batch, np.outer(choices.variants["micro_batch"], choices.replications["dp"]))
    rejected = {"batch": int((is_distinct & (remainder > 0)).sum(axis=0) @ weight)}
    variant, replication = np.nonzero(is_distinct & (remainder == 0))
    if not len(variant):
        raise InfeasibleError(f"no legal plan: dp x micro_batch must divide the global batch of {global_batch}")
    pairs = replace(
        choices,
        variant=variant,
        pipeline=0 * variant,
        replication=replication,
        micro_batches=counts[variant, replication],
    )
    for reason, holds, rule in (
        ("experts", _has_expert_groups, "ep must divide dp x cp, or with `expert_tp: 1` tp x dp x cp"),
        ("zero_group", _has_zero_groups, "zero_group must divide dp x cp"),
    ):
        if not (is_kept := holds(pairs)).any():
            raise InfeasibleError(f"no legal plan: {rule}")
        rejected[reason], pairs = int(weight[pairs.replication[~is_kept]].sum()), pairs.take(np.flatnonzero(is_kept))
    return Space(pairs, rejected)


def _bounded(parts: Iterator[_Part]) -> list[_Part]:
    if len(listed := list(islice(parts, MAX_PARTS + 1))) > MAX_PARTS:
        raise SpecError(f"`plan`: more than {MAX_PARTS:,} ways to shard or to replicate; pin more, or list fewer")
    return listed


def _too_many() -> SpecError:
    return SpecError(f"`plan`: more than {MAX_PLANS:,} plans are legal; pin `plan.micro_batch` or `plan.pp`")


def _is_distinct(variants: Choices[Variant], replications: Choices[Replication], pins: Pins) -> Mask:
    """Variant x replication: whether the pair differs from all the plainer ones."""
    data, group = np.outer(variants["cp"], replications["dp"]), replications["zero_group"]
    has_replicas = (data > 1) | (variants["expert_tp"] < variants["tp"])[:, None]
    is_streamed = replications["offloads"].any(axis=1) & (replications["zero"] > 1)  # to the host, a block at a time
    shards = has_replicas | is_streamed | (replications["zero"] == 0) | bool(pins.zero)
    nests = (data > 1) | (replications["order"] == "tp_dp_pp") | bool(pins.order)
    is_hybrid = (group == ALL_REPLICAS) | ((group < data) & (data % np.maximum(group, 1) == 0)) | bool(pins.zero_group)
    return np.asarray(shards & nests & is_hybrid)


def _has_expert_groups(plans: Plans) -> Mask:
    """Experts that are not split are laid over the tensor ranks too, so those must lie just inside the replicas."""
    folded, (tensor, data, _) = plans.tp // plans.of_variants("expert_tp"), plans.of_replications("turns").T
    divides = plans.dp * plans.cp * folded % plans.of_variants("ep") == 0
    return np.asarray(divides & ((folded == 1) | (data == tensor + 1)))


def _has_zero_groups(plans: Plans) -> Mask:
    return np.asarray(plans.dp * plans.cp % np.maximum(1, plans.of_replications("zero_group")) == 0)


def _is_fed(pipeline: Pipeline, micro_batches: Ints, is_finest: Mask) -> Mask:
    """Interleaving runs in whole rounds. Other pipelines go short of micro-batches only at their smallest size."""
    if pipeline.virtual_stages > 1:
        return np.asarray(micro_batches % pipeline.pp == 0)
    return (micro_batches >= pipeline.pp) | is_finest


def _unique(values: tuple[Any, ...]) -> list[Any]:
    return sorted(set(values))


def _replications(global_batch: int, pins: Pins, most_cp: int) -> Iterator[Replication]:
    for dp, zero in product(_unique(pins.dp) or sorted(divisors(global_batch)), _unique(pins.zero) or range(4)):
        hybrids = [2**power for power in range(1, (dp * most_cp - 1).bit_length()) if zero == 3]
        groups = (_unique(pins.zero_group) or [ALL_REPLICAS, *hybrids]) if zero else [ALL_REPLICAS]
        orders = _unique(pins.order) or ["tp_dp_pp", "tp_pp_dp"]
        yield from (Replication(dp, zero, *rest) for rest in product(groups, orders, _unique(pins.offload) or ["none"]))


def _variants(graph: Graph, global_batch: int, pins: Pins, limits: Limits, loop: TrainingLoop) -> Iterator[Variant]:
    sizes = _unique(pins.micro_batch) or [size for size in sorted(divisors(global_batch)) if size <= limits.micro_batch]
    choices = sizes, _unique(pins.recompute) or _recomputes(graph, loop), _unique(pins.precision)
    if not (shardings := list(_shardings(graph, pins, limits.devices, loop.context_by == "all_to_all"))):
        rule = "`expert_tp` must equal tp or, with experts and `sequence_parallel`, be 1"
        raise InfeasibleError(
            f"no legal plan: {rule if pins.expert_tp else 'by all-to-all, tp x cp must divide the heads'}"
        )
    yield from (Variant(*sharding, *rest) for sharding in shardings for rest in product(*choices))


def _recomputes(graph: Graph, loop: TrainingLoop) -> list[Recompute]:
    """Fused attention keeps no scores, so running it again frees nothing."""
    cores = [layer.op for block in graph.blocks for layer in block.layers if layer.attention_core]
    keeps_scores = not all(isinstance(op, Attention) for op in cores)
    is_selective = keeps_scores or loop.selective_keeps == "alternate_products"
    return ["none", "selective", "full"] if is_selective else ["none", "full"]


def _shardings(graph: Graph, pins: Pins, devices: int, by_heads: bool) -> Iterator[Sharding]:
    """Context parallelism `by_heads`, which is by all-to-all, divides them as tp does."""
    heads = gcd(
        *(op.heads for block in graph.blocks for op in (each.op for each in block.layers) if isinstance(op, Attention))
    )
    tokens = graph.tokens_per_sample
    if pins.sequence_parallel and all(pins.sequence_parallel) and not tokens:
        raise InfeasibleError("no legal plan: this workload has no sequence to split; unpin `plan.sequence_parallel`")
    contexts = _degrees("cp", pins.cp, tokens or 1, f"the {tokens} tokens" if tokens else "a workload without tokens")
    contexts = contexts if pins.cp else [cp for cp in contexts if cp == 1 or (tokens or 0) >= cp * LEAST_CONTEXT_TOKENS]
    experts = _degrees("ep", pins.ep, graph.experts, f"the workload's {graph.experts} expert(s)")
    tensors = _tensor_degrees(graph, pins, devices)
    for tp, cp, ep in product(tensors, contexts, experts):
        if by_heads and heads % (tp * cp) and cp > 1:
            continue
        if (tp * cp > devices and (tp, cp) != (tensors[0], contexts[0])) or (ep > devices and ep != experts[0]):
            continue
        usual = [False] if tp == 1 else [True] if graph.experts > 1 else [False, True]  # routing divides the tokens
        for splits in (_unique(pins.sequence_parallel) or usual) if tokens else [False]:
            may_fold = splits and graph.experts > 1 and (ep > 1 or bool(pins.expert_tp))
            for expert_tp in sorted({tp, 1 if may_fold else tp}, reverse=True):
                if expert_tp in (pins.expert_tp or (expert_tp,)):
                    yield Sharding(tp, splits, cp, ep, expert_tp)


def _degrees(key: str, pinned: tuple[int, ...], size: int, what: str) -> list[int]:
    possible = sorted(divisors(size))
    if allowed := [degree for degree in possible if degree in (pinned or possible)]:
        return allowed
    raise InfeasibleError(
        f"no legal plan: {key} = {pinned[0]} does not divide {what}; use {', '.join(map(str, possible[:12]))}"
    )


def _tensor_degrees(graph: Graph, pins: Pins, devices: int) -> list[int]:
    sizes = widths(graph)
    misfits = [(size, name) for name, size in sizes if pins.tp and size % pins.tp[0]]
    blame = "the {} heads or channels of `{}`".format(*min(misfits)) if misfits else "any layer"
    degrees = _degrees("tp", pins.tp, gcd(*(size for _, size in sizes)) or 1, blame)
    return [tp for tp in degrees if tp <= devices or pins.tp]


def _pipelines(job: Job, pins: Pins, devices: int, loop: TrainingLoop) -> list[Pipeline]:
    blocks, inner = len(job.graph.sequence), len(inner_blocks(job.graph))
    stages = () if isinstance(pins.stages, str) else pins.stages
    if stages and sum(stages) != blocks:
        raise InfeasibleError(
            f"no legal plan: `plan.stages` holds {sum(stages)} blocks, and the workload has {blocks}, "
            "counting the embedding or stem and the head"
        )
    if max(pins.recomputed or [0]) >= blocks:
        raise InfeasibleError(f"no legal plan: `plan.recomputed` may name only the blocks from 0 to {blocks - 1}")

    def is_proposed(pp: int, v: int) -> bool:
        if stages:
            return pp * v == len(stages)
        # Interleaving needs equal stages, in which the first and last blocks may take the place of inner ones.
        fills = pp * v <= inner and (inner % (pp * v) == 0 or blocks % (pp * v) == 0)
        return v == 1 or bool(pins.virtual_stages) or fills

    recomputed = None if pins.recomputed is None or pins.recompute == ("none",) else tuple(_unique(pins.recomputed))
    depths = _unique(pins.pp) or range(1, min(len(stages) or blocks, max(2, devices)) + 1)
    if sum(depths) * sum(set(pins.virtual_stages)) > MAX_LISTED_STAGES:
        problem = f"its pipelines have more than {MAX_LISTED_STAGES:,} stages in all"
        raise SpecError(f"`plan`: {problem}; list fewer of `plan.pp` or `plan.virtual_stages`")
    pipelines = [
        Pipeline(pp, v, schedule, stages or job.stages(pp * v), recomputed)
        for pp in depths
        for v in _unique(pins.virtual_stages) or range(1, max(blocks, len(stages)) // pp + 2)
        if (v == 1 or pp > 1) and is_proposed(pp, v)
        for schedule in _unique(pins.schedule) or _unique(loop.schedules)[: None if pp > 1 else 1]
        if v == 1 or schedule != "zero_bubble"
    ]
    if not pipelines:
        need = f"pp x virtual_stages = {len(stages)}, the length of `plan.stages`" if stages else "pp > 1"
        need = "virtual_stages = 1 under `zero_bubble`" if pins.schedule == ("zero_bubble",) and not stages else need
        raise InfeasibleError(f"no legal plan: the pinned pipeline needs {need}")
    return pipelines
