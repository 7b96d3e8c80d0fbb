"""Draw one replicate and run a scenario's analyses on it, as `run` would."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

from prespec.engine.checking.plans import CheckedPlan
from prespec.engine.contract.method import Method, Request
from prespec.engine.contract.task import Task, Workbench
from prespec.engine.parallel.executor import Executor
from prespec.engine.runner import Failure, attempt, data_problems
from prespec.engine.simulation.truth import by_term
from prespec.engine.simulation.world import World
from prespec.spec_schema.plan import Plan
from prespec.spec_schema.problems import Problem, Refusal

Outcome = dict[str, list[float | None]] | str
"""Each term's estimate, standard error and limits; or why the analysis failed."""
Unit = tuple[int, int, tuple[str, ...]]
"""A trial's position, a replicate's number, and the analyses to run on it."""

_CHECKED_REPLICATES = 5


@dataclass(frozen=True)
class Trial:
    """All that a worker needs of a scenario."""

    world: World
    plan: Plan
    requests: Mapping[str, Request[Any]]
    methods: Mapping[str, Method[Any]]

    @classmethod
    def of(cls, checked: CheckedPlan, world: World) -> "Trial":
        return cls(world, checked.plan, checked.requests, {name: checked.method(name) for name in checked.requests})

    def check(self) -> None:
        """Refuse an analysis that its method refuses on each of the first replicates; fewer may be chance."""
        doubted: dict[str, Sequence[Problem]] = dict.fromkeys(self.requests, ())
        for number in range(_CHECKED_REPLICATES):
            try:
                tasks = self._tasks(number, doubted)
                found = {name: data_problems(self.methods[name], task) for name, task in tasks.items()}
            except Refusal as refusal:
                found = dict.fromkeys(doubted, refusal.problems)
            if not (doubted := {name: problems for name, problems in found.items() if problems}):
                return
        raise Refusal(*chain(*doubted.values()))

    def outcomes(self, number: int, names: Sequence[str]) -> list[Outcome]:
        """What would stop a real run, such as a stratum left with one cluster, is a failure of this replicate."""
        try:
            tasks = self._tasks(number, names)
        except Refusal as refusal:
            return [refusal.problems[0].message] * len(names)
        return [_outcome(self.methods[name], task) for name, task in tasks.items()]

    def _tasks(self, number: int, names: Iterable[str]) -> dict[str, Task[Any]]:
        bench, alone = Workbench(self.world.study(number, self.plan)), Executor(workers=1)
        plan = self.plan.model_copy(update={"seed": self.world.source.analysis_seed(number)})
        return {
            name: Task(replace(self.requests[name], plan=plan), bench, alone, estimates_only=True) for name in names
        }


def run_replicate(trials: Sequence[Trial], unit: Unit) -> list[Outcome]:
    position, number, names = unit
    return trials[position].outcomes(number, names)


def _outcome(method: Method[Any], task: Task[Any]) -> Outcome:
    if problems := data_problems(method, task):
        return problems[0].message
    try:
        result = attempt(method, task)
    except Refusal as refusal:
        return refusal.problems[0].message
    if isinstance(result, Failure):
        return result.message
    return {
        term: [None if number is None else float(number) for number in (row.estimate, row.se, row.lower, row.upper)]
        for term, row in by_term(result.findings).items()
    }
