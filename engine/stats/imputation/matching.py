"""Predictive mean matching (Little 1988), with a Bayesian bootstrap of the donors.

Everyone's mean is predicted under one draw of the coefficients, which carries the uncertainty about who resembles
whom. Each recipient then takes one of its five nearest donors, under Bayesian bootstrap weights (Rubin 1981), which
carry the uncertainty about the values among such donors. If that donor is tied with others, the recipient draws
from the whole tied group. If it is a poor match, its value is moved to make up for that.
"""

from dataclasses import dataclass
from math import isqrt

import numpy as np
from numpy.random import Generator
from scipy.special import ndtr, ndtri

from prespec.engine.stats.arrays import Codes, Floats
from prespec.engine.stats.imputation.counts import LogLinear
from prespec.engine.stats.imputation.donors import DONORS, LEAST_SHAPE, Ranking, Runs
from prespec.engine.stats.imputation.frame import Frame
from prespec.engine.stats.imputation.imputer import Conditional
from prespec.engine.stats.imputation.levels import draw_positions
from prespec.engine.stats.imputation.regression import linear_posterior
from prespec.engine.stats.imputation.table import Selection

_POOR_MATCH = 0.02
"""The gap between two predicted means, in residual standard deviations or on the log scale, that is made up for."""
_SCORE_ALLOWANCE = 1.5


class ObservedValues:
    """Moves a donor's value by the gap between the recipient's predicted mean and its own, to another that occurs.

    Without this, recipients beyond the last donors are pulled toward them. The move goes no further than the same gap
    would take it in normal scores, with half as much again allowed, so that it respects a spike or a short tail.
    """

    def __init__(self, y: Floats, multiplies: bool) -> None:
        self._multiplies = multiplies
        self._values, places, self._counts = np.unique(y, return_inverse=True, return_counts=True)
        self._below, self._ordered = self._counts.cumsum() - self._counts, np.sort(y)
        scores = ndtri((self._below + self._counts / 2) / len(y))[places]
        self._scores = scores - scores.mean()

    def score_slope(self, donor_means: Floats) -> float:
        """Of the donors' normal scores on their predicted means."""
        centred = donor_means - donor_means.mean()
        return float(self._scores @ centred / (centred @ centred or 1.0))

    def moved(self, own: Floats, gaps: Floats, score_slope: float, shares: Floats) -> Floats:
        """The uniform `shares` choose between neighbouring values, and a rank among equal ones."""
        values, count = self._values, len(self._ordered)
        wanted = own * np.exp(gaps.clip(max=50)) if self._multiplies else own + gaps
        by_mean = values.take((np.interp(wanted, values, np.arange(len(values))) + shares).astype(np.intp), mode="clip")
        place = values.searchsorted(own)
        scores = ndtri((self._below[place] + shares * self._counts[place]) / count)
        ranks = count * ndtr(scores + _SCORE_ALLOWANCE * score_slope * gaps)
        by_score = self._ordered.take(ranks.astype(np.intp), mode="clip")
        return np.where(abs(by_score - own) < abs(by_mean - own), by_score, by_mean)


class Matches:
    """The recipients' nearest donors under one draw of everyone's mean."""

    def __init__(
        self, donor_means: Floats, y: Floats, means: Floats, sigma: float, observed: ObservedValues, rng: Generator
    ) -> None:
        # How many random numbers this takes depends on the matches. A generator of its own keeps the chain's in step.
        self._rng = rng = np.random.default_rng(rng.integers(2**63))
        self._donor_means, self._y, self._means = donor_means, y, means
        self._observed, self._tolerated_gap = observed, _POOR_MATCH * sigma
        self._ranking, size = Ranking(donor_means), min(DONORS, len(y))
        self._candidates = self._ranking.nearest(means, size) + np.arange(size)[:, None]
        is_candidate = np.zeros(len(y), dtype=bool)
        is_candidate[self._candidates] = True
        # Among five, weights of the usual spread would understate the variance of the imputations' total. This shape
        # gives it in full: it solves `donors.bootstrap_shapes` roughly, for sets of donors that overlap.
        shape = max(0.5 * len(means) / (len(means) + len(y)), LEAST_SHAPE)
        self._weights, needed = np.zeros(len(y)), is_candidate.nonzero()[0]
        self._weights[needed] = rng.standard_gamma(shape, len(needed))
        is_new = self._ranking.is_new
        self._is_tied = ~(is_new[:-1] & is_new[1:])
        self._tied = self._is_tied.nonzero()[0]
        self._tie_edges = np.append(is_new[self._tied].nonzero()[0], len(self._tied))
        self._tie_runs = Runs(rng.standard_exponential(len(self._tied)))

    def draw(self, rng: Generator, which: Selection) -> Floats:
        donors = self._ranking.order[self._choose(rng, self._candidates[:, which])]
        drawn: Floats = self._y[donors]
        gaps = self._means[which] - self._donor_means[donors]
        if len(poor := (abs(gaps) > self._tolerated_gap).nonzero()[0]):
            slope = self._observed.score_slope(self._donor_means)
            drawn[poor] = self._observed.moved(drawn[poor], gaps[poor], slope, self._rng.random(len(poor)))
        return drawn

    def _choose(self, rng: Generator, candidates: Codes) -> Codes:
        """The rank of each recipient's donor."""
        chosen: Codes = candidates[0] + draw_positions(self._weights[candidates], rng)
        if len(again := self._is_tied[chosen].nonzero()[0]):
            group = self._tie_edges.searchsorted(self._tied.searchsorted(chosen[again]), side="right")
            start, end = self._tie_edges[group - 1], self._tie_edges[group]
            chosen[again] = self._tied[self._tie_runs.draw(start, end, self._rng.random(len(again)))]
        return chosen


@dataclass(frozen=True)
class Shifted:
    """Matched values with a delta added, kept inside the bounds."""

    matches: Conditional
    shift: Floats
    bounds: tuple[float, float]

    def draw(self, rng: Generator, which: Selection) -> Floats:
        values: Floats = self.matches.draw(rng, which) + self.shift[which]
        return values.clip(*self.bounds)


class ResidualDraws:
    """Candidates for compatible imputation, which must span the conditional distribution as five donors cannot.

    Each is the recipient's mean plus the residual of one of many near donors (Schenker and Taylor 1996), scaled to the
    drawn residual variance and moved to the nearest of the `values` that occur.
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
        return values.take(((values[1:] + values[:-1]) / 2).searchsorted(drawn))


class MatchingFitter:
    def __init__(self, frame: Frame) -> None:
        self.frame = frame
        self.posterior = LogLinear(frame).posterior() if frame.log_linear else linear_posterior(frame)
        self._y = frame.y
        self._values, self._observed = np.unique(self._y), ObservedValues(self._y, frame.log_linear)

    def conditional(self, rng: Generator, shift: Floats | None) -> Conditional:
        frame = self.frame
        self.posterior.refit()
        coefficients, effects, sigma = self.posterior.draw(rng)
        means = frame.linear_predictor(coefficients, effects)
        if frame.proposes:
            # Residuals from the drawn coefficients would cancel the draw.
            fitted = frame.donors_predictor(self.posterior.mode, effects)
            matches: Conditional = ResidualDraws(fitted, frame.y, means, sigma, self._values)
        else:
            matches = Matches(frame.donors_predictor(coefficients, effects), self._y, means, sigma, self._observed, rng)
        return matches if shift is None else Shifted(matches, np.broadcast_to(shift, means.shape), frame.bounds)

    def remarks(self) -> list[str]:
        return []
