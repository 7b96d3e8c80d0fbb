"""What a quick look at the data shows to be wrong with a selection model."""

from collections.abc import Iterator
from math import prod

import numpy as np

from prespec.engine.api import Problem, listed
from prespec.engine.api.numeric import Columns, Rows, Task
from prespec.plugins.sm.factorisation import Factorisation
from prespec.plugins.sm.options import SelectionOptions

MOST_COMBINATIONS = 10_000
"""Of the levels of the binary and categorical variables that one row lacks."""


def data_problems(task: Task[SelectionOptions]) -> Iterator[Problem]:
    plan = Factorisation(task.request)
    columns = Rows(task.study.columns, task.model.in_domain(task.study.columns))
    missing = {name: int(np.isnan(columns[name]).sum()) for name in plan.variables}
    modelled = [step.variable for step in plan.steps(missing)[:-1]]
    if unseen := [name for name in modelled if missing[name] == columns.count]:
        yield task.request.problem(
            f"No row of the domain has a value of {listed(unseen, 'or')}, so none can be modelled."
        )
        return
    yield from _subgroup_problems(task, plan.outcome, columns)
    levels = {name: len(plan.variables[name].level_names) for name in modelled if plan.variables[name].level_names}
    sizes = sum((np.log(count) * np.isnan(columns[name]) for name, count in levels.items()), np.zeros(columns.count))
    worst = [name for name in levels if np.isnan(columns[name][sizes.argmax()])]
    if (combinations := prod(levels[name] for name in worst)) > MOST_COMBINATIONS:
        message = (
            f"A row lacks {listed(worst)}: {combinations:,} combinations, over the limit of {MOST_COMBINATIONS:,}."
        )
        yield task.request.problem(message, "Use fewer auxiliaries, merge levels, or use narfcs.")


def _subgroup_problems(task: Task[SelectionOptions], outcome: str, columns: Columns) -> Iterator[Problem]:
    def problem(message: str, hint: str) -> Problem:
        return task.request.problem(message, hint, "delta", outcome)

    lacking = np.isnan(columns[outcome])
    taken = np.zeros(len(lacking), dtype=bool)
    for prior in task.options.delta[outcome]:
        rows = task.study.codebook.compile(prior.where)(columns) if prior.where else np.ones(len(lacking))
        place = f" where {prior.where}" if prior.where else ""
        if unknown := np.isnan(rows).sum():
            yield problem(f"Whether {prior.where} is unknown for {unknown:,} rows.", "Use complete variables.")
        elif not (lacking & (rows == 1)).any():
            yield problem(f"'{outcome}' has no missing value{place}, so this delta would do nothing.", "Remove it.")
        elif lacking[rows == 1].all():
            yield problem(f"'{outcome}' is never observed{place}.", "Use a wider group, or use narfcs.")
        elif (taken & (rows == 1)).any():
            yield problem(f"The rows{place} overlap those of an earlier prior.", "Make the conditions exclusive.")
        taken |= rows == 1
