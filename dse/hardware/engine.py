"""A serving engine: how it forms its steps and keeps its cache, and how a step differs from its kernels run alone."""

from typing import Annotated, Literal

from pydantic import Field

from dse.spec.fields import AnyCase, Count, Share
from dse.spec.model import SpecModel

MAX_TOKENS = 2**24  # of a request, or in a step
MAX_RUNNING = 2**16

Scheduler = Literal["prompts_first", "chunked_prefill"]
Tokens = Annotated[Count, Field(le=MAX_TOKENS)]


class Engine(SpecModel):
    scheduler: Annotated[Scheduler, AnyCase] = "chunked_prefill"
    token_budget: Tokens = Field(8192, description="the most in one step")
    max_running: Annotated[Count, Field(le=MAX_RUNNING)] = Field(1024, description="requests that hold cache")
    block_tokens: Annotated[Count, Field(le=4096)] = Field(16, description="in one page of the cache")
    watermark: Share = Field(0.01, description="of the cache's blocks, which an admission must leave free")
    reserves_output: bool = Field(False, description="a request takes all its blocks when admitted; none is evicted")
