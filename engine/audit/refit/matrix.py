"""A model matrix from the plan's terms, without the engine's rules for contrasts."""

from collections.abc import Iterable, Iterator
from functools import reduce
from itertools import product

import numpy as np

from prespec.engine.data.columns import Rows
from prespec.engine.data.recipe import Recipe
from prespec.engine.data.study import Study
from prespec.engine.stats.arrays import Floats, Mask
from prespec.spec_schema.syntax import Name, Node
from prespec.spec_schema.terms import Term, TermList


def named_columns(study: Study, terms: TermList, knot_rows: Mask) -> dict[str, Floats]:
    """Each column that the terms could give, with no level left out, under the name that results.json would give it."""
    parts = {factor: list(_factor_columns(study, factor, knot_rows)) for factor in terms.factors}
    columns = {"Intercept": np.ones(study.rows)}
    for term in terms:
        for combination in product(*(parts[factor] for factor in term.factors)):
            names, values = zip(*combination, strict=True)
            columns[":".join(names)] = reduce(np.multiply, values)
    return columns


def stacked(columns: Iterable[Floats], rows: Mask) -> Floats:
    return np.array([values[rows] for values in columns]).T


def _factor_columns(study: Study, factor: Node, knot_rows: Mask) -> Iterator[tuple[str, Floats]]:
    if not isinstance(factor, Name):  # only the engine can work out a transformation or a spline
        recipe = Recipe(TermList((Term((factor,)),)), study.codebook, Rows(study.columns, knot_rows))
        yield from zip(recipe.names[1:], recipe.matrix(study.columns).T[1:], strict=True)
        return
    variable, values = study.codebook.variables[factor.name], study.columns[factor.name]
    if not variable.is_factor:
        yield factor.name, values
        return
    for index, level in enumerate(variable.level_names):
        yield f"{factor.name}[{level}]", np.where(np.isnan(values), np.nan, values == index)
