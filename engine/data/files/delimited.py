"""Read delimited text. Arrow parses it; if its rows are not one to a line, the csv module accounts for every line."""

import codecs
import csv
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from prespec.engine.data.files.arrays import Arrow, Indices, strings, without_nulls
from prespec.engine.data.files.column import Column
from prespec.engine.data.files.header import HEADER_ROWS, Request, title_note
from prespec.engine.data.files.notation import file_notation
from prespec.engine.data.files.table import Places, Table, blank_rows
from prespec.engine.data.files.text_file import LINE_BYTES, TextFile, survey
from prespec.engine.data.files.texts import quoted, trimmed
from prespec.engine.data.files.totals import refuse_labelled_total
from prespec.engine.stats.arrays import Mask
from prespec.spec_schema.data_source import FileSettings
from prespec.spec_schema.problems import Problem, Refusal

_SEPARATORS = "\t;|,"
_HEADER_LINES = 50
_SAMPLE_CHARACTERS = 50_000


@dataclass(frozen=True)
class _Layout:
    file: TextFile
    separator: str
    header: list[str]
    lines_before_data: int
    spaced: bool
    """Whether a space follows each separator, so that it may stand before an opening quote."""

    def records(self, lines: Iterator[str] | Sequence[str], strict: bool = False) -> Iterator[list[str]]:
        return csv.reader(lines, delimiter=self.separator, skipinitialspace=self.spaced, strict=strict)

    def refusal(self, line: int, fault: str, hint: str) -> Refusal:
        return Refusal(Problem(f"Line {line} of {self.file.path.name} {fault}.", hint, ("path",)))


def read_delimited(path: Path, settings: FileSettings, request: Request) -> Table:
    file = survey(path, settings.encoding)
    head = _first_lines(file)
    separators, rows = [], []
    for start in range(min(len(head), HEADER_ROWS)):
        separators.append(settings.separator or _separator(head[start], settings.decimal))
        lines_from_here = head[start : start + _HEADER_LINES]
        rows.append(next(csv.reader(lines_from_here, delimiter=separators[-1], skipinitialspace=True)))
        if len(rows[-1]) > 1 and request.is_all_in(rows[-1]):
            break
    start = request.find_header(rows)
    layout = _layout(file, head, start, separators[start])
    return _read_rows(layout, head, settings, request, title_note(start, rows, f"line {start + 1}"))


def _read_rows(
    layout: _Layout, head: list[str], settings: FileSettings, request: Request, notes: tuple[str, ...]
) -> Table:
    positions = request.locate(layout.header)
    sample = "\n".join(map("\n".join, layout.records(head[layout.lines_before_data :])))
    notation = file_notation(settings, strings([sample]), layout.separator)
    cells, skipped_any = _parse(layout, sorted({0, *positions.values()}))
    loaded = {position: Column(text=text, notation=notation) for position, text in cells.items()}
    count, first = len(cells[0]), layout.lines_before_data + 1
    lines: range | Indices = range(first, first + count)
    empty = blank_rows(list(loaded.values()), count)
    if skipped_any or empty.any() or first + count - 1 != layout.file.line_count:
        lines, empty = _account_for_lines(layout, count)
    columns = {name: loaded[position] for name, position in positions.items()}
    table = Table(columns, Places(lines, "line"), notes)
    refuse_labelled_total(loaded[0], empty, table.places, request.file)
    return table.without(empty)


def _first_lines(file: TextFile) -> list[str]:
    with file.text() as text:
        lines = [*islice(text, HEADER_ROWS), *text.readlines(_SAMPLE_CHARACTERS)] or [""]
    if lines[0].count("\0") > 1:
        hint = (
            "If it is text, write its encoding under data, such as encoding: utf-16-le. If not, correct its extension."
        )
        raise Refusal(Problem(f"{file.path.name} is not text in a known encoding.", hint, ("path",)))
    return [lines[0].removeprefix("\ufeff"), *lines[1:]]


def _separator(line: str, decimal: str | None) -> str:
    unquoted = "".join(line.split('"')[::2])[:2000]
    sniffer = csv.Sniffer()
    sniffer.preferred = sorted(_SEPARATORS, key=unquoted.count, reverse=True)
    try:
        return sniffer.sniff(unquoted.replace("'", ""), _SEPARATORS).delimiter
    except csv.Error:
        return ";" if decimal == "," else ","


