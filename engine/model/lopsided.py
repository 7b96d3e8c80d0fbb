"""Variables whose own definition makes some values likelier to be complete than others."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from prespec.engine.data.columns import Rows, observed
from prespec.engine.data.study import Study
from prespec.engine.model.compiled import Model
from prespec.engine.stats.arrays import Floats, Mask
from prespec.spec_schema.dependencies import ancestry

_MATERIAL = 0.05
"""The share of the rows at risk that must lack the variable."""


class Skipped(NamedTuple):
    """A question that some rows skip and others leave blank."""

    fault: str
    asked: Floats
    """For each row of the study: 1, 0, or NaN if that is unknown."""
    deciders: tuple[str, ...]
    """The variables that say who is asked: its gate's or, if a code in the answer says it, the question itself."""


def lopsided_questions(model: Model, study: Study, rows: Mask) -> Iterator[Skipped]:
    """A row that lacks one of the model's ungated variables is lost whatever its gates, and does not count."""
    codebook, variables = model.codebook, model.codebook.variables
    gated = {
        name: study.not_applicable.keys() & ancestry(variables, [name], gates=False) for name in model.spec.variables
    }
    if not any(gated.values()):
        return
    at_risk = rows & observed(study.columns, [name for name in gated if not gated[name]])
    for name in sorted(set().union(*gated.values())):
        condition = variables[name].applies_if
        asked = np.where(
            study.not_applicable[name], 0.0, codebook.compile(condition)(study.columns) if condition else 1
        )
        blank = np.isnan(study.columns[name][at_risk & (asked == 1)])
        if 0 in asked[rows] and blank.sum() > _MATERIAL * len(blank):
            fault = (
                f"{codebook.label(name)} is missing for some of those who were asked, and never for those who skip it, "
                "so the complete records hold too many of the latter."
            )
            yield Skipped(fault, asked, condition.variables if condition else (name,))


def lopsided_outcomes(model: Model, study: Study, rows: Mask, allowed_for: Iterable[str]) -> Iterator[str]:
    """A sentence on each derived part of the outcome that one source can settle without another, as in `a or b`.

    That does no harm if the variables `allowed_for` hold all its sources but one.
    """
    codebook = model.codebook
    told = set(ancestry(codebook.variables, allowed_for))
    for name in ancestry(codebook.variables, model.spec.formula.outcome.variables, gates=False):
        variable = codebook.variables[name]
        if variable.derive and variable.level_names and len(set(variable.derive.variables) - told) > 1:
            columns = Rows(study.columns, rows & ~study.not_applicable.get(name, np.False_))
            gaps = np.isnan([columns[source] for source in variable.derive.variables])
            values = columns[name][gaps.any(axis=0) & ~gaps.all(axis=0)]
            settled = np.unique(values[~np.isnan(values)])
            if len(settled) == 1 and np.isnan(values).sum() > _MATERIAL * columns.count:
                yield (
                    f"Where a source of {codebook.label(name)} is missing, it is known only if it is "
                    f"{variable.level_names[int(settled[0])]}, so the complete records hold too many such rows."
                )


def lopsided_records(model: Model, study: Study) -> list[str]:
    """Warnings for a fit to the domain's complete records. What its terms tell does not bias its coefficients."""
    rows, terms = model.in_domain(study.columns), model.spec.formula.terms.variables
    told = set(ancestry(model.codebook.variables, terms))
    faults = [one.fault for one in lopsided_questions(model, study, rows) if not told.issuperset(one.deciders)]
    faults += lopsided_outcomes(model, study, rows, terms)
    return [f"{fault} Multiple imputation allows for that." for fault in faults]
