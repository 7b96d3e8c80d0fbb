"""Forward selection by score tests, for one regression.

A term's statistic is the smaller of the model-based and the sandwich score statistics, divided by its design effect
if that exceeds 1. Unequal variances inflate the first, sparse cells the second and clustering both; none of these
alone gets a term in.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtri

from prespec.engine.data.columns import Columns
from prespec.engine.stats.aliasing import ALIASED, whitening
from prespec.engine.stats.arrays import Codes, Floats, dense_codes, group_sums
from prespec.engine.stats.glm import fit_glm, orthonormal_basis
from prespec.engine.stats.inference import f_test
from prespec.engine.stats.links import Link, variance_of
from prespec.engine.stats.screening.candidates import Candidates, centred, orthonormal
from prespec.engine.stats.screening.terms import FoundTerm, Predictor

ROWS_PER_COLUMN = 10
"""A term is tested only if it leaves this many rows for each column that it adds, and as many again."""
_FIT_TOLERANCE = 1e-3


@dataclass(frozen=True)
class Sample:
    """Complete rows of one regression."""

    y: Floats
    link: Link
    base: Floats
    """The model's columns without the intercept; they may be aliased."""
    columns: Columns
    clusters: Codes | None


@dataclass(frozen=True)
class Evidence:
    term: FoundTerm
    statistic: float
    df: int
    p: float


@dataclass(frozen=True)
class _Null:
    """The model so far. Scaled by `roots`, it is a least-squares fit on the orthonormal columns of `span`."""

    roots: Floats
    span: Floats
    residuals: Floats
    dispersion: float
    coefficients: Floats


def forward(sample: Sample, predictors: Sequence[Predictor], alpha: float) -> Iterator[Evidence]:
    """Yield the strongest term that passes, add it, and go on. `alpha` is shared among the candidates (Bonferroni)."""
    candidates, rows = Candidates(predictors, sample.columns), len(sample.y)
    base, start = _beside(np.full((rows, 1), rows**-0.5), sample.base), None
    found: list[FoundTerm] = []
    while len(candidates) and (null := _fit(sample, base, start)):
        follow_ups = candidates.follow_ups(found)
        level = alpha / (len(candidates) + len(follow_ups))
        terms = candidates.shortlist(null.residuals * null.roots, level) + follow_ups
        gains = {term: _gain(term, sample, null, level) for term in terms}
        hopeful = sorted((term for term in terms if gains[term] >= 0), key=lambda term: -gains[term])
        if not (strongest := next(filter(None, (_test(term, sample, null, level) for term in hopeful)), None)):
            return
        yield strongest
        found.append(strongest.term)
        base = _beside(base, strongest.term.matrix(sample.columns))
        start = np.pad(null.coefficients, (0, base.shape[1] - len(null.coefficients)))


def _beside(span: Floats, values: Floats) -> Floats:
    """The orthonormal `span`, which holds the intercept, with what the values add to it."""
    return np.vstack([span.T, orthonormal(_unexplained(span, centred(values))).T]).T


def _unexplained(span: Floats, values: Floats) -> Floats:
    rest: Floats = values - ((values.T @ span) @ span.T).T
    rest[:, np.einsum("ij,ij->j", rest, rest) <= ALIASED * np.einsum("ij,ij->j", values, values)] = 0
    return rest


def _fit(sample: Sample, base: Floats, start: Floats | None) -> _Null | None:
    """None if the model, whose columns are orthonormal, leaves nothing to explain.

    One row's worth of the overall mean is mixed into a binary or count outcome, so that the fit stays finite under
    perfect prediction; a variance below that row's worth is noise.
    """
    y, link, (rows, width) = sample.y, sample.link, base.shape
    if rows - width < 2 * ROWS_PER_COLUMN:
        return None
    if link == "identity":
        coefficients, roots, span = y @ base, np.ones(rows), base
        mean = base @ coefficients
    else:
        y = y + (y.mean() - y) / rows
        fit = fit_glm(base, y, link, start=start, tolerance=_FIT_TOLERANCE)
        coefficients, mean = fit.coefficients, fit.mean
        roots = np.sqrt(np.maximum(variance_of(mean, link), min(y.var(), 1.0) / rows))
        span = orthonormal(base * roots[:, None])
    if np.var(y - mean) <= ALIASED * np.var(y):
        return None
    residuals = (y - mean) / roots
    dispersion = 1.0 if link == "logit" else float(residuals @ residuals / (rows - width))
    return _Null(roots, span, residuals - span @ (residuals @ span), dispersion, coefficients)


def _gain(term: FoundTerm, sample: Sample, null: _Null, level: float) -> float:
    """The model-based statistic less its critical value, from cross-products alone. Terms are tried in this order."""
    values = term.matrix(sample.columns) * null.roots[:, None]
    along, gram = values.T @ null.span, values.T @ values
    score = null.residuals @ values @ whitening(gram - along @ along.T, gram.diagonal())
    df = len(score)
    if df == 0 or len(values) - null.span.shape[1] < ROWS_PER_COLUMN * (df + 1):
        return -np.inf
    return float(score @ score / null.dispersion - chdtri(df, level))


def _test(term: FoundTerm, sample: Sample, null: _Null, level: float) -> Evidence | None:
    """The evidence for a term, if it is significant at `level`."""
    rest = _unexplained(null.span, term.matrix(sample.columns) * null.roots[:, None])
    basis, aliased = orthonormal_basis(rest, np.ones(len(rest)))
    rest, df = (basis.T @ rest.T).T, basis.shape[1]
    score, rows = null.residuals @ rest, rest * null.residuals[:, None]
    statistic = min(score @ score / null.dispersion, score @ np.linalg.pinv(rows.T @ rows, hermitian=True) @ score)
    effect, effect_df = _design_effect(rest, null.residuals - rest @ score, sample.clusters)
    p = f_test(term.label, statistic / effect / df, df, effect_df).p
    kept = replace(term, aliased=tuple(np.flatnonzero(aliased).tolist()))
    return Evidence(kept, float(statistic / effect), df, p) if p is not None and p <= level else None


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
