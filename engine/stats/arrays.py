"""Names for the arrays that pass between stages, and sums over groups of rows."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Codes = NDArray[np.intp]


def group_sums(values: Floats, groups: Codes, count: int) -> Floats:
    """The total of each column in each of `count` groups."""
    starts = np.flatnonzero(groups[1:] != groups[:-1]) + 1
    if 0 < len(starts) < len(groups) // 8:  # rows come in runs, which are far quicker to add up
        starts = np.concatenate([[0], starts])
        values, groups = np.add.reduceat(values.T, starts, axis=1).T, groups[starts]
    return np.stack([np.bincount(groups, column, count) for column in values.T]).T.astype(np.float64, copy=False)


def dense_codes(keys: Codes) -> tuple[Codes, Codes]:
    """Number the distinct non-negative keys 0, 1, ... in ascending order; returns those keys and each row's number."""
    if keys.max(initial=0) > 4 * len(keys):
        return np.unique(keys, return_inverse=True)
    present = np.bincount(keys) > 0
    return np.flatnonzero(present), keys if present.all() else (np.cumsum(present) - 1)[keys]


def crossed(first: Codes, second: Codes) -> Codes:
    """Number the combinations of two codes that occur."""
    return dense_codes(first * (second.max(initial=0) + 1) + second)[1]
