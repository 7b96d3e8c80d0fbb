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
    indexes = [level for level, name in enumerate(frame.index.names) if name is not None and name not in frame.columns]
    header = [str(name) for name in (*frame.columns, *(frame.index.names[level] for level in indexes))]
    width = frame.shape[1]

    def load(positions: Sequence[int]) -> list[Column]:
        return [
            series_column(frame.iloc[:, at] if at < width else frame.index.get_level_values(indexes[at - width]))
            for at in positions
        ]

    return typed_table(header, load, source, request, keep_empty=not source.id)


def series_column(series: "pd.Series[Any] | pd.Index[Any]") -> Column:
    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "fiub":
        values = series.to_numpy()
        is_usual = values.dtype in (np.float32, np.float64) or (values.dtype.kind in "iu" and values.dtype.isnative)
        return Column(values if is_usual else values.astype(np.float64))
    if isinstance(series.dtype, pd.CategoricalDtype):
        factor = pd.Categorical(series)
        return factor_column(list(factor.categories), factor.codes.astype(np.int64), bool(factor.ordered))
    try:
        return arrow_column(pa.array(series, from_pandas=True))
    except (pa.ArrowException, OverflowError, UnicodeError):
        return mixed_column([None if absent else cell for cell, absent in zip(series, series.isna(), strict=True)])
