"""Latent attention (DeepSeek-V2, 2024): every head's keys and values are expanded from one narrow vector a token.

This is the form that training and prefill run. Decoding folds the expansions into the queries and the output.
"""

from typing import Self

from pydantic import Field, model_validator

from dse.spec.model import FieldError, FieldMismatchError
from dse.workload.attention import Attention
from dse.workload.einsum import linear
from dse.workload.families.base import Size
from dse.workload.families.encoder import Encoder
from dse.workload.graph import BlockBuilder
from dse.workload.vector import VectorOp, elementwise


class LatentAttention(Encoder):
    """With `kv_rank`, `head_dim` is the width of a head's queries and keys, `rotary_dim` included."""

    kv_rank: Size | None = Field(None, description="of the vector that keys and values are expanded from")
    q_rank: Size | None = Field(None, description="of that of the queries; unless given they are projected directly")
    rotary_dim: Size | None = Field(None, description="the part of head_dim that is rotated; heads share that of keys")
    value_dim: Size | None = Field(None, description="head_dim - rotary_dim unless given")

    @model_validator(mode="after")
    def _is_latent(self) -> Self:
        if self.kv_rank is None:
            for key in ("q_rank", "rotary_dim", "value_dim"):
                if getattr(self, key):
                    raise FieldError(key, problem="only latent attention has it; give `kv_rank`, or set it to `null`")
            return self
        if self.rotary_dim is None:
            raise FieldError("rotary_dim", problem="missing; with `kv_rank`, give the part of head_dim that is rotated")
        if self.rotary_dim >= self.head_width:
            problem = f"must be less than head_dim = {self.head_width}, of which it is a part"
            raise FieldMismatchError("rotary_dim", problem=problem)
        if self.kv_heads not in (None, self.heads):
            raise FieldMismatchError("kv_heads", problem="with `kv_rank` each head has its own keys; set it to `null`")
        if self.qk_norm:
            raise FieldError("qk_norm", problem="with `kv_rank` the narrow vectors are normalised; set it false")
        return self

    def _attention(self, block: BlockBuilder, tokens: int, rotary: bool, causal: bool) -> None:
        if self.kv_rank is None or self.rotary_dim is None:
            return super()._attention(block, tokens, rotary, causal)
        source, heads, size, rotated = block.last, self.heads, self.head_width, self.rotary_dim
        value_dim = self.value_dim or size - rotated

        def narrow(name: str, rank: int, beside: int = 0) -> None:
            down = linear(n=tokens, k=rank + beside, c=self.hidden)
            block.product(f"{name}_down", down, source, bias=self.qkv_has_bias, replicated=True)
            norm = elementwise(self.norm, tokens * rank, rank)
            block.add(f"{name}_norm", norm, parameters=self._norm_parameters(rank))

        if self.q_rank:
            narrow("q", self.q_rank)
        queries = block.product("q_up", linear(n=tokens, k=heads * size, c=self.q_rank or self.hidden))
        narrow("kv", self.kv_rank, beside=rotated)
        values = block.product("kv_up", linear(n=tokens, k=heads * (size - rotated + value_dim), c=self.kv_rank))
        # This pass also joins the keys' one rotated part to each head's own, and so writes whole queries and keys.
        words = 2 * tokens * heads * size
        joined = VectorOp("rotary", tokens * (heads + 1) * rotated, words - tokens * (heads - 1) * rotated, words)
        keys = block.add("rotary", joined, queries, values, "kv_down")
        core = Attention(heads, heads, size, tokens, tokens, causal=causal, value_dim=value_dim)
        return self._attend(block, core, keys, values)
