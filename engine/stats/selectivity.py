"""Whether the rows that lack one variable are like the rest in another."""

import numpy as np

from prespec.engine.stats.arrays import Floats, Mask

_CLEAR = 3
"""Standard errors."""


def is_selective(values: Floats, lost: Mask) -> bool:
    """Whether the observed values of the lost rows clearly differ from the others', in the level or spread of ranks."""
    values, lost = values[~np.isnan(values)], lost[~np.isnan(values)]
    if lost.all() or not lost.any():
        return False
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    ranks = (counts.cumsum() - counts / 2)[places] - len(values) / 2
    scores = (score for score in (ranks, ranks**2) if np.ptp(score))
    return any(len(values) * np.corrcoef(score, lost)[0, 1] ** 2 > _CLEAR**2 for score in scores)
