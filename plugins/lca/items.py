"""Which items each person missed, reduced to distinct patterns in an order that the file's own does not affect."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from prespec.engine.api import Problem
from prespec.engine.api.numeric import Codes, Floats, Task
from prespec.plugins.lca.mixture import Patterns
from prespec.plugins.lca.options import ALL, LcaOptions, columns_left_out, columns_named

MOST_ITEMS = 10_000


@dataclass(frozen=True)
class Items:
    names: Sequence[str]
    """The columns, in questionnaire order."""
    labels: Sequence[str]
    patterns: Patterns
    pattern: Codes
    """Each row's."""
    place: Codes
    """Each item's column in `patterns`."""

    @property
    def share_missed(self) -> Floats:
        """For each pattern."""
        return np.asarray(np.diff(self.patterns.missed.indptr) / len(self.names))


def item_names(task: Task[LcaOptions]) -> list[str]:
    plan, options = task.request.plan, task.options
    listed = task.study.records.table.names if options.items == ALL else columns_named(plan, options.items)
    left_out = columns_left_out(plan, options)
    return [name for name in listed if name not in left_out]


def item_problems(task: Task[LcaOptions]) -> Iterator[Problem]:
    count, most = len(item_names(task)), task.options.classes.to
    if not 2 <= count <= MOST_ITEMS:
        message = f"Latent classes need from 2 to {MOST_ITEMS:,} items, and there are {count:,}."
        yield task.request.problem(message, "Change 'items' or 'exclude'.", "items")
    if most > task.study.rows:
        message = f"There are more classes ({most}) than rows."
        yield task.request.problem(message, "Lower 'to' under 'classes'.", "classes")


def read_items(task: Task[LcaOptions]) -> Items:
    """A declared variable is missed where its value is missing, which a question that did not apply never is."""
    study, names = task.study, item_names(task)
    declared = defaultdict(list)
    for name, variable in study.codebook.variables.items():
        if not (variable.derive or variable.supplied_by):
            declared[variable.column or name].append(name)
    missed_by, labels = [], []
    for column in names:
        gaps = [np.isnan(study.columns[name]) for name in declared[column]] or [study.records.unanswered(column)]
        missed_by.append(np.flatnonzero(np.all(gaps, axis=0)))
        labels.append(min((study.codebook.label(name) for name in declared[column]), default=column))
    weights = study.design.weights
    return Items(names, labels, *distinct_patterns(missed_by, weights / np.sort(weights).mean()))


def distinct_patterns(missed_by: Sequence[Codes], weights: Floats) -> tuple[Patterns, Codes, Codes]:
    """From the rows that missed each item: the patterns, each row's pattern and each item's column in them.

    Items are ranked by how often they are missed, and by whom, and patterns by their bits in that order.
    """
    starts = np.cumsum([0, *map(len, missed_by)])
    shape = (len(weights), len(missed_by))
    missed = sparse.csc_array((np.ones(starts[-1]), np.concatenate(missed_by), starts), shape=shape)
    keys = [np.diff(starts).astype(np.float64)]
    for _ in range(2):
        keys.append(missed.T @ (missed @ (keys[-1] % 2**16)))
    order = np.lexsort(keys[::-1])
    bits = np.zeros((len(weights), (len(order) + 7) // 8), dtype=np.uint8)
    for place, item in enumerate(order):
        bits[missed_by[item], place // 8] |= 1 << place % 8
    _, first, pattern = np.unique(bits.view(f"V{bits.shape[1]}").ravel(), return_index=True, return_inverse=True)
    ascending = np.argsort(weights, kind="stable")
    totals = np.bincount(pattern[ascending], weights[ascending]).astype(np.float64)
    return Patterns(missed[:, order].tocsr()[first], totals), pattern, np.argsort(order)
