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
from scipy.special import ndtr, ndtri

from prespec.engine.stats.arrays import Codes, Floats
from prespec.engine.stats.imputation.counts import LogLinear
from prespec.engine.stats.imputation.donors import DONORS, LEAST_SHAPE, Ranking, Ties
from prespec.engine.stats.imputation.frame import Frame
from prespec.engine.stats.imputation.imputer import Conditional
from prespec.engine.stats.imputation.levels import draw_positions
from prespec.engine.stats.imputation.regression import linear_posterior
from prespec.engine.stats.imputation.table import Selection
from prespec.engine.stats.links import mean_of

_POOR_MATCH = 0.02
"""The gap between two predicted means, in residual standard deviations or on the log scale, that is made up for."""
_SCORE_ALLOWANCE = 1.5
_TAIL = 0.1


class ObservedValues:
    """Moves a donor's value by the gap between the recipient's predicted mean and its own, to another that occurs.

    Without this, recipients beyond the last donors are pulled toward them. The move goes no further than the same gap
    would take it in normal scores, with half as much again allowed, so that it respects a spike or a short tail.
    """

    def __init__(self, y: Floats, multiplies: bool) -> None:
        self.y, self._multiplies, self._ordered = y, multiplies, np.sort(y)
        self._values, places, counts = np.unique(y, return_inverse=True, return_counts=True)
        self._places = np.arange(len(counts), dtype=np.float64)
        self._below, self._equal = (counts.cumsum() - counts)[places] / len(y), counts[places] / len(y)
        scores = ndtri(self._below + self._equal / 2)
        self._scores = scores - scores.mean()

    def moved(self, donors: Codes, gaps: Floats, donor_means: Floats, shares: Floats) -> Floats:
        """The uniform `shares` choose between neighbouring values, and a rank among equal ones."""
        own, centred = self.y[donors], donor_means - donor_means.sum() / len(donor_means)
        wanted = own * mean_of(gaps, "log") if self._multiplies else own + gaps
        places = np.interp(wanted, self._values, self._places) + shares
        by_mean = self._values.take(places.astype(np.intp), mode="clip")
        slope = _SCORE_ALLOWANCE * (self._scores @ centred) / (centred @ centred or 1.0)
        ranks = len(self.y) * ndtr(ndtri(self._below[donors] + shares * self._equal[donors]) + slope * gaps)
        by_score = self._ordered.take(ranks.astype(np.intp), mode="clip")
        return np.where(abs(by_score - own) < abs(by_mean - own), by_score, by_mean)


class Matches:
    """The recipients' nearest donors under one draw of everyone's mean.

    It takes as many random numbers whatever the matches, which keeps chains in step across deltas.
    """

    def __init__(
        self, donor_means: Floats, means: Floats, sigma: float, observed: ObservedValues, rng: Generator
    ) -> None:
        self._donor_means, self._means, self._observed = donor_means, means, observed
        self._tolerated_gap = _POOR_MATCH * sigma
        self._ranking, count = Ranking(donor_means), len(donor_means)
        self._candidates = self._ranking.nearest(means, size := min(DONORS, count)) + np.arange(size)[:, None]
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

    def __init__(self, fitted: Floats, y: Floats, means: Floats, sigma: float, values: Floats) -> None:
        ranking, count = Ranking(fitted), len(y)
        size = min(max(DONORS, min(4 * isqrt(count), count // 3)), count)
        start, edges = ranking.nearest(means, size), ranking.is_new.nonzero()[0]
        group = ranking.is_new.cumsum()
        self._start, self._end = edges[group[start] - 1], edges[group[start + size - 1]]
        residuals = (y - fitted)[ranking.order]
        self._residuals = residuals * (sigma / (np.sqrt(residuals @ residuals / count) or 1.0))
        self._means, self._values = means, values

    def draw(self, rng: Generator, which: Selection) -> Floats:
        start, end, values = self._start[which], self._end[which], self._values
        drawn = self._means[which] + self._residuals[start + (rng.random(len(start)) * (end - start)).astype(np.intp)]
        return np.asarray(values.take(((values[1:] + values[:-1]) / 2).searchsorted(drawn)))


def _support(frame: Frame) -> Floats:
    """The values that a candidate may take: those observed, and the mirror image of each tail that ends in one value.

    An outcome can call for a covariate beyond all that were observed; cutting it short would inflate the slope. The
    mirrored values keep to the variable's range and to its sign.
    """
    values, counts = np.unique(frame.y[~np.isin(frame.donors, frame.recipients)], return_counts=True)
    if frame.levels:
        return np.asarray(values)
    low, high = frame.bounds
    tail = np.arange(1, int(_TAIL * len(values)) + 1)
    below, above = 2 * values[0] - values[tail], 2 * values[-1] - values[-1 - tail]
    below = below[(counts[0] == 1) & (below >= low) & ((below > 0) | (values[0] < 0))]
    above = above[(counts[-1] == 1) & (above <= high) & ((above < 0) | (values[-1] > 0))]
    return np.concatenate([below[::-1], values, above])


class MatchingFitter:
    def __init__(self, frame: Frame) -> None:
        self.frame = frame
        self.posterior = LogLinear(frame).posterior() if frame.log_linear else linear_posterior(frame)

    @cached_property
    def _observed(self) -> ObservedValues:
        return ObservedValues(self.frame.y, self.frame.log_linear)

    @cached_property
    def _support(self) -> Floats:
        return _support(self.frame)

    def conditional(self, rng: Generator, shift: Floats | None) -> Conditional:
        frame = self.frame
        self.posterior.refit()
        coefficients, effects, sigma = self.posterior.draw(rng)
        means = frame.linear_predictor(coefficients, effects)
        if frame.proposes:
            # Residuals from the drawn coefficients would cancel the draw.
            fitted = frame.donors_predictor(self.posterior.mode, effects)
            matches: Conditional = ResidualDraws(fitted, frame.y, means, sigma, self._support)
        else:
            matches = Matches(frame.donors_predictor(coefficients, effects), means, sigma, self._observed, rng)
        return shifted_matches(matches, shift, frame)

    def remarks(self) -> list[str]:
        return []
