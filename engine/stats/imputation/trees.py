"""Imputation from the leaves of a classification or regression tree (Burgette and Reiter 2010).

Each draw grows the tree under fresh Bayesian bootstrap weights, and a recipient takes a donor in its leaf under weights
of the leaf's own, so that the imputations carry the uncertainty about the tree and about its leaves.
"""

from dataclasses import dataclass
from math import isqrt

import numpy as np
from numpy.random import Generator

from prespec.engine.stats.arrays import Codes, Floats, group_sums
from prespec.engine.stats.imputation.donors import DONORS, Runs, bootstrap_shapes
from prespec.engine.stats.imputation.frame import Frame
from prespec.engine.stats.imputation.table import Selection

_LEAST_GAIN = 1e-4


@dataclass(frozen=True)
class Leaves:
    values: Floats
    donors: Runs
    start: Codes
    end: Codes

    def draw(self, rng: Generator, which: Selection) -> Floats:
        start = self.start[which]
        return self.values[self.donors.draw(start, self.end[which], rng.random(len(start)))]


class TreeFitter:
    def __init__(self, frame: Frame) -> None:
        self.frame = frame

    def conditional(self, rng: Generator, shift: Floats | None) -> Leaves:
        from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

        frame, y = self.frame, self.frame.y
        outputs = (y == np.unique(y)[:, None]).astype(float) if frame.levels else (y[None] - y.mean()) / (y.std() or 1)
        donors, recipients = self._predictors(outputs)
        tree = (DecisionTreeClassifier if frame.levels else DecisionTreeRegressor)(
            min_samples_leaf=max(DONORS, isqrt(len(y))) if frame.proposes else DONORS,
            min_impurity_decrease=_LEAST_GAIN * outputs.var(axis=1).sum(),
            random_state=int(rng.integers(2**31)),
        ).fit(donors, y if frame.levels else outputs[0], sample_weight=rng.standard_exponential(len(y)))
        leaves, reached = tree.apply(donors), tree.apply(recipients)
        order = leaves.argsort(kind="stable")
        sizes, needs = (np.bincount(codes, minlength=tree.tree_.node_count) for codes in (leaves, reached))
        weights = rng.standard_gamma(bootstrap_shapes(sizes[leaves[order]], needs[leaves[order]]))
        end = sizes.cumsum()[reached]
        return Leaves(y[order], Runs(weights), end - sizes[reached], end)

    def _predictors(self, outputs: Floats) -> tuple[Floats, Floats]:
        """The predictors of donors and of recipients; with clusters, also the mean over the cluster's other donors."""
        frame = self.frame
        donors, recipients = frame.x(frame.donors).T, frame.x(frame.recipients).T
        if frame.clusters is None:
            return donors, recipients
        own, count = frame.clusters[frame.donors], frame.clusters.max() + 1
        centred = outputs - outputs.mean(axis=1, keepdims=True)
        sums, sizes = group_sums(centred.T, own, count), np.bincount(own, minlength=count)[:, None]
        others = (sums[own] - centred.T) / sizes[own]
        everyone = (sums / (sizes + 1))[frame.clusters[frame.recipients]]
        return np.hstack([donors, others]), np.hstack([recipients, everyone])

    def remarks(self) -> list[str]:
        return []
