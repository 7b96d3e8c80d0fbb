"""Proper parameter draws: the normal approximation to a regression's posterior, with optional cluster effects.

For a linear model the draw is exact under the prior 1/sigma. Other models give each coefficient the log-F(1, 1) prior
of Greenland and Mansournia (2015), worth half an event and half a non-event, which keeps it finite under perfect
prediction. Where events are few for the parameters, the draw allows for the posterior's skew.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import exp, sqrt
from typing import NamedTuple, Protocol

import numpy as np
from numpy.random import Generator
from scipy.linalg.lapack import dtrtrs

from prespec.engine.stats.arrays import Floats
from prespec.engine.stats.imputation import newton
from prespec.engine.stats.imputation.cluster_variance import ClusterVariance
from prespec.engine.stats.imputation.frame import Frame
from prespec.engine.stats.imputation.quadratic import Quadratic, Solution, factorise, inverse_of_factor
from prespec.spec_schema.problems import AnalysisFailure, listed

PINNED = "a predictor became collinear with others and kept its last coefficient"

_FIRST_FIT_ERROR = newton.MODE_ERROR / 100
"""The first fit may be the only one, and is made far more exactly."""
_VARIANCE_ROUNDS = 10
_SETTLED_LOG_VARIANCE = 0.5
_LARGEST_VARIANCE = 4.0
"""Of one donor's linear predictor, as far as the correction for skew counts it."""

Covariance = Callable[[int, int], Floats]
"""For each donor, the posterior covariance of two of its linear predictors."""


class Likelihood(Protocol):
    """A concave log likelihood of the frame's donors."""

    def expand(self, parameters: Floats, effects: Floats | None) -> Quadratic:
        """Its derivatives at these parameters and cluster effects, for the table as it now stands."""

    def intercept_derivatives(self, parameters: Floats, effects: Floats | None) -> tuple[Floats, Floats]:
        """The score and information of the intercepts alone."""

    def skew_pulls(self, parameters: Floats, effects: Floats | None, covariance: Covariance) -> Floats:
        """How fast each donor's information grows with each linear predictor, summed against their covariance: one
        line a predictor."""


class Draw(NamedTuple):
    parameters: Floats
    effects: Floats | None
    """One row a cluster."""
    sigma: float


class _Fit(NamedTuple):
    quadratic: Quadratic
    solution: Solution
    variance: ClusterVariance | None


class _Step(NamedTuple):
    parameters: Floats
    effects: Floats | None
    slope: float
    """Of the log posterior along it, where it starts."""
    size: tuple[float, float] | None = None
    """The distance and reach of a whole Newton step."""

    def times(self, share: float) -> "_Step":
        effects = None if self.effects is None else share * self.effects
        return _Step(share * self.parameters, effects, share * self.slope)


@dataclass(frozen=True)
class Parameters:
    """How a likelihood's parameters are laid out: `predictors` sets of the frame's coefficients, then `extra` more."""

    start: Floats
    predictors: int = 1
    extra: int = 0
    linear: bool = False


