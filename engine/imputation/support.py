"""Can the observed data tell each coefficient? Otherwise the imputations would make it up."""

from itertools import product

import numpy as np

from prespec.engine.data.columns import Rows, observed
from prespec.engine.imputation.predictors import Predictors
from prespec.engine.stats.imputation.quadratic import aliased_columns
from prespec.spec_schema.problems import AnalysisFailure, listed


def require_joint_observation(predictors: Predictors) -> None:
    """Each incomplete term of the analysis model must vary among the rows in which it and the outcome are observed."""
    scope, study = predictors.scope, predictors.scope.study
    variables = study.codebook.variables
    outcomes = [name for name in variables if name in scope.downstream and not variables[name].derive]
    terms = [term for term in predictors.all if term.role == "model" and set(term.variables) & set(scope.filled)]
    for outcome, term in product(outcomes, terms):
        rows = scope.rows & observed(study.columns, [outcome, *term.variables])
        if rows.any():
            values = term.block.compute(Rows(study.columns, rows))
            centred = values - values[0]
            centred -= centred.mean(axis=0)
            if lost := aliased_columns(centred.T @ centred):
                names = listed(term.block.names[column] for column in lost)
                raise AnalysisFailure(
                    f"Among the rows in which '{outcome}' and {term.block.label} are both observed, {names} never "
                    "varies, or follows from the other levels. No data tell its effect. Merge "
                    "levels, or remove the term."
                )
        for source in study.codebook.sources(term.variables, gates=False):
            if not np.any(scope.rows & observed(study.columns, [outcome, source])):
                raise AnalysisFailure(
                    f"'{outcome}' and '{source}' are never observed together, so no data tell how they are related."
                )
