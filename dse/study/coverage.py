"""Whether the kernels behind a result were ever measured on its chip, and whether that chip holds its clock."""

from collections.abc import Iterable, Iterator
from hashlib import sha256

from dse.hardware.chip import Chip
from dse.hardware.datasheet import counts_among_rates
from dse.spec.catalogue import is_shipped
from dse.spec.fitted import without_lapsed_covers
from dse.spec.profile import Cover, KernelKind, Profile
from dse.spec.tree import Carried, fold
from dse.study.spec import Spec
from dse.study.validated import beyond_technology
from dse.workload.attention import Attention
from dse.workload.einsum import Einsum
from dse.workload.graph import Op
from dse.workload.precision import WORD_BYTES, PrecisionName

FULL_CLOCK = 0.99
QUIET_THROTTLE = 0.9  # a measured GPU drops a little below its boost clock, and its constants were fitted so

_WORDS: dict[KernelKind, str] = {
    "gemm": "GEMM",
    "fp32_gemm": "fp32 GEMM",
    "narrow_gemm": "8-bit GEMM",
    "convolution": "convolution",
    "fp32_convolution": "fp32 convolution",
    "narrow_convolution": "8-bit convolution",
    "attention": "attention",
    "vector": "vector",
}


def kernel_kind(op: Op, precision: PrecisionName) -> KernelKind:
    if not isinstance(op, Einsum):
        return "attention" if isinstance(op, Attention) else "vector"
    slides = any(len(axis) > 1 for axis in op.inputs)
    if precision in ("fp32", "int32"):
        return "fp32_convolution" if slides else "fp32_gemm"
    if WORD_BYTES[precision] <= 1:
        return "narrow_convolution" if slides else "narrow_gemm"
    return "convolution" if slides else "gemm"


def cover_of(chip: Chip, kinds: Iterable[KernelKind]) -> Cover:
    """The checksum is of what sets a kernel's speed. The size of HBM does not, and the model follows a power limit."""
    figures = [chip.units, chip.clock, chip.vector, *(chip.compute.get(name) for name in sorted(chip.compute))]
    figures += [level.bytes_per_s(chip.clock) for level in chip.levels] + [level.size for level in chip.levels[1:]]
    checksum = sha256(" ".join(f"{figure or 0:.5g}" for figure in figures).encode()).hexdigest()[:8]
    return Cover(chip=chip.name, checksum=checksum, kernels=tuple(sorted(set(kinds), key=list(_WORDS).index)))


def chip_doubts(spec: Spec, kinds: Iterable[KernelKind], precisions: Iterable[PrecisionName]) -> Iterator[str]:
    """Why a result that ran these kernels is less sure, or slower, than the data sheet suggests."""
    name, uncalibrated = spec.silicon.chip.name, _uncalibrated(spec, kinds)
    if uncalibrated:
        yield uncalibrated
    for bare in counts_among_rates(spec.tree["chip"]):
        yield (
            f"`chip.compute.{bare}` has no unit, unlike the rates beside it, so it counts MACs a cycle in each unit; "
            "if it is the whole chip's rate, add `TFLOP/s`"
        )
    least = FULL_CLOCK if uncalibrated or _has_users_power(spec) else QUIET_THROTTLE
    for precision in precisions:
        if (throttle := spec.silicon.machine(precision).throttle) < least:
            yield f"{name} holds {throttle:.0%} of its clock when busy in {precision}, to stay within its `power`"


def chip_warnings(spec: Spec, ops: Iterable[Op], precision: PrecisionName) -> list[str]:
    chip, kinds = spec.silicon.chip, {kernel_kind(op, precision) for op in ops}
    notes = (f"{chip.name}: {note}" for note in chip.notes)
    return [*notes, *beyond_technology(spec), *chip_doubts(spec, kinds, [precision])]


def sustained_clock_hz(spec: Spec, precision: PrecisionName) -> float:
    return spec.silicon.chip.clock * spec.silicon.machine(precision).throttle


def _uncalibrated(spec: Spec, kinds: Iterable[KernelKind]) -> str | None:
    """In words that do not depend on how a chip was changed, so that a whole study has them once."""
    chip = spec.silicon.chip
    if (generation := chip.generation) is None:
        return None
    wanted, standing = cover_of(chip, kinds), generation
    if (tree := spec.tree["chip"].get("generation")) and (current := without_lapsed_covers(tree)) is not tree:
        standing = generation.model_copy(update={"fits": Profile.model_validate({"fits": current["fits"]}).fits})
    own = [cover for cover in _covers(standing, chip) if cover.checksum in ("", wanted.checksum)]
    if not (lacking := [_WORDS[kind] for kind in wanted.kernels if not any(kind in each.kernels for each in own)]):
        return None
    if _covers(generation, chip) and not own:
        why = "as changed: its SMs, clock, rates, memories or fitted constants are not those that were measured"
    else:
        listed = " and ".join(filter(None, (", ".join(lacking[:-1]), lacking[-1])))
        why = f"for {listed} kernels: `{generation.name}` was fitted to none on this chip"
    if generation.best_matmul < 1:
        why += f", and `best_matmul` caps its rate at {generation.best_matmul:.0%} of the data sheet's"
    return f"{chip.name} is uncalibrated {why}; see `dse calibrate`"


def _covers(profile: Profile, chip: Chip) -> list[Cover]:
    return [cover for fit in profile.fits for cover in fit.covers if fold(cover.chip) == fold(chip.name)]


def _has_users_power(spec: Spec) -> bool:
    place = spec.tree["chip"].places.get("power")
    return place is not None and not is_shipped(place.written if isinstance(place, Carried) else place)
