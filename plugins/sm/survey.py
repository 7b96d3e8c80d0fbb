"""Give a weighted pseudo-posterior the spread that the design calls for (Williams and Savitsky 2021).

At each delta, the draws' distances from the ridge are stretched to the sandwich covariance. The ridge itself is left
alone, so the spread that comes from delta's prior is kept. What the data say of delta is discounted by its design
effect.

As in narfcs, draws under a random delta have the tails of t, and `se` is their SD. With every delta fixed, `se` is an
ordinary standard error, and t widens only the limits.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import ndtri, stdtrit

from prespec.engine.api import AnalysisFailure, Estimate
from prespec.engine.api.numeric import Floats, Task
from prespec.engine.api.priors import estimates_of_draws
from prespec.plugins.sm.chains import Density
from prespec.plugins.sm.completions import Completer
from prespec.plugins.sm.kernel import POISSON
from prespec.plugins.sm.options import SelectionOptions
from prespec.plugins.sm.posterior import Coordinates
from prespec.plugins.sm.ridge import Knot


class Survey:
    def __init__(self, task: Task[SelectionOptions], completer: Completer) -> None:
        self._task, self._completer, self._design = task, completer, task.study.design
        self.applies = self._design.declared or completer.joint.outcome.target.family == POISSON
        """Counts are rarely Poisson, so they are treated as a design of independent rows."""
        self.df = self._design.degrees_of_freedom(completer.joint.used) if self.applies else np.inf
        if self.df < 1:
            raise AnalysisFailure("The design has no degrees of freedom in the domain: it needs two PSUs in a stratum.")
        self._has_tails = self.applies and any(prior.is_random for prior in completer.joint.priors)

    def estimates(self, names: Sequence[str], draws: Floats) -> list[Estimate]:
        """Summaries of the columns of corrected draws."""
        confidence = self._task.confidence
        if self._has_tails or not self.applies:
            return estimates_of_draws(names, draws, confidence, self.df)
        medians, share = np.median(draws, axis=0), (1 + confidence) / 2
        widened = medians + (draws - medians) * stdtrit(self.df, share) / ndtri(share)
        plain, wide = (estimates_of_draws(names, values, confidence) for values in (draws, widened))
        return [replace(limits, se=found.se, df=self.df) for found, limits in zip(plain, wide, strict=True)]

    def _covariance(self, influence: Floats) -> Floats:
        return self._design.covariance(influence, self._completer.joint.used)

    def _scores(self, coordinates: Coordinates, point: Floats, directions: Floats, level: int) -> Floats:
        """Each weighted row's pull along some directions from a point, with zeros for rows outside the domain."""
        joint, coefficients = self._completer.joint, coordinates.coefficients(point)
        scores, rows = np.zeros((len(joint.used), directions.shape[1]), order="F"), np.flatnonzero(joint.used)
        chain = coordinates.jacobian(point) @ directions
        for found in self._completer.complete(joint.weights, level, coefficients):
            scores[rows[found.rows]] = found.likelihood(joint, joint.weights).scores(coefficients) @ chain
        return scores

    def effect_on_delta(self, coordinates: Coordinates, knot: Knot, column: int, level: int) -> float:
        """The design variance of delta's efficient score over the information that the weights claim; at least 1."""
        joint = self._completer.joint
        scores = self._scores(coordinates, knot.point, knot.tangents[:, [column]], level)
        claimed = (scores[joint.used, 0] ** 2 / joint.weights).sum()
        return max(1.0, float(self._covariance(scores)[0, 0] / max(claimed, 1e-300)))

    def corrected(self, positions: Floats, density: Density, level: int) -> Floats:
        """The sampler's positions (a row each), stretched to the design's sampling spread plus the priors' own."""
        if not self.applies:
            return positions
        coordinates, rng = density.posterior.coordinates, self._task.rng(6)
        point, jacobian, *_ = density.transport(np.median(positions, axis=0))
        count = int(coordinates.free.sum())
        factor = jacobian[:, :count]
        distances = positions[:, :count] - positions[:, :count].mean(axis=0)
        covariance = self._covariance(self._scores(coordinates, point, factor, level))
        prior = rng.standard_normal((len(positions), len(factor))) * np.sqrt(coordinates.prior_precision) @ factor
        stretched = positions.copy()
        stretched[:, :count] += self._stretched(distances, covariance, rng) + prior - distances
        return stretched

    def errors(self, influence: Floats, count: int, rng: np.random.Generator) -> Floats:
        """Draws of the sampling error of estimates with these influence values, a row each."""
        return self._stretched(rng.standard_normal((count, influence.shape[1])), self._covariance(influence), rng)

    def _stretched(self, standard: Floats, covariance: Floats, rng: np.random.Generator) -> Floats:
        """A random scale for each row gives the tails of t on the design's degrees of freedom."""
        sizes, axes = np.linalg.eigh(covariance)
        tails = np.sqrt(self.df / rng.chisquare(self.df, (len(standard), 1))) if self._has_tails else 1
        return np.asarray(tails * standard @ (axes * np.sqrt(np.maximum(sizes, 0)) @ axes.T))
