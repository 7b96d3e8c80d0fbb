"""Maps from a nearly standard normal vector to the posterior, on which NUTS needs few gradients and little warm-up.

The posterior curves along delta, so that no one covariance matrix fits it. Here the last coordinate sets delta,
through the quantiles of a Laplace approximation to its marginal, and the others are whitened distances from the ridge
at that delta. The sampler sees the exact density with the map's Jacobian: a poor map costs time, never accuracy.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from prespec.engine.api.numeric import Floats
from prespec.plugins.sm.kernel import compiled
from prespec.plugins.sm.marginal import Marginal
from prespec.plugins.sm.ridge import Knot

Placed = tuple[Floats, Floats, float, Floats]
"""A point, its Jacobian, what the map and delta's prior add to the log posterior there, and the gradient of that."""

_STEEPEST = 3.0
"""In SDs of delta for one unit of its coordinate."""


@dataclass(frozen=True)
class Straight:
    """For deltas that are all fixed."""

    centre: Knot

    @property
    def dimensions(self) -> int:
        return int(self.centre.factor.shape[1])

    def __call__(self, position: Floats) -> Placed:
        knot = self.centre
        return knot.point + knot.factor @ position, knot.factor, -knot.height, np.zeros(len(position))


class Curved:
    """For a random delta. `centre` is the knot at its mode."""

    def __init__(self, marginal: Marginal, centre: Knot) -> None:
        self.centre, self.dimensions = centre, centre.factor.shape[1] + 1
        halves = np.diff(marginal.deltas)[:, None] / marginal.middles.shape[1] / 2
        shares = np.append(0, np.cumsum(marginal.masses + 1e-13))
        spread = np.sqrt(np.cov(marginal.middles.ravel(), aweights=marginal.masses.ravel(), ddof=0))
        self._arrays = (
            ndtri(np.clip(shares / shares[-1], 1e-16, 1 - 1e-16)),
            np.append(marginal.middles - halves, marginal.deltas[-1]),
            marginal.deltas,
            np.ascontiguousarray(marginal.cubics.transpose(1, 2, 0)),
            np.array([knot.factor for knot in marginal.knots], order="C"),
            float(_STEEPEST * spread),
        )

    def __call__(self, position: Floats) -> Placed:
        return _place(position, *self._arrays)


Transport = Straight | Curved


@compiled
def _place(
    position: Floats, scores: Floats, edges: Floats, knots: Floats, cubics: Floats, factors: Floats, steepest: float
) -> Placed:
    """Delta is `edges` at the normal `scores`. The Jacobian's determinant cancels its marginal, but for the height.

    The map all but jumps a valley, where the true gradient would throw a chain off its path. So the slope in the
    Jacobian is at most `steepest`. That changes only the proposals: the density that judges them is exact.
    """
    score = min(max(position[-1], scores[0]), scores[-1])
    cell = int(np.searchsorted(scores[1:-1], score))
    slope = (edges[cell + 1] - edges[cell]) / (scores[cell + 1] - scores[cell])
    delta = edges[cell] + slope * (score - scores[cell])
    slope = min(slope, steepest) * (score == position[-1])
    piece = int(np.searchsorted(knots[1:-1], delta))
    t, per_width = delta - knots[piece], 1 / (knots[piece + 1] - knots[piece])
    size, distances = factors.shape[1:]
    point, jacobian = np.empty(size + 1), np.empty((size + 1, distances + 1))
    for i in range(size + 1):
        a, b, c, d = cubics[piece, i]
        value, tangent = ((a * t + b) * t + c) * t + d, (3 * a * t + 2 * b) * t + c
        for j in range(distances if i < size else 0):
            change = (factors[piece + 1, i, j] - factors[piece, i, j]) * per_width
            jacobian[i, j] = factors[piece, i, j] + t * change
            value += jacobian[i, j] * position[j]
            tangent += change * position[j]
        point[i], jacobian[i, distances] = value, slope * tangent
    gradient = np.zeros(distances + 1)
    gradient[-1] = -position[-1] - jacobian[size, distances]
    return point[:size], jacobian[:size], -(position[-1] ** 2) / 2 - point[size], gradient
