"""The mode and the spread of each row's missing continuous values, on which adaptive quadrature centres its nodes."""

from collections.abc import Callable
from itertools import combinations

import numpy as np

from prespec.engine.api.numeric import Floats
from prespec.plugins.sm.joint import IMPOSSIBLE

_NEWTON_STEPS = 8
_NUDGE = 0.01
_FLATTEST = 0.25
"""The least curvature allowed for a missing value's log density, in units of the variable's SD."""


def find_modes(log_density: Callable[[Floats], Floats], start: Floats) -> tuple[Floats, Floats]:
    """The modes, and a triangular root of the covariance at each, by Newton's method on finite differences.

    `start` is by completion, row and variable. `log_density` takes a stack of such arrays.
    """
    modes, dimensions = start, start.shape[-1]
    nudges = _NUDGE * _stencil(dimensions)[:, None, None]
    for _ in range(_NEWTON_STEPS):
        slope, curvature = _derivatives(log_density(modes + nudges), dimensions)
        sizes, axes = np.linalg.eigh(curvature)
        root = axes / np.sqrt(np.maximum(np.abs(sizes), _FLATTEST))[..., None, :]
        whitened = np.einsum("...ji,...j->...i", root, slope)
        modes = modes + np.clip(np.einsum("...ij,...j->...i", root, whitened), -3, 3)
        if np.abs(whitened).max() < 0.3:
            break
    return modes, np.linalg.cholesky(root @ root.swapaxes(-1, -2))


def _stencil(dimensions: int) -> Floats:
    """The origin, a step forward on each axis, a step back on each, and a step forward on each pair."""
    axes = np.eye(dimensions)
    return np.array([0 * axes[0], *axes, *-axes, *(first + second for first, second in combinations(axes, 2))])


def _derivatives(values: Floats, dimensions: int) -> tuple[Floats, Floats]:
    """The gradient and minus the Hessian from values on the stencil; zeros for an impossible completion."""
    values = np.where((values > IMPOSSIBLE / 2).all(axis=0), values - values[0], 0) / _NUDGE**2
    forward, back, pairs = (
        values[1 : dimensions + 1],
        values[dimensions + 1 : 2 * dimensions + 1],
        values[2 * dimensions + 1 :],
    )
    curvature = np.empty((*values.shape[1:], dimensions, dimensions))
    for axis in range(dimensions):
        curvature[..., axis, axis] = -forward[axis] - back[axis]
    for pair, (first, second) in zip(pairs, combinations(range(dimensions), 2), strict=True):
        curvature[..., first, second] = curvature[..., second, first] = forward[first] + forward[second] - pair
    return np.moveaxis(forward - back, 0, -1) * _NUDGE / 2, curvature
