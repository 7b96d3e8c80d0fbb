"""Fit the analysis model under adjusted weights, and report on those weights."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from prespec.engine.contract.result import Exclusion, Result
from prespec.engine.contract.task import Task
from prespec.engine.model.lopsided import lopsided_outcomes, lopsided_questions
from prespec.engine.prose import model_in_words, variance_in_words
from prespec.engine.report.blocks import Block
from prespec.engine.stats.arrays import Floats
from prespec.engine.stats.inference import Inference
from prespec.engine.stats.weighting import Adjust, Weights, rake
from prespec.engine.weighting.diagnostics import balance_table, spread, spread_table
from prespec.engine.weighting.options import calibration_in_words
from prespec.engine.weighting.pool import Pool, gap_problems
from prespec.spec_schema.problems import AnalysisFailure, Problem

_UNEVEN = 0.25
"""An adjustment that leaves less than this share of the effective sample size earns a warning."""
_TOLERATED_EXCESS = 1.5
"""In the weighted share of those who skip a question, in standard errors. Adjusting for its gate leaves none."""


@dataclass(frozen=True)
class Adjustment:
    """A method's way of reweighting complete records, and its account of it."""

    pool: Pool
    adjust: Adjust
    predictors: Sequence[str]
    """The variables whose balance is shown."""
    methods: str
    unstabilised: Adjust | None = None
    """The weights that stand for the population, where `adjust` gives others."""
    references: Sequence[str] = ()
    blocks: Sequence[Block] = ()
    warnings: Sequence[str] = ()
    details: dict[str, Any] = field(default_factory=dict)


def calibration_gaps(task: Task[Any], pool: Pool) -> Iterator[Problem]:
    hint = "A variable that is calibrated on must be known for every complete record."
    return gap_problems(task, pool.responded, task.options.calibrate, hint, "calibrate")


def weighted_result(task: Task[Any], adjustment: Adjustment) -> Result:
    """Calibrate if asked, fit, and describe. The task's options are `WeightingOptions`."""
    study, model, pool = task.study, task.model, adjustment.pool
    _require_even_chances(task, adjustment)
    adjust = _calibrated(task, pool, adjustment.adjust)
    population = _calibrated(task, pool, adjustment.unstabilised) if adjustment.unstabilised else None
    findings = model.summarise(_estimate(task, pool, adjust, population), task.confidence)
    if task.estimates_only:
        return Result(0, findings)
    complete = model.complete(study.columns)
    used, final = complete & pool.responded, adjust(study.design.weights).values
    exclusions = model.exclusions(study.columns, complete)
    if lost := int(np.count_nonzero(complete & ~used)):
        exclusions.append(Exclusion("Missing a predictor of response", lost))
    sampling, adjusted = study.design.weights[used], final[used]
    before, after = spread(sampling), spread(adjusted)
    blocks = [*adjustment.blocks, spread_table(before, after, spread(adjusted / sampling))]
    if adjustment.predictors:
        standing_for_all = population(study.design.weights).values if population else final
        blocks.append(balance_table(study, pool, standing_for_all, adjustment.predictors))
    warnings = list(adjustment.warnings)
    if (left := after.effective_size / before.effective_size) < _UNEVEN:
        warnings.append(
            f"The adjustment leaves {left:.0%} of the effective sample size: a few records carry much of the weight."
        )
    return Result(
        len(adjusted),
        findings,
        exclusions,
        _methods(task, adjustment, len(adjusted)),
        adjustment.references,
        blocks,
        warnings,
        details={**adjustment.details, "variables_used": adjustment.predictors, "weights": after},
        weights=final * used,
    )


def _require_even_chances(task: Task[Any], adjustment: Adjustment) -> None:
    """Being complete must not depend on the model's variables, given the predictors; these cases show that it does."""
    study, rows = task.study, adjustment.pool.eligible
    for fault, asked, _ in lopsided_questions(task.model, study, rows):
        if np.isnan(asked[rows]).any():
            raise AnalysisFailure(f"{fault} The weights would not undo that. Use method: mi.")
        sampling, skips = study.design.weights * rows, asked == 0
        added = (adjustment.unstabilised or adjustment.adjust)(study.design.weights).values - sampling
        gaps = added * (skips - np.average(skips, weights=sampling))
        if gaps.sum() > _TOLERATED_EXCESS * np.sqrt(gaps @ gaps):
            remedy = "Add a variable for being asked to the predictors or cells, or use method: mi."
            raise AnalysisFailure(f"{fault} The weights do not undo that. {remedy}")
    for fault in lopsided_outcomes(task.model, study, rows, adjustment.predictors):
        raise AnalysisFailure(f"{fault} The weights would not undo that. Use method: mi.")


def _calibrated(task: Task[Any], pool: Pool, adjust: Adjust) -> Adjust:
    """The adjustment with calibration added, done once for the sampling weights, and frozen if `variance` is fixed."""
    margins = []
    grand_total = max((math.fsum(totals.values()) for totals in task.options.calibrate.values()), default=0)
    for name, given in sorted(task.options.calibrate.items(), key=lambda item: sorted(item[1].values())):
        names = task.study.codebook.variables[name].level_names
        levels = np.where(pool.responded, task.study.columns[name], 0).astype(np.intp)
        if len(empty := np.flatnonzero(np.bincount(levels, pool.responded, len(names)) == 0)):
            raise AnalysisFailure(f"No complete record has {name}[{names[empty[0]]}], so its total cannot be met.")
        totals = np.array([given[level] for level in names])
        margins.append((levels, totals * (grand_total / totals.sum())))

    def raked(weights: Floats) -> Weights:
        return rake(adjust(weights), margins) if margins else adjust(weights)

    sampling = task.study.design.weights
    full = raked(sampling)
    if task.options.variance == "fixed":
        return lambda weights: Weights(full.values * (weights / sampling), lambda influence: influence)
    return lambda weights: full if weights is sampling else raked(weights)


def _estimate(task: Task[Any], pool: Pool, adjust: Adjust, population: Adjust | None) -> Inference:
    columns = task.study.columns
    frame = task.model.frame(columns, within=pool.responded)
    used = frame.rows if task.options.variance == "fixed" else pool.eligible
    return frame.estimate_adjusted(task.study.design, task.model.in_domain(columns), used, adjust, population)


def _methods(task: Task[Any], adjustment: Adjustment, rows: int) -> str:
    calibration = calibration_in_words(task.request)
    if task.options.variance == "fixed":
        allowance = "They take the final weights as known."
    elif task.study.design.replicates:
        allowance = "The adjustment was redone in each replicate."
    else:
        allowance = "They allow for the weights having been estimated."
    sentences = [
        adjustment.methods,
        calibration and f"The weights were then {calibration}.",
        f"With these weights we fitted {model_in_words(task.request)} to {rows:,} complete records.",
        variance_in_words(task.request.plan),
        allowance,
    ]
    return " ".join(filter(None, sentences))
