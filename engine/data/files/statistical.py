"""Read SPSS, Stata and SAS files, with their labels and their own codes for missing values."""

import codecs
import mmap
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyreadstat

from prespec.engine.data.files.column import Column
from prespec.engine.data.files.conversion import mixed_column
from prespec.engine.data.files.header import Request
from prespec.engine.data.files.labels import labelled
from prespec.engine.data.files.table import Table
from prespec.engine.data.files.typed import typed_table
from prespec.spec_schema.data_source import FileSettings

_READERS: dict[str, Any] = {
    ".sav": partial(pyreadstat.read_sav, user_missing=True),
    ".zsav": partial(pyreadstat.read_sav, user_missing=True),
    ".dta": partial(pyreadstat.read_dta, user_missing=True),
    ".sas7bdat": partial(pyreadstat.read_sas7bdat, user_missing=True),
    ".xpt": pyreadstat.read_xport,
}
_CELLS_AT_ONCE = 20_000_000
_XPT_RECORD = 80


def read_statistical(path: Path, settings: FileSettings, request: Request) -> Table:
    encoding = settings.encoding and codecs.lookup(settings.encoding).name.removesuffix("-sig")
    read = partial(_READERS[path.suffix.lower()], path, encoding=encoding, output_format="dict")

    def load(positions: Sequence[int]) -> list[Column]:
        """pyreadstat gives a Python object for each cell, so a large file is read a few columns at a time."""
        step = max(1, _CELLS_AT_ONCE // (described.number_rows or path.stat().st_size // 8 // len(names) or 1))
        columns: list[Column] = []
        for start in range(0, len(positions), step):
            batch = [names[position] for position in positions[start : start + step]]
            cells, meta = read(usecols=batch)
            if path.suffix.lower() == ".xpt":
                _restore_special_missing(path, described, cells, meta.missing_user_values)
            columns += [_column(name, cells.pop(name), meta) for name in batch]
        return columns

    try:
        described = read(metadataonly=True)[1]
        names = described.column_names
        return typed_table(names, load, settings, request)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, OverflowError) as error:
        raise (UnicodeError if re.search("encoding|character set", str(error)) else ValueError)(str(error)) from None


def _column(name: str, cells: list[Any], meta: Any) -> Column:
    tags = {tag: f".{tag}" for tag in meta.missing_user_values.get(name, ())}
    column = mixed_column([tags.get(cell, cell) for cell in cells] if tags else cells)
    if meta.readstat_variable_types[name] == "float" and column.stored is not None:
        column = replace(column, stored=column.stored.astype(np.float32))
    labels = {tags.get(code, code): label for code, label in meta.variable_value_labels.get(name, {}).items()}
    ranges = [(limits["lo"], limits["hi"]) for limits in meta.missing_ranges.get(name, ())]
    column = labelled(column, labels, [*((tag, tag) for tag in tags.values()), *ranges])
    return replace(
        column, label=meta.column_names_to_labels[name] or "", ordered=meta.variable_measure[name] == "ordinal"
    )


def _restore_special_missing(path: Path, described: Any, cells: dict[str, list[Any]], tags: dict[str, Any]) -> None:
    """pyreadstat reads a transport file's .A to .Z as plain missing. The letter is the first byte of the value."""
    widths = described.variable_storage_width
    starts = dict(zip(widths, np.cumsum([0, *widths.values()]).tolist(), strict=False))
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        data = content.find(b"HEADER RECORD*******OBS") + _XPT_RECORD
        if content.find(b"HEADER RECORD*******MEMB", data) >= 0:
            raise ValueError("it holds several data sets, and only a file with one can be read")
        padding = (len(content) - data) % sum(widths.values())
        if len(content) % _XPT_RECORD or content[len(content) - padding :].strip(b" \0"):
            raise ValueError("it is cut short")
        for name, column in cells.items():
            first_bytes = content[data + starts[name] :: sum(widths.values())]
            for row in (row for row, cell in enumerate(column) if cell is None and first_bytes[row] != ord(".")):
                column[row] = chr(first_bytes[row])
                tags.setdefault(name, set()).add(column[row])
