"""Run an `sm` analysis: settle the priors, sample at each setting of the deltas, and report."""

from dataclasses import dataclass, replace
from functools import reduce
from itertools import product
from typing import Any

import numpy as np

from prespec.engine.api import Findings, Prior, Result
from prespec.engine.api.numeric import Floats, Task
from prespec.engine.api.priors import (
    Distribution,
    GridReport,
    calibrate,
    central_value,
    estimates_of_draws,
    grid_report,
    stated_distribution,
)
from prespec.plugins.sm import exhibits, wording
from prespec.plugins.sm.chains import Run
from prespec.plugins.sm.conflict import conflict_warnings, require_agreement, require_poisson_spread
from prespec.plugins.sm.estimates import model_draws, thinned
from prespec.plugins.sm.fitting import Fitter, Sampled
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
    priors = task.options.delta[joint.plan.outcome]
    if joint.outcome.target.family == POISSON and joint.is_direct and any(prior.fixed != 0 for prior in priors):
        require_poisson_spread(frame, complete_records.values, weights)
    distributions = [_distribution(fitter, priors, number) for number in range(len(priors))]
    main = _fit(fitter, [found or central_value(prior) for prior, found in zip(priors, distributions, strict=True)])
    if task.estimates_only:
        return Result(joint.columns.count, main.findings)
    grid, others = _grid(fitter, priors, distributions, main)
    run = reduce(Run.joined, others, main.sampled.run)
    chosen = thinned(main.sampled.coefficients, _MEAN_DRAWS)
    means = fitter.implied_means(main.sampled.resolution, chosen)
    deltas = main.sampled.coefficients[:, -len(priors) :].T
    shown = exhibits.Exhibits(fitter, replace(main.sampled, run=run), priors, distributions, main.findings, main.draws)
    return Result(
        joint.columns.count,
        main.findings,
        task.model.exclusions(task.study.columns, joint.used),
        wording.methods(fitter, priors, distributions, run),
        wording.references(fitter),
        [*shown.blocks(chosen, means), *(grid.blocks if grid else ())],
        [
            *wording.warnings(fitter, distributions, run),
            *conflict_warnings(priors, distributions, deltas, means.mean()),
        ],
        grid.headline if grid else "",
        _details(fitter, main, run, distributions, means) | (grid.details if grid else {}),
    )


def _distribution(fitter: Fitter, priors: tuple[Prior, ...], number: int) -> Distribution | None:
    if (target := priors[number].calibrate) is None:
        return stated_distribution(priors[number])

    def overall_mean(delta: float) -> float:
        deltas = np.array([central_value(prior) for prior in priors])
        deltas[number] = delta
        return fitter.overall_mean(deltas)

    name = fitter.joint.plan.outcome
    at = ("analyses", fitter.task.request.name, "delta", name)
    return calibrate(target, overall_mean, name=name, at=at, scale=fitter.scale)


def _fit(fitter: Fitter, deltas: list[float | Distribution]) -> Setting:
    task, sampled = fitter.task, fitter.fit(deltas)
    priors = [delta if isinstance(delta, Distribution) else None for delta in deltas]
    require_agreement(priors, sampled.coefficients[:, -len(deltas) :].T)
    draws = model_draws(fitter, sampled)
    estimates = estimates_of_draws(task.model.names[: draws.shape[1]], draws, task.confidence, fitter.survey.df)
    return Setting(sampled, draws, task.model.findings(estimates))


def _grid(
    fitter: Fitter, priors: tuple[Prior, ...], distributions: list[Distribution | None], main: Setting
) -> tuple[GridReport | None, list[Run]]:
    """Every setting is sampled on the same random numbers, so that the curve is smooth."""
    axes = {wording.delta_name(prior): prior.grid.values for prior in priors if prior.grid}
    if not axes:
        return None, []
    choices = [
        prior.grid.values if prior.grid else [found or central_value(prior)]
        for prior, found in zip(priors, distributions, strict=True)
    ]
    findings, runs = [], []
    for deltas in product(*choices):
        is_main = not any(delta for delta, prior in zip(deltas, priors, strict=True) if prior.grid)
        setting = main if is_main else _fit(fitter, list(deltas))
        findings.append(setting.findings)
        runs += [] if is_main else [setting.sampled.run]
    return grid_report(axes, findings), runs


def _details(
    fitter: Fitter, main: Setting, run: Run, distributions: list[Distribution | None], means: Floats
) -> dict[str, Any]:
    task, joint = fitter.task, fitter.joint
    priors = task.options.delta[joint.plan.outcome]
    deltas = list(map(_delta_details, priors, distributions, main.sampled.coefficients[:, -len(priors) :].T))
    [mean] = estimates_of_draws(["mean"], means[:, None], task.confidence)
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


def _delta_details(stated: Prior, prior: Distribution | None, draws: Floats) -> dict[str, Any]:
    return {
        "mean": draws.mean() if prior else central_value(stated),
        "sd": draws.std(ddof=1) if prior else 0.0,
        "prior": prior and {"mean": prior.mean, "sd": prior.sd},
        "where": stated.where and str(stated.where),
    }
