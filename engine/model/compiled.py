"""An analysis model, compiled: which rows it can use, how it is fitted to them, and what its numbers are called."""

from collections.abc import Sequence

import numpy as np

from prespec.engine.checking.models import outcome_type
from prespec.engine.contract.family import Family, Regression
from prespec.engine.contract.result import Estimate, Exclusion, Findings, JointTest
from prespec.engine.data.codebook import Codebook
from prespec.engine.data.columns import Columns, Rows, observed, require_defined, row_count
from prespec.engine.data.recipe import Recipe
from prespec.engine.model.absent_levels import absence_notes, narrowed
from prespec.engine.model.frame import Frame
from prespec.engine.model.margins import Margins
from prespec.engine.stats.arrays import Floats, Mask
from prespec.engine.stats.design import Design
from prespec.engine.stats.inference import Inference, wald_estimates
from prespec.spec_schema.fields import Expr
from prespec.spec_schema.plan import ModelSpec
from prespec.spec_schema.problems import AnalysisFailure, listed
from prespec.spec_schema.syntax import Name
from prespec.spec_schema.terms import as_spline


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
        return self._domain(columns) if self._domain else np.broadcast_to(1.0, row_count(columns))

    def in_domain(self, columns: Columns) -> Mask:
        """The rows that are known to be inside the domain."""
        return np.asarray(self._domain(columns) == 1) if self._domain else np.ones(row_count(columns), dtype=bool)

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
            require_defined(expression, ~known & has_inputs & (domain == 1))
            rows &= known | has_inputs
        return rows

    def complete(self, columns: Columns) -> Mask:
        """The rows that are known to be in the domain and lack nothing that the model needs."""
        return self.answered(columns) & self.in_domain(columns)

    def exclusions(self, columns: Columns, used: Mask) -> list[Exclusion]:
        """Why the rows that are not `used` were left out."""
        domain = self.domain(columns)
        lacking = ~used & (domain == 1)
        names = [self.codebook.label(name) for name in self.spec.variables if (np.isnan(columns[name]) & lacking).any()]
        reasons = {
            "Outside the domain": domain == 0,
            "Not known to be in the domain": np.isnan(domain) & ~used,
            f"Missing {listed(names, 'or') or 'a value'}": lacking,
        }
        return [Exclusion(reason, int(rows.sum())) for reason, rows in reasons.items() if rows.any()]

    def frame(self, columns: Columns, *, margins: bool = True, within: Mask | None = None) -> Frame:
        """The complete rows, or those of them that are `within`."""
        rows = self.complete(columns) if within is None else self.complete(columns) & within
        if not rows.any():
            raise AnalysisFailure("No row of the domain is complete.")
        kept = Rows(columns, rows)
        offset = self.offset(kept) if self.offset else None
        outcome = str(self.spec.formula.outcome)
        regression = Regression(self.recipe.matrix(kept), self.outcome(kept), offset, self.recipe.names, outcome)
        return Frame(self.family, self.margins, rows, regression, list(self.margins.settings(kept)) if margins else [])

    def estimate(
        self, columns: Columns, design: Design, start: Floats | None = None, *, margins: bool = True
    ) -> Inference:
        """Fit the complete rows with the design's weights."""
        return self.frame(columns, margins=margins).estimate(design, self.in_domain(columns), start)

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
