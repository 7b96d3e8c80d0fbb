"""A classification or regression tree that splits only where a significance test says so, and needs no pruning."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import log_ndtr

from prespec.engine.stats.arrays import Codes, Floats

DEPTH = 4
SMALLEST_LEAF = 30
CUT_POINTS = 31


@dataclass(frozen=True)
class Split:
    feature: int
    cut: float | None
    """Values from this one up go to one side; None where the feature's levels have no order."""
    p: float


def grow(features: Sequence[Floats], nominal: Sequence[bool], y: Floats, alpha: float) -> list[Split]:
    """The splits, parents first.

    A node takes the split with the smallest p-value for a difference in the mean of y, if that is at most alpha after
    Bonferroni's correction for the features and their possible splits, as in CHAID (Kass 1980). An ordered feature
    is cut at up to `CUT_POINTS` quantiles.
    """
    edges = [_edges(feature) for feature in features]
    bins = [np.searchsorted(edge, feature, side="right") - 1 for edge, feature in zip(edges, features, strict=True)]
    for index in np.flatnonzero(nominal).tolist():
        bins[index] = features[index].astype(np.intp)

    def split(rows: Codes, depth: int) -> Iterator[Split]:
        if depth == DEPTH or len(rows) < 2 * SMALLEST_LEAF or np.ptp(y[rows]) == 0:
            return
        best = [_best_split(binned[rows], y[rows], free) for binned, free in zip(bins, nominal, strict=True)]
        feature = int(np.argmin([log_p for log_p, _ in best]))
        log_p, upper = best[feature]
        if (p := float(np.exp(min(log_p + np.log(len(bins)), 0)))) <= alpha:
            yield Split(feature, None if nominal[feature] else float(edges[feature][upper.min()]), p)
            goes_up = np.isin(bins[feature][rows], upper)
            yield from split(rows[~goes_up], depth + 1)
            yield from split(rows[goes_up], depth + 1)

    return list(split(np.arange(len(y)), 0)) if features else []


def _edges(feature: Floats) -> Floats:
    values = np.unique(feature)
    if len(values) <= CUT_POINTS + 1:
        return values
    return np.unique(np.quantile(feature, np.linspace(0, 1, CUT_POINTS + 2)[:-1], method="lower"))


def _best_split(bins: Codes, y: Floats, nominal: bool) -> tuple[float, Codes]:
    """The log of the corrected p-value, and the bins of the upper side."""
    counts, sums = np.bincount(bins), np.bincount(bins, y - y.mean())
    order = np.flatnonzero(counts)
    if nominal:
        order = order[np.argsort(sums[order] / counts[order], kind="stable")]
    below = np.cumsum(counts[order])[:-1]
    allowed = np.minimum(below, len(y) - below) >= SMALLEST_LEAF
    if not allowed.any():
        return 0.0, order
    z = allowed * np.abs(np.cumsum(sums[order])[:-1]) / np.sqrt(y.var() * below * (len(y) - below) / len(y))
    tried = 2.0 ** (len(order) - 1) - 1 if nominal else allowed.sum()
    return float(log_ndtr(-z.max()) + np.log(2 * tried)), order[z.argmax() + 1 :]
