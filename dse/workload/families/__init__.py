"""Model families: each turns a few lines of YAML into a layer graph."""

from typing import Annotated

from dse.spec.model import tagged
from dse.workload.families.base import Workload
from dse.workload.families.custom import Custom
from dse.workload.families.mobilenet import MobileNetV1, MobileNetV2, MobileNetV3Large, MobileNetV3Small
from dse.workload.families.resnet import ResNet
from dse.workload.families.transformer import Transformer
from dse.workload.families.vgg import VGG
from dse.workload.families.vit import VisionTransformer

FAMILIES: dict[str, type[Workload]] = {
    "custom": Custom,
    "mobilenet_v1": MobileNetV1,
    "mobilenet_v2": MobileNetV2,
    "mobilenet_v3_large": MobileNetV3Large,
    "mobilenet_v3_small": MobileNetV3Small,
    "resnet": ResNet,
    "transformer": Transformer,
    "vgg": VGG,
    "vit": VisionTransformer,
}
AnyWorkload = Annotated[Workload, tagged("family", FAMILIES, default="custom")]

__all__ = ["FAMILIES", "AnyWorkload", "Workload"]
