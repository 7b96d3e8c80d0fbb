"""A laid-out document as a Word file, in named styles that a journal's own can replace."""

import io
import re
import zipfile
from collections.abc import Sequence
from importlib.resources import files

from resvg_py import svg_to_bytes

from prespec.engine.report.layout import Layout, SetTable
from prespec.engine.report.templating import fill

_PART = re.compile(r'<part name="(.+?)">\n(.*?)</part>', re.DOTALL)
_DECLARATION = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
_TEXT_TWIPS = 9400
_CHARACTER_TWIPS = 95
_CELL_MARGIN_TWIPS = 260
_BITMAP_DPI = 170
_FONTS = [str(files("prespec.templates") / name) for name in ("DejaVuSans.ttf", "DejaVuSans-Bold.ttf")]
_OTHER_SCRIPTS = re.compile("[\u0700-\u1cff\u2e80-\U0010ffff]")


def word_file(layout: Layout) -> bytes:
    """The archive holds no time of writing, so that its bytes depend on its content alone."""
    distinct = dict.fromkeys(picture.svg for figure in layout.figures for picture in figure.pictures)
    images = {svg: number for number, svg in enumerate(distinct, start=1)}
    package = fill("word_package.xml.j2", {}, **layout.context, images=images, widths=_column_widths)
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, text in _PART.findall(package):
            archive.writestr(zipfile.ZipInfo(name), _DECLARATION + text, zipfile.ZIP_DEFLATED)
        for svg, number in images.items():
            archive.writestr(zipfile.ZipInfo(f"word/media/image{number}.png"), _bitmap(svg.decode()))
    return content.getvalue()


def _bitmap(svg: str) -> bytes:
    """The machine's fonts play a part only if the text is in a script that our own font lacks."""
    return svg_to_bytes(svg, dpi=_BITMAP_DPI, font_files=_FONTS, skip_system_fonts=not _OTHER_SCRIPTS.search(svg))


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
