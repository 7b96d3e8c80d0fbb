"""Variables whose own definition makes some values likelier to be complete than others."""

from collections.abc import Iterable, Iterator

import numpy as np

from prespec.engine.data.columns import Columns, Rows, observed
from prespec.engine.model.compiled import Model
from prespec.spec_schema.dependencies import ancestry

_MATERIAL = 0.05
"""The share of the rows at risk that must lack the variable."""


def lopsided_gates(model: Model, columns: Columns, allowed_for: Iterable[str]) -> Iterator[tuple[str, tuple[str, ...]]]:
    """A sentence on each question that some rows skip and others leave blank, with the variables of its gate.

    A gate that the variables `allowed_for` tell does no harm.
    """
    codebook = model.codebook
    told = set(ancestry(codebook.variables, allowed_for))
    for name in ancestry(codebook.variables, model.spec.variables, gates=False):
        if (condition := codebook.variables[name].applies_if) and not told.issuperset(condition.variables):
            gate = codebook.compile(condition)(columns)
            blank = np.sum(np.isnan(columns[name]) & (gate == 1))
            if 0 in gate and blank > _MATERIAL * np.sum(gate == 1):
                yield (
                    f"{codebook.label(name)} is missing for {blank / np.sum(gate == 1):.0%} of those who were asked, "
                    "and never for those who skip it, so the complete records hold too many of the latter.",
                    condition.variables,
                )


def lopsided_outcomes(model: Model, columns: Columns, allowed_for: Iterable[str]) -> Iterator[str]:
    """A sentence on each derived part of the outcome that one source can settle without another, as in `a or b`."""
    codebook = model.codebook
    told = set(ancestry(codebook.variables, allowed_for))
    for name in ancestry(codebook.variables, model.spec.formula.outcome.variables, gates=False):
        variable = codebook.variables[name]
        if variable.derive and variable.level_names and len(set(variable.derive.variables) - told) > 1:
            asked = codebook.compile(variable.applies_if)(columns) == 1 if variable.applies_if else True
            values = columns[name][asked & ~observed(columns, variable.derive.variables)]
            settled, lacking = np.unique(values[~np.isnan(values)]), np.isnan(values).sum()
            if len(settled) == 1 and lacking > _MATERIAL * len(columns[name]):
                yield (
                    f"Where a source of {codebook.label(name)} is missing, it is known only if it is "
                    f"{variable.level_names[int(settled[0])]}, so the complete records hold too many such rows."
                )


def lopsided_records(model: Model, columns: Columns) -> list[str]:
    """Warnings for a fit to the domain's complete records. A gated covariate does not bias its coefficients."""
    columns, terms = Rows(columns, model.in_domain(columns)), model.spec.formula.terms.variables
    faults = [*(fault for fault, _ in lopsided_gates(model, columns, terms)), *lopsided_outcomes(model, columns, terms)]
    return [f"{fault} Multiple imputation allows for that." for fault in faults]
