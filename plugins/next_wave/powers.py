"""First-degree fractional polynomials (Royston and Altman 1994): one model for each power of the shifted share."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from prespec.engine.api import AnalysisFailure
from prespec.engine.api.numeric import Floats, fit_glm, require_estimable
from prespec.plugins.next_wave.options import POWERS
from prespec.plugins.next_wave.quadrature import MAX_SD, NODE_WEIGHTS, NODES, MixedFit, fit_random_intercept
from prespec.plugins.next_wave.waves import Waves

LEAST_STARTING_SD = 0.5
"""The likelihood is flat in the standard deviation at zero, so a search that starts there would never leave."""


@dataclass(frozen=True)
class PowerFit:
    power: float
    shift: float
    mixed: MixedFit
    to_units: Floats
    """Takes the fit's parameters, which are for a standardised predictor, to the intercept and the slope."""

    @property
    def coefficients(self) -> Floats:
        return self.to_units @ self.mixed.parameters

    @property
    def sd(self) -> float:
        return abs(float(self.mixed.parameters[-1]))

    @property
    def bread(self) -> Floats:
        """The coefficients' rows of the inverse information."""
        return self.to_units[:, : len(self.mixed.information)] @ np.linalg.inv(self.mixed.information)

    @property
    def model_covariance(self) -> Floats:
        return self.bread @ self.to_units[:, : len(self.mixed.information)].T

    def matrix(self, shares: Floats) -> Floats:
        return np.column_stack([np.ones(len(shares)), transformed(shares, self.shift, self.power)])

    def average(self, shares: Floats) -> Floats:
        """The probability, averaged over people's intercepts."""
        return np.asarray(expit((self.matrix(shares) @ self.coefficients)[:, None] + self.sd * NODES) @ NODE_WEIGHTS)


def transformed(shares: Floats, shift: float, power: float) -> Floats:
    return np.log(shares + shift) if power == 0 else (shares + shift) ** power


def fit_powers(waves: Waves, outcome: str, predictor: str) -> tuple[MixedFit, list[PowerFit]]:
    """The model without the share, then one for each power. With one row a person there is no random intercept."""
    panel, ones = waves.panel, np.ones((len(waves.shares), 1))
    weights, line = panel.weights[panel.person], np.column_stack([ones, waves.shares])
    require_estimable(fit_glm(line, panel.outcome, "logit", weights), line, weights, ["Intercept", predictor], outcome)
    null = fit_random_intercept(panel, ones, _start(waves, ones, 1.0))
    _require_converged(null, "without the share")
    fit, fits = null, []
    for power in POWERS:
        values = transformed(waves.shares, waves.shift, power)
        centre = np.median(values)
        scale = np.sqrt(np.average((values - centre) ** 2, weights=weights))
        x = np.column_stack([ones, (values - centre) / scale])
        fit = fit_random_intercept(panel, x, _start(waves, x, abs(fit.parameters[-1])))
        _require_converged(fit, f"with the power {power:g}")
        fits.append(PowerFit(power, waves.shift, fit, np.array([[1, -centre / scale, 0], [0, 1 / scale, 0]])))
    return null, fits


def refit(waves: Waves, fit: PowerFit, weights: Floats) -> Floats:
    """The intercept and the slope at the same power, under other weights for the study's rows."""
    panel = replace(waves.panel, weights=np.bincount(waves.history, weights[waves.first_rows]).astype(np.float64))
    start = np.append(fit.mixed.parameters[:-1], max(fit.sd, LEAST_STARTING_SD) * waves.repeated)
    mixed = fit_random_intercept(panel, fit.matrix(waves.shares) @ fit.to_units[:, :-1], start)
    _require_converged(mixed, f"with the power {fit.power:g}")
    return fit.to_units @ mixed.parameters


def _start(waves: Waves, x: Floats, sd: float) -> Floats:
    """Ordinary logistic regression, with its attenuation by the random intercept undone (Zeger et al. 1988)."""
    sd = max(sd, LEAST_STARTING_SD) if waves.repeated else 0.0
    coefficients = np.zeros(x.shape[1])
    with suppress(AnalysisFailure):  # a negative power of shares near 0 can defeat it, and it is only a start
        plain = fit_glm(x, waves.panel.outcome, "logit", waves.panel.weights[waves.panel.person])
        coefficients = plain.coefficients if plain.runaway is None else coefficients
    return np.append(coefficients * np.sqrt(1 + 0.346 * sd**2), sd)


def _require_converged(fit: MixedFit, which: str) -> None:
    if abs(fit.parameters[-1]) > MAX_SD:
        raise AnalysisFailure(
            f"The model {which} has no usable estimate: the standard deviation between people grows past {MAX_SD:g}, "
            "because a person's outcome hardly ever changes between waves. Analyse one wave at a time."
        )
    if not fit.converged:
        raise AnalysisFailure(f"The model {which} did not converge. If some shares are near 0, try a larger 'shift'.")
