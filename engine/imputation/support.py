"""Can the observed data tell each coefficient? Otherwise the imputations would make it up."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from prespec.engine.data.columns import Rows, observed
from prespec.engine.imputation.posing import Group
from prespec.engine.imputation.predictors import Predictor, Predictors
from prespec.engine.stats.aliasing import aliased_columns
from prespec.engine.stats.imputation.sampler import Sampler
from prespec.engine.stats.screening.candidates import centred
from prespec.spec_schema.dependencies import ancestry
from prespec.spec_schema.problems import AnalysisFailure, listed


@dataclass(frozen=True)
class Omission:
    """A predictor's column that a variable's model could not hold in one group."""

    variable: str
    where: str
    predictor: Predictor
    column: str
    unsupported: bool
    """Whether the variable was imputed in rows unlike any observed, other than in its own gate or an indicator."""


def omissions(predictors: Predictors, groups: Sequence[Group], samplers: Sequence[Sampler]) -> Iterator[Omission]:
    for group, sampler in zip(groups, samplers, strict=True):
        for visit in sampler.visits:
            gates = set(ancestry(predictors.scope.study.codebook.variables, [visit.target.name]))
            for column in dict.fromkeys(column for frame in visit.frames for column in frame.left_out):
                predictor = predictors.all[column.block]
                expected = predictor.role == "indicator" or not gates.isdisjoint(predictor.variables)
                unsupported = column.extrapolates and not expected
                yield Omission(visit.target.name, group.where, predictor, column.name, unsupported)


def require_observed_outcomes(predictors: Predictors, omitted: Sequence[Omission]) -> None:
    """Fail if only imputed outcomes could tell a coefficient of the analysis model."""
    terms = [one for one in omitted if one.unsupported and one.predictor.role == "model"]
    if lost := [one for one in terms if one.variable in predictors.scope.downstream]:
        name, where = lost[0].variable, lost[0].where
        columns = listed(one.column for one in lost if (one.variable, one.where) == (name, where))
        raise AnalysisFailure(
            f"Among the rows in which '{name}' is observed{where}, {columns} never varies, or follows from other "
            "terms. No data tell its effect on the missing values. Merge levels, or remove the term."
        )


def require_joint_observation(predictors: Predictors) -> None:
    """Each incomplete term of the analysis model must vary among the rows in which it and the outcome are observed."""
    scope, study = predictors.scope, predictors.scope.study
    variables = study.codebook.variables
    outcomes = [name for name in variables if name in scope.downstream and not variables[name].derive]
    terms = [term for term in predictors.all if term.role == "model" and set(term.variables) & set(scope.filled)]
    for outcome, term in product(outcomes, terms):
        rows = scope.rows & observed(study.columns, [outcome, *term.variables])
        if rows.any():
            values = centred(term.block.compute(Rows(study.columns, rows)))
            if lost := aliased_columns(values.T @ values):
                names = listed(term.block.names[column] for column in lost)
                raise AnalysisFailure(
                    f"Among the rows in which '{outcome}' and {term.block.label} are both observed, {names} never "
                    "varies, or follows from the other levels. No data tell its effect. Merge levels, or remove "
                    "the term."
                )
        for source in study.codebook.sources(term.variables, gates=False):
            if not np.any(scope.rows & observed(study.columns, [outcome, source])):
                raise AnalysisFailure(
                    f"'{outcome}' and '{source}' are never observed together, so no data tell how they are related."
                )
