"""Levels of a model's factors that its domain does not hold."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from prespec.engine.data.codebook import Codebook
from prespec.engine.data.columns import Columns, row_count
from prespec.engine.data.evaluate import Evaluator
from prespec.spec_schema.problems import listed


def narrowed(codebook: Codebook, names: Iterable[str], columns: Columns, domain: Evaluator | None) -> Codebook:
    """The codebook without the levels that none of these rows has, and that none could be given within the domain.

    A level seen only in incomplete rows is held, so a model of complete rows fails on it.
    """
    held = {}
    for name in names:
        if not codebook.variables[name].is_factor:
            continue
        values, count = columns[name], len(codebook.variables[name].level_names)
        gaps = np.isnan(values)
        possible = np.bincount(values[~gaps].astype(np.intp), minlength=count) > 0
        for level in np.flatnonzero(~possible) if gaps.any() else ():
            world = codebook.refresh(columns, {name: np.full(row_count(columns), float(level))})
            possible[level] = domain is None or (domain(world)[gaps] != 0).any()
        if 2 <= possible.sum() < count:
            held[name] = np.flatnonzero(possible).tolist()
    return replace(codebook, held=held) if held else codebook


def absence_notes(codebook: Codebook) -> Iterator[str]:
    for name, held in codebook.held.items():
        variable = codebook.variables[name]
        absent = listed((f"'{level}'" for index, level in enumerate(variable.level_names) if index not in held), "or")
        moved = variable.reference_index not in held
        reference = f" The reference is '{variable.level_names[held[0]]}' instead." if moved else ""
        yield f"Nobody in the analysis population has {codebook.label(name)} {absent}, so it has no term.{reference}"
