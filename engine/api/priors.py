"""For methods that take a `delta`: its distributions, calibration and grids. Imports numpy."""

from prespec.engine.sensitivity import KAWABATA, GridReport, decimals_along, estimates_of_draws, grid_report
from prespec.engine.stats.priors import (
    Distribution,
    NormalPrior,
    calibrate,
    central_value,
    prior_in_words,
    stated_distribution,
)

__all__ = [
    "KAWABATA",
    "Distribution",
    "GridReport",
    "NormalPrior",
    "calibrate",
    "central_value",
    "decimals_along",
    "estimates_of_draws",
    "grid_report",
    "prior_in_words",
    "stated_distribution",
]
