"""Step 2, for each model: how its complete records differ from the rest, and what might help to fill them in."""

from collections.abc import Iterator, Sequence

from prespec.engine.report import digits
from prespec.engine.report.blocks import Block, Cell, Column, Heading, Notice, Paragraph, Table
from prespec.engine.report.document import Section
from prespec.engine.report.sections.effects import coefficient_scale
from prespec.engine.report.sections.reading import Entry, Reading
from prespec.spec_schema.problems import listed

ROWS_IN_BODY = 30

_IMBALANCE = 0.1
_VERDICTS = {
    "both": "Predicts the values and missingness",
    "values": "Predicts the values",
    "missingness": "Predicts only missingness",
    "neither": "Predicts neither clearly",
}


def record_sections(reading: Reading) -> list[Section]:
    models = {name: entry for name, entry in reading.description["models"].items() if "same_as" not in entry}
    sections = []
    for name, entry in models.items():
        names = [name, *(key for key, other in reading.description["models"].items() if other.get("same_as") == name)]
        title = "Complete and incomplete records" + f": {listed(names)}" * (len(models) > 1)
        sections.append(Section(title, list(_records(reading, entry))))
    return sections


def long_record_tables(reading: Reading) -> list[Table]:
    tables = []
    for name, entry in reading.description["models"].items():
        if len(entry.get("comparison", ())) > ROWS_IN_BODY:
            tables.append(_comparison(reading, entry, entry["comparison"], f" All variables, for the model '{name}'."))
        if len(candidates := entry.get("auxiliaries", {}).get("candidates", ())) > ROWS_IN_BODY:
            tables.append(_auxiliaries(reading, entry, candidates, f" All candidates, for the model '{name}'."))
    return tables


def _records(reading: Reading, entry: Entry) -> Iterator[Block]:
    if "message" in entry:
        yield Paragraph(f"The records of this model cannot be described. {entry['message']}")
        return
    text = (
        "A record is complete if it has every value that the model needs. "
        f"Complete: {digits.count(entry['complete'])}; incomplete: {digits.count(entry['incomplete'])}."
    )
    if "comparison" not in entry:
        yield Paragraph(text + " There are too few of one kind to compare them." * bool(entry["incomplete"]))
        return
    rows = entry["comparison"]
    by_size = sorted(rows, key=lambda row: -abs(row["difference"] or 0))
    apart = dict.fromkeys(reading.label(row["name"]) for row in by_size if abs(row["difference"] or 0) > _IMBALANCE)
    text += f" A standardised difference between them exceeds {_IMBALANCE} for {listed(apart) or 'no variable shown'}."
    yield Paragraph(f"{text} Such comparisons cannot tell whether values are missing at random or not at random.")
    if len(rows) > ROWS_IN_BODY:
        cut = f" These are the {ROWS_IN_BODY} largest differences; 'Full tables' has all {len(rows)}."
        yield _comparison(reading, entry, by_size[:ROWS_IN_BODY], cut)
    else:
        yield _comparison(reading, entry, rows, "")
    yield from _predictors(reading, entry["predictors"])
    yield from _auxiliary_blocks(reading, entry)


def _comparison(reading: Reading, entry: Entry, rows: Sequence[Entry], cut: str) -> Table:
    def label(row: Entry) -> str:
        variable = reading.plan["variables"][row["name"]]
        plain = row["level"] is None or (variable["type"] == "binary" and not variable["levels"])
        return reading.label(row["name"], unit=True) + ("" if plain else f": {row['level']}")

    def summary(row: Entry, key: str) -> Cell:
        side, scale = row[key], row["complete"] or row[key]
        if side is None or side["sd"] is None:
            return digits.percent(side["mean"]) if side else None
        decimals = digits.decimals_for(scale["sd"] / 3 or scale["mean"], 2)
        return f"{digits.fixed(side['mean'], decimals)} ({digits.fixed(side['sd'], decimals)})"

    heads = [f"{key.capitalize()} (n = {digits.count(entry[key])})" for key in ("complete", "incomplete")]
    return Table(
        f"Complete against incomplete records: {'weighted ' * reading.weighted}mean (SD) or percent.{cut}",
        [Column("Variable"), *(Column(head, "number") for head in (*heads, "Standardised difference"))],
        [
            (label(row), summary(row, "complete"), summary(row, "incomplete"), _two_places(row["difference"]))
            for row in rows
        ],
        "Each line uses the rows in which its variable was observed; a variable that every incomplete record lacks is "
        "not shown.",
    )


