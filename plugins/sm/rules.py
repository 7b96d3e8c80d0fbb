"""Quadrature rules for integrals over the whole line, plane or space, of functions near a standard normal density.

Each returns nodes (node, row, dimension) and log weights (node, row); a rule that all rows share has one row. Each
`level` is finer than the last.
"""

from functools import cache
from math import log, pi, sqrt

import numpy as np
from numpy.polynomial.hermite_e import hermegauss

from prespec.engine.api.numeric import Floats

PRODUCT_DIMENSIONS = 3
"""Past this many missing continuous values in a row, a product of one-dimensional rules is too large."""


def _nodes(level: int) -> int:
    """In each dimension: 3, 4, 6, 8, 12, ..."""
    return (3 + level % 2) << level // 2


def is_scattered(dimensions: int, rough: bool) -> bool:
    """Whether `scattered` takes the place of a product rule."""
    return dimensions > (1 if rough else PRODUCT_DIMENSIONS)


def size(dimensions: int, rough: bool, level: int) -> int:
    """The number of nodes."""
    if is_scattered(dimensions, rough):
        return max(4 * dimensions, 16) << level
    return 3 * _nodes(level) if rough and dimensions else int(_nodes(level) ** dimensions)


def rule(dimensions: int, rough: bool, level: int, rows: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """The rule for an integrand that is smooth, or `rough`: one that may have steps or several peaks."""
    if is_scattered(dimensions, rough):
        return scattered(dimensions, size(dimensions, rough, level), rows, rng)
    if rough and dimensions:
        return shifted_trapezoid(size(dimensions, rough, level), rows, rng)
    return gauss_hermite(dimensions, _nodes(level))


@cache
def gauss_hermite(dimensions: int, count: int) -> tuple[Floats, Floats]:
    """The product Gauss-Hermite rule."""
    nodes, weights = hermegauss(count)
    grid = np.indices((count,) * dimensions).reshape(dimensions, count**dimensions).T
    return nodes[grid][:, None, :], (np.log(weights) + nodes**2 / 2)[grid].sum(axis=1)[:, None]


def shifted_trapezoid(count: int, rows: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Evenly spaced nodes, shifted at random in each row, so that the errors at a step cancel between rows."""
    reach = min(sqrt(pi * count / 2), 4 + log(count) / 2)
    spacing = 2 * reach / count
    nodes = (np.arange(count)[:, None] + rng.random(rows)) * spacing - reach
    return nodes[:, :, None], np.full((count, 1), log(spacing))


def scattered(dimensions: int, count: int, rows: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Random nodes for each row that give a normal density's moments exactly up to the third.

    They come in opposite pairs, and are whitened. A normal model's score is quadratic, so it is integrated exactly.
    """
    half = rng.standard_normal((rows, count // 2, dimensions))
    root = np.linalg.cholesky(half.transpose(0, 2, 1) @ half / (count // 2))
    half = np.linalg.solve(root, half.transpose(0, 2, 1)).transpose(2, 0, 1)
    nodes = np.concatenate([half, -half])
    return nodes, (nodes**2).sum(axis=2) / 2 + dimensions * log(2 * pi) / 2 - log(count)


def count_range(log_mean: Floats, spread: Floats, level: int, slope: float) -> tuple[Floats, Floats, Floats]:
    """The first value, the stride and the number of values that cover Poisson counts with an uncertain log mean.

    Large counts are crossed in strides of under one SD, each value standing for its stride: the trapezoid rule again.
    Strides are shorter if the log odds of being observed have a steep `slope` in the count.
    """
    reach = 3.5 + level / 2
    lowest, highest = (np.exp(np.clip(log_mean + side * (reach - 1) * spread, -30, 30)) for side in (-1, 1))
    first = np.floor(np.maximum(lowest - reach * np.sqrt(lowest), 0))
    stride = np.maximum(np.floor(3 / reach / np.maximum(lowest**-0.5, slope / 2)), 1)
    return first, stride, np.ceil((highest + reach * (np.sqrt(highest) + 0.5) - first) / stride) + 1
