"""The two sides of an imputed domain, whose residuals may differ in spread as their slopes do."""

import numpy as np
from numpy.random import Generator

from prespec.engine.stats.arrays import Codes, Floats
from prespec.engine.stats.imputation.frame import Frame
from prespec.engine.stats.imputation.posterior import Posterior

_POOLED_ROWS = 3
"""Each side's variance borrows this many rows' worth from both, so that a side with few donors has one."""


def sides_of(frame: Frame, rows: Codes) -> Codes:
    """1 where the row is now outside the domain, and otherwise 0."""
    assert frame.side is not None
    sides: Codes = frame.table.matrix[frame.side][rows].astype(np.intp)
    return sides


def draw_sigmas(frame: Frame, posterior: Posterior, rng: Generator) -> Floats:
    """The residual standard deviation of each side, for a linear regression that has just been fitted."""
    sides, residuals = sides_of(frame, frame.donors), frame.y - frame.donors_predictor(*posterior.centre)
    squares, free = np.bincount(sides, residuals**2, 2), len(sides) - len(frame.lines)
    df = np.bincount(sides, minlength=2) * free / len(sides) + _POOLED_ROWS
    sigmas: Floats = np.sqrt((squares + _POOLED_ROWS * squares.sum() / free) / rng.chisquare(df))
    return sigmas


def kept_apart(frame: Frame, donor_means: Floats, means: Floats) -> tuple[Floats, Floats]:
    """The donors' and recipients' means as places on a line, where a row's nearest neighbours are on its own side."""
    if frame.side is None:
        return donor_means, means
    distance = 2 * np.ptp(np.concatenate([donor_means, means])) or 1.0
    return donor_means + distance * sides_of(frame, frame.donors), means + distance * sides_of(frame, frame.recipients)
