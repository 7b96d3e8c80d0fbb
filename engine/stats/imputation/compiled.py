"""The passes of `kernels`, compiled. Rows go through in blocks that stay in the processor's first cache."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import special

from prespec.engine.stats.arrays import Codes, Floats, Mask

Function = TypeVar("Function", bound=Callable[..., Any])

_BLOCK = 256
_TILE = 3
_LARGEST_LOG_ODDS = 40.0
_ZERO_OR_ONE = np.array([0.0, 1.0])
_BYTE_EDGES = special.logit(np.arange(257) / 256).clip(-1e300, 1e300)


def _compiled(function: Function) -> Function:
    return cast(Function, numba.njit(function, cache=True, fastmath=True, error_model="numpy"))


@_compiled
def _exp(x: float) -> float:
    """exp(x) to a relative 1e-12 for |x| up to 40, as exp(x / 256) ** 256. Unlike libm's, it vectorises."""
    t = min(max(x, -_LARGEST_LOG_ODDS), _LARGEST_LOG_ODDS) * (1 / 256)
    value = 1 / 720 + t * (1 / 5040 + t * (1 / 40320 + t * (1 / 362880)))
    value = 1 + t * (1 + t * (1 / 2 + t * (1 / 6 + t * (1 / 24 + t * (1 / 120 + t * value)))))
    for _ in range(8):
        value *= value
    return value


@_compiled
def _predict_block(matrix: Floats, lines: Codes, rows: Codes, coefficients: Floats, out: Floats) -> None:
    """Four lines at a time; the last line stands in, with no weight, for any that are lacking."""
    size, last, breaks = len(rows), len(lines) - 1, 0
    for k in range(size):
        out[k] = coefficients[0]
        breaks |= rows[k] - rows[0] - k
    start = 0 if breaks else rows[0]
    for j in range(1, len(lines), 4):
        a, b = matrix[lines[j], start:], matrix[lines[min(j + 1, last)], start:]
        c, d = matrix[lines[min(j + 2, last)], start:], matrix[lines[min(j + 3, last)], start:]
        p, q = coefficients[j], coefficients[min(j + 1, last)] * (j + 1 <= last)
        r, s = coefficients[min(j + 2, last)] * (j + 2 <= last), coefficients[min(j + 3, last)] * (j + 3 <= last)
        if breaks:
            for k in range(size):
                row = np.uint64(rows[k])
                out[k] += p * a[row] + q * b[row] + r * c[row] + s * d[row]
        else:
            for k in range(size):
                out[k] += p * a[k] + q * b[k] + r * c[k] + s * d[k]


@_compiled
def predict(matrix: Floats, lines: Codes, rows: Codes, coefficients: Floats) -> Floats:
    out = np.empty(len(rows))
    for start in range(0, len(rows), 4 * _BLOCK):
        end = start + 4 * _BLOCK
        _predict_block(matrix, lines, rows[start:end], coefficients, out[start:end])
    return out


@_compiled
def _bernoulli(
    matrix: Floats, lines: Codes, rows: Codes, coefficients: Floats, offset: Floats, bits: NDArray[np.uint64]
) -> Floats:
    """The first byte of a uniform number decides 255 draws in 256, by comparison with the log odds at its edges. The
    rest of the number is taken, from the words that follow the bytes, only for the others."""
    out, leading, spare = np.empty(len(rows)), bits.view(np.uint8), len(rows) // 8 + 1
    for start in range(0, len(rows), 4 * _BLOCK):
        end = start + 4 * _BLOCK
        block, added, first = out[start:end], offset[start:end], leading[start:end]
        _predict_block(matrix, lines, rows[start:end], coefficients, block)
        for k in range(len(added)):
            block[k] += added[k]
        for k in range(len(block)):
            log_odds, byte = block[k], np.uint64(first[k])
            event = log_odds >= _BYTE_EDGES[byte + np.uint64(1)]
            if event != (log_odds > _BYTE_EDGES[byte]):
                uniform = (byte + (bits[spare % len(bits)] >> np.uint64(11)) * 2.0**-53) / 256
                event, spare = uniform * (1 + _exp(-log_odds)) < 1, spare + 1
            block[k] = _ZERO_OR_ONE[np.uint64(event)]
    return out


