"""From draws of the joint model to draws of the analysis model's coefficients and standardised means."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from prespec.engine.api import Regression
from prespec.engine.api.numeric import Columns, Floats, Rows
from prespec.plugins.sm.completions import Completions
from prespec.plugins.sm.fitting import Fitter, Sampled
from prespec.plugins.sm.likelihood import Likelihood

MOST_REFITS = 2_000
"""Of the analysis model to completed data, where it is not itself the outcome's sub-model."""

_STANDARDISED_ROWS = 2_000


def thinned(draws: Floats, count: int) -> Floats:
    """At most `count` evenly spaced rows."""
    return draws[:: -(-len(draws) // count)]


def model_draws(fitter: Fitter, sampled: Sampled) -> Floats:
    """A row for each draw, and a column for each of the model's names, less any undefined margins."""
    joint = fitter.joint
    if not joint.is_direct:
        return _refitted(fitter, sampled)
    draws = sampled.coefficients[:, joint.coefficients_of[joint.outcome_index]]
    if not fitter.task.model.margins.names:
        return draws
    [columns] = _completed_data(fitter, sampled, np.median(sampled.coefficients, axis=0)[None])
    means = _standardised(fitter, columns, draws)
    return np.hstack([draws, means]) if np.isfinite(means).all() else draws


def _completed_data(fitter: Fitter, sampled: Sampled, coefficients: Floats) -> Iterator[Columns]:
    """For each row of coefficients, the study's columns with one completion drawn for each row of the domain."""
    joint, study, rng = fitter.joint, fitter.task.study, fitter.task.rng(7)
    parts: Iterable[tuple[Completions, Likelihood]] = (
        (found, found.likelihood(joint, joint.weights))
        for found in fitter.completer.complete(
            joint.weights, sampled.resolution.level + 1, np.median(coefficients, axis=0)
        )
        if found.values
    )
    parts = list(parts) if len(coefficients) > 1 else parts
    rows = np.flatnonzero(joint.used)
    for row in coefficients:
        changed = {model.step.variable: study.columns[model.step.variable].copy() for model in joint.submodels}
        for found, likelihood in parts:
            chosen = (found.shares(likelihood, row).cumsum(axis=0)[:-1] < rng.random(len(found.rows))).sum(axis=0)
            for index, values in found.values.items():
                model = joint.submodels[index]
                changed[model.step.variable][rows[found.rows]] = model.target.stored(
                    values[chosen, np.arange(len(chosen))]
                )
        yield joint.codebook.refresh(study.columns, changed)


def _refitted(fitter: Fitter, sampled: Sampled) -> Floats:
    """Fit the analysis model to the outcomes that each draw expects, and add the error of this sample's covariates.

    The sub-model holds the same terms, so its expectations give the coefficients that the outcomes themselves would.
    Their sampling error is then the posterior's, which allows for clusters as drawn outcomes would not.
    """
    joint, model, design, rng = fitter.joint, fitter.task.model, fitter.task.study.design, fitter.task.rng(8)
    chosen, draws, start = thinned(sampled.coefficients, MOST_REFITS), [], None
    for coefficients, columns in zip(chosen, _completed_data(fitter, sampled, chosen), strict=True):
        frame = model.frame(columns)
        expected = joint.expected_outcomes(Rows(columns, joint.used), coefficients)[frame.rows[joint.used]]
        regression = replace(frame.regression, y=np.where(np.isnan(expected), frame.regression.y, expected))
        fit = replace(frame, regression=regression).fit(design.weights, start)
        start = fit.values[: len(model.recipe.names)]
        draws.append(fit.values + fitter.survey.errors(fit.influence, 1, rng)[0])
    return np.array(draws)


def _standardised(fitter: Fitter, columns: Columns, draws: Floats) -> Floats:
    """The margins at the median on all rows, moved by each draw as those on a sample of rows are.

    The error that comes from averaging over this sample's covariates is added.
    """
    model, design, rng = fitter.task.model, fitter.task.study.design, fitter.task.rng(8)
    frame, median = model.frame(columns), np.median(draws, axis=0)
    data, weights = frame.regression, design.weights[frame.rows]
    whole = model.margins.standardise(data, frame.settings, median, weights)
    few = rng.permutation(len(weights))[:_STANDARDISED_ROWS]
    sample = Regression(
        data.x[few], data.y[few], None if data.offset is None else data.offset[few], data.names, data.outcome
    )
    settings = [setting[few] for setting in frame.settings]
    values = np.array(
        [model.margins.standardise(sample, settings, beta, weights[few]).values for beta in (median, *draws)]
    )
    influence = np.zeros((len(frame.rows), len(whole.values)))
    influence[frame.rows] = np.nan_to_num(whole.influence)
    errors = fitter.survey.errors(influence, len(draws), rng)
    return np.asarray(values[1:] - values[0] + whole.values + errors)
