"""The posteriors of linear and logistic regressions."""

import numpy as np
from scipy.special import expit

from prespec.engine.stats.arrays import Floats
from prespec.engine.stats.imputation.frame import Frame
from prespec.engine.stats.imputation.posterior import Covariance, Likelihood, Parameters, Posterior
from prespec.engine.stats.imputation.quadratic import Quadratic
from prespec.engine.stats.imputation.running_sums import RunningSums
from prespec.spec_schema.problems import AnalysisFailure


class Regression:
    def __init__(self, frame: Frame, logit: bool) -> None:
        self.frame, self.logit, self.sums = frame, logit, RunningSums(frame)

    def expand(self, parameters: Floats, effects: Floats | None) -> Quadratic:
        products, sums = self.sums.total(
            parameters, lambda rows: self.frame.moments(rows, parameters, self.logit, effects)
        )
        return Quadratic.of_moments(products, sums, effects)

    def intercept_derivatives(self, parameters: Floats, effects: Floats | None) -> tuple[Floats, Floats]:
        shares = expit(self.frame.donors_predictor(parameters, effects))
        return np.array([self.frame.y.sum() - shares.sum()]), np.array([[shares @ (1 - shares)]])

    def skew_pulls(self, parameters: Floats, effects: Floats | None, covariance: Covariance) -> Floats:
        return density_slope(expit(self.frame.donors_predictor(parameters, effects))) * covariance(0, 0)[None]


def density_slope(shares: Floats) -> Floats:
    """The derivative of p (1 - p) in the log odds."""
    return shares * (1 - shares) * (1 - 2 * shares)


def quickest_posterior(frame: Frame, likelihood: Likelihood, layout: Parameters, levels: Floats) -> Posterior:
    """For a linear, logistic or multinomial regression. `levels` ends with the base level, and is empty if linear."""
    if not frame.table.compiled or frame.clusters is not None or len(levels) == 1:
        return Posterior(frame, likelihood, layout)
    from prespec.engine.stats.imputation.compiled.posterior import CompiledPosterior

    return CompiledPosterior(frame, likelihood, layout, levels)


def linear_posterior(frame: Frame) -> Posterior:
    if len(frame.donors) <= len(frame.lines):
        raise AnalysisFailure(
            f"'{frame.name}' has {len(frame.donors)} observed values, too few for the predictors in its imputation "
            "model, which are the analysis model's variables, the auxiliaries and the design."
        )
    layout = Parameters(np.zeros(len(frame.lines)), linear=True)
    return quickest_posterior(frame, Regression(frame, logit=False), layout, np.empty(0))


def logistic_posterior(frame: Frame) -> Posterior:
    start, events = np.zeros(len(frame.lines)), frame.y.sum()
    start[0] = np.log((events + 0.5) / (len(frame.donors) - events + 0.5))
    return quickest_posterior(frame, Regression(frame, logit=True), Parameters(start), np.array([1.0, 0.0]))
