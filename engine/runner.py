"""Run a plan's analyses on a study. One that fails does not stop the others."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from threadpoolctl import threadpool_limits

from prespec.engine.executor import Executor
from prespec.engine.method import Method
from prespec.engine.planning import CheckedPlan
from prespec.engine.result import Result
from prespec.engine.task import Task, Workbench
from prespec.spec_schema.problems import AnalysisFailure, Problem, Refusal, did_you_mean

log = logging.getLogger("prespec")


@dataclass(frozen=True)
class Failure:
    message: str


Outcome = Result | Failure


def chosen_analyses(checked: CheckedPlan, only: Sequence[str]) -> list[str]:
    """The analyses to run, in the plan's order: those named, or all."""
    if unknown := [name for name in only if name not in checked.requests]:
        raise Refusal(*(Problem(f"There is no analysis '{n}'.", did_you_mean(n, checked.requests)) for n in unknown))
    return [name for name in checked.requests if name in only or not only]


def check_analyses(checked: CheckedPlan, bench: Workbench, names: Iterable[str]) -> None:
    """Refuse what the methods can see to be wrong with the data, before any time is spent."""
    problems: list[Problem] = []
    for name in names:
        try:
            problems += checked.method(name).check_data(Task(checked.requests[name], bench))
        except Refusal as refusal:
            problems += refusal.problems
        except AnalysisFailure:
            continue  # it will fail again, and be reported, when it is run
    if problems:
        raise Refusal(*problems)


def run_analyses(
    checked: CheckedPlan, bench: Workbench, names: Sequence[str], executor: Executor, *, quick: bool = False
) -> dict[str, Outcome]:
    check_analyses(checked, bench, names)
    with threadpool_limits(1):
        return {
            name: attempt(checked.method(name), Task(checked.requests[name], bench, executor, quick)) for name in names
        }


def attempt(method: Method[Any], task: Task[Any]) -> Outcome:
    log.info("Running %s (%s)", task.request.name, method.name)
    try:
        return method.run(task)
    except Refusal:
        raise
    except AnalysisFailure as failure:
        return Failure(str(failure))
    except Exception as error:
        log.debug("Unexpected error in %s", task.request.name, exc_info=True)
        return Failure(
            f"The method '{method.name}' stopped on an unexpected error, which is a fault of its own: {error!r}"
        )
