"""The Monte Carlo bias analysis of Kawabata et al.: draw delta, impute, fit, and add sampling error, many times."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from prespec.engine.api import AnalysisFailure, Findings
from prespec.engine.api.numeric import Codes, Floats, Model
from prespec.engine.api.priors import estimates_of_draws
from prespec.engine.api.sampler import STEPS, Imputation, Job, Pooler, Summariser, Workspace, units_of
from prespec.plugins.narfcs.deltas import Delta

DESCRIBED_STEPS = 1_000
"""Standardised results and implied means, which cost more than a step, come from this many steps."""
QUICK_STEPS = 200
TOLERATED_FAILURES = 0.01


@dataclass(frozen=True)
class Steps:
    """One row a step. A step that failed is left out; what a step did not work out is NaN."""

    deltas: Floats
    draws: Floats
    """The model's values, with sampling error."""
    implied: Floats
    failures: Sequence[str]
    events: Counter[tuple[str, str]]

    def findings(self, model: Model, confidence: float) -> Findings:
        count = len(model.recipe.names)
        coefficients = estimates_of_draws(model.names[:count], self.draws[:, :count], confidence)
        margins = self.draws[~np.isnan(self.implied[:, 0, 0]), count:]
        return model.findings([*coefficients, *estimates_of_draws(model.names[count:], margins, confidence)])

    def monte_carlo_errors(self, count: int, confidence: float) -> dict[str, Floats]:
        """For the first coefficients. A quantile's is from the order statistics around it; the SD's, from kurtosis."""
        draws, steps = self.draws[:, :count], len(self.draws)
        errors = {}
        for key, share in {"estimate": 0.5, "lower": (1 - confidence) / 2, "upper": (1 + confidence) / 2}.items():
            reach = 2 * np.sqrt(share * (1 - share) / steps)
            low, high = np.quantile(draws, np.clip([share - reach, share + reach], 0, 1), axis=0)
            errors[key] = (high - low) / 4
        squares = (draws - draws.mean(axis=0)) ** 2
        return errors | {"se": squares.std(axis=0) / np.sqrt(4 * steps * np.maximum(squares.mean(axis=0), 1e-300))}


@dataclass(frozen=True)
class _Work:
    job: Job
    summariser: Summariser
    sweeps: int
    imputations: int


def run_steps(imputation: Imputation, deltas: Sequence[Delta], point: Sequence[float], sweeps: int) -> Steps:
    """The deltas that are not random stay at `point`. Every point gets the same random numbers."""
    task = imputation.task
    count, rng = min(task.options.steps, QUICK_STEPS) if task.quick else task.options.steps, task.rng(STEPS)
    drawn = np.column_stack(
        [
            d.distribution.draw(rng, count) if d.distribution else np.full(count, value)
            for d, value in zip(deltas, point, strict=True)
        ]
    )
    work = _Work(imputation.job, Summariser(imputation), sweeps, task.options.imputations or 1)
    # Steps are independent, so they can run in order of delta, where each fit starts close to its answer.
    order = drawn[:, next(j for j, delta in enumerate(deltas) if delta.distribution)].argsort()
    units = [(order[unit], drawn[order[unit]]) for unit in units_of(count)]
    parts = list(task.map(_run_unit, work, units, "drawing delta"))
    failures = [failure for part in parts for failure in part.failures]
    if len(failures) > TOLERATED_FAILURES * count:
        raise AnalysisFailure(f"{len(failures):,} of {count:,} steps failed. The first: {failures[0]}")
    return Steps(
        np.concatenate([part.deltas for part in parts]),
        np.concatenate([part.draws for part in parts]),
        np.concatenate([part.implied for part in parts]),
        failures,
        sum((part.events for part in parts), Counter()),
    )


def _run_unit(work: _Work, unit: tuple[Codes, Floats]) -> Steps:
    (steps, deltas), workspace = unit, Workspace(work.job)
    draws = np.full((len(steps), len(work.job.analysis.model.names)), np.nan)
    implied, done, failures = np.full((*deltas.shape, 2), np.nan), np.ones(len(steps), dtype=bool), []
    for row, step in enumerate(steps.tolist()):
        try:
            drawn, implied[row] = _step(work, workspace, step, deltas[row].tolist())
            draws[row, : len(drawn)] = drawn
        except AnalysisFailure as failure:
            done[row] = False
            failures.append(str(failure))
    return Steps(deltas[done], draws[done], implied[done], failures, workspace.events)


def _step(work: _Work, workspace: Workspace, step: int, deltas: list[float]) -> tuple[Floats, Floats | float]:
    job, pooler, implied = work.job, Pooler(), []
    rng = job.streams.rng(STEPS, step)
    for _ in range(work.imputations):
        workspace.impute(rng, work.sweeps, deltas)
        if step < DESCRIBED_STEPS:
            columns = workspace.completed()
            pooler.add(job.analysis(columns, job.start))
            implied.append(work.summariser.implied(columns))
        else:
            pooler.add(workspace.coefficients())
    pooled = pooler.pooled()
    if not job.analysis.design.declared:
        errors = rng.standard_normal(len(pooled.values))
    elif pooled.complete_df > 0:
        errors = rng.standard_t(np.nan_to_num(pooled.df, nan=pooled.complete_df))
    else:
        raise AnalysisFailure("The design leaves no degrees of freedom, so sampling error cannot be drawn.")
    return pooled.values + pooled.se * errors, np.mean(implied, axis=0) if implied else np.nan
