"""What limits the requests that an engine runs at once."""

from math import inf
from typing import TypeVar

from dse.arrays import Floats
from dse.hardware.engine import Engine

_Lengths = TypeVar("_Lengths", Floats, float)


def held_tokens(engine: Engine, prompt_tokens: _Lengths, output_tokens: _Lengths) -> _Lengths:
    """In the cache, on average over a request's life. Its last block is half empty."""
    return prompt_tokens + output_tokens * (1 if engine.reserves_output else 0.5) + engine.block_tokens / 2


def most_in_a_step(engine: Engine, prompt_tokens: float, output_tokens: float) -> float:
    """Requests end no faster than the budget lets their successors' prompts in."""
    if engine.scheduler == "prompts_first":
        return inf
    return max(1, engine.token_budget * output_tokens / (prompt_tokens + output_tokens - 1))
