"""Run and check plans from Python. The command line is a thin layer over these functions."""

from collections.abc import Sequence
from pathlib import Path

from prespec.engine.audit.settings import SYNTHETIC_ROWS, Settings
from prespec.engine.checking.plans import placed_in
from prespec.engine.graph.verdicts import Verdict, verdict_of
from prespec.engine.report.own_templates import plan_templates
from prespec.inputs import DataLike, PathText, PlanLike, checked_plan, given_data, standing_of, workbench
from prespec.results import Results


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
    from prespec.engine.loading import find_data
    from prespec.engine.parallel.executor import executor_for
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


def _names(given: Sequence[str]) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(dict.fromkeys(given))
