"""From a study's rows to people, of whom those with the same history are fitted once."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from prespec.engine.api import AnalysisFailure, Problem
from prespec.engine.api.numeric import Codes, Floats, Mask, Task, crossed, dense_codes, observed
from prespec.plugins.next_wave.options import NextWaveOptions
from prespec.plugins.next_wave.quadrature import Panel

MOST_WAVES = 200
SHARE_DIGITS = 12
"""Shares that agree to this many decimals are one share."""


@dataclass(frozen=True)
class Waves:
    used: Mask
    """Of the study's rows."""
    panel: Panel
    """The distinct histories, each weighted by its people, whose weights have mean 1."""
    shares: Floats
    """For each row of the panel."""
    shift: float
    first_rows: Codes
    """One row of the study for each person."""
    history: Codes
    """Each person's."""
    weights: Floats
    """Each person's."""

    @property
    def repeated(self) -> bool:
        return len(self.first_rows) < int(np.count_nonzero(self.used))


def people_of(task: Task[NextWaveOptions]) -> Codes:
    return task.study.records.identifiers(task.options.person, ("analyses", task.request.name, "person"))[0]


def check_waves(task: Task[NextWaveOptions]) -> Iterator[Problem]:
    options, design, request, records = task.options, task.study.design, task.request, task.study.records
    share, person = task.study.columns[options.item_missing], people_of(task)
    one_row = np.empty(person.max() + 1, dtype=np.intp)
    one_row[person] = np.arange(len(person))

    def varies(values: Floats | Codes) -> Mask:
        return np.asarray(np.atleast_2d(values != values[..., one_row[person]]).any(axis=0))

    faults = [
        (
            (share < 0) | (share > 1),
            "item_missing",
            "The share is not from 0 to 1",
            "Derive it from a percentage with / 100.",
        ),
        ((share == 0) & (options.shift == 0), "shift", "With no shift, a share of 0 has no log", "Remove 'shift'."),
        (
            np.bincount(person)[person] > MOST_WAVES,
            "person",
            f"A person has over {MOST_WAVES} rows",
            "Check the column.",
        ),
        (varies(design.weights), "person", "A person's weight changes between waves", "Give each person one weight."),
    ]
    if design.replicates:
        hint = "Give each person the same replicate weights in every wave."
        faults.append((varies(design.replicates.weights), "person", "A person's replicate weights change", hint))
    elif design.declared:
        units = np.arange(len(person)) if design.clusters is None else design.clusters
        hint = f"Under 'design', name a cluster that holds all of a person's rows, such as {options.person}."
        faults.append((varies(units), "person", "A person is in several sampling units", hint))
    for rows, key, fault, hint in faults:
        if rows.any():
            yield request.problem(f"{fault}: see {records.place(rows)} of the data.", hint, key)


def read_waves(task: Task[NextWaveOptions]) -> Waves:
    options, columns = task.options, task.study.columns
    used = observed(columns, [options.missed, options.item_missing])
    rows = np.flatnonzero(used)
    shares, share_codes = np.unique(columns[options.item_missing][rows].round(SHARE_DIGITS), return_inverse=True)
    if len(shares) < 2:
        raise AnalysisFailure(f"{options.item_missing} is the same in every row that can be used.")
    person, answers = dense_codes(people_of(task)[rows])[1], 2 * share_codes + (columns[options.missed][rows] == 1)
    order = np.lexsort((answers, person))
    rows, person, answers = rows[order], person[order], answers[order]
    counts = np.bincount(person)
    starts = np.cumsum(counts) - counts
    history = _histories(answers, starts, counts)
    weights = task.study.design.weights[rows[starts]]
    weights = weights / weights.mean()
    examples = np.unique(history, return_index=True)[1]
    kept = np.flatnonzero((examples[history] == np.arange(len(history)))[person])
    kept = kept[np.argsort(history[person[kept]], kind="stable")]
    panel = Panel(
        (answers[kept] % 2).astype(np.float64), history[person[kept]], np.bincount(history, weights).astype(np.float64)
    )
    shift = float(np.diff(shares).min().round(SHARE_DIGITS)) if options.shift is None else options.shift
    return Waves(used, panel, shares[answers[kept] // 2], shift, rows[starts], history, weights)


def _histories(answers: Codes, starts: Codes, counts: Codes) -> Codes:
    """Number people so that those with the same sorted answers share a number."""
    history = np.zeros(len(starts), dtype=np.intp)
    for wave in range(int(counts.max())):
        present = np.flatnonzero(counts > wave)
        history[present] = history.max() + 1 + crossed(history[present], answers[starts[present] + wave])
    return dense_codes(history)[1]
