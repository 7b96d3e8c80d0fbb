"""Rank the identifiers of people, strata and clusters, in an order that depends on neither rows nor file format."""

from collections.abc import Sequence
from typing import Any, overload

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from prespec.engine.data.files.arrays import Arrow, encode, null_unless, string_buffers, strings, to_arrow, to_numpy
from prespec.engine.data.files.column import ALWAYS_MISSING, Column, spelled
from prespec.engine.data.files.notation import Notation

Codes = NDArray[np.int64]

_DIGITS_OF_INT64 = 18


class Labels(Sequence[str]):
    """Identifiers as text, written out only when asked for. `values` holds numbers (numpy) or strings (Arrow)."""

    def __init__(self, values: Any) -> None:
        self.values = values

    def __len__(self) -> int:
        return len(self.values)

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[str]: ...
    def __getitem__(self, index: int | slice) -> str | Sequence[str]:
        if isinstance(index, slice):
            return Labels(self.values[index])
        value = self.values[int(index)]
        return spelled(value) if isinstance(self.values, np.ndarray) else str(value.as_py())

    def as_text(self) -> Arrow:
        if not isinstance(self.values, np.ndarray):
            return self.values
        return to_arrow(self.values).cast(pa.string()) if self.values.dtype.kind == "i" else strings(list(self))


def rank(column: Column) -> tuple[Codes, Labels]:
    """Each cell's rank (-1 if missing) and the label of each rank. Numbers go by size, before words."""
    if not column.missing_codes:
        if column.text is None and column.stored is not None:
            return _rank_numbers(column.stored, ~column.blank())
        if column.stored is None and (numbers := _plain_integers(column.text)) is not None:
            return _rank_numbers(numbers, ~column.blank())
    return _rank_text(column)


def _plain_integers(text: Arrow) -> Codes | None:
    """The cells as integers, if no two spellings could then be confused."""
    offsets, data = string_buffers(text)
    length = np.diff(offsets)
    if (data - ord("0") > 9).any() or length.max(initial=0) > _DIGITS_OF_INT64:
        return None
    if ((data.take(offsets[:-1], mode="clip") == ord("0")) & (length > 1)).any():
        return None
    return to_numpy(null_unless(text, length > 0).cast(pa.int64()), np.int64)


def _rank_numbers(numbers: NDArray[Any], present: NDArray[np.bool_]) -> tuple[Codes, Labels]:
    if not present.all():
        codes = np.full(len(numbers), -1, np.int64)
        codes[present], labels = _rank_numbers(numbers[present], present[present])
        return codes, labels
    low, high = (numbers.min().item(), numbers.max().item()) if len(numbers) else (0, 0)
    if -(2**62) < low <= high < 2**62:
        whole = numbers.astype(np.int64, copy=False)
        numbers = whole if numbers.dtype.kind != "f" or (whole == numbers).all() else numbers
    if numbers.dtype.kind == "i" and high - low <= 4 * len(numbers):
        steps = numbers - int(low)
        used = np.zeros(int(high) - int(low) + 1, bool)
        used[steps] = True
        return steps if used.all() else (np.cumsum(used) - 1)[steps], Labels(np.flatnonzero(used) + int(low))
    values, ranks = np.unique(numbers, return_inverse=True)
    return ranks.astype(np.int64, copy=False), Labels(values)


def _rank_text(column: Column) -> tuple[Codes, Labels]:
    codes, cells = column.distinct()
    if string_buffers(cells)[1].max() > 127:
        merged, cells = encode(pc.utf8_normalize(cells, "NFC"))
        codes = merged[codes]
    present = ~to_numpy(pc.is_in(cells, strings([*ALWAYS_MISSING, *column.missing_codes])), bool)
    labels = cells.filter(to_arrow(present))
    if pc.all(pc.match_substring_regex(labels, r"^-?[0-9]+[.,]0$")).as_py():
        labels = pc.utf8_slice_codeunits(labels, 0, -2)
    keys = pa.RecordBatch.from_arrays([to_arrow(Notation().parse(labels)), labels], ["number", "text"])
    order = to_numpy(pc.sort_indices(keys, [("number", "ascending"), ("text", "ascending")]), np.int64)
    ranks = np.full(len(cells), -1, np.int64)
    ranks[np.flatnonzero(present)[order]] = np.arange(len(order))
    return ranks[codes], Labels(labels.take(to_arrow(order)))
