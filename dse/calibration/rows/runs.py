"""A row of a table of training runs, read as a workload, a cluster and a plan."""

from functools import lru_cache
from math import prod
from typing import Any, NamedTuple

from dse.calibration.kind import Case
from dse.calibration.rows.cells import Cells, flag, whole
from dse.calibration.rows.clusters import ANY_NETWORK, Cluster, read_cluster
from dse.calibration.rows.links import scale_out_of
from dse.calibration.rows.models import read_shape, section_with, workload_of
from dse.calibration.rows.names import chip_of, precision_of, read_framework
from dse.spec.model import FieldError
from dse.training.optimizer import MOMENTS
from dse.training.plan import Pins
from dse.training.plans import ALL_REPLICAS, Job
from dse.workload.families import Workload

DEGREES = ("dp", "tp", "pp", "cp")
# What a plan's key is where the table has no such column. A blank cell is searched.
PLAN_DEFAULTS: dict[str, Any] = {
    **dict.fromkeys(("tp", "pp", "cp", "ep", "micro_batch", "virtual_stages"), 1),
    **{"zero": 0, "sequence_parallel": False, "recompute": "none"},
    **{"schedule": "1f1b", "order": "tp_dp_pp", "offload": "none"},
}
PLAN_COLUMNS = ("dp", *PLAN_DEFAULTS, "expert_tp", "zero_group")


class Run(NamedTuple):
    job: Job  # with attention unfused
    global_batch: int
    cluster: Cluster
    pins: Pins
    options: tuple[str, ...]  # of the software
    flash_version: int | None  # 0 where attention is unfused; None leaves it to the software


def read_run(cells: Cells, given: Job | None = None) -> Case[Run]:
    """A `given` job stands in for the row's model."""
    chip = chip_of(cells)
    shape = read_shape(cells)
    job, usual_batch = (given, None) if given else _job(workload_of(cells.get("model", ""), shape))
    batch, plan = whole(cells, "global_batch", usual_batch), _plan_cells(cells)
    cluster = read_cluster(cells, prod(plan[key] for key in DEGREES) if all(map(plan.get, DEGREES)) else None)
    devices = cluster.devices
    flash = whole(cells, "flash_attention", least=0) if "flash_attention" in cells else None
    software, options, warnings = read_framework(cells.get("framework", ""))
    scale_out, doubt = scale_out_of(cells, is_used=True)
    spec = {"chip": chip, "software": software, "network": ANY_NETWORK}
    spec |= {"scale_out": scale_out} if "fabric" in cells else {}
    pins = _pins(_completed(plan, devices, cells))
    if not pins.zero_group and "zero_group" not in cells:
        pins = pins.model_copy(update={"zero_group": (ALL_REPLICAS,)})
    if batch < (least := plan.get("dp", 1) * plan.get("micro_batch", 1)):
        raise FieldError("global_batch", problem=f"{batch} is less than dp x micro_batch = {least}; change one")
    run = Run(job, batch, cluster, pins, options, flash and min(flash, 3))
    if all(map(plan.get, DEGREES)) and prod(plan[key] for key in DEGREES) < devices:
        warnings += ("some rows have more `gpus` than dp x tp x pp x cp; the rest are taken to idle",)
    rivals = (repr(spec), options, shape, cells.get("model"), batch, cluster, plan["precision"])
    return Case(spec, run, (software, shape[:2]), (*warnings, *filter(None, [doubt])), rivals=rivals)


def _plan_cells(cells: Cells) -> dict[str, Any]:
    plan: dict[str, Any] = {key: value for key, value in PLAN_DEFAULTS.items() if key not in cells}
    for key in filter(cells.get, PLAN_COLUMNS):
        kind = type(PLAN_DEFAULTS.get(key, 1))
        if kind is int:
            plan[key] = whole(cells, key, least=int(key != "zero"))
        else:
            plan[key] = flag(cells, key, False) if kind is bool else cells[key]
    return plan | {"precision": precision_of(cells)}


def _completed(plan: dict[str, Any], devices: int, cells: Cells) -> dict[str, Any]:
    """With what follows from the rest, as the frameworks have it."""
    if all(map(plan.get, DEGREES[1:])) and "dp" not in cells:
        plan["dp"] = max(1, devices // prod(plan[key] for key in DEGREES[1:]))
    if (used := prod(plan.get(key, 1) for key in DEGREES)) > devices:
        raise FieldError("gpus", problem=f"{devices} are too few, as dp x tp x pp x cp is at least {used}; change one")
    if "dp" in plan and "cp" in plan:
        data = plan["dp"] * plan["cp"]
        if "zero_group" not in cells:
            plan["zero_group"] = data
        if data % plan.get("zero_group", 1):
            raise FieldError("zero_group", problem=f"must divide dp x cp = {data}")
        if "tp" in plan and "ep" in plan and "expert_tp" not in cells:
            plan["expert_tp"] = 1 if data % plan["ep"] else plan["tp"]
    return plan


def _pins(plan: dict[str, Any]) -> Pins:
    try:
        return Pins.model_validate(plan)
    except ValueError:  # loading a spec costs more, and explains the fault
        return section_with("plan", plan).plan


@lru_cache(maxsize=4096)
def _job(workload: Workload) -> tuple[Job, int | None]:
    """And the model's own global batch."""
    return Job(workload.training_graph, MOMENTS[workload.optimizer]), workload.global_batch
