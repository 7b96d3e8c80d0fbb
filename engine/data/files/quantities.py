"""Read a column as numbers, setting aside the cells that are missing."""

import re

import numpy as np
import pyarrow.compute as pc

from prespec.engine.data.files.absence import EMPTY, Absence, Absences, Declared, undeclared_absence
from prespec.engine.data.files.arrays import strings, to_numpy
from prespec.engine.data.files.codes import CodeMatcher, code_number
from prespec.engine.data.files.column import Column, UnfitCell
from prespec.engine.data.files.notation import marks_hint
from prespec.engine.stats.arrays import Floats, Mask
from prespec.spec_schema.problems import Problem, Refusal

_ROWS_OF_A_TOTAL = 10
_ROUNDING_OF_A_TOTAL = 1e-4
_SEVERAL_NUMBERS = r"[<>]=? ?-?[0-9.]+|-?[0-9.]+(?:[ ,;:–-]|to|thru|and|or|\.\.)[-0-9., ;:a-z]*[0-9]"


def read_quantities(column: Column, declared: Declared, advice: str = "") -> tuple[Floats, Absences]:
    """The values, NaN where absent, and why. Any other text, or an infinity, is unfit; `advice` ends that hint."""
    values = column.numbers()
    absences, finite = Absences(len(values)), np.isfinite(values)
    if np.count_nonzero(finite) < len(values):
        _explain_gaps(column, ~finite, declared, absences, advice)
    if declared or column.missing_codes:
        marked = {code: Absence(reason) for code, reason in column.missing_codes.items()}
        for code, absence in [*marked.items(), *declared.items()]:
            if (coded := _holding(column, values, code) & finite).any():
                absences.marks[coded] = absences.mark(absence)
            elif absence not in absences.found:
                _refuse_several_codes(column, code)
        values = np.where(absences.marks, np.nan, values)
    if _ends_in_total(values):
        raise UnfitCell(len(values) - 1, "the total of the rows above", "Remove the row or, if it is data, move it up.")
    return values, absences


def _explain_gaps(column: Column, gaps: Mask, declared: Declared, absences: Absences, advice: str) -> None:
    if np.count_nonzero(gaps) == np.count_nonzero(column.blank()):
        mark = absences.mark(declared.get("") or undeclared_absence(column, "") or EMPTY)
        absences.marks = gaps.view(np.int8) * mark
        return
    rows = gaps.nonzero()[0]
    codes, cells = column.take(rows).distinct()
    matcher = CodeMatcher(declared, column)
    marks = np.zeros(len(cells), np.int8)
    for index, cell in enumerate(cells):
        if not (absence := matcher.get(cell) or undeclared_absence(column, cell)):
            raise UnfitCell(rows[np.argmax(codes == index)], *_fault(cell, advice))
        marks[index] = absences.mark(absence)
    absences.marks[rows] = marks.take(codes)


def _fault(cell: str, advice: str) -> tuple[str, str]:
    if cell.casefold().lstrip("+-") in ("inf", "infinity") or code_number(cell) in (np.inf, -np.inf):
        return "which is not a finite number", f"Correct the cell{advice}."
    if hint := marks_hint(cell):
        return "whose decimal and thousands marks are in doubt", hint
    return "which is not a number", f"Correct the cell{advice}."


def _holding(column: Column, values: Floats, code: str) -> Mask:
    """The numbers that are this code, whether the plan writes it plainly or as the file does, like 9.999 for 9999."""
    number = code_number(code)
    coded: Mask = values == column.at_stored_precision(column.notation.number(code) if number is None else number)
    if column.text is not None and not code.lstrip("-").isdigit():
        coded |= to_numpy(pc.equal(column.text, strings([code])[0]), bool)
    return coded


def _refuse_several_codes(column: Column, code: str) -> None:
    if re.fullmatch(_SEVERAL_NUMBERS, code) and np.isnan(column.notation.number(code)):
        hint = "List every code by itself, in brackets and with commas between, such as [97, 98, 99]."
        raise Refusal(Problem(f"'{code}' is not one code, and no cell holds it.", hint))


def _ends_in_total(values: Floats) -> bool:
    """A last row that holds the sum of the rows above is a spreadsheet's total, not a person."""
    last = values.item(-1) if len(values) > _ROWS_OF_A_TOTAL else 0
    if not last > 0 or sum(part for part in values[-9:-1].tolist() if part > 0) > last * (1 + _ROUNDING_OF_A_TOTAL):
        return False
    parts = values[:-1]
    if np.count_nonzero(parts > 0) < _ROWS_OF_A_TOTAL or (parts < 0).any():
        return False
    return bool(abs(np.nansum(parts) / last - 1) < _ROUNDING_OF_A_TOTAL)
