"""The `infer` task: a language model is served, and any other network runs once."""

from dse.inference.serving.decoder import writes_text
from dse.study.forward import ForwardResult, run_forward
from dse.study.served import ServingResult
from dse.study.serving import serve_clients
from dse.study.simulated import serve_arrivals
from dse.study.spec import Spec
from dse.workload.families.transformer import Transformer


def infer_workload(spec: Spec, in_detail: bool = False) -> ForwardResult | ServingResult:
    """A study has no use for the trade-offs, nor for each simulated request."""
    model, requests = spec.workload, spec.sections.requests
    if not (isinstance(model, Transformer) and writes_text(model)):
        return run_forward(spec)
    serve = serve_arrivals if requests.per_second or requests.trace else serve_clients
    return serve(spec, model, in_detail)
