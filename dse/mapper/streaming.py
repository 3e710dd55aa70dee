"""Work that passes once through the chip: read from the outermost level, computed on the vector units, written back."""

from typing import NamedTuple

from dse.hardware.machine import Machine
from dse.mapper.cost import Cost
from dse.mapper.on_chip import NOTHING, OnChip
from dse.workload.vector import VectorOp


class Stream(NamedTuple):
    ops: int
    read_bytes: float
    write_bytes: float

    def off_chip(self, on_chip: OnChip) -> tuple[float, float]:
        """The bytes read from and written to the outermost level."""
        return self.read_bytes * (1 - on_chip.inputs), self.write_bytes * (1 - on_chip.outputs)


def stream_vector(op: VectorOp, machine: Machine, on_chip: OnChip = NOTHING) -> Cost:
    """On a loop-nest chip: time = launch + max(ops / vector rate, bytes / bandwidth)."""
    outer, word = machine.levels[0], machine.vector_word_bytes
    work = Stream(op.ops, op.reads * word, op.writes * word)
    busy_s = {"compute": op.ops / machine.vector_ops_per_s, outer.name: outer.busy_s(*work.off_chip(on_chip))}
    if any(on_chip):
        staging = machine.levels[1]
        busy_s[staging.name] = staging.busy_s(work.read_bytes * on_chip.inputs, work.write_bytes * on_chip.outputs)
    time_s = machine.launch_s + max(busy_s.values())
    return streamed(work, time_s, busy_s | {"overhead": machine.launch_s}, machine, on_chip=on_chip)


def streamed(
    work: Stream, time_s: float, busy_s: dict[str, float], machine: Machine, cold: float = 1, on_chip: OnChip = NOTHING
) -> Cost:
    """The traffic and energy that go with a time. Only the `cold` share of the bytes reaches the outermost level."""
    outer, moved, (fetched, stored) = machine.levels[0], work.read_bytes + work.write_bytes, work.off_chip(on_chip)
    energies_j = {
        "compute": work.ops * machine.vector_op_j,
        outer.name: cold * (fetched * outer.read_j_per_byte + stored * outer.write_j_per_byte),
    }
    traffic_bytes = {outer.name: cold * (fetched + stored)}
    for staging in machine.levels[1:2]:  # every byte is written to the next level and read from it, unless it stays
        found, left = work.read_bytes - fetched, work.write_bytes - stored
        spared_j = found * staging.write_j_per_byte + left * staging.read_j_per_byte
        energies_j[staging.name] = moved * (staging.read_j_per_byte + staging.write_j_per_byte) - spared_j
        traffic_bytes[staging.name] = 2 * moved - found - left
    return Cost(time_s, busy_s, energies_j | {"static": machine.static_w * time_s}, traffic_bytes)
