"""From a study's incomplete variables to the regressions that the rule screens."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import compress, islice

import numpy as np

from prespec.engine.api.screening import FAMILY_WISE_LEVEL, ScreenMode
from prespec.engine.data.columns import Rows
from prespec.engine.data.study import Study
from prespec.engine.stats.arrays import Codes, Floats, Mask
from prespec.engine.stats.links import Link
from prespec.engine.stats.screening.findings import MOST_TERMS, Screened, Screening
from prespec.engine.stats.screening.rule import Evidence, Sample, forward
from prespec.engine.stats.screening.terms import predictor_of
from prespec.spec_schema.problems import AnalysisFailure

MOST_ROWS = 30_000
"""A larger sample is thinned evenly. A term that explains 0.1% of the residual variance is still found."""
ENOUGH_ROWS = 2_000
"""An incomplete predictor takes part if that leaves this many complete rows, or half of those with the target."""


@dataclass(frozen=True)
class Target:
    """An incomplete variable and its present model."""

    name: str
    link: Link
    base: Sequence[Floats]
    """The model's columns, each for every row of the study; they may be missing or aliased."""
    variables: Sequence[str]
    """The variables that may enter new terms."""
    values: Floats | None = field(default=None, kw_only=True)
    """The target's values, if `name` is not a variable of the study."""


def screen(study: Study, targets: Sequence[Target], mode: ScreenMode, rows: Mask) -> Screening:
    """Screen each target's model on the observed values in `rows`. Nothing is random, and weights play no part."""
    if mode == "off":
        return Screening(mode)
    alpha = FAMILY_WISE_LEVEL / max(len(targets), 1)
    return Screening(mode, tuple(_screen_target(study, target, rows, alpha) for target in targets))


def _screen_target(study: Study, target: Target, rows: Mask, alpha: float) -> Screened:
    variables, clusters = study.codebook.variables, study.design.clusters
    variable, y = variables.get(target.name), study.columns[target.name] if target.values is None else target.values
    inputs = [*(study.columns[name] for name in target.variables), *target.base]
    complete, usable = _complete_rows(rows & ~np.isnan(y), inputs)
    names, base = list(compress(target.variables, usable)), list(compress(target.base, usable[len(target.variables) :]))
    chosen = _thinned(np.flatnonzero(complete), y, base)
    outcomes = list(_outcomes(y[chosen], variable.type if variable else "continuous"))
    found: list[Evidence] = []
    failed = False
    for within, outcome in outcomes:
        kept = chosen[within]
        columns = Rows(study.columns, kept)
        if predictors := [made for name in names if (made := predictor_of(name, variables[name], columns[name]))]:
            known = [column[kept] for column in base] + [c for each in found for c in each.term.matrix(columns).T]
            matrix = np.reshape(known, (-1, len(kept))).T
            sample = Sample(outcome, target.link, matrix, columns, clusters if clusters is None else clusters[kept])
            try:
                found += islice(forward(sample, predictors, alpha / len(outcomes)), MOST_TERMS - len(found))
            except AnalysisFailure:
                failed = True
    label = study.codebook.label(target.name) if variable else target.name
    left_out = [study.codebook.label(name) for name in target.variables if name not in names]
    return Screened(target.name, label, len(chosen), tuple(found), tuple(left_out), failed)


def _complete_rows(rows: Mask, inputs: Sequence[Floats]) -> tuple[Mask, Mask]:
    """Take in the inputs, least missing first, as long as enough rows stay complete."""
    enough = min(ENOUGH_ROWS, np.count_nonzero(rows) / 2)
    present = [rows & ~np.isnan(values) for values in inputs]
    usable = np.zeros(len(inputs), dtype=bool)
    for index in np.argsort([-np.count_nonzero(mask) for mask in present], kind="stable"):
        if np.count_nonzero(fewer := rows & present[index]) >= enough:
            rows, usable[index] = fewer, True
    return rows, usable


def _thinned(rows: Codes, y: Floats, base: Sequence[Floats]) -> Codes:
    """A systematic sample in order of the values, so that the order of the file does not matter."""
    if len(rows) <= MOST_ROWS:
        return rows
    mixture = sum((np.sqrt(place) * column for place, column in enumerate(base, start=3)), np.zeros(len(y)))
    order = np.lexsort((mixture[rows], y[rows]))
    return np.sort(rows[order[np.linspace(0, len(rows) - 1, MOST_ROWS).round().astype(np.intp)]])


def _outcomes(y: Floats, kind: str) -> Iterator[tuple[Mask, Floats]]:
    """The regressions that a target's model implies, each as its rows and its outcome there.

    An ordinal is cut where it divides most evenly. Each level of a categorical is set against the commonest.
    """
    if len(y) == 0 or y.min() == y.max():
        return
    everyone = np.ones(len(y), dtype=bool)
    if kind not in ("categorical", "ordinal"):
        yield everyone, y
        return
    levels, counts = np.unique(y, return_counts=True)
    if kind == "ordinal":
        cut = levels[np.abs(np.cumsum(counts)[:-1] - len(y) / 2).argmin()]
        yield everyone, (y > cut).astype(np.float64)
        return
    for level in np.delete(levels, counts.argmax()):
        pair = (y == level) | (y == levels[counts.argmax()])
        yield pair, (y[pair] == level).astype(np.float64)
