"""From a task to a job that is ready to impute."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil
from typing import Any

from prespec.engine.contract.task import Task
from prespec.engine.imputation.analysis import Analysis
from prespec.engine.imputation.auxiliaries import chosen_terms, select_auxiliaries
from prespec.engine.imputation.job import SET_UP, Job, Shift, Workspace
from prespec.engine.imputation.options import FEWEST_DEFAULT_IMPUTATIONS
from prespec.engine.imputation.participants import imputation_pool, imputed_rows
from prespec.engine.imputation.posing import Group, Poser
from prespec.engine.imputation.predictors import Predictors
from prespec.engine.imputation.scope import Scope
from prespec.engine.imputation.screening import outrun_covariates, screen_models
from prespec.engine.imputation.support import Omission, omissions, require_joint_observation, require_observed_outcomes
from prespec.engine.selection.terms import Selection
from prespec.engine.stats.imputation.sampler import Sampler
from prespec.engine.stats.screening import Screening
from prespec.engine.weighting.response import ResponseModel
from prespec.spec_schema import limits
from prespec.spec_schema.problems import AnalysisFailure

QUICK_IMPUTATIONS = 5

_CELLS_WORTH_COMPILING = 100_000_000
_CELLS_A_VISIT, _CELLS_A_FIT = 20_000, 60_000
"""What Python adds to each, as the cells that it could have read in that time."""
_PILOT_SWEEPS = 1


@dataclass(frozen=True)
class Imputation:
    """An analysis's imputation models, set up on the data."""

    task: Task[Any]
    predictors: Predictors
    selections: dict[str, Selection]
    screening: Screening
    omissions: Sequence[Omission]
    job: Job
    rows_used: int

    @property
    def scope(self) -> Scope:
        return self.predictors.scope

    def count(self, stated: int | None) -> int:
        """How many imputations to make. Complete data are analysed once."""
        count = stated or _default_count(self.scope) if self.job.targets else 1
        return min(count, QUICK_IMPUTATIONS) if self.task.quick else count


def prepare_imputation(
    task: Task[Any],
    shifts: Sequence[Shift] = (),
    centre: Sequence[float] = (),
    *,
    indicators: bool = False,
    chains: int = 0,
) -> Imputation:
    """`centre` holds a typical delta for each shift; `chains` are to come besides one set of imputations."""
    options, study = task.options, task.study
    response = None
    if attrition := options.attrition:
        response = ResponseModel(study, attrition.predictors, imputation_pool(task), use_weights=attrition.use_weights)
    analysis, domain = Analysis(task.model, study.design, response), task.model.domain(study.columns)
    rows = imputed_rows(task)
    selections = select_auxiliaries(task, rows)
    auxiliary = options.stated_auxiliary + chosen_terms(task, selections)

    def screened(outrun: Sequence[str]) -> tuple[Predictors, Screening]:
        scope = Scope.of(task, rows, auxiliary, [shift.variable for shift in shifts], outrun)
        predictors = Predictors(task, scope, analysis.weights, indicators)
        return predictors, screen_models(predictors, options.screen, options.by)

    predictors, screening = screened(())
    if options.compatible and (outrun := outrun_covariates(task, predictors.scope, screening)):
        predictors, screening = screened(outrun)
    scope = predictors.scope
    poser = Poser(task, predictors)
    groups, rng = poser.groups(), task.rng(SET_UP)
    compiled = (
        _chain_cost(groups, options.iterations) * (chains + (options.imputations or _default_count(scope)))
        > _CELLS_WORTH_COMPILING
    )
    samplers = [Sampler(group.problem, rng, compiled=compiled) for group in groups]
    require_joint_observation(predictors)
    require_observed_outcomes(predictors, omitted := list(omissions(predictors, groups, samplers)))
    job = Job(groups, samplers, study.columns, list(scope.imputers), shifts, analysis, task.streams)

    pilot = Workspace(job, samplers)
    pilot.impute(rng, _PILOT_SWEEPS, centre)
    first = analysis(completed := pilot.completed(), None, margins=False)
    on_table = len(groups) == 1 and len(groups[0].rows) == rows.sum() and (domain[rows] == 1).all()
    plain = not first.design_based and task.model.family.link in ("identity", "logit") and not task.model.offset
    terms = predictors.of_model
    job = replace(job, start=first.values, direct=(poser.response, terms) if on_table and plain else None)
    return Imputation(task, predictors, selections, screening, omitted, job, int(analysis.rows(completed).sum()))


def _default_count(scope: Scope) -> int:
    """The percentage of incomplete rows (White, Royston and Wood 2011)."""
    return max(FEWEST_DEFAULT_IMPUTATIONS, ceil(100 * int(scope.incomplete.sum()) / int(scope.rows.sum())))


def _chain_cost(groups: Sequence[Group], sweeps: int) -> int:
    """In cells read. A problem too large for memory is refused here."""
    cells = _CELLS_A_FIT
    for group in groups:
        problem, width = group.problem, sum(len(block.names) for block in group.problem.blocks)
        if width > limits.MODEL_COLUMNS or width * len(group.rows) > limits.MATRIX_CELLS:
            limit = f"the limits are {limits.MODEL_COLUMNS:,} columns and {limits.MATRIX_CELLS:,} cells"
            raise AnalysisFailure(f"The imputation models need {width:,} columns; {limit}. Use fewer predictors.")
        cells += (len(group.rows) * width + _CELLS_A_VISIT) * len(problem.targets) * (1 + sweeps * problem.needs_sweeps)
    return cells
