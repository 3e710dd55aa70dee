"""A workload's layers and precisions, as a chip runs them."""

from dse.hardware.chip import Chip
from dse.hardware.machine import Machine
from dse.workload.fusion import with_fused_attention
from dse.workload.graph import Graph
from dse.workload.precision import PrecisionName, nearest_precision


def as_run(graph: Graph, machine: Machine) -> Graph:
    """The layers as this machine's kernels take them."""
    return with_fused_attention(graph) if machine.generation and machine.calls.fused_attention else graph


def precisions_on_chip(
    chip: Chip, wanted: tuple[PrecisionName, ...], trains: bool = False
) -> tuple[tuple[PrecisionName, ...], list[str]]:
    """The chip's nearest precisions, and a warning for each that differs."""
    floats = [name for name in chip.compute if name != "fp4" and not name.startswith("int")]  # gradients need range
    used = {
        name: nearest_precision(name, floats if trains and floats and not name.startswith("int") else chip.compute)
        for name in wanted
    }
    lacks = {name: f"training in {name} is not modelled" for name in chip.compute}
    warnings = [
        f"{lacks.get(name, f'{chip.name} has no {name}')}; using {nearest}"
        for name, nearest in used.items()
        if name != nearest
    ]
    return tuple(used.values()), warnings
