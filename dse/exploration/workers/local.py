"""Worker processes on this machine. A design's outcome does not depend on which one evaluates it.

Each worker has one design at a time and its own pipe. So a death costs that design alone and names it, and neighbours
can go to the worker whose caches suit them. A pool with one shared queue allows neither.
"""

import gc
import os
import pickle
import sys
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue
from subprocess import PIPE, Popen
from threading import Condition, Thread
from typing import IO, Any, cast

from dse.exploration.outcome import WORKER_DIED, Design, Outcome, attempt
from dse.spec.errors import DseError
from dse.study.spec import Spec

MAX_DEFAULT_WORKERS = 8  # each warms caches of its own, so more gain little on a thousand designs
TRIES = 3
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
# It does not import the caller's script again, so scripts need no main guard. Stray prints must miss the pipe.
_PROGRAM = """import os, sys
replies = os.fdopen(os.dup(1), "wb")
os.dup2(2, 1)
sys.path[:] = sys.argv[1:]
from dse.exploration.workers.local import serve
serve(sys.stdin.buffer, replies)"""
_BROKEN_PIPE = (EOFError, OSError, ValueError, pickle.UnpicklingError)


def default_workers() -> int:
    from loky import cpu_count  # which knows a container's share

    return min(int(cpu_count()), MAX_DEFAULT_WORKERS)


def in_this_process(spec: Spec, designs: Sequence[Design]) -> Iterator[dict[int, Outcome]]:
    return ({position: attempt(spec, design)} for position, design in enumerate(designs))


class Pool:
    """Each worker is dealt one stretch of the designs. When it runs out, it takes from the end of the longest."""

    def __init__(self, spec: Spec, workers: int) -> None:
        self._tree = pickle.dumps(spec.tree)
        self._hands: list[deque[tuple[int, Design]]] = [deque() for _ in range(workers)]
        self._processes: dict[int, Popen[bytes]] = {}
        self._finished: SimpleQueue[tuple[int, Outcome] | Exception] = SimpleQueue()
        self._changed, self._is_closed = Condition(), False
        self._threads = [Thread(target=self._drive, args=(seat,), daemon=True) for seat in range(workers)]
        for thread in self._threads:
            thread.start()

    def evaluate(self, designs: Sequence[Design]) -> Iterator[dict[int, Outcome]]:
        with self._changed:
            for position, design in enumerate(designs):
                self._hands[position * len(self._hands) // len(designs)].append((position, design))
            self._changed.notify_all()
        left = len(designs)
        while left:
            with suppress(Empty):  # Ctrl-C does not end an endless wait on every system
                news = [self._finished.get(timeout=0.5)]
                news += [self._finished.get() for _ in range(self._finished.qsize())]
                yield dict(each for each in news if not isinstance(each, Exception))
                left -= len(news)
                if error := next((each for each in news if isinstance(each, Exception)), None):
                    raise error

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
            self._changed.notify_all()
            for process in self._processes.values():
                process.kill()
        for thread in self._threads:
            thread.join()

    def _drive(self, seat: int) -> None:
        try:
            self._start(seat)
            while job := self._next(seat):
                self._finished.put((job[0], self._outcome(seat, job[1])))
        except Exception as error:
            self._finished.put(error)
        finally:
            self._bury(seat)

    def _next(self, seat: int) -> tuple[int, Design] | None:
        with self._changed:
            self._changed.wait_for(lambda: self._is_closed or any(self._hands))
            if self._is_closed:
                return None
            return self._hands[seat].popleft() if self._hands[seat] else max(self._hands, key=len).pop()

    def _outcome(self, seat: int, design: Design) -> Outcome:
        for _ in range(TRIES):
            with suppress(*_BROKEN_PIPE):
                return cast(Outcome, self._ask(seat, pickle.dumps(design)))
            self._start(seat)
        return WORKER_DIED

    def _start(self, seat: int) -> None:
        command = [sys.executable, "-c", _PROGRAM, *map(str, sys.path)]
        for _ in range(TRIES):
            self._bury(seat)
            try:
                with self._changed:
                    if self._is_closed:
                        break
                    # In a session of its own, as Ctrl-C is the parent's to handle.
                    self._processes[seat] = Popen(
                        command, stdin=PIPE, stdout=PIPE, env=os.environ | _ONE_THREAD, start_new_session=True
                    )
                self._ask(seat, self._tree)
                return
            except _BROKEN_PIPE:
                continue
        raise DseError("a worker process cannot start, perhaps for lack of memory; try fewer `--workers`")

    def _ask(self, seat: int, request: bytes) -> object:
        process = self._processes[seat]
        assert process.stdin
        assert process.stdout
        process.stdin.write(request)
        process.stdin.flush()
        return pickle.load(process.stdout)

    def _bury(self, seat: int) -> None:
        with self._changed:
            process = self._processes.pop(seat, None)
        if process:
            with suppress(OSError), process:
                process.kill()


def serve(requests: IO[bytes], replies: IO[bytes]) -> None:
    """A worker's life: the spec's tree comes first, and then designs."""
    inbox: SimpleQueue[Any] = SimpleQueue()

    def listen() -> None:
        try:
            while True:
                inbox.put(pickle.load(requests))
        finally:
            os._exit(1)  # the parent is gone, and may have been killed

    gc.set_threshold(100_000)  # the caches hold many objects and few cycles, so frequent collections only cost time
    Thread(target=listen, daemon=True).start()
    spec, reply = Spec(inbox.get()), Outcome()
    with suppress(BrokenPipeError):
        while True:
            pickle.dump(reply, replies)
            replies.flush()
            reply = attempt(spec, inbox.get())
    os._exit(1)
