"""Step 2: how much is missing, where, and in which patterns."""

from collections.abc import Iterator, Sequence

from prespec.engine.record import ZERO_WEIGHT
from prespec.engine.report import digits
from prespec.engine.report.blocks import Block, Bullets, Cell, Column, Grid, Paragraph, Table
from prespec.engine.report.document import Section
from prespec.engine.report.sections.reading import Entry, Reading
from prespec.engine.report.sections.records import ROWS_IN_BODY, long_record_tables, record_sections
from prespec.engine.report.sentences import in_sentence
from prespec.spec_schema.problems import listed

_GROUPS_SHOWN = 6


def overview(reading: Reading) -> str:
    """A sentence or two, for a summary."""
    description, text = reading.description, f"The file has {digits.counted(reading.record['data']['rows'], 'row')}."
    models = {name: entry for name, entry in description["models"].items() if "complete" in entry}
    several = len(models) > 1
    parts = []
    for name, entry in models.items():
        of = " of the domain" if reading.record["models"][name]["domain"] else ""
        parts.append(_with_share(entry["complete"], entry["complete_share"], of) + f" for the model '{name}'" * several)
    if not parts and description["variables"]:
        parts = [_with_share(description["patterns"]["complete"], description["patterns"]["complete_share"])]
    return f"{text} Complete records: {'; '.join(parts)}." if parts else text


def _with_share(count: Cell, share: float | None, of: str = "") -> str:
    return digits.count(count) + ("" if share is None else f" ({digits.percent(share)}{of})")


def missing_sections(reading: Reading) -> list[Section]:
    sections = [Section("Flow of rows", [_flow(reading), Bullets(reading.record["data"]["notes"])])]
    if not reading.description["variables"]:
        return sections
    sections.append(Section("Missing values by variable", list(_by_variable(reading))))
    if reading.description["patterns"]["variables"]:
        sections.append(Section("Patterns", list(_patterns(reading))))
    return sections + record_sections(reading)


def long_tables(reading: Reading) -> list[Section]:
    """The whole of each table that the body cuts short."""
    variables, tables = _incomplete(reading), long_record_tables(reading)
    if len(variables) > ROWS_IN_BODY:
        tables[:0] = _variable_tables(reading, variables, "")
    return [Section("Full tables", tables)] if tables else []


def _flow(reading: Reading) -> Table:
    """Analyses that kept the same rows share their lines. Without analyses, the flow ends at the complete records."""
    data, flows = reading.record["data"], dict[tuple[tuple[str, Cell], ...], list[str]]()
    for name, entry in reading.analyses.items():
        if entry["status"] == "ok":
            flows.setdefault((*_left_out(entry["exclusions"]), ("Analysed", entry["rows_used"])), []).append(repr(name))
        else:
            flows.setdefault((("Failed", None),), []).append(repr(name))
    for name, entry in reading.description["models"].items():
        if "complete" in entry and not reading.analyses:
            steps = (*_left_out(entry["exclusions"]), ("Complete records", entry["complete"]))
            flows.setdefault(steps, []).append(repr(name))
    rows: list[Sequence[Cell]] = [("All", "In the file", data["rows"])]
    if data["zero_weight_rows"]:
        rows.append(("", "Left out: zero weight", data["zero_weight_rows"]))
    for steps, names in flows.items():
        rows += [("" if index else ", ".join(names), *step) for index, step in enumerate(steps)]
    columns = [Column("Analysis" if reading.analyses else "Model"), Column("Step"), Column("Rows", "count")]
    return Table(f"From the file to each {'analysis' if reading.analyses else 'model'}.", columns, rows)


def _left_out(exclusions: Sequence[Entry]) -> list[tuple[str, Cell]]:
    own = (one for one in exclusions if one["reason"] != ZERO_WEIGHT)
    return [(f"Left out: {in_sentence(one['reason'])}", one["rows"]) for one in own]


def _incomplete(reading: Reading) -> list[Entry]:
    return [entry for entry in reading.description["variables"] if entry["missing"] or entry["not_applicable"]]


def _by_variable(reading: Reading) -> Iterator[Block]:
    yield Paragraph(_extent(reading))
    shown, cut = _incomplete(reading), ""
    if len(shown) > ROWS_IN_BODY:
        cut = f" These are the {ROWS_IN_BODY} most often missing; 'Full tables' has all {len(shown)}."
        shown.sort(key=lambda entry: -entry["missing"] if isinstance(entry["missing"], int) else -1)  # or hidden
    yield from _variable_tables(reading, shown[:ROWS_IN_BODY], cut)


