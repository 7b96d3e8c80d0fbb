"""A program that calls pyreadstat for `statistical`, since a damaged file can crash the process that reads it.

It answers each pickled request on standard input until that closes. To start quickly, it imports nothing of prespec.
"""

import mmap
import pickle
import sys
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
import pyreadstat

_XPT_RECORD = 80


def answer(reader: str, path: Path, options: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The cells of each column, and what the file says about them."""
    read = getattr(pyreadstat, reader)
    cells, meta = read(path, output_format="dict", **options)
    if reader == "read_xport" and "usecols" in options:
        layout = read(path, output_format="dict", encoding=options["encoding"], metadataonly=True)[1]
        _restore_special_missing(path, layout.variable_storage_width, cells, meta.missing_user_values)
    tagged = meta.missing_user_values
    return {name: column if name in tagged else _packed(column) for name, column in cells.items()}, vars(meta)


def _packed(cells: list[Any]) -> Any:
    """Numbers as an array; text and dates as they are."""
    first = next((cell for cell in cells if cell is not None), 0)
    return np.fromiter(cells, np.float64, len(cells)) if isinstance(first, int | float) else cells


def _restore_special_missing(path: Path, widths: dict[str, int], cells: dict[str, Any], tags: dict[str, Any]) -> None:
    """pyreadstat reads a transport file's .A to .Z as plain missing. The letter is the first byte of the value."""
    starts, row_bytes = dict(zip(widths, accumulate(widths.values(), initial=0), strict=False)), sum(widths.values())
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        data = content.find(b"HEADER RECORD*******OBS") + _XPT_RECORD
        if content.find(b"HEADER RECORD*******MEMB", data) >= 0:
            raise ValueError("it holds several data sets, and only a file with one can be read")
        padding = (len(content) - data) % row_bytes
        if len(content) % _XPT_RECORD or content[len(content) - padding :].strip(b" \0"):
            raise ValueError("it is cut short")
        for name, column in cells.items():
            first_bytes = content[data + starts[name] :: row_bytes]
            for row in (row for row, cell in enumerate(column) if cell is None and first_bytes[row] != ord(".")):
                column[row] = chr(first_bytes[row])
                tags.setdefault(name, set()).add(column[row])


def serve() -> None:
    """Whatever stops the reader is answered in words."""
    while True:
        try:
            request = pickle.load(sys.stdin.buffer)
        except EOFError:
            return
        try:
            pickle.dump(answer(*request), sys.stdout.buffer, pickle.HIGHEST_PROTOCOL)
        except Exception as error:
            pickle.dump(str(error), sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    serve()
