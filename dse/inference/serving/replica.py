"""One replica of a model on a server: the room in its cache, and what its steps cost."""

from dataclasses import dataclass
from functools import cached_property
from math import inf, log2

import numpy as np

from dse.arrays import Floats
from dse.hardware.engine import MAX_RUNNING, MAX_TOKENS, Engine
from dse.inference.serving.decoder import Decoder, decoder_of
from dse.inference.serving.kernels import (
    ENERGY,
    LAUNCHES,
    PRODUCTS,
    TIME,
    VECTORS,
    counts_for,
    decode_costs,
    layer_costs,
    prefill_costs,
)
from dse.inference.serving.pipeline import ServingPipeline
from dse.inference.serving.plan import Layout
from dse.inference.serving.server import Server
from dse.inference.serving.simulation import longest_request
from dse.inference.serving.step import Step, StepCurve
from dse.network.placement import Group
from dse.training.overlap import host_wait_s
from dse.workload.families.transformer import Transformer
from dse.workload.precision import WORD_BYTES

_LOGIT_BYTES = 4
_LONG_MESSAGE_BYTES = 2.0**28  # at which a collective has its full rate


@dataclass(frozen=True)
class Replica:
    server: Server
    model: Transformer
    layout: Layout

    @cached_property
    def engine(self) -> Engine:
        """Its limits are those of a whole round, which has a micro-batch for each stage."""
        engine, pp = self.server.engine, self.layout.pp
        return engine.model_copy(update={key: pp * getattr(engine, key) for key in ("token_budget", "max_running")})

    @cached_property
    def _decoder(self) -> Decoder:
        return decoder_of(self.model, self.layout.tp)

    @cached_property
    def _holdings(self) -> Floats:
        return self._decoder.holdings(self.layout.pp)

    @cached_property
    def _plain_bytes(self) -> float:
        return WORD_BYTES[self.server.plain_precision(self.layout.precision)]

    # Memory

    @cached_property
    def _fixed_bytes(self) -> dict[str, Floats]:
        """By pipeline rank, what is taken before any cache."""
        decoder, engine, layout = self._decoder, self.server.engine, self.layout
        weights = decoder.weight_bytes(WORD_BYTES[layout.precision], self._plain_bytes, layout.pp == 1)
        workspace = engine.token_budget * decoder.widest_words * self._plain_bytes
        logits = self._holdings[:, -1] * (engine.max_running * self.model.vocab * _LOGIT_BYTES / layout.tp)
        runtime = np.full(layout.pp, self.server.software.runtime_memory)
        return {"weights": self._holdings @ weights, "workspace": workspace + logits, "runtime": runtime}

    @cached_property
    def _token_bytes(self) -> Floats:
        """By pipeline rank, one token's keys and values."""
        layers = self._holdings @ self._decoder.attends
        return layers * self._decoder.cached_words * WORD_BYTES[self.layout.kv_precision]

    @property
    def usable_bytes(self) -> float:
        return self.server.engine.memory_share * self.server.system.silicon.chip.memory_bytes

    @cached_property
    def kv_blocks(self) -> int:
        """Those for which every rank has room."""
        free_bytes, engine = self.usable_bytes - sum(self._fixed_bytes.values()), self.server.engine
        tokens = np.clip(np.min(free_bytes / self._token_bytes), 0, MAX_RUNNING * MAX_TOKENS)
        return int(tokens // engine.block_tokens)

    @property
    def kv_cache_tokens(self) -> int:
        return self.kv_blocks * self.engine.block_tokens

    @property
    def longest_request(self) -> int:
        return longest_request(self.engine, self.kv_blocks)

    def cache_for(self, request_tokens: int) -> float:
        """About the least cache, in tokens, that admits such a request."""
        engine = self.server.engine
        return (request_tokens + engine.block_tokens) / max(1e-6, 1 - engine.watermark)

    def memory_parts_bytes(self, tokens: float) -> dict[str, float]:
        """Of the fullest device, with so many tokens in the replica's cache."""
        parts = self._fixed_bytes | {"kv_cache": tokens * self._token_bytes}
        fullest = np.argmax(sum(parts.values()))
        return {name: float(by_rank[fullest]) for name, by_rank in parts.items()}

    # Steps

    @cached_property
    def counts(self) -> Floats:
        return np.array(counts_for(self.server.machine(self.layout.precision)), dtype=np.float64)

    @cached_property
    def _layer_costs(self) -> Floats:
        """[time, energy] x [products, vectors] x block x count."""
        server, precision = self.server, self.layout.precision
        machines = server.product_machine(precision), server.machine(server.plain_precision(precision))
        costs = layer_costs(self._decoder, *machines, server.mapper)
        beyond_start = costs[:LAUNCHES, VECTORS] - costs[:LAUNCHES, VECTORS, :, :1]
        scaled = costs[:LAUNCHES].copy()
        scaled[:, VECTORS] += (server.engine.vector_traffic - 1) * beyond_start
        scaled[TIME] += server.engine.kernel_gap * costs[LAUNCHES]
        return scaled

    @cached_property
    def _tensor_s(self) -> Floats:
        """Block x count: the collectives of tensor parallelism."""
        server, tp = self.server, self.layout.tp
        group, latency_s = Group(tp, 1, self.layout.devices), server.engine.all_reduce_latency
        has_own_kernel = latency_s is not None and not server.crosses_nodes(tp)
        times_s = np.zeros((len(self._decoder.shards), len(self.counts)))
        for block, kind, words in self._decoder.collectives:
            size_bytes = np.append(self.counts * (words * self._plain_bytes), _LONG_MESSAGE_BYTES)
            *_, long_s = library_s = server.loads(kind, size_bytes, group).time_s
            own_s = (latency_s or 0) * log2(tp) + size_bytes * (long_s / _LONG_MESSAGE_BYTES)
            times_s[block] += (np.minimum(own_s, library_s) if has_own_kernel else library_s)[:-1]
        return times_s

    @cached_property
    def _pipeline_s(self) -> Floats:
        """By count: each rank sends its share of the activations on, and the next stage gathers them."""
        (tp, pp, *_), world = self.layout, self.layout.devices
        if pp == 1:
            return np.zeros_like(self.counts)
        size_bytes = self.counts * (self.model.hidden * self._plain_bytes)
        sent_s = self.server.loads("send_recv", size_bytes / tp, Group(pp, tp, world)).time_s
        return (pp - 1) * (sent_s + self.server.loads("all_gather", size_bytes, Group(tp, 1, world)).time_s)

    def _attention_curve(self, figure: int) -> StepCurve:
        server, decoder, layout = self.server, self._decoder, self.layout
        reading = server.cache_machine(layout.kv_precision, decoder.cache_read_share)
        plain = server.machine(server.plain_precision(layout.precision))
        costs = (*decode_costs(decoder, reading, server.mapper), *prefill_costs(decoder, plain, server.mapper))
        layers = self._holdings.sum(axis=0) @ decoder.attends
        efficiency, gap = (server.engine.attention_efficiency, server.engine.kernel_gap) if figure == TIME else (1, 0)
        decode, per_cached, prefill, per_pair = (layers / efficiency * each[figure] for each in costs)
        starts = {"by_decoding": decode + layers * gap, "by_prefill": prefill + layers * gap}
        return StepCurve.of(self.counts, **starts, per_cached=per_cached, per_pair=per_pair)

    def _block_curve(self, by_block: Floats) -> StepCurve:
        """The head runs once for each sequence, and the other blocks for each token."""
        totals = self._holdings.sum(axis=0)[:, None] * by_block
        return StepCurve.of(self.counts, by_tokens=totals[:-1].sum(axis=0), by_sequences=totals[-1])

    @cached_property
    def time_parts_s(self) -> dict[str, StepCurve]:
        """Of a micro-batch's way through all the stages."""
        parts = {
            "products": self._block_curve(self._layer_costs[TIME, PRODUCTS]),
            "attention": self._attention_curve(TIME),
            "vector": self._block_curve(self._layer_costs[TIME, VECTORS]),
            "tensor_parallel": self._block_curve(self._tensor_s),
            "pipeline_parallel": StepCurve.of(self.counts, by_tokens=self._pipeline_s),
        }
        return parts | {"host": self._host_s(StepCurve.sum(list(parts.values())))}

    def _host_s(self, device_s: StepCurve) -> StepCurve:
        """Decoding replays a recorded graph. A prompt's kernels are launched one by one, and may wait for that."""
        engine, counts = self.server.engine, self.counts
        kernels = self._holdings.sum(axis=0) @ [len(shard.block.layers) for shard in self._decoder.shards]
        wait_s = host_wait_s(device_s(Step(counts, 1, pairs=counts**2 / 2)), kernels * engine.dispatch_time)
        return StepCurve.of(counts, by_sequences=engine.sequence_time * counts, by_prefill=wait_s)

    @cached_property
    def time_s(self) -> StepCurve:
        return StepCurve.sum(list(self.time_parts_s.values()))

    @cached_property
    def rank_energy_j(self) -> StepCurve:
        """The dynamic energy of one tensor rank in every stage."""
        return StepCurve.sum([self._block_curve(self._layer_costs[ENERGY].sum(axis=0)), self._attention_curve(ENERGY)])

    @cached_property
    def pipeline(self) -> ServingPipeline:
        """Layers that do not divide evenly, or the head, make one stage the slowest."""
        stages_s = self._holdings @ (self._layer_costs[TIME].sum(axis=0) + self._tensor_s)[:, 0]
        chunk_tokens = self.server.engine.token_budget if self.engine.scheduler == "chunked_prefill" else inf
        return ServingPipeline(self.layout.pp, float(stages_s.max() / stages_s.sum()), chunk_tokens)

    def round_s(self, step: Step) -> Floats:
        return self.pipeline.round_s(self.time_s, step)
