"""A whole plan, taken as someone ran it.

`space` proposes only plans that divide the work evenly. This refuses only what cannot run: heads, tokens and samples
that the plan does not divide are padded. Every plan of the space passes unchanged, and a test holds that.
"""

from dataclasses import fields, replace
from functools import lru_cache

from dse.spec.errors import InfeasibleError
from dse.training.plan import Pins, Plan
from dse.training.plans import Job

KEYS = tuple(field.name for field in fields(Plan) if field.name not in ("stages", "recomputed"))


@lru_cache(maxsize=1 << 14)
def pinned_plan(job: Job, pins: Pins) -> Plan:
    """The pins hold one value for each of `KEYS`. What has no effect in such a plan takes its plain value."""
    graph, plan = job.graph, Plan(stages=(), **{key: getattr(pins, key)[0] for key in KEYS})
    if graph.experts % plan.ep or plan.dp * plan.cp * plan.tp % (plan.ep * plan.expert_tp):
        raise InfeasibleError(f"`ep`: {plan.ep} must divide the {graph.experts} expert(s) and the ranks of a stage")
    if plan.expert_tp not in (1, plan.tp):
        raise InfeasibleError("`expert_tp`: must be 1 or equal tp")
    if plan.expert_tp < plan.tp and graph.experts > 1 and "tp_dp" not in plan.order:
        raise InfeasibleError("`order`: experts that span the tensor ranks need tp just inside dp; use `tp_dp_pp`")
    if plan.cp > 1 and not graph.tokens_per_sample:
        raise InfeasibleError("`cp`: this model has no sequence to split; use 1")
    if plan.schedule == "zero_bubble" and plan.virtual_stages > 1:
        raise InfeasibleError("`virtual_stages`: `zero_bubble` does not interleave; use 1")
    interleaving = plan.virtual_stages if plan.pp > 1 else 1
    stages = job.stages(plan.pp * interleaving)
    splits = bool(graph.tokens_per_sample) and (
        plan.sequence_parallel or (plan.expert_tp < plan.tp and graph.experts > 1)
    )
    expert_tp = plan.expert_tp if graph.experts > 1 else plan.tp
    return replace(plan, virtual_stages=interleaving, stages=stages, sequence_parallel=splits, expert_tp=expert_tp)
