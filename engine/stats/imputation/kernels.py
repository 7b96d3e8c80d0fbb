"""The passes over rows, in numpy. `compiled.passes` has `predict` and `moments` too, and `compiled` says why."""

import numpy as np
from scipy.special import expit

from prespec.engine.stats.arrays import Codes, Floats, group_sums

NO_CLUSTERS = np.empty(0, np.intp)
NO_VALUES = np.empty(0)


def gather(matrix: Floats, lines: Codes, rows: Codes) -> Floats:
    gathered: Floats = matrix.take(lines[:, None] * matrix.shape[1] + rows)
    return gathered


def predict(matrix: Floats, lines: Codes, rows: Codes, coefficients: Floats) -> Floats:
    predicted: Floats = (coefficients @ matrix[lines]).take(rows)
    return predicted


def weighted_moments(
    x: Floats, residuals: Floats, weights: Floats | float, clusters: Codes, count: int
) -> tuple[Floats, Floats]:
    """The lower triangle of [WX, r]'[X, r], and the sums of [WX, r] in each of `count` clusters."""
    left = np.empty((len(x) + 1, len(residuals)))
    np.multiply(x, weights, out=left[:-1])
    left[-1] = residuals
    products = np.zeros((len(left), len(left)))
    products[:, :-1] = left @ x.T
    products[-1, -1] = residuals @ residuals
    return products, group_sums(left.T, clusters, count) if count else np.empty((0, len(left)))


def moments(
    matrix: Floats,
    lines: Codes,
    response: int,
    rows: Codes,
    coefficients: Floats,
    logit: bool,
    clusters: Codes,
    effects: Floats,
) -> tuple[Floats, Floats]:
    """`weighted_moments` of a linear or logistic regression at these coefficients and cluster effects."""
    x = gather(matrix, lines, rows)
    fitted = coefficients @ x
    if len(effects):
        clusters = clusters[rows]
        fitted += effects[clusters]
    if logit:
        fitted = expit(fitted)
    weights = fitted * (1 - fitted) if logit else 1.0
    return weighted_moments(x, matrix[response][rows] - fitted, weights, clusters, len(effects))
