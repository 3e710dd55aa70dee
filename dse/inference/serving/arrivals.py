"""Requests, and when they arrive."""

from typing import NamedTuple

import numpy as np

from dse.arrays import Floats, Ints

MAX_REQUESTS = 2_000_000


class Arrivals(NamedTuple):
    """In order of arrival. Each length is at least 1."""

    arrival_s: Floats
    prompt_tokens: Ints
    output_tokens: Ints

    def at(self, index: Ints) -> "Arrivals":
        return Arrivals(self.arrival_s[index], self.prompt_tokens[index], self.output_tokens[index])


def poisson_arrivals(
    per_second: float, count: int, prompt_tokens: int, output_tokens: int, min_length_ratio: float = 1, seed: int = 0
) -> Arrivals:
    """The first arrives at 0. A seed gives one sample, scaled to the rate, and a longer run begins as a shorter one."""
    gaps, prompts, outputs = map(np.random.default_rng, np.random.SeedSequence(seed).spawn(3))

    def lengths(random: np.random.Generator, nominal: int) -> Ints:
        return random.integers(max(1, round(min_length_ratio * nominal)), nominal, count, endpoint=True)

    arrival_s = np.append(0.0, gaps.standard_exponential(count - 1).cumsum()) / per_second
    return Arrivals(arrival_s, lengths(prompts, prompt_tokens), lengths(outputs, output_tokens))
