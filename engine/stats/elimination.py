"""Backward elimination of groups of columns from a regression."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from prespec.engine.stats.arrays import Floats, Mask
from prespec.engine.stats.glm import fit_glm
from prespec.engine.stats.links import Link, cumulant_of


@dataclass(frozen=True)
class Candidate:
    columns: Sequence[int]
    needed_by: frozenset[int]
    """The candidates that must go before this one may: the interactions that it is part of."""
    speculative: bool = False
    """Whether the Wald test alone can remove it, as it will if a small group is predicted perfectly."""


class _Submodel:
    def __init__(self, x: Floats, y: Floats, link: Link, kept: Mask) -> None:
        self.kept, self.positions = kept, np.cumsum(kept) - 1
        x = x.T[kept].T
        self.fit = fit_glm(x, y, link)
        self.rank = int(np.count_nonzero(~self.fit.aliased))
        if link == "identity":
            squares = max(float(((y - self.fit.mean) ** 2).sum()), 1e-300)
            self.dispersion, self.deviance = squares / max(len(y) - self.rank, 1), len(y) * np.log(squares)
        else:
            eta = self.fit.eta
            self.dispersion, self.deviance = 1.0, -2 * (y * eta - cumulant_of(eta, self.fit.mean, link)).sum()

    def wald_p(self, columns: Sequence[int]) -> float:
        at = [position for position in self.positions[list(columns)] if not self.fit.aliased[position]]
        beta, covariance = self.fit.coefficients[at], self.fit.bread[np.ix_(at, at)] * self.dispersion
        return float(chdtrc(len(at), max(beta @ np.linalg.solve(covariance, beta), 0))) if at else 1.0


def eliminate(x: Floats, y: Floats, link: Link, candidates: Sequence[Candidate], alpha: float) -> dict[int, float]:
    """The p-value of each candidate that stays; NaN for one that stays for the sake of its interactions.

    The candidate with the largest Wald p above alpha goes next, provided that the likelihood-ratio test agrees. That
    proviso keeps a term that predicts perfectly, whose Wald p is near 1; a speculative one goes without it.
    """
    model = _Submodel(x, y, link, np.ones(x.shape[1], dtype=bool))
    left = set(range(len(candidates)))
    while True:
        p = {i: model.wald_p(candidates[i].columns) for i in sorted(left) if left.isdisjoint(candidates[i].needed_by)}
        for index in sorted((index for index in p if p[index] > alpha), key=lambda index: -p[index]):
            kept = model.kept.copy()
            kept[list(candidates[index].columns)] = False
            smaller = _Submodel(x, y, link, kept)
            lost = model.rank - smaller.rank
            p[index] = float(chdtrc(lost, max(smaller.deviance - model.deviance, 0))) if lost else 1.0
            if p[index] > alpha or candidates[index].speculative:
                model = smaller
                left.remove(index)
                break
        else:
            return {index: p.get(index, np.nan) for index in sorted(left)}
