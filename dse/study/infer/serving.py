"""What serving `clients` and `arrivals` share: the server, what its tokens cost, and the warnings."""

from collections.abc import Iterator, Sequence
from math import isfinite

from dse.inference.serving.kernels import Mapper
from dse.inference.serving.plan import PlanSection, ServingPlan
from dse.inference.serving.replica import Replica
from dse.inference.serving.requests import Requests
from dse.inference.serving.server import Server
from dse.spec.errors import InfeasibleError
from dse.spec.profile import KernelKind
from dse.spec.units import format_quantity
from dse.study.as_run import precisions_on_chip
from dse.study.collective.task import network_of, network_warnings
from dse.study.coverage import chip_doubts, cover_of, kernel_kind
from dse.study.infer.serving_result import METRICS, ServingResult
from dse.study.infer.unread import unread_keys
from dse.study.result import system_metrics
from dse.study.spec import Spec
from dse.study.validated import beyond_measured, beyond_technology
from dse.workload.einsum import linear
from dse.workload.precision import PrecisionName


def server_of(spec: Spec) -> Server:
    return Server(spec.system, spec.software, network_of(spec), mapper_of(spec))


def mapper_of(spec: Spec) -> Mapper:
    return Mapper(spec.objective("infer"), spec.sections.mapping.method, spec.sections.mapping.padding)


def pins_of(spec: Spec) -> PlanSection:
    return spec.sections.plan.model_copy(update={"precision": tuple(dict.fromkeys(_precisions(spec)[0]))})


def _precisions(spec: Spec) -> tuple[tuple[PrecisionName, ...], list[str]]:
    return precisions_on_chip(spec.silicon.chip, spec.sections.plan.precision or (spec.workload.inference_precision,))


def serving_result(
    spec: Spec,
    replica: Replica,
    plan: ServingPlan,
    metrics: dict[str, float],
    lengths: tuple[float, float, int],
    token_dynamic_j: float,
    cached_tokens: float,
) -> ServingResult:
    """With what follows from the latencies and rates in `metrics`. Idle devices are paid for.

    `lengths` are of the mean prompt, the mean output and the longest request.
    """
    system, token_s = replica.server.system, 1 / metrics["tokens_per_s"]
    energies_j = system.run_energies_j(token_dynamic_j, token_s, plan.precision)
    parts = {
        "peak_memory_bytes": replica.memory_parts_bytes(min(cached_tokens, replica.kv_cache_tokens)),
        "token_energy_j": energies_j,
        "token_cost_usd": system.run_costs_usd(sum(energies_j.values()), token_s),
    }
    metrics = metrics | {name: sum(shares.values()) for name, shares in parts.items()}
    metrics |= {
        "device_tokens_per_s": metrics["tokens_per_s"] / system.devices,
        "devices_used": plan.devices,
        "devices_idle": system.devices - plan.devices,
    }
    metrics |= {name: rounded(metrics[name]) for name in ("token_cost_usd", "token_energy_j", "device_tokens_per_s")}
    if isfinite(replica.usable_bytes):
        metrics["kv_cache_tokens"] = replica.kv_cache_tokens
    return ServingResult(
        metrics={name: metrics[name] for name in METRICS if name in metrics} | system_metrics(system),
        parts=parts | {"price_usd": system.prices_usd},
        warnings=tuple(serving_warnings(spec, replica, plan, lengths[2])),
        plan=plan,
        prompt_tokens=lengths[0],
        output_tokens=lengths[1],
    )


def rounded(value: float) -> float:
    """More replicas leave some figures as they are, and a last digit must not put the smaller system on a front."""
    return float(f"{value:.12g}")


def beyond_limits(
    requests: Requests, plan: ServingPlan, ttft_s: float, tpot_s: float, cause: str = ""
) -> InfeasibleError:
    pairs = {"max_ttft": (ttft_s, requests.max_ttft), "max_tpot": (tpot_s, requests.max_tpot)}
    broken = " and ".join(
        f"{format_quantity(time_s, 's')} against `requests.{key}` of {format_quantity(limit_s, 's')}"
        for key, (time_s, limit_s) in pairs.items()
        if limit_s and time_s > limit_s
    )
    nearest = f"tp {plan.tp}, pp {plan.pp}, {plan.precision}, concurrency {plan.concurrency:,}"
    return InfeasibleError(
        f"no plan is within the limits on latency: the nearest ({nearest}) takes {broken}; "
        + (cause or "relax that, or try a narrower `plan.precision`"),
        float(requests.excess(ttft_s, tpot_s)),
    )


def kernel_kinds(precision: PrecisionName) -> set[KernelKind]:
    return {kernel_kind(linear(n=1, k=1, c=1), precision), "attention", "vector"}


def serving_warnings(spec: Spec, replica: Replica, plan: ServingPlan, longest: int) -> Iterator[str]:
    model, chip = replica.model, spec.silicon.chip
    yield from _precisions(spec)[1]
    yield from model.warnings
    yield from unread_keys(spec, model)
    if (model.positions == "learned" or model.max_positions) and longest > model.most_positions:
        yield f"{model.name} has {model.most_positions:,} positions, fewer than a request's {longest:,} tokens"
    unmeasured = {"a pipeline": plan.pp > 1, "a mixture of experts": model.experts > 1}
    unmeasured["tensor parallelism across nodes"] = replica.server.crosses_nodes(plan.tp)
    if chip.generation and (used := [what for what, is_used in unmeasured.items() if is_used]):
        yield f"serving with {' and '.join(used)} was not checked against measurements"
    yield from network_warnings(spec, ["all_reduce"]) if plan.layout.devices > 1 else ()
    yield from beyond_measured("tokens in a request", longest)
    yield from (f"{chip.name}: {note}" for note in chip.notes)
    yield from beyond_technology(spec)
    yield from chip_warnings(spec, [plan.precision])


def chip_warnings(spec: Spec, precisions: Sequence[PrecisionName]) -> Iterator[str]:
    """An engine that was fitted on this very chip has taken up its kernels' errors."""
    fits = [fit for fit in spec.software.fits if any(start.constant.startswith("serving.") for start in fit.starts)]
    own = cover_of(spec.silicon.chip, ())
    covers = (cover for fit in fits for cover in fit.covers if (cover.chip, cover.checksum) == (own.chip, own.checksum))
    measured = {kind for cover in covers for kind in cover.kernels}
    return chip_doubts(spec, {kind for name in precisions for kind in kernel_kinds(name)} - measured, precisions)
