"""The score and information of a linear, logistic or multinomial regression, kept up to date as the table changes."""

from typing import NamedTuple

import numpy as np

from prespec.engine.stats.arrays import Codes, Floats
from prespec.engine.stats.imputation.compiled.passes import (
    BLOCK,
    LONG_BLOCK,
    add_products,
    combine,
    dot,
    gather,
    inner,
    padded,
    scatter,
    to_shares,
)
from prespec.engine.stats.imputation.compiled.watch import Watch
from prespec.engine.stats.imputation.frame import Frame


class Sums(NamedTuple):
    """A regression has one set of coefficients for each level but the last, or one set if it is linear."""

    matrix: Floats
    lines: Codes
    response: int
    levels: Floats
    """Empty for a linear regression."""
    steady: Codes
    changing: Codes
    """The donors of each kind."""
    span: tuple[int, int]
    """The rows between which all donors lie."""
    residuals: Floats
    """By set and table row; 0 but for donors."""
    score: Floats
    """By set and line."""
    products: Floats
    """The information of the steady donors and of the changing ones: a lower triangle for each pair of sets."""
    x: Floats
    fitted: Floats
    """Scratch: a block's lines, and its fitted values with two spare lines."""
    watch: Watch

    @classmethod
    def of(cls, frame: Frame, levels: Floats) -> "Sums":
        table, sets, width = frame.table, max(len(levels) - 1, 1), padded(len(frame.lines))
        x = np.zeros((width, BLOCK))
        x[0] = 1
        return cls(
            table.matrix,
            frame.lines,
            frame.response,
            levels,
            frame.steady_donors,
            frame.changing_donors,
            (int(frame.donors[0]), int(frame.donors[-1]) + 1),
            np.zeros((sets, table.matrix.shape[1])),
            np.zeros((sets, len(frame.lines))),
            np.zeros((2, sets * (sets + 1) // 2, width, width)),
            x,
            np.zeros((sets + 2, max(LONG_BLOCK, 2 * BLOCK))),
            Watch.of(frame),
        )


@inner
def start_afresh(sums: Sums, coefficients: Floats) -> None:
    """Work out everything at new coefficients."""
    sums.score[:] = 0.0
    sums.residuals[:, sums.span[0] : sums.span[1]] = 0.0
    sums.products[:] = 0.0
    _revisit(sums, coefficients, sums.steady, sums.products[0])
    _revisit(sums, coefficients, sums.changing, sums.products[1])


@inner
def update_all(sums: Sums, coefficients: Floats) -> None:
    """Like `update_score`, this follows a `look`."""
    sums.products[1] = 0.0
    _revisit(sums, coefficients, sums.changing, sums.products[1])


@inner
def update_score(sums: Sums, coefficients: Floats) -> None:
    """Revisit only the donors that the last `look` found stale, and leave the information as it was."""
    stale, edges = sums.watch.stale, sums.watch.stale_edges
    for index in range(len(edges) - 1):
        _revisit(sums, coefficients, stale[edges[index] : edges[index + 1]], sums.products[1, :0])


@inner
def fill_information(sums: Sums, information: Floats) -> None:
    """Write it to the lower triangle."""
    sets, width = sums.score.shape
    for first in range(sets):
        for second in range(first + 1):
            steady, changing = sums.products[0, _pair(first, second)], sums.products[1, _pair(first, second)]
            for i in range(width):
                for j in range(i + 1):
                    total = steady[i, j] + changing[i, j]
                    information[first * width + i, second * width + j] = total
                    information[first * width + j, second * width + i] = total


@inner
def squares(sums: Sums) -> float:
    """The residual sum of squares."""
    residuals = sums.residuals[0, sums.span[0] :]
    return dot(residuals, residuals, sums.span[1] - sums.span[0])


@inner
def _pair(first: int, second: int) -> int:
    return first * (first + 1) // 2 + second


@inner
def _revisit(sums: Sums, coefficients: Floats, rows: Codes, products: Floats) -> None:
    """Renew these donors' residuals and the score, and add to `products` unless it is empty."""
    (sets, width), x, fitted, is_linear = sums.score.shape, sums.x, sums.fitted, len(sums.levels) == 0
    for start in range(0, len(rows), BLOCK):
        block = rows[start : start + BLOCK]
        size = len(block)
        for j in range(1, width):
            gather(sums.matrix[sums.lines[j]], block, x[j])
        for each in range(sets):
            combine(x, coefficients[each * width : (each + 1) * width], size, fitted[each])
        if not is_linear:
            to_shares(fitted, size)
        y, new, change = fitted[-2], fitted[-1], fitted[-1, BLOCK:]
        gather(sums.matrix[sums.response], block, y)
        for each in range(sets):
            kept, level = sums.residuals[each], 0.0 if is_linear else sums.levels[each]
            gather(kept, block, change)
            for k in range(size):
                new[k] = (y[k] if is_linear else y[k] == level) - fitted[each, k]
                change[k] = new[k] - change[k]
            scatter(new, block, kept)
            for j in range(width):
                sums.score[each, j] += dot(x[j], change, size)
        for first in range(sets if len(products) else 0):
            for second in range(first + 1):
                weights, same = fitted[-1], 1.0 * (first == second)
                for k in range(size):
                    weights[k] = 1.0 if is_linear else fitted[first, k] * (same - fitted[second, k])
                add_products(x, weights, size, products[_pair(first, second)])
