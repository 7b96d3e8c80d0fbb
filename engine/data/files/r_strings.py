"""rdata's parser, with a quicker way through vectors of text, each cell of which it takes ten microseconds to read."""

from functools import cache
from pathlib import Path
from struct import Struct
from typing import Any
from unittest.mock import patch

from rdata.parser import RData, RObject, RObjectType, _xdr, parse_file
from rdata.parser._parser import parse_r_object_info

_TWO_INTEGERS = Struct(">ii")
_info_of = cache(parse_r_object_info)


class _Parser(_xdr.ParserXDR):
    def _parse_vector_value(self, *references: Any, **others: Any) -> list[RObject]:
        """A string is its flags, its length (-1 for NA) and its bytes. Equal strings share one object."""
        data, start = self.file.getvalue(), self.file.tell()
        count, flags = _TWO_INTEGERS.unpack(data[start : start + 8].ljust(8, b"\0"))
        if count < 1 or flags & 255 != RObjectType.CHAR.value:
            return super()._parse_vector_value(*references, **others)
        cells, seen, end, read = [], dict[bytes, RObject](), start + 4, _TWO_INTEGERS.unpack_from
        for _ in range(count):
            flags, size = read(data, end)
            record = data[end : (end := end + 8 + size if size > 0 else end + 8)]
            if (cell := seen.get(record)) is None:
                cell = seen[record] = RObject(_info_of(flags), record[8:] if size >= 0 else None, None)
            cells.append(cell)
        if end > len(data) or any(cell.info.type != RObjectType.CHAR for cell in seen.values()):
            raise ValueError("a column of text is broken off")
        self.file.seek(end)
        return cells


def parse_r_file(path: Path) -> RData:
    with patch.object(_xdr, "ParserXDR", _Parser):
        return parse_file(path)
