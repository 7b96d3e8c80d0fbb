"""The marginal posterior of the variance of cluster effects, with the effects and coefficients integrated out.

The variance is relative to the residual variance in a linear model, and on the link scale otherwise, where the
likelihood is its quadratic expansion (penalised quasi-likelihood). Its square root has a half-Cauchy(1) prior.
"""

import numpy as np
from numpy.polynomial import chebyshev
from numpy.random import Generator

from prespec.engine.stats.imputation.quadratic import Quadratic

_LOWEST, _HIGHEST = -10.0, 6.0
_NODES, _POINTS = 16, 640

# The log density is smooth in the log variance, so it is found at Chebyshev nodes and interpolated to a fine grid.
_nodes, _points = chebyshev.chebpts1(_NODES), np.linspace(-1, 1, _POINTS)
_INTERPOLATE = chebyshev.chebvander(_points, _NODES - 1) @ np.linalg.inv(chebyshev.chebvander(_nodes, _NODES - 1))
_NODE_VARIANCES = np.exp(_LOWEST + (_nodes + 1) / 2 * (_HIGHEST - _LOWEST))
_LOG_VARIANCES = np.linspace(_LOWEST, _HIGHEST, _POINTS)
_LOG_PRIOR = _LOG_VARIANCES / 2 - np.log1p(np.exp(_LOG_VARIANCES))


class ClusterVariance:
    """`residual_df` is given for a linear model, whose residual variance is integrated out too."""

    def __init__(self, quadratic: Quadratic, residual_df: int | None) -> None:
        at_nodes = np.array([_log_likelihood(quadratic, variance, residual_df) for variance in _NODE_VARIANCES])
        log_density = _INTERPOLATE @ at_nodes + _LOG_PRIOR
        density = np.exp(log_density - log_density.max())
        self.mean_log = float(density @ _LOG_VARIANCES / density.sum())
        self._cumulative = np.cumsum(density) / density.sum()

    def draw(self, rng: Generator) -> float:
        return float(np.exp(_LOG_VARIANCES[min(self._cumulative.searchsorted(rng.random()), _POINTS - 1)]))


def _log_likelihood(quadratic: Quadratic, variance: float, residual_df: int | None) -> float:
    assert quadratic.clusters
    solution = quadratic.solve(variance)
    volume = np.log1p(variance * quadratic.clusters.weights).sum() / 2 + np.log(solution.factor.diagonal()).sum()
    if residual_df:
        return float(-residual_df / 2 * np.log(max(quadratic.squares - solution.gain, 1e-300)) - volume)
    return float(solution.gain / 2 - volume)