def bernoulli(
    matrix: Floats, lines: Codes, rows: Codes, coefficients: Floats, offset: Floats, rng: Generator
) -> Floats:
    bits = rng.bit_generator.random_raw(len(rows) // 8 + len(rows) // 128 + 64)
    return _bernoulli(matrix, lines, rows, coefficients, offset, bits)


@_compiled
def _gather(matrix: Floats, lines: Codes, rows: Codes, coefficients: Floats, x: Floats, fitted: Floats) -> None:
    """Copy the predictors in ascending rows to `x`, and work out the linear predictor."""
    size, first = len(rows), np.uint64(rows[0])
    is_run = rows[size - 1] - rows[0] == size - 1
    for k in range(size):
        x[0, k], fitted[k] = 1.0, coefficients[0]
    for j in range(1, len(lines)):
        line, coefficient = np.uint64(lines[j]), coefficients[j]
        if is_run:
            for k in range(size):
                x[j, k] = matrix[line, first + np.uint64(k)]
        else:
            for k in range(size):
                x[j, k] = matrix[line, np.uint64(rows[k])]
        for k in range(size):
            fitted[k] += coefficient * x[j, k]


@_compiled
def _add_products(x: Floats, size: int, products: Floats) -> None:
    """Add x x' to the lower triangle, three lines by three so that the sums stay in registers."""
    for i in range(0, len(x), _TILE):
        a, b, c = x[i], x[i + 1], x[i + 2]
        for j in range(0, i + 1, _TILE):
            u, v, w = x[j], x[j + 1], x[j + 2]
            au = av = aw = bu = bv = bw = cu = cv = cw = 0.0
            for k in range(size):
                au, av, aw = au + a[k] * u[k], av + a[k] * v[k], aw + a[k] * w[k]
                bu, bv, bw = bu + b[k] * u[k], bv + b[k] * v[k], bw + b[k] * w[k]
                cu, cv, cw = cu + c[k] * u[k], cv + c[k] * v[k], cw + c[k] * w[k]
            for line, (first, second, third) in enumerate(((au, av, aw), (bu, bv, bw), (cu, cv, cw))):
                products[i + line, j] += first
                products[i + line, j + 1] += second
                products[i + line, j + 2] += third


@_compiled
def _score_and_scale(x: Floats, residuals: Floats, roots: Floats, size: int, scale: bool, scores: Floats) -> None:
    for j in range(len(scores)):
        score = 0.0
        for k in range(size):
            score += x[j, k] * residuals[k]
        scores[j] += score
        for k in range(size if scale else 0):
            x[j, k] *= roots[k]


@_compiled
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
    """As in `kernels`. Each block is gathered once, and scaled by the roots of its weights."""
    width = len(lines)
    padded = (width + _TILE - 1) // _TILE * _TILE
    products, sums = np.zeros((width + _TILE, width + _TILE)), np.zeros((len(effects), width + 1))
    x, scores, squares = np.zeros((padded, _BLOCK)), np.zeros(width), 0.0
    fitted, residuals, roots = np.empty(_BLOCK), np.empty(_BLOCK), np.ones(_BLOCK)
    for start in range(0, len(rows), _BLOCK):
        block = rows[start : start + _BLOCK]
        size = len(block)
        _gather(matrix, lines, block, coefficients, x, fitted)
        for k in range(size if len(effects) else 0):
            fitted[k] += effects[clusters[block[k]]]
        for k in range(size):
            residuals[k] = matrix[np.uint64(response), np.uint64(block[k])]
        for k in range(size if logit else 0):
            root_odds = _exp(fitted[k] / 2)
            roots[k] = root_odds / (1 + root_odds * root_odds)
            fitted[k] = roots[k] * root_odds
        for k in range(size):
            residuals[k] -= fitted[k]
            squares += residuals[k] * residuals[k]
        _score_and_scale(x, residuals, roots, size, logit, scores)
        _add_products(x, size, products)
        for k in range(size if len(effects) else 0):
            total = sums[clusters[block[k]]]
            total[width] += residuals[k]
            for j in range(width):
                total[j] += roots[k] * x[j, k]
    for j in range(width):
        products[width, j] = scores[j]
    products[width, width] = squares
    return products, sums


@_compiled
def exchange(line: Floats, rows: Codes, values: Floats, is_tracked: Mask) -> None:
    """Swap the values with the line's cells in those of the rows that are tracked."""
    for k in range(len(rows)):
        row = np.uint64(rows[k])
        if is_tracked[row]:
            line[row], values[k] = values[k], line[row]


@_compiled
def tracked_union(first: Codes, second: Codes, is_tracked: Mask) -> Codes:
    """Merge two ascending lists of rows, of which the first holds only tracked ones."""
    merged, count, taken = np.empty(len(first) + len(second), np.intp), 0, 0
    for row in second:
        while taken < len(first) and first[taken] <= row:
            merged[count] = first[taken]
            count, taken = count + (first[taken] < row), taken + 1
        merged[count] = row
        count += is_tracked[np.uint64(row)]
    for row in first[taken:]:
        merged[count], count = row, count + 1
    return merged[:count]
