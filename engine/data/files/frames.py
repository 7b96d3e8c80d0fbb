"""Turn typed columns, from pandas or Arrow, into cells. Numbers are not copied."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from prespec.engine.data.files.arrays import Arrow, strings, to_numpy, without_nulls
from prespec.engine.data.files.column import Column, spelled, trimmed
from prespec.engine.data.files.header import Request
from prespec.engine.data.files.notation import file_notation
from prespec.engine.data.files.table import Places, Table, blank_rows
from prespec.spec_schema.data_source import FileSettings

if TYPE_CHECKING:
    import pandas as pd

_EXACT_INTEGERS = 2**53
_SAMPLE_ROWS = 1000


def read_frame(frame: "pd.DataFrame", settings: FileSettings, request: Request, *, keep_empty: bool = False) -> Table:
    """A named index counts as a column."""
    indexes = [level for level in frame.index.names if level is not None and level not in frame.columns]
    positions = request.locate([str(name) for name in (*frame.columns, *indexes)])
    width = frame.shape[1]
    columns = {
        name: series_column(frame.iloc[:, at] if at < width else frame.index.get_level_values(indexes[at - width]))
        for name, at in positions.items()
    }
    table = Table(with_notation(columns, settings), Places(range(1, len(frame) + 1)))
    if keep_empty:
        return table
    empty = blank_rows(list(columns.values()), len(frame))
    if empty.any():
        rest = frame[empty]
        empty[empty] = blank_rows([series_column(rest.iloc[:, at]) for at in range(width)], len(rest))
    return table.without(empty)


def with_notation(columns: dict[str, Column], settings: FileSettings) -> dict[str, Column]:
    texts = [column.text[:_SAMPLE_ROWS].to_pylist() for column in columns.values() if column.text is not None]
    notation = file_notation(settings, (cell for text in texts for cell in text))
    return {name: replace(column, notation=notation) for name, column in columns.items()}


def series_column(series: "pd.Series[Any] | pd.Index[Any]") -> Column:
    import pandas as pd

    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "fiub":
        values = series.to_numpy()
        return Column(values.astype(np.int8) if values.dtype == bool else values)
    if isinstance(series.dtype, pd.CategoricalDtype):
        levels = mixed_column([*series.dtype.categories, None])
        order = tuple(levels.cell(row) for row in range(len(series.dtype.categories)))
        column = levels.take(pd.Categorical(series).codes.astype(np.int64) % (len(order) + 1))
        return replace(column, level_order=order, ordered=bool(series.dtype.ordered))
    try:
        return arrow_column(pa.array(series, from_pandas=True))
    except (pa.ArrowException, OverflowError, UnicodeError):
        return mixed_column([None if absent else cell for cell, absent in zip(series, series.isna(), strict=True)])


def arrow_column(array: Arrow) -> Column:
    array = array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
    kind = array.type
    if pa.types.is_dictionary(kind):
        order = tuple(map(str, array.dictionary.to_pylist()))
        return replace(arrow_column(array.dictionary_decode()), level_order=order, ordered=kind.ordered)
    if pa.types.is_integer(kind) and not array.null_count:
        return Column(to_numpy(array, np.dtype(str(kind))))
    if pa.types.is_floating(kind) or pa.types.is_boolean(kind) or kind in (pa.int8(), pa.int16(), pa.int32()):
        dtype = np.float32 if kind == pa.float32() else np.float64
        values = to_numpy(array.cast(pa.from_numpy_dtype(dtype)), dtype)
        return Column(np.where(to_numpy(array.is_null(), bool), dtype("nan"), values) if array.null_count else values)
    if pa.types.is_duration(kind) or pa.types.is_nested(kind):
        return mixed_column(array.to_pylist())
    if pa.types.is_timestamp(kind):
        array = array.cast(pa.timestamp(kind.unit))
    if pa.types.is_integer(kind) or pa.types.is_decimal(kind):
        return _exact_numbers(without_nulls(array))
    return Column(text=trimmed(without_nulls(array)))


def _exact_numbers(text: Arrow) -> Column:
    """Long integers stay text, so that two identifiers cannot be rounded into one."""
    column = Column(text=text)
    numbers = column.notation.parse(text)
    return column if (np.abs(numbers) >= _EXACT_INTEGERS).any() else Column(numbers)


def mixed_column(cells: Sequence[Any]) -> Column:
    """Python objects: numbers, text, dates and None."""
    numbers, texts = np.full(len(cells), np.nan), [""] * len(cells)
    for row, cell in enumerate(cells):
        if type(cell) is float:
            numbers[row] = cell
        elif isinstance(cell, str):
            texts[row] = cell
        elif isinstance(cell, Integral) and abs(int(cell)) >= _EXACT_INTEGERS:
            texts[row] = spelled(cell)
        elif isinstance(cell, Real | np.bool_):
            numbers[row] = cell
        elif cell is not None:
            texts[row] = cell.isoformat() if isinstance(cell, date) else str(cell)
    if not any(texts):
        return Column(numbers)
    return Column(None if np.isnan(numbers).all() else numbers, trimmed(strings(texts)))
