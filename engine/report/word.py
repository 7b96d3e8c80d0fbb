"""A laid-out document as a Word file, in named styles that a journal's own can replace."""

import io
import zipfile
from collections.abc import Sequence

import docx
from docx.document import Document as WordDocument
from docx.oxml import parse_xml
from docx.shared import Inches, Mm

from prespec.engine.report.drawing import Picture
from prespec.engine.report.escaping import printable
from prespec.engine.report.layout import Layout, SetTable
from prespec.engine.report.templating import fill

_PICTURE_INCHES = (6.5, 9.0)
_TEXT_TWIPS = 9400
_CHARACTER_TWIPS = 95
_CELL_MARGIN_TWIPS = 260


def word_file(layout: Layout) -> bytes:
    word, document = docx.Document(), layout.document
    word.styles.element[:] = parse_xml(fill("word_styles.xml.j2", {}))[:]
    section = word.sections[0]
    section.page_width, section.page_height = Mm(210), Mm(297)
    section.left_margin = section.right_margin = section.top_margin = section.bottom_margin = Mm(22)
    pictures = [picture for figure in layout.figures for picture in figure.pictures]
    drawings = {id(picture): _inline(word, picture, number) for number, picture in enumerate(pictures, start=1)}
    body, footer = parse_xml(
        fill(
            "word_body.xml.j2",
            {},
            **layout.context,
            drawing=lambda picture: drawings[id(picture)],
            widths=_column_widths,
        )
    )
    word.element.body[:0] = body[:]
    section.footer.is_linked_to_previous = False
    section.footer.part.element[:] = footer[:]
    properties = word.core_properties
    properties.title = printable(document.title)[:255]
    properties.author, properties.comments = printable(", ".join(document.authors))[:255], ""
    saved = io.BytesIO()
    word.save(saved)
    return _undated(saved)


def _inline(word: WordDocument, picture: Picture, number: int) -> str:
    fit = min(1, _PICTURE_INCHES[0] / picture.width, _PICTURE_INCHES[1] / picture.height)
    inline = word.part.new_pic_inline(
        io.BytesIO(picture.png), Inches(fit * picture.width), Inches(fit * picture.height)
    )
    inline.docPr.attrib.update({"id": str(number), "name": f"Picture {number}", "descr": printable(picture.alt)})
    inline.attrib.update(dict.fromkeys(("distT", "distB", "distL", "distR"), "0"))
    return str(inline.xml)


def _column_widths(table: SetTable) -> list[int]:
    """In twips. Each column first gets room for its longest word; the rest goes to those whose lines would wrap."""
    least, wanted = [], []
    for title, numeric, *cells in zip(table.header, table.numeric, *table.rows, strict=True):
        longest = max(map(len, cells))
        words = [len(word) + 1 for text in (title, *cells) for word in text.split(" ")]  # capitals and bold are wider
        least.append(_twips([*words, longest * numeric, 1], 28))
        wanted.append(max(least[-1], _twips([longest, len(title) // 2], 70)))
    spare, lacking = _TEXT_TWIPS - sum(least), sum(wanted) - sum(least)
    if spare < 0 or lacking <= spare:
        chosen = least if spare < 0 else wanted
        return [width * _TEXT_TWIPS // sum(chosen) for width in chosen]
    return [low + (high - low) * spare // lacking for low, high in zip(least, wanted, strict=True)]


def _twips(lengths: Sequence[int], most: int) -> int:
    return min(max(lengths), most) * _CHARACTER_TWIPS + _CELL_MARGIN_TWIPS


def _undated(package: io.BytesIO) -> bytes:
    """The same archive without the time of writing, so that its bytes depend on its content alone."""
    copy = io.BytesIO()
    with zipfile.ZipFile(package) as source, zipfile.ZipFile(copy, "w") as target:
        for name in source.namelist():
            method = zipfile.ZIP_STORED if name.endswith(".png") else zipfile.ZIP_DEFLATED
            target.writestr(zipfile.ZipInfo(name), source.read(name), method)
    return copy.getvalue()
