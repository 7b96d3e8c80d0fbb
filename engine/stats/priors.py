"""Distributions for a sensitivity parameter, and their calibration to a known mean."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cache
from math import inf, isfinite, log, pi, sqrt

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from prespec.engine.stats.arrays import Floats
from prespec.spec_schema.priors import Calibrate, Prior
from prespec.spec_schema.problems import Location, Problem, Refusal

_SEARCH_STEPS = (0.5, 1, 2, 4, 8, 16, 32)
"""Where roots are looked for, in units of delta's scale. A shift of 32 in the log odds saturates any probability."""


def in_prose(value: float, digits: int = 5) -> str:
    """A delta or a mean with a true minus sign, and by default with the digits that a plan is likely to state."""
    return f"{value:.{digits}g}".replace("-", "−")


class Distribution(ABC):
    """A prior with a spread."""

    mean: float
    sd: float
    low: float
    high: float

    @abstractmethod
    def quantile(self, share: ArrayLike) -> Floats: ...

    @abstractmethod
    def log_density(self, value: ArrayLike) -> Floats: ...

    def draw(self, rng: np.random.Generator, size: int) -> Floats:
        return self.quantile(rng.uniform(np.finfo(float).tiny, 1, size))


class NormalPrior(Distribution):
    def __init__(self, mean: float, sd: float) -> None:
        self.mean, self.sd, self.low, self.high = mean, sd, -inf, inf

    def __str__(self) -> str:
        low, high = self.quantile([0.025, 0.975])
        limits = f"95% between {in_prose(low, 3)} and {in_prose(high, 3)}"
        return f"normal with mean {in_prose(self.mean, 4)} and SD {in_prose(self.sd, 4)} ({limits})"

    def quantile(self, share: ArrayLike) -> Floats:
        return np.asarray(self.mean + self.sd * ndtri(share))

    def log_density(self, value: ArrayLike) -> Floats:
        return np.asarray(-0.5 * ((np.asarray(value) - self.mean) / self.sd) ** 2 - log(self.sd * sqrt(2 * pi)))


class UniformPrior(Distribution):
    def __init__(self, low: float, high: float) -> None:
        self.mean, self.sd, self.low, self.high = (low + high) / 2, (high - low) / sqrt(12), low, high

    def __str__(self) -> str:
        return f"uniform between {in_prose(self.low)} and {in_prose(self.high)}"

    def quantile(self, share: ArrayLike) -> Floats:
        return np.asarray(self.low + (self.high - self.low) * np.asarray(share))

    def log_density(self, value: ArrayLike) -> Floats:
        value = np.asarray(value)
        return np.where((self.low <= value) & (value <= self.high), -log(self.high - self.low), -inf)


class TriangularPrior(Distribution):
    def __init__(self, low: float, mode: float, high: float) -> None:
        self.mean, self.low, self.mode, self.high = (low + mode + high) / 3, low, mode, high
        self.sd = sqrt(((mode - low) ** 2 + (high - mode) ** 2 + (high - low) ** 2) / 36)

    def __str__(self) -> str:
        return f"triangular between {in_prose(self.low)} and {in_prose(self.high)}, most likely {in_prose(self.mode)}"

    def quantile(self, share: ArrayLike) -> Floats:
        share, width = np.asarray(share), self.high - self.low
        rising = self.low + np.sqrt(share * width * (self.mode - self.low))
        falling = self.high - np.sqrt((1 - share) * width * (self.high - self.mode))
        return np.asarray(np.where(share < (self.mode - self.low) / width, rising, falling))

    def log_density(self, value: ArrayLike) -> Floats:
        value, peak = np.asarray(value), 2 / (self.high - self.low)
        with np.errstate(divide="ignore", invalid="ignore"):
            rising, falling = (value - self.low) / (self.mode - self.low), (self.high - value) / (self.high - self.mode)
            return np.asarray(np.log(peak * np.maximum(np.fmin(rising, falling), 0)))


def stated_distribution(prior: Prior) -> Distribution | None:
    """The distribution that a plan gives outright; nothing for `fixed`, `grid` and `calibrate`."""
    if prior.normal:
        return NormalPrior(prior.normal.mean, prior.normal.sd)
    if prior.uniform:
        return UniformPrior(prior.uniform.low, prior.uniform.high)
    if prior.triangular:
        return TriangularPrior(prior.triangular.low, prior.triangular.mode, prior.triangular.high)
    return None


def central_value(prior: Prior) -> float:
    """Where a prior is held while another is calibrated: its value or its mean, and 0 if it has neither."""
    distribution = stated_distribution(prior)
    return distribution.mean if distribution else prior.fixed or 0.0


def prior_in_words(prior: Prior, distribution: Distribution | None) -> str:
    """What follows "delta is" in a report. `distribution` is the stated or the calibrated one."""
    if grid := prior.grid:
        return f"varied from {span_in_prose(grid.start, grid.to)} in steps of {in_prose(grid.by)}"
    if target := prior.calibrate:
        known = f"{in_prose(target.overall)} ({span_in_prose(target.low, target.high)})"
        return f"{distribution}, calibrated to an overall mean of {known}"
    return str(distribution) if distribution else f"fixed at {in_prose(central_value(prior))}"


def span_in_prose(low: float, high: float) -> str:
    return f"{in_prose(low)} to {in_prose(high)}"


def calibrate(
    target: Calibrate, overall_mean: Callable[[float], float], *, name: str, at: Location, scale: float = 1.0
) -> NormalPrior:
    """The narrowest normal prior whose centre gives `overall`, and whose central 95% reaches `low` and `high`.

    `overall_mean` maps delta to the mean of the variable `name`. It may rise or fall, must give the same answer when
    asked twice, and gives NaN where it has none. `scale` is the size of a moderate delta. Each target's root is
    bracketed outward from 0 and found by Brent's method. A target out of reach is refused, with the place `at`.
    """
    from scipy.optimize import brentq

    mean_at = cache(lambda steps: overall_mean(steps * scale))

    def root(value: float) -> float:
        reached = [mean_at(0.0)]
        rises = mean_at(_SEARCH_STEPS[0]) > reached[0]
        for direction in (1, -1) if rises == (value > reached[0]) else (-1, 1):
            inner = 0.0
            for outer in (direction * step for step in _SEARCH_STEPS):
                if not isfinite(mean_at(outer)):
                    break
                if (mean_at(inner) - value) * (mean_at(outer) - value) <= 0:
                    return scale * float(brentq(lambda steps: mean_at(steps) - value, inner, outer, xtol=1e-4))
                reached.append(mean_at(inner := outer))
        message = (
            f"No delta gives '{name}' an overall mean of {value:g}: with the values that were observed, "
            f"the range that can be reached is {min(reached):.4g} to {max(reached):.4g}."
        )
        raise Refusal(Problem(message, "Check the target and its units, or state the prior directly.", at))

    centre, *ends = map(root, (target.overall, target.low, target.high))
    return NormalPrior(centre, max(1e-4 * scale, *(abs(end - centre) for end in ends)) / float(ndtri(0.975)))
