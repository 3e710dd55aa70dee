"""A whole exploration, from a spec to its front."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from math import inf
from time import monotonic
from typing import TYPE_CHECKING

from dse.exploration.checks.idle_knobs import Probe, idle_knob_warnings
from dse.exploration.checks.knobs import check_knobs
from dse.exploration.checks.question import question_of
from dse.exploration.checks.warnings import study_warnings
from dse.exploration.evaluation import (
    Evaluation,
    OwnMetrics,
    describe,
    evaluate_design,
    judged,
    nearest_misses,
    unevaluated,
)
from dse.exploration.identity import Identity, design_key, identity_of, inputs_of
from dse.exploration.outcome import Design, EvaluateAll, Outcome, failure
from dse.exploration.results.baseline import as_baseline
from dse.exploration.results.front import Front, Stop
from dse.exploration.results.groups import groups_of
from dse.exploration.space import Genes, Space
from dse.exploration.store import Store
from dse.exploration.workers.dispatch import neighbours_together
from dse.mapper import prepare
from dse.spec.errors import DseError, InfeasibleError, NoneFoundError, SpecError
from dse.study.spec import Spec

if TYPE_CHECKING:
    from dse.exploration.search.archive import Archive

Progress = Callable[[int, int], None]  # designs done, and the budget


class _OutOfTimeError(Exception):
    """Ends the search in the middle of a batch."""


class Run:
    """Open an `evaluator`, then `begin` while its workers start, and then `search`.

    The search is a function of the seed and the evaluations. So to resume is to repeat it, at no cost for the designs
    that are stored.
    """

    def __init__(self, spec: Spec, seed: int, own_metrics: OwnMetrics, progress: Progress | None) -> None:
        if seed < 0:
            raise SpecError("`seed` must be 0 or more")
        self._spec, self._seed, self._own_metrics, self._progress = spec, int(seed), own_metrics, progress
        self._question = question_of(spec, own_metrics)
        self._space = Space(self._question.vary)
        self._searched = Space(dict(sorted(self._space.items())))  # the knobs' order in the file cannot then matter
        self.budget = min(self._space.size, self._question.evaluations)
        self._finished: dict[Genes, Evaluation] = {}
        self._errors: dict[Genes, str] = {}
        self._archive: Archive | None = None
        self._identity: Identity | None = None
        self._deadline_s: float | None = None

    def identity(self) -> Identity:
        """As it was when first asked for."""
        self._identity = self._identity or identity_of(self._spec, self._question, self._seed, self._own_metrics)
        return self._identity

    def begin(self) -> None:
        """The spec's own design comes first and in this process, so that a bad spec fails once and at once."""
        self._own = check_knobs(self._spec, self._searched)
        self.identity()
        prepare(self._spec.silicon.machine(min(self._spec.silicon.chip.compute)))
        design = {} if self._own is None else self._design(self._own)
        try:
            self._own_outcome = Outcome.of(evaluate_design(self._spec, design))
        except DseError:
            raise
        except Exception as error:
            self._own_outcome = failure(error)
        self._take_baseline()

    def _take_baseline(self) -> None:
        if self._own is None:
            unjudged = self._own_outcome.evaluation(Evaluation({}))
            self._baseline = as_baseline(unjudged, self._spec, self._question, self._own_metrics)
        else:
            self._take(self._own, self._own_outcome)
            self._baseline = self._finished[self._own]

    def search(self, evaluate_all: EvaluateAll, store: Store | None) -> Front:
        try:
            return self._search(evaluate_all, store)
        finally:
            self._check_files(store)

    def _search(self, evaluate_all: EvaluateAll, store: Store | None) -> Front:
        # Slow to import, so the workers start first.
        from dse.exploration.search.archive import Archive
        from dse.exploration.search.rounds import search

        if store:
            store.add({design_key({} if self._own is None else self._design(self._own)): self._own_outcome})
        self._archive = archive = Archive(self._searched, self._question, partial(self._evaluate, evaluate_all, store))
        self._report_progress()
        try:
            stopped_by = search(self._searched, archive, self._seed, start=self._own)
        except _OutOfTimeError:
            stopped_by = "time_limit"
        is_proven = all(each.optimal for each in (self._baseline, *self._finished.values()))
        if store and (stopped_by == "time_limit" or not is_proven):
            store.keep_unfinished()  # a repeat might do worse
        try:
            front = self.front(stopped_by, partial(self._probe, evaluate_all, store))
        except _OutOfTimeError:
            front = self.front(stopped_by)
        if front:
            return front
        if stopped_by == "time_limit":
            raise NoneFoundError(
                f"none of the {len(self._finished):,} designs evaluated within `explore.time_limit` is feasible; "
                "raise the limit, and continue with --resume"
            )
        raise _nothing_feasible([*archive.designs.values()])

    def restored(
        self, stored: Mapping[str, Outcome], ids: Sequence[str], own_id: str, stopped_by: Stop
    ) -> Front | None:
        """The front of the stored designs with these `ids`, in place of a search. A missing one is a KeyError."""
        from dse.exploration.search.archive import Archive

        places = [{design_key(value): at for at, value in enumerate(values)} for values in self._searched.values()]
        found = {}
        for key, outcome in stored.items():
            design = json.loads(key)
            with suppress(KeyError):  # an earlier run's, whose knobs had other values
                genes = tuple(at[design_key(design[path])] for path, at in zip(self._searched, places, strict=True))
                found[unevaluated(self._spec, self._design(genes)).id] = genes, outcome
        self._own, self._own_outcome = found.get(own_id) or (None, stored[design_key({})])
        self._take_baseline()
        designs = [found[each] for each in ids if each != own_id or self._own is not None]
        for genes, outcome in designs:
            if genes != self._own:
                self._take(genes, outcome)
        self._archive = Archive(self._searched, self._question, lambda batch: [self._finished[each] for each in batch])
        self._archive.evaluate([genes for genes, _ in designs])
        return self.front(stopped_by)

    def front(self, stopped_by: Stop, probe: Probe | None = None) -> Front | None:
        """Of all the designs that have finished, also in a batch that was cut short. None if none is feasible."""
        if self._archive is None:
            return None
        archive = type(self._archive)(
            self._searched, self._question, lambda batch: [self._finished[genes] for genes in batch]
        )
        archive.evaluate([*self._archive.designs, *self._finished])
        if not (points := [archive.designs[genes] for genes in archive.front()]):
            return None
        evaluated = [*[self._baseline] * (self._own not in archive.designs), *archive.designs.values()]
        errors = [(each, self._errors[genes]) for genes, each in archive.designs.items() if genes in self._errors]
        return Front(
            metrics={
                "designs_in_space": self._space.size,
                "designs_evaluated": len(archive.designs),
                "designs_feasible": sum(each.feasible for each in archive.designs.values()),
                "designs_on_front": len(points),
            },
            warnings=(
                *study_warnings(self._spec, self._question, evaluated, points),
                *idle_knob_warnings(self._space, list(archive.designs.values()), points[0], probe),
                *_failure_warnings(errors),
            ),
            objectives=tuple(self._question.objectives),
            points=tuple(points),
            evaluated=tuple(evaluated),
            baseline=self._baseline,
            exact=len(archive.designs) == self._space.size
            and not errors
            and all(e.optimal for e in archive.designs.values()),
            seed=self._seed,
            stopped_by=stopped_by,
            groups=groups_of(archive),
            _spec=self._spec,
            _inputs=inputs_of(self._spec, self._question),
        )

    def _evaluate(self, evaluate_all: EvaluateAll, store: Store | None, batch: Sequence[Genes]) -> list[Evaluation]:
        keys = {genes: design_key(self._design(genes)) for genes in batch if genes not in self._finished}
        for genes, key in keys.items():
            if store and (stored := store.find(key)):
                self._take(genes, stored)
                self._report_progress()
        new = neighbours_together([genes for genes in keys if genes not in self._finished], self._searched)
        with suppress(_OutOfTimeError):
            for position, outcome in self._in_time(evaluate_all, store, [self._design(genes) for genes in new]):
                self._take(new[position], outcome)
                self._report_progress()
        for genes in new:
            # With no time to try it again, an earlier failure stands, so that the replay can go on.
            if genes not in self._finished and store and (failed := store.find(keys[genes], even_failed=True)):
                self._take(genes, failed)
        if not all(genes in self._finished for genes in new):
            raise _OutOfTimeError
        return [self._finished[genes] for genes in batch]

    def _in_time(
        self, evaluate_all: EvaluateAll, store: Store | None, designs: Sequence[Design]
    ) -> Iterator[tuple[int, Outcome]]:
        """Evaluates and stores designs. The run's one clock starts with the first, and never refuses a stored one."""
        if not (left := len(designs)):
            return
        if self._deadline_s is None:
            self._deadline_s = monotonic() + (self._question.time_limit or inf)
        elif monotonic() > self._deadline_s:
            raise _OutOfTimeError
        for outcomes in evaluate_all(designs):
            if store:
                store.add({design_key(designs[position]): outcome for position, outcome in outcomes.items()})
            yield from outcomes.items()
            left -= len(outcomes)
            if left and monotonic() > self._deadline_s:
                raise _OutOfTimeError

    def _check_files(self, store: Store | None) -> None:
        """Designs read their files anew, so one that was edited has mixed two studies."""
        try:
            now = identity_of(self._spec, self._question, self._seed, self._own_metrics)
            change = now.why_another_study(self.identity())
        except DseError as error:
            change = " ".join(str(error).split())
        if change:
            if store:
                store.discard_added()
            raise DseError(
                f"a file that the study names changed during the run ({change}), so this run's evaluations are "
                "discarded; restore the file and continue with --resume, or start again with --force"
            )

    def _probe(self, evaluate_all: EvaluateAll, store: Store | None, design: Design) -> Evaluation:
        """One more design, which does not compete for the front."""
        if (outcome := store.find(design_key(design)) if store else None) is None:
            ((_, outcome),) = self._in_time(evaluate_all, store, [design])
        return self._judged(design, outcome)

    def _judged(self, design: Design, outcome: Outcome) -> Evaluation:
        return judged(outcome.evaluation(unevaluated(self._spec, design)), self._spec, self._own_metrics)

    def _design(self, genes: Genes) -> Design:
        design = self._searched.design(genes)
        return {path: design[path] for path in self._space}

    def _take(self, genes: Genes, outcome: Outcome) -> None:
        if outcome.error:
            self._errors[genes] = outcome.error
        self._finished[genes] = self._judged(self._design(genes), outcome)

    def _report_progress(self) -> None:
        if self._progress and self._finished:
            self._progress(len(self._finished), self.budget)


def _failure_warnings(errors: list[tuple[Evaluation, str]]) -> list[str]:
    if not errors:
        return []
    first, error = errors[0]
    count = f"{len(errors):,} design{'s' * (len(errors) > 1)}"
    example = f"the first is {describe(first.design)}: {error}"
    return [f"{count} could not be evaluated, and may belong on the front; {example}"]


def _nothing_feasible(evaluated: list[Evaluation]) -> InfeasibleError:
    lines = [f"none of the {len(evaluated):,} designs evaluated is feasible"]
    for count, nearest in nearest_misses(evaluated)[:5]:
        lines.append(f"{count:,} like this nearest miss ({describe(nearest.design)}): {nearest.reason}")
    return InfeasibleError("\n".join(lines), min(each.excess for each in evaluated))
