"""Predictive mean matching (Little 1988), with a Bayesian bootstrap of the donors.

Everyone's mean is predicted under one draw of the coefficients, which carries the uncertainty about who resembles
whom. Each recipient then takes one of its five nearest donors, under Bayesian bootstrap weights (Rubin 1981), which
carry the uncertainty about the values among such donors. If that donor is tied with others, the recipient draws
from the whole tied group. If it is a poor match, its value is moved to make up for that.
"""

from dataclasses import dataclass
from functools import cached_property
from math import isqrt

import numpy as np
from numpy.random import Generator

from prespec.engine.stats.arrays import Floats
from prespec.engine.stats.imputation.counts import LogLinear
from prespec.engine.stats.imputation.donors import DONORS, LEAST_SHAPE, Ranking, Ties
from prespec.engine.stats.imputation.frame import Frame
from prespec.engine.stats.imputation.imputer import Conditional
from prespec.engine.stats.imputation.levels import draw_positions
from prespec.engine.stats.imputation.observed import ObservedValues, ends_outrun, with_mirrored_tails
from prespec.engine.stats.imputation.regression import linear_posterior
from prespec.engine.stats.imputation.sides import kept_apart
from prespec.engine.stats.imputation.table import Selection

_POOR_MATCH = 0.02
"""The gap between two predicted means, in residual standard deviations or on the log scale, that is made up for."""
_CAPPED = "many missing values lay beyond the observed ones and were pulled back, as the default imputer's are not"


class Matches:
    """The recipients' nearest donors under one draw of everyone's mean.

    It takes as many random numbers whatever the matches, which keeps chains in step across deltas.
    """

    def __init__(
        self, frame: Frame, donor_means: Floats, means: Floats, sigma: float, observed: ObservedValues, rng: Generator
    ) -> None:
        self._donor_means, self._means, self._observed = donor_means, means, observed
        self._tolerated_gap = _POOR_MATCH * sigma
        donor_places, places = kept_apart(frame, donor_means, means)
        self._ranking, count = Ranking(donor_places), len(donor_means)
        self._candidates = self._ranking.nearest(places, size := min(DONORS, count)) + np.arange(size)[:, None]
        # Among five, weights of the usual spread would understate the variance of the imputations' total. This shape
        # gives it in full: it is near `donors.bootstrap_shapes`, for sets of donors that overlap.
        shape, shares = max(0.4 * len(means) / (len(means) + count), LEAST_SHAPE), rng.random(count)
        is_fewer = self._candidates.size < count
        self._weights = (
            shares[self._candidates] ** (1 / shape) if is_fewer else (shares ** (1 / shape))[self._candidates]
        )
        self._ties = None if self._ranking.is_new.all() else Ties(self._ranking.is_new, shares)

    def draw(self, rng: Generator, which: Selection) -> Floats:
        ranks = self._candidates[0, which] + draw_positions(self._weights[:, which], rng)
        among_ties, among_values = rng.random((2, len(ranks)))
        donors = self._ranking.order[self._ties.redrawn(ranks, among_ties) if self._ties else ranks]
        drawn: Floats = self._observed.y[donors]
        gaps = self._means[which] - self._donor_means[donors]
        if len(poor := (abs(gaps) > self._tolerated_gap).nonzero()[0]):
            drawn[poor] = self._observed.moved(donors[poor], gaps[poor], self._donor_means, among_values[poor])
        return drawn


@dataclass(frozen=True)
class Shifted:
    """Matched values with a delta added, kept inside the bounds."""

    matches: Conditional
    shift: Floats
    bounds: tuple[float, float]

    def draw(self, rng: Generator, which: Selection) -> Floats:
        values: Floats = self.matches.draw(rng, which) + self.shift[which]
        return values.clip(*self.bounds)


def shifted_matches(matches: Conditional, shift: Floats | None, frame: Frame) -> Conditional:
    return matches if shift is None else Shifted(matches, np.broadcast_to(shift, frame.recipients.shape), frame.bounds)


class ResidualDraws:
    """Candidates for compatible imputation, which must span the conditional distribution as five donors cannot.

    Each is the recipient's mean plus the residual of one of many near donors (Schenker and Taylor 1996), scaled to the
    drawn residual variance and moved to the nearest of the `values`.
    """

    def __init__(self, frame: Frame, fitted: Floats, means: Floats, sigma: float, values: Floats) -> None:
        donor_places, places = kept_apart(frame, fitted, means)
        ranking, count = Ranking(donor_places), len(fitted)
        size = min(max(DONORS, min(4 * isqrt(count), count // 3)), count)
        start, edges = ranking.nearest(places, size), ranking.is_new.nonzero()[0]
        group = ranking.is_new.cumsum()
        self._start, self._end = edges[group[start] - 1], edges[group[start + size - 1]]
        residuals = (frame.y - fitted)[ranking.order]
        self._residuals = residuals * (sigma / (np.sqrt(residuals @ residuals / count) or 1.0))
        self._means, self._values = means, values

    def draw(self, rng: Generator, which: Selection) -> Floats:
        start, end, values = self._start[which], self._end[which], self._values
        drawn = self._means[which] + self._residuals[start + (rng.random(len(start)) * (end - start)).astype(np.intp)]
        return np.asarray(values.take(((values[1:] + values[:-1]) / 2).searchsorted(drawn)))


class MatchingFitter:
    def __init__(self, frame: Frame) -> None:
        self.frame = frame
        self.posterior = LogLinear(frame).posterior() if frame.log_linear else linear_posterior(frame)
        self._observed: ObservedValues | None = None
        self._is_capped = False

    @cached_property
    def _support(self) -> Floats:
        """An outcome can call for a covariate beyond all that were observed; cutting it short inflates the slope."""
        return with_mirrored_tails(self.frame)

    def conditional(self, rng: Generator, shift: Floats | None) -> Conditional:
        frame = self.frame
        self.posterior.refit()
        coefficients, effects, sigma = self.posterior.draw(rng)
        means = frame.linear_predictor(coefficients, effects)
        if frame.proposes:
            # Residuals from the drawn coefficients would cancel the draw.
            fitted = frame.donors_predictor(self.posterior.mode, effects)
            matches: Conditional = ResidualDraws(frame, fitted, means, sigma, self._support)
        else:
            donor_means = frame.donors_predictor(coefficients, effects)
            observed = self._observed or self._observe(donor_means, means)
            matches = Matches(frame, donor_means, means, sigma, observed, rng)
            if self._is_capped:
                frame.events[_CAPPED] += 1
        return shifted_matches(matches, shift, frame)

    def _observe(self, donor_means: Floats, means: Floats) -> ObservedValues:
        """The first draw settles, for all, whether the tails are continued."""
        self._observed = ObservedValues(self.frame, ends_outrun(self.frame, donor_means, means))
        if self._observed.is_continued and not self.frame.open_ended:
            self._observed, self._is_capped = ObservedValues(self.frame, False), not self.frame.levels
        return self._observed

    def remarks(self) -> list[str]:
        remark = "Many missing values are predicted to lie beyond the observed ones, so imputations may do so too."
        return [remark] if self._observed and self._observed.is_continued else []
