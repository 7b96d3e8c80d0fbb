"""CSV that a spreadsheet opens without running anything."""

import csv
import io
from collections.abc import Iterable, Sequence

from prespec.engine.report.blocks import Cell


def inert(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would take for a formula."""
    return f"'{text}" if text.startswith(("\t", "\r", "\n")) or text.lstrip().startswith(("=", "+", "-", "@")) else text


def csv_bytes(header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> bytes:
    """UTF-8, with numbers at full precision and None as an empty cell."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerows([inert(cell) if isinstance(cell, str) else cell for cell in row] for row in (header, *rows))
    return text.getvalue().encode()
