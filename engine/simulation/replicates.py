"""Draw one replicate and run a scenario's analyses on it, as `run` would."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from prespec.engine.executor import Executor
from prespec.engine.method import Method, Request
from prespec.engine.planning import CheckedPlan
from prespec.engine.runner import Failure, attempt
from prespec.engine.simulation.truth import by_term
from prespec.engine.simulation.world import World
from prespec.engine.task import Task, Workbench
from prespec.spec_schema.plan import Plan
from prespec.spec_schema.problems import AnalysisFailure, Problem, Refusal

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
    analyses: Mapping[str, tuple[Method[Any], Request[Any]]]

    @classmethod
    def of(cls, checked: CheckedPlan, world: World) -> "Trial":
        analyses = {name: (checked.method(name), request) for name, request in checked.requests.items()}
        return cls(world, checked.plan, analyses)

    def tasks(self, number: int, names: Sequence[str]) -> list[Task[Any]]:
        bench = Workbench(self.world.study(number, self.plan))
        plan = self.plan.model_copy(update={"seed": self.world.source.analysis_seed(number)})
        requests = (replace(self.analyses[name][1], plan=plan) for name in names)
        return [Task(request, bench, Executor(workers=1), estimates_only=True) for request in requests]

    def check(self) -> None:
        """Refuse an analysis that its method refuses on each of the first replicates; fewer may be chance."""
        doubted, problems = list(self.analyses), list[Problem]()
        for number in range(_CHECKED_REPLICATES):
            try:
                found = {task.request.name: self._problems(task) for task in self.tasks(number, doubted)}
            except Refusal as refusal:
                found = dict.fromkeys(doubted, refusal.problems)
            doubted, problems = [name for name in doubted if found[name]], [p for ps in found.values() for p in ps]
            if not doubted:
                return
        raise Refusal(*problems)

    def outcome(self, task: Task[Any]) -> Outcome:
        try:
            if problems := self._problems(task):
                return problems[0].message
            result = attempt(self.analyses[task.request.name][0], task)
        except Refusal as refusal:
            return refusal.problems[0].message
        if isinstance(result, Failure):
            return result.message
        return {
            term: [None if number is None else float(number) for number in (row.estimate, row.se, row.lower, row.upper)]
            for term, row in by_term(result.findings).items()
        }

    def _problems(self, task: Task[Any]) -> Sequence[Problem]:
        try:
            return list(self.analyses[task.request.name][0].check_data(task))
        except Refusal as refusal:
            return refusal.problems
        except AnalysisFailure:
            return ()  # it fails again when it is run


def run_replicate(trials: Sequence[Trial], unit: Unit) -> list[Outcome]:
    """What would stop a real run, such as a stratum left with one cluster, is a failure of this replicate."""
    position, number, names = unit
    try:
        tasks = trials[position].tasks(number, names)
    except Refusal as refusal:
        return [refusal.problems[0].message] * len(names)
    return [trials[position].outcome(task) for task in tasks]
