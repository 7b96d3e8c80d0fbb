"""Proper parameter draws: the normal approximation to a regression's posterior, with optional cluster effects.

For a linear model the draw is exact under the prior 1/sigma. Other models give each coefficient the log-F(1, 1) prior
of Greenland and Mansournia (2015), worth half an event and half a non-event, which keeps it finite under perfect
prediction.
"""

from dataclasses import dataclass
from math import exp, sqrt
from typing import NamedTuple, Protocol

import numpy as np
from numpy.random import Generator
from scipy.linalg.lapack import dtrtri, dtrtrs

from prespec.engine.stats.arrays import Floats
from prespec.engine.stats.imputation.cluster_variance import ClusterVariance
from prespec.engine.stats.imputation.frame import Frame
from prespec.engine.stats.imputation.quadratic import Quadratic, Solution
from prespec.spec_schema.problems import AnalysisFailure, listed

MODE_ERROR = 0.1
"""The error allowed in the mode, in standard errors."""
_TRUSTED_REACH = 0.4
_FIRST_FIT_CARE = 100
"""The first fit may be the only one, and is made this much more exactly."""
_LONGEST_REACH = 3.0
_SAFETY, _FORGETTING = 1.25, 0.8
_NEWTON_STEPS = 200
_VARIANCE_ROUNDS = 10
_SETTLED_LOG_VARIANCE = 0.5
_SETTLED_INTERCEPT = 0.05
_TOLERATED_SKEW = 0.5
"""The bias in the imputed prevalence that the normal approximation may cause, in standard errors."""


class Likelihood(Protocol):
    """A concave log likelihood of the frame's donors."""

    def expand(self, parameters: Floats, effects: Floats | None) -> Quadratic:
        """Its derivatives at these parameters and cluster effects, for the table as it now stands."""

    def intercept_derivatives(self, parameters: Floats, effects: Floats | None) -> tuple[Floats, Floats]:
        """The score and information of the intercepts alone."""


class Draw(NamedTuple):
    parameters: Floats
    effects: Floats | None
    """One row a cluster."""
    sigma: float


class _Step(NamedTuple):
    parameters: Floats
    effects: Floats | None
    slope: float
    """Of the log posterior along it, where it starts."""
    error_bound: float = 0.0
    """For a whole Newton step."""

    def times(self, share: float) -> "_Step":
        return _Step(
            share * self.parameters, None if self.effects is None else share * self.effects, share * self.slope
        )


@dataclass(frozen=True)
class Parameters:
    """How a likelihood's parameters are laid out: `predictors` sets of the frame's coefficients, then `extra` more."""

    start: Floats
    predictors: int = 1
    extra: int = 0
    linear: bool = False


