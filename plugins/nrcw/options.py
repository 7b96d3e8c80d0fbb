"""The options of `nrcw`."""

from typing import Annotated

from pydantic import Field

from prespec.engine.api import Integer, VariableNames, WeightingOptions


class NrcwOptions(WeightingOptions):
    """Within each cell, scale the complete records' weights up to the cell's total."""

    cells: VariableNames = ()
    """The variables that are cross-classified, most important first. Required unless `select` is given."""
    min_respondents: Annotated[Integer, Field(ge=1)] = 10
    """A cell with fewer complete records is merged with its nearest neighbour."""
