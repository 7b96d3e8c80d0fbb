"""One EM step, compiled.

P(x) = sum_k share_k prod_j p_jk^x_j (1 - p_jk)^(1 - x_j). On the log scale the product is linear in x, so a step
visits only the missed cells.
"""

from math import exp, log

import numpy as np
from numba import njit
from numpy.typing import NDArray

from prespec.engine.api.numeric import Floats

Places = NDArray[np.uint32]

FLOOR = 1e-12
_NEGLIGIBLE_LOG_ODDS = -36.0

_compiled = njit(cache=True, nogil=True, error_model="numpy")


@_compiled
def _log_densities(roots: Floats, smoothing: float) -> Floats:
    """The slope of log(share * P(x | class)) in each item, and last its constant."""
    items, classes = len(roots) - 1, roots.shape[1]
    slopes, total = np.empty_like(roots), 0.0
    for k in range(classes):
        total += roots[items, k] ** 2 + 2 * smoothing
    for k in range(classes):
        size = max(roots[items, k] ** 2 + 2 * smoothing, FLOOR)
        slopes[items, k] = log(size / total)
        for j in range(items):
            probability = min(max((roots[j, k] ** 2 + smoothing) / size, FLOOR), 1 - FLOOR)
            slopes[j, k] = log(probability / (1 - probability))
            slopes[items, k] += log(1 - probability)
    return slopes


@_compiled
def em_step(
    starts: Places, missed: Places, weights: Floats, memberships: Floats, smoothing: float, roots: Floats
) -> tuple[Floats, float]:
    """The next `roots`, and the log likelihood of these. Fills `memberships` (pattern, class) unless it is empty.

    `roots` are the square roots of each class's expected misses of each item, and last of its size. Pattern i missed
    the items `missed[starts[i] : starts[i + 1]]`. `smoothing` adds so many imaginary misses and answers.
    """
    slopes, counts, loglik = _log_densities(roots, smoothing), np.zeros_like(roots), 0.0
    items, classes = len(roots) - 1, roots.shape[1]
    joint = np.empty(classes)
    for i in range(len(weights)):
        peak, total = -np.inf, 0.0
        for k in range(classes):
            value = slopes[items, k]
            for cell in range(starts[i], starts[i + 1]):
                value += slopes[missed[cell], k]
            joint[k], peak = value, max(peak, value)
        for k in range(classes):
            joint[k] = exp(joint[k] - peak) if joint[k] - peak > _NEGLIGIBLE_LOG_ODDS else 0.0
            total += joint[k]
        loglik += weights[i] * (peak + log(total))
        for k in range(classes):
            if len(memberships):
                memberships[i, k] = joint[k] / total
            if joint[k]:
                share = joint[k] * weights[i] / total
                counts[items, k] += share
                for cell in range(starts[i], starts[i + 1]):
                    counts[missed[cell], k] += share
    return np.sqrt(counts), loglik
