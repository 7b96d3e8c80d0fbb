"""Rubin's (1987) rules, with the degrees of freedom of Barnard and Rubin (1999)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from prespec.engine.contract.result import JointTest
from prespec.engine.stats.arrays import Floats
from prespec.engine.stats.inference import Inference, f_test

_NEGLIGIBLE = 1e-12
"""A share of the variance that is mere rounding."""


@dataclass(frozen=True)
class Pooled:
    """The total variance is T = W + (1 + 1/m) B, for the variances W within and B between m imputations."""

    estimates: Floats
    """One row an imputation."""
    within: Floats
    complete_df: float
    design_based: bool

    @property
    def count(self) -> int:
        return len(self.estimates)

    @property
    def values(self) -> Floats:
        values: Floats = self.estimates.mean(axis=0)
        return values

    @property
    def between(self) -> Floats:
        centred = self.estimates - self.values
        return centred.T @ centred / max(self.count - 1, 1)

    @property
    def total(self) -> Floats:
        return self.within + (1 + 1 / self.count) * self.between

    @property
    def se(self) -> Floats:
        return np.sqrt(np.maximum(self.total.diagonal(), 0))

    @property
    def share_between(self) -> Floats:
        """The share of the total variance that is due to the missing values: lambda."""
        added, total = (1 + 1 / self.count) * self.between.diagonal(), self.total.diagonal()
        return np.divide(added, total, out=np.zeros(len(total)), where=added > _NEGLIGIBLE * total)

    @property
    def df(self) -> Floats:
        """1 / df = lambda^2 / (m - 1) + 1 / observed df. One imputation keeps the complete-data value."""
        if self.count == 1:
            return np.full(len(self.within), self.complete_df)
        share = self.share_between
        with np.errstate(divide="ignore", invalid="ignore"):
            return 1 / (share**2 / (self.count - 1) + 1 / _observed_df(self.complete_df, share))

    @property
    def missing_information(self) -> Floats:
        """The fraction of missing information, with Barnard and Rubin's allowance for small samples."""
        return 1 - (1 - self.share_between) * (1 - 2 / (self.df + 3)) / (1 - 2 / (self.complete_df + 3))

    @property
    def monte_carlo_error(self) -> Floats:
        """Of the estimates: the root of B / m."""
        return np.sqrt(self.between.diagonal() / self.count)

    @property
    def monte_carlo_error_of_se(self) -> Floats:
        """To first order, from the chi-squared distribution of B (von Hippel 2020)."""
        error: Floats = self.se * self.share_between / np.sqrt(2 * max(self.count - 1, 1))
        return error

    def joint_test(self, term: str, columns: Sequence[int]) -> JointTest:
        """The D1 test of Li, Raghunathan and Rubin (1991), on the complete-data test with W inflated by 1 + r.

        Its denominator df combine theirs with the observed-data df as Barnard and Rubin's do.
        """
        block, count = np.ix_(columns, columns), len(columns)
        scale = np.sqrt(np.outer(self.within.diagonal(), self.within.diagonal()))[block]
        if not (scale > 0).all():
            return JointTest(term, None, count, None, None)
        increase = np.trace(self.between[block] / scale @ np.linalg.pinv(self.within[block] / scale))
        r = (1 + 1 / self.count) * float(increase) / count
        test = Inference(self.values, (1 + r) * self.within, self.complete_df, self.design_based).joint_test(
            term, columns
        )
        if test.statistic is None or r < _NEGLIGIBLE:
            return test
        t = count * (self.count - 1)
        large = 4 + (t - 4) * (1 + (1 - 2 / t) / r) ** 2 if t > 4 else t * (1 + 1 / count) * (1 + 1 / r) ** 2 / 2
        observed = _observed_df(test.df_denominator or np.inf, np.array(r / (1 + r)))
        return f_test(term, test.statistic, count, float(1 / (1 / large + 1 / observed)))


def _observed_df(complete: float, share: Floats) -> Floats:
    return (1 - 2 / (complete + 3)) * complete * (1 - share)


class Pooler:
    """Takes complete-data results one by one, and keeps only their estimates and the sum of their covariances."""

    def __init__(self) -> None:
        self._estimates: list[Floats] = []
        self._covariance: Floats | float = 0.0
        self._df, self._design_based = np.inf, False

    def add(self, inference: Inference) -> None:
        self._estimates.append(inference.values)
        self._covariance = self._covariance + inference.covariance
        self._df, self._design_based = min(self._df, inference.df), inference.design_based

    def pooled(self) -> Pooled:
        within = np.asarray(self._covariance) / len(self._estimates)
        return Pooled(np.array(self._estimates), within, self._df, self._design_based)
