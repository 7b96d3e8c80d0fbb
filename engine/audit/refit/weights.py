"""The weights of `cc`, `ipw` and `nrcw`, from their definitions in the manual."""

from typing import Any

import numpy as np
import pandas as pd

from prespec.engine.audit.refit.fitting import coefficients
from prespec.engine.audit.refit.matrix import named_columns, stacked
from prespec.engine.contract.task import Task
from prespec.engine.stats.arrays import Floats, Mask
from prespec.spec_schema.terms import TermList

_RAKING_SWEEPS = 10_000


def rebuilt_weights(task: Task[Any], domain: Floats, complete: Mask) -> Floats | None:
    """Each row's final weight, up to a constant. None for another method, or if the data chose predictors or cells."""
    options = task.options
    if options.method == "cc":
        return np.asarray(task.study.design.weights * complete)
    if options.method not in ("ipw", "nrcw") or options.select:
        return None
    eligible = (domain == 1) | bool(options.calibrate or np.isnan(domain).any())
    responded = eligible & np.where(domain == 1, complete, task.model.answered(task.study.columns))
    adjust = _inverse_probability if options.method == "ipw" else _cell_weighted
    weights = adjust(task, eligible, responded)
    return None if weights is None else _raked(task, weights) * complete


def _inverse_probability(task: Task[Any], eligible: Mask, responded: Mask) -> Floats:
    options, study = task.options, task.study
    for name in (options.predictors + (options.stabilize or ())).variables:
        eligible = eligible & ~np.isnan(study.columns[name])
    factor = 1 / _probability(task, options.predictors, eligible, responded)
    if options.stabilize is not None:
        factor *= _probability(task, options.stabilize, eligible, responded)
    if options.trim:
        factor = np.minimum(factor, np.quantile(factor[eligible & responded], options.trim))
    return np.asarray(study.design.weights * factor * (eligible & responded))


def _probability(task: Task[Any], terms: TermList, eligible: Mask, responded: Mask) -> Floats:
    x = stacked(named_columns(task.study, terms, eligible).values(), eligible)
    counts = task.study.design.weights[eligible] if task.options.use_weights else np.ones(len(x))
    slopes = coefficients("logit", x, responded[eligible].astype(float), counts, np.zeros(x.shape[1]))
    probability = np.ones(len(eligible))
    probability[eligible] = 1 / (1 + np.exp(-x @ slopes))
    return probability


def _cell_weighted(task: Task[Any], eligible: Mask, responded: Mask) -> Floats | None:
    sampling = task.study.design.weights
    rows = pd.DataFrame({"total": sampling, "kept": sampling * responded, "respondents": responded})[eligible]
    sums = rows.groupby([task.study.columns[name][eligible] for name in task.options.cells]).transform("sum")
    if sums["respondents"].min() < task.options.min_respondents:
        return None
    weights = np.zeros(len(eligible))
    weights[eligible] = rows["kept"] * sums["total"] / sums["kept"]
    return weights


def _raked(task: Task[Any], weights: Floats) -> Floats:
    """Scale each level to its share of the population, over and over, until no weight moves."""
    study = task.study
    weights = weights / weights.sum()
    shares = [
        (study.columns[name] == index, totals[level] / sum(totals.values()))
        for name, totals in task.options.calibrate.items()
        for index, level in enumerate(study.codebook.variables[name].level_names)
    ]
    for _ in range(_RAKING_SWEEPS):
        before = weights.copy()
        for rows, share in shares:
            weights[rows] *= share / weights[rows].sum()
        if np.allclose(weights, before, rtol=1e-12, atol=0):
            break
    return np.asarray(weights)
