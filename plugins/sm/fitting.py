"""Sample the posterior at one setting of the deltas, with the quadrature made fine enough and then checked."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from prespec.engine.api import AnalysisFailure
from prespec.engine.api.numeric import Floats, Task
from prespec.engine.api.priors import Distribution
from prespec.plugins.sm.accuracy import LARGEST_ERROR, PROBES, Error, Resolution, height_error, integration_error
from prespec.plugins.sm.beliefs import Delta
from prespec.plugins.sm.chains import Density, Run, sample
from prespec.plugins.sm.completions import Completer, Completions
from prespec.plugins.sm.condensing import DEGREES, condensed_weights
from prespec.plugins.sm.conflict import require_agreement
from prespec.plugins.sm.joint import Joint
from prespec.plugins.sm.kernel import NORMAL
from prespec.plugins.sm.likelihood import Block, Likelihood
from prespec.plugins.sm.marginal import NEGLIGIBLE, Lead, Marginal, follow
from prespec.plugins.sm.options import SelectionOptions
from prespec.plugins.sm.posterior import Coordinates, Posterior
from prespec.plugins.sm.ridge import Knot, Ridge
from prespec.plugins.sm.survey import Survey
from prespec.plugins.sm.transport import Curved, Straight, Transport

MOST_CELLS = 5_000_000
"""Completions of all rows together."""

_MISLEADING_ERROR = 0.3
"""A transport map that was drawn with a larger error of integration is drawn again."""
_REACH = 8.0
"""How far a second peak is looked for, in units of 1 over the outcome's residual SD."""
_FOR_TWO_PEAKS = Resolution(4, len(DEGREES) - 1)


@dataclass(frozen=True)
class Sampled:
    coefficients: Floats
    """A row for each draw, with the spread that the design calls for. The deltas are the last columns."""
    traces: Floats
    """The outcome's coefficients and the random deltas as they were sampled, by chain and draw."""
    run: Run
    resolution: Resolution


