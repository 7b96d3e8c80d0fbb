"""How likely an outcome is under each candidate's predictors, in compatible imputation.

The analysis model states only the outcome's mean. Were its spread or shape taken on trust, an outcome far out in a long
tail would be put down to the missing covariate. So both are estimated, where the data clearly call for it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.special import chdtrc

from prespec.engine.stats.arrays import Floats, Mask
from prespec.engine.stats.links import cumulant_of, mean_of
from prespec.engine.stats.selectivity import is_selective

_LEVEL = 0.001
_PILE = 0.1
_SCORING_STEPS = 8
_BINS = 128
_BANDWIDTH = 1.3
"""Times the spread, and the rows to the power -1/5."""


def is_worth_estimating(y: Floats, lost: Mask) -> bool:
    """Whether to estimate the spread and shape. No smooth form suits a pile of equal outcomes, and the simplest then
    does less harm, unless the covariate is `lost` according to the outcome."""
    return bool(np.unique(y, return_counts=True)[1].max() <= _PILE * len(y)) or is_selective(y, lost)


class OutcomeDensity(Protocol):
    @property
    def coefficients(self) -> Floats:
        """One line for each linear predictor that it reads; the first is the mean's."""

    def __call__(self, y: Floats, predictors: Floats) -> Floats:
        """The log density, up to terms that depend on the outcome alone."""


@dataclass(frozen=True)
class Bernoulli:
    coefficients: Floats

    def __call__(self, y: Floats, predictors: Floats) -> Floats:
        eta: Floats = predictors[0]
        return y * eta - cumulant_of(eta, mean_of(eta, "logit"), "logit")


@dataclass(frozen=True)
class QuasiCount:
    """With variance d m (1 + a m): Poisson for a spread a of 0, then negative binomial, and gamma in the limit."""

    coefficients: Floats
    dispersion: float
    spread: float

    def __call__(self, y: Floats, predictors: Floats) -> Floats:
        means = np.exp(predictors[0].clip(max=100))
        lost = (y + 1 / self.spread) * np.log1p(self.spread * means) if self.spread else means
        density: Floats = (y * predictors[0] - lost) / self.dispersion
        return density


def count_spread(y: Floats, means: Floats, guess: float) -> float:
    """From the slope of the squared Pearson residuals in the mean, weighted by a last guess. 0 unless it is clear."""
    squares, weights = (y - means) ** 2 / means, (1 + guess * means) ** -2
    centre, level = np.average(means, weights=weights), np.average(squares, weights=weights)
    products = weights * (means - centre) * (squares - level)
    if not (products.sum() > 0 and chdtrc(1, products.sum() ** 2 / (products @ products)) < _LEVEL):
        return 0.0
    slope = products.sum() / (weights @ (means - centre) ** 2)
    return float(slope / max(level - slope * centre, level / 100))


def count_dispersion(y: Floats, means: Floats, spread: float) -> float:
    inflation = 1 + spread * means
    return float(max(np.sum(((y - means) / inflation) ** 2) / np.sum(means / inflation), 1e-12 * means.mean()))


def _normal(residuals: Floats) -> Floats:
    return -(residuals**2) / 2


@dataclass(frozen=True)
class LocationScale:
    """Residuals of one shape. A second linear predictor, kept within `seen`, adds to the log of their spread."""

    coefficients: Floats
    sigma: float
    shape: Callable[[Floats], Floats] = _normal
    seen: tuple[float, float] = (0.0, 0.0)

    @classmethod
    def of(cls, x: Floats | None, residuals: Floats, drawn: Floats, sigma: float) -> "LocationScale":
        """`x` has a line for each predictor, if the spread may vary. The residuals are those at the mode."""
        if not residuals.any():
            return cls(drawn[None], sigma)
        residuals = residuals / np.sqrt(np.mean(residuals**2))
        if x is None or (slopes := _log_spread(x, abs(residuals))) is None:
            return cls(drawn[None], sigma, _shape_of(residuals))
        logs = slopes @ x
        size = np.sqrt(np.mean((standard := residuals / np.exp(logs)) ** 2))
        return cls(np.array([drawn, slopes]), sigma * size, _shape_of(standard / size), (logs.min(), logs.max()))

    def __call__(self, y: Floats, predictors: Floats) -> Floats:
        logs = predictors[1].clip(*self.seen) if len(predictors) > 1 else 0.0
        return self.shape((y - predictors[0]) / (max(self.sigma, 1e-50) * np.exp(logs))) - logs


def _log_spread(x: Floats, sizes: Floats) -> Floats | None:
    """A log-linear model of the residuals' sizes (Harvey 1976); None unless n R² shows that they vary."""
    inverse, sizes = np.linalg.pinv(x @ x.T, hermitian=True), sizes / sizes.mean()
    score = x @ (sizes - 1)
    if not chdtrc(len(x) - 1, score @ inverse @ score / (sizes.var() or np.inf)) < _LEVEL:
        return None
    slopes = np.zeros(len(x))
    for _ in range(_SCORING_STEPS):
        step = inverse @ (x @ (sizes / np.exp(slopes @ x) - 1))
        slopes += step / max(1.0, abs(step @ x).max())
    return slopes


def _shape_of(residuals: Floats) -> Callable[[Floats], Floats]:
    """Normal, unless Jarque and Bera's test rejects that. Then a kernel estimate, made on the scale of asinh so that
    its bandwidth grows in the tails, and drawn in so that smoothing adds no variance."""
    count, squares = len(residuals), residuals**2
    if chdtrc(2, (squares @ residuals) ** 2 / (6 * count) + count * (squares @ squares / count - 3) ** 2 / 24) > _LEVEL:
        return _normal
    centre = np.median(residuals)
    unit = abs(residuals - centre).mean()
    places, share = np.arcsinh((residuals - centre) / unit), _BANDWIDTH * count**-0.2
    drawn_in = places.mean() + (places - places.mean()) / np.sqrt(1 + share**2)
    counts, edges = np.histogram(drawn_in, _BINS, (places.min() - 2, places.max() + 2))
    grid = (edges[1:] + edges[:-1]) / 2
    smooth = np.exp(-(((grid[:, None] - grid) / (share * drawn_in.std())) ** 2) / 2) @ counts + np.exp(-2 * abs(grid))
    logs = np.log(smooth / np.cosh(grid))
    return lambda values: np.interp(np.arcsinh((values - centre) / unit), grid, logs)
