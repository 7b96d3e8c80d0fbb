"""Delta's marginal posterior, by Laplace's approximation along the ridge, over all that its prior allows.

The form of the sub-models can give delta several peaks, with valleys between that no chain would cross. So the ridge
is first outlined in long steps, past any valley, and then filled in wherever it may hold posterior mass.
"""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import CubicHermiteSpline

from prespec.engine.api import AnalysisFailure
from prespec.engine.api.numeric import Floats
from prespec.engine.api.priors import Distribution
from prespec.plugins.sm.ridge import Knot, Ridge

MOST_KNOTS = 120
NEGLIGIBLE = 14.0
"""A log density this far below the peak holds no mass to speak of."""

_CELLS = 200
"""Between two knots."""
_MOST_CELL_MASS = 0.05
_MOST_GAIN = 0.5
"""In log likelihood, for each row: more than delta can win even by turning a normal outcome into an exponential one."""
_TOLERATED_BEND = 3.0
_VALLEY = 2.0
"""A dip in the log density that parts two peaks."""


@dataclass(frozen=True)
class Lead:
    """The delta along which the ridge is followed."""

    index: int
    """In a point."""
    column: int
    """Among the held coordinates."""
    prior: Distribution
    reach: float
    """The size past which being observed is all but certain or impossible, so that the likelihood levels off."""
    power: float = 1.0
    """The power to which delta's marginal likelihood is raised: 1 over the design effect on what the data say of it."""

    def log_marginal(self, knot: Knot) -> float:
        """Up to a constant."""
        return self.power * (knot.height + knot.log_volume) + float(self.prior.log_density(knot.point[self.index]))

    def slopes(self, knot: Knot) -> Floats:
        """Along the ridge: of the point, and then of its height."""
        tangent = knot.tangents[:, self.column]
        return np.append(tangent, knot.gradient @ tangent)


class Marginal:
    """Cubic interpolation of the mode and its height between knots, and linear interpolation of the factor."""

    def __init__(self, knots: list[Knot], lead: Lead) -> None:
        self.lead, self.knots = lead, sorted(knots, key=lambda knot: float(knot.point[lead.index]))
        self.deltas = np.array([knot.point[lead.index] for knot in self.knots])
        self._values = np.array([np.append(knot.point, knot.height) for knot in self.knots])
        self._slopes = np.array([lead.slopes(knot) for knot in self.knots])
        self.cubics: Floats = CubicHermiteSpline(self.deltas, self._values, self._slopes).c
        """By power (highest first), piece and coordinate. The last coordinate is the height."""
        shares, widths = (np.arange(_CELLS) + 0.5) / _CELLS, np.diff(self.deltas)[:, None]
        self.middles = self.deltas[:-1, None] + widths * shares
        """By piece and cell, like `log_density`."""
        diagonals = np.array([np.diag(knot.factor[knot.factor.any(axis=1)]) for knot in self.knots])
        volume = np.log(diagonals[:-1, None] + shares[:, None] * np.diff(diagonals, axis=0)[:, None]).sum(axis=2)
        height = np.polyval(self.cubics[:, :, -1:], widths * shares)
        log_density = lead.power * (height + volume) + lead.prior.log_density(self.middles)
        self.log_density: Floats = log_density - log_density.max()
        masses = np.exp(self.log_density) * widths
        self.masses: Floats = masses / masses.sum()

    @property
    def mode(self) -> float:
        return float(self.middles.flat[self.log_density.argmax()])

    def rival(self, delta: float) -> tuple[float, float]:
        """The highest peak that a valley parts from this delta: its place, and its log density or else -inf."""
        heights, start, sides = self.log_density.ravel(), int((self.middles < delta).sum()), []
        for side in (heights[:start][::-1], heights[start:]):
            lows = np.where(side < np.maximum.accumulate(side) - _VALLEY, side, np.inf)
            sides.append(np.where(side > np.minimum.accumulate(lows) + _VALLEY, side, -np.inf))
        beyond = np.append(sides[0][::-1], sides[1])
        return float(self.middles.flat[beyond.argmax()]), float(beyond.max())

    def gaps(self) -> list[float]:
        """The middle of each piece that may hold mass, and is far from a parabola or has cells too wide for a peak."""
        widths = np.diff(self.deltas)
        bends = np.diff(self._values, axis=0) - widths[:, None] * (self._slopes[1:] + self._slopes[:-1]) / 2
        may_matter = self.log_density.max(axis=1) + self.lead.power * np.abs(bends[:, -1]) > -NEGLIGIBLE
        return [
            float(self.deltas[piece] + widths[piece] / 2)
            for piece in np.flatnonzero(may_matter & (widths > self.lead.reach / 1000))
            if self.masses[piece].max() > _MOST_CELL_MASS
            or _size(bends[piece], *self.knots[piece : piece + 2]) > _TOLERATED_BEND
        ]

    def trimmed(self) -> "Marginal":
        """Less the pieces at either end that hold no mass."""
        pieces = np.flatnonzero(self.log_density.max(axis=1) > -NEGLIGIBLE)
        return Marginal(self.knots[pieces[0] : pieces[-1] + 2], self.lead)


def _size(bend: Floats, knot: Knot, following: Knot) -> float:
    """In posterior SDs, or in log density."""
    distance = np.linalg.norm(np.linalg.lstsq(knot.factor, bend[:-1])[0])
    return float(max(distance, abs(bend[-1]), abs(following.log_volume - knot.log_volume)))


def follow(ridge: Ridge, held: Floats, lead: Lead) -> Marginal:
    """The marginal of the lead, with the other deltas as in `held`."""
    start = ridge.at(held)
    marginal = Marginal([start, *_outline(ridge, start, lead, 1), *_outline(ridge, start, lead, -1)], lead)
    while gaps := marginal.gaps():
        if len(marginal.knots) > MOST_KNOTS:
            raise AnalysisFailure("The posterior of delta is too irregular to follow. Give it a narrower prior.")
        marginal = Marginal([*marginal.knots, *(ridge.along(start, lead.column, gap) for gap in gaps)], lead)
    return marginal


def _outline(ridge: Ridge, start: Knot, lead: Lead, side: int) -> list[Knot]:
    """Knots in doubling steps, until the prior ends or the likelihood can no longer make up for it."""
    here, bound = start.point[lead.index], lead.prior.high if side > 0 else lead.prior.low
    knots, heights, step, is_spent = [], [lead.log_marginal(start)], 1.5 * lead.prior.sd, False
    while here != bound:
        step = min(2 * step, max(ridge.scale, abs(here)))
        here = bound if abs(bound - here) < 1.2 * step else here + side * step
        try:
            knots.append(ridge.along(start, lead.column, here))
        except AnalysisFailure:
            if is_spent:
                break
            raise
        heights.append(lead.log_marginal(knots[-1]))
        depth = max(heights) - heights[-1] - NEGLIGIBLE
        is_spent = depth > 0 and heights[-1] < heights[-2]
        if is_spent and (side * here > lead.reach or depth > _MOST_GAIN * ridge.rows):
            break
    return knots
