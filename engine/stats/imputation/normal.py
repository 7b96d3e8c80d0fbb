"""Bayesian linear regression imputation (Rubin 1987), truncated to the variable's range."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.special import log_ndtr, ndtri_exp

from prespec.engine.stats.arrays import Floats
from prespec.engine.stats.imputation.frame import Frame
from prespec.engine.stats.imputation.regression import linear_posterior
from prespec.engine.stats.imputation.sides import draw_sigmas, sides_of
from prespec.engine.stats.imputation.table import Selection


@dataclass(frozen=True)
class Normal:
    """Normal values inside bounds, rounded if the variable is a count."""

    means: Floats
    sigma: float | Floats
    """One for all, or one for each."""
    bounds: tuple[float, float]
    whole_numbers: bool

    def draw(self, rng: Generator, which: Selection) -> Floats:
        means: Floats = self.means[which]
        sigma = np.broadcast_to(self.sigma, self.means.shape)[which]
        values: Floats = means + sigma * rng.standard_normal(len(means))
        low, high = self.bounds
        if low == -np.inf and high == np.inf:
            return values
        # A value outside the bounds is replaced by one from the truncated distribution, which makes them all so.
        shares, margin = rng.random(len(means)), 0.5 * self.whole_numbers
        if len(outside := ((values < low - margin) | (values > high + margin)).nonzero()[0]):
            sigma = np.maximum(sigma[outside], 1e-100)
            limits = ((limit - means[outside]) / sigma for limit in (low - margin, high + margin))
            values[outside] = means[outside] + sigma * _truncated(shares[outside] + 2.0**-54, *limits)
        return (values.round() if self.whole_numbers else values).clip(low, high)


def _truncated(shares: Floats, low: Floats, high: Floats) -> Floats:
    """Quantiles of the standard normal between bounds, worked out in whichever tail keeps the digits."""
    mirrored = low > 0
    shares = np.where(mirrored, 1 - shares, shares)
    lower, upper = log_ndtr(np.where(mirrored, -high, low)), log_ndtr(np.where(mirrored, -low, high))
    values = ndtri_exp(upper + np.log(shares + (1 - shares) * np.exp(lower - upper)))
    quantiles: Floats = np.where(mirrored, -values, values)
    return quantiles


class NormalFitter:
    def __init__(self, frame: Frame) -> None:
        self.frame, self.posterior = frame, linear_posterior(frame)

    def conditional(self, rng: Generator, shift: Floats | None) -> Normal:
        self.posterior.refit()
        coefficients, effects, sigma = self.posterior.draw(rng)
        frame = self.frame
        means = frame.linear_predictor(coefficients, effects, shift)
        if frame.side is None:
            return Normal(means, sigma, frame.bounds, frame.whole_numbers)
        # Each side has its own slopes, so the uncertainty of a mean follows that side's spread.
        sigmas = draw_sigmas(frame, self.posterior, rng)[sides_of(frame, frame.recipients)]
        fitted = frame.linear_predictor(*self.posterior.centre, shift)
        return Normal(fitted + (means - fitted) * sigmas / (sigma or 1.0), sigmas, frame.bounds, frame.whole_numbers)

    def remarks(self) -> list[str]:
        return []
