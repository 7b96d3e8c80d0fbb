"""The keys of a `next_wave` analysis."""

from typing import Annotated

from pydantic import Field

from prespec.engine.api import Options, Text, VariableName

POWERS = (-2.0, -1.0, -0.5, 0.0, 0.5, 1.0, 2.0, 3.0)


class NextWaveOptions(Options):
    """Does missing items predict missing the next wave? The data have one row for each person and returned wave."""

    person: Text
    """The column that identifies people. It need not be declared."""
    missed: VariableName
    """A binary variable: the next wave was missed."""
    item_missing: VariableName
    """A continuous variable: the share of this wave's items that were missed, from 0 to 1."""
    shift: Annotated[float, Field(ge=0, le=1)] | None = None
    """Added to the share before it is raised to a power. By default, the smallest gap between shares."""


def written(power: float) -> str:
    return f"{power:g}".replace("-", "−")
