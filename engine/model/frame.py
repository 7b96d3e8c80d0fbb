"""A model's complete rows as arrays: fitted under any weights, with the variance that the design gives."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from prespec.engine.contract.family import Family, Regression
from prespec.engine.model.margins import Margins
from prespec.engine.stats.arrays import Codes, Floats, Mask, group_sums, spread_rows
from prespec.engine.stats.design import Design, Linearisation
from prespec.engine.stats.inference import Inference
from prespec.engine.stats.scores import Scores
from prespec.engine.stats.weighting import Adjust
from prespec.spec_schema.problems import AnalysisFailure


@dataclass(frozen=True)
class Fit:
    """The coefficients, then the margins' quantities."""

    values: Floats
    model_covariance: Floats | None
    model_df: float
    _rows: Mask
    _scores: Scores
    """The influence of the complete rows on all values, through the coefficients."""
    _standardising: Floats
    """Their further influence on the margins, as members of the population that is averaged over."""

    @cached_property
    def influence(self) -> Floats:
        """A row for every row of the study."""
        return spread_rows(self._with_standardising(self._scores.by_row(), self._standardising), self._rows)

    @property
    def standardising(self) -> Floats:
        """The part of `influence` that comes through the weights that were standardised over."""
        nothing = np.zeros((len(self._standardising), len(self.values)), order="F")
        return spread_rows(self._with_standardising(nothing, self._standardising), self._rows)

    def totals(self, units: Codes, count: int) -> Floats:
        """Of `influence` in each of `count` units, without working it out row by row."""
        units = units if len(units) == len(self._standardising) else units[self._rows]
        return self._with_standardising(
            self._scores.by_group(units, count), group_sums(self._standardising, units, count)
        )

    def _with_standardising(self, influence: Floats, standardising: Floats) -> Floats:
        influence[:, len(self.values) - standardising.shape[1] :] += standardising
        return influence


@dataclass(frozen=True)
class Frame:
    """Weights are always given for every row of the study; those of incomplete rows are not read."""

    family: Family
    margins: Margins
    rows: Mask
    regression: Regression
    settings: Sequence[Floats]
    """The margins' settings of these rows; none if margins are not wanted."""

    def fit(self, weights: Floats, start: Floats | None = None, standardise_over: Floats | None = None) -> Fit:
        used = self._of_rows(weights)
        fit = self.family.fit(self.regression, used, start)
        scores, covariance, count = Scores.of(fit.influence), fit.model_covariance, len(fit.values)
        if not self.settings:
            return Fit(fit.values, covariance, fit.model_df, self.rows, scores, np.empty((len(used), 0)))
        population = used if standardise_over is None else self._of_rows(standardise_over)
        margins = self.margins.standardise(self.regression, self.settings, fit.values, population)
        chain = np.vstack([np.eye(count), margins.gradient])
        if covariance is not None:
            covariance = chain @ covariance @ chain.T
            covariance[count:, count:] += margins.influence.T @ margins.influence
        values, scores = np.concatenate([fit.values, margins.values]), replace(scores, mix=scores.mix @ chain.T)
        return Fit(values, covariance, fit.model_df, self.rows, scores, margins.influence)

    def refit(self, weights: Floats, near: Floats, standardise_over: Floats | None = None) -> Floats:
        """The values alone, under weights close to those that gave the values `near`."""
        beta = self.family.refit(self.regression, self._of_rows(weights), near[: len(self.regression.names)])
        if not self.settings:
            return beta
        population = self._of_rows(weights if standardise_over is None else standardise_over)
        return np.append(beta, self.margins.standardise(self.regression, self.settings, beta, population).values)

    def estimate(self, design: Design, domain: Mask, start: Floats | None = None) -> Inference:
        """Fit with the design's weights. Without a design, errors are the family's own."""
        fit = self.fit(design.weights, start)
        if not design.declared and fit.model_covariance is not None:
            return Inference(fit.values, fit.model_covariance, fit.model_df, design_based=False)
        if design.clusters is not None:
            return Inference(fit.values, design.of_totals(fit.totals, self.rows), design.degrees_of_freedom(domain))
        return design.estimate(fit, lambda weights: self.refit(weights, fit.values), domain, self.rows)

    def estimate_adjusted(
        self,
        design: Design,
        domain: Mask,
        used: Mask,
        adjust: Adjust,
        population: Adjust | None = None,
        start: Floats | None = None,
    ) -> Inference:
        """Fit with adjusted weights; the variance allows for the adjustment, which rests on the `used` rows.

        Margins are averaged under the weights that `population` gives, where those are others.
        """
        population = population if self.settings else None
        fitting, standard = adjust(design.weights), population(design.weights) if population else None
        fit = self.fit(fitting.values, start, standard.values if standard else None)

        def redo(weights: Floats) -> Floats:
            return self.refit(adjust(weights).values, fit.values, population(weights).values if population else None)

        if standard is None:
            influence = fitting.pull(fit.influence)
        else:
            apart = fit.standardising
            influence = fitting.pull(fit.influence - apart) + standard.pull(apart)
        return design.estimate(Linearisation(fit.values, influence), redo, domain, used)

    def _of_rows(self, weights: Floats) -> Floats:
        used = weights if len(self.regression.y) == len(weights) else weights[self.rows]
        if not used.any():
            raise AnalysisFailure("No complete row has a weight above 0.")
        return used
