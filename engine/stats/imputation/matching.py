"""Predictive mean matching of type 1 (Little 1988; Morris, White and Royston 2014), with ties drawn properly.

Donors are ranked by their prediction under the fitted coefficients, and each recipient takes one of the five nearest
to its prediction under drawn coefficients. If that donor is tied with others, the recipient draws from the whole tied
group, under Bayesian bootstrap weights: no draw of coefficients can carry the uncertainty about such a group.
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


class Pool:
    """Donors in order of their predictions. `size` of them are candidates for each recipient."""

    def __init__(self, predictions: Floats, values: Floats, size: int) -> None:
        order = predictions.argsort()
        ranked = predictions[order]
        self.values: Floats = values[order]
        self.size = min(size, len(values))
        self._midpoints = (ranked[: len(ranked) - self.size] + ranked[self.size :]) / 2
        is_new = np.diff(ranked) > _TIE * (ranked[-1] - ranked[0])
        self.group_edges = None if is_new.all() else np.concatenate([[0], np.flatnonzero(is_new) + 1, [len(ranked)]])

    def first_candidates(self, predictions: Floats) -> Codes:
        """Where each prediction's run of nearest donors begins."""
        return self._midpoints.searchsorted(predictions)


@dataclass(frozen=True)
class Matches:
    pool: Pool
    first: Codes
    weights: Floats

    def draw(self, rng: Generator, which: Selection) -> Floats:
        first = self.first[which]
        donors = first + rng.integers(self.pool.size, size=len(first))
        shares = rng.random(len(first))
        if (edges := self.pool.group_edges) is not None:
            group = np.repeat(np.arange(len(edges) - 1), np.diff(edges))[donors]
            tied = np.flatnonzero(edges[group + 1] - edges[group] > 1)
            donors[tied] = weighted_positions(self.weights, edges[group[tied]], edges[group[tied] + 1], shares[tied])
        return self.pool.values.take(donors)


def candidate_count(frame: Frame) -> int:
    """Five donors; but candidates for the analysis model to choose among must span the conditional distribution."""
    return max(DONORS, isqrt(len(frame.donors))) if frame.proposes else DONORS


def weighted_positions(weights: Floats, start: Codes, end: Codes, shares: Floats) -> Codes:
    """For each uniform share, a position from start up to end, with probability in proportion to its weight."""
    cumulative = np.concatenate([[0.0], weights.cumsum()])
    reached = cumulative[start] + shares * (cumulative[end] - cumulative[start])
    positions: Codes = np.clip(cumulative.searchsorted(reached, side="right") - 1, start, end - 1)
    return positions


class MatchingFitter:
    def __init__(self, frame: Frame) -> None:
        self.frame, self.posterior = frame, linear_posterior(frame)
        self._pool: Pool | None = None

    def conditional(self, rng: Generator, shift: Floats | None) -> Matches:
        frame = self.frame
        self.posterior.refit()
        coefficients, effects, _ = self.posterior.draw(rng)
        if self._pool is None or not frame.static or effects is not None:
            predictions = frame.predict(self.posterior.mode, frame.donors)
            if effects is not None and frame.clusters is not None:
                # Drawn effects, with the coefficients drawn beside them: fitted ones would hold the donor's own
                # residual.
                predictions = frame.predict(coefficients, frame.donors) + effects[frame.clusters[frame.donors], 0]
            self._pool = Pool(predictions, frame.y, candidate_count(frame))
        first = self._pool.first_candidates(frame.linear_predictor(coefficients, effects))
        return Matches(self._pool, first, rng.standard_exponential(len(frame.donors)))

    def remarks(self) -> list[str]:
        return []
