"""How cells are spelled, compared and shown."""

import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, overload

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from prespec.engine.data.files.arrays import Arrow, string_buffers, strings, to_arrow

_PADDING = "\0\t\n\r \xa0\u2007\u2009\u200b\u202f\u3000\ufeff"
_STRAIGHT_QUOTES = str.maketrans("‘’“”", "''\"\"")
_EXCERPT_CHARACTERS = 60


@lru_cache(maxsize=4096)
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
    offsets, data = string_buffers(text)
    signed = data.view(np.int8)  # Bytes beyond ASCII are then below the space too.
    firsts_and_lasts = (signed.take(offsets - back, mode="clip") for back in (0, 1))
    if signed.min() > ord(" ") or all(ends.min() > ord(" ") for ends in firsts_and_lasts):
        return text
    return pc.utf8_trim(text, characters=_PADDING)


class Texts(Sequence[str]):
    """Numbers (numpy) or strings (Arrow), spelled out only when asked for, since there may be millions."""

    def __init__(self, values: Any) -> None:
        self._values = values

    def __len__(self) -> int:
        return len(self._values)

    def __iter__(self) -> Iterator[str]:
        if not isinstance(self._values, np.ndarray):
            return map(str, self._values.to_pylist())
        return map(spelled, self._values if self._values.dtype == np.float32 else self._values.tolist())

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> "Texts": ...
    def __getitem__(self, index: int | slice) -> "str | Texts":
        if isinstance(index, slice):
            return Texts(self._values[index])
        if not isinstance(self._values, np.ndarray):
            return str(self._values[int(index)].as_py())
        return str(self._values.item(index)) if self._values.dtype.kind == "i" else spelled(self._values[index])

    def words(self) -> list[str]:
        """Those without a digit."""
        if isinstance(self._values, np.ndarray):
            return []
        return list(self._values.filter(pc.invert(pc.match_substring_regex(self._values, "[0-9]"))).to_pylist())

    def as_arrow(self) -> Arrow:
        if not isinstance(self._values, np.ndarray):
            return self._values
        return to_arrow(self._values).cast(pa.string()) if self._values.dtype.kind == "i" else strings(list(self))
