"""VGG (Simonyan and Zisserman, 2015).

The two hidden dense layers are convolutions over the whole feature map, as that paper runs them for testing.
"""

from typing import Annotated

from pydantic import Field

from dse.spec.fields import Count
from dse.workload.einsum import convolution
from dse.workload.families.image import ImageBlock, ImageWorkload, chain
from dse.workload.graph import Graph

_WIDTHS = (64, 128, 256, 512, 512)
_HIDDEN = 4096


class VGG(ImageWorkload):
    depths: tuple[Annotated[Count, Field(le=128)], ...] = Field(
        min_length=1, max_length=len(_WIDTHS), description="convolutions in each stage"
    )
    batch_norm: bool = Field(False, description="whether one follows each convolution")

    def build(self) -> Graph:
        blocks: list[ImageBlock] = []
        for stage, (depth, width) in enumerate(zip(self.depths, _WIDTHS, strict=False)):
            for index in range(depth):
                name = f"stage{stage + 1}_{index + 1}"
                blocks.append(blocks[-1].then(name) if blocks else ImageBlock(name, self.channels, self.image_size))
                blocks[-1].conv("conv", width, 3, norm=self.batch_norm, bias=True)
            blocks[-1].pool(2, stride=2)
        head = blocks[-1].then("head")
        for name in ("first", "second"):
            whole_map = convolution(k=_HIDDEN, c=head.channels, p=1, q=1, r=head.side, s=head.side)
            head.product(name, whole_map, bias=True)
            head.vector(f"{name}_relu", "relu")
            head.channels, head.side = _HIDDEN, 1
        if self.classes:
            head.dense("classifier", self.classes)
        return chain([*blocks, head])
