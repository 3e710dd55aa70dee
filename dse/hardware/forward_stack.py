"""What a software stack does with a whole network's forward pass, beyond calling its kernels."""

from typing import Annotated, Literal

from pydantic import Field

from dse.spec.fields import AnyCase, Efficiency, Ratio, Seconds
from dse.spec.model import SpecModel

Fusion = Literal["none", "chains", "epilogues"]
Passes = Annotated[float, Field(ge=0, le=1000)]


class ConvolutionSpeeds(SpecModel):
    """Of the kernels that a library picks on a GPU, over the speed of the generation's."""

    dense: Ratio = Field(1, description="of convolutions with one group")
    grouped: Ratio = Field(1, description="of those with several")
    depthwise: Ratio = Field(1, description="of those with a group for each channel")


class LoopNestLibrary(SpecModel):
    """A library of products for a chip that runs loop nests, which has no generation to hold its losses."""

    efficiency: Efficiency = Field(1, description="of the speed of a product's best mapping")
    packing_passes: Passes = Field(0, description="over a product's weights in every call, to block them")
    filter_passes: Passes = Field(0, description="as `packing_passes`, for filters larger than 1x1")
    paging_passes: Passes = Field(0, description="more, where a convolution's packed copy needs fresh pages")


class ForwardStack(SpecModel):
    fusion: Annotated[Fusion, AnyCase] = Field("epilogues", description="which vector operations share a kernel")
    keeps_on_chip: bool = Field(True, description="activations and weights that fit stay there between layers")
    autocast: bool = Field(False, description="beside 16-bit products, weights, norms and their sums are in fp32")
    kernel_gap: Seconds = Field(0, description="for which a GPU idles between kernels, however early they are launched")
    vector_passes: Ratio = Field(1, description="over memory, for each vector kernel")
    layout_passes: Passes = Field(0, description="to transpose a convolution's tensors, unless it is 1x1 or depthwise")
    convolution_speed: ConvolutionSpeeds = Field(
        ConvolutionSpeeds(), description="on a GPU, over the speed of the generation's kernel"
    )
    loop_nest: LoopNestLibrary = Field(
        LoopNestLibrary(), description="the library's losses on a chip that runs loop nests"
    )
