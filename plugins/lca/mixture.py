"""A mixture of independent Bernoulli items, fitted by EM on the distinct patterns of missed items."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy import sparse

from prespec.engine.api.numeric import Codes, Floats, accelerated_em
from prespec.plugins.lca.kernel import FLOOR, Places, em_step

_NO_MEMBERSHIPS = np.empty((0, 0))


@dataclass(frozen=True)
class Patterns:
    """The distinct rows of the missingness indicators, each with the total weight of its people."""

    missed: sparse.csr_array
    weights: Floats

    @cached_property
    def arrays(self) -> tuple[Places, Places, Floats]:
        """As `em_step` takes them."""
        return self.missed.indptr.astype(np.uint32), self.missed.indices.astype(np.uint32), self.weights

    def indicators(self, chosen: Codes) -> Floats:
        """Items by the chosen patterns. For a few, this is far quicker than indexing the sparse matrix."""
        found, starts = np.zeros((self.missed.shape[1], len(chosen))), self.missed.indptr
        for column, pattern in enumerate(chosen):
            found[self.missed.indices[starts[pattern] : starts[pattern + 1]], column] = 1
        return found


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


@dataclass(frozen=True)
class Solution:
    mixture: Mixture
    loglik: float
    converged: bool


def memberships(patterns: Patterns, mixture: Mixture) -> Floats:
    """Each pattern's class probabilities, a row each."""
    found = np.empty((len(patterns.weights), len(mixture.sizes)))
    em_step(*patterns.arrays, found, 0.0, _roots(mixture))
    return found


def climb(
    patterns: Patterns, start: Mixture, min_gain: float, max_cycles: int, smoothing: Sequence[float] = ()
) -> Solution:
    """Run EM on the square roots of the counts, where no extrapolation can make one negative.

    First comes a plain step for each count in `smoothing`. It adds so many imaginary misses and answers, so that one
    item that nobody in a class missed does not bar a newcomer.
    """
    step, roots = partial(em_step, *patterns.arrays, _NO_MEMBERSHIPS), _roots(start)
    for count in smoothing:
        roots = step(count, roots)[0]
    ascent = accelerated_em(partial(step, 0.0), roots, max_cycles=max_cycles, min_gain=min_gain)
    counts = ascent.parameters**2
    return Solution(Mixture(counts[:-1], counts[-1]), ascent.loglik, ascent.converged)


def _roots(mixture: Mixture) -> Floats:
    return np.ascontiguousarray(np.sqrt(np.concatenate([mixture.misses, mixture.sizes[None]])))
