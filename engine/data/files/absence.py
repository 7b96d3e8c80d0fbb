"""Why a cell has no value: a declared code, the file's own code, or one of the marks that are always missing."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from prespec.engine.data.files.column import ALWAYS_MISSING, Column
from prespec.spec_schema.problems import Problem, Refusal

REASONS = 120


class Absence(NamedTuple):
    reason: str | None


EMPTY = Absence(ALWAYS_MISSING[""])
NOT_APPLICABLE = Absence(None)

Declared = Mapping[str, Absence]
"""What each of the plan's codes stands for."""


class Absences:
    """The absence of every cell of a column, as it is found out. `marks` is 0 for a cell that has a value."""

    def __init__(self, rows: int) -> None:
        self.marks: NDArray[np.int8] = np.zeros(rows, np.int8)
        self.found: dict[Absence, int] = {}

    def mark(self, absence: Absence) -> int:
        if len(self.found) == REASONS and absence not in self.found:
            raise Refusal(Problem(f"A column is over the limit of {REASONS} reasons for being missing."))
        return self.found.setdefault(absence, len(self.found) + 1)


def undeclared_absence(column: Column, cell: str) -> Absence | None:
    reason = column.missing_codes.get(cell) or ALWAYS_MISSING.get(cell)
    return Absence(reason) if reason else None
