"""A compiled fit behind the methods of `Posterior`, for the imputers that make their own draws in Python."""

import numpy as np
from numpy.random import Generator

from prespec.engine.stats.arrays import Floats
from prespec.engine.stats.imputation.compiled.fitting import Fit, refit
from prespec.engine.stats.imputation.compiled.parameters import draw
from prespec.engine.stats.imputation.compiled.passes import compiled
from prespec.engine.stats.imputation.compiled.sums import Sums
from prespec.engine.stats.imputation.frame import Frame
from prespec.engine.stats.imputation.posterior import PINNED, Draw, Likelihood, Parameters, Posterior
from prespec.engine.stats.imputation.quadratic import inverse_of_factor

_LEAST_DRIFT = 0.02


class CompiledPosterior(Posterior):
    """Starts from the mode that `Posterior` finds. `levels` are as in `Sums`."""

    def __init__(self, frame: Frame, likelihood: Likelihood, layout: Parameters, levels: Floats) -> None:
        super().__init__(frame, likelihood, layout)
        mode, drift = super().mode, _expected_drift(frame, super().factor)
        self.fit = Fit.of(Sums.of(frame, levels), mode, self.extent, self.skew, drift)

    @property
    def mode(self) -> Floats:
        return self.fit.anchor + self.fit.step

    @property
    def factor(self) -> Floats:
        return self.fit.factor

    def refit(self, force: bool = False) -> None:
        if _refit(self.fit, self.frame.table.stage):
            self.report()

    def draw(self, rng: Generator) -> Draw:
        chi_squared = rng.chisquare(self.residual_df) if self.residual_df else 0.0
        sigma = _draw(self.fit, rng.standard_normal(len(self.anchor) + self.layout.predictors), chi_squared)
        return Draw(self.fit.drawn.copy(), None, sigma)

    def report(self) -> None:
        """Pass on what compiled code has noted."""
        [state] = self.fit.state
        if state["failed"]:
            state["failed"] = False
            raise self.failure()
        if state["times_pinned"]:
            self.frame.events[PINNED] += int(state["times_pinned"])
            state["times_pinned"] = 0


def _expected_drift(frame: Frame, factor: Floats) -> float:
    """The largest relative SD of the change in a coefficient's information when its column is imputed again.

    That information is the sum of squares of what the other columns leave unexplained, in which a few rows may weigh
    heavily: those of a rare level, even if it is the reference, and those with outlying values.
    """
    inverse, drift = inverse_of_factor(factor)[:, : len(frame.lines)], _LEAST_DRIFT
    for column, line in enumerate(frame.lines.tolist()):
        if line in frame.changing_cells:
            squares = frame.donors_predictor(inverse[:, column] @ inverse, None) ** 2
            drift = max(drift, np.sqrt(2 * len(frame.changing_cells[line])) * squares.std() / squares.sum())
    return drift


@compiled
def _refit(fit: Fit, stage: int) -> bool:
    return refit(fit, stage)


@compiled
def _draw(fit: Fit, normals: Floats, chi_squared: float) -> float:
    return draw(fit, normals, chi_squared)
