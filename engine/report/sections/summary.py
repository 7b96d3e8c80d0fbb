"""The first screen: the answer, how far it can be trusted, and all that went wrong."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from prespec.engine.report import digits
from prespec.engine.report.blocks import Block, Bullets, Facts, Forest, Heading, Interval, Notice, Paragraph
from prespec.engine.report.document import Section
from prespec.engine.report.escaping import capitalised
from prespec.engine.report.sections.effects import Effect, interval_name, margins_of, measure_of, summary_effects
from prespec.engine.report.sections.missing import overview
from prespec.engine.report.sections.plan import lock_state
from prespec.engine.report.sections.reading import Entry, Reading
from prespec.engine.report.sections.robustness import survival
from prespec.spec_schema.problems import listed

_IN_A_SENTENCE = 3
_FOREST_LINES = 32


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
    blocks += [forest for model in reading.models for forest in _forests(reading, model)]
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
    verdicts = {
        name: entry["assumption_check"] for name, entry in reading.analyses.items() if entry["assumption_check"]
    }
    if verdicts:
        groups = {s: [repr(n) for n in verdicts if verdicts[n] == s] for s in ("established", "not_established")}
        clauses = (f"{status.replace('_', ' ')} for {listed(names)}" for status, names in groups.items() if names)
        yield "Missingness graph", f"Validity is {', and '.join(clauses)}."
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
        return f"There is no primary result{of_model}."
    opening = f"In the primary analysis{of_model}"
    if lead is None:
        lead = next(key for key, entry in analyses.items() if entry["estimates"])
        opening = f"No primary analysis{of_model} was {'run' if reading.record['left_out'] else 'named'}. In '{lead}'"
    elif lead != primary:
        opening = f"In '{lead}', which takes the place of the failed primary analysis{of_model}"
    entry = reading.analyses[lead]
    method = entry["title"][0].lower() + entry["title"][1:] if entry["title"][1:2].islower() else entry["title"]
    if not (found := [effect for effect in effects if effect.row(entry)]):
        return f"{opening}, the results are those of section 3."
    standing = ", post hoc" if entry.get("post_hoc") else ""
    opening += f" ({method}{standing}, n = {digits.count(entry['rows_used'])})"
    text = f"{opening}, {_findings(reading, model, entry, found)}."
    return " ".join(filter(None, [text, _means(reading, model, entry), survival(reading, name, lead, found)]))


def _outcome(model: Entry) -> str:
    event = model["event"] and model["event"].casefold() not in ("yes", "true", "1")
    return str(model["outcome"]) + (f" ({model['event']})" if event else "")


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
        return f"the {effects[0].scale.name} {link} {_outcome(model)} was {_quoted(reading, effects[0], entry)}"
    clauses: list[str] = []
    for (part, scale), alike in groupby(effects[:_IN_A_SENTENCE], lambda effect: (effect.part, effect.scale)):
        values = listed(f"{_quoted(reading, effect, entry)} for {_comparison(effect.label)}" for effect in alike)
        name = f"standardised {scale.name}" if part == "margins" else scale.name
        clauses.append(f"the {name} {f'for {_outcome(model)} ' * (not clauses)}was {values}")
    more = len(effects) - _IN_A_SENTENCE
    return ", and ".join(clauses) + (f"; section 3 gives {digits.counted(more, 'more term')}" if more > 0 else "")


def _comparison(label: str) -> str:
    """ "sex: female vs male" reads as "sex (female vs male)" in a sentence."""
    return " × ".join("{} ({})".format(*part.rsplit(": ", 1)) if ": " in part else part for part in label.split(" × "))


def _means(reading: Reading, model: Entry, entry: Entry) -> str:
    means = margins_of(reading, model, entry, "mean")
    if len(means) != 2 or reading.plan["variables"][model["focus"]]["type"] in ("continuous", "count", "date"):
        return ""
    shown = [f"{effect.scale.parts(row)[0]} for {row['level']}" for effect in means if (row := effect.row(entry))]
    text = f"The standardised {measure_of(model)} was {listed(shown[::-1])}"
    difference = margins_of(reading, model, entry, "difference")[0]
    if model["link"] == "identity" or model["summary"]["standardised"]:
        return f"{text}."
    return f"{text}, a difference of {_quoted(reading, difference, entry)}."


def _forests(reading: Reading, name: str) -> Iterator[Forest]:
    model, entries = reading.models[name], reading.analyses_of(name)
    lines = {f"{reading.title(key)}{_standing_of(entry)}": entry for key, entry in entries.items()}
    complete = model["complete_records"]
    if complete["status"] == "ok" and all(entry["estimates"] != complete["estimates"] for entry in entries.values()):
        lines["Complete records, for comparison"] = complete
    lead = reading.analyses.get(reading.lead_of(name) or "")
    for (part, scale), alike in groupby(summary_effects(reading, name), lambda effect: (effect.part, effect.scale)):
        effects = list(alike)
        shown = effects[: max(1, _FOREST_LINES // (len(lines) + 1))]
        intervals = [
            _interval(effect, label, entry, entry is lead) for effect in shown for label, entry in lines.items()
        ]
        quantity = f"standardised {scale.title}" if part == "margins" and "focus" in model else scale.title
        caption = f"{capitalised(_outcome(model))}: the {quantity} in each analysis, with its {reading.level} interval."
        caption += f" The first {len(shown)} of {len(effects)} terms are shown." * (shown != effects)
        caption += " An analysis over a grid is shown at one point of it." * any(
            e["details"].get("grid") for e in entries.values()
        )
        alt = "Forest plot. " + " ".join(f"{one.group}, {one.label}: {one.text}." for one in intervals)
        yield Forest(caption, alt, intervals, quantity, scale.null, log=scale.null == 1)


def _standing_of(entry: Entry) -> str:
    words = [entry["role"]] * (entry["role"] in ("primary", "sensitivity")) + ["post hoc"] * bool(entry.get("post_hoc"))
    return "".join(f", {word}" for word in words)


def _interval(effect: Effect, label: str, entry: Entry, emphasis: bool) -> Interval:
    if row := effect.row(entry):
        return Interval(label, *effect.scale.values(row), effect.scale.text(row), effect.label, emphasis)
    return Interval(label, None, None, None, "failed" if entry["status"] == "failed" else "not estimated", effect.label)
