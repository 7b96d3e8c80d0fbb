"""Read a sheet of an Excel or OpenDocument workbook."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum

from prespec.engine.data.files.column import Column
from prespec.engine.data.files.conversion import mixed_column
from prespec.engine.data.files.header import HEADER_ROWS, Request, choose_table, title_note
from prespec.engine.data.files.table import Places, Table, blank_rows
from prespec.engine.data.files.texts import folded, spelled
from prespec.engine.data.files.totals import refuse_labelled_total
from prespec.engine.data.files.typed import with_notation
from prespec.spec_schema.data_source import FileSettings
from prespec.spec_schema.problems import Problem, Refusal


def read_workbook(path: Path, settings: FileSettings, request: Request) -> Table:
    merges = path.suffix.lower() != ".ods"  # calamine cannot list the merged cells of OpenDocument.
    try:
        with CalamineWorkbook.from_path(path) as book:
            names = [sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
            named = [name for name in names if folded(name) == folded(settings.sheet or "")]
            sheets = {name: book.get_sheet_by_name(name, load_merged_cells=merges) for name in named or names}
    except CalamineError as error:
        raise ValueError(str(error)) from None
    largest_first = sorted(sheets.values(), key=lambda sheet: -sheet.height * sheet.width)
    heads = {sheet.name: _head(sheet) for sheet in largest_first}
    headers = {name: max(head, key=request.score, default=[]) for name, head in heads.items()}
    name = choose_table(headers, settings.sheet, request, "sheet")
    notes = (f"The data are those of the sheet '{name}'.",) if len(names) > 1 and not settings.sheet else ()
    merged = sheets[name].merged_cell_ranges if merges else None
    table = _read_sheet(sheets[name], heads[name], merged or (), settings, request)
    return replace(table, notes=(*notes, *table.notes))


def _head(sheet: CalamineSheet) -> list[list[str]]:
    rows = sheet.to_python(skip_empty_area=False, nrows=HEADER_ROWS) if sheet.height else []
    return [[spelled(cell) if isinstance(cell, float) else str(cell) for cell in row] for row in rows]


def _read_sheet(
    sheet: CalamineSheet, head: list[list[str]], merged: Sequence[Any], settings: FileSettings, request: Request
) -> Table:
    start = request.find_header(head)
    positions = request.locate(head[start])
    for (top, left), (bottom, right) in merged:
        if top > start and (hit := [name for name, position in positions.items() if left <= position <= right]):
            message = f"Column '{hit[0]}' of {request.file} has merged cells in rows {top + 1} to {bottom + 1}."
            raise Refusal(Problem(message, "Unmerge them, and write the value in every cell.", ("path",)))
    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True, empty_as_none=True)[start + 1 :]
    first = sheet.start[1] if sheet.start else 0
    loaded = {at: _column([row[at] for row in rows]) for at in {first, *positions.values()}}
    empty = blank_rows(loaded.values(), len(rows))
    for row in empty.nonzero()[0]:
        empty[row] = all(cell is None or not str(cell).strip() for cell in rows[row])
    columns = with_notation({name: loaded[position] for name, position in positions.items()}, settings)
    places = Places(range(start + 2, start + 2 + len(rows)))
    refuse_labelled_total(loaded[first], empty, places, request.file)
    return Table(columns, places, title_note(start, head, f"row {start + 1}")).without(empty)


def _column(cells: list[Any]) -> Column:
    """An error such as #DIV/0! is text."""
    return mixed_column([cell.value if type(cell) is CellError else cell for cell in cells])
