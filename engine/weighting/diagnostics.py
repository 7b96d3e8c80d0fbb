"""How uneven the weights are, and how well they restore the sample."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np

from prespec.engine.data.columns import Rows
from prespec.engine.data.study import Study
from prespec.engine.report.blocks import Cell, Column, Table
from prespec.engine.stats.arrays import Floats
from prespec.engine.weighting.pool import Pool


@dataclass(frozen=True)
class Spread:
    smallest: float
    median: float
    percentile_99: float
    largest: float
    coefficient_of_variation: float
    effective_size: float
    """Kish's: the squared total over the total of squares."""


def spread(weights: Floats) -> Spread:
    ranks = np.array([0, 0.5, 0.99, 1]) * (len(weights) - 1)  # as np.quantile does, but a sort is thrice as quick
    low, median, high, top = np.interp(ranks, np.arange(len(weights)), np.sort(weights)).tolist()
    effective = float(weights.sum() ** 2 / (weights @ weights))
    return Spread(low, median, high, top, float(weights.std() / weights.mean()), effective)


def spread_table(before: Spread, after: Spread, factor: Spread) -> Table:
    titles = ("Smallest", "Median", "99th percentile", "Largest", "Coefficient of variation")
    columns = [Column("Weight"), *(Column(title, "number") for title in titles), Column("Effective size", "count")]
    rows: list[Sequence[Cell]] = [
        ("Sampling weight", *astuple(before)[:-1], round(before.effective_size)),
        ("Adjustment factor", *astuple(factor)[:-1], None),
        ("Final weight", *astuple(after)[:-1], round(after.effective_size)),
    ]
    shown = rows[-1:] if before.smallest == before.largest else rows
    return Table("The spread of the weights among the records used.", columns, shown)


def balance_table(study: Study, pool: Pool, final: Floats, names: Sequence[str]) -> Table:
    """Standardised differences between the complete records and all the rows that they stand for."""
    columns, sampling = Rows(study.columns, pool.eligible), study.design.weights[pool.eligible]
    shares = np.array([sampling, sampling * pool.responded[pool.eligible], final[pool.eligible]])
    shares /= shares.sum(axis=1, keepdims=True)
    rows: list[Sequence[Cell]] = []
    for name in names:
        variable, label = study.codebook.variables[name], study.codebook.label(name)
        if variable.is_factor:
            means = np.array([np.bincount(columns[name].astype(np.intp), s, len(variable.level_names)) for s in shares])
            labels, variances = [f"{label}: {level}" for level in variable.level_names], means[0] * (1 - means[0])
        else:
            means = shares @ columns[name][:, None]
            labels, variances = [label], np.atleast_1d(shares[0] @ (columns[name] - means[0]) ** 2)
        gaps = (means[1:] - means[0]) / np.sqrt(np.where(variances > 1e-14 * means[0] ** 2, variances, np.nan))
        rows += [
            (text, *np.round(pair, 3).tolist())
            for text, pair in zip(labels, gaps.T, strict=True)
            if np.isfinite(pair[0])
        ]
    return Table(
        "Balance: complete records against all the records that they stand for.",
        [Column("Predictor"), Column("Before adjustment", "number"), Column("After", "number")],
        rows,
        "Standardised differences in weighted means, before any stabilising. "
        "Values within 0.1 of zero are usually taken as balanced.",
    )
