"""Keep a spreadsheet's closing rows of totals from being analysed as people."""

import numpy as np

from prespec.engine.data.files.column import Column
from prespec.engine.data.files.table import Places
from prespec.engine.data.files.texts import folded, quoted
from prespec.engine.stats.arrays import Mask
from prespec.spec_schema.problems import Problem, Refusal

_TOTALS = {"total", "totals", "grand total", "sum", "summe", "gesamt", "totaal", "totale"}
_STATISTICS = {"mean", "average", "median", "sd", "count", "mittelwert", "moyenne"}
_CLOSING_ROWS = 10


def refuse_labelled_total(first_column: Column, empty: Mask, places: Places, file: str) -> None:
    """Refuse a closing row that starts with a word such as Total or Mean, unless other rows start with it too.

    Where the first column holds words anyway, "average" may well be an answer: only a total in the last row counts.
    """
    rows = np.flatnonzero(~empty) if empty.any() else range(len(empty))
    holds_words = not any(map(str.isdigit, "".join(map(first_column.cell, rows[:_CLOSING_ROWS]))))
    for row in rows[-1:] if holds_words else rows[-_CLOSING_ROWS:]:
        word = first_column.cell(row)
        if folded(word).rstrip(":") in (_TOTALS if holds_words else _TOTALS | _STATISTICS):
            codes, _ = first_column.distinct()
            if (codes == codes[row]).sum() == 1:
                message = f"In {file}, {places[row]} starts with {quoted(word)}: it looks like a summary."
                raise Refusal(Problem(message, "Remove the row or, if it is data, move it up.", ("path",)))
