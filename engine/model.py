"""An analysis model, compiled: which rows it can use, how it is fitted to them, and what its numbers are called."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from prespec.engine.data.codebook import Codebook
from prespec.engine.data.columns import Columns, Rows, observed, row_count
from prespec.engine.data.recipe import Recipe
from prespec.engine.domains import absence_notes, narrowed
from prespec.engine.family import Family, Regression
from prespec.engine.margins import Margins
from prespec.engine.model_checks import outcome_type
from prespec.engine.result import Estimate, Exclusion, Findings, JointTest
from prespec.engine.stats.arrays import Floats, Mask
from prespec.engine.stats.design import Design
from prespec.engine.stats.inference import Inference, wald_estimates
from prespec.spec_schema.fields import Expr
from prespec.spec_schema.plan import ModelSpec
from prespec.spec_schema.problems import AnalysisFailure, listed
from prespec.spec_schema.syntax import Name
from prespec.spec_schema.terms import as_spline


@dataclass(frozen=True)
class Fit:
    """The coefficients, then the margins' quantities. Influence values have a row for every row of the study."""

    values: Floats
    influence: Floats
    standardising: Floats | None
    """The part of the last columns of `influence` that comes through the weights that were standardised over."""
    model_covariance: Floats | None
    model_df: float


@dataclass(frozen=True)
class Frame:
    """A model's complete rows as arrays, ready to be fitted under any weights."""

    model: "Model"
    rows: Mask
    regression: Regression
    settings: Sequence[Floats]

    def fit(self, weights: Floats, start: Floats | None = None, standardise_over: Floats | None = None) -> Fit:
        """Weights are given for every row of the study; those of incomplete rows are not read."""
        used = self._of_rows(weights)
        fit = self.model.family.fit(self.regression, used, start)
        if not self.settings:
            return Fit(fit.values, self._spread(fit.influence), None, fit.model_covariance, fit.model_df)
        population = used if standardise_over is None else standardise_over[self.rows]
        margins = self.model.margins.standardise(self.regression, self.settings, fit.values, population)
        count = len(fit.values)
        chain = np.vstack([np.eye(count), margins.gradient])
        influence = (chain @ fit.influence.T).T
        influence[:, count:] += margins.influence
        covariance = None
        if fit.model_covariance is not None:
            covariance = chain @ fit.model_covariance @ chain.T
            covariance[count:, count:] += margins.influence.T @ margins.influence
        values = np.concatenate([fit.values, margins.values])
        return Fit(values, self._spread(influence), self._spread(margins.influence), covariance, fit.model_df)

    def estimate(self, design: Design, domain: Mask, start: Floats | None = None) -> Inference:
        """Fit with the design's weights. Without a design, errors are the family's own."""
        fit = self.fit(design.weights, start)
        if not design.declared and fit.model_covariance is not None:
            return Inference(fit.values, fit.model_covariance, fit.model_df, design_based=False)
        return design.estimate(fit, lambda weights: self.refit(weights, fit.values), domain, self.rows)

    def refit(self, weights: Floats, near: Floats, standardise_over: Floats | None = None) -> Floats:
        """The values alone, under weights close to those that gave the values `near`."""
        beta = self.model.family.refit(self.regression, self._of_rows(weights), near[: len(self.regression.names)])
        if not self.settings:
            return beta
        population = self._of_rows(weights if standardise_over is None else standardise_over)
        return np.append(beta, self.model.margins.standardise(self.regression, self.settings, beta, population).values)

    def _of_rows(self, weights: Floats) -> Floats:
        used = weights if len(self.regression.y) == len(weights) else weights[self.rows]
        if not used.any():
            raise AnalysisFailure("No complete row has a weight above 0.")
        return used

    def _spread(self, influence: Floats) -> Floats:
        if len(influence) == len(self.rows):
            return influence
        full, rows = np.zeros((len(self.rows), influence.shape[1]), order="F"), np.flatnonzero(self.rows)
        for target, column in zip(full.T, influence.T, strict=True):
            target[rows] = column
        return full


