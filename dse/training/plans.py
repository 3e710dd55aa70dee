"""Many plans as arrays. Each is a choice of a variant, a pipeline and a way to replicate them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from dse.arrays import Floats, Ints
from dse.training.mixed_precision import is_narrow, stored_word_bytes
from dse.training.pipeline_parallel import Pipeline, balanced_stages, even_stages
from dse.training.plan import Offload, Order, Plan, Recompute
from dse.training.sharding import Sharding
from dse.workload.graph import Graph
from dse.workload.precision import PrecisionName


class Job(NamedTuple):
    """What is trained."""

    graph: Graph
    moments: int = 2  # that the optimizer keeps for each parameter
    balances_stages: bool = True  # by MACs, in place of equal numbers of layers

    def stages(self, count: int) -> tuple[int, ...]:
        return (balanced_stages if self.balances_stages else even_stages)(self.graph, count)


class Variant(NamedTuple):
    """The choices that fix which kernels a rank runs for each block."""

    tp: int
    sequence_parallel: bool
    cp: int
    ep: int
    expert_tp: int
    micro_batch: int
    recompute: Recompute
    precision: PrecisionName

    @property
    def sharding(self) -> Sharding:
        return Sharding(self.tp, self.sequence_parallel, self.cp, self.ep, self.expert_tp)

    @property
    def is_narrow(self) -> bool:
        return is_narrow(self.precision)

    @property
    def word_bytes(self) -> float:
        return stored_word_bytes(self.precision)


ALL_REPLICAS = 0  # as a `zero_group`: all the ranks that hold the same parameters, however many they are


class Replication(NamedTuple):
    """How many replicas there are, where they lie, and where their state is kept."""

    dp: int
    zero: int
    zero_group: int  # or ALL_REPLICAS
    order: Order
    offload: Offload

    @property
    def offloads(self) -> tuple[bool, ...]:
        return tuple(kind in self.offload for kind in ("activations", "optimizer", "weights"))

    @property
    def turns(self) -> tuple[int, ...]:
        """The places of tp, dp and pp in the order."""
        return tuple(map(self.order.split("_").index, ("tp", "dp", "pp")))


_Choice = TypeVar("_Choice", Variant, Pipeline, Replication)


class Choices(Generic[_Choice]):
    """The distinct choices of one kind, with any of their attributes as an array."""

    def __init__(self, items: Sequence[_Choice]) -> None:
        self.items: tuple[_Choice, ...] = tuple(items)
        self._columns: dict[str, NDArray[Any]] = {}

    def __getitem__(self, key: str) -> NDArray[Any]:
        if key not in self._columns:
            self._columns[key] = np.array([getattr(item, key) for item in self.items])
        return self._columns[key]


@dataclass(frozen=True, eq=False)
class Plans:
    """Plan i takes `variants.items[variant[i]]`, and so on. Each replica runs `micro_batches[i]` in a step."""

    job: Job
    variants: Choices[Variant]
    pipelines: Choices[Pipeline]
    replications: Choices[Replication]
    variant: Ints
    pipeline: Ints
    replication: Ints
    micro_batches: Ints

    @classmethod
    def of(cls, job: Job, plans: Sequence[Plan], global_batches: Sequence[int]) -> "Plans":
        def parts(kind: type[_Choice]) -> tuple[Choices[_Choice], Ints]:
            each = [kind._make(getattr(plan, key) for key in kind._fields) for plan in plans]
            number = {choice: index for index, choice in enumerate(dict.fromkeys(each))}
            return Choices(list(number)), np.array([number[choice] for choice in each])

        (variants, variant), (pipelines, pipeline) = parts(Variant), parts(Pipeline)
        replications, replication = parts(Replication)
        counts = [-(-batch // (plan.dp * plan.micro_batch)) for plan, batch in zip(plans, global_batches, strict=True)]
        return cls(job, variants, pipelines, replications, variant, pipeline, replication, np.array(counts))

    def __len__(self) -> int:
        return len(self.variant)

    @property
    def graph(self) -> Graph:
        return self.job.graph

    def take(self, rows: Ints | slice) -> "Plans":
        columns = ("variant", "pipeline", "replication", "micro_batches")
        return replace(self, **{key: getattr(self, key)[rows] for key in columns})

    def plan(self, row: int) -> Plan:
        variant, replication = self.variants.items[self.variant[row]], self.replications.items[self.replication[row]]
        group = (replication.zero_group or replication.dp * variant.cp) if replication.zero else 1
        pipeline = self.pipelines.items[self.pipeline[row]]
        return Plan(**variant._asdict(), **pipeline._asdict(), **replication._replace(zero_group=group)._asdict())

    def by_pipeline(self) -> Iterator[tuple[Pipeline, Ints]]:
        rows = np.argsort(self.pipeline, kind="stable")
        for start, end in pairwise([0, *(np.flatnonzero(np.diff(self.pipeline[rows])) + 1).tolist(), len(rows)]):
            yield self.pipelines.items[self.pipeline[rows[start]]], rows[start:end]

    @cached_property
    def used_variants(self) -> tuple[list[Variant], Ints]:
        """Those that some plan takes, and each plan's place among them."""
        is_used = np.bincount(self.variant, minlength=len(self.variants.items)) > 0
        return [self.variants.items[index] for index in np.flatnonzero(is_used)], (np.cumsum(is_used) - 1)[self.variant]

    def of_variants(self, key: str) -> NDArray[Any]:
        return self.variants[key][self.variant]

    def of_pipelines(self, key: str) -> NDArray[Any]:
        return self.pipelines[key][self.pipeline]

    def of_replications(self, key: str) -> NDArray[Any]:
        return self.replications[key][self.replication]

    @cached_property
    def dp(self) -> Ints:
        return self.of_replications("dp")

    @cached_property
    def tp(self) -> Ints:
        return self.of_variants("tp")

    @cached_property
    def pp(self) -> Ints:
        return self.of_pipelines("pp")

    @cached_property
    def cp(self) -> Ints:
        return self.of_variants("cp")

    @cached_property
    def devices(self) -> Ints:
        return self.dp * self.tp * self.pp * self.cp

    @cached_property
    def word_bytes(self) -> Floats:
        return self.of_variants("word_bytes")

    @cached_property
    def sample_bytes(self) -> Floats:
        """In a micro-batch, for each word of one sample."""
        return np.asarray(self.word_bytes * self.of_variants("micro_batch"))

    def rank_sums(self, by_block: Floats) -> Floats:
        """From ... x plan x block (as `Pipeline` lists blocks) to ... x plan x rank; zero beyond a plan's ranks."""
        sums = np.zeros((*by_block.shape[:-1], self.pp.max()))
        for pipeline, rows in self.by_pipeline():
            sums[..., rows, : pipeline.pp] = pipeline.rank_sums(self.graph, by_block[..., rows, :])
        return sums
