"""The posteriors of linear and logistic regressions."""

import numpy as np
from scipy.special import expit

from prespec.engine.stats.arrays import Floats
from prespec.engine.stats.imputation.frame import Frame
from prespec.engine.stats.imputation.posterior import Parameters, Posterior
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


def linear_posterior(frame: Frame) -> Posterior:
    if len(frame.donors) <= len(frame.lines):
        raise AnalysisFailure(
            f"'{frame.name}' has {len(frame.donors)} observed values, too few for the predictors in its imputation "
            "model, which are the analysis model's variables, the auxiliaries and the design."
        )
    return Posterior(frame, Regression(frame, logit=False), Parameters(np.zeros(len(frame.lines)), linear=True))


def logistic_posterior(frame: Frame) -> Posterior:
    start, events = np.zeros(len(frame.lines)), frame.y.sum()
    start[0] = np.log((events + 0.5) / (len(frame.donors) - events + 0.5))
    return Posterior(frame, Regression(frame, logit=True), Parameters(start))
