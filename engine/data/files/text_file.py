"""A text file, compressed or not, read in blocks so that memory does not grow with the columns left unread."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, TextIO

import numpy as np
import pyarrow as pa

from prespec.engine.data.files.arrays import Arrow
from prespec.spec_schema.problems import Problem, Refusal
from prespec.spec_schema.text_encoding import find_encoding

COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
TEXT_BYTES = 50_000_000_000
LINE_BYTES = 1_000_000

_UNPACKED_BYTES_KEPT = 250_000_000


class TextFile(NamedTuple):
    path: Path
    encoding: str
    line_count: int
    """Line feeds up to the last line that holds anything, plus one."""
    has_quotes: bool
    unpacked: Arrow
    """The bytes of a compressed file, if they are few enough to keep, so that it is unpacked only once."""

    def binary(self) -> Arrow:
        return _open(self.path) if self.unpacked is None else pa.BufferReader(self.unpacked)

    def text(self) -> TextIO:
        return io.TextIOWrapper(self.binary(), self.encoding, newline="")


def survey(path: Path, encoding: str | None) -> TextFile:
    """One pass over the bytes, for what the parser must be told and what its result is checked against."""
    sample, block, line_count, has_quotes = b"", b"", 1, False
    kept = pa.BufferOutputStream() if path.suffix.lower() in COMPRESSIONS else None
    for block in _blocks(path):
        line_count += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
        has_quotes = has_quotes or b'"' in block
        if not (encoding or sample or block.isascii()):
            sample = block if len(block) < LINE_BYTES else _whole_characters(block)
        if kept is not None:
            kept.write(block)
            kept = kept if kept.tell() <= _UNPACKED_BYTES_KEPT else None
    line_count -= block[len(block.rstrip(b"\r\n")) :].count(b"\n")
    unpacked = None if kept is None else kept.getvalue()
    return TextFile(path, encoding or find_encoding(sample), line_count, has_quotes, unpacked)


def _open(path: Path) -> Arrow:
    return pa.input_stream(path, COMPRESSIONS.get(path.suffix.lower()))


def _blocks(path: Path) -> Iterator[bytes]:
    size = 0
    with _open(path) as stream:
        while block := stream.read(LINE_BYTES):
            size += len(block)
            if size > TEXT_BYTES:
                raise Refusal(Problem(f"{path.name} is over the limit of {TEXT_BYTES:,} bytes of text."))
            if len(block) == LINE_BYTES and b"\n" not in block and b"\r" not in block:
                raise Refusal(Problem(f"A line of {path.name} is over the limit of {LINE_BYTES:,} bytes."))
            yield block


def _whole_characters(block: bytes) -> bytes:
    """The block less what may be part of a UTF-8 character cut off at its end; its length stays even, for UTF-16."""
    end = len(block)
    while end > len(block) - 1000 and block[end - 1] > 127:
        end -= 2
    return block[:end]
