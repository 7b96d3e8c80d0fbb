"""Estimates that are a small cell in disguise."""

import numpy as np

from prespec.engine.data.columns import Columns
from prespec.engine.disclosure import Guard
from prespec.engine.model import Model
from prespec.engine.stats.arrays import crossed


def small_cell(model: Model, columns: Columns, guard: Guard) -> str | None:
    """Where a model's results would amount to a table with a small cell, the words for that table.

    The complete records are counted by a binary outcome and the focus. A model with only categorical terms can give
    back the table of each term, so those are counted too.
    """
    variables, spec, rows = model.codebook.variables, model.spec, model.complete(columns)
    tables = [(), *([(spec.focus,)] if spec.focus and variables[spec.focus].level_names else [])]
    if all(variables[name].level_names for name in spec.formula.terms.variables):
        tables += [term.variables for term in spec.formula.terms]
    events = model.outcome(columns)[rows] if model.outcome_type == "binary" else np.zeros(rows.sum())
    for names in tables:
        cells = events.astype(np.intp)
        for name in names:
            cells = crossed(cells, columns[name][rows].astype(np.intp))
        if guard.hides(*np.bincount(cells)):
            outcome = ["the outcome"] * (model.outcome_type == "binary")
            return " by ".join([*outcome, *map(model.codebook.label, names)]) or "all"
    return None
