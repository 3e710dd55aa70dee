"""Every tile that divides an einsum, numbered so that multiplying two tiles adds their numbers.

A tile is one exponent for each prime of each dimension. These are the digits of its number, in mixed radix. Tile 0 is
a single MAC, `last` is the whole einsum, and `last - tile` is the *room* that a tile leaves for the loops around it.
"""

from itertools import accumulate, takewhile
from math import prod
from operator import mul
from typing import Any, NamedTuple

import numpy as np

from dse.arrays import Floats, Ints
from dse.mapper.exact.jit import compiled, inlined
from dse.mapper.factors import divisors, factorise
from dse.workload.einsum import ROLES, Axis, Einsum

WEIGHTS, INPUTS, OUTPUTS = range(3)
TENSORS = 3
# The dimensions of the two windows. Slides 0 and 1 leave the weights in place (P and Q in a convolution), and slides
# 2 and 3 the outputs (R and S). Window w is made of slides w and w + WINDOWS.
WINDOWS = 2
SLIDES = 4
SLIDE = TENSORS  # where the slides start in tables that have a column for each tensor and then for each slide


class Dimensions(NamedTuple):
    """An einsum's dimensions by the part that they play. Those of size 1 play none."""

    sizes: dict[str, int]  # in the order of their digits
    idle: tuple[tuple[str, ...], ...]  # for each tensor, the dimensions whose loops leave it in place
    slides: tuple[tuple[str, int], ...]  # dimension and coefficient; the name is empty where there is no window

    @property
    def primes(self) -> list[tuple[str, int, int]]:
        """For each digit: its dimension, its prime and the largest exponent."""
        return [(dim, prime, power) for dim, size in self.sizes.items() for prime, power in factorise(size).items()]

    @property
    def tiles(self) -> int:
        return prod(len(divisors(size)) for size in self.sizes.values())

    def tile(self, dim: str, extent: int) -> int:
        """The tile that extends along one dimension alone."""
        before = takewhile(dim.__ne__, self.sizes)
        return divisors(self.sizes[dim]).index(extent) * prod(len(divisors(self.sizes[other])) for other in before)

    @property
    def overlaps(self) -> bool:
        """Whether two points of a window can touch the same input."""
        sliding = [dim in self.sizes for dim, _ in self.slides]
        return any(sliding[window] and sliding[window + WINDOWS] for window in range(WINDOWS))

    def extents(self, tile: int) -> dict[str, int]:
        extents = dict.fromkeys(self.sizes, 1)
        for dim, prime, power in self.primes:
            tile, exponent = divmod(tile, power + 1)
            extents[dim] *= prime**exponent
        return extents


class Lattice(NamedTuple):
    """What the search looks up about a tile. Sizes are floats, since their products can outgrow 64 bits."""

    last: int
    steps: Ints  # [digit] the tile that is this digit's prime alone; one more entry closes the list
    digits: Ints  # [tensor or slide] first and end digit of the tensor's idle dimensions, or of the slide's
    packed: Ints  # [tile] its exponents in bit fields, with a spare bit above each
    spare_bits: int
    volume: Floats  # [tile] MACs
    spans: Floats  # [tile, tensor or slide] the product of its extents along those same dimensions
    words: Floats  # [tile, tensor]
    halos: Floats  # [tile, slide] the share of the inputs that stays when the tile steps along the slide
    coefficients: Ints  # [slide] stride or dilation


def is_window(einsum: Einsum, axis: Axis) -> bool:
    """Whether an axis adds a dimension that otherwise indexes only `outputs` to one that indexes only `weights`."""
    weights, outputs = einsum.dims_of("weights"), einsum.dims_of("outputs")
    return sorted((dim in weights, dim in outputs) for dim, _ in axis) == [(False, True), (True, False)]


def why_not_covered(einsum: Einsum) -> str | None:
    """How an einsum differs in form from a matrix product or a convolution, for which the search is exact."""
    for role in ROLES:
        axes = einsum.projection(role)
        if sum(map(len, axes)) != len(einsum.dims_of(role)):
            return f"a dimension indexes `{role}` twice"
        if role != "inputs" and any(len(axis) > 1 or axis[0][1] != 1 for axis in axes):
            return f"`{role}` has a window or a stride, and a proof covers those only in `inputs`"
    indexing = [einsum.dims_of(role) for role in ROLES]
    for dim, size in einsum.dims:
        if size > 1 and sum(dim in dims for dims in indexing) < 2:
            return f"{dim} indexes fewer than two of the three tensors"
    windows = [axis for axis in einsum.inputs if len(axis) > 1]
    if len(windows) > WINDOWS:
        return f"`inputs` has {len(windows)} windows, and a proof covers at most {WINDOWS}"
    if not all(is_window(einsum, window) for window in windows):
        return "a window does not add one dimension of `outputs` to one of `weights`"
    return None


