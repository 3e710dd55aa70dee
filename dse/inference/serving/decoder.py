"""A language model as a serving engine runs it: one rank's layers for one token, and the cache that they keep."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from math import ceil

import numpy as np

from dse.arrays import Floats
from dse.network.algorithms import Kind
from dse.training.mixed_precision import narrow_layers
from dse.training.pipeline_parallel import even_stages
from dse.training.sharding import Shard, Sharding, shard_graph
from dse.workload.attention import Attention
from dse.workload.einsum import Einsum
from dse.workload.families import Workload
from dse.workload.families.transformer import Transformer
from dse.workload.fusion import with_fused_attention
from dse.workload.graph import Graph, Layer, Op


def writes_text(workload: Workload) -> bool:
    return isinstance(workload, Transformer) and workload.head == "language" and workload.causal is not False


@dataclass(frozen=True)
class Decoder:
    """One of `tp` ranks' share. Values by block are for one run of each of the graph's blocks."""

    model: Transformer
    tp: int

    @cached_property
    def graph(self) -> Graph:
        return _one_token(self.model)

    @cached_property
    def shards(self) -> tuple[Shard, ...]:
        return shard_graph(self.graph, Sharding(self.tp, expert_tp=self.tp))

    def is_quantised(self, block: int, layer: Layer) -> bool:
        return layer.name in narrow_layers(self.graph, block)

    def for_tokens(self, layer: Layer, tokens: int) -> Op:
        """Tokens choose their experts independently, so a few tokens reach only some of them."""
        if not (layer.routed and isinstance(layer.op, Einsum)):
            return layer.op.batched(tokens)
        experts, top_k = self.graph.experts, self.graph.top_k
        busy = round(experts * (1 - (1 - top_k / experts) ** tokens))
        return layer.op.resized(G=busy, N=ceil(tokens * top_k / busy))

    @cached_property
    def attends(self) -> Floats:
        """By block: 1 where it has attention, and so a cache."""
        return np.array([any(layer.attention_core for layer in shard.block.layers) for shard in self.shards], float)

    @cached_property
    def _attention(self) -> Attention:
        ops = (layer.op for shard in self.shards for layer in shard.block.layers)
        return next(op for op in ops if isinstance(op, Attention))

    def prefill(self, tokens: int) -> Attention:
        return replace(self._attention, queries=tokens, keys=tokens)

    def decode(self, requests: int, cached: int) -> Attention:
        """Latent attention folds its expansions into the queries and the output, so all heads read one vector."""
        op = replace(self._attention, batch=requests, keys=cached + 1)
        if (rank := self.model.kv_rank) is None:
            return op
        return replace(op, kv_heads=1, head_dim=self.cached_words, value_dim=rank)

    @cached_property
    def cached_words(self) -> int:
        """For one token in one layer. Every rank keeps the whole of a latent vector."""
        if self.model.kv_rank:
            return self.model.kv_rank + (self.model.rotary_dim or 0)
        return self._attention.key_words + self._attention.value_words

    @property
    def cache_read_share(self) -> float:
        """Of the words that `decode` names, those that are read. Latent values are a part of their keys."""
        op = self.decode(1, 0)
        return self.cached_words / (op.key_words + op.value_words)

    @cached_property
    def collectives(self) -> list[tuple[int, Kind, float]]:
        """Each one's block and words for a token. The head gathers its logits, to sample from them all."""
        head = len(self.shards) - 1
        inner = [(block, each) for block, shard in enumerate(self.shards[:head]) for each in shard.transfers]
        logits: list[tuple[int, Kind, float]] = [(head, "all_gather", self.model.vocab)] * (self.tp > 1)
        return [(block, each.kind, each.words) for block, each in inner if not each.backward] + logits

    @cached_property
    def widest_words(self) -> int:
        """The most that one layer before the head reads and writes for a token."""
        ops = (layer.op for shard in self.shards[:-1] for layer in shard.block.layers)
        return max(
            op.words("inputs") + op.words("outputs") if isinstance(op, Einsum) else op.reads + op.writes for op in ops
        )

    def weight_bytes(self, quantised_bytes: float, plain_bytes: float, shares_embedding: bool) -> Floats:
        """By block. An output layer that is tied to the embedding needs a copy if it is on another rank."""
        return np.array(
            [
                sum(
                    layer.parameters * (quantised_bytes if self.is_quantised(index, layer) else plain_bytes)
                    for layer in shard.block.layers
                    if not (layer.tied and shares_embedding)
                )
                for index, shard in enumerate(self.shards)
            ]
        )

    def holdings(self, pp: int) -> Floats:
        """Pipeline rank x block: how many runs of it the rank has. Layers are dealt evenly, as the engines do."""
        return _holdings(self.graph, pp)


@lru_cache(maxsize=1024)
def _holdings(graph: Graph, pp: int) -> Floats:
    runs = np.eye(len(graph.blocks))[list(graph.sequence)]
    return np.add.reduceat(runs, np.cumsum((0, *even_stages(graph, pp)[:-1])))


@lru_cache(maxsize=64)
def _one_token(model: Transformer) -> Graph:
    return with_fused_attention(model.model_copy(update={"seq_len": 1, "max_positions": model.most_positions}).build())


@lru_cache(maxsize=256)
def decoder_of(model: Transformer, tp: int) -> Decoder:
    return Decoder(model, tp)
