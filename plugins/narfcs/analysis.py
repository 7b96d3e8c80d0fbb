"""Run a NARFCS analysis: at the stated deltas, along any grid, and at delta 0."""

from collections.abc import Sequence
from itertools import product

from prespec.engine.api import Refusal, Result
from prespec.engine.api.numeric import Task
from prespec.engine.api.sampler import Imputation, converged_runs, prepare_imputation
from prespec.plugins.narfcs.calibration import calibrated, calibration_chains
from prespec.plugins.narfcs.deltas import CHECKED_CHAINS, Delta, stated_deltas
from prespec.plugins.narfcs.options import NarfcsOptions
from prespec.plugins.narfcs.report import Outcome, narfcs_result
from prespec.plugins.narfcs.steps import run_steps, step_count


def analyse(task: Task[NarfcsOptions]) -> Result:
    options, deltas = task.options, stated_deltas(task)
    shifts, centres = [delta.shift for delta in deltas], [delta.centre for delta in deltas]
    imputation = prepare_imputation(task, shifts, centres, indicators=options.indicators, chains=_further_chains(task))
    _require_imputed(imputation)
    deltas = calibrated(imputation, deltas)
    centre, zero = tuple(delta.centre for delta in deltas), (0.0,) * len(deltas)
    gridded = not task.estimates_only and any(delta.prior.grid for delta in deltas)
    grid = list(product(*(d.prior.grid.values if d.prior.grid else [d.centre] for d in deltas))) if gridded else []
    outcomes = _outcomes(imputation, deltas, list(dict.fromkeys([centre, *grid])))
    if task.estimates_only:
        return Result(imputation.rows_used, outcomes[centre].findings)
    if zero in outcomes and not options.is_random:
        at_zero = outcomes[zero].run
    else:
        count = imputation.count(None if options.is_random else options.imputations)
        [at_zero] = converged_runs(imputation, [zero], count, margins=False)
    return narfcs_result(imputation, deltas, outcomes[centre], [outcomes[point] for point in grid], at_zero)


def _outcomes(
    imputation: Imputation, deltas: Sequence[Delta], points: Sequence[tuple[float, ...]]
) -> dict[tuple[float, ...], Outcome]:
    task, outcomes = imputation.task, {}
    count = imputation.count(CHECKED_CHAINS if task.options.is_random else task.options.imputations)
    for point, run in zip(
        points, converged_runs(imputation, points, count, margins=not task.options.is_random), strict=True
    ):
        if task.options.is_random:
            steps = run_steps(imputation, deltas, point, run.sweeps)
            outcomes[point] = Outcome(steps.findings(task.model, task.confidence), run, steps)
        else:
            outcomes[point] = Outcome(run.findings(imputation), run, None)
    return outcomes


def _further_chains(task: Task[NarfcsOptions]) -> int:
    """Roughly how many chains the analysis runs."""
    options = task.options
    at_each_point = options.imputations or CHECKED_CHAINS
    if options.is_random:
        at_each_point = step_count(task) * (options.imputations or 1)
    return options.grid_points * at_each_point + calibration_chains(options)


def _require_imputed(imputation: Imputation) -> None:
    request, scope = imputation.task.request, imputation.scope
    for name in request.options.delta:
        if name not in scope.imputers:
            message = f"The analysis needs no imputed value of '{name}', so its delta would do nothing."
            raise Refusal(request.problem(message, "Add it to 'auxiliary', or remove the delta.", "delta", name))
