"""The plan's deltas on the data: the rows that each reaches, and its distribution."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from prespec.engine.api import Prior, Problem
from prespec.engine.api.numeric import Floats, Task
from prespec.engine.api.priors import Distribution, stated_distribution
from prespec.engine.api.sampler import (
    Shift,
    imputation_data_problems,
    imputed_rows,
)
from prespec.plugins.narfcs.options import NarfcsOptions, ordered_priors
from prespec.plugins.narfcs.wording import scale_of

CHECKED_CHAINS = 20
"""Under a random delta, this many chains at its centre show whether the sweeps suffice."""


@dataclass(frozen=True)
class Delta:
    prior: Prior
    shift: Shift
    distribution: Distribution | None
    scale: float
    """The size of a moderate delta: the variable's standard deviation, or 1 on a log scale."""

    @property
    def variable(self) -> str:
        return self.shift.variable

    @property
    def centre(self) -> float:
        """Its value or its mean; 0 for a grid, and until it has been calibrated."""
        return self.distribution.mean if self.distribution else self.prior.fixed or 0.0


def _condition(task: Task[NarfcsOptions], prior: Prior) -> Floats:
    study = task.study
    return study.codebook.compile(prior.where)(study.columns) if prior.where else np.ones(study.rows)


def stated_deltas(task: Task[NarfcsOptions]) -> list[Delta]:
    deltas = []
    for name, prior in ordered_priors(task.request):
        level = int(task.study.codebook.variables[name].value_of(prior.level)) if prior.level else None
        observed = task.study.columns[name][~np.isnan(task.study.columns[name])]
        spread = float(observed.std()) if len(observed) and scale_of(task.request, name) == "identity" else 1.0
        deltas.append(
            Delta(prior, Shift(name, _condition(task, prior) == 1, level), stated_distribution(prior), spread or 1.0)
        )
    return deltas


def data_problems(task: Task[NarfcsOptions]) -> Iterator[Problem]:
    yield from imputation_data_problems(task)
    rows, place = imputed_rows(task), task.study.records.place
    for name, priors in task.options.delta.items():
        missing, conditions = rows & np.isnan(task.study.columns[name]), [_condition(task, prior) for prior in priors]
        for prior, condition in zip(priors, conditions, strict=True):
            if (unknown := missing & np.isnan(condition)).any():
                message = (
                    f"Whether {prior.where} is unknown in {unknown.sum():,} rows that lack '{name}', "
                    f"first on {place(unknown)}."
                )
                yield task.request.problem(message, "Use variables that are known there.", "delta", name)
            elif not (missing & (condition == 1)).any():
                among = f" where {prior.where}" if prior.where else ""
                message = f"'{name}' has no missing value to impute{among}, so this delta would do nothing."
                yield task.request.problem(message, "Remove it, or put it on an incomplete variable.", "delta", name)
        for (first, one), (second, other) in combinations(zip(priors, conditions, strict=True), 2):
            if first.level == second.level and (both := rows & (one == 1) & (other == 1)).any():
                message = (
                    f"The conditions {first.where} and {second.where} overlap in {both.sum():,} rows, "
                    f"first on {place(both)}."
                )
                yield task.request.problem(message, "Give each row at most one delta.", "delta", name)
