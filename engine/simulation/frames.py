"""Generated columns as a file would hold them, so that a plan with the same `variables` reads them back."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from prespec.engine.data.columns import Columns
from prespec.engine.stats.arrays import Floats
from prespec.spec_schema.variables import Variable


def as_frame(columns: Columns, variables: Mapping[str, Variable]) -> pd.DataFrame:
    """Each variable under its `column`, and each level as its stored code."""
    return pd.DataFrame({v.column or name: _stored(columns[name], v) for name, v in variables.items()})


def _stored(values: Floats, variable: Variable) -> Any:
    if variable.levels:
        codes, indices = pd.Index(list(variable.ordered_levels)), np.nan_to_num(values, nan=-1).astype(np.int16)
        return pd.Categorical.from_codes(indices, codes, ordered=variable.type == "ordinal")
    if variable.type == "date":
        return pd.to_datetime(values, unit="D").strftime(variable.date_format or "%Y-%m-%d")
    whole = variable.type != "continuous" and not np.isnan(values).any()
    return values.astype(np.int64) if whole else values