class Model:
    """It holds no data: pass the study's columns, or completed ones. `columns` here fixes knots and levels."""

    def __init__(self, spec: ModelSpec, family: Family, codebook: Codebook, columns: Columns) -> None:
        self.spec, self.family = spec, family
        self.outcome = codebook.compile(spec.formula.outcome)
        self.offset = codebook.compile(spec.offset) if spec.offset else None
        self._domain = codebook.compile(spec.domain) if spec.domain else None
        within = Rows(columns, self.domain(columns) != 0)
        self.codebook = codebook = narrowed(codebook, spec.formula.terms.variables, within, self._domain)
        self.recipe = Recipe(spec.formula.terms, codebook, within)
        self.outcome_type = outcome_type(spec, codebook.variables)
        self.margins = Margins(spec.focus, self.recipe, codebook, family.link, self.outcome_type in ("binary", "count"))
        self.names = (*self.recipe.names, *self.margins.names)
        """Of every value in a `Fit`."""

    def domain(self, columns: Columns) -> Floats:
        """1 inside the domain, 0 outside and NaN where that is unknown."""
        return self._domain(columns) if self._domain else np.ones(row_count(columns))

    def answered(self, columns: Columns) -> Mask:
        """The rows, in the domain or out of it, that lack nothing the model needs."""
        domain = self.domain(columns)
        rows: Mask = ~np.isnan(domain)
        factors = [spline[0] if (spline := as_spline(f)) else f for f in self.spec.formula.terms.factors]
        for expression in filter(None, [self.spec.formula.outcome, self.spec.offset, *map(Expr, factors)]):
            tree = expression.tree
            known = np.isfinite(columns[tree.name] if isinstance(tree, Name) else self.codebook.compile(tree)(columns))
            if known.all():
                continue
            has_inputs = observed(columns, self.codebook.sources(expression.variables))
            if count := np.count_nonzero(~known & has_inputs & (domain == 1)):
                cause = "a division by zero, or the log or root of too low a number"
                raise AnalysisFailure(f"{expression} cannot be worked out for {count:,} rows: {cause}.")
            rows &= known | has_inputs
        return rows

    def complete(self, columns: Columns) -> Mask:
        """The rows that are known to be in the domain and lack nothing that the model needs."""
        return np.asarray(self.answered(columns) & (self.domain(columns) == 1))

    def exclusions(self, columns: Columns, used: Mask) -> list[Exclusion]:
        """Why the rows that are not `used` were left out."""
        domain = self.domain(columns)
        lacking = ~used & (domain == 1)
        names = [self.codebook.label(name) for name in self.spec.variables if np.isnan(columns[name][lacking]).any()]
        reasons = {
            "Outside the domain": domain == 0,
            "Not known to be in the domain": np.isnan(domain) & ~used,
            f"Missing {listed(names, 'or') or 'a value'}": lacking,
        }
        return [Exclusion(reason, int(rows.sum())) for reason, rows in reasons.items() if rows.any()]

    def frame(self, columns: Columns, *, margins: bool = True, within: Mask | None = None) -> Frame:
        rows = self.complete(columns) if within is None else self.complete(columns) & within
        if not rows.any():
            raise AnalysisFailure("No row of the domain is complete.")
        kept = Rows(columns, rows)
        offset = self.offset(kept) if self.offset else None
        outcome = str(self.spec.formula.outcome)
        regression = Regression(self.recipe.matrix(kept), self.outcome(kept), offset, self.recipe.names, outcome)
        return Frame(self, rows, regression, list(self.margins.settings(kept)) if margins else [])

    def estimate(
        self, columns: Columns, design: Design, start: Floats | None = None, *, margins: bool = True
    ) -> Inference:
        """Fit the complete rows with the design's weights."""
        return self.frame(columns, margins=margins).estimate(design, self.domain(columns) == 1, start)

    @property
    def joint_terms(self) -> dict[str, list[int]]:
        """The coefficients of each term that has several."""
        groups = {str(term): self.recipe.indices_of(term) for term in self.recipe.terms}
        return {term: indices for term, indices in groups.items() if len(indices) > 1}

    def summarise(self, inference: Inference, confidence: float) -> Findings:
        """Wald intervals and joint tests."""
        names = self.names[: len(inference.values)]
        estimates = wald_estimates(names, inference.values, inference.se, inference.df, confidence)
        return self.findings(estimates, [inference.joint_test(*term) for term in self.joint_terms.items()])

    def findings(self, estimates: Sequence[Estimate], tests: Sequence[JointTest] = ()) -> Findings:
        """Label estimates that follow `names`; those of the margins may be left off."""
        count, columns = len(self.recipe.names), self.recipe.columns
        labels = {str(term): self.recipe.label_of(term) for term in self.recipe.terms}
        labels |= {column.name: column.label for column in columns}
        focus = self.margins.indices or range(1, count) or [0]
        ratio = self.family.ratio(self.outcome_type, self.offset is not None)
        margins = self.margins.natural(estimates[count:])
        names, notes = [columns[index].name for index in focus], list(absence_notes(self.codebook))
        return Findings(estimates[:count], margins, tests, labels, names, ratio, notes)
