"""A logistic model of being a complete record, on a study's variables."""

import numpy as np

from prespec.engine.data.columns import Rows
from prespec.engine.data.recipe import Recipe
from prespec.engine.data.study import Study
from prespec.engine.report.blocks import Column, Table
from prespec.engine.stats.arrays import Floats
from prespec.engine.stats.diagnosis import involved
from prespec.engine.stats.weighting import Response
from prespec.engine.weighting.pool import Pool
from prespec.spec_schema.problems import AnalysisFailure, listed
from prespec.spec_schema.terms import TermList


class ResponseModel:
    """Aliased columns are dropped and reported. A group in which everyone responded keeps its weights."""

    def __init__(self, study: Study, terms: TermList, pool: Pool, *, use_weights: bool = False) -> None:
        columns = Rows(study.columns, pool.eligible)
        self.recipe = Recipe(terms, study.codebook, columns)
        self.pool, self._sampling, self._use_weights = pool, study.design.weights, use_weights
        self.x = self.recipe.matrix(columns)
        if undefined := [n for n, column in zip(self.recipe.names, self.x.T, strict=True) if np.isnan(column).any()]:
            raise AnalysisFailure(f"The response model's {listed(undefined)} cannot be worked out for every row.")
        self.response = self._fit(self._sampling, None)
        self._require_respondents()

    def under(self, weights: Floats) -> Response:
        """The model under the sampling weights, or fitted again under a replicate's."""
        if weights is self._sampling:
            return self.response
        fit = self.response.fit
        return self._fit(weights, fit.coefficients if fit.runaway is None else None)

    @property
    def dropped(self) -> list[str]:
        return [name for name, aliased in zip(self.recipe.names, self.response.fit.aliased, strict=True) if aliased]

    @property
    def warnings(self) -> list[str]:
        """A level that no row has is in `dropped` and the table, but needs no warning."""
        columns = zip(self.recipe.columns, self.response.fit.aliased, self.x.T, strict=True)
        labels = [column.label for column, aliased, values in columns if aliased and values.any()]
        cause = "which never varied or followed from its other terms"
        return [f"The response model left out {listed(labels)}, {cause}."] if labels else []

    def table(self, caption: str = "The model of being a complete record.") -> Table:
        fit = self.response.fit
        endless = [] if fit.runaway is None else involved(self.x, fit.runaway, self.recipe.names)
        rows = [
            (column.label, None if column.name in endless or aliased else float(np.exp(np.clip(value, -700, 700))))
            for column, value, aliased in zip(self.recipe.columns, fit.coefficients, fit.aliased, strict=True)
        ]
        note = "No odds ratio is shown for a term that was left out, or that marks a group with no incomplete record."
        columns = [Column("Term"), Column("Odds ratio", "number")]
        return Table(caption, columns, rows[1:], note if any(ratio is None for _, ratio in rows[1:]) else "")

    def _fit(self, weights: Floats, start: Floats | None) -> Response:
        """Unweighted, a row counts once in the sample and as often as it is resampled in a replicate."""
        counts = weights if self._use_weights else weights / self._sampling
        return Response.fitted(self.x, self.pool.responded, self.pool.eligible, counts, start)

    def _require_respondents(self) -> None:
        """Fail where some rows have no chance of being complete, since no weight can then stand for them."""
        runaway = self.response.fit.runaway
        if runaway is not None and (hopeless := self.x @ runaway < -0.1).any():
            terms = listed(involved(self.x, runaway, self.recipe.names))
            raise AnalysisFailure(
                f"No complete record can stand for {hopeless.sum():,} rows, which {terms} of the response model set "
                "apart. Merge levels, or remove the term."
            )
