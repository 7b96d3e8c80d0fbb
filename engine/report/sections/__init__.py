"""The report as a document, built from a results record alone."""

from collections.abc import Mapping
from typing import Any

from prespec.engine.report.blocks import Block, Bullets, Notice, Paragraph
from prespec.engine.report.document import Document, Section
from prespec.engine.report.sections.analyses import results_section
from prespec.engine.report.sections.appendix import appendix_section
from prespec.engine.report.sections.missing import long_tables, missing_sections, overview
from prespec.engine.report.sections.plan import graph_blocks, plan_section
from prespec.engine.report.sections.reading import Reading
from prespec.engine.report.sections.summary import summary_section


def report_document(record: Mapping[str, Any], provenance: Mapping[str, Any] | None) -> Document:
    reading = Reading(record)
    sections = [
        summary_section(reading),
        plan_section(reading),
        Section("2. The missing data", sections=missing_sections(reading)),
        results_section(reading),
        appendix_section(reading, provenance),
    ]
    return _document(reading, sections, "A TARMOS-style report of analyses with missing data")


def description_document(record: Mapping[str, Any]) -> Document:
    """The missing data alone, from a record without analyses."""
    reading = Reading(record)
    opening = Paragraph(f"{overview(reading)} No analysis model has been fitted.")
    summary: list[Block] = [*map(Notice, reading.notices), opening, Bullets(record["data"]["warnings"])]
    if not reading.description["variables"]:
        summary.append(
            Notice("Only declared variables are described. The command prespec init drafts them from the data file.")
        )
    sections = [Section("Summary", summary), *missing_sections(reading)]
    verdicts = {f"{entry['title']} ({name})": entry["verdict"] for name, entry in record["graph"].items()}
    if graph := graph_blocks(reading, verdicts):
        sections.append(Section("The missingness graph", graph))
    return _document(reading, [*sections, *long_tables(reading)], "Description of the missing data")


def _document(reading: Reading, sections: list[Section], subtitle: str) -> Document:
    title = reading.plan.get("title", "Untitled plan")
    return Document(title, sections, reading.plan["report"]["authors"], subtitle, reading.marks)
