"""Spot numbers that look like codes for missing values, such as -99 or 7777."""

import numpy as np

from prespec.engine.stats.arrays import Floats

_HIGH = [10**digits - below for digits in range(1, 10) for below in (1, 2, 3, 4)]
_REPEATED = [int(digit * digits) for digit in "678" for digits in range(2, 10)]
_POSITIVE = [*_HIGH, *_REPEATED, 99.9, 99.99, 999.9, 999.99, 9999.9, 9999.99]
_USUAL_CODES = np.array([*_POSITIVE, *(-code for code in _POSITIVE), -1, -2, -3, -4, -5])
_IN_EITHER_PRECISION = frozenset([*_USUAL_CODES.tolist(), *_USUAL_CODES.astype(np.float32).tolist()])


def suspect_codes(values: Floats) -> dict[float, int]:
    """The usual codes that stand apart from all other values, each with its count.

    A code stands apart if it is negative among values that are not, if it is further from the rest than their whole
    range, or if it is a tenth of that range (and 2 or more) away and repeated as often as the nearest of them.
    """
    if np.fmin.reduce(values) not in _IN_EITHER_PRECISION and np.fmax.reduce(values) not in _IN_EITHER_PRECISION:
        return {}
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    usual = np.isin(distinct, list(_IN_EITHER_PRECISION))
    if usual.all():
        usual = np.abs(distinct) > 9
    if usual.all():
        return {}
    first, last = np.flatnonzero(~usual)[[0, -1]]
    while last + 1 < len(distinct) and distinct[last + 1] - distinct[last] <= 1:
        last += 1
    spread = max(distinct[last] - distinct[first], 1)
    gap = np.maximum(distinct[first] - distinct, distinct - distinct[last])
    nearest = np.where(distinct < distinct[first], counts[first], counts[last])
    apart = (gap > spread) | ((gap >= max(spread / 10, 2)) & (counts >= np.maximum(nearest, 2)))
    apart |= (distinct < 0) & (distinct[first] >= 0) & (distinct[last] > -distinct[0])
    return {
        float(f"{code:.9g}"): int(n) for code, n in zip(distinct[usual & apart], counts[usual & apart], strict=True)
    }
