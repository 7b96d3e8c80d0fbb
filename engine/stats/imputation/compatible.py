"""Imputation of a covariate that is compatible with the analysis model (Bartlett, Seaman, White and Carpenter 2015).

A missing x is drawn in proportion to f(y | x, z) f(x | z). Levels are enumerated. A number is chosen by its likelihood
among the present value and fresh candidates from f(x | z), which leaves that distribution invariant (iterated
importance resampling: Andrieu, Doucet and Holenstein 2010). Where y is missing, x comes from f(x | z) alone.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from prespec.engine.data.columns import Overlay, Rows
from prespec.engine.stats.arrays import Codes, Floats
from prespec.engine.stats.imputation.counts import LogLinear, NegativeBinomial
from prespec.engine.stats.imputation.frame import Frame
from prespec.engine.stats.imputation.framing import regression_frame, target_frame
from prespec.engine.stats.imputation.imputer import Conditional
from prespec.engine.stats.imputation.levels import Enumerable, draw_positions, shifted, softmax
from prespec.engine.stats.imputation.outcome_density import (
    Bernoulli,
    LocationScale,
    OutcomeDensity,
    QuasiCount,
    count_dispersion,
    count_spread,
    is_worth_estimating,
)
from prespec.engine.stats.imputation.problem import OutcomeModel, Problem, Target
from prespec.engine.stats.imputation.regression import linear_posterior, logistic_posterior
from prespec.engine.stats.imputation.table import Table
from prespec.engine.stats.imputation.visits import Visit

CANDIDATES = 20
_ROWS_AT_ONCE = 2_000
_EVEN_VISITS = 3
"""A chain's first visits take the spread to be even. Its start gives outlying outcomes outlying covariates, which a
spread that grew with the covariate would then keep."""


class CompatibleVisit(Visit):
    """A delta departs from this draw: the chain of unshifted values is kept aside, and the models are fitted to it."""

    def __init__(self, problem: Problem, table: Table, target: Target, outcome: OutcomeModel) -> None:
        own = target_frame(problem, table, target, outcome.covariate_predictors, outcome.covariate_rows)
        super().__init__(target, replace(own, proposes=True))
        response = table.block_lines[outcome.response].start
        self.outcome = regression_frame(problem, table, response, outcome.predictors, outcome.known, target.recipients)
        self.link, self.informed = outcome.link, outcome.known[self.rows]
        self._log_linear = LogLinear(self.outcome)
        start = {"identity": linear_posterior, "logit": logistic_posterior}.get(self.link)
        self.posterior = start(self.outcome) if start else self._log_linear.posterior()
        self._is_flexible = is_worth_estimating(self.outcome.y, target.recipients[self.outcome.donors])
        self._position = {line: index for index, line in enumerate(self.outcome.lines.tolist())}
        self._moving_blocks = [block for block in self.followers if block in outcome.predictors]
        self._is_still = ~np.isin(self.outcome.lines, table.lines_of(self._moving_blocks)[1:])
        self._unshifted: Floats | None = None
        self._visits = 0

    @property
    def frames(self) -> Sequence[Frame]:
        return [self.frame, self.outcome]

    def begin(self) -> None:
        self._unshifted, self._visits = None, 0

    def __call__(self, rng: Generator, shift: Floats | None) -> None:
        self._visits += 1
        if self._unshifted is not None:
            self.write(self._unshifted)
        conditional, (density, effects) = self.fitter.conditional(rng, None), self._draw_outcome_model(rng)
        candidates, log_weights = self._candidates(conditional, rng)
        still = zip(density.coefficients * self._is_still, (effects, None), strict=False)
        base = np.array([self.outcome.linear_predictor(*each) for each in still])
        for start in range(0, len(self.rows), _ROWS_AT_ONCE):
            part = slice(start, start + _ROWS_AT_ONCE)
            log_weights[:, part] += self._log_likelihoods(candidates[:, part], part, base[:, part], density)
        shares = softmax(log_weights)
        answers = candidates[draw_positions(shares, rng), np.arange(len(self.rows))]
        if shift is not None:
            self._unshifted = answers
            moved = self._moved(answers, conditional, candidates, shares, shift, rng).clip(*self.target.bounds)
            answers = np.where(self.settled(self.rows, moved)[1], moved, answers)
        self.write(answers)

    def _moved(
        self, answers: Floats, own: Conditional, candidates: Floats, shares: Floats, shift: Floats, rng: Generator
    ) -> Floats:
        """The delta acts on the scale of the variable's own imputer."""
        if isinstance(own, Enumerable):
            return draw_positions(shifted(shares, shift), rng).astype(float)
        if isinstance(own, NegativeBinomial):
            return own.scaled(answers, (candidates * shares).sum(axis=0), shift, rng)
        moved = answers + shift
        return np.floor(moved + rng.random(len(moved))) if self.target.whole_numbers else moved

    def _draw_outcome_model(self, rng: Generator) -> tuple[OutcomeDensity, Floats | None]:
        """With the cluster effects on the outcome's mean."""
        frame, posterior, counts = self.outcome, self.posterior, self._log_linear
        posterior.refit()
        if self.link == "log":
            means = counts.means(*posterior.centre)
            counts.spread = count_spread(frame.y, means, counts.spread) if self._is_flexible else 0.0
            counts.dispersion = count_dispersion(frame.y, means, counts.spread)
            posterior.refit(force=True)
        drawn, effects, sigma = posterior.draw(rng)
        if self.link == "log":
            return QuasiCount(drawn[None], counts.dispersion, counts.spread), effects
        if self.link == "logit":
            return Bernoulli(drawn[None]), effects
        if not self._is_flexible:
            return LocationScale(drawn[None], sigma), effects
        residuals = frame.y - frame.donors_predictor(*posterior.centre)
        x = frame.x(frame.donors) if self._visits > _EVEN_VISITS else None
        return LocationScale.of(x, residuals, drawn, sigma), effects

    def _candidates(self, conditional: Conditional, rng: Generator) -> tuple[Floats, Floats]:
        """Values with one line a candidate, and their log weights before the outcome is heard."""
        if isinstance(conditional, Enumerable):
            shares = conditional.probabilities()
            return np.broadcast_to(np.arange(len(shares), dtype=float)[:, None], shares.shape), np.log(shares + 1e-300)
        fresh = conditional.draw(rng, np.tile(np.arange(len(self.rows)), CANDIDATES))
        candidates = np.vstack([self.answers, fresh.reshape(CANDIDATES, -1)])
        return candidates, np.zeros(candidates.shape)

    def _log_likelihoods(self, candidates: Floats, part: slice, base: Floats, density: OutcomeDensity) -> Floats:
        """`base` is what the predictors that do not follow the candidate add to each of the density's."""
        rows: Codes = np.tile(self.rows[part], len(candidates))
        values, possible = self.settled(rows, candidates.ravel())
        view, eta = Overlay(Rows(self.table, rows), values), np.tile(base, len(candidates))
        for block in self._moving_blocks:
            for line, column in zip(
                self.table.block_lines[block], self.table.blocks[block].compute(view).T, strict=True
            ):
                if line in self._position:
                    eta += density.coefficients[:, [self._position[line]]] * self.table.standardised(line, column)
        eta = eta.reshape(len(eta), *candidates.shape)
        y = self.table.matrix[self.outcome.response][self.rows[part]]
        with np.errstate(invalid="ignore"):
            fit = np.where(self.informed[part], density(y, eta), 0.0)
        return np.where(np.isfinite(eta[0]) & np.broadcast_to(possible, rows.shape).reshape(fit.shape), fit, -np.inf)
