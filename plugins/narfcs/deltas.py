"""The plan's deltas on the data: the rows that each reaches, and its distribution."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import combinations

import numpy as np

from prespec.engine.api import Prior, Problem
from prespec.engine.api.numeric import Floats, Task
from prespec.engine.api.priors import Distribution, calibrate, stated_distribution
from prespec.engine.api.sampler import (
    Imputation,
    Job,
    Shift,
    Summariser,
    chains,
    imputation_data_problems,
    imputed_rows,
    units_of,
)
from prespec.plugins.narfcs.options import NarfcsOptions, ordered_priors
from prespec.plugins.narfcs.wording import scale_of

CALIBRATION_IMPUTATIONS = 50
_CALIBRATION_ROUNDS = 3
_KNOT_SPACING = 0.25
"""The overall mean is found at multiples of this share of a moderate delta, and interpolated: to 0.01 in log odds."""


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


def calibrated(imputation: Imputation, deltas: Sequence[Delta]) -> list[Delta]:
    """Calibrate each prior with the other deltas at their centres, in rounds if there are several."""
    deltas = list(deltas)
    pending = [position for position, delta in enumerate(deltas) if delta.prior.calibrate]
    for position in pending * (_CALIBRATION_ROUNDS if len(pending) > 1 else 1):
        deltas[position] = replace(deltas[position], distribution=_calibrate(imputation, deltas, position))
    return deltas


def _calibrate(imputation: Imputation, deltas: Sequence[Delta], position: int) -> Distribution:
    """The overall mean is averaged over imputations on common random numbers, so that it is monotone in delta."""
    task, delta, summariser = imputation.task, deltas[position], Summariser(imputation)
    units, centres = units_of(imputation.count(CALIBRATION_IMPUTATIONS)), [other.centre for other in deltas]

    @cache
    def at_knot(knot: int) -> float:
        values = [*centres[:position], knot * _KNOT_SPACING * delta.scale, *centres[position + 1 :]]
        means = task.map(
            _implied_means, (imputation.job, summariser, task.options.iterations, values), units, "calibrating"
        )
        return float(np.concatenate(list(means))[:, position].mean())

    def overall_mean(value: float) -> float:
        knot, share = divmod(round(value / delta.scale / _KNOT_SPACING, 9), 1)
        return (1 - share) * at_knot(int(knot)) + (share and share * at_knot(int(knot) + 1))

    assert delta.prior.calibrate
    at = ("analyses", task.request.name, "delta", delta.variable)
    return calibrate(delta.prior.calibrate, overall_mean, name=delta.variable, at=at, scale=delta.scale)


def _implied_means(shared: tuple[Job, Summariser, int, list[float]], numbers: range) -> Floats:
    job, summariser, sweeps, values = shared
    return np.array(
        [summariser.implied(workspace.completed())[:, 0] for workspace, _ in chains(job, numbers, sweeps, values)]
    )
