"""Short ways to save a table and read a column back."""

import zipfile
from xml.sax.saxutils import escape

import numpy as np
import pytest

from prespec import Refusal
from prespec.engine.data.files import decode, read_table
from prespec.spec_schema.data_source import DataSource
from prespec.spec_schema.variables import Variable

_MAIN = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
_RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
_PACKAGE = 'xmlns="http://schemas.openxmlformats.org/package/2006/relationships"'


def read(path, wanted=(), **settings):
    """The wanted columns; all of them if none is named."""
    return read_table(DataSource(path=path.name, **settings), path.parent, wanted, everything=not wanted)


def read_text(folder, text, wanted=(), name="data.csv", **settings):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return read(folder / name, wanted, **settings)


def decoded(table, name, type="continuous", **keys):
    return decode(table, name, Variable(type=type, **keys))


def values(table, name, type="continuous", **keys):
    """Each row's value or, where it has none, the reason."""
    column = decoded(table, name, type, **keys)
    pairs = zip(column.values.tolist(), column.reason, strict=True)
    return [column.reasons[reason - 1] if reason else None if np.isnan(value) else value for value, reason in pairs]


def labels(table, name):
    codes, texts = table.identifiers(name)
    return [texts[code] if code >= 0 else None for code in codes]


def refused(function, *arguments, **keys):
    with pytest.raises(Refusal) as caught:
        function(*arguments, **keys)
    return str(caught.value)


def write_workbook(path, sheets, merged=""):
    """`sheets` maps a name to rows of numbers, text and None. Text that starts with # is an error value."""
    names = "".join(f'<sheet name="{name}" sheetId="{n}" r:id="s{n}"/>' for n, name in enumerate(sheets, 1))
    links = [(f"s{n}", "worksheet", f"worksheets/{n}.xml") for n in range(1, len(sheets) + 1)]
    merges = f'<mergeCells><mergeCell ref="{merged}"/></mergeCells>' if merged else ""
    with zipfile.ZipFile(path, "w") as book:
        book.writestr("_rels/.rels", _relations([("w", "officeDocument", "xl/workbook.xml")]))
        book.writestr("xl/_rels/workbook.xml.rels", _relations(links))
        book.writestr(
            "xl/workbook.xml", f'<workbook {_MAIN} xmlns:r="{_RELATIONS}"><sheets>{names}</sheets></workbook>'
        )
        for n, rows in enumerate(sheets.values(), 1):
            data = "".join(f'<row r="{r}">{"".join(_cells(r, row))}</row>' for r, row in enumerate(rows, 1))
            sheet = f"<worksheet {_MAIN}><sheetData>{data}</sheetData>{merges}</worksheet>"
            book.writestr(f"xl/worksheets/{n}.xml", sheet)
    return path


def _relations(links):
    items = "".join(f'<Relationship Id="{id}" Type="{_RELATIONS}/{kind}" Target="{to}"/>' for id, kind, to in links)
    return f"<Relationships {_PACKAGE}>{items}</Relationships>"


def _cells(number, row):
    for letter, cell in zip("ABCDEFGHIJ", row, strict=False):
        if isinstance(cell, str) and not cell.startswith("#"):
            yield f'<c r="{letter}{number}" t="inlineStr"><is><t xml:space="preserve">{escape(cell)}</t></is></c>'
        elif cell is not None:
            yield f'<c r="{letter}{number}" t="{"e" if isinstance(cell, str) else "n"}"><v>{cell}</v></c>'
