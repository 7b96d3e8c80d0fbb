"""Sample the posterior at one setting of the deltas, with the quadrature made fine enough and then checked."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from prespec.engine.api import AnalysisFailure
from prespec.engine.api.numeric import Floats, Task
from prespec.engine.api.priors import Distribution
from prespec.plugins.sm.accuracy import FINER, LARGEST_ERROR, PROBES, Error, Resolution, integration_error
from prespec.plugins.sm.chains import Density, Run, sample
from prespec.plugins.sm.completions import Completer, Completions
from prespec.plugins.sm.condensing import DEGREES, condensed_weights
from prespec.plugins.sm.conflict import overruled
from prespec.plugins.sm.joint import Joint
from prespec.plugins.sm.kernel import NORMAL
from prespec.plugins.sm.likelihood import Block, Likelihood
from prespec.plugins.sm.options import SelectionOptions
from prespec.plugins.sm.posterior import Coordinates, Posterior
from prespec.plugins.sm.ridge import Ridge
from prespec.plugins.sm.survey import Survey
from prespec.plugins.sm.transport import Curved, Lead, Straight, Transport, follow

MOST_CELLS = 5_000_000
"""Completions of all rows together."""

_MISLEADING_ERROR = 0.3
"""A transport map that was drawn with a larger error of integration is drawn again."""

Delta = float | Distribution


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
    def _mapping(self) -> Resolution:
        """The resolution of the ridge. Only the map depends on it, but too few nodes for the outcome would mislead."""
        return replace(
            self.resolution, level=max(self.resolution.level, 2 * (self.joint.outcome.target.family == NORMAL))
        )

    def ridge(self, resolution: Resolution) -> Ridge:
        """With every delta held. It starts at delta 0, where the posterior has one peak."""
        if resolution not in self._ridges:
            self._ridges[resolution] = self._ridge(resolution, self._held, self.joint.start)
        return self._ridges[resolution]

    def overall_mean(self, deltas: Floats) -> float:
        """The outcome's mean that the posterior mode implies at these deltas, or NaN if there is no mode."""
        resolution = Resolution(self._mapping.level + FINER, len(DEGREES) - 2)
        try:
            coefficients = self._held.coefficients(self.ridge(resolution).at(deltas).point)
        except AnalysisFailure:
            return float("nan")
        return float(self.implied_means(resolution, coefficients[None])[0])

    def implied_means(self, resolution: Resolution, coefficients: Floats) -> Floats:
        """For each row of coefficients, the weighted mean of the outcomes, observed or expected."""
        joint, weights, totals = self.joint, self.weights(resolution.grain), np.zeros(len(coefficients))
        for found in self.completer.complete(weights, resolution.level, np.median(coefficients, axis=0)):
            outcomes = found.columns(joint)[joint.plan.outcome].reshape(found.log_weights.shape)
            likelihood = found.likelihood(joint, weights)
            for draw, row in enumerate(coefficients):
                totals[draw] += (found.shares(likelihood, row) * outcomes).sum(axis=0) @ weights[found.rows]
        return np.asarray(totals / weights.sum())

    def _transport(self, deltas: Sequence[Delta]) -> tuple[Transport, Coordinates]:
        first = self.joint.scales.first_delta
        random = [number for number, delta in enumerate(deltas) if isinstance(delta, Distribution)]
        priors = {first + number: delta for number, delta in enumerate(deltas) if isinstance(delta, Distribution)}
        centres = np.array(
            [float(delta.quantile(0.5)) if isinstance(delta, Distribution) else delta for delta in deltas]
        )
        ridge = self.ridge(self._mapping)
        if not random:
            return Straight(ridge.at(centres)), self._held
        lead = Lead(first + random[0], random[0], priors.pop(first + random[0]))
        if priors:
            start = ridge.at(centres).point.copy()
            start[list(priors)] = 0
            ridge = self._ridge(self._mapping, Coordinates(self.joint.scales, priors), start)
        held = np.delete(centres, random[1:])
        transport = follow(ridge, held, lead)
        if self.survey.applies:
            effect = self.survey.effect_on_delta(ridge.coordinates, transport.centre, lead.column, self._mapping.level)
            transport = follow(ridge, held, lead := replace(lead, power=1 / effect))
        if self.joint.outcome.target.family == NORMAL:
            self._look_beyond(ridge, held, lead, transport)
        return transport, ridge.coordinates

    def _look_beyond(self, ridge: Ridge, held: Floats, lead: Lead, transport: Curved) -> None:
        """A skewed outcome can give delta a higher peak, past a valley that the chains would never cross."""

        def gain(ridge: Ridge, delta: float) -> float:
            deltas = transport.centre.point[lead.index], delta
            here, there = (ridge.at(np.where(np.arange(len(held)) == lead.column, at, held)) for at in deltas)
            return lead.log_marginal(there) - lead.log_marginal(here)

        for delta in self.scale * np.array([1, -1, 2, -2]):
            if lead.prior.low < delta < lead.prior.high and not transport.reaches(delta) and gain(ridge, delta) > 0:
                finer = Resolution(self._mapping.level + FINER, len(DEGREES) - 2)
                if gain(self._ridge(finer, ridge.coordinates, transport.centre.point), delta) > 0:
                    raise overruled(delta)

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
            map_is_sound &= error.total < _MISLEADING_ERROR or self.resolution != self._mapping
            self.resolution = self.resolution.refined(error)

    def _error(self, density: Density, positions: Floats) -> Error:
        weights = self.weights(self.resolution.grain)
        return integration_error(self.completer, weights, self.resolution.level, density, positions)

    def fit(self, deltas: Sequence[Delta]) -> Sampled:
        """Sample, and do it again more finely if the draws themselves show the integration to be too coarse."""
        density = self.density(deltas)
        positions, traces, run = sample(self.task, density)
        error = self._error(density, positions[np.linspace(0, len(positions) - 1, PROBES).astype(int)])
        if not error.total <= LARGEST_ERROR:
            self.resolution = self.resolution.refined(error)
            return self.fit(deltas)
        coefficients = density.coefficients(self.survey.corrected(positions, density, self.resolution.level))
        return Sampled(coefficients, traces, replace(run, quadrature_error=error.total), self.resolution)
