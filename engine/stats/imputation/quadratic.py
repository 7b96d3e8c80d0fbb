"""A log likelihood's second-order expansion, and its maximum with normal cluster effects integrated out."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.linalg.lapack import dpotrf, dpotrs, dtrtri

from prespec.engine.stats.aliasing import ALIASED, aliased_columns
from prespec.engine.stats.arrays import Floats


class Solution(NamedTuple):
    step: Floats
    factor: Floats
    """The lower Cholesky factor of the parameters' precision."""
    gain: float
    """Twice the rise in log posterior from the anchor with zero effects to the maximum."""
    pinned: bool


class Clusters:
    """The expansion's terms in the cluster effects, moved to zero effects and rotated to independent scalars.

    It takes, for C clusters with L effects each: scores (C, L), information (C, L, L), cross information with the P
    parameters (C, L, P), and the effects (C, L) at which these were found.
    """

    def __init__(self, scores: Floats, information: Floats, cross: Floats, effects: Floats) -> None:
        self.anchor, self.anchor_scores = effects, scores
        self.rotation = None
        if effects.shape[1] > 1:
            information, self.rotation = np.linalg.eigh(information)
            cross = self.rotation.mT @ cross
            scores, effects = (np.einsum("cij,ci->cj", self.rotation, part) for part in (scores, effects))
        self.weights = np.maximum(information.ravel(), 0)
        self.cross = cross.reshape(len(self.weights), -1)
        self.scores = scores.ravel() + self.weights * effects.ravel()
        self.score_gain = effects.ravel() @ self.cross
        self.squares_gain = float((self.scores + scores.ravel()) @ effects.ravel())

    def effects(self, step: Floats, variance: float, noise: Floats | float = 0.0) -> Floats:
        precision = self.weights + 1 / variance
        effects: Floats = ((self.scores - self.cross @ step + noise * np.sqrt(precision)) / precision).reshape(
            self.anchor.shape
        )
        return effects if self.rotation is None else np.einsum("cij,cj->ci", self.rotation, effects)


@dataclass(slots=True)
class Quadratic:
    """The score and information at an anchor. Only the information's lower triangle is read."""

    score: Floats
    information: Floats
    anchor_squares: float = 0.0
    """The residual sum of squares there."""
    clusters: Clusters | None = None

    @classmethod
    def of_moments(cls, products: Floats, sums: Floats, effects: Floats | None) -> "Quadratic":
        """From what `kernels.weighted_moments` gives."""
        width = sums.shape[1] - 1
        clusters = None if effects is None else Clusters(sums[:, -1:], sums[:, :1, None], sums[:, None, :-1], effects)
        return cls(products[width, :width], products[:width, :width], products[width, width], clusters)

    @property
    def squares(self) -> float:
        """The residual sum of squares with zero effects."""
        return self.anchor_squares + (self.clusters.squares_gain if self.clusters else 0.0)

    def with_prior(self, score: Floats, information: Floats) -> "Quadratic":
        total = self.information.copy()
        total.ravel()[:: len(total) + 1] += information
        return Quadratic(self.score + score, total, self.anchor_squares, self.clusters)

    def solve(self, variance: float) -> Solution:
        """The Newton step, through the Schur complement of the effects, given their variance."""
        score, precision, gain = self.score, self.information, 0.0
        if clusters := self.clusters:
            share = 1 / (clusters.weights + 1 / variance)
            scaled = clusters.cross.T * share
            score = score + clusters.score_gain - scaled @ clusters.scores
            precision = precision - scaled @ clusters.cross
            gain = float(clusters.scores**2 @ share)
        factor, pinned = factorise(precision)
        step = dpotrs(factor, score, lower=1)[0]
        return Solution(step, factor, gain + step.dot(score), pinned)

    def effects_step(self, step: Floats, variance: float) -> Floats | None:
        return self.clusters.effects(step, variance) - self.clusters.anchor if self.clusters else None

    def draw_effects(self, step: Floats, variance: float, sigma: float, rng: Generator) -> Floats | None:
        clusters = self.clusters
        return (
            clusters.effects(step, variance, sigma * rng.standard_normal(len(clusters.weights))) if clusters else None
        )

    def slope(self, step: Floats, effects_step: Floats | None, variance: float) -> float:
        """The log posterior's derivative at the anchor along a step."""
        slope = float(self.score.dot(step))
        if self.clusters and effects_step is not None:
            slope += float(np.vdot(self.clusters.anchor_scores - self.clusters.anchor / variance, effects_step))
        return slope


def clean_factor(gram: Floats) -> Floats | None:
    """The Cholesky factor in the lower triangle; None if a column is aliased."""
    factor, failed = dpotrf(gram, lower=1, clean=0)
    pivots = factor.diagonal()
    return None if failed or np.count_nonzero(pivots * pivots <= ALIASED * gram.diagonal()) else factor


def factorise(precision: Floats) -> tuple[Floats, bool]:
    """The Cholesky factor, and whether an aliased parameter had to be pinned to its anchor."""
    if (factor := clean_factor(precision)) is not None:
        return factor, False
    pins = np.zeros(len(precision))
    pins[aliased_columns(precision)] = (1 + precision.diagonal().max()) / ALIASED**2
    return dpotrf(precision + np.diag(pins), lower=1)[0], True


def inverse_of_factor(factor: Floats) -> Floats:
    inverse: Floats = np.tril(dtrtri(factor, lower=1)[0])
    return inverse
