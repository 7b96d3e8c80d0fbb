"""Which variables are missing together."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from prespec.engine.disclosure import Guard
from prespec.engine.stats.arrays import Codes, Mask

PATTERNS_LISTED = 15
PAIRS_LISTED = 20

_BLOCK_ROWS = 10_000


def missing_patterns(gaps: Mapping[str, Mask], rows: int, guard: Guard) -> dict[str, Any]:
    """The commonest patterns over the incomplete variables. A pattern that few people have is not listed at all.

    They are monotone if, with the variables ordered by how often they are missing, a row that lacks one lacks all that
    follow.
    """
    names = list(gaps)
    patterns, counts = _distinct(list(gaps.values()), rows)
    common = [index for index in np.argsort(-counts, kind="stable")[:PATTERNS_LISTED] if not guard.hides(counts[index])]
    ordered = patterns[:, np.argsort([np.count_nonzero(gap) for gap in gaps.values()], kind="stable")]
    apart = _never_together(patterns)
    return {
        "variables": names,
        "complete": guard.count(complete := counts[~patterns.any(axis=1)].sum()),
        "complete_share": guard.share(complete, rows),
        "distinct": None if guard.active else len(counts),
        "listed": [
            {
                "missing": [names[column] for column in np.flatnonzero(patterns[index])],
                "rows": guard.count(counts[index]),
                "share": guard.share(counts[index], rows),
            }
            for index in common
        ],
        "other_rows": guard.count(rows - counts[common].sum()),
        "monotone": not (ordered[:, :-1] & ~ordered[:, 1:]).any(),
        "never_together": [(names[first], names[second]) for first, second in apart[:PAIRS_LISTED]],
        "pairs_never_together": len(apart),
    }


def _distinct(gaps: list[Mask], rows: int) -> tuple[Mask, Codes]:
    """Each row's pattern is packed into bits, so that it sorts as one key."""
    width = max(8, -(-len(gaps) // 8))
    packed = np.zeros((width, rows), np.uint8)
    for column, gap in enumerate(gaps):
        packed[column // 8] |= gap.view(np.uint8) << np.uint8(column % 8)
    keys = np.ascontiguousarray(packed.T).view("<u8" if width == 8 else f"V{width}")
    found, counts = np.unique(keys.ravel(), return_counts=True)
    bits = np.unpackbits(found.view(np.uint8).reshape(-1, width), axis=1, count=len(gaps), bitorder="little")
    return bits.astype(bool), counts


def _never_together(patterns: Mask) -> NDArray[np.intp]:
    """Pairs of variables that are each observed somewhere, but never in one row."""
    together = np.zeros((patterns.shape[1],) * 2, dtype=bool)
    for start in range(0, len(patterns), _BLOCK_ROWS):
        seen = (~patterns[start : start + _BLOCK_ROWS]).astype(np.float32)
        together |= seen.T @ seen > 0
        if together.all():
            break
    return np.argwhere(np.triu(~together & np.outer(together.diagonal(), together.diagonal())))
