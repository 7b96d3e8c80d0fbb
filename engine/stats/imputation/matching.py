"""Predictive mean matching (Little 1988), with a Bayesian bootstrap of the donors.

Everyone's mean is predicted under one draw of the coefficients, which carries the uncertainty about who resembles
whom. Each recipient then takes one of its five nearest donors, under Bayesian bootstrap weights (Rubin 1981), which
carry the uncertainty about the values among such donors. If that donor is tied with others, the recipient draws
from the whole tied group.
"""

from dataclasses import dataclass
from math import isqrt

import numpy as np
from numpy.random import Generator

from prespec.engine.stats.arrays import Codes, Floats
from prespec.engine.stats.imputation.frame import Frame
from prespec.engine.stats.imputation.regression import linear_posterior
from prespec.engine.stats.imputation.table import Selection

DONORS = 5
_TIE = 1e-10


class Weights:
    """Bootstrap weights of donors in a fixed order."""

    def __init__(self, weights: Floats) -> None:
        self._cumulative = np.concatenate([[0.0], weights.cumsum()])

    def choose(self, start: Codes, end: Codes, shares: Floats) -> Codes:
        """For each uniform share, a position from start up to end, with probability in proportion to its weight."""
        low = self._cumulative[start]
        reached = self._cumulative.searchsorted(low + shares * (self._cumulative[end] - low), side="right")
        positions: Codes = np.minimum(reached, end) - 1
        return positions


@dataclass(frozen=True)
class Donors:
    """Values in an order that puts each recipient's candidates in a run, from `start` up to `end`."""

    values: Floats
    weights: Weights
    start: Codes
    end: Codes
    ties: tuple[Codes, Weights] | None = None
    """The edges of the runs of tied donors, and the weights within them."""

    def draw(self, rng: Generator, which: Selection) -> Floats:
        start, end = self.start[which], self.end[which]
        shares = rng.random((2, len(start)))
        chosen = self.weights.choose(start, end, shares[0])
        if self.ties:
            edges, weights = self.ties
            group = edges.searchsorted(chosen, side="right")
            tied = (edges[group] - edges[group - 1] > 1).nonzero()[0]
            chosen[tied] = weights.choose(edges[group[tied] - 1], edges[group[tied]], shares[1, tied])
        return self.values.take(chosen)


@dataclass(frozen=True)
class ResidualDraws:
    """Candidates for compatible imputation, which must span the conditional distribution as five donors cannot.

    Each is the recipient's mean plus the residual of one of many near donors (Schenker and Taylor 1996), scaled to the
    drawn residual variance and moved to the nearest value that occurs.
    """

    means: Floats
    residuals: Floats
    start: Codes
    end: Codes
    values: Floats

    def draw(self, rng: Generator, which: Selection) -> Floats:
        start, end = self.start[which], self.end[which]
        drawn = self.means[which] + self.residuals[start + (rng.random(len(start)) * (end - start)).astype(np.intp)]
        return self.values.take(((self.values[1:] + self.values[:-1]) / 2).searchsorted(drawn))


class MatchingFitter:
    def __init__(self, frame: Frame) -> None:
        self.frame, self.posterior = frame, linear_posterior(frame)
        count = len(frame.donors)
        self._size = min(max(DONORS, min(4 * isqrt(count), count // 3)) if frame.proposes else DONORS, count)
        self._values = np.unique(frame.y)

    def conditional(self, rng: Generator, shift: Floats | None) -> Donors | ResidualDraws:
        frame, count, size = self.frame, len(self.frame.donors), self._size
        self.posterior.refit()
        coefficients, effects, sigma = self.posterior.draw(rng)
        donor_means, means = (
            frame.donors_predictor(coefficients, effects),
            frame.linear_predictor(coefficients, effects),
        )
        order = donor_means.argsort()
        ranked, y = donor_means[order], frame.y[order]
        start = ((ranked[: count - size] + ranked[size:]) / 2).searchsorted(means)
        tolerance = _TIE * (ranked[-1] - ranked[0])
        if frame.proposes:
            end = ranked.searchsorted(ranked[start + size - 1] + tolerance, side="right")
            residuals = (y - ranked) * (sigma / (np.sqrt(np.mean((y - ranked) ** 2)) or 1.0))
            return ResidualDraws(means, residuals, ranked.searchsorted(ranked[start] - tolerance), end, self._values)
        # Among five, weights of the usual spread would give the donors' mean two thirds of its sampling variance.
        # Chi-squared weights give it all.
        among_five, among_ties = rng.standard_normal(count) ** 2, rng.standard_exponential(count)
        is_new = ranked[1:] - ranked[:-1] > tolerance
        ties = None if is_new.all() else (np.concatenate([[0], is_new.nonzero()[0] + 1, [count]]), Weights(among_ties))
        return Donors(y, Weights(among_five), start, start + size, ties)

    def remarks(self) -> list[str]:
        return []