def classify(einsum: Einsum) -> Dimensions:
    """Sort the dimensions of an einsum that the search covers by the tensors that they index."""
    sizes = {dim: size for dim, size in einsum.dims if size > 1}
    indexing = [einsum.dims_of(role) for role in ROLES]
    slides = [("", 1)] * SLIDES
    for index, window in enumerate(axis for axis in einsum.inputs if len(axis) > 1):
        slides[index], slides[index + WINDOWS] = sorted(window, key=lambda term: term[0] in indexing[WEIGHTS])
    idle = tuple(tuple(dim for dim in sizes if dim not in dims) for dims in indexing)
    # A tensor's idle dimensions get adjacent digits, so that a range of digits describes them.
    ordered = {dim: sizes[dim] for dims in idle for dim in dims} | sizes
    return Dimensions(ordered, idle, tuple(slides))


def build_lattice(einsum: Einsum, dimensions: Dimensions) -> Lattice:
    primes = dimensions.primes
    steps = list(accumulate((power + 1 for _, _, power in primes), mul, initial=1))

    # Each dimension gets an axis of an open grid, the first varying fastest, and broadcasting fills in the tables.
    extents: dict[str, Any] = {}
    packed: Any = 0
    shift = spare_bits = 0
    for axis, (dim, size) in enumerate(dimensions.sizes.items()):
        fields = [0]
        for power in factorise(size).values():
            fields = [field | exponent << shift for exponent in range(power + 1) for field in fields]
            spare_bits |= 1 << shift + power.bit_length()
            shift += power.bit_length() + 1
        extents[dim] = np.array(divisors(size), float).reshape(-1, *[1] * axis)
        packed = packed + np.reshape(fields, extents[dim].shape)

    def table(*columns: Any) -> Floats:
        filled = np.empty((*np.shape(packed), len(columns)))
        for index, column in enumerate(columns):
            filled[..., index] = column
        return filled.reshape(-1, len(columns))

    def halo(slide: int) -> Any:
        (dim, stride), (other, other_stride) = dimensions.slides[slide], dimensions.slides[slide - WINDOWS]
        if dim not in extents:
            return 0
        width = 1 + stride * (extents[dim] - 1) + other_stride * (extents.get(other, 1) - 1)
        return np.maximum(0, 1 - stride * extents[dim] / width)

    def digit_range(dims: tuple[str, ...]) -> tuple[int, int]:
        digits = [digit for digit, (dim, _, _) in enumerate(primes) if dim in dims]
        return (digits[0], digits[-1] + 1) if digits else (0, 0)

    groups = [*dimensions.idle, *((dim,) for dim, _ in dimensions.slides)]
    return Lattice(
        last=steps[-1] - 1,
        steps=np.array(steps),
        digits=np.array([digit_range(dims) for dims in groups]),
        packed=np.ravel(packed),
        spare_bits=spare_bits,
        volume=table(prod(extents.values())).ravel(),
        spans=table(*(prod(extents.get(dim, 1) for dim in dims) for dims in groups)),
        words=table(*(einsum.tile_words(role, extents) for role in ROLES)),
        halos=table(*map(halo, range(SLIDES))),
        coefficients=np.array([coefficient for _, coefficient in dimensions.slides]),
    )


@inlined
def stationary_under(slide: int) -> int:
    return WEIGHTS if slide < WINDOWS else OUTPUTS


@inlined
def has_room(lattice: Lattice, tile: int, factor: int) -> bool:
    """Whether `tile` times `factor` still divides the einsum: no field of the subtraction borrows its spare bit."""
    remainder = (lattice.packed[lattice.last - tile] | lattice.spare_bits) - lattice.packed[factor]
    return bool(remainder & lattice.spare_bits == lattice.spare_bits)


@inlined
def next_multiple(lattice: Lattice, start: int, tile: int, digit: int, end: int) -> tuple[int, int]:
    """Count through the multiples of `start` like an odometer whose wheels are the digits below `end`.

    Turns wheel `digit` of `tile`, or the next one that can turn, and returns the new tile (-1 when none is left) and
    that wheel. Turning the wheel above it next skips only multiples of the new tile.
    """
    while digit < end:
        step = lattice.steps[digit]
        tile -= (tile - start) % step
        if has_room(lattice, tile, step):
            return tile + step, digit
        digit += 1
    return -1, digit


@compiled
def minimise_over_multiples(table: Floats, steps: Ints) -> None:
    """Replace each row of `table[tile, column]` by the least values among the tile's multiples."""
    columns = table.shape[1]
    values = table.reshape(-1)
    for digit in range(len(steps) - 1):
        step, period = steps[digit] * columns, steps[digit + 1] * columns
        for base in range(0, len(values), period):
            for index in range(base + period - step - 1, base - 1, -1):
                values[index] = min(values[index], values[index + step])
