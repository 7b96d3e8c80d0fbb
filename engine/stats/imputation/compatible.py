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
from prespec.engine.stats.imputation.posterior import Draw
from prespec.engine.stats.imputation.problem import OutcomeModel, Problem, Target
from prespec.engine.stats.imputation.regression import linear_posterior, logistic_posterior
from prespec.engine.stats.imputation.sides import draw_sigmas
from prespec.engine.stats.imputation.table import Table
from prespec.engine.stats.imputation.visits import Visit
from prespec.engine.stats.links import Link, cumulant_of, mean_of

CANDIDATES = 20
_ROWS_AT_ONCE = 2_000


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
        self._position = {line: index for index, line in enumerate(self.outcome.lines.tolist())}
        self._moving_blocks = [block for block in self.followers if block in outcome.predictors]
        self._is_still = ~np.isin(self.outcome.lines, table.lines_of(self._moving_blocks)[1:])
        self._side = table.blocks[problem.side or 0] if self.link == "identity" and self.outcome.side else None
        self._unshifted: Floats | None = None

    @property
    def frames(self) -> Sequence[Frame]:
        return [self.frame, self.outcome]

    def begin(self) -> None:
        self._unshifted = None

    def __call__(self, rng: Generator, shift: Floats | None) -> None:
        if self._unshifted is not None:
            self.write(self._unshifted)
        conditional, model = self.fitter.conditional(rng, None), self._draw_outcome_model(rng)
        candidates, log_weights = self._candidates(conditional, rng)
        base = self.outcome.linear_predictor(model.parameters * self._is_still, model.effects)
        sigmas = draw_sigmas(self.outcome, self.posterior, rng) if self._side else np.array([model.sigma])
        for start in range(0, len(self.rows), _ROWS_AT_ONCE):
            part = slice(start, start + _ROWS_AT_ONCE)
            log_weights[:, part] += self._log_likelihoods(candidates[:, part], part, base[part], model, sigmas)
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

    def _draw_outcome_model(self, rng: Generator) -> Draw:
        self.posterior.refit()
        if self.link != "log":
            return self.posterior.draw(rng)
        means = self._log_linear.means(self.posterior.mode, self.posterior.effects)
        return self.posterior.draw(rng, float(((self.outcome.y - means) ** 2).sum() / means.sum()))

    def _candidates(self, conditional: Conditional, rng: Generator) -> tuple[Floats, Floats]:
        """Values with one line a candidate, and their log weights before the outcome is heard."""
        if isinstance(conditional, Enumerable):
            shares = conditional.probabilities()
            return np.broadcast_to(np.arange(len(shares), dtype=float)[:, None], shares.shape), np.log(shares + 1e-300)
        fresh = conditional.draw(rng, np.tile(np.arange(len(self.rows)), CANDIDATES))
        candidates = np.vstack([self.answers, fresh.reshape(CANDIDATES, -1)])
        return candidates, np.zeros(candidates.shape)

    def _log_likelihoods(self, candidates: Floats, part: slice, base: Floats, model: Draw, sigmas: Floats) -> Floats:
        """`sigmas` has the outcome's residual SD, or one for each side of the domain."""
        rows: Codes = np.tile(self.rows[part], len(candidates))
        values, possible = self.settled(rows, candidates.ravel())
        view, eta = Overlay(Rows(self.table, rows), values), np.tile(base, len(candidates))
        for block in self._moving_blocks:
            for line, column in zip(
                self.table.block_lines[block], self.table.blocks[block].compute(view).T, strict=True
            ):
                if line in self._position:
                    eta += model.parameters[self._position[line]] * self.table.standardised(line, column)
        eta = eta.reshape(candidates.shape)
        y = self.table.matrix[self.outcome.response][self.rows[part]]
        with np.errstate(invalid="ignore"):
            fit = _log_density(y, eta, self.link)
        sides = self._side.compute(view).reshape(eta.shape).astype(np.intp) if self._side else 0
        sigma = np.maximum(sigmas, 1e-50)[sides]
        fit = np.where(self.informed[part], fit / sigma**2 - np.log(sigma), 0.0)
        return np.where(np.isfinite(eta) & np.broadcast_to(possible, rows.shape).reshape(eta.shape), fit, -np.inf)


def _log_density(y: Floats, eta: Floats, link: Link) -> Floats:
    """Up to terms without eta, at unit dispersion."""
    return -((y - eta) ** 2) / 2 if link == "identity" else y * eta - cumulant_of(eta, mean_of(eta, link), link)
