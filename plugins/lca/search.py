"""The search for good optima: each number of classes starts from its neighbours, by a split or by a merge.

Random starts seldom find a small class with a pattern of its own. Splitting a class around one of its rows does, and
regrowing a class or coming down from more classes undoes the splits that turn out to be poor.
"""

from collections.abc import Iterable

import numpy as np

from prespec.plugins.lca.mixture import Mixture, Patterns, Solution, climb
from prespec.plugins.lca.moves import merge, regrow, split

Ladder = list[Solution]
"""The best solution known with 1, 2, ... classes."""

FRESH_STARTS = {2: 3, 3: 6, 4: 3, 5: 2, 6: 1}
REGROWTH = 16
"""A solution with K classes has one regrown REGROWTH // K times: few classes are cheap, and most often chosen."""
HEADROOM = 1
SMOOTHING = (1.0, 0.5, 0.25, 0.1)
SEARCH_GAIN_PER_PERSON = 1e-4
SEARCH_CYCLES = 20
FINAL_GAIN_PER_PERSON = 1e-8
FINAL_CYCLES = 3000


def search(patterns: Patterns, largest: int, rng: np.random.Generator) -> Ladder:
    """One independent search, from one class to one more than `largest`, and down again."""
    everyone = Mixture((patterns.weights @ patterns.missed)[:, None], patterns.weights.sum(keepdims=True))
    ladder = [climb(patterns, everyone, min_gain=0, max_cycles=0)]
    while len(ladder) < largest + HEADROOM:
        grown = _settle(patterns, split(patterns, ladder[-1].mixture, rng))
        ladder.append(_regrow(patterns, grown, rng))
    return _descend(patterns, ladder)


def refine(patterns: Patterns, ladder: Ladder, rng: np.random.Generator) -> Ladder:
    """Go up and down once more, keeping whatever improves on the ladder."""
    ladder = list(ladder)
    for rung in range(1, len(ladder)):
        grown = _settle(patterns, split(patterns, ladder[rung - 1].mixture, rng))
        ladder[rung] = _regrow(patterns, best([ladder[rung], grown]), rng)
    return _descend(patterns, ladder)


def finish(patterns: Patterns, mixture: Mixture) -> Solution:
    """Take a solution from the search's loose tolerance to convergence."""
    return climb(patterns, mixture, FINAL_GAIN_PER_PERSON * patterns.weights.sum(), FINAL_CYCLES)


def rising(patterns: Patterns, solutions: Iterable[Solution], rng: np.random.Generator) -> Ladder:
    """Finished solutions, with any that fits worse than the one before it grown again from that one."""
    ladder: Ladder = []
    for solution in solutions:
        if ladder and solution.loglik < ladder[-1].loglik:
            solution = best([solution, finish(patterns, split(patterns, ladder[-1].mixture, rng))])
        ladder.append(solution)
    return ladder


def best(solutions: Iterable[Solution]) -> Solution:
    return max(solutions, key=lambda solution: solution.loglik)


def _regrow(patterns: Patterns, solution: Solution, rng: np.random.Generator) -> Solution:
    classes = len(solution.mixture.sizes)
    for count in [classes] * FRESH_STARTS.get(classes, 0) + [1] * (REGROWTH // classes):
        solution = best([solution, _settle(patterns, regrow(patterns, solution.mixture, count, rng))])
    return solution


def _descend(patterns: Patterns, ladder: Ladder) -> Ladder:
    for rung in range(len(ladder) - 2, 0, -1):
        ladder[rung] = best([ladder[rung], _settle(patterns, merge(ladder[rung + 1].mixture))])
    return ladder


def _settle(patterns: Patterns, mixture: Mixture) -> Solution:
    return climb(patterns, mixture, SEARCH_GAIN_PER_PERSON * patterns.weights.sum(), SEARCH_CYCLES, SMOOTHING)
