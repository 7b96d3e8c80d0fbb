"""One column as a file holds it, before the plan gives it a meaning."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self, SupportsInt

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from prespec.engine.data.files.arrays import Arrow, Indices, has_text, strings, to_arrow, to_numpy
from prespec.engine.data.files.distinct import distinct_numbers, distinct_strings, hashed
from prespec.engine.data.files.notation import PLAIN, Notation
from prespec.engine.data.files.texts import Texts, spelled
from prespec.engine.stats.arrays import Floats, Mask

ALWAYS_MISSING = {"": "empty", "NA": "NA", "NaN": "NaN", "nan": "NaN", ".": "."}


class UnfitCell(Exception):
    """A cell that cannot be what the plan says. The table, which knows its place, words the refusal."""

    def __init__(self, row: SupportsInt, fault: str, hint: str) -> None:
        self.row, self.fault, self.hint = int(row), fault, hint


@dataclass(frozen=True, eq=False)
class Column:
    """A cell is a number in `stored` (NaN if not), or trimmed text in `text` (empty if not), or empty in both."""

    stored: NDArray[Any] | None = None
    text: Arrow = None
    notation: Notation = PLAIN
    label: str = ""
    value_labels: Mapping[str, str] = field(default_factory=dict)
    missing_codes: Mapping[str, str] = field(default_factory=dict)
    """The codes that the file itself marks as missing, each with its reason."""
    level_order: tuple[str, ...] = ()
    ordered: bool = False

    def __len__(self) -> int:
        return len(self.text if self.stored is None else self.stored)

    def blank(self) -> Mask:
        if self.stored is None:
            return ~has_text(self.text)
        blank: Mask = np.isnan(self.stored)
        return blank if self.text is None else blank & ~has_text(self.text)

    def cell(self, row: int) -> str:
        text: str = "" if self.text is None else self.text[int(row)].as_py()
        return text or ("" if self.stored is None else spelled(self.stored[row]))

    def numbers(self) -> Floats:
        """Every number in the column, codes included; NaN for other cells. May be a read-only view of the source."""
        if self.stored is None:
            return self.notation.parse(self.text)
        stored = np.ascontiguousarray(self.stored, np.float64).view()
        stored.setflags(write=False)
        return stored if self.text is None else np.where(np.isnan(stored), self.notation.parse(self.text), stored)

    def at_stored_precision(self, number: float) -> float:
        """A number from the plan as this column would hold it: 99.9 in single precision is not 99.9."""
        single = self.stored is not None and self.stored.dtype == np.float32 and abs(number) < 1e38
        return float(np.float32(number)) if single else number

    def distinct(self) -> tuple[Indices, Texts]:
        """Each cell's index into the distinct cells, and those cells."""
        if self.stored is None:
            codes, cells = distinct_strings(self.text)
        elif self.stored.dtype.kind != "f":
            codes, cells = distinct_numbers(self.stored)
        else:
            codes, numbers = hashed(to_arrow(self.stored))
            cells = to_numpy(numbers, self.stored.dtype)
            if self.text is not None:
                spelled_out = Texts(cells).as_arrow().take(to_arrow(codes))
                codes, cells = hashed(pc.if_else(to_arrow(has_text(self.text)), self.text, spelled_out))
        return codes, Texts(cells)

    def take(self, rows: Indices) -> Self:
        stored = None if self.stored is None else self.stored[rows]
        return replace(self, stored=stored, text=None if self.text is None else self.text.take(to_arrow(rows)))

    def with_missing_row(self, reason: str) -> Self:
        """The column with one more row, which is missing for that reason."""
        text = strings([""]).take(to_arrow(np.zeros(len(self), np.int32))) if self.text is None else self.text
        stored = self.stored
        if stored is not None:
            stored = np.append(stored, np.float32("nan") if stored.dtype == np.float32 else np.nan)
        text = pa.concat_arrays([text, strings([reason])])
        return replace(self, stored=stored, text=text, missing_codes={**self.missing_codes, reason: reason})
