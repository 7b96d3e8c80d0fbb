"""Step 3: each analysis's methods and results, with the complete records beside them."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from prespec.engine.report import digits
from prespec.engine.report.blocks import Block, Bullets, Cell, Column, Notice, Paragraph, Table
from prespec.engine.report.document import Section, stored_block
from prespec.engine.report.sections.effects import (
    Effect,
    coefficient,
    has_levels,
    interval_name,
    is_of_complete_records,
    measure_of,
    setting_of,
    standardised,
)
from prespec.engine.report.sections.reading import NOT_PROVIDED, Entry, Reading
from prespec.engine.report.sentences import capitalised, in_sentence

_MEANINGS = {
    "risk": " A risk is the proportion with the outcome.",
    "rate": " A rate is the expected events over the total exposure, whose log is the offset.",
}


def results_section(reading: Reading) -> Section:
    parts = []
    for role, group in groupby(reading.analyses.items(), lambda item: item[1]["role"]):
        sections = [Section(reading.title(name), list(_analysis(reading, entry))) for name, entry in group]
        parts.append(
            Section(f"{role.capitalize()} {'analyses' if len(sections) > 1 else 'analysis'}", sections=sections)
        )
    parts.append(Section("Limitations", [Paragraph(reading.plan["report"].get("limitations", NOT_PROVIDED))]))
    if works := sorted({work for entry in reading.analyses.values() for work in entry["report"]["references"]}):
        parts.append(Section("References", [Bullets(works)]))
    return Section("3. Methods and results", sections=parts)


def _analysis(reading: Reading, entry: Entry) -> Iterator[Block]:
    if entry.get("post_hoc"):
        yield Notice("Post hoc: the locked plan does not hold this analysis as it was run.")
    if entry["status"] == "failed":
        yield Notice(f"This analysis failed. {entry['message']}")
        return
    yield Paragraph(entry["report"]["methods"])
    yield Paragraph(entry["report"]["headline"])
    yield from map(Notice, entry["warnings"])
    if entry["assumption_check"] == "not_established":
        yield Notice(f"The graph does not establish that this analysis is valid. {entry['graph']['explanation']}")
    elif entry["graph"] and entry["graph"]["open_path"]:
        yield Notice("The graph establishes that the coefficients are valid, but not the standardised results.")
    model = reading.models.get(entry["model"])
    complete = model and model["complete_records"]
    if complete and complete["status"] == "failed":
        yield Paragraph(f"There is no fit to the complete records to set beside it. {complete['message']}")
    beside = complete if complete and complete.get("estimates") not in (None, entry["estimates"]) else None
    if len(entry["estimates"]) > bool(entry["margins"]):
        yield _coefficients(reading, model, entry, beside)
    if model and entry["margins"]:
        yield _margins(reading, model, entry, beside)
    yield from map(stored_block, entry["report"]["blocks"])


def _side_by_side(
    reading: Reading, lines: Sequence[tuple[str, Effect]], heads: tuple[str, str], entry: Entry, beside: Entry | None
) -> tuple[list[Column], list[tuple[Cell, ...]]]:
    labels, effects = zip(*lines, strict=True)

    def estimates(title: str, fit: Entry) -> tuple[Column, Sequence[Cell]]:
        return Column(title, "number"), [effect.scale.text(effect.row(fit)) for effect in effects]

    columns = [(Column(heads[0]), labels), estimates(f"{heads[1]} ({interval_name(reading, entry)})", entry)]
    rows = [effect.row(entry) or {} for effect in effects]
    tests = [None if row.get("term") == "Intercept" else row.get("p") for row in rows]
    if any(p is not None for p in tests):
        columns.append((Column("p", "p"), tests))
    if beside:
        title = f"Complete records, n = {digits.count(beside['rows_used'])} ({reading.level} CI)"
        columns.append(estimates(title, beside))
    return [column for column, _ in columns], list(zip(*(cells for _, cells in columns), strict=True))


def _coefficients(reading: Reading, model: Entry | None, entry: Entry, beside: Entry | None) -> Table:
    effects = [coefficient(entry, model, row["term"]) for row in entry["estimates"]]
    scale, notes = effects[0].scale, []
    lines = [(effect.label, effect) for effect in effects]
    if entry["estimates"][0]["term"] == "Intercept":
        lines = lines[1:]
        if model or not scale.exponentiate:
            lines.append(("Intercept" + " (exponentiated)" * scale.exponentiate, effects[0]))
    if scale.exponentiate and any(" × " in effect.label for effect in effects):
        notes.append(f"For an interaction (×), the figure is the factor by which it multiplies the {scale.name}.")
    if any(row["term"].startswith("ns(") for row in entry["estimates"]):
        notes.append("The parts of a spline describe one curve together, and have no meaning one by one.")
    if entry["tests"]:
        notes.append(f"Joint tests. {'; '.join(_joint_test(entry, test) for test in entry['tests'])}.")
    head = capitalised(scale.name) if scale.exponentiate and len(effects) > 1 else "Estimate"
    columns, rows = _side_by_side(reading, lines, ("Term", head), entry, beside)
    if model:
        subject = f"{capitalised(model['title'])} of {model['outcome']}" + (f" ({scale.unit})" if scale.unit else "")
        caption = _caption(subject, entry)
    else:
        outcome = entry["details"].get("outcome")
        caption = f"{scale.name.capitalize()}s for {outcome}." if outcome else _caption("Estimates", entry)
    return Table(caption, columns, rows, " ".join(notes))


def _caption(subject: str, entry: Entry) -> str:
    """A table that is copied out of the report still says where it comes from."""
    return f"{subject}: {in_sentence(entry['title'])}, n = {digits.count(entry['rows_used'])}."


def _joint_test(entry: Entry, test: Entry) -> str:
    label, count = capitalised(entry["labels"].get(test["term"], test["term"])), test["df_numerator"]
    if test["p"] is None:
        return f"{label}: too few degrees of freedom"
    statistic = f"χ²({count}) = {digits.number(test['statistic'] * count)}"
    if (df := test["df_denominator"]) is not None:
        statistic = f"F({count}, {round(df, 1 if df < 100 else 0):.10g}) = {digits.number(test['statistic'])}"
    return f"{label}: {statistic}, {digits.p_stated(test['p'])}"


def _margins(reading: Reading, model: Entry, entry: Entry, beside: Entry | None) -> Table:
    effects = [standardised(reading, model, margin) for margin in entry["margins"]]
    numeric = "focus" in model and not has_levels(reading, model)
    subject = f"with {reading.label(model['focus'])} " if numeric else ""
    settings = (subject + setting_of(reading, model, margin) for margin in entry["margins"])
    lines = [(f"{effect.scale.title}, {setting}", effect) for effect, setting in zip(effects, settings, strict=True)]
    columns, rows = _side_by_side(reading, lines, ("Quantity", "Estimate"), entry, beside)
    measure = measure_of(model)
    who = "the complete records only" if is_of_complete_records(model, entry) else "the analysis population"
    if "focus" not in model:
        return Table(_caption(f"Overall {measure} of {model['outcome']}", entry), columns, rows, f"It describes {who}.")
    focus = reading.label(model["focus"])
    change = "left as it is, or raised for everyone" if numeric else "set to each level for everyone"
    note = f"The model's predictions with {focus} {change}, averaged over {who}."
    note += " The last column is averaged over the complete records only." * bool(beside)
    note += _MEANINGS.get(measure, "")
    return Table(_caption(f"Standardised {measure}s of {model['outcome']}, by {focus}", entry), columns, rows, note)
