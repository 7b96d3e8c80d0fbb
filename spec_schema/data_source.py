"""The `data` section: where the table is and how it was saved."""

from typing import Literal

from prespec.spec_schema.base import Section, Text


class DataSource(Section):
    """The data file."""

    path: Text | None = None
    """The file, relative to the plan. Its extension gives the format. May be left out if given when running."""
    id: Text | None = None
    """The column that identifies a row. With it, results do not depend on the order of the rows."""
    sheet: Text | None = None
    """The sheet of a workbook."""
    separator: Text | None = None
    """The character between fields of a text file."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark."""
    thousands: Text | None = None
    """The mark between thousands."""
    encoding: Text | None = None
    """The encoding of a text file, such as utf-8 or cp1252."""
