"""One plan as a linear function of the blocks that each rank holds and recomputes."""

from dataclasses import replace
from math import inf
from typing import NamedTuple

import numpy as np

from dse.arrays import Floats, Ints
from dse.training.data_parallel import block_parameters
from dse.training.memory import Held, activation_words, memory_of, own_parameters, peak_memory_bytes
from dse.training.pipeline_parallel import Pipeline, inner_blocks
from dse.training.plan import Plan
from dse.training.plans import Job, Plans
from dse.training.platform import Platform
from dse.training.schedules import Passes
from dse.training.step import score_steps

Holdings = Ints  # [as it is, recomputed] x rank x run: numbers of blocks


class Region(NamedTuple):
    """Where the splits lie that might be faster. Each has a row for the least and one for the most."""

    counts: Ints  # rank x run
    ends: Ints  # for each rank: the blocks up to and including its own


class Scored(NamedTuple):
    plan: Plan
    time_s: float  # both are infinite unless it fits
    modelled_s: float


class LinearModel:
    """What a block adds to its rank. A run is a stretch of equal blocks, so only their number matters.

    Values by block are [as it is, recomputed] x run, and the two are equal unless the model `chooses`. Memory is in
    shares of the capacity.
    """

    def __init__(self, job: Job, plan: Plan, batch: int, platform: Platform, moves: bool, chooses: bool) -> None:
        self.plan, self.moves, self.chooses = plan, moves, chooses
        self._job, self._batch, self._platform = job, batch, platform
        self._one, graph = Plans.of(job, [plan], [batch]), job.graph
        self.pipeline: Pipeline = self._one.pipelines.items[0]
        self.micro_batches = int(self._one.micro_batches[0])

        columns = np.array(graph.sequence) if chooses else self.pipeline.columns(graph)
        starts = np.flatnonzero(np.diff(columns, prepend=-1))
        self.sizes = np.diff(starts, append=len(columns))
        self.run_of = np.repeat(np.arange(len(starts)), self.sizes)
        columns = columns[starts] + np.array([[0], [chooses * len(graph.blocks)]])

        variants = self._one.variants.items
        parameters = block_parameters(graph, [variants[0].sharding])[:, 0, columns]
        words = np.array(activation_words(graph, variants, platform.software.training))[:, 0, columns]
        self._summed = np.concatenate([own_parameters(parameters, *self.pipeline.end_ranks), words[:1]])
        self.largest = np.concatenate([parameters.sum(axis=0)[None], words])  # as `Held` has them
        self.parameters = self._summed[:-1, 0].sum(axis=0)
        self._probe_time(columns, starts)
        self._probe_memory()

    def _probe_time(self, columns: Ints, starts: Ints) -> None:
        """Plans with a single boundary show what it costs to send there, and what a fuller rank adds to the ending."""
        plan, blocks, overlap = self.plan, len(self.run_of), self._platform.software.overlap
        cuts = [*np.maximum(starts, 1).tolist(), blocks - 1] if self.moves else []
        probes = [plan, *(replace(plan, stages=(cut, *[0] * (plan.pp - 2), blocks - cut)) for cut in cuts)]
        steps = score_steps(Plans.of(self._job, probes, [self._batch] * len(probes)), self._platform)
        forward_s, backward_s = steps.blocks.time_s[:, 0, columns]
        self.passes = Passes(forward_s, backward_s, steps.blocks.weight_gradients_s[0, columns])
        self.unit_s = float(steps.time_s[0])

        # A rank's sends for one micro-batch, if the widest boundary lies before a block of this run.
        traffic_s = steps.sends.exposed_s + steps.sends.hidden_s
        self.traffic_s = traffic_s[1:-1] if self.moves else np.full(len(starts), traffic_s[0])
        self.spared = overlap.pipeline * (1 - overlap.slowdown)  # of as much as the mean rank's work can hide
        most_busy_s = (self.sizes * (forward_s + backward_s).max(axis=0)).sum() / plan.pp
        self.least_sending_s = (self.traffic_s - self.spared * np.minimum(self.traffic_s, most_busy_s)) / 2

        ending_s, fullest = steps.time_s - steps.pipeline_s, np.array([self._fullest(each) for each in probes])
        far = fullest.argmax()
        self.parameter_s = max(0.0, float((ending_s[far] - ending_s[0]) / max(1, fullest[far] - fullest[0])))
        self.ending_s = float(ending_s[0] - self.parameter_s * fullest[0])

    def _probe_memory(self) -> None:
        """A rank holds `empty`, what each block `adds`, and the greatest `extra` of any one block."""
        shape = (*self.largest.shape[1:], self.plan.pp)
        summed, largest = (
            np.broadcast_to(each[..., None], (len(each), *shape)) for each in (self._summed, self.largest)
        )
        if not self.moves:  # the block with the most parameters is then known
            most = (self.largest[0, 0] * (self.counts(self.plan) > 0)).max(axis=1)
            largest = np.concatenate([np.broadcast_to(most, (1, *shape)), largest[1:]])
        empty, added = self._fullness(0 * summed, 0 * largest), self._fullness(summed, 0 * largest)
        self.empty = empty[:, 0, 0]  # [device, host] x rank
        self.adds = np.swapaxes(added - empty, -1, -2)  # [device, host] x `Holdings`
        self.extra = np.swapaxes((self._fullness(summed, largest) - added)[0], -1, -2)

    def _fullness(self, summed: Floats, largest: Floats) -> Floats:
        """[device, host] x ... x rank."""
        pp, platform = self.plan.pp, self._platform
        held = Held(summed[:-1].reshape(2, -1, pp), summed[-1].reshape(-1, pp), largest.reshape(len(largest), -1, pp))
        flying = self.pipeline.in_flight(self._one.micro_batches, np.arange(pp))
        memory = memory_of(self._one, held, flying, platform.software)
        shares = [memory.bytes / platform.capacity_bytes, memory.host_bytes / platform.host.memory]
        return np.reshape(shares, (2, *summed.shape[1:]))

    def fullness(self, holdings: Holdings) -> Floats:
        """Of each device, by the memory model itself."""
        largest = (self.largest[:, :, None] * (holdings > 0)).max(axis=(1, 3))
        return self._fullness((self._summed[:, :, None] * holdings).sum(axis=(1, 3)), largest)[0]

    def counts(self, plan: Plan) -> Ints:
        """Rank x run."""
        counts = np.zeros((plan.pp, len(self.sizes)), dtype=np.int64)
        np.add.at(counts, self._places(plan), 1)
        return counts

    def _places(self, plan: Plan) -> tuple[Ints, Ints]:
        """Each block's rank and run."""
        return self.pipeline._replace(stages=plan.stages).block_ranks, self.run_of

    def _fullest(self, plan: Plan) -> float:
        return float((self.counts(plan) * self.parameters).sum(axis=1).max())

    def plan_of(self, holdings: Holdings) -> Plan:
        """Of a rank's equal blocks, the first are recomputed."""
        plan = replace(self.plan, stages=tuple(holdings.sum(axis=(0, 2)).tolist())) if self.moves else self.plan
        if not self.chooses:
            return plan
        left, recomputed = holdings[1].copy(), []
        for block, place in enumerate(zip(*self._places(plan), strict=True)):
            if left[place]:
                left[place] -= 1
                recomputed.append(block)
        return replace(plan, recomputed=None if recomputed == [*inner_blocks(self._job.graph)] else tuple(recomputed))

    def scored(self, plan: Plan) -> Scored:
        one, platform = Plans.of(self._job, [plan], [self._batch]), self._platform
        if not platform.holds(peak_memory_bytes(one, platform.software))[0]:
            return Scored(plan, inf, inf)
        steps = score_steps(one, platform)
        ending_s = self.ending_s + self.parameter_s * self._fullest(plan)
        return Scored(plan, float(steps.time_s[0]), float(steps.pipeline_s[0] + ending_s))

    @property
    def least(self) -> Passes:
        """By run. A recomputed block is the quicker where its activations would have to reach the host."""
        return Passes(*(each.min(axis=0) for each in self.passes))
