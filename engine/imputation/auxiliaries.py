"""`select` for imputation: the terms that predict any incomplete variable of the model join the auxiliaries."""

from typing import Any

import numpy as np

from prespec.engine.contract.task import Task
from prespec.engine.imputation.scope import donor_rows, incomplete_ancestry
from prespec.engine.selection.terms import Selection, select_terms
from prespec.engine.stats.arrays import Mask
from prespec.spec_schema.dependencies import ancestry
from prespec.spec_schema.terms import Term, TermList


def select_auxiliaries(task: Task[Any], rows: Mask) -> dict[str, Selection]:
    """What was chosen for each variable. A categorical one is represented by whether it is at its commonest level."""
    study, spec, select = task.study, task.request.spec, task.options.select
    variables, chosen = study.codebook.variables, {}
    known = TermList.of([*spec.formula.terms, Term((spec.formula.outcome.tree,)), *task.options.stated_auxiliary])
    for name in incomplete_ancestry(study, rows, spec.variables) if select else ():
        fixed, candidates = (
            TermList.of(term for term in terms if name not in ancestry(variables, term.variables))
            for terms in (known, select.candidates)
        )
        y, donors = study.columns[name], donor_rows(study, rows, name)
        if variables[name].derive or not candidates or not donors.any():
            continue
        if variables[name].type == "categorical":
            y = (y == np.bincount(y[donors].astype(np.intp)).argmax()).astype(np.float64)
        narrowed = select.model_copy(update={"candidates": candidates})
        is_event = variables[name].type in ("binary", "categorical")
        chosen[name] = select_terms(
            study, narrowed, fixed, y, "logit" if is_event else "identity", donors, study.codebook.label(name)
        )
    return chosen


def chosen_terms(task: Task[Any], selections: dict[str, Selection]) -> TermList:
    """The chosen terms, and a step at each of a tree's cut points in a numeric variable."""
    return TermList.of(term for chosen in selections.values() for term in chosen.terms + chosen.steps(task.study))
