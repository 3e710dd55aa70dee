"""One engine's continuous batching over a paged cache, by the rules in the manual.

Between two events (an admission, the end of a prompt or a request, an eviction) the steps hold the same requests, and
each takes a fixed time longer than the last. Such a stretch is summed at once, and nothing is done per running request,
so the work grows with the number of requests and not with their lengths or the batch.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from functools import lru_cache
from heapq import heappop, heappush
from math import ceil, inf, sqrt

import numpy as np

from dse.arrays import Floats
from dse.hardware.engine import Engine
from dse.inference.serving.arrivals import Arrivals
from dse.inference.serving.pipeline import ServingPipeline
from dse.inference.serving.step import StepCurve

# Its steps and free blocks at the end; then the fields of its mean `Step`.
Stretch = tuple[int, int, int, int, int, float, float]


def watermark_blocks(engine: Engine, kv_blocks: int) -> int:
    return int(engine.watermark * kv_blocks + 1e-6)  # 0.29 x 100 is 29


class StepTimes:
    """`ServingPipeline.round_s` for one step at a time, for which NumPy is too slow."""

    def __init__(self, curve: StepCurve, pipeline: ServingPipeline) -> None:
        tables = curve.by_tokens, curve.by_sequences, curve.by_decoding, curve.by_prefill
        lookups = (_lookup(curve.counts, costs, curve.last_slope(costs)) for costs in tables)
        self._by_tokens, self._by_sequences, self._by_decoding, self._by_prefill = lookups
        self._per_cached, self._per_pair = _lookup(curve.counts, curve.per_cached, 0), float(curve.per_pair)
        self._pipeline = pipeline
        self.terms = lru_cache(1 << 16)(self._terms)

    def _terms(self, decoding: int, prompts: int, prefill: int) -> tuple[float, float, float]:
        """The seconds that are fixed, those for each cached token, and those for each pair."""
        own = share = stretch = 1.0
        if self._pipeline.stages > 1:
            own, share, stretch = map(float, self._pipeline.shares(decoding, prompts, prefill))
        decodes, tokens = own * decoding, share * prefill
        fixed_s = self._by_tokens(decodes + tokens) + self._by_sequences(decodes + share * prompts)
        fixed_s += (self._by_decoding(decodes) if decoding else 0) + (self._by_prefill(tokens) if prefill else 0)
        return stretch * fixed_s, stretch * own * self._per_cached(decodes), stretch * share * self._per_pair


def _lookup(counts: Floats, costs: Floats, last_slope: float) -> Callable[[float], float]:
    starts, values, slopes = counts.tolist(), costs.tolist(), [*(np.diff(costs) / np.diff(counts)).tolist(), last_slope]

    def cost(count: float) -> float:
        piece = bisect_right(starts, count) - 1
        return values[0] if piece < 0 else values[piece] + slopes[piece] * (count - starts[piece])

    return cost


class Scheduler:
    """Serves requests that each fit the cache. A request is its index; a tick is a step in which some decode."""

    def __init__(self, arrivals: Arrivals, engine: Engine, kv_blocks: int, times: StepTimes) -> None:
        count = len(arrivals.arrival_s)
        self.times, self.is_chunked = times, engine.scheduler == "chunked_prefill"
        self.token_budget, self.max_running = engine.token_budget, engine.max_running
        self.block_tokens, self.reserves_output = engine.block_tokens, engine.reserves_output
        self.free, self.watermark = kv_blocks, watermark_blocks(engine, kv_blocks)

        self.arrival_s: list[float] = [*arrivals.arrival_s.tolist(), inf]
        self.prompt: list[int] = arrivals.prompt_tokens.tolist()  # an eviction makes it the length so far
        self.final: list[int] = (arrivals.prompt_tokens + arrivals.output_tokens).tolist()
        self.admitted_s: list[float] = []
        self.first_token_s, self.finish_s, self.restarts = [inf] * count, [inf] * count, [0] * count

        self.now_s, self.tick, self.running = 0.0, 0, 0
        self.evicted: list[int] = []  # the head of the queue, last first; after them come those never admitted
        self.begun: int | None = None  # only the youngest running request can be partway through its prompt
        self.done = 0  # tokens of that prompt
        self.decoding: dict[int, int] = {}  # oldest first: length - tick, which stays the same
        self.offsets = 0  # their sum
        self.endings: list[tuple[int, int]] = []  # a heap of (tick, request); an eviction leaves a stale entry
        self.takers = [0] * engine.block_tokens  # how many need a new block, by tick modulo block_tokens

    def stretches(self) -> Iterator[Stretch]:
        """Runs to the end, and fills in each request's times."""
        while True:
            if not self.running and not self.evicted:
                self.now_s = max(self.now_s, self.arrival_s[len(self.admitted_s)])
                if self.now_s == inf:
                    return
            yield self._chunked_prefill() if self.is_chunked else self._prompts_first()

    def _prompts_first(self) -> Stretch:
        prompts: list[int] = []
        tokens = squares = longest = 0
        while (request := self._head()) is not None:
            length = self.prompt[request]
            longest = max(longest, length)
            if (prompts and (len(prompts) + 1) * longest > self.token_budget) or not self._admit(request):
                break
            prompts.append(request)
            tokens += length
            squares += length * length
        if prompts:
            return self._run(1, 0, prompts, tokens, squares / 2)
        running = self.running
        decoding = self._make_room()
        return self._run(inf if decoding == running else 1, decoding, prompts)  # an eviction may let the head in

    def _chunked_prefill(self) -> Stretch:
        decoding = self._make_room()
        room = budget = self.token_budget - decoding
        prompts: list[int] = []
        pairs = 0.0
        while room:
            if (request := self.begun) is None:
                if (request := self._head()) is None or not self._admit(request):
                    break
                self.done = 0
            left = self.prompt[request] - self.done
            if left > room:
                self.begun = request
                most = 1 if prompts else (left - 1) // room
                return self._run(most, decoding, prompts, budget, pairs + room * (self.done + room / 2), room)
            self.begun = None
            prompts.append(request)
            pairs += left * (self.done + left / 2)
            room -= left
        return self._run(1 if prompts else inf, decoding, prompts, budget - room, pairs)

    def _run(
        self, most: float, decoding: int, prompts: list[int], prefill: int = 0, pairs: float = 0, chunk: int = 0
    ) -> Stretch:
        """Takes a step, and repeats it up to `most` times or the next event.

        Of its `prefill` tokens, `chunk` are of the prompt that stays unfinished and the rest finish `prompts`.
        """
        tokens, sequences = decoding + prefill, decoding + len(prompts) + (chunk > 0)
        if not tokens:  # the only request evicted itself
            return 0, self.free, 0, 0, 0, 0, 0
        fixed_s, per_cached, per_pair = self.times.terms(decoding, sequences - decoding, prefill)
        cached = self.offsets + decoding * self.tick if decoding else 0
        first_s = fixed_s + per_pair * pairs + per_cached * cached
        growth_s = per_pair * chunk * chunk + per_cached * decoding
        if decoding and most > 1:
            most = min(most, self.endings[0][0] - self.tick)
            if not prefill and not self.evicted:
                most = self._until_arrival(most, first_s, growth_s)
            most = self._grow(int(most))
        steps = int(most)
        middle = (steps - 1) / 2
        self.now_s += steps * (first_s + middle * growth_s)
        self.done += steps * chunk
        cached_mean, pairs_mean = cached + middle * decoding, pairs + middle * chunk * chunk
        stretch = steps, self.free, tokens, sequences, decoding, cached_mean, pairs_mean
        if decoding:
            self._advance(steps)
        for request in prompts:
            self._start_decoding(request)
        return stretch

    def _until_arrival(self, most: float, first_s: float, growth_s: float) -> float:
        """The least k with k first_s + k (k - 1) growth_s / 2 >= the wait. A head that is here already is stuck."""
        wait_s = self.arrival_s[len(self.admitted_s)] - self.now_s
        linear_s = first_s - growth_s / 2
        if not 0 < wait_s < most * (linear_s + most * growth_s / 2):
            return most
        return min(most, ceil(2 * wait_s / (linear_s + sqrt(linear_s * linear_s + 2 * growth_s * wait_s))) or 1)

    def _head(self) -> int | None:
        if self.evicted:
            return self.evicted[-1]
        request = len(self.admitted_s)
        return request if self.arrival_s[request] <= self.now_s else None

    def _blocks(self, request: int, cached: int) -> int:
        return -(-(self.final[request] if self.reserves_output else cached) // self.block_tokens)

    def _admit(self, request: int) -> bool:
        free = self.free - self._blocks(request, self.prompt[request])
        if free < self.watermark or self.running == self.max_running:
            return False
        self.free = free
        self.running += 1
        if self.evicted:
            self.evicted.pop()
        else:
            self.admitted_s.append(self.now_s)
        return True

    def _make_room(self) -> int:
        """Takes the blocks for one tick, and returns how many decode in it.

        Each request, oldest first, must find a free block. All do if the youngest does, so only that one is looked at.
        """
        if not self.reserves_output:
            phase = self.tick % self.block_tokens
            while self.free <= self.takers[phase] and self.decoding:
                takes_one = (1 - next(reversed(self.decoding.values()))) % self.block_tokens == phase
                if self.free > self.takers[phase] - takes_one:
                    break
                self._evict_youngest()
            self.free -= self.takers[phase]
        return len(self.decoding)

    def _grow(self, steps: int) -> int:
        """Takes the blocks for the ticks after the first, while one stays free. Returns the ticks in all."""
        if self.reserves_output:
            return steps
        if (taken := self._taken(steps - 1)) >= self.free:
            steps = max(1, bisect_left(range(steps), self.free, key=self._taken))
            taken = self._taken(steps - 1)
        self.free -= taken
        return steps

    def _taken(self, ticks: int) -> int:
        rounds, rest = divmod(ticks, self.block_tokens)
        start = (self.tick + 1) % self.block_tokens
        taken = rounds * len(self.decoding) + sum(self.takers[start : start + rest])
        wrapped = start + rest - self.block_tokens
        return taken + sum(self.takers[:wrapped]) if wrapped > 0 else taken

    def _evict_youngest(self) -> None:
        if (request := self.begun) is not None:
            self.begun = None
            self._release(request, self.prompt[request])
        else:
            request, offset = self.decoding.popitem()
            self.prompt[request] = offset + self.tick
            self._stop_decoding(request, offset)
        self.restarts[request] += 1
        self.evicted.append(request)

    def _start_decoding(self, request: int) -> None:
        """The step that finishes a prompt gives a token too."""
        if self.first_token_s[request] == inf:
            self.first_token_s[request] = self.now_s
        length = self.prompt[request] + 1
        if length == self.final[request]:
            self.finish_s[request] = self.now_s
            self._release(request, length - 1)
            return
        self.decoding[request] = offset = length - self.tick
        self.offsets += offset
        self.takers[(1 - offset) % self.block_tokens] += 1
        heappush(self.endings, (self.final[request] - offset, request))

    def _advance(self, ticks: int) -> None:
        self.tick += ticks
        while self.endings and self.endings[0][0] == self.tick:
            request = heappop(self.endings)[1]
            if self.decoding.get(request) == self.final[request] - self.tick:
                self.finish_s[request] = self.now_s
                self._stop_decoding(request, self.decoding.pop(request))

    def _stop_decoding(self, request: int, offset: int) -> None:
        self.offsets -= offset
        self.takers[(1 - offset) % self.block_tokens] -= 1
        self._release(request, offset + self.tick - 1)  # its newest token is not cached yet

    def _release(self, request: int, cached: int) -> None:
        self.free += self._blocks(request, cached)
        self.running -= 1
