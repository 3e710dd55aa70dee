"""What convolutional families share."""

from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from pydantic import Field

from dse.workload.einsum import convolution, linear
from dse.workload.families.base import Size, SizeOrZero, Workload
from dse.workload.graph import Block, BlockBuilder, Graph
from dse.workload.vector import pooling


class ImageWorkload(Workload):
    image_size: Size = Field(224, description="the side of the input, in pixels")
    channels: Size = Field(3, description="of the input")
    classes: SizeOrZero = Field(1000, description="0 leaves the classifier out")


class FeatureMap(NamedTuple):
    """A square activation, and the layer that made it."""

    source: str
    channels: int
    side: int


class ImageBlock(BlockBuilder):
    """A block that follows the shape of its feature map. Outputs are padded to ceil(input / stride)."""

    def __init__(self, name: str, channels: int, side: int) -> None:
        super().__init__(name, channels * side**2)
        self.channels, self.side = channels, side
        self.input = self.output

    @property
    def output(self) -> FeatureMap:
        return FeatureMap(self.last, self.channels, self.side)

    def then(self, name: str) -> "ImageBlock":
        return ImageBlock(name, self.channels, self.side)

    def conv(
        self,
        name: str,
        channels: int,
        size: int = 1,
        *,
        stride: int = 1,
        groups: int = 1,
        activation: str | None = "relu",
        norm: bool = True,
        bias: bool = False,
        of: FeatureMap | None = None,
    ) -> str:
        """A convolution with its batch norm and activation, which is a kind of vector operation."""
        of = of or self.output
        self.channels, self.side = channels, -(-of.side // stride)
        shape = {"p": self.side, "q": self.side, "r": size, "s": size, "stride": stride}
        product = convolution(g=groups, k=channels // groups, c=of.channels // groups, **shape)
        self.product(name, product, of.source, bias=bias)
        if norm:
            self.vector(f"{name}_norm", "batchnorm", parameters=2 * channels)
        return self.vector(f"{name}_{activation}", activation) if activation else self.last

    def dense(self, name: str, features: int, activation: str | None = None) -> str:
        """A linear layer with a bias, on the whole feature map."""
        self.product(name, linear(n=1, k=features, c=self.channels * self.side**2), bias=True)
        self.channels, self.side = features, 1
        return self.vector(f"{name}_{activation}", activation) if activation else self.last

    def pool(self, size: int, stride: int, name: str = "pool", of: FeatureMap | None = None) -> FeatureMap:
        of = of or self.output
        self.channels, self.side = of.channels, -(-of.side // stride)
        reads, writes = of.channels * of.side**2, self.channels * self.side**2
        self.add(name, pooling(reads, writes, size**2), of.source)
        return self.output

    def classify(self, classes: int) -> None:
        self.pool(self.side, self.side)
        if classes:
            self.dense("classifier", classes)


def chain(builders: list[ImageBlock]) -> Graph:
    """The blocks in order, with each run of equal ones held once."""
    blocks: list[Block] = []
    for _, run in groupby((builder.build() for builder in builders), key=lambda b: (b.layers, b.input_words)):
        first, *rest = run
        blocks.append(replace(first, repeat=1 + len(rest)))
    return Graph(tuple(blocks))
