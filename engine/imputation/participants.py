"""Who takes part in an imputation, and what must be known of them."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from prespec.engine.contract.task import Task
from prespec.engine.data.columns import domain_or_everyone
from prespec.engine.imputation.options import ImputationOptions
from prespec.engine.stats.arrays import Mask
from prespec.engine.weighting.pool import Pool, gap_problems
from prespec.spec_schema.problems import AnalysisFailure, Problem


def imputation_pool(task: Task[Any]) -> Pool:
    """Who is eligible (the domain, if it is known for everyone), and who of them took part."""
    attrition, columns = task.options.attrition, task.study.columns
    domain = task.model.domain(columns)
    eligible = domain_or_everyone(domain)
    took_part = task.study.codebook.compile(attrition.responded)(columns) == 1 if attrition else eligible
    if not (eligible & took_part & (domain != 0)).any():
        raise AnalysisFailure("No row of the domain took part." if attrition else "No row is in the domain.")
    return Pool(eligible, eligible & took_part)


def imputed_rows(task: Task[Any]) -> Mask:
    """Those who took part; only those in the domain, if it is known for all of them."""
    rows, domain = imputation_pool(task).responded, task.model.domain(task.study.columns)
    return rows & domain_or_everyone(np.where(rows, domain, 0))


def imputation_data_problems(task: Task[Any]) -> Iterator[Problem]:
    options: ImputationOptions = task.options
    pool, study = imputation_pool(task), task.study
    if options.by:
        yield from gap_problems(task, imputed_rows(task), [options.by], "Groups must be known for every row.", "by")
    if attrition := options.attrition:
        hint = "A predictor of taking part must be known for everyone."
        yield from gap_problems(task, pool.eligible, attrition.predictors.variables, hint, "attrition", "predictors")
        unknown = pool.eligible & np.isnan(study.codebook.compile(attrition.responded)(study.columns))
        if unknown.any() and not any(map(study.awaits, attrition.responded.variables)):
            place = study.records.place(unknown)
            message = f"Whether {attrition.responded} is unknown in {unknown.sum():,} rows, first on {place}."
            hint = "Say what they count as, with is_missing(...)."
            yield task.request.problem(message, hint, "attrition", "responded")
