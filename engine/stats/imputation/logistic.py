"""Logistic regression imputation of a binary variable (Rubin 1987)."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.special import expit

from prespec.engine.stats.arrays import Floats
from prespec.engine.stats.imputation.frame import Frame
from prespec.engine.stats.imputation.kernels import NO_VALUES
from prespec.engine.stats.imputation.levels import Enumerable, upward
from prespec.engine.stats.imputation.regression import logistic_posterior
from prespec.engine.stats.imputation.table import Selection


@dataclass(frozen=True)
class Bernoulli(Enumerable):
    frame: Frame
    coefficients: Floats
    offset: Floats | None

    def probabilities(self) -> Floats:
        log_odds = self.frame.linear_predictor(self.coefficients, None, self.offset)
        return np.stack([expit(-log_odds), expit(log_odds)])

    def draw(self, rng: Generator, which: Selection) -> Floats:
        frame, offset = self.frame, NO_VALUES if self.offset is None else self.offset[which]
        events: Floats = frame.table.kernels.bernoulli(
            frame.table.matrix, frame.lines, frame.recipients[which], self.coefficients, offset, rng
        )
        return events


class LogisticFitter:
    def __init__(self, frame: Frame) -> None:
        self.frame, self.posterior = frame, logistic_posterior(frame)

    def conditional(self, rng: Generator, shift: Floats | None) -> Bernoulli:
        self.posterior.refit()
        coefficients, effects, _ = self.posterior.draw(rng)
        shift = upward(shift)
        if shift is not None and len(shift) == 1:
            coefficients[0], shift = coefficients[0] + shift[0], None
        return Bernoulli(self.frame, coefficients, self.frame.offset(effects, shift))

    def remarks(self) -> list[str]:
        return self.posterior.remarks()
