"""What the kernels of a GPU generation look like, and the share of the data sheet that they reach."""

from typing import Annotated

from pydantic import Field, field_validator

from dse.spec.fields import Bytes, Count, Efficiency, Name, Ratio, Seconds, Share
from dse.spec.loader import ships_part
from dse.spec.model import SpecModel
from dse.spec.profile import Profile

VECTOR_CORE_PRECISIONS = ("fp32", "int32")  # a GPU has no matrix instructions for these
_Choices = Annotated[tuple[Annotated[Count, Field(le=4096)], ...], Field(min_length=1, max_length=32)]


class ConvolutionKernel(SpecModel):
    """How an implicit GEMM differs from a plain one on the same cores. It never splits its reduction."""

    pixel_sides: _Choices = Field(description="the output pixels that a tile may span")
    channel_sides: _Choices = Field(description="the output channels that a tile may span")
    channel_step: Bytes = Field(description="each filter tap's input channels are padded to a multiple of this")
    compute_share: Ratio = Field(description="of the plain GEMM's rate")
    load_share: Ratio = Field(description="of the plain GEMM's; above 1, taps find their inputs in the SM's cache")


class GemmKernel(SpecModel):
    tile_sides: _Choices = Field(description="the sides that a tile of outputs may have")
    splits: _Choices = Field(description="ways to split the reduction across SMs")
    stages: Count = Field(description="operand slices staged in shared memory at once")
    stage_depth: Bytes = Field(description="of one slice, along the reduction")
    accumulator_share: Efficiency = Field(description="of the registers that accumulators may fill")
    instruction_side: Count = Field(description="outputs that one read of an operand serves")
    instruction_depth: Bytes = Field(description="of the reduction, between two updates of an accumulator")
    compute_efficiency: Efficiency = Field(description="of the data sheet's rate")
    balanced_side: Ratio = Field(description="of the square tile that loads in the time its MACs take at their peak")
    least_rows: Ratio = Field(description="a slice of fewer operand rows arrives no sooner")
    tile_time: Seconds = Field(description="a tile's prologue")
    tail_saving: Share = Field(description="of a last wave's idle share, won back because its tiles run faster")
    convolution: ConvolutionKernel = Field(description="how an implicit GEMM differs from a plain one")


class EightBitKernel(SpecModel):
    """How a GEMM of 8-bit words differs from a 16-bit one."""

    tile_sides: _Choices = Field(description="the sides that a tile of outputs may have")
    splits: _Choices = Field(description="ways to split the reduction across SMs")
    compute_share: Ratio = Field(description="of the 16-bit GEMM's efficiency")
    scaling_time: Seconds = Field(description="for each tile, to fetch and apply its operands' scales")


class Waves(SpecModel):
    """What every tiled product pays, whichever cores it runs on."""

    memory_efficiency: Efficiency = Field(description="of HBM's bandwidth")
    l2_efficiency: Efficiency = Field(description="of all the SMs' ports, for operands that are already in L2")
    start_time: Seconds = Field(description="of a call, beyond its launch")
    ramp_time: Seconds = Field(description="lost while HBM's traffic builds up to its full rate")
    split_time: Seconds = Field(description="the kernel that sums a split reduction")


class AttentionPhase(SpecModel):
    start_time: Seconds = Field(description="of a call, beyond its launch")
    task_time: Seconds = Field(description="the prologue of one block of queries")


class AttentionKernel(SpecModel):
    query_sides: _Choices = Field(description="the queries that a block may hold")
    key_sides: _Choices = Field(description="the keys that a block may hold")
    splits: _Choices = Field(description="ways to split cached keys across SMs")
    flash_version: Count = Field(3, description="the first FlashAttention that was written for such a chip")
    packs_heads: bool = Field(description="whether heads that share keys share a block of queries in prefill too")
    compute_share: Ratio = Field(description="of a GEMM's rate")
    memory_efficiency: Efficiency = Field(description="of HBM's bandwidth")
    balanced_side: Ratio = Field(description="of the square block that loads in the time its MACs take at their peak")
    split_time: Seconds = Field(description="the kernel that joins split keys")
    prefill: AttentionPhase = Field(description="fixed costs over whole sequences")
    decode: AttentionPhase = Field(description="fixed costs over cached keys")


class VectorPorts(SpecModel):
    """The share of an SM's port that each kernel uses, if every word is counted as four bytes."""

    add: Efficiency = Field(description="also of `mul`, `move`, `relu`, `embedding` and `adam`")
    gelu: Efficiency = Field(description="also of `activation`, `batchnorm`, `pool`, `rotary` and direct convolutions")
    silu_mul: Efficiency = Field(description="of a gated activation")
    layernorm: Efficiency = Field(description="of a layer norm")
    rmsnorm: Efficiency = Field(description="of an RMS norm")
    softmax: Efficiency = Field(description="also of `cross_entropy`")


class RowsInFlight(SpecModel):
    """Rows that an SM has begun and not finished. Those that L2 cannot hold are read from HBM on every pass."""

    layernorm: Ratio = Field(description="in a layer norm")
    rmsnorm: Ratio = Field(description="in an RMS norm")
    softmax: Ratio = Field(description="in a softmax")


class VectorKernels(SpecModel):
    memory_efficiency: Efficiency = Field(description="of HBM's bandwidth")
    row_time: Seconds = Field(description="of a kernel that reduces rows, beyond its launch")
    port_efficiency: VectorPorts = Field(
        description="the share of an SM's port that each kernel uses, if every word is counted as four bytes"
    )
    rows_in_flight: RowsInFlight = Field(description="rows that an SM has begun and not finished, which L2 must hold")


class Generation(Profile):
    name: str = Field("generation", description="shown with results")
    scale_up: Name = Field(description="the shipped profile of the links between such GPUs")
    best_matmul: Efficiency = Field(1, description="the most of the data sheet's rate that was ever measured")
    sustained_matmul: Efficiency = Field(1, description="the most of its rate that it holds under a lasting load")
    waves: Waves = Field(description="what every tiled product pays")
    gemm: GemmKernel = Field(description="on the matrix cores")
    gemm_8bit: EightBitKernel = Field(description="how a GEMM of 8-bit words differs from a 16-bit one")
    fp32_gemm: GemmKernel = Field(description="on the vector cores")
    attention: AttentionKernel = Field(description="the fused attention kernel")
    vector: VectorKernels = Field(description="element-wise and row-wise kernels")

    def gemm_on(self, vector_cores: bool) -> GemmKernel:
        return self.fp32_gemm if vector_cores else self.gemm

    @field_validator("scale_up")
    @classmethod
    def _names_shipped_links(cls, name: str) -> str:
        if not ships_part("scale_up", name):
            raise ValueError(f"`{name}` is none of the scale-up links in `dse list`; name your own at the spec's top")
        return name
