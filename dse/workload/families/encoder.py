"""What transformers of text and of images share: the repeated layer, and the start of the head."""

from collections.abc import Callable
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from dse.spec.fields import AnyCase
from dse.spec.model import FieldError, FieldMismatchError
from dse.workload.attention import Attention
from dse.workload.dropout import with_dropout
from dse.workload.einsum import linear
from dse.workload.families.base import Depth, Size, Workload
from dse.workload.graph import BLOCK_INPUT, Block, BlockBuilder, Graph
from dse.workload.vector import elementwise

_AddsMlp = Callable[[BlockBuilder, int, str], None]  # to a block, for so many tokens, reading this layer


class Encoder(Workload):
    layers: Depth = Field(description="how many transformer layers")
    hidden: Size = Field(description="the model's width")
    heads: Size = Field(description="of attention's queries")
    ffn_hidden: Size | None = Field(None, description="4 x hidden unless given")
    kv_heads: Size | None = Field(None, description="heads unless given")
    head_dim: Size | None = Field(None, description="hidden / heads unless given")
    gated_mlp: bool = Field(False, description="the MLP has a gate, as in SwiGLU")
    bias: bool = Field(True, description="its products add one")
    qkv_bias: bool | None = Field(None, description="bias unless given")
    mlp_bias: bool | None = Field(None, description="bias unless given")
    norm: Annotated[Literal["layernorm", "rmsnorm"], AnyCase] = Field(
        "layernorm", description="the kind of normalisation"
    )
    norms_per_layer: Size = Field(2, description="1: attention and the MLP share it; 4: one also follows each")
    qk_norm: bool = Field(False, description="each head's queries and keys are normalised")
    dropout: bool = Field(False, description="on attention's weights, in training")
    pooler: bool = Field(False, description="a dense layer on one token, before any classifier")

    @model_validator(mode="after")
    def _is_a_layer(self) -> Self:
        if self.head_dim is None and self.hidden % self.heads:
            raise FieldMismatchError(
                "heads", problem=f"{self.heads} does not divide hidden = {self.hidden}; give `head_dim`"
            )
        if self.kv_heads and self.heads % self.kv_heads:
            raise FieldMismatchError("kv_heads", problem=f"must divide heads = {self.heads}")
        if self.norms_per_layer not in (1, 2, 4):
            raise FieldError("norms_per_layer", problem=f"must be 1, 2 or 4, not {self.norms_per_layer}")
        return self

    @property
    def training_graph(self) -> Graph:
        return with_dropout(self.graph) if self.dropout else self.graph

    def _layers(self, tokens: int, *, rotary: bool = False, causal: bool = False) -> tuple[Block, ...]:
        return (self._layer("layer", tokens, rotary, causal, self._mlp).build(repeat=self.layers),)

    def _layer(self, name: str, tokens: int, rotary: bool, causal: bool, mlp: _AddsMlp) -> BlockBuilder:
        block = BlockBuilder(name, tokens * self.hidden)
        shared = self._norm(block, "attention_norm")
        self._attention(block, tokens, rotary, causal)
        residual = self._residual(block, "attention", BLOCK_INPUT)
        mlp(block, tokens, shared if self.norms_per_layer == 1 else self._norm(block, "mlp_norm"))
        self._residual(block, "mlp", residual)
        return block

    def _attention(self, block: BlockBuilder, tokens: int, rotary: bool, causal: bool) -> None:
        kv_heads, size = self.kv_heads or self.heads, self.head_width
        qkv = linear(n=tokens, k=(self.heads + 2 * kv_heads) * size, c=self.hidden)
        values = block.product("qkv", qkv, bias=self.qkv_has_bias)
        compared_words = tokens * (self.heads + kv_heads) * size
        if self.qk_norm:
            block.add(
                "qk_norm", elementwise(self.norm, compared_words, size), parameters=2 * self._norm_parameters(size)
            )
        keys = block.add("rotary", elementwise("rotary", compared_words)) if rotary else block.last
        self._attend(block, Attention(self.heads, kv_heads, size, tokens, tokens, causal=causal), keys, values)

    def _attend(self, block: BlockBuilder, core: Attention, keys: str, values: str) -> None:
        """The layer named `keys` also holds the queries."""
        scores, softmax, context = core.unfused()
        block.add("scores", scores, keys, keys, attention_core=True)
        weights = block.add("softmax", softmax, attention_core=True, causal=core.causal)
        block.add("context", context, weights, values, attention_core=True)
        block.product(
            "projection", linear(n=core.queries, k=self.hidden, c=self.heads * core.value_width), bias=self.bias
        )

    def _mlp(self, block: BlockBuilder, tokens: int, source: str, width: int | None = None) -> None:
        width, bias = width or self.mlp_width, self.mlp_has_bias
        block.product("mlp_up", linear(n=tokens, k=width * (1 + self.gated_mlp), c=self.hidden), source, bias=bias)
        block.add("activation", elementwise(self._activation, tokens * width))
        block.product("mlp_down", linear(n=tokens, k=self.hidden, c=width), bias=bias)

    @property
    def head_width(self) -> int:
        return self.head_dim or self.hidden // self.heads

    @property
    def qkv_has_bias(self) -> bool:
        return self.bias if self.qkv_bias is None else self.qkv_bias

    @property
    def mlp_width(self) -> int:
        return self.ffn_hidden or 4 * self.hidden

    @property
    def mlp_has_bias(self) -> bool:
        return self.bias if self.mlp_bias is None else self.mlp_bias

    @property
    def _activation(self) -> str:
        return "silu_mul" if self.gated_mlp else "gelu"

    def _residual(self, block: BlockBuilder, branch: str, shortcut: str) -> str:
        if self.norms_per_layer == 4:
            self._norm(block, f"{branch}_output_norm")
        return block.vector(f"{branch}_sum", "add", block.last, shortcut)

    def _start_head(self, tokens: int) -> BlockBuilder:
        block = BlockBuilder("head", tokens * self.hidden)
        self._norm(block, "norm")
        if self.pooler:
            block.product("pooler", linear(n=1, k=self.hidden, c=self.hidden), bias=True)
            block.vector("pooler_activation", "activation")
        return block

    def _norm(self, block: BlockBuilder, name: str) -> str:
        return block.vector(name, self.norm, parameters=self._norm_parameters(self.hidden), row=self.hidden)

    def _norm_parameters(self, width: int) -> int:
        return width * (2 if self.norm == "layernorm" else 1)
