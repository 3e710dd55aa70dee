"""Tensors that an operation finds on the chip, or leaves there, and the levels that can hold them."""

from math import prod
from typing import NamedTuple

from dse.hardware.machine import Machine
from dse.workload.einsum import Role


class OnChip(NamedTuple):
    """The share of each tensor that never meets the outermost level. What is no product reads only `inputs`."""

    weights: float = 0
    inputs: float = 0
    outputs: float = 0


NOTHING = OnChip()


class Homes(NamedTuple):
    """The levels in which tensors stay between operations. 0, the outermost, where they cannot."""

    activations: int
    weights: int

    def of(self, role: Role, has_parameters: bool) -> int:
        return self.weights if role == "weights" and has_parameters else self.activations


def homes_of(machine: Machine) -> Homes:
    """The outermost level on the chip that keeps inputs, and the outermost that keeps weights.

    Activations need a level of one instance, since the next layer would spread them differently over several.
    A systolic array's cells are no home: they shift their tiles in as part of every product.
    """

    def outermost(role: Role) -> int:
        keeping = (
            index for index, level in enumerate(machine.levels) if index and role in level.keeps + level.may_keep
        )
        home = next(keeping, 0)
        return 0 if machine.systolic and home == machine.systolic.level else home

    activations = outermost("inputs")
    is_one = prod(level.children for level in machine.levels[:activations]) == 1
    return Homes(activations if is_one else 0, outermost("weights"))
