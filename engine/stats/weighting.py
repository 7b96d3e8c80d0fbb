"""Adjustments to sampling weights, each with the means to carry influence values back through it.

An estimate computed with adjusted weights has influence values u with respect to those weights. `pull` turns them
into influence values with respect to the sampling weights, by the chain rule. That is the linearisation of the
estimating equations stacked on the adjustment's own.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from prespec.engine.stats.arrays import Codes, Floats, Mask, group_sums, of_groups, spread_rows
from prespec.engine.stats.glm import GlmFit, fit_glm
from prespec.spec_schema.problems import AnalysisFailure

RAKING_SWEEPS = 1000

Control = tuple[Codes, Floats]
"""Each row's level of one variable, and each level's population total."""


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
        within = influence if self.eligible.all() else influence[self.eligible]
        slope = (self.x.T * (1 - self.fit.mean)) @ within
        scores = self.fit.scores(self.x, self.responded, self.fit_weights)
        return spread_rows(replace(scores, mix=scores.mix @ slope).by_row(), self.eligible)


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
        free = influence * (factor <= cap)[:, None] if trim else influence
        pulled = influence - response.pull(free)
        return pulled + numerator.pull(free) if numerator else pulled

    return Weights(weights * np.minimum(factor, cap), pull)


def cell_weighting(weights: Floats, cells: Codes, responded: Mask) -> Weights:
    """Scale each cell's respondents up to the cell's weight total. Rows that are in no cell have the code -1."""
    cells, count = cells + 1, cells.max() + 2
    total, kept = np.bincount(cells, weights * (cells > 0), count), np.bincount(cells, weights * responded, count)
    in_total = np.divide(weights, total[cells], out=np.zeros(len(cells)), where=total[cells] > 0)
    in_kept = np.divide(weights, kept[cells], out=np.zeros(len(cells)), where=responded & (total * kept > 0)[cells])

    def pull(influence: Floats) -> Floats:
        cell_totals = of_groups(group_sums(influence, cells, count), cells)
        return np.asarray(influence + cell_totals * (in_total - in_kept)[:, None])

    return Weights(in_kept * total[cells], pull)


def rake(adjusted: Weights, margins: Sequence[Control]) -> Weights:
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
        return adjusted.pull(influence - _explained_by_margins(influence, values, margins))

    return Weights(values, pull)


def _explained_by_margins(influence: Floats, weights: Floats, margins: Sequence[Control]) -> Floats:
    """weights times the weighted regression of influence / weights on the margins' indicators, from cross-tables."""
    sized = [(levels, len(totals)) for levels, totals in margins]
    tables = np.block([[np.bincount(a * n + b, weights, m * n).reshape(m, n) for b, n in sized] for a, m in sized])
    sums = np.vstack([group_sums(influence, levels, count) for levels, count in sized])
    slopes = np.linalg.pinv(tables, rtol=1e-12, hermitian=True) @ sums
    by_margin = np.split(slopes, np.cumsum([count for _, count in sized])[:-1])
    fitted = sum(of_groups(part, levels) for part, (levels, _) in zip(by_margin, sized, strict=True))
    return np.asarray(fitted * weights[:, None])
