"""Turn Arrow arrays and Python objects into cells. Numbers are not copied; a date becomes ISO text."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from numbers import Integral, Real
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from prespec.engine.data.files.arrays import Arrow, Indices, in_one_piece, strings, to_numpy, without_nulls
from prespec.engine.data.files.column import Column
from prespec.engine.data.files.notation import PLAIN
from prespec.engine.data.files.texts import spelled, trimmed
from prespec.engine.stats.arrays import Floats

_EXACT_INTEGERS = 2**53


def arrow_column(array: Arrow) -> Column:
    array = in_one_piece(array)
    kind = array.type
    if pa.types.is_dictionary(kind):
        order = tuple(map(str, array.dictionary.to_pylist()))
        return replace(arrow_column(array.dictionary_decode()), level_order=order, ordered=kind.ordered)
    if pa.types.is_integer(kind) and not array.null_count:
        return Column(to_numpy(array, np.dtype(str(kind))))
    if pa.types.is_floating(kind) or pa.types.is_boolean(kind) or pa.types.is_integer(kind):
        numbers = _floats(array)
        return _unless_rounded(numbers, array) if pa.types.is_integer(kind) else Column(numbers)
    if pa.types.is_duration(kind) or pa.types.is_nested(kind):
        return mixed_column(array.to_pylist())
    if pa.types.is_timestamp(kind) and kind.tz:
        array = pc.local_timestamp(array)
    if pa.types.is_decimal(kind):
        return _unless_rounded(PLAIN.parse(without_nulls(array)), array)
    return Column(text=trimmed(without_nulls(array)))


def _floats(array: Arrow) -> NDArray[Any]:
    dtype = np.float32 if array.type == pa.float32() else np.float64
    values = to_numpy(array.cast(pa.from_numpy_dtype(dtype), safe=False), dtype)
    if array.null_count:
        values = values.copy()
        values[to_numpy(array.is_null(), bool).nonzero()] = np.nan
    return values


def _unless_rounded(numbers: Floats, array: Arrow) -> Column:
    """Long integers become text, so that two identifiers cannot be rounded into one."""
    return Column(text=without_nulls(array)) if (np.abs(numbers) >= _EXACT_INTEGERS).any() else Column(numbers)


def mixed_column(cells: Sequence[Any]) -> Column:
    """Python objects: numbers, text, dates and None."""
    kinds = set(map(type, cells))
    if kinds <= {float, type(None)}:
        return Column(np.fromiter(cells, np.float64, len(cells)))
    if kinds == {str} and any(cells):
        return Column(text=trimmed(strings(cells)))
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
    cells = mixed_column([None, *levels])
    order = tuple(cells.cell(row + 1) for row in range(len(levels)))
    return replace(cells.take(codes.astype(np.int32) + 1), level_order=order, ordered=ordered)
