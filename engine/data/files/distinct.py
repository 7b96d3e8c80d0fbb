"""Find the distinct values of a column, and each cell's index among them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from prespec.engine.data.files.arrays import Arrow, Indices, has_text, string_buffers, strings, to_numpy
from prespec.engine.stats.arrays import Codes, dense_codes


def distinct_numbers(numbers: NDArray[Any]) -> tuple[Codes, NDArray[Any]]:
    """The values ascend, and are integers if all are whole. NaN is not among them, and has the index -1."""
    low, high = (numbers.min().item(), numbers.max().item()) if len(numbers) else (0, 0)
    if low != low:
        present, codes = ~np.isnan(numbers), np.full(len(numbers), -1)
        codes[present], values = distinct_numbers(numbers[present])
        return codes, values
    if -(2**62) < low <= high < 2**62:
        whole = numbers.astype(np.int64, copy=False)
        if numbers.dtype.kind != "f" or (whole == numbers).all():
            if high - low + 1 >= len(whole) and (whole[1:] > whole[:-1]).all():
                return np.arange(len(whole)), whole
            steps, codes = dense_codes(whole - int(low))
            return codes, steps + int(low)
    values, codes = np.unique(numbers, return_inverse=True)
    return codes, values


def distinct_strings(text: Arrow) -> tuple[Indices, Arrow]:
    """Codes of one character, which most questionnaires use, are told apart without hashing."""
    offsets, data = string_buffers(text)
    size = offsets[-1] - offsets[0]
    if size <= len(text) and np.count_nonzero(filled := has_text(text)) == size:
        letters = data[offsets[0] : offsets[-1]] if filled.all() else data.take(offsets[:-1], mode="clip") * filled
        found, codes = dense_codes(letters.astype(np.intp))
        return codes, strings([chr(letter) if letter else "" for letter in found.tolist()])
    return hashed(text)


def hashed(array: Arrow) -> tuple[Indices, Arrow]:
    """The values are in order of appearance."""
    encoded = array.dictionary_encode()
    return to_numpy(encoded.indices, np.int32), encoded.dictionary
