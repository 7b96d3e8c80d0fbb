"""Logistic regression imputation of a binary variable (Rubin 1987)."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from prespec.engine.stats.arrays import Floats
from prespec.engine.stats.imputation.frame import Frame
from prespec.engine.stats.imputation.levels import Enumerable, upward
from prespec.engine.stats.imputation.regression import logistic_posterior
from prespec.engine.stats.imputation.table import Selection
from prespec.engine.stats.links import mean_of


@dataclass(frozen=True)
class Bernoulli(Enumerable):
    shares: Floats

    def probabilities(self) -> Floats:
        return np.stack([1 - self.shares, self.shares])

    def draw(self, rng: Generator, which: Selection) -> Floats:
        shares = self.shares[which]
        events: Floats = (rng.random(len(shares)) < shares).astype(float)
        return events


class LogisticFitter:
    def __init__(self, frame: Frame) -> None:
        self.frame, self.posterior = frame, logistic_posterior(frame)

    def conditional(self, rng: Generator, shift: Floats | None) -> Bernoulli:
        self.posterior.refit()
        coefficients, effects, _ = self.posterior.draw(rng)
        return Bernoulli(mean_of(self.frame.linear_predictor(coefficients, effects, upward(shift)), "logit"))

    def remarks(self) -> list[str]:
        return self.posterior.remarks()
