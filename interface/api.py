"""Run and check plans from Python. The command line is a thin layer over these functions."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from prespec.engine.planning import CheckedPlan, check_plan, load_plan
from prespec.results import Results
from prespec.spec_schema.problems import Problem, Refusal
from prespec.spec_schema.yaml_source import parse_yaml

if TYPE_CHECKING:
    import pandas as pd

    from prespec.engine.task import Workbench

PlanLike: TypeAlias = str | PathLike[str] | Mapping[str, Any]
DataLike: TypeAlias = "str | PathLike[str] | pd.DataFrame | None"


def run(
    plan: PlanLike,
    data: DataLike = None,
    *,
    out: str | PathLike[str] | None = None,
    only: Sequence[str] = (),
    workers: int | None = None,
    quick: bool = False,
    progress: bool = False,
) -> Results:
    """Run a plan (a file, or the same as a dict) on its own data, another file or a DataFrame.

    Nothing is written unless `out` names a folder. A plan or data that cannot be used raises `Refusal`; an analysis
    that fails is listed in `Results.failures`, and the others are still there.
    """
    checked = checked_plan(plan)
    from prespec.engine.executor import Executor
    from prespec.engine.record import build_record
    from prespec.engine.runner import chosen_analyses, run_analyses

    with placed_in(checked):
        names = chosen_analyses(checked, [only] if isinstance(only, str) else only)
        if not names:
            raise Refusal(Problem("The plan has no analysis to run.", "Add one under 'analyses'."))
        bench = workbench(checked, data, names)
        executor = Executor(workers, progress) if workers else Executor(progress=progress)
        outcomes = run_analyses(checked, bench, names, executor, quick=quick)
        results = Results(build_record(checked, bench, outcomes, quick=quick))
    if out is not None:
        results.save(out)
    return results


def validate(plan: PlanLike, data: DataLike = None, *, with_data: bool = True) -> None:
    """Raise a `Refusal` with every problem of the plan and, unless `with_data` is false, of the data."""
    checked = checked_plan(plan)
    if with_data:
        from prespec.engine.runner import check_analyses

        with placed_in(checked):
            check_analyses(checked, workbench(checked, data, list(checked.requests)), checked.requests)


def checked_plan(plan: PlanLike) -> CheckedPlan:
    if isinstance(plan, Mapping):
        return check_plan(parse_yaml(json.dumps(plan, indent=1, ensure_ascii=False, default=str), "plan"), Path())
    return load_plan(Path(plan))


def workbench(checked: CheckedPlan, data: DataLike, analyses: Sequence[str]) -> "Workbench":
    from prespec.engine.data.study import build_study
    from prespec.engine.loading import find_data, load_table
    from prespec.engine.task import Workbench

    table = load_table(checked, find_data(checked, Path(data) if isinstance(data, str | PathLike) else data), analyses)
    return Workbench(build_study(checked.plan, table))


@contextmanager
def placed_in(checked: CheckedPlan) -> Iterator[None]:
    """Give any refusal the lines of the plan that it is about."""
    try:
        yield
    except Refusal as refusal:
        raise checked.source.refusal(*refusal.problems) from None
