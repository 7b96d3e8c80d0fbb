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
from prespec.engine.stats.imputation.counts import LogLinear
from prespec.engine.stats.imputation.frame import Frame
from prespec.engine.stats.imputation.levels import draw_positions
from prespec.engine.stats.imputation.regression import linear_posterior
from prespec.engine.stats.imputation.table import Selection

DONORS = 5
_TIE = 1e-10


class Runs:
    """Donors in a fixed order, under bootstrap weights, to be drawn from in runs of any length."""

    def __init__(self, values: Floats, weights: Floats) -> None:
        self._values, self._cumulative = values, np.concatenate([[0.0], weights.cumsum()])

    def draw(self, start: Codes, end: Codes, shares: Floats) -> Floats:
        """For each uniform share, a value from start up to end, with probability in proportion to its weight."""
        low = self._cumulative[start]
        reached = self._cumulative.searchsorted(low + shares * (self._cumulative[end] - low), side="right")
        drawn: Floats = self._values[np.minimum(reached, end) - 1]
        return drawn


class Matches:
    """Each recipient's `size` nearest donors begin at `start`. `means` and `values` are the donors', in order."""

    def __init__(self, means: Floats, values: Floats, start: Codes, size: int, rng: Generator) -> None:
        # How many random numbers this takes depends on the matches. A generator of its own keeps the chain's in step.
        self.rng = rng = np.random.default_rng(rng.integers(2**63))
        self.values, self.candidates = values, start + np.arange(size)[:, None]
        is_candidate = np.zeros(len(values), dtype=bool)
        is_candidate[self.candidates] = True
        # Among five, weights of the usual spread would give the donors' mean two thirds of its sampling variance.
        # Chi-squared weights give it all.
        self.weights, needed = np.zeros(len(values)), is_candidate.nonzero()[0]
        self.weights[needed] = rng.standard_normal(len(needed)) ** 2
        is_new = np.concatenate([[True], means[1:] - means[:-1] > _TIE * (means[-1] - means[0]), [True]])
        self.is_tied = ~(is_new[:-1] & is_new[1:])
        self.tied = self.is_tied.nonzero()[0]
        self.tie_edges = np.append(is_new[self.tied].nonzero()[0], len(self.tied))
        self.tie_runs = Runs(values[self.tied], rng.standard_exponential(len(self.tied)))

    def draw(self, rng: Generator, which: Selection) -> Floats:
        candidates = self.candidates[:, which]
        chosen = candidates[0] + draw_positions(self.weights[candidates], rng)
        drawn: Floats = self.values[chosen]
        if len(again := self.is_tied[chosen].nonzero()[0]):
            group = self.tie_edges.searchsorted(self.tied.searchsorted(chosen[again]), side="right")
            drawn[again] = self.tie_runs.draw(
                self.tie_edges[group - 1], self.tie_edges[group], self.rng.random(len(again))
            )
        return drawn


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


@dataclass(frozen=True)
class Shifted:
    """Matched values with a delta added, kept inside the bounds."""

    matches: Matches
    shift: Floats
    bounds: tuple[float, float]

    def draw(self, rng: Generator, which: Selection) -> Floats:
        values: Floats = self.matches.draw(rng, which) + self.shift[which]
        return values.clip(*self.bounds)


class MatchingFitter:
    def __init__(self, frame: Frame) -> None:
        self.frame = frame
        self.posterior = LogLinear(frame).posterior() if frame.log_linear else linear_posterior(frame)
        count = len(frame.donors)
        self._size = min(max(DONORS, min(4 * isqrt(count), count // 3)) if frame.proposes else DONORS, count)
        self._values = np.unique(frame.y)

    def conditional(self, rng: Generator, shift: Floats | None) -> Matches | Shifted | ResidualDraws:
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
        if frame.proposes:
            tolerance = _TIE * (ranked[-1] - ranked[0])
            end = ranked.searchsorted(ranked[start + size - 1] + tolerance, side="right")
            residuals = (y - ranked) * (sigma / (np.sqrt(np.mean((y - ranked) ** 2)) or 1.0))
            return ResidualDraws(means, residuals, ranked.searchsorted(ranked[start] - tolerance), end, self._values)
        matches = Matches(ranked, y, start, size, rng)
        return matches if shift is None else Shifted(matches, np.broadcast_to(shift, means.shape), frame.bounds)

    def remarks(self) -> list[str]:
        return []