class Posterior:
    """Follows the mode by the rules of `newton`."""

    def __init__(self, frame: Frame, likelihood: Likelihood, layout: Parameters) -> None:
        self.frame, self.likelihood, self.layout = frame, likelihood, layout
        self.anchor, self.skew = layout.start, np.zeros(len(layout.start))
        self.extent = np.append(np.tile(frame.table.extent[frame.lines], layout.predictors), np.ones(layout.extra))
        self.effects = None if frame.clusters is None else np.zeros((frame.clusters.max() + 1, layout.predictors))
        self.cluster_variance = 0.1
        self.residual_df = len(frame.donors) - len(self.anchor) if layout.linear else None
        self._coefficients = len(self.anchor) - layout.extra
        self._intercepts = slice(0, self._coefficients, len(frame.lines))
        self._latest: _Fit | None = None
        self._prior = self._prior_derivatives()
        self._error_share = 1.0

    @property
    def mode(self) -> Floats:
        step = (self._latest or self._fit()).solution.step
        return self.anchor + step

    @property
    def centre(self) -> tuple[Floats, Floats | None]:
        """The mode, with the cluster effects that go with it."""
        if self.effects is None:
            return self.mode, None
        quadratic, solution, _ = self._latest or self._fit()
        assert quadratic.clusters
        return self.mode, quadratic.clusters.effects(solution.step, self.cluster_variance)

    @property
    def factor(self) -> Floats:
        """The lower Cholesky factor of the latest fit's precision."""
        return (self._latest or self._fit()).solution.factor

    def refit(self, force: bool = False) -> None:
        """Fit the table as it now stands. `force` says that the likelihood itself has changed."""
        if force or not (self._latest and self.frame.static):
            self._fit()

    def draw(self, rng: Generator) -> Draw:
        """Draw from the latest fit."""
        quadratic, solution, variance = self._latest or self._fit()
        if variance:
            drawn_variance = variance.draw(rng)
            solution = quadratic.solve(drawn_variance)
        squares = max(quadratic.squares - solution.gain, 0.0)
        sigma = sqrt(squares / rng.chisquare(self.residual_df)) if self.residual_df else 1.0
        normals = rng.standard_normal(len(self.anchor) + self.layout.predictors)
        step = solution.step + sigma * dtrtrs(solution.factor, normals[: len(self.anchor)], lower=1, trans=1)[0]
        effects = quadratic.draw_effects(step, drawn_variance, sigma, rng) if variance else None
        parameters = self.anchor + step
        if self._is_sparse(quadratic):
            parameters += self.skew
            self._redraw_intercepts(parameters, effects, sigma * normals[len(self.anchor) :])
        return Draw(parameters, effects, sigma)

    def remarks(self) -> list[str]:
        """Name the coefficients whose posterior variance exceeds 1: there the prior holds them, more than the data."""
        if self.layout.linear:
            return []
        variances = (inverse_of_factor(self.factor) ** 2).sum(axis=0)[: self._coefficients]
        weak = variances.reshape(self.layout.predictors, -1).max(axis=0, initial=0) > 1
        names = listed(name for name, flagged in zip(self.frame.column_names, weak, strict=True) if flagged)
        return [f"Perfect prediction or sparse data in {names}: a weak prior stabilised the fit."] if names else []

    def failure(self) -> AnalysisFailure:
        return AnalysisFailure(
            f"The imputation model of '{self.frame.name}' did not converge. Give it fewer predictors."
        )

    def _fit(self) -> _Fit:
        """With clusters, alternate between the mode and their variance. Its posterior costs more than all the rest, so
        it is renewed only at a check and in a chain's last sweep."""
        variance = self._latest.variance if self._latest else None
        is_kept = variance and self.frame.table.stage in (newton.BURN_IN, newton.SETTLED)
        for _ in range(_VARIANCE_ROUNDS):
            quadratic, solution = self._climb()
            if self.effects is None or is_kept:
                break
            variance = ClusterVariance(quadratic, self.residual_df)
            moved = abs(variance.mean_log - np.log(self.cluster_variance))
            self.cluster_variance = exp(variance.mean_log)
            if moved < _SETTLED_LOG_VARIANCE:
                break
        if solution.pinned:
            self.frame.events[PINNED] += 1
        if self._latest is None and self._is_sparse(quadratic):
            self.skew = self._mean_less_mode(quadratic)
        self._latest = _Fit(quadratic, solution, variance)
        return self._latest

    def _climb(self) -> tuple[Quadratic, Solution]:
        """Newton's method, with long steps cut short and steps that overshoot halved."""
        last: _Step | None = None
        for attempt in range(newton.MOST_STEPS):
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
            if self.layout.linear:
                last = step if newton.loses_digits(step.slope, quadratic.squares, attempt) else None
            else:
                last = self._step_to_take(step, last)
            if last is None:
                return quadratic, solution
            self._move(last)
        raise self.failure()

    def _step_to_take(self, step: _Step, last: _Step | None) -> _Step | None:
        """None if the step can be trusted without moving the anchor."""
        distance, moves = sqrt(max(step.slope, 0.0)), step.parameters * self.extent
        if last and last.size:
            self._error_share = newton.learned_error_share(self._error_share, distance, *last.size)
        reach = max(sqrt(moves.dot(moves)), 0.0 if step.effects is None else float(abs(step.effects).max()))
        allowed = newton.allowed_error(self.frame.table.stage) if self._latest else _FIRST_FIT_ERROR
        share = newton.share_to_move(distance, reach, self._error_share, allowed)
        return step._replace(size=(distance, reach)) if share == 1 else step.times(share) if share else None

    def _move(self, step: _Step) -> None:
        self.anchor = self.anchor + step.parameters
        if self.effects is not None and step.effects is not None:
            self.effects = self.effects + step.effects
        self._prior = self._prior_derivatives()

    def _prior_derivatives(self) -> tuple[Floats, Floats]:
        score, information = newton.prior_derivatives(self.anchor)
        score[self._coefficients :] = information[self._coefficients :] = 0
        return score, information

    def _is_sparse(self, quadratic: Quadratic) -> bool:
        if self.layout.linear:
            return False
        free = float(len(self.frame.lines))
        if clusters := quadratic.clusters:
            free += float(np.sum(1 - 1 / (1 + self.cluster_variance * clusters.weights))) / self.layout.predictors
        return newton.is_sparse(free, min(quadratic.information.diagonal()[self._intercepts]))

    def _mean_less_mode(self, quadratic: Quadratic) -> Floats:
        """To first order, -V X'(w' v) / 2, for the covariance V and each donor's information w and variance v.

        Without it, the strata with the fewest events would be given far too many. It is worked out once, so it is kept
        only for the columns that never change.
        """
        frame, inverse = self.frame, inverse_of_factor(factorise(quadratic.information)[0])
        x, sets = frame.x(frame.donors), np.split(inverse[:, : self._coefficients], self.layout.predictors, axis=1)

        def raw(first: int, second: int) -> Floats:
            return np.asarray((sets[first].T @ sets[second] @ x * x).sum(axis=0))

        shrunk = [np.sqrt(_LARGEST_VARIANCE / raw(k, k).clip(min=_LARGEST_VARIANCE)) for k in range(len(sets))]
        pull = (
            self.likelihood.skew_pulls(self.anchor, self.effects, lambda k, j: raw(k, j) * shrunk[k] * shrunk[j]) @ x.T
        )
        fixed = np.append(
            np.tile([line not in frame.changing_cells for line in frame.lines], len(sets)), np.zeros(self.layout.extra)
        )
        skew: Floats = -fixed * (inverse.T @ (inverse[:, : self._coefficients] @ pull.ravel())) / 2
        return skew

    def _redraw_intercepts(self, parameters: Floats, effects: Floats | None, noise: Floats) -> None:
        """Draw them in place, given the other parameters as drawn, so that the donors expect the events that they had.

        The prior adds half an event and the noise adds another half; twice the prior's score takes both off.
        """
        for _ in range(newton.MOST_STEPS):
            score, information = self.likelihood.intercept_derivatives(parameters, effects)
            prior_score, prior_information = newton.prior_derivatives(parameters[self._intercepts])
            information = information + np.diag(prior_information)
            step = np.linalg.solve(information, score + prior_score)
            parameters[self._intercepts] += step / max(1.0, abs(step).max())
            if abs(step).max() < newton.SETTLED_INTERCEPT:
                break
        pull = np.linalg.cholesky(information) @ noise - 2 * prior_score
        parameters[self._intercepts] += np.linalg.solve(information, pull)
