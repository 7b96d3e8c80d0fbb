"""Imputation from the leaves of a classification or regression tree (Burgette and Reiter 2010).

Each draw grows the tree under fresh Bayesian bootstrap weights, and a recipient takes a donor in its leaf under the
same weights, so that the imputations carry the uncertainty about the tree and about its leaves.
"""

from dataclasses import dataclass
from math import isqrt

import numpy as np
from numpy.random import Generator

from prespec.engine.stats.arrays import Codes, Floats, group_sums
from prespec.engine.stats.imputation.frame import Frame
from prespec.engine.stats.imputation.matching import DONORS, Runs
from prespec.engine.stats.imputation.table import Selection

_LEAST_GAIN = 1e-4


@dataclass(frozen=True)
class Leaves:
    donors: Runs
    start: Codes
    end: Codes

    def draw(self, rng: Generator, which: Selection) -> Floats:
        start = self.start[which]
        return self.donors.draw(start, self.end[which], rng.random(len(start)))


class TreeFitter:
    def __init__(self, frame: Frame) -> None:
        self.frame = frame

    def conditional(self, rng: Generator, shift: Floats | None) -> Leaves:
        from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

        frame, y = self.frame, self.frame.y
        outputs = (y == np.unique(y)[:, None]).astype(float) if frame.levels else (y[None] - y.mean()) / (y.std() or 1)
        donors, recipients = self._predictors(outputs)
        weights = rng.standard_exponential(len(y))
        tree = (DecisionTreeClassifier if frame.levels else DecisionTreeRegressor)(
            min_samples_leaf=max(DONORS, isqrt(len(y))) if frame.proposes else DONORS,
            min_impurity_decrease=_LEAST_GAIN * outputs.var(axis=1).sum(),
            random_state=int(rng.integers(2**31)),
        ).fit(donors, y if frame.levels else outputs[0], sample_weight=weights)
        leaves, reached = tree.apply(donors), tree.apply(recipients)
        order = leaves.argsort(kind="stable")
        start, end = (leaves[order].searchsorted(reached, side) for side in ("left", "right"))
        return Leaves(Runs(y[order], weights[order]), start, end)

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
        return np.hstack([donors, others]), np.hstack(
            [recipients, (sums / (sizes + 1))[frame.clusters[frame.recipients]]]
        )

    def remarks(self) -> list[str]:
        return []
