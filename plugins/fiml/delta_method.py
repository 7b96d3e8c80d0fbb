"""The sampling variation of smooth functions of the fitted moments S, the mean of v v' for v = (z, y).

Each function is given by two vectors: to first order it changes by l' dS r. With S = T'A T + Omega, that change has
one part from the complete variables' cross-products A and one from B and Omega, and the two are independent.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from prespec.engine.api.numeric import Floats
from prespec.plugins.fiml.information import projected_scores, upper_triangle
from prespec.plugins.fiml.likelihood import NormalFit
from prespec.plugins.fiml.patterns import PatternedRows


@dataclass(frozen=True)
class DeltaMethod:
    """`left` and `right` hold l and r, one row for each function."""

    fit: NormalFit
    left: Floats
    right: Floats

    @cached_property
    def _on_complete(self) -> tuple[Floats, Floats]:
        """The same vectors, as they act on A."""
        return self.left @ self.fit.loadings.T, self.right @ self.fit.loadings.T

    @cached_property
    def _gradient(self) -> Floats:
        """In B and Omega, one column for each function."""
        (a, b), known = self._on_complete, len(self.fit.cross)
        left, right = self.left[:, None, known:], self.right[:, None, known:]
        slopes = (b @ self.fit.cross)[:, :, None] * left + (a @ self.fit.cross)[:, :, None] * right
        outer = left.transpose(0, 2, 1) * right
        first, second = upper_triangle(len(self.fit.residual))
        residual = outer[:, first, second] + (first != second) * outer[:, second, first]
        return np.hstack([slopes.reshape(len(a), -1), residual]).T

    def model_covariance(self, information: Floats, rows: int) -> Floats:
        """From the inverse of the observed information."""
        (a, b), means = self._on_complete, self.fit.cross[0]
        spread = self.fit.cross - np.outer(means, means)
        linear = (a @ means)[:, None] * b + (b @ means)[:, None] * a
        mixed = a @ spread @ b.T
        complete = linear @ spread @ linear.T + (a @ spread @ a.T) * (b @ spread @ b.T) + mixed * mixed.T
        return np.asarray(complete / rows + self._gradient.T @ np.linalg.solve(information, self._gradient))

    def influence(self, information: Floats, complete: Floats, rows: PatternedRows, weights: Floats) -> Floats:
        """Each row's weighted score times the inverse information, carried through to the functions."""
        a, b = self._on_complete
        expected = np.einsum("ij,jk,ik->i", a, self.fit.cross, b)
        influence: Floats = ((complete @ a.T) * (complete @ b.T) - expected) * (weights / weights.sum())[:, None]
        if self.fit.residual.size:
            directions = np.asarray(np.linalg.solve(information, self._gradient), dtype=np.float64)
            influence[rows.order] += projected_scores(rows.blocks(weights), self.fit, directions)
        return influence
