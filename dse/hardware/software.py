"""A software stack: its fixed costs, and how much communication it hides."""

from collections.abc import Iterable
from typing import Annotated, Literal, Self, TypeVar

from pydantic import Field, model_validator

from dse.hardware.engine import Engine
from dse.hardware.forward_stack import ConvolutionSpeeds, ForwardStack
from dse.spec.errors import suggest
from dse.spec.fields import AnyCase, BytesOrZero, Count, Efficiency, Name, OneOrMore, Ratio, Seconds, Share, unless
from dse.spec.model import FieldError, SpecModel
from dse.spec.profile import Profile
from dse.spec.tree import tidy_key
from dse.workload.precision import Precision

Schedule = Literal["1f1b", "gpipe", "zero_bubble"]

_Model = TypeVar("_Model", bound=SpecModel)


class Overlap(SpecModel):
    """The share of each kind of traffic that is hidden, as far as there is compute to hide it behind."""

    tensor: Share = Field(0, description="of tensor-parallel traffic")
    context: Share = Field(0, description="of context-parallel traffic")
    expert: Share = Field(0, description="of traffic to and from experts")
    pipeline: Share = Field(0, description="of traffic between stages")
    data: Share = Field(0, description="of data-parallel traffic")
    slowdown: Share = Field(0, description="of hidden traffic's time, what the kernels beside it lose")


class TrainingLoop(SpecModel):
    """How a training step differs from its kernels and collectives run alone."""

    dispatch_time: Seconds = Field(0, description="the host's work for each kernel, beyond `kernel_launch`")
    sustained_share: Efficiency = Field(1, description="of a product's power-limited rate, left by busy links and HBM")
    step_overhead: Seconds = Field(0, description="of each step, in which the device waits for the host")
    product_efficiency: Efficiency = Field(1, description="of a product's speed alone")
    convolution_speed: ConvolutionSpeeds = Field(
        ConvolutionSpeeds(), description="scales `product_efficiency` for convolutions and their gradients"
    )
    attention_efficiency: Efficiency = Field(1, description="of fused attention's speed alone")
    fabric_efficiency: Efficiency = Field(1, description="of the speed alone of a collective that leaves the node")
    flash_version: Annotated[Count | None, unless("native")] = Field(
        None, description="of FlashAttention; unless given `native`, one written for the chip"
    )
    older_flash_efficiency: Efficiency = Field(1, description="for each version that it lags behind the chip")
    vector_passes: Ratio = Field(1, description="over memory, for each vector operation; below 1 where they fuse")
    optimizer_passes: Ratio = Field(1, description="over memory, in units of one fused update")
    activation_copies: Ratio = Field(1, description="of what the backward pass needs, how much is kept")
    logit_copies: Ratio = Field(1, description="that the loss makes and passes over, in units of the logits' size")
    fragmentation: Share = Field(0, description="of the tensors that come and go, what the allocator adds")
    fused_accumulation: bool = Field(True, description="a weight gradient's product adds to the gradient so far")
    keeps_8bit_copies: bool = Field(False, description="an 8-bit product keeps its narrowed inputs and weights")
    context_by: Annotated[Literal["ring", "all_to_all"], AnyCase] = Field(
        "ring", description="how context parallelism moves its data"
    )
    selective_keeps: Annotated[Literal["all_but_attention", "alternate_products"], AnyCase] = Field(
        "all_but_attention", description="what `selective` recomputation keeps"
    )
    balances_stages: bool = Field(False, description="in a table's rows: by MACs, in place of equal layers")
    schedules: Annotated[tuple[Annotated[Schedule, AnyCase], ...], OneOrMore] = Field(
        ("1f1b",), description="those that the search tries"
    )


_SPEEDS = (
    *("dispatch_time", "step_overhead", "sustained_share", "flash_version", "vector_passes", "optimizer_passes"),
    *("product_efficiency", "attention_efficiency", "older_flash_efficiency", "fabric_efficiency", "convolution_speed"),
)


