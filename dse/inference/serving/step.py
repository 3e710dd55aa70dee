"""What one step of a serving engine costs. The closed form and the simulation read the same curves."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, NamedTuple, Self

import numpy as np

from dse.arrays import Floats


class Step(NamedTuple):
    """The work in a step. Each field may be an array, and a mean need not be whole."""

    tokens: Floats | float  # one of each decoding request, and all those of the prompts' chunks
    sequences: Floats | float  # that take part
    decoding: Floats | float = 0  # of those
    cached: Floats | float = 0  # the sum of the decoding requests' lengths
    pairs: Floats | float = 0  # of a prompt's queries and keys: the sum of chunk x (tokens done + chunk / 2)


@dataclass(frozen=True)
class StepCurve:
    """Seconds, or joules. The arrays have a value for each of `counts`, and are linear between them.

    cost = by_tokens(tokens) + by_sequences(sequences)
           + decode_start + per_cached(decoding) x cached        if any request decodes
           + prefill_start + per_pair x pairs                    if there is a prompt
    """

    counts: Floats  # rising, from 1; at least two
    by_tokens: Floats  # the layers, but for attention
    by_sequences: Floats  # the output layer, sampling and scheduling
    decode_start: float
    per_cached: Floats
    prefill_start: float
    per_pair: float

    @classmethod
    def linear(cls, counts: Floats, by_tokens: Floats, by_sequences: Floats) -> Self:
        """Without attention."""
        return cls(counts, by_tokens, by_sequences, 0, np.zeros_like(counts), 0, 0)

    @classmethod
    def sum(cls, curves: Sequence[Self]) -> Self:
        """Of curves with the same counts."""
        costs: list[Any] = [sum(getattr(curve, field.name) for curve in curves) for field in fields(cls)[1:]]
        return cls(curves[0].counts, *costs)

    def __call__(self, step: Step) -> Floats:
        decode = self.decode_start + np.interp(step.decoding, self.counts, self.per_cached) * step.cached
        prefill = self.prefill_start + self.per_pair * step.pairs
        attention = np.greater(step.decoding, 0) * decode + np.greater(step.pairs, 0) * prefill
        return self.at(self.by_tokens, step.tokens) + self.at(self.by_sequences, step.sequences) + attention

    def at(self, costs: Floats, count: Floats | float) -> Floats:
        """Past the last of `counts`, the last slope goes on."""
        slope = (costs[-1] - costs[-2]) / (self.counts[-1] - self.counts[-2])
        return np.asarray(np.interp(count, self.counts, costs) + slope * np.maximum(0, count - self.counts[-1]))
