"""A study as pymoo sees it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from pymoo.core.problem import Problem

from dse.exploration.objectives import losses, violations
from dse.exploration.search.archive import Evaluate
from dse.exploration.space import Genes, Space
from dse.study.sections.explore import Question


def as_genes(vectors: NDArray[Any]) -> list[Genes]:
    return [tuple(row) for row in np.rint(vectors).astype(int).tolist()]


class DesignProblem(Problem):  # type: ignore[misc]
    """Maximised objectives are negated. The one constraint is a design's excess."""

    def __init__(self, space: Space, question: Question, evaluate: Evaluate) -> None:
        highest = np.array([len(values) - 1 for values in space.values()])
        super().__init__(n_var=len(space), n_obj=len(question.objectives), n_ieq_constr=1, xl=0, xu=highest, vtype=int)
        self._question, self._evaluate_genes = question, evaluate

    def _evaluate(self, x: NDArray[Any], out: dict[str, Any], *args: Any, **kwargs: Any) -> None:
        evaluations = self._evaluate_genes(as_genes(x))
        out["F"] = losses(evaluations, self._question.objectives)
        out["G"] = violations(evaluations)
