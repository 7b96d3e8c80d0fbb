"""Maps from a nearly standard normal vector to the posterior, on which NUTS needs few gradients and little warm-up.

The posterior curves along delta, so that no one covariance matrix fits it. Here the last coordinate sets delta,
through the quantiles of a Laplace approximation to its marginal, and the others are whitened distances from the ridge
at that delta. The sampler sees the exact density with the map's Jacobian: a poor map costs time, never accuracy.
"""

from bisect import bisect
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicHermiteSpline
from scipy.special import ndtri

from prespec.engine.api import AnalysisFailure
from prespec.engine.api.numeric import Floats
from prespec.engine.api.priors import Distribution
from prespec.plugins.sm.ridge import Knot, Ridge

MOST_KNOTS = 120
NEGLIGIBLE = 14.0
"""The ridge is followed until the log of delta's marginal density is this far below its peak."""

_GRID = 4_001


class Placed(NamedTuple):
    point: Floats
    jacobian: Floats
    log_density: float
    """What the map and delta's prior add to the log posterior at the point."""
    gradient: Floats


@dataclass(frozen=True)
class Straight:
    """For deltas that are all fixed."""

    centre: Knot

    @property
    def dimensions(self) -> int:
        return int(self.centre.factor.shape[1])

    def __call__(self, position: Floats) -> Placed:
        return Placed(
            self.centre.point + self.centre.factor @ position, self.centre.factor, 0.0, np.zeros(len(position))
        )


@dataclass(frozen=True)
class Lead:
    """The delta along which the ridge is followed."""

    index: int
    """In a point."""
    column: int
    """Among the held coordinates."""
    prior: Distribution
    power: float = 1.0
    """The power to which delta's marginal likelihood is raised: 1 over the design effect on what the data say of it."""

    def log_marginal(self, knot: Knot) -> float:
        """Up to a constant. A triangular prior's density is 0 at its ends, where a walk stops anyway."""
        return self.power * (knot.height + knot.log_volume) + float(self.prior.log_density(knot.point[self.index]))


class Curved:
    """Cubic interpolation of the mode and its height between knots, and linear interpolation of the factor."""

    def __init__(self, knots: list[Knot], lead: Lead) -> None:
        self.centre = max(knots, key=lead.log_marginal)
        self.dimensions = self.centre.factor.shape[1] + 1
        self._knots = [float(knot.point[lead.index]) for knot in knots]
        values = [[*knot.point, knot.height - self.centre.height] for knot in knots]
        slopes = [[*(tangent := knot.tangents[:, lead.column]), knot.gradient @ tangent] for knot in knots]
        spline = CubicHermiteSpline(self._knots, values, slopes)
        self._cubics = np.ascontiguousarray(spline.c.transpose(1, 0, 2))
        self._factors = np.array([knot.factor for knot in knots])
        self._changes = np.diff(self._factors, axis=0) / np.diff(self._knots)[:, None, None]
        edges = np.linspace(self._knots[0], self._knots[-1], _GRID)
        middles = (edges[1:] + edges[:-1]) / 2
        diagonals = np.array([np.diag(knot.factor[knot.factor.any(axis=1)]) for knot in knots])
        volume = sum(np.log(np.interp(middles, self._knots, diagonal)) for diagonal in diagonals.T)
        height = CubicHermiteSpline(self._knots, np.array(values)[:, -1], np.array(slopes)[:, -1])(middles)
        log_mass = lead.power * (height + volume) + lead.prior.log_density(middles)
        mass = np.cumsum(np.r_[0, np.exp(log_mass - log_mass.max()) + 1e-12])
        self._deltas, self._scores = edges.tolist(), ndtri(np.clip(mass / mass[-1], 1e-16, 1 - 1e-16)).tolist()

    def reaches(self, delta: float) -> bool:
        return self._knots[0] <= delta <= self._knots[-1]

    def _delta(self, score: float) -> tuple[float, float]:
        """Delta at a normal score, and its slope."""
        cell = bisect(self._scores, score, 1, _GRID - 1)
        (low, high), (first, last) = self._scores[cell - 1 : cell + 1], self._deltas[cell - 1 : cell + 1]
        slope = (last - first) / (high - low)
        return (first + slope * (score - low), slope) if low <= score <= high else (first if score < low else last, 0.0)

    def __call__(self, position: Floats) -> Placed:
        """The Jacobian's determinant cancels against delta's marginal, but for the ridge's height."""
        distance, score = position[:-1], float(position[-1])
        delta, slope = self._delta(score)
        piece = bisect(self._knots, delta, 1, len(self._knots) - 1) - 1
        t = delta - self._knots[piece]
        both = np.dot(((t**3, t**2, t, 1.0), (3 * t**2, 2 * t, 1.0, 0.0)), self._cubics[piece])
        ridge, tangent = both[0], both[1]
        jacobian = np.empty((len(ridge) - 1, len(position)))
        jacobian[:, :-1] = factor = self._factors[piece] + t * self._changes[piece]
        jacobian[:, -1] = slope * (tangent[:-1] + self._changes[piece] @ distance)
        gradient = np.zeros(len(position))
        gradient[-1] = -score - slope * tangent[-1]
        return Placed(ridge[:-1] + factor @ distance, jacobian, -(score**2) / 2 - ridge[-1], gradient)


Transport = Straight | Curved


def follow(ridge: Ridge, held: Floats, lead: Lead) -> Curved:
    """Step along the ridge both ways from `held`, as far as delta has posterior mass.

    A walk toward 0 goes on past it if the prior allows, since a continuous outcome can give a peak on either side.
    """
    knots = [ridge.at(held)]
    prior = lead.prior
    zero_is_plausible = prior.log_density(0.0) > prior.log_density(prior.mean) - NEGLIGIBLE
    for direction, bound in ((1, prior.high), (-1, prior.low)):
        knot, step = knots[0], min(ridge.scale / 2, 1.5 * prior.sd)
        while (here := knot.point[lead.index]) != bound:
            if len(knots) > MOST_KNOTS:
                raise AnalysisFailure("The posterior of delta is too irregular to follow. Give it a narrower prior.")
            goal = held.copy()
            goal[lead.column] = bound if abs(bound - here) < 1.2 * step else here + direction * step
            following = ridge.at(goal)
            best = max(map(lead.log_marginal, (*knots, following)))
            matters = max(lead.log_marginal(knot), lead.log_marginal(following)) > best - NEGLIGIBLE
            surprise = _surprise(knot, following, lead) if matters else 0.0
            step = abs(goal[lead.column] - here) * np.clip(np.sqrt(1 / (surprise + 1e-9)), 0.4, 2)
            if surprise > 4 and step > ridge.scale / 100:
                continue
            falls = lead.log_marginal(following) < min(lead.log_marginal(knot), best - NEGLIGIBLE)
            knots.append(knot := following)
            if falls and not (zero_is_plausible and direction * here < 0):
                break
    return Curved(sorted(knots, key=lambda knot: float(knot.point[lead.index])), lead)


def _surprise(knot: Knot, following: Knot, lead: Lead) -> float:
    """How far the ridge between two knots is from a parabola, in posterior SDs and log density; 1 is comfortable."""
    step = following.point[lead.index] - knot.point[lead.index]
    first, last = knot.tangents[:, lead.column], following.tangents[:, lead.column]
    bend = following.point - knot.point - step * (first + last) / 2
    rise = following.height - knot.height - step * (knot.gradient @ first + following.gradient @ last) / 2
    distance = np.linalg.norm(np.linalg.lstsq(knot.factor, bend)[0])
    return float(max(distance, abs(rise), abs(following.log_volume - knot.log_volume)))
