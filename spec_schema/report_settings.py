"""The `report` section: how results are shown."""

from typing import Annotated

from pydantic import Field

from prespec.spec_schema.base import Section


class ReportSettings(Section):
    """How results are shown."""

    confidence: Annotated[float, Field(ge=0.5, lt=1)] = 0.95
    """The level of every interval."""
