"""Transformers of the BERT, GPT, Llama and DeepSeek kinds."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from dse.spec.fields import AnyCase, also_called
from dse.spec.model import FieldError
from dse.workload.einsum import linear
from dse.workload.families.base import Size, SizeOrZero
from dse.workload.families.experts import MixtureOfExperts
from dse.workload.families.latent import LatentAttention
from dse.workload.graph import Block, BlockBuilder, Graph
from dse.workload.vector import VectorOp, elementwise

Head = Literal["language", "masked_language", "sequence_classes", "token_classes", "none"]
Positions = Annotated[Literal["learned", "rotary"], also_called({"rope": "rotary"}), AnyCase]
MAX_DEFAULT_SEQ_LEN = 8192  # where a model's file states only its longest context


class Transformer(MixtureOfExperts, LatentAttention):
    vocab: Size = Field(description="tokens in the vocabulary")
    seq_len: Size = Field(description="tokens in one sample")
    positions: Positions = Field("learned", description="how they are encoded")
    max_positions: Size | None = Field(
        None,
        description="its longest context, at least seq_len; unless given, seq_len if learned, and no limit if rotary",
    )
    token_types: SizeOrZero = Field(0, description="rows of a table of segment embeddings, as in BERT")
    tied_embeddings: bool = Field(True, description="the output layer shares the embedding's weights")
    head: Annotated[Head, AnyCase] = Field("language", description="what follows the last layer")
    causal: bool | None = Field(None, description="no token sees a later one; true under a `language` head")
    classes: Size = Field(2, description="of a head that classifies")
    output_bias: bool = Field(False, description="the output layer adds one")
    predicted_share: Annotated[float, Field(gt=0, le=1)] = Field(1, description="of tokens that reach the output layer")

    @model_validator(mode="after")
    def _pools_a_sequence(self) -> Self:
        if self.pooler and self.head not in ("sequence_classes", "none"):
            raise FieldError("pooler", problem=f"it keeps one token, and a `{self.head}` head needs all; set it false")
        return self

    @model_validator(mode="after")
    def _rotates_latent_keys(self) -> Self:
        if self.kv_rank and self.positions != "rotary":
            raise FieldError("positions", problem="latent attention, which `kv_rank` asks for, needs `rotary`")
        return self

    @property
    def most_positions(self) -> int:
        return max(self.seq_len, self.max_positions or 0)

    @property
    def sample_warnings(self) -> tuple[str, ...]:
        is_cut = self.seq_len == MAX_DEFAULT_SEQ_LEN < (self.max_positions or 0)
        note = f"{self.name}: `seq_len` is {self.seq_len} unless set, though the model can take {self.max_positions}"
        return (note, *self.warnings) if is_cut else self.warnings

    def build(self) -> Graph:
        causal = self.head == "language" if self.causal is None else self.causal
        layers = self._layers(self.seq_len, rotary=self.positions == "rotary", causal=causal)
        blocks = (self._embedding(), *layers, self._head())
        return Graph(blocks, self.seq_len, self.experts, self.top_k, self.expert_imbalance)

    def _embedding(self) -> Block:
        block = BlockBuilder("embedding", self.seq_len)
        positions = self.most_positions if self.positions == "learned" else 0
        rows = self.vocab + positions + self.token_types
        block.add("lookup", elementwise("embedding", self.seq_len * self.hidden), parameters=rows * self.hidden)
        return block.build()

    def _head(self) -> Block:
        block = self._start_head(self.seq_len)
        if self.head == "none":
            return block.build()
        predicted = 1 if self.head == "sequence_classes" else max(1, round(self.seq_len * self.predicted_share))
        if self.head == "masked_language":
            block.product("transform", linear(n=predicted, k=self.hidden, c=self.hidden), bias=True)
            block.vector("transform_activation", "gelu")
            self._norm(block, "transform_norm")
        predicts_words = self.head in ("language", "masked_language")
        choices = self.vocab if predicts_words else self.classes
        block.product(
            "logits", linear(n=predicted, k=choices, c=self.hidden), tied=predicts_words and self.tied_embeddings
        )
        loss = VectorOp("cross_entropy", block.output_words, block.output_words, predicted, row=choices)
        block.add("loss", loss, parameters=choices * self.output_bias)  # a tied layer has no parameters of its own
        return block.build()
