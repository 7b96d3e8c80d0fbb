"""Finding and drawing donors, for the imputers that copy observed values."""

import numpy as np

from prespec.engine.stats.arrays import Codes, Floats, Mask

DONORS = 5
LEAST_SHAPE = 0.1
"""Of the distribution of bootstrap weights. Below it, one donor has nearly all the weight anyway."""

_PLACE_BITS = 31
_STEPS = 2**32 - 1
_WORTH_SORTING = 1_000
"""From this many recipients, they are found quicker in order."""


class Ranking:
    """Donors in the order of their predicted means, which are rounded to four billion steps so that ties are exact."""

    def __init__(self, means: Floats) -> None:
        self._low, self._high = means.min(), means.max()
        self._scale = _STEPS / ((self._high - self._low) or 1.0)
        self.order, self._steps = self._sort(means)
        self.is_new = np.ones(len(means) + 1, dtype=bool)
        """Whether each rank, and the one after the last, begins a group of tied donors."""
        self.is_new[1:-1] = self._steps[1:] - self._steps[:-1] > 1

    def nearest(self, means: Floats, size: int) -> Codes:
        """For each mean, the first rank of its `size` nearest donors."""
        edges = self._steps[: len(self._steps) - size] + self._steps[size:]
        if len(means) < _WORTH_SORTING:
            return np.asarray(edges.searchsorted(2 * np.floor(self._scale * (means - self._low))))
        order, steps = self._sort(means.clip(self._low, self._high))
        start = np.empty(len(means), dtype=np.intp)
        start[order] = edges.searchsorted(2 * steps)
        return start

    def _sort(self, means: Floats) -> tuple[Codes, Codes]:
        """Their order and their steps. Sorting both in one integer is several times quicker than `argsort`."""
        keys = ((means - self._low) * self._scale).astype(np.int64) << _PLACE_BITS
        keys |= np.arange(len(means))
        keys.sort()
        return keys & (2**_PLACE_BITS - 1), keys >> _PLACE_BITS


class Runs:
    """Donors in a fixed order, under bootstrap weights, to be drawn from in runs of any length."""

    def __init__(self, weights: Floats) -> None:
        self._cumulative = np.concatenate([[0.0], weights.cumsum()])

    def draw(self, start: Codes, end: Codes, shares: Floats) -> Codes:
        """For each uniform share, a place from start up to end, with probability in proportion to its weight."""
        low = self._cumulative[start]
        reached = self._cumulative.searchsorted(low + shares * (self._cumulative[end] - low), side="right")
        places: Codes = np.minimum(reached, end) - 1
        return places


class Ties:
    """The groups of tied donors in a `Ranking`, under the Bayesian bootstrap weights that uniform `shares` give."""

    def __init__(self, is_new: Mask, shares: Floats) -> None:
        self._is_tied = ~(is_new[:-1] & is_new[1:])
        self._tied = self._is_tied.nonzero()[0]
        self._edges = np.append(is_new[self._tied].nonzero()[0], len(self._tied))
        self._runs = Runs(-np.log1p(-shares[self._tied]))

    def redrawn(self, ranks: Codes, shares: Floats) -> Codes:
        """The same ranks, but each tied one gives way to any of its group."""
        again = self._is_tied[ranks].nonzero()[0]
        group = self._edges.searchsorted(self._tied.searchsorted(ranks[again]), side="right")
        ranks[again] = self._tied[self._runs.draw(self._edges[group - 1], self._edges[group], shares[again])]
        return ranks


def bootstrap_shapes(donors: Codes, recipients: Codes) -> Floats:
    """The gamma shape of the weights in each cell of k donors and r recipients; 1 is the Bayesian bootstrap's.

    Under it the total of a cell's imputations has, on average, the variance that it should: (r + r^2 / k) sigma^2.
    """
    shapes: Floats = ((donors - 1) * (recipients - 1) / (recipients + 1) - 1) / donors
    return np.maximum(shapes, LEAST_SHAPE)
