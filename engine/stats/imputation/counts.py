"""Log-linear imputation of a count, with variance m + a m^2: Poisson, or negative binomial if the data are more spread.

Coefficients solve the negative binomial score equations and a is a moment estimate (Breslow 1984).
"""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.special import betaincc

from prespec.engine.stats.arrays import Floats
from prespec.engine.stats.imputation.frame import Frame
from prespec.engine.stats.imputation.kernels import NO_CLUSTERS, weighted_moments
from prespec.engine.stats.imputation.observed import is_whole
from prespec.engine.stats.imputation.posterior import Covariance, Parameters, Posterior
from prespec.engine.stats.imputation.quadratic import Quadratic
from prespec.engine.stats.imputation.table import Selection

LARGEST_LOG_MEAN = 25.0
_LEAST_SPREAD = 1e-7
_SPREAD_ROUNDS = 4
_COUNTED = 150


class LogLinear:
    """The (quasi-)likelihood of a log-linear model whose variance is `dispersion` times m (1 + `spread` m).

    An amount in large units has a small dispersion. Were that taken as 1, the prior would outweigh the data.
    """

    def __init__(self, frame: Frame) -> None:
        self.frame, self.spread, y = frame, 0.0, frame.y
        self.dispersion = 1.0 if is_whole(y) else float(y.var() / y.mean()) or 1.0

    def posterior(self) -> Posterior:
        start = np.zeros(len(self.frame.lines))
        start[0] = np.log((self.frame.y.sum() + self.dispersion / 2) / len(self.frame.donors))
        return Posterior(self.frame, self, Parameters(start))

    def means(self, parameters: Floats, effects: Floats | None) -> Floats:
        """The donors' means."""
        return np.exp(np.minimum(self.frame.donors_predictor(parameters, effects), LARGEST_LOG_MEAN))

    def intercept_derivatives(self, parameters: Floats, effects: Floats | None) -> tuple[Floats, Floats]:
        means = self.means(parameters, effects)
        weights = 1 / (self.dispersion * (1 + self.spread * means))
        return np.array([weights @ (self.frame.y - means)]), np.array([[weights @ means]])

    def skew_pulls(self, parameters: Floats, effects: Floats | None, covariance: Covariance) -> Floats:
        means = self.means(parameters, effects)
        return means / (self.dispersion * (1 + self.spread * means) ** 2) * covariance(0, 0)[None]

    def expand(self, parameters: Floats, effects: Floats | None) -> Quadratic:
        frame, means = self.frame, self.means(parameters, effects)
        inflation = self.dispersion * (1 + self.spread * means)
        clusters = (
            (NO_CLUSTERS, 0)
            if effects is None or frame.clusters is None
            else (frame.clusters[frame.donors], len(effects))
        )
        moments = weighted_moments(frame.x(frame.donors), (frame.y - means) / inflation, means / inflation, *clusters)
        return Quadratic.of_moments(*moments, effects)


@dataclass(frozen=True)
class NegativeBinomial:
    """Drawn by inversion, which truncates to the bounds and keeps random numbers common across deltas."""

    means: Floats
    spread: float
    bounds: tuple[float, float]

    def draw(self, rng: Generator, which: Selection) -> Floats:
        means, size, (low, high) = self.means[which], 1 / self.spread, self.bounds
        below = betaincc(low, size, means / (size + means)) if low > 0 else 0.0
        above = betaincc(high + 1, size, means / (size + means)) if high < np.inf else 1.0
        shares = np.minimum(below + rng.random(len(means)) * (above - below), 1 - 1e-15)
        values: Floats = np.where(above > 0, _quantiles(shares, means, size).clip(low, high), high)
        return values

    def scaled(self, counts: Floats, expected: Floats, shift: Floats, rng: Generator) -> Floats:
        """Multiply the mean of counts that were drawn with these expectations by exp(shift).

        Each event is kept with that probability, or more are added at the person's own rate, as far as the count tells
        it. If the expectations are `means`, the result is again negative binomial, with the same spread.
        """
        from scipy.stats import binom

        shares, ratio = rng.random(len(counts)) + 2.0**-54, np.exp(np.minimum(shift, LARGEST_LOG_MEAN))
        own_weight = 1 - 1 / (1 + self.spread * self.means)
        gain = np.maximum(ratio - 1, 0) * (own_weight * counts + (1 - own_weight) * expected)
        added = _quantiles(shares, gain, 1 / self.spread + counts)
        moved: Floats = binom.ppf(shares, counts, np.minimum(ratio, 1)) + added
        return moved


def _quantiles(shares: Floats, means: Floats, size: Floats | float) -> Floats:
    """Of negative binomials. Small counts are reached by adding up probabilities, which is far quicker than scipy."""
    values, pending, sizes = np.zeros(len(means)), np.arange(len(means)), np.broadcast_to(size, means.shape)
    mass, remaining = np.exp(-sizes * np.log1p(means / sizes)), shares
    for count in range(_COUNTED):
        beyond = np.flatnonzero(remaining > mass)
        if not len(beyond):
            return values
        pending, remaining, mass = pending[beyond], (remaining - mass)[beyond], mass[beyond]
        mean, shape = means[pending], sizes[pending]
        mass *= mean * (shape + count) / ((shape + mean) * (count + 1))
        values[pending] = count + 1
    from scipy.stats import nbinom

    values[pending] = nbinom.ppf(shares[pending], shape, np.minimum(shape / (shape + mean), 1 - 1e-16))
    return values


class CountFitter:
    def __init__(self, frame: Frame) -> None:
        self.frame, self.likelihood = frame, LogLinear(frame)
        self.posterior = self.likelihood.posterior()
        self._spread = 0.0, 0.0
        for _ in range(_SPREAD_ROUNDS):
            self._refit()

    def _refit(self) -> None:
        """Refit under the last spread, then estimate the spread and its standard error anew."""
        self.likelihood.spread = max(self._spread[0], 0.0)
        self.posterior.refit(force=True)
        means = self.likelihood.means(self.posterior.mode, self.posterior.effects)
        rows, weights = len(means), (1 + self.likelihood.spread * means) ** -2
        excess = (self.frame.y - means) ** 2 * rows / max(rows - len(self.frame.lines), 1) - means
        scale = weights @ means**2
        spread = weights @ excess / scale
        self._spread = float(spread), float(np.linalg.norm(weights * (excess - spread * means**2)) / scale)

    def conditional(self, rng: Generator, shift: Floats | None) -> NegativeBinomial:
        if not self.frame.static:
            self._refit()
        coefficients, effects, _ = self.posterior.draw(rng)
        log_means = self.frame.linear_predictor(coefficients, effects, shift)
        if log_means.max() > LARGEST_LOG_MEAN:
            self.frame.events[f"a mean count was capped at exp({LARGEST_LOG_MEAN:g})"] += 1
        means = np.exp(np.minimum(log_means, LARGEST_LOG_MEAN))
        return NegativeBinomial(means, max(rng.normal(*self._spread), _LEAST_SPREAD), self.frame.bounds)

    def remarks(self) -> list[str]:
        return self.posterior.remarks()
