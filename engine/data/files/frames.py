"""Read a pandas DataFrame, without changing it or copying its numbers."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from prespec.engine.data.files.column import Column
from prespec.engine.data.files.conversion import arrow_column, factor_column, mixed_column
from prespec.engine.data.files.header import Request
from prespec.engine.data.files.table import Table
from prespec.engine.data.files.typed import typed_table
from prespec.spec_schema.data_source import DataSource
from prespec.spec_schema.problems import Problem, Refusal


def read_frame(frame: pd.DataFrame, source: DataSource, request: Request) -> Table:
    """A named index counts as a column. An empty row is a person, unless the plan has an id that it lacks."""
    if not isinstance(frame, pd.DataFrame):
        raise Refusal(Problem(f"The data must be a path or a pandas DataFrame, not a {type(frame).__name__}."))
    names, unique = frame.columns.tolist(), frame.columns.is_unique
    indexes = [level for level, name in enumerate(frame.index.names) if name is not None and name not in names]
    header = [str(name) for name in (*names, *(frame.index.names[level] for level in indexes))]

    def series(position: int) -> "pd.Series[Any] | pd.Index[Any]":
        if position >= len(names):
            return frame.index.get_level_values(indexes[position - len(names)])
        return frame[names[position]] if unique else frame.iloc[:, position]  # By name is twice as quick.

    def load(positions: Sequence[int]) -> list[Column]:
        return [series_column(series(position)) for position in positions]

    return typed_table(header, load, source, request, keep_empty=not source.id)


def series_column(series: "pd.Series[Any] | pd.Index[Any]") -> Column:
    values = series.values
    if isinstance(values, np.ndarray) and values.dtype.kind in "fiub":
        is_usual = values.dtype.isnative and values.dtype.char not in "?eg"  # Booleans, half and long floats.
        return Column(values if is_usual else values.astype(np.float64))
    if isinstance(values, pd.Categorical):
        return factor_column(values.categories.tolist(), values.codes, bool(values.ordered))
    try:
        return arrow_column(pa.array(series.array, from_pandas=True))
    except (pa.ArrowException, OverflowError, UnicodeError):
        return mixed_column([None if absent else cell for cell, absent in zip(series, series.isna(), strict=True)])
