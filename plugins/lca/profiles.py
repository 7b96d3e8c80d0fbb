"""Summaries of who missed what: overall, and along the questionnaire in each class."""

from dataclasses import dataclass

import numpy as np
from scipy.special import betainc

from prespec.engine.api.numeric import Floats
from prespec.plugins.lca.fits import Fit
from prespec.plugins.lca.items import Items

ODDS_MULTIPLE = 3.0
LEAST_EXCESS = 0.05
LEVEL = 0.01
SPREAD = ("min", "first_quartile", "median", "mean", "third_quartile", "max")


@dataclass(frozen=True)
class Run:
    """Neighbouring items that stand out in a class. Classes and positions count from 1."""

    in_class: int
    first: int
    last: int
    items: tuple[str, ...]
    probability: float
    """The mean over the run."""
    typical: float
    """The class's median over all items."""


def spread_of_missing(items: Items) -> dict[str, dict[str, float]]:
    """The share missed, over items and over records (Barnett et al. 2017, table 1), weighted."""
    weights, quartiles = items.patterns.weights, np.linspace(0, 1, 5)
    by_item, by_person = weights @ items.patterns.missed / weights.sum(), items.share_missed
    spreads = {
        "items": np.quantile(by_item, quartiles),
        "records": np.quantile(by_person, quartiles, weights=weights, method="inverted_cdf"),
    }
    return {
        unit: dict(zip(SPREAD, np.insert(spread, 3, by_item.mean()).tolist(), strict=True))
        for unit, spread in spreads.items()
    }


def certainty(items: Items, fit: Fit) -> dict[str, float | None]:
    """How probable people's most probable class is."""
    share = items.patterns.weights / items.patterns.weights.sum()
    return {
        "mean": float(share @ fit.certainty),
        "above_90": float(share @ (fit.certainty > 0.9)),
        "above_99": float(share @ (fit.certainty > 0.99)),
        "entropy": fit.entropy,
    }


def smoothed(probabilities: Floats, bandwidth: float) -> Floats:
    """The Nadaraya-Watson smooth along the questionnaire, with a normal kernel."""
    count = len(probabilities)
    kernel = np.exp(-0.5 * (np.arange(1 - count, count) / bandwidth) ** 2)
    return np.convolve(kernel, probabilities, "valid") / np.convolve(kernel, np.ones(count), "valid")


def standing_out(items: Items, fit: Fit) -> list[Run]:
    """An item stands out if its odds of being missed are 3 times the class's median, its probability is 0.05 above
    that median, and a binomial test against the median passes at 1%, shared among the items (Bonferroni)."""
    runs = []
    for number, (profile, size) in enumerate(zip(fit.probabilities.T, fit.sizes, strict=True), start=1):
        typical = float(np.median(profile))
        high = (profile * (1 - typical) >= ODDS_MULTIPLE * typical * (1 - profile)) & (
            profile >= typical + LEAST_EXCESS
        )
        misses = np.round(profile * size)
        clear = (misses > 1) & (betainc(np.maximum(misses, 1), size - misses + 1, typical) < LEVEL / len(profile))
        edges = np.flatnonzero(np.diff(high & clear, prepend=False, append=False))
        for start, end in edges.reshape(-1, 2).tolist():
            names = tuple(items.names[start:end])
            runs.append(Run(number, start + 1, end, names, float(profile[start:end].mean()), typical))
    return runs
