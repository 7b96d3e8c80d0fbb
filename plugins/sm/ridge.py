"""The posterior's ridge: the mode of all else, and the curvature there, as the deltas are held at different values."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from prespec.engine.api import AnalysisFailure
from prespec.engine.api.numeric import Floats
from prespec.plugins.sm.posterior import Coordinates, Posterior

_NUDGE = 1e-3
_ROUNDS = 12
_NODES_STILL_FIT = 0.1
"""How far a standardised coefficient may move before the quadrature nodes are placed again."""


@dataclass(frozen=True)
class Knot:
    """A conditional mode."""

    point: Floats
    height: float
    gradient: Floats
    factor: Floats
    """A square root of the free coordinates' covariance: triangular, with a row of zeros for each held one."""
    tangents: Floats
    """A column for each held coordinate: how the mode moves with it."""
    log_volume: float


class Ridge:
    """Finds knots, each from the nearest that is known. `posterior_at` places its quadrature nodes for a point."""

    def __init__(
        self,
        posterior_at: Callable[[Floats], Posterior],
        coordinates: Coordinates,
        start: Floats,
        scale: float,
        rows: int,
    ) -> None:
        """`scale` is the size of a moderate delta."""
        self.posterior_at, self.coordinates, self.scale, self.rows = posterior_at, coordinates, scale, rows
        self._free = coordinates.free
        guess = np.eye(len(start))[:, self._free] / np.sqrt(rows)
        self._knots = [self._climb(start, self._knot(posterior_at(start), start, guess).factor)]

    def at(self, held: Floats) -> Knot:
        """The knot at these values of the held deltas, reached in steps short enough to stay on the ridge."""
        knot = min(self._knots, key=lambda known: float(np.abs(known.point[~self._free] - held).sum()))
        while (gap := held - (here := knot.point[~self._free])).any():
            stride = max(2 * self.scale, np.abs(here).max())
            goal = held if np.abs(gap).max() <= stride else here + gap * stride / np.abs(gap).max()
            guess = knot.point + knot.tangents @ (goal - here)
            guess[~self._free] = goal
            knot = self._climb(guess, knot.factor)
            self._knots.append(knot)
        return knot

    def along(self, knot: Knot, column: int, delta: float) -> Knot:
        """The knot that differs from another in one held delta."""
        held = knot.point[~self._free]
        held[column] = delta
        return self.at(held)

    def _climb(self, point: Floats, factor: Floats) -> Knot:
        for _ in range(_ROUNDS):
            posterior = self.posterior_at(point)
            point, before = _maximise(posterior, point, factor), point
            if np.abs(point - before).max() > _NODES_STILL_FIT:
                posterior = self.posterior_at(point)
                point = _maximise(posterior, point, factor)
            knot = self._knot(posterior, point, factor)
            factor = knot.factor
            if np.abs(knot.gradient @ factor).max() < 0.1:
                return knot
        held = ", ".join(f"{value:.3g}" for value in point[~self._free])
        raise AnalysisFailure(
            f"The posterior has no clear peak at delta {held}. Give delta a narrower prior, or simplify 'response'."
        )

    def _knot(self, posterior: Posterior, point: Floats, factor: Floats) -> Knot:
        """Differences of the gradient along the columns of an earlier factor, where the Hessian is well scaled."""
        height, gradient = posterior(point)
        changes = np.array([gradient - posterior(point + _NUDGE * direction)[1] for direction in factor.T]) / _NUDGE
        curvature = changes @ factor
        if not np.isfinite(curvature).all():
            raise AnalysisFailure("The posterior density overflows. Check that delta is per unit of the outcome.")
        sizes, axes = np.linalg.eigh((curvature + curvature.T) / 2)
        rotation = axes / np.sqrt(np.maximum(np.abs(sizes), 1e-8))
        tangents = np.eye(len(point))[:, ~self._free] - factor @ rotation @ rotation.T @ changes[:, ~self._free]
        triangle = np.linalg.qr((factor @ rotation)[self._free].T).R
        factor = np.zeros_like(factor)
        factor[self._free] = triangle.T * np.sign(np.diag(triangle))
        return Knot(point, height, gradient, factor, tangents, float(np.log(np.abs(np.diag(triangle))).sum()))


def _maximise(posterior: Posterior, start: Floats, factor: Floats) -> Floats:
    level = posterior(start)[0]

    def loss(step: Floats) -> tuple[float, Floats]:
        value, gradient = posterior(start + factor @ step)
        return level - value, -gradient @ factor

    options = {"gtol": 0.01, "ftol": 0, "maxiter": 60, "maxcor": 30}
    return np.asarray(
        start + factor @ minimize(loss, np.zeros(factor.shape[1]), jac=True, method="L-BFGS-B", options=options).x
    )
