"""The log posterior density: the likelihood, with the vague priors of Kawabata et al. on standardised scales."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import exp, log, pi

import numpy as np
from scipy.special import ndtr

from prespec.engine.api.numeric import Floats, Mask
from prespec.engine.api.priors import Distribution
from prespec.plugins.sm.likelihood import Likelihood

PRIOR_VARIANCE = 100.0
INVERSE_GAMMA = 0.01
"""Both the shape and the scale of a residual variance's prior."""

_LARGEST_SCORE = 7.0


@dataclass(frozen=True)
class Scales:
    """The kernel's coefficients are `shift + matrix @ parameters`. The deltas follow those that `is_log_sd` covers."""

    shift: Floats
    matrix: Floats
    is_log_sd: Mask

    @property
    def first_delta(self) -> int:
        return len(self.is_log_sd)


@dataclass(frozen=True)
class Coordinates:
    """A *point* is the parameters, except that each delta in `scored` is replaced by its normal score in its prior.

    Any other delta is held fixed or is moved by a transport map, and has no prior here.
    """

    scales: Scales
    scored: Mapping[int, Distribution]

    @property
    def free(self) -> Mask:
        """The coordinates that have a prior here."""
        free = np.arange(self.scales.matrix.shape[1]) < self.scales.first_delta
        free[list(self.scored)] = True
        return free

    def parameters(self, point: Floats) -> tuple[Floats, Floats | float]:
        """The parameters, and the slope of each in its coordinate."""
        if not self.scored:
            return point, 1.0
        parameters, slopes = point.copy(), np.ones(len(point))
        for index, prior in self.scored.items():
            score = min(max(point[index], -_LARGEST_SCORE), _LARGEST_SCORE)
            parameters[index] = value = float(prior.quantile(ndtr(score)))
            slopes[index] = (score == point[index]) * exp(
                -(score**2 + log(2 * pi)) / 2 - float(prior.log_density(value))
            )
        return parameters, slopes

    def coefficients(self, point: Floats) -> Floats:
        return self.scales.shift + self.scales.matrix @ self.parameters(point)[0]

    def jacobian(self, point: Floats) -> Floats:
        """Of the coefficients in the point."""
        return self.scales.matrix * self.parameters(point)[1]

    @property
    def prior_precision(self) -> Floats:
        """Of each coordinate's normal prior; 0 where it has none."""
        precision = np.zeros(self.scales.matrix.shape[1])
        precision[: self.scales.first_delta] = ~self.scales.is_log_sd / PRIOR_VARIANCE
        precision[list(self.scored)] = 1
        return precision


class Posterior:
    def __init__(self, likelihood: Likelihood, coordinates: Coordinates) -> None:
        self.likelihood, self.coordinates = likelihood, coordinates
        self._precision = coordinates.prior_precision
        self._log_sds = np.flatnonzero(coordinates.scales.is_log_sd).tolist()

    def __call__(self, point: Floats) -> tuple[float, Floats]:
        """The log density, up to a constant, and its gradient."""
        scales = self.coordinates.scales
        parameters, slopes = self.coordinates.parameters(point)
        value, gradient = self.likelihood(scales.shift + scales.matrix.dot(parameters))
        pull = self._precision * point
        value -= pull.dot(point) / 2
        gradient = gradient.dot(scales.matrix) * slopes - pull
        for index in self._log_sds:
            precision = exp(min(-2 * point[index], 600))
            value -= INVERSE_GAMMA * (2 * point[index] + precision)
            gradient[index] += 2 * INVERSE_GAMMA * (precision - 1)
        return float(value), gradient
