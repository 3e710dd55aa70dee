"""Where designs are evaluated, and in which order they are handed out."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import Any

from dse.exploration.outcome import EvaluateAll
from dse.exploration.space import Genes, Space
from dse.exploration.workers.cluster import on_cluster
from dse.exploration.workers.local import Pool, default_workers, in_this_process
from dse.spec.errors import SpecError
from dse.spec.tree import fold
from dse.study.spec import Spec

MAX_WORKERS = 1024
_FEW_DESIGNS = 8  # are done before workers would have started
# Designs that agree in the first of these share most of a worker's cached work.
_SHARED_WORK = ("workload", "plan", "software", "chip", "devices", "network")


@contextmanager
def evaluator(
    spec: Spec, budget: int, workers: int | None, client: Any, scheduler: str | None
) -> Iterator[EvaluateAll]:
    if sum(each is not None for each in (workers, client, scheduler)) > 1:
        raise SpecError("`workers`, `scheduler` and `client` each say where designs are evaluated; give only one")
    if workers is not None and not 1 <= workers <= MAX_WORKERS:
        raise SpecError(f"give `workers` from 1 to {MAX_WORKERS}")
    if client is not None or scheduler is not None:
        with on_cluster(spec, client, scheduler) as evaluate_all:
            yield evaluate_all
    elif (workers := workers or (1 if budget <= _FEW_DESIGNS else default_workers())) == 1:
        yield partial(in_this_process, spec)
    else:
        with closing(Pool(spec, min(workers, budget))) as pool:
            yield pool.evaluate


def neighbours_together(batch: list[Genes], space: Space) -> list[Genes]:
    ranks = [next((k for k, part in enumerate(_SHARED_WORK) if fold(path).startswith(part)), -1) for path in space]
    knobs = sorted(range(len(space)), key=ranks.__getitem__)
    return sorted(batch, key=lambda genes: [genes[knob] for knob in knobs])
