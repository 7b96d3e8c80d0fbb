"""Rank the identifiers of people, strata and clusters, in an order that depends on neither rows nor file format."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from prespec.engine.data.files.arrays import Arrow, has_text, string_buffers, strings, to_arrow, to_numpy
from prespec.engine.data.files.column import ALWAYS_MISSING, Column, UnfitCell
from prespec.engine.data.files.distinct import distinct_numbers, distinct_strings
from prespec.engine.data.files.notation import PLAIN
from prespec.engine.data.files.texts import Texts, folded, quoted
from prespec.engine.stats.arrays import Codes

_DIGITS_OF_INT64 = 18
_MAY_BE_A_NUMBER = "^-?[^A-Za-z_/-]*([eE][-+]?[0-9]+)?$"


def read_identifiers(column: Column) -> tuple[Codes, Texts]:
    """As `rank`, but two spellings of one word are unfit, since they would split a stratum unnoticed."""
    codes, labels = rank(column)
    first_spelling: dict[str, str] = {}
    for word in labels.words():
        if (other := first_spelling.setdefault(folded(word), word)) != word:
            hint = "Spell them alike if they are one, or tell them apart by more than letter case and spaces."
            raise UnfitCell(np.argmax(codes == labels.index(word)), f"and {quoted(other)} elsewhere", hint)
    return codes, labels


def rank(column: Column) -> tuple[Codes, Texts]:
    """Each cell's rank (-1 if missing) and the label of each rank. Numbers go by size, before words."""
    numbers = column.stored if column.text is None else _plain_integers(column.text) if column.stored is None else None
    if numbers is None or column.missing_codes:
        return _rank_text(column)
    codes, values = distinct_numbers(numbers)
    return codes, Texts(values)


def _plain_integers(text: Arrow) -> Codes | None:
    """The cells as integers, if all are and no two spellings could then be confused."""
    offsets, data = string_buffers(text)
    if data.min() < ord("0") or data.max() > ord("9") or not has_text(text).all():
        return None
    lengths = np.diff(offsets)
    if lengths.max() > _DIGITS_OF_INT64 or ((data.take(offsets[:-1]) == ord("0")) & (lengths > 1)).any():
        return None
    return to_numpy(text.cast(pa.int64()), np.int64)


def _rank_text(column: Column) -> tuple[Codes, Texts]:
    codes, distinct = column.distinct()
    cells = distinct.as_arrow()
    if string_buffers(cells)[1].max() > 127:
        merged, cells = distinct_strings(pc.utf8_normalize(cells, "NFC"))
        codes = merged.take(codes)
    present = ~to_numpy(pc.is_in(cells, strings([*ALWAYS_MISSING, *column.missing_codes])), bool)
    labels = cells.filter(to_arrow(present))
    if all(pc.all(pc.match_substring_regex(part, r"^-?[0-9]+[.,]0$")).as_py() for part in (labels[:1], labels)):
        labels = pc.utf8_slice_codeunits(labels, 0, -2)
    order = _numbers_then_words(labels)
    ranks = np.full(len(cells), -1, np.intp)
    ranks[np.flatnonzero(present)[order]] = np.arange(len(order))
    return ranks.take(codes), Texts(labels.take(to_arrow(order)))


def _numbers_then_words(labels: Arrow) -> Codes:
    if not pc.any(pc.match_substring_regex(labels, _MAY_BE_A_NUMBER)).as_py():
        return to_numpy(pc.array_sort_indices(labels), np.int64)
    keys = pa.RecordBatch.from_arrays([to_arrow(PLAIN.parse(labels)), labels], ["number", "text"])
    return to_numpy(pc.sort_indices(keys, [("number", "ascending"), ("text", "ascending")]), np.int64)
