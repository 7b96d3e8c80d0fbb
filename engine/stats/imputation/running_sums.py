"""Sums over a regression's donors, kept up to date through the rows that changed. All of it is exact."""

from collections.abc import Callable
from operator import add, sub

import numpy as np

from prespec.engine.stats.arrays import Codes, Floats
from prespec.engine.stats.imputation.frame import Frame
from prespec.engine.stats.imputation.table import Journal

Sums = tuple[Floats, ...]

_FEWEST_TRACKED_ROWS = 8_000


class RunningSums:
    """While the parameters stay, the score and information change only through donors that hold an imputed value.

    So the sums over the other donors are kept. In a large compiled table, donors whose imputed values are all levels
    are tracked, since few of them change in a sweep. Only the rest are summed afresh at each visit.
    """

    def __init__(self, frame: Frame) -> None:
        numbers, levels = frame.changes.numbers, frame.changes.levels
        tracks = frame.table.compiled and np.count_nonzero(levels & ~numbers) >= _FEWEST_TRACKED_ROWS
        self.tracker = _Tracker(frame, frame.donors[levels & ~numbers]) if tracks else None
        self._steady = frame.donors[~(numbers | levels)]
        self._restless = frame.donors[numbers if tracks else numbers | levels]
        self._parameters: Floats | None = None
        self._kept: Sums = ()

    def total(self, parameters: Floats, sums_over: Callable[[Codes], Sums]) -> Sums:
        """`sums_over` gives the sums over ascending rows, and must change only when `parameters` is a new array."""
        if moved := parameters is not self._parameters:
            self._kept, self._parameters = sums_over(self._steady), parameters
        total = self._kept
        if self.tracker:
            total = tuple(map(add, total, self.tracker.total(sums_over, afresh=moved)))
        return tuple(map(add, total, sums_over(self._restless))) if len(self._restless) else total


class _Tracker:
    """Subtracts the old terms of the rows that changed, and adds their new ones."""

    def __init__(self, frame: Frame, rows: Codes) -> None:
        self.table, self.rows, self.journal = frame.table, rows, Journal(capacity=len(rows) // 2)
        self._is_tracked = np.zeros(frame.table.matrix.shape[1], bool)
        self._is_tracked[rows] = True
        self._kept: Sums = ()
        for line in frame.changes.level_lines:
            frame.table.journals[line].append(self.journal)

    def total(self, sums_over: Callable[[Codes], Sums], afresh: bool) -> Sums:
        if afresh or self.journal.overflowed:
            self._kept = sums_over(self.rows)
        elif self.journal.entries:
            self._kept = tuple(map(add, self._kept, self._change(sums_over)))
        self.journal.clear()
        return self._kept

    def _change(self, sums_over: Callable[[Codes], Sums]) -> Sums:
        """The journal is swapped into the table to see the past, and out again."""
        kernels, touched = self.table.kernels, self.rows[:0]
        history = [(self.table.matrix[line], rows, old) for line, rows, old in self.journal.entries]
        for rows in {id(rows): rows for _, rows, _ in history}.values():
            touched = kernels.tracked_union(touched, rows, self._is_tracked)
        for entry in reversed(history):
            kernels.exchange(*entry, self._is_tracked)
        before = sums_over(touched)
        for entry in history:
            kernels.exchange(*entry, self._is_tracked)
        return tuple(map(sub, sums_over(touched), before))