def _layout(file: TextFile, head: list[str], start: int, separator: str) -> _Layout:
    spaced = separator == " " or 0 < head[start].count(separator) == head[start].count(separator + " ")
    reader = csv.reader(head[start:], delimiter=separator, skipinitialspace=spaced)
    header = next(reader)
    return _Layout(file, separator, header, start + reader.line_num, spaced)


def _parse(layout: _Layout, positions: Sequence[int]) -> tuple[dict[int, Arrow], bool]:
    """The cells at these positions, and whether any line was passed over for its number of fields."""
    file, skipped = layout.file, []
    encoding, stream = codecs.lookup(file.encoding).name.removesuffix("-sig"), file.binary()
    if encoding != "utf-8" or (layout.spaced and file.has_quotes):
        stream = _as_plain_utf8(layout)

    def skip(row: Arrow) -> str:
        skipped.append(row.number)
        return "skip" if not row.text.strip(f' \t"{layout.separator}') else "error"

    names = [str(position) for position in range(len(layout.header))]
    wanted = [names[position] for position in positions]
    try:
        with stream:
            parsed = arrow_csv.read_csv(
                stream,
                arrow_csv.ReadOptions(
                    use_threads=False, block_size=LINE_BYTES, skip_rows=layout.lines_before_data, column_names=names
                ),
                arrow_csv.ParseOptions(
                    delimiter=layout.separator, newlines_in_values=file.has_quotes, invalid_row_handler=skip
                ),
                arrow_csv.ConvertOptions(include_columns=wanted, column_types=dict.fromkeys(wanted, pa.string())),
            )
    except pa.ArrowInvalid:
        if not len(_account_for_lines(layout)[0]):
            raise Refusal(Problem(f"{file.path.name} has no rows of data.", at=("path",))) from None
        raise
    chunks, parsed = parsed.columns, None  # Each column's chunks are freed as soon as they are joined.
    return {position: trimmed(without_nulls(chunks.pop(0))) for position in positions}, bool(skipped)


def _as_plain_utf8(layout: _Layout) -> Arrow:
    plain = pa.BufferOutputStream()
    with layout.file.text() as text:
        while block := text.read(LINE_BYTES) + text.readline():
            spaced_quote = f'{layout.separator} "'
            plain.write((block.replace(spaced_quote, f'{layout.separator}"') if layout.spaced else block).encode())
    return pa.BufferReader(plain.getvalue())


def _account_for_lines(layout: _Layout, expected: int | None = None) -> tuple[Indices, Mask]:
    """The line of each row and whether it is wholly empty. Refuses a line that is neither a row nor empty."""
    lines, empty, width = [], [], len(layout.header)
    for line, record in _numbered_records(layout):
        is_empty = not "".join(record).strip()
        if len(record) == width:
            lines.append(line)
            empty.append(is_empty)
        elif not is_empty:
            raise _ragged_refusal(layout, line, record)
    if expected not in (None, len(lines)):
        raise ValueError("its quotation marks leave open where rows end")
    return np.array(lines, np.int64), np.array(empty, bool)


def _ragged_refusal(layout: _Layout, line: int, record: Sequence[str]) -> Refusal:
    fields, width = len(record), len(layout.header)
    hint = f"Remove the extra {layout.separator!r}, put quotes around text that holds one, or set 'separator'."
    if fields < width:
        hint = "Complete the row, or remove the line if it is not data."
    elif width == 1:
        hint += ' If commas are decimal marks, write decimal: "," under data.'
    fault = f"has {fields} field{'s' * (fields > 1)}, but the header has {width}"
    return layout.refusal(line, f"{fault}: {quoted(layout.separator.join(record))}", hint)


def _numbered_records(layout: _Layout) -> Iterator[tuple[int, list[str]]]:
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


def _check_line_breaks(layout: _Layout, lines: Sequence[str]) -> None:
    """A cell may hold line breaks, but a stray quote must not swallow the rows below it."""
    next(layout.records(lines, strict=True))
    if len(layout.header) > 1 and all(line.count(layout.separator) >= len(layout.header) - 1 for line in lines):
        raise csv.Error
