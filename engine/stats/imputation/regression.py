"""The likelihood of a linear or logistic regression, kept up to date through the rows that changed."""

from collections.abc import Callable
from itertools import accumulate

import numpy as np

from prespec.engine.stats.arrays import Codes, Floats
from prespec.engine.stats.imputation.frame import Frame, Moments
from prespec.engine.stats.imputation.kernels import NO_VALUES
from prespec.engine.stats.imputation.posterior import Parameters, Posterior
from prespec.engine.stats.imputation.quadratic import Quadratic
from prespec.engine.stats.imputation.table import Journal
from prespec.spec_schema.problems import AnalysisFailure

_FEWEST_TRACKED_ROWS = 4_000
_FEWEST_RESIDUAL_DF = 3


class Regression:
    """While the anchor stays, the score and information change only through donors that hold an imputed value.

    So the moments of the other donors are kept. In a large compiled table, donors whose imputed values are all levels
    are tracked: few of them change in a sweep. Only the rest are worked out afresh at each visit. All this is exact.
    """

    def __init__(self, frame: Frame, logit: bool) -> None:
        self.frame, self.logit = frame, logit
        numbers, levels = frame.changes.numbers, frame.changes.levels
        tracks = frame.table.compiled and np.count_nonzero(levels & ~numbers) >= _FEWEST_TRACKED_ROWS
        self._tracker = _Tracker(frame, frame.donors[levels & ~numbers]) if tracks else None
        self._steady = frame.donors[~(numbers | levels)]
        self._restless = frame.donors[numbers if tracks else numbers | levels]
        self._anchor: Floats | None = None
        self._kept: Moments = NO_VALUES, NO_VALUES

    def expand(self, parameters: Floats, effects: Floats | None) -> Quadratic:
        def moments_of(rows: Codes) -> Moments:
            return self.frame.moments(rows, parameters, self.logit, effects)

        if moved := parameters is not self._anchor:
            self._kept, self._anchor = moments_of(self._steady), parameters
        total = self._kept
        if self._tracker:
            total = _plus(total, self._tracker.moments(moments_of, afresh=moved))
        if len(self._restless):
            total = _plus(total, moments_of(self._restless))
        return Quadratic.of_moments(*total, effects)


def _plus(first: Moments, second: Moments) -> Moments:
    return first[0] + second[0], first[1] + second[1] if len(first[1]) else first[1]


class _Tracker:
    """The moments of some donors, updated by subtracting the old terms of the rows that changed and adding the new."""

    def __init__(self, frame: Frame, rows: Codes) -> None:
        self.table, self.rows, self.journal = frame.table, rows, Journal(capacity=len(rows) // 2)
        self._is_tracked = np.zeros(frame.table.matrix.shape[1], bool)
        self._is_tracked[rows] = True
        self._kept: Moments = NO_VALUES, NO_VALUES
        for line in frame.changes.level_lines:
            frame.table.journals[line].append(self.journal)

    def moments(self, moments_of: Callable[[Codes], Moments], afresh: bool) -> Moments:
        if afresh or self.journal.overflowed:
            self._kept = moments_of(self.rows)
        elif self.journal.entries:
            self._kept = _plus(self._kept, self._change(moments_of))
        self.journal.clear()
        return self._kept

    def _change(self, moments_of: Callable[[Codes], Moments]) -> Moments:
        lines, rows, values = zip(*self.journal.entries, strict=True)
        all_rows, is_touched = np.concatenate(rows), np.zeros(len(self._is_tracked), bool)
        is_touched[all_rows] = True
        touched = (is_touched & self._is_tracked).nonzero()[0]
        history = np.array(lines), np.array([0, *accumulate(map(len, rows))]), all_rows, np.concatenate(values)
        self.table.kernels.exchange(self.table.matrix, *history, self._is_tracked, True)
        old = moments_of(touched)
        self.table.kernels.exchange(self.table.matrix, *history, self._is_tracked, False)
        new = moments_of(touched)
        return new[0] - old[0], new[1] - old[1]


def linear_posterior(frame: Frame) -> Posterior:
    if len(frame.donors) - len(frame.lines) < _FEWEST_RESIDUAL_DF:
        raise AnalysisFailure(
            f"'{frame.name}' has {len(frame.donors)} observed values, too few for the predictors in its imputation "
            "model. Use fewer auxiliaries, or set design_predictors: false."
        )
    return Posterior(frame, Regression(frame, logit=False), Parameters(np.zeros(len(frame.lines)), linear=True))


def logistic_posterior(frame: Frame) -> Posterior:
    start, events = np.zeros(len(frame.lines)), frame.y.sum()
    start[0] = np.log((events + 0.5) / (len(frame.donors) - events + 0.5))
    return Posterior(frame, Regression(frame, logit=True), Parameters(start))
