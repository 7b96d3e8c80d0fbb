"""Pass arrays between numpy and Arrow by their buffers.

Arrow's own conversions, and any Python scalar given to it, import pandas, which takes longer than a small analysis.
"""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from prespec.engine.stats.arrays import Mask

Arrow: TypeAlias = Any
Indices = NDArray[np.integer[Any]]


def _bits(flags: Mask) -> Arrow:
    return pa.py_buffer(np.packbits(flags, bitorder="little"))


def to_arrow(values: NDArray[Any]) -> Arrow:
    data = _bits(values) if values.dtype == bool else pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, data])


def to_numpy(array: Arrow, dtype: Any) -> NDArray[Any]:
    """A view of an array of `dtype`. What stands in the place of a null is arbitrary."""
    end = array.offset + len(array)
    if not len(array):
        return np.empty(0, dtype)
    if dtype is bool:
        bits = np.unpackbits(np.frombuffer(array.buffers()[1], np.uint8), count=end, bitorder="little")
        return bits[array.offset :].view(bool)
    return np.frombuffer(array.buffers()[1], dtype, end)[array.offset :]


def strings(texts: Sequence[str]) -> Arrow:
    joined = "".join(texts)
    sizes = map(len, texts if joined.isascii() else (text.encode(errors="replace") for text in texts))
    offsets = np.fromiter(accumulate(sizes, initial=0), np.int32, len(texts) + 1)
    return _string_array(offsets, joined.encode(errors="replace"))


def _string_array(offsets: NDArray[np.int32], data: Any, present: Arrow = None) -> Arrow:
    return pa.Array.from_buffers(pa.string(), len(offsets) - 1, [present, pa.py_buffer(offsets), pa.py_buffer(data)])


def string_buffers(text: Arrow) -> tuple[NDArray[np.int32], NDArray[np.uint8]]:
    """Where each string starts and the last ends, and the bytes that those offsets point into."""
    _, offsets, data = text.buffers()
    starts = np.frombuffer(offsets, np.int32, text.offset + len(text) + 1)[text.offset :]
    return starts, np.frombuffer(data if data else b"\0", np.uint8)


def has_text(text: Arrow) -> Mask:
    offsets = string_buffers(text)[0]
    filled: Mask = offsets[1:] != offsets[:-1]
    return filled


def null_unless(text: Arrow, keep: Mask) -> Arrow:
    """The same strings, not copied, with a null wherever `keep` is false."""
    return _string_array(*string_buffers(text), _bits(keep))


def commas_to_points(text: Arrow) -> Arrow:
    offsets, data = string_buffers(text)
    return _string_array(offsets, data + (data == ord(",")) * np.uint8(ord(".") - ord(",")))


def in_one_piece(array: Arrow) -> Arrow:
    if not isinstance(array, pa.ChunkedArray):
        return array
    return array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()


def without_nulls(text: Arrow) -> Arrow:
    """Strings of any Arrow type as one plain array, with a null as an empty string."""
    text = in_one_piece(text if text.type == pa.string() else text.cast(pa.string()))
    return text.fill_null(strings([""])[0]) if text.null_count else text
