"""A spec's `requests`: what clients ask of a server, and how long they will wait."""

from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from dse.arrays import Floats
from dse.hardware.engine import Tokens
from dse.inference.serving.arrivals import MAX_REQUESTS
from dse.spec.fields import Count, Efficiency, Name, Ratio, Whole, measured
from dse.spec.model import FieldError, SpecModel

_Limit = Annotated[float, measured("50 ms")]


class Requests(SpecModel):
    """Without `per_second` or a `trace`, each client sends its next request when its last one ends."""

    prompt_tokens: Tokens = Field(1024, description="of each request")
    output_tokens: Tokens = Field(256, description="of each request")
    min_length_ratio: Efficiency = Field(1, description="each length is uniform from this share of it")
    lockstep: bool = Field(False, description="all clients stay in step: all prompts run, and then all decode")
    max_ttft: _Limit | None = Field(None, description="the limit on the mean time to the first token")
    max_tpot: _Limit | None = Field(None, description="the limit on the mean time for each further token")
    per_second: Annotated[Ratio, Field(ge=1e-5)] | None = Field(None, description="Poisson arrivals at the system")
    count: Annotated[Count, Field(le=MAX_REQUESTS)] = Field(
        2000, description="of Poisson arrivals, simulated on one replica"
    )
    seed: Whole = Field(0, description="of those arrivals")
    trace: Name | None = Field(None, description="a CSV file with each request's arrival and lengths")

    @model_validator(mode="after")
    def _arrive_in_one_way(self) -> Self:
        ways = [key for key in ("trace", "per_second", "lockstep") if getattr(self, key)]
        if len(ways) > 1:
            raise FieldError(ways[1], problem=f"`{ways[0]}` also says how requests arrive; set one of them to `null`")
        return self

    @property
    def mean_prompt(self) -> float:
        return max(1, self.prompt_tokens * (1 + self.min_length_ratio) / 2)

    @property
    def mean_output(self) -> float:
        return max(1, self.output_tokens * (1 + self.min_length_ratio) / 2)

    @property
    def decodes(self) -> bool:
        return self.output_tokens > 1

    @property
    def longest(self) -> int:
        return self.prompt_tokens + self.output_tokens

    def excess(self, ttft_s: Floats | float, tpot_s: Floats | float) -> Floats:
        """How far beyond the limits these are, as shares of them; 0 within them."""
        shares = (np.divide(ttft_s, self.max_ttft or np.inf), np.divide(tpot_s, self.max_tpot or np.inf))
        return np.asarray(sum(np.maximum(0, share - 1) for share in shares))
