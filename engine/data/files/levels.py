"""Read a column as the levels of a binary, categorical or ordinal variable."""

import re
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from prespec.engine.data.files.absence import EMPTY, Absence, Absences, Declared, undeclared_absence
from prespec.engine.data.files.arrays import Indices
from prespec.engine.data.files.codes import CodeMatcher, code_number
from prespec.engine.data.files.column import Column, UnfitCell
from prespec.engine.data.files.texts import Texts, folded, quoted
from prespec.engine.stats.arrays import Floats
from prespec.spec_schema import limits
from prespec.spec_schema.problems import did_you_mean, listed
from prespec.spec_schema.variables import Variable

Meaning = float | Absence | None
"""A cell's value, or why it has none; None if the plan does not say."""

_CELLS_LOOKED_UP = 10 * limits.LEVELS


def read_levels(column: Column, variable: Variable, declared: Declared) -> tuple[Floats, Absences]:
    if not (variable.levels or declared) and (plain := _zeros_and_ones(column)):
        return plain
    levels = {code: float(value) for value, code in enumerate(variable.ordered_levels)}
    codes, distinct = column.distinct()
    cells = list(distinct[:_CELLS_LOOKED_UP])
    meanings = look_up(cells, column, levels, declared)
    unknown = [index for index, meaning in enumerate(meanings) if meaning is None]
    unknown = unknown or _padded_twins(cells, {*levels, *declared})
    if unknown or len(cells) < len(distinct):
        fault = "which is not one of its levels" if variable.levels else "which is not 0, 1, true or false"
        row = np.isin(codes, unknown or [len(cells)]).argmax()
        raise UnfitCell(row, fault, _hint(column, variable, distinct, dict.fromkeys([codes[row], *unknown])))
    return spread(meanings, codes)


def look_up(cells: Iterable[str], column: Column, levels: Mapping[str, float], declared: Declared) -> list[Meaning]:
    """The plan's missing codes come first, then the file's, then levels, then NA and its like."""
    matcher: CodeMatcher[float | Absence] = CodeMatcher({**levels, **declared}, column)

    def meaning(cell: str) -> Meaning:
        absence = None if cell in levels and cell not in column.missing_codes else undeclared_absence(column, cell)
        found = None if absence and not declared else matcher.get(cell)
        return found if isinstance(found, Absence) else absence or found

    return list(map(meaning, cells))


def spread(meanings: Sequence[Meaning], codes: Indices) -> tuple[Floats, Absences]:
    """Give every row the meaning of its distinct cell."""
    absences = Absences(len(codes))
    marks = [absences.mark(meaning) if isinstance(meaning, Absence) else 0 for meaning in meanings]
    if absences.found:
        absences.marks = np.array(marks, np.int8).take(codes)
    return np.array([meaning if isinstance(meaning, float) else np.nan for meaning in meanings]).take(codes), absences


def _zeros_and_ones(column: Column) -> tuple[Floats, Absences] | None:
    """A binary variable that is stored as the numbers it is analysed as needs no look-up."""
    if column.stored is None or column.text is not None or column.missing_codes:
        return None
    absences = Absences(len(column))
    if others := len(column) - np.count_nonzero(column.stored == 0) - np.count_nonzero(column.stored == 1):
        gaps = column.blank()
        if np.count_nonzero(gaps) < others:
            return None
        absences.marks = gaps.view(np.int8) * absences.mark(EMPTY)
    return column.numbers(), absences


def _padded_twins(cells: Sequence[str], declared: set[str]) -> list[int]:
    """Undeclared codes such as 010 in a column that also holds the declared 10: the zero may well mean something."""
    undeclared = [index for index, cell in enumerate(cells) if cell not in declared and cell.isdigit()]
    exact = {code_number(cell) for cell in cells if undeclared and cell in declared and re.fullmatch("[0-9]+", cell)}
    return [index for index in undeclared if code_number(cells[index]) in exact]


def _hint(column: Column, variable: Variable, distinct: Texts, unknown: Iterable[int]) -> str:
    if len(distinct) > limits.LEVELS:
        return (
            f"It has {len(distinct):,} different values, over the limit of {limits.LEVELS:,} levels. "
            "An identifier belongs under data.id or design, and a measurement has type: continuous."
        )
    cells, labels = [distinct[index] for index in unknown], column.value_labels
    named = listed(f"{quoted(cell)}{f' ({labels[cell]})' if cell in labels else ''}" for cell in cells)
    if not variable.levels:
        return f"Give its two 'levels' and the 'event', or add {named} to 'missing'."
    if folded(labels.get(cells[0], "")) in map(folded, variable.levels):
        return f"Labelled values match by stored code: write levels: {{{cells[0]}: {labels[cells[0]]}, ...}}."
    near = did_you_mean(cells[0], variable.levels, f"The declared codes are {listed(variable.levels)}.")
    return f"{near} Correct the data, or add {named} to 'levels' or 'missing'."
