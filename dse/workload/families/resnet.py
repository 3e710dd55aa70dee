"""ResNets (He et al., 2016), with a bottleneck's stride on its 3x3 convolution as in torchvision.

`groups` makes a ResNeXt (Xie et al., 2017), `base_width` a wide ResNet (Zagoruyko and Komodakis, 2016), and the `deep`
stem a ResNet-D (He et al., 2019).
"""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from dse.spec.fields import AnyCase, Count
from dse.spec.model import FieldMismatchError
from dse.workload.families.base import Size
from dse.workload.families.image import ImageBlock, ImageWorkload, chain
from dse.workload.graph import Graph


class ResNet(ImageWorkload):
    depths: tuple[Annotated[Count, Field(le=128)], ...] = Field(
        min_length=1, max_length=6, description="blocks in each stage"
    )
    block: Annotated[Literal["bottleneck", "basic"], AnyCase] = Field(
        "bottleneck", description="three convolutions, or two"
    )
    stem: Annotated[Literal["plain", "deep"], AnyCase] = Field(
        "plain", description="one 7x7 convolution; or three 3x3, and then a pool does a shortcut's striding"
    )
    stem_width: Size = Field(64, description="the channels that leave the stem")
    groups: Size = Field(1, description="of a bottleneck's 3x3 convolution")
    base_width: Size = Field(64, description="the channels of one such group, in a stage that puts out 256")
    widths: tuple[Annotated[Size, Field(ge=4)], ...] = Field(
        (), description="the channels that leave each stage; unless given, doubling from 256, or from 64 if `basic`"
    )

    @model_validator(mode="after")
    def _each_stage_has_a_width(self) -> Self:
        if self.widths and len(self.widths) != len(self.depths):
            raise FieldMismatchError("widths", problem=f"give one for each of the {len(self.depths)} `depths`")
        return self

    @model_validator(mode="after")
    def _groups_are_a_bottleneck_s(self) -> Self:
        if self.block == "basic" and (self.groups, self.base_width) != (1, 64):
            key = "groups" if self.groups > 1 else "base_width"
            raise FieldMismatchError(key, problem="only a `bottleneck` block has this; remove it")
        return self

    def build(self) -> Graph:
        stem = ImageBlock("stem", self.channels, self.image_size)
        if self.stem == "deep":
            stem.conv("first", -(-self.stem_width // 2), 3, stride=2)
            stem.conv("second", stem.channels, 3)
            stem.conv("third", self.stem_width, 3)
        else:
            stem.conv("conv", self.stem_width, 7, stride=2)
        stem.pool(3, stride=2)
        blocks, first_width = [stem], 256 if self.block == "bottleneck" else 64
        widths = self.widths or [first_width << stage for stage in range(len(self.depths))]
        for stage, (depth, width) in enumerate(zip(self.depths, widths, strict=False)):
            for index in range(depth):
                blocks.append(blocks[-1].then(f"stage{stage + 1}_{index + 1}"))
                self._residual(blocks[-1], width, stride=2 if stage and not index else 1)
        head = blocks[-1].then("head")
        head.classify(self.classes)
        return chain([*blocks, head])

    def _residual(self, block: ImageBlock, width: int, stride: int) -> None:
        if self.block == "bottleneck":
            inner = self.groups * max(1, width // 4 * self.base_width // 64)
            block.conv("reduce", inner)
            block.conv("conv", inner, 3, stride=stride, groups=self.groups)
            branch = block.conv("expand", width, activation=None)
        else:
            block.conv("first", width, 3, stride=stride)
            branch = block.conv("second", width, 3, activation=None)
        shortcut = block.input.source
        if stride > 1 and self.stem == "deep":
            pooled = block.pool(stride, stride, "shortcut_pool", of=block.input)
            shortcut = block.conv("shortcut", width, activation=None, of=pooled)
        elif stride > 1 or width != block.input.channels:
            shortcut = block.conv("shortcut", width, stride=stride, activation=None, of=block.input)
        block.vector("sum", "add", branch, shortcut)
        block.vector("relu", "relu")
