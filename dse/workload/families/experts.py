"""Mixtures of experts (Shazeer et al., 2017): a router sends each token to a few of many MLPs."""

from math import sqrt
from typing import Annotated, Self

from pydantic import Field, model_validator

from dse.spec.fields import Whole
from dse.spec.model import FieldMismatchError
from dse.workload.einsum import linear
from dse.workload.families.base import Size, SizeOrZero
from dse.workload.families.encoder import Encoder
from dse.workload.graph import Block, BlockBuilder
from dse.workload.vector import VectorOp, elementwise


class MixtureOfExperts(Encoder):
    """With more than one expert, `ffn_hidden` is the width of each."""

    experts: Size = Field(1, description="the MLPs in a layer, each `ffn_hidden` wide")
    top_k: Size = Field(1, description="the experts that each token is sent to")
    shared_experts: SizeOrZero = Field(0, description="further ones that every token passes")
    dense_layers: Whole = Field(0, description="leading layers that have a plain MLP")
    dense_ffn_hidden: Size | None = Field(None, description="(top_k + shared_experts) x ffn_hidden unless given")
    expert_imbalance: Annotated[float, Field(ge=0, strict=True)] = Field(
        0, description="the standard deviation of the experts' loads over their mean"
    )

    @model_validator(mode="after")
    def _is_a_mixture(self) -> Self:
        if self.top_k > self.experts:
            raise FieldMismatchError("top_k", problem=f"must be at most experts = {self.experts}")
        for key in ("shared_experts", "dense_layers", "dense_ffn_hidden", "expert_imbalance"):
            if self.experts == 1 and getattr(self, key):
                raise FieldMismatchError(
                    key, problem="needs a mixture; give more than 1 `experts`, or set it to `null`"
                )
        if self.dense_layers >= self.layers:
            problem = f"must be fewer than layers = {self.layers}, or no layer has experts"
            raise FieldMismatchError("dense_layers", problem=problem)
        if self.expert_imbalance > (most := sqrt(self.experts / self.top_k - 1)):
            problem = f"must be at most {most:.4g}, at which every token goes to the same {self.top_k} of the experts"
            raise FieldMismatchError("expert_imbalance", problem=problem)
        return self

    def _layers(self, tokens: int, *, rotary: bool = False, causal: bool = False) -> tuple[Block, ...]:
        if self.experts == 1:
            return super()._layers(tokens, rotary=rotary, causal=causal)
        mixed = self._layer("layer", tokens, rotary, causal, self._mixture).build(self.layers - self.dense_layers)
        if not self.dense_layers:
            return (mixed,)
        return self._layer("dense_layer", tokens, rotary, causal, self._dense).build(self.dense_layers), mixed

    def _dense(self, block: BlockBuilder, tokens: int, source: str) -> None:
        width = self.dense_ffn_hidden or (self.top_k + self.shared_experts) * self.mlp_width
        self._mlp(block, tokens, source, width)

    def _mixture(self, block: BlockBuilder, tokens: int, source: str) -> None:
        words, sent_words = tokens * self.hidden, tokens * self.top_k * self.hidden
        block.product("router", linear(n=tokens, k=self.experts, c=self.hidden), source, replicated=True)
        gates = block.vector("router_softmax", "softmax", row=self.experts)
        block.add("dispatch", VectorOp("move", sent_words, words, sent_words), source)
        self._routed_experts(block, tokens * self.top_k)
        routed = block.add("combine", VectorOp("mul", sent_words, sent_words, words), block.last, gates)
        if self.shared_experts:
            self._mlp(block, tokens, source, self.shared_experts * self.mlp_width)
            block.vector("shared_sum", "add", block.last, routed)

    def _routed_experts(self, block: BlockBuilder, sent_rows: int) -> None:
        """The rows are spread evenly. An expert that gets none does not run, but its parameters count."""
        busy, rows, width = min(self.experts, sent_rows), -(-sent_rows // self.experts), self.mlp_width

        def product(name: str, k: int, c: int) -> None:
            parameters = self.experts * k * (c + self.mlp_has_bias)
            block.add(name, linear(g=busy, n=rows, k=k, c=c), parameters=parameters, routed=True)

        product("expert_up", k=width * (1 + self.gated_mlp), c=self.hidden)
        block.add("expert_activation", elementwise(self._activation, busy * rows * width), routed=True)
        product("expert_down", k=self.hidden, c=width)
