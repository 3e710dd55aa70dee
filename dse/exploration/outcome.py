"""What a worker makes of a design, in the form in which it travels and is stored."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from sys import intern
from typing import Any, NamedTuple

from dse.exploration.evaluation import AnyPlan, Evaluation, evaluate_design
from dse.inference.serving.plan import ServingPlan
from dse.spec.errors import DseError
from dse.study.spec import Spec
from dse.training.plan import Plan

Design = Mapping[str, Any]
_MAX_ERROR_LETTERS = 500


class Outcome(NamedTuple):
    """An evaluation as JSON text, or else the `error` that prevented one."""

    record: str = ""
    error: str = ""

    @classmethod
    def of(cls, evaluation: Evaluation) -> "Outcome":
        return cls(
            json.dumps(
                {key: value for key, value in asdict(evaluation).items() if key != "_named"}, separators=(",", ":")
            )
        )

    def evaluation(self, blank: Evaluation) -> Evaluation:
        """`blank` has the design as this run writes it."""
        if self.error:
            return replace(blank, reason=f"the evaluation failed: {self.error}", excess=1)
        # A long study holds thousands, which then share their keys.
        record = json.loads(self.record, object_pairs_hook=lambda pairs: {intern(key): item for key, item in pairs})
        plans = {name: _plan(plan) for name, plan in record["plans"].items()}
        own: dict[str, Any] = {"design": blank.design, "plan": record["plan"] and _plan(record["plan"]), "plans": plans}
        return replace(blank, **_with_tuples(record) | own)


def _with_tuples(record: Mapping[str, Any]) -> dict[str, Any]:
    return {key: tuple(value) if isinstance(value, list) else value for key, value in record.items()}


def _plan(record: Mapping[str, Any]) -> AnyPlan:
    return (ServingPlan if "concurrency" in record else Plan)(**_with_tuples(record))


WORKER_DIED = Outcome(error="its worker died each time, perhaps for lack of memory")

# Takes designs with neighbours side by side. Yields outcomes by their designs' positions, as they finish.
# It may yield none during a wait, so that the caller can look at the clock.
EvaluateAll = Callable[[Sequence[Design]], Iterator[dict[int, Outcome]]]


def attempt(spec: Spec, design: Design) -> Outcome:
    try:
        return Outcome.of(evaluate_design(spec, design))
    except Exception as error:
        return failure(error)


def failure(error: Exception) -> Outcome:
    message = str(error) if isinstance(error, DseError) else f"{type(error).__name__}: {error}"
    return Outcome(error=" ".join(message.split()).removesuffix(":")[:_MAX_ERROR_LETTERS])
