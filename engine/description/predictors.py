"""A logistic model of being a complete record, on fully observed variables, with design-based errors."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from prespec.engine.data.recipe import Recipe
from prespec.engine.description.sample import Sample
from prespec.engine.stats.diagnosis import involved
from prespec.engine.stats.glm import fit_glm
from prespec.engine.stats.inference import Inference, wald_estimates
from prespec.spec_schema.problems import AnalysisFailure
from prespec.spec_schema.terms import TermList

MOST_COLUMNS = 30
ROWS_PER_COLUMN = 5
"""Of the smaller group, complete or incomplete."""


def predictors_of_completeness(
    sample: Sample, own: Sequence[str], comparison: Sequence[Mapping[str, Any]], confidence: float
) -> dict[str, Any]:
    """The model's own variables come first, then others by how far the two groups differ, while there is room."""
    gaps: dict[str, float] = {}
    for row in comparison:
        gaps[row["name"]] = max(gaps.get(row["name"], 0), abs(row["difference"] or 0))
    usable = [name for name in gaps if np.ptp(sample.columns[name]) > 0]
    room = min(MOST_COLUMNS, max(1, np.bincount(sample.complete).min() // ROWS_PER_COLUMN))
    chosen = set()
    for name in sorted(usable, key=lambda name: (name not in own, -gaps[name])):
        if (needed := max(1, len(sample.variables[name].level_names) - 1)) <= room:
            chosen.add(name)
            room -= needed
    found: dict[str, Any] = {"left_out": [name for name in usable if name not in chosen], "terms": []}
    try:
        return found | {"terms": _terms(sample, [name for name in usable if name in chosen], confidence)}
    except AnalysisFailure as failure:
        return found | {"message": str(failure)}


def _terms(sample: Sample, names: Sequence[str], confidence: float) -> list[dict[str, Any]]:
    """Where a term sets apart rows that are all complete or all incomplete, the others are fitted to the rest."""
    if not names:
        return []
    design = sample.study.design
    recipe = Recipe(TermList.main_effects(names), sample.study.codebook, sample.columns)
    x, y = recipe.matrix(sample.columns), sample.complete.astype(float)
    fit = fit_glm(x, y, "logit", sample.weights)
    influence = fit.influence(x, y, sample.weights)
    if not sample.eligible.all():
        influence, within = np.zeros((len(sample.eligible), x.shape[1]), order="F"), influence
        influence[sample.eligible] = within
    inference = Inference(fit.coefficients, design.covariance(influence), design.degrees_of_freedom(sample.eligible))
    if not design.declared:
        inference = Inference(fit.coefficients, fit.bread, np.inf, design_based=False)
    separating = [] if fit.runaway is None else involved(x, fit.runaway, recipe.names)
    estimates = wald_estimates(recipe.names, inference.values, inference.se, inference.df, confidence)
    terms = []
    for column, estimate, aliased in list(zip(recipe.columns, estimates, fit.aliased, strict=True))[1:]:
        state = "aliased" if aliased else "separates" if column.name in separating else "ok"
        numbers = {
            key: getattr(estimate, key) if state == "ok" else None for key in ("estimate", "lower", "upper", "p")
        }
        terms.append({"term": column.name, "label": column.label, "state": state, **numbers})
    return terms
