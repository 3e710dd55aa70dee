"""Tables of serving runs: a row is one model under one layout, with a number of clients in a closed loop."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dse.arrays import Floats
from dse.calibration.kind import Case, Constant, Kind, Output
from dse.calibration.kinds.on_chip import precision_on, software_with, stand_ins
from dse.calibration.rows import clusters, models
from dse.calibration.rows.cells import Cells, flag, whole
from dse.calibration.rows.clusters import ANY_NETWORK, Cluster, read_cluster
from dse.calibration.rows.models import family_of, read_shape, section_with, workload_of
from dse.calibration.rows.names import chip_of, precision_of, read_framework, spec_name
from dse.hardware.engine import MAX_DELAY_STEPS
from dse.inference.serving.decoder import writes_text
from dse.inference.serving.plan import Layout, PlanSection, ServingPlan, usual_kv_precision
from dse.inference.serving.replica import Replica
from dse.inference.serving.requests import Requests
from dse.inference.serving.server import Server
from dse.inference.serving.steady import Steady, steady_state
from dse.spec.errors import InfeasibleError
from dse.spec.model import FieldError
from dse.spec.profile import KernelKind
from dse.spec.units import format_quantity
from dse.study.infer.serving import kernel_kinds, mapper_of, serving_warnings
from dse.study.spec import Spec
from dse.workload.families.transformer import Transformer
from dse.workload.precision import WORD_BYTES

_UNKNOWN = 1  # the positions of a model that is known only by its shape


class _Setup(NamedTuple):
    """All of a row but its clients."""

    model: Transformer
    cluster: Cluster
    layouts: tuple[Layout, ...]  # several where `tp` and `pp` are both blank
    requests: Requests
    options: tuple[str, ...]
    prompt_delay_steps: int | None


class Serving(NamedTuple):
    setup: _Setup
    concurrency: int


def _read(cells: Cells) -> Case[Serving]:
    chip = chip_of(cells)
    requests, shape = _requests(cells), read_shape(cells)
    name = spec_name(cells.get("model", ""))
    model = workload_of(name, shape if family_of(name) else tuple(({"seq_len": _UNKNOWN} | dict(shape)).items()))
    if not (isinstance(model, Transformer) and writes_text(model)):
        raise FieldError("model", problem=f"`{model.name}` writes no text; name a language model such as `llama3_8b`")
    degrees = {key: whole(cells, key) for key in ("tp", "pp") if cells.get(key)}
    cluster = read_cluster(cells, degrees.get("tp", 1) * degrees.get("pp", 1))
    precision = precision_of(cells, auto=model.inference_precision)
    unquantised = precision if WORD_BYTES[precision] >= 2 else "bf16"  # which vLLM's `auto` means
    kv_precision = precision_of(cells, "kv_precision", usual_kv_precision(precision), auto=unquantised)
    layouts = (Layout(*each, precision, kv_precision) for each in _degrees(cells, degrees, cluster.devices, model))
    software, options, warnings = read_framework(cells.get("framework", ""))
    delay = whole(cells, "prompt_delay_steps", least=0) if "prompt_delay_steps" in cells else None
    if delay and delay > MAX_DELAY_STEPS:
        raise FieldError("prompt_delay_steps", problem=f"more than the limit of {MAX_DELAY_STEPS:,}")
    setup = _Setup(model, cluster, tuple(layouts), requests, options, delay)
    spec = {"chip": chip, "software": software, "network": ANY_NETWORK}
    group = software, chip, shape, cells.get("model"), precision, requests.prompt_tokens, requests.output_tokens
    return Case(spec, Serving(setup, whole(cells, "concurrency", 1)), group, warnings, family=precision)


def _requests(cells: Cells) -> Requests:
    keys = {key: whole(cells, key) for key in ("prompt_tokens", "output_tokens")}
    given = {"min_length_ratio": float(cells.get("min_length_ratio", 1)), "lockstep": flag(cells, "lockstep", False)}
    try:
        return Requests.model_validate(keys | given)
    except ValueError:  # loading a spec costs more, and explains the fault
        return section_with("requests", keys | given).requests


def _degrees(cells: Cells, given: dict[str, int], devices: int, model: Transformer) -> list[tuple[int, int]]:
    """What is not given takes the devices that are left. With no `pp` column, there is no pipeline."""
    depths = [given.get("pp", 1)] if "pp" in given or "pp" not in cells else range(1, model.layers + 1)
    degrees = [(given.get("tp", max(1, devices // pp)), pp) for pp in depths]
    if not (whole_ones := [(tp, pp) for tp, pp in degrees if tp * pp == devices]):
        raise FieldError("gpus", problem=f"a row is one replica, so this must be tp x pp, not {devices}; change one")
    if whole_ones[0][1] > model.layers:
        raise FieldError("pp", problem=f"must be at most the {model.layers} layers")
    return [(tp, pp) for tp, pp in whole_ones if model.heads % tp == 0] or whole_ones


def _replicas(spec: Spec, setups: Sequence[_Setup]) -> Iterator[list[Replica]]:
    servers: dict[object, Server] = {}
    for model, cluster, layouts, _, options, delay in setups:
        if (key := (cluster._replace(devices=-(-cluster.devices // cluster.node)), options, delay)) not in servers:
            software = software_with(spec, options)
            if delay is not None:
                engine = software.serving.model_copy(update={"prompt_delay_steps": delay})
                software = software.model_copy(update={"serving": engine})
            system, network = cluster.built(spec, software)
            servers[key] = Server(system, software, network, mapper_of(spec))
        precision = precision_on(spec, layouts[0].precision)
        yield [Replica(servers[key], model, layout._replace(precision=precision)) for layout in layouts]


def _alike(spec: Spec, runs: Sequence[Serving]) -> Iterator[tuple[list[int], list[Replica], Requests, Floats]]:
    """The rows that differ in their clients alone, the replicas that could serve them, their requests and clients."""
    alike = defaultdict(list)
    for row, run in enumerate(runs):
        alike[run.setup].append(row)
    for (setup, rows), replicas in zip(alike.items(), _replicas(spec, list(alike)), strict=True):
        clients = np.array([runs[row].concurrency for row in rows], dtype=np.float64)
        yield rows, _possible(replicas, setup.requests), setup.requests, clients


def _predict(spec: Spec, runs: Sequence[Serving]) -> Floats:
    predicted = np.empty((len(runs), 2))
    for rows, replicas, requests, clients in _alike(spec, runs):
        states = [steady_state(replica, requests, clients) for replica in replicas]
        times_s = np.array([[state.ttft_s, state.tpot_s] for state in states])
        predicted[rows] = times_s[_quickest(states), :, range(len(rows))]
    return predicted


def _quickest(states: Sequence[Steady]) -> list[int]:
    return list(np.argmin([state.e2e_s for state in states], axis=0))


def _possible(replicas: list[Replica], requests: Requests) -> list[Replica]:
    """An engine may be given more of the memory than is usual, and need less workspace, but not more than there is."""
    memory_bytes = replicas[0].server.system.silicon.chip.memory_bytes
    for tokens, what in ((0, "the weights"), (requests.longest, "the weights and one request's cache")):
        parts = [replica.memory_parts_bytes(tokens) for replica in replicas]
        needs_bytes = [each["weights"] + each["kv_cache"] for each in parts]
        if min(needs_bytes) > memory_bytes:
            needs, has = (format_quantity(size, "B") for size in (min(needs_bytes), memory_bytes))
            mend = "raise `tp` or `pp`" + ", or lower `prompt_tokens` or `output_tokens`" * bool(tokens)
            raise InfeasibleError(f"`gpus`: {what} take {needs} of each, which has {has}; {mend}")
    return [replica for replica, size in zip(replicas, needs_bytes, strict=True) if size <= memory_bytes]


def _caveats(spec: Spec, run: Serving) -> Iterator[str]:
    model, cluster, (layout, *_), _, options, _ = run.setup
    yield from stand_ins(spec, layout.precision, options, cluster=cluster)
    if model.heads % layout.tp:
        yield f"`tp` {layout.tp} does not divide {model.heads} heads, which engines refuse; they are taken as padded"


def _kernel_kinds(spec: Spec, run: Serving) -> set[KernelKind]:
    return kernel_kinds(precision_on(spec, run.setup.layouts[0].precision))


def _doubts(spec: Spec, runs: Sequence[Serving]) -> Iterator[str]:
    """Those of `dse infer`, for the longest request of each model."""
    used: dict[tuple[Transformer, Layout, Cluster], Replica] = {}
    longest: dict[Transformer, int] = defaultdict(int)
    for rows, replicas, requests, clients in _alike(spec, runs):
        chosen = _quickest([steady_state(each, requests, clients) for each in replicas]) if replicas[1:] else [0]
        for replica in (replicas[index] for index in sorted(set(chosen))):
            used[replica.model, replica.layout, runs[rows[0]].setup.cluster] = replica
            longest[replica.model] = max(longest[replica.model], requests.longest)
            if replica.longest_request < requests.longest:
                yield "in some rows `serving.memory_share` leaves no room for a request; they are run one at a time"
    tiers = max((replica.server.system.tiers for replica in used.values()), key=len)
    for (model, layout, _), replica in used.items():
        if model.seq_len == _UNKNOWN:
            replica = replace(replica, model=model.model_copy(update={"seq_len": longest[model]}))
        pinned = spec.with_sections(spec.sections.model_copy(update={"plan": PlanSection(precision=layout.precision)}))
        pinned.tiers = tiers  # in place of `ANY_NETWORK`
        yield from serving_warnings(
            pinned, replica, ServingPlan(dp=1, concurrency=1, **layout._asdict()), longest[model]
        )


def _engine(key: str, low: float, high: float, unit: str = "") -> Constant:
    return Constant(f"software.serving.{key}", low, high, unit)


_CONSTANTS = (
    _engine("kernel_gap", 2e-7, 3e-5, "us"),
    _engine("gemm_efficiency", 0.4, 1),
    _engine("fp4_efficiency", 0.3, 1),
    _engine("attention_efficiency", 0.3, 1),
    _engine("vector_traffic", 0.5, 6),
    _engine("all_reduce_latency", 5e-7, 3e-5, "us"),
    _engine("dispatch_time", 2e-6, 3e-4, "us"),
    _engine("sequence_time", 1e-6, 3e-4, "us"),
    _engine("request_time", 1e-3, 1, "ms"),
    _engine("burst_share", 0.01, 0.5),
    _engine("bunched_prompts", 0.1, 10),
)
_OTHER_NAMES = models.OTHER_NAMES | {
    "prompt_tokens": "isl input_tokens input_len input_length prompt_len",
    "output_tokens": "osl output_len output_length",
    "concurrency": "clients max_concurrency",
    "kv_precision": "kv_cache_dtype kv_dtype",
    "tp": "tensor_parallel tensor_parallel_size tp_size",
    "pp": "pipeline_parallel pipeline_parallel_size pp_size",
}
SERVING = Kind(
    name="serving runs",
    telling_columns=frozenset({"gpu", "prompt_tokens", "output_tokens"}),
    outputs=(Output("predicted_ttft_s", "measured_ttft_s"), Output("predicted_tpot_s", "measured_tpot_s")),
    constants=_CONSTANTS,
    read=_read,
    predict=_predict,
    spec_paths=(*clusters.SPEC_PATHS, "mapping.objective", "mapping.method", "mapping.padding"),
    columns=dict.fromkeys(("model", "framework", "precision", "kv_precision", "lockstep", *models.FLAGS), str)
    | dict.fromkeys(("tp", "pp", "prompt_tokens", "output_tokens", "concurrency", "prompt_delay_steps"), int)
    | dict.fromkeys(models.SIZES, int)
    | {"min_length_ratio": float}
    | clusters.COLUMNS,
    searched_columns=frozenset({"tp", "pp"}),
    other_names=_OTHER_NAMES,
    named_by={"chip": "gpu", "software": "framework"},
    caveats=_caveats,
    doubts=_doubts,
    kernels=_kernel_kinds,
    quick_rows=100,
)
