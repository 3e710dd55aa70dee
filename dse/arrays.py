"""Names for NumPy's array types, and what NumPy lacks."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]
ROUNDING = 1 + 1e-9  # equal sums that were taken in different orders lie within this factor


def distinct_columns(rows: Sequence[NDArray[Any]]) -> tuple[Ints, Ints]:
    """Of arrays of one length, read as a table's rows: where each distinct column first is, and which each one is."""
    order = np.lexsort(rows)
    is_new = np.zeros(len(order), dtype=bool)
    is_new[:1] = True
    for row in rows:
        ordered = row[order]
        is_new[1:] |= ordered[1:] != ordered[:-1]
    index = np.empty_like(order)
    index[order] = np.cumsum(is_new) - 1
    return order[is_new], index
