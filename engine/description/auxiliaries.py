"""Variables outside a model that may help to impute it, and those that would only add noise.

Each is scored by its partial correlation, given the model's fully observed variables, with the incomplete ones and with
being a complete record. One that predicts only missingness costs precision and can amplify bias (Curnow et al. 2024).
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from prespec.engine.description.sample import Sample
from prespec.engine.disclosure import Guard
from prespec.engine.stats.arrays import Codes, Floats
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
    candidates = {
        n: block
        for n in others
        if len(sample.variables[n].level_names) <= MOST_LEVELS and (block := _coded(sample, n, rows)).size
    }
    if not candidates:
        return {"candidates": [], "thinned": False}
    own = {name: _coded(sample, name, rows) for name in used}
    incomplete = [name for name in used if np.isnan(own[name]).any()]
    given = np.column_stack([np.ones(len(rows)), *(own[name] for name in used if name not in incomplete)])
    scorer = _Scorer(given, list(candidates.values()), weights)
    completeness, predicts_missing = scorer.scores(sample.complete[rows, None].astype(float))
    scored = [scorer.scores(own[name]) for name in incomplete]
    found = []
    for index, name in enumerate(candidates):
        best = max(range(len(scored)), key=lambda at: (scored[at][1][index], scored[at][0][index]), default=None)
        seen = ~np.isnan(sample.columns[name][~sample.complete])
        useful = best is not None and scored[best][1][index] and seen.any()
        found.append(
            {
                "name": name,
                "observed_share": guard.share(seen.sum(), len(seen)),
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


def _coded(sample: Sample, name: str, rows: Codes) -> Floats:
    """An indicator for each level of a categorical variable, or else one centred column; none if it is never seen."""
    values, variable = sample.columns[name][rows, None], sample.variables[name]
    seen = values[~np.isnan(values)]
    if variable.type == "categorical":
        return np.asarray((values == np.unique(seen)) + 0 * values)
    return np.asarray((values - seen.mean()) / (seen.std() or 1)) if len(seen) else values[:, :0]


class _Scorer:
    """Partial correlations of many candidates at once, each on the rows where it and the target are observed."""

    def __init__(self, given: Floats, blocks: Sequence[Floats], weights: Floats) -> None:
        self._given, self._roots = given, np.sqrt(weights)[:, None]
        self._widths = [block.shape[1] for block in blocks]
        self._gaps = [np.flatnonzero(np.isnan(block[:, 0])) for block in blocks]
        self._columns = np.nan_to_num(np.concatenate([block.T for block in blocks]), copy=False)
        self._columns *= self._roots.T
        self._squares = self._columns**2

    def scores(self, target: Floats) -> tuple[Floats, Any]:
        """Each candidate's largest absolute partial correlation with a column of the target, and whether it counts."""
        seen, fixed = ~np.isnan(target[:, 0]), self._given.shape[1]
        z = np.column_stack([self._given, np.nan_to_num(target)]) * self._roots * seen[:, None]
        whole = z.T @ z
        grams = np.array([whole - (part := z[gap]).T @ part for gap in self._gaps])
        inverses = np.linalg.pinv(grams[:, :fixed, :fixed], rtol=1e-10, hermitian=True)
        slopes = inverses @ grams[:, :fixed, fixed:]
        target_left = np.einsum("cii->ci", grams[:, fixed:, fixed:] - grams[:, fixed:, :fixed] @ slopes)
        owner = np.repeat(np.arange(len(self._widths)), self._widths)
        cross, squares = self._columns @ z, self._squares @ seen
        own_left = squares - np.einsum("ci,cij,cj->c", cross[:, :fixed], inverses[owner], cross[:, :fixed])
        shared = cross[:, fixed:] - np.einsum("ci,cij->cj", cross[:, :fixed], slopes[owner])
        varies = (own_left > 1e-8 * squares)[:, None] & (target_left > 1e-8 * whole.diagonal()[fixed:])[owner]
        correlations = np.abs(shared) / np.sqrt(np.where(varies, own_left[:, None] * target_left[owner], np.inf))
        largest = np.maximum.reduceat(correlations.max(axis=1), np.cumsum([0, *self._widths[:-1]]))
        spare = np.array([seen.sum() - seen[gap].sum() for gap in self._gaps]) - fixed
        return np.minimum(largest, 1), (largest >= NOTABLE) & (largest**2 * spare > 9)
