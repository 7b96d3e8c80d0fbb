"""A document laid out as one flat run of elements: numbered, with digits chosen and figures drawn.

Each format only prints these elements, which is why the formats say the same.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from prespec.engine.report.blocks import Block, Bullets, Code, Drawing, Facts, Heading, Notice, Paragraph, Table
from prespec.engine.report.digits import column_texts
from prespec.engine.report.document import Document, Section
from prespec.engine.report.drawing import Picture, draw
from prespec.engine.report.sentences import capitalised


@dataclass(frozen=True)
class Title:
    text: str
    level: int
    """1 for a section of the document itself."""
    anchor: str
    listed: bool
    """Whether it is in the contents."""
    kind: Literal["title"] = "title"


@dataclass(frozen=True)
class SetTable:
    label: str
    caption: str
    header: Sequence[str]
    numeric: Sequence[bool]
    rows: Sequence[Sequence[str]]
    note: str
    kind: Literal["table"] = "table"


@dataclass(frozen=True)
class SetFigure:
    label: str
    caption: str
    pictures: Sequence[Picture]
    files: Sequence[str]
    """Where Markdown finds each picture."""
    kind: Literal["figure"] = "figure"


Element = Title | Paragraph | Bullets | Notice | Facts | Code | SetTable | SetFigure


class Layout:
    def __init__(self, document: Document, stem: str) -> None:
        self.document, self._stem = document, stem
        self._seen: Counter[str] = Counter()
        self.elements = [element for section in document.sections for element in self._section(section, 1)]

    @property
    def context(self) -> dict[str, object]:
        """What a template is given. The contents follow the first section, so that a summary is on the first screen."""
        contents = [element for element in self.elements if isinstance(element, Title) and element.listed]
        second = next((title for title in contents[1:] if title.level == 1), None)
        return {"document": self.document, "elements": self.elements, "contents": contents, "after_contents": second}

    @property
    def figures(self) -> list[SetFigure]:
        return [element for element in self.elements if isinstance(element, SetFigure)]

    def _section(self, section: Section, level: int) -> Iterator[Element]:
        yield self._title(section.title, level, listed=level <= 3)
        for block in section.blocks:
            if not _is_empty(block):
                yield self._element(block, level)
        for inner in section.sections:
            yield from self._section(inner, level + 1)

    def _element(self, block: Block, level: int) -> Element:
        if isinstance(block, Heading):
            return self._title(block.text, level + 1, listed=False)
        if isinstance(block, Table):
            return self._table(block)
        return self._figure(block) if isinstance(block, Drawing) else block

    def _next(self, kind: str) -> int:
        self._seen[kind] += 1
        return self._seen[kind]

    def _title(self, text: str, level: int, *, listed: bool) -> Title:
        """The anchor is the one that Markdown viewers give the heading."""
        slug = re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-")
        earlier = self._next(f"#{slug}") - 1
        return Title(text, min(level, 5), f"{slug}-{earlier}" if earlier else slug, listed)

    def _table(self, table: Table) -> SetTable:
        cells = zip(table.columns, zip(*table.rows, strict=True), strict=True)
        rows = list(zip(*(column_texts(column, values) for column, values in cells), strict=True))
        rows = [(capitalised(first), *others) for first, *others in rows]
        header = [_unbroken(capitalised(column.title)) for column in table.columns]
        numeric = [column.format != "text" for column in table.columns]
        return SetTable(f"Table {self._next('table')}", _sentence(table.caption), header, numeric, rows, table.note)

    def _figure(self, drawing: Drawing) -> SetFigure:
        number, pictures = self._next("figure"), draw(drawing, " · ".join(self.document.marks))
        parts = [f"-{part + 1}" for part in range(len(pictures))] if len(pictures) > 1 else [""]
        files = [f"figures/{self._stem}-{number}{part}.svg" for part in parts]
        return SetFigure(f"Figure {number}", _sentence(drawing.caption), pictures, files)


def _sentence(caption: str) -> str:
    return _unbroken(capitalised(caption)) + "." * (not caption.endswith((".", "?", "!")))


def _unbroken(text: str) -> str:
    return text.replace("n = ", "n\u00a0=\u00a0").replace("% CI", "%\u00a0CI")


def _is_empty(block: Block) -> bool:
    return any(not len(getattr(block, part, " ")) for part in ("text", "items", "rows", "panels", "intervals"))
