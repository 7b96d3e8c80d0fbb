"""An unweighted linear or logistic analysis model, fitted on the sampler's table without gathering its rows."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg.lapack import dpotrs

from prespec.engine.stats.arrays import Floats
from prespec.engine.stats.imputation.frame import Frame
from prespec.engine.stats.imputation.quadratic import clean_factor
from prespec.engine.stats.imputation.regression import NO_CLUSTERS, NO_VALUES
from prespec.engine.stats.imputation.table import Table
from prespec.engine.stats.inference import Inference

_PASSES = 12
_LAST_REACH = 0.005
"""Newton stops at a step that moves the log odds by less, which leaves standard errors right to about 0.25%."""


class DirectFit:
    """Plain Newton steps from the last solution. Where they do not settle it gives None, for the full solver to say
    why."""

    def __init__(self, table: Table, response: int, terms: Sequence[int], logit: bool, start: Floats) -> None:
        rows, lines = np.arange(table.matrix.shape[1]), table.lines_of(terms)
        self.frame, self.logit = Frame(table, table.block_lines[response].start, lines, rows, rows[:0], False), logit
        self.to_original = np.diag(1 / table.scale[lines])
        self.to_original[0, 1:] = -(table.centre / table.scale)[lines[1:]]
        self.coefficients = np.linalg.solve(self.to_original, start)

    def __call__(self) -> Inference | None:
        frame, coefficients, width = self.frame, self.coefficients, len(self.coefficients)
        for _ in range(_PASSES):
            products = frame.kernels.moments(
                frame.table.matrix,
                frame.lines,
                frame.response,
                frame.donors,
                coefficients,
                self.logit,
                NO_CLUSTERS,
                NO_VALUES,
            )[0]
            if (factor := clean_factor(products[:width, :width])) is None:
                return None
            step = dpotrs(factor, products[width, :width], lower=1)[0]
            coefficients = coefficients + step
            explained, squares = step @ products[width, :width], products[width, width]
            if np.abs(step) @ frame.table.extent[frame.lines] < _LAST_REACH if self.logit else explained <= squares / 2:
                self.coefficients = coefficients
                df = np.inf if self.logit else len(frame.donors) - width
                scale = 1.0 if self.logit else (squares - explained) / max(df, 1)
                covariance = scale * self.to_original @ dpotrs(factor, self.to_original.T, lower=1)[0]
                return Inference(self.to_original @ coefficients, covariance, df, design_based=False)
        return None
