"""Run and check plans from Python. The command line is a thin layer over these functions."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from prespec.engine.audit.settings import SYNTHETIC_ROWS, Settings
from prespec.engine.audit.standing import Standing, load_standing
from prespec.engine.graph.verdicts import Verdict, verdict_of
from prespec.engine.planning import CheckedPlan, check_plan, placed_in
from prespec.engine.report.own_templates import plan_templates
from prespec.results import Results
from prespec.spec_schema.dict_source import dict_source

if TYPE_CHECKING:
    import pandas as pd

    from prespec.engine.task import Workbench

PathText: TypeAlias = str | PathLike[str]
PlanLike: TypeAlias = PathText | Mapping[str, Any]
DataLike: TypeAlias = "str | PathLike[str] | pd.DataFrame | None"


def run(
    plan: PlanLike,
    data: DataLike = None,
    *,
    out: PathText | None = None,
    only: Sequence[str] = (),
    quick: bool = False,
    blind: Sequence[str] = (),
    synthetic: bool | int = False,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: bool = False,
) -> Results:
    """Run a plan (a file, or the same as a dict) on its own data, another file or a DataFrame.

    Nothing is written unless `out` names a folder. A plan or data that cannot be used raises `Refusal`; an analysis
    that fails is listed in `Results.failures`, and the others are still there. `blind` names variables to shuffle;
    `synthetic`, true or a number of rows, makes the data up.
    """
    standing = standing_of(plan)
    rows = None if synthetic is False else SYNTHETIC_ROWS if synthetic is True else synthetic
    settings = Settings(_names(only), quick, _names(blind), rows)
    settings.check(has_data=data is not None)
    from prespec.engine.executor import executor_for
    from prespec.engine.loading import find_data
    from prespec.engine.pipeline import execute

    executor = executor_for(workers, scheduler, progress)
    if out is not None:
        from prespec.engine.audit.folder import check_folder

        check_folder(Path(out))
    found = None if settings.synthetic_rows else find_data(standing.checked, given_data(data))
    results = Results(execute(standing, found, settings, executor, hash_first=out is not None))
    if out is not None:
        results.save(out)
    return results


def validate(plan: PlanLike, data: DataLike = None, *, with_data: bool = True) -> dict[str, Verdict]:
    """Raise a `Refusal` with every problem of the plan and, unless `with_data` is false, of the data.

    With a missingness graph, gives its verdict on each analysis that it can judge.
    """
    checked = checked_plan(plan)
    with placed_in(checked):
        plan_templates(checked)
        if not with_data:
            return {name: found for name in checked.requests if (found := verdict_of(checked, name))}
        from prespec.engine.record.verdicts import verdict_on_data
        from prespec.engine.runner import check_analyses

        bench = workbench(checked, data, list(checked.requests))
        check_analyses(checked, bench, checked.requests)
        return {name: found for name in checked.requests if (found := verdict_on_data(checked, bench, name))}


def standing_of(plan: PlanLike) -> Standing:
    """A plan in a file is read with its lock, if it has one."""
    if isinstance(plan, Mapping):
        return Standing(check_plan(dict_source(plan, "plan"), Path()))
    return load_standing(Path(plan))


def checked_plan(plan: PlanLike) -> CheckedPlan:
    return standing_of(plan).checked


def workbench(checked: CheckedPlan, data: DataLike, analyses: Sequence[str]) -> "Workbench":
    from prespec.engine.loading import find_data
    from prespec.engine.pipeline import load_bench

    return load_bench(checked, find_data(checked, given_data(data)), analyses)


def given_data(data: DataLike) -> "Path | pd.DataFrame | None":
    return Path(data) if isinstance(data, str | PathLike) else data


def _names(given: Sequence[str]) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(dict.fromkeys(given))
