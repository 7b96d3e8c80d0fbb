"""Run the screen on the imputation models, and add what it finds to their predictors."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import bdtrc

from prespec.engine.api.screening import ScreenMode
from prespec.engine.contract.task import Task
from prespec.engine.data.columns import Overlay, observed
from prespec.engine.imputation.predictors import WEIGHT, Predictors
from prespec.engine.imputation.scope import Scope
from prespec.engine.stats.arrays import Floats
from prespec.engine.stats.screening import Screening, Target, screen
from prespec.spec_schema.variables import Variable

_FAR, _LEVEL = 3, 0.01
_WEIGHT = Variable(type="continuous", label="the weight")
"""The screen takes it for a variable: an effect that varies with it differs between the sample and the population."""


def screen_models(predictors: Predictors, mode: ScreenMode, by: str | None) -> Screening:
    """Groups of `by` are screened together, with their own intercepts; their own slopes they have already."""
    scope, study = predictors.scope, predictors.scope.study
    if mode == "off" or not scope.imputers:
        return Screening(mode)
    columns = Overlay(study.columns, predictors.columns)
    weight = {WEIGHT: _WEIGHT} if WEIGHT in predictors.columns else {}
    blocks = [np.where(observed(columns, p.variables), p.block.compute(columns).T, np.nan) for p in predictors.all]
    groups = [1.0 * (study.columns[by] == level) for level in np.unique(study.columns[by][scope.rows])] if by else []
    targets = []
    for name, imputer in scope.imputers.items():
        if link := "log" if name == scope.log_linear else imputer.link:
            held = predictors.of_covariate(name) if name in scope.compatible else predictors.of_target(name)
            base = [column for index in held for column in blocks[index]] + groups
            variables = dict.fromkeys(each for index in held for each in predictors.all[index].variables if each != by)
            values = np.where(scope.donors(name), study.columns[name], np.nan)
            targets.append(Target(name, link, base, [*variables, *weight], values=values))
    codebook = replace(study.codebook, variables={**study.codebook.variables, **weight})
    screening = screen(replace(study, columns=columns, codebook=codebook), targets, mode, scope.rows)
    for name in scope.imputers:
        for term in screening.added(name):
            read = tuple(variable for variable in term.variables if variable != WEIGHT)
            predictors.add(term.label, term.names, term.matrix, "screen", read, about=name)
    return screening


def outrun_covariates(task: Task[Any], scope: Scope, screening: Screening) -> list[str]:
    """The covariates whose curve in the outcome flattens in a long tail, where they are missing more than elsewhere.

    The curve says little out there, where the rows have the most leverage. The analysis model says more.
    """
    columns, found = scope.study.columns, []
    for name in scope.study.codebook.sources(task.request.spec.formula.terms.variables, gates=False):
        curves = {term.variables[0] for term in screening.added(name) if len(term.variables) == 1}
        for outcome in curves & scope.downstream if name not in task.options.imputers else ():
            rows = (scope.donors(name) | scope.missing(name)) & ~np.isnan(columns[outcome])
            if any(_is_lost_in_flat_tail(columns[name][rows], sign * columns[outcome][rows]) for sign in (1, -1)):
                found.append(name)
    return found


def _is_lost_in_flat_tail(x: Floats, y: Floats) -> bool:
    """For the upper tail. Flat is under half the overall slope, in the last tenth of the rows that hold x."""
    lost, far = np.isnan(x), y > y.mean() + _FAR * y.std()
    if not bdtrc(np.sum(lost & far) - 1, far.sum(), lost.mean()) < _LEVEL:
        return False
    x, y = x[~lost], y[~lost]
    tail = y >= np.quantile(y, 0.9)
    overall, outer = (np.cov(x[rows], y[rows])[0, 1] / (y[rows].var() or np.inf) for rows in (slice(None), tail))
    return bool(outer * overall < overall**2 / 2)
