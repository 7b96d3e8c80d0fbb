"""Run an `sm` analysis: settle the priors, sample at each setting of the deltas, and report."""

from dataclasses import dataclass, replace
from functools import reduce
from itertools import product
from typing import Any

import numpy as np

from prespec.engine.api import AnalysisFailure, Findings, Result, listed
from prespec.engine.api.numeric import Floats, Task
from prespec.engine.api.priors import GridReport, grid_report
from prespec.plugins.sm import exhibits, wording
from prespec.plugins.sm.beliefs import Belief, Delta
from prespec.plugins.sm.chains import Run
from prespec.plugins.sm.conflict import conflict_warnings, require_poisson_spread
from prespec.plugins.sm.estimates import model_draws, thinned
from prespec.plugins.sm.fitting import Fitter, Sampled
from prespec.plugins.sm.implied import implied_means, settled_beliefs
from prespec.plugins.sm.kernel import POISSON
from prespec.plugins.sm.options import SelectionOptions

_MEAN_DRAWS = 400


@dataclass(frozen=True)
class Setting:
    """The posterior with each grid at one of its values."""

    sampled: Sampled
    draws: Floats
    findings: Findings


def analyse(task: Task[SelectionOptions]) -> Result:
    frame, weights = task.model.frame(task.study.columns, margins=False), task.study.design.weights
    complete_records = frame.fit(weights)  # fails on collinearity and separation
    fitter = Fitter(task)
    joint = fitter.joint
    if joint.outcome.target.family == POISSON and joint.is_direct and any(prior.fixed != 0 for prior in joint.priors):
        require_poisson_spread(frame, complete_records.values, weights)
    beliefs = settled_beliefs(fitter)
    main = _fit(fitter, [belief.main for belief in beliefs])
    if task.estimates_only:
        return Result(joint.columns.count, main.findings)
    grid, others = _grid(fitter, beliefs, main)
    run = reduce(Run.joined, others, main.sampled.run)
    chosen = thinned(main.sampled.coefficients, _MEAN_DRAWS)
    means = implied_means(fitter, main.sampled.resolution, chosen)
    deltas = joint.deltas(main.sampled.coefficients)
    shown = exhibits.Exhibits(fitter, replace(main.sampled, run=run), beliefs, main.findings, main.draws)
    return Result(
        joint.columns.count,
        main.findings,
        task.model.exclusions(task.study.columns, joint.used),
        wording.methods(fitter, beliefs, run),
        wording.references(fitter),
        [*shown.blocks(chosen, means), *(grid.blocks if grid else ())],
        [*wording.warnings(fitter, beliefs, run), *conflict_warnings(beliefs, deltas, means.mean())],
        grid.headline if grid else "",
        _details(fitter, main, run, beliefs, means) | (grid.details if grid else {}),
    )


def _fit(fitter: Fitter, deltas: list[Delta]) -> Setting:
    task, sampled = fitter.task, fitter.fit(deltas)
    draws = model_draws(fitter, sampled)
    estimates = fitter.survey.estimates(task.model.names[: draws.shape[1]], draws)
    return Setting(sampled, draws, task.model.findings(estimates))


def _grid(fitter: Fitter, beliefs: list[Belief], main: Setting) -> tuple[GridReport | None, list[Run]]:
    """Every setting is sampled on the same random numbers, so that the curve is smooth."""
    axes = {belief.name: belief.stated.grid.values for belief in beliefs if belief.stated.grid}
    if not axes:
        return None, []
    findings, runs = [], []
    for point in product(*axes.values()):
        gridded = dict(zip(axes, point, strict=True))
        deltas = [gridded.get(belief.name, belief.main) for belief in beliefs]
        try:
            setting = _fit(fitter, deltas) if any(point) else main
        except AnalysisFailure as failure:
            raise AnalysisFailure(
                f"At the grid's delta of {listed(f'{delta:g}' for delta in point)}: {failure}"
            ) from None
        findings.append(setting.findings)
        runs += [setting.sampled.run] if any(point) else []
    return grid_report(axes, findings, fitter.task.confidence), runs


def _details(fitter: Fitter, main: Setting, run: Run, beliefs: list[Belief], means: Floats) -> dict[str, Any]:
    task, joint = fitter.task, fitter.joint
    deltas = list(map(_delta_details, beliefs, joint.deltas(main.sampled.coefficients).T))
    [mean] = fitter.survey.estimates(["mean"], means[:, None])
    effective = min(main.sampled.run.diagnostics.min_ess, len(main.draws))
    return {
        "delta": {joint.plan.outcome: deltas[0] if len(deltas) == 1 else deltas},
        "max_rhat": run.diagnostics.max_rhat,
        "min_ess": run.diagnostics.min_ess,
        "divergences": run.divergences,
        "quadrature_error": run.quadrature_error,
        "chains": task.options.chains,
        "draws": run.draws,
        "gradients": run.gradients,
        "overall_mean": {"estimate": mean.estimate, "lower": mean.lower, "upper": mean.upper},
        "submodels": [
            {"role": model.step.role, "variable": model.step.variable, "terms": model.names}
            for model in joint.submodels
        ],
        "monte_carlo_error": {
            estimate.term: np.sqrt(np.pi / 2 / effective) * (estimate.se or np.nan)
            for estimate in main.findings.estimates
        },
    }


def _delta_details(belief: Belief, draws: Floats) -> dict[str, Any]:
    prior, where = belief.distribution, belief.stated.where
    return {
        "mean": draws.mean() if prior else belief.main,
        "sd": draws.std(ddof=1) if prior else 0.0,
        "prior": prior and {"mean": prior.mean, "sd": prior.sd},
        "where": where and str(where),
    }
