"""A row's link rates, and the profiles that its `gpu_arch` and `fabric` name."""

from dse.calibration.rows.cells import Cells
from dse.calibration.rows.names import spec_name
from dse.spec.cells import shortened, squeezed
from dse.spec.loader import load_part, ships_part
from dse.spec.model import FieldError

BYTES_PER_GIGABIT = 125e6
_GENERAL = {"scale_up": "general_links", "scale_out": "general_fabric"}
RADIX = 64  # of every switch


def link_rate(cells: Cells, column: str) -> float:
    if not 0 < (gigabits := float(cells.get(column, 0))) < 1e9:
        raise FieldError(column, problem="give the link's one-way rate for each GPU, in gigabits a second")
    return gigabits * BYTES_PER_GIGABIT


def scale_up_of(cells: Cells) -> tuple[str, str]:
    name = spec_name(cells.get("gpu_arch", ""))
    if ships_part("generation", name):
        return load_part("generation", name)["scale_up"], ""
    return _links("scale_up", name, "GPU generation")


def scale_out_of(cells: Cells, is_used: bool) -> tuple[str, str]:
    name = spec_name(cells.get("fabric", "")) if is_used else ""
    return _links("scale_out", "" if squeezed(name) == "none" else name, "fabric")


def _links(key: str, name: str, what: str) -> tuple[str, str]:
    """A profile's name or file, and a warning or nothing."""
    if ships_part(key, name) or name.lower().endswith((".yaml", ".yml", ".json")):
        return name, ""
    return _GENERAL[key], f"no {what} is called `{shortened(name)}`; using `{_GENERAL[key]}`" if name else ""
