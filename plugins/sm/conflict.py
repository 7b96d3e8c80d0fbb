"""Notice when the shape of the data, and not the stated belief, is deciding the answer."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import chdtrc

from prespec.engine.api import AnalysisFailure
from prespec.engine.api.numeric import Floats, Frame, mean_of
from prespec.engine.api.priors import Distribution
from prespec.plugins.sm.beliefs import Belief, Delta

LARGEST_DISPERSION = 1.5
REFUTED, DOUBTED = 0.001, 0.05
"""A posterior median in these outer shares of the prior fails the analysis, or draws a warning."""


def _lies_in_tails(draws: Floats, prior: Distribution, share: float) -> bool:
    low, high = prior.quantile([share / 2, 1 - share / 2])
    return not low <= np.median(draws) <= high


def require_agreement(priors: Sequence[Delta], deltas: Floats) -> None:
    """`deltas` has a column of draws for each."""
    for prior, draws in zip(priors, deltas.T, strict=True):
        if isinstance(prior, Distribution) and _lies_in_tails(draws, prior, REFUTED):
            raise AnalysisFailure(
                f"The data pull delta to about {np.median(draws):.3g}, against its prior. They can do that only "
                "through the form of the sub-models, as when the outcome is skewed or 'response' lacks a predictor. "
                "Use a fixed delta or a grid, model the logarithm of a skewed outcome, add to 'response', or use "
                "narfcs."
            )


def conflict_warnings(beliefs: Sequence[Belief], deltas: Floats, mean: float) -> Iterator[str]:
    for belief, draws in zip(beliefs, deltas.T, strict=True):
        prior = belief.distribution
        if prior and (_lies_in_tails(draws, prior, DOUBTED) or draws.std() < prior.sd / 2):
            yield (
                f"The data moved delta from a prior mean of {prior.mean:.3g} (SD {prior.sd:.2g}) to {draws.mean():.3g} "
                f"(SD {draws.std():.2g}). That rests on the form of the sub-models; compare a fixed delta or a grid."
            )
        if (target := belief.stated.calibrate) and not target.low <= mean <= target.high:
            yield f"The posterior implies an overall mean of {mean:.3g}, outside the calibrated range."


def require_poisson_spread(frame: Frame, coefficients: Floats, weights: Floats) -> None:
    """Delta's effect on missing counts grows with their variance, so a Poisson model would understate it."""
    data = frame.regression
    mean = mean_of(data.x @ coefficients + (0 if data.offset is None else data.offset), "log")
    dispersion = np.average((data.y - mean) ** 2 / mean, weights=weights[frame.rows])
    df = max(len(mean) - len(coefficients), 1)
    if dispersion > LARGEST_DISPERSION and chdtrc(df, dispersion * len(mean)) < 0.001:
        raise AnalysisFailure(
            f"The observed counts vary {dispersion:.1f} times as much as Poisson counts, so a Poisson selection model "
            "would understate the effect of delta. Use narfcs."
        )