class KernelCalls(SpecModel):
    """How the stack calls a GPU's kernels. The two efficiencies also slow a loop-nest chip's MACs and DRAM."""

    fused_attention: bool = Field(True, description="one flash kernel in place of two products and a softmax")
    sustained: bool = Field(False, description="the load lasts so long that the chip's power and heat settle")
    kv_cache: bool = Field(False, description="attention first copies its new keys and values into a cache")
    convolution_launch: Seconds = Field(0, description="beyond `kernel_launch`: choosing and setting up the kernel")
    gemm_efficiency: Efficiency = Field(1, description="scales the generation's rate on the matrix cores")
    load_efficiency: Efficiency = Field(1, description="scales the rate at which a product's operands reach an SM")
    quantise_efficiency: Efficiency | None = Field(
        None,
        description="of HBM's bandwidth, in a kernel that narrows an 8-bit product's inputs; none unless given",
    )
    vector_l2_share: Share = Field(0, description="of L2, in which a vector kernel meets its neighbours' data")
    operand_l2_share: Share = Field(
        0, description="of L2: operands that fit this much are still there from a past call"
    )


class Software(Profile):
    name: str = Field("software", description="shown with results")
    kernel_launch: Seconds = Field(0, description="the fixed cost of each operation")
    kernels: KernelCalls = Field(KernelCalls(), description="how it calls a GPU's kernels")
    collectives: Annotated[Literal["nccl", "ideal"], AnyCase] = Field(
        "ideal", description="sets the default links and algorithm"
    )
    collective_launch: Seconds = Field(0, description="the fixed cost of each collective, beyond its library's own")
    link_efficiency: Efficiency = Field(1, description="of a link's bandwidth that collectives reach")
    runtime_memory: BytesOrZero = Field(0, description="of each device, lost to the runtime and its buffers")
    gradient_precision: Precision = Field("fp32", description="of stored and reduced gradients")
    overlap: Overlap = Field(Overlap(), description="the share of each kind of traffic that compute can hide")
    training: TrainingLoop = Field(
        TrainingLoop(), description="how a training step differs from its kernels and collectives run alone"
    )
    forward: ForwardStack = Field(ForwardStack(), description="how it runs a whole network's forward pass")
    serving: Engine = Field(Engine(), description="the serving engine")
    options: dict[Name, "Software"] = Field(
        default_factory=dict, description="changes by name, which `use` or a table's `+option` switches on"
    )
    use: Annotated[tuple[Name, ...], OneOrMore] = Field((), description="the options that a spec switches on")

    @model_validator(mode="after")
    def _has_what_it_uses(self) -> Self:
        for name in self.use:
            if tidy_key(name) not in self.options:
                raise FieldError("use", problem=f"there is no option `{name}`; {suggest(name, self.options)}")
        return self

    def __hash__(self) -> int:
        return hash((self.name, self.kernel_launch, self.kernels))  # `options` is a dict, and software is a cache key

    def without_speeds(self) -> "Software":
        """The same for all the stacks that allow the same plans, and need the same memory for them."""
        loop = self.training.model_copy(update={key: TrainingLoop.model_fields[key].default for key in _SPEEDS})
        return Software.model_construct(
            training=loop, runtime_memory=self.runtime_memory, gradient_precision=self.gradient_precision
        )

    def option(self, name: str) -> "Software":
        return self.options[tidy_key(name)]

    def with_options(self, names: Iterable[str]) -> Self:
        software = self
        for name in names:
            software = _overlaid(software, self.option(name))
        return software


def _overlaid(model: _Model, changes: SpecModel) -> _Model:
    given = {key: getattr(changes, key) for key in changes.model_fields_set}
    inner = {key: _overlaid(getattr(model, key), new) for key, new in given.items() if isinstance(new, SpecModel)}
    return model.model_copy(update=given | inner)
