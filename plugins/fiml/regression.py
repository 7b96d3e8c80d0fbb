"""The regression that the fitted moments imply, b = Sxx^-1 Sxy, and the standardised means that follow from it.

With the auxiliaries among the moments and not in the regression, this is Graham's (2003) saturated correlates model.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from prespec.engine.api import AnalysisFailure, listed
from prespec.engine.api.numeric import Floats, Mask, Model, spread_rows
from prespec.plugins.fiml.delta_method import DeltaMethod
from prespec.plugins.fiml.information import information
from prespec.plugins.fiml.joint import Joint
from prespec.plugins.fiml.likelihood import NormalFit, maximise
from prespec.plugins.fiml.patterns import Block, PatternedRows
from prespec.plugins.fiml.standardising import Setting

LEAST_INFORMATION = 1e-9
"""The share of a parameter's information that must be left when the earlier parameters are allowed for."""


@dataclass(frozen=True)
class Estimator:
    """All that stays the same under other weights."""

    model: Model
    joint: Joint
    rows: Mask
    settings: Sequence[Setting]
    max_cycles: int

    @cached_property
    def patterned(self) -> PatternedRows:
        return PatternedRows.of(self.joint.values[:, : self.joint.known], self.joint.values[:, self.joint.known :])

    def fit(self, weights: Floats, start: NormalFit | None = None) -> "ImpliedRegression":
        """`weights` are for every row of the study."""
        if not weights[self.rows].any():
            raise AnalysisFailure("No row of the domain has a weight above 0.")
        weights = weights[self.rows] / weights[self.rows].mean()
        blocks = self.patterned.condensed(weights)
        try:
            normal = maximise(blocks, self.max_cycles, start)
        except np.linalg.LinAlgError:
            raise AnalysisFailure("The complete variables are collinear among the rows that have weight.") from None
        if not np.isfinite(normal.loglik):
            raise AnalysisFailure(
                f"The likelihood has no maximum: a linear function of {self._degenerate(normal)} "
                "and the complete variables is constant wherever it is observed. Remove a term or an auxiliary."
            )
        if not normal.converged:
            raise AnalysisFailure(
                f"The likelihood did not converge in {self.max_cycles:,} iterations. Raise 'max_iterations', or "
                "remove the auxiliaries that are most often missing."
            )
        return ImpliedRegression(self, weights, blocks, normal)

    def _degenerate(self, normal: NormalFit) -> str:
        direction = np.linalg.eigh(normal.residual)[1][:, 0]
        involved = np.flatnonzero(np.abs(direction) > 0.01 * np.abs(direction).max())
        return listed(self.joint.columns[self.joint.known + index].name for index in involved.tolist())


class ImpliedRegression:
    """The coefficients, then the margins' quantities. Their variation is worked out only if it is asked for."""

    def __init__(self, estimator: Estimator, weights: Floats, blocks: Sequence[Block], normal: NormalFit) -> None:
        self.normal, self._estimator, self._weights, self._blocks = normal, estimator, weights, blocks
        beta, left, right = _coefficients(estimator.joint, normal.moments)
        gradient, linear, means, self._leftover = self._standardise(beta)
        contrasts, jacobian = estimator.model.margins.contrasts(means) if len(means) else (means, np.zeros((0, 0)))
        self.values: Floats = np.concatenate([beta, contrasts])
        constant = np.tile(np.eye(1, len(right)), (len(means), 1))
        lefts, rights = np.vstack([left, constant]), np.vstack([np.tile(right, (len(beta), 1)), linear])
        self._delta_method = DeltaMethod(normal, lefts, rights)
        self._chain = np.vstack([np.eye(len(beta), len(lefts)), np.hstack([jacobian @ gradient, jacobian])])

    @cached_property
    def _information(self) -> Floats:
        return information(self._blocks, self.normal) if self.normal.residual.size else np.zeros((0, 0))

    def require_isolated_maximum(self) -> None:
        try:
            left = np.linalg.cholesky(self._information).diagonal() ** 2
        except np.linalg.LinAlgError:
            left = np.full(1, -np.inf)
        if not (left > LEAST_INFORMATION * self._information.diagonal()).all():
            raise AnalysisFailure(
                "The data do not identify the normal model: some of its variables are too seldom observed together. "
                "Remove the terms or auxiliaries that are most often missing."
            )

    @property
    def model_covariance(self) -> Floats:
        covariance = self._delta_method.model_covariance(self._information, len(self._weights))
        first = len(covariance) - self._leftover.shape[1]
        covariance[first:, first:] += self._leftover.T @ self._leftover
        return np.asarray(self._chain @ covariance @ self._chain.T)

    @property
    def influence(self) -> Floats:
        estimator, joint = self._estimator, self._estimator.joint
        complete = joint.values[:, : joint.known]
        parts = self._delta_method.influence(self._information, complete, estimator.patterned, self._weights)
        parts[:, joint.terms :] += self._leftover
        return spread_rows((self._chain @ parts.T).T, estimator.rows)

    def _standardise(self, beta: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """For each level: its mean's gradient in b, and in the means of v; that mean; and the rest of its influence.

        The part of a prediction that is known in every row is split into its regression on z and what is left over.
        """
        joint, settings = self._estimator.joint, self._estimator.settings
        share, complete = self._weights / self._weights.sum(), joint.values[:, : joint.known]
        fitted_means = joint.means(self.normal.moments)[: joint.terms]
        loadings = (joint.scales[:, None] * joint.loadings)[: joint.terms]
        gradient, linear = np.zeros((len(settings), len(beta))), np.zeros((len(settings), len(joint.columns)))
        means, leftover = np.zeros(len(settings)), np.zeros((len(share), len(settings)))
        for level, setting in enumerate(settings):
            gradient[level] = setting.fitted * fitted_means
            gradient[level, setting.indices] += share @ setting.known
            means[level] = gradient[level] @ beta + share @ setting.offset
            known = setting.known @ beta[setting.indices] + setting.offset
            on_complete = np.linalg.solve(self.normal.cross, (share * known) @ complete)
            linear[level] = (setting.fitted * beta) @ loadings
            linear[level, : joint.known] += on_complete
            leftover[:, level] = share * (known - complete @ on_complete)
        return gradient, linear, means, leftover


def _coefficients(joint: Joint, moments: Floats) -> tuple[Floats, Floats, Floats]:
    """b in the variables' own units, and the vectors l (one for each coefficient) and r for which db = l' dS r."""
    count = joint.terms
    terms, outcome = joint.loadings[:count], joint.scales[count] * joint.loadings[count]
    outcome[0] += joint.centres[count]
    to_units = np.diag(1 / joint.scales[:count])
    to_units[0] -= joint.centres[:count] @ to_units
    left = np.linalg.solve(terms @ moments @ terms.T, terms)
    standard = left @ moments @ outcome
    return to_units @ standard, to_units @ left, outcome - standard @ terms
