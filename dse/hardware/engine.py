"""A serving engine: how it forms its steps and keeps its cache, and how a step differs from its kernels run alone."""

from typing import Annotated, Literal

from pydantic import Field

from dse.spec.fields import AnyCase, Count, Efficiency, Ratio, Seconds, Share, Whole, unless
from dse.spec.model import SpecModel

MAX_TOKENS = 2**24  # of a request, or in a step
MAX_RUNNING = MAX_DELAY_STEPS = 2**16

Scheduler = Literal["prompts_first", "chunked_prefill"]
Tokens = Annotated[Count, Field(le=MAX_TOKENS)]


class Engine(SpecModel):
    scheduler: Annotated[Scheduler, AnyCase] = Field(
        "chunked_prefill", description="whether prompts run in chunks beside decoding, or whole and first"
    )
    token_budget: Tokens = Field(8192, description="the most in one micro-batch")
    max_running: Annotated[Count, Field(le=MAX_RUNNING)] = Field(1024, description="requests, for each stage")
    block_tokens: Annotated[Count, Field(le=4096)] = Field(16, description="in one page of the cache")
    watermark: Share = Field(0.01, description="of the cache's blocks, which an admission must leave free")
    reserves_output: bool = Field(False, description="a request takes all its blocks when admitted; none is evicted")
    memory_share: Efficiency = Field(0.9, description="of a device's memory that the engine takes")
    prompt_delay_steps: Annotated[Whole, Field(le=MAX_DELAY_STEPS)] = Field(
        0, description="for which a prompt is held back"
    )

    kernel_gap: Seconds = Field(0, description="for which a device idles between two kernels of a step")
    gemm_efficiency: Efficiency = Field(1, description="scales `kernels.gemm_efficiency` in a step")
    fp4_efficiency: Efficiency = Field(1, description="of the rate at which wider weights stream from memory")
    attention_efficiency: Efficiency = Field(1, description="of attention's speed alone")
    vector_traffic: Ratio = Field(1, description="scales what a vector kernel takes beyond its start")
    all_reduce_latency: Annotated[Seconds | None, unless("library")] = Field(
        None,
        description="for each doubling of the ranks, of the engine's own kernel in a node; `library` if it has none",
    )
    dispatch_time: Seconds = Field(0, description="the host's work for each kernel of a step that holds a prompt")
    sequence_time: Seconds = Field(0, description="the host's work for each request in a step")
    request_time: Seconds = Field(0, description="before a request is queued: transport and tokenising")
    burst_share: Share = Field(0, description="of the other clients' prompts, those that a request finds ahead of it")
    bunched_prompts: Annotated[float, Field(ge=0, le=MAX_RUNNING)] = Field(
        0, description="further prompts ahead of a request where outputs are equally long"
    )
