"""Variables outside a model that may help to impute it, and those that would only add noise.

Each is scored by its partial correlation, given the model's fully observed variables, with the incomplete ones and with
being a complete record. One that predicts only missingness costs precision and can amplify bias (Curnow et al. 2024).
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from prespec.engine.description.sample import Sample
from prespec.engine.disclosure import Guard
from prespec.engine.stats.arrays import Codes, Floats, Mask
from prespec.spec_schema.dependencies import ancestry

NOTABLE = 0.1
"""A partial correlation counts if it is this large, and three standard errors from zero."""
MOST_ROWS = 20_000
"""A larger sample is thinned at random to this many complete and this many incomplete records."""
MOST_LEVELS = 30

_VERDICTS = {(True, True): "both", (True, False): "values", (False, True): "missingness", (False, False): "neither"}
"""By whether a candidate predicts the values, and whether it predicts missingness."""


def candidate_auxiliaries(sample: Sample, used: Sequence[str], names: Sequence[str], guard: Guard) -> dict[str, Any]:
    inside = ancestry(sample.variables, used)
    others = [name for name in names if not set(ancestry(sample.variables, [name], gates=False)) & set(inside)]
    rows, weights = _thinned(sample)
    coded = {
        name: _coded(sample, name, rows) for name in others if len(sample.variables[name].level_names) <= MOST_LEVELS
    }
    if not (candidates := {name: one for name, one in coded.items() if len(one.columns)}):
        return {"candidates": [], "thinned": False}
    own = {name: _coded(sample, name, rows) for name in used}
    incomplete = [name for name, one in own.items() if len(one.gaps) and len(one.columns)]
    given = np.vstack([np.ones(len(rows)), *(one.columns for name, one in own.items() if name not in incomplete)])
    scorer = _Scorer(given, list(candidates.values()), weights)
    completeness, predicts_missing = scorer.scores(_Coded(sample.complete[None, rows].astype(float), rows[:0]))
    scored, lacking = [scorer.scores(own[name]) for name in incomplete], np.flatnonzero(~sample.complete)
    found = []
    for index, name in enumerate(candidates):
        best = max(range(len(scored)), key=lambda at: (scored[at][1][index], scored[at][0][index]), default=None)
        seen = len(lacking) - np.count_nonzero(np.isnan(sample.columns[name][lacking]))
        useful = best is not None and scored[best][1][index] and seen
        found.append(
            {
                "name": name,
                "observed_share": guard.share(seen, len(lacking)),
                "predicts": None if best is None else incomplete[best],
                "with_values": None if best is None else scored[best][0][index],
                "with_completeness": completeness[index],
                "verdict": _VERDICTS[bool(useful), bool(predicts_missing[index])],
            }
        )
    return {"candidates": found, "thinned": len(rows) < len(sample.complete)}


def _thinned(sample: Sample) -> tuple[Codes, Floats]:
    """The rows that are scored, and how many rows each stands for."""
    sides = [np.flatnonzero(sample.complete), np.flatnonzero(~sample.complete)]
    rows = sides
    if max(map(len, sides)) > MOST_ROWS:
        rng = np.random.default_rng(0)
        rows = [
            np.sort(rng.choice(side, MOST_ROWS, replace=False)) if len(side) > MOST_ROWS else side for side in sides
        ]
    weights = [np.full(len(kept), len(side) / len(kept)) for kept, side in zip(rows, sides, strict=True)]
    return np.concatenate(rows), np.concatenate(weights)


class _Coded(NamedTuple):
    columns: Floats
    """One after another, each with zeros at the gaps."""
    gaps: Codes


def _coded(sample: Sample, name: str, rows: Codes) -> _Coded:
    """An indicator for each level of a categorical variable, or else one standardised column; none if never seen."""
    values = sample.columns[name][rows]
    gaps = np.flatnonzero(np.isnan(values))
    if sample.variables[name].type == "categorical" or len(gaps) == len(rows):
        levels = np.flatnonzero(np.bincount(np.delete(values, gaps).astype(np.intp)))
        return _Coded((values == levels[:, None]).astype(float), gaps)
    values[gaps] = 0
    values -= values.sum() / (len(rows) - len(gaps))
    values[gaps] = 0
    values /= math.sqrt(values @ values / len(rows)) or 1
    return _Coded(values[None], gaps)


class _Scorer:
    """Partial correlations of many candidates at once, each on the rows where it and the target are observed."""

    def __init__(self, given: Floats, candidates: Sequence[_Coded], weights: Floats) -> None:
        self._given, self._roots = given, np.sqrt(weights)
        self._widths = [len(candidate.columns) for candidate in candidates]
        self._gaps = [candidate.gaps for candidate in candidates]
        self._columns = np.concatenate([candidate.columns for candidate in candidates])
        self._columns *= self._roots

    def scores(self, target: _Coded) -> tuple[Floats, Mask]:
        """Each candidate's largest absolute partial correlation with a column of the target, and whether it counts."""
        seen, fixed = np.ones(len(self._roots)), len(self._given)
        seen[target.gaps] = 0
        z = (np.vstack([self._given, target.columns]) * (self._roots * seen)).T
        whole = z.T @ z
        grams = np.array([whole - (part := z[gap]).T @ part if len(gap) else whole for gap in self._gaps])
        inverses = np.linalg.pinv(grams[:, :fixed, :fixed], rtol=1e-10, hermitian=True)
        slopes = inverses @ grams[:, :fixed, fixed:]
        target_left = np.einsum("cii->ci", grams[:, fixed:, fixed:] - grams[:, fixed:, :fixed] @ slopes)
        owner = np.repeat(np.arange(len(self._widths)), self._widths)
        cross, squares = self._columns @ z, np.einsum("cr,cr,r->c", self._columns, self._columns, seen)
        own_left = squares - np.einsum("ci,cij,cj->c", cross[:, :fixed], inverses[owner], cross[:, :fixed])
        shared = cross[:, fixed:] - np.einsum("ci,cij->cj", cross[:, :fixed], slopes[owner])
        varies = (own_left > 1e-8 * squares)[:, None] & (target_left > 1e-8 * whole.diagonal()[fixed:])[owner]
        correlations = np.abs(shared) / np.sqrt(np.where(varies, own_left[:, None] * target_left[owner], np.inf))
        largest = np.maximum.reduceat(correlations.max(axis=1), np.cumsum([0, *self._widths[:-1]]))
        spare = seen.sum() - np.array([seen[gap].sum() for gap in self._gaps]) - fixed
        return np.minimum(largest, 1), (largest >= NOTABLE) & (largest**2 * spare > 9)
