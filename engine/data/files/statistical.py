"""Read SPSS, Stata and SAS files, with their labels and their own codes for missing values."""

import codecs
import pickle
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from types import SimpleNamespace
from typing import Any

import numpy as np

from prespec.engine.data.files.column import Column
from prespec.engine.data.files.conversion import mixed_column
from prespec.engine.data.files.header import Request
from prespec.engine.data.files.labels import labelled, value_labels
from prespec.engine.data.files.table import Table
from prespec.engine.data.files.typed import typed_table
from prespec.spec_schema.data_source import FileSettings

_READERS = {
    ".sav": ("read_sav", {"user_missing": True}),
    ".zsav": ("read_sav", {"user_missing": True}),
    ".dta": ("read_dta", {"user_missing": True}),
    ".sas7bdat": ("read_sas7bdat", {"user_missing": True}),
    ".sas7bcat": ("read_sas7bcat", {}),
    ".xpt": ("read_xport", {}),
}
_CELLS_AT_ONCE = 20_000_000


def read_statistical(path: Path, settings: FileSettings, request: Request) -> Table:
    with _pyreadstat(settings.encoding) as read:
        described = read(path, metadataonly=True)[1]
        names = described.column_names
        if not all(names):
            raise ValueError("one of its columns has no name")

        def load(positions: Sequence[int]) -> list[Column]:
            """pyreadstat gives a Python object for each cell, so a large file is read a few columns at a time."""
            step = max(1, _CELLS_AT_ONCE // (described.number_rows or path.stat().st_size // 8 // len(names) or 1))
            columns: list[Column] = []
            for start in range(0, len(positions), step):
                batch = [names[position] for position in positions[start : start + step]]
                cells, meta = read(path, usecols=batch)
                columns += [_column(name, cells.pop(name), meta) for name in batch]
            return columns

        return typed_table(names, load, settings, request)


def catalog_labels(data: Path, catalog: Path, encoding: str | None) -> dict[str, dict[str, str]]:
    """The value labels of each column of a SAS data set whose format is in the catalogue."""
    with _pyreadstat(encoding) as read:
        formats = read(catalog)[1].value_labels
        format_of = read(data, metadataonly=True)[1].original_variable_types
    labels = {_format_name(name): value_labels(_dotted_tags(name, codes)) for name, codes in formats.items()}
    return {column: labels[name] for column in format_of if (name := _format_name(format_of[column])) in labels}


def _format_name(written: str | None) -> str:
    """Without the width that may follow it."""
    return (written or "").upper().rstrip("0123456789.")


def _dotted_tags(format_name: str, labels: dict[Any, str]) -> dict[Any, str]:
    """In a format for numbers, the code A stands for the missing value .A."""
    is_for_text = format_name.startswith("$")
    return {f".{code}" if isinstance(code, str) and not is_for_text else code: label for code, label in labels.items()}


@contextmanager
def _pyreadstat(encoding: str | None) -> Iterator[Callable[..., tuple[dict[str, Any], SimpleNamespace]]]:
    """A function that reads a file in a process of its own, and gives its cells and metadata."""
    encoding = encoding and codecs.lookup(encoding).name.removesuffix("-sig")
    program = [sys.executable, "-P", str(Path(__file__).with_name("readstat_process.py"))]

    def read(path: Path, **options: Any) -> tuple[dict[str, Any], SimpleNamespace]:
        assert process.stdin and process.stdout
        reader, always = _READERS[path.suffix.lower()]
        pickle.dump((reader, path, {"encoding": encoding, **always, **options}), process.stdin)
        process.stdin.flush()
        try:
            answer = pickle.load(process.stdout)
        except (EOFError, pickle.UnpicklingError):
            raise ValueError("it is damaged, or its labels are not in the encoding that it states") from None
        if isinstance(answer, str):
            raise (UnicodeError if re.search("encoding|character set|codec", answer) else ValueError)(answer)
        return answer[0], SimpleNamespace(**answer[1])

    with Popen(program, stdin=PIPE, stdout=PIPE, stderr=DEVNULL) as process:
        try:
            yield read
        finally:
            process.kill()


def _column(name: str, cells: Any, meta: SimpleNamespace) -> Column:
    tags = {tag: f".{tag}" for tag in meta.missing_user_values.get(name, ())}
    if isinstance(cells, np.ndarray):
        column = Column(cells)
    else:
        column = mixed_column([tags.get(cell, cell) for cell in cells] if tags else cells)
    if meta.readstat_variable_types[name] == "float" and column.stored is not None:
        column = replace(column, stored=column.stored.astype(np.float32))
    labels = {tags.get(code, code): label for code, label in meta.variable_value_labels.get(name, {}).items()}
    ranges = [(limits["lo"], limits["hi"]) for limits in meta.missing_ranges.get(name, ())]
    column = labelled(column, labels, [*((tag, tag) for tag in tags.values()), *ranges])
    return replace(
        column, label=meta.column_names_to_labels[name] or "", ordered=meta.variable_measure[name] == "ordinal"
    )
