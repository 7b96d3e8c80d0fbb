"""Account for every line of delimited text, so that no row is lost, padded or shifted unnoticed."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress, islice
from typing import NamedTuple

import numpy as np

from prespec.engine.data.files.arrays import Indices
from prespec.engine.data.files.text_file import TextFile
from prespec.engine.data.files.texts import quoted
from prespec.engine.stats.arrays import Mask
from prespec.spec_schema.problems import Problem, Refusal


class Layout(NamedTuple):
    file: TextFile
    separator: str
    header: list[str]
    lines_before_data: int
    spaced: bool
    """Whether a space follows each separator, so that it may stand before an opening quote."""

    def records(self, lines: Iterable[str], strict: bool = False) -> Iterator[list[str]]:
        return csv.reader(lines, delimiter=self.separator, skipinitialspace=self.spaced, strict=strict)

    def refusal(self, line: int, fault: str, hint: str) -> Refusal:
        return Refusal(Problem(f"Line {line} of {self.file.path.name} {fault}.", hint, ("path",)))


def account_for_lines(layout: Layout) -> tuple[Indices, Mask]:
    """The line of each row and whether it is wholly empty. Refuses a line that is neither a row nor empty."""
    lines, empty, width = [], [], len(layout.header)
    for line, record in _numbered_records(layout):
        is_empty = _is_empty(record)
        if len(record) == width:
            lines.append(line)
            empty.append(is_empty)
        elif not is_empty:
            raise _ragged_refusal(layout, line, record)
    return np.array(lines, np.int64), np.array(empty, bool)


def empty_lines(layout: Layout, candidates: Mask) -> Mask:
    """Which of the candidates are wholly empty, in a file that has one row to a line."""
    empty = candidates.copy()
    with layout.file.text() as text:
        lines = compress(islice(text, layout.lines_before_data, None), candidates.tolist())
        empty[candidates] = [_is_empty(record) for record in layout.records(lines)]
    return empty


def _is_empty(record: Sequence[str]) -> bool:
    return not any(map(str.strip, record))


def _ragged_refusal(layout: Layout, line: int, record: Sequence[str]) -> Refusal:
    fields, width = len(record), len(layout.header)
    hint = f"Remove the extra {layout.separator!r}, put quotes around text that holds one, or set 'separator'."
    if fields < width:
        hint = "Complete the row, or remove the line if it is not data."
    elif width == 1:
        hint += ' If commas are decimal marks, write decimal: "," under data.'
    fault = f"has {fields} field{'s' * (fields > 1)}, but the header has {width}"
    return layout.refusal(line, f"{fault}: {quoted(layout.separator.join(record))}", hint)


def _numbered_records(layout: Layout) -> Iterator[tuple[int, list[str]]]:
    line, taken = layout.lines_before_data + 1, []

    def remembered(lines: Iterator[str]) -> Iterator[str]:
        for text in lines:
            taken.append(text)
            yield text

    with layout.file.text() as text:
        try:
            for record in layout.records(remembered(islice(text, layout.lines_before_data, None))):
                if len(taken) > 1:
                    _check_line_breaks(layout, taken)
                yield line, record
                line += len(taken)
                taken.clear()
        except csv.Error:
            fault = f"has a stray quotation mark, or a cell over the limit of {csv.field_size_limit():,} characters"
            raise layout.refusal(line, fault, 'Close the quotation, or write a quotation mark in text as "".') from None


def _check_line_breaks(layout: Layout, lines: Sequence[str]) -> None:
    """A cell may hold line breaks, but a stray quote must not swallow the rows below it."""
    next(layout.records(lines, strict=True))
    if len(layout.header) > 1 and all(line.count(layout.separator) >= len(layout.header) - 1 for line in lines):
        raise csv.Error
