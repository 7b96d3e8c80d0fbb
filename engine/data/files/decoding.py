"""Give a column the meaning that the codebook declares, or refuse a cell that does not fit."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from prespec.engine.data.files.absence import NOT_APPLICABLE, Absence, Absences, Declared
from prespec.engine.data.files.column import Column, UnfitCell
from prespec.engine.data.files.dates import UnreadableDate, date_warnings, read_dates
from prespec.engine.data.files.levels import Meaning, look_up, read_levels, spread
from prespec.engine.data.files.quantities import read_quantities
from prespec.engine.data.files.suspects import suspect_codes
from prespec.engine.data.files.table import Table
from prespec.engine.data.files.texts import spelled
from prespec.engine.stats.arrays import Floats, Mask
from prespec.spec_schema.variables import Variable


class Decoded(NamedTuple):
    """A variable's values, and why some are absent."""

    values: Floats
    """NaN if absent; 1 for a binary's event; a level's index in declared order. May be read-only."""
    reason: NDArray[np.int8]
    """0 unless missing, else 1 + the index into `reasons`."""
    reasons: tuple[str, ...]
    """Every declared reason and the others that occur, in alphabetical order."""
    not_applicable: Mask | None
    warnings: tuple[str, ...]


def decode(table: Table, name: str, variable: Variable) -> Decoded:
    return table.read(variable.column or name, ("variables", name), lambda column: _decoded(column, name, variable))


def _decoded(column: Column, name: str, variable: Variable) -> Decoded:
    declared = {code: Absence(reason) for code, reason in variable.missing.items()}
    declared |= dict.fromkeys(variable.not_applicable, NOT_APPLICABLE)
    warnings: tuple[str, ...] = ()
    if variable.type in ("continuous", "count"):
        advice = ", add it to the variable's 'missing' codes, or change the variable's 'type'"
        values, absences = read_quantities(column, declared, advice)
        _check_numbers(column, variable, values)
        warnings = () if variable.range else _undeclared_codes(name, values)
    elif variable.type == "date":
        values, absences = _read_dates(column, variable.date_format, declared)
        warnings = tuple(date_warnings(name, values, variable.date_format))
    else:
        values, absences = read_levels(column, variable, declared)
    found = [absence.reason for absence in absences.found]
    reasons = tuple(sorted({*variable.missing.values(), *filter(None, found)}))
    final = [0, *(reasons.index(reason) + 1 if reason else 0 for reason in found)]
    marks = absences.marks if final == list(range(len(final))) else np.array(final, np.int8).take(absences.marks)
    skipped = absences.marks == absences.found.get(NOT_APPLICABLE, -1) if variable.not_applicable else None
    return Decoded(values, marks, reasons, skipped, warnings)


def _check_numbers(column: Column, variable: Variable, values: Floats) -> None:
    if variable.type == "count" and (wrong := (values < 0) | (values > np.floor(values))).any():
        hint = "A count is a whole number, 0 or more. Add the value to 'missing', or write type: continuous."
        raise UnfitCell(wrong.argmax(), "which is not a count", hint)
    if variable.range:
        least, most = map(column.at_stored_precision, variable.range)
        if (outside := (values < least) | (values > most)).any():
            fault = f"outside the range of {' to '.join(map(spelled, variable.range))}"
            raise UnfitCell(outside.argmax(), fault, "Correct the cell, add the value to 'missing', or widen 'range'.")


def _undeclared_codes(name: str, values: Floats) -> tuple[str, ...]:
    return tuple(
        f"{name} holds {spelled(code)} in {count:,} of its rows. That looks like a code for a missing value, but "
        "was analysed as a number. List it under 'missing', or give a 'range' that includes it."
        for code, count in suspect_codes(values).items()
    )


def _read_dates(column: Column, date_format: str | None, declared: Declared) -> tuple[Floats, Absences]:
    """A declared code may be a date that is written otherwise than the cells are."""
    codes, distinct = column.distinct()
    cells = list(distinct)
    absences = look_up(cells, column, {}, declared)
    try:
        days = iter(read_dates([cell for cell, why in zip(cells, absences, strict=True) if not why], date_format))
    except UnreadableDate as error:
        raise UnfitCell(np.argmax(codes == cells.index(error.cell)), error.fault, error.hint) from None
    coded: dict[Meaning, Absence] = {}
    for code, absence in declared.items():
        with suppress(UnreadableDate):
            coded[read_dates([code], date_format)[0]] = absence
    meanings = [absence or next(days) for absence in absences]
    return spread([coded.get(meaning, meaning) for meaning in meanings], codes)
