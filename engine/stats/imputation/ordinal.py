"""Proportional-odds imputation: logit P(Y <= k) = c_k - x'b (McCullagh 1980).

The first cut point is 0, and the parameters after the coefficients are the logs of the gaps between cut points, so
that every draw keeps them in order.
"""

from functools import partial

import numpy as np
from numpy.random import Generator
from scipy.special import expit, logit

from prespec.engine.stats.arrays import Codes, Floats, group_sums
from prespec.engine.stats.imputation.frame import Frame
from prespec.engine.stats.imputation.levels import Levels, SeenLevels, from_cumulative, upward
from prespec.engine.stats.imputation.posterior import Covariance, Parameters, Posterior
from prespec.engine.stats.imputation.quadratic import Clusters, Quadratic
from prespec.engine.stats.imputation.regression import density_slope
from prespec.engine.stats.imputation.running_sums import RunningSums, Sums
from prespec.engine.stats.links import mean_of

_ROWS_AT_ONCE = 8_000
"""Larger working arrays cost more to allocate than to fill."""


class OrdinalFitter:
    def __init__(self, frame: Frame) -> None:
        self.frame, self.seen, self.width = frame, SeenLevels(frame), len(frame.lines)
        self.sums = RunningSums(frame)
        cuts = logit(np.bincount(self.seen.codes(frame.donors)).cumsum()[:-1] / len(frame.donors))
        start = np.concatenate([np.zeros(self.width), np.log(np.diff(cuts))])
        start[0] = -cuts[:1].sum()
        self.posterior = Posterior(frame, self, Parameters(start, extra=len(start) - self.width))

    def conditional(self, rng: Generator, shift: Floats | None) -> Levels:
        if len(self.seen) == 1:
            return Levels(self.seen.among_all(np.ones((1, len(self.frame.recipients)))))
        self.posterior.refit()
        parameters, effects, _ = self.posterior.draw(rng)
        latent = self.frame.linear_predictor(parameters[: self.width], effects, upward(shift))
        return Levels(self.seen.among_all(from_cumulative(expit(self._cuts(parameters)[1:-1, None] - latent))))

    def remarks(self) -> list[str]:
        return self.posterior.remarks() if len(self.seen) > 1 else []

    def _cuts(self, parameters: Floats) -> Floats:
        return np.concatenate([[-np.inf, 0.0], np.exp(parameters[self.width :]).cumsum(), [np.inf]])

    def _donors_bounds(self, parameters: Floats, effects: Floats | None) -> Floats:
        """Each donor's probability of lying below its level, and of not lying above it."""
        latent = self.frame.donors_predictor(parameters[: self.width], effects)
        cuts = self._cuts(parameters)[self.seen.codes(self.frame.donors) + np.array([[0], [1]])]
        bounds: Floats = expit(cuts - latent)
        return bounds

    def intercept_derivatives(self, parameters: Floats, effects: Floats | None) -> tuple[Floats, Floats]:
        bounds = self._donors_bounds(parameters, effects)
        return np.array([bounds.sum() - bounds.shape[1]]), np.array([[(bounds * (1 - bounds)).sum()]])

    def skew_pulls(self, parameters: Floats, effects: Floats | None, covariance: Covariance) -> Floats:
        slopes: Floats = -density_slope(self._donors_bounds(parameters, effects)).sum(axis=0, keepdims=True)
        return slopes * covariance(0, 0)

    def expand(self, parameters: Floats, effects: Floats | None) -> Quadratic:
        score, information, *rest = self.sums.total(parameters, lambda rows: self._sums(rows, parameters, effects))
        if effects is None:
            return Quadratic(score, information)
        [sums] = rest
        return Quadratic(
            score, information, clusters=Clusters(sums[:, -1:], sums[:, :1, None], sums[:, None, :-1], effects)
        )

    def _sums(self, rows: Codes, parameters: Floats, effects: Floats | None) -> Sums:
        """Each block has sums for all clusters, so it must hold far more rows than there are clusters."""
        size = max(_ROWS_AT_ONCE, 0 if effects is None else 10 * len(effects))
        total = self._block_sums(rows[:size], parameters, effects)
        for start in range(size, len(rows), size):
            total = tuple(map(np.add, total, self._block_sums(rows[start : start + size], parameters, effects)))
        return total

    def _block_sums(self, rows: Codes, parameters: Floats, effects: Floats | None) -> Sums:
        """A row between cut points l and u adds log F(u - x'b) + log(1 - F(l - x'b)) + log(1 - exp(l - u))."""
        codes, cuts, x = self.seen.codes(rows), self._cuts(parameters), self.frame.x(rows)
        latent = parameters[: self.width] @ x
        clusters = None if self.frame.clusters is None else self.frame.clusters[rows]
        if effects is not None:
            latent += effects[clusters, 0]
        lower, upper = (mean_of(ends.take(codes) - latent, "logit") for ends in (cuts, cuts[1:]))
        lower_density, upper_density = lower * (1 - lower), upper * (1 - upper)
        residuals, weights = lower + upper - 1, lower_density + upper_density

        gaps = np.exp(parameters[self.width :])
        levels, steps = np.arange(len(self.seen)), np.arange(1, len(gaps) + 1)[:, None]
        in_lower, in_upper = gaps[:, None] * (levels > steps), gaps[:, None] * (levels >= steps)
        by_level = partial(np.bincount, codes, minlength=len(levels))
        odds, counts = 1 / np.expm1(gaps), by_level()[1:-1]
        cross = -(in_lower.take(codes, axis=1) * lower_density + in_upper.take(codes, axis=1) * upper_density)
        gap_score = in_upper @ by_level(1 - upper) - in_lower @ by_level(lower) + counts * odds * gaps
        gap_information = (in_lower * by_level(lower_density)) @ in_lower.T
        gap_information += (in_upper * by_level(upper_density)) @ in_upper.T
        gap_information += np.diag(counts * odds * (1 + odds) * gaps**2)

        rooted, mixed = x * np.sqrt(weights), cross @ x.T
        information = np.block([[rooted @ rooted.T, mixed.T], [mixed, gap_information]])
        sums = np.concatenate([x @ residuals, gap_score]), information
        if effects is None or clusters is None:
            return sums
        return *sums, group_sums(np.vstack([x * weights, cross, residuals]).T, clusters, len(effects))
