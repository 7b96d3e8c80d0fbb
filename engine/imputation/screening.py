"""Run the screen on the imputation models, and add what it finds to their predictors."""

from itertools import accumulate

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
    parts = [predictor.block.compute(columns) for predictor in predictors.all]
    for index, predictor in enumerate(predictors.all):
        parts[index] = np.where(observed(columns, predictor.variables)[:, None], parts[index], np.nan)
    ends = list(accumulate((part.shape[1] for part in parts), initial=0))
    if by:
        parts.append(study.columns[by][:, None] == np.unique(study.columns[by][scope.rows])[1:])
    base, targets = np.vstack([part.T for part in parts]).T, []
    for name, imputer in scope.imputers.items():
        if imputer.link:
            held = predictors.of_covariate(name) if name in scope.compatible else predictors.of_target(name)
            names = dict.fromkeys(
                variable for index in held for variable in predictors.all[index].variables if variable != by
            )
            without = [
                j
                for index in range(len(predictors.all))
                if index not in held
                for j in range(ends[index], ends[index + 1])
            ]
            values = np.where(scope.donors(name), study.columns[name], np.nan)
            targets.append(Target(name, imputer.link, base, list(names), values=values, without=without))
    screening = screen(study, targets, mode, scope.rows)
    for name in scope.imputers:
        for term in screening.added(name):
            predictors.add(term.label, term.names, term.matrix, "screen", term.variables, about=name)
    return screening
