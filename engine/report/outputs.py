"""From a results record to the files of an output folder. Nothing is computed here but digits and drawings."""

import html
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from prespec.engine.report.document import Document
from prespec.engine.report.render import render
from prespec.engine.report.sections import description_document, report_document
from prespec.engine.report.spreadsheet import csv_bytes

Record = Mapping[str, Any]

_ABOUT = ("analysis", "method", "model", "role", "status", "rows_used", "term", "label")
_NUMBERS = ("estimate", "se", "df", "lower", "upper", "p")


def output_files(
    record: Record, provenance: Record | None = None, *, title: str | None = None, authors: Sequence[str] = ()
) -> dict[str, bytes]:
    """estimates.csv and the report. `provenance` holds the hashes and versions, which results.json does not."""
    document = report_document(record, provenance)
    document = replace(document, title=title or document.title, authors=authors or document.authors)
    return {"estimates.csv": _estimates(record), **_rendered(document, record, "report")}


def description_files(record: Record) -> dict[str, bytes]:
    return _rendered(description_document(record), record, "description")


def _rendered(document: Document, record: Record, stem: str) -> dict[str, bytes]:
    return render(document, stem, record["plan"]["report"]["formats"], record.get("templates"))


def notebook_view(record: Record) -> str:
    """The report without its appendix."""
    document = report_document(record, None)
    return framed(replace(document, sections=document.sections[:-1]))


def framed(document: Document) -> str:
    """HTML for a notebook, in a frame that keeps the two styles apart."""
    page = render(document, formats=["html"])["report.html"].decode()
    page = page.replace("<head>", '<head><base href="about:srcdoc">', 1)
    frame = 'style="width: 100%; height: 46rem; border: 1px solid #d5d9e0; resize: vertical" sandbox=""'
    return f'<iframe title="{html.escape(document.title)}" {frame} srcdoc="{html.escape(page)}"></iframe>'


def _estimates(record: Record) -> bytes:
    """A row for each analysis and term, on the link scale. A failed analysis has one row, without numbers."""
    marks = [*["draft"] * record["draft"], *([record["rehearsal"]["mark"]] if record.get("rehearsal") else [])]
    rows = []
    for name, entry in record["analyses"].items():
        head = [name, entry["method"], entry["model"], entry["role"], entry["status"], entry["rows_used"]]
        for row in entry["estimates"] or [{}] * (entry["status"] == "failed"):
            term = row.get("term")
            rows.append(
                [*head, term, entry["labels"].get(term), *map(row.get, _NUMBERS), entry["ratio"], "; ".join(marks)]
            )
    return csv_bytes((*_ABOUT, *_NUMBERS, "exp_is", "mark"), rows)
