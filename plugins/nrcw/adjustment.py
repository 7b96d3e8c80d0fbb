"""The weighting-class adjustment (Little and Vartivarian 2003)."""

from collections.abc import Iterator, Sequence

import numpy as np

from prespec.engine.api import Column, Problem, Table, TermList, listed
from prespec.engine.api.numeric import (
    Adjustment,
    Floats,
    Pool,
    Task,
    Weights,
    calibration_gaps,
    cell_weighting,
    gap_problems,
)
from prespec.plugins.nrcw.cells import Cells
from prespec.plugins.nrcw.options import NrcwOptions

_CLASSES_SHOWN = 40
_REFERENCE = (
    "Little RJ, Vartivarian S. On weighting the rates in non-response weights. "
    "Statistics in Medicine 2003;22:1589-1599."
)


def data_problems(task: Task[NrcwOptions]) -> Iterator[Problem]:
    options, pool = task.options, Pool.of(task)
    hint = "Cells need variables that are known for everyone. Remove it, or derive a variable with a level for unknown."
    yield from gap_problems(task, pool.eligible, options.cells, hint, "cells")
    if options.select:
        yield from gap_problems(task, pool.eligible, options.select.candidates.variables, hint, "select")
    yield from calibration_gaps(task, pool)


def adjustment(task: Task[NrcwOptions]) -> Adjustment:
    options, study, pool = task.options, task.study, Pool.of(task)
    cuts: dict[str, Sequence[float] | None] = dict.fromkeys(options.cells)
    selection = None
    if options.select:
        selection = pool.select(study, options.select, TermList.main_effects(options.cells))
        cuts |= {name: selection.cuts.get(name) for name in selection.terms.variables if name not in cuts}
    cells = Cells(study, cuts, pool, options.min_respondents)

    def adjust(weights: Floats) -> Weights:
        return cell_weighting(weights, cells.classes(weights), pool.responded)

    classes = int(cells.group.max()) + 1
    by = listed(axis.label for axis in cells.axes) or "the whole sample"
    methods = (
        f"We formed {cells.count:,} weighting cell{'s' * (cells.count > 1)} from {by}, and scaled the weights of each "
        "cell's complete records up to the cell's total weight (Little and Vartivarian 2003)."
    )
    warnings = []
    if classes < cells.count:
        methods += (
            f" A cell with fewer than {options.min_respondents} complete records was merged with the most similar one, "
            f"the last-named variable giving way first, which left {classes:,}."
        )
    if classes < cells.count / 2:
        warnings.append(f"Merging left {classes:,} of {cells.count:,} cells, so the later variables count for little.")
    merged = [np.flatnonzero(cells.group == group) for group in np.flatnonzero(np.bincount(cells.group) > 1)]
    details = {
        "cells": cells.count,
        "classes": classes,
        "merged": [[cells.name(cell) for cell in members.tolist()] for members in merged],
        "selected": selection and selection.details,
    }
    blocks = [*(selection.blocks if selection else ()), _table(cells, study.design.weights)]
    methods += f" {selection.sentence}" if selection else ""
    return Adjustment(pool, adjust, list(cuts), methods, None, [_REFERENCE], blocks, warnings, details)


def _table(cells: Cells, weights: Floats) -> Table:
    eligible = cells.pool.eligible
    classes, kept = cells.classes(weights)[eligible], (weights * cells.pool.responded)[eligible]
    factors = np.bincount(classes, weights[eligible]) / np.bincount(classes, kept)
    complete = np.bincount(cells.group, cells.respondents)
    incomplete = np.bincount(cells.group, cells.rows) - complete
    shown = np.sort(np.lexsort((-factors, np.bincount(cells.group) == 1))[:_CLASSES_SHOWN])
    rows = [
        (
            " + ".join(map(cells.name, np.flatnonzero(cells.group == g).tolist())),
            int(complete[g]),
            int(incomplete[g]),
            factors[g],
        )
        for g in shown
    ]
    title = ", ".join(axis.label for axis in cells.axes) or "Cell"
    columns = [Column(title), Column("Complete", "count"), Column("Incomplete", "count"), Column("Factor", "number")]
    part = f" Of {len(factors):,} classes, the merged ones and those with the largest factors are shown."
    note = "A plus sign joins merged cells." * (len(factors) < cells.count) + part * (len(shown) < len(factors))
    return Table("The weighting cells.", columns, rows, note.strip())
