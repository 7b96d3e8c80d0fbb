"""Turn Arrow arrays and Python objects into cells. Numbers are not copied; a date becomes ISO text."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from numbers import Integral, Real
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from prespec.engine.data.files.arrays import Arrow, Indices, strings, to_numpy, without_nulls
from prespec.engine.data.files.column import Column, spelled, trimmed

_EXACT_INTEGERS = 2**53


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
    if pa.types.is_timestamp(kind) and kind.tz:
        array = pc.local_timestamp(array)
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
    if set(map(type, cells)) <= {float, type(None)}:
        return Column(np.array(cells, np.float64))
    numbers, texts = np.full(len(cells), np.nan), [""] * len(cells)
    for row, cell in enumerate(cells):
        if type(cell) is float or (type(cell) is int and abs(cell) < _EXACT_INTEGERS):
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


def factor_column(levels: Sequence[Any], codes: Indices, ordered: bool) -> Column:
    """Cells that are given as indices into `levels`, with -1 for an empty one."""
    cells = mixed_column([*levels, None])
    order = tuple(cells.cell(row) for row in range(len(levels)))
    return replace(cells.take(np.where(codes < 0, len(levels), codes)), level_order=order, ordered=ordered)