class Fitter:
    """Keeps what the settings of a grid share: the rows' weights, the ridge and the resolution reached so far."""

    def __init__(self, task: Task[SelectionOptions]) -> None:
        self.task, self.joint = task, Joint(task)
        self.completer = Completer(self.joint, task.streams)
        self.survey = Survey(task, self.completer)
        self.resolution = Resolution(0, 0)
        self.weights = cache(lambda grain: condensed_weights(self.completer, DEGREES[grain]))
        self.scale = 1 / self.joint.outcome.spread
        self._held = Coordinates(self.joint.scales, {})
        self._nodeless = cache(
            lambda grain: self._build(Resolution(0, grain), self._held.coefficients(self.joint.start))
        )
        self._ridges: dict[Resolution, Ridge] = {}

    def _build(self, resolution: Resolution, coefficients: Floats) -> Likelihood:
        weights, cells = self.weights(resolution.grain), 0

        def block_of(found: Completions) -> Block:
            nonlocal cells
            if (cells := cells + found.log_weights.size) > MOST_CELLS:
                raise AnalysisFailure(
                    f"Integrating over the missing values accurately would take more than the limit of {MOST_CELLS:,} "
                    "points. Give delta a narrower prior, use fewer incomplete auxiliaries, or use narfcs."
                )
            return found.block(self.joint, weights)

        return Likelihood(
            self.joint.program, map(block_of, self.completer.complete(weights, resolution.level, coefficients))
        )

    def posterior_at(self, resolution: Resolution, coordinates: Coordinates, point: Floats) -> Posterior:
        if not self.completer.has_nodes:
            return Posterior(self._nodeless(resolution.grain), coordinates)
        return Posterior(self._build(resolution, coordinates.coefficients(point)), coordinates)

    def _ridge(self, resolution: Resolution, coordinates: Coordinates, start: Floats) -> Ridge:
        posterior_at = partial(self.posterior_at, resolution, coordinates)
        return Ridge(posterior_at, coordinates, start, self.scale, self.joint.columns.count)

    @property
    def mapping(self) -> Resolution:
        """The resolution of the ridge. Only the map depends on it, but too few nodes for the outcome would mislead."""
        return replace(
            self.resolution, level=max(self.resolution.level, 2 * (self.joint.outcome.target.family == NORMAL))
        )

    def ridge(self, resolution: Resolution) -> Ridge:
        """With every delta held. It starts at delta 0, where the posterior has one peak."""
        if resolution not in self._ridges:
            self._ridges[resolution] = self._ridge(resolution, self._held, self.joint.start)
        return self._ridges[resolution]

    def _lead(self, number: int, column: int, prior: Distribution) -> Lead:
        joint, spread = self.joint, self.joint.outcome.spread
        if joint.outcome.target.family == NORMAL:
            spread = joint.residual_sd(joint.outcome_index, self._held.coefficients(joint.start))
        return Lead(joint.scales.first_delta + number, column, prior, _REACH / spread)

    def _ridge_under(self, scored: dict[int, Distribution], centres: Floats) -> Ridge:
        """With some deltas free under their priors. Chains move these directly, so each must have one peak."""
        ridge, first = self.ridge(self.mapping), self.joint.scales.first_delta
        if not scored:
            return ridge
        for number, prior in scored.items():
            marginal = follow(ridge, centres, self._lead(number, number, prior))
            if max(marginal.rival(delta)[1] for delta in (centres[number], marginal.mode)) > -NEGLIGIBLE / 2:
                raise AnalysisFailure(
                    f"The posterior of delta number {number + 1} has a second peak, which the chains would miss. Only "
                    "the first random delta may have two. Make the others fixed or grids, or use narfcs."
                )
        coordinates = Coordinates(self.joint.scales, {first + number: prior for number, prior in scored.items()})
        start = ridge.at(centres).point.copy()
        start[list(coordinates.scored)] = 0
        return self._ridge(self.mapping, coordinates, start)

    def _transport(self, deltas: Sequence[Delta]) -> tuple[Transport, Coordinates]:
        priors = {number: delta for number, delta in enumerate(deltas) if isinstance(delta, Distribution)}
        centres = np.array([delta.quantile(0.5) if isinstance(delta, Distribution) else delta for delta in deltas])
        if not priors:
            return Straight(self.ridge(self.mapping).at(centres)), self._held
        lead = self._lead(first := min(priors), first, priors.pop(first))
        ridge, held = self._ridge_under(priors, centres), np.delete(centres, list(priors))
        marginal = follow(ridge, held, lead)
        if self.survey.applies:
            peak = max(marginal.knots, key=lead.log_marginal)
            effect = self.survey.effect_on_delta(ridge.coordinates, peak, lead.column, self.mapping.level)
            marginal = follow(ridge, held, replace(lead, power=1 / effect))
        centre = ridge.along(marginal.knots[0], lead.column, marginal.mode)
        finer = self.resolution.at_least(_FOR_TWO_PEAKS)
        if finer != self.resolution and self._may_have_two_peaks(ridge, marginal, centre):
            self.resolution = finer
            return self._transport(deltas)
        return Curved(marginal.trimmed(), centre), ridge.coordinates

    def _may_have_two_peaks(self, ridge: Ridge, marginal: Marginal, centre: Knot) -> bool:
        """Checks on gradients cannot show that coarse integration has misjudged one peak's height against another's."""
        delta, height = marginal.rival(marginal.mode)
        if height == -np.inf:
            return False
        here, there = (
            height_error(self.completer, self.mapping.level, ridge.posterior_at(knot.point), knot.point)
            for knot in (centre, ridge.along(centre, marginal.lead.column, delta))
        )
        return height + 2 * abs(there - here) > -NEGLIGIBLE

    def density(self, deltas: Sequence[Delta]) -> Density:
        """Refined until probes from the transport map show it to be accurate, with room to spare."""
        transport, coordinates = self._transport(deltas)
        probes = self.task.rng(5).standard_normal((PROBES, transport.dimensions))
        probes[:, -1] = np.linspace(-2, 2, PROBES)
        random = [number - len(deltas) for number, delta in enumerate(deltas) if isinstance(delta, Distribution)]
        reported = np.r_[self.joint.coefficients_of[self.joint.outcome_index], np.array(random, dtype=np.intp)]
        map_is_sound = True
        while True:
            density = Density(
                self.posterior_at(self.resolution, coordinates, transport.centre.point), transport, reported
            )
            error = self._error(density, probes)
            if error.total <= LARGEST_ERROR / (1 if self.resolution.is_finest else 2):
                return density if map_is_sound else self.density(deltas)
            map_is_sound &= error.total < _MISLEADING_ERROR or self.resolution != self.mapping
            self.resolution = self.resolution.refined(error)

    def _error(self, density: Density, positions: Floats) -> Error:
        weights = self.weights(self.resolution.grain)
        return integration_error(self.completer, weights, self.resolution.level, density, positions)

    def fit(self, deltas: Sequence[Delta]) -> Sampled:
        """Sample, and do it again more finely if the draws themselves show the integration to be too coarse."""
        density = self.density(deltas)
        require_agreement(deltas, self.joint.deltas(density.coefficients(np.zeros((1, density.transport.dimensions)))))
        positions, traces, run = sample(self.task, density)
        error = self._error(density, positions[np.linspace(0, len(positions) - 1, PROBES).astype(int)])
        if not error.total <= LARGEST_ERROR:
            self.resolution = self.resolution.refined(error)
            return self.fit(deltas)
        coefficients = density.coefficients(self.survey.corrected(positions, density, self.resolution.level))
        require_agreement(deltas, self.joint.deltas(coefficients))
        return Sampled(coefficients, traces, replace(run, quadrature_error=error.total), self.resolution)
