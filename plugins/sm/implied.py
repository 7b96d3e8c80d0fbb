"""The outcome's overall mean that a posterior implies, and the priors that are calibrated to it."""

import numpy as np

from prespec.engine.api import AnalysisFailure
from prespec.engine.api.numeric import Floats
from prespec.engine.api.priors import Distribution, calibrate, central_value, stated_distribution
from prespec.plugins.sm.accuracy import FINER, Resolution
from prespec.plugins.sm.beliefs import Belief
from prespec.plugins.sm.condensing import DEGREES
from prespec.plugins.sm.fitting import Fitter


def implied_means(fitter: Fitter, resolution: Resolution, coefficients: Floats) -> Floats:
    """For each row of coefficients, the weighted mean of the outcomes, observed or expected."""
    joint, weights, totals = fitter.joint, fitter.weights(resolution.grain), np.zeros(len(coefficients))
    for found in fitter.completer.complete(weights, resolution.level, np.median(coefficients, axis=0)):
        outcomes = found.columns(joint)[joint.plan.outcome].reshape(found.log_weights.shape) * weights[found.rows]
        if joint.outcome_index in found.values:
            likelihood = found.likelihood(joint, weights)
            totals += [np.vdot(found.shares(likelihood, row), outcomes) for row in coefficients]
        else:
            totals += outcomes[0].sum()
    return np.asarray(totals / weights.sum())


def settled_beliefs(fitter: Fitter) -> list[Belief]:
    return [Belief(prior, _distribution(fitter, number)) for number, prior in enumerate(fitter.joint.priors)]


def _distribution(fitter: Fitter, number: int) -> Distribution | None:
    priors, name = fitter.joint.priors, fitter.joint.plan.outcome
    if (target := priors[number].calibrate) is None:
        return stated_distribution(priors[number])
    resolution = Resolution(fitter.mapping.level + FINER, len(DEGREES) - 2)

    def mean_at_mode(delta: float) -> float:
        deltas = np.array([central_value(prior) for prior in priors])
        deltas[number] = delta
        try:
            ridge = fitter.ridge(resolution)
            coefficients = ridge.coordinates.coefficients(ridge.at(deltas).point)
        except AnalysisFailure:
            return float("nan")
        return float(implied_means(fitter, resolution, coefficients[None])[0])

    at = ("analyses", fitter.task.request.name, "delta", name)
    return calibrate(target, mean_at_mode, name=name, at=at, scale=fitter.scale)
