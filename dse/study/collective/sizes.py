"""The size of a collective, or many."""

from collections.abc import Iterable
from math import floor, inf, log

import numpy as np

from dse.arrays import Floats
from dse.spec.errors import SpecError
from dse.spec.fields import read_quantity

MAX_RANGE = 10_000
MAX_BYTES = 1e24

Sizes = str | float | Iterable[str | float]


def read_sizes(size: Sizes, factor: float) -> float | Floats:
    """One size, or an array of them for a range or a list."""
    if not (isinstance(factor, int | float) and 1 < factor < inf):
        raise SpecError(f"`factor`: must be more than 1, not `{factor}`")
    if isinstance(size, str) and ".." in size:
        first, _, last = size.partition("..")
        return _range(_bytes(first), _bytes(last), factor)
    if isinstance(size, str) or not isinstance(size, Iterable) or getattr(size, "ndim", 1) == 0:
        return _bytes(size)
    is_numeric = isinstance(size, np.ndarray) and size.ndim == 1 and size.dtype.kind in "iuf"
    sizes = np.array(size if is_numeric else [_bytes(each) for each in size], dtype=np.float64)
    if not len(sizes):
        raise SpecError("`size`: the list is empty; give at least one size")
    for wrong in sizes[~((sizes > 0) & (sizes <= MAX_BYTES))][:1]:
        raise SpecError(f"`size`: `{wrong}` is no number of bytes; give sizes above zero")
    return sizes


def _range(first: float, last: float, factor: float) -> Floats:
    if last < first:
        raise SpecError("`size`: a range runs upwards, as in `1KiB..1GiB`; swap its ends")
    if (count := floor(log(last / first) / log(factor) + 1e-9) + 1) > MAX_RANGE:
        raise SpecError(f"`size`: {count:,} sizes are more than the limit of {MAX_RANGE:,}; raise `factor`")
    return np.unique(np.maximum(1, np.round(first * np.float64(factor) ** np.arange(count))))


def _bytes(size: object) -> float:
    """As in nccl-tests, a bare number counts bytes, and `K`, `M` and `G` are powers of 1,024."""
    text = str(size).strip()
    if text[-1:].upper() in ("K", "M", "G") and text[:-1].strip()[-1:].isdigit():
        text = f"{text[:-1]}{text[-1].upper()}iB"
    try:
        return read_quantity(f"{text} B" if text[-1:].isdigit() else text, "256 MiB").value
    except ValueError as error:
        raise SpecError(f"`size`: {error}") from None
