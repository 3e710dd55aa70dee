"""Tables of whole networks: a row is one batch through one network on one chip, for inference or as a training step."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from dse.arrays import Floats
from dse.calibration.kind import Case, Companion, Constant, Kind, Output
from dse.calibration.kinds.kernel_constants import KERNEL_CONSTANTS
from dse.calibration.kinds.kernels import MAX_MACS
from dse.calibration.kinds.on_chip import precision_on, software_with, stand_ins
from dse.calibration.kinds.training import TRAINING
from dse.calibration.rows import models
from dse.calibration.rows.architectures import COLUMNS, read_network
from dse.calibration.rows.cells import Cells, choice, whole
from dse.calibration.rows.names import chip_of, precision_of, read_framework
from dse.calibration.rows.runs import Run, read_run
from dse.hardware.machine import Machine
from dse.hardware.software import Software
from dse.inference.forward import Program, Work, forward_machine, program_of, timed, work_of
from dse.spec.model import FieldError
from dse.spec.profile import KernelKind
from dse.study.as_run import as_run
from dse.study.coverage import chip_doubts, kernel_kind
from dse.study.infer.forward_warnings import borrowed_library, idle_options
from dse.study.spec import Spec
from dse.training.optimizer import MOMENTS
from dse.training.plans import Job
from dse.workload.families import Workload
from dse.workload.fusion import with_fused_attention
from dse.workload.graph import Graph
from dse.workload.precision import PrecisionName

_PHASES = {"inference": False, "infer": False, "forward": False, "training": True, "train": True}


class Pass(NamedTuple):
    graph: Graph
    batch: int
    precision: PrecisionName
    options: tuple[str, ...]  # of the software
    run: Run | None  # where it is a training step
    left_out: tuple[str, ...]  # a warning for each of its shape cells that has no meaning


def _read(cells: Cells) -> Case[Pass]:
    chip = chip_of(cells)
    (workload, lacking), batch, precision = read_network(cells), whole(cells, "batch", 1), precision_of(cells)
    graph, job = _graph_and_job(workload)
    if batch * graph.macs > MAX_MACS:
        raise FieldError("batch", problem="more than 2^60 operations in one pass; check the sizes")
    spec, run = {"chip": chip}, None
    software, options, warnings = read_framework(cells.get("framework", ""))
    if trains := choice(cells, "phase", _PHASES, "inference"):
        step = {key: cells[key] for key in ("gpu", "framework", "precision") if key in cells}
        case = read_run(step | {"gpus": "1", "global_batch": str(batch), "micro_batch": str(batch)}, job)
        spec, run = {key: value for key, value in case.spec.items() if key != "software"}, case.work
    spec |= {"software": software} if "framework" in cells else {}
    family = "/".join(["training" if trains else "inference", precision, *options])
    shape = set(type(workload).model_fields) - {*Workload.model_fields, "image_size"}
    network = workload.family, workload.model_dump_json(include=shape, serialize_as_any=True)
    left_out = tuple(f"a `{workload.family}` network has no `{column}` to change; it is left out" for column in lacking)
    return Case(spec, Pass(graph, batch, precision, options, run, left_out), network, warnings, family)


@lru_cache(maxsize=4096)
def _graph_and_job(workload: Workload) -> tuple[Graph, Job]:
    """Rows of one network share its graph, and so all that is cached for it."""
    return workload.graph, Job(workload.training_graph, MOMENTS["sgd"])


def _predict(spec: Spec, passes: Sequence[Pass]) -> Floats:
    times_s = np.empty((len(passes), 1))
    if runs := {index: each.run for index, each in enumerate(passes) if each.run}:
        times_s[list(runs), 0] = TRAINING.predict(spec, list(runs.values()))[:, 0]
    stacks: dict[tuple[PrecisionName, tuple[str, ...]], tuple[Software, Machine]] = {}
    for index, (graph, batch, precision, options, run, _) in enumerate(passes):
        if run:
            continue
        if (precision, options) not in stacks:
            software = software_with(spec, options)
            stacks[precision, options] = (
                software,
                forward_machine(spec.silicon, software, precision_on(spec, precision)),
            )
        software, machine = stacks[precision, options]
        program = program_of(as_run(graph, machine), batch, software, machine)
        work = (_kernel_work if machine.generation else _nest_work)(program, machine, software.forward.keeps_on_chip)
        times_s[index] = timed(work, software, on_gpu=bool(machine.generation)).time_s
    return times_s


def _work(program: Program, machine: Machine, keep: bool) -> Work:
    return work_of(program, machine, "latency", keep)


# Apart, so that a fit's trials of a GPU's constants never evict the loop nests, which take far longer to find.
_kernel_work, _nest_work = lru_cache(maxsize=1024)(_work), lru_cache(maxsize=4096)(_work)


def _caveats(spec: Spec, each: Pass) -> Iterator[str]:
    yield from each.left_out
    yield from stand_ins(spec, each.precision, each.options, trains=bool(each.run))
    if not each.run:
        yield from idle_options(spec.sections.software, each.options)


def _kernel_kinds(spec: Spec, each: Pass) -> set[KernelKind]:
    graph = with_fused_attention(each.graph) if spec.software.kernels.fused_attention else each.graph
    precision = precision_on(spec, each.precision, bool(each.run))
    return {kernel_kind(layer.op, precision) for block in graph.blocks for layer in block.layers}


def _doubts(spec: Spec, passes: Sequence[Pass]) -> Iterator[str]:
    kinds = {kind for each in passes for kind in _kernel_kinds(spec, each)}
    yield from chip_doubts(spec, kinds, sorted({precision_on(spec, each.precision, bool(each.run)) for each in passes}))
    if not all(each.run for each in passes):
        yield from borrowed_library(spec)


# Whole networks tell few of a generation's constants apart.
_OF_KERNELS = (
    *("software.kernel_launch", "software.kernels.convolution_launch", "software.kernels.vector_l2_share"),
    *(
        f"chip.generation.{path}"
        for path in (
            *("waves.memory_efficiency", "vector.memory_efficiency", "vector.port_efficiency.gelu"),
            *("attention.balanced_side", "attention.prefill.task_time"),
            *("gemm.compute_efficiency", "gemm.balanced_side", "gemm.convolution.compute_share"),
            *("fp32_gemm.compute_efficiency", "fp32_gemm.convolution.compute_share"),
        )
    ),
)
_CONSTANTS = (
    *(constant for constant in KERNEL_CONSTANTS if constant.path in _OF_KERNELS),
    Constant("software.forward.kernel_gap", 1e-7, 2e-5, "us"),
    Constant("software.forward.layout_passes", 0.1, 4),
    Constant("software.forward.loop_nest.efficiency", 0.05, 1),
    *(Constant(f"software.forward.loop_nest.{key}_passes", 0.2, 30) for key in ("packing", "filter", "paging")),
    *(Constant(f"software.{phase}.vector_passes", 0.5, 5) for phase in ("forward", "training")),
    *(
        Constant(f"software.{phase}.convolution_speed.{kind}", low, high)
        for phase in ("forward", "training")
        for kind, low, high in (("dense", 0.4, 2), ("grouped", 0.1, 4), ("depthwise", 0.1, 4))
    ),
    Constant("software.training.dispatch_time", 1e-6, 5e-4, "us"),
    Constant("software.training.product_efficiency", 0.4, 1),
    Constant("software.training.attention_efficiency", 0.05, 1),
    Constant("software.training.optimizer_passes", 1, 10),
)
_OTHER_NAMES = {name: others for name, others in models.OTHER_NAMES.items() if name in COLUMNS} | {
    "gpu": "chip device",
    "model": "network",
    "precision": "dtype",
    "batch": "batch_size",
    "image_size": "img_size resolution",
    "patch": "patch_size",
}
NETWORKS = Kind(
    name="whole networks",
    telling_columns=frozenset({"gpu", "model"}),
    outputs=(Output("predicted_s", "measured_s"),),
    constants=_CONSTANTS,
    read=_read,
    predict=_predict,
    spec_paths=("chip", "software", "technology"),
    columns=dict.fromkeys(("precision", "framework", "phase"), str) | {"batch": int} | COLUMNS,
    other_names=_OTHER_NAMES,
    named_by={"chip": "gpu", "software": "framework"},
    caveats=_caveats,
    doubts=_doubts,
    kernels=_kernel_kinds,
    quick_rows=40,
    companion=Companion("architectures.csv", key="model", unless="family"),
)
