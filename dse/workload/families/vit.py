"""Vision transformers (Dosovitskiy et al., 2021)."""

from typing import Self

from pydantic import Field, model_validator

from dse.spec.model import FieldMismatchError
from dse.workload.einsum import convolution, linear
from dse.workload.families.base import Size
from dse.workload.families.encoder import Encoder
from dse.workload.families.image import ImageWorkload
from dse.workload.graph import BlockBuilder, Graph
from dse.workload.vector import VectorOp


class VisionTransformer(Encoder, ImageWorkload):
    patch_size: Size = Field(16, description="the side of a patch, in pixels")

    @model_validator(mode="after")
    def _has_a_patch(self) -> Self:
        if self.patch_size > self.image_size:
            raise FieldMismatchError("patch_size", problem=f"must be at most image_size = {self.image_size}")
        return self

    def build(self) -> Graph:
        side, patch = self.image_size // self.patch_size, self.patch_size
        tokens = side**2 + 1  # the patches and a class token
        words = tokens * self.hidden
        stem = BlockBuilder("embedding", self.channels * self.image_size**2)
        patches = convolution(k=self.hidden, c=self.channels, p=side, q=side, r=patch, s=patch, stride=patch)
        stem.product("patches", patches, bias=True)
        stem.add("positions", VectorOp("add", words, stem.output_words, words), parameters=words + self.hidden)
        head = self._start_head(tokens)
        if self.classes:
            head.product("classifier", linear(n=1, k=self.classes, c=self.hidden), bias=True)
        return Graph((stem.build(), *self._layers(tokens), head.build()), tokens_per_sample=tokens)
