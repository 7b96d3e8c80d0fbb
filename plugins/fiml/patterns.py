"""Rows arranged by missingness pattern, in blocks that numpy can treat at once."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from prespec.engine.api.numeric import Codes, Floats, Mask

BLOCK_CELLS = 1_000_000
"""A block's rows times its columns squared."""
FEW_ROWS = 200
"""Fewer cost less to pad than to treat as a block of their own."""


@dataclass(frozen=True)
class Block:
    """Rows that miss about the same number of variables, each scaled by the square root of its weight."""

    complete: Floats
    """The intercept, then the variables that no row misses."""
    incomplete: Floats
    """The other variables, with zero where they are missing."""
    gaps: Codes
    """Patterns by gaps: the columns of `incomplete` that each pattern misses, padded with others."""
    real: Mask
    """Which of the gaps are not padding."""
    pattern: Codes
    """Each row's pattern, in ascending order."""
    totals: Floats
    """Each pattern's weight."""

    @cached_property
    def row_cells(self) -> Codes:
        """Where each row's gaps stand in a flattened matrix like `incomplete`."""
        cells: Codes = self.gaps[self.pattern] + self.incomplete.shape[1] * np.arange(len(self.pattern))[:, None]
        return cells

    @cached_property
    def pair_cells(self) -> Codes:
        """Where each pattern's pairs of gaps stand in a flattened covariance matrix."""
        cells: Codes = self.gaps[:, :, None] * self.incomplete.shape[1] + self.gaps[:, None, :]
        return cells

    @cached_property
    def real_pairs(self) -> Mask:
        return self.real[:, :, None] & self.real[:, None, :]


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
    counts, split = missing.sum(axis=1), values.shape[1] - missing.shape[1]
    most_rows = max(BLOCK_CELLS // values.shape[1] ** 2, 16)
    blocks, start = [], 0
    while start < len(values):
        alike = counts.searchsorted(counts[start], side="right")
        rows = slice(start, start := min(max(alike, start + FEW_ROWS), start + most_rows))
        local = pattern[rows] - pattern[rows.start]
        lacking = missing[rows][local.searchsorted(np.arange(local[-1] + 1))]
        gaps = np.argsort(~lacking, axis=1, kind="stable")[:, : counts[rows][-1]]
        complete, incomplete = values[rows, :split].copy(), np.where(missing[rows], 0.0, values[rows, split:])
        real = np.arange(gaps.shape[1]) < lacking.sum(axis=1)[:, None]
        totals = np.bincount(local, complete[:, 0] ** 2).astype(np.float64)
        blocks.append(Block(complete, incomplete, gaps, real, local, totals))
    return blocks
