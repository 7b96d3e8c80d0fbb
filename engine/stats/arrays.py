"""Names for the arrays that pass between stages, and sums over groups of rows."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Codes = NDArray[np.intp]

_BLOCK_ROWS = 4096


def row_blocks(rows: int) -> list[slice]:
    """Blocks of rows that fit in the processor's cache."""
    return [slice(start, start + _BLOCK_ROWS) for start in range(0, rows, _BLOCK_ROWS)]


def group_sums(values: Floats, groups: Codes, count: int, weights: Floats | None = None) -> Floats:
    """The total of each column, times any weights, in each of `count` groups."""
    starts = np.flatnonzero(np.concatenate([[True], groups[1:] != groups[:-1]]))
    in_runs = len(starts) < len(groups) // 8  # which are far quicker to add up
    groups, totals = groups[starts] if in_runs else groups, np.empty((count, values.shape[1]), order="F")
    for total, column in zip(totals.T, values.T, strict=True):
        column = column if weights is None else column * weights
        total[:] = np.bincount(groups, np.add.reduceat(column, starts) if in_runs else column, count)
    return totals


def of_groups(values: Floats, groups: Codes) -> Floats:
    """`values[groups]`, column-major."""
    return np.take(values.T, groups, axis=1).T


def spread_rows(values: Floats, rows: Mask) -> Floats:
    """A column-major matrix with `values` in the chosen rows and zeros in the others."""
    if len(values) == len(rows):
        return values
    full, chosen = np.zeros((len(rows), values.shape[1]), order="F"), np.flatnonzero(rows)
    for target, column in zip(full.T, values.T, strict=True):
        target[chosen] = column
    return full


def dense_codes(keys: Codes) -> tuple[Codes, Codes]:
    """Number the distinct non-negative keys 0, 1, ... in ascending order; returns those keys and each row's number."""
    if keys.max(initial=0) > 4 * len(keys):
        return np.unique(keys, return_inverse=True)
    present = np.bincount(keys) > 0
    return np.flatnonzero(present), keys if present.all() else (np.cumsum(present) - 1)[keys]


def crossed(first: Codes, second: Codes) -> Codes:
    """Number the combinations of two codes that occur."""
    return dense_codes(first * (second.max(initial=0) + 1) + second)[1]
