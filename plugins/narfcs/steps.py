"""The Monte Carlo bias analysis of Kawabata et al.: draw delta, impute, fit, and add sampling error, many times."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from prespec.engine.api import AnalysisFailure, Findings
from prespec.engine.api.numeric import Floats, Inference, Mask, Model, Task
from prespec.engine.api.priors import estimates_of_draws
from prespec.engine.api.sampler import STEPS, Imputation, Job, Pooled, Pooler, Summariser, Workspace, units_of
from prespec.plugins.narfcs.deltas import Delta
from prespec.plugins.narfcs.options import NarfcsOptions

QUICK_STEPS = 200
TOLERATED_FAILURES = 0.01
DESCRIBED_STEPS, DESCRIBED_STEPS_IF_LARGE, LARGE_ROWS = 1_000, 250, 20_000
"""Standardised results and implied means cost more than a step. They come from this many, spread evenly over delta."""


@dataclass(frozen=True)
class Steps:
    """The draws, with sampling error. A step that failed is left out."""

    deltas: Floats
    coefficients: Floats
    """One row a step, like `deltas`."""
    margins: Floats
    """Several rows for each described step."""
    implied: Floats
    """One row a described step."""
    failures: Sequence[str]
    events: Counter[tuple[str, str]]

    def findings(self, model: Model, confidence: float) -> Findings:
        coefficients = estimates_of_draws(model.recipe.names, self.coefficients, confidence)
        return model.findings([*coefficients, *estimates_of_draws(model.margins.names, self.margins, confidence)])

    def monte_carlo_errors(self, confidence: float) -> dict[str, Floats]:
        """A quantile's is from the order statistics around it, and the standard deviation's from the kurtosis."""
        draws, steps, errors = self.coefficients, len(self.coefficients), {}
        for key, share in {"estimate": 0.5, "lower": (1 - confidence) / 2, "upper": (1 + confidence) / 2}.items():
            reach = 2 * np.sqrt(share * (1 - share) / steps)
            low, high = np.quantile(draws, np.clip([share - reach, share + reach], 0, 1), axis=0)
            errors[key] = (high - low) / 4
        squares = (draws - draws.mean(axis=0)) ** 2
        return errors | {"se": squares.std(axis=0) / np.sqrt(4 * steps * np.maximum(squares.mean(axis=0), 1e-300))}


class _Work(NamedTuple):
    job: Job
    summariser: Summariser
    sweeps: int
    imputations: int


class _Unit(NamedTuple):
    number: int
    deltas: Floats
    described: Mask


class _Fitted(NamedTuple):
    """What a step did not work out is NaN."""

    fits: Floats
    """By step: the model's values, their standard errors, and their degrees of freedom."""
    implied: Floats
    failures: list[str]
    events: Counter[tuple[str, str]]


def step_count(task: Task[NarfcsOptions]) -> int:
    return min(task.options.steps, QUICK_STEPS) if task.quick else task.options.steps


def run_steps(imputation: Imputation, deltas: Sequence[Delta], point: Sequence[float], sweeps: int) -> Steps:
    """The deltas that are not random stay at `point`. Every point gets the same random numbers."""
    task = imputation.task
    count, rng = step_count(task), task.rng(STEPS)
    columns = [
        d.distribution.draw(rng, count) if d.distribution else np.full(count, at)
        for d, at in zip(deltas, point, strict=True)
    ]
    # Steps are independent, so they can run in order of delta, where each fit starts close to its answer.
    first_random = next(column for delta, column in zip(deltas, columns, strict=True) if delta.distribution)
    drawn = np.column_stack(columns)[first_random.argsort()]
    stride = -(-count // (DESCRIBED_STEPS_IF_LARGE if task.study.rows > LARGE_ROWS else DESCRIBED_STEPS))
    described = np.arange(count) % stride == stride // 2
    work = _Work(imputation.job, Summariser(imputation), sweeps, task.options.imputations or 1)
    units = [_Unit(unit.start, drawn[unit], described[unit]) for unit in units_of(count)]
    parts = list(task.map(_run_unit, work, units, "drawing delta"))

    failures = [failure for part in parts for failure in part.failures]
    if len(failures) > TOLERATED_FAILURES * count:
        raise AnalysisFailure(f"{len(failures):,} of {count:,} steps failed. The first: {failures[0]}")
    fits, implied = np.concatenate([part.fits for part in parts]), np.concatenate([part.implied for part in parts])
    done, width, use_t = ~np.isnan(fits[:, 0, 0]), len(task.model.recipe.names), task.study.design.declared
    coefficients = _with_sampling_error(fits[done, :, :width], rng, use_t)
    margins = _with_sampling_error(fits[done & described, :, width:].repeat(stride, axis=0), rng, use_t)
    return Steps(
        drawn[done],
        coefficients,
        margins,
        implied[done & described],
        failures,
        sum((part.events for part in parts), Counter()),
    )


def _with_sampling_error(fits: Floats, rng: Generator, use_t: bool) -> Floats:
    values, se, df = fits.transpose(1, 0, 2)
    if use_t and (df <= 0).any():
        raise AnalysisFailure("The design leaves no degrees of freedom, so sampling error cannot be drawn.")
    draws: Floats = values + se * (rng.standard_t(df) if use_t else rng.standard_normal(df.shape))
    return draws


def _run_unit(work: _Work, unit: _Unit) -> _Fitted:
    workspace, rng, failures = Workspace(work.job), work.job.streams.rng(STEPS, unit.number), []
    fits = np.full((len(unit.deltas), 3, len(work.job.analysis.model.names)), np.nan)
    implied = np.zeros((*unit.deltas.shape, 2))
    for step, deltas in enumerate(unit.deltas.tolist()):
        found = []
        try:
            for _ in range(work.imputations):
                workspace.impute(rng, work.sweeps, deltas)
                found.append(
                    _describe(work, workspace, implied[step]) if unit.described[step] else workspace.coefficients()
                )
        except AnalysisFailure as failure:
            failures.append(str(failure))
        else:
            fit = found[0] if len(found) == 1 else _pooled(found)
            values, se, df = fits[step, :, : len(fit.values)]
            values[:], se[:], df[:] = fit.values, fit.se, min(each.df for each in found)
    return _Fitted(fits, implied, failures, workspace.events)


def _describe(work: _Work, workspace: Workspace, implied: Floats) -> Inference:
    """The fit with any standardised results. This imputation's share of the implied means is added to `implied`."""
    columns = workspace.completed()
    implied += work.summariser.implied(columns) / work.imputations
    return workspace.analyse(columns) if work.job.analysis.model.margins.quantities else workspace.coefficients()


def _pooled(found: Sequence[Inference]) -> Pooled:
    pooler = Pooler()
    for inference in found:
        pooler.add(inference)
    return pooler.pooled()
