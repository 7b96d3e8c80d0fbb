"""Multinomial logistic regression imputation, against the commonest level.

In a cluster, every level has an effect of the same variance, so the log odds against that level share its effect.
"""

import numpy as np
from numpy.random import Generator

from prespec.engine.stats.arrays import Codes, Floats, group_sums
from prespec.engine.stats.imputation.frame import Frame
from prespec.engine.stats.imputation.levels import Levels, SeenLevels, shifted, softmax
from prespec.engine.stats.imputation.posterior import Covariance, Parameters
from prespec.engine.stats.imputation.quadratic import Clusters, Quadratic
from prespec.engine.stats.imputation.regression import quickest_posterior
from prespec.engine.stats.imputation.running_sums import RunningSums, Sums
from prespec.spec_schema.problems import AnalysisFailure

MOST_COEFFICIENTS = 2_000
_CELLS_AT_ONCE = 500_000


class MultinomialFitter:
    def __init__(self, frame: Frame) -> None:
        self.frame, self.seen, self.sums = frame, SeenLevels(frame), RunningSums(frame)
        counts = np.bincount(self.seen.codes(frame.donors))
        self.others = np.delete(np.arange(len(counts)), counts.argmax())
        start = np.zeros((len(self.others), len(frame.lines)))
        if start.size > MOST_COEFFICIENTS:
            raise AnalysisFailure(
                f"The multinomial model of '{frame.name}' has {start.size:,} coefficients; the limit is "
                f"{MOST_COEFFICIENTS:,}. Merge levels, use fewer predictors, or impute it by cart."
            )
        start[:, 0] = np.log(counts[self.others] / counts.max())
        levels = self.seen.values[np.append(self.others, counts.argmax())]
        self.posterior = quickest_posterior(frame, self, Parameters(start.ravel(), predictors=len(start)), levels)

    def conditional(self, rng: Generator, shift: Floats | None) -> Levels:
        rows = self.frame.recipients
        if len(self.seen) == 1:
            return Levels(self.seen.among_all(np.ones((1, len(rows)))))
        self.posterior.refit()
        parameters, effects, _ = self.posterior.draw(rng)
        return Levels(
            shifted(self.seen.among_all(self._probabilities(self.frame.x(rows), rows, parameters, effects)), shift)
        )

    def remarks(self) -> list[str]:
        return self.posterior.remarks() if len(self.seen) > 1 else []

    def _probabilities(self, x: Floats, rows: Codes, parameters: Floats, effects: Floats | None) -> Floats:
        log_odds = np.zeros((len(self.seen), len(rows)))
        log_odds[self.others] = parameters.reshape(len(self.others), -1) @ x
        if effects is not None and self.frame.clusters is not None:
            log_odds[self.others] += (effects @ _mixing(len(self.others)))[self.frame.clusters[rows]].T
        return softmax(log_odds)

    def _donors_shares(self, parameters: Floats, effects: Floats | None) -> Floats:
        rows = self.frame.donors
        shares: Floats = self._probabilities(self.frame.x(rows), rows, parameters, effects)[self.others]
        return shares

    def skew_pulls(self, parameters: Floats, effects: Floats | None, covariance: Covariance) -> Floats:
        """The third cumulants join the levels."""
        shares = self._donors_shares(parameters, effects)
        levels = range(len(shares))
        own = np.array([covariance(k, k) for k in levels])
        mixed = np.array([sum(covariance(k, j) * shares[j] for j in levels) for k in levels])
        pulls: Floats = shares * (own - 2 * mixed + (shares * (2 * mixed - own)).sum(axis=0))
        return pulls

    def intercept_derivatives(self, parameters: Floats, effects: Floats | None) -> tuple[Floats, Floats]:
        shares = self._donors_shares(parameters, effects)
        counts = np.bincount(self.seen.codes(self.frame.donors))[self.others]
        return counts - shares.sum(axis=1), np.diag(shares.sum(axis=1)) - shares @ shares.T

    def expand(self, parameters: Floats, effects: Floats | None) -> Quadratic:
        score, information, *by_cluster = self.sums.total(
            parameters, lambda rows: self._sums(rows, parameters, effects)
        )
        return Quadratic(
            score,
            information,
            clusters=None if effects is None else _cluster_terms(by_cluster[0], by_cluster[1], effects),
        )

    def _sums(self, rows: Codes, parameters: Floats, effects: Floats | None) -> Sums:
        """Block (k, l) of the information is X' diag(p_k (1[k = l] - p_l)) X."""
        x = self.frame.x(rows)
        shares = self._probabilities(x, rows, parameters, effects)[self.others]
        residuals = (self.seen.codes(rows) == self.others[:, None]) - shares
        sums = (residuals @ x.T).ravel(), _information(x, shares)
        if effects is None or self.frame.clusters is None:
            return sums
        clusters, count = self.frame.clusters[rows], len(effects)
        return *sums, group_sums(residuals.T, clusters, count), _cross_information(x, shares, clusters, count)


def _information(x: Floats, shares: Floats) -> Floats:
    levels, width = len(shares), len(x)
    information, own = np.zeros((levels * width, levels * width)), np.zeros((levels * width, width))
    rows = max(256, _CELLS_AT_ONCE // (levels * width))
    for start in range(0, x.shape[1], rows):
        part = x[:, start : start + rows]
        scaled = (shares[:, None, start : start + rows] * part).reshape(levels * width, -1)
        information -= scaled @ scaled.T
        own += scaled @ part.T
    for start in range(0, levels * width, width):
        information[start : start + width, start : start + width] += own[start : start + width]
    return information


def _cross_information(x: Floats, shares: Floats, clusters: Codes, count: int) -> Floats:
    """Between each cluster's log odds and the coefficients."""
    levels = len(shares)
    cross = np.empty((count, levels, levels, len(x)))
    for k in range(levels):
        for other in range(k + 1):
            weights = shares[k] * ((k == other) - shares[other])
            cross[:, k, other] = cross[:, other, k] = group_sums((x * weights).T, clusters, count)
    return cross


def _cluster_terms(scores: Floats, cross: Floats, effects: Floats) -> Clusters:
    mixing = _mixing(effects.shape[1])
    return Clusters(
        scores @ mixing, mixing @ cross[..., 0] @ mixing, mixing @ cross.reshape(*effects.shape, -1), effects
    )


def _mixing(levels: int) -> Floats:
    """The symmetric root of (I + 11') / 2, which turns independent effects into those on the log odds."""
    root: Floats = (np.eye(levels) + (np.sqrt(levels + 1) - 1) / levels) / np.sqrt(2)
    return root
