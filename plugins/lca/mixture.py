"""A mixture of independent Bernoulli items, fitted by EM on the distinct patterns of missed items.

P(x) = sum_k share_k prod_j p_jk^x_j (1 - p_jk)^(1 - x_j). On the log scale the product is linear in x, so both EM
steps are products with one sparse matrix, and their cost follows the number of missed cells.
"""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy import sparse

from prespec.engine.api.numeric import Floats, accelerated_em

FLOOR = 1e-12
NEGLIGIBLE_LOG_ODDS = -60.0


@dataclass(frozen=True)
class Patterns:
    """The distinct rows of the missingness indicators, each with the total weight of its people."""

    missed: sparse.csr_array
    weights: Floats

    @cached_property
    def by_item(self) -> sparse.csc_array:
        return self.missed.T


@dataclass(frozen=True)
class Mixture:
    """Expected weighted counts: `misses` is items by classes, `sizes` has one entry a class."""

    misses: Floats
    sizes: Floats

    @property
    def probabilities(self) -> Floats:
        return np.clip(self.misses / np.maximum(self.sizes, FLOOR), FLOOR, 1 - FLOOR)

    def take(self, classes: list[int]) -> "Mixture":
        return Mixture(self.misses[:, classes], self.sizes[classes])

    def smoothed(self, count: float) -> "Mixture":
        """Add imaginary misses and answers, so that one item nobody in a class missed does not bar a newcomer."""
        return Mixture(self.misses + count, self.sizes + 2 * count)


@dataclass(frozen=True)
class Solution:
    mixture: Mixture
    loglik: float
    converged: bool


def memberships(patterns: Patterns, mixture: Mixture) -> tuple[Floats, Floats]:
    """Each pattern's class probabilities (classes by patterns), and its log likelihood."""
    probabilities = mixture.probabilities
    answered = np.log(1 - probabilities)
    prior = np.log(np.maximum(mixture.sizes, FLOOR) / mixture.sizes.sum())
    joint = np.ascontiguousarray((patterns.missed @ (np.log(probabilities) - answered)).T)
    joint += (answered.sum(axis=0) + prior)[:, None]
    peak = joint.max(axis=0)
    joint -= peak
    np.exp(np.maximum(joint, NEGLIGIBLE_LOG_ODDS, out=joint), out=joint)
    total = joint.sum(axis=0)
    joint /= total
    return joint, peak + np.log(total)


def expected_counts(patterns: Patterns, membership: Floats) -> Mixture:
    weighted = membership * patterns.weights
    return Mixture(patterns.by_item @ weighted.T, weighted.sum(axis=1))


def climb(patterns: Patterns, start: Mixture, min_gain: float, max_cycles: int) -> Solution:
    """Run EM on the square roots of the counts, where no extrapolation can make one negative."""
    ascent = accelerated_em(partial(_step, patterns), _roots(start), max_cycles=max_cycles, min_gain=min_gain)
    return Solution(_squares(ascent.parameters), ascent.loglik, ascent.converged)


def _step(patterns: Patterns, roots: Floats) -> tuple[Floats, float]:
    membership, logliks = memberships(patterns, _squares(roots))
    return _roots(expected_counts(patterns, membership)), float(logliks @ patterns.weights)


def _roots(mixture: Mixture) -> Floats:
    return np.sqrt(np.vstack([mixture.misses, mixture.sizes]))


def _squares(roots: Floats) -> Mixture:
    counts = roots**2
    return Mixture(counts[:-1], counts[-1])
