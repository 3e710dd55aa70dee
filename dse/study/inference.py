"""The `infer` task: a language model is served, and any other network runs once."""

from dataclasses import replace

from dse.inference.serving.decoder import writes_text
from dse.mapper.budget import Budget
from dse.study.forward import ForwardResult, run_forward
from dse.study.served import ServingResult
from dse.study.serving import serve_clients
from dse.study.simulated import serve_arrivals
from dse.study.spec import Spec
from dse.workload.families.transformer import Transformer


def infer_workload(spec: Spec, in_detail: bool = False, budget: Budget | None = None) -> ForwardResult | ServingResult:
    """A study has no use for the trade-offs, nor for each simulated request."""
    model, requests = spec.workload, spec.sections.requests
    if not (isinstance(model, Transformer) and writes_text(model)):
        result = run_forward(spec, budget)
        idle = [f"`requests` has no effect: {model.name} writes no text, so it runs `workload.batch` samples once"]
        return replace(result, warnings=(*result.warnings, *idle)) if requests.model_fields_set else result
    serve = serve_arrivals if requests.per_second or requests.trace else serve_clients
    return serve(spec, model, in_detail)
