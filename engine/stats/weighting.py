"""Adjustments to sampling weights, each with the means to carry influence values back through it.

An estimate computed with adjusted weights has influence values u with respect to those weights. `pull` turns them
into influence values with respect to the sampling weights, by the chain rule. That is the linearisation of the
estimating equations stacked on the adjustment's own.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from prespec.engine.stats.arrays import Codes, Floats, Mask, group_sums
from prespec.engine.stats.glm import GlmFit, fit_glm
from prespec.spec_schema.problems import AnalysisFailure

RAKING_SWEEPS = 1000


@dataclass(frozen=True)
class Weights:
    """A weight for every row, 0 for those that did not respond."""

    values: Floats
    pull: Callable[[Floats], Floats]


Adjust = Callable[[Floats], Weights]
"""From sampling weights, or a replicate's, to adjusted ones."""


@dataclass(frozen=True)
class Response:
    """A logistic model of responding, fitted to the `eligible` rows; `x` and `responded` hold only those."""

    x: Floats
    responded: Floats
    eligible: Mask
    fit_weights: Floats
    fit: GlmFit

    @classmethod
    def fitted(cls, x: Floats, responded: Mask, eligible: Mask, weights: Floats, start: Floats | None) -> "Response":
        y, used = responded[eligible].astype(np.float64), weights[eligible]
        return cls(x, y, eligible, used, fit_glm(x, y, "logit", used, start=start))

    @property
    def probability(self) -> Floats:
        """Of every row; 1 outside the eligible ones."""
        probability = np.ones(len(self.eligible))
        probability[self.eligible] = self.fit.mean
        return probability

    def pull(self, influence: Floats) -> Floats:
        """What estimating this model adds, where the weights behind `influence` are proportional to its probability."""
        slope = ((1 - self.fit.mean)[:, None] * influence[self.eligible]).T @ self.x
        added = np.zeros_like(influence)
        scores = self.fit_weights * (self.responded - self.fit.mean)
        added[self.eligible] = (slope @ self.fit.bread @ self.x.T * scores).T
        return added


def inverse_probability(
    weights: Floats, response: Response, numerator: Response | None = None, trim: float | None = None
) -> Weights:
    """weights * numerator's probability / probability, the factor capped at its `trim` quantile among respondents.

    The cap itself is taken as known.
    """
    counted = response.eligible & (weights > 0)
    counted[response.eligible] &= response.responded == 1
    factor = np.zeros(len(weights))
    np.divide(numerator.probability if numerator else 1, response.probability, out=factor, where=counted)
    cap = np.quantile(factor[counted], trim) if trim and counted.any() else np.inf

    def pull(influence: Floats) -> Floats:
        free = influence * (factor <= cap)[:, None]
        return influence - response.pull(free) + (numerator.pull(free) if numerator else 0)

    return Weights(weights * np.minimum(factor, cap), pull)


def cell_weighting(weights: Floats, cells: Codes, responded: Mask) -> Weights:
    """Scale each cell's respondents up to the cell's weight total. Rows that are in no cell have the code -1."""
    cells, count = cells + 1, cells.max() + 2
    total, kept = np.bincount(cells, weights * (cells > 0), count), np.bincount(cells, weights * responded, count)
    in_total = np.divide(weights, total[cells], out=np.zeros(len(cells)), where=total[cells] > 0)
    in_kept = np.divide(weights, kept[cells], out=np.zeros(len(cells)), where=responded & (total * kept > 0)[cells])

    def pull(influence: Floats) -> Floats:
        return np.asarray(influence + group_sums(influence, cells, count)[cells] * (in_total - in_kept)[:, None])

    return Weights(in_kept * total[cells], pull)


def rake(adjusted: Weights, margins: list[tuple[Codes, Floats]]) -> Weights:
    """Iterative proportional fitting to each margin's totals (Deming and Stephan 1940); one margin post-stratifies."""
    values = adjusted.values.copy()
    for _ in range(RAKING_SWEEPS):
        worst = 0.0
        for levels, totals in margins:
            reached = np.bincount(levels, values, len(totals))
            if (reached[totals > 0] == 0).any():
                raise AnalysisFailure("A level with a population total has no complete row.")
            factor = np.divide(totals, reached, out=np.ones(len(totals)), where=reached > 0)
            values *= factor[levels]
            worst = max(worst, np.abs(factor - 1).max())
        if worst < 1e-11:
            break
    else:
        raise AnalysisFailure(f"Raking did not converge in {RAKING_SWEEPS} sweeps: the totals cannot all be met.")

    def pull(influence: Floats) -> Floats:
        x = np.vstack([levels == np.arange(len(totals))[:, None] for levels, totals in margins]).astype(np.float64)
        slopes = np.linalg.pinv(x * values @ x.T, rtol=1e-12, hermitian=True) @ (x @ influence)
        return adjusted.pull(influence - (slopes.T @ x * values).T)

    return Weights(values, pull)
