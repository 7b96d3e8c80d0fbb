"""Passes over the table's rows, in blocks that stay in the processor's cache."""

from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from prespec.engine.stats import aliasing
from prespec.engine.stats.arrays import Codes, Floats
from prespec.engine.stats.imputation import newton

Function = TypeVar("Function", bound=Callable[..., Any])

BLOCK = 504
"""Not a power of two, or every line would compete for the same places in the cache."""
LONG_BLOCK = 1024
"""For a pass that gathers no lines."""
_TILE = 3
_LARGEST_LOG_ODDS = 40.0
_SOURCES = [*sorted(Path(__file__).parent.glob("*.py")), Path(newton.__file__), Path(aliasing.__file__)]
"""Every file from which compiled code takes a function or a constant."""


def compiled(function: Function) -> Function:
    """numba caches by name, and notices a change only in the function's own file, so the name tells of the others."""
    function.__qualname__ += "_" + sha256(b"".join(map(Path.read_bytes, _SOURCES))).hexdigest()[:12]
    return cast(Function, numba.njit(function, cache=True, fastmath=True, error_model="numpy"))


def inner(function: Function) -> Function:
    """For a function that only compiled code calls, and that makes no array. It need not count references."""
    options: dict[str, Any] = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, numba.njit(function, fastmath=True, error_model="numpy", **options))


def padded(width: int) -> int:
    """The lines that `add_products` needs for this many."""
    return (width + _TILE - 1) // _TILE * _TILE


_padded = inner(padded)


@inner
def _exp(x: float) -> float:
    """exp(x) to a relative 1e-12 for |x| up to 40, as exp(x / 256) ** 256. Unlike libm's, it vectorises."""
    t = min(max(x, -_LARGEST_LOG_ODDS), _LARGEST_LOG_ODDS) * (1 / 256)
    value = 1 / 720 + t * (1 / 5040 + t * (1 / 40320 + t * (1 / 362880)))
    value = 1 + t * (1 + t * (1 / 2 + t * (1 / 6 + t * (1 / 24 + t * (1 / 120 + t * value)))))
    for _ in range(8):
        value *= value
    return value


@inner
def dot(first: Floats, second: Floats, size: int) -> float:
    total = 0.0
    for k in range(size):
        total += first[k] * second[k]
    return total


@inner
def to_shares(log_odds: Floats, size: int) -> None:
    """Turn each level's log odds against a base level into its probability. The last two lines are scratch."""
    top, total, levels = log_odds[-2], log_odds[-1], len(log_odds) - 2
    if levels == 1:
        for k in range(size):
            log_odds[0, k] = 1 / (1 + _exp(-log_odds[0, k]))
        return
    top[:size] = 0.0
    for level in range(levels):
        for k in range(size):
            top[k] = max(top[k], log_odds[level, k])
    for k in range(size):
        total[k] = _exp(-top[k])
    for level in range(levels):
        for k in range(size):
            log_odds[level, k] = _exp(log_odds[level, k] - top[k])
            total[k] += log_odds[level, k]
    for level in range(levels):
        for k in range(size):
            log_odds[level, k] /= total[k]


@inner
def _or_zero(coefficients: Floats, j: int, last: int) -> float:
    return float(coefficients[j]) if j <= last else 0.0


@inner
def predict_block(matrix: Floats, lines: Codes, rows: Codes, coefficients: Floats, out: Floats) -> None:
    """For ascending rows. Four lines at a time; the last line stands in, with no weight, for any that are lacking."""
    size, last = len(rows), len(lines) - 1
    is_run = rows[size - 1] - rows[0] == size - 1
    start = rows[0] if is_run else 0
    out[:size] = coefficients[0]
    for j in range(1, len(lines), 4):
        a, b = matrix[lines[j], start:], matrix[lines[min(j + 1, last)], start:]
        c, d = matrix[lines[min(j + 2, last)], start:], matrix[lines[min(j + 3, last)], start:]
        p, q = coefficients[j], _or_zero(coefficients, j + 1, last)
        r, s = _or_zero(coefficients, j + 2, last), _or_zero(coefficients, j + 3, last)
        if is_run:
            for k in range(size):
                out[k] += p * a[k] + q * b[k] + r * c[k] + s * d[k]
        else:
            for k in range(size):
                row = np.uint64(rows[k])
                out[k] += p * a[row] + q * b[row] + r * c[row] + s * d[row]


@inner
def gather(line: Floats, rows: Codes, out: Floats) -> None:
    """Copy a line's cells in ascending rows."""
    size, run = len(rows), line[rows[0] :]
    if rows[size - 1] - rows[0] == size - 1:
        for k in range(size):
            out[k] = run[k]
    else:
        for k in range(size):
            out[k] = line[np.uint64(rows[k])]


