"""The observed-data log likelihood and its gradient, in one compiled pass.

A row's likelihood is a weighted sum over its completions ("cells") of the product of every sub-model's density. Rows
that lack the same variables come in chunks that fit the processor's cache. A column that is the same in all of a row's
cells is stored once, so its share of a linear predictor, and any sub-model that reads nothing missing, is worked out
once a row. A density is kept as exp(exponent) / divisor, which leaves one logarithm a row.
"""

from math import log
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from prespec.engine.api.numeric import Floats

Integers = NDArray[np.int64]

NORMAL, POISSON, CATEGORICAL = range(3)
LOG_WEIGHT = 0
"""The column that holds the log of each cell's quadrature weight."""

compiled = njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract", "reassoc", "nsz", "arcp"})


class Program(NamedTuple):
    """The sub-models, as indices. A normal one has two linear predictors: its mean and the log of its SD."""

    submodels: Integers
    """A row each: family, first predictor, end of predictors, response column, column of where it applies."""
    predictors: Integers
    """Predictor k has the coefficients from predictors[k] to predictors[k + 1]."""
    columns: Integers
    """The column that each coefficient multiplies."""


class Chunks(NamedTuple):
    """The cells. Within a chunk, a column holds the first cell of every row, then the second, and so on."""

    shapes: Integers
    """A row each: rows, cells a row, first row, place of the first cell in the output, distance to its next cell."""
    starts: Integers
    """Where each column begins in `values`, by chunk."""
    varies: NDArray[np.bool_]
    """Whether a column has a value for each cell, or one for each row, by chunk."""
    values: Floats
    weights: Floats


@compiled
def _exp(x: float) -> float:
    """exp to 1e-14 without a library call, so that loops vectorise: 2^k times a Taylor series in the remainder."""
    x = min(max(x, -300.0), 300.0)
    k = np.floor(x * 1.4426950408889634 + 0.5)
    r = x - k * 0.6931471805599453
    s = r * r
    low = 1 + r + s * (1 / 2 + r * (1 / 6))
    middle = 1 / 24 + r * (1 / 120) + s * (1 / 720 + r * (1 / 5040))
    high = 1 / 40320 + r * (1 / 362880) + s * (1 / 3628800 + r * (1 / 39916800))
    power = np.int64((np.int64(np.int32(k)) + 1023) << 52).view(np.float64)
    return float((low + s * s * (middle + s * s * high)) * power)


@compiled
def _repeat(out: Floats, rows: int, size: int) -> None:
    """Copy each row's value to its other cells, doubling the filled part each time."""
    while rows < size:
        source, target = out[: min(rows, size - rows)], out[rows:]
        for i in range(source.size):
            target[i] = source[i]
        rows += source.size


