"""The model's columns as they would be with every row set to each level of the focus variable."""

from dataclasses import dataclass

import numpy as np

from prespec.engine.api.numeric import Columns, Floats, Mask, Model, row_count


@dataclass(frozen=True)
class Setting:
    """A column's mean at this level is the mean of its `known` values, plus its fitted mean if it is `fitted`."""

    fitted: Mask
    """For each column of the model."""
    indices: list[int]
    known: Floats
    """For the columns at `indices`."""
    offset: Floats


def focus_settings(model: Model, columns: Columns) -> list[Setting]:
    """Empty if the mean of a column or of the offset is not one that the normal model gives."""
    indices = model.margins.indices
    offset = model.offset(columns) if model.offset else np.zeros(row_count(columns))
    if np.isnan(offset).any():
        return []
    actual, settings = model.recipe.matrix(columns, indices), []
    for known in model.margins.settings(columns):
        fitted = np.ones(len(model.recipe.names), dtype=bool)
        fitted[indices] = ~np.isfinite(known).all(axis=0)
        for place in np.flatnonzero(fitted[indices]):
            shifts = (known[:, place] - actual[:, place])[~np.isnan(actual[:, place])]
            if not np.allclose(shifts, shifts[0], rtol=1e-7, atol=0):
                return []
            known[:, place] = shifts.mean()
        settings.append(Setting(fitted, indices, known, offset))
    return settings
