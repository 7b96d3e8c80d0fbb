"""An unweighted linear or logistic analysis model, fitted on the sampler's table without gathering its rows."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg.lapack import dpotrs

from prespec.engine.stats.arrays import Codes, Floats
from prespec.engine.stats.imputation.compiled.passes import compiled, dot, moments
from prespec.engine.stats.imputation.compiled.triangles import backward, factorise, forward
from prespec.engine.stats.imputation.table import Table
from prespec.engine.stats.inference import Inference

_PASSES = 12
_LAST_REACH = 0.01
"""Newton stops at a step that moves the log odds by less, which leaves standard errors right to within 0.5%."""


class DirectFit:
    """Plain Newton steps from an average of recent fits. Where they do not settle, the full solver must say why."""

    def __init__(self, table: Table, response: int, terms: Sequence[int], logit: bool, start: Floats) -> None:
        lines, rows = table.lines_of(terms), np.arange(table.matrix.shape[1])
        self._regression = table.matrix, lines, table.block_lines[response].start, rows, logit, table.extent[lines]
        self._logit, self._df = logit, np.inf if logit else len(rows) - len(lines)
        self._to_original = np.diag(1 / table.scale[lines])
        self._to_original[0, 1:] = -(table.centre / table.scale)[lines[1:]]
        self._coefficients = np.asarray(np.linalg.solve(self._to_original, start), np.float64)

    def __call__(self) -> Inference | None:
        coefficients, factor = self._coefficients.copy(), np.empty(self._to_original.shape)
        if (squares := _settle(*self._regression, coefficients, factor)) < 0:
            return None
        self._coefficients += (coefficients - self._coefficients) / 3
        covariance = self._to_original @ dpotrs(factor, self._to_original.T, lower=1)[0]
        if not self._logit:
            covariance *= squares / max(self._df, 1)
        return Inference(self._to_original @ coefficients, covariance, self._df, design_based=False)


@compiled
def _settle(
    matrix: Floats,
    lines: Codes,
    response: int,
    rows: Codes,
    logit: bool,
    extent: Floats,
    coefficients: Floats,
    factor: Floats,
) -> float:
    """Fill the last two, and give the residual sum of squares; -1 if the steps do not settle."""
    width = len(lines)
    for _ in range(_PASSES):
        products, _ = moments(matrix, lines, response, rows, coefficients, logit, rows[:0], extent[:0])
        for i in range(width):
            for j in range(width):
                factor[i, j] = products[i, j]
        if factorise(factor):
            break
        step, squares, reach = products[width, :width], products[width, width], 0.0
        forward(factor, step)
        explained = dot(step, step, width)
        backward(factor, step)
        for j in range(width):
            coefficients[j] += step[j]
            reach += (step[j] * extent[j]) ** 2
        if reach < _LAST_REACH**2 if logit else explained <= squares / 2:
            return max(float(squares - explained), 0.0)
    return -1.0
