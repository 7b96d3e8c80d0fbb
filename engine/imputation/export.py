"""The completed data in long form: `.imp` is 0 for the data as observed, and `.id` numbers the rows."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from prespec.engine.data.columns import Columns
from prespec.engine.imputation.job import units_of
from prespec.engine.imputation.runs import Run, chains
from prespec.engine.imputation.setup import Imputation
from prespec.spec_schema.dependencies import ancestry

if TYPE_CHECKING:
    import pandas as pd


def completed_tables(imputation: Imputation, run: Run, deltas: Sequence[float]) -> Iterator["pd.DataFrame"]:
    """Draws the run's imputations again, one at a time, so that none has to be kept."""
    fixed = _design_columns(imputation)
    yield _table(imputation, 0, fixed, imputation.job.columns)
    for numbers in units_of(run.pooled.count):
        for number, (workspace, _) in zip(numbers, chains(imputation.job, numbers, run.sweeps, deltas), strict=True):
            yield _table(imputation, number + 1, fixed, workspace.completed())


def _design_columns(imputation: Imputation) -> dict[str, Any]:
    plan, records, fixed = imputation.task.request.plan, imputation.task.study.records, {}
    design = plan.design
    labelled = [plan.data.id, *((design.strata, *design.cluster) if design else ())]
    for column in filter(None, labelled):
        codes, labels = records.identifiers(column, ("design",))
        fixed[column] = np.array(list(labels), dtype=object)[codes]
    fixed |= {column: records.numbers(column) for column in (design.columns if design else ()) if column not in fixed}
    if imputation.job.analysis.response:
        fixed[".weight"] = imputation.job.analysis.weights
    return fixed


def _table(imputation: Imputation, number: int, fixed: dict[str, Any], columns: Columns) -> "pd.DataFrame":
    import pandas as pd

    task = imputation.task
    variables = task.study.codebook.variables
    table = {".imp": number, ".id": np.arange(1, task.study.rows + 1), **fixed}
    used = (*task.request.spec.variables, *imputation.predictors.terms.variables, *filter(None, [task.options.by]))
    for name in ancestry(variables, used):
        values = columns[name]
        if variables[name].is_factor:
            codes = np.nan_to_num(values, nan=-1).astype(int)
            table[name] = pd.Categorical.from_codes(codes, pd.Index(variables[name].level_names))
        else:
            table[name] = pd.Series(values).astype("Int64") if variables[name].type in ("binary", "count") else values
    return pd.DataFrame(table)
