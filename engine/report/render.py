"""Any document as HTML, Markdown and Word."""

from collections.abc import Mapping, Sequence

from prespec.engine.report.document import Document
from prespec.engine.report.layout import Layout
from prespec.engine.report.templating import fill
from prespec.spec_schema.report_settings import FORMATS, Format


def render(
    document: Document,
    stem: str = "report",
    formats: Sequence[Format] = FORMATS,
    templates: Mapping[str, str] | None = None,
) -> dict[str, bytes]:
    """The files, by name: STEM.html, STEM.md with its figures/, and STEM.docx. A document always gives equal bytes."""
    if not formats:
        return {}
    layout = Layout(document, stem)
    files = {}
    if "html" in formats:
        files[f"{stem}.html"] = fill("report.html.j2", templates or {}, **layout.context).encode()
    if "markdown" in formats:
        files[f"{stem}.md"] = fill("report.md.j2", templates or {}, **layout.context).encode()
        for figure in layout.figures:
            files |= {name: picture.svg for name, picture in zip(figure.files, figure.pictures, strict=True)}
    if "word" in formats:
        from prespec.engine.report.word import word_file

        files[f"{stem}.docx"] = word_file(layout)
    return files
