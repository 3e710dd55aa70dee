"""Every design that a search has evaluated, and the fronts among them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

import numpy as np
from moocore import is_nondominated

from dse.arrays import Floats, Ints
from dse.exploration.evaluation import Evaluation
from dse.exploration.objectives import losses
from dse.exploration.space import Genes, Space
from dse.spec.paths import same_path
from dse.study.sections.explore import Question

Evaluate = Callable[[Sequence[Genes]], list[Evaluation]]
_NO_ROWS = np.empty(0, dtype=np.int64)


class Archive:
    """Designs in the order of evaluation; a design's place in it is its row. None is evaluated twice."""

    def __init__(self, space: Space, question: Question, evaluate: Evaluate) -> None:
        self.question, self._evaluate = question, evaluate
        self.designs: dict[Genes, Evaluation] = {}
        # Where the knobs of `question.by` lie in a design's genes.
        self.by = [next(k for k, knob in enumerate(space) if same_path(knob, path)) for path in question.by]
        self.genes: list[Genes] = []
        self.spent: Counter[Genes] = Counter()  # evaluations, by group
        self._losses = np.empty((0, len(question.objectives)))
        self._front_rows: dict[Genes, Ints] = {}
        self._unsorted: dict[Genes, list[int]] = defaultdict(list)

    @property
    def room(self) -> int:
        return self.question.evaluations - len(self.designs)

    @property
    def losses(self) -> Floats:
        """Rows x objectives, all to be minimised."""
        return self._losses[: len(self.genes)]

    def group(self, genes: Genes) -> Genes:
        """Without `by`, all designs are of the group `()`."""
        return tuple(genes[knob] for knob in self.by)

    def evaluate(self, batch: Sequence[Genes]) -> None:
        """Add the designs that are new, as far as the budget goes."""
        new = [genes for genes in dict.fromkeys(batch) if genes not in self.designs][: self.room]
        evaluations = self._evaluate(new) if new else []
        first, end = len(self.genes), len(self.genes) + len(evaluations)
        if end > len(self._losses):
            self._losses = np.resize(self._losses, (2 * end, self._losses.shape[1]))
        self._losses[first:end] = losses(evaluations, self.question.objectives)
        for genes, evaluation in zip(new, evaluations, strict=True):
            group = self.group(genes)
            if evaluation.feasible:
                self._unsorted[group].append(len(self.genes))
            self.designs[genes] = evaluation
            self.genes.append(genes)
            self.spent[group] += 1

    def front(self) -> list[Genes]:
        """Sorted by the objectives. Of designs that tie on all of them, the one with the earliest values stands."""
        rows = np.concatenate([_NO_ROWS, *self.front_rows().values()])
        return [self.genes[row] for row in self._undominated(rows)]

    def fronts(self) -> dict[Genes, list[Genes]]:
        """Each evaluated group's front, which may be empty, by its value indices in the order of `question.by`."""
        rows = self.front_rows()
        return {group: [self.genes[row] for row in rows.get(group, ())] for group in sorted(self.spent) if self.by}

    def front_rows(self) -> dict[Genes, Ints]:
        """The front of each group that has one. A beaten design stays beaten, so only new ones are sorted in."""
        for group, new in self._unsorted.items():
            self._front_rows[group] = self._undominated(np.append(self._front_rows.get(group, _NO_ROWS), new))
        self._unsorted.clear()
        return dict(self._front_rows)

    def _undominated(self, rows: Ints) -> Ints:
        if len(rows) < 2:
            return rows
        rows = rows[is_nondominated(self._losses[rows], keep_weakly=True)]
        rows = rows[np.lexsort(self._losses[rows].T[::-1])]
        points = self._losses[rows]
        starts = np.flatnonzero(np.append(True, (points[1:] != points[:-1]).any(axis=1)))
        ends, standing = np.append(starts[1:], len(rows)), rows[starts]
        for tie in np.flatnonzero(ends - starts > 1):
            standing[tie] = min(rows[starts[tie] : ends[tie]], key=self.genes.__getitem__)
        return standing
