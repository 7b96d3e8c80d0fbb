"""Merge sparse weighting cells."""

from collections.abc import Sequence

import numpy as np

from prespec.engine.stats.arrays import Codes, Floats, dense_codes


def merge_sparse(levels: Codes, ordered: Sequence[bool], rows: Floats, respondents: Floats, minimum: int) -> Codes:
    """The group of each cell, such that every group has `minimum` respondents if the cells together do.

    `levels` has a row for each cell and a column for each variable. The group with the fewest respondents joins that
    of the nearest cell, until none is short. Nearest means agreeing on the first variable if possible, then on the
    second, and so on, with adjacent levels of an ordered variable nearer than distant ones. Ties go to the closest
    response rate, then to the first cell.
    """
    group = np.arange(len(levels))
    rows, respondents = rows.astype(np.float64), respondents.astype(np.float64)
    radix = np.cumprod([1.0, *(levels.max(axis=0)[:0:-1] + 2.0)])[::-1]
    reach = np.where(ordered, levels.max(), 1)
    for _ in range(len(levels) - 1):
        short = respondents.argmin()
        if respondents[short] >= minimum:
            break
        members = group == short
        distance = (np.minimum(np.abs(levels[members][:, None] - levels), reach) @ radix).min(axis=0)
        distance[members] = np.inf
        nearest = group[distance == distance.min()]
        target = nearest[np.abs(respondents[nearest] / rows[nearest] - respondents[short] / rows[short]).argmin()]
        group[members] = target
        rows[target] += rows[short]
        respondents[target] += respondents[short]
        respondents[short] = np.inf
    return dense_codes(group)[1]