class Posterior:
    """Keeps an anchor near the mode from sweep to sweep, so that one Newton step usually reaches the mode.

    A step of d standard errors that moves the linear predictor by `reach` misses the mode by up to about
    d * reach / 2 standard errors. Each move of the anchor shows what share of that bound is really missed, and the
    anchor moves only while that share of the bound exceeds `MODE_ERROR`.
    """

    def __init__(self, frame: Frame, likelihood: Likelihood, layout: Parameters) -> None:
        self.frame, self.likelihood, self.layout = frame, likelihood, layout
        self.anchor = layout.start
        self.extent = np.append(np.tile(frame.table.extent[frame.lines], layout.predictors), np.ones(layout.extra))
        self.prior_weight = np.append(np.full(len(self.anchor) - layout.extra, 0.5), np.zeros(layout.extra))
        self.effects = None if frame.clusters is None else np.zeros((frame.clusters.max() + 1, layout.predictors))
        self.cluster_variance = 0.1
        self.residual_df = len(frame.donors) - len(self.anchor) if layout.linear else None
        self._fit: tuple[Quadratic, Solution, ClusterVariance | None] | None = None
        self._prior = _prior_derivatives(self.anchor, self.prior_weight)
        self._error_share = 1.0
        self._intercepts = slice(0, layout.predictors * len(frame.lines), len(frame.lines))

    @property
    def mode(self) -> Floats:
        step = (self._fit or self.refit())[1].step
        return self.anchor + step

    def refit(self, force: bool = False) -> tuple[Quadratic, Solution, ClusterVariance | None]:
        """Fit the table as it now stands. With clusters, alternate between the mode and their variance."""
        if self._fit and self.frame.static and not force:
            return self._fit
        variance = None
        for _ in range(_VARIANCE_ROUNDS):
            quadratic, solution = self._climb()
            if self.effects is None:
                break
            variance = ClusterVariance(quadratic, self.residual_df)
            moved = abs(variance.mean_log - np.log(self.cluster_variance))
            self.cluster_variance = exp(variance.mean_log)
            if moved < _SETTLED_LOG_VARIANCE:
                break
        if solution.pinned:
            self.frame.events["a predictor became collinear with others and kept its last coefficient"] += 1
        self._fit = quadratic, solution, variance
        return self._fit

    def draw(self, rng: Generator, dispersion: float = 1.0) -> Draw:
        """Draw from the latest fit, whose variance `dispersion` multiplies."""
        quadratic, solution, variance = self._fit or self.refit()
        if variance:
            drawn_variance = variance.draw(rng)
            solution = quadratic.solve(drawn_variance)
        if self.residual_df:
            dispersion = max(quadratic.squares - solution.gain, 0.0) / rng.chisquare(self.residual_df)
        sigma = sqrt(dispersion)
        normals = rng.standard_normal(len(self.anchor) + self.layout.predictors)
        step = solution.step + sigma * dtrtrs(solution.factor, normals[: len(self.anchor)], lower=1, trans=1)[0]
        effects = quadratic.draw_effects(step, drawn_variance, sigma, rng) if variance else None
        parameters = self.anchor + step
        if not self.layout.linear and self._is_sparse(quadratic):
            self._redraw_intercepts(parameters, effects, sigma * normals[len(self.anchor) :])
        return Draw(parameters, effects, sigma)

    def _is_sparse(self, quadratic: Quadratic) -> bool:
        """Noise of variance v in the log odds multiplies a rare event's probability by exp(v / 2), which the true,
        skewed posterior offsets. On average v is the number of free parameters over the intercept's information."""
        free = float(len(self.frame.lines))
        if clusters := quadratic.clusters:
            free += float(np.sum(1 - 1 / (1 + self.cluster_variance * clusters.weights))) / self.layout.predictors
        return free / 2 > _TOLERATED_SKEW * sqrt(min(quadratic.information.diagonal()[self._intercepts]))

    def _redraw_intercepts(self, parameters: Floats, effects: Floats | None, noise: Floats) -> None:
        """Draw them in place, around their mode given the other parameters as drawn."""
        for _ in range(_NEWTON_STEPS):
            score, information = self.likelihood.intercept_derivatives(parameters, effects)
            prior_score, prior_information = _prior_derivatives(parameters[self._intercepts], 0.5)
            information = information + np.diag(prior_information)
            step = np.linalg.solve(information, score + prior_score)
            parameters[self._intercepts] += step / max(1.0, abs(step).max())
            if abs(step).max() < _SETTLED_INTERCEPT:
                break
        parameters[self._intercepts] += np.linalg.solve(np.linalg.cholesky(information).T, noise)

    def remarks(self) -> list[str]:
        """Name the coefficients whose posterior variance exceeds 1: there the prior holds them, more than the data."""
        if self.layout.linear:
            return []
        inverse = np.tril(dtrtri((self._fit or self.refit())[1].factor, lower=1)[0])
        variances = (inverse**2).sum(axis=0)[: len(self.anchor) - self.layout.extra]
        weak = variances.reshape(self.layout.predictors, -1).max(axis=0, initial=0) > 1
        names = listed(name for name, flagged in zip(self.frame.column_names, weak, strict=True) if flagged)
        return [f"Perfect prediction or sparse data in {names}: a weak prior stabilised the fit."] if names else []

    def _move(self, step: _Step) -> None:
        self.anchor = self.anchor + step.parameters
        if self.effects is not None and step.effects is not None:
            self.effects = self.effects + step.effects
        self._prior = _prior_derivatives(self.anchor, self.prior_weight)

    def _climb(self) -> tuple[Quadratic, Solution]:
        """Newton's method, with long steps cut short and steps that overshoot halved."""
        last: _Step | None = None
        for attempt in range(_NEWTON_STEPS):
            quadratic = self.likelihood.expand(self.anchor, self.effects)
            if not self.layout.linear:
                quadratic = quadratic.with_prior(*self._prior)
                if last and quadratic.slope(last.parameters, last.effects, self.cluster_variance) < -last.slope / 2:
                    last = last.times(0.5)
                    self._move(last.times(-1))
                    continue
            solution = quadratic.solve(self.cluster_variance)
            effects = quadratic.effects_step(solution.step, self.cluster_variance)
            step = _Step(solution.step, effects, quadratic.slope(solution.step, effects, self.cluster_variance))
            if self.layout.linear:  # The step is exact, but a far anchor would lose digits of the residual variance.
                last = step if step.slope > quadratic.squares / 2 and attempt < 2 else None
            else:
                last = self._step_to_take(step, last)
            if last is None:
                return quadratic, solution
            self._move(last)
        raise AnalysisFailure(
            f"The imputation model of '{self.frame.name}' did not converge. Give it fewer predictors."
        )

    def _step_to_take(self, step: _Step, last: _Step | None) -> _Step | None:
        """None if the step can be trusted without moving the anchor."""
        distance = sqrt(max(step.slope, 0.0))
        if last and last.error_bound:
            self._error_share = min(1.0, max(_FORGETTING * self._error_share, _SAFETY * distance / last.error_bound))
        moves = step.parameters * self.extent
        reach = sqrt(moves.dot(moves))
        if step.effects is not None:
            reach = max(reach, float(abs(step.effects).max()))
        if reach > _LONGEST_REACH:
            return step.times(_LONGEST_REACH / reach)
        bound, care = distance * reach / 2, 1 if self._fit else _FIRST_FIT_CARE
        trusted = care * reach <= _TRUSTED_REACH and care * self._error_share * bound <= MODE_ERROR
        return None if trusted else step._replace(error_bound=bound)


def _prior_derivatives(parameters: Floats, weight: Floats | float) -> tuple[Floats, Floats]:
    """The score and information of the log-F(2 weight, 2 weight) prior."""
    slope = np.tanh(parameters / 2)
    return -weight * slope, weight / 2 * (1 - slope * slope)
