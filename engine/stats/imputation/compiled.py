"""The passes of `kernels`, compiled. Rows go through in blocks that stay in the processor's first cache."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.random import Generator

from prespec.engine.stats.arrays import Codes, Floats, Mask

Function = TypeVar("Function", bound=Callable[..., Any])

_BLOCK = 256
_TILE = 3
_LARGEST_LOG_ODDS = 40.0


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
def _is_run(rows: Codes) -> bool:
    breaks = 0
    for k in range(len(rows)):
        breaks |= rows[k] - rows[0] - k
    return breaks == 0


@_compiled
def _predict_block(matrix: Floats, lines: Codes, rows: Codes, coefficients: Floats, out: Floats) -> None:
    size, run = len(rows), _is_run(rows)
    for k in range(size):
        out[k] = coefficients[0]
    for j in range(1, len(lines)):
        coefficient, line = coefficients[j], matrix[lines[j]]
        if run:
            cells = line[rows[0] : rows[0] + size]
            for k in range(size):
                out[k] += coefficient * cells[k]
        else:
            for k in range(size):
                out[k] += coefficient * line[np.uint64(rows[k])]


@_compiled
def predict(matrix: Floats, lines: Codes, rows: Codes, coefficients: Floats) -> Floats:
    out = np.empty(len(rows))
    for start in range(0, len(rows), 4 * _BLOCK):
        end = start + 4 * _BLOCK
        _predict_block(matrix, lines, rows[start:end], coefficients, out[start:end])
    return out


@_compiled
def _uniform(state: np.uint64) -> float:
    """SplitMix64's output function (Steele, Lea and Flood 2014), as a number in [0, 1)."""
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float(np.int64((state ^ (state >> np.uint64(31))) >> np.uint64(11))) * 2.0**-53


@_compiled
def _bernoulli(
    matrix: Floats, lines: Codes, rows: Codes, coefficients: Floats, offset: Floats, state: np.uint64
) -> Floats:
    out, uniforms = np.empty(len(rows)), np.empty(4 * _BLOCK)
    for start in range(0, len(rows), 4 * _BLOCK):
        end = start + 4 * _BLOCK
        block, added = out[start:end], offset[start:end]
        _predict_block(matrix, lines, rows[start:end], coefficients, block)
        for k in range(len(added)):
            block[k] += added[k]
        for k in range(len(block)):
            state += np.uint64(0x9E3779B97F4A7C15)
            uniforms[k] = _uniform(state)
        for k in range(len(block)):
            block[k] = 1.0 if uniforms[k] * (1 + _exp(-block[k])) < 1 else 0.0
    return out


def bernoulli(
    matrix: Floats, lines: Codes, rows: Codes, coefficients: Floats, offset: Floats, rng: Generator
) -> Floats:
    return _bernoulli(matrix, lines, rows, coefficients, offset, np.uint64(rng.bit_generator.random_raw()))


@_compiled
def _gather(line: Floats, rows: Codes, run: bool, out: Floats) -> None:
    if run:
        cells = line[rows[0] : rows[0] + len(rows)]
        for k in range(len(rows)):
            out[k] = cells[k]
    else:
        for k in range(len(rows)):
            out[k] = line[np.uint64(rows[k])]


