"""Give a column the meaning that the codebook declares, or refuse the first cell that does not fit."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from prespec.engine.data.files.absence import Absence, Absences, Declared, undeclared_absence
from prespec.engine.data.files.arrays import Flags, Floats, Indices
from prespec.engine.data.files.codes import CodeMatcher, code_number
from prespec.engine.data.files.column import Column, folded, quoted, spelled
from prespec.engine.data.files.dates import UnreadableDate, date_warnings, read_dates
from prespec.engine.data.files.quantities import read_quantities, written_numbers
from prespec.engine.data.files.suspects import suspect_codes
from prespec.engine.data.files.table import Table
from prespec.spec_schema import limits
from prespec.spec_schema.problems import Refusal, did_you_mean, listed
from prespec.spec_schema.variables import Variable


@dataclass(frozen=True, eq=False)
class Decoded:
    """A variable's values, and why some are absent."""

    values: Floats
    """NaN if absent; 1 for a binary's event; a level's index in declared order. May be read-only."""
    reason: NDArray[np.int8]
    """0 unless missing, else 1 + the index into `reasons`."""
    reasons: tuple[str, ...]
    """Every declared reason and the others that occur, in alphabetical order."""
    not_applicable: Flags | None
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Job:
    table: Table
    name: str
    variable: Variable

    @property
    def column_name(self) -> str:
        return self.variable.column or self.name

    @property
    def column(self) -> Column:
        return self.table.columns[self.column_name]

    @property
    def declared(self) -> Declared:
        missing = {code: Absence(reason) for code, reason in self.variable.missing.items()}
        return missing | dict.fromkeys(self.variable.not_applicable, Absence(None))

    def refusal(self, where: Flags, fault: str, hint: str) -> Refusal:
        return self.table.refusal(self.column_name, int(np.argmax(where)), fault, hint, ("variables", self.name))


def decode(table: Table, name: str, variable: Variable) -> Decoded:
    job = _Job(table, name, variable)
    warnings: tuple[str, ...] = ()
    if variable.type in ("continuous", "count"):
        values, absences = read_quantities(table, job.column_name, job.declared, ("variables", name))
        warnings = _check_numbers(job, values)
    elif variable.type == "date":
        values, absences = _dates(job)
        warnings = tuple(date_warnings(name, *_extremes(values), variable.date_format))
    else:
        values, absences = _zeros_and_ones(job) or _levels(job)
    reasons = tuple(sorted({*variable.missing.values(), *(found.reason for found in absences.found if found.reason)}))
    final = [0, *(reasons.index(absence.reason) + 1 if absence.reason else 0 for absence in absences.found)]
    reason = absences.marks if final == list(range(len(final))) else np.array(final, np.int8)[absences.marks]
    skipped = absences.marks == absences.found.get(Absence(None), -1) if variable.not_applicable else None
    return Decoded(values, reason, reasons, skipped, warnings)


def _extremes(values: Floats) -> tuple[float, float]:
    return np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)


def _check_numbers(job: _Job, values: Floats) -> tuple[str, ...]:
    low, high = _extremes(values)
    if job.variable.type == "count" and (wrong := (values < 0) | (values > np.floor(values))).any():
        hint = "A count is a whole number, 0 or more. Add the value to 'missing', or write type: continuous."
        raise job.refusal(wrong, "which is not a count", hint)
    if job.variable.range:
        least, most = map(job.column.at_stored_precision, job.variable.range)
        if low < least or high > most:
            fault = f"outside the range of {' to '.join(map(spelled, job.variable.range))}"
            hint = "Correct the cell, add the value to 'missing', or widen 'range'."
            raise job.refusal((values < least) | (values > most), fault, hint)
        return ()
    return tuple(
        f"{job.name} holds {spelled(code)} in {count:,} of its rows. That looks like a code for a missing value, but "
        "was analysed as a number. List it under 'missing', or give a 'range' that includes it."
        for code, count in suspect_codes(values, low, high).items()
    )


def _zeros_and_ones(job: _Job) -> tuple[Floats, Absences] | None:
    """A binary variable that is stored as the numbers it is analysed as needs no look-up."""
    if job.variable.levels or job.declared or job.column.text is not None or job.column.missing_codes:
        return None
    values = written_numbers(job.column)
    if not ((values == 0) | (values == 1) | np.isnan(values)).all():
        return None
    return read_quantities(job.table, job.column_name, {})