@inner
def scatter(values: Floats, rows: Codes, line: Floats) -> None:
    """The reverse of `gather`."""
    size, run = len(rows), line[rows[0] :]
    if rows[size - 1] - rows[0] == size - 1:
        for k in range(size):
            run[k] = values[k]
    else:
        for k in range(size):
            line[np.uint64(rows[k])] = values[k]


@inner
def find_differing(first: Floats, second: Floats, size: int, out: Codes) -> int:
    """List the positions at which they differ, and count them. Comparing 64 at a time into one word vectorises."""
    count = 0
    for start in range(0, size, 64):
        one, other, word = first[start:], second[start:], np.uint64(0)
        for k in range(min(64, size - start)):
            word |= np.uint64(one[k] != other[k]) << np.uint64(k)
        while word:
            out[np.uint64(count)] = start + np.int64(trailing_zeros(word))  # type: ignore[call-arg]
            count, word = count + 1, word & (word - np.uint64(1))
    return count


@inner
def combine(x: Floats, coefficients: Floats, size: int, out: Floats) -> None:
    """The linear predictor of gathered lines, of which the first is the intercept's."""
    out[:size] = coefficients[0]
    last = len(coefficients) - 1
    for j in range(1, last + 1, 3):
        a, b, c = x[j], x[min(j + 1, last)], x[min(j + 2, last)]
        p, q, r = coefficients[j], _or_zero(coefficients, j + 1, last), _or_zero(coefficients, j + 2, last)
        for k in range(size):
            out[k] += p * a[k] + q * b[k] + r * c[k]


@inner
def add_products(x: Floats, weights: Floats, size: int, products: Floats) -> None:
    """Add x diag(weights) x' to the lower triangle, three lines by three so that the sums stay in registers."""
    for i in range(0, len(x), _TILE):
        a, b, c = x[i], x[i + 1], x[i + 2]
        for j in range(0, i + 1, _TILE):
            u, v, w = x[j], x[j + 1], x[j + 2]
            au = av = aw = bu = bv = bw = cu = cv = cw = 0.0
            for k in range(size):
                p, q, r = weights[k] * a[k], weights[k] * b[k], weights[k] * c[k]
                au, av, aw = au + p * u[k], av + p * v[k], aw + p * w[k]
                bu, bv, bw = bu + q * u[k], bv + q * v[k], bw + q * w[k]
                cu, cv, cw = cu + r * u[k], cv + r * v[k], cw + r * w[k]
            for line, (first, second, third) in enumerate(((au, av, aw), (bu, bv, bw), (cu, cv, cw))):
                products[i + line, j] += first
                products[i + line, j + 1] += second
                products[i + line, j + 2] += third


@compiled
def predict(matrix: Floats, lines: Codes, rows: Codes, coefficients: Floats) -> Floats:
    """As in `kernels`."""
    out = np.empty(len(rows))
    for start in range(0, len(rows), LONG_BLOCK):
        predict_block(matrix, lines, rows[start : start + LONG_BLOCK], coefficients, out[start:])
    return out


@compiled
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
    """As in `kernels`."""
    width = len(lines)
    products, sums = np.zeros((width + _TILE, width + _TILE)), np.zeros((len(effects), width + 1))
    x, fitted, scores = np.zeros((_padded(width), BLOCK)), np.zeros((3, BLOCK)), np.zeros((1, width + 1))
    residuals, weights = fitted[1], fitted[2]
    x[0] = weights[:] = 1.0
    for start in range(0, len(rows), BLOCK):
        block = rows[start : start + BLOCK]
        size = len(block)
        for j in range(1, width):
            gather(matrix[lines[j]], block, x[j])
        combine(x, coefficients, size, fitted[0])
        for k in range(size if len(effects) else 0):
            fitted[0, k] += effects[clusters[block[k]]]
        if logit:
            to_shares(fitted, size)
            for k in range(size):
                weights[k] = fitted[0, k] * (1 - fitted[0, k])
        gather(matrix[response], block, residuals)
        for k in range(size):
            residuals[k] -= fitted[0, k]
        for j in range(width):
            scores[0, j] += dot(x[j], residuals, size)
        scores[0, width] += dot(residuals, residuals, size)
        add_products(x, weights, size, products)
        for k in range(size if len(effects) else 0):
            total = sums[clusters[block[k]]]
            total[width] += residuals[k]
            for j in range(width):
                total[j] += weights[k] * x[j, k]
    for j in range(width + 1):
        products[width, j] = scores[0, j]
    return products, sums
