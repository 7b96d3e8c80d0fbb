"""The values that matching may impute: those observed and, where the data call for it, their tails continued."""

from math import ceil

import numpy as np
from scipy.special import ndtr, ndtri

from prespec.engine.stats.arrays import Codes, Floats, Mask
from prespec.engine.stats.imputation.frame import Frame
from prespec.engine.stats.links import mean_of

_SCORE_ALLOWANCE = 1.5
_MIRRORED_SHARE = 0.1
_BEYOND_CHANCE = 0.001
_RATINGS = 11
_PILE = 3
"""How much commoner than its neighbour the last value must be to end a tail. Rounding alone makes small piles."""
_NEAR_ZERO = 1e-3
_CROWDED = 0.7
"""A tail this much shorter than the regression implies is taken to be near a bound."""


def is_whole(y: Floats) -> bool:
    return bool((y == y.round()).all())


def outer_limits(y: Floats, bounds: tuple[float, float]) -> tuple[float, float]:
    """How far each tail may be continued: to its bound or, without one, not across zero. Zero itself is left out, for
    the sake of a log. A pile of equal values ends a tail, and so does the end of what may be a short rating scale."""
    values, counts = np.unique(y, return_counts=True)
    if len(values) < 3 or (len(values) <= _RATINGS and np.isinf(bounds).all()):
        return values[0], values[-1]
    low = 0.0 if np.isinf(bounds[0]) and values[0] >= 0 else bounds[0]
    high = 0.0 if np.isinf(bounds[1]) and values[-1] <= 0 else bounds[1]
    return (
        values[0] if counts[0] >= counts[1] + _PILE else low or values[0] * _NEAR_ZERO,
        values[-1] if counts[-1] >= counts[-2] + _PILE else high or values[-1] * _NEAR_ZERO,
    )


def ends_outrun(frame: Frame, donor_means: Floats, means: Floats) -> Mask:
    """For the low end and the high: whether more recipients lie beyond every donor than chance would put there, and
    the observed values do not crowd that end."""
    share, y = len(means) / (len(means) + len(donor_means)), frame.y
    beyond = np.array([np.count_nonzero(means < donor_means.min()), np.count_nonzero(means > donor_means.max())])
    outrun: Mask = share**beyond < _BEYOND_CHANCE
    if outrun.any():
        fitted = mean_of(donor_means, "log") if frame.log_linear else donor_means
        implied = _evenly(fitted, 2_000)[:, None] + _evenly(y - fitted, 100)
        tail = 0.25 / len(y) ** 0.5
        outrun &= _tail_lengths(y, tail) >= _CROWDED * _tail_lengths(implied.round() if is_whole(y) else implied, tail)
    return outrun


def _evenly(values: Floats, count: int) -> Floats:
    quantiles: Floats = np.quantile(values, (np.arange(count) + 0.5) / count)
    return quantiles


def _tail_lengths(values: Floats, share: float) -> Floats:
    """At each end, the mean of the outermost share less that of four times as many. Means are hardly changed by
    rounding, where quantiles would be."""
    ordered, size = np.sort(values, axis=None), ceil(share * values.size)
    return np.array([abs(end[:size].mean() - end[: 4 * size].mean()) for end in (ordered, ordered[::-1])])


def with_mirrored_tails(frame: Frame) -> Floats:
    """The distinct observed values, and the mirror image of the last tenth of each tail that may be continued."""
    y = frame.y[~np.isin(frame.donors, frame.recipients)]
    values = np.unique(y)
    if frame.levels:
        return values
    (low, high), tail = outer_limits(y, frame.bounds), np.arange(1, int(_MIRRORED_SHARE * len(values)) + 1)
    below, above = 2 * values[0] - values[tail], 2 * values[-1] - values[-1 - tail]
    return np.concatenate([below[below >= low][::-1], values, above[above <= high]])


class ObservedValues:
    """Moves a donor's value by the gap between the recipient's predicted mean and its own, to another that occurs.

    Without this, recipients beyond the last donors are pulled toward them. The move goes no further than the same gap
    would take it in normal scores, with half as much again allowed, so that it respects a spike or a short tail. A move
    toward an open end is made in full, and may pass the last value.
    """

    def __init__(self, frame: Frame, open_ends: Mask | bool) -> None:
        self.y = y = frame.y
        self._multiplies, self._ordered = frame.log_linear, np.sort(y)
        self._values, places, counts = np.unique(y, return_inverse=True, return_counts=True)
        self._places = np.arange(len(counts), dtype=np.float64)
        self._below, self._equal = (counts.cumsum() - counts)[places] / len(y), counts[places] / len(y)
        scores = ndtri(self._below + self._equal / 2)
        self._scores = scores - scores.mean()
        self._ends, self._whole = self._values[[0, -1]], is_whole(y)
        self._limits = np.where(open_ends, outer_limits(y, frame.bounds), self._ends)
        self.is_continued = bool((self._limits != self._ends).any())

    def moved(self, donors: Codes, gaps: Floats, donor_means: Floats, shares: Floats) -> Floats:
        """The uniform `shares` choose between neighbouring values, and a rank among equal ones."""
        own, centred = self.y[donors], donor_means - donor_means.sum() / len(donor_means)
        wanted = own * mean_of(gaps, "log") if self._multiplies else own + gaps
        places = np.interp(wanted, self._values, self._places) + shares
        by_mean = self._values.take(places.astype(np.intp), mode="clip")
        slope = _SCORE_ALLOWANCE * (self._scores @ centred) / (centred @ centred or 1.0)
        scores = ndtri(self._below[donors] + shares * self._equal[donors]) + slope * gaps
        by_score = self._ordered.take((len(self.y) * ndtr(scores)).astype(np.intp), mode="clip")
        matched = np.where(abs(by_score - own) < abs(by_mean - own), by_score, by_mean)
        if not self.is_continued:
            return matched
        is_open = (self._limits != self._ends)[1 * (gaps > 0)]
        return np.where(is_open, self._continued(by_mean, wanted - wanted.clip(*self._ends), shares), matched)

    def _continued(self, values: Floats, excess: Floats, shares: Floats) -> Floats:
        """A limit is approached ever more slowly, as it is by a bounded measure."""
        room = np.abs(self._limits - self._ends).clip(1e-100, 1e100)[1 * (excess > 0)]
        excess, (low, high) = room * np.tanh(excess / room), self._limits
        if self._whole:
            return np.asarray(np.floor(values + excess + shares).clip(np.ceil(low), np.floor(high)))
        return np.asarray((values + excess).clip(low, high))
