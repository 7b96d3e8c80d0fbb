"""The likelihood of a linear or logistic regression, kept up to date through the rows that changed."""

from itertools import accumulate

import numpy as np

from prespec.engine.stats.arrays import Codes, Floats
from prespec.engine.stats.imputation.frame import Frame
from prespec.engine.stats.imputation.posterior import Parameters, Posterior
from prespec.engine.stats.imputation.quadratic import Quadratic
from prespec.engine.stats.imputation.table import Journal
from prespec.spec_schema.problems import AnalysisFailure

NO_CLUSTERS = np.empty(0, np.intp)
NO_VALUES = np.empty(0)
_FEWEST_TRACKED_ROWS = 4_000
_FEWEST_RESIDUAL_DF = 3


class Regression:
    """While the anchor stays, the score and information change only through donors with an imputed predictor that
    changed. Their old terms are subtracted and their new ones added, which is exact."""

    def __init__(self, frame: Frame, logit: bool) -> None:
        self.frame, self.logit = frame, logit
        self._anchor: Floats | None = None
        self._moments = NO_VALUES, NO_VALUES
        self._journal: Journal | None = None
        if frame.table.compiled and not frame.static and len(frame.donors) >= _FEWEST_TRACKED_ROWS:
            self._journal = Journal(capacity=2 * len(frame.donors))
            self._is_donor = np.zeros(frame.table.matrix.shape[1], bool)
            self._is_donor[frame.donors] = True
            for line in (frame.response, *frame.lines):
                frame.table.journals[line].append(self._journal)

    def expand(self, parameters: Floats, effects: Floats | None) -> Quadratic:
        journal = self._journal
        if not (journal and parameters is self._anchor and self._catch_up(journal, parameters, effects)):
            self._moments = self._moments_of(self.frame.donors, parameters, effects)
        if journal:
            journal.clear()
        self._anchor = parameters
        return Quadratic.of_moments(*self._moments, effects)

    def _moments_of(self, rows: Codes, parameters: Floats, effects: Floats | None) -> tuple[Floats, Floats]:
        frame = self.frame
        clusters = (NO_CLUSTERS, NO_VALUES) if effects is None else (frame.clusters, effects.ravel())
        moments: tuple[Floats, Floats] = frame.kernels.moments(
            frame.table.matrix, frame.lines, frame.response, rows, parameters, self.logit, *clusters
        )
        return moments

    def _catch_up(self, journal: Journal, parameters: Floats, effects: Floats | None) -> bool:
        """Update the moments from the journal, unless a pass over all donors is cheaper."""
        if journal.overflowed or not journal.entries:
            return not journal.overflowed
        kernels, matrix = self.frame.kernels, self.frame.table.matrix
        lines, rows, values = zip(*journal.entries, strict=True)
        all_rows = np.concatenate(rows)
        touched = kernels.touched_donors(all_rows, self._is_donor)
        if 3 * len(touched) > len(self.frame.donors):
            return False
        ends = np.array([0, *accumulate(map(len, rows))])
        history = np.array(lines), ends, all_rows, np.concatenate(values), self._is_donor
        kernels.exchange(matrix, *history, True)
        old = self._moments_of(touched, parameters, effects)
        kernels.exchange(matrix, *history, False)
        new = self._moments_of(touched, parameters, effects)
        self._moments = self._moments[0] + (new[0] - old[0]), self._moments[1] + (new[1] - old[1])
        return True


def linear_posterior(frame: Frame) -> Posterior:
    if len(frame.donors) - len(frame.lines) < _FEWEST_RESIDUAL_DF:
        raise AnalysisFailure(
            f"'{frame.name}' has {len(frame.donors)} observed values, too few for the predictors in "
            "its imputation model. "
            "Use fewer auxiliaries, or set design_predictors: false."
        )
    return Posterior(frame, Regression(frame, logit=False), Parameters(np.zeros(len(frame.lines)), linear=True))


def logistic_posterior(frame: Frame) -> Posterior:
    start, events = np.zeros(len(frame.lines)), frame.y.sum()
    start[0] = np.log((events + 0.5) / (len(frame.donors) - events + 0.5))
    return Posterior(frame, Regression(frame, logit=True), Parameters(start))
