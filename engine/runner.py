"""Run a plan's analyses on a study. One that fails does not stop the others."""

import logging
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from prespec.engine.checking.fallbacks import fallback_chain
from prespec.engine.checking.plans import CheckedPlan
from prespec.engine.checking.supply import running_order, suppliers_of
from prespec.engine.contract.method import Method
from prespec.engine.contract.result import Result
from prespec.engine.contract.task import Task, Workbench
from prespec.engine.parallel.executor import Executor
from prespec.spec_schema.problems import AnalysisFailure, Problem, Refusal, did_you_mean

log = logging.getLogger("prespec")


@dataclass(frozen=True)
class Failure:
    message: str


Outcome = Result | Failure


def chosen_analyses(checked: CheckedPlan, only: Sequence[str]) -> list[str]:
    """The analyses to run, in the plan's order: those named with their suppliers, or all."""
    if unknown := [name for name in only if name not in checked.requests]:
        raise Refusal(*(Problem(f"There is no analysis '{n}'.", did_you_mean(n, checked.requests)) for n in unknown))
    needed = running_order(checked.requests, only or list(checked.requests))
    return [name for name in checked.requests if name in needed]


def check_analyses(checked: CheckedPlan, bench: Workbench, names: Iterable[str]) -> None:
    """Refuse what the methods can see to be wrong with the data, before any time is spent."""
    problems: list[Problem] = []
    for name in names:
        request = checked.requests[name]
        if not any(map(bench.study.awaits, suppliers_of(request))):  # or it is checked once its supplier has run
            problems += data_problems(checked.method(name), Task(bench.updated(request), bench))
    if problems:
        raise Refusal(*problems)


def data_problems(method: Method[Any], task: Task[Any]) -> Sequence[Problem]:
    try:
        return list(method.check_data(task))
    except Refusal as refusal:
        return refusal.problems
    except AnalysisFailure:
        return ()  # it will fail again, and be reported, when it is run


def with_fallbacks(checked: CheckedPlan, names: Sequence[str]) -> list[str]:
    """Every analysis that a run of these may come to."""
    reserves = [other for name in names for other in fallback_chain(checked.plan, name)]
    reached = running_order(checked.requests, [*names, *reserves])
    return list(names) if set(reached) == set(names) else with_fallbacks(checked, reached)


def run_analyses(
    checked: CheckedPlan,
    bench: Workbench,
    names: Sequence[str],
    executor: Executor,
    *,
    quick: bool = False,
    note: Callable[[str], None] = log.info,
) -> dict[str, Outcome]:
    """The outcomes in the plan's order. A fallback that is not among `names` is run only if it is needed."""
    check_analyses(checked, bench, with_fallbacks(checked, names))
    outcomes: dict[str, Outcome] = {}
    pending = running_order(checked.requests, names)
    while pending:
        if (name := pending.pop(0)) in outcomes:
            continue
        request = checked.requests[name]
        note(f"Running '{name}' ({request.options.method}).")
        outcomes[name] = _run_in_turn(checked, Task(bench.updated(request), bench, executor, quick))
        failed = isinstance(outcomes[name], Failure)
        note(f"'{name}' {'failed' if failed else 'is done'}.")
        if failed and request.options.fallback:
            pending += running_order(checked.requests, [request.options.fallback])
    return {name: outcomes[name] for name in checked.requests if name in outcomes}


def _run_in_turn(checked: CheckedPlan, task: Task[Any]) -> Outcome:
    """Run an analysis whose suppliers have had their turn, and take in what it supplies."""
    name, suppliers = task.request.name, suppliers_of(task.request)
    for variable, supplier in suppliers.items():
        if task.study.awaits(variable):
            return Failure(f"It needs '{variable}', which the analysis '{supplier}' could not supply.")
    if suppliers:
        check_analyses(checked, task.bench, [name])
    outcome = attempt(checked.method(name), task)
    if isinstance(outcome, Result):
        task.bench.receive(name, outcome.supplied)
    return outcome


def attempt(method: Method[Any], task: Task[Any]) -> Outcome:
    try:
        return method.run(task)
    except Refusal:
        raise
    except AnalysisFailure as failure:
        return Failure(str(failure))
    except Exception as error:
        log.debug("Unexpected error in %s", task.request.name, exc_info=True)
        fault = without_paths(repr(error))
        return Failure(
            f"The method '{method.name}' stopped on an unexpected error, which is a fault of its own: {fault}"
        )


def without_paths(message: str) -> str:
    """Other software's message with each absolute path cut to its last part, so that it can go in a record."""
    message = re.sub(rf"(?<=[\\/]){re.escape(Path.home().name)}(?=[\\/'])", "user", message)  # it may hold a space
    return re.sub(r"""(?<![\w.])(?:[A-Za-z]:)?(?:[\\/]+[^\\/\s'"]+)+[\\/]+""", "", message)
