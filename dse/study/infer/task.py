"""The `infer` task: a language model is served, and any other network runs once."""

from typing import Literal

from dse.inference.serving.decoder import writes_text
from dse.mapper.budget import Budget
from dse.study.infer.arrivals import serve_arrivals
from dse.study.infer.clients import serve_clients
from dse.study.infer.forward import ForwardResult, run_forward
from dse.study.infer.serving_result import ServingResult
from dse.study.spec import Spec
from dse.workload.families.transformer import Transformer


def inference_kind(spec: Spec) -> Literal["forward", "clients", "arrivals"]:
    """A model is served to clients that wait their turn, or as requests arrive."""
    if not writes_text(spec.workload):
        return "forward"
    return "arrivals" if spec.sections.requests.per_second or spec.sections.requests.trace else "clients"


def infer_workload(spec: Spec, in_detail: bool = False, budget: Budget | None = None) -> ForwardResult | ServingResult:
    """A study has no use for the trade-offs, nor for each simulated request."""
    if (kind := inference_kind(spec)) == "forward":
        return run_forward(spec, budget)
    model = spec.workload
    assert isinstance(model, Transformer)
    return (serve_arrivals if kind == "arrivals" else serve_clients)(spec, model, in_detail)
