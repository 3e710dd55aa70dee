"""Designs on a Dask cluster."""

import logging
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from queue import Empty, SimpleQueue
from typing import Any

from dse.exploration.outcome import WORKER_DIED, Design, EvaluateAll, Outcome, failure
from dse.exploration.version import dse_version
from dse.exploration.workers.parcels import Packer, TraceError
from dse.spec.errors import DseError, SpecError, how_to_get
from dse.study.spec import Spec

CONNECT_S = 5
MAX_TASK_DESIGNS = 8  # a task costs Dask some 6 ms, and its designs are stored only when it ends
_TASKS_PER_THREAD = 3
_QUIET_S = 2


@contextmanager
def on_cluster(spec: Spec, client: Any, scheduler: str | None) -> Iterator[EvaluateAll]:
    """A client that was given is left open."""
    try:
        from distributed import Client
    except ImportError:
        raise SpecError(f"running on Dask needs `distributed`; {how_to_get('dask', 'distributed')}") from None
    if scheduler is None:
        if not isinstance(client, Client) or client.asynchronous:
            raise SpecError("`client` takes a `distributed.Client` that is not asynchronous")
        yield _Cluster(spec, client).evaluate
        return
    with _quiet(), _connected(scheduler) as own:
        yield _Cluster(spec, own).evaluate


@contextmanager
def _connected(address: str) -> Iterator[Any]:
    from distributed import Client
    from distributed.comm import get_address_host_port

    try:
        # Dask would start a cluster for an empty address, and is slow to give up on a malformed one.
        host, port = get_address_host_port(address)
        if not host or not 0 < port < 2**16:
            raise ValueError("it needs a host and a port")
        client = Client(address, timeout=CONNECT_S, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise SpecError(
            f"--scheduler: cannot reach a Dask scheduler at `{address}` ({' '.join(str(error).split())}); "
            "give the address that `dask scheduler` prints, such as tcp://HOST:8786"
        ) from None
    try:
        yield client
    finally:
        with suppress(OSError):
            client.close(timeout=CONNECT_S)


@contextmanager
def _quiet() -> Iterator[None]:
    """A client logs tracebacks for the faults that are reported here in one line."""
    levels = {logger: logger.level for logger in map(logging.getLogger, ("distributed", "distributed.client"))}
    try:
        for logger in levels:
            logger.setLevel(logging.CRITICAL)
        yield
    finally:
        for logger, level in levels.items():
            logger.setLevel(level)


class _Cluster:
    def __init__(self, spec: Spec, client: Any) -> None:
        self._client, self._packer, self._task = client, Packer(spec), _task()
        self._has_said_idle = False

    def evaluate(self, designs: Sequence[Design]) -> Iterator[dict[int, Outcome]]:
        try:
            size = max(1, min(MAX_TASK_DESIGNS, len(designs) // (_TASKS_PER_THREAD * self._threads() or 1)))
            positions = range(len(designs))
            suspects: list[int] = []
            yield from self._run(designs, [positions[start : start + size] for start in positions[::size]], suspects)
            # Dask blames every task that a dead worker held, so a design is condemned only when it ran alone.
            for position in suspects:
                guilty: list[int] = []
                yield from self._run(designs, [[position]], guilty)
                yield dict.fromkeys(guilty, WORKER_DIED)
        except (CancelledError, OSError):
            raise _lost() from None

    def _run(
        self, designs: Sequence[Design], tasks: Sequence[Sequence[int]], suspects: list[int]
    ) -> Iterator[dict[int, Outcome]]:
        """The scheduler retries a dead worker's tasks. The designs of those that it gives up on join `suspects`."""
        from distributed import KilledWorker

        waiting, running = deque(tasks), dict[Any, Sequence[int]]()
        done: SimpleQueue[Any] = SimpleQueue()
        try:
            while waiting or running:
                room = _TASKS_PER_THREAD * (self._threads() or 1) - len(running)
                for task in (waiting.popleft() for _ in range(min(room, len(waiting)))):
                    parcel = self._packer.pack([designs[position] for position in task])
                    future = self._client.submit(self._task, dse_version(), parcel, pure=False)
                    running[future] = task
                    future.add_done_callback(done.put)
                try:
                    ended = [done.get(timeout=_QUIET_S), *(done.get() for _ in range(done.qsize()))]
                except Empty:
                    self._explain_the_wait()
                    yield {}
                    continue
                for future in ended:
                    task = running.pop(future)
                    try:
                        yield dict(zip(task, _outcomes(future), strict=True))
                    except KilledWorker:
                        suspects += task
        finally:
            if running and self._client.status == "running":
                with suppress(OSError):
                    self._client.cancel(list(running))

    def _threads(self) -> int:
        if self._client.status != "running":
            raise _lost()
        return sum(self._client.nthreads().values())

    def _explain_the_wait(self) -> None:
        is_idle = not self._threads()
        if is_idle and not self._has_said_idle:
            logging.getLogger("dse").warning("The Dask scheduler has no workers. Waiting for some.")
        self._has_said_idle = is_idle


def _task() -> Callable[[str, bytes], tuple[str, str, list[Any]]]:
    """An inner function is sent whole, so it also runs where dse is missing or different, and can say so."""

    def evaluate_designs(version: str, parcel: bytes) -> tuple[str, str, list[Any]]:
        from distributed import get_worker

        try:
            from dse.exploration.version import dse_version
            from dse.exploration.workers.parcels import evaluate_parcel
        except ImportError as error:
            return get_worker().address, f"cannot import this dse ({error})", []
        if dse_version() != version:
            return get_worker().address, f"has dse {dse_version()}", []
        return "", "", evaluate_parcel(parcel)

    return evaluate_designs


def _outcomes(future: Any) -> list[Outcome]:
    from distributed import KilledWorker

    try:
        worker, problem, outcomes = future.result()
    except KilledWorker:
        raise
    except Exception as error:  # not a design's, which comes back as its outcome
        if future.status != "error":
            raise _lost() from None
        if isinstance(error, TraceError):
            raise DseError(
                f"a Dask worker {error}; give every worker this file at this path, as on a shared file system, "
                "and continue with --resume"
            ) from None
        raise DseError(
            f"a Dask worker could not run its task ({failure(error).error}); "
            "see the workers' logs, mend that, and continue with --resume"
        ) from None
    if problem:
        raise DseError(
            f"the Dask worker at {worker} {problem}, but this is dse {dse_version()}; "
            "install the same on every worker, restart them, and continue with --resume"
        )
    return [Outcome(*each) for each in outcomes]


def _lost() -> DseError:
    return DseError("the connection to the Dask scheduler is lost; start it again, and continue with --resume")
