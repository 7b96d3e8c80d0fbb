"""From estimates and their covariance to intervals and tests."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from prespec.engine.contract.result import Estimate, JointTest, finite_or_none
from prespec.engine.stats.arrays import Floats


@dataclass(frozen=True)
class Inference:
    values: Floats
    covariance: Floats
    df: float
    """Infinite for a normal reference distribution."""
    design_based: bool = True

    @property
    def se(self) -> Floats:
        return np.sqrt(np.maximum(np.diag(self.covariance), 0))

    def joint_test(self, term: str, columns: Sequence[int]) -> JointTest:
        """The Wald test that k coefficients are all zero.

        With d design degrees of freedom, W (d - k + 1) / (d k) is referred to F(k, d - k + 1) (Korn and Graubard
        1990). A model-based W / k is referred to F(k, d), which for infinite d is the chi-squared test.
        """
        count, se = len(columns), self.se[list(columns)]
        df = self.df - count + 1 if self.design_based else self.df
        if df < 1 or not (se > 0).all():
            return JointTest(term, None, count, None, None)
        z = self.values[list(columns)] / se
        statistic = z @ np.linalg.pinv(self.covariance[np.ix_(columns, columns)] / np.outer(se, se)) @ z / count
        return f_test(term, float(statistic) * (df / self.df if self.design_based else 1), count, df)


def f_test(term: str, statistic: float, count: int, df: float) -> JointTest:
    if np.isinf(df):
        return JointTest(term, float(statistic), count, None, float(special.chdtrc(count, statistic * count)))
    return JointTest(term, float(statistic), count, float(df), float(special.fdtrc(count, df, statistic)))


def wald_estimates(
    names: Sequence[str], values: Floats, se: Floats, df: Floats | float, confidence: float
) -> list[Estimate]:
    """Limits and two-sided p-values from t. With no degrees of freedom there is no error, interval or test."""
    df = np.broadcast_to(df, len(values))
    se = np.where(df > 0, se, np.nan)
    margin = special.stdtrit(df, (1 + confidence) / 2) * se
    with np.errstate(divide="ignore", invalid="ignore"):
        p = 2 * special.stdtr(df, -np.abs(values / se))
    return estimates_of(names, np.array([values, se, df, values - margin, values + margin, p]).T)


def estimates_of(names: Sequence[str], table: Floats) -> list[Estimate]:
    """From a row for each name that holds the fields of `Estimate` in order, with NaN where one does not apply."""
    return [Estimate(name, *map(finite_or_none, row)) for name, row in zip(names, table.tolist(), strict=True)]
