"""Read a column as numbers, setting aside the cells that are missing."""

import re
from typing import TYPE_CHECKING

import numpy as np
import pyarrow.compute as pc

from prespec.engine.data.files.absence import Absence, Absences, Declared, undeclared_absence
from prespec.engine.data.files.arrays import Flags, Floats, Indices, encode, strings, to_arrow, to_numpy
from prespec.engine.data.files.codes import CodeMatcher, code_number
from prespec.engine.data.files.column import ALWAYS_MISSING, Column
from prespec.engine.data.files.notation import marks_hint
from prespec.spec_schema.problems import Location, Problem, Refusal

if TYPE_CHECKING:
    from prespec.engine.data.files.table import Table

_ROWS_OF_A_TOTAL = 10
_SEVERAL_NUMBERS = re.compile(r"[<>]=? ?-?[0-9.]+|-?[0-9.]+(?:[ ,;:–-]|to|thru|and|or|\.\.)[-0-9., ;:a-z]*[0-9]")


def written_numbers(column: Column) -> Floats:
    """Every number in the column, codes included; NaN for other cells. May be a read-only view of the source."""
    if column.stored is None:
        return column.notation.parse(column.text)
    stored = np.ascontiguousarray(column.stored, np.float64).view()
    stored.flags.writeable = False
    return stored if column.text is None else np.where(np.isnan(stored), column.notation.parse(column.text), stored)


def read_quantities(table: "Table", name: str, declared: Declared, at: Location = ()) -> tuple[Floats, Absences]:
    """The values, NaN where absent, and why. Any other text is refused, and so is an infinity."""
    column = table.columns[name]
    values, absences = written_numbers(column), Absences(table.rows)
    finite = np.isfinite(values)
    if not finite.all():
        _explain_gaps(table, name, np.flatnonzero(~finite), declared, absences, at)
        values = np.where(finite, values, np.nan) if np.isinf(values).any() else values
    marked = {code: Absence(reason) for code, reason in column.missing_codes.items()}
    for code, absence in [*marked.items(), *declared.items()]:
        if (coded := _holding(column, values, code)).any():
            absences.marks[coded] = absences.mark(absence)
        elif (
            absence not in absences.found
            and _SEVERAL_NUMBERS.fullmatch(code)
            and np.isnan(column.notation.number(code))
        ):
            hint = "List every code by itself, in brackets and with commas between, such as [97, 98, 99]."
            raise Refusal(Problem(f"'{code}' is not one code, and no cell holds it.", hint, at))
    if marked or declared:
        values = np.where(absences.marks == 0, values, np.nan)
    _refuse_total(table, name, values, at)
    return values, absences


def _holding(column: Column, values: Floats, code: str) -> Flags:
    """The numbers that are this code, whether the plan writes it plainly or as the file does, like 9.999 for 9999."""
    number = code_number(code)
    coded: Flags = values == column.at_stored_precision(column.notation.number(code) if number is None else number)
    if column.text is not None and not code.lstrip("-").isdigit():
        coded |= to_numpy(pc.equal(column.text, strings([code])[0]), bool) & np.isfinite(values)
    return coded


def _explain_gaps(table: "Table", name: str, rows: Indices, declared: Declared, found: Absences, at: Location) -> None:
    column = table.columns[name]
    if column.text is None and column.stored is not None and not np.isinf(column.stored[rows]).any():
        found.marks[rows] = found.mark(Absence(ALWAYS_MISSING[""]))
        return
    codes, cells = encode(column.text.take(to_arrow(rows))) if column.stored is None else column.take(rows).distinct()
    matcher = CodeMatcher(declared, column)
    marks = []
    for index, scalar in enumerate(cells):
        cell = scalar.as_py()
        absence = matcher.get(cell) or undeclared_absence(column, cell)
        if absence is None:
            raise table.refusal(name, rows[np.argmax(codes == index)], *_fault(cell, is_variable=bool(at)), at)
        marks.append(found.mark(absence))
    found.marks[rows] = np.array(marks, np.int8)[codes]


def _fault(cell: str, is_variable: bool) -> tuple[str, str]:
    if cell.casefold().lstrip("+-") in ("inf", "infinity") or code_number(cell) in (np.inf, -np.inf):
        fault = "which is not a finite number"
    elif hint := marks_hint(cell):
        return "whose decimal and thousands marks are in doubt", hint
    else:
        fault = "which is not a number"
    advice = ", add it to the variable's 'missing' codes, or change the variable's 'type'" if is_variable else ""
    return fault, f"Correct the cell{advice}."


def _refuse_total(table: "Table", name: str, values: Floats, at: Location) -> None:
    """A last row that holds the sum of the rows above is a spreadsheet's total, not a person."""
    if len(values) <= _ROWS_OF_A_TOTAL or not values[-1] > 0 or (values[-1000:-1] > values[-1]).any():
        return
    parts = values[:-1][~np.isnan(values[:-1])]
    if (parts > 0).sum() >= _ROWS_OF_A_TOTAL and parts.min() >= 0 and abs(parts.sum() / values[-1] - 1) < 1e-4:
        raise table.refusal(
            name, table.rows - 1, "the total of the rows above", "Remove the row or, if it is data, move it up.", at
        )
