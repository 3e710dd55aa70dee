"""A design space and its evaluation, for our search and for people who bring their own optimiser."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from dse.exploration.checks.question import check_own_metrics, question_of
from dse.exploration.evaluation import Evaluation, OwnMetrics, evaluate_design, judged
from dse.exploration.space import Space
from dse.spec.errors import SpecError
from dse.spec.tree import Place, from_python
from dse.study.spec import Source, load_spec

if TYPE_CHECKING:
    from dse.exploration.search.problem import DesignProblem


class Study:
    """Evaluates designs of one spec, with its caches kept warm. The spec needs no `explore` section for that.

    `metrics` maps names to functions of an `Evaluation`, which objectives and limits may name too.
    """

    def __init__(
        self,
        spec: Source,
        *,
        workload: Source | None = None,
        set: Mapping[str, Any] | None = None,
        metrics: OwnMetrics | None = None,
    ) -> None:
        self._spec = load_spec(spec, workload, set)
        check_own_metrics(self._spec, {} if metrics is None else metrics)
        self._metrics = dict(metrics or {})
        self.space = Space(question_of(self._spec, self._metrics).vary if self._spec.sections.explore else {})

    def evaluate(self, designs: Iterable[Mapping[str, Any]]) -> list[Evaluation]:
        """Each design is a dict from dotted paths to values, which need not be in `space`."""
        designs = list(designs)
        if not all(isinstance(design, Mapping) for design in designs):
            raise SpecError("`evaluate` takes a list of designs, each a dict such as {'devices': 512}")
        place = Place("the design")
        plain = ({str(path): from_python(value, place) for path, value in design.items()} for design in designs)
        return [judged(evaluate_design(self._spec, design), self._spec, self._metrics) for design in plain]

    @cached_property
    def problem(self) -> "DesignProblem":
        """For pymoo. A variable is an index into a knob's values, and `space.design` turns a vector into a design."""
        from dse.exploration.search.problem import DesignProblem

        return DesignProblem(
            self.space,
            question_of(self._spec, self._metrics),
            lambda batch: self.evaluate(map(self.space.design, batch)),
        )

    def __repr__(self) -> str:
        return f"Study({self._spec!r}, {self.space.size:,} designs)"
