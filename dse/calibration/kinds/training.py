"""Tables of training runs: a row is one model on one cluster under one plan, whose blank cells are searched."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from dse.arrays import Floats
from dse.calibration.kind import Constant, Kind, Output
from dse.calibration.kinds.on_chip import precision_on, software_with, stand_ins
from dse.calibration.rows import clusters, models
from dse.calibration.rows.clusters import Cluster
from dse.calibration.rows.runs import PLAN_COLUMNS, PLAN_DEFAULTS, Run, read_run
from dse.hardware.software import Software
from dse.spec.profile import KernelKind
from dse.study.as_run import as_run
from dse.study.coverage import chip_doubts, kernel_kind
from dse.study.spec import Spec
from dse.training.candidates import fitting_plans
from dse.training.memory import peak_memory_bytes
from dse.training.pinned import KEYS, pinned_plan
from dse.training.plan import Pins, Plan
from dse.training.plans import Job, Plans
from dse.training.platform import Platform
from dse.training.search import fastest_plans
from dse.training.step import score_steps
from dse.workload.graph import Graph
from dse.workload.precision import PrecisionName

GIB = 2**30
CONTENDERS = 2  # a fit follows the runs within this factor of the fastest of their kind


def _predict(spec: Spec, runs: Sequence[Run]) -> Floats:
    predicted, alike = np.empty((len(runs), 3)), defaultdict(list)
    for row, run in enumerate(runs):
        alike[run.job, run.cluster, run.options, run.flash_version].append(row)
    for (whole, cluster, options, flash_version), rows in alike.items():
        platform = _platform(spec, cluster, _software(spec, options, flash_version))
        graph = as_run(whole.graph, platform.wide_machine(_precision(spec, runs[rows[0]].pins)))
        job = Job(graph, whole.moments, platform.software.training.balances_stages)
        plans = [_plan(job, runs[row], spec, platform) for row in rows]
        together = Plans.of(job, plans, [runs[row].global_batch for row in rows])
        peak_bytes = peak_memory_bytes(together, platform.software)
        predicted[rows] = np.transpose(
            [score_steps(together, platform).time_s, peak_bytes[0] / GIB, ~platform.holds(peak_bytes)]
        )
    return predicted


def _software(spec: Spec, options: Sequence[str], flash_version: int | None) -> Software:
    software = software_with(spec, options)
    if flash_version is None:
        return software
    kernels = software.kernels.model_copy(update={"fused_attention": flash_version > 0})
    loop = software.training.model_copy(update={"flash_version": flash_version if flash_version in (1, 2) else None})
    return software.model_copy(update={"kernels": kernels, "training": loop})


def _platform(spec: Spec, cluster: Cluster, software: Software) -> Platform:
    system, network = cluster.built(spec, software)
    return Platform(system, software, network, spec.objective("train"))


def _precision(spec: Spec, pins: Pins) -> PrecisionName:
    return precision_on(spec, pins.precision[0], trains=True)


def _plan(job: Job, run: Run, spec: Spec, platform: Platform) -> Plan:
    """Where nothing fits, the plan that comes nearest."""
    pins = run.pins
    if (precision := _precision(spec, pins)) not in pins.precision:
        pins = pins.model_copy(update={"precision": (precision,)})
    if all(getattr(pins, key) for key in KEYS):
        return pinned_plan(job, pins)
    pins = _as_searched(job.graph, pins)
    fitting = fitting_plans(job, run.global_batch, pins, platform, run.cluster.devices)
    if not len(fitting.rows):
        return fitting.candidates.plans.plan(fitting.leanest)
    return fastest_plans(fitting, platform, 1).plans[0]


def _as_searched(graph: Graph, pins: Pins) -> Pins:
    """The cells that are filled mean what they do in a whole plan."""
    changes: dict[str, object] = {} if graph.tokens_per_sample else {"sequence_parallel": ()}
    if pins.pp == (1,):
        changes["virtual_stages"] = (1,)
    return pins.model_copy(update=changes)


def _kernel_kinds(spec: Spec, run: Run) -> set[KernelKind]:
    precision = _precision(spec, run.pins)
    return {kernel_kind(layer.op, precision) for block in run.job.graph.blocks for layer in block.layers}


def _doubts(spec: Spec, runs: Sequence[Run]) -> Iterator[str]:
    used = {(run.job.graph, _precision(spec, run.pins)) for run in runs}
    kinds = {kernel_kind(layer.op, name) for graph, name in used for block in graph.blocks for layer in block.layers}
    return chip_doubts(spec, kinds, sorted({name for _, name in used}))


def _loop(key: str, low: float, high: float, unit: str = "") -> Constant:
    return Constant(f"software.training.{key}", low, high, unit)


_CONSTANTS = (
    _loop("dispatch_time", 1e-6, 5e-4, "us"),
    _loop("product_efficiency", 0.4, 1),
    _loop("sustained_share", 0.5, 1),
    _loop("attention_efficiency", 0.2, 1),
    _loop("older_flash_efficiency", 0.2, 1),
    _loop("fabric_efficiency", 0.1, 1),
    _loop("vector_passes", 0.5, 10),
    _loop("activation_copies", 0.8, 3),
    _loop("logit_copies", 1, 12),
    Constant("software.overlap.slowdown", 0.02, 1),
)
_OTHER_NAMES = models.OTHER_NAMES | {
    "global_batch": "gbs global_batch_size",
    "micro_batch": "mbs micro_batch_size",
    "seq_len": "sequence_length seq_length",
    "virtual_stages": "vp vpp",
    "sequence_parallel": "sp",
    "zero": "zero_stage",
    "recompute": "activation_checkpointing",
    **{
        f"{kind[0]}p": f"{kind}_parallel {kind}_parallel_size {kind}_model_parallel_size {kind[0]}p_size"
        for kind in ("data", "tensor", "pipeline", "context", "expert")
    },
}
TRAINING = Kind(
    name="training runs",
    telling_columns=frozenset({"gpu", "global_batch"}),
    outputs=(
        Output("predicted_step_s", "measured_step_s", fitted_within=CONTENDERS),
        Output("predicted_peak_gib", "measured_peak_gib"),
        Output("predicted_oom", "measured_oom", "flag"),
    ),
    constants=_CONSTANTS,
    read=read_run,
    predict=_predict,
    spec_paths=(*clusters.SPEC_PATHS, "mapping.objective"),
    columns=dict.fromkeys(("model", "framework", "precision", "fabric", *models.FLAGS), str)
    | {key: int if type(PLAN_DEFAULTS.get(key, 1)) is int else str for key in PLAN_COLUMNS}
    | dict.fromkeys(("global_batch", "flash_attention", *models.SIZES), int)
    | clusters.COLUMNS,
    searched_columns=frozenset(PLAN_COLUMNS),
    other_names=_OTHER_NAMES,
    named_by={"chip": "gpu", "software": "framework", "scale_out": "fabric"},
    caveats=lambda spec, run: stand_ins(spec, run.pins.precision[0], run.options, trains=True, cluster=run.cluster),
    doubts=_doubts,
    kernels=_kernel_kinds,
    quick_rows=200,
)
