"""The statistical analysis plan: a plan in prose, worded as the report will word it. It needs no data."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from prespec.engine.audit.publishing import check_room, publish
from prespec.engine.audit.shells import shell_tables
from prespec.engine.audit.standing import Standing
from prespec.engine.graph.verdicts import verdict_of
from prespec.engine.prose import variance_in_words
from prespec.engine.record.models import model_entry
from prespec.engine.record.plain import plain
from prespec.engine.report.blocks import Block, Bullets, Code, Column, Facts, Notice, Paragraph, Table
from prespec.engine.report.document import Document, Section
from prespec.engine.report.own_templates import plan_templates
from prespec.engine.report.render import render
from prespec.engine.report.sections.appendix import whole_plan
from prespec.engine.report.sections.plan import change_tables, plan_section, timing
from prespec.engine.report.sections.reading import NOT_PROVIDED, Reading
from prespec.spec_schema.plan import Plan
from prespec.spec_schema.problems import listed
from prespec.spec_schema.report_settings import FORMATS
from prespec.spec_schema.variables import Variable

_LISTING = "sap.sha256"
_DESCRIPTION = (
    "We will count the rows from the data file to each analysis, with the reason for every loss. We will tabulate the "
    "missing values of each variable by reason, keeping questions that did not apply apart, and show their patterns. "
    "We will compare complete with incomplete records, and model which records are complete. No test will be used to "
    "choose the assumed mechanism."
)


def save_sap(standing: Standing, folder: Path) -> None:
    check_room(folder, (), _LISTING)
    record = _record(standing)
    formats = standing.checked.plan.report.formats or FORMATS
    files = render(_document(standing, Reading(record)), "sap", formats, plan_templates(standing.checked))
    publish(folder, files, _LISTING)


def _record(standing: Standing) -> dict[str, Any]:
    """As much of a results record as there is before the data."""
    checked, marks = standing.checked, standing.marks()
    analyses = {
        name: {
            "title": checked.method(name).title,
            "role": request.options.role,
            "model": request.model_name,
            "graph": plain(verdict_of(checked, name)),
            **marks[name],
        }
        for name, request in checked.requests.items()
    }
    return {
        "plan": standing.frozen.plan,
        "lock": standing.lock_entry(),
        "deviations": standing.deviations,
        "left_out": [],
        "models": {name: model_entry(checked, name) | {"complete_records": None} for name in checked.plan.models},
        "analyses": analyses,
    }


def _document(standing: Standing, reading: Reading) -> Document:
    plan = standing.checked.plan
    question, assumptions, *_ = plan_section(reading).sections
    analyses = [Section(reading.title(name), list(_analysis(standing, reading, name))) for name in reading.analyses]
    sections = [
        Section("1. Status", [*_status(standing), *change_tables(reading)]),
        replace(question, title="2. Question and models"),
        Section("3. Variables", [_codebook(plan)] if plan.variables else [Paragraph("The plan declares none.")]),
        replace(assumptions, title="4. Assumptions"),
        Section("5. Description of the missing data", [Paragraph(_DESCRIPTION)]),
        Section("6. Analyses", [Paragraph(_conventions(plan, reading))], analyses),
        Section("7. Tables to be filled in", list(shell_tables(plan, standing.checked.registry.families, reading))),
        Section("Appendix: the plan in full", list(whole_plan(reading))),
    ]
    marks = ["Not locked"] if standing.lock is None else ["Changed since the lock"] * bool(standing.deviations)
    return Document(plan.title or "Untitled plan", sections, plan.report.authors, "Statistical analysis plan", marks)


def _status(standing: Standing) -> Iterator[Block]:
    if (lock := standing.lock_entry()) is None:
        yield Notice("This plan is not locked: it can still change without a trace.")
        yield Code(f"Fingerprint:\n  {standing.frozen.fingerprint}")
        return
    if standing.deviations:
        yield Notice("This plan has changed since it was locked. The changes are listed below.")
    versions = (
        f"Version {one['version']}, locked on {one['date']}:\n  {one['fingerprint']}" for one in lock["history"]
    )
    yield Code("\n".join(versions))
    yield Paragraph(
        "A fingerprint proves what a plan said, not when. The dates are those of the author's computer; only a "
        "registry's record of the fingerprint proves a date."
    )


def _codebook(plan: Plan) -> Table:
    rows = [
        ((v.label or name) + (f" ({v.unit})" if v.unit else ""), name, v.type, " ".join(_definition(name, v)))
        for name, v in plan.variables.items()
    ]
    return Table("The variables.", list(map(Column, ("Variable", "Name", "Type", "Definition"))), rows)


def _definition(name: str, variable: Variable) -> Iterator[str]:
    if variable.derive:
        yield f"Derived as {variable.derive}."
    elif variable.supplied_by:
        yield f"Supplied by the analysis '{variable.supplied_by}'."
    elif variable.column not in (None, name):
        yield f"From the column {variable.column}."
    if variable.levels:
        marked, mark = (variable.event, "event") if variable.event else (None, "reference")
        marked = marked or variable.level_names[variable.reference_index]
        yield f"Levels: {', '.join(f'{one} ({mark})' if one == marked else one for one in variable.level_names)}."
    if variable.range:
        yield f"From {variable.range[0]:g} to {variable.range[1]:g}."
    if variable.missing:
        codes = (code if code == reason else f"{code} ({reason})" for code, reason in variable.missing.items())
        yield f"Missing if {listed(codes, 'or')}."
    if variable.applies_if:
        yield f"Applies if {variable.applies_if}; otherwise {variable.otherwise}."
    if variable.not_applicable:
        yield f"Does not apply if {listed(variable.not_applicable, 'or')}, and is then {variable.otherwise}."


def _conventions(plan: Plan, reading: Reading) -> str:
    variance = f" {variance_in_words(plan)}" if plan.design else ""
    return (
        f"Intervals will be two-sided, at {reading.level}.{variance} The fit to complete records will be shown beside "
        f"every other result. All random draws follow from the seed {plan.seed}."
    )


def _analysis(standing: Standing, reading: Reading, name: str) -> Iterator[Block]:
    request, entry = standing.checked.requests[name], reading.analyses[name]
    options = request.options
    facts = [("Role", options.role.capitalize()), ("Rationale", options.rationale or NOT_PROVIDED)]
    if options.fallback:
        facts.append(("If it fails", f"{reading.title(options.fallback)} will take its place."))
    yield Facts(facts + [("Standing", timing(entry))] * bool(standing.lock))
    yield Paragraph(standing.checked.method(name).intent(request))
    if entry["rules"]:
        yield Paragraph("These choices are left to the data, by fixed rules:")
        yield Bullets([rule["text"] for rule in entry["rules"]])
