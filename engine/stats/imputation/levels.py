"""Distributions over a variable's levels, and what a delta does to them."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.special import expit

from prespec.engine.stats.arrays import Codes, Floats
from prespec.engine.stats.imputation.frame import Frame
from prespec.engine.stats.imputation.table import Selection

_TINY = 1e-300


class Enumerable(ABC):
    """A conditional that can list its probabilities."""

    @abstractmethod
    def probabilities(self) -> Floats:
        """One line a level, from level 0, and one column a recipient."""

    def draw(self, rng: Generator, which: Selection) -> Floats:
        return draw_positions(self.probabilities()[:, which], rng).astype(float)


@dataclass(frozen=True)
class Levels(Enumerable):
    shares: Floats

    def probabilities(self) -> Floats:
        return self.shares


def draw_positions(weights: Floats, rng: Generator) -> Codes:
    """For each column, a line drawn in proportion to its weight."""
    remaining, positions = rng.random(weights.shape[1]) * weights.sum(axis=0), np.zeros(weights.shape[1], np.intp)
    for line in weights[:-1]:
        remaining -= line
        positions += remaining >= 0
    return positions


def softmax(log_weights: Floats) -> Floats:
    weights: Floats = np.exp(log_weights - log_weights.max(axis=0))
    weights /= weights.sum(axis=0)
    return weights


def shifted(probabilities: Floats, shift: Floats | None) -> Floats:
    """Add a shift to each level's log odds if it has a line a level, or else to the log odds of every higher level."""
    if shift is None:
        return probabilities
    if shift.ndim == 2:
        with np.errstate(divide="ignore"):
            return softmax(np.log(probabilities) + shift)
    below, above = probabilities.cumsum(axis=0)[:-1], probabilities[::-1].cumsum(axis=0)[-2::-1]
    return from_cumulative(expit(np.log(below + _TINY) - np.log(above + _TINY) - shift))


def upward(shift: Floats | None) -> Floats | None:
    """A two-level categorical's shift, as one of the log odds of its second level."""
    return shift[1] - shift[0] if shift is not None and shift.ndim == 2 else shift


def from_cumulative(at_most: Floats) -> Floats:
    return np.diff(at_most, axis=0, prepend=0.0, append=1.0)


class SeenLevels:
    """The levels that occur among the donors. The others cannot be modelled, and are never imputed."""

    def __init__(self, frame: Frame) -> None:
        self.frame = frame
        self.values = np.unique(frame.y)
        self._positions = self.values.searchsorted(np.arange(frame.levels))

    def __len__(self) -> int:
        return len(self.values)

    def codes(self, rows: Codes) -> Codes:
        """Each row's position among the seen levels."""
        codes: Codes = self._positions.take(self.frame.table.matrix[self.frame.response][rows].astype(np.intp))
        return codes

    def among_all(self, probabilities: Floats) -> Floats:
        every = np.zeros((self.frame.levels, probabilities.shape[1]))
        every[self.values.astype(np.intp)] = probabilities
        return every
