"""Impute many times at fixed deltas, analyse each completed data set, and pool."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from prespec.engine.imputation.job import CHAINS, Job, Workspace, units_of
from prespec.engine.imputation.options import DOUBLINGS
from prespec.engine.imputation.setup import Imputation
from prespec.engine.imputation.summaries import Summariser
from prespec.engine.result import Findings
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


@dataclass
class _Batch:
    """What one unit of imputations leaves behind."""

    inferences: list[Inference] = field(default_factory=list)
    sums: list[Floats] = field(default_factory=list)
    implied: list[Floats] = field(default_factory=list)
    shares: list[dict[str, Floats]] = field(default_factory=list)
    events: Counter[tuple[str, str]] = field(default_factory=Counter)


def chains(job: Job, numbers: range, sweeps: int, deltas: Sequence[float]) -> Iterator[tuple[Workspace, Floats]]:
    """The workspace after each of one unit's chains, with its trace. Chain n has the same random numbers at any
    delta."""
    workspace = Workspace(job)
    for number in numbers:
        yield workspace, workspace.impute(job.streams.rng(CHAINS, number), sweeps, deltas, trace=True)


def _analyse(shared: tuple[Job, Summariser, int, bool], unit: tuple[Sequence[float], range]) -> _Batch:
    (job, summariser, sweeps, margins), (deltas, numbers), batch = shared, unit, _Batch()
    for workspace, sums in chains(job, numbers, sweeps, deltas):
        columns = workspace.completed()
        try:
            batch.inferences.append(workspace.analyse(columns) if margins else workspace.coefficients())
        except AnalysisFailure as failure:
            at = f" with delta {listed(f'{delta:g}' for delta in deltas)}" if deltas else ""
            raise AnalysisFailure(f"In a completed data set{at}: {failure}") from None
        batch.sums.append(sums)
        batch.implied.append(summariser.implied(columns))
        batch.shares.append(summariser.shares(columns))
    batch.events = workspace.events
    return batch


def _runs(
    imputation: Imputation, points: Sequence[Sequence[float]], count: int, sweeps: int, margins: bool
) -> list[Run]:
    """One run for each set of deltas, on common random numbers."""
    job, units, runs = imputation.job, units_of(count), []
    work = [(deltas, numbers) for deltas in points for numbers in units]
    batches = imputation.task.map(_analyse, (job, Summariser(imputation), sweeps, margins), work, "imputing")
    sizes = np.array([imputation.scope.missing(name).sum() for name in job.targets], dtype=np.float64)
    for _ in points:
        pooler, kept = Pooler(), _Batch()
        for batch in islice(batches, len(units)):
            for inference in batch.inferences:
                pooler.add(inference)
            kept.sums += batch.sums
            kept.implied += batch.implied
            kept.shares += batch.shares
            kept.events += batch.events
        shares = {name: np.mean([each[name] for each in kept.shares], axis=0) for name in kept.shares[0]}
        traces = Traces.of_sums(np.array(kept.sums), sizes)
        runs.append(Run(pooler.pooled(), traces, sweeps, shares, np.mean(kept.implied, axis=0), kept.events))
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
        "Raise 'iterations', "
        "or remove variables that nearly repeat one another."
    )
