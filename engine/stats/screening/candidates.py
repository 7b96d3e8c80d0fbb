"""Every curve and product that the screen could add to one regression, and a quick ranking of them."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from scipy.special import chdtri

from prespec.engine.data.columns import Columns
from prespec.engine.stats.aliasing import whitening
from prespec.engine.stats.arrays import Floats
from prespec.engine.stats.screening.terms import FoundTerm, Predictor

SHORTLIST = 12


def orthonormal(values: Floats) -> Floats:
    """Orthonormal columns that span the same, in column-major order."""
    return np.asarray((whitening(values.T @ values).T @ values.T).T)


def centred(values: Floats) -> Floats:
    """A constant column becomes exactly 0."""
    moved: Floats = values - values[0]
    moved -= moved.mean(axis=0)
    return moved


class Candidates:
    """The terms, with an approximation to their score statistics.

    Centred products and curves cleared of their own line are nearly uncorrelated with the main effects, so all their
    statistics come from two matrix products. Only the best are then tested exactly.
    """

    def __init__(self, predictors: Sequence[Predictor], columns: Columns) -> None:
        self._predictors = predictors
        mains = [orthonormal(centred(predictor.main.matrix(columns))) for predictor in predictors]
        curves = [
            (FoundTerm((curve,)), orthonormal(values - main @ (main.T @ values)))
            for predictor, main in zip(predictors, mains, strict=True)
            for curve in predictor.curves
            for values in [centred(curve.matrix(columns))]
        ]
        self._curve_terms, self._curves = [term for term, _ in curves], [values for _, values in curves]
        self._mains = np.vstack([main.T for main in mains])
        self._widths = np.array([main.shape[1] for main in mains])
        self._pairs = np.array(list(combinations(range(len(mains)), 2)), dtype=np.intp).reshape(-1, 2).T
        squares = self._mains**2
        self._spread = np.maximum(squares @ squares.T, 1e-300)

    def __len__(self) -> int:
        return len(self._curves) + self._pairs.shape[1]

    def shortlist(self, residuals: Floats, level: float) -> list[FoundTerm]:
        """The most promising terms, given residuals on the outcome's scale."""
        standard = residuals / residuals.std()
        starts, (first, second) = np.cumsum(self._widths) - self._widths, self._pairs
        cells = ((self._mains * standard) @ self._mains.T) ** 2 / self._spread
        products = np.add.reduceat(np.add.reduceat(cells, starts, axis=0), starts, axis=1)[first, second]
        statistics = np.r_[[np.sum((standard @ curve) ** 2) for curve in self._curves], products]
        df = np.r_[[curve.shape[1] for curve in self._curves], self._widths[first] * self._widths[second]]
        distinct, places = np.unique(df, return_inverse=True)
        ranked = np.argsort(-statistics / chdtri(distinct, level)[places], kind="stable")[:SHORTLIST]
        return [self._term(int(index)) for index in ranked]

    def follow_ups(self, found: Sequence[FoundTerm]) -> list[FoundTerm]:
        """For each product a × b already found, the products of a's curves with b, and of b's with a."""
        curves = {predictor.main: predictor.curves for predictor in self._predictors}
        return [
            FoundTerm((curve, other))
            for term in found
            if len(term.bases) == 2
            for basis, other in (term.bases, term.bases[::-1])
            if other in curves
            for curve in curves.get(basis, ())
        ]

    def _term(self, index: int) -> FoundTerm:
        if index < len(self._curves):
            return self._curve_terms[index]
        return FoundTerm(tuple(self._predictors[side].main for side in self._pairs[:, index - len(self._curves)]))