@_compiled
def _add_products(left: Floats, right: Floats, size: int, sign: float, products: Floats) -> None:
    """Add sign * left right' to the lower triangle, three lines by three so that the sums stay in registers."""
    for i in range(0, len(left), _TILE):
        a, b, c = left[i], left[i + 1], left[i + 2]
        for j in range(0, i + 1, _TILE):
            u, v, w = right[j], right[j + 1], right[j + 2]
            au = av = aw = bu = bv = bw = cu = cv = cw = 0.0
            for k in range(size):
                au, av, aw = au + a[k] * u[k], av + a[k] * v[k], aw + a[k] * w[k]
                bu, bv, bw = bu + b[k] * u[k], bv + b[k] * v[k], bw + b[k] * w[k]
                cu, cv, cw = cu + c[k] * u[k], cv + c[k] * v[k], cw + c[k] * w[k]
            for cell, total in enumerate((au, av, aw, bu, bv, bw, cu, cv, cw)):
                products[i + cell // _TILE, j + cell % _TILE] += sign * total


@_compiled
def _add_moments(
    matrix: Floats,
    lines: Codes,
    response: int,
    rows: Codes,
    coefficients: Floats,
    logit: bool,
    clusters: Codes,
    effects: Floats,
    sign: float,
    products: Floats,
    sums: Floats,
) -> None:
    width = len(lines)
    right, weighted = np.zeros((len(products), _BLOCK + 8)), np.zeros((len(products), _BLOCK + 8))
    left = weighted if logit else right
    fitted, residuals = np.empty(_BLOCK), right[width]
    for start in range(0, len(rows), _BLOCK):
        block = rows[start : start + _BLOCK]
        size, run = len(block), _is_run(block)
        for k in range(size):
            fitted[k] = effects[clusters[block[k]]] if len(effects) else 0.0
        for j in range(width):
            coefficient, cells = coefficients[j], right[j]
            _gather(matrix[lines[j]], block, run, cells)
            for k in range(size):
                fitted[k] += coefficient * cells[k]
        _gather(matrix[response], block, run, residuals)
        if logit:
            _weigh(right, width, size, fitted, left)
        else:
            for k in range(size):
                residuals[k] -= fitted[k]
        _add_products(left, right, size, sign, products)
        for k in range(size if len(effects) else 0):
            total = sums[clusters[block[k]]]
            for j in range(width + 1):
                total[j] += sign * left[j, k]


@_compiled
def _weigh(right: Floats, width: int, size: int, fitted: Floats, left: Floats) -> None:
    """From log odds in `fitted` and responses in the last line, fill [X, r] and [WX, r]."""
    residuals, copy = right[width], left[width]
    for k in range(size):
        fitted[k] = 1 / (1 + _exp(-fitted[k]))
    for k in range(size):
        residuals[k] -= fitted[k]
        copy[k] = residuals[k]
        fitted[k] *= 1 - fitted[k]
    for j in range(width):
        cells, weighted = right[j], left[j]
        for k in range(size):
            weighted[k] = fitted[k] * cells[k]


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
    """As in `kernels`, but only the lower triangle of the products is filled, and they are padded to whole tiles."""
    padded = (len(lines) + _TILE) // _TILE * _TILE
    products, sums = np.zeros((padded, padded)), np.zeros((len(effects), len(lines) + 1))
    _add_moments(matrix, lines, response, rows, coefficients, logit, clusters, effects, np.float64(1), products, sums)
    return products, sums


@_compiled
def _exchange(line: Floats, rows: Codes, values: Floats, is_donor: Mask) -> None:
    for k in range(len(rows)):
        row = np.uint64(rows[k])
        if is_donor[row]:
            line[row], values[k] = values[k], line[row]


@_compiled
def touched_donors(rows: Codes, is_donor: Mask) -> Codes:
    """The distinct donors among the rows. `is_donor` is used as scratch space, and restored."""
    found, count = np.empty(len(rows), np.intp), 0
    for k in range(len(rows)):
        row = np.uint64(rows[k])
        found[count] = rows[k]
        count += is_donor[row]
        is_donor[row] = False
    for k in range(count):
        is_donor[np.uint64(found[k])] = True
    return found[:count]


@_compiled
def exchange(
    matrix: Floats, lines: Codes, ends: Codes, rows: Codes, values: Floats, is_donor: Mask, backward: bool
) -> None:
    """Swap a journal's values with the donors' cells: backward restores the past, and forward then undoes that."""
    for position in range(len(lines)):
        entry = len(lines) - 1 - position if backward else position
        start, end = ends[entry], ends[entry + 1]
        _exchange(matrix[lines[entry]], rows[start:end], values[start:end], is_donor)
