"""Impute many times at fixed deltas, analyse each completed data set, and pool."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np

from prespec.engine.contract.result import Findings
from prespec.engine.imputation.job import CHAINS, Job, Workspace, units_of
from prespec.engine.imputation.options import DOUBLINGS
from prespec.engine.imputation.setup import Imputation
from prespec.engine.imputation.summaries import Summariser
from prespec.engine.stats.arrays import Floats
from prespec.engine.stats.imputation.convergence import Traces
from prespec.engine.stats.imputation.pooling import Pooled, Pooler
from prespec.engine.stats.inference import Inference, wald_estimates
from prespec.spec_schema.problems import AnalysisFailure, listed


@dataclass(frozen=True)
class Run:
    """The imputations at one set of deltas."""

    pooled: Pooled
    traces: Traces
    sweeps: int
    shares: dict[str, Floats]
    """Of each variable's imputations, in the bins of `Summariser`."""
    implied: Floats
    """For each shift: the variable's overall mean, and its mean where it was imputed."""
    events: Counter[tuple[str, str]]

    def findings(self, imputation: Imputation) -> Findings:
        pooled, model = self.pooled, imputation.task.model
        estimates = wald_estimates(
            model.names[: len(pooled.within)], pooled.values, pooled.se, pooled.df, imputation.task.confidence
        )
        return model.findings(estimates, [pooled.joint_test(*term) for term in model.joint_terms.items()])


class _Kept(NamedTuple):
    """What one imputation leaves behind."""

    inference: Inference
    sums: Floats
    implied: Floats
    shares: dict[str, Floats]


_Batch = tuple[list[_Kept], Counter[tuple[str, str]]]


def chains(job: Job, numbers: range, sweeps: int, deltas: Sequence[float]) -> Iterator[tuple[Workspace, Floats]]:
    """The workspace after each of one unit's chains, with its trace. A chain's random numbers suit any delta."""
    workspace = Workspace(job)
    for number in numbers:
        yield workspace, workspace.impute(job.streams.rng(CHAINS, number), sweeps, deltas, trace=True)


def _analyse(shared: tuple[Job, Summariser, int, bool], unit: tuple[Sequence[float], range]) -> _Batch:
    (job, summariser, sweeps, margins), (deltas, numbers), kept = shared, unit, []
    for workspace, sums in chains(job, numbers, sweeps, deltas):
        columns = workspace.completed()
        try:
            inference = workspace.analyse(columns) if margins else workspace.coefficients()
        except AnalysisFailure as failure:
            at = f" with delta {listed(f'{delta:g}' for delta in deltas)}" if deltas else ""
            raise AnalysisFailure(f"In a completed data set{at}: {failure}") from None
        kept.append(_Kept(inference, sums, summariser.implied(columns), summariser.shares(columns)))
    return kept, workspace.events


def _pool(batches: Iterable[_Batch], sweeps: int, sizes: Floats) -> Run:
    """`sizes` counts each target's missing values."""
    pooler, summaries, events = Pooler(), [], Counter[tuple[str, str]]()
    for kept, happened in batches:
        events += happened
        for one in kept:
            pooler.add(one.inference)
            summaries.append((one.sums, one.implied, one.shares))
    sums, implied, shares = zip(*summaries, strict=True)
    means = {name: np.mean([each[name] for each in shares], axis=0) for name in shares[0]}
    return Run(pooler.pooled(), Traces.of_sums(np.array(sums), sizes), sweeps, means, np.mean(implied, axis=0), events)


def _runs(
    imputation: Imputation, points: Sequence[Sequence[float]], count: int, sweeps: int, margins: bool
) -> list[Run]:
    """One run for each set of deltas, on common random numbers."""
    job, units = imputation.job, units_of(count)
    work = [(deltas, numbers) for deltas in points for numbers in units]
    batches = imputation.task.map(_analyse, (job, Summariser(imputation), sweeps, margins), work, "imputing")
    sizes = np.array([imputation.scope.missing(name).sum() for name in job.targets], dtype=np.float64)
    runs = [_pool(islice(batches, len(units)), sweeps, sizes) for _ in points]
    next(batches, None)  # lets the workers go
    return runs


def converged_runs(
    imputation: Imputation, points: Sequence[Sequence[float]], count: int, *, margins: bool = True
) -> list[Run]:
    """Double the sweeps while any run's chains drift, and fail if they never settle."""
    for doubling in range(DOUBLINGS + 1):
        sweeps = imputation.task.options.iterations * 2**doubling
        runs = _runs(imputation, points, count, sweeps, margins)
        drifting = np.any([run.traces.drifting(len(runs)) for run in runs], axis=0)
        if not drifting.any():
            return runs
    names = listed(name for name, drifts in zip(imputation.job.targets, drifting, strict=True) if drifts)
    raise AnalysisFailure(
        f"The chains did not converge: the imputations of {names} still drift after {sweeps} sweeps. "
        "Raise 'iterations', or remove variables that nearly repeat one another."
    )
