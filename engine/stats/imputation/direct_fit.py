"""An unweighted linear or logistic analysis model, fitted on the sampler's table without gathering its rows."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg.lapack import dpotrs

from prespec.engine.stats.arrays import Floats
from prespec.engine.stats.imputation.kernels import NO_CLUSTERS, NO_VALUES
from prespec.engine.stats.imputation.quadratic import clean_factor
from prespec.engine.stats.imputation.table import Table
from prespec.engine.stats.inference import Inference

_PASSES = 12
_LAST_REACH = 0.01
"""Newton stops at a step that moves the log odds by less, which leaves standard errors right to within 0.5%."""


class DirectFit:
    """Plain Newton steps from the last solution. Where they do not settle it gives None, for the full solver to say
    why."""

    def __init__(self, table: Table, response: int, terms: Sequence[int], logit: bool, start: Floats) -> None:
        self.table, self.response, self.logit = table, table.block_lines[response].start, logit
        self.lines, self.rows = table.lines_of(terms), np.arange(table.matrix.shape[1])
        self.to_original = np.diag(1 / table.scale[self.lines])
        self.to_original[0, 1:] = -(table.centre / table.scale)[self.lines[1:]]
        self.coefficients = np.linalg.solve(self.to_original, start)

    def __call__(self) -> Inference | None:
        table, coefficients, width = self.table, self.coefficients, len(self.lines)
        for _ in range(_PASSES):
            products, _ = table.kernels.moments(
                table.matrix, self.lines, self.response, self.rows, coefficients, self.logit, NO_CLUSTERS, NO_VALUES
            )
            if (factor := clean_factor(products[:width, :width])) is None:
                return None
            step = dpotrs(factor, products[width, :width], lower=1)[0]
            coefficients = coefficients + step
            explained, squares = step @ products[width, :width], products[width, width]
            if (
                np.linalg.norm(step * table.extent[self.lines]) < _LAST_REACH
                if self.logit
                else explained <= squares / 2
            ):
                self.coefficients = coefficients
                df = np.inf if self.logit else len(self.rows) - width
                scale = 1.0 if self.logit else (squares - explained) / max(df, 1)
                covariance = scale * self.to_original @ dpotrs(factor, self.to_original.T, lower=1)[0]
                return Inference(self.to_original @ coefficients, covariance, df, design_based=False)
        return None
