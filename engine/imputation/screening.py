"""Run the screen on the imputation models, and add what it finds to their predictors."""

import numpy as np

from prespec.engine.api.screening import ScreenMode
from prespec.engine.data.columns import Overlay, observed
from prespec.engine.imputation.predictors import Predictors
from prespec.engine.stats.screening import Screening, Target, screen


def screen_models(predictors: Predictors, mode: ScreenMode, by: str | None) -> Screening:
    """Groups of `by` are screened together, with their own intercepts; their own slopes they have already."""
    scope, study = predictors.scope, predictors.scope.study
    if mode == "off" or not scope.imputers:
        return Screening(mode)
    columns = Overlay(study.columns, predictors.columns)
    blocks = [np.where(observed(columns, p.variables), p.block.compute(columns).T, np.nan) for p in predictors.all]
    groups = [1.0 * (study.columns[by] == level) for level in np.unique(study.columns[by][scope.rows])] if by else []
    targets = []
    for name, imputer in scope.imputers.items():
        if link := "log" if name == scope.log_linear else imputer.link:
            held = predictors.of_covariate(name) if name in scope.compatible else predictors.of_target(name)
            base = [column for index in held for column in blocks[index]] + groups
            variables = dict.fromkeys(each for index in held for each in predictors.all[index].variables if each != by)
            values = np.where(scope.donors(name), study.columns[name], np.nan)
            targets.append(Target(name, link, base, list(variables), values=values))
    screening = screen(study, targets, mode, scope.rows)
    for name in scope.imputers:
        for term in screening.added(name):
            predictors.add(term.label, term.names, term.matrix, "screen", term.variables, about=name)
    return screening
