"""Natural cubic splines, in the basis of R's `ns` so that coefficients can be compared."""

from dataclasses import dataclass

import numpy as np

from prespec.engine.stats.arrays import Floats


@dataclass(frozen=True)
class NaturalSpline:
    """Cubic between the knots and linear beyond the first and last. It has one column fewer than knots."""

    knots: tuple[float, ...]

    def __call__(self, x: Floats) -> Floats:
        from scipy.interpolate import BSpline

        low, high = self.knots[0], self.knots[-1]
        padded = np.array([low] * 3 + list(self.knots) + [high] * 3)
        without_intercept = np.eye(len(padded) - 4)[:, 1:]
        curvature = BSpline(padded, without_intercept, 3)([low, high], nu=2)
        straight_at_ends = np.linalg.qr(curvature.T, mode="complete").Q[:, 2:]
        spline = BSpline(padded, without_intercept @ straight_at_ends, 3)
        inside = np.clip(x, low, high)
        return np.asarray(spline(inside) + (x - inside)[..., None] * spline(inside, nu=1))
