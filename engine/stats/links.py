"""The canonical links of the linear, logistic and Poisson models."""

from typing import Literal

import numpy as np

from prespec.engine.stats.arrays import Floats

Link = Literal["identity", "logit", "log"]

_LARGEST_EXPONENT = 700.0


def mean_of(eta: Floats, link: Link) -> Floats:
    """The inverse link."""
    if link == "identity":
        return eta
    if link == "log":
        return np.exp(np.minimum(eta, _LARGEST_EXPONENT))
    odds = np.exp(np.minimum(eta, _LARGEST_EXPONENT))
    return np.asarray(odds / (1 + odds))


def link_of(mean: Floats, link: Link) -> Floats:
    if link == "identity":
        return mean
    return np.log(mean if link == "log" else mean / (1 - mean))


def variance_of(mean: Floats, link: Link) -> Floats:
    """The variance function, which for a canonical link is also the slope of the mean in eta."""
    if link == "identity":
        return np.ones_like(mean)
    return mean if link == "log" else mean * (1 - mean)


def cumulant_of(eta: Floats, mean: Floats, link: Link) -> Floats:
    """b(eta), where the log likelihood is y * eta - b(eta)."""
    if link == "identity":
        return eta * eta / 2
    return mean if link == "log" else np.maximum(eta, 0) - np.log(np.maximum(mean, 1 - mean))
