"""The manual's scheduling rules, one step and one request at a time."""

from collections import deque
from dataclasses import dataclass, field
from math import ceil, floor, nan

from dse.inference.serving.step import Step


@dataclass(eq=False)
class Request:
    arrival_s: float
    prompt: int
    final: int
    length: int
    done: int = 0
    blocks: int = 0
    restarts: int = 0
    admitted_s: float = nan
    first_token_s: float = nan
    finish_s: float = nan


@dataclass
class Log:
    requests: list
    steps: list = field(default_factory=list)  # each with its blocks in use


def literal(arrivals, engine, kv_blocks, time_s, engines=1):
    rows = zip(*(column.tolist() for column in arrivals), strict=True)
    log = Log([Request(at, prompt, prompt + output, prompt) for at, prompt, output in rows])
    watermark = floor(round(engine.watermark * kv_blocks, 6))
    fitting = [each for each in log.requests if ceil(each.final / engine.block_tokens) + watermark <= kv_blocks]
    hands = [deque() for _ in range(engines)]
    for request in fitting:
        min(hands, key=lambda hand: sum(each.final for each in hand) if engines > 1 else 0).append(request)
    for hand in hands:
        _Server(engine, kv_blocks, watermark).serve(hand, time_s, log)
    return log


class _Server:
    def __init__(self, engine, kv_blocks, watermark):
        self.engine, self.kv_blocks, self.watermark = engine, kv_blocks, watermark
        self.free, self.now_s, self.queue, self.running = kv_blocks, 0.0, deque(), []

    def serve(self, coming, time_s, log):
        while coming or self.queue or self.running:
            if not self.queue and not self.running:
                self.now_s = max(self.now_s, coming[0].arrival_s)
            while coming and coming[0].arrival_s <= self.now_s:
                self.queue.append(coming.popleft())
            decodes, chunks = getattr(self, self.engine.scheduler)()
            if not decodes and not chunks:
                continue
            step = Step(
                tokens=len(decodes) + sum(chunks.values()),
                sequences=len(decodes) + len(chunks),
                decoding=len(decodes),
                cached=sum(each.length for each in decodes),
                pairs=sum(chunk * (each.done + chunk / 2) for each, chunk in chunks.items()),
            )
            assert 0 <= self.free == self.kv_blocks - sum(each.blocks for each in self.running)
            log.steps.append((step, self.kv_blocks - self.free))
            self.now_s += float(time_s(step))
            for each, chunk in chunks.items():
                each.done += chunk
            for each in decodes + [each for each in chunks if each.done == each.prompt]:
                each.length += 1
                if each.first_token_s is nan:
                    each.first_token_s = self.now_s
                if each.length == each.final:
                    each.finish_s = self.now_s
                    self.release(each)

    def prompts_first(self):
        chunks = {}
        while self.queue:
            head = self.queue[0]
            padded = (len(chunks) + 1) * max([head.prompt, *chunks.values()])
            if (chunks and padded > self.engine.token_budget) or not self.admit():
                break
            chunks[head] = head.prompt
        return ([], chunks) if chunks else (self.decode(), {})

    def chunked_prefill(self):
        decodes, chunks = self.decode(), {}
        room = self.engine.token_budget - len(decodes)
        assert room >= 0
        begun = [each for each in self.running if each.done < each.prompt]
        while room and (begun or (self.queue and self.admit())):
            each = begun.pop(0) if begun else self.running[-1]
            chunks[each] = min(room, each.prompt - each.done)
            room -= chunks[each]
        return decodes, chunks

    def admit(self):
        head = self.queue[0]
        blocks = ceil((head.final if self.engine.reserves_output else head.prompt) / self.engine.block_tokens)
        if len(self.running) >= self.engine.max_running or self.free - blocks < self.watermark:
            return False
        self.running.append(self.queue.popleft())
        self.free -= blocks
        head.blocks = blocks
        if head.admitted_s is nan:
            head.admitted_s = self.now_s
        return True

    def decode(self):
        decodes, unseen = [], deque(self.running)
        while unseen:
            each = unseen.popleft()
            if each.done < each.prompt:
                continue
            while not self.free and not self.engine.reserves_output:
                victim = unseen.pop() if unseen else each
                self.release(victim)
                victim.prompt, victim.done, victim.restarts = victim.length, 0, victim.restarts + 1
                self.queue.appendleft(victim)
                if victim is each:
                    return decodes
            if each.length > each.blocks * self.engine.block_tokens:
                each.blocks += 1
                self.free -= 1
            decodes.append(each)
        return decodes

    def release(self, request):
        self.running.remove(request)
        self.free += request.blocks
        request.blocks = 0
