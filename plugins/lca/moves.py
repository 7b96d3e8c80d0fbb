"""Starting values for one number of classes, made from a solution with as many, one fewer or one more."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.special import entr, expit, xlogy

from prespec.engine.api.numeric import Codes, Floats
from prespec.plugins.lca.kernel import FLOOR
from prespec.plugins.lca.mixture import Mixture, Patterns, memberships

MIN_TRIALS_PER_CLASS = 6
MIN_TRIALS = 24
SPLIT_ITERATIONS = 8
SEED_PULL = 0.3
SPLIT_SMOOTHING = 0.1
NEWCOMER_SHARE = 0.05


def regrow(patterns: Patterns, mixture: Mixture, count: int, rng: np.random.Generator) -> Mixture:
    """Remove `count` classes at random, and start as many around random patterns, favouring those that miss much."""
    appeal = patterns.missed.indptr[1:] + np.arange(1, len(patterns.weights) + 1)  # the running total of misses plus 1
    seen = patterns.indicators(appeal.searchsorted(rng.random(count) * appeal[-1]))
    total = mixture.sizes.sum()
    pulled = (1 - SEED_PULL) * mixture.misses.sum(axis=1, keepdims=True) + SEED_PULL * seen * total
    newcomers = Mixture(NEWCOMER_SHARE * pulled, np.full(count, NEWCOMER_SHARE * total))
    return _replace(mixture, rng.permutation(len(mixture.sizes))[:count].tolist(), newcomers)


def merge(mixture: Mixture) -> Mixture:
    """Join the two classes whose union loses least."""
    first, second = np.triu_indices(len(mixture.sizes), 1)
    joined = Mixture(mixture.misses[:, first] + mixture.misses[:, second], mixture.sizes[first] + mixture.sizes[second])
    apart = _own_loglik(mixture)
    pair = int(np.argmin(apart[first] + apart[second] - _own_loglik(joined)))
    return _replace(mixture, [first[pair], second[pair]], joined.take([pair]))


def split(patterns: Patterns, mixture: Mixture, rng: np.random.Generator) -> Mixture:
    """Split one class in two, in the way that gains most among several trials in every class."""
    leavers, stayers, gains = _trial_splits(patterns, mixture, rng)
    parent, trial = np.unravel_index(np.argmax(gains), gains.shape)
    halves = Mixture(
        np.column_stack([half.misses[:, parent, trial] for half in (leavers, stayers)]),
        np.array([half.sizes[parent, trial] for half in (leavers, stayers)]),
    )
    return _replace(mixture, [int(parent)], halves)


def _trial_splits(patterns: Patterns, mixture: Mixture, rng: np.random.Generator) -> tuple[Mixture, Mixture, Floats]:
    """Run a two-class EM within each class, from several of its rows. The last two axes are class and trial.

    Giving each class its own copy of the items makes all these small problems one sparse product.
    """
    items, classes = mixture.misses.shape
    missed, weights = patterns.missed, patterns.weights
    home = memberships(patterns, mixture).argmax(axis=1)
    copies = missed.indices * classes + np.repeat(home, np.diff(missed.indptr))
    own = sparse.csr_array((missed.data, copies, missed.indptr), shape=(len(home), items * classes))
    by_item = own.T
    members = sparse.csc_array((weights, home, np.arange(len(home) + 1)), shape=(classes, len(home)))
    whole = Mixture((by_item @ weights).reshape(items, classes, 1), members.sum(axis=1)[:, None])

    seeds = _seed_rows(home, classes, rng)
    seen = patterns.indicators(seeds.ravel()).reshape(items, *seeds.shape)
    pulled = (1 - SEED_PULL) * whole.misses + SEED_PULL * seen * whole.sizes
    leavers, stayers = Mixture(pulled / 4, whole.sizes / 4), whole
    for _ in range(SPLIT_ITERATIONS):
        (slopes, level), (other_slopes, other_level) = _log_density(leavers), _log_density(stayers)
        leaving = expit(own @ (slopes - other_slopes).reshape(items * classes, -1) + (level - other_level)[home])
        leavers = Mixture((by_item @ (leaving * weights[:, None])).reshape(seen.shape), members @ leaving)
        stayers = Mixture(np.maximum(whole.misses - leavers.misses, 0), np.maximum(whole.sizes - leavers.sizes, 0))
    doubt = members @ (entr(leaving) + entr(1 - leaving))
    return leavers, stayers, _own_loglik(leavers) + _own_loglik(stayers) - _own_loglik(whole) + doubt


def _seed_rows(home: Codes, classes: int, rng: np.random.Generator) -> Codes:
    counts = np.bincount(home, minlength=classes)[:, None]
    draws = rng.random((classes, max(MIN_TRIALS_PER_CLASS, MIN_TRIALS // classes)))
    places = np.cumsum(counts, axis=0) - counts + (draws * counts).astype(np.intp)
    return np.asarray(np.argsort(home, kind="stable")[np.minimum(places, len(home) - 1)])


def _log_density(mixture: Mixture) -> tuple[Floats, Floats]:
    """The slopes and the constant of log(size * P(x | class)), as a linear function of x."""
    probabilities = (mixture.misses + SPLIT_SMOOTHING) / (mixture.sizes + 2 * SPLIT_SMOOTHING)
    answered = np.log(1 - probabilities)
    return np.log(probabilities) - answered, answered.sum(axis=0) + np.log(mixture.sizes + FLOOR)


def _own_loglik(mixture: Mixture) -> Floats:
    """What each class adds to the expected complete-data log likelihood, up to a constant."""
    misses, sizes = mixture.misses, mixture.sizes
    within = -(entr(misses) + entr(np.maximum(sizes - misses, 0))).sum(axis=0)
    return np.asarray(within - (len(misses) - 1) * xlogy(sizes, sizes))


def _replace(mixture: Mixture, old: Sequence[int], new: Mixture) -> Mixture:
    kept = mixture.take([index for index in range(len(mixture.sizes)) if index not in old])
    return Mixture(np.concatenate([kept.misses, new.misses], axis=1), np.concatenate([kept.sizes, new.sizes]))