def _by_distinct_cell(job: _Job, codes: Indices, meanings: Sequence[float | Absence | None]) -> tuple[Floats, Absences]:
    absences = Absences(job.table.rows)
    marks = [absences.mark(meaning) if isinstance(meaning, Absence) else 0 for meaning in meanings]
    if any(marks):
        absences.marks = np.array(marks, np.int8).take(codes)
    return np.array([meaning if isinstance(meaning, float) else np.nan for meaning in meanings]).take(codes), absences


def _level_values(variable: Variable) -> dict[str, float]:
    if not variable.levels:
        return {"0": 0.0, "1": 1.0}
    values = [float(index) for index in range(len(variable.levels))]
    if variable.type == "binary":
        first_code, first_name = next(iter(variable.levels.items()))
        values = values[::-1] if variable.event in (first_name, f"{first_name} ({first_code})") else values
    return dict(zip(variable.levels, values, strict=True))


def _reader(job: _Job, levels: dict[str, float]) -> Callable[[str], float | Absence | None]:
    """The plan's missing codes come first, then the file's, then levels, then NA and its like."""
    matcher = CodeMatcher[float | Absence]({**levels, **job.declared}, job.column)

    def meaning(cell: str) -> float | Absence | None:
        found = matcher.get(cell)
        if isinstance(found, Absence) or (cell in levels and cell not in job.column.missing_codes):
            return found
        return undeclared_absence(job.column, cell) or found

    return meaning


def _levels(job: _Job) -> tuple[Floats, Absences]:
    codes, distinct = job.column.distinct()
    cells = distinct[: 10 * limits.LEVELS].to_pylist()
    meanings = list(map(_reader(job, _level_values(job.variable)), cells))
    unknown = [cell for cell, meaning in zip(cells, meanings, strict=True) if meaning is None]
    unknown = unknown or _padded_twins(job, cells) or distinct[len(cells) : len(cells) + 1].to_pylist()
    if unknown:
        fault = "which is not one of its levels" if job.variable.levels else "which is not 0, 1, true or false"
        if len(distinct) > limits.LEVELS:
            hint = f"It has {len(distinct):,} different values, over the limit of {limits.LEVELS:,} levels."
            hint += " An identifier belongs under data.id or design, and a measurement has type: continuous."
        else:
            hint = _level_hint(job, unknown)
        raise job.refusal(codes == distinct.to_pylist().index(unknown[0]), fault, hint)
    return _by_distinct_cell(job, codes, meanings)


def _padded_twins(job: _Job, cells: Sequence[str]) -> list[str]:
    """Undeclared codes such as 010 in a column that also holds the declared 10: the zero may well mean something."""
    declared = {*_level_values(job.variable), *job.declared}
    exact = {code_number(cell): cell for cell in cells if cell in declared}
    twins = [(cell, exact.get(code_number(cell))) for cell in cells if cell not in declared and cell.isdigit()]
    return [cell for cell, twin in twins if twin and re.fullmatch("[0-9]+", twin)]


def _level_hint(job: _Job, unknown: Sequence[str]) -> str:
    variable, labels = job.variable, job.column.value_labels
    named = [f"{quoted(cell)}{f' ({labels[cell]})' if cell in labels else ''}" for cell in unknown]
    if not variable.levels:
        return f"Give its two 'levels' and the 'event', or add {listed(named)} to 'missing'."
    if folded(labels.get(unknown[0], "")) in map(folded, variable.levels):
        return f"Labelled values match by stored code: write levels: {{{unknown[0]}: {labels[unknown[0]]}, ...}}."
    near = did_you_mean(unknown[0], variable.levels, f"The declared codes are {listed(variable.levels)}.")
    return f"{near} Correct the data, or add {listed(named)} to 'levels' or 'missing'."


def _dates(job: _Job) -> tuple[Floats, Absences]:
    codes, distinct = job.column.distinct()
    cells = distinct.to_pylist()
    absences = list(map(_reader(job, {}), cells))
    written = [cell for cell, absence in zip(cells, absences, strict=True) if absence is None]
    try:
        days = iter(read_dates(written, job.variable.date_format))
    except UnreadableDate as error:
        raise job.refusal(codes == cells.index(error.cell), error.fault, error.hint) from None
    coded: dict[float | Absence, Absence] = {}
    for code, absence in job.declared.items():
        with suppress(UnreadableDate):
            coded[read_dates([code], job.variable.date_format)[0]] = absence
    meanings = [absence or next(days) for absence in absences]
    return _by_distinct_cell(job, codes, [coded.get(meaning, meaning) for meaning in meanings])
