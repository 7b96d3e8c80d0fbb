"""Forward selection by score tests, for one regression.

A term's statistic is the smaller of the model-based and the sandwich score statistics, divided by its design effect
if that exceeds 1. Unequal variances inflate the first, sparse cells the second and clustering both; none of these
alone gets a term in.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from scipy.special import chdtri

from prespec.engine.data.columns import Columns
from prespec.engine.stats.arrays import Codes, Floats, dense_codes, group_sums
from prespec.engine.stats.glm import fit_glm, orthonormal_basis
from prespec.engine.stats.inference import f_test
from prespec.engine.stats.links import Link, variance_of
from prespec.engine.stats.screening.terms import FoundTerm, Predictor

SHORTLIST = 12
ROWS_PER_COLUMN = 10
"""A term is tested only if it leaves this many rows for each column that it adds, and as many again."""
_EXPLAINED = 1e-10


@dataclass(frozen=True)
class Sample:
    """Complete rows of one regression."""

    y: Floats
    link: Link
    base: Floats
    columns: Columns
    clusters: Codes | None


@dataclass(frozen=True)
class Evidence:
    term: FoundTerm
    statistic: float
    df: int
    p: float
    gain: float
    """The model-based statistic less its critical value, by which terms that pass are ranked."""


@dataclass(frozen=True)
class _Null:
    """The model so far. Scaled by `roots`, it is a least-squares fit on the orthonormal columns of `span`."""

    roots: Floats
    span: Floats
    residuals: Floats
    dispersion: float


class Candidates:
    """Every curve and product of the predictors, with a quick approximation to their score statistics.

    Centred products and curves cleared of their own line are nearly uncorrelated with the main effects, so all their
    statistics come from two matrix products. Only the best are then tested exactly.
    """

    def __init__(self, predictors: Sequence[Predictor], columns: Columns) -> None:
        self._predictors = predictors
        mains = [_orthonormal(predictor.main.matrix(columns)) for predictor in predictors]
        curves = [
            (FoundTerm((curve,)), _orthonormal(values - main @ (main.T @ values)))
            for predictor, main in zip(predictors, mains, strict=True)
            for curve in predictor.curves
            for values in [curve.matrix(columns)]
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
        ranked = np.argsort(-statistics / chdtri(df, level), kind="stable")[:SHORTLIST]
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


def forward(sample: Sample, predictors: Sequence[Predictor], alpha: float) -> Iterator[Evidence]:
    """Yield the strongest term that passes, add it, and go on. `alpha` is shared among the candidates (Bonferroni)."""
    candidates, base = Candidates(predictors, sample.columns), sample.base
    found: list[FoundTerm] = []
    while len(candidates) and (null := _fit(sample, base)):
        follow_ups = candidates.follow_ups(found)
        level = alpha / (len(candidates) + len(follow_ups))
        terms = candidates.shortlist(null.residuals * null.roots, level) + follow_ups
        passing = [evidence for term in terms if (evidence := _test(term, sample, null, level))]
        if not passing:
            return
        strongest = max(passing, key=lambda evidence: evidence.gain)
        yield strongest
        found.append(strongest.term)
        base = np.vstack([base.T, strongest.term.matrix(sample.columns).T]).T


def _orthonormal(values: Floats) -> Floats:
    centred = values - values.mean(axis=0)
    lengths, axes = np.linalg.eigh(centred.T @ centred)
    kept = lengths > _EXPLAINED * lengths[-1]
    return np.asarray(((axes[:, kept] / np.sqrt(lengths[kept])).T @ centred.T).T)


def _fit(sample: Sample, base: Floats) -> _Null | None:
    """None if the model leaves nothing to explain.

    One row's worth of the overall mean is mixed into a binary or count outcome, so that the fit stays finite under
    perfect prediction; a variance below that row's worth is noise.
    """
    rows = len(sample.y)
    y = sample.y if sample.link == "identity" else sample.y + (sample.y.mean() - sample.y) / rows
    fit = fit_glm(base, y, sample.link)
    roots = np.sqrt(np.maximum(variance_of(fit.mean, sample.link), min(y.var(), 1.0) / rows))
    residuals, spare = (y - fit.mean) / roots, rows - np.count_nonzero(~fit.aliased)
    if spare < 2 * ROWS_PER_COLUMN or np.var(y - fit.mean) <= _EXPLAINED * np.var(y):
        return None
    span = (orthonormal_basis(base, roots**2)[0].T @ base.T * roots).T
    return _Null(roots, span, residuals, 1.0 if sample.link == "logit" else float(residuals @ residuals / spare))


def _test(term: FoundTerm, sample: Sample, null: _Null, level: float) -> Evidence | None:
    """The evidence for a term, if it is significant at `level`."""
    values = term.matrix(sample.columns) * null.roots[:, None]
    rest = values - ((values.T @ null.span) @ null.span.T).T
    rest[:, (rest**2).sum(axis=0) <= _EXPLAINED * (values**2).sum(axis=0)] = 0
    basis, aliased = orthonormal_basis(rest, np.ones(len(rest)))
    df = basis.shape[1]
    if df == 0 or len(rest) - null.span.shape[1] < ROWS_PER_COLUMN * (df + 1):
        return None
    score, critical = null.residuals @ rest @ basis, float(chdtri(df, level))
    model_based = float(score @ score / null.dispersion)
    if model_based < critical:
        return None
    rest = rest @ basis
    rows = rest * null.residuals[:, None]
    statistic = min(model_based, float(score @ np.linalg.pinv(rows.T @ rows, hermitian=True) @ score))
    effect, effect_df = _design_effect(rest, null.residuals - rest @ score, sample.clusters)
    p = f_test(term.label, statistic / effect / df, df, effect_df).p
    kept = replace(term, aliased=tuple(np.flatnonzero(aliased).tolist()))
    return Evidence(kept, statistic / effect, df, p, model_based - critical) if p is not None and p <= level else None


def _design_effect(directions: Floats, residuals: Floats, clusters: Codes | None) -> tuple[float, float]:
    """How much more the scores vary by cluster than by row, at least 1, and the degrees of freedom of that ratio.

    This is Rao and Scott's first-order correction. Only its excess over 1 is estimated from the clusters, so by
    Satterthwaite's rule a sample of few clusters loses power only as far as clustering shows. Clusters count by their
    leverage on the term, since a few may carry all of it.
    """
    if clusters is None:
        return 1.0, np.inf
    present, codes = dense_codes(clusters)
    scores, leverage = directions * residuals[:, None], np.bincount(codes, (directions**2).sum(axis=1))
    df = max(float(leverage.sum() ** 2 / (leverage @ leverage)) - 1, 1)
    between = np.sum(group_sums(scores, codes, len(present)) ** 2) * (df + 1) / df
    effect = float(between / max(np.sum(scores**2), 1e-300))
    return (effect, df * (effect / (effect - 1)) ** 2) if effect > 1 else (1.0, np.inf)
