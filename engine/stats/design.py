"""Design-based variance: linearisation over stratified multistage samples, or replicate weights."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Protocol

import numpy as np

from prespec.engine.stats.arrays import Codes, Floats, Mask, group_sums, of_groups
from prespec.engine.stats.inference import Inference
from prespec.spec_schema.design import LonelyRule
from prespec.spec_schema.problems import AnalysisFailure


class Linearised(Protocol):
    """Estimates with influence values: row i holds w_i times the derivative of the estimates in w_i."""

    @property
    def values(self) -> Floats: ...

    @property
    def influence(self) -> Floats: ...


@dataclass(frozen=True)
class Linearisation:
    values: Floats
    influence: Floats


@dataclass(frozen=True)
class Stage:
    """One stage of sampling. The strata of a later stage are the units of the one before."""

    unit: Codes | None
    """Each row's unit; None where rows were sampled one by one."""
    stratum: Codes
    """Each unit's stratum."""
    factor: Floats
    """For each stratum: one minus its sampling fraction, times the fractions of the stages above."""

    @property
    def row_strata(self) -> Codes:
        return self.stratum if self.unit is None else self.stratum[self.unit]

    @cached_property
    def sizes(self) -> Codes:
        return np.bincount(self.stratum)

    @property
    def lonely(self) -> Mask:
        return np.asarray((self.sizes == 1) & (self.factor > 1e-9))

    def covariance(self, totals: Floats, rule: LonelyRule, used: Mask | None) -> Floats:
        """The sum over strata of factor * n / (n - 1) * the centred cross-products of the units' totals."""
        sizes, lonely = self.sizes, self.lonely
        scale = self.factor * sizes / np.maximum(sizes - 1, 1)
        if len(sizes) == 1:
            centred = totals - totals.mean(axis=0)
            return np.asarray(scale[0] * (centred.T @ centred))
        centres = group_sums(totals, self.stratum, len(sizes)) / sizes[:, None]
        if rule == "adjust":
            centres[lonely] = totals.mean(axis=0)
        if rule == "average":
            active = np.bincount(self.row_strata, used) > 0
            scale = scale * active.sum() / max(1, (active & ~lonely).sum())
        centred = of_groups(centres, self.stratum)
        centred -= totals
        centred *= np.sqrt(scale)[self.stratum, None]
        return np.asarray(centred.T @ centred)


@dataclass(frozen=True)
class ReplicateWeights:
    weights: Floats
    """One row for each replicate."""
    scale: float
    df: int | None = None

    def rank(self, rows: Mask) -> int:
        weights = self.weights if rows.all() else self.weights[:, rows]
        return int(np.linalg.matrix_rank(weights @ weights.T, rtol=1e-10, hermitian=True))


@dataclass(frozen=True)
class Design:
    """How the rows were sampled. Every weight is positive."""

    weights: Floats
    stages: tuple[Stage, ...]
    lonely_psu: LonelyRule = "fail"
    replicates: ReplicateWeights | None = None
    declared: bool = True
    """False where the plan has no design: rows are independent and models may use their own errors."""
    stratum_labels: tuple[str, ...] = ()

    @classmethod
    def independent(cls, rows: int) -> "Design":
        return cls(np.ones(rows), (Stage(None, np.zeros(rows, dtype=np.intp), np.ones(1)),), declared=False)

    @property
    def clusters(self) -> Codes | None:
        """Each row's PSU, numbered across strata; None in an unclustered sample."""
        return self.stages[0].unit

    @property
    def strata(self) -> Codes:
        """Each row's first-stage stratum."""
        return self.stages[0].row_strata

    def degrees_of_freedom(self, domain: Mask) -> float:
        """PSUs minus strata, of those that hold a row of the domain; or the rank of the replicates, less one."""
        if self.replicates:
            return float(self.replicates.df or self.replicates.rank(domain) - 1)
        first = self.stages[0]
        if domain.all():
            return float(len(first.stratum) - len(first.sizes))
        held = domain if first.unit is None else np.bincount(first.unit[domain], minlength=len(first.stratum)) > 0
        return float(np.count_nonzero(held) - np.count_nonzero(np.bincount(first.stratum[held])))

    def covariance(self, influence: Floats, used: Mask | None = None) -> Floats:
        """The covariance of the column totals.

        Rows that are not `used` stay, with zeros; the `average` rule averages over the strata that hold a used row.
        """
        if self.replicates:
            deviations = self.replicates.weights @ (influence / self.weights[:, None]) - influence.sum(axis=0)
            return np.asarray(self.replicates.scale * deviations.T @ deviations)
        if self.clusters is None:
            return self.stages[0].covariance(influence, self.lonely_psu, used)
        return self.of_totals(partial(group_sums, influence), used)

    def of_totals(self, totals: Callable[[Codes, int], Floats], used: Mask | None) -> Floats:
        """The same in a clustered sample, from a function of each row's unit and their number that gives its totals."""
        parts = (
            stage.covariance(totals(stage.unit, len(stage.stratum)), self.lonely_psu, used)
            for stage in self.stages
            if stage.unit is not None
        )
        return np.asarray(sum(parts))

    def estimate(
        self, fit: Linearised, redo: Callable[[Floats], Floats], domain: Mask, used: Mask | None = None
    ) -> Inference:
        """Add the variance to a fit under the sampling weights. `redo` gives its values under a replicate's weights.

        The fit rests on the `used` rows: by default, those of the domain.
        """
        df = self.degrees_of_freedom(domain)
        if not self.replicates:
            return Inference(fit.values, self.covariance(fit.influence, domain if used is None else used), df)
        deviations = []
        for number, weights in enumerate(self.replicates.weights, start=1):
            try:
                deviations.append(redo(weights) - fit.values)
            except AnalysisFailure as failure:
                raise AnalysisFailure(f"With replicate weights number {number}: {failure}") from None
        spread = np.array(deviations)
        return Inference(fit.values, self.replicates.scale * spread.T @ spread, df)
