"""One column as a file holds it, before the plan gives it a meaning."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from prespec.engine.data.files.arrays import Arrow, Flags, Indices, encode, string_buffers, strings, to_arrow, to_numpy
from prespec.engine.data.files.notation import Notation

ALWAYS_MISSING = {"": "empty", "NA": "NA", "NaN": "NaN", "nan": "NaN", ".": "."}

_PADDING = "\0\t\n\r \xa0\u2007\u2009\u200b\u202f\u3000\ufeff"
_STRAIGHT_QUOTES = str.maketrans("‘’“”", "''\"\"")
_EXCERPT_CHARACTERS = 60


def folded(text: str) -> str:
    """Text without what people do not see as a difference: letter case, spacing, the form of accents and quotes."""
    return " ".join(unicodedata.normalize("NFKC", text.strip(_PADDING)).casefold().translate(_STRAIGHT_QUOTES).split())


def spelled(number: Any) -> str:
    """A stored number as a person writes it: 3, not 3.0. NaN is an empty cell."""
    if number != number:
        return ""
    return str(int(number)) if abs(number) < 1e19 and number == int(number) else str(number)


def quoted(cell: str) -> str:
    """A cell's text, fit for a message."""
    shown = "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in cell[:_EXCERPT_CHARACTERS])
    return f"'{shown}{'...' if len(cell) > _EXCERPT_CHARACTERS else ''}'"


def trimmed(text: Arrow) -> Arrow:
    """Strings without the spaces around them."""
    data = string_buffers(text)[1].view(np.int8)
    return pc.utf8_trim(text, characters=_PADDING) if data.min() <= ord(" ") else text


@dataclass(frozen=True, eq=False)
class Column:
    """A cell is a number in `stored` (NaN if not), or trimmed text in `text` (empty if not), or empty in both."""

    stored: NDArray[Any] | None = None
    text: Arrow = None
    notation: Notation = field(default_factory=Notation)
    label: str = ""
    value_labels: Mapping[str, str] = field(default_factory=dict)
    missing_codes: Mapping[str, str] = field(default_factory=dict)
    """The codes that the file itself marks as missing, each with its reason."""
    level_order: tuple[str, ...] = ()
    ordered: bool = False

    def __len__(self) -> int:
        return len(self.text if self.stored is None else self.stored)

    def blank(self) -> Flags:
        blank: Flags = np.ones(len(self), bool) if self.stored is None else np.isnan(self.stored)
        return blank if self.text is None else blank & (np.diff(string_buffers(self.text)[0]) == 0)

    def cell(self, row: int) -> str:
        text: str = "" if self.text is None else self.text[int(row)].as_py()
        return text or ("" if self.stored is None else spelled(self.stored[row]))

    def at_stored_precision(self, number: float) -> float:
        """A number from the plan as this column would hold it: 99.9 in single precision is not 99.9."""
        single = self.stored is not None and self.stored.dtype == np.float32 and abs(number) < 1e38
        return float(np.float32(number)) if single else number

    def distinct(self) -> tuple[Indices, Arrow]:
        """Each cell's index into the distinct cells, and those cells as text."""
        if self.stored is None:
            return encode(self.text)
        codes, numbers = encode(to_arrow(self.stored))
        words = strings([spelled(number) for number in to_numpy(numbers, self.stored.dtype)])
        if self.text is None:
            return codes, words
        return encode(pc.if_else(to_arrow(np.isnan(self.stored)), self.text, words.take(to_arrow(codes))))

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
