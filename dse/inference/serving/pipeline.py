"""A pipeline serves in rounds: one scheduler deals a step's work evenly to micro-batches, which follow each other.

They keep their order, so a round lasts as long as its fullest micro-batch takes through all the stages. A prompt is
cut only at `chunk_tokens`, so that a lone one holds up the others.
"""

from math import inf
from typing import NamedTuple

import numpy as np

from dse.arrays import Floats
from dse.inference.serving.step import Step, StepCurve

_Numbers = Floats | float


class Shares(NamedTuple):
    """Of a round's work, those of its fullest micro-batch."""

    decoding: Floats
    prefill: Floats
    stretch: Floats  # of its time, since it also waits at the slowest stage


class ServingPipeline(NamedTuple):
    stages: int = 1
    slowest_share: float = 1  # of a micro-batch's time, that of one stage
    chunk_tokens: float = inf

    def shares(self, decoding: _Numbers, prompts: _Numbers, prefill_tokens: _Numbers) -> Shares:
        chunks = np.maximum(1, prefill_tokens / self.chunk_tokens)
        whole = np.ceil(np.maximum(1, prompts) / self.stages - 1e-9) / np.maximum(1, prompts)
        in_flight = np.minimum(self.stages, np.maximum(decoding + prompts, chunks))
        return Shares(
            1 / np.clip(decoding, 1, self.stages),
            np.minimum(whole, 1 / np.minimum(self.stages, chunks)),
            np.maximum(1, in_flight * self.slowest_share),
        )

    def round_s(self, time_s: StepCurve, step: Step) -> Floats:
        if self.stages == 1:
            return time_s(step)
        tokens, sequences, decoding, cached, pairs = step
        own, prefill, stretch = self.shares(decoding, sequences - decoding, tokens - decoding)
        fullest = Step(
            tokens=own * decoding + prefill * (tokens - decoding),
            sequences=own * decoding + prefill * (sequences - decoding),
            decoding=own * decoding,
            cached=own * cached,
            pairs=prefill * pairs,
        )
        return np.asarray(stretch * time_s(fullest))

    def round_j(self, energy_j: StepCurve, step: Step) -> Floats:
        """Every micro-batch reads the weights."""
        in_flight = np.clip(step.sequences, 1, self.stages)
        return np.asarray(in_flight * energy_j(Step(*(each / in_flight for each in step))))

    def crowding(self, mean_prompts: Floats) -> Floats:
        """The prompts of the fullest micro-batch over all a round's, whose number k is Poisson: E ceil(k / m) / E k.

        E ((-k) mod m) is a sum over the m-th roots of unity w, of the generating function exp(mean (w - 1)).
        """
        if (m := self.stages) == 1:
            return np.ones_like(mean_prompts)
        roots = np.exp(2j * np.pi * np.arange(1, m) / m)
        short = (np.expm1(mean_prompts[..., None] * (roots - 1)) / (roots - 1)).sum(axis=-1).real
        return np.asarray((1 + short / mean_prompts) / m)


ONE_STAGE = ServingPipeline()
