"""What a result says when its run lies far outside all that the models were checked against."""

from collections.abc import Iterator

from dse.hardware.energy import speed
from dse.hardware.slips import slips
from dse.spec.units import format_quantity
from dse.study.spec import Spec

FAR = 4  # times the largest that was measured, or a process's usual clock

# The largest in the measured tables of docs/accuracy.md.
LARGEST = {
    "devices in a training run": 6144,
    "tokens in a training sample": 262_144,
    "ranks in a collective": 2160,
    "GiB in a collective": 16,
    "tokens in a request": 9216,
    "samples in a batch": 1024,
}


def beyond_measured(what: str, size: float) -> Iterator[str]:
    if size > FAR * LARGEST[what]:
        yield f"{size:,.0f} {what} are far outside the validated range, which ends at {LARGEST[what]:,}"


def beyond_technology(spec: Spec) -> Iterator[str]:
    chip, technology = spec.silicon.chip, spec.silicon.technology
    listed = technology.scaling.logic_energy
    if not min(listed) <= chip.process <= max(listed):
        yield (
            f"{chip.process:g} nm is outside the technology's {min(listed)} to {max(listed)} nm, "
            "so estimates of energy, area and price are extrapolated"
        )
    if (ratio := speed(chip, technology)) > FAR:
        yield (
            f"{format_quantity(chip.clock, 'Hz')} is {ratio:.1f} times the usual clock at {chip.process:g} nm, "
            "far outside the validated range of the estimates of energy and power"
        )
    yield from slips(spec.silicon, spec.tree["chip"])
