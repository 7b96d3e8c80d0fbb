"""Keep a spreadsheet's closing row of totals from being analysed as a person."""

import numpy as np

from prespec.engine.data.files.arrays import Flags
from prespec.engine.data.files.column import Column, folded, quoted
from prespec.engine.data.files.table import Places
from prespec.spec_schema.problems import Problem, Refusal

_SUMMARY_WORDS = {"total", "totals", "grand total", "sum", "mean", "average", "summe", "gesamt", "totaal", "totale"}


def refuse_labelled_total(first_column: Column, empty: Flags, places: Places, file: str) -> None:
    """Refuse a last row that starts with a word such as Total, unless other rows start with that word too."""
    if empty.all():
        return
    last = len(empty) - 1 - int(np.argmin(empty[::-1]))
    word = first_column.cell(last)
    if folded(word).rstrip(":") in _SUMMARY_WORDS:
        codes, _ = first_column.distinct()
        if (codes == codes[last]).sum() == 1:
            message = f"The last row of {file}, {places[last]}, starts with {quoted(word)}: it looks like a summary."
            raise Refusal(Problem(message, "Remove the row or, if it is data, move it up.", ("path",)))