@compiled
def _fold(out: Floats, rows: int, size: int) -> None:
    """Add each row's other cells to its first, halving their number each time."""
    while size > rows:
        kept = (size // rows + 1) // 2 * rows
        source = out[kept:size]
        for i in range(source.size):
            out[i] += source[i]
        size = kept


@compiled
def _spread(out: Floats, column: Floats, size: int) -> Floats:
    """The column with `size` values, in `out` if it has to be repeated."""
    if column.size == size:
        return column
    for i in range(column.size):
        out[i] = column[i]
    _repeat(out, column.size, size)
    return out[:size]


@compiled
def _logistic(eta: Floats, y: Floats, applies: Floats, exponent: Floats, divisor: Floats) -> None:
    """Like each family below, multiplies its density in, and turns linear predictors into derivatives by them."""
    for i in range(y.size):
        odds = _exp(-abs(eta[i]))
        chance = (1.0 if eta[i] > 0 else odds) / (1 + odds)
        exponent[i] += applies[i] * (y[i] * eta[i] - max(eta[i], 0.0))
        divisor[i] *= 1 + applies[i] * odds
        eta[i] = applies[i] * (y[i] - chance)


@compiled
def _normal(mean: Floats, log_sd: Floats, y: Floats, applies: Floats, exponent: Floats) -> None:
    for i in range(y.size):
        precision = _exp(-log_sd[i])
        z = (y[i] - mean[i]) * precision
        exponent[i] -= applies[i] * (0.5 * z * z + log_sd[i] + 0.9189385332046727)
        mean[i] = applies[i] * z * precision
        log_sd[i] = applies[i] * (z * z - 1)


@compiled
def _poisson(eta: Floats, y: Floats, applies: Floats, exponent: Floats) -> None:
    """The factorial is part of the cell's weight."""
    for i in range(y.size):
        mean = _exp(eta[i])
        exponent[i] += applies[i] * (y[i] * eta[i] - mean)
        eta[i] = applies[i] * (y[i] - mean)


@compiled
def _multinomial(etas: Floats, y: Floats, applies: Floats, exponent: Floats, total: Floats) -> None:
    total[: y.size] = 1.0
    for level in range(len(etas)):
        eta = etas[level]
        for i in range(y.size):
            exponent[i] += applies[i] * (y[i] == level + 1) * min(eta[i], 300.0)
            eta[i] = _exp(eta[i])
            total[i] += eta[i]
    for level in range(len(etas)):
        eta = etas[level]
        for i in range(y.size):
            eta[i] = applies[i] * ((y[i] == level + 1) - eta[i] / total[i])
    for i in range(y.size):
        exponent[i] -= applies[i] * log(total[i])


@compiled
def _predict(
    eta: Floats,
    coefficients: Floats,
    columns: Integers,
    values: Floats,
    starts: Integers,
    sizes: Integers,
    rows: int,
    size: int,
) -> None:
    eta[:rows] = 0.0
    for length in (rows, size):
        _repeat(eta, rows, length)
        for j in range(columns.size):
            if sizes[columns[j]] == length:
                x, coefficient = values[starts[columns[j]] :], coefficients[j]
                for i in range(length):
                    eta[i] += coefficient * x[i]
        if size == rows:
            break


@compiled
def _accumulate(
    slope: Floats,
    share: Floats,
    gradient: Floats,
    columns: Integers,
    values: Floats,
    starts: Integers,
    sizes: Integers,
    rows: int,
) -> None:
    """The reverse of `_predict`, with each cell weighted by its share of its row."""
    size = share.size
    for i in range(size):
        slope[i] *= share[i]
    for length in (size, rows):
        _fold(slope, length, size)
        for j in range(columns.size):
            if sizes[columns[j]] == length:
                x, total = values[starts[columns[j]] :], 0.0
                for i in range(length):
                    total += slope[i] * x[i]
                gradient[j] += total
        if size == rows:
            break


@compiled
def _normalise(exponent: Floats, divisor: Floats, weights: Floats, peak: Floats, spare: Floats) -> float:
    """Turn `divisor` into each cell's share of its row's weight, and return the weighted log likelihood."""
    rows, size, total = weights.size, exponent.size, 0.0
    peak[:rows] = -np.inf
    for first in range(0, size, rows):
        cell = exponent[first:]
        for i in range(rows):
            peak[i] = max(peak[i], cell[i])
    _repeat(peak, rows, size)
    for i in range(size):
        spare[i] = divisor[i] = _exp(exponent[i] - peak[i]) / divisor[i]
    _fold(spare, rows, size)
    for i in range(rows):
        total += weights[i] * (peak[i] + log(spare[i]))
        spare[i] = weights[i] / spare[i]
    _repeat(spare, rows, size)
    for i in range(size):
        divisor[i] *= spare[i]
    return total


@compiled
def evaluate(
    program: Program, chunks: Chunks, coefficients: Floats, gradient: Floats, densities: Floats, scores: Floats
) -> float:
    """The weighted log likelihood. Adds to `gradient`; fills cells' log `densities` and rows' `scores` unless empty."""
    submodels, predictors, columns = program
    values, total = chunks.values, 0.0
    room = (chunks.shapes[:, 0] * chunks.shapes[:, 1]).max()
    etas, work = np.empty((predictors.size - 1, room)), np.empty((7, room))
    lengths = np.empty(len(submodels), np.int64)
    for chunk in range(len(chunks.shapes)):
        rows, cells, first_row, first_cell, stride = chunks.shapes[chunk]
        size, starts, weights = rows * cells, chunks.starts[chunk], chunks.weights[first_row : first_row + rows]
        sizes = np.where(chunks.varies[chunk], size, rows)
        exponent, divisor = work[0, :size], work[1, :size]
        exponent[:rows], divisor[:rows] = 0.0, 1.0
        for m in range(len(submodels)):
            _, first, end, response, gate = submodels[m]
            lengths[m] = max(sizes[response], sizes[gate])
            for j in range(predictors[first], predictors[end]):
                lengths[m] = max(lengths[m], sizes[columns[j]])
        for length in (rows, size):
            _repeat(exponent, rows, length)
            _repeat(divisor, rows, length)
            for m in range(len(submodels)):
                if lengths[m] != length:
                    continue
                family, first, end, response, gate = submodels[m]
                for k in range(first, end):
                    a, b = predictors[k], predictors[k + 1]
                    _predict(etas[k], coefficients[a:b], columns[a:b], values, starts, sizes, rows, length)
                y = _spread(work[2], values[starts[response] :][: sizes[response]], length)
                applies = _spread(work[3], values[starts[gate] :][: sizes[gate]], length)
                if family == NORMAL:
                    _normal(etas[first], etas[first + 1], y, applies, exponent)
                elif family == POISSON:
                    _poisson(etas[first], y, applies, exponent)
                elif end - first == 1:
                    _logistic(etas[first], y, applies, exponent, divisor)
                else:
                    _multinomial(etas[first:end], y, applies, exponent, work[4])
            if size == rows:
                break
        log_weight = _spread(work[2], values[starts[LOG_WEIGHT] :][: sizes[LOG_WEIGHT]], size)
        for i in range(size):
            exponent[i] += log_weight[i]
        if densities.size:
            for i in range(size):
                densities[first_cell + i // rows * stride + i % rows] = exponent[i] - log(divisor[i])
            continue
        total += _normalise(exponent, divisor, weights, work[5], work[6])
        for m in range(len(submodels)):
            share = weights if lengths[m] == rows else divisor
            for k in range(submodels[m, 1], submodels[m, 2]):
                a, b, slope = predictors[k], predictors[k + 1], etas[k]
                for j in range(a, b if scores.size else a):
                    x = values[starts[columns[j]] :]
                    for i in range(lengths[m]):
                        scores[first_row + i % rows, j] += share[i] * slope[i] * x[i % sizes[columns[j]]]
                _accumulate(slope, share, gradient[a:b], columns[a:b], values, starts, sizes, rows)
    return total
