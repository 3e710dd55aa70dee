"""MobileNets V1 (Howard et al., 2017), V2 (Sandler et al., 2018) and V3 (Howard et al., 2019)."""

from typing import Annotated, ClassVar, NamedTuple

from pydantic import Field

from dse.workload.families.image import ImageBlock, ImageWorkload, chain
from dse.workload.graph import BLOCK_INPUT, Graph
from dse.workload.vector import VectorOp

_HARD_SWISH = _HARD_SIGMOID = "activation"


class _Stage(NamedTuple):
    repeats: int
    kernel: int
    expansion: float
    channels: int
    stride: int  # of the first repeat
    excites: bool = False
    activation: str = "relu"


class _MobileNet(ImageWorkload):
    width: Annotated[float, Field(gt=0, le=64)] = Field(1, description="multiplies every layer's channels")

    stages: ClassVar[tuple[_Stage, ...]]

    def build(self) -> Graph:
        blocks = [ImageBlock("stem", self.channels, self.image_size)]
        self._stem(blocks[0])
        for number, stage in enumerate(self.stages):
            for index in range(stage.repeats):
                blocks.append(blocks[-1].then(f"stage{number + 1}_{index + 1}"))
                self._block(blocks[-1], stage, 1 if index else stage.stride)
        head = blocks[-1].then("head")
        self._head(head)
        return chain([*blocks, head])

    def _stem(self, stem: ImageBlock) -> None:
        stem.conv("conv", self._scaled(32), 3, stride=2)

    def _block(self, block: ImageBlock, stage: _Stage, stride: int) -> None:
        """An inverted residual."""
        if stage.expansion > 1:
            block.conv("expand", _rounded(block.channels * stage.expansion), activation=stage.activation)
        inner = block.channels
        block.conv("depthwise", inner, stage.kernel, stride=stride, groups=inner, activation=stage.activation)
        if stage.excites:
            _squeeze_and_excite(block)
        block.conv("project", self._scaled(stage.channels), activation=None)
        if stride == 1 and block.channels == block.input.channels:
            block.vector("sum", "add", block.last, BLOCK_INPUT)

    def _head(self, head: ImageBlock) -> None:
        head.classify(self.classes)

    def _scaled(self, channels: int) -> int:
        return _rounded(channels * self.width)


class MobileNetV1(_MobileNet):
    stages = (
        _Stage(1, 3, 1, 64, 1),
        _Stage(2, 3, 1, 128, 2),
        _Stage(2, 3, 1, 256, 2),
        _Stage(6, 3, 1, 512, 2),
        _Stage(2, 3, 1, 1024, 2),
    )

    def _block(self, block: ImageBlock, stage: _Stage, stride: int) -> None:
        block.conv("depthwise", block.channels, stage.kernel, stride=stride, groups=block.channels)
        block.conv("project", self._scaled(stage.channels))


class MobileNetV2(_MobileNet):
    stages = (
        _Stage(1, 3, 1, 16, 1),
        _Stage(2, 3, 6, 24, 2),
        _Stage(3, 3, 6, 32, 2),
        _Stage(4, 3, 6, 64, 2),
        _Stage(3, 3, 6, 96, 1),
        _Stage(3, 3, 6, 160, 2),
        _Stage(1, 3, 6, 320, 1),
    )

    def _head(self, head: ImageBlock) -> None:
        head.conv("conv", max(1280, self._scaled(1280)))
        head.classify(self.classes)


class _MobileNetV3(_MobileNet):
    features: ClassVar[int]  # that the classifier reads

    def _stem(self, stem: ImageBlock) -> None:
        stem.conv("conv", self._stem_width, 3, stride=2, activation=_HARD_SWISH)

    @property
    def _stem_width(self) -> int:
        return self._scaled(16)

    def _head(self, head: ImageBlock) -> None:
        head.conv("conv", self._scaled(6 * self.stages[-1].channels), activation=_HARD_SWISH)
        head.pool(head.side, head.side)
        head.dense("features", self.features, _HARD_SWISH)
        if self.classes:
            head.dense("classifier", self.classes)


class MobileNetV3Large(_MobileNetV3):
    features = 1280
    stages = (
        _Stage(1, 3, 1, 16, 1),
        _Stage(1, 3, 4, 24, 2),
        _Stage(1, 3, 3, 24, 1),
        _Stage(3, 5, 3, 40, 2, excites=True),
        _Stage(1, 3, 6, 80, 2, activation=_HARD_SWISH),
        _Stage(1, 3, 2.5, 80, 1, activation=_HARD_SWISH),
        _Stage(2, 3, 2.3, 80, 1, activation=_HARD_SWISH),
        _Stage(2, 3, 6, 112, 1, excites=True, activation=_HARD_SWISH),
        _Stage(3, 5, 6, 160, 2, excites=True, activation=_HARD_SWISH),
    )


class MobileNetV3Small(_MobileNetV3):
    features = 1024
    stages = (
        _Stage(1, 3, 1, 16, 2, excites=True),
        _Stage(1, 3, 4.5, 24, 2),
        _Stage(1, 3, 3.67, 24, 1),
        _Stage(1, 5, 4, 40, 2, excites=True, activation=_HARD_SWISH),
        _Stage(2, 5, 6, 40, 1, excites=True, activation=_HARD_SWISH),
        _Stage(2, 5, 3, 48, 1, excites=True, activation=_HARD_SWISH),
        _Stage(3, 5, 6, 96, 2, excites=True, activation=_HARD_SWISH),
    )

    @property
    def _stem_width(self) -> int:
        return 16 if self.width < 0.75 else self._scaled(16)


def _rounded(channels: float) -> int:
    """The nearest multiple of 8, or the next one up if that would lose more than a tenth."""
    rounded = max(8, int(channels + 4) // 8 * 8)
    return rounded + 8 if rounded < 0.9 * channels else rounded


def _squeeze_and_excite(block: ImageBlock) -> None:
    """Each channel is scaled by a gate that two small layers find from all the channels' means."""
    features, words = block.output, block.output_words
    block.pool(block.side, block.side, "squeeze")
    block.dense("narrow", _rounded(features.channels / 4), "relu")
    gates = block.dense("excite", features.channels, _HARD_SIGMOID)
    block.side = features.side
    block.add("scale", VectorOp("mul", words, words + features.channels, words), features.source, gates)
