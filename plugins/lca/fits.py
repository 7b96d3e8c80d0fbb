"""The best solution for each number of classes, described, and the choice among them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import entr

from prespec.engine.api.numeric import Codes, Floats, Streams, Task
from prespec.plugins.lca.items import Items
from prespec.plugins.lca.mixture import Patterns, Solution, climb, memberships
from prespec.plugins.lca.moves import merge
from prespec.plugins.lca.options import LcaOptions
from prespec.plugins.lca.search import Ladder, best, finish, refine, rising, search

SAME_LOGLIK = 0.1


@dataclass(frozen=True)
class Fit:
    """One solution, with its classes ordered least missing first."""

    loglik: float
    parameters: int
    bic: float
    converged: bool
    probabilities: Floats
    """Items, in questionnaire order, by classes."""
    home: Codes
    """Each pattern's most probable class."""
    certainty: Floats
    """That class's probability."""
    sizes: Codes
    """Rows, by most probable class."""
    shares: Floats
    """The same, weighted."""
    entropy: float | None
    """1 - (entropy of the memberships) / (n log K): 1 where every assignment is certain."""
    duplicates: bool
    """Whether two classes are so alike that joining them lowers the BIC."""

    @property
    def classes(self) -> int:
        return len(self.sizes)

    @property
    def identified(self) -> bool:
        """Whether there are at least as many free pattern frequencies as parameters."""
        return bool(self.parameters < 2 ** len(self.probabilities))

    def meets(self, min_share: float) -> bool:
        return bool(self.converged and self.sizes.min() > 0 and self.shares.min() >= min_share * (1 - 1e-12))

    @property
    def summary(self) -> dict[str, Any]:
        return {
            "classes": self.classes,
            "loglik": self.loglik,
            "parameters": self.parameters,
            "bic": self.bic,
            "smallest_share": self.shares.min(),
            "entropy": self.entropy,
            "empty_classes": np.count_nonzero(self.sizes == 0),
            "duplicate_classes": self.duplicates,
            "identified": self.identified,
            "converged": self.converged,
        }


@dataclass(frozen=True)
class Fits:
    each: Sequence[Fit]
    chosen: Fit | None
    """The smallest BIC among those that meet the minimum share."""
    unrestricted: Fit
    one_class: Fit
    searches: int
    found_by: int
    """How many independent searches reached the chosen solution."""


def fit_classes(task: Task[LcaOptions], items: Items) -> Fits:
    options, patterns = task.options, items.patterns
    units = range(1 if task.quick else options.searches)
    ladders = list(task.map(_search, (patterns, options.classes.to, task.streams), units, "searching"))
    ladder = refine(patterns, [best(rung) for rung in zip(*ladders, strict=True)], task.rng(1))
    wanted = [solution.mixture for solution in ladder[options.classes.first - 1 : options.classes.to]]
    finished = rising(patterns, task.map(finish, patterns, wanted, "converging"), task.rng(2))
    each = [describe(items, solution) for solution in finished]
    chosen = min((fit for fit in each if fit.meets(options.min_share)), key=lambda fit: fit.bic, default=None)
    found_by = 0
    if chosen:
        reached = [finish(patterns, own[chosen.classes - 1].mixture).loglik for own in ladders]
        found_by = sum(loglik > chosen.loglik - SAME_LOGLIK for loglik in reached)
    return Fits(each, chosen, min(each, key=lambda fit: fit.bic), describe(items, ladder[0]), len(ladders), found_by)


def _search(shared: tuple[Patterns, int, Streams], number: int) -> Ladder:
    patterns, largest, streams = shared
    return search(patterns, largest, streams.rng(0, number))


def describe(items: Items, solution: Solution) -> Fit:
    """BIC = -2 loglik + (KQ + K - 1) log n, for K classes, Q items and n rows."""
    patterns, rows = items.patterns, len(items.pattern)
    mixture = solution.mixture.take(np.argsort(solution.mixture.probabilities.mean(axis=0), kind="stable").tolist())
    count, classes = mixture.misses.shape
    membership = memberships(patterns, mixture).T
    home, parameters = membership.argmax(axis=0), classes * count + classes - 1
    entropy, duplicates = None, False
    if classes > 1:
        entropy = float(1 - entr(membership).sum(axis=0) @ patterns.weights / (rows * np.log(classes)))
        joined = climb(patterns, merge(mixture), min_gain=0, max_cycles=0)
        duplicates = bool(2 * (solution.loglik - joined.loglik) < (count + 1) * np.log(rows))
    return Fit(
        solution.loglik,
        parameters,
        float(-2 * solution.loglik + parameters * np.log(rows)),
        solution.converged,
        mixture.probabilities[items.place],
        home,
        membership.max(axis=0),
        np.bincount(home[items.pattern], minlength=classes),
        np.bincount(home, patterns.weights, classes) / patterns.weights.sum(),
        entropy,
        duplicates,
    )