def _two_places(value: float | None) -> Cell:
    return None if value is None else digits.fixed(value, 2)


def _predictors(reading: Reading, predictors: Entry) -> Iterator[Block]:
    yield Heading("Predictors of being a complete record")
    if separating := listed(map(reading.label, predictors["separating"])):
        yield Paragraph(f"At some values of {separating}, every record is complete or none is. That has no odds ratio.")
    if not predictors["terms"]:
        yield Paragraph(
            f"No model was fitted. {predictors.get('message', 'No fully observed variable could enter it.')}"
        )
        return
    scale = coefficient_scale(None, "odds ratio")
    rows = [
        (term["label"], "follows from other terms" if term["estimate"] is None else scale.text(term), term["p"])
        for term in predictors["terms"]
    ]
    note = f"One {'weighted ' * reading.weighted}logistic regression"
    note += f" on the {'other ' * bool(separating)}fully observed variables"
    note += ", with design-based errors." if "design" in reading.plan else "."
    if left_out := predictors["left_out"]:
        note += (
            f" There was no room for {listed(map(reading.label, left_out))}. Variables outside the model were chosen "
            "by their standardised differences, so their p-values are too small."
        )
    columns = [Column("Term"), Column(f"Odds ratio ({reading.level} CI)", "number"), Column("p", "p")]
    yield Table("The odds of being a complete record.", columns, rows, note)


def _auxiliary_blocks(reading: Reading, entry: Entry) -> Iterator[Block]:
    yield Heading("Candidate auxiliary variables")
    candidates = entry["auxiliaries"]["candidates"]
    if not candidates:
        yield Paragraph("The plan declares no variable outside the model that could serve as an auxiliary.")
        return
    ranked = sorted(candidates, key=lambda one: (one["verdict"] not in ("both", "values"), -(one["with_values"] or 0)))
    cut = f" These are the {ROWS_IN_BODY} strongest; 'Full tables' has all {len(ranked)}."
    yield _auxiliaries(reading, entry, ranked[:ROWS_IN_BODY], cut if len(ranked) > ROWS_IN_BODY else "")
    if idle := [reading.label(one["name"]) for one in candidates if one["verdict"] == "missingness"]:
        yield Notice(
            f"Only missingness, and not the incomplete variables, is predicted by {listed(idle)}. In an imputation "
            "model such a variable costs precision, and can enlarge bias if values are missing not at random."
        )


def _auxiliaries(reading: Reading, entry: Entry, candidates: Sequence[Entry], cut: str) -> Table:
    rows = [
        (
            reading.label(one["name"]),
            one["observed_share"],
            one["predicts"] and reading.label(one["predicts"]),
            *map(_two_places, (one["with_values"], one["with_completeness"])),
            _VERDICTS[one["verdict"]],
        )
        for one in candidates
    ]
    columns = [
        Column("Variable"),
        Column("Observed in incomplete records", "share"),
        Column("Best predicts"),
        Column("Correlation with it", "number"),
        Column("Correlation with being complete", "number"),
        Column("Reading"),
    ]
    note = (
        "Absolute unweighted partial correlations, given the model's fully observed variables; for a categorical "
        "variable, the largest over its levels. A correlation counts if it is at least 0.1 and three standard errors "
        "from zero."
    )
    note += " They come from a random subsample of the rows." * entry["auxiliaries"]["thinned"]
    return Table(f"Variables outside the model, as candidate auxiliaries.{cut}", columns, rows, note)
