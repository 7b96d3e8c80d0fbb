"""Rows arranged by missingness pattern, in blocks that numpy can treat at once."""

from dataclasses import dataclass

import numpy as np

from prespec.engine.api.numeric import Codes, Floats, Mask

BLOCK_CELLS = 1_000_000
"""A block's rows times its columns squared."""


@dataclass(frozen=True)
class Block:
    """Rows that all miss the same number of variables, each scaled by the square root of its weight."""

    complete: Floats
    """The intercept, then the variables that no row misses."""
    incomplete: Floats
    """The other variables, with zero where they are missing."""
    gaps: Codes
    """Patterns by gaps: the columns of `incomplete` that each pattern misses."""
    pattern: Codes
    """Each row's pattern, in ascending order."""
    starts: Codes
    """Each pattern's first row."""
    totals: Floats
    """Each pattern's weight."""


@dataclass(frozen=True)
class PatternedRows:
    """Data sorted by the number of missing variables, then by pattern."""

    order: Codes
    values: Floats
    missing: Mask
    pattern: Codes

    @classmethod
    def of(cls, complete: Floats, incomplete: Floats) -> "PatternedRows":
        missing = np.isnan(incomplete)
        order = np.lexsort((*np.packbits(missing, axis=1).T, missing.sum(axis=1)))
        missing = missing[order]
        values = np.hstack([complete[order], np.where(missing, 0.0, incomplete[order])])
        changes = (missing[1:] != missing[:-1]).any(axis=1)
        return cls(order, values, missing, np.concatenate([[0], np.cumsum(changes)]))

    def blocks(self, weights: Floats) -> list[Block]:
        """One row for each row of the data, in `order`."""
        return _cut(self.values * np.sqrt(weights[self.order])[:, None], self.missing, self.pattern)

    def condensed(self, weights: Floats) -> list[Block]:
        """The same likelihood in fewer rows.

        A pattern counts only through its weighted cross-products, so a large one can give way to their square root.
        """
        values = self.values * np.sqrt(weights[self.order])[:, None]
        width = values.shape[1]
        sizes = np.bincount(self.pattern)
        ends = np.cumsum(sizes)
        keep = np.ones(len(values), dtype=bool)
        for size, end in zip(sizes[sizes > 2 * width], ends[sizes > 2 * width], strict=True):
            start = end - size
            roots, directions = np.linalg.eigh(values[start:end].T @ values[start:end])
            values[start : start + width] = (directions * np.sqrt(np.maximum(roots, 0))).T
            keep[start + width : end] = False
        return _cut(values[keep], self.missing[keep], self.pattern[keep])


def _cut(values: Floats, missing: Mask, pattern: Codes) -> list[Block]:
    counts = missing.sum(axis=1)
    split = values.shape[1] - missing.shape[1]
    most_rows = max(BLOCK_CELLS // values.shape[1] ** 2, 16)
    edges = np.union1d(np.flatnonzero(np.diff(counts, append=-1)) + 1, np.arange(0, len(values), most_rows))
    blocks = []
    for rows in map(slice, edges[:-1], edges[1:]):
        local = pattern[rows] - pattern[rows.start]
        starts = np.flatnonzero(np.diff(local, prepend=-1))
        gaps = np.nonzero(missing[rows][starts])[1].reshape(len(starts), counts[rows.start])
        complete, incomplete = values[rows, :split].copy(), np.where(missing[rows], 0.0, values[rows, split:])
        blocks.append(Block(complete, incomplete, gaps, local, starts, np.add.reduceat(complete[:, 0] ** 2, starts)))
    return blocks
