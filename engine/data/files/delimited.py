"""Read delimited text. Arrow parses it; if its rows are not one to a line, the csv module accounts for every line."""

import codecs
import csv
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import pyarrow as pa
from pyarrow import csv as arrow_csv

from prespec.engine.data.files.arrays import Arrow, Indices, strings, without_nulls
from prespec.engine.data.files.column import Column
from prespec.engine.data.files.header import HEADER_ROWS, Request, title_note
from prespec.engine.data.files.lines import Layout, account_for_lines, empty_lines
from prespec.engine.data.files.notation import file_notation
from prespec.engine.data.files.table import Places, Table, blank_rows
from prespec.engine.data.files.text_file import LINE_BYTES, TextFile, survey
from prespec.engine.data.files.texts import trimmed
from prespec.engine.data.files.totals import refuse_labelled_total
from prespec.engine.stats.arrays import Mask
from prespec.spec_schema.data_source import FileSettings
from prespec.spec_schema.problems import Problem, Refusal

_SEPARATORS = "\t;|,"
_HEADER_LINES = 50
_SAMPLE_CHARACTERS = 50_000
_FEW_ROWS = 10


def read_delimited(path: Path, settings: FileSettings, request: Request) -> Table:
    file = survey(path, settings.encoding)
    head = _first_lines(file)
    layout, notes = _find_layout(file, head, settings, request)
    positions = request.locate(layout.header)
    notation = file_notation(settings, _samples(layout, head), layout.separator)
    cells, skipped_any = _parse(layout, sorted({0, *positions.values()}))
    loaded = {position: Column(text=text, notation=notation) for position, text in cells.items()}
    lines, empty = _lines_of_rows(layout, blank_rows(loaded.values(), len(cells[0])), skipped_any)
    table = Table({name: loaded[position] for name, position in positions.items()}, Places(lines, "line"), notes)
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


def _find_layout(
    file: TextFile, head: list[str], settings: FileSettings, request: Request
) -> tuple[Layout, tuple[str, ...]]:
    """Each line that may be the header is split at its own separator, since a title may have another."""
    separators, rows = [], []
    for start, line in enumerate(head[:HEADER_ROWS]):
        separators.append(settings.separator or _separator(line, settings.decimal))
        lines_from_here = head[start : start + _HEADER_LINES]
        rows.append(next(csv.reader(lines_from_here, delimiter=separators[-1], skipinitialspace=True)))
        if len(rows[-1]) > 1 and request.is_all_in(rows[-1]):
            break
    start = request.find_header(rows)
    separator = separators[start]
    spaced = separator == " " or 0 < head[start].count(separator) == head[start].count(separator + " ")
    reader = csv.reader(head[start:], delimiter=separator, skipinitialspace=spaced)
    header = next(reader)
    return Layout(file, separator, header, start + reader.line_num, spaced), title_note(
        start, rows, f"line {start + 1}"
    )


def _samples(layout: Layout, head: list[str]) -> Iterator[Arrow]:
    """The cells of the first few rows, then of all the head, one to a line."""
    lines = head[layout.lines_before_data :]
    for part in (lines[:_FEW_ROWS], lines):
        yield strings(["\n".join(map("\n".join, layout.records(part)))])


def _lines_of_rows(layout: Layout, blank: Mask, skipped_any: bool) -> tuple[range | Indices, Mask]:
    """Where each parsed row stands, and whether it is wholly empty. `blank` speaks only of the parsed columns."""
    lines = range(layout.lines_before_data + 1, layout.file.line_count + 1)
    if len(lines) == len(blank) and not skipped_any:
        return lines, empty_lines(layout, blank) if blank.any() else blank
    found, empty = account_for_lines(layout)
    if len(found) != len(blank):
        raise ValueError("its quotation marks leave open where rows end")
    return found, empty


def _parse(layout: Layout, positions: Sequence[int]) -> tuple[dict[int, Arrow], bool]:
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
        if not len(account_for_lines(layout)[0]):
            raise Refusal(Problem(f"{file.path.name} has no rows of data.", at=("path",))) from None
        raise
    chunks, parsed = parsed.columns, None  # Each column's chunks are freed as soon as they are joined.
    return {position: trimmed(without_nulls(chunks.pop(0))) for position in positions}, bool(skipped)


def _as_plain_utf8(layout: Layout) -> Arrow:
    plain = pa.BufferOutputStream()
    with layout.file.text() as text:
        while block := text.read(LINE_BYTES) + text.readline():
            spaced_quote = f'{layout.separator} "'
            plain.write((block.replace(spaced_quote, f'{layout.separator}"') if layout.spaced else block).encode())
    return pa.BufferReader(plain.getvalue())
