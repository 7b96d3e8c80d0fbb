"""The chained-equations sampler (van Buuren 2007), with the shifts of NARFCS (Tompsett et al. 2018).

A chain starts with one pass in which each variable is imputed from the complete variables and those before it, so it
owes nothing to the chain before. Each sweep then imputes each variable from all the others.
"""

from collections import Counter
from copy import deepcopy
from dataclasses import replace
from typing import Self

import numpy as np
from numpy.random import Generator

from prespec.engine.data.columns import Overlay
from prespec.engine.stats.arrays import Floats, Mask
from prespec.engine.stats.imputation.compatible import CompatibleVisit
from prespec.engine.stats.imputation.framing import target_frame
from prespec.engine.stats.imputation.problem import Problem, Target
from prespec.engine.stats.imputation.schedule import Schedule, Shifts
from prespec.engine.stats.imputation.table import Table
from prespec.engine.stats.imputation.visits import Visit
from prespec.spec_schema.problems import AnalysisFailure, listed

_FILL_ATTEMPTS = 200


class Sampler:
    """Its fits are anchored near their modes by `chain`, so run one before forking it for the real work."""

    def __init__(self, problem: Problem, rng: Generator, *, compiled: bool = False) -> None:
        self.problem = problem
        self.table = Table(problem.columns, _first_fill(problem, rng), problem.blocks, compiled)
        self.visits = [self._visit(target) for target in problem.targets]
        self.openers = [self._opener(position) for position in range(len(problem.targets))]
        self._schedule, self._compiled_chain = Schedule(problem), None
        if compiled:
            from prespec.engine.stats.imputation.compiled.chains import compile_visits

            self._compiled_chain = compile_visits(self.openers, self.visits)

    def _direct(self, target: Target, predictors: tuple[int, ...]) -> Visit:
        return Visit(target, target_frame(self.problem, self.table, target, predictors, target.donors))

    def _visit(self, target: Target) -> Visit:
        if target.outcome:
            return CompatibleVisit(self.problem, self.table, target, target.outcome)
        return self._direct(target, target.predictors)

    def _opener(self, position: int) -> Visit:
        target, later = self.problem.targets[position], {t.name for t in self.problem.targets[position + 1 :]}
        ready = tuple(block for block in target.predictors if later.isdisjoint(self.table.blocks[block].depends_on))
        if target.outcome:  # Its own model follows its imputations, and would keep a tail that this rough one added.
            return self._direct(replace(target, open_ended=False), ready)
        return self.visits[position] if ready == target.predictors else self._direct(target, ready)

    def fork(self) -> Self:
        """A copy that shares only what never changes."""
        frames = [frame for visit in (*self.openers, *self.visits) for frame in visit.frames]
        rows = [part for frame in frames for part in frame.unchanging]
        layout = [self.table.blocks, self.table.block_lines, self.table.names, self.table.follows]
        shared = [self.problem, self.problem.columns, *self.problem.targets, *layout, *rows]
        twin = deepcopy(self, {id(part): part for part in shared})
        for visit in (*twin.openers, *twin.visits):
            for frame in visit.frames:
                frame.events.clear()
        return twin

    def chain(self, rng: Generator, sweeps: int, shifts: Shifts, *, trace: bool = False) -> Floats:
        """Impute once. The trace has the sum and sum of squares of each target's imputations after each pass."""
        sweeps *= self.problem.needs_sweeps
        stages, sums = self._schedule.next_chain(sweeps, shifts), np.zeros((sweeps + 1, len(self.visits), 2))
        if self._compiled_chain and self._compiled_chain(rng, shifts, stages, sums[: len(sums) * trace]):
            return sums
        for visit in self.visits:
            visit.begin()
        for sweep, stage in enumerate(stages.tolist()):
            self.table.stage = stage
            for position, visit in enumerate(self.visits if sweep else self.openers):
                keeps_unshifted = visit.target.outcome and not sweep  # a compatible chain must start so
                visit(rng, None if keeps_unshifted else shifts.get(visit.target.name))
                if trace:
                    answers = visit.answers
                    sums[sweep, position] = answers.sum(), answers @ answers
        return sums

    @property
    def events(self) -> Counter[tuple[str, str]]:
        """How often each unusual thing has happened to each target since the fork."""
        events: Counter[tuple[str, str]] = Counter()
        for visit in self.visits:
            for frame in visit.frames:
                events.update({(visit.target.name, event): count for event, count in frame.events.items()})
        return events


def _first_fill(problem: Problem, rng: Generator) -> dict[str, Floats]:
    """Observed values at random, redrawn until every row is possible. They only set the table's scales."""
    state = Overlay(problem.columns, {})
    pending: list[Mask] = [target.recipients for target in problem.targets]
    for attempt in range(_FILL_ATTEMPTS):
        for target, rows in zip(problem.targets, pending, strict=True):
            seen = problem.columns[target.name][target.donors]
            answers = state.replaced[target.key] = state[target.key].copy()
            answers[rows] = rng.choice(np.unique(seen) if attempt else seen, np.count_nonzero(rows))
        for _ in range(2):  # what follows from several targets is right only once all of them are in place
            pending = [target.recipients & ~_settle(target, state) for target in problem.targets]
        if not any(rows.any() for rows in pending):
            return state.replaced
    names = listed(target.name for target, rows in zip(problem.targets, pending, strict=True) if rows.any())
    raise AnalysisFailure(
        f"For some rows, no observed value of {names} agrees with the skip logic and gives derived variables a value "
        "in their range. Check 'applies_if', 'derive' and 'range'."
    )


def _settle(target: Target, state: Overlay) -> Mask:
    if target.settle is None:
        return target.recipients
    values, possible = target.settle(state, state[target.key])
    state.replaced.update(values)
    return possible
