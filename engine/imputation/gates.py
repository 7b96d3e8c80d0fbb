"""Imputation of a skip-logic gate in rows whose questions behind it were not all left blank.

If a gate was lost and the answers were kept, an answer shows that it was open, and so a blank suggests that it was
shut. The gate is taken to be missing at random, and what it left behind as data: each candidate value is weighted by
the chance of the row's remains under the gates that the value opens. Those chances are unknown. They are drawn, under
Jeffreys's prior, by data augmentation (Tanner and Wong 1987).

A blank says nothing in a row that lost the whole page, and much in one that skipped only the gate. Where the data show
that these are different kinds of row, each kind has its own chances.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce
from math import isqrt

import numpy as np
from numpy.random import Generator
from scipy.special import chdtrc

from prespec.engine.data.columns import Rows
from prespec.engine.imputation.logic import BLANK, Logic, answer_key
from prespec.engine.stats.arrays import Codes, Floats, crossed
from prespec.engine.stats.imputation.frame import Frame
from prespec.engine.stats.imputation.imputer import Conditional, Fitter
from prespec.engine.stats.imputation.levels import Enumerable, Levels, draw_positions
from prespec.engine.stats.imputation.table import Selection

GAPS = "gaps()"
"""The column that counts each row's missing values, outside any gate."""

_CANDIDATES = 20
_KINDS, _LEVEL = 5, 0.001


@dataclass(frozen=True)
class Weighted:
    """One line a candidate, and one column a recipient."""

    candidates: Floats
    weights: Floats

    def draw(self, rng: Generator, which: Selection) -> Floats:
        chosen = draw_positions(self.weights[:, which], rng)
        return np.take_along_axis(self.candidates[:, which], chosen[None], axis=0).ravel()


class GateFitter:
    """Wraps the gate's own imputer, whose draws become candidates."""

    def __init__(self, start: Callable[[Frame], Fitter], logic: Logic, frame: Frame) -> None:
        self._fitter, self._logic, self._frame = start(replace(frame, proposes=True)), logic, frame
        remains = logic.remains(Rows(frame.table, frame.recipients))
        self._remains: Codes = reduce(crossed, remains)
        self._left_any = 1.0 * (np.max(remains, axis=0) > BLANK)

    def conditional(self, rng: Generator, shift: Floats | None) -> Conditional:
        frame, logic = self._frame, self._logic
        own = self._fitter.conditional(rng, shift)
        present = frame.table[answer_key(logic.codebook, logic.name)][frame.recipients]
        if isinstance(own, Enumerable):
            prior = own.probabilities() + 1e-200
            levels = np.indices(prior.shape, dtype=np.float64)[0]
            weights = self._weights(levels, prior, present.astype(np.intp), rng)
            return Levels(weights / weights.sum(axis=0))
        fresh = own.draw(rng, np.tile(np.arange(len(present)), _CANDIDATES))
        candidates = np.vstack([present, fresh.reshape(_CANDIDATES, -1)])
        first = np.zeros(len(present), dtype=np.intp)
        return Weighted(candidates, self._weights(candidates, np.ones(candidates.shape), first, rng))

    def _weights(self, candidates: Floats, prior: Floats, chosen: Codes, rng: Generator) -> Floats:
        """`chosen` is the line that holds each recipient's present value."""
        rng, frame, count = np.random.default_rng(rng.integers(2**63)), self._frame, len(chosen)
        rows = Rows(frame.table, np.tile(frame.recipients, len(candidates)))
        states, possible = self._logic.states(rows, candidates.ravel())
        states = states.reshape(candidates.shape)
        states = states * _KINDS + self._kinds(states, prior, states[chosen, np.arange(count)])
        shape = states.max() + 1, self._remains.max() + 1
        cells = states * shape[1] + self._remains
        prior = prior * (possible.reshape(candidates.shape) + 1e-50)
        # The chances move by about 1 / sqrt(n) a step. A proposal lacks the outcome, so it cannot move the values.
        for _ in range(1 if frame.proposes else 5 + isqrt(count)):
            counts = np.bincount(cells[chosen, np.arange(count)], minlength=shape[0] * shape[1])
            chances = rng.standard_gamma(counts + 0.5).reshape(shape)
            weights: Floats = prior * (chances / chances.sum(axis=1, keepdims=True)).take(cells)
            chosen = draw_positions(weights, rng)
        return weights

    def _kinds(self, states: Codes, prior: Floats, present: Codes) -> Codes:
        """Fifths of the rows by how much likelier they are to leave something than their gates suggest; or one kind."""
        frame, left, size = self._frame, self._left_any, states.max() + 1
        shares = np.bincount(present, left, size) / np.maximum(np.bincount(present, minlength=size), 1)
        expected = (prior * shares[states]).sum(axis=0) / prior.sum(axis=0)
        x = np.vstack([frame.x(frame.recipients), frame.table[GAPS][frame.recipients]]).T
        design = x * expected[:, None]
        coefficients, _, rank, _ = np.linalg.lstsq(design, left)
        unexplained = np.sum((left - design @ coefficients) ** 2)
        gain = left @ left - (left @ expected) ** 2 / (expected @ expected or 1.0) - unexplained
        # The gate's own model is estimated and then drawn, and each adds to the noise.
        noise = unexplained / max(len(left) - rank, 1) * (1 + 2 * len(left) / len(frame.donors))
        if len(left) < _KINDS * rank or not chdtrc(rank - 1, gain / max(noise, 1e-12)) < _LEVEL:
            return np.zeros(len(left), dtype=np.intp)
        scores = x @ coefficients
        return np.asarray(np.quantile(scores, np.arange(1, _KINDS) / _KINDS).searchsorted(scores))

    def remarks(self) -> list[str]:
        remark = (
            "Some rows lack it but not all the questions behind it. Their imputations agree with those answers, and "
            "the other rows' allow for the questions being blank. The gate itself is taken to be missing at random."
        )
        return [*self._fitter.remarks(), remark]
