"""Pass arrays between numpy and Arrow by their buffers.

Arrow's own conversions, and any Python scalar given to it, import pandas, which takes longer than a small analysis.
"""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Arrow: TypeAlias = Any
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Indices = NDArray[np.integer[Any]]


def _bits(flags: Flags) -> Arrow:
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
    encoded = [text.encode(errors="replace") for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    return pa.Array.from_buffers(pa.string(), len(texts), [None, *map(pa.py_buffer, (offsets, b"".join(encoded)))])


def string_buffers(text: Arrow) -> tuple[NDArray[np.int32], NDArray[np.uint8]]:
    """Where each string starts and the last ends, and the bytes that those offsets point into."""
    _, offsets, data = text.buffers()
    starts = np.frombuffer(offsets, np.int32, text.offset + len(text) + 1)[text.offset :]
    return starts, np.frombuffer(data if data else b"\0", np.uint8)


def null_unless(text: Arrow, keep: Flags) -> Arrow:
    """The same strings, not copied, with a null wherever `keep` is false."""
    offsets, data = string_buffers(text)
    return pa.Array.from_buffers(pa.string(), len(text), [_bits(keep), pa.py_buffer(offsets), pa.py_buffer(data)])


def without_nulls(text: Arrow) -> Arrow:
    """Strings of any Arrow type as one plain array, with a null as an empty string."""
    text = text.cast(pa.string())
    text = text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text
    return text.fill_null(strings([""])[0]) if text.null_count else text


def encode(array: Arrow) -> tuple[Indices, Arrow]:
    """The distinct values, in order of appearance, and each cell's index among them."""
    encoded = array.dictionary_encode()
    return to_numpy(encoded.indices, np.int32), encoded.dictionary
