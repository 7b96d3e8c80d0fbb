"""The first screen: the answer, how far it can be trusted, and all that went wrong."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from prespec.engine.report import digits
from prespec.engine.report.blocks import Block, Bullets, Facts, Heading, Notice, Paragraph
from prespec.engine.report.document import Section
from prespec.engine.report.sections.effects import (
    Effect,
    has_levels,
    interval_name,
    is_of_complete_records,
    margins_of,
    measure_of,
    outcome_of,
    standardised_name,
    summary_effects,
)
from prespec.engine.report.sections.forests import forests
from prespec.engine.report.sections.missing import overview
from prespec.engine.report.sections.plan import lock_state, validity
from prespec.engine.report.sections.reading import Entry, Reading
from prespec.engine.report.sections.robustness import survival
from prespec.engine.report.sentences import in_sentence, term_in_sentence
from prespec.spec_schema.problems import listed

_IN_A_SENTENCE = 3


def summary_section(reading: Reading) -> Section:
    blocks: list[Block] = [*map(Notice, [*reading.notices, *_failures(reading)])]
    blocks += [Paragraph(text) for model in reading.models if (text := _answer(reading, model))]
    blocks += [
        Paragraph(f"{reading.title(name)}: {entry['report']['headline']}")
        for name, entry in reading.analyses.items()
        if entry["report"]["headline"]
    ]
    warnings = _warnings(reading)
    blocks.append(Facts(list(_standing(reading, len(warnings)))))
    blocks += [forest for model in reading.models for forest in forests(reading, model)]
    if warnings:
        blocks += [Heading("Warnings"), Bullets(warnings)]
    return Section("Summary", blocks)


def _failures(reading: Reading) -> Iterator[str]:
    for name, entry in reading.analyses.items():
        if entry["status"] == "failed":
            branch = (entry.get("fallback") or {}).get("text", "")
            yield f"The {entry['role']} analysis '{name}' failed. {entry['message']} {branch}".strip()


def _warnings(reading: Reading) -> list[str]:
    """A warning that several analyses share is given once."""
    sources: dict[str, list[str]] = {warning: ["Data"] for warning in reading.record["data"]["warnings"]}
    for name, entry in reading.analyses.items():
        for warning in entry["warnings"]:
            sources.setdefault(warning, []).append(f"'{name}'")
    return [f"{listed(names)}: {warning}" for warning, names in sources.items()]


def _standing(reading: Reading, warnings: int) -> Iterator[tuple[str, str]]:
    yield "Missing data", overview(reading)
    groups: dict[str, list[str]] = {}
    for name, entry in reading.analyses.items():
        if entry["graph"]:
            groups.setdefault(validity(entry["graph"]).lower(), []).append(repr(name))
    if groups:
        clauses = (f"{status} for {listed(names)}" for status, names in sorted(groups.items()))
        premise = "Validity" if list(groups) == ["not established"] else "If the graph and models are right, validity"
        yield "Missingness graph", f"{premise} is {'; '.join(clauses)}."
    yield "Plan", lock_state(reading)
    if left_out := reading.record["left_out"]:
        yield "Not run", f"{', '.join(map(repr, left_out))}: in the plan, but left out of this run."
    yield "Warnings", f"{warnings}, listed below." if warnings else "None."


def _answer(reading: Reading, name: str) -> str:
    model, analyses, effects = reading.models[name], reading.analyses_of(name), summary_effects(reading, name)
    lead = reading.lead_of(name)
    primary = next((key for key, entry in analyses.items() if entry["role"] == "primary"), None)
    of_model = f" of the model '{name}'" if len(reading.models) > 1 else ""
    if not effects or (primary and not lead):
        return f"There is no {'primary ' * bool(primary)}result{of_model}."
    opening = f"In the primary analysis{of_model}"
    if lead is None:
        lead = next(key for key, entry in analyses.items() if entry["estimates"])
        opening = f"No primary analysis{of_model} was {'run' if reading.record['left_out'] else 'named'}. In '{lead}'"
    elif lead != primary:
        opening = f"In '{lead}'{of_model}, which takes the place of the failed primary analysis"
    entry = reading.analyses[lead]
    if not (found := [effect for effect in effects if effect.row(entry)]):
        return f"{opening}, the results are those of section 3."
    standing = ", post hoc" if entry.get("post_hoc") else ""
    opening += f" ({in_sentence(entry['title'])}{standing}, n = {digits.count(entry['rows_used'])})"
    text = f"{opening}, {_findings(reading, model, entry, found)}."
    if found[0].part == "margins" and "focus" in model:
        text += f" The model lets the effect of {reading.label(model['focus'])} vary, so this is an average."
    return " ".join(filter(None, [text, _means(reading, model, entry), survival(reading, name, lead, found)]))


def _quoted(reading: Reading, effect: Effect, entry: Entry) -> str:
    row = effect.row(entry) or {}
    centre, limits = effect.scale.parts(row)
    p = "" if row["p"] is None else f"; {digits.p_stated(row['p'])}"
    return f"{centre} {effect.scale.unit}".strip() + (
        f" ({interval_name(reading, entry)} {limits}{p})" if limits else ""
    )


def _findings(reading: Reading, model: Entry, entry: Entry, effects: Sequence[Effect]) -> str:
    if effects[0].scale.null is None:
        link = "with" if effects[0].scale.suffix else "of"
        return f"the {effects[0].scale.name} {link} {outcome_of(model)} was {_quoted(reading, effects[0], entry)}"
    clauses: list[str] = []
    for (part, scale), alike in groupby(effects[:_IN_A_SENTENCE], lambda effect: (effect.part, effect.scale)):
        values = listed(f"{_quoted(reading, effect, entry)} for {term_in_sentence(effect.label)}" for effect in alike)
        name = standardised_name(scale.name) if part == "margins" else scale.name
        values += ", averaged over the complete records" * (part == "margins" and is_of_complete_records(model, entry))
        clauses.append(f"the {name} {f'of {outcome_of(model)} ' * (not clauses)}was {values}")
    more = len(effects) - _IN_A_SENTENCE
    return ", and ".join(clauses) + (f"; section 3 gives {digits.counted(more, 'more term')}" if more > 0 else "")


def _means(reading: Reading, model: Entry, entry: Entry) -> str:
    means = margins_of(reading, model, entry, "mean")
    if len(means) != 2 or not has_levels(reading, model):
        return ""
    named = "" if reading.plan["variables"][model["focus"]]["levels"] else f"{reading.label(model['focus'])} = "
    values = ((effect.scale, row) for effect in means[::-1] if (row := effect.row(entry)))
    shown = (f"{scale.parts(row)[0]} {scale.unit}".strip() + f" ({named}{row['level']})" for scale, row in values)
    among = " in the complete records" * is_of_complete_records(model, entry)
    text = f"The standardised {measure_of(model)}s{among} were {listed(shown)}"
    difference = margins_of(reading, model, entry, "difference")[0]
    if model["link"] == "identity" or model["summary"]["standardised"]:
        return f"{text}."
    return f"{text}, a difference of {_quoted(reading, difference, entry)}."