def _extent(reading: Reading) -> str:
    """Which variables are counted, and how many of them and of the rows are incomplete."""
    variables, patterns = reading.description["variables"], reading.description["patterns"]
    whole = [reading.label(entry["name"]) for entry in variables if not entry["missing"]]
    gappy, rows = len(variables) - len(whole), digits.counted(reading.description["rows"], "row")
    rows += " with a weight above zero" * bool(reading.record["data"]["zero_weight_rows"])
    text = f"The plan takes or derives {digits.counted(len(variables), 'variable')} from the data"
    if gappy:
        complete = _with_share(patterns["complete"], patterns["complete_share"])
        text += f", of which {gappy} {'has' if gappy == 1 else 'have'} missing values. "
        text += f"Of {rows}, {complete} lack none of them." + f" Fully observed: {listed(whole)}." * bool(whole)
    else:
        text += ", and no value is missing."
    counted = {entry["name"] for entry in variables}
    if supplied := [reading.label(name) for name in reading.plan["variables"] if name not in counted]:
        text += f" What an analysis supplies ({listed(supplied)}) is not counted here, nor are the columns behind it."
    return text


def _variable_tables(reading: Reading, variables: Sequence[Entry], cut: str) -> Iterator[Table]:
    skips = any(entry["not_applicable"] for entry in variables)
    columns = {"missing": Column("Missing", "count"), "share": Column("Percent", "share")}
    columns |= {"weighted_share": Column("Weighted percent", "share")} if reading.weighted else {}
    columns |= {"not_applicable": Column("Not applicable", "count")} if skips else {}
    rows = [(reading.label(entry["name"]), *(entry[key] for key in columns), _reasons(entry)) for entry in variables]
    note = "A question that did not apply is not missing; percentages are of the rows to which it applied." * skips
    yield Table(
        f"Missing values by variable.{cut}", [Column("Variable"), *columns.values(), Column("Recorded as")], rows, note
    )
    for group in reading.description["groups"]:
        found = {entry["name"]: entry for entry in group["variables"]}
        chosen = [found[entry["name"]] for entry in variables if entry["name"] in found]
        for start in range(0, len(group["levels"]), _GROUPS_SHOWN):
            yield _group_table(reading, group, chosen, slice(start, start + _GROUPS_SHOWN))


def _reasons(entry: Entry) -> str:
    reasons = entry["reasons"]
    return "; ".join(
        f"{reason} ({digits.count(rows)})" if len(reasons) > 1 else reason for reason, rows in reasons.items()
    )


def _group_table(reading: Reading, group: Entry, variables: Sequence[Entry], part: slice) -> Table:
    heads = (
        f"{level} (n = {digits.count(n)})" for level, n in zip(group["levels"][part], group["rows"][part], strict=True)
    )
    rows = [(reading.label(e["name"]), *map(_with_share, e["missing"][part], e["shares"][part])) for e in variables]
    caption = f"Missing values by {reading.label(group['by'])}: number and {'unweighted ' * reading.weighted}percent."
    return Table(caption, [Column("Variable"), *(Column(head, "number") for head in heads)], rows)


def _patterns(reading: Reading) -> Iterator[Block]:
    patterns = reading.description["patterns"]
    names, shown = patterns["variables"], patterns["listed"]
    if len(names) == 1:
        others = sum(bool(entry["missing"]) for entry in _incomplete(reading)) > 1
        aside = "Derived variables aside, only" if others else "Of these variables, only"
        yield Paragraph(f"{aside} {reading.label(names[0])} has missing values, so the pattern is monotone.")
    else:
        yield Paragraph(_pattern_words(reading, patterns))
    if shown:
        caption = "Patterns of missing values, commonest first. A dark cell is missing and a pale one is observed."
        caption += f" Rows with another pattern: {digits.count(patterns['other_rows'])}." * bool(patterns["other_rows"])
        if len(names) > ROWS_IN_BODY and (drawn := [n for n in names if any(n in one["missing"] for one in shown)]):
            caption += " Variables that are observed in all these patterns are not drawn." * (drawn != names)
            names = drawn
        labels = [_with_share(pattern["rows"], pattern["share"]) for pattern in shown]
        lacking = (listed(map(reading.label, pattern["missing"])) or "nothing" for pattern in shown)
        alt = "Grid of patterns. " + " ".join(f"{n} lack {what}." for n, what in zip(labels, lacking, strict=True))
        filled = [[name in pattern["missing"] for name in names] for pattern in shown]
        yield Grid(caption, alt, list(map(reading.label, names)), labels, filled)


def _pattern_words(reading: Reading, patterns: Entry) -> str:
    distinct = patterns["distinct"]
    text = f"The rows fall into {distinct:,} patterns, which are " if (distinct or 0) > 1 else "The patterns are "
    if patterns["monotone"]:
        text += "monotone: the variables can be ordered so that a row that lacks one lacks all that follow. "
    else:
        text += "not monotone. "
    if not patterns["never_together"]:
        return text + "Every pair of observed variables is observed together in some row."
    pairs = "; ".join(
        f"{reading.label(first)} with {reading.label(second)}" for first, second in patterns["never_together"]
    )
    more = patterns["pairs_never_together"] - len(patterns["never_together"])
    pairs += f"; and {digits.counted(more, 'more pair')}" * (more > 0)
    return f"{text}These pairs are never observed together, so the data say nothing of how they relate: {pairs}."
