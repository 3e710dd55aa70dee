"""What one step of a serving engine costs. The closed form and the simulation read the same curves."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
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
           + by_decoding(decoding) + per_cached(decoding) x cached        if any request decodes
           + by_prefill(tokens - decoding) + per_pair x pairs             if there is a prompt
    """

    counts: Floats  # rising, from 1; at least two
    by_tokens: Floats  # the layers, but for attention
    by_sequences: Floats  # the output layer, sampling and scheduling
    by_decoding: Floats
    per_cached: Floats
    by_prefill: Floats
    per_pair: float

    @classmethod
    def of(cls, counts: Floats, **terms: Any) -> Self:
        """Those that are left out cost nothing."""
        none = np.zeros_like(counts)
        return replace(cls(counts, none, none, none, none, none, 0), **terms)

    @classmethod
    def sum(cls, curves: Sequence[Self]) -> Self:
        """Of curves with the same counts."""
        costs: list[Any] = [sum(getattr(curve, field.name) for curve in curves) for field in fields(cls)[1:]]
        return cls(curves[0].counts, *costs)

    def __call__(self, step: Step) -> Floats:
        tokens, sequences, decoding, cached, pairs = step
        decode = self._at(self.by_decoding, decoding) + np.interp(decoding, self.counts, self.per_cached) * cached
        prefill = self._at(self.by_prefill, tokens - decoding) + self.per_pair * pairs
        attention = np.greater(decoding, 0) * decode + np.greater(pairs, 0) * prefill
        return np.asarray(self._at(self.by_tokens, tokens) + self._at(self.by_sequences, sequences) + attention)

    def last_slope(self, costs: Floats) -> float:
        """Which goes on past the last of `counts`."""
        return max(0.0, float((costs[-1] - costs[-2]) / (self.counts[-1] - self.counts[-2])))

    def _at(self, costs: Floats, count: Floats | float) -> Floats:
        beyond = np.maximum(0, count - self.counts[-1])
        return np.asarray(np.interp(count, self.counts, costs) + self.last_slope(costs) * beyond)
