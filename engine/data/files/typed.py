"""What the formats that store named, typed columns have in common."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from prespec.engine.data.files.column import Column
from prespec.engine.data.files.header import Request
from prespec.engine.data.files.notation import file_notation
from prespec.engine.data.files.table import Places, Table, blank_rows
from prespec.spec_schema.data_source import FileSettings
from prespec.spec_schema.problems import Problem, Refusal

Loader = Callable[[Sequence[int]], list[Column]]
"""Gives the columns at some positions."""

_SAMPLE_ROWS = 1000
_COLUMNS_AT_ONCE = 50


def typed_table(
    header: Sequence[str], load: Loader, settings: FileSettings, request: Request, *, keep_empty: bool = False
) -> Table:
    """Other columns than those requested are loaded only for as long as a row may prove wholly empty."""
    positions = request.locate(header)
    if not header:
        raise Refusal(Problem(f"{request.file} has no columns."))
    needed = sorted(set(positions.values())) or [0]
    loaded = dict(zip(needed, load(needed), strict=True))
    rows = len(loaded[needed[0]])
    columns = with_notation({name: loaded[at] for name, at in positions.items()}, settings)
    table = Table(columns, Places(range(1, rows + 1)))
    if keep_empty:
        return table
    empty = blank_rows(loaded.values(), rows)
    others, batch = [position for position in range(len(header)) if position not in loaded], 1
    while others and empty.any():
        empty &= blank_rows(load(others[:batch]), rows)
        others, batch = others[batch:], _COLUMNS_AT_ONCE
    return table.without(empty)


def with_notation(columns: Mapping[str, Column], settings: FileSettings) -> dict[str, Column]:
    """Settle how numbers that are stored as text are written."""
    texts = {name: column for name, column in columns.items() if column.text is not None}
    notation = file_notation(settings, (column.text[:_SAMPLE_ROWS] for column in texts.values()))
    return {**columns, **{name: replace(column, notation=notation) for name, column in texts.items()}}
