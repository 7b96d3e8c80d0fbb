"""What a worker is sent, and the private copy of the samplers on which it imputes."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator

from prespec.engine.data.columns import Columns
from prespec.engine.imputation.analysis import Analysis
from prespec.engine.imputation.posing import Group
from prespec.engine.stats.arrays import Floats, Mask
from prespec.engine.stats.imputation.sampler import Sampler
from prespec.engine.stats.inference import Inference
from prespec.engine.stats.streams import Streams

SET_UP, CHAINS, STEPS = range(3)
"""The first key of each use of random numbers."""

_UNITS = 32
_LARGEST_UNIT = 100


@dataclass(frozen=True)
class Shift:
    """Where one delta acts."""

    variable: str
    rows: Mask
    """The rows of the study that it is for, observed or not."""
    level: int | None = None


@dataclass(frozen=True)
class Job:
    groups: Sequence[Group]
    samplers: Sequence[Sampler]
    columns: Columns
    targets: Sequence[str]
    shifts: Sequence[Shift]
    analysis: Analysis
    streams: Streams
    start: Floats | None = None
    """Coefficients near those of every completed data set."""
    direct: tuple[int, tuple[int, ...]] | None = None
    """The blocks of the outcome and of the terms, if the model can be fitted on the sampler's own table."""


def units_of(count: int) -> list[range]:
    """Fixed runs of 0 ... count - 1. Each begins from the job's samplers, so results do not depend on the workers."""
    size = min(max(count // _UNITS, 5), _LARGEST_UNIT)
    return [range(start, min(start + size, count)) for start in range(0, count, size)]


def _unit_shift(group: Group, shift: Shift) -> Floats | None:
    """What a delta of 1 adds in the group's recipients; None if the group has none."""
    for target in group.problem.targets:
        if target.name == shift.variable:
            reached = shift.rows[group.rows[target.recipients]]
            pattern = np.ones(1) if reached.all() else reached.astype(np.float64)
            return pattern if shift.level is None else np.outer(np.arange(target.levels) == shift.level, pattern)
    return None


class Workspace:
    def __init__(self, job: Job, samplers: Sequence[Sampler] | None = None) -> None:
        self.job, self.samplers = job, samplers or [sampler.fork() for sampler in job.samplers]
        self._unit_shifts = [[_unit_shift(group, shift) for shift in job.shifts] for group in job.groups]
        self._start = job.start

    def impute(self, rng: Generator, sweeps: int, deltas: Sequence[float], *, trace: bool = False) -> Floats:
        """Run one chain in each group. See `Sampler.chain` for the trace, which here is over all groups."""
        job = self.job
        sweeps *= any(group.problem.needs_sweeps for group in job.groups)
        sums = np.zeros((sweeps + 1, len(job.targets), 2))
        for sampler, units in zip(self.samplers, self._unit_shifts, strict=True):
            shifts: dict[str, Floats] = {}
            for shift, unit, delta in zip(job.shifts, units, deltas, strict=True):
                if unit is not None:
                    shifts[shift.variable] = shifts.get(shift.variable, 0.0) + delta * unit
            traced = sampler.chain(rng, sweeps, shifts, trace=trace)
            if trace:
                sums[:, [job.targets.index(target.name) for target in sampler.problem.targets]] += traced
        return sums

    def completed(self) -> Columns:
        """The study's columns with the latest imputations, and all that follows from them."""
        answers = {name: self.job.columns[name].copy() for name in self.job.targets}
        for group, sampler in zip(self.job.groups, self.samplers, strict=True):
            for visit in sampler.visits:
                answers[visit.target.name][group.rows[visit.rows]] = visit.answers
        return self.job.analysis.model.codebook.refresh(self.job.columns, answers)

    def coefficients(self) -> Inference:
        """The analysis of the latest imputations, without standardised results, by the quickest way."""
        return (self._direct and self._direct()) or self.analyse(self.completed(), margins=False)

    @cached_property
    def _direct(self) -> Callable[[], Inference | None] | None:
        job = self.job
        if not (job.direct and job.start is not None and (table := self.samplers[0].table).compiled):
            return None
        from prespec.engine.stats.imputation.compiled.direct_fit import DirectFit

        return DirectFit(table, *job.direct, job.analysis.model.family.link == "logit", job.start)

    def analyse(self, completed: Columns, *, margins: bool = True) -> Inference:
        """Each fit starts from the one before."""
        inference = self.job.analysis(completed, self._start, margins=margins)
        self._start = inference.values[: len(self.job.analysis.model.recipe.names)]
        return inference

    @property
    def events(self) -> Counter[tuple[str, str]]:
        return sum((sampler.events for sampler in self.samplers), Counter())
