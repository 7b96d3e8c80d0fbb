"""Put the variables that an analysis supplied into the study."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from prespec.engine.contract.result import Supplied
from prespec.engine.data.codebook import Codebook
from prespec.engine.data.columns import reason_key
from prespec.engine.data.study import Study, apply_rule, read_only


def with_supplied(study: Study, supplier: str, supplied: Mapping[str, Supplied]) -> Study:
    """Fill the variables that the plan takes from this analysis, and all that is derived from them.

    The supplier names the levels; the plan's label and unit come before the supplier's.
    """
    variables, columns, skipped = dict(study.codebook.variables), dict(study.columns), dict(study.not_applicable)
    names = [name for name, v in variables.items() if v.supplied_by == supplier and (v.column or name) in supplied]
    if not names:
        return study
    for name in names:
        declared = variables[name]
        made = supplied[declared.column or name]
        stated = declared.model_dump(include={"label", "unit", "column", "supplied_by"}, exclude_none=True)
        variables[name] = made.variable.model_copy(update=stated)
        columns[name], columns[reason_key(name)] = made.values, np.isnan(made.values).astype(np.float64)
    codebook = Codebook(variables, study.codebook.reasons)
    for name in codebook.dependants(names):
        apply_rule(name, codebook, study.records, columns, skipped)
    frozen = {name: read_only(values) for name, values in columns.items()}
    return replace(study, columns=frozen, codebook=codebook, not_applicable=skipped)
