"""A logistic model of being a complete record, on fully observed variables, with design-based errors."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from prespec.engine.contract.result import Estimate
from prespec.engine.data.recipe import Recipe
from prespec.engine.description.sample import Sample
from prespec.engine.stats.arrays import Floats
from prespec.engine.stats.diagnosis import involved
from prespec.engine.stats.glm import GlmFit, fit_glm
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
    found: dict[str, Any] = {"left_out": [name for name in usable if name not in chosen], "terms": [], "separating": []}
    try:
        return found | _fitted(sample, [name for name in usable if name in chosen], confidence)
    except AnalysisFailure as failure:
        return found | {"message": str(failure)}


def _fitted(sample: Sample, names: Sequence[str], confidence: float) -> dict[str, Any]:
    """Variables that set apart only complete or only incomplete rows are named, and the rest are fitted again."""
    y, separating = sample.complete.astype(float), set[str]()
    while kept := [name for name in names if name not in separating]:
        recipe = Recipe(TermList.main_effects(kept), sample.study.codebook, sample.columns)
        x = recipe.matrix(sample.columns)
        fit = fit_glm(x, y, "logit", sample.weights)
        if fit.runaway is None:
            break
        endless = involved(x, fit.runaway, recipe.names)
        separating |= {name for c in recipe.columns if c.name in endless for name in c.term.variables} or set(kept)
    found: dict[str, Any] = {"separating": [name for name in names if name in separating]}
    if not kept:
        return found
    inference = _inference(sample, fit, x, y)
    estimates = wald_estimates(recipe.names, inference.values, inference.se, inference.df, confidence)
    terms = [
        {"label": column.label, **vars(Estimate(column.name, None) if aliased else estimate)}
        for column, estimate, aliased, values in zip(recipe.columns, estimates, fit.aliased, x.T, strict=True)
        if column.parts and values.any()
    ]
    return found | {"terms": [{key: term[key] for key in term if key != "df"} for term in terms]}


def _inference(sample: Sample, fit: GlmFit, x: Floats, y: Floats) -> Inference:
    design = sample.study.design
    if not design.declared:
        return Inference(fit.coefficients, fit.bread, np.inf, design_based=False)
    influence = fit.influence(x, y, sample.weights)
    if not sample.eligible.all():
        influence, within = np.zeros((len(sample.eligible), x.shape[1]), order="F"), influence
        influence[sample.eligible] = within
    covariance = design.covariance(influence, sample.eligible)
    return Inference(fit.coefficients, covariance, design.degrees_of_freedom(sample.eligible))
